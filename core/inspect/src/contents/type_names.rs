//! The TYPE of `as TYPE`.

use clgdb_model::object::{Detail, ObjectKind};
use clgdb_model::types::{Scalar, Type};
use strum::IntoEnumIterator;

use crate::Result;
use crate::arguments::Arguments;
use crate::process::Process;

const LANES: [u8; 5] = [2, 3, 4, 8, 16];

/// Takes a type's name, which in C may be several words.
pub fn take<'a>(arguments: &mut Arguments<'a>) -> Result<String> {
    let mut words = vec![arguments.required("TYPE")?];
    let is_integer = |word: &str| ["char", "short", "int", "long"].contains(&word);
    while let Some(next) = arguments.peek() {
        match words[words.len() - 1] {
            "struct" | "union" => {}
            "unsigned" | "signed" | "long" | "short" if is_integer(next) => {}
            _ => break,
        }
        words.extend(arguments.next());
    }
    Ok(words.join(" "))
}

/// Tries OpenCL C's own types, then those of the kernels, newest first, then those of the host's code.
pub fn resolve(process: &Process, name: &str) -> Result<Type> {
    let name = name.trim_matches(['(', ')', '"', ' ']);
    if let Some(ty) = built_in(name) {
        return Ok(ty);
    }
    for program in process.of_kind(ObjectKind::Program)?.rev() {
        let Some(Detail::Program(detail)) = program.detail()? else { continue };
        let mut types = detail.interface.unwrap_or_default().types;
        let spellings = [name.into(), format!("struct {name}"), name.trim_start_matches("struct ").into()];
        if let Some(ty) = spellings.iter().find_map(|name| types.remove(name)).filter(|ty| ty.size() > 0) {
            return Ok(ty);
        }
    }
    let of_host = process.debugger.find_type(name)?.filter(|ty| ty.size() > 0);
    of_host.ok_or_else(|| error!("'{name}' is no type of OpenCL C, of a kernel or of the program"))
}

fn built_in(name: &str) -> Option<Type> {
    let name = name.to_lowercase();
    let name = match name.trim_start_matches("cl_").trim_end_matches("_t") {
        "int8" | "uint8" | "int16" | "uint16" if !name.ends_with("_t") => name.trim_start_matches("cl_"),
        "int8" | "signed char" => "char",
        "uint8" | "unsigned char" | "byte" => "uchar",
        "int16" | "short int" => "short",
        "uint16" | "unsigned short" => "ushort",
        "int32" => "int",
        "uint32" | "unsigned" | "unsigned int" => "uint",
        "int64" | "long long" | "long int" => "long",
        "uint64" | "size" | "unsigned long" | "unsigned long long" => "ulong",
        "float32" => "float",
        "float64" => "double",
        _ => name.trim_start_matches("cl_"),
    };
    all().find(|ty| ty.to_string() == name)
}

/// OpenCL C's scalars and vectors.
pub fn all() -> impl Iterator<Item = Type> {
    let vectors = |element| LANES.map(|lanes| Type::Vector { element, lanes });
    Scalar::iter().map(Type::Scalar).chain(Scalar::iter().filter(|it| *it != Scalar::Bool).flat_map(vectors))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn int8_is_a_vector_and_int8_t_is_not() {
        let names = ["int8", "int8_t", "cl_float3", "unsigned int", "UCHAR4", "float5"];
        let found = names.map(|name| built_in(name).map(|ty| ty.to_string()).unwrap_or_default());
        assert_eq!(found, ["int8", "char", "float3", "uint", "uchar4", ""]);
    }
}
