//! Whose fault it is when a driver and the engine give different results.

use clgdb_capture::Bytes;
use clgdb_model::finding::{Checks, Group, Kind, Location};
use clgdb_model::program::ProgramSource;
use clgdb_protocol::history::DivergenceKind;

use crate::diff::words::{place, tell_divergence};
use crate::difference::{self, Difference, Side, Tolerance};
use crate::machine::{Engine, Machine, run_on_engine};
use crate::scene::Scene;
use crate::trace::{Tracer, first_divergence};

pub const WHOSE: [&str; 2] = ["on the device", "on the engine"];

#[derive(Default)]
pub struct Blame {
    /// The line to look at.
    pub location: Option<Location>,
    /// What was found, a sentence or a block each.
    pub evidence: Vec<String>,
    /// What to do, if the evidence tells.
    pub help: Option<String>,
}

/// The checks under which a kernel counts as clean.
pub fn every_check() -> Checks {
    Checks::of_group(Group::Kernel).without(Kind::Nan).on_engine()
}

/// `device` has given other results for the scene than the engine.
pub fn investigate(scene: &Scene, device: &dyn Machine, tolerance: Tolerance) -> Blame {
    let mut blame = Blame::default();
    if let Err(why) = blame.gather(scene, device, tolerance) {
        blame.evidence.push(format!("clgdb could not look further: {why}"));
    }
    blame
}

impl Blame {
    fn gather(&mut self, scene: &Scene, device: &dyn Machine, tolerance: Tolerance) -> Result<(), String> {
        let checked = run_on_engine(scene, every_check())?;
        if let Some(fault) =
            checked.findings.iter().min_by_key(|it| it.severity != clgdb_model::finding::Severity::Error)
        {
            let at = fault.location.as_ref().map(|at| format!("{}: ", place(at))).unwrap_or_default();
            self.evidence
                .push(format!("the kernel has a fault of its own: {at}{} [{}]", fault.message, fault.kind));
            self.location = fault.location.clone();
            self.help = Some("mend that first: a driver may do anything with such a kernel".into());
            return Ok(());
        }
        self.evidence.push("every check finds the kernel clean".into());
        let compare = |results: &[Bytes]| -> Option<Difference> {
            let sides = [Side::of(scene, results), Side::of(scene, &checked.memory)];
            difference::in_arguments(&sides, tolerance).into_iter().next()
        };
        let Some(difference) = compare(&device.run(scene)?) else {
            self.evidence.push("the difference is gone when the device runs the launch again, alone".into());
            return Ok(());
        };
        let mut unoptimised: ProgramSource = scene.program.source().clone();
        unoptimised.units.iter_mut().for_each(|unit| unit.options += " -cl-opt-disable");
        let plain =
            Scene::with_source(scene.capture.clone(), unoptimised).and_then(|scene| device.run(&scene));
        let is_optimiser = plain.as_ref().is_ok_and(|results| compare(results).is_none());
        self.evidence.push(match plain {
            Ok(_) if is_optimiser => "the difference vanishes with optimisation off (-cl-opt-disable)".into(),
            Ok(_) => "the difference stays with optimisation off".into(),
            Err(why) => format!("it could not be run with optimisation off: {why}"),
        });
        let shrink = "`clgdb shrink` cuts a capture of the launch down to a program for the vendor";
        self.help = Some(format!(
            "suspect the driver, or a rule that no check covers, such as that on aliasing; {shrink}"
        ));
        let tracers = [Tracer::new(scene, device)?, Tracer::new(scene, &Engine)?];
        let observed = tracers[0].writes_to(difference.first[0])?;
        if compare(&observed.memory).is_none() {
            let writer = observed.last_write(difference.first[0]).map(|index| &observed.events[index]);
            self.location = writer.and_then(|event| observed.step(event).location.clone());
            let at = self
                .location
                .as_ref()
                .map(|at| format!("; {} is written at {}", difference.shown.first.name, place(at)));
            self.evidence.push(format!(
                "the difference vanishes when the device's values are observed{}",
                at.unwrap_or_default()
            ));
            return Ok(());
        }
        let spots = compare(&observed.memory).map_or(difference.first, |seen| seen.first);
        drop(observed);
        let found = first_divergence([&tracers[0], &tracers[1]], spots, tolerance)?;
        let found = found.ok_or("the work-item that writes the element computes the same values in both")?;
        let (found, rounding) = (found.point, found.rounding);
        self.evidence.push(tell_divergence(&found, WHOSE).trim_end().into());
        if let Some(rounding) = rounding {
            let earlier = (rounding.lines != found.lines)
                .then(|| format!("to the last digit, {}", tell_divergence(&rounding, WHOSE).trim_end()));
            self.evidence.extend(earlier);
            self.help = Some("rounding, which a device may do in its own way, can explain this; `--compare=TOLERANCE` allows floats more".into());
        }
        self.location = found.lines.iter().flatten().next().map(|line| line.location.clone());
        if found.kind == DivergenceKind::Atomic {
            self.help =
                Some("the order of atomic operations explains this, and neither result is wrong".into());
        }
        Ok(())
    }
}
