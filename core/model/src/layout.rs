//! Shows where a struct's members lie, with the padding between them.

use crate::types::Type;

/// `None` for a type that is no struct.
pub fn of(ty: &Type) -> Option<String> {
    let mut text = format!("the kernel's {ty}:\noffset  size\n");
    members(ty, 0, "", &mut text);
    matches!(ty, Type::Struct { .. }).then_some(text)
}

fn members(ty: &Type, start: u64, indent: &str, text: &mut String) {
    let Type::Struct { size, fields, .. } = ty else { return };
    let row =
        |offset: u64, size: u64, what: &str| format!("{:6}  {size:4}  {indent}{what}\n", start + offset);
    let padding =
        |from: u64, to: u64| if to > from { row(from, to - from, "(padding)") } else { String::new() };
    let mut end = 0;
    for field in fields {
        *text += &padding(end, field.offset);
        *text += &row(field.offset, field.ty.size(), &format!("{} {}", field.ty, field.name));
        members(&field.ty, start + field.offset, &format!("{indent}  "), text);
        end = end.max(field.offset + field.ty.size());
    }
    *text += &padding(end, *size);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::{Field, Scalar};

    fn pair(name: &str, size: u64, [first, second]: [(u64, Type); 2]) -> Type {
        let field = |name: &str, (offset, ty)| Field { name: name.into(), offset, ty };
        Type::Struct { name: name.into(), size, fields: vec![field("a", first), field("b", second)] }
    }

    #[test]
    fn inner_structs_and_padding_are_shown_at_their_offsets() {
        let inner = pair("inner", 8, [(0, Type::Scalar(Scalar::Int)), (4, Type::Scalar(Scalar::Char))]);
        let outer = pair("outer", 12, [(0, Type::Scalar(Scalar::Short)), (4, inner)]);
        let rows = [
            "     0     2  short a",
            "     2     2  (padding)",
            "     4     8  inner b",
            "     4     4    int a",
            "     8     1    char b",
            "     9     3    (padding)",
        ];
        assert_eq!(of(&outer).unwrap().lines().skip(2).collect::<Vec<_>>(), rows);
    }
}
