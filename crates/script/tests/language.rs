//! The script language through its public interface.

use barelink_script::ast::{Command, Fill, InputRule, Item, Query, Word};
use barelink_script::eval::{Kind, Outcome, Problem, Scope, Settings, Value, evaluate};
use barelink_script::matcher::{FileName, Matcher};
use barelink_script::{Includes, NoIncludes, Sources, glob_matches};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Section 0 is at 0x2000 and section 1 at 0x3000; dot is 0x2010.
struct Fixed(Option<u64>, Settings);

impl<'a> Scope<'a> for Fixed {
    type Section = u64;

    fn current_section(&self) -> Option<u64> {
        self.0
    }

    fn section_address(&self, section: u64) -> u64 {
        0x2000 + section * 0x1000
    }

    fn dot(&mut self) -> Result<u64, Problem<'a>> {
        Ok(0x2010)
    }

    fn symbol(&mut self, name: Word<'a>) -> Outcome<'a, u64> {
        match name.text {
            b"here" => Ok(Value::relative(0, 4)),
            b"there" => Ok(Value::relative(1, 8)),
            b"fixed" => Ok(Value::absolute(0x40)),
            _ => Err(Problem::UndefinedSymbol(name)),
        }
    }

    fn query(&mut self, _: Query, name: Word<'a>) -> Outcome<'a, u64> {
        Err(Problem::UnknownSection(name))
    }

    fn settings(&self) -> &Settings {
        &self.1
    }
}

fn value(text: &str, section: Option<u64>) -> (Kind<u64>, u64) {
    let text = format!("x={text}");
    let assignment = Sources::default().parse_defsym(text.as_bytes()).unwrap();
    let value = evaluate(&assignment.value, &mut Fixed(section, Settings::default())).unwrap();
    (value.kind, value.amount)
}

fn error(text: &[u8]) -> String {
    Sources::default().parse("link.ld", text, &mut NoIncludes).unwrap_err().to_string()
}

fn rules(text: &str) -> Vec<InputRule<'_>> {
    let commands = Sources::default().parse("link.ld", text.as_bytes(), &mut NoIncludes).unwrap();
    let [Command::Section(section)] = &commands[..] else { panic!("{commands:?}") };
    section
        .items
        .iter()
        .filter_map(|item| if let Item::Rule(rule) = item { Some(rule.clone()) } else { None })
        .collect()
}

#[test]
fn constants_and_precedence() {
    for (text, expected) in [
        ("4K", 4096),
        ("0x1M", 1 << 20),
        ("010", 8),
        ("10h", 16),
        ("101b", 5),
        ("$ff", 255),
        ("1 + 2 * 3 << 1", 14),
        ("1 | 2 & 3 == 3", 1),
        ("0 ? 1 : 0 ? 2 : 3", 3),
        ("-7 / 2", -3_i64 as u64),
        ("LOG2CEIL(0) + LOG2CEIL(0x1ff)", 9),
        ("ALIGN(10, 3)", 12),
    ] {
        assert_eq!(value(text, None).1, expected, "{text}");
    }
}

#[test]
fn values_have_kinds() {
    assert_eq!(value("0x20", Some(0)), (Kind::Number, 0x20));
    assert_eq!(value("0x20", None), (Kind::Absolute, 0x20));
    assert_eq!(value("fixed", Some(0)), (Kind::Number, 0x40));
    assert_eq!(value("there + 1", Some(0)), (Kind::Relative(1), 9));
    assert_eq!(value("there + 1", None), (Kind::Absolute, 0x3009));
    assert_eq!(value(". - here", Some(0)), (Kind::Number, 0xc));
    assert_eq!(value("ABSOLUTE(.)", Some(0)), (Kind::Absolute, 0x2010));
    assert_eq!(value("ALIGN(0x100)", Some(0)), (Kind::Relative(0), 0x100));
}

#[test]
fn errors_name_the_place_and_the_cause() {
    for (text, expected) in [
        (&b"SECTIONS {\n .a : { x = 1 }\n}"[..], "link.ld:2:15"),
        (b"x = 1; /* open", "comment is never closed"),
        (b"SECTIONS { // note\n }", "use `/* … */`"),
        (b"MEMORY { A : ORIGIN = 0, LENGTH = 4KB }", "not a number"),
        (b"\xff\xfeM\0", "UTF-16"),
        (b"SECTIONS { .a : {", "never closed"),
    ] {
        assert!(error(text).contains(expected), "{}", error(text));
    }
}

