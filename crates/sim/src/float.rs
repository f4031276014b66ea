//! IEEE 754 arithmetic in software, since the host's gives neither rounding modes nor exception flags.
//!
//! Each operation unpacks its operands, works out the result in 128 bits, and rounds once. Where the result is not
//! exact in 128 bits, its lowest bit is set to say so, which is all that rounding needs to know.

use std::cmp::Ordering;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

impl Format {
    pub const HALF: Self = Self { exponent_bits: 5, fraction_bits: 10 };
    pub const SINGLE: Self = Self { exponent_bits: 8, fraction_bits: 23 };
    pub const DOUBLE: Self = Self { exponent_bits: 11, fraction_bits: 52 };

    pub fn single_or_double(double: bool) -> Self {
        if double { Self::DOUBLE } else { Self::SINGLE }
    }

    pub fn sign(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    pub fn smallest_normal(self) -> u64 {
        1 << self.fraction_bits
    }

    pub fn infinity(self) -> u64 {
        self.sign() - self.smallest_normal()
    }

    pub fn default_nan(self) -> u64 {
        self.infinity() | self.smallest_normal() >> 1
    }

    pub fn is_nan(self, bits: u64) -> bool {
        bits & !self.sign() > self.infinity()
    }

    pub fn is_signalling(self, bits: u64) -> bool {
        self.is_nan(bits) && bits & self.smallest_normal() >> 1 == 0
    }

    fn signed(self, negative: bool, magnitude: u64) -> u64 {
        if negative { magnitude | self.sign() } else { magnitude }
    }

    /// The exponent of the last place of a subnormal number.
    fn lowest_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1)) - self.fraction_bits as i32
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rounding {
    NearestEven,
    ToZero,
    Down,
    Up,
    NearestAway,
}

// Exception flags, in RISC-V's order.
pub(crate) const INEXACT: u8 = 1;
const UNDERFLOW: u8 = 2;
const OVERFLOW: u8 = 4;
const DIVIDE_BY_ZERO: u8 = 8;
const INVALID: u8 = 16;
/// ARM's flag for a subnormal operand that was taken as zero.
pub(crate) const INPUT_FLUSHED: u8 = 128;

/// `significand × 2^exponent`, or an infinity. Never a NaN.
#[derive(Clone, Copy)]
struct Number {
    negative: bool,
    infinite: bool,
    exponent: i32,
    significand: u128,
}

impl Number {
    fn is_zero(self) -> bool {
        self.significand == 0 && !self.infinite
    }

    /// With the leading bit in place 125, which leaves room for a carry.
    fn normalised(self) -> Self {
        let shift = self.significand.leading_zeros() - 2;
        Self { significand: self.significand << shift, exponent: self.exponent - shift as i32, ..self }
    }

    /// `None` for zero times infinity.
    fn times(self, other: Self) -> Option<Self> {
        let infinite = self.infinite || other.infinite;
        (!infinite || !self.is_zero() && !other.is_zero()).then_some(Self {
            negative: self.negative != other.negative,
            infinite,
            exponent: self.exponent + other.exponent,
            significand: self.significand * other.significand,
        })
    }
}

/// The settings for one operation, and the flags that it raised.
pub(crate) struct Unit {
    pub rounding: Rounding,
    /// Every NaN result is the default one. Otherwise an operand's payload is kept, by ARM's rules.
    pub default_nan: bool,
    pub flush_to_zero: bool,
    /// ARM judges underflow before rounding, RISC-V after.
    pub tiny_before_rounding: bool,
    pub flags: u8,
}

impl Unit {
    fn unpack(&mut self, format: Format, bits: u64) -> Number {
        let magnitude = bits & (format.sign() - 1);
        let biased = (magnitude >> format.fraction_bits) as i32;
        let mut significand = magnitude & (format.smallest_normal() - 1);
        if biased != 0 {
            significand |= format.smallest_normal();
        } else if significand != 0 && self.flush_to_zero && format != Format::HALF {
            self.flags |= INPUT_FLUSHED;
            significand = 0;
        }
        Number {
            negative: bits & format.sign() != 0,
            infinite: magnitude >= format.infinity(),
            exponent: format.lowest_exponent() + (biased - 1).max(0),
            significand: significand.into(),
        }
    }

