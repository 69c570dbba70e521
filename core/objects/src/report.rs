//! Where findings go: counted by place, stored at once, and shown.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use clgdb_files::last_run::{CountedFile, Entry};
use clgdb_files::report::{self, Appender};
use clgdb_files::tally::{Counter, Tally};
use clgdb_model::control::{Event, Trigger};
use clgdb_model::finding::{
    AccessPath, Checks, Finding, Frame, Kind, Location, Severity, own_frame, user_frame,
};
use clgdb_model::shared::FindingRecord;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::config::{self, Config};
use crate::last_run::LastRun;
use crate::log::Log;
use crate::publish::{Field, Published, ROOT, prepend, zeroed};
use crate::stack::Stack;
use crate::stop::PreparedStop;
use crate::sync::lasting;

/// One occurrence of a fault, with its finding's id and count.
pub struct Reported {
    pub finding: Finding,
    pub is_first: bool,
}

impl Reported {
    /// A fault stops once; its repeats are only counted.
    pub fn meets(&self, trigger: &Trigger) -> bool {
        let finding = &self.finding;
        match trigger {
            Trigger::Finding { kinds } if kinds.is_empty() => {
                self.is_first && finding.severity == Severity::Error && finding.code.is_none()
            }
            Trigger::Finding { kinds } => self.is_first && kinds.contains(&finding.kind),
            _ => false,
        }
    }
}

/// What makes two faults one finding.
#[derive(PartialEq, Eq, Hash)]
struct FindingKey {
    kind: Kind,
    severity: Severity,
    location: Option<Location>,
    /// Stands in for a missing location, or is the call that may be to blame.
    frame: Option<Frame>,
    kernel: Option<String>,
    access_path: Option<AccessPath>,
    call: Option<String>,
    code: Option<i32>,
    reason: Option<String>,
    /// Stands in for all the above but the kind, if one remedy serves every place.
    cause: Option<String>,
}

impl FindingKey {
    fn of(finding: &Finding) -> FindingKey {
        let own = Some(finding).filter(|_| finding.cause.is_none());
        FindingKey {
            kind: finding.kind,
            severity: finding.severity,
            location: own.and_then(|own| own.location.clone()),
            frame: own
                .and_then(
                    |own| if own.location.is_none() { own_frame(&own.stack) } else { own.blamed_call() },
                )
                .cloned(),
            kernel: own.and_then(|own| Some(own.kernel.as_ref()?.name.clone())),
            access_path: own.and_then(Finding::access_path),
            call: own.and_then(|own| own.call.clone()),
            code: finding.code,
            reason: own.and_then(Finding::reason),
            cause: finding.cause.clone(),
        }
    }
}

/// What an `unsupported` finding means for the checks.
#[derive(Clone, Copy, PartialEq)]
enum Coverage {
    Reduced,
    Whole,
}

#[derive(Clone, Copy)]
struct Known {
    first: &'static Published<Finding>,
    record: &'static FindingRecord<AtomicU64>,
}

pub struct Reporter {
    log: &'static Log,
    tally: Tally,
    pub(crate) last_run: LastRun,
    /// A suppressed finding has `None`.
    findings: Mutex<FxHashMap<FindingKey, Option<Known>>>,
    /// A fault may repeat a million times, and its file is read only once.
    source_lines: Mutex<FxHashMap<Location, Option<String>>>,
    last_id: AtomicU32,
}

impl Reporter {
    pub(crate) fn new(log: &'static Log, tally: Tally) -> Reporter {
        let (last_run, findings, source_lines, last_id) = Default::default();
        Reporter { log, tally, last_run, findings, source_lines, last_id }
    }

