//! Turns profiling on for the program's queues, and keeps that from showing.

use clgdb_api::{Args, Entry, Ptr, Word};
use opencl_sys as cl;

use crate::call::{self, Call};
use crate::publish::Field;
use crate::registry::{Mark, Object};
use crate::stages::Stage;

const PROFILING: usize = cl::CL_QUEUE_PROFILING_ENABLE as usize;

pub const CREATION: Stage = Stage {
    watches: |entry, wishes| {
        wishes.settings.profile.is_on() && entry.name().starts_with("clCreateCommandQueue")
    },
    run: |call| match *call.args {
        Args::clCreateCommandQueue { properties, .. } => {
            create(call, properties, properties | PROFILING, Vec::new());
        }
        Args::clCreateCommandQueueWithProperties { properties, .. }
        | Args::clCreateCommandQueueWithPropertiesKHR { properties, .. } => {
            create_from_list(call, properties)
        }
        _ => {}
    },
};

fn create_from_list(call: &mut Call, list: Ptr<usize>) {
    const FLAGS: usize = cl::CL_QUEUE_PROPERTIES as usize;
    let as_list = |pairs: Vec<(usize, usize)>| -> Vec<usize> {
        pairs.into_iter().flat_map(<[usize; 2]>::from).chain([0]).collect()
    };
    let mut pairs: Vec<_> = list.properties().collect();
    let given = if list.is_null() { Vec::new() } else { as_list(pairs.clone()) };
    let flags = pairs.iter().position(|(name, _)| *name == FLAGS).map_or(0, |at| pairs.remove(at).1);
    pairs.push((FLAGS, flags | PROFILING));
    let changed = as_list(pairs);
    create(call, flags, Ptr::from(&changed[..]).word(), given);
}

fn create(call: &mut Call, flags: usize, replacement: usize, given: Vec<usize>) {
    let is_left_alone = flags & (PROFILING | cl::CL_QUEUE_ON_DEVICE as usize) != 0;
    let Some(index) = call.position("properties").filter(|_| !is_left_alone) else { return };
    // SAFETY: the replacement is of the parameter's kind, and outlives the call.
    unsafe { call.with_word(index, replacement, Call::proceed) };
    if let Some(queue) = call.created {
        queue.record.flags.set(queue.record.flags.get() & !cl::CL_QUEUE_PROFILING_ENABLE);
        queue.mark(Mark::SecretlyProfiled);
        queue.queue().into_iter().for_each(|mut state| state.given_properties.clone_from(&given));
    }
}

/// Such a queue stays so when the setting is turned off.
pub const QUERIES: Stage = Stage {
    watches: |entry, _| matches!(entry, Entry::clGetCommandQueueInfo | Entry::clGetEventProfilingInfo),
    run: |call| {
        let is_secret = |queue: &&Object| queue.has(Mark::SecretlyProfiled);
        let Args::clGetCommandQueueInfo {
            param_name,
            param_value_size,
            param_value,
            param_value_size_ret,
            ..
        } = *call.args
        else {
            if call.subject().and_then(Object::keeper).filter(is_secret).is_some() {
                call.finish_with(cl::CL_PROFILING_INFO_NOT_AVAILABLE);
            }
            return;
        };
        let Some(queue) = call.subject().filter(is_secret) else { return };
        let answer: Vec<usize> = match param_name as u32 {
            cl::CL_QUEUE_PROPERTIES => vec![queue.record.flags.get() as usize],
            cl::CL_QUEUE_PROPERTIES_ARRAY if knows_lists(queue) => {
                queue.queue().map_or_else(Vec::new, |state| state.given_properties.clone())
            }
            _ => return,
        };
        let bytes = bytemuck::cast_slice(&answer);
        call.finish_with(call::answer_query(bytes, param_value_size, param_value, param_value_size_ret));
    },
};

/// A driver older than OpenCL 3.0 refuses the query.
fn knows_lists(queue: &Object) -> bool {
    let query = crate::driver::query::queue(queue.handle());
    crate::driver::run(query(cl::CL_QUEUE_PROPERTIES_ARRAY as usize, 0, Ptr::NULL, (&mut 0).into())).is_ok()
}
