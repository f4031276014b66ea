//! Finds the earliest rule that takes an input section, without trying every rule on every section.
//!
//! Most rules are for any file (`*(.text .text.*)`). Their section patterns go into a trie by literal prefix, so a
//! section name meets only the few patterns that start like it. Rules for certain files go into a second trie by the
//! literal suffix of their file pattern; each file looks its own up once.

use crate::ast::InputRule;
use crate::glob::{glob_matches, has_wildcard, wildcard_matches};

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
    by_file_suffix: Trie<u32>,
}

/// The matcher, narrowed to one file.
pub struct FileMatcher<'m, 'r, 'a> {
    matcher: &'m Matcher<'r, 'a>,
    file: FileName<'m>,
    own_rules: Vec<u32>,
}

impl<'r, 'a> Matcher<'r, 'a> {
    /// A [`Match`] gives the position of its rule in `rules`.
    pub fn new(rules: Vec<&'r InputRule<'a>>) -> Self {
        let (mut by_section_prefix, mut by_file_suffix) = (Trie::default(), Trie::default());
        for (rule, description) in (0..).zip(&rules) {
            if description.file == b"*" {
                for (pattern, section) in (0..).zip(&description.patterns) {
                    let literal = |byte: &u8| !b"*?[\\".contains(byte);
                    by_section_prefix.insert(section.glob.iter().copied().take_while(literal), Match { rule, pattern });
                }
            } else {
                let literal = |byte: &u8| !b"*?]\\:".contains(byte);
                by_file_suffix.insert(description.file.iter().rev().copied().take_while(literal), rule);
            }
        }
        Self { rules, by_section_prefix, by_file_suffix }
    }

    pub fn for_file<'m>(&'m self, file: FileName<'m>) -> FileMatcher<'m, 'r, 'a> {
        let mut own_rules = Vec::new();
        for name in [Some(file.name), file.archive].into_iter().flatten() {
            self.by_file_suffix.visit(name.iter().rev().copied(), |_, rule| own_rules.push(rule));
        }
        own_rules.sort_unstable();
        own_rules.dedup();
        own_rules.retain(|&rule| file.matches(self.rules[rule as usize].file));
        FileMatcher { matcher: self, file, own_rules }
    }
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
            if (earlier || rule.keep)
                && name_matches()
                && flags & rule.required_flags == rule.required_flags
                && flags & rule.forbidden_flags == 0
                && !rule.excluded_files.iter().chain(&pattern.excluded_files).any(|file| self.file.is_excluded_by(file))
                && enabled(candidate.rule)
            {
                verdict.keep |= rule.keep;
                if earlier {
                    verdict.first = Some(candidate);
                }
            }
        };
        self.matcher.by_section_prefix.visit(section.iter().copied(), &mut consider);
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

/// Nodes and values are linked lists in two vectors, so building one costs two growing allocations.
struct Trie<T> {
    nodes: Vec<Node>,
    values: Vec<(T, u32)>,
}

#[derive(Clone, Copy)]
struct Node {
    byte: u8,
    first_child: u32,
    next_sibling: u32,
    first_value: u32,
}

const END: u32 = u32::MAX;

impl<T> Default for Trie<T> {
    fn default() -> Self {
        Self {
            nodes: vec![Node { byte: 0, first_child: END, next_sibling: END, first_value: END }],
            values: Vec::new(),
        }
    }
}

impl<T: Copy> Trie<T> {
    fn child(&self, parent: usize, byte: u8) -> Option<usize> {
        let mut at = self.nodes[parent].first_child as usize;
        loop {
            let node = self.nodes.get(at)?;
            if node.byte == byte {
                return Some(at);
            }
            at = node.next_sibling as usize;
        }
    }

    fn insert(&mut self, key: impl Iterator<Item = u8>, value: T) {
        let mut at = 0;
        for byte in key {
            at = self.child(at, byte).unwrap_or_else(|| {
                let new = self.nodes.len();
                let next_sibling = std::mem::replace(&mut self.nodes[at].first_child, new as u32);
                self.nodes.push(Node { byte, first_child: END, next_sibling, first_value: END });
                new
            });
        }
        let next = std::mem::replace(&mut self.nodes[at].first_value, self.values.len() as u32);
        self.values.push((value, next));
    }

    /// Gives each value whose key is a prefix of `name`, with the length of that key.
    fn visit(&self, mut name: impl Iterator<Item = u8>, mut found: impl FnMut(usize, T)) {
        let (mut node, mut depth) = (Some(0), 0);
        while let Some(at) = node {
            let mut entry = self.nodes[at].first_value;
            while let Some(&(value, next)) = self.values.get(entry as usize) {
                found(depth, value);
                entry = next;
            }
            node = name.next().and_then(|byte| self.child(at, byte));
            depth += 1;
        }
    }
}
