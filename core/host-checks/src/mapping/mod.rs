//! Checks the use of mapped memory: this file follows maps and unmaps.

pub mod coarse_svm;
mod conflict;
mod faults;
mod probe;
mod shadow;
mod view;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::names::{MAP_FLAGS, flag_names};
use clgdb_api::{Args, Entry, Handle, Word};
use clgdb_driver::{Owned, query};
use clgdb_model::finding::{Finding, Kind, Related, Severity};
use clgdb_model::object::ObjectId;
use clgdb_model::rectangle::Rectangle;
use clgdb_objects::commands::footprint;
use clgdb_objects::kinds::holdup::Holdup;
use clgdb_objects::memory_access::{HostCopy, OpenMaps};
use clgdb_objects::stack::Stack;
use clgdb_objects::{Call, Memory, Phase, Process, Stage, Typed, Weak};
use conflict::Conflict;
use opencl_sys as cl;
use parking_lot::Mutex;
use view::View;

use crate::allowance::Allowance;
use crate::blindness::Blindness;

/// What a map call asked for.
#[derive(Clone, Copy)]
struct Request {
    object: Weak<Memory>,
    flags: u64,
    stack: Stack,
}

impl Request {
    fn allows_writing(self) -> bool {
        self.flags != cl::CL_MAP_READ
    }

    fn related(self) -> Related {
        let flags = flag_names(MAP_FLAGS, self.flags);
        self.stack.related(format!("{} was mapped here, with {flags}", self.object.id))
    }

    fn finding(self, message: String) -> Finding {
        Finding { related: vec![self.related()], ..Finding::new(Kind::Mapping, message) }
    }
}

struct Mapping {
    request: Request,
    /// In the object that owns the storage.
    bytes: Rectangle,
    queue: ObjectId,
    holdup: Holdup,
    state: State,
}

enum State {
    /// The suspects are commands that a user event holds back, perhaps until after the unmap.
    Mapped { view: View, suspects: Vec<Conflict> },
    /// The unmap is enqueued, but a user event holds it back, or the view's copy is still to be stored.
    Unmapping { view: View, stack: Stack, holdup: Holdup },
}

impl Mapping {
    fn view(&self) -> Option<&View> {
        if let State::Mapped { view, .. } = &self.state { Some(view) } else { None }
    }

    /// Its view, for as long as that surely has the newest contents.
    fn lasting_view(&self) -> Option<&View> {
        match &self.state {
            State::Mapped { view, .. } => Some(view),
            State::Unmapping { view, holdup, .. } => holdup.lasts().then_some(view),
        }
    }

    fn has_ended(&self) -> bool {
        matches!(&self.state, State::Unmapping { view, holdup, .. } if !holdup.lasts() && !view.is_unstored())
    }
}

pub struct Maps {
    process: &'static Process,
    allowance: &'static Allowance,
    blindness: &'static Blindness,
    /// By the object that owns the storage. That object, and each that is mapped, is marked as mapped.
    by_root: Mutex<BTreeMap<ObjectId, Vec<Mapping>>>,
    has_any: AtomicBool,
    probes: probe::Probes,
    shadows: shadow::Shadows,
}

impl Maps {
    pub fn new(
        process: &'static Process,
        allowance: &'static Allowance,
        blindness: &'static Blindness,
    ) -> Maps {
        let (by_root, has_any, probes) = Default::default();
        Maps {
            process,
            allowance,
            blindness,
            by_root,
            has_any,
            probes,
            shadows: shadow::Shadows::new(process),
        }
    }

    pub fn stages(&'static self) -> [Stage; 4] {
        [
            probe::stage(&self.probes),
            conflict::stage(self),
            view::transfer_stage(&self.shadows),
            map_stage(self),
        ]
    }

    /// Runs `change` on the mappings of `root`'s storage.
    fn with_mappings<T>(&self, root: Memory, change: impl FnOnce(&mut Vec<Mapping>) -> T) -> T {
        let mut all = self.by_root.lock();
        let mappings = all.entry(root.id()).or_default();
        let result = change(mappings);
        let ended: Vec<_> = mappings.extract_if(.., |mapping| mapping.has_ended()).collect();
        root.set_mapped(!mappings.is_empty());
        if mappings.is_empty() {
            all.remove(&root.id());
        }
        self.has_any.store(!all.is_empty(), Relaxed);
        // Dropping a view may call the driver.
        drop(all);
        drop(ended);
        result
    }
}

fn map_stage(maps: &'static Maps) -> Stage {
    Stage::new(
        Phase::Follow,
        move |entry, config| match entry {
            // A debugger must know where the newest contents are, and a launch on the engine what is mapped.
            Entry::clEnqueueMapBuffer | Entry::clEnqueueMapImage => {
                config.checks(Kind::Mapping) || config.may_use_engine()
            }
            // A copy that was handed out must be taken back even if the check has been turned off since.
            _ => entry == Entry::clEnqueueUnmapMemObject,
        },
        move |call| match *call.args() {
            Args::clEnqueueUnmapMemObject { memobj, mapped_ptr, .. } => {
                unmap(maps, call, memobj, mapped_ptr.word())
            }
            Args::clEnqueueMapBuffer { map_flags, .. } | Args::clEnqueueMapImage { map_flags, .. } => {
                map(maps, call, map_flags as u64);
            }
            _ => {}
        },
    )
}

fn map(maps: &'static Maps, call: &mut Call, flags: u64) {
    let (Some(queue), Some(&place)) = (call.queue(), footprint::in_objects(call).first()) else { return };
    let request = Request { object: place.used.object.weak(), flags, stack: call.stack };
    let holdup = Holdup::of(call);
    let Some(view) = View::open(maps, call, place.used.object, request) else { return };
    let state = State::Mapped { view, suspects: Vec::new() };
    place.used.object.set_mapped(true);
    let mapping = Mapping { request, bytes: place.bytes, queue: queue.id(), holdup, state };
    maps.with_mappings(place.root, |mappings| mappings.push(mapping));
}

