//! How GNU ld forms the tables on each target.

use crate::bytes::Bytes;
use crate::input::{Machine, Made};
use crate::load::Loaded;

pub struct Customs {
    /// Load-time relocations are `RELA`.
    pub has_addends: bool,
    /// The words of `.got.plt`, which are reserved for a dynamic loader.
    pub header_words: u64,
    /// The table that `_GLOBAL_OFFSET_TABLE_` marks. Its first word is the address of `.dynamic`.
    pub marked: Made,
    /// A position-independent executable has an empty `.plt`, and a header only for the sake of entries.
    pub has_empty_plt: bool,
    /// `.dynsym` has the globals that have an entry.
    pub exports_entries: bool,
    /// `.dynsym` has the first writable section as well as the first.
    pub names_writable_section: bool,
    /// `.dynamic` describes the relocations even if there are none.
    pub lists_no_relocations: bool,
    /// Older releases reserve relocations for thread-local entries.
    pub reserves_thread_relocations: bool,
    pub has_gnu_hash: bool,
    pub interpreter: Bytes,
}

const ARM: Customs = Customs {
    has_addends: false,
    header_words: 3,
    marked: Made::GotHeader,
    has_empty_plt: false,
    exports_entries: false,
    names_writable_section: true,
    lists_no_relocations: false,
    reserves_thread_relocations: false,
    has_gnu_hash: false,
    interpreter: b"/usr/lib/ld.so.1",
};

const RISCV: Customs = Customs {
    has_addends: true,
    header_words: 2,
    marked: Made::Got,
    has_empty_plt: true,
    exports_entries: true,
    names_writable_section: false,
    lists_no_relocations: true,
    reserves_thread_relocations: true,
    has_gnu_hash: true,
    interpreter: b"/lib/ld.so.1",
};

impl Customs {
    pub fn of(loaded: &Loaded) -> &'static Self {
        match loaded.format.machine {
            Machine::Arm => &ARM,
            Machine::Rv32 | Machine::Rv64 => &RISCV,
        }
    }
}
