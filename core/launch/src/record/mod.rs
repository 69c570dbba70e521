//! Keeps a run's commands and their memory: all of them for `--record`, and the latest for a debugger.

mod journal;
mod transfers;

use std::io;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use clgdb_api::Entry;
use clgdb_capture::recording::{Command, Launch, Memory, Results};
use clgdb_capture::{Manifest, Place};
use clgdb_model::finding::{Frame, own_frame};
use clgdb_model::object::ObjectKind;
use clgdb_model::text::{byte_size, reason};
use clgdb_objects::commands::access;
use clgdb_objects::{Call, Config, Phase, Process, Stack, Stage};
use clgdb_runtime::{Program, Region};
use journal::Journal;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::candidate::Candidate;
use crate::capture::Keeper;
use crate::layout::Layout;
use crate::memory::LaunchMemory;

/// Room for a command's words, and for its program's source.
const OVERHEAD: u64 = 4 << 20;

pub struct Recorder {
    process: &'static Process,
    count: AtomicU64,
    /// After an error, nothing more is kept.
    journal: Mutex<Option<Result<Journal, String>>>,
    callers: Mutex<FxHashMap<u64, Option<Frame>>>,
    downloads: transfers::Downloads,
    /// Launches whose calls have returned before their results were kept.
    late: Mutex<Vec<Weak<dyn Keeper>>>,
    began: Instant,
    /// On copying launches' memory, in microseconds.
    spent: AtomicU64,
}

#[inline]
pub fn is_on(config: &Config) -> bool {
    config.settings.record.is_some() || (config.has_debugger() && config.settings.history.0 > 0)
}

impl Recorder {
    pub fn new(process: &'static Process) -> Recorder {
        let (count, journal, callers, downloads, late, spent) = Default::default();
        Recorder { process, count, journal, callers, downloads, late, began: Instant::now(), spent }
    }

    pub fn stage(&'static self) -> Stage {
        Stage::new(
            Phase::Watch,
            |entry, config| is_on(config) && transfers::may_move_data(entry),
            |call| self.add_transfer(call),
        )
    }

    /// A history is no reason to change the program much, so it does not wait long for a launch.
    pub fn is_history(&self) -> bool {
        self.process.config().settings.record.is_none()
    }

    /// `room` is the most that `write` adds.
    fn write(&self, room: u64, write: impl FnOnce(&mut Journal) -> io::Result<()>) {
        let (settings, mut state) = (&self.process.config().settings, self.journal.lock());
        // A forked child has a file of its own.
        state.take_if(|it| {
            it.as_ref().is_ok_and(|journal| {
                journal.process != std::process::id() || journal.path.is_some() != settings.record.is_some()
            })
        });
        let is_new = state.is_none();
        let opened = state.get_or_insert_with(|| {
            let journal = settings.record.as_ref().map_or_else(
                || Journal::history(settings.history.0),
                |folder| Journal::recording(folder, settings.record_size.0),
            );
            journal.map_err(|error| format!("it could not be made: {}", reason(&error)))
        });
        let why = match opened {
            Ok(journal) => {
                let Err(error) = journal.make_room(room).and_then(|()| write(journal)) else { return };
                let why = journal.explain(&error);
                // After half a frame, the file can take no more.
                if error.raw_os_error().is_none() {
                    _ = journal.writer.end(&why);
                }
                why
            }
            Err(why) if is_new => why.clone(),
            Err(_) => return,
        };
        *opened = Err(why.clone());
        drop(state);
        if settings.record.is_some() {
            self.process.log.warn(&format!("the recording stops here, since {why}"));
        }
    }

