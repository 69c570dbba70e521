//! The numbers that make up a value of some type.

use crate::types::{Scalar, Type};

/// One number inside an element. Padding belongs to no part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// What follows the element to name it, such as `.position.x`. Empty for a scalar.
    pub path: String,
    /// The path without lanes and indices, which the parts of one field share.
    pub field: String,
    pub offset: usize,
    pub scalar: Scalar,
}

/// In the order of their declaration.
pub fn parts(ty: &Type) -> Vec<Part> {
    let within = |inner: &Type, step: &str, field: &str, offset: u64| -> Vec<Part> {
        let nested = |part: Part| Part {
            path: format!("{step}{}", part.path),
            field: format!("{field}{}", part.field),
            offset: offset as usize + part.offset,
            scalar: part.scalar,
        };
        parts(inner).into_iter().map(nested).collect()
    };
    match ty {
        Type::Void => Vec::new(),
        Type::Scalar(scalar) => {
            vec![Part { path: String::new(), field: String::new(), offset: 0, scalar: *scalar }]
        }
        Type::Pointer { .. } => parts(&Type::Scalar(Scalar::ULong)),
        Type::Vector { element, lanes } => (0..u64::from(*lanes))
            .flat_map(|lane| {
                within(&Type::Scalar(*element), &lane_name(lane, *lanes), "", lane * element.size())
            })
            .collect(),
        Type::Array { element, length } => (0..*length)
            .flat_map(|index| within(element, &format!("[{index}]"), "", index * element.size()))
            .collect(),
        Type::Struct { fields, .. } => {
            let step = |name: &str| if name.is_empty() { String::new() } else { format!(".{name}") };
            fields.iter().flat_map(|it| within(&it.ty, &step(&it.name), &step(&it.name), it.offset)).collect()
        }
    }
}

fn lane_name(lane: u64, lanes: u8) -> String {
    if lanes <= 4 { format!(".{}", ["x", "y", "z", "w"][lane as usize]) } else { format!(".s{lane:x}") }
}

#[cfg(test)]
mod tests {
    use crate::types::Field;

    use super::*;

    #[test]
    fn padding_is_no_part_of_a_struct() {
        let field = |name: &str, offset, ty| Field { name: name.into(), offset, ty };
        let fields = vec![
            field("tag", 0, Type::Scalar(Scalar::Char)),
            field("at", 16, Type::Vector { element: Scalar::Float, lanes: 3 }),
        ];
        let found = parts(&Type::Struct { name: "dot".into(), size: 32, fields });
        let found: Vec<_> = found.iter().map(|part| (&*part.path, &*part.field, part.offset)).collect();
        assert_eq!(
            found,
            [(".tag", ".tag", 0), (".at.x", ".at", 16), (".at.y", ".at", 20), (".at.z", ".at", 24)]
        );
    }
}
