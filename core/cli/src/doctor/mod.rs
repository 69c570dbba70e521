//! `clgdb doctor`: tries each thing that clgdb needs, and says how to mend what fails.

mod attached;
mod deadline;
mod opencl;
mod probe;
mod tools;
mod trial;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clgdb_files::cache;
use clgdb_files::installation::Part;
use clgdb_files::settings::Loaded;
use clgdb_model::settings::Mode;
use clgdb_model::text::counted;
use clgdb_model::text::harmless;
pub use probe::Probe;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Health {
    Ok,
    /// clgdb works, but not all of it.
    Warning,
    Problem,
}

/// One line of the output, and perhaps a second with the mend.
struct Diagnosis {
    health: Health,
    subject: &'static str,
    fact: String,
    mend: Option<String>,
}

impl Diagnosis {
    fn ok(subject: &'static str, fact: impl Into<String>) -> Diagnosis {
        Diagnosis { health: Health::Ok, subject, fact: fact.into(), mend: None }
    }

    fn warning(subject: &'static str, fact: impl Into<String>) -> Diagnosis {
        Diagnosis { health: Health::Warning, ..Diagnosis::ok(subject, fact) }
    }

    fn problem(subject: &'static str, fact: impl Into<String>) -> Diagnosis {
        Diagnosis { health: Health::Problem, ..Diagnosis::ok(subject, fact) }
    }

    fn mend(self, mend: impl Into<String>) -> Diagnosis {
        Diagnosis { mend: Some(mend.into()), ..self }
    }
}

pub fn doctor() -> Result<ExitCode> {
    let loaded = clgdb_files::settings::load(Mode::Run, None);
    let examinations: [&dyn Fn() -> Vec<Diagnosis>; 7] = [
        &parts,
        &|| settings(&loaded),
        &|| vec![tools::clang()],
        &|| vec![tools::translator()],
        &|| vec![tools::gdb()],
        &|| vec![tools::lldb()],
        &|| opencl::examine(&loaded.settings),
    ];
    let (mut out, mut problems) = (io::stdout(), 0);
    for Diagnosis { health, subject, fact, mend } in examinations.iter().flat_map(|examine| examine()) {
        let label = match health {
            Health::Ok => "ok",
            Health::Warning => "warning",
            Health::Problem => "PROBLEM",
        };
        writeln!(out, "{label:8} {subject:9} {}", harmless(&fact))?;
        if let Some(mend) = mend {
            writeln!(out, "{:18} mend: {}", "", harmless(&mend))?;
        }
        problems += u64::from(health == Health::Problem);
    }
    writeln!(out, "\n{}", if problems == 0 { "no problems".into() } else { counted(problems, "problem") })?;
    Ok(if problems == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn parts() -> Vec<Diagnosis> {
    let parts =
        [Part::Program, Part::Library, Part::Compiler, Part::PythonModule, Part::Plugin].map(Part::find);
    match &parts {
        [Ok(program), ..] if parts.iter().all(Result::is_ok) => {
            vec![Diagnosis::ok(
                "clgdb",
                format!("{}, version {}", program.display(), env!("CARGO_PKG_VERSION")),
            )]
        }
        _ => parts
            .into_iter()
            .filter_map(Result::err)
            .map(|error| Diagnosis::problem("clgdb", error))
            .collect(),
    }
}

fn settings(loaded: &Loaded) -> Vec<Diagnosis> {
    let errors = loaded.errors.iter().cloned().chain(crate::options::unusable(&loaded.settings));
    let chosen = loaded.settings.cache_dir.as_deref();
    let cache = match cache::folder(chosen) {
        Ok(_) if let Some(trouble) = cache::trouble(chosen) => Diagnosis::warning("cache", trouble),
        Ok(folder) => Diagnosis::ok("cache", folder.display().to_string()),
        Err(error) => Diagnosis::problem("cache", error).mend("set CLGDB_CACHE_DIR to a folder of your own"),
    };
    (loaded.warnings.iter().map(|warning| Diagnosis::warning("settings", warning)))
        .chain(errors.map(|error| Diagnosis::problem("settings", error)))
        .chain([cache])
        .collect()
}
