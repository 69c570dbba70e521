//! `clgdb shrink`: cuts a launch down for as long as it shows the same fault, and no other.

mod cuts;
mod reproducer;

use std::time::{Duration, Instant};

use clgdb_capture::{Bytes, Capture};
use clgdb_model::finding::{Finding, Kind, Severity};
use clgdb_model::program::ProgramSource;
use clgdb_model::stepping::Id;

use crate::blame::WHOSE;
use crate::difference::{self, Difference, Side, Tolerance};
use crate::machine::{Machine, Outcome};
use crate::scene::Scene;
use crate::source;

/// Runs a capture on the engine with every check, and gives up after the time. A cut may leave an endless loop.
pub type Check<'a> = &'a dyn Fn(&Capture, Duration) -> Result<Outcome, String>;

pub struct Shrunk {
    pub capture: Capture,
    /// The C program.
    pub program: String,
    pub fault: String,
    /// Whether every cut was tried before the time ran out.
    pub is_finished: bool,
}

enum Goal {
    /// The first is the one to keep. The others may stay or go.
    Findings(Vec<Finding>),
    /// The parameter whose results differ.
    Mismatch(String),
}

struct Shrinker<'a> {
    best: Scene,
    goal: Goal,
    /// The last mismatch, and the engine's results with it.
    mismatch: Option<(Difference, Vec<Bytes>)>,
    check: Check<'a>,
    tolerance: Tolerance,
    patience: Duration,
    deadline: Instant,
}

/// A cut must not change what the message says of the work-item, the element or the sizes.
fn is_same(one: &Finding, other: &Finding) -> bool {
    (one.kind, &one.variable, &one.message) == (other.kind, &other.variable, &other.message)
}

fn with_source(scene: &Scene, source: ProgramSource) -> Capture {
    let mut capture = scene.capture.clone();
    capture.memory.iter_mut().for_each(|contents| contents.after = None);
    (capture.manifest.include_folders, capture.manifest.program) = (vec![Vec::new()], source);
    Capture { files: [].into(), ..capture }
}

pub fn shrink(scene: &Scene, check: Check, tolerance: Tolerance, time: Duration) -> Result<Shrunk, String> {
    let (start, flat) = (Instant::now(), source::flattened(&scene.program, &scene.signature.name)?);
    let best = Scene::with_source(with_source(scene, flat.clone()), flat)
        .map_err(|why| format!("its source cannot be made one file: {why}"))?;
    let Outcome { mut findings, memory } = check(&best.capture, time)?;
    findings.retain(|finding| finding.kind != Kind::Unsupported);
    findings.sort_by_key(|finding| finding.severity != Severity::Error);
    let patience = 3 * start.elapsed() + Duration::from_secs(3);
    let mut shrinker = Shrinker {
        best,
        goal: Goal::Findings(findings),
        mismatch: None,
        check,
        tolerance,
        patience,
        deadline: start + time,
    };
    if matches!(&shrinker.goal, Goal::Findings(findings) if findings.is_empty()) {
        let first = shrinker.differences(&shrinker.best, &memory)?.into_iter().next();
        let first = first
            .ok_or("no check finds a fault in it, and this machine's driver gives the engine's results")?;
        (shrinker.goal, shrinker.mismatch) =
            (Goal::Mismatch(first.shown.name.clone()), Some((first, memory)));
    }
    while shrinker.cut_range() | shrinker.cut_source() | shrinker.cut_data() {}
    let is_finished = Instant::now() < shrinker.deadline;
    let fault = match (&shrinker.goal, &shrinker.mismatch) {
        (Goal::Findings(findings), _) => format!("{} [{}]", findings[0].message, findings[0].kind),
        (_, mismatch) => {
            mismatch.iter().map(|(it, _)| difference::sentence(&it.shown.first, WHOSE)).collect()
        }
    };
    // Cut lines were left empty, so that the others kept their numbers.
    let mut capture = shrinker.best.capture.clone();
    let text = &mut capture.manifest.program.units[0].text;
    *text = text.lines().filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect();
    let expected = shrinker.mismatch.as_ref().map(|(difference, memory)| (difference, &memory[..]));
    Ok(Shrunk { program: reproducer::program(&capture, &fault, expected), capture, fault, is_finished })
}

