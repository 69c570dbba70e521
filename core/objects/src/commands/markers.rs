//! Commands of clgdb's own that only mark a place in one of the application's queues.

use clgdb_api::{Args, Handle, PtrMut};
use clgdb_driver::{self as driver, Owned};
use opencl_sys::{CL_COMPLETE, CL_INVALID_CONTEXT};

use crate::kinds::{Device, Queue};

/// OpenCL 1.1 has no such marker, in an out-of-order queue one may wait for more than a launch would, and some
/// drivers do not time it. There a write of one byte stands in.
pub fn enqueue(queue: Queue, after: &[Handle]) -> Result<Owned, i32> {
    let is_old = queue.device().and_then(Device::info).is_none_or(|device| device.version < 120);
    if queue.is_in_order() && !queue.is_timed() && !is_old {
        return driver::enqueue(Args::clEnqueueMarkerWithWaitList {
            queue: queue.handle(),
            num_events: after.len(),
            wait_list: after.into(),
            event: PtrMut::NULL,
        });
    }
    let buffer = driver::create_buffer(queue.context().ok_or(CL_INVALID_CONTEXT)?.handle(), 1)?;
    let written = driver::start_write(queue.handle(), buffer.handle(), 0, &[0], after)?;
    if is_old {
        // Mesa's Clover frees a released buffer even while a command needs it.
        _ = driver::on_status(written.handle(), CL_COMPLETE, move |_| drop(buffer));
    }
    Ok(written)
}
