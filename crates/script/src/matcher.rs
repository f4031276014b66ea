//! Finds the earliest rule that takes an input section, without trying every rule on every section.
//!
//! Most rules are for any file (`*(.text .text.*)`). Their section patterns go into a trie by literal prefix, so a
//! section name meets only the few patterns that start like it. File patterns may start with anything, so each is filed
//! under the rarest of its literal parts, and each file looks its own rules up once. So are section patterns like
//! `.text.*uart*`, where there are many.

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::ast::InputRule;
use crate::glob::{glob_matches, has_wildcard, literal_parts, wildcard_matches};
use crate::trie::Trie;

/// Trying this many patterns takes as long as a search through the whole name.
const FEW_PATTERNS: usize = 8;

/// How patterns see an input file.
#[derive(Clone, Copy)]
pub struct FileName<'n> {
    /// The path of an object file, or the name of an archive member.
    pub name: &'n [u8],
    pub archive: Option<&'n [u8]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Match {
    pub rule: u32,
    pub pattern: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    pub first: Option<Match>,
    /// A `KEEP` protects a section even when an earlier rule places it.
    pub keep: bool,
}

pub struct Matcher<'r, 'a> {
    rules: Vec<&'r InputRule<'a>>,
    by_section_prefix: Trie<Match>,
    by_section_part: Trie<Match>,
    by_file_part: Trie<u32>,
}

/// The matcher, narrowed to one file.
pub struct FileMatcher<'m, 'r, 'a> {
    matcher: &'m Matcher<'r, 'a>,
    file: FileName<'m>,
    own_rules: Vec<u32>,
    /// Whether each `EXCLUDE_FILE` that a section has met names this file.
    exclusions: RefCell<BTreeMap<Match, bool>>,
}

impl<'r, 'a> Matcher<'r, 'a> {
    /// A [`Match`] gives the position of its rule in `rules`.
    pub fn new(rules: Vec<&'r InputRule<'a>>) -> Self {
        let (mut sections, mut files) = (Vec::new(), Vec::new());
        for (rule, description) in (0..).zip(&rules) {
            if description.file == b"*" {
                let patterns = (0..).zip(&description.patterns);
                sections.extend(patterns.map(|(pattern, section)| (section.glob, Match { rule, pattern })));
            } else {
                files.push((description.file, rule));
            }
        }
        let prefix = |glob: &'a [u8]| glob.split(|byte| b"*?[\\".contains(byte)).next().unwrap_or(glob);
        let is_scattered = |glob: &'a [u8]| literal_parts(&glob[prefix(glob).len()..]).next().is_some();
        let are_many = sections.iter().filter(|entry| is_scattered(entry.0)).count() > FEW_PATTERNS;
        let scattered: Vec<_> = sections.extract_if(.., |entry| are_many && is_scattered(entry.0)).collect();
        let mut by_section_prefix = Trie::default();
        sections.into_iter().for_each(|(glob, found)| by_section_prefix.insert(prefix(glob), found));
        Self {
            rules,
            by_section_prefix,
            by_section_part: by_rarest_part(&scattered),
            by_file_part: by_rarest_part(&files),
        }
    }

    pub fn for_file<'m>(&'m self, file: FileName<'m>) -> FileMatcher<'m, 'r, 'a> {
        let mut own_rules = Vec::new();
        for name in [Some(file.name), file.archive].into_iter().flatten() {
            self.by_file_part.visit_parts(name, |rule| own_rules.push(rule));
        }
        own_rules.sort_unstable();
        own_rules.dedup();
        own_rules.retain(|&rule| file.matches(self.rules[rule as usize].file));
        FileMatcher { matcher: self, file, own_rules, exclusions: RefCell::default() }
    }
}

fn by_rarest_part<T: Copy>(patterns: &[(&[u8], T)]) -> Trie<T> {
    let (mut uses, mut trie) = (BTreeMap::<_, usize>::new(), Trie::default());
    patterns.iter().flat_map(|entry| literal_parts(entry.0)).for_each(|part| *uses.entry(part).or_default() += 1);
    for &(pattern, value) in patterns {
        let rarest = literal_parts(pattern).min_by_key(|part| (uses[part], std::cmp::Reverse(part.len())));
        trie.insert(rarest.unwrap_or_default(), value);
    }
    trie
}

impl FileMatcher<'_, '_, '_> {
    /// Looks only at the rules that are `enabled`.
    pub fn find(&self, section: &[u8], flags: u64, enabled: impl Fn(u32) -> bool) -> Verdict {
        let mut verdict = Verdict::default();
        let mut consider = |known: usize, candidate: Match| {
            let rule = self.matcher.rules[candidate.rule as usize];
            let pattern = &rule.patterns[candidate.pattern as usize];
            let earlier = verdict.first.is_none_or(|first| candidate < first);
            let name_matches = || match &pattern.glob[known..] {
                [] => section.len() == known,
                b"*" => true,
                rest if has_wildcard(rest) => wildcard_matches(rest, &section[known..]),
                rest => rest == &section[known..],
            };
            let is_excluded = || {
                let mut listed = rule.excluded_files.iter().chain(&pattern.excluded_files);
                listed.clone().next().is_some()
                    && *(self.exclusions.borrow_mut().entry(candidate))
                        .or_insert_with(|| listed.any(|file| self.file.is_excluded_by(file)))
            };
            if (earlier || rule.keep)
                && name_matches()
                && flags & rule.required_flags == rule.required_flags
                && flags & rule.forbidden_flags == 0
                && !is_excluded()
                && enabled(candidate.rule)
            {
                verdict.keep |= rule.keep;
                if earlier {
                    verdict.first = Some(candidate);
                }
            }
        };
        self.matcher.by_section_prefix.visit_prefixes(section, &mut consider);
        self.matcher.by_section_part.visit_parts(section, |candidate| consider(0, candidate));
        for &rule in &self.own_rules {
            let patterns = self.matcher.rules[rule as usize].patterns.len() as u32;
            (0..patterns).for_each(|pattern| consider(0, Match { rule, pattern }));
        }
        verdict
    }
}

impl FileName<'_> {
    fn matches(self, pattern: &[u8]) -> bool {
        match split_archive_pattern(pattern) {
            Some((archive, member)) => {
                (member.is_empty() || glob_matches(member, self.name))
                    && self.archive.map_or(archive.is_empty(), |own| !archive.is_empty() && glob_matches(archive, own))
            }
            None => glob_matches(pattern, self.name) || self.archive == Some(pattern),
        }
    }

    /// An exclusion may also name a whole archive without the colon.
    fn is_excluded_by(self, pattern: &[u8]) -> bool {
        self.matches(pattern) || self.archive.is_some_and(|archive| glob_matches(pattern, archive))
    }
}

/// Splits `archive:member`. On Windows the colon of a drive letter does not count.
pub fn split_archive_pattern(pattern: &[u8]) -> Option<(&[u8], &[u8])> {
    let drive = if cfg!(windows) && matches!(pattern, [b'a'..=b'z' | b'A'..=b'Z', b':', ..]) { 2 } else { 0 };
    let colon = drive + memchr::memchr(b':', &pattern[drive..])?;
    Some((&pattern[..colon], &pattern[colon + 1..]))
}
