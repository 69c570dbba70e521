//! Follows the blocks that the application's memory pools hand out, which no OpenCL call shows.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Args, Handle, Word};
use clgdb_model::finding::Kind;
use clgdb_runtime::Initialized;

use crate::call::{Phase, Stage};
use crate::kinds::Memory;
use crate::kinds::memory::MemoryState;
use crate::process::Process;
use crate::registry::Mark;

/// A pool has handed out the first `size` bytes of a block, which is a buffer or a whole allocation. If `size` is
/// unknown, all of the block counts.
pub fn note_allocation(process: &Process, block: Handle, size: Option<u64>) {
    let complain = |text: &str| process.log.warn_once("pool", &format!("clgdb_pool_allocated: {text}"));
    let buffer = process.registry.find(block).and_then(|object| object.cast::<Memory>());
    let buffer = buffer.filter(|buffer| buffer.is_buffer() && buffer.is_alive());
    match buffer.or_else(|| process.allocations.containing(block.0)) {
        // PyOpenCL's pool gives that for a size of 0.
        _ if block.is_null() => {}
        None => complain(&format!("{:#x} is no live buffer or allocation, so it is ignored", block.0)),
        Some(memory) if memory.handle() != block => {
            // The pool cuts it into pieces, so the first piece's size says nothing about the whole.
            allow_whole(memory);
            complain(&format!("a block lies inside {}, whose parts cannot be told apart", memory.id()));
        }
        Some(memory) => {
            let (size, whole) = (size.unwrap_or(memory.size()), memory.size());
            if size > whole {
                complain(&format!("size is {size}, but {} has {whole} bytes", memory.id()));
            }
            set_logical_size(memory, size.min(whole));
            forget_contents(process, memory);
        }
    }
}

/// Lets kernels use all of a block until it is handed out again.
pub fn allow_whole(memory: Memory) {
    if memory.logical_size() != memory.size() {
        set_logical_size(memory, memory.size());
    }
}

/// Counts open maps, since a pool may keep its blocks mapped. The mapping check can be off, and leaves out SVM.
pub(super) fn maps_stage() -> Stage {
    Stage::new(
        Phase::Track,
        |entry, config| config.checks(Kind::Uninitialized) && entry.name().to_lowercase().contains("map"),
        |call| {
            let allocation = |pointer| call.process.allocations.containing(pointer);
            let (memory, change) = match *call.args() {
                Args::clEnqueueMapBuffer { buffer: object, .. }
                | Args::clEnqueueMapImage { image: object, .. } => (call.memory(object), 1),
                Args::clEnqueueUnmapMemObject { memobj, .. } => (call.memory(memobj), -1),
                Args::clEnqueueSVMMap { svm_ptr, .. } => (allocation(svm_ptr.word()), 1),
                Args::clEnqueueSVMUnmap { svm_ptr, .. } => (allocation(svm_ptr.word()), -1),
                _ => return,
            };
            if call.succeeds()
                && let Some(mut state) = memory.and_then(|memory| memory.root().state())
            {
                state.open_maps = state.open_maps.saturating_add_signed(change);
            }
        },
    )
}

fn set_logical_size(memory: Memory, size: u64) {
    if memory.state().is_none() {
        memory.set_state(MemoryState::default());
    }
    if let Some(mut state) = memory.state() {
        state.logical_size = Some(size);
    }
    memory.mark(Mark::Pooled);
}

/// The commands of the block's last user may not have run yet, and must still find its contents written.
fn forget_contents(process: &Process, memory: Memory) {
    // A map counts as a write when it begins, so what the host goes on to write through it would be missed.
    if memory.root().state().is_some_and(|state| state.open_maps > 0) {
        return;
    }
    let (size, fresh) = (memory.size(), Initialized::none(memory.size()));
    if memory.parent().is_none() {
        // Those commands keep the old record.
        if let Some(mut state) = memory.state().filter(|state| state.initialized.is_some()) {
            state.initialized = Some(Arc::new(fresh));
            process.has_new_allocation.fetch_or(memory.is_allocation(), Relaxed);
        }
    } else if let Some(shared) = process.initialized(memory).filter(|_| !process.queues.may_hold_commands()) {
        shared.recall();
        shared.copy(memory.root_offset(), Some(&fresh), 0, size);
    }
}