    fn config(&self) -> &'static Config {
        self.log.configs.current()
    }

    /// Reports a fault that no returning call carries. A debugger stops here and now.
    pub fn submit(&self, finding: Finding, stack: Stack) {
        self.submit_under(finding, stack, Coverage::Reduced);
    }

    /// [`submit`](Reporter::submit) for an `unsupported` finding that takes nothing from the checks.
    pub fn submit_aside(&self, finding: Finding, stack: Stack) {
        self.submit_under(finding, stack, Coverage::Whole);
    }

    fn submit_under(&self, finding: Finding, stack: Stack, coverage: Coverage) {
        let reported = self.record_under(finding, stack, coverage);
        reported.and_then(|reported| self.prepare_stop(&reported, Stack::here)).inspect(|stop| stop.insist());
    }

    /// The stop for a recorded finding, if a breakpoint wants one. Otherwise the finding is shown.
    pub fn prepare_stop(&self, reported: &Reported, stack: impl FnOnce() -> Stack) -> Option<PreparedStop> {
        let numbers = self.config().breakpoints(|trigger| reported.meets(trigger));
        if numbers.is_empty() {
            self.show_under_debugger(reported);
            return None;
        }
        Some(PreparedStop::new(Event::Finding(reported.finding.clone()), numbers, stack().addresses()))
    }

    /// Reports a fault for which a debugger does not stop here.
    pub fn record_and_show(&self, finding: Finding, stack: Stack) {
        self.record(finding, stack).inspect(|reported| self.show_under_debugger(reported));
    }

    /// Counts and stores a fault of the call at `stack`; `None` if it is suppressed. Under a debugger, the caller
    /// must stop for the result, or else [`show_under_debugger`](Reporter::show_under_debugger).
    pub fn record(&self, finding: Finding, stack: Stack) -> Option<Reported> {
        self.record_under(finding, stack, Coverage::Reduced)
    }

    /// Whether a debugger would stop for this fault, if it were reported now.
    pub fn would_stop(&self, finding: Finding, stack: Stack) -> bool {
        let (finding, config) = (self.placed_at(stack, finding), self.config());
        if config::is_in_doubt(finding.kind) || config.suppressions.matches(&finding) {
            return false;
        }
        let is_first = !self.findings.lock().contains_key(&FindingKey::of(&finding));
        let reported = Reported { finding, is_first };
        !config.breakpoints(|trigger| reported.meets(trigger)).is_empty()
    }

    /// A launch of `kernel` has been checked to its end, so an editor may drop the findings of earlier runs.
    pub fn note_checked(&self, kernel: &str, lacking: Checks) {
        self.last_run.add_checked(&self.config().settings, kernel, lacking);
    }

    /// Keeps a file's counts for editors.
    pub fn note_counts(&self, counts: CountedFile) {
        self.last_run.record(&self.config().settings).inspect(|record| record.add(&Entry::Counted(counts)));
    }

    /// The earliest finding that passes `test`, as it was first reported.
    pub fn find(&self, test: impl Fn(&Finding) -> bool) -> Option<&'static Finding> {
        let findings = self.findings.lock();
        let all = findings.values().flatten().map(|known| -> &'static Finding { known.first });
        all.filter(|first| test(first)).min_by_key(|first| first.id)
    }

    fn record_under(&self, finding: Finding, stack: Stack, coverage: Coverage) -> Option<Reported> {
        if config::is_in_doubt(finding.kind) {
            return None;
        }
        let finding = self.placed_at(stack, finding);
        let config = self.config();
        let is_suppressed = config.suppressions.matches(&finding);
        let reported = self.count(finding, is_suppressed)?;
        if reported.is_first {
            let is_gap = reported.finding.kind == Kind::Unsupported && coverage == Coverage::Reduced;
            self.tally.add(Counter::Gaps, is_gap.into());
            self.store(&reported.finding);
            self.last_run.add_finding(&config.settings, &reported.finding);
        }
        let aborts = config.settings.abort && reported.finding.severity == Severity::Error;
        if !config.has_debugger() || aborts {
            self.show(&reported);
        }
        if aborts {
            std::process::abort();
        }
        Some(reported)
    }

    /// Fills in what a fault of the call at `stack` lacks.
    fn placed_at(&self, stack: Stack, mut finding: Finding) -> Finding {
        if finding.stack.is_empty() {
            finding.stack = stack.frames();
        }
        finding.location = finding.location.or_else(|| user_frame(&finding.stack)?.location());
        let read =
            |place| self.source_lines.lock().entry(place).or_insert_with_key(report::source_line).clone();
        Finding { pid: std::process::id(), source_line: finding.location.clone().and_then(read), ..finding }
    }

    fn count(&self, mut finding: Finding, is_suppressed: bool) -> Option<Reported> {
        let mut findings = self.findings.lock();
        let key = FindingKey::of(&finding);
        if is_suppressed {
            findings.entry(key).or_insert_with(|| {
                self.tally.add(Counter::Suppressed, 1);
                None
            });
            return None;
        }
        if let Some(Some(known)) = findings.get(&key) {
            finding.id = known.first.id;
            finding.count += known.record.count.fetch_add(finding.count, Relaxed);
            return Some(Reported { finding, is_first: false });
        }
        finding.id = self.last_id.fetch_add(1, Relaxed) + 1;
        let known = Known { first: Published::leak(finding.clone()), record: lasting(zeroed()) };
        known.record.finding.set(known.first.address());
        known.record.count.set(finding.count);
        prepend(&ROOT.findings, known.record, &known.record.older);
        findings.insert(key, Some(known));
        self.tally.add(finding.severity, 1);
        Some(Reported { finding, is_first: true })
    }

    /// Shows a recorded finding for which the debugger does not stop. Without a debugger, it has been shown.
    pub fn show_under_debugger(&self, reported: &Reported) {
        if self.config().has_debugger() {
            self.show(reported);
        }
    }

    /// Shows a finding once. Notes are shown only on request, and then every failing call is.
    fn show(&self, reported: &Reported) {
        let finding = &reported.finding;
        let is_wanted = match self.config().settings.errors {
            true => reported.is_first || finding.code.is_some(),
            false => reported.is_first && finding.severity > Severity::Note,
        };
        if is_wanted {
            self.print(finding);
        }
    }

    pub fn print(&self, finding: &Finding) {
        let is_on_stderr = self.config().settings.log_file.is_none();
        if is_on_stderr {
            self.tally.note_shown();
        }
        self.log.write(&report::render(finding, is_on_stderr && report::wants_colour(&std::io::stderr())));
    }

    /// Whether this process has had a finding of severity `error`, suppressed or not.
    pub fn has_errors(&self) -> bool {
        self.findings.lock().keys().any(|key| key.severity == Severity::Error)
    }

    fn store(&self, finding: &Finding) {
        self.with_report_file(|appender| appender.append(finding));
    }

    fn with_report_file(&self, action: impl FnOnce(Appender) -> Result<(), String>) {
        let file = self.config().settings.report.as_ref();
        if let Some(Err(error)) = file.map(|file| action(Appender::create(file)?)) {
            self.log.warn(&error);
        }
    }

    /// Makes the report file, which exists even with no findings.
    pub fn begin(&self) {
        self.with_report_file(|_| Ok(()));
    }

    /// Stores the findings whose counts have grown, and gives them.
    pub fn store_counts(&self) -> Vec<Finding> {
        let mut grown: Vec<Finding> = (self.findings.lock().values().flatten())
            .filter(|known| known.record.count.get() > known.first.count)
            .map(|known| Finding { count: known.record.count.get(), ..Finding::clone(known.first) })
            .collect();
        grown.sort_by_key(|finding| finding.id);
        grown.iter().for_each(|finding| self.store(finding));
        grown
    }

    /// Stores the last counts, and closes a run that has no launcher to do so.
    pub fn end(&self) {
        for finding in self.store_counts().iter().filter(|finding| finding.severity > Severity::Note) {
            let place = finding.location.as_ref().map_or(String::new(), |location| format!(" at {location}"));
            let kernel =
                finding.kernel.as_ref().map_or(String::new(), |it| format!("in kernel {}, ", it.name));
            self.log.warn(&format!(
                "{kernel}the {}{place} happened {} in all",
                finding.kind,
                finding.times()
            ));
        }
        if !self.tally.is_shared() && !self.config().has_debugger() {
            self.log.write(&self.tally.summary());
        }
    }
}
