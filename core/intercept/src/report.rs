//! Where findings go: counted by place, stored at once, and shown.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use clgdb_files::output;
use clgdb_files::report::{self, Appender};
use clgdb_files::tally::Counter;
use clgdb_model::finding::{Finding, Frame, Kind, Location, Severity, user_frame};
use clgdb_model::settings::OutputFile;
use clgdb_model::shared::FindingRecord;
use clgdb_model::text::harmless;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::driver::trouble;
use crate::process::tally;
use crate::publish::{Field, Published, ROOT, prepend, zeroed};
use crate::stack::Stack;
use crate::{config, debugger, trace};

/// One occurrence of a fault, with its finding's id and count.
pub struct Reported {
    pub finding: Finding,
    pub is_first: bool,
}

/// What makes two faults one finding.
#[derive(PartialEq, Eq, Hash)]
struct Place {
    kind: Kind,
    severity: Severity,
    location: Option<Location>,
    /// Stands in for a missing location.
    frame: Option<Frame>,
    kernel: Option<String>,
    call: Option<String>,
    code: Option<i32>,
    /// Stands in for all the above but the kind, if one remedy serves every place.
    cause: Option<String>,
}

/// What the caller knows about a fault, beyond its finding.
#[derive(Clone, Copy, Default)]
struct Circumstances<'a> {
    cause: Option<&'a str>,
    /// Whether an `unsupported` finding leaves the checks whole.
    is_aside: bool,
}

#[derive(Clone, Copy)]
struct Known {
    first: &'static Published<Finding>,
    record: &'static FindingRecord<AtomicU64>,
}

/// A suppressed finding has `None`.
static FINDINGS: LazyLock<Mutex<FxHashMap<Place, Option<Known>>>> = LazyLock::new(Mutex::default);

impl Place {
    fn of(finding: &Finding, cause: Option<&str>) -> Place {
        let own = Some(finding).filter(|_| cause.is_none());
        Place {
            kind: finding.kind,
            severity: finding.severity,
            location: own.and_then(|own| own.location.clone()),
            frame: own.filter(|own| own.location.is_none()).and_then(|own| user_frame(&own.stack)).cloned(),
            kernel: own.and_then(|own| Some(own.kernel.as_ref()?.name.clone())),
            call: own.and_then(|own| own.call.clone()),
            code: finding.code,
            cause: cause.map(String::from),
        }
    }
}

/// Reports a fault that no returning call carries. A debugger stops here and now.
pub fn submit(finding: Finding, stack: Stack) {
    if let Some(reported) = record(finding, stack) {
        debugger::on_finding(&reported);
    }
}

/// [`submit`] for an `unsupported` finding that takes nothing from the checks.
pub fn submit_aside(finding: Finding, stack: Stack) {
    if let Some(reported) = record_under(finding, stack, Circumstances { cause: None, is_aside: true }) {
        debugger::on_finding(&reported);
    }
}

/// Reports a fault for which a debugger does not stop here.
pub fn record_and_show(finding: Finding, stack: Stack) {
    if let Some(reported) = record(finding, stack).filter(|_| config::current().directives.is_some()) {
        show(&reported);
    }
}

/// Counts and stores a fault of the call at `stack`; `None` if it is suppressed. With a debugger
/// there, the caller must pass the result on to it, or else [`show`] it.
pub fn record(finding: Finding, stack: Stack) -> Option<Reported> {
    record_under(finding, stack, Circumstances::default())
}

/// [`record`] for faults that are one finding wherever they happen, if they have this cause.
pub fn record_for_cause(finding: Finding, stack: Stack, cause: &str) -> Option<Reported> {
    record_under(finding, stack, Circumstances { cause: Some(cause), is_aside: false })
}

fn record_under(mut finding: Finding, stack: Stack, circumstances: Circumstances) -> Option<Reported> {
    if trouble::casts_doubt_on(finding.kind) {
        return None;
    }
    if finding.stack.is_empty() {
        finding.stack = stack.frames();
    }
    finding.location = finding.location.or_else(|| user_frame(&finding.stack)?.location());
    finding.pid = std::process::id();
    let config = config::current();
    let is_suppressed = config.suppressions.matches(&finding);
    let reported = count(finding, circumstances.cause, is_suppressed)?;
    if reported.is_first {
        let is_gap = reported.finding.kind == Kind::Unsupported && !circumstances.is_aside;
        tally().add(Counter::Gaps, is_gap.into());
        store(&reported.finding);
        crate::last_run::add_finding(&reported.finding);
    }
    if config.directives.is_none() {
        show(&reported);
    }
    if config.settings.abort && reported.finding.severity == Severity::Error {
        config.directives.iter().for_each(|_| show(&reported));
        std::process::abort();
    }
    Some(reported)
}

