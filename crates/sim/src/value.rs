//! Numbers that know which of their bits are undefined, and arithmetic that keeps track of it.
//!
//! The rules are exact for logic, shifts, addition and comparison. That matters: `strlen` reads whole words, past
//! the end of its string, and must not raise an alarm for bytes that cannot change its answer.

use std::ops::{BitAnd, BitOr, BitXor, Not};

/// Where undefined bits came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// A register that nothing has written since reset.
    Register(u8),
    FloatRegister(u8),
    Flags,
    /// The low 32 bits of an address.
    Memory(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Value<Bits = u64> {
    pub bits: Bits,
    /// A mask of the bits that mean nothing.
    pub undefined: Bits,
    /// Meaningful only if some bit is undefined.
    pub origin: Origin,
}

impl<Bits: Eq + Default> Eq for Value<Bits> {}

impl<Bits: PartialEq + Default> PartialEq for Value<Bits> {
    fn eq(&self, other: &Self) -> bool {
        (&self.bits, &self.undefined) == (&other.bits, &other.undefined)
            && (self.undefined == Bits::default() || self.origin == other.origin)
    }
}

/// The contents of an ARM register.
pub(crate) type Word = Value<u32>;

impl Value {
    #[inline]
    pub const fn known(bits: u64) -> Self {
        Self { bits, undefined: 0, origin: Origin::Flags }
    }

    #[inline]
    pub const fn unknown(origin: Origin) -> Self {
        Self { bits: 0, undefined: u64::MAX, origin }
    }

    #[inline]
    pub(crate) fn low(self) -> Word {
        Word { bits: self.bits as u32, undefined: self.undefined as u32, origin: self.origin }
    }

    #[inline]
    pub(crate) fn high(self) -> Word {
        self.moved(|bits| bits >> 32).low()
    }
}

impl Word {
    #[inline]
    pub(crate) fn wide(self) -> Value {
        Value { bits: self.bits.into(), undefined: self.undefined.into(), origin: self.origin }
    }

    /// This word below `high`.
    pub(crate) fn joined(self, high: Self) -> Value {
        self.wide() | high.wide().moved(|bits| bits << 32)
    }
}

macro_rules! arithmetic {
    ($bits:ty) => {
        impl From<$bits> for Value<$bits> {
            #[inline]
            fn from(bits: $bits) -> Self {
                Self { bits, undefined: 0, origin: Origin::Flags }
            }
        }

        impl Value<$bits> {
            #[inline]
            pub fn is_defined(&self) -> bool {
                self.undefined == 0
            }

            /// Leaves the origin alone unless it matters, which spares the hottest paths a slow copy.
            #[inline(always)]
            pub(crate) fn assign(&mut self, value: Self) {
                (self.bits, self.undefined) = (value.bits, value.undefined);
                if !value.is_defined() {
                    std::hint::cold_path();
                    self.origin = value.origin;
                }
            }

            /// For an operation that only moves, copies or clears bits.
            #[inline]
            pub(crate) fn moved(self, operation: impl Fn($bits) -> $bits) -> Self {
                Self { bits: operation(self.bits), undefined: operation(self.undefined), origin: self.origin }
            }

            /// Wholly undefined if any bit of `input` is.
            #[inline]
            pub(crate) fn depending_on(self, input: Self) -> Self {
                if input.is_defined() { self } else { Self { undefined: !0, origin: input.origin, ..self } }
            }

            /// A result in which any undefined bit of either input spoils every bit.
            #[inline]
            pub(crate) fn mixed(self, other: Self, bits: $bits) -> Self {
                Self::from(bits).depending_on(other).depending_on(self)
            }

            #[inline]
            pub(crate) fn combined(self, other: Self, bits: $bits, undefined: $bits) -> Self {
                Self { bits, undefined, origin: if self.is_defined() { other.origin } else { self.origin } }
            }

            /// The value with every undefined bit clear.
            #[inline]
            pub(crate) fn least(self) -> $bits {
                self.bits & !self.undefined
            }

            #[inline]
            pub(crate) fn greatest(self) -> $bits {
                self.bits | self.undefined
            }

            /// A bit of a sum is undefined if an addend's is, or if the carry into it could go either way.
            #[inline]
            pub(crate) fn add_with_carry(self, other: Self, carry: bool) -> Self {
                let sum = |a: $bits, b: $bits| a.wrapping_add(b).wrapping_add(carry.into());
                let bits = sum(self.bits, other.bits);
                if self.undefined | other.undefined == 0 {
                    return bits.into();
                }
                let carries = sum(self.least(), other.least()) ^ sum(self.greatest(), other.greatest());
                self.combined(other, bits, self.undefined | other.undefined | carries)
            }

            #[inline]
            pub(crate) fn plus(self, other: impl Into<Self>) -> Self {
                self.add_with_carry(other.into(), false)
            }

            #[inline]
            pub(crate) fn minus(self, other: impl Into<Self>) -> Self {
                self.add_with_carry(!other.into(), true)
            }

            /// The low half of a product: a bit depends on those at and below its place.
            #[inline]
            pub(crate) fn times(self, other: Self) -> Self {
                let spoiled = |a: Self, b: Self| a.undefined.unbounded_shl(b.greatest().trailing_zeros());
                let undefined = spoiled(self, other) | spoiled(other, self);
                self.combined(other, self.bits.wrapping_mul(other.bits), undefined | undefined.wrapping_neg())
            }

            /// The `and` instruction. It sees through `x & -x`, whose bits above the lowest one are always zero.
            #[inline]
            pub(crate) fn and(self, other: Self) -> Self {
                let result = self & other;
                let isolates = || self.bits == other.bits.wrapping_neg() && self.undefined & other.undefined != 0;
                let lowest_is_defined = || result.least().trailing_zeros() < result.undefined.trailing_zeros();
                if !result.is_defined() && isolates() && lowest_is_defined() { result.bits.into() } else { result }
            }

            /// 1 or 0.
            #[inline]
            pub(crate) fn is_zero(self) -> Self {
                let undefined = (self.least() == 0 && !self.is_defined()).into();
                Self { bits: (self.bits == 0).into(), undefined, origin: self.origin }
            }

            /// 1 or 0, comparing without sign.
            #[inline]
            pub fn is_below(self, other: Self) -> Self {
                let uncertain = (self.least() < other.greatest()) != (self.greatest() < other.least());
                self.combined(other, (self.bits < other.bits).into(), uncertain.into())
            }

            pub(crate) fn leading_zeros(self) -> Self {
                let uncertain = self.least().leading_zeros() != self.greatest().leading_zeros();
                Self { bits: self.bits.leading_zeros().into(), undefined: if uncertain { 127 } else { 0 }, ..self }
            }
        }

        impl BitAnd for Value<$bits> {
            type Output = Self;

            #[inline]
            fn bitand(self, other: Self) -> Self {
                let undefined = (self.undefined | other.undefined) & self.greatest() & other.greatest();
                self.combined(other, self.bits & other.bits, undefined)
            }
        }

        impl BitOr for Value<$bits> {
            type Output = Self;

            #[inline]
            fn bitor(self, other: Self) -> Self {
                !(!self & !other)
            }
        }

        impl BitXor for Value<$bits> {
            type Output = Self;

            #[inline]
            fn bitxor(self, other: Self) -> Self {
                self.combined(other, self.bits ^ other.bits, self.undefined | other.undefined)
            }
        }

        impl Not for Value<$bits> {
            type Output = Self;

            #[inline]
            fn not(self) -> Self {
                Self { bits: !self.bits, ..self }
            }
        }
    };
}

arithmetic!(u32);
arithmetic!(u64);

#[cfg(test)]
mod tests {
    use super::*;

    /// Tries every pair of 3-bit values with every choice of undefined bits.
    fn check(tracked: fn(Word, Word) -> Word, plain: fn(u32, u32) -> u32, exact: bool) {
        let words = || (0..64).map(|code| Word { bits: code & 7, undefined: code >> 3, origin: Origin::Flags });
        let fillings = |word: Word| (0..8).map(move |filling| word.least() | filling & word.undefined);
        for (a, b) in words().flat_map(|a| words().map(move |b| (a, b))) {
            let result = tracked(a, b);
            let outcomes = fillings(a).flat_map(|a| fillings(b).map(move |b| plain(a, b)));
            let varying = outcomes.fold(0, |varying, outcome| varying | outcome ^ result.bits);
            assert_eq!(result.bits, plain(a.bits, b.bits));
            assert_eq!(varying, if exact { result.undefined } else { varying & result.undefined }, "{a:?} {b:?}");
        }
    }

    #[test]
    fn the_undefined_bits_are_those_that_can_vary() {
        check(|a, b| a & b, |a, b| a & b, true);
        check(|a, b| a | b, |a, b| a | b, true);
        check(|a, b| a.plus(b), u32::wrapping_add, true);
        check(|a, b| a.minus(b), u32::wrapping_sub, true);
        check(Word::is_below, |a, b| (a < b).into(), true);
        check(|a, b| (a ^ b).is_zero(), |a, b| (a == b).into(), true);
        check(Word::times, u32::wrapping_mul, false);
        check(|a, _| a.leading_zeros(), |a, _| a.leading_zeros(), false);
    }
}