impl Shrinker<'_> {
    fn differences(&self, scene: &Scene, on_engine: &[Bytes]) -> Result<Vec<Difference>, String> {
        let on_device =
            reproducer::Driver { patience: self.patience + Duration::from_secs(20) }.run(scene)?;
        Ok(difference::in_arguments(
            &[Side::of(scene, &on_device), Side::of(scene, on_engine)],
            self.tolerance,
        ))
    }

    /// Keeps the change if the fault stays.
    fn attempt(&mut self, change: impl FnOnce(&mut Capture)) -> bool {
        let mut capture = self.best.capture.clone();
        change(&mut capture);
        if Instant::now() > self.deadline || capture == self.best.capture {
            return false;
        }
        let Ok(Outcome { findings, memory }) = (self.check)(&capture, self.patience) else { return false };
        let source = capture.manifest.program.clone();
        let Ok(scene) = Scene::with_source(capture, source) else { return false };
        match &self.goal {
            Goal::Findings(old) => {
                let is_known = |new: &Finding| {
                    old.iter().any(|old| {
                        is_same(old, new)
                            && old.location.as_ref().map(|it| it.line)
                                == new.location.as_ref().map(|it| it.line)
                    })
                };
                if !findings.iter().any(|new| is_same(&old[0], new)) || !findings.iter().all(is_known) {
                    return false;
                }
            }
            Goal::Mismatch(_) if !findings.is_empty() => return false,
            Goal::Mismatch(name) => match self
                .differences(&scene, &memory)
                .into_iter()
                .flatten()
                .find(|it| it.shown.name == *name)
            {
                Some(difference) => self.mismatch = Some((difference, memory)),
                None => return false,
            },
        }
        self.best = scene;
        true
    }

    fn culprit(&self) -> Option<Id> {
        let Goal::Findings(findings) = &self.goal else { return None };
        findings[0].kernel.as_ref()?.work_item
    }

    fn cut_range(&mut self) -> bool {
        let (mut has_cut, may_change_groups) = (false, self.best.signature.required_group_size.is_none());
        while cuts::ranges(self.best.capture.manifest.range, self.culprit(), may_change_groups)
            .into_iter()
            .any(|range| self.attempt(|capture| capture.manifest.range = range))
        {
            has_cut = true;
        }
        has_cut
    }

    fn cut_source(&mut self) -> bool {
        let mut has_cut = false;
        for depth in 0.. {
            let pieces = cuts::statements(&self.best.capture.manifest.program.units[0].text, depth);
            let Some(pieces) = pieces else { break };
            let mut pending = vec![&pieces[..]];
            while let Some(some) = pending.pop().filter(|some| !some.is_empty()) {
                let is_cut =
                    self.attempt(|capture| cuts::blank(&mut capture.manifest.program.units[0].text, some));
                has_cut |= is_cut;
                // The later half goes first, since it is what uses the earlier.
                let halves = some.split_at(some.len() / 2);
                pending.extend([halves.0, halves.1].into_iter().filter(|_| !is_cut && some.len() > 1));
            }
        }
        has_cut
    }

    fn cut_data(&mut self) -> bool {
        /// The most tries at zeroing one stretch.
        const TRIES: usize = 24;
        let mut has_cut = false;
        for stretch in 0..self.best.capture.memory.len() {
            let size = self.best.capture.manifest.stretches[stretch].size;
            // The shortest start that will do, of those that double from 16 bytes.
            let sizes: Vec<_> =
                (4..40).map(|power| 1 << power).take_while(|smaller| *smaller < size).collect();
            has_cut |= sizes
                .partition_point(|size| !self.attempt(|capture| cuts::truncate(capture, stretch, *size)))
                < sizes.len();
            let mut pending = std::collections::VecDeque::from_iter(std::iter::once(
                0..self.best.capture.memory[stretch].before.len(),
            ));
            for _ in 0..TRIES {
                let Some(bytes) = pending.pop_front() else { break };
                let is_zero =
                    self.best.capture.memory[stretch].before[bytes.clone()].iter().all(|byte| *byte == 0);
                if !is_zero
                    && !self.attempt(|capture| capture.memory[stretch].before[bytes.clone()].fill(0))
                    && bytes.len() > 64
                {
                    let middle = (bytes.start + bytes.len() / 2).next_multiple_of(16);
                    pending.extend([middle..bytes.end, bytes.start..middle]);
                }
            }
        }
        has_cut
    }
}
