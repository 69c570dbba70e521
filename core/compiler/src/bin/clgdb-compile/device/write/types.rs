//! Spells LLVM's types in OpenCL C.
//!
//! Integers are signed. A vector of booleans is a mask of `int`s, a vector of one lane is a scalar, and any other
//! vector has the next width that the language offers.

use clgdb_kernel_abi::manifest::Space;

use super::Writer;
use crate::builtins::types::{Number, Scalar};
use crate::llvm::{Shape, Type};

pub fn qualifier(space: Option<Space>) -> &'static str {
    match space.unwrap_or(Space::Private) {
        Space::Private => "private",
        Space::Global => "global",
        Space::Constant => "constant",
        Space::Local => "local",
        Space::Generic => "__generic",
    }
}

pub fn byte_pointer(space: Option<Space>) -> String {
    format!("{} char *", qualifier(space))
}

pub fn is_boolean(ty: Type) -> bool {
    ty.lane().shape() == Shape::Integer { bits: 1 }
}

pub fn number(ty: Type) -> Option<Number> {
    let scalar = match ty.lane().shape() {
        Shape::Integer { bits: 1 } => Scalar::Int,
        Shape::Integer { bits } => Scalar::integer(bits, false)?,
        Shape::Float => [Scalar::Half, Scalar::Float, Scalar::Double]
            .into_iter()
            .find(|it| it.bits() == ty.lane_bits())?,
        _ => return None,
    };
    let lanes = [1, 2, 3, 4, 8, 16].into_iter().find(|width| *width >= ty.lanes().unwrap_or(1))?;
    Some(Number { scalar, lanes })
}

pub fn unsigned(number: Number) -> Number {
    Number { scalar: Scalar::integer(number.scalar.bits(), true).unwrap_or(number.scalar), ..number }
}

/// The signed integers that a comparison of vectors gives.
pub fn mask(number: Number) -> Number {
    Number { scalar: Scalar::integer(number.scalar.bits(), false).unwrap_or(number.scalar), ..number }
}

/// The same bits as another type. Scalars must both be integers, unless they are of one type.
pub fn reinterpreted(text: &str, from: Number, to: Number) -> String {
    match to.lanes {
        _ if from == to => text.into(),
        1 => format!("({to}){text}"),
        _ => format!("as_{to}({text})"),
    }
}

/// The same value as another type.
pub fn converted(text: &str, from: Number, to: Number) -> String {
    match to.lanes {
        _ if from == to => text.into(),
        1 => format!("({to}){text}"),
        _ => format!("convert_{to}({text})"),
    }
}

/// An unsigned type whose size and alignment are `bytes`, a power of two up to 128.
pub fn unit(bytes: u64) -> Number {
    let bits = if matches!(bytes, 16..=64) { 32 } else { 8 * bytes.min(8) as u32 };
    let scalar = Scalar::integer(bits, true).expect("it is a power of two");
    Number { scalar, lanes: 8 * bytes as u32 / bits }
}

/// The greatest power of two, up to `most`, that divides `size`.
pub fn divisor(size: u64, most: u64) -> u64 {
    1 << (size | most).trailing_zeros()
}

impl Writer<'_> {
    pub(super) fn number(&mut self, ty: Type) -> Number {
        number(ty).unwrap_or_else(|| {
            self.give_up("it computes with a type that OpenCL C lacks");
            unit(4)
        })
    }

    pub(super) fn type_name(&mut self, ty: Type) -> String {
        match ty.shape() {
            Shape::Pointer { space } => byte_pointer(Space::from_repr(space)),
            Shape::Integer { bits: 1 } => "bool".into(),
            Shape::Array { element, length } => {
                let element = self.type_name(element);
                self.typedef("array", format!("struct {{ {element} e[{length}]; }}"))
            }
            Shape::Struct => {
                let field = |(ty, index)| format!("{} m{index}; ", self.type_name(ty));
                let fields: String = ty.members().into_iter().zip(0..).map(field).collect();
                let packing = if ty.is_packed() { "__attribute__((packed)) " } else { "" };
                self.typedef("record", format!("struct {packing}{{ {fields}}}"))
            }
            Shape::NoValue if ty == Type::void() => "void".into(),
            // An event, which the twin does not need.
            Shape::NoValue => "size_t".into(),
            _ => self.number(ty).to_string(),
        }
    }

    /// The name of a type, which is defined the first time.
    fn typedef(&mut self, wish: &str, meaning: String) -> String {
        if !self.type_names.contains_key(&meaning) {
            let name = self.new_name(wish);
            self.definitions.push(format!("typedef {meaning} {name};"));
            self.type_names.insert(meaning.clone(), name);
        }
        self.type_names[&meaning].clone()
    }

    /// The type through which memory is accessed. The IR no longer tells which types may alias.
    pub(super) fn access_type(&mut self, ty: Type, alignment: u64) -> String {
        let name = self.type_name(ty);
        let aligned =
            if alignment < ty.alignment() { format!(", aligned({alignment})") } else { String::new() };
        self.typedef(&format!("any {name}"), format!("{name} __attribute__((may_alias{aligned}))"))
    }

    /// A [`unit`] through which any memory may be accessed.
    pub(super) fn unit_type(&mut self, bytes: u64) -> String {
        self.typedef(&format!("any {}", unit(bytes)), format!("{} __attribute__((may_alias))", unit(bytes)))
    }

    /// A struct that holds `size` bytes, for copying them or for passing them by value.
    pub(super) fn block_type(&mut self, size: u64, alignment: u64) -> String {
        let alignment = divisor(size, alignment.min(128));
        let (unit, count) = (unit(alignment), size / alignment);
        self.typedef("block", format!("struct __attribute__((may_alias)) {{ {unit} units[{count}]; }}"))
    }
}
