//! Hexadecimal digits for listings and maps of many megabytes, where `format!` would take most of the time.

/// How many digits `value` needs.
#[inline]
pub fn length(value: u64) -> usize {
    (value | 1).ilog2() as usize / 4 + 1
}

/// All sixteen, in lower case.
#[inline]
pub fn digits(value: u64) -> [u8; 16] {
    (u128::from(eight((value >> 32) as u32)) << 64 | u128::from(eight(value as u32))).to_be_bytes()
}

/// Spreads the nibbles over eight bytes, and turns them all into digits at once.
#[inline]
fn eight(value: u32) -> u64 {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let halves = (u64::from(value) << 16 | u64::from(value)) & 0x0000_ffff_0000_ffff;
    let bytes = (halves << 8 | halves) & 0x00ff_00ff_00ff_00ff;
    let nibbles = (bytes << 4 | bytes) & (15 * ONES);
    let letters = (nibbles + 6 * ONES) >> 4 & ONES;
    nibbles + u64::from(b'0') * ONES + letters * u64::from(b'a' - b'9' - 1)
}
