//! Keeps the memory that a twin may write, as it is before the launch, so that the engine can run the launch again.
//!
//! A backup is never put back. It stays on the device unless the twin finds a fault.

use std::ops::Range;

use clgdb_api::names::error_name;
use clgdb_api::{Args, Handle, Ptr, PtrMut};
use clgdb_driver::{self as driver, Owned, query};
use clgdb_kernel_abi::Unsupported;
use clgdb_model::object::ObjectId;
use clgdb_model::program::{Access, ParameterKind};
use clgdb_objects::commands::{markers, stand_in};
use clgdb_objects::staging::{Original, Staging};
use clgdb_objects::{Call, Memory, Queue, Typed, Weak};
use opencl_sys as cl;

use super::copy;
use super::reach::{Reach, Target};
use super::twin::BuiltTwin;
use crate::candidate::Candidate;
use crate::memory::LaunchMemory;
use crate::pause::{flush, flush_other_queues};
use crate::plan::Plan;
use crate::window::Window;

pub struct Backup {
    queue: Weak<Queue>,
    pieces: Vec<Piece>,
    /// The last of its commands, each of which waits for the one before.
    last: Option<Owned>,
    /// Buffers of earlier backups, with their sizes, that this one has not taken.
    spares: Vec<(u64, Owned)>,
}

struct Piece {
    root: ObjectId,
    /// In the root.
    bytes: Range<u64>,
    store: Store,
}

enum Store {
    /// With the size of its buffer.
    Device(u64, Staging),
    /// For SVM and USM.
    Host(Vec<u8>),
}

impl Backup {
    /// Enqueues the copies, after `gate` or else the call's wait list.
    pub fn take(
        call: &Call,
        candidate: &Candidate,
        twin: &BuiltTwin,
        reach: &Reach,
        gate: Option<&Owned>,
    ) -> Result<Backup, Unsupported> {
        let windows = LaunchMemory::of(call.process, &written(call, candidate, twin, reach)?).windows();
        let queue = candidate.queue;
        let mut backup = Backup {
            queue: queue.weak(),
            pieces: Vec::new(),
            last: None,
            spares: queue.take_spare_buffers(),
        };
        let mut enqueue = || {
            let waits = stand_in::waits(call)?;
            let mut after = gate.map_or_else(|| waits.clone(), |gate| vec![gate.handle()]);
            for window in &windows {
                let event = backup.add(queue, window, &after)?;
                after = vec![backup.last.insert(event).handle()];
            }
            if windows.is_empty() {
                backup.last = Some(markers::enqueue(queue, &after)?);
            }
            flush(queue);
            flush_other_queues(call, queue, &waits);
            Ok(())
        };
        enqueue().map(|()| backup).map_err(failure)
    }

    /// The event after which the twin may begin.
    pub fn event(&self) -> Handle {
        self.last.as_ref().map_or(Handle::NULL, Owned::handle)
    }

    fn add(&mut self, queue: Queue, window: &Window, after: &[Handle]) -> Result<Owned, i32> {
        let Window { root, through, bytes, .. } = window;
        let size = bytes.end - bytes.start;
        let (store, event) = if root.is_allocation() {
            let mut kept = Vec::new();
            kept.try_reserve_exact(size as usize).map_err(|_| cl::CL_OUT_OF_HOST_MEMORY)?;
            kept.resize(size as usize, 0);
            let event = driver::enqueue(Args::clEnqueueSVMMemcpy {
                queue: queue.handle(),
                blocking: 0,
                dst_ptr: (&mut kept[..]).into(),
                // SAFETY: the range is in the allocation, and only the driver uses the address.
                src_ptr: unsafe { Ptr::at(root.handle().0 + bytes.start as usize) },
                size: size as usize,
                num_events: after.len(),
                wait_list: after.into(),
                event: PtrMut::NULL,
            })?;
            (Store::Host(kept), event)
        } else {
            let offset = bytes.start - through.root_offset();
            let original = Original::of(*through, offset..offset + size)?;
            let (room, buffer) = self.buffer_for(queue, original.size())?;
            let staging = original.stage_in(buffer);
            let event = staging.fetch(queue.handle(), after)?;
            (Store::Device(room, staging), event)
        };
        self.pieces.push(Piece { root: root.id(), bytes: bytes.clone(), store });
        Ok(event)
    }

