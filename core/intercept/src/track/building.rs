//! The calls that build, compile and link, and how they went.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::AcqRel};
use std::sync::{Arc, OnceLock};

use clgdb_api::{Args, Entry, Handle, Ptr};
use clgdb_engine::Unsupported;
use clgdb_model::object::{BuildState, Detail, ObjectKind, ProgramDetail};
use clgdb_model::program::source_text;
use opencl_sys as cl;

use super::build::{self, Build, Part};
use super::lifetime;
use super::program::ProgramState;
use crate::call::Call;
use crate::checks::build_error;
use crate::driver::query;
use crate::publish::Field;
use crate::registry::{self, Object, ObjectRef, State};
use crate::stack::Stack;
use crate::stages::Stage;
use crate::thread::Thread;
use crate::{config, source};

pub const STAGE: Stage = Stage {
    watches: |entry, _| {
        matches!(entry, Entry::clBuildProgram | Entry::clCompileProgram | Entry::clLinkProgram)
    },
    run: build,
};

/// A build that the driver is working on. It may tell the application through a callback, before or
/// after the call returns, and from any thread.
struct Job {
    entry: Entry,
    stack: Stack,
    build: Arc<Build>,
    devices: Vec<Handle>,
    context: Option<ObjectRef>,
    /// A link has none until the driver has made it.
    program: OnceLock<ObjectRef>,
    is_adopted: OnceLock<()>,
    callback: (usize, Ptr<u8>),
    /// Set by the first of the callback and the call's successful return.
    is_half_done: AtomicBool,
}

fn build(call: &mut Call) {
    let Some(job) = call.subject().and_then(|subject| Job::new(call, subject)) else { return };
    let job = Arc::new(job);
    if call.subject().and_then(Object::program).is_some_and(|program| program.latest_build().is_some()) {
        // A driver refuses to build a program again while it has kernels.
        lifetime::settle(call);
    }
    std::thread::scope(|scope| {
        if call.entry() != Entry::clCompileProgram
            && job.build.parts.is_ok()
            && build::needs_interface(call.config)
        {
            let (build, config) = (&job.build, call.config);
            // The driver is asked first: its callback may wait for the interface, and hold a lock of the driver's.
            build.targets.first().inspect(|target| _ = build.macros(target));
            // Reading the source beside the driver costs the application no time.
            let _ = std::thread::Builder::new()
                .name("clgdb".into())
                .spawn_scoped(scope, move || build.interface(config));
        }
        if job.callback.0 == 0 {
            return call.proceed();
        }
        // SAFETY: the function matches its data, and this reference to the job is never dropped elsewhere.
        unsafe {
            call.with_callback(
                on_built as *const () as usize,
                Arc::into_raw(job.clone()) as usize,
                Call::proceed,
            )
        }
    });
    if call.entry() == Entry::clLinkProgram && call.result() == 0 {
        // A driver may show a failed link's program to the callback, and then destroy it.
        if let Some(program) = job.program.get().and_then(|program| program.alive()) {
            program.record.references.set(0);
            program.record.released.set(call.stack.address());
            call.thread.registry.unpin(program);
        }
        return;
    }
    let has_run = [
        cl::CL_SUCCESS,
        cl::CL_BUILD_PROGRAM_FAILURE,
        cl::CL_COMPILE_PROGRAM_FAILURE,
        cl::CL_LINK_PROGRAM_FAILURE,
    ];
    if let Some(program) = has_run.contains(&call.code()).then(|| job.adopt(Handle(call.result()))).flatten()
    {
        call.created = Some(program).filter(|_| call.entry() == Entry::clLinkProgram);
        job.publish(program);
        crate::last_run::add_build(&job.build);
        if job.callback.0 != 0 && call.code() == cl::CL_SUCCESS {
            job.report_if_both_done(program);
        }
    }
}

unsafe extern "C" fn on_built(handle: Handle, job: *const Job) {
    // SAFETY: a driver calls back once, with the reference that `build` gave.
    let job = unsafe { Arc::from_raw(job) };
    let _ = catch_unwind(AssertUnwindSafe(|| {
        if let Some(program) = job.adopt(handle) {
            job.report_if_both_done(program);
        }
    }));
    // SAFETY: the application gave this function for a build callback.
    let function = unsafe { std::mem::transmute::<usize, extern "C" fn(Handle, Ptr<u8>)>(job.callback.0) };
    function(handle, job.callback.1);
}

impl Job {
    fn new(call: &Call, subject: &'static Object) -> Option<Job> {
        let (Args::clBuildProgram { num_devices, devices, options, pfn_notify, user_data, .. }
        | Args::clCompileProgram { num_devices, devices, options, pfn_notify, user_data, .. }
        | Args::clLinkProgram { num_devices, devices, options, pfn_notify, user_data, .. }) = *call.args
        else {
            return None;
        };
        let is_link = call.entry() == Entry::clLinkProgram;
        let context = if is_link { Some(subject) } else { subject.context() };
        let mut devices: Vec<_> =
            devices.items(num_devices).filter_map(|device| call.object(device)).collect();
        if devices.is_empty() {
            devices = context?.context_devices();
        }
        let parts = if is_link {
            linked_parts(call)
        } else {
            own_parts(call, &*subject.program()?, exact_text(options))
        };
        let described = devices.iter().filter_map(|device| Some((device.id(), device.device()?)));
        Some(Job {
            entry: call.entry(),
            stack: call.stack,
            build: Arc::new(Build::new(parts, options.text(), described.collect())),
            devices: devices.iter().map(|device| device.handle()).collect(),
            context: context.map(Object::weak),
            program: if is_link { OnceLock::new() } else { subject.weak().into() },
            is_adopted: OnceLock::new(),
            callback: (pfn_notify, user_data),
            is_half_done: AtomicBool::new(false),
        })
    }

