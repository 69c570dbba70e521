//! Spells constants, with every bit as it is in the IR.

use super::Writer;
use super::types::is_boolean;
use crate::builtins::types::Scalar;
use crate::llvm::{Shape, Value};

fn scalar_literal(scalar: Scalar, bits: i64) -> String {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits as u64));
    let text = match scalar {
        Scalar::Half => format!("as_half((ushort){:#x})", bits as u16),
        // Under -cl-finite-math-only the macros for these are not to be trusted.
        Scalar::Float if !single.is_finite() => format!("as_float({:#x}u)", bits as u32),
        Scalar::Double if !double.is_finite() => format!("as_double({bits:#x}ul)"),
        Scalar::Float => format!("{single:?}f"),
        Scalar::Double => format!("{double:?}"),
        Scalar::Int if bits == i64::from(i32::MIN) => "INT_MIN".into(),
        Scalar::Long if bits == i64::MIN => "LONG_MIN".into(),
        Scalar::Int => bits.to_string(),
        Scalar::Long => format!("{bits}l"),
        _ => format!("({scalar}){bits}"),
    };
    if text.starts_with('-') { format!("({text})") } else { text }
}

/// A string literal. Octal escapes have a fixed length, and an escaped `?` starts no trigraph.
pub fn string_literal(bytes: &[u8]) -> String {
    let escaped = |byte: &u8| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(*byte)),
        b'\n' => "\\n".into(),
        b' '..=b'~' => char::from(*byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().map(escaped).collect::<String>())
}

impl Writer<'_> {
    /// An undefined value is zero.
    pub(super) fn constant(&mut self, constant: Value) -> String {
        let ty = constant.ty();
        match ty.shape() {
            _ if constant.is_zero() || constant.is_undefined() => self.zero(ty),
            Shape::Vector { lanes, .. } => {
                let lanes = (0..lanes).map(|lane| self.lane(constant, lane)).collect();
                self.vector(ty, lanes)
            }
            Shape::Integer { .. } if is_boolean(ty) => "true".into(),
            Shape::Integer { .. } | Shape::Float => {
                match (self.number(ty).scalar, constant.constant_bits()) {
                    (scalar, Some(bits)) => scalar_literal(scalar, bits),
                    _ => self.refuse("it has a constant that is no number"),
                }
            }
            _ => self.refuse("it has a struct as a constant value"),
        }
    }

    pub(super) fn zero(&mut self, ty: crate::llvm::Type) -> String {
        match ty.shape() {
            Shape::Integer { bits: 1 } => "false".into(),
            Shape::Integer { .. } | Shape::Float => scalar_literal(self.number(ty).scalar, 0),
            _ if ty.is_aggregate() => format!("({}){{0}}", self.type_name(ty)),
            _ => format!("(({})0)", self.type_name(ty)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_keep_their_bits() {
        let float = |value: f32| scalar_literal(Scalar::Float, value.to_bits().into());
        assert_eq!([float(-0.0), float(0.1), float(1e-45)], ["(-0.0f)", "0.1f", "1e-45f"]);
        assert_eq!(scalar_literal(Scalar::Float, -2), "as_float(0xfffffffeu)");
        assert_eq!(scalar_literal(Scalar::Int, i32::MIN.into()), "INT_MIN");
    }

    #[test]
    fn a_string_stays_a_string() {
        assert_eq!(string_literal(b"\"??/\n\x011\\"), r#""\"\?\?/\n\0011\\""#);
    }
}
