//! Gets a kernel rewritten so that it checks itself on the real device.

use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::device::Twin;
use clgdb_model::finding::Checks;
use clgdb_model::program::ProgramSource;

/// The twin of `kernel`, with as many of `checks` as a device can do. The units need the driver's macros.
pub fn rewrite_for_device(
    _source: &ProgramSource,
    kernel: &str,
    _checks: Checks,
) -> Result<Twin, Unsupported> {
    Err(Unsupported::new(format!("{kernel} cannot be rewritten for the device")))
}
