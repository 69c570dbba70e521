//! Commands in a queue of the library's own, for which no call may wait for ever.

use std::ops::Range;
use std::time::Duration;

use clgdb_api::{Args, Handle};
use clgdb_driver::{self as driver, Owned};
use opencl_sys::CL_COMPLETE;

/// A kernel that waits for the application may fill the device.
const TRANSFER_TIME: Duration = Duration::from_millis(500);

/// Whether the command has succeeded, unless it takes too long to tell.
pub fn finish(queue: Handle, command: &Owned) -> Option<bool> {
    _ = driver::run_insisting(Args::clFlush { queue });
    driver::wait_at_most(command.handle(), TRANSFER_TIME).map(|status| status == CL_COMPLETE)
}

pub fn read_words(queue: Handle, buffer: Handle, words: Range<usize>) -> Option<Vec<u64>> {
    let mut copy = bytemuck::try_zeroed_vec::<u64>(words.len()).ok()?;
    let command =
        driver::start_read(queue, buffer, words.start * 8, bytemuck::cast_slice_mut(&mut copy), &[]).ok()?;
    let Some(is_done) = finish(queue, &command) else {
        // The driver may still write there.
        std::mem::forget(copy);
        return None;
    };
    is_done.then_some(copy)
}
