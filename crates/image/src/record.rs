//! What a link knows and its output does not say. The linker answers and the boot checks ask, so neither needs to
//! know the other.
//!
//! Nothing is prepared ahead: a link pays only for the questions that are asked.

use std::ops::Range;

use barelink_diag::Excerpt;

use crate::{RunAddress, Symbol};

/// An object that took part in the link, from `0` to [`LinkRecord::file_count`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileIndex(pub usize);

#[derive(Clone, Copy, Debug)]
pub struct InputSection<'r> {
    /// `COMMON` for a common symbol.
    pub name: &'r [u8],
    pub file: FileIndex,
    pub size: u64,
    pub is_code: bool,
    /// `None` if it did not reach the output.
    pub address: Option<RunAddress>,
}

/// A large link has a million input sections, so a question says early which ones it is about.
#[derive(Clone, Copy)]
pub enum Selection<'s> {
    Named(fn(&[u8]) -> bool),
    /// Placed, with their first byte in one of these ranges of run addresses.
    StartingIn(&'s [Range<u64>]),
}

/// The definition that a global name resolved to.
#[derive(Clone, Copy, Debug)]
pub struct Global<'r> {
    pub name: &'r [u8],
    /// With the Thumb bit; `None` if the definition did not reach the output.
    pub value: Option<u64>,
    pub is_weak: bool,
    pub is_code: bool,
    /// `None` for a symbol of the script or the command line.
    pub file: Option<FileIndex>,
}

/// An archive member that the link did not pull in.
#[derive(Clone, Debug)]
pub struct UnusedMember {
    /// As in `libdrivers.a(uart.o)`.
    pub name: String,
    /// The functions that it defines globally and not weakly.
    pub functions: Vec<Vec<u8>>,
}

pub trait LinkRecord {
    fn file_count(&self) -> usize;

    /// As in `main.o` or `/usr/lib/libc.a(strlen.o)`.
    fn file_name(&self, file: FileIndex) -> String;

    fn is_archive_member(&self, file: FileIndex) -> bool;

    /// The contents of the file's build attributes section; empty if it has none.
    fn attributes(&self, file: FileIndex) -> &[u8];

    /// Visits the selected input sections that take memory and are not empty, whatever became of them.
    fn visit_sections<'r>(&'r self, selection: Selection, visit: &mut dyn FnMut(InputSection<'r>));

    /// Whether it was `--gc-sections` that removed the section, and not the script.
    fn is_collected(&self, section: &InputSection) -> bool;

    fn global(&self, name: &[u8]) -> Option<Global<'_>>;

    fn visit_weak_globals<'r>(&'r self, visit: &mut dyn FnMut(Global<'r>));

    /// Visits the globals that no file but their own refers to.
    fn visit_unreferenced_globals<'r>(&'r self, visit: &mut dyn FnMut(Global<'r>));

    /// Visits the weak or unreferenced globals that link-time optimisation dropped or made local. They have no value.
    fn visit_optimised_globals<'r>(&'r self, visit: &mut dyn FnMut(Global<'r>));

    /// The file's symbols that reached the output, mapping symbols included, with their final values. They are there
    /// even when the output is stripped.
    fn symbols(&self, file: FileIndex) -> Vec<Symbol<'_>>;

    /// The members that were left in their archives although they define one of `names`.
    fn unused_members(&self, names: &[&[u8]]) -> Vec<UnusedMember>;
}

/// A named thing in a linker script.
#[derive(Clone, Copy, Debug)]
pub enum ScriptItem<'n> {
    Section(&'n str),
    Symbol(&'n str),
    Region(&'n str),
}

pub trait ScriptText {
    /// The line that defines `item`, with an empty label.
    fn quote(&self, item: ScriptItem) -> Option<Excerpt>;
}