    /// Unpacks the operands, or gives the result if one of them is a NaN.
    fn operands<const N: usize>(&mut self, format: Format, operands: [u64; N]) -> Result<[Number; N], u64> {
        let numbers = operands.map(|bits| self.unpack(format, bits));
        let Some(&quiet) = operands.iter().find(|&&bits| format.is_nan(bits)) else { return Ok(numbers) };
        let signalling = operands.into_iter().find(|&bits| format.is_signalling(bits));
        self.flags |= if signalling.is_some() { INVALID } else { 0 };
        Err(format.default_nan() | if self.default_nan { 0 } else { signalling.unwrap_or(quiet) })
    }

    fn invalid(&mut self, format: Format) -> u64 {
        self.flags |= INVALID;
        format.default_nan()
    }

    /// The number's magnitude in units of `2^exponent`, rounded, and whether that lost anything.
    fn in_units(&self, number: Number, exponent: i32) -> (u128, bool) {
        let Ok(shift @ 1..) = u32::try_from(exponent - number.exponent) else {
            return (number.significand << (number.exponent - exponent), false);
        };
        let shift = shift.min(128);
        let (kept, lost) = (number.significand.unbounded_shr(shift), number.significand << (128 - shift));
        let half = 1 << 127;
        let up = match self.rounding {
            Rounding::NearestEven => lost > half || lost == half && kept & 1 == 1,
            Rounding::NearestAway => lost >= half,
            Rounding::ToZero => false,
            Rounding::Down => lost != 0 && number.negative,
            Rounding::Up => lost != 0 && !number.negative,
        };
        (kept + u128::from(up), lost != 0)
    }

    fn round(&mut self, format: Format, number: Number) -> u64 {
        if number.infinite || number.significand == 0 {
            return format.signed(number.negative, if number.infinite { format.infinity() } else { 0 });
        }
        let lowest = format.lowest_exponent();
        let last_place = number.exponent + number.significand.ilog2() as i32 - format.fraction_bits as i32;
        let mut tiny = last_place < lowest;
        if tiny && self.flush_to_zero && format != Format::HALF {
            self.flags |= UNDERFLOW;
            return format.signed(number.negative, 0);
        }
        if last_place == lowest - 1 && !self.tiny_before_rounding {
            tiny = self.in_units(number, last_place).0 >> (format.fraction_bits + 1) == 0;
        }
        let (units, inexact) = self.in_units(number, last_place.max(lowest));
        // The leading bit, and any carry out of it, adds itself to the exponent field.
        let mut magnitude = (((last_place - lowest).max(0) as u128) << format.fraction_bits) + units;
        if magnitude >= format.infinity().into() {
            self.flags |= OVERFLOW | INEXACT;
            let towards_zero = if number.negative { Rounding::Up } else { Rounding::Down };
            let stays_finite = self.rounding == Rounding::ToZero || self.rounding == towards_zero;
            magnitude = (format.infinity() - u64::from(stays_finite)).into();
        } else if inexact {
            self.flags |= INEXACT | if tiny { UNDERFLOW } else { 0 };
        }
        format.signed(number.negative, magnitude as u64)
    }

    fn sum(&mut self, format: Format, a: Number, b: Number) -> u64 {
        let opposite = a.negative != b.negative;
        let cancelled = format.signed(self.rounding == Rounding::Down, 0);
        if a.infinite && b.infinite && opposite {
            return self.invalid(format);
        } else if a.is_zero() && b.is_zero() && opposite {
            return cancelled;
        } else if a.infinite || b.is_zero() {
            return self.round(format, a);
        } else if b.infinite || a.is_zero() {
            return self.round(format, b);
        }
        let (a, b) = (a.normalised(), b.normalised());
        let (large, small) = if (a.exponent, a.significand) >= (b.exponent, b.significand) { (a, b) } else { (b, a) };
        let shift = (large.exponent - small.exponent) as u32;
        let aligned = small.significand.unbounded_shr(shift) | u128::from(small.significand.trailing_zeros() < shift);
        match if opposite { large.significand - aligned } else { large.significand + aligned } {
            0 => cancelled,
            significand => self.round(format, Number { significand, ..large }),
        }
    }

