//! Turns a twin's log into findings, and counts its launches by what became of them.

use std::sync::Arc;

use clgdb_api::names::error_name;
use clgdb_files::tally::Counter;
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::device::races::PIXEL_BYTES;
use clgdb_kernel_abi::device::{Details, Fault as LoggedFault, Object};
use clgdb_kernel_abi::manifest::Action;
use clgdb_model::finding::{CheckedOn, Checks, Finding, KernelContext, Kind, Related};
use clgdb_model::launch::NdRange;
use clgdb_model::program::Access;
use clgdb_model::text::joined;
use clgdb_objects::stack::python::Traceback;
use clgdb_objects::{Process, Stack};
use clgdb_runtime::Fault;
use clgdb_runtime::wording::{self, Divergence, OtherItem, Subject};

use super::arguments::Target;
use super::bad_values::BadValue;
use super::case::Case;
use super::causes;
use super::opinion::{self, Opinion};
use super::races;
use super::twin::{BuiltTwin, is_same_bug, is_same_finding};
use crate::verdict;

/// All that a finding may have to say about a launch, after its call has returned.
pub struct TwinLaunch {
    pub number: u64,
    pub stack: Stack,
    pub python: Option<Traceback>,
    pub range: NdRange,
    /// One for each parameter, and then one for each entry of the allocation table.
    pub targets: Vec<Target>,
    /// The wanted checks that its twin does not do.
    pub lacking: Checks,
    /// Absent if the twin does all the checks.
    pub opinion: Option<Opinion>,
    /// Under a debugger, it takes the findings.
    pub case: Option<Arc<Case>>,
    /// Why it has a twin that does not look for races, where other launches may have one that does.
    pub no_shadow: Option<Unsupported>,
}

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
    let mut doubts = doubts(process, twin, launches, faults);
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

/// Something that the device has seen, and that only the engine could judge.
struct Doubt {
    kind: Kind,
    /// A slot tells only of its first launch, so the doubt holds for the later ones too.
    launch: usize,
    site: usize,
    /// Taken when it is reported.
    predicate: Option<String>,
}

/// An earlier finding of the bad value's bug.
fn known_finding(process: &Process, twin: &BuiltTwin, value: &BadValue) -> Option<&'static Finding> {
    let mut own = value.subject.named_in(Fault::new(value.kind(), String::new())).finding;
    own.location = value.site.location.clone();
    let is_own = |it: &Finding| it.kernel.as_ref().is_some_and(|kernel| kernel.name == twin.signature.name);
    process.reporter.find(|first| is_own(first) && is_same_bug(first, &own))
}

fn doubts(
    process: &Process,
    twin: &BuiltTwin,
    launches: &[TwinLaunch],
    faults: &[LoggedFault],
) -> Vec<Doubt> {
    let doubt = |fault: &LoggedFault| {
        let launch = launches.get(fault.launch as usize).or(launches.first())?;
        let (kind, predicate) = match launch.bad_value(twin, fault) {
            Some(value) if known_finding(process, twin, &value).is_none() => {
                (value.kind(), format!("{}; the device cannot tell whether the value is used", value.deed()))
            }
            None if fault.details == Details::PossibleRace => (
                Kind::DataRace,
                "may have a race here, which the device cannot tell from writes of the same value".into(),
            ),
            _ => return None,
        };
        Some(Doubt { kind, launch: fault.launch as usize, site: fault.site, predicate: Some(predicate) })
    };
    let is_settled = |fault: &&LoggedFault| {
        matches!(fault.details, Details::BadValue { used: Some(_), .. })
            && launches.get(fault.launch as usize).is_none_or(|launch| !launch.is_judged())
    };
    let mut all: Vec<_> = faults.iter().filter(|fault| !is_settled(fault)).filter_map(doubt).collect();
    all.sort_by_key(|doubt| doubt.launch);
    all
}

