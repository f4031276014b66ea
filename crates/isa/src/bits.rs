//! The tools that the decoders and printers are written with: bit fields, bit patterns and pointer-free text.

/// Bits `high` down to `low` of `bits`.
pub(crate) const fn field(bits: u32, high: u32, low: u32) -> u32 {
    (bits >> low) & (u32::MAX >> (31 - (high - low)))
}

pub(crate) const fn bit(bits: u32, position: u32) -> bool {
    (bits >> position) & 1 != 0
}

/// The low `width` bits of `bits`, as a signed number.
pub const fn sign_extend(bits: u32, width: u32) -> i32 {
    ((bits << (32 - width)) as i32) >> (32 - width)
}

/// The mask and value of a pattern such as `"1101 xxxx"`. Spaces are skipped, and letters match any bit.
pub(crate) const fn pattern(text: &str) -> (u32, u32) {
    let (text, mut mask, mut value, mut at, mut count) = (text.as_bytes(), 0, 0, 0, 0);
    while at < text.len() {
        if text[at] != b' ' {
            mask = mask << 1 | matches!(text[at], b'0' | b'1') as u32;
            value = value << 1 | (text[at] == b'1') as u32;
            count += 1;
        }
        at += 1;
    }
    assert!(count == 16 || count == 32, "a pattern covers a halfword or a word");
    (mask, value)
}

/// A `match` on bit patterns: the first arm that fits wins.
macro_rules! select {
    ($bits:expr, { $($pattern:literal $(if $guard:expr)? => $arm:expr,)* _ => $otherwise:expr, }) => {
        match $bits {
            $(bits if bits & const { $crate::bits::pattern($pattern).0 } == const { $crate::bits::pattern($pattern).1 }
                $(&& $guard)? => $arm,)*
            _ => $otherwise,
        }
    };
}

/// `write!` to a `String`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        let _ = std::fmt::Write::write_fmt(&mut *$out, format_args!($($format)*));
    }};
}

/// Short text stored in place. A table of `&str` would need a relocation for each entry at every start-up.
#[derive(Clone, Copy)]
pub(crate) struct Text<const CAPACITY: usize> {
    bytes: [u8; CAPACITY],
    length: u8,
}

impl<const CAPACITY: usize> Text<CAPACITY> {
    pub const fn new(text: &str) -> Self {
        let mut bytes = [0; CAPACITY];
        bytes.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        Self { bytes, length: text.len() as u8 }
    }

    pub const fn bytes(&self) -> &[u8] {
        self.bytes.split_at(self.length as usize).0
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(self.bytes()).unwrap_or_default()
    }
}

/// An array of [`Text`].
macro_rules! texts {
    ($($text:literal)*) => { [$($crate::bits::Text::new($text)),*] };
}

/// Word number `index` of a list separated by spaces, or nothing. For names that are seldom needed.
pub(crate) fn word(list: &'static str, index: impl Into<u32>) -> &'static str {
    list.split(' ').nth(index.into() as usize).unwrap_or_default()
}