    fn command(&self, call: &Call) -> Command {
        let caller = |stack: Stack| {
            let known = self.callers.lock().get(&stack.address()).cloned();
            known.unwrap_or_else(|| {
                let frame = own_frame(&stack.frames()).cloned();
                self.callers.lock().entry(stack.address()).or_insert(frame).clone()
            })
        };
        let mut writes: Vec<_> =
            access::uses(call).iter().filter(|it| it.writes).map(|it| it.object.root().id()).collect();
        writes.dedup();
        Command {
            call: call.entry().name().into(),
            caller: Some(call.stack).filter(|_| !self.is_history()).and_then(caller),
            stack: self.is_history().then(|| call.stack.address()),
            thread: clgdb_sys::thread::id(),
            is_held: !call.may_wait(),
            writes,
            ..Command::default()
        }
    }

    fn next_number(&self) -> u64 {
        self.count.fetch_add(1, Relaxed) + 1
    }

    fn add_transfer(&self, call: &mut Call) {
        if !call.succeeds() {
            return;
        }
        let mut command = self.command(call);
        let mut data = None;
        if call.entry() != Entry::clEnqueueNativeKernel {
            let Some((transfer, bytes)) = transfers::of(call, &self.downloads) else { return };
            // The launches around it show a history what a large transfer has done.
            data = bytes
                .filter(|bytes| {
                    !self.is_history() || (transfer.target.is_some() && bytes.size() as u64 <= OVERHEAD / 4)
                })
                .and_then(transfers::read);
            command.writes = transfer.target.iter().map(|area| area.root).collect();
            command.transfer = Some(transfer.into());
        }
        command.number = self.next_number();
        self.write(OVERHEAD / 2, |journal| {
            if let Some((transfer, data)) = command.transfer.as_mut().zip(data) {
                transfer.data = Some(journal.writer.store(&data)?);
            }
            journal.writer.add_command(&command)
        });
    }

    pub fn draft(&'static self, call: &Call, candidate: &Candidate) -> Option<Arc<dyn Keeper>> {
        let has_stopped = matches!(*self.journal.lock(), Some(Err(_)));
        let command =
            Command { kernel: Some((candidate.name.into(), candidate.number)), ..self.command(call) };
        (!has_stopped)
            .then(|| Arc::new(Draft { recorder: self, command: Some(command).into(), number: 0.into() }) as _)
    }

    /// For a draft whose call is about to return.
    pub fn note_if_late(&self, draft: Weak<dyn Keeper>) {
        if draft.strong_count() > 0 {
            let mut late = self.late.lock();
            let ended = late.iter().take_while(|it| it.strong_count() == 0).count();
            late.drain(..ended);
            late.push(draft);
        }
    }

    /// The files that another process can read.
    pub fn parts(&self) -> Result<Vec<PathBuf>, String> {
        const PATIENCE: Duration = Duration::from_secs(2);
        let (late, start) = (std::mem::take(&mut *self.late.lock()), Instant::now());
        while late.iter().any(|draft| draft.strong_count() > 0) && start.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(5));
        }
        match &*self.journal.lock() {
            Some(Ok(journal)) => Ok(journal.parts()),
            Some(Err(why)) => Err(format!("the history has stopped, since {why}")),
            None if is_on(self.process.config()) => Ok(Vec::new()),
            None => Err("no history is kept; `cl set history 256M` starts one".into()),
        }
    }

    pub fn at_exit(&self) {
        if !self.is_history() && self.count.load(Relaxed) > 0 {
            self.write(0, |journal| journal.writer.end(""));
        }
    }

    /// Why a history does without this launch's memory.
    fn objection(&self, call: &Call, memory: &LaunchMemory) -> Option<String> {
        const FREE_TIME: Duration = Duration::from_secs(1);
        let most = (self.process.config().settings.history.0 / 2).saturating_sub(OVERHEAD) / 2;
        match () {
            () if memory.bytes() > most => Some(format!(
                "it has more than {} of memory; `cl set history SIZE` allows more",
                byte_size(most)
            )),
            () if memory.has_live_sharing() => {
                Some("it shares memory with the host while it runs; `--record` keeps such a launch".into())
            }
            () if !call.may_wait() => {
                Some("it may have had to wait for the program; `--record` keeps such a launch".into())
            }
            () if Duration::from_micros(self.spent.load(Relaxed)) > FREE_TIME + self.began.elapsed() / 5 => {
                Some("that would have slowed the program too much; `--record` keeps every launch".into())
            }
            () => None,
        }
    }

    fn timed(&self, work: impl FnOnce()) {
        /// For holding the queue, and bringing the memory.
        const PAUSE: Duration = Duration::from_micros(100);
        let start = Instant::now();
        work();
        self.spent.fetch_add((2 * start.elapsed() + PAUSE).as_micros() as u64, Relaxed);
    }
}

