//! Bytes as a value of a kernel's type: shown as text or JSON, or taken apart into numbers.

use std::fmt;

pub use clgdb_model::number::Number;
use clgdb_model::types::{Scalar, Type};
use clgdb_protocol::value::Value;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy)]
pub struct Typed<'a> {
    pub ty: &'a Type,
    /// The value is at the start.
    pub bytes: &'a [u8],
}

impl<'a> Typed<'a> {
    pub fn part(&self, ty: &'a Type, offset: u64) -> Typed<'a> {
        Typed { ty, bytes: &self.bytes[offset as usize..] }
    }

    pub fn lanes(&self, element: Scalar, lanes: u8) -> impl Iterator<Item = Number> + 'a {
        let bytes = self.bytes.chunks(element.size() as usize).take(lanes.into());
        bytes.map(move |bytes| Number::read(element, bytes))
    }

    pub fn elements(self, element: &'a Type, length: u64) -> impl Iterator<Item = Typed<'a>> {
        (0..length).map(move |index| self.part(element, index * element.size()))
    }

    pub fn pointer(&self) -> u64 {
        bytemuck::pod_read_unaligned(&self.bytes[..8])
    }
}

impl fmt::Display for Typed<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        use clgdb_model::text::joined;
        match self.ty {
            Type::Void => Ok(()),
            Type::Scalar(scalar) => Number::read(*scalar, self.bytes).fmt(out),
            Type::Vector { element, lanes } => {
                write!(out, "({})", joined(self.lanes(*element, *lanes), ", "))
            }
            Type::Array { element, length } => {
                write!(out, "{{{}}}", joined(self.elements(element, *length), ", "))
            }
            Type::Struct { fields, .. } => {
                let fields =
                    fields.iter().map(|it| format!("{} = {}", it.name, self.part(&it.ty, it.offset)));
                write!(out, "{{{}}}", joined(fields, ", "))
            }
            Type::Pointer { .. } => write!(out, "{:#x}", self.pointer()),
        }
    }
}

impl From<Typed<'_>> for Value {
    fn from(typed: Typed) -> Value {
        match typed.ty {
            Type::Void => Value::Void,
            Type::Scalar(scalar) => Number::read(*scalar, typed.bytes).into(),
            Type::Vector { element, lanes } => {
                Value::List(typed.lanes(*element, *lanes).map(Value::from).collect())
            }
            Type::Array { element, length } => {
                Value::List(typed.elements(element, *length).map(Value::from).collect())
            }
            Type::Struct { fields, .. } => {
                let fields = fields.iter().map(|it| (it.name.clone(), typed.part(&it.ty, it.offset).into()));
                Value::Fields(Box::new(fields.collect()))
            }
            Type::Pointer { .. } => Value::Unsigned(typed.pointer()),
        }
    }
}

/// Elements that have been copied out of the process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contents {
    pub element: Type,
    /// The number of elements along each axis, outermost first.
    pub shape: Vec<u64>,
    /// What the user should know about these values, such as that a write is still queued.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

impl Contents {
    pub fn elements(&self) -> impl ExactSizeIterator<Item = Typed<'_>> {
        self.bytes.chunks_exact(self.element.size() as usize).map(|bytes| Typed { ty: &self.element, bytes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float3_leaves_out_its_padding_and_json_spells_nan() {
        let bytes = bytemuck::cast_slice(&[1.5_f32, f32::NAN, f32::NEG_INFINITY, 99.0]);
        let value = Typed { ty: &Type::Vector { element: Scalar::Float, lanes: 3 }, bytes };
        assert_eq!(value.to_string(), "(1.5, nan, -inf)");
        assert_eq!(serde_json::to_string(&Value::from(value)).unwrap(), r#"[1.5,"nan","-inf"]"#);
    }
}
