//! LLVM's types, and constants of them.

use super::api::*;
use super::{LAYOUT, Value, context};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type(Handle);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Integer {
        bits: u32,
    },
    Float,
    Pointer {
        space: u32,
    },
    Vector {
        element: Type,
        lanes: u32,
    },
    Array {
        element: Type,
        length: u32,
    },
    Struct,
    /// Void, a label or metadata.
    NoValue,
}

impl Type {
    pub fn void() -> Type {
        LLVMVoidTypeInContext(context())
    }

    pub fn int(bits: u32) -> Type {
        LLVMIntTypeInContext(context(), bits)
    }

    pub fn half() -> Type {
        LLVMHalfTypeInContext(context())
    }

    pub fn float() -> Type {
        LLVMFloatTypeInContext(context())
    }

    pub fn double() -> Type {
        LLVMDoubleTypeInContext(context())
    }

    pub fn pointer() -> Type {
        Type::pointer_in(0)
    }

    pub fn pointer_in(space: u32) -> Type {
        LLVMPointerType(Type::int(8), space)
    }

    pub fn structure(fields: &[Type], packed: bool) -> Type {
        LLVMStructTypeInContext(context(), fields.as_ptr(), fields.len() as u32, packed.into())
    }

    pub fn vector(self, lanes: u32) -> Type {
        LLVMVectorType(self, lanes)
    }

    pub fn array(self, length: u32) -> Type {
        LLVMArrayType(self, length)
    }

    pub fn shape(self) -> Shape {
        match LLVMGetTypeKind(self) {
            1..=6 => Shape::Float,
            8 => Shape::Integer { bits: LLVMGetIntTypeWidth(self) },
            10 => Shape::Struct,
            11 => Shape::Array { element: LLVMGetElementType(self), length: LLVMGetArrayLength(self) },
            12 => Shape::Pointer { space: LLVMGetPointerAddressSpace(self) },
            13 => Shape::Vector { element: LLVMGetElementType(self), lanes: LLVMGetVectorSize(self) },
            _ => Shape::NoValue,
        }
    }

    /// The address space, if this is a pointer.
    pub fn space(self) -> Option<u32> {
        if let Shape::Pointer { space } = self.shape() { Some(space) } else { None }
    }

    /// The number of lanes, if this is a vector.
    pub fn lanes(self) -> Option<u32> {
        if let Shape::Vector { lanes, .. } = self.shape() { Some(lanes) } else { None }
    }

    /// The type of a vector's lanes. Any other type is its own lane.
    pub fn lane(self) -> Type {
        if let Shape::Vector { element, .. } = self.shape() { element } else { self }
    }

    /// The type with as many lanes as this one, each of type `lane`.
    pub fn with_lane(self, lane: Type) -> Type {
        self.lanes().map_or(lane, |lanes| lane.vector(lanes))
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self.shape(), Shape::Struct | Shape::Array { .. })
    }

    /// The types of a struct's fields or of an array's elements.
    pub fn members(self) -> Vec<Type> {
        match self.shape() {
            Shape::Array { element, length } => vec![element; length as usize],
            _ => {
                (0..LLVMCountStructElementTypes(self)).map(|at| LLVMStructGetTypeAtIndex(self, at)).collect()
            }
        }
    }

    pub fn is_packed(self) -> bool {
        LLVMIsPackedStruct(self) != 0
    }

    /// Bytes from one element of an array to the next.
    pub fn size(self) -> u64 {
        LLVMABISizeOfType(LAYOUT.get(), self)
    }

    pub fn alignment(self) -> u64 {
        LLVMABIAlignmentOfType(LAYOUT.get(), self).into()
    }

    /// Bytes that a load or a store touches.
    pub fn stored_size(self) -> u64 {
        LLVMStoreSizeOfType(LAYOUT.get(), self)
    }

    pub fn lane_bits(self) -> u32 {
        match self.lane().shape() {
            Shape::Integer { bits } => bits,
            _ => 8 * self.lane().stored_size() as u32,
        }
    }

    pub fn field_offset(self, field: u32) -> u64 {
        LLVMOffsetOfElement(LAYOUT.get(), self, field)
    }

    pub fn zero(self) -> Value {
        LLVMConstNull(self)
    }

    /// An integer with every bit set, in every lane of a vector.
    pub fn ones(self) -> Value {
        LLVMConstAllOnes(self)
    }

    /// An integer constant, in every lane of a vector.
    pub fn constant(self, value: u64) -> Value {
        let bits = LLVMGetIntTypeWidth(self.lane());
        let lane = LLVMConstInt(self.lane(), value & (u64::MAX >> 64u32.saturating_sub(bits)), 0);
        self.lanes().map_or(lane, |lanes| Value::vector(&vec![lane; lanes as usize]))
    }
}