    /// Runs an operation on operands that are not NaNs.
    fn on<const N: usize>(
        &mut self,
        format: Format,
        bits: [u64; N],
        operation: impl Fn(&mut Self, [Number; N]) -> u64,
    ) -> u64 {
        self.operands(format, bits).map_or_else(|nan| nan, |numbers| operation(self, numbers))
    }

    pub fn add(&mut self, format: Format, a: u64, b: u64) -> u64 {
        self.on(format, [a, b], |unit, [a, b]| unit.sum(format, a, b))
    }

    pub fn subtract(&mut self, format: Format, a: u64, b: u64) -> u64 {
        self.on(format, [a, b], |unit, [a, b]| unit.sum(format, a, Number { negative: !b.negative, ..b }))
    }

    pub fn multiply(&mut self, format: Format, a: u64, b: u64) -> u64 {
        self.on(format, [a, b], |unit, [a, b]| match a.times(b) {
            Some(product) => unit.round(format, product),
            None => unit.invalid(format),
        })
    }

    /// `a × b + addend`, rounded once.
    pub fn multiply_add(&mut self, format: Format, a: u64, b: u64, addend: u64) -> u64 {
        let product = self.unpack(format, a).times(self.unpack(format, b));
        let propagates = format.is_nan(a) || format.is_nan(b) || format.is_signalling(addend);
        match (product, self.operands(format, [addend, a, b])) {
            (Some(product), Ok([addend, ..])) => self.sum(format, product, addend),
            (_, Err(nan)) if product.is_some() || propagates => nan,
            _ => self.invalid(format),
        }
    }

    pub fn divide(&mut self, format: Format, a: u64, b: u64) -> u64 {
        self.on(format, [a, b], |unit, [a, b]| {
            let negative = a.negative != b.negative;
            if a.infinite && b.infinite || a.is_zero() && b.is_zero() {
                unit.invalid(format)
            } else if a.infinite || b.is_zero() {
                unit.flags |= if a.infinite { 0 } else { DIVIDE_BY_ZERO };
                format.signed(negative, format.infinity())
            } else if b.infinite || a.is_zero() {
                format.signed(negative, 0)
            } else {
                let a = a.normalised();
                let quotient = a.significand / b.significand;
                let significand = quotient | u128::from(quotient * b.significand != a.significand);
                unit.round(format, Number { negative, infinite: false, exponent: a.exponent - b.exponent, significand })
            }
        })
    }

    pub fn square_root(&mut self, format: Format, a: u64) -> u64 {
        self.on(format, [a], |unit, [a]| {
            if a.negative && !a.is_zero() {
                return unit.invalid(format);
            } else if a.infinite || a.is_zero() {
                return unit.round(format, a);
            }
            let a = a.normalised();
            let square = a.significand << (a.exponent & 1);
            let root = square.isqrt();
            let significand = root | u128::from(root * root != square);
            unit.round(format, Number { exponent: a.exponent >> 1, significand, ..a })
        })
    }

    /// `None` if either is a NaN, which is invalid if it is a signalling one or the comparison is.
    pub fn compare(&mut self, format: Format, a: u64, b: u64, signalling: bool) -> Option<Ordering> {
        let Ok(numbers) = self.operands(format, [a, b]) else {
            self.flags |= if signalling { INVALID } else { 0 };
            return None;
        };
        let key = |bits: u64, number: Number| {
            let magnitude = if number.is_zero() { 0 } else { (bits & !format.sign()) as i64 };
            if number.negative { -magnitude } else { magnitude }
        };
        Some(key(a, numbers[0]).cmp(&key(b, numbers[1])))
    }

