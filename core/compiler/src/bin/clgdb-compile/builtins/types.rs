//! The types that built-in functions take.

use std::fmt;
use std::ops::RangeInclusive;

use strum::{Display, EnumString};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Scalar {
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    Half,
    Float,
    Double,
}

impl Scalar {
    pub fn bits(self) -> u32 {
        use Scalar::*;
        match self {
            Char | Uchar => 8,
            Short | Ushort | Half => 16,
            Int | Uint | Float => 32,
            Long | Ulong | Double => 64,
        }
    }

    pub fn is_real(self) -> bool {
        matches!(self, Scalar::Half | Scalar::Float | Scalar::Double)
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Scalar::Uchar | Scalar::Ushort | Scalar::Uint | Scalar::Ulong)
    }

    pub fn integer(bits: u32, unsigned: bool) -> Option<Scalar> {
        use Scalar::*;
        let integers = [Char, Uchar, Short, Ushort, Int, Uint, Long, Ulong];
        integers.into_iter().find(|scalar| scalar.bits() == bits && scalar.is_unsigned() == unsigned)
    }

    /// The values of an integer type.
    pub fn range(self) -> RangeInclusive<i128> {
        let count = 1 << self.bits();
        if self.is_unsigned() { 0..=count - 1 } else { -count / 2..=count / 2 - 1 }
    }
}

/// A scalar, or a vector of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub scalar: Scalar,
    pub lanes: u32,
}

impl Number {
    /// From its name, such as `float4`.
    pub fn parse(name: &str) -> Option<Number> {
        let (scalar, lanes) = split_lanes(name);
        Some(Number { scalar: scalar.parse().ok()?, lanes: lanes.unwrap_or(1) })
    }

    pub fn with_lanes(self, lanes: u32) -> Number {
        Number { lanes, ..self }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.scalar, lane_suffix(self.lanes))
    }
}

/// `float4` as `float` and 4.
pub fn split_lanes(name: &str) -> (&str, Option<u32>) {
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    (stem, name[stem.len()..].parse().ok())
}

/// What follows the scalar's name in the name of a type with so many lanes.
pub fn lane_suffix(lanes: u32) -> String {
    if lanes == 1 { String::new() } else { lanes.to_string() }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Space {
    Private,
    Global,
    Constant,
    Local,
    Generic,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// Such as `read_only image2d_t`.
    pub spelling: String,
    pub dimensions: u32,
    pub is_array: bool,
    pub is_depth: bool,
}

/// An atomic type counts as the type of its value; `const` and `volatile` are dropped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Number(Number),
    Pointer(Space, Box<Type>),
    Image(Image),
    /// `void`, `sampler_t`, `event_t`, `memory_order` or `memory_scope`.
    Named(&'static str),
}

impl Type {
    /// The number that it is, or points to.
    pub fn number(&self) -> Option<Number> {
        match self {
            Type::Number(number) => Some(*number),
            Type::Pointer(_, target) => target.number(),
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Number(number) => number.fmt(out),
            Type::Pointer(space, target) => write!(out, "{space} {target} *"),
            Type::Image(image) => out.write_str(&image.spelling),
            Type::Named(name) => out.write_str(name),
        }
    }
}
