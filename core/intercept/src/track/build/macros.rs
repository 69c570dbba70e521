//! Runs the engine's probe for predefined macros on a build's device.

use clgdb_engine::{MacroProbe, Unsupported};
use clgdb_model::program::{Macros, Unit};
use opencl_sys as cl;

use super::Target;
use crate::driver::probe::Probe;
use crate::driver::query;
use crate::{config, disguise, registry};

/// The variables through which drivers take more build options, or another processor to compile for.
const VARIABLES: [&str; 7] = [
    "AMD_OCL_BUILD_OPTIONS",
    "AMD_OCL_BUILD_OPTIONS_APPEND",
    "CLOVER_EXTRA_BUILD_OPTIONS",
    "OCLGRIND_BUILD_OPTIONS",
    "POCL_EXTRA_BUILD_FLAGS",
    "POCL_KERNELLIB_NAME",
    "POCL_LLVM_CPU_NAME",
];

pub fn ask(unit: &Unit, target: &Target) -> Result<Macros, Unsupported> {
    // A sub-device has its parent's compiler, and may have been released.
    let lineage = std::iter::successors(registry::by_id(target.id), |device| device.keeper());
    let device = lineage.filter(|object| object.device().is_some()).last();
    let device = device.ok_or(Unsupported("clgdb no longer knows its program's device".into()))?.handle();
    let versions =
        [cl::CL_DRIVER_VERSION, cl::CL_DEVICE_VERSION].map(|name| query::text(query::device(device), name));
    let preamble = disguise::source::preamble(&config::current().settings);
    let driver = (&target.device, versions, &preamble, VARIABLES.map(std::env::var_os));
    clgdb_engine::driver_macros(unit, driver, |MacroProbe { source, options, size }| {
        Probe::build(device, &format!("{preamble}{source}"), options)
            .and_then(|probe| probe.run(&[*size], Some(&[1]), *size))
            .map_err(|failure| failure.to_string())
    })
}
