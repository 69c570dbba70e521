//! The records of the user's last runs, read again when they change.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clgdb_files::last_run::{self, Build, Checked, CommandLine, CountedFile, Entry, Found};

#[derive(Default)]
pub struct Run {
    pub start: u128,
    pub command: Option<CommandLine>,
    pub builds: Vec<Build>,
    /// With those of the program's earlier runs that it has not looked for.
    pub findings: Vec<Found>,
    checked: Vec<Checked>,
    counts: Vec<CountedFile>,
    /// Of the record, which only grows.
    size: u64,
}

/// By the file of each one's record.
#[derive(Clone, Default)]
pub struct Runs(BTreeMap<PathBuf, Arc<Run>>);

/// One spelling for each file.
pub fn real_path(file: &Path) -> PathBuf {
    file.canonicalize().unwrap_or_else(|_| file.into())
}

impl Run {
    fn read(file: &Path, size: u64) -> Run {
        let mut run = Run { start: last_run::start_of(file).unwrap_or(0), size, ..Run::default() };
        let entries = last_run::read(file);
        run.findings = last_run::standing(&entries);
        for found in &mut run.findings {
            found.finding.location.iter_mut().for_each(|at| at.file = real_path(&at.file));
        }
        for entry in entries {
            match entry {
                Entry::Command(command) => _ = run.command.get_or_insert(command),
                Entry::Build(mut build) => {
                    build.map.spans.iter_mut().for_each(|span| span.file = real_path(&span.file));
                    run.builds.push(build);
                }
                Entry::Checked(checked) => run.checked.push(checked),
                Entry::Counted(counts) => {
                    run.counts.push(CountedFile { file: real_path(&counts.file), ..counts })
                }
                Entry::Finding(_) | Entry::Earlier(_) => {}
            }
        }
        run
    }

    fn findings_in(&self, file: &Path) -> impl Iterator<Item = &Found> {
        self.findings.iter().filter(move |it| it.finding.location.as_ref().is_some_and(|at| at.file == file))
    }

    fn has_built(&self, file: &Path) -> bool {
        self.builds.iter().flat_map(|build| &build.map.spans).any(|span| span.file == file)
    }
}

impl Runs {
    /// The runs in `folder` now, if they differ from these.
    pub fn updated(&self, folder: &Path) -> Option<Runs> {
        let sized = |file: std::fs::DirEntry| Some((file.path(), file.metadata().ok()?.len()));
        let sizes: BTreeMap<_, _> =
            folder.read_dir().into_iter().flatten().flatten().filter_map(sized).collect();
        if sizes.iter().eq(self.0.iter().map(|(file, run)| (file, &run.size))) {
            return None;
        }
        let current = |(file, size): (PathBuf, u64)| {
            let kept = self.0.get(&file).filter(|run| run.size == size).cloned();
            let run = kept.unwrap_or_else(|| Arc::new(Run::read(&file, size)));
            (file, run)
        };
        Some(Runs(sizes.into_iter().map(current).collect()))
    }

    pub fn newest_first(&self) -> Vec<&Run> {
        let mut runs: Vec<&Run> = self.0.values().map(Arc::as_ref).collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.start));
        runs
    }

    pub fn files_with_findings(&self) -> impl Iterator<Item = &Path> {
        let findings = self.0.values().flat_map(|run| &run.findings);
        findings.filter_map(|found| Some(&*found.finding.location.as_ref()?.file))
    }

    /// The files in which the runs that began in these folders have found a kernel's fault.
    pub fn faulty_kernels_of<'a>(&'a self, folders: &'a [PathBuf]) -> impl Iterator<Item = &'a Path> {
        let is_inside = |cwd: &Path| folders.iter().any(|folder| cwd.starts_with(real_path(folder)));
        let runs =
            self.0.values().filter(move |run| run.command.as_ref().is_some_and(|it| is_inside(&it.cwd)));
        let findings = runs.flat_map(|run| &run.findings).map(|found| &found.finding);
        let of_kernels =
            findings.filter(|it| it.kernel.as_ref().is_some_and(|kernel| kernel.checked_on.is_some()));
        of_kernels.filter_map(|finding| Some(&*finding.location.as_ref()?.file))
    }

    /// From the latest run that has counted the file's lines.
    pub fn counts_in(&self, file: &Path) -> Vec<&CountedFile> {
        let each = self.newest_first().into_iter().map(|run| run.counts.iter().filter(|it| it.file == file));
        each.map(Vec::from_iter).find(|counts| !counts.is_empty()).unwrap_or_default()
    }

    /// A finding stands until a later run that has to do with the file has looked for it.
    pub fn findings_in<'a>(&'a self, file: &'a Path) -> Vec<&'a Found> {
        let mut runs = self.newest_first();
        runs.retain(|run| run.has_built(file) || run.findings_in(file).next().is_some());
        let stands = |run: &Run, found: &Found| {
            let later = runs.iter().filter(|other| other.start > run.start);
            !later.flat_map(|other| &other.checked).any(|checked| checked.covers(&found.finding))
        };
        let all = runs.iter().flat_map(|&run| run.findings_in(file).map(move |found| (run, found)));
        all.filter(|(run, found)| stands(run, found)).map(|(_, found)| found).collect()
    }
}
