//! Finds the links in one folder of GNU ld's test suite: their sources and options, never their expected results.
//!
//! A `.d` file describes one link in its header. An `.exp` file has lists of links, and single `ld_link` calls.
//! Both linkers get the same line, so a variable that is misread here changes a test but cannot falsify it.

use std::collections::BTreeMap;
use std::path::Path;

use barelink_testkit::{Arch, entries, file_name, read};

use super::tcl::{self, Quoting, Word};

#[derive(Clone, Debug, Default)]
pub struct Test {
    pub name: String,
    pub sources: Vec<Source>,
    /// Relative to a folder that has the objects in `tmpdir/`.
    pub arguments: Vec<String>,
    /// The name under which later tests expect the output. An archive is made by `ar`, and is no test.
    pub product: Option<String>,
    pub is_for_other_targets: bool,
}

#[derive(Clone, Debug)]
pub struct Source {
    pub file: String,
    pub flags: Vec<String>,
    pub object: String,
}

/// Conditions that do not hold where there is no dynamic loader.
const DYNAMIC_FEATURES: [&str; 3] = ["check_shared_lib_support", "supports_dt_relr", "supports_gnu_unique"];

struct Reader<'a> {
    folder: &'a Path,
    triple: &'static str,
    variables: BTreeMap<String, String>,
    /// What `ld_assemble` has made so far in this file.
    assembled: Vec<Source>,
    tests: Vec<Test>,
}

/// The tests of the `.exp` files come first, since they make libraries that the others use.
pub fn tests_in(folder: &Path, arch: Arch) -> Vec<Test> {
    let triple = if arch == Arch::Arm { "arm-unknown-eabi" } else { "riscv64-unknown-elf" };
    let mut reader = Reader { folder, triple, variables: BTreeMap::new(), assembled: Vec::new(), tests: Vec::new() };
    for ending in [".exp", ".d"] {
        for path in entries(folder) {
            let Some(stem) = file_name(&path).strip_suffix(ending) else { continue };
            let text = String::from_utf8_lossy(&read(&path)).into_owned();
            reader.variables.clear();
            reader.assembled.clear();
            if ending == ".d" { reader.dump_test(stem, &text) } else { reader.script(&text, true) }
        }
    }
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for test in &mut reader.tests {
        let count = counts.entry(test.name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            test.name += &format!(".{count}");
        }
    }
    reader.tests
}

