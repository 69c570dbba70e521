//! Registers the objects that calls give the application.

use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::roles::Role;
use clgdb_api::{Args, Entry, Handle, Ptr, Returns};
use clgdb_driver::query;
use clgdb_model::launch::Sampler as SamplerInfo;
use clgdb_model::object::{Detail, ObjectKind, ProgramDetail, ProgramOrigin};
use clgdb_model::spirv::Spirv;
use opencl_sys as cl;

use super::{Tracker, binaries, devices, kernels, lifetime, memory, properties};
use crate::call::{Call, Phase, Stage};
use crate::kinds::program::build::Part;
use crate::kinds::program::text::Text;
use crate::kinds::{Program, Queue, Sampler, event};
use crate::registry::{Mark, Object, Typed};
use clgdb_api::source_strings;

impl Tracker {
    /// A linked program is registered with its build.
    pub(super) fn creation_stages(&'static self) -> [Stage; 2] {
        [
            Stage::new(
                Phase::Track,
                move |entry, _| matches!(entry.returns(), Returns::New(_)) && entry != Entry::clLinkProgram,
                |call| {
                    if let Returns::New(kind) = call.entry().returns() {
                        self.create(call, kind);
                    }
                },
            )
            .unless_plain(),
            Stage::new(
                Phase::Track,
                |entry, _| list_parameter(entry).is_some(),
                |call| self.create_many(call),
            ),
        ]
    }

    fn create(&self, call: &mut Call, kind: ObjectKind) {
        call.proceed();
        if call.result() == 0 {
            self.retry_with_more_memory(call);
        }
        if call.result() != 0 {
            let handle = Handle(call.result());
            let object = match call.entry() {
                Entry::clCreateBuffer => *self.add_buffer(call.caller(), call.subject(), call.args(), handle),
                _ => default_queue(call, handle).unwrap_or_else(|| self.add(call, kind, handle)),
            };
            call.created = Some(object);
            // PoCL gives a stand-in context with CL_DEVICE_NOT_FOUND, which the application need not release.
            if call.code() != cl::CL_SUCCESS {
                object.mark(Mark::Foreign);
            }
        }
    }

    /// The quarantine must not be why the device runs out of memory.
    #[cold]
    pub(super) fn retry_with_more_memory(&self, call: &mut Call) {
        if !clgdb_driver::is_shortage(call.code()) && call.entry() != Entry::clSVMAlloc {
            return;
        }
        let has_freed = self.observers().iter().filter(|observer| observer.on_shortage()).count() > 0;
        if self.settle(call) || has_freed {
            call.call_driver();
        }
    }

    /// Registers an object, and asks the driver whatever the call does not tell.
    fn add(&self, call: &Call, kind: ObjectKind, handle: Handle) -> Object {
        let keeper = match kind {
            ObjectKind::Context => None,
            // If asked, Intel's runtime would name a parent of its own for a buffer over SVM.
            ObjectKind::Buffer | ObjectKind::Svm | ObjectKind::Semaphore => call.subject(),
            ObjectKind::CommandBuffer => call.all::<Queue>().first().and_then(|queue| queue.keeper()),
            _ => keeper_of(kind, handle).and_then(|keeper| call.object(keeper)),
        };
        let object =
            call.thread.registry.add(kind, handle, keeper, call.stack, |object: Object| match kind {
                ObjectKind::Context => devices::describe_context(call, Typed::wrap(object)),
                ObjectKind::Queue => devices::describe_queue(call, Typed::wrap(object)),
                ObjectKind::Buffer | ObjectKind::Image | ObjectKind::Pipe => {
                    self.describe_memory(call, Typed::wrap(object), kind)
                }
                ObjectKind::Svm => self.describe_allocation(call, Typed::wrap(object)),
                ObjectKind::Sampler => describe_sampler(Typed::wrap(object)),
                ObjectKind::Program => describe_program(call, Typed::wrap(object)),
                ObjectKind::Kernel => kernels::describe(call, Typed::wrap(object)),
                ObjectKind::Event => describe_event(call, object),
                _ => {}
            });
        if kind == ObjectKind::Buffer && properties::asks_for_device_address(call) {
            memory::note_device_address(call, Typed::wrap(object));
        }
        object
    }

