//! `--version`, `--help` and the option reference. Build systems match the first two against GNU ld's wording.

use std::fmt::Write;

use super::table::{Effect, Entry, KEYWORDS, OPTIONS, Takes};
use super::{Options, Queries};

const EMULATIONS: [&str; 3] = ["armelf", "elf32lriscv", "elf64lriscv"];

pub fn version(options: &Options) -> String {
    let Queries { version_only, emulations, .. } = options.queries;
    // Nothing before GNU's number may look like a version: some builds take the first that they see.
    let mut text = format!("GNU ld (barelink, compatible) {}\n", options.dialect(options.machine));
    if version_only {
        let own = env!("CARGO_PKG_VERSION");
        let _ = writeln!(text, "This is barelink {own}, which takes the options of GNU ld. MIT OR Apache-2.0.");
    } else if emulations {
        let _ = writeln!(text, "  Supported emulations:\n   {}", EMULATIONS.join("\n   "));
    }
    text
}

pub fn help() -> String {
    let mut text = String::from("Usage: barelink ld [options] file...\nOptions:\n");
    // A build may take an option's presence in this list to mean that it works.
    for (entry, spelling) in entries().filter(|(entry, _)| !matches!(entry.effect, Effect::Refused)) {
        let spelling = spelling.join(", ");
        let gap = if spelling.len() < 28 { " ".repeat(28 - spelling.len()) } else { format!("\n{:30}", "") };
        let remark = if matches!(entry.effect, Effect::Nothing) { "No effect. " } else { "" };
        let _ = writeln!(text, "  {spelling}{gap}{remark}{}", entry.text);
    }
    text.push_str("  @FILE                       Read arguments from FILE\n");
    text.push_str("barelink ld: supported targets: elf32-littlearm elf32-bigarm elf32-littleriscv elf64-littleriscv");
    let _ = writeln!(text, " srec binary ihex\nbarelink ld: supported emulations: {}", EMULATIONS.join(" "));
    text
}

/// The tables of `docs/ld-options.md`.
#[cfg(test)]
fn reference() -> String {
    let mut text = String::new();
    let kinds = [("Supported", "Effect"), ("Accepted without effect", "Why that is safe"), ("Refused", "Why")];
    for (kind, (title, column)) in kinds.into_iter().enumerate() {
        let _ = writeln!(text, "\n## {title}\n\n| Option | {column} |\n|---|---|");
        let kind_of = |entry: &Entry| match entry.effect {
            Effect::Sets(_) | Effect::Parses(_) => 0,
            Effect::Nothing => 1,
            Effect::Refused => 2,
        };
        for (entry, spelling) in entries().filter(|(entry, _)| kind_of(entry) == kind) {
            let _ = writeln!(text, "| `{}` | {} |", spelling.join("`, `"), entry.text.replace("__", "\\_\\_"));
        }
    }
    text
}

#[test]
fn the_docs_list_every_option() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/ld-options.md");
    let page = std::fs::read_to_string(path).unwrap();
    let current = page[..page.find("\n## ").unwrap_or(page.len())].to_owned() + &reference();
    if page != current {
        std::fs::write(path, current).unwrap();
        panic!("docs/ld-options.md was out of date; it is rewritten now");
    }
}

fn entries() -> impl Iterator<Item = (&'static Entry, Vec<String>)> {
    let options = OPTIONS.iter().filter(|entry| entry.names != "z").map(|entry| (entry, spell(entry, false)));
    options.chain(KEYWORDS.iter().map(|entry| (entry, spell(entry, true))))
}

fn spell(entry: &Entry, is_keyword: bool) -> Vec<String> {
    let spell_one = |name: &str| {
        let is_traditional = name.len() <= 2 || name.starts_with(char::is_uppercase) || name.starts_with("plugin");
        let prefix = if is_keyword {
            "-z "
        } else if is_traditional {
            "-"
        } else {
            "--"
        };
        let placeholder = |what: &str| if what.contains(' ') { format!("<{what}>") } else { what.to_owned() };
        match entry.takes {
            Takes::Nothing => format!("{prefix}{name}"),
            Takes::Value(what) => format!("{prefix}{name}{}{}", if is_keyword { '=' } else { ' ' }, placeholder(what)),
            Takes::Optional(what) => format!("{prefix}{name}[={}]", placeholder(what)),
        }
    };
    entry.spellings().map(spell_one).collect()
}