impl Reader<'_> {
    fn dump_test(&mut self, stem: &str, text: &str) {
        let header = text.lines().take_while(|line| line.starts_with('#') || line.trim().is_empty());
        let fields: Vec<(&str, &str)> = header.filter_map(|line| line.get(1..)?.trim().split_once(':')).collect();
        let all = |key: &'static str| fields.iter().filter(move |(name, _)| *name == key).map(|(_, value)| *value);
        let joined = |key| all(key).collect::<Vec<_>>().join(" ");
        if all("ld").next().is_none() {
            return;
        }
        let own_source = format!("{stem}.s");
        let lines: Vec<&str> = if all("source").next().is_some() { all("source").collect() } else { vec![&own_source] };
        let mut sources: Vec<Source> = Vec::new();
        for mut words in lines.iter().map(|line| self.words(line)).filter(|words| !words.is_empty()) {
            let mut source = Source::new(words.remove(0), [self.words(&joined("as")), words].concat());
            if sources.iter().any(|earlier| earlier.object == source.object) {
                source.object = format!("tmpdir/{}-{}", sources.len(), &source.object["tmpdir/".len()..]);
            }
            sources.push(source);
        }
        let holds = |key| self.any_target(&joined(key));
        let is_for_other_targets =
            !joined("target").is_empty() && !holds("target") || holds("notarget") || holds("skip");
        let arguments = self.link_line(&joined("ld"), &sources, &joined("ld_after_inputfiles"));
        self.tests.push(Test { name: stem.to_owned(), sources, arguments, product: None, is_for_other_targets });
    }

    fn is_target(&self, pattern: &str) -> bool {
        barelink_script::glob_matches(pattern.as_bytes(), self.triple.as_bytes())
    }

    /// Whether one of a list of triples and `[conditions]` holds.
    fn any_target(&self, list: &str) -> bool {
        tcl::commands(list).concat().iter().any(|word| {
            let is_condition = word.quoting == Quoting::Brackets || word.text.starts_with("![");
            let is_dynamic = DYNAMIC_FEATURES.iter().any(|feature| word.text.contains(feature));
            if is_condition { is_dynamic == word.text.starts_with('!') } else { self.is_target(word.text) }
        })
    }

    /// Whether an `if` asks for other targets alone, as in `[istarget a] || [istarget b]`.
    fn excludes_target(&self, condition: &str) -> bool {
        let mut patterns = condition.split("istarget").skip(1).filter_map(|rest| rest.split(']').next()).peekable();
        let matches = |pattern: &str| self.is_target(pattern.trim_matches([' ', '"']));
        let asks_for_some = patterns.peek().is_some() || condition.contains("coff_format");
        !condition.contains('!') && asks_for_some && !patterns.any(matches)
    }

    fn script(&mut self, text: &str, applies: bool) {
        for command in tcl::commands(text) {
            let texts: Vec<&str> = command.iter().map(|word| word.text).collect();
            match texts[..] {
                ["if", condition, body, ..] if self.excludes_target(condition) => {
                    self.script(body, false);
                    command[3..].iter().for_each(|&word| self.nested(word, applies));
                    continue;
                }
                ["set", name, value] if applies && command[2].quoting == Quoting::Quotes => {
                    self.variables.insert(name.to_owned(), self.words(value).join(" "));
                }
                ["ld_assemble", _, file, object] => {
                    let source = Source::new(self.words(file).concat(), Vec::new());
                    self.assembled.push(Source { object: self.words(object).concat(), ..source });
                }
                ["ld_link", _, output, line] if !output.contains('$') => {
                    let (sources, arguments) = (self.assembled.clone(), self.link_line(line, &[], ""));
                    self.add(file_name(Path::new(output)), sources, arguments, applies);
                }
                _ => {}
            }
            command.iter().for_each(|&word| self.nested(word, applies));
        }
    }

    fn nested(&mut self, word: Word, applies: bool) {
        match word.quoting {
            Quoting::Bare if word.text.starts_with("![") => self.script(&word.text[1..], applies),
            Quoting::Braces | Quoting::Brackets if !self.listed_test(word, applies) => self.script(word.text, applies),
            _ => {}
        }
    }

    /// An entry of the form {name, options, trailing options, assembler flags, sources, checks, output}.
    fn listed_test(&mut self, entry: Word, applies: bool) -> bool {
        let [_, before, after, flags, files, _, output, ..] = entry.elements()[..] else { return false };
        let files = files.elements();
        let is_assembly = |file: &Word| file.text.ends_with(".s") && !file.text.contains(['$', ' ']);
        if files.is_empty() || !files.iter().all(is_assembly) || output.text.contains(['$', ' ', '/']) {
            return false;
        }
        let flat = |word: Word| match word.quoting {
            Quoting::Brackets => word.elements().iter().map(|it| it.text).collect::<Vec<_>>().join(" "),
            _ => word.text.to_owned(),
        };
        let sources: Vec<Source> =
            files.iter().map(|file| Source::new(file.text.to_owned(), self.words(&flat(flags)))).collect();
        let arguments = self.link_line(&flat(before), &sources, &flat(after));
        self.add(output.text, sources, arguments, applies);
        true
    }

    fn add(&mut self, output: &str, sources: Vec<Source>, arguments: Vec<String>, applies: bool) {
        let (name, product) = (output.to_owned(), Some(output.to_owned()));
        self.tests.push(Test { name, sources, arguments, product, is_for_other_targets: !applies });
    }

    fn link_line(&self, before: &str, sources: &[Source], after: &str) -> Vec<String> {
        let objects = sources.iter().map(|source| source.object.clone()).collect();
        [vec![format!("-L{}", self.folder.display())], self.words(before), objects, self.words(after)].concat()
    }

    /// Splits a command line, with variables replaced. One that is not known is empty.
    fn words(&self, line: &str) -> Vec<String> {
        let line = (line.replace("\\\n", " ").replace("$srcdir/$subdir", &self.folder.to_string_lossy()))
            .replace("[riscv_choose_ilp32_emul]", "elf32lriscv")
            .replace("[riscv_choose_lp64_emul]", "elf64lriscv");
        let mut pieces = line.split('$');
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces.map(|piece| piece.trim_start_matches('{')) {
            let end = piece.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(piece.len());
            expanded += self.variables.get(&piece[..end]).map_or("", String::as_str);
            expanded += piece[end..].trim_start_matches('}');
        }
        barelink_testkit::response_file::parse(&expanded)
    }
}

impl Source {
    fn new(file: String, flags: Vec<String>) -> Source {
        let stem = Path::new(&file).file_stem().unwrap_or_default().to_string_lossy();
        Source { object: format!("tmpdir/{stem}.o"), file, flags }
    }
}
