//! Stops on the host: before a call, around a launch, and after a call that has failed or brought findings.

use clgdb_api::{Args, Entry, Ptr};
use clgdb_model::control::{Event, Failure, LaunchEvent, Trigger};
use clgdb_objects::commands::access;
use clgdb_objects::{Call, Config, Phase, Stage, StopReasons, stop};
use glob::{MatchOptions, Pattern};
use opencl_sys::CL_SUCCESS;

pub fn stages() -> Vec<Stage> {
    let has = |config: &Config, test: &dyn Fn(&Trigger) -> bool| !config.breakpoints(test).is_empty();
    vec![
        Stage::new(
            Phase::Intervene,
            move |entry, config| has(config, &|it| breaks_before(it, entry)),
            before_call,
        ),
        Stage::new(
            Phase::Stop,
            move |entry, config| entry.is_launch() && has(config, &|it| matches!(it, Trigger::Launch { .. })),
            around_launch,
        ),
    ]
}

fn glob_matches(glob: &str, text: &str) -> bool {
    let any_case = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
    Pattern::new(glob).is_ok_and(|pattern| pattern.matches_with(text, any_case))
}

fn breaks_before(trigger: &Trigger, entry: Entry) -> bool {
    matches!(trigger, Trigger::Call { glob, .. } if glob_matches(glob, entry.name()))
}

fn before_call(call: &mut Call) {
    let numbers = call.config.breakpoints(|trigger| match trigger {
        Trigger::Call { on: Some(id), .. } if !access::objects(call).contains(id) => false,
        _ => breaks_before(trigger, call.entry()),
    });
    if !numbers.is_empty() {
        call.stop(Event::BeforeCall(call.describe()), numbers);
    }
}

fn around_launch(call: &mut Call) {
    let (queue, dimensions, global, local) = match *call.args() {
        Args::clEnqueueNDRangeKernel { queue, work_dim, global_work_size, local_work_size, .. } => {
            (queue, work_dim.min(3), global_work_size, local_work_size)
        }
        Args::clEnqueueTask { queue, .. } => (queue, 1, Ptr::from(&1), Ptr::from(&1)),
        _ => return,
    };
    let Some(kernel) = call.launched_kernel() else { return };
    let sizes = |sizes: Ptr<usize>| sizes.items(dimensions).map(|size| size as u64).collect();
    let mut launch = LaunchEvent {
        call: call.describe(),
        kernel: kernel.id(),
        name: kernel.name().into(),
        number: kernel.launch_count() + 1,
        global_size: sizes(global),
        local_size: sizes(local),
        finished: false,
    };
    let [before, after] = [false, true].map(|wanted| {
        call.config.breakpoints(|trigger| {
            matches!(trigger, Trigger::Launch { glob, after } if *after == wanted && glob_matches(glob, &launch.name))
        })
    });
    if !before.is_empty() {
        call.stop(Event::Launch(launch.clone()), before);
    }
    if !after.is_empty() && call.succeeds() {
        // A launch that may depend on what the program has yet to do cannot be waited for.
        launch.finished = !call.process.queues.any_unset_user_event()
            && clgdb_driver::run(Args::clFinish { queue }).is_ok();
        launch.call = call.describe();
        call.stop(Event::Launch(launch), after);
    }
}

fn breaks_on_failure(trigger: &Trigger, failure: &Failure, is_probing: bool) -> bool {
    let Trigger::Error { globs } = trigger else { return false };
    let names = [&failure.name, &failure.code.to_string(), &failure.function];
    let is_named = |glob: &String| names.iter().any(|name| glob_matches(glob, name));
    if globs.is_empty() { !is_probing } else { globs.iter().any(is_named) }
}

/// Explains a call that failed, and stops for that, for the findings that the call brought, or to end a step.
#[cold]
pub fn after_call(call: &mut Call) {
    let failed = call.code() != CL_SUCCESS;
    let is_probing = failed && clgdb_host_checks::explain_failure(call);
    let StopReasons { findings, failed_command, stepped_off, .. } = std::mem::take(call.stop_reasons());
    let config = call.process.config();
    if !config.has_debugger() {
        return;
    }
    let own = failed.then(|| stop::failure(call.entry(), call.code()));
    let is_probing = is_probing && failed_command.is_none();
    let error = failed_command.or(own.clone());
    let numbers = config.breakpoints(|trigger| {
        error.iter().chain(&own).any(|error| breaks_on_failure(trigger, error, is_probing))
            || findings.iter().any(|reported| reported.meets(trigger))
    });
    if numbers.is_empty() {
        findings.iter().for_each(|reported| call.process.reporter.show_under_debugger(reported));
        return stepped_off.into_iter().for_each(|launch| call.stop(Event::LaunchEnded(launch), Vec::new()));
    }
    let findings = findings.into_iter().map(|reported| reported.finding).collect();
    call.stop(Event::AfterCall { call: call.describe(), error, findings }, numbers);
}
