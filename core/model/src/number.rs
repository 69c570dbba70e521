//! One number of any of OpenCL C's scalar types.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use half::f16;
use serde::ser::{Serialize, Serializer};

use crate::types::Scalar;

/// One line for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadNumber(String);

/// A number of things, in decimal or with `0x`.
pub fn parse_count(word: &str) -> Option<u64> {
    match word.strip_prefix("0x").or(word.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => word.parse().ok(),
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Half(f16),
    Float(f32),
    Double(f64),
}

impl Number {
    /// Reads the start of `bytes`.
    #[inline]
    pub fn read(scalar: Scalar, bytes: &[u8]) -> Number {
        fn first<T: bytemuck::Pod>(bytes: &[u8]) -> T {
            bytemuck::pod_read_unaligned(&bytes[..size_of::<T>()])
        }
        match scalar {
            Scalar::Bool | Scalar::UChar => Number::Integer(first::<u8>(bytes).into()),
            Scalar::Char => Number::Integer(first::<i8>(bytes).into()),
            Scalar::Short => Number::Integer(first::<i16>(bytes).into()),
            Scalar::UShort => Number::Integer(first::<u16>(bytes).into()),
            Scalar::Int => Number::Integer(first::<i32>(bytes).into()),
            Scalar::UInt => Number::Integer(first::<u32>(bytes).into()),
            Scalar::Long => Number::Integer(first::<i64>(bytes).into()),
            Scalar::ULong => Number::Integer(first::<u64>(bytes).into()),
            Scalar::Half => Number::Half(f16::from_bits(first(bytes))),
            Scalar::Float => Number::Float(first(bytes)),
            Scalar::Double => Number::Double(first(bytes)),
        }
    }

    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Number::Integer(value) => value as f64,
            Number::Half(value) => value.to_f64(),
            Number::Float(value) => value.into(),
            Number::Double(value) => value,
        }
    }

    #[inline]
    pub fn compare(self, other: Number) -> Option<Ordering> {
        match (self, other) {
            (Number::Integer(value), Number::Integer(other)) => Some(value.cmp(&other)),
            _ => self.to_f64().partial_cmp(&other.to_f64()),
        }
    }

    /// Writes it at the start of `into`, as a C cast to the type would.
    pub fn write(self, scalar: Scalar, into: &mut [u8]) {
        let bits: u128 = match (scalar, self) {
            (Scalar::Half, _) => f16::from_f64(self.to_f64()).to_bits().into(),
            (Scalar::Float, _) => (self.to_f64() as f32).to_bits().into(),
            (Scalar::Double, _) => self.to_f64().to_bits().into(),
            (_, Number::Integer(value)) => value as u128,
            _ => self.to_f64() as i128 as u128,
        };
        let size = scalar.size() as usize;
        into[..size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }

    /// Rounded to a floating type, or exactly as an integer type, if that can hold it.
    pub fn convert(self, scalar: Scalar) -> Option<Number> {
        let mut bytes = [0; 8];
        self.write(scalar, &mut bytes);
        let converted = Number::read(scalar, &bytes);
        let is_kept = match scalar.is_float() {
            true => converted.to_f64().is_finite() == self.to_f64().is_finite(),
            false => converted.compare(self) == Some(Ordering::Equal),
        };
        is_kept.then_some(converted)
    }

    pub fn fitted(self, scalar: Scalar) -> Result<Number, BadNumber> {
        self.convert(scalar).ok_or_else(|| BadNumber(format!("{self} does not fit the type {scalar}")))
    }
}

/// As OpenCL C writes numbers, and `nan` and `inf`.
impl FromStr for Number {
    type Err = BadNumber;

    fn from_str(text: &str) -> Result<Number, BadNumber> {
        let lower = text.to_lowercase();
        let (sign, digits) = lower.strip_prefix('-').map_or((1, &*lower), |digits| (-1, digits));
        let integer =
            parse_count(digits.trim_end_matches(['u', 'l'])).filter(|value| *value != 0 || sign == 1);
        let float = || lower.parse().or_else(|_| lower.trim_end_matches(['f', 'h']).parse()).ok();
        let number = integer.map(|value| Number::Integer(sign * i128::from(value)));
        number
            .or_else(|| float().map(Number::Double))
            .ok_or_else(|| BadNumber(format!("'{text}' is not a number")))
    }
}

/// The fewest digits that tell the value from its neighbours in its own type.
impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match *self {
            Number::Integer(value) => return write!(out, "{value}"),
            Number::Half(value) => {
                let rounded =
                    (0..5).filter_map(|digits| format!("{:.digits$e}", value.to_f64()).parse().ok());
                let mut same = rounded.filter(|short: &f64| f16::from_f64(*short) == value);
                format!("{:?}", same.next().unwrap_or(value.to_f64()))
            }
            // Written out, its zeros would pass for exact digits.
            Number::Float(value) if value.abs() > 16_777_216.0 => format!("{value:e}"),
            Number::Float(value) => format!("{value:?}"),
            Number::Double(value) => format!("{value:?}"),
        };
        out.write_str(if text == "NaN" { "nan" } else { text.strip_suffix(".0").unwrap_or(&text) })
    }
}

/// JSON has no NaN or infinity, so these are the strings `nan`, `inf` and `-inf`.
impl Serialize for Number {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match *self {
            Number::Integer(value) => to.serialize_i128(value),
            _ if !self.to_f64().is_finite() => to.collect_str(self),
            Number::Float(value) => to.serialize_f32(value),
            _ => to.serialize_f64(self.to_f64()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_have_the_fewest_digits_of_their_own_type() {
        let numbers =
            [Number::Float(0.1), Number::Half(f16::from_f32(0.1)), Number::Double(3.0), Number::Float(1e30)];
        assert_eq!(numbers.map(|number| number.to_string()), ["0.1", "0.1", "3", "1e30"]);
    }
}