/// One launch on its way into the journal.
struct Draft {
    recorder: &'static Recorder,
    /// Until it is written.
    command: Mutex<Option<Command>>,
    number: AtomicU64,
}

impl Keeper for Draft {
    fn admit(&self, call: &Call, memory: &LaunchMemory) -> Result<(), String> {
        self.recorder.objection(call, memory).filter(|_| self.recorder.is_history()).map_or(Ok(()), Err)?;
        self.number.store(self.recorder.next_number(), Relaxed);
        Ok(())
    }

    fn begin(
        &self,
        mut manifest: Manifest,
        program: &Arc<Program>,
        memory: &LaunchMemory,
        regions: &[Region],
    ) {
        let Some(mut command) = self.command.lock().take() else { return };
        let (layout, roots) = (Layout::of(regions), memory.roots());
        let size: u64 = layout.stretches.iter().map(|stretch| stretch.len() as u64).sum();
        command.number = self.number.load(Relaxed);
        // Stored pointers may lead to any of these.
        command.writes.extend(roots.iter().filter(|root| root.kind == ObjectKind::Svm));
        let add = |journal: &mut Journal| {
            let mut memory = Vec::new();
            // SAFETY: the regions are valid during a pause.
            for (index, bytes) in unsafe { layout.memory() }.into_iter().enumerate() {
                let (first, stretch, unwritten) = layout.describe(index, regions);
                manifest.stretches.push(stretch);
                memory.push(Memory {
                    root: roots[first],
                    root_offset: regions[first].root_offset,
                    before: journal.writer.store(bytes)?,
                    unwritten,
                });
            }
            manifest.regions = layout.views.clone();
            command.launch = Some(
                Launch {
                    manifest,
                    sources: journal
                        .sources_of(program, self.recorder.process.config().needs_signatures())?,
                    memory,
                }
                .into(),
            );
            journal.writer.add_command(&command)
        };
        self.recorder.timed(|| self.recorder.write(2 * size + OVERHEAD, add));
    }

    fn end(&self, ran_on: Place, regions: &[Region]) {
        let layout = Layout::of(regions);
        let add = |journal: &mut Journal| {
            // SAFETY: the regions are valid during a pause.
            let after = unsafe { layout.memory() }
                .into_iter()
                .map(|bytes| journal.writer.store(bytes))
                .collect::<io::Result<_>>()?;
            journal.writer.add_results(&Results { number: self.number.load(Relaxed), ran_on, after, file: 0 })
        };
        let size: u64 = layout.stretches.iter().map(|stretch| stretch.len() as u64).sum();
        self.recorder.timed(|| self.recorder.write(size + OVERHEAD / 4, add));
    }

    fn cancel(&self) {
        self.command.lock().take();
    }

    fn complain(&self, why: &str) {
        let Some(command) = self.command.lock().take() else { return };
        let number = Some(self.number.load(Relaxed))
            .filter(|number| *number > 0)
            .unwrap_or_else(|| self.recorder.next_number());
        if !self.recorder.is_history() {
            let line = format!(
                "the recording lacks the memory of a launch of {}: {why}",
                command.kernel.as_ref().map_or("", |it| &it.0)
            );
            self.recorder.process.log.warn_once(&line, &line);
        }
        self.recorder.write(OVERHEAD / 4, |journal| {
            journal.writer.add_command(&Command { number, missing: Some(why.into()), ..command })
        });
    }
}
