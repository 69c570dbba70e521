//! Contents as NumPy sees them: in a `.npy` file, or through Python's buffer protocol.

use std::borrow::Cow;

use clgdb_model::text::joined;
use clgdb_model::types::{Field, Scalar, Type};
use strum::IntoEnumIterator;

use crate::Result;
use crate::values::{Contents, Number};

const MAGIC: &[u8] = b"\x93NUMPY";
const ALIGNMENT: usize = 64;

/// Contents in which the lanes of vectors are one more axis, with no padding between elements.
pub struct Array<'a> {
    item: Type,
    pub shape: Vec<u64>,
    pub bytes: Cow<'a, [u8]>,
}

/// A vector or an array as the type of its items and its own axes.
fn axes(ty: &Type) -> (Type, Vec<u64>) {
    match ty {
        Type::Vector { element, lanes } => (Type::Scalar(*element), vec![(*lanes).into()]),
        Type::Array { element, length } => {
            let (item, mut inner) = axes(element);
            // Inside an array, the fourth lane of a three-lane vector has to stay.
            if let Type::Vector { lanes: 3, .. } = **element {
                inner = vec![4];
            }
            (item, [vec![*length], inner].concat())
        }
        Type::Pointer { .. } => (Type::Scalar(Scalar::ULong), Vec::new()),
        _ => (ty.clone(), Vec::new()),
    }
}

/// A struct's fields, each with the padding before it, and the padding at the end. Of a union, the first.
fn layout(fields: &[Field], size: u64) -> (Vec<(u64, &Field)>, u64) {
    let (mut laid, mut end) = (Vec::new(), 0);
    for field in fields {
        if let Some(padding) = field.offset.checked_sub(end) {
            let (item, axes) = axes(&field.ty);
            laid.push((padding, field));
            end = field.offset + item.size() * axes.iter().product::<u64>();
        }
    }
    (laid, size - end)
}

/// NumPy's code for the type, and that of Python's `struct` module.
fn codes(scalar: Scalar) -> (&'static str, char) {
    match scalar {
        Scalar::Bool => ("|b1", '?'),
        Scalar::Char => ("|i1", 'b'),
        Scalar::UChar => ("|u1", 'B'),
        Scalar::Short => ("<i2", 'h'),
        Scalar::UShort => ("<u2", 'H'),
        Scalar::Int => ("<i4", 'i'),
        Scalar::UInt => ("<u4", 'I'),
        Scalar::Long => ("<i8", 'q'),
        Scalar::ULong => ("<u8", 'Q'),
        Scalar::Half => ("<f2", 'e'),
        Scalar::Float => ("<f4", 'f'),
        Scalar::Double => ("<f8", 'd'),
    }
}

fn tuple(numbers: &[u64]) -> String {
    format!("({}{})", joined(numbers, ", "), if numbers.len() == 1 { "," } else { "" })
}

fn field_name(field: &Field) -> String {
    if field.name.is_empty() { format!("at{}", field.offset) } else { field.name.clone() }
}

/// The `descr` of a `.npy` header.
fn descriptor(item: &Type) -> String {
    let Type::Struct { fields, size, .. } = item else {
        return format!(
            "'{}'",
            codes(if let Type::Scalar(scalar) = item { *scalar } else { Scalar::UChar }).0
        );
    };
    let gap = |bytes: u64| (bytes > 0).then(|| format!("('', '|V{bytes}')"));
    let (fields, tail) = layout(fields, *size);
    let entries = fields.into_iter().flat_map(|(padding, field)| {
        let (item, axes) = axes(&field.ty);
        let axes = if axes.is_empty() { String::new() } else { format!(", {}", tuple(&axes)) };
        gap(padding).into_iter().chain([format!("('{}', {}{axes})", field_name(field), descriptor(&item))])
    });
    format!("[{}]", joined(entries.chain(gap(tail)), ", "))
}

