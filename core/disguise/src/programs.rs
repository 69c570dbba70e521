//! `--dump`, `--replace` and `--build-options`: shows the user what the application builds, and builds something else.

use clgdb_api::{Args, Entry, PtrMut};
use clgdb_driver::{self as driver, query};
use clgdb_objects::kinds::program::overrides;
use clgdb_objects::{Call, Config, Phase, Program, Stage};
use opencl_sys as cl;

pub fn stages() -> [Stage; 2] {
    let creates = |entry, config: &Config| {
        entry == Entry::clCreateProgramWithSource
            && (config.settings.dump.is_some() || config.settings.replace.is_some())
    };
    let builds = |entry, config: &Config| {
        matches!(entry, Entry::clBuildProgram | Entry::clCompileProgram)
            && (config.settings.dump.is_some() || config.settings.build_options.is_some())
    };
    [Stage::new(Phase::Disguise, creates, create), Stage::new(Phase::Disguise, builds, build)]
}

fn create(call: &mut Call) {
    let Some(source) = call.given_source() else { return };
    overrides::dump_source(call.process.log, &call.config.settings, &source);
    if let Some(text) = overrides::replacement(call.process.log, &call.config.settings, &source) {
        call.proceed_with_source(text);
    }
}

fn build(call: &mut Call) {
    let (mut args, settings) = (*call.args(), &call.config.settings);
    let (Args::clBuildProgram { options, .. } | Args::clCompileProgram { options, .. }) = &mut args else {
        return;
    };
    let mut all = options.c_string().unwrap_or_default().to_vec();
    all.extend(
        settings
            .build_options
            .iter()
            .flat_map(|more| [b" ".to_vec(), clgdb_model::program::source_bytes(more)].concat()),
    );
    let terminated = [&all[..], b"\0"].concat();
    if settings.build_options.is_some() {
        *options = terminated[..].into();
    }
    call.with_args(args, |call| call.proceed());
    let Some((folder, program)) = settings.dump.as_ref().zip(call.subject_as::<Program>()) else { return };
    let Some(source) = program.text().map(|text| text.strings.concat()) else { return };
    let save = |ending: &str, bytes: &[u8]| overrides::dump(call.process.log, folder, &source, ending, bytes);
    save(".options", &all);
    // With a callback, the build may not have ended.
    if call.code() == cl::CL_SUCCESS && call.word("pfn_notify") == Some(0) {
        for (index, binary) in binaries(program).iter().enumerate().filter(|(_, binary)| !binary.is_empty()) {
            save(&format!("-{index}.bin"), binary);
        }
    }
}

fn binaries(program: Program) -> Vec<Vec<u8>> {
    let sizes = query::list::<usize>(query::program(program.handle()), cl::CL_PROGRAM_BINARY_SIZES);
    let mut binaries: Vec<_> = sizes.into_iter().map(|size| vec![0; size]).collect();
    let mut places: Vec<_> =
        binaries.iter_mut().map(|it| if it.is_empty() { 0 } else { it.as_mut_ptr() as usize }).collect();
    let asked = driver::run(Args::clGetProgramInfo {
        program: program.handle(),
        param_name: cl::CL_PROGRAM_BINARIES as usize,
        param_value_size: size_of_val(&places[..]),
        param_value: PtrMut::from(&mut places[..]).cast(),
        param_value_size_ret: PtrMut::NULL,
    });
    asked.map(|()| binaries).unwrap_or_default()
}
