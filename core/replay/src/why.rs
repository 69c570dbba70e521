//! `cl why`: goes back through a recording to the command, work-item and line that wrote an element.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use clgdb_capture::recording::{Command, Launch, Recording, Transfer};
use clgdb_kernel_abi::device::trace::{Step, StepKind};
use clgdb_model::settings::Settings;
use clgdb_model::text::counted;
use clgdb_protocol::history::{Contribution, Origin, Question};
use rustc_hash::FxHashSet;

use crate::difference::Spot;
use crate::machine::Engine;
use crate::scene::Scene;
use crate::source::Lines;
use crate::trace::{Causes, Holder, Trace, Tracer, show_value};

/// How long launches that left the element as it was are searched for a write of the same value.
const PATIENCE: Duration = Duration::from_secs(10);
const MOST_LISTED: usize = 12;

struct Search<'a> {
    recording: &'a Recording,
    question: &'a Question,
    settings: &'a Settings,
    origin: Origin,
    deadline: Instant,
    /// The launches that left it as it was, and were not searched.
    passed: u64,
    /// The nearest later command that gave the host's changes to the device.
    unmap: Option<&'a Command>,
    /// The latest command after which the element had another value. Unless that may not have run in its turn, only
    /// an earlier one that was held can be the writer.
    overruled: Option<&'a Command>,
}

pub fn answer(question: &Question, settings: &Settings) -> Result<Origin, String> {
    let recording = &Recording::of_parts(&question.parts)?;
    let origin =
        Origin { element: question.element.clone(), value: question.shown.clone(), ..Origin::default() };
    let mut search = Search {
        recording,
        question,
        settings,
        origin,
        deadline: Instant::now() + PATIENCE,
        passed: 0,
        unmap: None,
        overruled: None,
    };
    let mut is_found = false;
    for command in recording
        .commands
        .iter()
        .rev()
        .filter(|command| command.number < question.before && concerns(command, question))
    {
        is_found = search.visit(command)?;
        if is_found {
            break;
        }
    }
    let Search { mut origin, passed, unmap, overruled, .. } = search;
    if !is_found {
        origin.command = unmap.map(Command::summary);
        let writer = if unmap.is_some() {
            "the host wrote it through the map that this command ends"
        } else {
            "the host or a debugger wrote it with no command"
        };
        origin.notes.extend(match overruled {
            Some(command) => Some(format!("{writer}, after {}", command.summary())),
            None if recording.commands.first().is_none_or(|first| first.number == 1) => None,
            None => Some("an older command may have written it, which is no longer in the history".into()),
        });
    }
    origin.notes.extend((passed > 0).then(|| {
        format!("{} left it as it was, and may have written the same value", counted(passed, "later launch"))
    }));
    Ok(origin)
}

fn concerns(command: &Command, question: &Question) -> bool {
    let has_it = |launch: &Launch| launch.memory.iter().any(|memory| memory.root == question.root);
    command.writes.contains(&question.root) || command.launch.as_deref().is_some_and(has_it)
}

impl<'a> Search<'a> {
    /// Tells whether the search is over.
    fn visit(&mut self, command: &'a Command) -> Result<bool, String> {
        let has_bytes =
            command.results.is_some() || command.transfer.as_ref().is_some_and(|it| it.data.is_some());
        if self.overruled.is_some_and(|later| !later.is_held) && !(command.is_held && has_bytes) {
            return Ok(false);
        }
        match (&command.launch, &command.transfer) {
            (Some(launch), _) => self.visit_launch(command, launch),
            (_, Some(transfer)) => self.visit_transfer(command, transfer),
            _ => {
                self.origin.command = Some(command.summary());
                let why = command.missing.as_deref().unwrap_or("clgdb does not see what it does");
                self.origin.notes.push(format!("it is the last command that may have written the element, but its memory was not kept: {why}"));
                Ok(true)
            }
        }
    }

    fn overrule(&mut self, command: &'a Command) -> Result<bool, String> {
        self.overruled = self.overruled.filter(|later| !later.is_held).or(Some(command));
        Ok(false)
    }

    fn is_other_value(&self, bytes: &[u8]) -> bool {
        self.question.bytes.as_ref().is_some_and(|value| value != bytes)
    }

