//! Symbol names as their authors wrote them.

use std::borrow::Cow;
use std::fmt::Write;

/// Whether `name` starts as C++ and Rust names do.
#[inline]
pub fn may_be_mangled(name: &[u8]) -> bool {
    matches!(name, [b'_', b'Z' | b'R', ..])
}

/// The Rust or C++ spelling of `name`, or `name` itself when it is neither.
pub fn demangle(name: &[u8]) -> Cow<'_, str> {
    let Ok(text) = str::from_utf8(name) else { return String::from_utf8_lossy(name) };
    // Rust's legacy scheme is valid C++ mangling too; only its closing hash tells them apart.
    if (text.starts_with("_R") || text.contains("17h"))
        && let Ok(rust) = rustc_demangle::try_demangle(text)
    {
        // Writing to memory cannot fail. With its room set aside, the text is not moved as it grows.
        let mut spelled = String::with_capacity(text.len());
        _ = write!(spelled, "{rust:#}");
        return spelled.into();
    }
    barelink_demangle::demangle(text).map_or(text.into(), Cow::Owned)
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn knows_cpp_rust_and_c() {
        assert_eq!(demangle(b"_ZN4uart4sendEPKc"), "uart::send(char const*)");
        assert_eq!(demangle(b"_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
        assert_eq!(demangle(b"i"), "i");
    }
}
