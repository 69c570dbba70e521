//! Examines the OpenCL loader, and each driver on its own.

use std::path::{Path, PathBuf};
use std::process::Command;

use clgdb_model::settings::Settings;
use clgdb_model::text::{joined, reason};

use super::deadline::output;
use super::{Diagnosis, Health, Probe, attached};

const INSTALL_DRIVER: &str =
    "install your device's OpenCL driver, or PoCL for the CPU (Debian: pocl-opencl-icd)";

pub fn examine(settings: &Settings) -> Vec<Diagnosis> {
    let mut found = vec![loader()];
    if found[0].health == Health::Problem {
        return found;
    }
    // Together, so that several drivers that hang cost one deadline.
    let entries = vendor_entries();
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            entries.iter().map(|entry| scope.spawn(move || driver(entry, settings))).collect();
        found.extend(threads.into_iter().filter_map(|thread| thread.join().ok()).flatten());
    });
    if found.iter().all(|diagnosis| diagnosis.subject != "driver" || diagnosis.health != Health::Problem) {
        found.push(match output(&mut Probe::Devices.command()) {
            Ok(_) => attached::attachment(settings),
            Err(failure) => {
                Diagnosis::problem("driver", format!("the loader finds no working driver: {failure}"))
                    .mend(format!("{INSTALL_DRIVER}; until then, programs run on clgdb's virtual device"))
            }
        });
    }
    found
}

fn loader() -> Diagnosis {
    let file = match output(&mut Probe::Loader.command()) {
        Ok(file) => file.trim().to_owned(),
        Err(failure) => {
            return Diagnosis::problem("loader", failure)
                .mend("install an OpenCL loader (Debian: ocl-icd-libopencl1)");
        }
    };
    // A loader that knows layers holds the variable's name.
    if String::from_utf8_lossy(&std::fs::read(&file).unwrap_or_default()).contains("OPENCL_LAYERS") {
        return Diagnosis::ok("loader", format!("{file}, with layers"));
    }
    Diagnosis::warning("loader", format!("{file} has no layers, so clgdb gets in through LD_PRELOAD alone"))
        .mend("if clgdb misses a program's calls, put ocl-icd 2.3 or later first in LD_LIBRARY_PATH")
}

/// One place that names a driver.
enum Entry {
    File(PathBuf),
    Variable(&'static str, String),
}

/// The drivers that a loader would try.
fn vendor_entries() -> Vec<Entry> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let usual = PathBuf::from(variable("OPENCL_VENDOR_PATH").unwrap_or("/etc/OpenCL/vendors".into()));
    let mut entries = match variable("OCL_ICD_VENDORS") {
        None => icd_files(&usual),
        Some(folder) if Path::new(&folder).is_dir() => icd_files(folder.as_ref()),
        Some(file) if file.ends_with(".icd") && Path::new(&file).exists() => vec![Entry::File(file.into())],
        Some(file) if file.ends_with(".icd") => vec![Entry::File(usual.join(file))],
        Some(library) => vec![Entry::Variable("OCL_ICD_VENDORS", library)],
    };
    let listed = variable("OCL_ICD_FILENAMES").unwrap_or_default();
    let libraries = listed.split(':').filter(|library| !library.is_empty());
    entries.extend(libraries.map(|library| Entry::Variable("OCL_ICD_FILENAMES", library.into())));
    entries
}

fn icd_files(folder: &Path) -> Vec<Entry> {
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|ending| ending == "icd")).collect();
    files.sort();
    files.into_iter().map(Entry::File).collect()
}

fn driver(entry: &Entry, settings: &Settings) -> Vec<Diagnosis> {
    let (origin, library) = match entry {
        Entry::Variable(name, library) => (name.to_string(), Ok(library.clone())),
        Entry::File(file) => (file.display().to_string(), named_library(file)),
    };
    let library = match library {
        Ok(library) => library,
        Err(fault) => {
            let mend = "it must hold just the driver's library, on one line";
            return vec![Diagnosis::problem("driver", format!("{origin} {fault}")).mend(mend)];
        }
    };
    match launches(&library, settings) {
        Ok((devices, launches)) => {
            [Diagnosis::ok("driver", format!("{origin}: {devices}"))].into_iter().chain(launches).collect()
        }
        Err(failure) => vec![unusable(&origin, &library, &failure)],
    }
}

fn unusable(origin: &str, library: &str, failure: &str) -> Diagnosis {
    // As when a machine lacks one vendor's hardware.
    if failure.starts_with("it offers no") && real_icd(library).is_none() {
        return Diagnosis::warning("driver", format!("{origin} names {library}, but {failure}"));
    }
    let failure = failure.strip_prefix(&format!("{library}: ")).unwrap_or(failure);
    Diagnosis::problem("driver", format!("{origin} names {library}: {failure}")).mend(
        match real_icd(library) {
            Some(real) => format!("name {real} there instead"),
            None => "name the driver's ICD library there by its full path, or remove that entry".into(),
        },
    )
}

fn named_library(file: &Path) -> Result<String, String> {
    let bytes = std::fs::read(file).map_err(|error| format!("cannot be read: {}", reason(&error)))?;
    let text = String::from_utf8_lossy(&bytes);
    match text.strip_suffix('\n').unwrap_or(&text) {
        name if name.trim().is_empty() => Err("is empty".into()),
        name if name != name.trim() || name.contains(['\n', '\0', '\u{feff}']) => {
            Err(format!("holds {name:?}, and a loader takes all of that as the library's name"))
        }
        name => Ok(name.into()),
    }
}

/// Oclgrind, for one, keeps its ICD beside a library that is none.
fn real_icd(library: &str) -> Option<String> {
    Some(format!("{}-icd.so", library.strip_suffix(".so")?)).filter(|other| Path::new(other).is_file())
}

/// A folder of vendors in which the loader finds only one driver.
struct Alone(tempfile::TempDir);

impl Alone {
    fn new(library: &str) -> Result<Alone, String> {
        let folder = tempfile::tempdir().map_err(|error| reason(&error))?;
        std::fs::write(folder.path().join("only.icd"), format!("{library}\n"))
            .map_err(|error| reason(&error))?;
        Ok(Alone(folder))
    }

    fn command(&self, probe: Probe) -> Command {
        let mut command = probe.command();
        // The CUDA toolkit's loader joins the folder and a file's name with nothing between them.
        command.env("OCL_ICD_VENDORS", self.0.path().join("")).env_remove("OCL_ICD_FILENAMES");
        command
    }
}

/// The names of a driver's devices, and how a checked launch goes on each.
fn launches(library: &str, settings: &Settings) -> Result<(String, Vec<Diagnosis>), String> {
    output(&mut Probe::Icd { library: library.into() }.command())?;
    let alone = Alone::new(library)?;
    let devices = output(&mut alone.command(Probe::Devices))?;
    let launch =
        |(device, name)| attached::launch(name, || alone.command(Probe::Launch { device }), settings);
    Ok((joined(devices.lines(), "; "), devices.lines().enumerate().map(launch).collect()))
}