    fn create_many(&self, call: &mut Call) {
        let Some((index, kind)) = list_parameter(call.entry()) else { return };
        let [room, list, count_out] = [index - 1, index, index + 1].map(|index| call.args().words()[index]);
        if list == 0 {
            return;
        }
        let mut own_count = 0u32;
        let count_out = if count_out == 0 { &raw mut own_count as usize } else { count_out };
        // SAFETY: the count is the application's or lives until the end of this function; the roles say
        // what both words are.
        let (succeeded, list, count) = unsafe {
            (
                call.with_word(index + 1, count_out, |call| call.succeeds()),
                Ptr::at(list),
                Ptr::<u32>::at(count_out),
            )
        };
        for handle in list.items(if succeeded { room.min(count.get().unwrap_or(0) as usize) } else { 0 }) {
            match kind {
                ObjectKind::Platform => _ = devices::platform(call, handle),
                ObjectKind::Device if call.entry() == Entry::clGetDeviceIDs => {
                    _ = devices::device(call, handle)
                }
                ObjectKind::Device => _ = devices::add_sub_device(call, handle),
                _ => _ = self.add(call, kind, handle),
            }
        }
    }
}

/// A device has one default queue, which each request for it retains.
fn default_queue(call: &Call, handle: Handle) -> Option<Object> {
    (call.entry().returns() == Returns::New(ObjectKind::Queue)).then_some(())?;
    let queue =
        call.get::<Queue>(handle).filter(|it| it.properties() & cl::CL_QUEUE_ON_DEVICE_DEFAULT != 0)?;
    lifetime::add_reference(queue.object());
    Some(queue.object())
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

fn describe_sampler(sampler: Sampler) {
    let value = |name| query::value::<u32>(query::sampler(sampler.handle()), name).unwrap_or(0);
    sampler.describe(SamplerInfo {
        normalized_coordinates: value(cl::CL_SAMPLER_NORMALIZED_COORDS) != 0,
        addressing_mode: value(cl::CL_SAMPLER_ADDRESSING_MODE),
        filter_mode: value(cl::CL_SAMPLER_FILTER_MODE),
    });
}

fn describe_program(call: &Call, program: Program) {
    let (origin, text, recalled) = match *call.args() {
        Args::clCreateProgramWithSource { count, strings, lengths, .. } => {
            let strings = source_strings(count, strings, lengths);
            (
                ProgramOrigin::Source,
                Some(Text::new(call.process.configs, strings, call.stack, Vec::new())),
                None,
            )
        }
        Args::clCreateProgramWithBinary { .. } => (ProgramOrigin::Binary, None, binaries::recall(call)),
        Args::clCreateProgramWithIL { il, length, .. }
        | Args::clCreateProgramWithILKHR { il, length, .. } => {
            let spirv = Spirv { bytes: il.bytes(length).unwrap_or_default().into(), ..Spirv::default() };
            let text = Text::empty(call.process.configs, call.stack).into();
            let part = Part::compiled_now(text, String::new(), Default::default());
            (ProgramOrigin::Il, None, Some(vec![Part { spirv: Some(spirv.into()), ..part }]))
        }
        _ => (ProgramOrigin::BuiltIn, None, None),
    };
    program.describe(origin, text, recalled);
    let source = program.shown_text().map(|text| text.joined());
    program.publish(&Detail::Program(ProgramDetail { origin, source, ..ProgramDetail::default() }));
}

fn describe_event(call: &Call, event: Object) {
    event::describe(event, call.entry());
    if call.entry() == Entry::clCreateUserEvent {
        event::set_status(event, cl::CL_SUBMITTED);
        event.mark(Mark::UnsetUserEvent);
        call.process.queues.unset_user_events.fetch_add(1, Relaxed);
    }
}

/// The list of new objects stands between its room and the count that the driver gives back.
fn list_parameter(entry: Entry) -> Option<(usize, ObjectKind)> {
    entry.parameters().iter().enumerate().find_map(|(index, (_, role))| match role {
        Role::NewObjects(kind) => Some((index, *kind)),
        _ => None,
    })
}
