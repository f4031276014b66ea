//! Numbers and names as reports print them.

use std::borrow::Cow;

/// `12,345`
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `+1,024`, `-8` or `0`.
pub fn signed(change: i64) -> String {
    format!("{}{}", ["-", "", "+"][(change.signum() + 1) as usize], grouped(change.unsigned_abs()))
}

/// `1,024`, or `-8` for a saving that was a cost.
pub fn saved(bytes: i64) -> String {
    signed(bytes).replace('+', "")
}

/// A memory's size in the largest unit that divides it.
pub fn capacity(bytes: u64) -> String {
    match bytes.trailing_zeros() {
        20..64 => format!("{} MiB", grouped(bytes >> 20)),
        10..64 => format!("{} KiB", grouped(bytes >> 10)),
        _ => format!("{} bytes", grouped(bytes)),
    }
}

pub fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

/// A name from the firmware, unable to command a terminal or to break a line.
pub fn printable(name: &str) -> Cow<'_, str> {
    if name.contains(char::is_control) { name.escape_debug().collect() } else { name.into() }
}

/// Text that stays text in an HTML element or a quoted attribute.
pub fn html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Text that stays text in a cell of a Markdown table.
pub fn markdown(text: &str) -> String {
    let text = printable(text).replace('|', "\\|");
    let fence = "`".repeat(1 + text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0));
    let space = if fence.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

/// Indented, and with a final line break.
pub fn json(value: &impl serde::Serialize) -> String {
    // This fails only for a map whose keys are not strings.
    serde_json::to_string_pretty(value).unwrap_or_default() + "\n"
}

/// A size such as `4096`, `0x1000`, `4K` or `1.5MiB`.
pub fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    if let Some(digits) = text.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok();
    }
    let (number, unit) = text.split_at(text.find(|letter: char| letter.is_alphabetic()).unwrap_or(text.len()));
    let unit = match unit {
        // It may be hexadecimal without its `0x`, or C's octal.
        "" if number.starts_with('0') && number.contains(|digit| digit != '0') => return None,
        "" | "b" => return number.trim().parse().ok(),
        "k" | "kb" | "kib" => 1024.0,
        "m" | "mb" | "mib" => 1024.0 * 1024.0,
        _ => return None,
    };
    number.trim().parse::<f64>().ok().filter(|number| *number >= 0.0).map(|number| (number * unit) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers() {
        assert_eq!([grouped(0), grouped(1_234_567), signed(-1000), signed(0)], ["0", "1,234,567", "-1,000", "0"]);
        assert_eq!([capacity(0), capacity(1536 << 10), capacity(4 << 20)], ["0 bytes", "1,536 KiB", "4 MiB"]);
        assert_eq!(
            ["64K", "0x10", "1.5 MiB", "1,000", "-1K"].map(parse_size),
            [Some(65536), Some(16), Some(3 << 19), None, None]
        );
    }

    #[test]
    fn names_stay_text() {
        assert_eq!(markdown("a|`b`\n<i>"), "`` a\\|`b`\\n<i> ``");
        assert_eq!(printable("\x1b[2J"), "\\u{1b}[2J");
    }
}
