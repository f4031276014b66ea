//! Decodes C++ names (the Itanium ABI's mangling) into the very text that GNU's tools print.
//!
//! Scripts parse `nm -C` and map files, so the spelling matters. The `cpp_demangle` crate spells about one in twelve
//! of libstdc++'s names differently, and drops a parameter of templated constructors.
//!
//! Invariant: a name that is invalid, nested too deeply or expands too far is declined; none causes a panic or a hang.

mod expressions;
mod names;
mod print;
mod print_expressions;
mod tree;
mod types;

use std::cell::Cell;

use tree::{Parser, Tree};

thread_local! {
    /// Kept between calls, since allocating it would take longer than decoding most names.
    static TREE: Cell<Tree> = Cell::default();
}

/// The C++ spelling of a name that starts with `_Z`.
pub fn demangle(mangled: &str) -> Option<String> {
    if !mangled.starts_with("_Z") {
        return None;
    }
    let mut tree = TREE.take();
    let mut parser = Parser::new(mangled, &mut tree, true);
    let root = match parser.symbol() {
        None if parser.has_closed_scopes => Parser::new(mangled, &mut tree, false).symbol(),
        root => root,
    };
    let text = root.and_then(|root| print::print(mangled, &tree, root));
    TREE.set(tree);
    text
}

#[cfg(test)]
mod tests {
    use super::demangle;

    /// Mangled names, each with what `c++filt -i` 2.40 prints.
    fn examples() -> impl Iterator<Item = (&'static str, &'static str)> {
        include_str!("examples.txt").lines().map(|line| line.split_once(' ').unwrap())
    }

    #[test]
    fn spells_names_as_gnu_does() {
        for (mangled, expected) in examples() {
            assert_eq!(demangle(mangled).as_deref(), Some(expected), "{mangled}");
        }
    }

    #[test]
    fn declines_what_would_take_too_long() {
        assert_eq!(demangle(&format!("_Z1f{}i", "P".repeat(100_000))), None);
        assert_eq!(demangle("_Z1fIT_EvT_"), None);
        let doubling: String = (0..35).map(|index| format!("Fv{0}{0}E", format_args!("S{}_", base36(index)))).collect();
        assert_eq!(demangle(&format!("_Z1fPiPl{doubling}")), None);
    }

    fn base36(digit: u32) -> char {
        char::from_digit(digit, 36).unwrap().to_ascii_uppercase()
    }

    #[test]
    fn no_splice_of_two_names_panics() {
        let names: Vec<&str> = examples().map(|(mangled, _)| mangled).collect();
        let mut decoded = 0;
        for [head, tail] in names.array_windows() {
            for (end, start) in (2..head.len()).flat_map(|end| (2..tail.len()).map(move |start| (end, start))) {
                decoded += usize::from(demangle(&[&head[..end], &tail[start..]].concat()).is_some());
            }
        }
        assert!(decoded > 100);
    }
}
