//! ISA strings, as in `-march=rv32imac_zicsr` and `Tag_RISCV_arch` (`rv32i2p1_m2p0_zicsr2p0`).

use std::fmt;
use std::str::FromStr;

/// The order of single-letter extensions, and of `z` extensions by their second letter.
const CANONICAL_ORDER: &str = "eimafdqlcbkjtpvnh";

/// Pairs in which the first extension brings the second with it.
const IMPLIED: &str = "m:zmmul a:zaamo a:zalrsc q:d d:f f:zicsr c:zca b:zba b:zbb b:zbs i:e v:d zfh:zfhmin zfhmin:f \
                       zdinx:zfinx zfinx:zicsr zcb:zca zcf:zca zcd:zca zcmp:zca zcmt:zca";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Extension {
    pub name: String,
    /// Major and minor, if the string gave them.
    pub version: Option<(u32, u32)>,
}

/// A register width and a set of extensions. It prints in canonical order, with the versions that it knows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Isa {
    xlen: u32,
    extensions: Vec<Extension>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IsaError(String);

impl fmt::Display for IsaError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "`{}` is not a RISC-V ISA string such as `rv32imac_zicsr`", self.0)
    }
}

impl std::error::Error for IsaError {}

impl Isa {
    /// 32 or 64.
    pub fn xlen(&self) -> u32 {
        self.xlen
    }

    pub fn extensions(&self) -> &[Extension] {
        &self.extensions
    }

    /// Whether the string itself names the extension.
    pub fn names(&self, name: &str) -> bool {
        self.extensions.iter().any(|extension| extension.name == name)
    }

    /// Whether the extension is there, by name or as a part of another (`zmmul` of `m`, `f` of `d`).
    pub fn has(&self, name: &str) -> bool {
        let mut implications = IMPLIED.split(' ').filter_map(|pair| pair.split_once(':'));
        self.names(name)
            || implications.any(|(whole, part)| part == name && self.has(whole))
            || match name {
                // Version 2.1 of the base split these two off.
                "zicsr" | "zifencei" => self.extensions.iter().any(|it| it.name == "i" && it.version == Some((2, 0))),
                "zcf" => self.xlen == 32 && self.names("c") && self.has("f"),
                "zcd" => self.names("c") && self.has("d"),
                _ => false,
            }
    }

    /// The extensions of `code` that this ISA lacks.
    pub fn lacks<'a>(&'a self, code: &'a Self) -> impl Iterator<Item = &'a str> {
        code.extensions.iter().map(|extension| &*extension.name).filter(|name| !self.has(name))
    }

    /// Adds an extension. Of two versions, the later stays.
    pub fn insert(&mut self, name: &str, version: Option<(u32, u32)>) {
        match self.extensions.binary_search_by(|known| rank(&known.name).cmp(&rank(name))) {
            Ok(at) => self.extensions[at].version = self.extensions[at].version.max(version),
            Err(at) => self.extensions.insert(at, Extension { name: name.to_owned(), version }),
        }
    }

    /// Every extension of either. `None` if their register widths differ.
    pub fn union(&self, other: &Self) -> Option<Self> {
        let mut union = (self.xlen == other.xlen).then(|| self.clone())?;
        other.extensions.iter().for_each(|extension| union.insert(&extension.name, extension.version));
        if union.names("i") {
            union.extensions.retain(|extension| extension.name != "e");
        }
        Some(union)
    }

    /// The form that `-march` takes, without versions.
    pub fn march(&self) -> String {
        let mut text = format!("rv{}", self.xlen);
        for Extension { name, .. } in &self.extensions {
            text.extend([if name.len() > 1 { "_" } else { "" }, name]);
        }
        text
    }

