//! `cl reload`, and `--replace` for a binary: builds the programs whose files the user has edited, and has later launches use them.

use std::sync::Arc;

use clgdb_api::names::error_name;
use clgdb_api::{Args, Entry, Handle};
use clgdb_driver::{self as driver, Owned, query};
use clgdb_model::finding::Location;
use clgdb_model::object::ObjectId;
use clgdb_model::program::{Unit, source_bytes};
use clgdb_objects::kinds::program::build::Build;
use clgdb_objects::kinds::program::text::Text;
use clgdb_objects::{Call, Config, Phase, Program, Stage};
use opencl_sys as cl;
use parking_lot::Mutex;

use crate::kernel_copy;

/// The driver's build of a program that the engine knows.
pub fn build_on(
    context: Handle,
    devices: &[Handle],
    program: &clgdb_runtime::Program,
) -> Result<Owned, String> {
    let failure = |code| format!("the driver did not build it ({})", error_name(code));
    let (built, options) = match &program.source().units[..] {
        [Unit { spirv: Some(spirv), options, .. }] => {
            (driver::create_spirv_program(context, spirv), options.clone())
        }
        _ => {
            let (text, options) = clgdb_replay::one_text(program)?;
            (driver::create_program(context, source_bytes(&text)), options)
        }
    };
    let built = built.map_err(failure)?;
    for device in devices {
        driver::build_program(built.handle(), *device, &source_bytes(&options)).map_err(|code| {
            let log = query::text(query::build(built.handle(), *device), cl::CL_PROGRAM_BUILD_LOG);
            format!("{}\n{}", failure(code), log.trim_end())
        })?;
    }
    Ok(built)
}

/// The texts that the user has edited and reloaded. The application may still have the old ones, and build them again.
#[derive(Default)]
pub struct Reloads(Mutex<Vec<Arc<Text>>>);

impl Reloads {
    /// Gives the programs, and where the line `at` has moved to. After an error nothing has changed.
    pub fn reload(
        &self,
        programs: impl Iterator<Item = Program>,
        config: &Config,
        at: Option<&Location>,
    ) -> Result<(Vec<ObjectId>, Option<Location>), String> {
        let (mut rebuilt, mut moved, mut texts) = (Vec::new(), None, Vec::new());
        for program in programs {
            let Some(old) = program.latest_build() else { continue };
            let failed = |why: String| format!("{} stays as it was: {why}", program.id());
            if let Some(new) = old.edited().map_err(failed)? {
                rebuilt.push((program, finish(program, &old, new).map_err(failed)?));
                moved = moved.or_else(|| old.parts.iter().flatten().find_map(|part| part.text.moved(at?)));
                texts.extend(old.parts.iter().flatten().map(|part| part.text.clone()));
            }
        }
        let ids = rebuilt.iter().map(|(program, _)| program.id()).collect();
        rebuilt.into_iter().for_each(|(program, build)| program.reload(build, config));
        self.0.lock().extend(texts);
        Ok((ids, moved))
    }

    pub fn stages(&'static self) -> [Stage; 4] {
        let in_debugger = |wanted| move |entry, config: &Config| entry == wanted && config.has_debugger();
        let launches = |entry: Entry, config: &Config| {
            entry.is_launch() && (config.has_debugger() || config.settings.changes_programs())
        };
        let overrides =
            |entry, config: &Config| entry == Entry::clBuildProgram && config.settings.changes_programs();
        [
            Stage::new(Phase::Wrap, in_debugger(Entry::clCreateProgramWithSource), |call| {
                self.keep_edits_in_new_program(call)
            }),
            Stage::new(Phase::Wrap, in_debugger(Entry::clBuildProgram), |call| {
                self.keep_edits_in_new_build(call)
            }),
            Stage::new(Phase::Watch, overrides, override_binary),
            Stage::new(Phase::Driver, launches, substitute),
        ]
    }

