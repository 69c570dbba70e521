//! The attributes of functions and of calls.

use std::ptr::null_mut;

use super::api::*;
use super::{Type, Value, context};

/// The attributes at one position of a function or a call.
#[derive(Clone, Copy)]
pub struct Attributes {
    holder: Value,
    position: u32,
}

fn kind(name: &str) -> u32 {
    LLVMGetEnumAttributeKindForName(name.as_ptr(), name.len())
}

impl Attributes {
    pub fn of_function(holder: Value) -> Attributes {
        Attributes { holder, position: u32::MAX }
    }

    pub fn of_result(holder: Value) -> Attributes {
        Attributes { holder, position: 0 }
    }

    pub fn of_parameter(holder: Value, index: u32) -> Attributes {
        Attributes { holder, position: index + 1 }
    }

    /// The C API has each operation twice.
    fn pick<T>(self, for_function: T, for_call: T) -> T {
        if self.holder.is_instruction() { for_call } else { for_function }
    }

    fn all(self) -> Vec<Handle> {
        let count = self.pick::<fn(_, _) -> _>(LLVMGetAttributeCountAtIndex, LLVMGetCallSiteAttributeCount);
        let read = self.pick::<fn(_, _, _)>(LLVMGetAttributesAtIndex, LLVMGetCallSiteAttributes);
        let mut all = vec![null_mut(); count(self.holder, self.position) as usize];
        read(self.holder, self.position, all.as_mut_ptr());
        all
    }

    fn insert(self, attribute: Handle) {
        self.pick::<fn(_, _, _)>(LLVMAddAttributeAtIndex, LLVMAddCallSiteAttribute)(
            self.holder,
            self.position,
            attribute,
        );
    }

    fn remove_kind(self, kind: u32) {
        let remove =
            self.pick::<fn(_, _, _)>(LLVMRemoveEnumAttributeAtIndex, LLVMRemoveCallSiteEnumAttribute);
        remove(self.holder, self.position, kind);
    }

    pub fn add(self, name: &str) {
        self.insert(LLVMCreateEnumAttribute(context(), kind(name), 0));
    }

    pub fn add_text(self, key: &str, value: &str) {
        let (key_size, value_size) = (key.len() as u32, value.len() as u32);
        self.insert(LLVMCreateStringAttribute(context(), key.as_ptr(), key_size, value.as_ptr(), value_size));
    }

    /// Adds those that `other` has at this position.
    pub fn copy_from(self, other: Value) {
        Attributes { holder: other, ..self }.all().into_iter().for_each(|attribute| self.insert(attribute));
    }

    pub fn remove(self, name: &str) {
        self.remove_kind(kind(name));
    }

    pub fn keep_only(self, name: &str) {
        let remove_text =
            self.pick::<fn(_, _, _, _)>(LLVMRemoveStringAttributeAtIndex, LLVMRemoveCallSiteStringAttribute);
        for attribute in self.all() {
            if LLVMIsStringAttribute(attribute) != 0 {
                let mut size = 0;
                let key = LLVMGetStringAttributeKind(attribute, &mut size);
                remove_text(self.holder, self.position, key, size);
            } else if LLVMGetEnumAttributeKind(attribute) != kind(name) {
                self.remove_kind(LLVMGetEnumAttributeKind(attribute));
            }
        }
    }

    fn find(self, name: &str) -> Option<Handle> {
        let get = self.pick::<fn(_, _, _) -> _>(LLVMGetEnumAttributeAtIndex, LLVMGetCallSiteEnumAttribute);
        Some(get(self.holder, self.position, kind(name))).filter(|attribute| !attribute.is_null())
    }

    pub fn has(self, name: &str) -> bool {
        self.find(name).is_some()
    }

    pub fn alignment(self) -> Option<u64> {
        self.find("align").map(LLVMGetEnumAttributeValue)
    }

    /// The type of a parameter that is passed as a copy in memory.
    pub fn copied_type(self) -> Option<Type> {
        self.find("byval").map(LLVMGetTypeAttributeValue)
    }
}
