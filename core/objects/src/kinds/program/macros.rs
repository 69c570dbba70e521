//! Runs the compiler's probe for predefined macros on a build's device.

use clgdb_api::Handle;
use clgdb_compiler::MacroProbe;
use clgdb_driver::probe::Probe;
use clgdb_driver::{disguise, query};
use clgdb_kernel_abi::Unsupported;
use clgdb_model::program::{Device, Macros, Unit};
use clgdb_model::quirks;
use clgdb_model::settings::Settings;
use opencl_sys as cl;

pub fn ask(settings: &Settings, unit: &Unit, device: Handle, info: &Device) -> Result<Macros, Unsupported> {
    let versions =
        [cl::CL_DRIVER_VERSION, cl::CL_DEVICE_VERSION].map(|name| query::text(query::device(device), name));
    let preamble = disguise::preamble(settings);
    let driver = (info, versions, &preamble, quirks::BUILD_VARIABLES.map(std::env::var_os));
    clgdb_compiler::driver_macros(unit, driver, |MacroProbe { source, options, size }| {
        Probe::build(device, &format!("{preamble}{source}"), options)
            .and_then(|probe| probe.run(&[*size], Some(&[1]), *size))
            .map_err(|failure| failure.to_string())
    })
}
