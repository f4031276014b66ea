//! The numbers and structures of the linker plugin interface.

use std::ffi::{c_char, c_int, c_void};

pub type Status = c_int;
pub const OK: Status = 0;
pub const BAD_HANDLE: Status = 2;

#[derive(Clone, Copy)]
#[repr(C)]
pub enum Tag {
    End = 0,
    ApiVersion = 1,
    LinkerOutput = 3,
    Option = 4,
    RegisterClaimFile = 5,
    RegisterAllSymbolsRead = 6,
    RegisterCleanup = 7,
    AddSymbols = 8,
    GetSymbols = 9,
    AddInputFile = 10,
    Message = 11,
    AddInputLibrary = 14,
    OutputName = 15,
    SetExtraLibraryPath = 16,
    GetSymbolsV2 = 25,
}

#[repr(C)]
union Value {
    number: c_int,
    pointer: *const c_void,
}

/// One thing that the linker hands the plugin when it starts.
#[repr(C)]
pub struct Transfer(Tag, Value);

impl Transfer {
    pub fn number(tag: Tag, number: c_int) -> Self {
        Self(tag, Value { number })
    }

    pub fn pointer(tag: Tag, pointer: *const c_void) -> Self {
        Self(tag, Value { pointer })
    }
}

#[repr(C)]
pub struct InputFile {
    pub name: *const c_char,
    pub descriptor: c_int,
    pub offset: i64,
    pub size: i64,
    pub handle: *const c_void,
}

pub const WEAK_DEFINED: c_int = 1;
pub const UNDEFINED: c_int = 2;
pub const WEAK_UNDEFINED: c_int = 3;
pub const COMMON: c_int = 4;

#[repr(C)]
pub struct Symbol {
    pub name: *const c_char,
    pub version: *const c_char,
    /// The low byte says whether and how it is defined.
    pub kind: c_int,
    pub visibility: c_int,
    pub size: u64,
    pub comdat_key: *const c_char,
    pub resolution: c_int,
}

/// What became of a symbol of an intermediate file.
#[derive(Clone, Copy)]
pub enum Resolution {
    Undefined = 1,
    /// This definition won, and real objects or the script use it.
    Prevails = 2,
    /// It won, and the compiler sees every use.
    PrevailsUnseen = 3,
    LostToObject = 4,
    LostToIntermediate = 5,
    FoundInIntermediate = 6,
    FoundInObject = 7,
    /// It won, and a later link may use it.
    PrevailsExported = 9,
}

#[cfg(unix)]
pub fn descriptor(file: &std::fs::File) -> c_int {
    std::os::fd::AsRawFd::as_raw_fd(file)
}

#[cfg(windows)]
pub fn descriptor(file: &std::fs::File) -> c_int {
    unsafe extern "C" {
        fn _open_osfhandle(handle: isize, flags: c_int) -> c_int;
    }
    // SAFETY: the handle is open. The descriptor is never closed, so the handle is closed once, by `file`.
    unsafe { _open_osfhandle(std::os::windows::io::AsRawHandle::as_raw_handle(file) as isize, 0) }
}