#[test]
fn nesting_is_limited() {
    struct Itself;
    impl<'a> Includes<'a> for Itself {
        fn open(&mut self, _: &'a [u8]) -> barelink_diag::Result<(String, &'a [u8])> {
            Ok(("self.ld".into(), b"INCLUDE self.ld"))
        }
    }
    let endless = Sources::default().parse("self.ld", b"INCLUDE self.ld", &mut Itself).unwrap_err();
    assert!(endless.message.contains("nested more than 32"));
    // A test thread has less stack than a program's main thread.
    let deep = std::thread::Builder::new()
        .stack_size(8 << 20)
        .spawn(|| ["(", "-", "1+", "ALIGN("].map(|unit| error(format!("x = {}1;", unit.repeat(1200)).as_bytes())));
    assert!(deep.unwrap().join().unwrap().iter().all(|text| text.contains("nested more than 1000")));
}

#[test]
fn a_bare_hex_fill_keeps_its_length() {
    let text = b"SECTIONS { .a : { } =0x00abc /DISCARD/ : { } =(0xab) }";
    let commands = Sources::default().parse("", text, &mut NoIncludes).unwrap();
    let [Command::Section(bare), Command::Section(computed)] = &commands[..] else { panic!("{commands:?}") };
    assert!(matches!(&bare.trailer.fill, Some(Fill::Pattern(bytes)) if bytes == &[0, 0x0a, 0xbc]));
    assert!(matches!(computed.trailer.fill, Some(Fill::Word(_))));
}

#[test]
fn file_patterns_tell_archives_from_objects() {
    let rules = rules("SECTIONS { .a : { *c.a:m*.o(.x) :*.o(.x) *(EXCLUDE_FILE(*g.a) .x) KEEP(*(.[w-y])) } }");
    let matcher = Matcher::new(rules.iter().collect());
    let find = |archive: Option<&'static [u8]>| {
        let verdict = matcher.for_file(FileName { name: b"mem.o", archive }).find(b".x", 0, |_| true);
        (verdict.first.unwrap().rule, verdict.keep)
    };
    assert_eq!(find(Some(b"/lib/libc.a")), (0, true));
    assert_eq!(find(None), (1, true));
    assert_eq!(find(Some(b"libm.a")), (2, true));
    assert_eq!(find(Some(b"libg.a")), (3, true));
}

fn slow_glob(pattern: &[u8], name: &[u8]) -> bool {
    match (pattern, name) {
        ([b'*', rest @ ..], _) => (0..=name.len()).any(|skip| slow_glob(rest, &name[skip..])),
        ([first, rest @ ..], [byte, later @ ..]) => (*first == b'?' || first == byte) && slow_glob(rest, later),
        _ => pattern.is_empty() && name.is_empty(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_earliest_matching_rule_wins(
        patterns in prop::collection::vec(("[ab*]{1,3}", "[ab*?]{1,4}"), 1..8).prop_union(prop::collection::vec(("\\*", "[ab]?[*?][ab*]{1,3}"), 10..20)),
        file in "[ab]{1,3}",
        section in "[ab]{1,4}",
    ) {
        let body: String = patterns.iter().map(|(file, section)| format!("{file}({section}) ")).collect();
        let text = format!("SECTIONS {{ .a : {{ {body} }} }}");
        let rules = rules(&text);
        let (name, section) = (file.as_bytes(), section.as_bytes());
        let expected = rules.iter().position(|rule| slow_glob(rule.file, name) && slow_glob(rule.patterns[0].glob, section));
        let verdict = Matcher::new(rules.iter().collect()).for_file(FileName { name, archive: None }).find(section, 0, |_| true);
        prop_assert_eq!(verdict.first.map(|found| found.rule as usize), expected);
        prop_assert_eq!(glob_matches(rules[0].file, name), slow_glob(rules[0].file, name));
    }

    #[test]
    fn a_damaged_script_parses_or_gives_a_message(at in 0_usize..150, cut in 0_usize..4, insert in prop::collection::vec(any::<u8>(), 0..3)) {
        let mut text = b"MEMORY { F (rx) : o = 0, l = 1K } PHDRS { p PT_LOAD; } SECTIONS { .t (READONLY) : ALIGN(4) \
            { KEEP(*(SORT(.a*))) x = . ? 1 : 2; ASCIZ \"\\7\" } > F AT> F :p =0xff OVERLAY : { .o { } } }".to_vec();
        text.splice(at..at + cut, insert);
        if let Err(error) = Sources::default().parse("link.ld", &text, &mut NoIncludes) {
            prop_assert!(error.to_string().contains("link.ld"));
        }
    }
}
