//! What a recording says of a command that is no launch.

use clgdb_api::{Args, Entry, Word};
use clgdb_capture::recording::{Area, Transfer};
use clgdb_objects::commands::footprint;
use clgdb_objects::rectangle::Rectangle;
use clgdb_objects::{Call, Memory};
use opencl_sys as cl;

pub fn may_move_data(entry: Entry) -> bool {
    const VERBS: [&str; 9] =
        ["Read", "Write", "Fill", "Copy", "Unmap", "SVMMem", "SVMUnmap", "Mem", "Native"];
    let enqueued = entry.name().strip_prefix("clEnqueue");
    let creates = ["clCreateBuffer", "clCreateImage"].iter().any(|start| entry.name().starts_with(start));
    creates || enqueued.is_some_and(|rest| VERBS.iter().any(|verb| rest.starts_with(verb)))
}

fn whole(object: Memory) -> Area {
    Rectangle::line(object.root_offset() as usize, object.size() as usize).in_allocation(object.root().id())
}

/// For a call that has succeeded. Also gives the host's bytes, if they are final.
pub fn of(call: &Call) -> Option<(Transfer, Option<Rectangle>)> {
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
    let area = |writes| {
        footprints.iter().find(|it| it.used.writes == writes).map(|it| it.bytes.in_allocation(it.root.id()))
    };
    let (source, target, host) = (area(false), area(true), footprint::on_host(call));
    let pattern =
        call.word("pattern").zip(call.word("pattern_size")).map(|(at, size)| Rectangle::line(at, size));
    let data = match (source, target) {
        (None, None) => return None,
        (None, Some(_)) => host.source.or(pattern),
        (Some(_), None) => host.destination.filter(|_| call.is_blocking()),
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
