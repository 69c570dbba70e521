//! Finds the host's own use of a download's destination, or of a map, before it has waited for that command.
//!
//! Watchpoints on the destination's first and last bytes note the accesses of the thread that enqueued the download,
//! until the program can know that it has ended. A driver may do the copying in any call of that thread, so hits during
//! an OpenCL call do not count.

use std::io::ErrorKind;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Args, Entry, Word};
use clgdb_files::tally::Counter;
use clgdb_model::finding::Kind;
use clgdb_model::object::ObjectId;
use clgdb_model::rectangle::Rectangle;
use clgdb_objects::commands::footprint;
use clgdb_objects::{Call, Phase, Stack, Stage, modules};
use clgdb_sys::watchpoints::{self, Hit, Watchpoint};
use clgdb_sys::{masked_access, memory, unwind};
use rustc_hash::FxHashMap;

use super::command::Command;
use super::window::Set;
use super::{Commands, report};

/// A watch takes some system calls, so only the first downloads of each place in the program get one.
const WATCHES_FOR_EACH_PLACE: u32 = 4;
const MOST_WATCHES: u32 = 128;

#[derive(Default)]
pub struct Downloads {
    watches: Vec<Watch>,
    /// What is still to be reported.
    uses: Vec<EarlyUse>,
    counts: FxHashMap<Stack, u32>,
    count: u32,
    /// By allocation, the maps of SVM that are open.
    svm_maps: FxHashMap<ObjectId, u32>,
}

struct Watch {
    download: Arc<Command>,
    thread: u32,
    /// Each with its address.
    points: Vec<(usize, Watchpoint)>,
    /// How many OpenCL calls the thread is in.
    depth: u32,
}

struct EarlyUse {
    download: Arc<Command>,
    address: usize,
    hit: Hit,
}

impl Watch {
    fn collect(&mut self, uses: &mut Vec<EarlyUse>) {
        for (address, point) in &mut self.points {
            let hits = point.take_hits().into_iter().filter(|_| self.depth == 0);
            uses.extend(hits.map(|hit| EarlyUse { download: self.download.clone(), address: *address, hit }));
        }
    }
}

impl Downloads {
    pub fn is_empty(&self) -> bool {
        self.watches.is_empty() && self.uses.is_empty()
    }

    /// The program knows that this command has ended.
    pub fn note_end(&mut self, ended: &Arc<Command>) {
        for mut watch in self.watches.extract_if(.., |watch| Arc::ptr_eq(&watch.download, ended)) {
            watch.collect(&mut self.uses);
        }
    }

    /// A thread enters an OpenCL call, or leaves one.
    fn cross(&mut self, thread: u32, step: i32) {
        for watch in self.watches.iter_mut().filter(|watch| watch.thread == thread) {
            watch.collect(&mut self.uses);
            watch.depth = watch.depth.saturating_add_signed(step);
        }
    }

    /// Tells whether the allocation had a map before.
    fn count_svm_map(&mut self, allocation: ObjectId, step: i32) -> bool {
        let before = self.svm_maps.remove(&allocation).unwrap_or(0);
        self.svm_maps
            .extend(before.checked_add_signed(step).filter(|now| *now > 0).map(|now| (allocation, now)));
        before > 0
    }

    pub fn has_room(&self, place: Stack) -> bool {
        self.count < MOST_WATCHES
            && self.counts.get(&place).is_none_or(|count| *count < WATCHES_FOR_EACH_PLACE)
    }

    fn can_afford(&mut self, place: Stack) -> bool {
        let has_room = self.has_room(place);
        if has_room {
            *self.counts.entry(place).or_default() += 1;
            self.count += 1;
        }
        has_room
    }
}

impl Commands {
    /// It must come before the stage that follows commands.
    pub(super) fn downloads_stage(&'static self) -> Stage {
        let stage = Stage::new(
            Phase::Watch,
            |_, config| config.checks(Kind::CommandRace),
            move |call| {
                if self.has_downloads.load(Relaxed) {
                    self.around_call(call);
                }
            },
        );
        stage.unless_plain()
    }

    #[inline(never)]
    fn around_call(&self, call: &mut Call) {
        let thread = call.thread.id();
        self.report_early_uses(|downloads| downloads.cross(thread, 1));
        call.proceed();
        self.report_early_uses(|downloads| downloads.cross(thread, -1));
    }

    /// For a command whose call has succeeded. `is_in_reach` tells of a map that the host could use its object before:
    /// through another map, or as the host's own memory.
    pub(super) fn update_watches(&self, call: &Call, command: &Arc<Command>, mut is_in_reach: bool) {
        if let (Entry::clEnqueueSVMMap | Entry::clEnqueueSVMUnmap, [svm, ..]) =
            (call.entry(), &command.operands[..])
        {
            let step = if is_map(call.entry()) { 1 } else { -1 };
            is_in_reach |= self.change(|state| state.downloads.count_svm_map(svm.root.id, step));
        }
        let is_unmap = matches!(call.entry(), Entry::clEnqueueUnmapMemObject | Entry::clEnqueueSVMUnmap);
        // Another map may have the same addresses, and after an unmap anything may.
        if (is_map(call.entry()) || is_unmap) && self.has_downloads.load(Relaxed) {
            let is_same_map = |other: &Command| {
                is_map(other.entry) && command.operands.iter().any(|it| other.uses(it.root.id))
            };
            self.change(|state| state.downloads.watches.retain(|watch| !is_same_map(&watch.download)));
        }
        let Some(bytes) = call.is_non_blocking().then(|| destination(call)).flatten() else { return };
        if self.change(|state| state.downloads.can_afford(call.stack) && self.can_judge(state))
            && !is_in_reach
        {
            self.watch(call, command, bytes);
        }
    }

