//! Reads the bytes of constants.

use super::{Op, Shape, Value};

/// The memory that a constant fills. Gives nothing if it holds an address.
pub fn bytes_of(constant: Value) -> Option<Vec<u8>> {
    let mut bytes = vec![0; constant.ty().size() as usize];
    lay_out(constant, &mut bytes).map(|()| bytes)
}

fn lay_out(constant: Value, bytes: &mut [u8]) -> Option<()> {
    let ty = constant.ty();
    let offsets: Vec<_> = match ty.shape() {
        _ if constant.is_zero() || constant.is_undefined() => Vec::new(),
        Shape::Array { element, length: count } | Shape::Vector { element, lanes: count } => {
            (0..count.into()).map(|index: u64| index * element.size()).collect()
        }
        Shape::Struct => (0..ty.members().len() as u32).map(|field| ty.field_offset(field)).collect(),
        Shape::Integer { .. } | Shape::Float => {
            let size = ty.stored_size() as usize;
            bytes[..size].copy_from_slice(constant.constant_bits()?.to_le_bytes().get(..size)?);
            Vec::new()
        }
        _ => return None,
    };
    let mut parts = offsets.into_iter().zip(0..);
    parts
        .try_for_each(|(offset, index)| lay_out(constant.constant_part(index), &mut bytes[offset as usize..]))
}

/// The text that a constant pointer leads to.
pub fn string_at(pointer: Value) -> Option<Vec<u8>> {
    match pointer.op() {
        Op::BitCast | Op::SpaceCast | Op::Freeze => string_at(pointer.operand(0)),
        Op::Gep if pointer.operands()[1..].iter().all(|index| index.is_zero()) => {
            string_at(pointer.operand(0))
        }
        _ if pointer.is_global_variable() => {
            let bytes = bytes_of(pointer.initializer().filter(|it| !it.is_undefined())?)?;
            Some(bytes[..bytes.iter().position(|byte| *byte == 0)?].to_vec())
        }
        _ => None,
    }
}