fn unmap(maps: &'static Maps, call: &mut Call, memobj: Handle, pointer: usize) {
    let (Some(queue), Some(object)) = (call.queue(), call.memory(memobj)) else { return };
    let (root, id) = (object.root(), object.id());
    let is_meant = |mapping: &Mapping| {
        mapping.request.object.id == id && mapping.view().is_some_and(|view| view.pointer() == pointer)
    };
    let take = |mappings: &mut Vec<Mapping>| mappings.iter().position(is_meant).map(|at| mappings.remove(at));
    let Some(mut mapping) = maps.with_mappings(root, take) else {
        return unknown_unmap(maps, call, id, pointer);
    };
    let State::Mapped { mut view, suspects } = mapping.state else { return };
    let holdup = Holdup::of(call);
    mapping.state = if view.close(maps, call) {
        conflict::judge_at_unmap(call, queue, suspects);
        State::Unmapping { view, stack: call.stack, holdup }
    } else {
        State::Mapped { view, suspects }
    };
    maps.with_mappings(root, |mappings| mappings.push(mapping));
}

#[cold]
fn unknown_unmap(maps: &'static Maps, call: &mut Call, id: ObjectId, pointer: usize) {
    if !call.config.checks(Kind::Mapping) {
        return;
    }
    let open: Vec<(Request, std::ops::Range<usize>)> = (maps.by_root.lock().values().flatten())
        .filter_map(|mapping| Some((mapping.request, mapping.view()?.span())))
        .collect();
    let holder = open.iter().find(|(_, span)| span.contains(&pointer));
    let own = open.iter().find(|(request, _)| request.object.id == id);
    // Under a debugger, it may have been mapped before the check was turned on.
    let may_be_unseen = holder.or(own).is_none() && call.config.has_debugger();
    call.proceed();
    if !matches!(call.code(), cl::CL_INVALID_VALUE | cl::CL_SUCCESS) || (may_be_unseen && call.succeeds()) {
        return;
    }
    let why = match holder {
        Some((request, _)) if request.object.id != id => format!("belongs to a map of {}", request.object.id),
        Some((_, span)) => format!("is {} bytes past the one that its map gave", pointer - span.start),
        None if own.is_some() => "no map of it gave".into(),
        None => "is not mapped: the object has no open map".into(),
    };
    let mut finding =
        Finding::new(Kind::Mapping, format!("{id} is unmapped with the pointer {pointer:#x}, which {why}"));
    finding.related.extend(holder.or(own).map(|(request, _)| request.related()));
    finding.code = Some(call.code()).filter(|code| *code != cl::CL_SUCCESS);
    call.report(finding);
}

impl OpenMaps for Maps {
    fn open_maps(&self, root: Memory) -> Vec<(Memory, Vec<HostCopy>)> {
        let describe = |mapping: &Mapping| {
            let (object, view) = (mapping.request.object.remembered()?, mapping.lasting_view()?);
            let start = mapping.bytes.span().start - object.root_offset() as usize;
            Some((object, view.copies(mapping.bytes.starting_at(start)), view.event.clone()))
        };
        let all: Vec<_> = self.with_mappings(root, |mappings| mappings.iter().filter_map(describe).collect());
        let has_run = |event: &Arc<Owned>| query::event_status(event.handle()) == cl::CL_COMPLETE;
        let complete = all.into_iter().filter(|(.., event)| event.as_ref().is_none_or(has_run));
        complete.map(|(object, copies, _)| (object, copies)).collect()
    }

    fn will_overwrite(&self, root: Memory, bytes: Rectangle) -> bool {
        let will = |mapping: &Mapping| {
            matches!(&mapping.state, State::Unmapping { view, holdup, .. } if !holdup.lasts() && view.is_unstored())
                && mapping.bytes.overlaps(bytes)
        };
        self.with_mappings(root, |mappings| mappings.iter().any(will))
    }

    fn expect_change(&self, root: Memory) {
        self.with_mappings(root, |mappings| {
            for mapping in mappings {
                if let State::Mapped { view, .. } = &mut mapping.state {
                    view.expect_change();
                }
            }
        });
    }
}

impl Maps {
    /// The program gives up its last reference to an object that has been mapped.
    #[cold]
    pub fn on_last_release(&self, call: &mut Call, object: Memory) {
        let is_own = |mapping: &mut Mapping| mapping.request.object.id == object.id();
        let own: Vec<_> =
            self.with_mappings(object.root(), |mappings| mappings.extract_if(.., is_own).collect());
        let open = own.iter().find(|mapping| mapping.view().is_some());
        if let Some(mapping) = open.filter(|_| call.config.checks(Kind::Mapping)) {
            let finding =
                mapping.request.finding(format!("{} is released while it is still mapped", object.id()));
            call.report(Finding { help: Some("call clEnqueueUnmapMemObject first".into()), ..finding });
        }
    }

    /// Reports the maps that are still open when the program ends, unless it is giving up.
    pub fn at_exit(&self, status: i32) {
        if status != 0 || !self.process.config().checks(Kind::Mapping) {
            return;
        }
        let open: Vec<Request> = self
            .by_root
            .lock()
            .values()
            .flatten()
            .filter(|it| it.view().is_some())
            .map(|it| it.request)
            .collect();
        for request in open {
            let finding = Finding::new(Kind::Mapping, format!("{} is never unmapped", request.object.id));
            self.process.reporter.submit(Finding { severity: Severity::Warning, ..finding }, request.stack);
        }
    }
}
