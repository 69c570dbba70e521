//! Lets generated code hand over a value whose type only clang knows, through an overload for each type.

use clgdb_model::types::{Scalar, Type};
use strum::IntoEnumIterator;

const LANES: [u8; 6] = [1, 2, 3, 4, 8, 16];
pub const LARGEST_RESULT: usize = 128;

pub fn result_types() -> impl Iterator<Item = Type> {
    // With `bool` among them a pointer would pass for one.
    let elements = Scalar::iter().filter(|element| *element != Scalar::Bool);
    elements.flat_map(|element| {
        LANES.map(|lanes| if lanes == 1 { Type::Scalar(element) } else { Type::Vector { element, lanes } })
    })
}

/// The functions that `function` writes, given each type and its index, for the types that the device has.
pub fn overloads(function: impl Fn(usize, &Type) -> Option<String>) -> String {
    let overload = |(index, ty): (usize, Type)| {
        // Not `static`, which OpenCL C has only from 1.2 on.
        let text = format!("void __attribute__((overloadable)) {}\n", function(index, &ty)?);
        let extension = match ty {
            Type::Scalar(Scalar::Half) | Type::Vector { element: Scalar::Half, .. } => "cl_khr_fp16",
            Type::Scalar(Scalar::Double) | Type::Vector { element: Scalar::Double, .. } => "cl_khr_fp64",
            _ => return Some(text),
        };
        Some(format!("#ifdef {extension}\n#pragma OPENCL EXTENSION {extension} : enable\n{text}#endif\n"))
    };
    result_types().enumerate().filter_map(overload).collect()
}