fn buffer_format(item: &Type) -> String {
    let Type::Struct { fields, size, .. } = item else {
        return codes(if let Type::Scalar(scalar) = item { *scalar } else { Scalar::UChar }).1.into();
    };
    let gap = |bytes: u64| if bytes > 0 { format!("{bytes}x") } else { String::new() };
    let (fields, tail) = layout(fields, *size);
    let entries = fields.into_iter().map(|(padding, field)| {
        let (item, axes) = axes(&field.ty);
        let axes = if axes.is_empty() { String::new() } else { format!("({})", joined(axes, ",")) };
        format!("{}{axes}={}:{}:", gap(padding), buffer_format(&item), field_name(field))
    });
    format!("T{{{}{}}}", entries.collect::<String>(), gap(tail))
}

impl<'a> Array<'a> {
    pub fn of(contents: &'a Contents) -> Array<'a> {
        let (item, axes) = axes(&contents.element);
        let used = (item.size() * axes.iter().product::<u64>()) as usize;
        let bytes = match used == contents.element.size() as usize {
            true => Cow::Borrowed(&contents.bytes[..]),
            false => contents.elements().flat_map(|element| &element.bytes[..used]).copied().collect(),
        };
        Array { item, shape: [&contents.shape[..], &axes].concat(), bytes }
    }

    pub fn item_size(&self) -> u64 {
        self.item.size()
    }

    /// An item's format, as PEP 3118 writes it.
    pub fn format(&self) -> String {
        buffer_format(&self.item)
    }
}

pub fn encode(contents: &Contents) -> Vec<u8> {
    let Array { item, shape, bytes } = Array::of(contents);
    let header =
        format!("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}", descriptor(&item), tuple(&shape));
    // Version 1 has the widest support; version 3 allows a long header and UTF-8.
    let is_plain = header.is_ascii() && header.len() + ALIGNMENT < usize::from(u16::MAX);
    let (version, length_bytes) = if is_plain { (1, 2) } else { (3, 4) };
    let start = MAGIC.len() + 2 + length_bytes;
    let length = (start + header.len() + 1).next_multiple_of(ALIGNMENT) - start;
    let header = header.clone() + &" ".repeat(length - header.len() - 1) + "\n";
    [MAGIC, &[version, 0], &length.to_le_bytes()[..length_bytes], header.as_bytes(), &bytes].concat()
}

/// The file's numbers as elements of `element`.
pub fn decode(file: &[u8], element: &Type) -> Result<Vec<u8>> {
    let (header, data) = split(file).ok_or(error!("it is no .npy file"))?;
    let header: String = header.split_whitespace().collect();
    let after = |key: &str| header.split_once(&format!("'{key}':")).map_or("", |(_, value)| value);
    if after("fortran_order").starts_with("True") {
        fail!("it is in Fortran order; save numpy.ascontiguousarray(a)");
    }
    let has_type = |item: &Type| after("descr").starts_with(&descriptor(item).replace(' ', ""));
    if matches!(element, Type::Struct { .. }) && has_type(element) {
        return Ok(data.into());
    }
    let scalar = Scalar::iter().find(|scalar| has_type(&Type::Scalar(*scalar)));
    let scalar =
        scalar.ok_or_else(|| error!("it holds neither little-endian numbers nor the fields of {element}"))?;
    super::pack(data.chunks_exact(scalar.size() as usize).map(|bytes| Number::read(scalar, bytes)), element)
}

fn split(file: &[u8]) -> Option<(&str, &[u8])> {
    let (length, rest) = match file.strip_prefix(MAGIC)? {
        [1, _, low, high, rest @ ..] => (u16::from_le_bytes([*low, *high]).into(), rest),
        [2 | 3, _, rest @ ..] => {
            rest.split_first_chunk().map(|(length, rest)| (u32::from_le_bytes(*length), rest))?
        }
        _ => return None,
    };
    let (header, data) = rest.split_at_checked(length as usize)?;
    Some((str::from_utf8(header).ok()?, data))
}