    /// Making a buffer takes longer than filling it. The spares go when none fits, so they do not pile up.
    fn buffer_for(&mut self, queue: Queue, size: u64) -> Result<(u64, Owned), i32> {
        let fitting = self.spares.iter().enumerate().filter(|(_, (room, _))| *room >= size);
        if let Some((index, _)) = fitting.min_by_key(|(_, (room, _))| *room) {
            return Ok(self.spares.swap_remove(index));
        }
        self.spares.clear();
        Ok((size, driver::create_buffer(queue.context().ok_or(cl::CL_INVALID_CONTEXT)?.handle(), size)?))
    }

    /// Overwrites the plan's regions with what it has kept of them. `queue` is one of clgdb's own.
    ///
    /// # Safety
    /// Its commands must have ended, and the regions must be writable.
    pub unsafe fn copy_into(&self, plan: &Plan, queue: Handle) -> Result<(), Unsupported> {
        for (object, region) in plan.memory.objects().zip(&plan.launch.regions) {
            let root = object.remembered().map(|object| object.root().id());
            for Piece { bytes, store, .. } in self.pieces.iter().filter(|piece| Some(piece.root) == root) {
                let start = bytes.start.max(region.root_offset);
                let size = bytes.end.min(region.root_offset + region.size).saturating_sub(start) as usize;
                if size == 0 {
                    continue;
                }
                let (from, to) = ((start - bytes.start) as usize, (start - region.root_offset) as usize);
                // SAFETY: the bytes are within the region.
                let target =
                    unsafe { std::slice::from_raw_parts_mut((region.address + to) as *mut u8, size) };
                match store {
                    Store::Host(kept) => target.copy_from_slice(&kept[from..from + size]),
                    Store::Device(_, staging) => {
                        driver::read_buffer(queue, staging.handle(), from, target).map_err(failure)?
                    }
                }
            }
        }
        Ok(())
    }
}

impl Drop for Backup {
    fn drop(&mut self) {
        let is_idle = self.last.as_ref().is_none_or(|it| query::event_status(it.handle()) == cl::CL_COMPLETE);
        for piece in self.pieces.drain(..) {
            match piece.store {
                Store::Device(room, staging) if is_idle => self.spares.push((room, staging.into_buffer())),
                // The driver may still write these bytes.
                Store::Host(bytes) if !is_idle => std::mem::forget(bytes),
                _ => {}
            }
        }
        if let Some(queue) = self.queue.alive().filter(|queue| !queue.is_released()) {
            queue.keep_spare_buffers(std::mem::take(&mut self.spares));
        }
    }
}

/// The objects that the twin may write, if the launch's memory is its own.
fn written(
    call: &Call,
    candidate: &Candidate,
    twin: &BuiltTwin,
    reach: &Reach,
) -> Result<Vec<Memory>, Unsupported> {
    let parameters = &twin.signature.parameters;
    if reach.targets.len() > parameters.len() {
        return Err(Unsupported::new(copy::FOLLOWS_POINTERS));
    }
    if reach.targets.iter().any(|target| matches!(target, Target::Host)) {
        return Err(Unsupported::new(copy::USES_HOST_MEMORY));
    }
    let objects: Vec<Option<Memory>> = (candidate.kernel.state())
        .map(|state| state.arguments.iter().map(|argument| argument.live()).collect())
        .unwrap_or_default();
    let mut written = Vec::new();
    for (index, (parameter, object)) in parameters.iter().zip(objects).enumerate() {
        let Some(object) = object else { continue };
        let (object, may_write) = match parameter.kind {
            ParameterKind::Image(access) => (object, access != Access::ReadOnly),
            ParameterKind::Pointer { .. } => {
                let allocation = object.is_buffer().then(|| call.process.allocations.under(object)).flatten();
                let uses = twin.code.uses.get(index).copied().flatten();
                (allocation.map_or(object, |(allocation, _)| allocation), uses.is_none_or(|uses| uses.writes))
            }
            _ => continue,
        };
        if object.is_shared_with_host() {
            return Err(Unsupported::new(copy::MAY_TALK_TO_HOST));
        }
        written.extend(may_write.then_some(object));
    }
    Ok(written)
}

fn failure(code: i32) -> Unsupported {
    Unsupported::new(format!("the driver could not keep a copy of its memory ({})", error_name(code)))
}
