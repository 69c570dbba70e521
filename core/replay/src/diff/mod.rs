//! `clgdb diff`: the first command whose results differ between two runs, and why.

mod align;
mod launches;
mod lineage;
mod transfers;
pub mod words;

use std::path::Path;

use clgdb_capture::Capture;
use clgdb_capture::recording::{Command, Recording};
use clgdb_model::settings::Settings;
use clgdb_model::text::counted;
use clgdb_protocol::history::RunDifference;
use lineage::Heritage;
use rustc_hash::FxHashMap;

use crate::addresses;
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
}

struct Comparison<'a> {
    runs: &'a [Run; 2],
    settings: &'a Settings,
    tolerance: Tolerance,
    found: RunDifference,
    /// What each command finds, by its number.
    lineages: [FxHashMap<u64, Vec<Heritage<'a>>>; 2],
    /// The pairs that lack their memory.
    unknown: u64,
    /// The first transfer that differs. It is the answer only if no launch's results do, since padding may differ.
    transfer: Option<([&'a Command; 2], Difference)>,
}

/// Each path is a recording or a capture.
pub fn runs(paths: [&Path; 2], settings: &Settings, tolerance: Tolerance) -> Result<RunDifference, String> {
    let runs = &[Run::open(paths[0])?, Run::open(paths[1])?];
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
    let lineages = [0, 1].map(|side| {
        let partners: FxHashMap<_, _> = (pairs.iter().enumerate())
            .filter_map(|(index, pair)| Some((pair[side]?, (index, &commands[1 - side][pair[1 - side]?]))))
            .collect();
        lineage::of(commands[side], side, |index| partners.get(&index).copied())
    });
    let mut comparison = Comparison {
        runs,
        settings,
        tolerance,
        lineages,
        found: RunDifference::default(),
        unknown: 0,
        transfer: None,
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
        let is_cut_off = |side: usize| {
            let has_stopped =
                matches!(&self.runs[side], Run::Recorded(it) if it.has_end && it.cut_short.is_some());
            has_stopped && commands[side].kernel.is_some() && commands[side].results.is_none()
        };
        if (0..2).any(|side| commands[side].missing.is_some() || is_cut_off(side)) {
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
            let mut scene =
                scene.map_err(|why| format!("cannot compare {}: {why}", commands[side].title()))?;
            addresses::make_standard(&mut scene.capture);
            Ok::<_, String>(scene)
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
        self.found.earlier =
            launches::earlier(&scenes, self.tolerance, |stretches| self.tell_writers(commands, stretches));
        if let Some(Err(why)) = differences
            .first()
            .map(|first| launches::explain(&mut self.found, &scenes, first, self.tolerance))
        {
            self.found.notes.push(format!("the line at which they part is unknown: {why}"));
        }
        self.found.results = differences.into_iter().map(|it| it.shown).collect();
        Ok(true)
    }

    fn finds(&self, commands: [&Command; 2], stretches: [usize; 2]) -> Option<[Heritage<'a>; 2]> {
        let found =
            |side: usize| self.lineages[side].get(&commands[side].number)?.get(stretches[side]).copied();
        Some([found(0)?, found(1)?])
    }

    fn tell_writers(&self, commands: [&Command; 2], stretches: [usize; 2]) -> Option<String> {
        let [one, other] = self.finds(commands, stretches)?.each_ref().map(lineage::writer_text);
        Some(if one == other {
            format!("last written by {one}")
        } else {
            format!("last written by {one} in A and by {other} in B")
        })
    }

    fn compare_transfers(&mut self, commands: [&'a Command; 2]) -> Result<(), String> {
        let ([Run::Recorded(one), Run::Recorded(other)], None) = (self.runs, &self.transfer) else {
            return Ok(());
        };
        let (finds, [first, second]) =
            (self.finds(commands, [0; 2]), commands.map(|it| it.transfer.as_deref()));
        let has_same_source = finds.is_some_and(|[one, other]| one.mark == other.mark)
            && first.and_then(|it| Some(it.source?.start)) == second.and_then(|it| Some(it.source?.start));
        if commands[0].is_download()
            && !has_same_source
            && [first, second].iter().any(|it| it.is_none_or(|it| it.data.is_none()))
        {
            self.unknown += 1;
            let writers = self.tell_writers(commands, [0; 2]).unwrap_or_default();
            self.found.notes.extend(
                (self.unknown == 1)
                    .then(|| format!("{} may read other data, {writers}", commands[1].summary())),
            );
        }
        let found = transfers::in_data(
            [one, other],
            commands,
            finds.as_ref().map(|it| &it[0]),
            has_same_source,
            self.tolerance,
        )?;
        self.transfer = found.map(|found| (commands, found));
        Ok(())
    }

    fn conclude(mut self) -> RunDifference {
        self.found.extra.iter_mut().for_each(|extra| extra.sort_by_key(|command| command.number));
        let read = self.transfer.as_ref().and_then(|(commands, _)| {
            let [one, other] = commands
                .map(|it| it.transfer.as_ref()?.source)
                .map(|it| it.map(|area| format!("byte {} of {}", area.start, area.root)));
            Some(format!(
                "what it reads, from {} in A and from {} in B; {}",
                one?,
                other?,
                self.tell_writers(*commands, [0; 2])?
            ))
        });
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
                found.earlier = vec![read.unwrap_or("the host's data".into())];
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
        let extra = |side: usize| {
            runs[side]
                .commands()
                .iter()
                .filter(|command| {
                    found.extra[side].binary_search_by_key(&command.number, |it| it.number).is_ok()
                })
                .collect::<Vec<_>>()
        };
        let extra = [0, 1].map(extra);
        // An extra write counts unless a later command has shown the same memory.
        let is_unsettled = |side: usize| {
            let paired = runs[side]
                .commands()
                .iter()
                .rfind(|command| extra[side].binary_search_by_key(&command.number, |it| it.number).is_err());
            extra[side].iter().any(|it| {
                it.number > paired.map_or(0, |last| last.number) && !it.writes.is_empty() && !it.is_unmap()
            })
        };
        // One more download changes nothing, but if each run has one of its own, the programs have got different things.
        let read_apart = extra.iter().all(|commands| commands.iter().any(|command| command.is_download()));
        found.agree =
            found.commands.is_none() && is_whole && !read_apart && !is_unsettled(0) && !is_unsettled(1);
        found
    }
}
