//! Turns a twin's log into findings, and counts its launches by what became of them.

use clgdb_api::names::error_name;
use clgdb_files::tally::Counter;
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::device::{Details, Fault as LoggedFault};
use clgdb_model::finding::{CheckedOn, Checks, Finding, Kind, Related};
use clgdb_model::text::joined;
use clgdb_objects::Process;

use super::causes;
use super::doubts::{self, Doubt, known_finding};
use super::launched::TwinLaunch;
use super::opinion::{self, Opinion};
use super::twin::{BuiltTwin, is_same_finding};
use crate::verdict;

#[derive(Clone, Copy)]
pub enum Fate {
    Ended,
    /// The program is ending first.
    Pending,
    Cancelled,
    /// With its event's status.
    Failed(i32),
    /// The driver has failed the read of its log with this code.
    Unread(i32),
}

/// `faults` are those of the log that `launches` shared. `fate` is asked about each by its index.
pub fn report(
    process: &Process,
    twin: &BuiltTwin,
    launches: &[TwinLaunch],
    faults: &[LoggedFault],
    fate: impl Fn(usize) -> Fate,
) {
    let faults = &causes::without_consequences(&twin.code, faults);
    for (finding, launch) in findings(process, twin, launches, faults) {
        let finding = launch.in_engines_words(finding);
        match &launch.case {
            Some(case) => case.add(finding),
            None => twin.report(process, finding, launch.stack),
        }
    }
    let mut doubts = doubts::all(process, twin, launches, faults);
    for (index, launch) in launches.iter().enumerate() {
        if let Some(Opinion::Asked(answer)) = &launch.opinion {
            let doubled = std::mem::take(&mut answer.lock().doubled);
            let missed = doubled.into_iter().filter(|finding| !twin.has_reported(finding));
            missed.for_each(|finding| process.reporter.record_and_show(finding, launch.stack));
        }
        let context = || launch.context(twin);
        let unchecked = |what: &str, code| {
            let reason = Unsupported::new(format!("{what} ({})", error_name(code)));
            (Counter::UncheckedLaunches, verdict::unchecked(&context(), &reason))
        };
        let (counter, finding) = match fate(index) {
            Fate::Ended => {
                let so_far = doubts.partition_point(|doubt| doubt.launch <= index);
                count_checked(process, twin, launch, &mut doubts[..so_far]);
                continue;
            }
            Fate::Pending => (Counter::AbandonedLaunches, verdict::abandoned(&context())),
            Fate::Cancelled => (Counter::CancelledLaunches, verdict::cancelled(&context())),
            Fate::Failed(status) => unchecked("its launch failed", status),
            Fate::Unread(code) => unchecked("the driver could not read what it found", code),
        };
        process.tally.add(counter, 1);
        process.reporter.record_and_show(launch.complete(finding), launch.stack);
    }
}

fn count_checked(process: &Process, twin: &BuiltTwin, launch: &TwinLaunch, doubts: &mut [Doubt]) {
    process.tally.add(Counter::TwinLaunches, 1);
    process
        .reporter
        .note_checked(&twin.signature.name, if launch.is_judged() { Checks::NONE } else { twin.lacking });
    let hidden = twin.code.hides_overflow.then_some(Kind::Overflow);
    let unjudged =
        launch.lacking.kinds().chain(doubts.iter().map(|it| it.kind)).filter(|_| !launch.is_judged());
    let missed: Checks = unjudged.chain(hidden).collect();
    if missed != Checks::NONE {
        process.tally.add_partly_checked(1, missed);
    }
    if launch.is_judged() {
        return process.tally.add(Counter::SecondOpinions, 1);
    }
    doubts.iter_mut().for_each(|doubt| doubt.report_once(process, twin, launch));
    // The summary names these checks. A finding would fail the run, which not even their own warnings do.
    if verdict::only_warn(launch.lacking) {
        return;
    }
    let reason = match &launch.opinion {
        None => None,
        Some(Opinion::Asked(answer)) => answer.lock().shortfall.clone(),
        Some(Opinion::Refused(reason)) => Some(reason.clone()),
        Some(Opinion::TooCostly) => Some(opinion::over_budget(process.config().settings.engine_budget)),
    };
    // Reporting takes longer than a small launch, so the repeats are only counted in the summary.
    if let Some(reason) = reason.filter(|reason| twin.reported_lacks.lock().insert(reason.to_string())) {
        let finding = lack_of_checks(twin, launch, &reason);
        process.reporter.record_and_show(launch.complete(finding), launch.stack);
    }
}

fn lack_of_checks(twin: &BuiltTwin, launch: &TwinLaunch, reason: &Unsupported) -> Finding {
    let (own, gaps) = (joined(twin.code.checks.kinds(), ","), &twin.code.gaps);
    let predicate = match gaps.first() {
        Some(gap) => format!("has {}, which the device cannot check, and {reason}", gap.what),
        None => {
            let lacking = joined(launch.lacking.kinds(), ", ");
            format!("was not checked for {lacking}: only the engine can do that, and {reason}")
        }
    };
    let obstacle = launch.no_shadow.as_ref().map(Unsupported::to_string).or(twin.code.races.obstacle.clone());
    let obstacle =
        obstacle.map(|obstacle| format!("; the device does not look for its races, since {obstacle}"));
    let label = |what| format!("the device does not check {what}");
    let related = gaps.iter().take(3).filter(|gap| gap.location.is_some());
    Finding {
        related: related
            .map(|gap| Related { label: label(&gap.what), location: gap.location.clone(), stack: Vec::new() })
            .collect(),
        help: (gaps.is_empty() && twin.code.checks != Checks::NONE)
            .then(|| format!("`--check host,{own}` asks only for what the device checks")),
        ..verdict::about(&launch.context(twin), &(predicate + &obstacle.unwrap_or_default()))
    }
}

/// As on the engine, the faults of one kind on one line are one finding, and so are all divergent barriers, and
/// all NaNs.
fn findings<'a>(
    process: &Process,
    twin: &BuiltTwin,
    launches: &'a [TwinLaunch],
    faults: &[LoggedFault],
) -> Vec<(Finding, &'a TwinLaunch)> {
    let mut faults: Vec<_> = faults.iter().collect();
    faults.retain(|it| !matches!(it.details, Details::PossibleRace | Details::BadValue { used: None, .. }));
    faults.sort_by_key(|fault| (fault.launch, fault.slot, fault.path));
    let mut found: Vec<(Finding, &TwinLaunch)> = Vec::new();
    for fault in faults {
        // An unchecked write, as from inline assembly, may have hit the log. The fault is still reported.
        let Some(launch) = launches.get(fault.launch as usize).or(launches.first()) else { continue };
        // The engine's word on a bad value is the last.
        let is_engines = |first: &Finding| {
            first.kernel.as_ref().is_some_and(|it| it.checked_on == Some(CheckedOn::Engine))
        };
        let is_settled = match launch.bad_value(twin, fault) {
            Some(value) => launch.is_judged() || known_finding(process, twin, &value).is_some_and(is_engines),
            None => launch.is_judged() && matches!(fault.details, Details::Overflow { .. }),
        };
        if is_settled {
            continue;
        }
        let mut finding = launch.finding(twin, fault);
        clgdb_model::quotes::add(&mut finding, twin.original.source());
        match found.iter_mut().find(|(first, _)| is_same_finding(first, &finding)) {
            Some((first, _)) => first.count += finding.count,
            None => found.push((finding, launch)),
        }
    }
    found
}