    /// The host may still prepare the destination of a download that it holds back, and a debugger's user needs the
    /// watchpoints.
    fn watch(&self, call: &Call, download: &Arc<Command>, bytes: Rectangle) {
        let is_wanted = call.config.checks(Kind::CommandRace)
            && bytes.size() > 0
            && !call.config.has_debugger()
            && !call.thread.is_in_callback()
            && !download.holdup.lasts()
            && (call.entry() == Entry::clEnqueueSVMMap
                || call.process.allocations.containing(bytes.span().start).is_none());
        if !is_wanted {
            return;
        }
        let [[first, _], [_, last]] =
            [0, bytes.row_count() - 1].map(|row| watchpoints::ends_of(bytes.row(row)));
        let points = self.watchpoints(if first == last { vec![first] } else { vec![first, last] });
        let watch = Watch { download: download.clone(), thread: call.thread.id(), points, depth: 0 };
        self.change(|state| {
            // Another thread may have waited for it meanwhile.
            if !watch.points.is_empty() && state.window.commands(Set::MAX).any(|it| Arc::ptr_eq(it, download))
            {
                state.downloads.watches.push(watch);
            }
        });
    }

    /// As many as the thread has room for.
    fn watchpoints(&self, places: Vec<Range<usize>>) -> Vec<(usize, Watchpoint)> {
        let (mut points, mut is_refused) = (Vec::new(), !watchpoints::may_ask());
        for bytes in places {
            match (!is_refused).then(|| Watchpoint::new(bytes.clone())) {
                Some(Ok(point)) => points.push((bytes.start, point)),
                Some(Err(error)) => is_refused = error.kind() != ErrorKind::StorageFull,
                None => {}
            }
        }
        if is_refused {
            self.process.log.warn_once(
                "watchpoints",
                "the host's own use of unfinished downloads is not checked: this system allows no hardware \
                 watchpoints (perf_event_open)",
            );
            self.process.tally.add(Counter::UnwatchedDownloads, 1);
            self.change(|state| state.downloads.count = MOST_WATCHES);
        }
        points
    }

    pub fn at_exit(&self) {
        if self.has_downloads.load(Relaxed) {
            self.report_early_uses(|Downloads { watches, uses, .. }| {
                watches.drain(..).for_each(|mut watch| watch.collect(uses))
            });
        }
    }

    /// A destructor callback may have told the program of a download's end.
    fn report_early_uses(&self, collect: impl FnOnce(&mut Downloads)) {
        let uses = self.change(|state| {
            collect(&mut state.downloads);
            let uses = std::mem::take(&mut state.downloads.uses);
            if self.can_judge(state) && !self.blindness.has_destructor_callbacks() {
                uses
            } else {
                Vec::new()
            }
        });
        for EarlyUse { download, address, hit } in uses {
            let Some(access) = access_of(hit) else { continue };
            if !download.is_reported.swap(true, Relaxed) {
                let (finding, stack) = report::early_use(&download, address, access);
                self.process.reporter.record_and_show(finding, stack);
            }
        }
    }
}

pub fn is_map(entry: Entry) -> bool {
    matches!(entry, Entry::clEnqueueMapBuffer | Entry::clEnqueueMapImage | Entry::clEnqueueSVMMap)
}

/// The host's memory that a command fills.
fn destination(call: &Call) -> Option<Rectangle> {
    match *call.args() {
        Args::clEnqueueMapBuffer { size, .. } => Some(Rectangle::line(call.result(), size)),
        Args::clEnqueueSVMMap { svm_ptr, size, .. } => Some(Rectangle::line(svm_ptr.word(), size)),
        Args::clEnqueueMapImage { image, region, image_row_pitch, image_slice_pitch, .. } => {
            let pitches = [image_row_pitch.get()?, image_slice_pitch.get().unwrap_or(0)];
            Some(footprint::pixels_on_host(call, image, region, pitches)?.moved_by(call.result()))
        }
        _ => footprint::on_host(call).destination,
    }
}

/// Where the program has made the access, unless the hit may be none of its doing. Of the C library only `memcpy`
/// counts: the functions for strings read beyond their ends, and `free` writes to its block.
fn access_of(Hit { instruction, top_of_stack }: Hit) -> Option<Stack> {
    let is_libc = |address| clgdb_sys::modules::c_library().is_some_and(|it| it.addresses.contains(&address));
    let place = if unwind::is_in_memcpy(instruction) { top_of_stack } else { instruction };
    let is_own = clgdb_sys::modules::own().is_some_and(|own| own.addresses.contains(&place));
    let mut room = [std::mem::MaybeUninit::uninit(); masked_access::LONGEST];
    let before = instruction.checked_sub(room.len())?..instruction;
    let code = memory::bytes(&[before], &mut room)?;
    let is_program = !is_libc(place) && !is_own && !modules::is_in_driver(place);
    (is_program && (place != instruction || !masked_access::may_end(code)))
        .then(|| Stack::interrupted(place, Vec::new()))
}
