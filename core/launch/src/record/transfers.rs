//! What a recording says of a command that is no launch.

use std::collections::VecDeque;
use std::ops::Range;

use clgdb_api::{Args, Entry, Word};
use clgdb_capture::recording::{Area, Transfer};
use clgdb_model::rectangle::{Rectangle, overlap};
use clgdb_objects::commands::footprint;
use clgdb_objects::{Call, Memory};
use opencl_sys as cl;
use parking_lot::Mutex;

pub fn may_move_data(entry: Entry) -> bool {
    const VERBS: [&str; 11] =
        ["Map", "SVMMap", "Read", "Write", "Fill", "Copy", "Unmap", "SVMMem", "SVMUnmap", "Mem", "Native"];
    let enqueued = entry.name().strip_prefix("clEnqueue");
    let creates = ["clCreateBuffer", "clCreateImage"].iter().any(|start| entry.name().starts_with(start));
    creates || enqueued.is_some_and(|rest| VERBS.iter().any(|verb| rest.starts_with(verb)))
}

fn whole(object: Memory) -> Area {
    Area::of(object.root().id(), Rectangle::line(object.root_offset() as usize, object.size() as usize))
}

/// Where the latest downloads that did not block put their data.
#[derive(Default)]
pub struct Downloads(Mutex<VecDeque<Range<usize>>>);

impl Downloads {
    fn note(&self, bytes: Rectangle) {
        const MOST: usize = 256;
        let mut spans = self.0.lock();
        spans.truncate(MOST);
        spans.push_front(bytes.span());
    }

    /// Whether the data of an upload that does not block are there already.
    fn are_clear_of(&self, call: &Call, bytes: Rectangle) -> bool {
        call.may_wait() && !self.0.lock().iter().any(|span| overlap(span, &bytes.span()))
    }
}

/// For a call that has succeeded. Also gives the host's bytes, if they are final.
pub fn of(call: &Call, downloads: &Downloads) -> Option<(Transfer, Option<Rectangle>)> {
    let to_whole =
        |object: Option<Memory>| Some(Transfer { target: Some(whole(object?)), ..Transfer::default() });
    if let Some(created) = call.created.and_then(|object| object.cast::<Memory>()) {
        let has_contents =
            call.word("flags")? as u64 & (cl::CL_MEM_COPY_HOST_PTR | cl::CL_MEM_USE_HOST_PTR) != 0;
        let data = Rectangle::line(call.word("host_ptr")?, created.size() as usize);
        return Some((
            to_whole(Some(created).filter(|_| has_contents))?,
            created.is_buffer().then_some(data),
        ));
    }
    match *call.args() {
        Args::clEnqueueUnmapMemObject { memobj, .. } => return Some((to_whole(call.memory(memobj))?, None)),
        Args::clEnqueueSVMUnmap { svm_ptr, .. } => {
            return Some((to_whole(call.process.allocations.containing(svm_ptr.word()))?, None));
        }
        _ => {}
    }
    let footprints = footprint::in_objects(call);
    if call.entry().name().contains("Map") {
        let mapped = footprints.first().filter(|it| {
            it.used.reads
                && (!it.used.writes
                    || call
                        .word("map_flags")
                        .or(call.word("flags"))
                        .is_some_and(|it| it as u64 & cl::CL_MAP_READ != 0))
        })?;
        let start = call
            .word("svm_ptr")
            .or(mapped.used.object.is_buffer().then(|| call.result()))
            .filter(|_| call.is_blocking());
        let transfer =
            Transfer { source: Some(Area::of(mapped.root.id(), mapped.bytes)), ..Transfer::default() };
        // A map for writing too may be of memory that holds nothing yet.
        return Some((
            transfer,
            start.filter(|_| !mapped.used.writes).map(|start| mapped.bytes.starting_at(start)),
        ));
    }
    let area = |writes| {
        footprints.iter().find(|it| it.used.writes == writes).map(|it| Area::of(it.root.id(), it.bytes))
    };
    let (source, target, host) = (area(false), area(true), footprint::on_host(call));
    let pattern =
        call.word("pattern").zip(call.word("pattern_size")).map(|(at, size)| Rectangle::line(at, size));
    let data = match (source, target) {
        (None, None) => return None,
        (None, Some(_)) => {
            host.source.filter(|bytes| call.is_blocking() || downloads.are_clear_of(call, *bytes)).or(pattern)
        }
        (Some(_), None) if call.is_blocking() => host.destination,
        (Some(_), None) => {
            host.destination.inspect(|bytes| downloads.note(*bytes));
            None
        }
        (Some(_), Some(_)) => None,
    };
    Some((Transfer { source, target, data: None }, data))
}

/// Without the gaps. It goes through the kernel, so that no watchpoint or guard takes it for the program's doing.
pub fn read(bytes: Rectangle) -> Option<Vec<u8>> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(bytes.size()).ok()?;
    for row in bytes.joined().ranges() {
        let start = copy.len();
        copy.resize(start + row.len(), 0);
        clgdb_sys::memory::read_process(std::process::id(), row.start as u64, &mut copy[start..])
            .then_some(())?;
    }
    Some(copy)
}
