//! The names and types of a kernel's parameters where clang has not listed them, as in SPIR-V.

use clgdb_model::types::{Field, Scalar, Type};

use crate::builtins::types::split_lanes;
use crate::debug_info::metadata::{Metadata, NodeId, reference};
use crate::llvm::{self, Shape};

/// Those that the debug information has for `subprogram`, and otherwise `arg0`, `arg1` and so on.
pub fn names(metadata: &Metadata, subprogram: Option<NodeId>, count: usize) -> Vec<String> {
    let mut given = vec![None; count];
    let is_own = |scope| subprogram.is_some() && scope == subprogram;
    for node in metadata.all().filter(|node| is_own(node.field("scope").and_then(reference))) {
        if let Some(place) =
            node.number("arg").and_then(|number| given.get_mut(number.checked_sub(1)? as usize))
        {
            // DPC++ names a parameter after the variable that the lambda captures.
            *place = node.text("name").map(|name| name.trim_start_matches("_arg_").to_owned());
        }
    }
    let name = |(index, name): (usize, &Option<String>)| match name.as_ref().filter(|it| !it.is_empty()) {
        // An accessor becomes several parameters.
        Some(own) if given[..index].contains(name) => format!("{own}_{index}"),
        Some(own) => own.clone(),
        None => format!("arg{index}"),
    };
    given.iter().enumerate().map(name).collect()
}

/// The type of a parameter that is written as `float4*` or the like.
pub fn pointee(written: &str) -> Type {
    let (lane, lanes) = split_lanes(written.trim_end_matches('*'));
    match (lane.parse(), lanes.and_then(|lanes| lanes.try_into().ok())) {
        (Ok(element), Some(lanes)) => Type::Vector { element, lanes },
        (Ok(scalar), None) => Type::Scalar(scalar),
        _ => Type::Void,
    }
}

/// The IR's integers have no sign, and its fields no names.
pub fn from_layout(ty: llvm::Type, written: &str) -> Type {
    use Scalar::*;
    let by_size = |scalars: [Scalar; 4]| Type::Scalar(scalars[ty.size().clamp(1, 8).ilog2() as usize]);
    match ty.shape() {
        Shape::Integer { .. } if written.starts_with('u') => by_size([UChar, UShort, UInt, ULong]),
        Shape::Integer { .. } => by_size([Char, Short, Int, Long]),
        Shape::Float => by_size([Half, Half, Float, Double]),
        Shape::Vector { element, lanes } => match from_layout(element, written) {
            Type::Scalar(element) => Type::Vector { element, lanes: lanes as u8 },
            other => Type::Array { element: other.into(), length: lanes.into() },
        },
        Shape::Array { element, length } => {
            Type::Array { element: from_layout(element, "").into(), length: length.into() }
        }
        Shape::Struct => {
            let field = |(member, index)| Field {
                name: format!("field{index}"),
                offset: ty.field_offset(index),
                ty: from_layout(member, ""),
            };
            let name = if written.is_empty() { "struct {...}" } else { written }.into();
            Type::Struct {
                name,
                size: ty.size(),
                fields: ty.members().into_iter().zip(0..).map(field).collect(),
            }
        }
        Shape::Pointer { .. } => Type::Pointer { name: "void *".into() },
        Shape::NoValue => Type::Void,
    }
}
