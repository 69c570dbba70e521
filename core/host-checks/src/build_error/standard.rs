//! Finds out whether a build failed for its version of OpenCL C.

use clgdb_driver::query;
use clgdb_model::text::joined;
use clgdb_objects::Device;
use clgdb_objects::kinds::program::build::{Build, Part};
use opencl_sys as cl;

const OPTION: &str = "-cl-std=";
/// What a build without the option gets.
const DEFAULT: &str = "CL1.2";

fn asked_for(options: &str) -> Option<&str> {
    options.split_whitespace().filter_map(|word| word.strip_prefix(OPTION)).next_back()
}

/// The values of the option that a device says it takes.
fn offered(device: Device) -> Vec<String> {
    let Some(description) = device.info() else { return Vec::new() };
    let name = |major, minor| format!("CL{major}.{minor}");
    if description.version < 300 {
        let older = [110, 120, 200].into_iter().filter(|version| *version <= description.c_version);
        return older.map(|version| name(version / 100, version / 10 % 10)).collect();
    }
    // Each is a version and a name of 64 bytes.
    let listed =
        query::list::<[u32; 17]>(query::device(device.handle()), cl::CL_DEVICE_OPENCL_C_ALL_VERSIONS);
    listed.iter().map(|[version, ..]| name(version >> 22, version >> 12 & 0x3ff)).collect()
}

/// Says that the options ask for a version that the device does not have, if they do.
pub fn unsupported(device: Device, options: &str) -> Option<String> {
    let asked = asked_for(options).filter(|asked| !asked.to_ascii_uppercase().starts_with("CLC++"))?;
    let offered = offered(device);
    let is_lacking = !offered.is_empty() && !offered.iter().any(|name| name.eq_ignore_ascii_case(asked));
    is_lacking
        .then(|| format!("the device does not support {OPTION}{asked}, only {}", joined(&offered, ", ")))
}

/// It is established by compiling the source with clang under other versions.
pub fn cause(build: &Build, devices: &[Device]) -> Option<String> {
    let target = build.targets.first()?;
    let device = *devices.iter().find(|device| device.id() == target.id)?;
    let (asked, offered) = (asked_for(&build.options), offered(device));
    let in_force = asked.unwrap_or(DEFAULT).to_ascii_uppercase();
    let mut others = ["CL1.2", "CL3.0", "CL2.0"];
    others.sort_by_key(|other| !offered.iter().any(|name| name == other));
    let working = others.into_iter().find(|other| *other != in_force && compiles(build, other));
    let Some(working) = working.filter(|_| !compiles(build, &in_force)) else {
        return unsupported(device, &build.options);
    };
    let present = asked
        .map_or("the default is OpenCL C 1.2".into(), |asked| format!("the options have {OPTION}{asked}"));
    Some(match offered.iter().any(|name| name == working) {
        true => format!("the source compiles with {OPTION}{working}, but {present}"),
        false => format!(
            "the source compiles with {OPTION}{working}, but the device supports only {}",
            joined(&offered, ", ")
        ),
    })
}

fn compiles(build: &Build, standard: &str) -> bool {
    let (Ok([part]), Some(target)) = (build.parts.as_deref(), build.targets.first()) else { return false };
    let options = format!("{} {OPTION}{standard}", part.options);
    let trial = build.trial(Part { options, ..part.clone() }, target);
    trial.on_engine(&trial.targets[0]).is_ok_and(|program| program.interface().is_ok())
}
