//! The calls that build, compile and link, and how they went.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::AcqRel;
use std::sync::{Arc, OnceLock};

use clgdb_api::{Args, Entry, Handle, Ptr};
use clgdb_driver::query;
use clgdb_files::last_run::{self, ROOM_FOR_BUILDS, Record};
use clgdb_kernel_abi::Unsupported;
use clgdb_model::object::{BuildState, ObjectKind, ProgramDetail, ProgramOrigin};
use clgdb_model::program::{Device as DeviceInfo, source_text};
use opencl_sys as cl;

use super::Tracker;
use crate::call::{Call, Phase, Stage};
use crate::kinds::program::build::{Build, Part};
use crate::kinds::program::raw_log;
use crate::kinds::{Context, Device, Program};
use crate::registry::{Object, Typed, Weak};
use crate::stack::Stack;

impl Tracker {
    pub(super) fn building_stage(&'static self) -> Stage {
        let watches = |entry, _: &_| {
            matches!(entry, Entry::clBuildProgram | Entry::clCompileProgram | Entry::clLinkProgram)
        };
        Stage::new(Phase::Track, watches, move |call| build(self, call))
    }
}

pub(super) fn specialising_stage() -> Stage {
    let specialise = |call: &mut Call| {
        if let Args::clSetProgramSpecializationConstant { spec_id, spec_size, spec_value, .. } = *call.args()
            && call.succeeds()
            && let Some((program, value)) = call.subject_as::<Program>().zip(spec_value.bytes(spec_size))
        {
            program.specialise(spec_id as u32, value);
        }
    };
    Stage::new(Phase::Track, |entry, _| entry == Entry::clSetProgramSpecializationConstant, specialise)
}

/// A build that the driver is working on. It may tell the application through a callback, before or
/// after the call returns, and from any thread.
struct Job {
    tracker: &'static Tracker,
    entry: Entry,
    stack: Stack,
    build: Arc<Build>,
    devices: Vec<Handle>,
    context: Option<Weak<Context>>,
    /// A link has none until the driver has made it.
    program: OnceLock<Weak<Program>>,
    is_adopted: OnceLock<()>,
    has_callback: bool,
    /// Set by the first of the callback and the call's successful return.
    is_half_done: AtomicBool,
}

