//! What runs a launch: the engine, or a driver.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use clgdb_capture::Bytes;
use clgdb_model::finding::{Checks, Finding, Kind};
use clgdb_runtime::{Fault, Host};

use crate::addresses::Moves;
use crate::scene::Scene;

pub trait Machine {
    /// Gives each stretch after the launch.
    fn run(&self, scene: &Scene) -> Result<Vec<Bytes>, String>;

    /// Whether a kernel may leave out the groups that are of no interest, at no risk of changing what the others do.
    fn may_skip_groups(&self) -> bool {
        false
    }

    /// Has each run of the scene take the same order, if it can.
    fn keep_order(&self, _: &Scene) {}
}

/// The engine, with no check but the one that keeps a kernel inside its memory.
pub struct Engine;

impl Machine for Engine {
    fn run(&self, scene: &Scene) -> Result<Vec<Bytes>, String> {
        run_on_engine(scene, Checks::NONE.with(Kind::OutOfBounds)).map(|outcome| outcome.memory)
    }

    fn may_skip_groups(&self) -> bool {
        true
    }

    fn keep_order(&self, scene: &Scene) {
        _ = scene
            .program
            .kernel(&scene.signature.name, Checks::NONE.with(Kind::OutOfBounds))
            .inspect(|kernel| kernel.keep_order());
    }
}

pub struct Outcome {
    pub memory: Vec<Bytes>,
    pub findings: Vec<Finding>,
}

struct Listener {
    findings: RefCell<Vec<Finding>>,
    deadline: Instant,
}

impl Host for Listener {
    fn fault(&self, fault: Fault) {
        self.findings.borrow_mut().push(fault.finding);
    }

    fn print(&self, _: &[u8]) {}

    fn progress(&self, _: u64, _: u64) {}

    fn deadline(&self) -> Option<Instant> {
        Some(self.deadline)
    }
}

/// Runs it on a copy of its memory.
pub fn run_on_engine(scene: &Scene, checks: Checks) -> Result<Outcome, String> {
    const PATIENCE: Duration = Duration::from_secs(120);
    let kernel = scene.program.kernel(&scene.signature.name, checks).map_err(|why| why.to_string())?;
    let copies = scene.capture.memory.iter().map(|contents| Bytes::copy_of(&contents.before));
    let mut memory = copies.collect::<Result<Vec<_>, _>>()?;
    let places: Vec<_> = memory.iter_mut().map(|bytes| bytes.as_mut_ptr() as u64).collect();
    let moves = Moves::of(&scene.capture, |stretch| places[stretch]);
    let mut launch = scene.launch_at(&places, checks.has(Kind::Uninitialized));
    moves.apply_to_values(&mut launch.arguments);
    memory.iter_mut().for_each(|bytes| moves.apply(bytes));
    kernel
        .admit(&launch, memory.iter().map(|bytes| bytes.len() as u64).sum())
        .map_err(|why| why.to_string())?;
    let listener = Listener { findings: RefCell::default(), deadline: Instant::now() + PATIENCE };
    // SAFETY: the regions lie in `memory`, and the engine calls its host one call at a time.
    unsafe { kernel.run(&launch, &listener) }
        .map_err(|why| format!("the engine gave the launch up: {why}"))?;
    let back = moves.reversed();
    memory.iter_mut().for_each(|bytes| back.apply(bytes));
    Ok(Outcome { memory, findings: listener.findings.into_inner() })
}
