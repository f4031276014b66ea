//! The cases of `tests/boot`: each mistake gets its diagnostic, and each twin passes in silence.

use std::collections::{BTreeMap, BTreeSet};

use barelink_testkit::{Linker, Outcome, entries, read};
use libtest_mimic::Trial;
use serde::Deserialize;

use crate::project::{Project, cases_folder};
use crate::{BARELINK, check, check_json, trial};

/// tests/boot/README.md describes the keys.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Case {
    about: String,
    board: Option<String>,
    chip: Option<String>,
    files: BTreeMap<String, String>,
    edits: Vec<[String; 3]>,
    mistake: Vec<[String; 3]>,
    code: String,
    names: Vec<String>,
    link_only: bool,
    unknown: Option<String>,
}

pub fn trials() -> Vec<Trial> {
    let (mut trials, mut twins) = (Vec::new(), BTreeSet::new());
    for path in entries(&cases_folder()).iter().filter(|path| path.extension().is_some_and(|it| it == "toml")) {
        let cases: BTreeMap<String, Case> =
            toml::from_slice(&read(path)).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        for (name, case) in cases {
            if !case.mistake.is_empty() {
                let case = case.clone();
                trials.push(trial(format!("mistake::{name}"), move || case.mistake_is_named()));
            }
            // Many mistakes are made on the very same program.
            if twins.insert((case.twin().files, case.chip.clone())) {
                trials.push(trial(format!("twin::{name}"), move || case.twin_passes()));
            }
        }
    }
    trials
}

impl Case {
    fn twin(&self) -> Project {
        let mut project = Project::board(self.board.as_deref().unwrap_or("cortex-m"));
        project.files.extend(self.files.clone());
        project.edited(&self.edits)
    }

    fn with_chip<T>(&self, options: &[&str], run: impl FnOnce(&[&str]) -> T) -> T {
        let chip = self.chip.as_ref().map(|chip| format!("--chip={chip}"));
        run(&[options, chip.as_deref().as_slice()].concat())
    }

    fn mistake_is_named(&self) {
        let expect_named = |outcome: &Outcome| {
            let is_named = self.names.iter().any(|name| outcome.stderr.contains(name));
            assert!(is_named && outcome.stderr.contains(&format!("[{}]", self.code)), "{}\n{outcome}", self.about);
        };
        let compiled = self.twin().edited(&self.mistake).compile(&[]);
        if !self.link_only {
            let elf = compiled.link_with_gnu();
            expect_named(&self.with_chip(&["--script=link.ld"], |options| check(&elf, options)));
        }
        let (elf, link) = self.with_chip(&["--check"], |options| compiled.link(&Linker::barelink(BARELINK), options));
        expect_named(&link);
        assert_eq!(elf.exists(), !link.stderr.contains("error["), "{link}");
    }

    fn twin_passes(&self) {
        for flags in [&[][..], &["-flto"]] {
            let compiled = self.twin().compile(flags);
            let elf = compiled.link_with_gnu();
            for options in [&[][..], &["--script=link.ld"]] {
                let report = self.with_chip(options, |options| check_json(&elf, options));
                let is_as_expected = match &self.unknown {
                    Some(words) => report["reason"].as_str().is_some_and(|reason| reason.contains(words)),
                    None => report["verdict"] == "pass",
                };
                assert!(is_as_expected && report["findings"][0].is_null(), "{flags:?} {options:?}: {report:#}");
            }

            let (_, link) = self.with_chip(&["--check"], |options| compiled.link(&Linker::barelink(BARELINK), options));
            let is_as_expected =
                self.unknown.as_ref().map_or(link.stderr.is_empty(), |words| link.stderr.contains(words));
            assert!(link.succeeded() && is_as_expected, "{flags:?}: {link}");
        }
    }
}
