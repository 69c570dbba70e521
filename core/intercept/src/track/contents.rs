//! Follows which bytes of a memory object the host's commands have given values.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use clgdb_api::{Args, Entry, Handle};
use clgdb_engine::Initialized;
use clgdb_model::object::ObjectKind;
use clgdb_model::program::Access;
use opencl_sys::{CL_COMPLETE, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED};
use parking_lot::Mutex;

use super::completion::{self, Ledger};
use super::rectangle::Rectangle;
use super::{access, commands, memory};
use crate::call::Call;
use crate::launch;
use crate::publish::Field;
use crate::registry::Object;
use crate::stages::Stage;

/// What a command does to one allocation.
struct Change {
    target: Arc<Initialized>,
    bytes: Rectangle,
    /// For a copy, which leaves its target as unwritten as its source is.
    source: Option<(Arc<Initialized>, Rectangle)>,
}

/// The changes of a command that may run long after it was enqueued.
struct Held {
    number: u64,
    changes: Mutex<Vec<Change>>,
}

static HELD: Ledger<Held> = Ledger::new();
/// The changes of held commands that have ended, in the order in which they were enqueued.
static ENDED: Mutex<BTreeMap<u64, Vec<Change>>> = Mutex::new(BTreeMap::new());

/// A launch settles this for itself, since it depends on where the launch runs.
pub const STAGE: Stage = Stage {
    watches: |entry, _| {
        let writes =
            ["Write", "Fill", "Copy", "Map", "Native"].iter().any(|verb| entry.name().contains(verb));
        (writes && entry != Entry::clEnqueueSVMMap) || entry == Entry::clEnqueueMigrateMemObjects
    },
    run: |call| {
        if let Args::clEnqueueMigrateMemObjects { num_mem_objects, mem_objects, flags, .. } = *call.args {
            let discards = flags as u64 & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED != 0;
            let objects = mem_objects.items(if discards { num_mem_objects } else { 0 });
            follow(call, objects.filter_map(|handle| Change::discarding(call.object(handle)?)).collect());
        } else if memory::any_followed() {
            let written = access::uses(call).into_iter().filter(|used| used.writes);
            follow(call, written.filter_map(|used| Change::of(call, used.object)).collect());
        }
    },
};

/// For a launch that does not follow its own writes. A cast can take `const` away, so only its flags keep a
/// buffer from being written.
pub fn assume_written(call: &mut Call) {
    if memory::any_followed() {
        let writable = |used: &access::Use| used.object.kernel_access() != Access::ReadOnly;
        let written = access::uses(call).into_iter().filter(writable);
        follow(call, written.filter_map(|used| Change::of(call, used.object)).collect());
    }
}

/// Applies the changes of the held commands that have run. A command can overtake an earlier one only while
/// that waits for a user event or a launch on the engine, so this is called before either ends.
pub fn catch_up() {
    HELD.sweep(|command| {
        if command.status() >= CL_COMPLETE {
            let mut ended = ENDED.lock();
            ended.entry(command.number).or_default().append(&mut command.changes.lock());
        }
    });
    // The lock is kept, so that no other thread goes on with half of them applied.
    let mut ended = ENDED.lock();
    std::mem::take(&mut *ended).values().flatten().for_each(Change::apply);
}

fn follow(call: &mut Call, mut changes: Vec<Change>) {
    static LAST_NUMBER: AtomicU64 = AtomicU64::new(0);
    if changes.is_empty() {
        return;
    }
    let is_blocking = call.word("blocking").is_some_and(|blocking| blocking != 0);
    let may_be_held =
        !is_blocking && (commands::any_open_ended() || launch::any_waiting() || HELD.count() > 0);
    if !may_be_held {
        if call.succeeds() {
            catch_up();
            changes.iter().for_each(Change::apply);
        }
        return;
    }
    // Most commands write what is written already, and need not be followed.
    changes.retain(|change| HELD.count() > 0 || !change.is_idle());
    if !changes.is_empty()
        && let Some(event) = completion::proceed_for_event(call)
    {
        HELD.add(call, event, Held { number: LAST_NUMBER.fetch_add(1, Relaxed), changes: changes.into() });
    }
    if HELD.is_crowded() {
        catch_up();
    }
}

