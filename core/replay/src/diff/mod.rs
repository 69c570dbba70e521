//! `clgdb diff`: the first command whose results differ between two runs, and why.

mod align;
mod launches;
pub mod words;

use std::path::Path;

use clgdb_capture::recording::{Command, Recording};
use clgdb_capture::{Capture, View};
use clgdb_model::object::ObjectId;
use clgdb_model::program::{Access, ParameterKind};
use clgdb_model::settings::Settings;
use clgdb_model::text::counted;
use clgdb_model::types::Type;
use clgdb_protocol::history::RunDifference;

use crate::difference::{self, Difference, Tolerance};
use crate::scene::Scene;

enum Run {
    Recorded(Recording),
    Captured(Box<Capture>, [Command; 1]),
}

impl Run {
    fn open(path: &Path) -> Result<Run, String> {
        if Recording::is_named_by(path) {
            return Recording::open(path).map(Run::Recorded);
        }
        let capture = clgdb_capture::read(path)?;
        let kernel = Some((capture.manifest.kernel.clone(), capture.manifest.launch));
        Ok(Run::Captured(capture.into(), [Command { number: 1, kernel, ..Command::default() }]))
    }

    fn commands(&self) -> &[Command] {
        match self {
            Run::Recorded(recording) => &recording.commands,
            Run::Captured(_, only) => only,
        }
    }

    fn capture(&self, command: &Command) -> Result<Capture, String> {
        match self {
            Run::Recorded(recording) => recording.capture(command),
            Run::Captured(capture, _) => Ok((**capture).clone()),
        }
    }

    /// The type that the nearest launch gives the elements of an allocation.
    fn element_type(&self, root: ObjectId, near: u64) -> Option<Type> {
        let Run::Recorded(recording) = self else { return None };
        let users = recording
            .commands
            .iter()
            .filter(|it| it.launch.as_ref().is_some_and(|it| it.memory.iter().any(|it| it.root == root)));
        let command = users.min_by_key(|it| it.number.abs_diff(near))?;
        let (launch, signature) = (command.launch.as_ref()?, recording.signature(command)?);
        signature.parameters.into_iter().zip(&launch.manifest.arguments).find_map(|pair| {
            match (pair.0.kind, pair.1) {
                (ParameterKind::Pointer { element, .. }, clgdb_model::launch::Argument::Pointer(at)) => {
                    (launch.memory[launch.manifest.regions[at.region].stretch].root == root)
                        .then_some(element)
                }
                _ => None,
            }
        })
    }
}