fn count(mut finding: Finding, cause: Option<&str>, is_suppressed: bool) -> Option<Reported> {
    static LAST_ID: AtomicU64 = AtomicU64::new(0);
    let mut findings = FINDINGS.lock();
    let place = Place::of(&finding, cause);
    if is_suppressed {
        findings.entry(place).or_insert_with(|| {
            tally().add(Counter::Suppressed, 1);
            None
        });
        return None;
    }
    if let Some(Some(known)) = findings.get(&place) {
        finding.id = known.first.id;
        finding.count += known.record.count.fetch_add(finding.count, Relaxed);
        return Some(Reported { finding, is_first: false });
    }
    finding.id = LAST_ID.fetch_add(1, Relaxed) as u32 + 1;
    let known = Known { first: Published::leak(finding.clone()), record: Box::leak(Box::new(zeroed())) };
    known.record.finding.set(known.first.address());
    known.record.count.set(finding.count);
    prepend(&ROOT.findings, known.record, &known.record.older);
    findings.insert(place, Some(known));
    tally().add(finding.severity, 1);
    Some(Reported { finding, is_first: true })
}

/// Shows a finding once. Notes are shown only on request, and then every failing call is.
pub fn show(reported: &Reported) {
    let (finding, settings) = (&reported.finding, &config::current().settings);
    let is_wanted = match settings.errors {
        true => reported.is_first || finding.code.is_some(),
        false => reported.is_first && finding.severity > Severity::Note,
    };
    if is_wanted {
        print(finding);
    }
}

pub fn print(finding: &Finding) {
    let is_coloured =
        config::current().settings.log_file.is_none() && report::wants_colour(&std::io::stderr());
    if config::current().settings.log_file.is_none() {
        tally().note_shown();
    }
    log(&report::render(finding, is_coloured));
}

/// Whether this process has had a finding of severity `error`, suppressed or not.
pub fn has_errors() -> bool {
    FINDINGS.lock().keys().any(|place| place.severity == Severity::Error)
}

fn store(finding: &Finding) {
    with_report_file(|appender| appender.append(finding));
}

fn with_report_file(action: impl FnOnce(Appender) -> Result<(), String>) {
    let file = config::current().settings.report.as_ref();
    if let Some(Err(error)) = file.map(|file| action(Appender::create(file)?)) {
        warn(&error);
    }
}

/// Writes whole lines to where clgdb's messages go.
pub fn log(text: &str) {
    write_to(config::current().settings.log_file.as_ref(), text);
}

/// Writes to an output in one piece, or else to standard error.
pub fn write_to(file: Option<&OutputFile>, text: &str) {
    trace::make_room();
    output::tell(file, text);
}

/// One line about clgdb itself.
pub fn warn(message: &str) {
    log(&format!("clgdb: {}\n", harmless(message)));
}

/// Makes the report file, which exists even with no findings.
pub fn begin() {
    with_report_file(|_| Ok(()));
}

/// Stores the counts that have grown, and closes a run that has no launcher to do so.
pub fn end() {
    let mut grown: Vec<Finding> = (FINDINGS.lock().values().flatten())
        .filter(|known| known.record.count.get() > known.first.count)
        .map(|known| Finding { count: known.record.count.get(), ..Finding::clone(known.first) })
        .collect();
    grown.sort_by_key(|finding| finding.id);
    grown.iter().for_each(store);
    for finding in grown.iter().filter(|finding| finding.severity > Severity::Note) {
        let place = finding.location.as_ref().map_or(String::new(), |location| format!(" at {location}"));
        warn(&format!("the {}{place} happened {} times in all", finding.kind, finding.count));
    }
    if !tally().is_shared() && config::current().directives.is_none() {
        log(&tally().summary());
    }
}