impl Change {
    fn of(call: &Call, object: &'static Object) -> Option<Change> {
        let (target, (root, start)) = (object.initialized()?, object.root());
        // The rows of an image may have gaps in its buffer.
        if object.kind() == ObjectKind::Image && object.parent().is_some() {
            let rest = Rectangle::line(start as usize, (root.record.size.get() - start) as usize);
            return Some(Change { target, bytes: rest, source: None });
        }
        let whole = Rectangle::line(0, object.record.size.get() as usize);
        let source = copied_bytes(call).and_then(|(handle, read)| {
            let source = call.object(handle)?;
            Some((source.initialized()?, read.moved_by(source.root().1 as usize)))
        });
        Some(Change {
            target,
            bytes: written_bytes(call, object).unwrap_or(whole).moved_by(start as usize),
            source,
        })
    }

    /// Leaves a buffer as unwritten as a new one.
    fn discarding(object: &'static Object) -> Option<Change> {
        let target = object.initialized().filter(|_| object.kind() == ObjectKind::Buffer)?;
        let size = object.record.size.get();
        let whole = Rectangle::line(0, size as usize);
        let source = Some((Arc::new(Initialized::none(size)), whole));
        Some(Change { target, bytes: whole.moved_by(object.root().1 as usize), source })
    }

    fn is_idle(&self) -> bool {
        let is_written =
            |known: &Initialized, bytes: Rectangle| bytes.rows().all(|row| known.unwritten(row).is_empty());
        is_written(&self.target, self.bytes)
            && self.source.as_ref().is_none_or(|(known, read)| is_written(known, *read))
    }

    fn apply(&self) {
        match &self.source {
            Some((known, read)) => {
                for (read, written) in read.rows().zip(self.bytes.rows()) {
                    self.target.copy(written.start, Some(known), read.start, read.end - read.start);
                }
            }
            None => self.bytes.rows().for_each(|row| self.target.mark(row)),
        }
    }
}

pub fn written_bytes(call: &Call, object: &Object) -> Option<Rectangle> {
    match *call.args {
        Args::clEnqueueWriteBuffer { offset, size, .. }
        | Args::clEnqueueFillBuffer { offset, size, .. }
        | Args::clEnqueueMapBuffer { offset, size, .. }
        | Args::clEnqueueCopyBuffer { dst_offset: offset, size, .. } => Some(Rectangle::line(offset, size)),
        Args::clEnqueueWriteBufferRect {
            buffer_origin: origin,
            region,
            buffer_row_pitch: row,
            buffer_slice_pitch: slice,
            ..
        }
        | Args::clEnqueueCopyBufferRect {
            dst_origin: origin,
            region,
            dst_row_pitch: row,
            dst_slice_pitch: slice,
            ..
        } => Some(Rectangle::new(origin.get()?, region.get()?, row, slice)),
        Args::clEnqueueWriteImage { origin, region, .. }
        | Args::clEnqueueFillImage { origin, region, .. }
        | Args::clEnqueueMapImage { origin, region, .. }
        | Args::clEnqueueCopyImage { dst_origin: origin, region, .. }
        | Args::clEnqueueCopyBufferToImage { dst_origin: origin, region, .. } => {
            Rectangle::in_image(object, origin.get()?, region.get()?)
        }
        Args::clEnqueueCopyImageToBuffer { src_image, region, dst_offset, .. } => {
            let pixel_size = call.object(src_image)?.image_layout()?.pixel_size as usize;
            Some(Rectangle::line(dst_offset, pixel_size * region.get()?.iter().product::<usize>()))
        }
        _ => None,
    }
}

/// The source of a copy between buffers. A copy from or to an image counts as a plain write.
pub fn copied_bytes(call: &Call) -> Option<(Handle, Rectangle)> {
    match *call.args {
        Args::clEnqueueCopyBuffer { src_buffer, src_offset, size, .. } => {
            Some((src_buffer, Rectangle::line(src_offset, size)))
        }
        Args::clEnqueueCopyBufferRect {
            src_buffer,
            src_origin,
            region,
            src_row_pitch,
            src_slice_pitch,
            ..
        } => Some((
            src_buffer,
            Rectangle::new(src_origin.get()?, region.get()?, src_row_pitch, src_slice_pitch),
        )),
        _ => None,
    }
}
