//! What a twin has seen and cannot judge. Unless the engine has judged it, its launch counts as not checked.

use clgdb_kernel_abi::device::{Details, Fault as LoggedFault};
use clgdb_model::finding::{Finding, Kind};
use clgdb_objects::Process;
use clgdb_runtime::Fault;

use super::bad_values::BadValue;
use super::launched::TwinLaunch;
use super::twin::{BuiltTwin, is_same_bug};
use crate::verdict;

pub struct Doubt {
    pub kind: Kind,
    /// A slot tells only of its first launch, so the doubt holds for the later ones too.
    pub launch: usize,
    site: usize,
    /// Taken when it is reported.
    predicate: Option<String>,
}

impl Doubt {
    pub fn report_once(&mut self, process: &Process, twin: &BuiltTwin, launch: &TwinLaunch) {
        // A finding would fail the run, which not even an overflow does.
        let Some(predicate) = self.predicate.take().filter(|_| self.kind != Kind::Overflow) else { return };
        let options = format!("--on engine --kernel {} --launch {}", twin.signature.name, launch.number);
        let finding = Finding {
            location: twin.code.sites[self.site].location.clone(),
            help: Some(format!("the engine can tell: `{options}`")),
            ..verdict::about(&launch.context(twin), &predicate)
        };
        process.reporter.record_and_show(launch.complete(finding), launch.stack);
    }
}

/// An earlier finding of the bad value's bug.
pub fn known_finding(process: &Process, twin: &BuiltTwin, value: &BadValue) -> Option<&'static Finding> {
    let mut own = value.subject.named_in(Fault::new(value.kind(), String::new())).finding;
    own.location = value.site.location.clone();
    let is_own = |it: &Finding| it.kernel.as_ref().is_some_and(|kernel| kernel.name == twin.signature.name);
    process.reporter.find(|first| is_own(first) && is_same_bug(first, &own))
}

/// In the order of their launches.
pub fn all(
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
