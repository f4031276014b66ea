//! The coarse properties of a section, by which orphans find their neighbours and regions their sections.

use std::ops::{BitAnd, BitOr, BitXor, Sub};

use barelink_image::elf::abi;

use crate::input::{Flags, InputSection, Role};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traits(u8);

impl Traits {
    pub const NONE: Self = Self(0);
    pub const ALLOCATED: Self = Self(1);
    pub const LOADED: Self = Self(2);
    pub const CONTENTS: Self = Self(4);
    pub const READ_ONLY: Self = Self(8);
    pub const CODE: Self = Self(16);
    /// Loaded and not code, whether writable or not.
    pub const DATA: Self = Self(32);
    pub const THREAD_LOCAL: Self = Self(64);
    pub const DEBUG: Self = Self(128);

    #[inline]
    pub fn of(section: &InputSection) -> Self {
        let has_contents = section.kind != abi::SHT_NOBITS;
        let is_loaded = section.is_allocated() && has_contents;
        Self::ALLOCATED.when(section.is_allocated())
            | Self::LOADED.when(is_loaded)
            | Self::CONTENTS.when(has_contents)
            | Self::READ_ONLY.when(!section.flags.has(Flags::WRITE))
            | Self::CODE.when(section.is_code())
            | Self::DATA.when(is_loaded && !section.is_code())
            | Self::THREAD_LOCAL.when(section.flags.has(Flags::THREAD_LOCAL))
            | Self::DEBUG.when(section.role == Role::Debug)
    }

    #[inline]
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }

    /// Whether any of `traits` is set.
    #[inline]
    pub fn has(self, traits: Self) -> bool {
        self & traits != Self::NONE
    }

    /// Of a section that holds both: it is read-only only if both are.
    pub fn joined(self, other: Self) -> Self {
        (self | other) - ((self ^ other) & Self::READ_ONLY)
    }

    pub fn agrees_with(self, other: Self, on: Self) -> bool {
        !(self ^ other).has(on)
    }

    /// `.tbss` describes each thread's block and takes no addresses of its own.
    pub fn is_thread_bss(self) -> bool {
        self.has(Self::THREAD_LOCAL) && !self.has(Self::LOADED)
    }

    /// What a region with attributes such as `rx!w` wants, and what it refuses.
    pub fn of_region(attributes: &[u8]) -> [Self; 2] {
        let (mut sets, mut side) = ([Self::NONE; 2], 0);
        for letter in attributes {
            sets[side] = sets[side]
                | match letter.to_ascii_lowercase() {
                    b'r' => Self::READ_ONLY,
                    b'w' => Self::DATA,
                    b'x' => Self::CODE,
                    b'a' => Self::ALLOCATED,
                    b'i' | b'l' => Self::LOADED,
                    _ => Self::NONE,
                };
            side ^= usize::from(*letter == b'!');
        }
        sets
    }

    pub fn suit_region(self, attributes: &[u8]) -> bool {
        let [wanted, refused] = Self::of_region(attributes);
        let own = self | Self::DATA.when(self & (Self::ALLOCATED | Self::READ_ONLY | Self::CODE) == Self::ALLOCATED);
        own.has(wanted) && !own.has(refused)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident |$a:ident, $b:ident| $bits:expr;)*) => {$(
        impl $name for Traits {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                let ($a, $b) = (self.0, other.0);
                Self($bits)
            }
        }
    )*};
}

operators! {
    BitOr bitor |a, b| a | b;
    BitAnd bitand |a, b| a & b;
    BitXor bitxor |a, b| a ^ b;
    Sub sub |a, b| a & !b;
}
