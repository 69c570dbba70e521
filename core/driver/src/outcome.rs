//! Tells the client when the driver is too short of resources for a call of clgdb's own.

use clgdb_api::Entry;
use opencl_sys as cl;

use crate::state::DRIVERS;

/// Whether a code tells of the driver's state, and not of a mistake in the call.
pub fn is_shortage(code: i32) -> bool {
    matches!(code, cl::CL_OUT_OF_RESOURCES | cl::CL_OUT_OF_HOST_MEMORY | cl::CL_MEM_OBJECT_ALLOCATION_FAILURE)
}

#[inline(always)]
pub(crate) fn outcome(entry: Entry, code: i32) -> Result<(), i32> {
    if code != cl::CL_SUCCESS {
        note_failure(entry, code);
        return Err(code);
    }
    Ok(())
}

/// A command can be done without, or tried again, but the answer to a query is missed.
#[cold]
fn note_failure(entry: Entry, code: i32) {
    if let Some(client) = DRIVERS.client.get().filter(|_| is_shortage(code)) {
        client.on_failure(entry, code, entry.name().starts_with("clGet"));
    }
}
