//! The contents of `.ARM.attributes` and `.riscv.attributes`: reading them and writing them back.
//!
//! Only the whole-file attributes of the architecture's own vendor are kept. The tags are named in
//! [`crate::arm::tag`] and [`crate::riscv::tag`].

use std::borrow::Cow;

use object::Endianness;
use object::elf::{FileHeader32, Tag_File};
use object::read::elf::AttributesSection;

use crate::arm::tag as arm;

/// Whose attributes a section holds. It decides which tags carry text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Arm,
    RiscV,
}

impl Vendor {
    pub fn name(self) -> &'static str {
        match self {
            Self::Arm => "aeabi",
            Self::RiscV => "riscv",
        }
    }

    fn carries_text(self, tag: u32) -> bool {
        match self {
            Self::Arm if tag < arm::COMPATIBILITY => matches!(tag, arm::CPU_RAW_NAME | arm::CPU_NAME),
            _ => tag % 2 == 1,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value<'data> {
    Number(u64),
    Text(Cow<'data, str>),
    /// ARM's `Tag_compatibility`: a flag and a toolchain's name.
    Compatibility(u64, Cow<'data, str>),
}

/// The attributes of one file, in the order of its section. An absent tag means zero or empty text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes<'data> {
    entries: Vec<(u32, Value<'data>)>,
}

impl<'data> Attributes<'data> {
    pub fn parse(vendor: Vendor, section: &'data [u8], big_endian: bool) -> Result<Self, object::Error> {
        let endian = if big_endian { Endianness::Big } else { Endianness::Little };
        let mut attributes = Self { entries: Vec::with_capacity(20) };
        // The layout is the same in ELF32 and ELF64.
        for subsection in AttributesSection::<FileHeader32<Endianness>>::new(endian, section)?.subsections()? {
            let subsection = subsection?;
            if subsection.vendor() != vendor.name().as_bytes() {
                continue;
            }
            for scope in subsection.subsubsections() {
                let scope = scope?;
                if scope.tag() != Tag_File {
                    continue;
                }
                let mut reader = scope.attributes();
                while let Some(tag) = reader.read_tag()? {
                    let tag = tag as u32;
                    let value = if vendor == Vendor::Arm && tag == arm::COMPATIBILITY {
                        Value::Compatibility(reader.read_integer()?, String::from_utf8_lossy(reader.read_string()?))
                    } else if vendor.carries_text(tag) {
                        Value::Text(String::from_utf8_lossy(reader.read_string()?))
                    } else {
                        Value::Number(reader.read_integer()?)
                    };
                    attributes.entries.push((tag, value));
                }
            }
        }
        Ok(attributes)
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &Value<'data>)> {
        self.entries.iter().map(|(tag, value)| (*tag, value))
    }

    pub fn get(&self, tag: u32) -> Option<&Value<'data>> {
        self.entries.iter().rfind(|entry| entry.0 == tag).map(|entry| &entry.1)
    }

    pub fn number(&self, tag: u32) -> u64 {
        match self.get(tag) {
            Some(Value::Number(number) | Value::Compatibility(number, _)) => *number,
            _ => 0,
        }
    }

    pub fn text(&self, tag: u32) -> Option<&str> {
        match self.get(tag)? {
            Value::Text(text) | Value::Compatibility(_, text) => Some(text),
            Value::Number(_) => None,
        }
    }

    pub fn set(&mut self, tag: u32, value: Value<'data>) {
        self.remove(tag);
        self.entries.push((tag, value));
    }

    pub fn set_number(&mut self, tag: u32, number: u64) {
        self.set(tag, Value::Number(number));
    }

    pub fn set_text(&mut self, tag: u32, text: impl Into<Cow<'data, str>>) {
        self.set(tag, Value::Text(text.into()));
    }

    pub fn remove(&mut self, tag: u32) {
        self.entries.retain(|entry| entry.0 != tag);
    }

    /// The section's bytes, with tags in the ABI's order and default values left out. Empty if nothing is left.
    pub fn encode(&self, vendor: Vendor, big_endian: bool) -> Vec<u8> {
        let leads = |tag| vendor == Vendor::Arm && matches!(tag, arm::CONFORMANCE | arm::NODEFAULTS);
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by_key(|(tag, _)| if leads(*tag) { -i64::from(*tag) } else { i64::from(*tag) });

        let mut body = Vec::new();
        for (tag, value) in entries {
            let (number, text) = match value {
                Value::Number(number) => (Some(*number), None),
                Value::Text(text) => (None, Some(&**text)),
                Value::Compatibility(number, text) => (Some(*number), Some(&**text)),
            };
            let is_default = number.unwrap_or(0) == 0 && text.unwrap_or("").is_empty();
            if is_default && !(vendor == Vendor::Arm && *tag == arm::NODEFAULTS) {
                continue;
            }
            push_uleb128(&mut body, u64::from(*tag));
            if let Some(number) = number {
                push_uleb128(&mut body, number);
            }
            if let Some(text) = text {
                body.extend(text.bytes().chain([0]));
            }
        }
        if body.is_empty() {
            return body;
        }
        let word = |size: usize| if big_endian { (size as u32).to_be_bytes() } else { (size as u32).to_le_bytes() };
        let name = vendor.name().as_bytes();
        let scope_size = 5 + body.len();
        [b"A", &word(5 + name.len() + scope_size)[..], name, b"\0\x01", &word(scope_size), &body].concat()
    }
}

fn push_uleb128(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[cfg(test)]
mod tests {
    use super::*;

    const CORTEX_M3: &[u8] = b"A\x1a\0\0\0aeabi\0\x01\x10\0\0\0\x057-M\0\x06\x0a\x07M\x09\x02";

    #[test]
    fn a_section_survives_reading_and_writing() {
        let attributes = Attributes::parse(Vendor::Arm, CORTEX_M3, false).unwrap();
        assert_eq!(attributes.text(arm::CPU_NAME), Some("7-M"));
        assert_eq!(attributes.number(arm::CPU_ARCH), 10);
        assert_eq!(attributes.encode(Vendor::Arm, false), CORTEX_M3);
        let big = attributes.encode(Vendor::Arm, true);
        assert_eq!(Attributes::parse(Vendor::Arm, &big, true).unwrap(), attributes);
    }

    #[test]
    fn conformance_comes_first_and_defaults_are_left_out() {
        let mut attributes = Attributes::default();
        attributes.set_number(arm::CPU_ARCH, 300);
        attributes.set_number(arm::FP_ARCH, 0);
        attributes.set_text(arm::CONFORMANCE, "2.09");
        assert!(attributes.encode(Vendor::Arm, false).ends_with(b"\0C2.09\0\x06\xac\x02"));
    }

    #[test]
    fn a_cut_section_is_an_error() {
        for length in 2..CORTEX_M3.len() {
            assert!(Attributes::parse(Vendor::Arm, &CORTEX_M3[..length], false).is_err());
        }
    }
}
