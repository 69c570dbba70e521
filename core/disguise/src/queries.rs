//! Answers the application's queries as the disguised device would.

use clgdb_api::Entry::{clGetDeviceInfo, clGetPlatformInfo, clGetProgramInfo};
use clgdb_driver::disguise;
use clgdb_objects::{Call, Phase, Program, Stage};
use opencl_sys::CL_PROGRAM_SOURCE;

pub fn stage() -> Stage {
    Stage::new(
        Phase::Disguise,
        |entry, config| {
            matches!(entry, clGetPlatformInfo | clGetDeviceInfo | clGetProgramInfo)
                && disguise::is_on(&config.settings)
        },
        |call| _ = answer(call).inspect(|answer| call.answer_query(answer)),
    )
}

fn answer(call: &Call) -> Option<Vec<u8>> {
    match call.subject_as::<Program>() {
        // The driver's copy starts with the disguise's macros.
        Some(program) if call.word("param_name")? as u32 == CL_PROGRAM_SOURCE => {
            Some([program.text()?.strings.concat(), vec![0]].concat())
        }
        _ => disguise::answer(&call.config.settings, call.args()),
    }
}
