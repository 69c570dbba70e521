//! Moves bytes between the host and a buffer.

use clgdb_api::{Args, Handle, PtrMut};

use crate::calls::run;
use crate::owned::{Owned, enqueue};

/// Enqueues a read. The driver may write `bytes` until the event has ended.
pub fn start_read(
    queue: Handle,
    buffer: Handle,
    offset: usize,
    bytes: &mut [u8],
    after: &[Handle],
) -> Result<Owned, i32> {
    enqueue(read(queue, buffer, offset, bytes, false, after))
}

/// Enqueues a write.
pub fn start_write(
    queue: Handle,
    buffer: Handle,
    offset: usize,
    bytes: &'static [u8],
    after: &[Handle],
) -> Result<Owned, i32> {
    enqueue(write(queue, buffer, offset, bytes, false, after))
}

pub fn read_buffer(queue: Handle, buffer: Handle, offset: usize, bytes: &mut [u8]) -> Result<(), i32> {
    run(read(queue, buffer, offset, bytes, true, &[]))
}

/// It may return before the buffer has the bytes.
pub fn write_buffer(queue: Handle, buffer: Handle, offset: usize, bytes: &[u8]) -> Result<(), i32> {
    run(write(queue, buffer, offset, bytes, true, &[]))
}

fn read<'a>(
    queue: Handle,
    buffer: Handle,
    offset: usize,
    bytes: &'a mut [u8],
    blocks: bool,
    after: &'a [Handle],
) -> Args<'a> {
    Args::clEnqueueReadBuffer {
        queue,
        buffer,
        blocking: blocks.into(),
        offset,
        size: bytes.len(),
        ptr: bytes.into(),
        num_events: after.len(),
        wait_list: after.into(),
        event: PtrMut::NULL,
    }
}

fn write<'a>(
    queue: Handle,
    buffer: Handle,
    offset: usize,
    bytes: &'a [u8],
    blocks: bool,
    after: &'a [Handle],
) -> Args<'a> {
    Args::clEnqueueWriteBuffer {
        queue,
        buffer,
        blocking: blocks.into(),
        offset,
        size: bytes.len(),
        ptr: bytes.into(),
        num_events: after.len(),
        wait_list: after.into(),
        event: PtrMut::NULL,
    }
}
