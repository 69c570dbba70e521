//! Stops on the host before a launch is enqueued, or when it has finished.

use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Args, Entry, Ptr};
use clgdb_model::control::{Event, LaunchEvent, Trigger};

use super::{matching, stop};
use crate::call::Call;
use crate::driver;
use crate::stages::Stage;
use crate::track::commands;

pub const STAGE: Stage = Stage {
    watches: |entry, wishes| {
        matches!(entry, Entry::clEnqueueNDRangeKernel | Entry::clEnqueueTask)
            && !matching(wishes, |trigger| matches!(trigger, Trigger::Launch { .. })).is_empty()
    },
    run,
};

fn run(call: &mut Call) {
    let (queue, kernel, dimensions, global, local) = match *call.args {
        Args::clEnqueueNDRangeKernel {
            queue, kernel, work_dim, global_work_size, local_work_size, ..
        } => (queue, kernel, work_dim.min(3), global_work_size, local_work_size),
        Args::clEnqueueTask { queue, kernel, .. } => (queue, kernel, 1, Ptr::from(&1), Ptr::from(&1)),
        _ => return,
    };
    let Some(kernel) = call.object(kernel) else { return };
    let Some(name) = kernel.kernel().map(|state| state.name) else { return };
    let sizes = |sizes: Ptr<usize>| sizes.items(dimensions).map(|size| size as u64).collect();
    let mut launch = LaunchEvent {
        call: call.describe(),
        kernel: kernel.id(),
        name: name.text.to_string(),
        number: name.launches.load(Relaxed) + 1,
        global_size: sizes(global),
        local_size: sizes(local),
        finished: false,
    };
    let [before, after] = [false, true].map(|wanted| {
        matching(call.config, |trigger| {
            matches!(trigger, Trigger::Launch { glob, after } if *after == wanted && super::glob_matches(glob, &launch.name))
        })
    });
    if !before.is_empty() {
        stop(Event::Launch(launch.clone()), before, call.stack);
    }
    if !after.is_empty() && call.succeeds() {
        // A launch that may depend on what the program has yet to do cannot be waited for.
        launch.finished = !commands::any_unset_user_event() && driver::run(Args::clFinish { queue }).is_ok();
        launch.call = call.describe();
        stop(Event::Launch(launch), after, call.stack);
    }
}