    /// The greater or the lesser operand. A number beats a quiet NaN, and a signalling one too if `ignore_signalling`.
    pub fn extreme(&mut self, format: Format, [a, b]: [u64; 2], greater: bool, ignore_signalling: bool) -> u64 {
        let loses = |bits| format.is_nan(bits) && (ignore_signalling || !format.is_signalling(bits));
        let chosen = match self.compare(format, a, b, false) {
            Some(Ordering::Equal) if (a & format.sign() == 0) == greater => a,
            Some(order) if order != Ordering::Equal && (order == Ordering::Greater) == greater => a,
            Some(_) => b,
            None if loses(a) && !format.is_nan(b) => b,
            None if loses(b) && !format.is_nan(a) => a,
            None => return self.add(format, a, b),
        };
        self.convert(format, format, chosen)
    }

    pub fn convert(&mut self, from: Format, to: Format, bits: u64) -> u64 {
        match self.operands(from, [bits]) {
            Ok([number]) => self.round(to, number),
            Err(nan) => {
                let payload = nan << (64 - from.fraction_bits) >> (64 - to.fraction_bits);
                to.signed(nan & from.sign() != 0, to.infinity() | payload)
            }
        }
    }

    pub fn round_to_integral(&mut self, format: Format, a: u64) -> u64 {
        self.on(format, [a], |unit, [a]| {
            let exponent = a.exponent.max(0);
            let (significand, inexact) = unit.in_units(a, exponent);
            unit.flags |= if inexact { INEXACT } else { 0 };
            unit.round(format, Number { significand, exponent, ..a })
        })
    }

    /// The float nearest to `integer / 2^fraction_bits`.
    pub fn float_of(&mut self, format: Format, integer: i128, fraction_bits: u32) -> u64 {
        let (negative, significand) = (integer < 0, integer.unsigned_abs());
        self.round(format, Number { negative, infinite: false, exponent: -(fraction_bits as i32), significand })
    }

    /// `bits × 2^fraction_bits`, rounded and held to the range of an integer type. `None` for a NaN.
    pub fn integer_of(
        &mut self,
        format: Format,
        bits: u64,
        fraction_bits: u32,
        width: u32,
        signed: bool,
    ) -> Option<i128> {
        let Ok([number]) = self.operands(format, [bits]) else {
            self.flags |= INVALID;
            return None;
        };
        // Any exponent from 70 up is out of every range.
        let exponent = if number.infinite { 70 } else { (number.exponent + fraction_bits as i32).min(70) };
        let (magnitude, inexact) = self.in_units(Number { exponent, ..number }, 0);
        let exact = if number.negative { -(magnitude as i128) } else { magnitude as i128 };
        let least = if signed { -1 << (width - 1) } else { 0 };
        let held = exact.clamp(least, least + (1 << width) - 1);
        self.flags |= if held != exact { INVALID } else { u8::from(inexact) * INEXACT };
        Some(held)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_to_nearest_agrees_with_the_host() {
        let mut seed = 1u64;
        let mut random = || {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            // Few exponents, so that sums cancel and products underflow.
            let exponent = [0, 1, 0x1ff, 0x3fe, 0x3ff, 0x400, 0x7fe, 0x7ff][(seed >> 40) as usize % 8];
            (seed.rotate_left(17) << (seed >> 58) >> 12) | exponent << 52 | seed & 1 << 63
        };
        let rounding = Rounding::NearestEven;
        let mut unit =
            Unit { rounding, default_nan: true, flush_to_zero: false, tiny_before_rounding: false, flags: 0 };
        let format = Format::DOUBLE;
        for _ in 0..50_000 {
            let [a, b, c] = [random(), random(), random()];
            let [x, y, z] = [a, b, c].map(f64::from_bits);
            let narrowed = unit.convert(format, Format::SINGLE, a);
            for (ours, host) in [
                (unit.add(format, a, b), x + y),
                (unit.multiply(format, a, b), x * y),
                (unit.divide(format, a, b), x / y),
                (unit.square_root(format, a), x.sqrt()),
                (unit.multiply_add(format, a, b, c), x.mul_add(y, z)),
                (unit.round_to_integral(format, a), x.round_ties_even()),
                (unit.convert(Format::SINGLE, format, narrowed), f64::from(x as f32)),
            ] {
                assert_eq!(
                    ours,
                    if host.is_nan() { format.default_nan() } else { host.to_bits() },
                    "{x:e} {y:e} {z:e}"
                );
            }
        }
    }
}
