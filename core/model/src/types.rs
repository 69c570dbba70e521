//! The types of a kernel's values, with their layout in memory.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, Display, EnumIter, EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Scalar {
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

impl Scalar {
    pub fn size(self) -> u64 {
        use Scalar::*;
        match self {
            Bool | Char | UChar => 1,
            Short | UShort | Half => 2,
            Int | UInt | Float => 4,
            Long | ULong | Double => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Scalar::Half | Scalar::Float | Scalar::Double)
    }
}

/// Typedefs are resolved, and an enum is its integer type.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Type {
    Void,
    Scalar(Scalar),
    /// Three lanes take the room of four.
    Vector {
        element: Scalar,
        lanes: u8,
    },
    Array {
        element: Box<Type>,
        length: u64,
    },
    /// A struct or a union. `name` is the typedef's name, or `struct TAG`.
    Struct {
        name: String,
        size: u64,
        fields: Vec<Field>,
    },
    /// A pointer inside a struct or an array. `name` is the whole type as written.
    Pointer {
        name: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Field {
    pub name: String,
    pub offset: u64,
    #[serde(rename = "type")]
    pub ty: Type,
}

impl Type {
    pub fn size(&self) -> u64 {
        match self {
            Type::Void => 0,
            Type::Scalar(scalar) => scalar.size(),
            Type::Vector { element, lanes } => element.size() * u64::from(lanes.next_power_of_two()),
            Type::Array { element, length } => element.size() * length,
            Type::Struct { size, .. } => *size,
            Type::Pointer { .. } => 8,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Void => out.write_str("void"),
            Type::Scalar(scalar) => write!(out, "{scalar}"),
            Type::Vector { element, lanes } => write!(out, "{element}{lanes}"),
            Type::Array { .. } => {
                let (mut inner, mut lengths) = (self, String::new());
                while let Type::Array { element, length } = inner {
                    lengths += &format!("[{length}]");
                    inner = element;
                }
                write!(out, "{inner}{lengths}")
            }
            Type::Struct { name, .. } | Type::Pointer { name } => out.write_str(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_lanes_take_the_room_of_four() {
        assert_eq!(Type::Vector { element: Scalar::Float, lanes: 3 }.size(), 16);
    }

    #[test]
    fn nested_arrays_read_as_in_c() {
        let row = Type::Array { element: Box::new(Type::Scalar(Scalar::UInt)), length: 3 };
        assert_eq!(Type::Array { element: Box::new(row), length: 2 }.to_string(), "uint[2][3]");
    }
}