fn build(tracker: &'static Tracker, call: &mut Call) {
    let Some(job) = call.subject().and_then(|subject| Job::new(tracker, call, subject)) else { return };
    let job = Arc::new(job);
    if call.subject_as().is_some_and(|program: Program| program.latest_build().is_some()) {
        // A driver refuses to build a program again while it has kernels.
        tracker.settle(call);
    }
    std::thread::scope(|scope| {
        if call.entry() != Entry::clCompileProgram
            && job.build.parts.is_ok()
            && call.config.needs_signatures()
        {
            let (build, config) = (&job.build, call.config);
            // The driver is asked first: its callback may wait for the interface, and hold a lock of the driver's.
            build.targets.first().inspect(|target| _ = build.macros(target));
            // Reading the source beside the driver costs the application no time.
            let _ = std::thread::Builder::new().name("clgdb".into()).spawn_scoped(scope, move || {
                // The source is read with its files' names, so a copy must have its name first.
                let first = build.parts.iter().flatten().next();
                first.filter(|part| !part.text.awaits_name()).and_then(|_| build.interface(config))
            });
        }
        let job = job.clone();
        call.precede_build_callback(move |handle| {
            _ = job.adopt(handle).inspect(|it| job.report_if_both_done(*it))
        });
    });
    if call.entry() == Entry::clLinkProgram && call.result() == 0 {
        // A driver may show a failed link's program to the callback, and then destroy it.
        if let Some(program) = job.program.get().and_then(|program| program.alive()) {
            call.thread.registry.disown(program.object(), call.stack);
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
        call.created = Some(program.object()).filter(|_| call.entry() == Entry::clLinkProgram);
        job.publish(program);
        call.process
            .reporter
            .last_run
            .record(&call.config.settings)
            .inspect(|record| add_to_last_run(record, &job.build));
        if job.has_callback && call.code() == cl::CL_SUCCESS {
            job.report_if_both_done(program);
        }
    }
}

/// This never looks for a text's files. Where they are not known, the editor goes by the contents.
fn add_to_last_run(record: &Record, build: &Build) {
    let (Ok(parts), Some(target)) = (&build.parts, build.targets.first()) else { return };
    for part in parts.iter().filter(|part| part.spirv.is_none()) {
        let mut room = ROOM_FOR_BUILDS.saturating_sub(record.size()) as usize / 2;
        let start_of = |string: &Vec<u8>| {
            let kept = &string[..string.len().min(room)];
            room -= kept.len();
            String::from_utf8_lossy(kept).into_owned()
        };
        record.add(&last_run::Entry::Build(last_run::Build {
            strings: part.text.strings.iter().map(start_of).collect(),
            map: part.text.known_map().cloned().unwrap_or_default(),
            options: part.options.clone(),
            headers: part.headers.clone(),
            working_directory: part.working_directory.clone(),
            device: DeviceInfo::clone(&target.device),
        }));
    }
}

impl Job {
    fn new(tracker: &'static Tracker, call: &Call, subject: Object) -> Option<Job> {
        let (Args::clBuildProgram { num_devices, devices, options, pfn_notify, .. }
        | Args::clCompileProgram { num_devices, devices, options, pfn_notify, .. }
        | Args::clLinkProgram { num_devices, devices, options, pfn_notify, .. }) = *call.args()
        else {
            return None;
        };
        let is_link = call.entry() == Entry::clLinkProgram;
        let context = if is_link { subject.cast() } else { subject.context() };
        let mut devices: Vec<Device> =
            devices.items(num_devices).filter_map(|device| call.get(device)).collect();
        if devices.is_empty() {
            devices = context?.devices();
        }
        let parts =
            if is_link { linked_parts(call) } else { own_parts(call, subject.cast()?, exact_text(options)) };
        Some(Job {
            tracker,
            entry: call.entry(),
            stack: call.stack,
            build: Arc::new(Build::new(call.process.log, parts, options.text(), &devices)),
            devices: devices.iter().map(|device| device.handle()).collect(),
            context: context.map(Context::weak),
            program: if is_link { OnceLock::new() } else { subject.cast::<Program>()?.weak().into() },
            is_adopted: OnceLock::new(),
            has_callback: pfn_notify != 0,
            is_half_done: AtomicBool::new(false),
        })
    }

    /// Makes the build the program's, now that the driver has really run it. `linked` is a link's result.
    fn adopt(&self, linked: Handle) -> Option<Program> {
        if self.program.get().is_none() && linked.is_null() {
            return None;
        }
        let program = self.program.get_or_init(|| self.add_linked(linked).weak()).alive()?;
        self.is_adopted.get_or_init(|| program.add_build(self.build.clone()));
        Some(program)
    }

    fn add_linked(&self, handle: Handle) -> Program {
        let context = self.context.and_then(Weak::alive).map(Context::object);
        let describe = |program: Program| program.describe(ProgramOrigin::Linked, None, None);
        self.tracker.process.threads.current().registry.add(
            ObjectKind::Program,
            handle,
            context,
            self.stack,
            describe,
        )
    }

    /// A build that fails after its call has returned success has no error code to show it.
    fn report_if_both_done(&self, program: Program) {
        if self.is_half_done.swap(true, AcqRel) && self.publish(program) == BuildState::Failed {
            self.tracker
                .observers()
                .iter()
                .for_each(|it| it.on_late_build_failure(program, self.entry, self.stack));
        }
    }

    fn publish(&self, program: Program) -> BuildState {
        let Some(origin) = program.origin() else { return BuildState::NotBuilt };
        let status = |device: &Handle| {
            query::value(query::build(program.handle(), *device), cl::CL_PROGRAM_BUILD_STATUS)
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
        let is_read = state == BuildState::Failed || self.tracker.process.config().has_debugger();
        let map = text.as_ref().and_then(|text| if is_read { Some(text.map()) } else { text.known_map() });

        let log = raw_log(program.handle());
        program.publish_build(ProgramDetail {
            origin,
            state,
            source: text.as_ref().map(|text| text.joined()),
            options: self.build.options.clone(),
            log: map.map(|map| clgdb_source_map::rewrite_log(&log, map)).unwrap_or(log),
            map: map.cloned().unwrap_or_default(),
            kernel_names: if state == BuildState::Built { program.shown_kernel_names() } else { Vec::new() },
            interface: self.build.known_interface().as_deref().cloned(),
        });
        state
    }
}

fn own_parts(call: &Call, program: Program, options: String) -> Result<Vec<Part>, Unsupported> {
    let Some(text) = program.text() else {
        // A binary keeps the options that it was built with.
        let is_built_now = program.origin() == Some(ProgramOrigin::Il);
        let with_options =
            |part: Part| if is_built_now { Part { options: options.clone(), ..part } } else { part };
        return Ok(program.inherited_parts()?.into_iter().map(with_options).collect());
    };
    let mut headers = std::collections::BTreeMap::new();
    if let Args::clCompileProgram { num_input_headers, input_headers, header_include_names, .. } =
        *call.args()
    {
        for (header, name) in
            input_headers.items(num_input_headers).zip(header_include_names.pointers(num_input_headers))
        {
            if let Some(text) = call.get(header).and_then(Program::text) {
                // Of equal names, the first counts.
                headers.entry(exact_text(name)).or_insert_with(|| text.exact());
            }
        }
    }
    Ok(vec![Part::compiled_now(text, options, headers)])
}

fn exact_text(string: Ptr<u8>) -> String {
    source_text(string.c_string().unwrap_or_default())
}

/// What the inputs of `clLinkProgram` were compiled from.
pub fn linked_parts(call: &Call) -> Result<Vec<Part>, Unsupported> {
    let Args::clLinkProgram { num_input_programs, input_programs, .. } = *call.args() else {
        return Ok(Vec::new());
    };
    let inputs = input_programs.items(num_input_programs).filter_map(|input| call.get::<Program>(input));
    Ok(inputs.map(|input| input.parts()).collect::<Result<Vec<_>, _>>()?.concat())
}