    /// Makes the build the program's, now that the driver has really run it. `linked` is a link's result.
    fn adopt(&self, linked: Handle) -> Option<&'static Object> {
        if self.program.get().is_none() && linked.is_null() {
            return None;
        }
        let object = self.program.get_or_init(|| self.add_linked(linked).weak()).alive()?;
        let program = object.program()?;
        self.is_adopted.get_or_init(|| program.add_build(self.build.clone()));
        Some(object)
    }

    fn add_linked(&self, handle: Handle) -> &'static Object {
        let program = ProgramState::linked();
        let context = self.context.and_then(ObjectRef::alive);
        let describe = |object: &Object| object.set_state(State::Program(Arc::new(program)));
        Thread::current().registry.add(ObjectKind::Program, handle, context, self.stack, describe)
    }

    /// A build that fails after its call has returned success has no error code to show it.
    fn report_if_both_done(&self, program: &Object) {
        if self.is_half_done.swap(true, AcqRel) && self.publish(program) == BuildState::Failed {
            build_error::report_late(program, self.entry, self.stack);
        }
    }

    fn publish(&self, object: &Object) -> BuildState {
        let Some(program) = object.program() else { return BuildState::NotBuilt };
        let status = |device: &Handle| {
            query::value(query::build(object.handle(), *device), cl::CL_PROGRAM_BUILD_STATUS)
        };
        let statuses: Vec<Option<i32>> = self.devices.iter().map(status).collect();
        let state = match self.entry {
            _ if statuses.contains(&Some(cl::CL_BUILD_IN_PROGRESS)) => return BuildState::NotBuilt,
            _ if statuses.contains(&Some(cl::CL_BUILD_ERROR)) => BuildState::Failed,
            Entry::clCompileProgram => BuildState::Compiled,
            _ if self.build.options.contains("-create-library") => BuildState::Compiled,
            _ => BuildState::Built,
        };
        let text = program.shown_text();
        let is_read = state == BuildState::Failed || config::current().directives.is_some();
        let map = text.as_ref().and_then(|text| if is_read { Some(text.map()) } else { text.known_map() });
        let names = (state == BuildState::Built)
            .then(|| query::text(query::program(object.handle()), cl::CL_PROGRAM_KERNEL_NAMES));
        let log = raw_log(object.handle());
        object.publish(&Detail::Program(ProgramDetail {
            origin: program.origin,
            state,
            source: text.as_ref().map(|text| text.joined()),
            options: self.build.options.clone(),
            log: map.map(|map| source::rewrite_log(&log, map)).unwrap_or(log),
            map: map.cloned().unwrap_or_default(),
            kernel_names: names
                .iter()
                .flat_map(|names| names.split_terminator(';'))
                .map(String::from)
                .collect(),
            interface: self.build.known_interface().as_deref().cloned(),
        }));
        state
    }
}

/// The build log as the driver gives it: that of the first device on which the build failed, if any.
pub fn raw_log(program: Handle) -> String {
    let devices = query::list::<Handle>(query::program(program), cl::CL_PROGRAM_DEVICES);
    let builds = || devices.iter().map(|device| query::build(program, *device));
    let failed =
        builds().find(|build| query::value(build, cl::CL_PROGRAM_BUILD_STATUS) == Some(cl::CL_BUILD_ERROR));
    failed.or(builds().next()).map_or_else(String::new, |build| query::text(build, cl::CL_PROGRAM_BUILD_LOG))
}

fn own_parts(call: &Call, program: &ProgramState, options: String) -> Result<Vec<Part>, Unsupported> {
    let Some(text) = program.text.clone() else { return program.inherited_parts() };
    let mut headers = std::collections::BTreeMap::new();
    if let Args::clCompileProgram { num_input_headers, input_headers, header_include_names, .. } = *call.args
    {
        for (header, name) in
            input_headers.items(num_input_headers).zip(header_include_names.items(num_input_headers))
        {
            if let Some(text) = call.object(header).and_then(|header| header.program()?.text.clone()) {
                // SAFETY: each name is a C string. Of equal names, the first counts.
                headers.entry(exact_text(unsafe { Ptr::at(name) })).or_insert_with(|| text.exact());
            }
        }
    }
    Ok(vec![Part::compiled_now(text, options, headers)])
}

fn exact_text(string: Ptr<u8>) -> String {
    source_text(string.c_string().unwrap_or_default())
}

pub fn linked_parts(call: &Call) -> Result<Vec<Part>, Unsupported> {
    let Args::clLinkProgram { num_input_programs, input_programs, .. } = *call.args else {
        return Ok(Vec::new());
    };
    let inputs =
        input_programs.items(num_input_programs).filter_map(|input| registry::find(input)?.program());
    Ok(inputs.map(|input| input.parts()).collect::<Result<Vec<_>, _>>()?.concat())
}