    fn visit_transfer(&mut self, command: &'a Command, transfer: &Transfer) -> Result<bool, String> {
        let Question { byte, size, ty, .. } = self.question;
        let Some(index) =
            transfer.target.and_then(|area| (*byte..byte + size).find_map(|byte| area.index_of(byte)))
        else {
            return Ok(false);
        };
        let is_whole = transfer
            .target
            .is_some_and(|area| area.index_of(*byte).is_some() && area.index_of(byte + size - 1).is_some());
        match (transfer.source, transfer.data) {
            (None, None) if command.is_unmap() => {
                self.unmap.get_or_insert(command);
                return Ok(false);
            }
            (None, Some(data)) if is_whole && data.size > 0 => {
                let written = match index + size <= data.size {
                    true => self.recording.load_part(command.file, data, index..index + size)?.to_vec(),
                    false => self
                        .recording
                        .load(command.file, data)?
                        .iter()
                        .cycle()
                        .skip((index % data.size) as usize)
                        .take(*size as usize)
                        .copied()
                        .collect(),
                };
                if self.is_other_value(&written) {
                    return self.overrule(command);
                }
                self.origin.value = self.origin.value.take().or(show_value(ty, &written));
            }
            (Some(from), _) => {
                let (at, number) = (from.byte_at(index), command.number);
                let element = if at % size == 0 && ty.size() == *size {
                    format!("[{}] as {ty}", at / size)
                } else {
                    format!("[{at}] as uchar")
                };
                self.origin.sources = vec![Contribution {
                    name: format!("{}@{number}{element}", from.root),
                    value: None,
                    line: None,
                }];
                self.origin.source_count = 1;
            }
            _ => {}
        }
        self.origin.notes.extend(
            self.unmap
                .map(|unmap| format!("the host may have written it since, before {}", unmap.summary()))
                .filter(|_| transfer.data.is_none()),
        );
        self.origin.command = Some(command.summary());
        Ok(true)
    }

    fn visit_launch(&mut self, command: &'a Command, launch: &Launch) -> Result<bool, String> {
        let Question { root, byte, size, ty, .. } = self.question;
        let holds = |memory: &clgdb_capture::recording::Memory| {
            memory.root == *root
                && memory.root_offset <= *byte
                && byte + size <= memory.root_offset + memory.before.size
        };
        let Some(stretch) = launch.memory.iter().position(holds) else { return Ok(false) };
        let spot = Spot { stretch, offset: byte - launch.memory[stretch].root_offset, size: *size };
        let before = self.recording.load_part(
            command.file,
            launch.memory[stretch].before,
            spot.offset..spot.offset + size,
        )?;
        let after = command.results.as_ref().filter(|_| self.question.running != Some(command.number));
        let after = after
            .map(|results| {
                self.recording.load_part(
                    results.file,
                    results.after[stretch],
                    spot.offset..spot.offset + size,
                )
            })
            .transpose()?;
        if after.as_ref().is_some_and(|after| self.is_other_value(after)) {
            return self.overrule(command);
        }
        self.unmap = None;
        let has_changed = after.as_ref().map_or(self.is_other_value(&before), |after| *after != before);
        self.origin.value =
            self.origin.value.take().or(after.as_ref().and_then(|after| show_value(ty, after)));
        if !has_changed && (after.is_none() || !command.writes.contains(root)) {
            return Ok(false);
        }
        let searched = match has_changed || Instant::now() < self.deadline {
            true => self.follow(command, spot, after.as_deref()),
            false => Err(String::new()),
        };
        match searched {
            Ok(false) if !has_changed => return Ok(false),
            Err(_) if !has_changed => {
                self.passed += 1;
                return Ok(false);
            }
            Ok(true) => {}
            Ok(false) => self.origin.notes.push(
                "on the engine no work-item writes it, so suspect a stray write, another queue or the driver"
                    .into(),
            ),
            Err(why) => self.origin.notes.push(format!("the work-item and the line are unknown: {why}")),
        }
        self.origin.notes.extend(after.is_none().then(|| {
            "the launch has not ended, so this is its last write of the element, which may be yet to come"
                .into()
        }));
        self.origin.command = Some(command.summary());
        Ok(true)
    }

