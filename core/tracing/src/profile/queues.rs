//! Turns profiling on for the program's queues, and keeps that from showing.

use clgdb_api::{Args, Entry, PtrMut};
use clgdb_driver::query;
use clgdb_objects::{Call, Event, Phase, Queue, Stage};
use opencl_sys as cl;

const PROFILING: usize = cl::CL_QUEUE_PROFILING_ENABLE as usize;
const FLAGS: usize = cl::CL_QUEUE_PROPERTIES as usize;

/// Such a queue stays so when the setting is turned off, so its queries are always watched.
pub fn stages() -> [Stage; 3] {
    [
        Stage::new(
            Phase::Disguise,
            |entry, config| {
                config.settings.profile.is_on() && entry.name().starts_with("clCreateCommandQueue")
            },
            add_profiling,
        ),
        Stage::new(Phase::Disguise, |entry, _| entry == Entry::clGetCommandQueueInfo, hide_property),
        Stage::new(Phase::Disguise, |entry, _| entry == Entry::clGetEventProfilingInfo, hide_times),
    ]
}

fn add_profiling(call: &mut Call) {
    let as_list =
        |pairs: Vec<(usize, usize)>| pairs.into_iter().flat_map(<[usize; 2]>::from).chain([0]).collect();
    let (mut args, changed): (Args, Vec<usize>);
    args = *call.args();
    let (flags, given) = match &mut args {
        Args::clCreateCommandQueue { properties, .. } => {
            (std::mem::replace(properties, *properties | PROFILING), Vec::new())
        }
        Args::clCreateCommandQueueWithProperties { properties, .. }
        | Args::clCreateCommandQueueWithPropertiesKHR { properties, .. } => {
            let mut pairs: Vec<_> = properties.properties().collect();
            let given = if properties.is_null() { Vec::new() } else { as_list(pairs.clone()) };
            let flags = pairs.iter().position(|(name, _)| *name == FLAGS).map_or(0, |at| pairs.remove(at).1);
            pairs.push((FLAGS, flags | PROFILING));
            changed = as_list(pairs);
            *properties = changed[..].into();
            (flags, given)
        }
        _ => return,
    };
    if flags & (PROFILING | cl::CL_QUEUE_ON_DEVICE as usize) == 0 {
        call.with_args(args, |call| call.proceed());
        if let Some(queue) = call.created.and_then(|new| new.cast::<Queue>()) {
            queue.hide_profiling(given);
        }
    }
}

fn hide_times(call: &mut Call) {
    if call.subject_as().and_then(Event::queue).is_some_and(Queue::is_secretly_profiled) {
        call.finish_with(cl::CL_PROFILING_INFO_NOT_AVAILABLE);
    }
}

fn hide_property(call: &mut Call) {
    let Some(queue) = call.queue().filter(|queue| queue.is_secretly_profiled()) else { return };
    let answer = match call.word("param_name").unwrap_or(0) as u32 {
        cl::CL_QUEUE_PROPERTIES => vec![queue.properties() as usize],
        cl::CL_QUEUE_PROPERTIES_ARRAY if knows_lists(queue) => queue.given_properties(),
        _ => return,
    };
    call.answer_query(bytemuck::cast_slice(&answer));
}

/// A driver older than OpenCL 3.0 refuses the query.
fn knows_lists(queue: Queue) -> bool {
    let ask = query::queue(queue.handle());
    clgdb_driver::run(ask(cl::CL_QUEUE_PROPERTIES_ARRAY as usize, 0, PtrMut::NULL, (&mut 0).into())).is_ok()
}
