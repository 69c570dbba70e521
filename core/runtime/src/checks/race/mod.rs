//! `data-race`: two work-items access the same bytes, one of them writes, and nothing orders them.
//!
//! Every access to memory that the kernel may write is compared with the records in that memory's cells,
//! and then recorded. A cell holds few records, so a race can be missed; none is made up.

mod budget;
mod clock;
mod compact;
mod copies;
mod gap;
mod order;
mod packed;
mod record;
mod releases;
mod report;
mod rules;
mod shadow;
mod shapes;
mod signals;
mod visit;

use clgdb_kernel_abi::fences::{Memory, Scope};
use clgdb_kernel_abi::object::Object;

use super::{Run, uninitialized};
use crate::areas::{Area, Storage};
use crate::checks::Access;
use record::{ATOMIC, BYTES, GROUP_SCOPE, SITE_SHIFT, WRITES};
use shadow::Form;
use visit::Visit;

pub use copies::{Elements, Transfer};
pub use order::{GroupState, LaunchState};
pub use record::Layout;
pub use rules::Fence;
pub use shadow::Span;

/// The most that a launch takes for each byte of its memory, with a GPU driver's copy of that on the host.
pub const BYTES_PER_BYTE: u64 = 6;

/// Takes back all that a cancelled run has written.
pub fn undo(run: &Run) {
    run.checker.races.spans.iter().flat_map(|span| &span.undo).for_each(|undo| undo.restore());
}

/// Whether a parallel run of the same launch would be cancelled, even with no finding.
pub fn needs_one_thread(run: &Run) -> bool {
    run.checker.races.needs_one_thread()
}

/// Lets a write be undone. Gives the span with this index, and the access's offset there.
#[inline(always)]
pub fn prepare_undo<'a>(access: &Access<'a>, span: usize) -> (&'a Span, usize) {
    let span = &access.worker.run.checker.races.spans[span];
    let offset = access.address as usize - span.addresses.start;
    if let Some(undo) = span.undo.as_ref().filter(|_| access.writes()) {
        undo.before_write(offset, access.facts.size as usize);
    }
    (span, offset)
}

#[inline(always)]
pub fn check(access: &Access, object: &Object, area: &Area) {
    let (run, state, size) = (access.worker.run, &access.worker.checks.races, access.facts.size as usize);
    let (cells, offset, memory) = match (area.storage, area.span) {
        (Storage::Local(start), _) => {
            (Some(&state.local_cells), start + (access.address - object.base) as usize, Memory::Local)
        }
        (_, Some(span)) => {
            let (span, offset) = prepare_undo(access, span);
            if let (Some(budget), Some(cells)) = (&span.budget, &span.cells) {
                budget.before_access(access, cells, offset);
            }
            (span.cells.as_ref(), offset, span.memory)
        }
        _ => return,
    };
    let Some(cells) = cells else { return };
    let class = match access.facts.signal.filter(|_| access.facts.is_atomic) {
        None => 0,
        Some(signal) if signal.scope < Scope::Device => ATOMIC | GROUP_SCOPE,
        Some(_) => ATOMIC,
    } | if access.writes() { WRITES } else { 0 };
    let mut record =
        state.stamp(access, &run.checker.races.layout) | u64::from(access.site) << SITE_SHIFT | class;
    let visit = Visit {
        access,
        layout: &run.checker.races.layout,
        memory,
        is_shared: cells.is_shared,
        fenced: state.fenced(memory),
    };
    let mut is_copy = false;
    if visit.layout.copier != 0 {
        is_copy = state.copies.is_copying();
        record |= if is_copy { visit.layout.copier } else { 0 };
        if let Some((copy, at)) = state.copies.conflict(access) {
            let copy = copy | visit.layout.copier | visit.layout.stamp(record) & !visit.layout.item_mask();
            report::race(&visit, object, area, record, copy, at);
        }
    }
    let conflict = match (cells.form, size, offset % 4) {
        _ if uninitialized::has_tagged_address(access) => None,
        // Only another group could race with a copy after its wait, so local memory needs no record of it.
        _ if is_copy && memory == Memory::Local => visit.look(cells, offset, record),
        (Form::Words, 4, 0) => visit.cell(cells.get(offset / 4), record | BYTES, 0).map(|other| (other, 0)),
        (Form::PackedBytes, ..) => packed::visit(&visit, cells, offset, record),
        (Form::CompactWords | Form::CompactBytes, ..) => compact::visit(&visit, cells, offset, record),
        _ => visit.cells(cells, offset, record),
    };
    if let Some((other, at)) = conflict {
        report::race(&visit, object, area, record, other, at);
    }
    if let Some(signal) = access.facts.signal {
        state.follow(access, signal, memory);
    }
}
