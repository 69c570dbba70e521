//! Registers the objects that calls give the application.

use clgdb_api::roles::Role;
use clgdb_api::{Args, Entry, Handle, Ptr, Returns};
use clgdb_model::launch::Sampler;
use clgdb_model::object::{Detail, ObjectKind};
use opencl_sys as cl;

use super::{command_buffer, commands, devices, kernel, lifetime, memory, program, svm};
use crate::call::Call;
use crate::driver::query;
use crate::publish::Field;
use crate::registry::{Mark, Object, State};
use crate::stages::Stage;

/// A linked program is registered with its build.
pub const ONE_OBJECT: Stage = Stage {
    watches: |entry, _| matches!(entry.returns(), Returns::New(_)) && entry != Entry::clLinkProgram,
    run: create,
};

#[inline(always)]
pub fn create(call: &mut Call) {
    let entry = call.entry();
    let Returns::New(kind) = entry.returns() else { return };
    call.proceed();
    if call.result() == 0 {
        retry_with_more_memory(call);
    }
    let handle = Handle(call.result());
    if handle.is_null() {
        return;
    }
    call.created = Some(match kind {
        ObjectKind::Buffer if entry == Entry::clCreateBuffer => memory::add_buffer(call, handle),
        // A device has one default queue, which each request for it retains.
        ObjectKind::Queue
            if let Some(queue) = call.object(handle).filter(|queue| is_default_queue(queue)) =>
        {
            lifetime::add_reference(queue);
            queue
        }
        _ => add(call, kind, handle),
    });
    // PoCL gives a stand-in context with CL_DEVICE_NOT_FOUND, which the application need not release.
    if call.code() != cl::CL_SUCCESS {
        call.created.inspect(|object| object.mark(Mark::Foreign));
    }
}

fn is_default_queue(queue: &Object) -> bool {
    queue.kind() == ObjectKind::Queue && queue.record.flags.get() & cl::CL_QUEUE_ON_DEVICE_DEFAULT != 0
}

/// The quarantine must not be why the device runs out of memory.
#[cold]
pub fn retry_with_more_memory(call: &mut Call) {
    let short = [cl::CL_MEM_OBJECT_ALLOCATION_FAILURE, cl::CL_OUT_OF_RESOURCES, cl::CL_OUT_OF_HOST_MEMORY];
    if (short.contains(&call.code()) || call.entry() == Entry::clSVMAlloc) && lifetime::settle(call) {
        call.call_driver();
    }
}

/// Registers an object, and asks the driver whatever the call does not tell.
pub fn add(call: &Call, kind: ObjectKind, handle: Handle) -> &'static Object {
    let keeper = match kind {
        ObjectKind::Context => None,
        // If asked, Intel's runtime would name a parent of its own for a buffer over SVM.
        ObjectKind::Buffer | ObjectKind::Svm | ObjectKind::Semaphore => call.subject(),
        ObjectKind::CommandBuffer => {
            command_buffer::given_queues(call).first().and_then(|queue| queue.context())
        }
        _ => keeper_of(kind, handle).and_then(|keeper| call.object(keeper)),
    };
    call.thread.registry.add(kind, handle, keeper, call.stack, |object| match kind {
        ObjectKind::Context => devices::describe_context(call, object),
        ObjectKind::Queue => devices::describe_queue(call, object),
        ObjectKind::Buffer | ObjectKind::Image | ObjectKind::Pipe => memory::describe(call, object, kind),
        ObjectKind::Svm => svm::describe(call, object),
        ObjectKind::Sampler => describe_sampler(object),
        ObjectKind::Program => program::describe(call, object),
        ObjectKind::Kernel => kernel::describe(call, object),
        ObjectKind::Event => commands::describe_event(call.entry(), object),
        ObjectKind::CommandBuffer => command_buffer::describe(call, object),
        ObjectKind::Platform | ObjectKind::Device | ObjectKind::Command | ObjectKind::Semaphore => {}
    })
}

fn keeper_of(kind: ObjectKind, handle: Handle) -> Option<Handle> {
    let present = |keeper: &Handle| !keeper.is_null();
    match kind {
        ObjectKind::Queue => query::value(query::queue(handle), cl::CL_QUEUE_CONTEXT),
        ObjectKind::Sampler => query::value(query::sampler(handle), cl::CL_SAMPLER_CONTEXT),
        ObjectKind::Program => query::value(query::program(handle), cl::CL_PROGRAM_CONTEXT),
        ObjectKind::Kernel => query::value(query::kernel(handle), cl::CL_KERNEL_PROGRAM),
        ObjectKind::Event => query::value(query::event(handle), cl::CL_EVENT_CONTEXT),
        ObjectKind::Image
            if let Some(buffer) = query::value(query::image(handle), cl::CL_IMAGE_BUFFER).filter(present) =>
        {
            Some(buffer)
        }
        _ => (query::value(query::memory(handle), cl::CL_MEM_ASSOCIATED_MEMOBJECT).filter(present))
            .or_else(|| query::value(query::memory(handle), cl::CL_MEM_CONTEXT)),
    }
}

fn describe_sampler(object: &Object) {
    let value = |name| query::value::<u32>(query::sampler(object.handle()), name).unwrap_or(0);
    let sampler = Sampler {
        normalized_coordinates: value(cl::CL_SAMPLER_NORMALIZED_COORDS) != 0,
        addressing_mode: value(cl::CL_SAMPLER_ADDRESSING_MODE),
        filter_mode: value(cl::CL_SAMPLER_FILTER_MODE),
    };
    object.publish(&Detail::Sampler(sampler));
    object.set_state(State::Sampler(sampler));
}

/// The list of new objects stands between its room and the count that the driver gives back.
fn list_parameter(entry: Entry) -> Option<(usize, ObjectKind)> {
    entry.parameters().iter().enumerate().find_map(|(index, (_, role))| match role {
        Role::NewObjects(kind) => Some((index, *kind)),
        _ => None,
    })
}

pub const MANY_OBJECTS: Stage =
    Stage { watches: |entry, _| list_parameter(entry).is_some(), run: create_many };

fn create_many(call: &mut Call) {
    let Some((index, kind)) = list_parameter(call.entry()) else { return };
    let [room, list, count_out] = [index - 1, index, index + 1].map(|index| call.args.words()[index]);
    if list == 0 {
        return;
    }
    let mut own_count = 0u32;
    let count_out = if count_out == 0 { &raw mut own_count as usize } else { count_out };
    // SAFETY: the count is the application's or lives until the end of this function; the roles say
    // what both words are.
    let (succeeded, list, count) = unsafe {
        (call.with_word(index + 1, count_out, Call::succeeds), Ptr::at(list), Ptr::<u32>::at(count_out))
    };
    for handle in list.items(if succeeded { room.min(count.get().unwrap_or(0) as usize) } else { 0 }) {
        match (kind, *call.args) {
            (ObjectKind::Platform, _) => devices::platform(call, handle),
            (ObjectKind::Device, Args::clGetDeviceIDs { .. }) => devices::device(call, handle),
            (ObjectKind::Device, _) => devices::add_device(call, handle, call.subject()),
            _ => add(call, kind, handle),
        };
    }
}