    fn parse(text: &str) -> Option<Self> {
        let (xlen, mut rest) =
            [(32, "rv32"), (64, "rv64")].iter().find_map(|it| Some((it.0, text.strip_prefix(it.1)?)))?;
        if !rest.starts_with(['i', 'e', 'g']) || !rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        {
            return None;
        }
        let mut isa = Self { xlen, extensions: Vec::new() };
        while !rest.is_empty() {
            let name_length = if rest.starts_with(['z', 's', 'x']) { long_name(rest).len() } else { 1 };
            let (name, after) = rest.split_at(name_length);
            let (version, after) = take_version(after);
            match name {
                "g" => "i m a f d zicsr zifencei".split(' ').for_each(|part| isa.insert(part, None)),
                _ if name.starts_with(|letter: char| letter.is_ascii_digit()) => return None,
                _ => isa.insert(name, version),
            }
            rest = after.trim_start_matches('_');
        }
        Some(isa)
    }
}

/// A long name may hold digits (`zve32x1p0`), so its version is found from the end.
fn long_name(text: &str) -> &str {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let word = text.split('_').next().unwrap_or(text);
    let name = word.trim_end_matches(is_digit);
    match name.strip_suffix('p') {
        Some(major) if name.len() < word.len() && major.ends_with(is_digit) => major.trim_end_matches(is_digit),
        _ => name,
    }
}

fn take_version(text: &str) -> (Option<(u32, u32)>, &str) {
    fn number(text: &str) -> Option<(u32, &str)> {
        let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        Some((digits.parse().ok()?, rest))
    }
    let Some((major, rest)) = number(text) else { return (None, text) };
    let (minor, rest) = rest.strip_prefix('p').and_then(number).unwrap_or((0, rest));
    (Some((major, minor)), rest)
}

fn rank(name: &str) -> (u8, usize, &str) {
    let place = |letter: u8| CANONICAL_ORDER.find(char::from(letter)).unwrap_or(CANONICAL_ORDER.len());
    match *name.as_bytes() {
        [letter] => (0, place(letter), name),
        [b'z', letter, ..] => (1, place(letter), name),
        [b's', ..] => (2, 0, name),
        _ => (3, 0, name),
    }
}

impl FromStr for Isa {
    type Err = IsaError;

    fn from_str(text: &str) -> Result<Self, IsaError> {
        Self::parse(&text.to_ascii_lowercase()).ok_or_else(|| IsaError(text.to_owned()))
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "rv{}", self.xlen)?;
        for (index, Extension { name, version }) in self.extensions.iter().enumerate() {
            write!(out, "{}{name}", if index == 0 { "" } else { "_" })?;
            if let Some((major, minor)) = version {
                write!(out, "{major}p{minor}")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn isa(text: &str) -> Isa {
        text.parse().unwrap()
    }

    #[test]
    fn a_union_is_canonical_and_keeps_the_later_version() {
        let union = isa("rv32i2p0_c2p0_zba1p0_xwchc2p2").union(&isa("rv32i2p1_m2p0_zve32x1p0_zicsr2p0_zmmul1p0"));
        assert_eq!(union.unwrap().to_string(), "rv32i2p1_m2p0_c2p0_zicsr2p0_zmmul1p0_zba1p0_zve32x1p0_xwchc2p2");
        assert_eq!(isa("rv32i").union(&isa("rv64i")), None);
    }

    #[test]
    fn shorthand_and_implied_extensions_count() {
        assert_eq!(isa("RV64GC").march(), "rv64imafdc_zicsr_zifencei");
        assert!(isa("rv32imd").has("zmmul") && isa("rv32imd").has("zicsr") && isa("rv32i2p0").has("zifencei"));
        assert_eq!(isa("rv32ec").lacks(&isa("rv32imc")).collect::<Vec<_>>(), ["i", "m"]);
        assert_eq!(isa("rv32ic_zcmp1p0").extensions()[2].name, "zcmp");
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "rv32", "rv128i", "rv32m", "rv32i_é", "rv32i_9", "rv32i99999999999"] {
            assert!(text.parse::<Isa>().is_err(), "{text}");
        }
    }
}
