//! Notes which bytes of its arguments a launch touches, if the host has given it [`Extra::Touches`].

use clgdb_kernel_abi::device::{Extra, Object, Touched};
use clgdb_kernel_abi::manifest::{MemoryAccess, Operation, Space};

use super::Writer;
use super::contents::piece_of;
use super::pointers::Pointer;
use crate::accesses::Access;
use crate::device::analysis::pointers::Origin;

pub const TOUCHES: &str = "clgdb_bad->touches";

impl Writer<'_> {
    pub(super) fn open_touches(&mut self) {
        if self.analysis.notes_touches {
            self.twin.extras.push(Extra::Touches);
            self.line(format!("{TOUCHES} = clgdb_touches;"));
        }
    }

    /// Those whose bitmaps an access may set.
    pub(super) fn touched_parameters(&self, access: &Access) -> Vec<usize> {
        let parameters = self.program.kernel.parameters();
        let origins = self.analysis.pointers.facts(access.pointer()).origins.into_iter();
        let shared = origins.filter_map(|origin| match origin {
            Origin::Parameter(index) if parameters[index].space() != Some(Space::Local) => Some(index),
            _ => None,
        });
        shared.filter(|_| self.analysis.notes_touches).collect()
    }

    /// Conditions that always hold. `set` gives the call that marks a bitmap; `object` is the word of the access's object.
    pub(super) fn touch_notes(
        &mut self,
        access: &Access,
        object: &str,
        set: impl Fn(&str) -> String,
    ) -> Vec<String> {
        let has_choice = self.analysis.pointers.facts(access.pointer()).origins.len() > 1;
        let writes = access.facts.operation != Operation::Read;
        let parameters = self.touched_parameters(access);
        let note = |parameter| {
            let (own, all) = (
                Touched { parameter, writes, is_atomic: writes && access.facts.is_atomic },
                &mut self.twin.touched,
            );
            let place = all.iter().position(|known| *known == own).unwrap_or(all.len());
            all.extend((place == all.len()).then_some(own));
            let other = has_choice
                .then(|| format!("CLGDB_NAME({object}) != {} || ", Object::Parameter(parameter).code()));
            format!(
                "(!{TOUCHES} || {}{})",
                other.unwrap_or_default(),
                set(&format!("{TOUCHES} + {TOUCHES}[{place}]"))
            )
        };
        parameters.into_iter().map(note).collect()
    }

    /// For an access to `target` that happens.
    pub(super) fn byte_notes(&mut self, access: &Access, target: &Pointer) -> Vec<String> {
        let (Pointer { offset, size, object, .. }, MemoryAccess { size: bytes, .. }) = (target, access.facts);
        let form = if self.analysis.is_repeated(access.instruction) { "" } else { "_once" };
        self.touch_notes(access, object, |bitmap| {
            format!(
                "(ulong){offset} >= CLGDB_LIMIT({size}, 0, {bytes}, 0) || clgdb_set_map{form}({bitmap}, {offset}, {bytes}, {})",
                piece_of(access.facts)
            )
        })
    }
}
