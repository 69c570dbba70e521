//! Launches that reach the device without passing the launch stage: from a command buffer that is not
//! replayed, or through an unknown extension function.

use clgdb_files::tally::Counter;
use clgdb_model::finding::{Finding, Kind, Severity};
use clgdb_objects::{Config, Kernel, Process, Program};

pub use crate::verdict::count_unchecked;

/// Numbers such a launch. Tells whether the launch should have been checked, and the caller must then count it.
pub fn count_device_launch(process: &Process, kernel: Kernel, Config { settings, .. }: &Config) -> bool {
    let is_selected = settings.selects(kernel.name(), kernel.count_launch());
    if is_selected && settings.narrows_launches() {
        process.tally.add(Counter::ChosenLaunches, 1);
    }
    let is_missed = is_selected && settings.uses_engine();
    process.tally.add(Counter::DeviceLaunches, (!is_missed).into());
    is_missed
}

/// The device will use its own copy of the program's variables, so later launches must do so too. If it is
/// too late for that, the error is the finding about `user`.
pub fn keep_variables_on_device(program: Program, user: &str) -> Result<(), Box<Finding>> {
    let Some(build) = program.latest_build() else { return Ok(()) };
    let on_engine = build.targets.iter().filter(|target| *target.lives_on_engine.get_or_init(|| false));
    if on_engine.count() == 0 {
        return Ok(());
    }
    let message = format!(
        "{user} needs the variables of {} on the device, which does not have the values that earlier launches left in them",
        program.id()
    );
    let help = Some("leave all of this program's kernels to the device, with --check host".into());
    Err(Finding { severity: Severity::Error, help, ..Finding::new(Kind::Unsupported, message) }.into())
}