fn count_checked(process: &Process, twin: &BuiltTwin, launch: &TwinLaunch, doubts: &mut [Doubt]) {
    process.tally.add(Counter::TwinLaunches, 1);
    if launch.is_judged() {
        return process.tally.add(Counter::SecondOpinions, 1);
    } else if launch.lacking == Checks::NONE && doubts.is_empty() {
        return;
    }
    process
        .tally
        .add_partly_checked(1, launch.lacking.kinds().chain(doubts.iter().map(|it| it.kind)).collect());
    for Doubt { site, predicate, .. } in doubts {
        let Some(predicate) = predicate.take() else { continue };
        let finding = Finding {
            location: twin.code.sites[*site].location.clone(),
            help: Some(format!(
                "the engine can tell: `--on engine --kernel {} --launch {}`",
                twin.signature.name, launch.number
            )),
            ..verdict::about(&launch.context(twin), &predicate)
        };
        process.reporter.record_and_show(launch.complete(finding), launch.stack);
    }
    // The summary names these checks. A finding would fail the run, which not even their own warnings do.
    if opinion::only_warn(launch.lacking) {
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
    faults.sort_by_key(|fault| (fault.launch, fault.slot));
    let mut found: Vec<(Finding, &TwinLaunch)> = Vec::new();
    for fault in faults {
        // An unchecked write, as from inline assembly, may have hit the log. The fault is still reported.
        let Some(launch) = launches.get(fault.launch as usize).or(launches.first()) else { continue };
        // The engine's word on a bad value is the last.
        let is_engines = |first: &Finding| {
            first.kernel.as_ref().is_some_and(|it| it.checked_on == Some(CheckedOn::Engine))
        };
        if let Some(value) = launch.bad_value(twin, fault)
            && (launch.is_judged() || known_finding(process, twin, &value).is_some_and(is_engines))
        {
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

impl TwinLaunch {
    /// Whether the engine has checked it too, to its end.
    fn is_judged(&self) -> bool {
        self.opinion.as_ref().is_some_and(Opinion::is_whole)
    }

    /// Where both have seen a bug, the engine names the same work-item in every run, and knows its callers.
    fn in_engines_words(&self, own: Finding) -> Finding {
        let Some(Opinion::Asked(answer)) = &self.opinion else { return own };
        let Some(mut same) = answer.lock().doubled.iter().find(|it| is_same_finding(it, &own)).cloned()
        else {
            return own;
        };
        same.kernel.iter_mut().for_each(|kernel| kernel.checked_on = Some(CheckedOn::Device));
        Finding { count: own.count, ..same }
    }

    fn bad_value<'a>(&self, twin: &'a BuiltTwin, logged: &LoggedFault) -> Option<BadValue<'a>> {
        let Details::BadValue { object, offset, .. } = logged.details else { return None };
        let (site, subject) = (&twin.code.sites[logged.site], self.subject(twin, object)?);
        let subject = match self.target(twin, object) {
            Some(Target::Image { layout, .. }) => subject.with_pixels(layout),
            _ => subject,
        };
        Some(BadValue { twin: &twin.code, site, subject, object, offset })
    }

    fn context(&self, twin: &BuiltTwin) -> KernelContext {
        KernelContext::new(&twin.signature.name, twin.device.name.clone(), self.number)
    }

    fn complete(&self, finding: Finding) -> Finding {
        Finding { stack: self.python.as_ref().and_then(Traceback::frames).unwrap_or_default(), ..finding }
    }

    fn finding(&self, twin: &BuiltTwin, logged: &LoggedFault) -> Finding {
        let unexplained =
            || Fault::new(Kind::OutOfBounds, "an invalid access, whose details are lost".into());
        let described = match logged.details {
            Details::Race { object, offset, rival } => self.subject(twin, object).and_then(|subject| {
                let (subject, offset) = match self.target(twin, object) {
                    Some(Target::Image { layout, .. }) => {
                        (subject.with_pixels(layout), offset / PIXEL_BYTES as i64 * layout.pixel_size as i64)
                    }
                    _ => (subject, offset),
                };
                races::describe(&twin.code, &self.range, logged, (subject, object, offset), rival)
            }),
            _ => self.describe(twin, logged).map(|fault| (fault, logged.global_id)),
        };
        let (Fault { mut finding, objects }, work_item) =
            described.unwrap_or_else(|| (unexplained(), logged.global_id));
        let created = |wanted| {
            self.targets.iter().find_map(|target| match *target {
                Target::Memory { id, created, .. } | Target::Image { id, created, .. } if id == wanted => {
                    Some(created?.related(format!("{id} was created here")))
                }
                _ => None,
            })
        };
        finding.related.extend(objects.into_iter().filter_map(created));
        let (work_item, checked_on) = (Some(work_item), Some(CheckedOn::Device));
        self.complete(Finding {
            count: logged.hits.max(1).into(),
            location: finding.location.or_else(|| twin.code.sites[logged.site].location.clone()),
            kernel: Some(KernelContext { work_item, checked_on, ..self.context(twin) }),
            ..finding
        })
    }

    /// `None` for a record that does not fit the twin or the launch.
    fn describe(&self, twin: &BuiltTwin, logged: &LoggedFault) -> Option<Fault> {
        let sites = &twin.code.sites;
        let (site, subject) = (&sites[logged.site], |object| self.subject(twin, object));
        Some(match logged.details {
            Details::Outside { object: Object::Unknown, offset } => {
                wording::stray(&site.access()?, offset as u64)
            }
            Details::Outside { object, offset } => match self.target(twin, object) {
                Some(Target::Nothing) => subject(object)?.null(&site.access()?, offset),
                _ => subject(object)?.outside(&site.access()?, offset),
            },
            Details::Misaligned { object, offset } => subject(object)?.misaligned(&site.access()?, offset),
            Details::Forbidden { object, offset } => match self.target(twin, object) {
                Some(Target::Memory { access, .. }) if access != Access::ReadWrite => {
                    subject(object)?.against_flags(&site.access()?, offset, access)
                }
                _ => subject(object)?.written_constant(&site.access()?, offset),
            },
            Details::Index { object, array, index } => {
                let Action::Index { access, length } = site.action else { return None };
                subject(object)?.bad_index(&access, array, index, length)
            }
            Details::Pixel { image, coordinates, is_write } => {
                let Target::Image { layout, .. } = self.target(twin, image)? else { return None };
                subject(image)?.outside_image(&layout, coordinates, is_write)
            }
            Details::ImageUse { image, sampler } => {
                let Target::Image { layout, .. } = self.target(twin, image)? else { return None };
                let Action::Image(call) = &site.action else { return None };
                subject(image)?.misused_image(&layout, call, sampler)
            }
            Details::Flaw => {
                let Action::Flaw(flaw) = &site.action else { return None };
                wording::flaw(flaw)
            }
            Details::BadValue { used, .. } => self.bad_value(twin, logged)?.fault(used?)?,
            Details::Race { .. } | Details::PossibleRace => return None,
            Details::NotFinite { result, inputs } => wording::not_finite(&site.action, result, &inputs)?,
            Details::Divergence { arrived, members, other_id, other_site, is_other_turn } => {
                let NdRange { offset, local, .. } = self.range;
                let group =
                    [0, 1, 2].map(|axis| logged.global_id[axis].wrapping_sub(offset[axis]) / local[axis]);
                let other = match other_site.and_then(|other| sites.get(other)) {
                    None => OtherItem::HasLeft,
                    Some(_) if is_other_turn => OtherItem::IsInOtherIteration,
                    Some(other) if other.location == site.location => OtherItem::CameBy(None),
                    Some(other) => OtherItem::WaitsAt(other.location.clone()),
                };
                Divergence { arrived, members, group, is_sub_group: false, other_id, other }
                    .fault(&self.range)
            }
        })
    }

    fn target(&self, twin: &BuiltTwin, object: Object) -> Option<Target> {
        match object {
            Object::Parameter(index) => self.targets.get(index).copied(),
            Object::Allocation(index) => self.targets.get(twin.signature.parameters.len() + index).copied(),
            Object::Variable(_) | Object::Unknown => None,
        }
    }

    fn subject<'a>(&self, twin: &'a BuiltTwin, object: Object) -> Option<Subject<'a>> {
        let (id, size, offset) = match self.target(twin, object) {
            Some(Target::Memory { id, size, offset, .. }) => (Some(id), size, offset),
            Some(Target::Image { id, .. }) => (Some(id), 0, 0),
            Some(Target::Local(size)) => (None, size, 0),
            Some(Target::Nothing | Target::Sampler(_) | Target::Host) | None => (None, 0, 0),
        };
        Some(match object {
            Object::Variable(index) => Subject::variable(twin.code.variables.get(index)?),
            Object::Parameter(index) => {
                Subject::argument(twin.signature.parameters.get(index)?, id, size, offset)
            }
            Object::Allocation(_) => Subject::object(id, size),
            Object::Unknown => Subject::unnamed("memory of unknown origin".into(), 0),
        })
    }
}