    fn keep_edits_in_new_program(&self, call: &mut Call) {
        let texts = self.0.lock().clone();
        let Some(source) = (!texts.is_empty()).then(|| call.given_source()).flatten() else { return };
        let old = texts.iter().rfind(|text| text.strings.concat() == source);
        if let Some(edited) = old.and_then(|text| text.edited().ok()?) {
            call.proceed_with_source(edited.strings.concat());
        }
    }

    fn keep_edits_in_new_build(&self, call: &mut Call) {
        let is_reloaded = |it: &Program| it.latest_build().is_some_and(|build| build.substitute.is_some());
        let Some(program) = call.subject_as().filter(is_reloaded) else { return };
        if !self.0.lock().is_empty()
            && call.succeeds()
            && let Err(why) = self.reload([program].into_iter(), call.config, None)
        {
            call.process.log.warn(&format!("the application has built its old source again, and {why}"));
        }
    }
}

/// An application that caches its binaries gives no source for `--dump` and `--replace` to act on.
fn override_binary(call: &mut Call) {
    let program = call.subject_as().filter(|program: &Program| program.text().is_none());
    let Some((program, old)) =
        program.filter(|_| call.succeeds()).and_then(|it| Some((it, it.latest_build()?)))
    else {
        return;
    };
    let new = old.overridden(&call.config.settings).map(|new| finish(program, &old, new));
    match old.parts.as_ref().map_err(|why| why.to_string()).and(new.transpose()) {
        Ok(new) => new.into_iter().for_each(|new| program.reload(new, call.config)),
        Err(why) => call.process.log.warn_once(
            &why,
            &format!("--dump, --replace and --build-options do not act on {}: {why}", program.id()),
        ),
    }
}

fn finish(program: Program, old: &Build, mut new: Build) -> Result<Build, String> {
    let compiled = |build: &Build| {
        let compiled = build
            .on_engine(build.targets.first().ok_or("it was built for no device")?)
            .map_err(|why| why.message)?;
        compiled.interface().map(|interface| (compiled, interface)).map_err(|why| why.message)
    };
    let ((_, before), (compiled, after)) = (compiled(old)?, compiled(&new)?);
    if before.has_program_variables || after.has_program_variables {
        return Err("it has variables in global memory, which would lose their values".into());
    }
    for kernel in &before.kernels {
        let types = |kernel: &clgdb_model::program::KernelSignature| {
            kernel.parameters.iter().map(|it| it.kind.clone()).collect::<Vec<_>>()
        };
        if after.kernel(&kernel.name).is_none_or(|new| {
            types(new) != types(kernel) || new.required_group_size != kernel.required_group_size
        }) {
            return Err(format!(
                "the application launches {} with its old parameters and group size, so those must stay",
                kernel.name
            ));
        }
    }
    let context = program.context().ok_or("its context is gone")?;
    let devices = context
        .devices()
        .into_iter()
        .filter(|device| new.targets.iter().any(|target| target.id == device.id()));
    new.substitute = Some(build_on(
        context.handle(),
        &devices.map(|device| device.handle()).collect::<Vec<_>>(),
        &compiled,
    )?);
    Ok(new)
}

/// Gives the driver a kernel of the new build in place of the application's.
fn substitute(call: &mut Call) {
    let Some(original) = call.launched_kernel() else { return };
    let Some(build) = original.program().and_then(Program::latest_build) else { return };
    let Some(program) = &build.substitute else { return };
    let Some((arguments, indirect)) =
        original.state().map(|it| (it.arguments.clone(), it.indirect_pointers.clone()))
    else {
        return;
    };
    match kernel_copy::make(program.handle(), original.name(), &arguments, &indirect) {
        Ok(copy) => {
            let mut args = *call.args();
            if let Args::clEnqueueNDRangeKernel { kernel, .. } | Args::clEnqueueTask { kernel, .. } =
                &mut args
            {
                *kernel = copy.handle();
            }
            call.with_args(args, |call| call.call_driver());
        }
        Err(code) => call.finish_with(code),
    }
}