struct Comparison<'a> {
    runs: &'a [Run; 2],
    settings: &'a Settings,
    tolerance: Tolerance,
    found: RunDifference,
    /// The pairs that lack their memory.
    unknown: u64,
    /// The first transfer that differs. It is the answer only if no launch's results do, since padding may differ.
    transfer: Option<([&'a Command; 2], Difference)>,
}

/// Each path is a recording or a capture.
pub fn runs(paths: [&Path; 2], settings: &Settings, tolerance: Tolerance) -> Result<RunDifference, String> {
    let runs = &[Run::open(paths[0])?, Run::open(paths[1])?];
    let mut comparison =
        Comparison { runs, settings, tolerance, found: RunDifference::default(), unknown: 0, transfer: None };
    let commands = runs.each_ref().map(Run::commands);
    let pairs = match runs {
        [Run::Recorded(_), Run::Recorded(_)] => align::pairs(commands),
        [Run::Captured(..), Run::Captured(..)]
            if commands[0][0].kernel.as_ref().map(|it| &it.0)
                == commands[1][0].kernel.as_ref().map(|it| &it.0) =>
        {
            vec![[Some(0); 2]]
        }
        _ => {
            let wanted = &commands[usize::from(matches!(runs[1], Run::Captured(..)))][0];
            let pair = commands.map(|run| run.iter().position(|command| command.kernel == wanted.kernel));
            pair.iter()
                .all(Option::is_some)
                .then(|| vec![pair])
                .ok_or(format!("only one of them has {}", wanted.title()))?
        }
    };
    for pair in pairs {
        match pair {
            [Some(one), Some(other)] if comparison.differs([&commands[0][one], &commands[1][other]])? => {
                break;
            }
            [Some(_), Some(_)] => {}
            _ => (0..2).for_each(|side| {
                comparison.found.extra[side].extend(pair[side].map(|at| commands[side][at].summary()))
            }),
        }
    }
    Ok(comparison.conclude())
}

impl<'a> Comparison<'a> {
    fn differs(&mut self, commands: [&'a Command; 2]) -> Result<bool, String> {
        self.found.compared += 1;
        if commands.iter().any(|command| command.missing.is_some()) {
            self.unknown += 1;
            return Ok(false);
        }
        if commands[0].kernel.is_none() {
            return self.compare_transfers(commands).map(|()| false);
        }
        if commands[0]
            .results
            .as_ref()
            .zip(commands[1].results.as_ref())
            .is_some_and(|(one, other)| one.after == other.after)
        {
            return Ok(false);
        }
        let scene = |side: usize| {
            let scene = Scene::of(self.runs[side].capture(commands[side])?, self.settings);
            scene.map_err(|why| format!("cannot compare {}: {why}", commands[side].title()))
        };
        let scenes = [scene(0)?, scene(1)?];
        let has_ended =
            scenes.each_ref().map(|scene| scene.capture.memory.iter().all(|it| it.after.is_some()));
        let differences = match has_ended {
            [true, true] => launches::results(&scenes, self.tolerance),
            [false, false] => {
                self.unknown += 1;
                Vec::new()
            }
            [_, in_b] => {
                self.found.notes.push(format!("the launch did not end in {}", if in_b { "A" } else { "B" }));
                Vec::new()
            }
        };
        if differences.is_empty() && has_ended[0] == has_ended[1] {
            return Ok(false);
        }
        self.found.commands = Some(commands.map(Command::summary));
        self.found.earlier = launches::earlier(&scenes, self.tolerance);
        if let Some(Err(why)) = differences
            .first()
            .map(|first| launches::explain(&mut self.found, &scenes, first, self.tolerance))
        {
            self.found.notes.push(format!("the line at which they part is unknown: {why}"));
        }
        self.found.results = differences.into_iter().map(|it| it.shown).collect();
        Ok(true)
    }

    fn compare_transfers(&mut self, commands: [&'a Command; 2]) -> Result<(), String> {
        let ([Run::Recorded(one), Run::Recorded(other)], [Some(first), Some(second)]) =
            (self.runs, commands.map(|it| it.transfer.as_deref()))
        else {
            return Ok(());
        };
        let (Some(area), Some(old), Some(new)) = (first.target.or(first.source), first.data, second.data)
        else {
            return Ok(());
        };
        if old != new && self.transfer.is_none() {
            let bytes = [one.load(commands[0].file, old)?, other.load(commands[1].file, new)?];
            let element = self.runs[0]
                .element_type(area.root, commands[0].number)
                .filter(|ty| area.start % ty.size().max(1) == 0);
            let view = View {
                object: area.root,
                stretch: 0,
                offset: area.start,
                size: old.size,
                access: Access::ReadWrite,
            };
            let found = difference::in_bytes(
                &view,
                [&bytes[0], &bytes[1]],
                &element.unwrap_or(Type::Void),
                self.tolerance,
            );
            // Addresses differ from run to run, and a launch's own comparison allows for that.
            self.transfer = found
                .filter(|_| {
                    !commands.iter().zip([one, other]).all(|(command, run)| run.holds_pointers(command))
                })
                .map(|found| (commands, found));
        }
        Ok(())
    }

    fn conclude(self) -> RunDifference {
        let Comparison { mut found, runs, unknown, transfer, .. } = self;
        match transfer {
            Some((commands, Difference { shown, .. })) if found.commands.is_some() => {
                found.notes.push(format!(
                    "the host's data first differ in {}: {}",
                    commands[1].summary(),
                    difference::sentence(&shown.first, words::WHOSE)
                ))
            }
            Some((commands, Difference { shown, .. })) => {
                (found.commands, found.results) = (Some(commands.map(Command::summary)), vec![shown])
            }
            None => {}
        }
        found.notes.extend((unknown > 0).then(|| {
            format!(
                "{} could not be compared, since memory or results are missing",
                counted(unknown, "command")
            )
        }));
        let mut is_whole = unknown == 0;
        for (run, name) in runs.iter().zip(["A", "B"]).filter(|_| found.commands.is_none()) {
            if let Run::Recorded(Recording { cut_short: Some(why), .. }) = run {
                found.notes.push(format!("{name} stops before the program's end: {why}"));
                is_whole = false;
            }
        }
        // An extra download changes nothing. Anything else does, unless a later launch has shown the same memory.
        let unsettled = |side: usize| {
            let commands = runs[side].commands();
            let is_extra = |command: &&Command| {
                found.extra[side].binary_search_by_key(&command.number, |it| it.number).is_ok()
            };
            let last_paired =
                commands.iter().rfind(|command| !is_extra(command)).map_or(0, |command| command.number);
            commands
                .iter()
                .filter(is_extra)
                .any(|command| command.number > last_paired && !command.writes.is_empty())
        };
        found.agree = found.commands.is_none() && is_whole && !unsettled(0) && !unsettled(1);
        found
    }
}
