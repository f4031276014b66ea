//! The GNU linker script language: parser, evaluator and pattern matcher.
//!
//! Invariants:
//! - No I/O. `INCLUDE` goes through the caller's [`Includes`].
//! - Scripts are bytes, not text: the syntax tree borrows names from them as they are.
//! - Nesting is limited, so no script can exhaust the stack.

pub mod ast;
mod cursor;
pub mod eval;
mod glob;
pub mod matcher;
mod parse;
mod sources;
mod trie;

pub use glob::{glob_matches, has_wildcard};
pub use parse::{Includes, MAX_EXPRESSION_DEPTH, MAX_INCLUDE_DEPTH, NoIncludes};
pub use sources::{Sources, Span};
