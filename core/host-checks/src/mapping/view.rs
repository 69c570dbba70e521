//! The memory that the program gets from a map: the driver's own, or a copy that shows faulty accesses.

use std::ops::Range;
use std::sync::Arc;

use clgdb_api::{Args, Entry, Handle, Ptr, PtrMut};
use clgdb_driver as driver;
use clgdb_driver::Owned;
use clgdb_model::finding::Kind;
use clgdb_model::object::ObjectKind;
use clgdb_model::rectangle::Rectangle;
use clgdb_model::settings::Mapping as Mode;
use clgdb_objects::commands::{footprint, ledger, markers};
use clgdb_objects::memory_access::HostCopy;
use clgdb_objects::{Call, Memory, Phase, Stack, Stage};
use opencl_sys as cl;

use super::shadow::{Shadow, Shadows};
use super::{Maps, Request, faults};
use crate::allowance::{Grant, SYSTEM_CALL};
use crate::fingerprint;
use crate::fingerprint::{Fate, Fingerprint};

pub(super) struct View {
    request: Request,
    /// The driver's memory, by address.
    real: Rectangle,
    shadow: Option<Arc<Shadow>>,
    /// For a map that is only for reading, where no page protection shows a write.
    contents: Option<Fingerprint>,
    /// Under a debugger, that of a map that had not run when its call returned.
    pub event: Option<Arc<Owned>>,
}

impl View {
    /// Lets the map call proceed, and may replace its result.
    pub fn open(maps: &'static Maps, call: &mut Call, object: Memory, request: Request) -> Option<View> {
        let mode = if call.config.checks(Kind::Mapping) { call.config.settings.mapping } else { Mode::Off };
        let mut is_done = !call.is_non_blocking();
        let wants_copy = match mode {
            // The result must then lie in the program's own memory.
            _ if object.root().host_pointer().is_some() => false,
            Mode::Off => false,
            Mode::Auto => is_done && object.root().flags() & cl::CL_MEM_ALLOC_HOST_PTR == 0,
            _ => true,
        };
        let mut event = None;
        if wants_copy && !is_done && call.may_wait() {
            let event = ledger::proceed_for_event(call);
            is_done = event.is_some_and(|event| driver::wait(&[event.handle()]).is_ok());
        } else if !is_done && call.config.has_debugger() {
            event = ledger::proceed_for_event(call).map(Arc::new);
        }
        call.succeeds().then_some(())?;
        let (real, size) = extent(call)?;
        let copies = wants_copy && is_done && (mode != Mode::Auto || is_harmless_to_copy(maps, call, size));
        let shadow = copies.then(|| Shadow::new(&maps.shadows, mode, request, real, size)).flatten();
        let mut view = View { request, real, shadow, contents: None, event };
        call.answer(view.pointer());
        let is_protected = view.shadow.is_some() && mode != Mode::Malloc;
        if is_done && !request.allows_writing() && !is_protected && mode != Mode::Off {
            let seen = real.starting_at(view.pointer());
            view.contents =
                fingerprint::affordable(maps.allowance, seen, call.stack).and_then(Fingerprint::of);
        }
        Some(view)
    }

    pub fn pointer(&self) -> usize {
        self.span().start
    }

    pub fn span(&self) -> Range<usize> {
        self.shadow.as_ref().map_or(self.real.span(), |shadow| shadow.data.clone())
    }

    fn open_shadow(&self) -> Option<&Shadow> {
        self.shadow.as_deref().filter(|shadow| !shadow.is_closed())
    }

    /// Whether it has a copy that is still to be written to the driver's memory.
    pub fn is_unstored(&self) -> bool {
        self.request.allows_writing() && self.open_shadow().is_some()
    }

    /// Where each row of the mapped `bytes` is: in the driver's memory, and then in the copy.
    pub fn copies(&self, bytes: Rectangle) -> Vec<HostCopy> {
        let (mut all, is_master) = (Vec::new(), self.request.allows_writing());
        let copy = self.open_shadow().map(|shadow| self.real.starting_at(shadow.data.start));
        for (index, row) in [self.real].into_iter().chain(copy).flat_map(|it| it.rows().enumerate()) {
            let length = row.end - row.start;
            let start = match bytes.row_count() {
                1 => bytes.span().start as u64 + index as u64 * length,
                _ => bytes.row(index).start as u64,
            };
            all.push(HostCopy { bytes: start..start + length, address: row.start, is_master });
        }
        all
    }

    /// A command may write the memory, so a change would no longer be the host's doing.
    pub fn expect_change(&mut self) {
        self.contents = None;
    }

    /// Lets the unmap call proceed, and tells whether it succeeded.
    pub fn close(&mut self, maps: &Maps, call: &mut Call) -> bool {
        if self.contents.take().is_some_and(|contents| contents.fate() == Fate::Changed) {
            let id = self.request.object.id;
            let message = format!("the host wrote to {id} through a map that is only for reading");
            call.report(self.request.finding(message));
        }
        let Some(shadow) = self.shadow.clone() else { return call.succeeds() };
        shadow.damage().into_iter().for_each(|finding| call.report(finding));
        let may_be_in_use =
            shadow.is_lent() || maps.blindness.is_blind() || call.process.queues.any_unset_user_event();
        let closing = may_be_in_use.then(|| Closing::prepare(call, &shadow)).flatten();
        if closing.is_none() {
            shadow.store();
        }
        let succeeded =
            proceed_with(call, self.real.span().start, closing.as_ref().map(|(it, _)| it.gate.handle()));
        match closing {
            _ if !succeeded => {}
            Some((closing, turn)) => closing.in_turn(turn),
            None => shadow.close(call.stack),
        }
        succeeded
    }
}

