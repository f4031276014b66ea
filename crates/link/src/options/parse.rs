//! GNU ld's way of reading options: a long one takes one dash or two and may be cut short; a value follows `=`, a
//! one-letter name, or stands as the next argument.

use barelink_diag::catalog::general::USAGE;
use barelink_diag::catalog::link::UNSUPPORTED;
use barelink_diag::{Diagnostic, Result};

use super::table::{Effect, Entry, KEYWORDS, OPTIONS, Takes};
use super::{Operand, Options};
use crate::bytes::{Bytes, text};

impl Options {
    /// Reads arguments whose response files are already expanded.
    pub fn parse(arguments: Vec<Bytes>) -> Result<Self> {
        let mut options = Self::default();
        let mut rest = arguments.iter().copied();
        while let Some(argument) = rest.next() {
            if !matches!(argument, [b'-', _, ..]) {
                options.operands.push(Operand::File(argument, options.mode));
                continue;
            }
            let (mut entry, attached) = find(argument).ok_or_else(|| unknown(&text(argument)))?;
            let mut shown = text(argument).into_owned();
            let mut value = match (entry.takes, attached) {
                (Takes::Nothing, Some(_)) => {
                    return Err(Diagnostic::error(&USAGE, format!("`{shown}` takes no value")));
                }
                (Takes::Value(what), None) => {
                    rest.next().ok_or_else(|| Diagnostic::error(&USAGE, format!("`{shown}` needs a value: {what}")))?
                }
                (_, attached) => attached.unwrap_or_default(),
            };
            if entry.names == "z" {
                shown = format!("-z {}", text(value));
                let (keyword, setting) = split_value(value);
                entry = KEYWORDS.iter().find(|entry| entry.is_named(keyword)).ok_or_else(|| unknown(&shown))?;
                value = setting.unwrap_or_default();
            }
            match entry.effect {
                Effect::Sets(set) => set(&mut options, value),
                Effect::Parses(parse) => parse(&mut options, value).ok_or_else(|| {
                    Diagnostic::error(&USAGE, format!("`{shown}` cannot take `{}`", text(value)))
                        .help(format!("it takes {}", entry.takes.what()))
                })?,
                Effect::Nothing => {}
                Effect::Refused => {
                    return Err(Diagnostic::error(&UNSUPPORTED, format!("`{shown}` is not supported")).note(entry.text));
                }
            }
        }
        if options.separate_code && !options.names_script() {
            let error = Diagnostic::error(&UNSUPPORTED, "`-z separate-code` is not supported with the built-in script");
            return Err(error.help("separate code from data in a linker script"));
        }
        options.arguments = arguments;
        Ok(options)
    }
}

fn unknown(option: &str) -> Diagnostic {
    Diagnostic::error(&USAGE, format!("unrecognized option `{option}`")).help("`barelink ld --help` lists the options")
}

fn split_value(word: Bytes) -> (Bytes, Option<Bytes>) {
    memchr::memchr(b'=', word).map_or((word, None), |at| (&word[..at], Some(&word[at + 1..])))
}

/// The option that `argument` names, and the value attached to it.
fn find(argument: Bytes) -> Option<(&'static Entry, Option<Bytes>)> {
    let two_dashes = argument.starts_with(b"--");
    let word = &argument[1 + usize::from(two_dashes)..];
    let (name, value) = split_value(word);
    let named = |name: &[u8]| OPTIONS.iter().find(|entry| entry.is_named(name));
    let short = || {
        let entry = named(word.get(..1)?).filter(|_| !two_dashes)?;
        let attached = Some(&word[1..]).filter(|rest| !rest.is_empty());
        (attached.is_none() || entry.takes != Takes::Nothing).then_some((entry, attached))
    };
    // `-omagic` writes a file called `magic`, and `-library` links libibrary.a.
    let may_be_long = name.len() > 1 && (two_dashes || !matches!(word, [b'o' | b'l' | b'L', ..]));
    let abbreviated = || {
        let mut matches =
            OPTIONS.iter().filter(|entry| entry.spellings().any(|full| full.as_bytes().starts_with(name)));
        matches.next().filter(|_| may_be_long && matches.next().is_none())
    };
    let with_value = |entry| (entry, value);
    may_be_long.then(|| named(name)).flatten().map(with_value).or_else(short).or_else(|| abbreviated().map(with_value))
}

#[cfg(test)]
mod tests {
    use super::super::{Operand, Options};

    fn parse(line: &'static str) -> barelink_diag::Result<Options> {
        Options::parse(line.split(' ').map(str::as_bytes).collect())
    }

    #[test]
    fn every_spelling_of_a_value() {
        for line in ["-e go", "-ego", "--entry=go", "--entry go", "-entry=go", "--entr go"] {
            assert_eq!(parse(line).unwrap().entry, Some(&b"go"[..]), "{line}");
        }
        assert_eq!(parse("-omagic").unwrap().output, Some(&b"magic"[..]));
        assert_eq!(parse("-Ttext 100").unwrap().section_starts, [(&b".text"[..], 0x100)]);
        assert!(matches!(parse("-Ttext.ld").unwrap().operands[..], [Operand::Script(b"text.ld")]));
        assert_eq!(parse("-zmax-page-size=0x40").unwrap().max_page_size, Some(64));
    }

    #[test]
    fn nothing_unknown_is_skipped() {
        for (line, message) in [
            ("--frobnicate", "unrecognized option `--frobnicate`"),
            ("-z frob", "unrecognized option `-z frob`"),
            ("-o", "needs a value"),
            ("--gc-sections=yes", "takes no value"),
            ("--orphan-handling=maybe", "cannot take `maybe`"),
            ("-shared", "not supported"),
            ("-z separate-code", "not supported with the built-in script"),
        ] {
            let error = parse(line).err().unwrap();
            assert!(error.message.contains(message), "{line}: {error}");
        }
    }
}
