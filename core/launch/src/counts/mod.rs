//! `--coverage` and `--counts`: adds up the engine's counters by source line, and writes them when the process ends.

mod lcov;
mod table;

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use clgdb_api::{Entry, Handle};
use clgdb_files::last_run::{CountedFile, CountedLine, digest};
use clgdb_files::output;
use clgdb_kernel_abi::counts::{Counters, Role, Totals};
use clgdb_model::settings::Settings;
use clgdb_model::text::counted;
use clgdb_objects::{Call, Phase, Process, Program, Stage};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Counts {
    state: Mutex<State>,
    hasher: RandomState,
}

#[derive(Default)]
struct State {
    files: BTreeMap<PathBuf, File>,
    /// The hashes of the programs whose lines are listed.
    programs: FxHashSet<u64>,
    /// The launches that have not been counted.
    missed: i64,
}

#[derive(Default)]
struct File {
    /// Of its text when its program was built.
    digest: Option<u64>,
    /// Each function's line and calls.
    functions: BTreeMap<String, (u32, u64)>,
    lines: BTreeMap<u32, Totals>,
    /// How often each way was taken, by line, branch and way.
    ways: BTreeMap<(u32, u32, u32), u64>,
}

impl File {
    /// For each way of the line's branches, whether a work-item took it.
    fn ways_at(&self, line: u32) -> impl Iterator<Item = bool> {
        self.ways.range((line, 0, 0)..(line + 1, 0, 0)).map(|(_, taken)| *taken > 0)
    }

    fn for_editors(&self, path: &Path) -> Option<CountedFile> {
        let line = |(line, totals): (&u32, &Totals)| CountedLine {
            line: *line,
            executions: totals.executions,
            costs: [totals.divergent, totals.uncoalesced, totals.bank_conflicts],
            ways: self.ways_at(*line).collect(),
        };
        Some(CountedFile {
            file: path.into(),
            digest: self.digest?,
            lines: self.lines.iter().map(line).collect(),
        })
    }
}

impl Counts {
    /// It lists the lines of each program that is built, so that those which never run show too.
    pub fn stage(&'static self) -> Stage {
        Stage::new(
            Phase::Watch,
            |entry, config| {
                let is_wanted =
                    matches!(entry, Entry::clBuildProgram | Entry::clLinkProgram) || entry.is_launch();
                is_wanted && config.settings.counts_lines()
            },
            |call| {
                if call.succeeds() {
                    self.state.lock().missed += i64::from(call.entry().is_launch());
                    self.list_lines(call);
                }
            },
        )
    }

    fn list_lines(&self, call: &Call) -> Option<()> {
        let program: Program = match call.entry() {
            Entry::clBuildProgram => call.subject_as()?,
            Entry::clLinkProgram => call.get(Handle(call.result()))?,
            // A build with a callback may end after its call.
            _ => call.launched_kernel()?.program()?,
        };
        let build = program.latest_build()?;
        let program = build.on_engine(build.targets.first()?).ok()?;
        let is_new = self.state.lock().programs.insert(self.hasher.hash_one(program.source()));
        let counters = is_new.then(|| program.front_end().ok()?.counters().ok())??;
        self.add(&counters, &vec![Totals::default(); counters.kinds.len()]);
        Some(())
    }

    /// A launch has been counted to its end.
    pub fn note_launch(&self) {
        self.state.lock().missed -= 1;
    }

    pub fn add(&self, counters: &Counters, totals: &[Totals]) {
        let mut state = self.state.lock();
        // A line has run as often as the busiest of its blocks, in each function that has it.
        let mut executions = BTreeMap::<_, u64>::new();
        for point in &counters.points {
            let (own, line) = (totals[point.counter], point.location.line);
            if !state.files.contains_key(&point.location.file) {
                let path = &point.location.file;
                let bytes = path.is_file().then(|| std::fs::read(path).ok()).flatten();
                let digest = bytes.map(|bytes| digest(&String::from_utf8_lossy(&bytes)));
                state.files.insert(path.clone(), File { digest, ..File::default() });
            }
            let file = state.files.get_mut(&point.location.file).expect("it has just been added");
            match point.role {
                Role::Entry => {
                    file.functions.entry(point.function.clone()).or_insert((line, 0)).1 += own.executions
                }
                Role::Line => {
                    let most = executions.entry((&point.location, &point.function)).or_default();
                    file.lines.entry(line).or_default().executions += own.executions.saturating_sub(*most);
                    *most = own.executions.max(*most);
                }
                Role::Way { branch, way } => {
                    *file.ways.entry((line, branch, way)).or_default() += own.executions;
                    file.lines.entry(line).or_default().divergent += own.divergent;
                }
                Role::Access => *file.lines.entry(line).or_default() += own,
            }
        }
    }

    pub fn at_exit(&self, process: &Process) {
        let (settings, state): (&Settings, _) = (&process.config().settings, self.state.lock());
        if !settings.counts_lines() {
            return;
        }
        let counted_files = state.files.iter().filter_map(|(path, file)| file.for_editors(path));
        counted_files.for_each(|counts| process.reporter.note_counts(counts));
        if let Some(file) = &settings.coverage {
            output::tell(Some(file), &lcov::text(&state.files));
        }
        match settings.counts.file() {
            Some(file) if file.to_string().to_ascii_lowercase().ends_with(".json") => {
                output::tell(Some(file), &table::json(&state.files))
            }
            file if settings.counts.is_on() => {
                output::tell(file.or(settings.log_file.as_ref()), &table::text(&state.files))
            }
            _ => {}
        }
        if state.missed > 0 {
            let launches = counted(state.missed as u64, "launch");
            process.log.warn(&format!(
                "the counts and the coverage leave out {launches} that the engine did not count"
            ));
        }
    }
}