/// The driver's memory, and how many bytes from its start the specification lets the program touch.
fn extent(call: &Call) -> Option<(Rectangle, usize)> {
    let Args::clEnqueueMapImage { image, region, image_row_pitch, image_slice_pitch, .. } = *call.args()
    else {
        return call.word("size").map(|size| (Rectangle::line(call.result(), size), size));
    };
    let pitch = [image_row_pitch.get()?, image_slice_pitch.get().unwrap_or(0)];
    let pixels = footprint::pixels_on_host(call, image, region, pitch)?;
    let [_, height, depth] = region.get()?;
    let is_line = call.memory(image)?.image_layout()?.extent[1..] == [1, 1];
    let promised = if is_line { 0 } else { (pitch[0] * height).max(pitch[1] * depth) };
    Some((pixels.moved_by(call.result()), promised.max(pixels.span().end)))
}

/// Whether the program will notice neither the time that a copy takes nor the signal handler.
fn is_harmless_to_copy(maps: &Maps, call: &Call, size: usize) -> bool {
    const LARGEST: usize = 4 << 20;
    const LITTLE: usize = 16 << 10;
    let cost = |size| 32 * SYSTEM_CALL + 4 * size;
    size <= LARGEST
        && match maps.allowance.ask(call.stack, cost(size), cost(LITTLE)) {
            Grant::Whole => true,
            Grant::Little => size <= LITTLE,
            Grant::Nothing => false,
        }
        && !faults::program_has_handler()
}

/// Unmaps the driver's own pointer, and waits for `gate` in place of the wait list.
fn proceed_with(call: &mut Call, pointer: usize, gate: Option<Handle>) -> bool {
    let mut args = *call.args();
    if let Args::clEnqueueUnmapMemObject { mapped_ptr, num_events, wait_list, .. } = &mut args {
        // SAFETY: it is only given back to the driver.
        *mapped_ptr = unsafe { Ptr::at(pointer) };
        if let Some(gate) = &gate {
            (*num_events, *wait_list) = (1, gate.into());
        }
    }
    call.with_args(args, |call| call.succeeds())
}

/// Earlier commands may still use the copy, so it is stored when the unmap's turn comes.
struct Closing {
    shadow: Arc<Shadow>,
    unmap: Stack,
    /// Tells the unmap that the copy is stored.
    gate: Owned,
}

impl Closing {
    /// Also gives the event of that turn.
    fn prepare(call: &Call, shadow: &Arc<Shadow>) -> Option<(Closing, Owned)> {
        let (queue, waits) = (call.queue()?, call.args().wait_list().collect::<Vec<_>>());
        let turn = driver::insist(|| markers::enqueue(queue, &waits)).ok()?;
        // On rusticl, no command counts as complete before all that were flushed with it.
        _ = driver::run_insisting(Args::clFlush { queue: queue.handle() });
        let context = queue.context()?.handle();
        let gate =
            driver::insist(|| driver::create(Args::clCreateUserEvent { context, errcode: PtrMut::NULL }));
        let gate = Owned::new(ObjectKind::Event, gate.ok()?);
        Some((Closing { shadow: shadow.clone(), unmap: call.stack, gate }, turn))
    }

    fn in_turn(self, turn: Owned) {
        let closing = Arc::new(self);
        let later = closing.clone();
        if driver::on_status(turn.handle(), cl::CL_COMPLETE, move |status| later.finish(status)).is_err() {
            closing.finish(cl::CL_COMPLETE);
        }
    }

    fn finish(&self, status: i32) {
        self.shadow.store();
        self.shadow.close(self.unmap);
        driver::set_status(self.gate.handle(), status.min(cl::CL_COMPLETE));
    }
}

/// Transfers from and to mapped memory. A driver's thread may not survive a fault, so they are checked first.
pub fn transfer_stage(shadows: &'static Shadows) -> Stage {
    Stage::new(
        Phase::Follow,
        move |entry, config| {
            let is_transfer =
                ["clEnqueueRead", "clEnqueueWrite"].iter().any(|it| entry.name().starts_with(it));
            (is_transfer || matches!(entry, Entry::clEnqueueSVMMemcpy | Entry::clEnqueueMemcpyINTEL))
                && (config.checks(Kind::Mapping) || shadows.was_any_made())
        },
        move |call| {
            if !shadows.was_any_made() {
                return;
            }
            let memory = footprint::on_host(call);
            for (bytes, is_written) in [(memory.source, false), (memory.destination, true)] {
                let Some(span) = bytes.map(Rectangle::span).filter(|span| !span.is_empty()) else { continue };
                let Some(shadow) = shadows.around(span.start) else { continue };
                if call.is_non_blocking() {
                    shadow.lend();
                }
                shadow.forbidden(span, is_written).into_iter().for_each(|finding| call.report(finding));
            }
        },
    )
}
