//! Makes the event of an engine launch answer as a kernel's would.

use clgdb_api::{Args, Entry};
use opencl_sys as cl;

use crate::call::Call;
use crate::driver::Owned;
use crate::publish::Field;
use crate::stages::Stage;

/// The application has the event of the launch's last command. This is that of its first.
pub struct StandIn {
    pub first: Owned,
}

pub const QUERIES: Stage = Stage {
    watches: |entry, _| matches!(entry, Entry::clGetEventInfo | Entry::clGetEventProfilingInfo),
    run: answer,
};

fn answer(call: &mut Call) {
    let Some(event) = call.subject() else { return };
    let Some(first) = event.stand_in().map(|stand_in| stand_in.first.handle()) else { return };
    let beginnings =
        [cl::CL_PROFILING_COMMAND_QUEUED, cl::CL_PROFILING_COMMAND_SUBMIT, cl::CL_PROFILING_COMMAND_START];
    let args = *call.args;
    match args {
        Args::clGetEventInfo { param_name, param_value, .. }
            if param_name as u32 == cl::CL_EVENT_COMMAND_TYPE =>
        {
            let is_task = event.record.flags.get() == Entry::clEnqueueTask as u64;
            if call.succeeds() {
                param_value.cast().set(if is_task {
                    cl::CL_COMMAND_TASK
                } else {
                    cl::CL_COMMAND_NDRANGE_KERNEL
                });
            }
        }
        // The last command is asked first, since there are no times until it has finished.
        Args::clGetEventProfilingInfo { param_name, .. }
            if beginnings.contains(&(param_name as u32)) && call.succeeds() =>
        {
            // SAFETY: the event holds a reference to `first`.
            unsafe { call.with_word(0, first.0, Call::call_driver) };
        }
        _ => {}
    }
}
