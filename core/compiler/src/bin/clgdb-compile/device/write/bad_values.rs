//! Notes the values that are a fault only if they are used, by the functions of `bad_values.cl`: those that are read
//! from unwritten memory, and quotients by zero.

use clgdb_kernel_abi::device::{Problem, Purpose, SureUse};
use clgdb_kernel_abi::manifest::Action;

use super::{Writer, paths};
use crate::device::analysis::Analysis;
use crate::device::analysis::consequences::sure_use;
use crate::device::analysis::pointers::Origin;
use crate::llvm::{Op, Value};

pub const PARAMETER: &str = "private clgdb_values *clgdb_bad";
pub const ARGUMENT: &str = "clgdb_bad";

const WORD_BITS: usize = u32::BITS as usize;

/// Where a bad value may be made.
pub struct Source<'s> {
    pub at: Value,
    pub action: Action,
    pub used: Option<(Value, Purpose)>,
    pub object: &'s str,
    pub offset: &'s str,
}

impl Writer<'_> {
    pub(super) fn notes_bad_values(&self) -> bool {
        let Analysis { contents, divisions, overflows, notes_touches, .. } = self.analysis;
        contents.is_some() || !divisions.is_empty() || !overflows.is_empty() || *notes_touches
    }

    /// What `bad_values.cl` expects, and that file.
    pub(super) fn bad_value_functions(&self) -> String {
        let maps = self.analysis.contents.as_ref().map_or(0, |contents| contents.mapped.len());
        let sites: String =
            self.masked_sites.iter().map(|(slot, object)| format!("{slot}, {object}, ")).collect();
        format!(
            "\n#define CLGDB_MAPS {}\n#define CLGDB_SITES {sites}0\n#define CLGDB_SITE_COUNT {}\n\
             #define CLGDB_SITE_WORDS {}\n{}",
            maps.max(1),
            self.masked_sites.len(),
            self.masked_sites.len().div_ceil(WORD_BITS).max(1),
            include_str!("bad_values.cl")
        )
    }

    pub(super) fn open_bad_values(&mut self) {
        if self.notes_bad_values() {
            self.line("clgdb_values clgdb_bad[1] = {{{0}}};");
            self.open_maps();
            self.open_touches();
        }
    }

    pub(super) fn report_bad_values(&mut self) {
        if self.notes_bad_values() {
            self.line("clgdb_report_values(CLGDB_LOG, clgdb_bad);");
        }
    }

    /// The slot for a value that is sure to be used is followed by one for a value that is bad only in part.
    fn slot_of(&mut self, source: &Source) -> usize {
        let used =
            source.used.map(|(user, purpose)| SureUse { site: self.site(user, Action::Call), purpose });
        let problems: Vec<_> = used.map(Some).into_iter().chain([None]).map(Problem::BadValue).collect();
        let user = source.used.filter(|_| matches!(source.action, Action::Access(_))).map(|(user, _)| user);
        self.slots_for(source.at, source.action.clone(), &problems, user.unwrap_or(source.at))
    }

    /// An expression that is always true. `bad` tells how much of the value is bad.
    pub(super) fn note_bad_value(&mut self, source: &Source, bad: &str) -> String {
        let (Source { used, object, offset, .. }, slot) = (source, self.slot_of(source));
        let function = if used.is_some() { "clgdb_note_used" } else { "clgdb_note" };
        let path = if self.has_paths(source.at) { format!(" | {}", paths::OWN) } else { String::new() };
        format!("{function}(clgdb_bad, {bad}, {slot}{path}, {object}, {offset})")
    }

    /// The same in one operation, but without the offset. The masks are set if some of the value is bad, and if all is.
    pub(super) fn note_by_masks(
        &mut self,
        source: &Source,
        origin: Origin,
        [some, all]: [String; 2],
    ) -> Option<String> {
        if source.used.is_some() && self.has_paths(source.at) {
            return None;
        }
        let (slot, object) = (self.slot_of(source), self.object_of(origin).code());
        let masks = match source.used {
            Some(_) if some != all => vec![all, some],
            _ => vec![some],
        };
        let notes: Vec<_> =
            (slot..).zip(masks).map(|(slot, mask)| self.note_by_mask(slot, object, &mask)).collect();
        Some(format!("({}, true)", notes.join(", ")))
    }

    /// An assignment that sets a slot's own bit, if `mask` has its bits set.
    pub(super) fn note_by_mask(&mut self, slot: usize, object: u32, mask: &str) -> String {
        let sites = &mut self.masked_sites;
        let bit = sites.iter().position(|known| *known == (slot, object)).unwrap_or(sites.len());
        sites.extend((bit == sites.len()).then_some((slot, object)));
        format!("clgdb_bad->sites[{}] |= {mask} & 1u << {}", bit / WORD_BITS, bit % WORD_BITS)
    }

    pub(super) fn watch_division(&mut self, instruction: Value) {
        if !self.analysis.divisions.contains(&instruction) || !instruction.is_used() {
            return;
        }
        let (divisor, zero) = (self.text(instruction.operand(1)), self.zero(instruction.ty()));
        let bad = match instruction.ty().lanes() {
            Some(2..) => format!("all({divisor} == {zero}) ? CLGDB_ALL : any({divisor} == {zero})"),
            _ => format!("{divisor} == 0 ? CLGDB_ALL : 0"),
        };
        let action = Action::Division { is_remainder: matches!(instruction.op(), Op::SRem | Op::URem) };
        let used = sure_use(instruction, true);
        let note =
            self.note_bad_value(&Source { at: instruction, action, used, object: "0", offset: "0" }, &bad);
        self.line(format!("{note};"));
    }
}
