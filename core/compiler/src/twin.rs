//! Gets a kernel rewritten so that it checks itself on the real device.

use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::device::Twin;
use clgdb_kernel_abi::device::races::Premises;
use clgdb_model::finding::Checks;
use clgdb_model::program::ProgramSource;
use clgdb_model::quirks::Quirk;

use crate::front_end::FrontEnd;
use crate::options::{Options, default_standard};
use crate::request::{Target, Translation};

/// The program as its twins are made from it. The engine's front end may refuse it, as for inline assembly.
pub fn front_end_for_device(source: &ProgramSource) -> Result<FrontEnd, Unsupported> {
    front_end(source)
}

/// The twin of `kernel`, with as many of `checks` as a device can do. The units need the driver's macros.
pub fn rewrite_for_device(
    source: &ProgramSource,
    kernel: &str,
    checks: Checks,
    premises: &Premises,
) -> Result<Twin, Unsupported> {
    let (device, front_end) = (&source.device, front_end_for_device(source)?);
    let signature = front_end.interface.kernels.iter().find(|signature| signature.name == kernel);
    let missing = || Unsupported::new(format!("the program's source has no kernel {kernel}"));
    let (options, standard) = dialect(source)?;
    front_end.translate(Translation {
        kernel: signature.ok_or_else(missing)?.clone(),
        checks,
        premises: premises.clone(),
        device: device.clone(),
        standard,
        options,
        extensions: device.extensions.iter().filter(|name| source.mentions(name)).cloned().collect(),
        forbids_contraction: source.mentions("FP_CONTRACT OFF"),
    })
}

/// An include file that the units do not carry can also have inline PTX.
fn front_end(source: &ProgramSource) -> Result<FrontEnd, Unsupported> {
    if source.has_spirv() {
        return Err(Unsupported::new("its program is SPIR-V, which only the engine checks"));
    }
    let takes_ptx = Quirk::TakesPtx.affects(&source.device);
    if takes_ptx && source.mentions("asm") {
        return FrontEnd::for_target(source, Target::Ptx);
    }
    match FrontEnd::for_target(source, Target::Spir) {
        Err(refusal) if takes_ptx && refusal.rejection().is_some() => {
            FrontEnd::for_target(source, Target::Ptx)
        }
        outcome => outcome,
    }
}

/// The twin's options and language version. It is one unit, so it takes those of the unit in the newest version.
fn dialect(source: &ProgramSource) -> Result<(Vec<String>, u32), Unsupported> {
    let mut newest = (Vec::new(), 0);
    for unit in &source.units {
        let options = Options::parse(&unit.options)?;
        let usual = || default_standard(&unit.macros).unwrap_or(source.device.c_version.min(120));
        let standard = options.standard.unwrap_or_else(usual);
        if standard > newest.1 {
            newest = (options.for_twin().cloned().collect(), standard);
        }
    }
    Ok(newest)
}
