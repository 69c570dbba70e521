//! Launches that reach the device without passing the launch stage: from a command buffer that is not
//! replayed, or through an unknown extension function.

use std::sync::atomic::Ordering::Relaxed;

use clgdb_files::tally::Counter;
use clgdb_model::finding::{Finding, Kind, Severity};

use crate::config::Wishes;
use crate::process::tally;
use crate::registry::Object;

/// Numbers such a launch. Gives the kernel's name if the launch should have been checked, and the caller
/// must then count it.
pub fn count_device_launch(kernel: &Object, wishes: &Wishes) -> Option<&'static str> {
    let name = kernel.kernel()?.name;
    let number = name.launches.fetch_add(1, Relaxed) + 1;
    let is_selected = wishes.settings.selects(name.text, number);
    if is_selected && wishes.settings.narrows_launches() {
        tally().add(Counter::ChosenLaunches, 1);
    }
    if is_selected && wishes.settings.uses_engine() {
        return Some(name.text);
    }
    tally().add(Counter::DeviceLaunches, 1);
    None
}

/// The device will use its own copy of the program's variables, so later launches must do so too. If it is
/// too late for that, the error is the finding about `user`.
pub fn keep_variables_on_device(program: &Object, user: &str) -> Result<(), Box<Finding>> {
    let Some(build) = program.program().and_then(|program| program.latest_build()) else { return Ok(()) };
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