    /// Runs the launch again, and tells whether it writes the element.
    fn follow(&mut self, command: &Command, spot: Spot, after: Option<&[u8]>) -> Result<bool, String> {
        let scene = Scene::of(self.recording.capture(command)?, self.settings)?;
        let tracer = Tracer::new(&scene, &Engine)?;
        let writes = tracer.writes_to(spot)?;
        let Some(last) = writes.last_write(spot).map(|index| &writes.events[index]) else { return Ok(false) };
        let mut lines = Lines::new(scene.program.source(), &scene.capture);
        self.origin.work_item = Some(writes.item(last));
        self.origin.line = writes.step(last).location.as_ref().map(|at| lines.at(at));
        let writers: FxHashSet<_> = writes.events.iter().map(|event| event.item).collect();
        if writers.len() > 1 {
            self.origin.notes.push(format!(
                "{} write it, and which is the last may differ from run to run",
                counted(writers.len() as u64, "work-item")
            ));
        }
        let again = &writes.memory[spot.stretch][spot.offset as usize..][..spot.size as usize];
        if after.is_some_and(|after| after != again)
            && scene.capture.manifest.stretches.iter().all(|it| it.address.is_none())
        {
            let value = show_value(&self.question.ty, again)
                .filter(|_| self.question.ty.size() == spot.size)
                .unwrap_or("another value".into());
            self.origin.notes.push(format!("the engine, whose values these are, computes {value} for it"));
        }
        let trace = tracer.group_of(last.item)?;
        let parts: BTreeSet<_> = (spot.offset..spot.offset + spot.size)
            .filter_map(|offset| trace.last_write_by(Spot { offset, size: 1, ..spot }, last.item))
            .collect();
        match parts.last().filter(|_| trace.is_complete) {
            Some(_) => self.list_causes(&trace, parts.iter().rev().copied().collect(), command.number, &mut lines),
            None => self.origin.notes.push("the work-item takes more steps than a trace can hold, or other steps in each run, so the value's causes are unknown".into()),
        }
        if last.size < spot.size {
            self.origin.notes.push(
                "it is written in parts, and this is the last; add a part's name to ask about another".into(),
            );
        }
        Ok(true)
    }

    fn list_causes(&mut self, trace: &Trace, parts: Vec<usize>, number: u64, lines: &mut Lines) {
        let last = parts[0];
        let (causes, mut seen, written) = (Causes::of(trace), FxHashSet::default(), &trace.events[last]);
        let line_of = |step: &'_ Step| step.location.as_ref().map(|at| (at.file.clone(), at.line));
        let begins: Vec<_> = trace
            .twin
            .steps
            .iter()
            .map(|step| step.starts_line && line_of(step) == line_of(trace.step(written)))
            .collect();
        self.origin.visit = trace.events[..=last]
            .iter()
            .filter(|event| event.item == written.item && begins[event.step])
            .count()
            .max(1) as u64;
        for index in causes.behind(parts, |_| true) {
            let event = &trace.events[index];
            let is_source = causes.is_input(index) && matches!(event.holder, Holder::Stretch(_));
            let is_variable =
                index != last && trace.step(event).kind == StepKind::Write && !trace.bytes(event).is_empty();
            // Of other work-items, only what they hand over is of interest.
            let is_variable =
                is_variable && (event.item == written.item || !matches!(event.holder, Holder::Register(_)));
            let Some(holder) = trace.holder_name(event).filter(|_| is_source || is_variable) else {
                continue;
            };
            let owner = if event.item == written.item || is_source {
                String::new()
            } else {
                format!(" of {}", trace.item(event).name)
            };
            let name =
                if is_source { format!("{holder}@{number}") } else { holder } + &trace.path(event).0 + &owner;
            if seen.insert(name.clone()) {
                self.origin.source_count += u64::from(is_source);
                let list = if is_source { &mut self.origin.sources } else { &mut self.origin.variables };
                let mut line = || trace.step(event).location.as_ref().map(|at| lines.at(at));
                list.extend((list.len() < MOST_LISTED).then(|| Contribution {
                    name,
                    value: trace.value(event).or_else(|| trace.first_value(event).filter(|_| is_source)),
                    line: line(),
                }));
            }
        }
    }
}
