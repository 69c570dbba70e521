//! Reads a type from debug information.

use clgdb_model::types::{Field, Scalar, Type};

use super::metadata::{Metadata, Node};

/// The type that a field such as `baseType` refers to.
pub fn read(metadata: &Metadata, value: Option<&str>) -> Type {
    metadata.follow(value).map_or(Type::Void, |node| of_node(metadata, node))
}

pub fn of_node(metadata: &Metadata, node: &Node) -> Type {
    let base = || read(metadata, node.field("baseType"));
    match node.field("tag").unwrap_or_default() {
        "DW_TAG_unspecified_type" if node.field("name") == Some("\"void\"") => Type::Void,
        _ if node.kind == "DIBasicType" => Type::Scalar(scalar(node)),
        "DW_TAG_pointer_type"
        | "DW_TAG_reference_type"
        | "DW_TAG_rvalue_reference_type"
        | "DW_TAG_ptr_to_member_type" => Type::Pointer { name: name(metadata, Some(node)) },
        "DW_TAG_array_type" => array(metadata, node, base()),
        "DW_TAG_structure_type" | "DW_TAG_class_type" | "DW_TAG_union_type" => structure(metadata, node),
        "DW_TAG_enumeration_type" if node.field("baseType").is_none() => Type::Scalar(Scalar::Int),
        "DW_TAG_typedef" => match base() {
            Type::Struct { size, fields, .. } => {
                Type::Struct { name: name(metadata, Some(node)), size, fields }
            }
            other => other,
        },
        _ => base(),
    }
}

/// What refers to the type of a `DISubprogram`'s result, and then to those of its parameters.
pub fn signature<'a>(metadata: &Metadata<'a>, subprogram: &Node) -> Vec<&'a str> {
    let types = metadata.follow(subprogram.field("type")).and_then(|ty| metadata.follow(ty.field("types")));
    types.map(|list| list.items.clone()).unwrap_or_default()
}

/// What a pointer type points to, looking through typedefs and qualifiers.
pub fn pointee(metadata: &Metadata, value: Option<&str>) -> Type {
    match metadata.follow(value) {
        Some(node) if node.field("tag") == Some("DW_TAG_pointer_type") => {
            read(metadata, node.field("baseType"))
        }
        Some(node) => pointee(metadata, node.field("baseType")),
        None => Type::Void,
    }
}

/// A type's name, found without reading its members: a struct may point to itself.
pub fn name(metadata: &Metadata, node: Option<&Node>) -> String {
    let Some(node) = node else { return "void".into() };
    let base = || name(metadata, metadata.follow(node.field("baseType")));
    let own = || node.text("name").unwrap_or_else(|| "{...}".into());
    match node.field("tag").unwrap_or_default() {
        _ if node.kind == "DIBasicType" => scalar(node).to_string(),
        "DW_TAG_pointer_type" => format!("{} *", base()),
        "DW_TAG_structure_type" => format!("struct {}", own()),
        "DW_TAG_union_type" => format!("union {}", own()),
        "DW_TAG_enumeration_type" => format!("enum {}", own()),
        "DW_TAG_reference_type" | "DW_TAG_rvalue_reference_type" => format!("{} &", base()),
        "DW_TAG_typedef" | "DW_TAG_class_type" => own(),
        _ => base(),
    }
}

fn scalar(node: &Node) -> Scalar {
    use Scalar::*;
    let by_size = match node.field("encoding").unwrap_or_default() {
        "DW_ATE_boolean" => [Bool; 4],
        "DW_ATE_float" => [Half, Half, Float, Double],
        "DW_ATE_signed" | "DW_ATE_signed_char" => [Char, Short, Int, Long],
        _ => [UChar, UShort, UInt, ULong],
    };
    by_size[(node.number("size").unwrap_or(8) / 8).clamp(1, 8).ilog2() as usize]
}

fn array(metadata: &Metadata, node: &Node, element: Type) -> Type {
    let lengths: Vec<_> =
        metadata.list(node.field("elements")).map(|range| range.number("count").unwrap_or(0)).collect();
    let is_vector = node.field("flags").is_some_and(|flags| flags.contains("DIFlagVector"));
    match (element, &lengths[..]) {
        (Type::Scalar(element), [lanes @ 1..=128]) if is_vector => {
            Type::Vector { element, lanes: *lanes as u8 }
        }
        (element, _) => lengths
            .iter()
            .rfold(element, |inner, length| Type::Array { element: inner.into(), length: *length }),
    }
}

fn structure(metadata: &Metadata, node: &Node) -> Type {
    let fields = |member: &Node| {
        let (offset, ty) =
            (member.number("offset").unwrap_or(0) / 8, || read(metadata, member.field("baseType")));
        let is_static = member.field("flags").is_some_and(|flags| flags.contains("DIFlagStaticMember"));
        match member.field("tag") {
            Some("DW_TAG_member") if !is_static => {
                vec![Field { name: member.text("name").unwrap_or_default(), offset, ty: ty() }]
            }
            Some("DW_TAG_inheritance") if let Type::Struct { fields, .. } = ty() => {
                fields.into_iter().map(|field| Field { offset: offset + field.offset, ..field }).collect()
            }
            _ => Vec::new(),
        }
    };
    Type::Struct {
        name: name(metadata, Some(node)),
        size: node.number("size").unwrap_or(0) / 8,
        fields: metadata.list(node.field("elements")).flat_map(fields).collect(),
    }
}
