//! Bytes that stand for text.

use std::ffi::{OsStr, OsString};

/// A part of an argument, or a path from inside a file.
pub fn os_string(bytes: &[u8]) -> OsString {
    cfg_select! {
        unix => <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into(),
        _ => OsStr::new(&*String::from_utf8_lossy(bytes)).into(),
    }
}

/// Without the byte order mark that Windows editors put first.
pub fn without_bom(file: &[u8]) -> &[u8] {
    file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file)
}
