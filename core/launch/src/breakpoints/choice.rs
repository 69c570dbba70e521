//! Which launches leave the device because a breakpoint may stop them.

use std::path::Path;
use std::sync::Arc;

use clgdb_files::paths::names_file;
use clgdb_kernel_abi::Unsupported;
use clgdb_model::control::{Directives, Event, Trigger};
use clgdb_model::finding::Checks;
use clgdb_model::program::Unit;
use clgdb_model::stepping::{CodeLocation, glob_matches};
use clgdb_objects::{Config, stop};
use clgdb_runtime::Program;
use clgdb_stepping::{Steppable, SteppableKernel};

use super::{Breakpoints, watches};
use crate::candidate::Candidate;

/// Lets a debugger that cannot follow its own breakpoints describe them before a launch is placed.
#[inline]
pub fn renew_directives(config: &Config) {
    if config.directives.as_ref().is_some_and(|directives| directives.stepping.may_be_stale) {
        stop::notify(Event::Launching);
    }
}

impl Breakpoints {
    /// Whether any breakpoint may be in a kernel.
    pub fn is_active(&self) -> bool {
        self.directives().is_some_and(|directives| {
            let mut triggers = directives.breakpoints.iter().map(|breakpoint| &breakpoint.trigger);
            triggers.any(|trigger| matches!(trigger, Trigger::Kernel(_) | Trigger::Watch(_)))
                || !directives.stepping.plain_breakpoints.is_empty()
        })
    }

    /// Whether a breakpoint may stop this launch. To find out, it may load the program for the debugger.
    /// A launch that `is_selected` for the engine anyway is only noted.
    pub fn wants(&self, candidate: &Candidate, is_selected: bool) -> bool {
        let Some(directives) = self.directives() else { return false };
        self.note_launch(candidate);
        let places =
            || clgdb_stepping::for_launch(directives, candidate.number).map(|(_, trigger)| &trigger.place);
        if is_selected
            || places().any(
                |place| matches!(place, CodeLocation::Kernel(glob) if glob_matches(glob, candidate.name)),
            )
            || watches::bears_on(self.process, directives, candidate.kernel)
        {
            return true;
        }
        let Some(program) =
            candidate.build().and_then(|(build, target)| build.on_engine(&build.targets[target]).ok())
        else {
            let mut plain = directives.stepping.plain_breakpoints.iter();
            return plain
                .any(|plain| matches!(&plain.place, CodeLocation::Function(name) if name == candidate.name));
        };
        let plain = directives.stepping.plain_breakpoints.iter().map(|plain| &plain.place);
        let is_likely = places()
            .chain(plain)
            .any(|place| program.source().units.iter().any(|unit| may_hold(unit, place)));
        let loaded = match is_likely {
            true => self.library(&program, Checks::NONE, directives).map(Some),
            false => Ok(self.libraries.find(&program)),
        };
        // A program that cannot be loaded is wanted, so that the user hears why.
        loaded.map_or(true, |library| {
            library.is_some_and(|library| {
                library.stops_at_breakpoint(candidate.name)
                    || places().any(|place| library.reaches(candidate.name, place))
            })
        })
    }

    /// Under a debugger every launch on the engine is steppable, so that a finding or Ctrl-C can stop in it.
    pub fn steppable(
        &self,
        program: &Arc<Program>,
        name: &str,
        checks: Checks,
    ) -> Result<Option<SteppableKernel>, Unsupported> {
        let has_lines =
            || program.interface().is_ok_and(|it| it.kernel(name).is_some_and(|it| it.location.is_some()));
        if self.directives().is_some() && program.source().has_spirv() && !has_lines() {
            let message = format!(
                "kernel {name} cannot be stepped, since its SPIR-V has no lines; compile it with `-g -O0`"
            );
            self.process.log.warn_once(&message, &message);
            return Ok(None);
        }
        let load =
            |directives| SteppableKernel::new(program, self.library(program, checks, directives)?, name);
        self.directives().map(load).transpose()
    }

    /// The program as the debugger sees it.
    fn library(
        &self,
        program: &Arc<Program>,
        checks: Checks,
        directives: &Directives,
    ) -> Result<Arc<Steppable>, Unsupported> {
        let library = self.libraries.load(program, checks, directives.stepping.describe_as_c)?;
        self.note_library(directives, program, &library);
        Ok(library)
    }
}

/// Whether the place may be in the unit, as far as can be told without compiling it.
fn may_hold(unit: &Unit, place: &CodeLocation) -> bool {
    match place {
        CodeLocation::Kernel(_) => false,
        CodeLocation::Function(name) if let Some(spirv) = &unit.spirv => {
            name != "main" && spirv.mentions(name.rsplit("::").next().unwrap_or(name))
        }
        CodeLocation::Function(name) => {
            let is_part = |character: char| character.is_alphanumeric() || character == '_';
            let is_hidden = unit.text.contains("#include") || unit.text.contains("##");
            unit.text.split(|character| !is_part(character)).any(|word| word == name)
                || (is_hidden && name != "main")
        }
        CodeLocation::Line { file, line } => holds_line(unit, file, *line) || may_include(unit, file),
    }
}

/// Whether the unit's own text has this line of `file`, or is the whole of that file.
pub fn holds_line(unit: &Unit, file: &Path, line: u32) -> bool {
    let spans = &unit.map.spans;
    let ends = spans.iter().skip(1).map(|next| next.text_line).chain([u32::MAX]);
    spans.iter().zip(ends).any(|(span, end)| {
        let is_whole_file = span.file_line == 1;
        let length = if end == u32::MAX { unit.text.lines().count() as u32 } else { end }
            .saturating_sub(span.text_line);
        (is_whole_file || (span.file_line..=span.file_line + length).contains(&line))
            && names_file(file, &span.file)
    })
}

fn may_include(unit: &Unit, file: &Path) -> bool {
    const HOST_ENDINGS: [&str; 7] = ["c", "cc", "cpp", "cxx", "py", "rs", "java"];
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    if let Some(spirv) = &unit.spirv {
        return spirv.mentions(&name);
    }
    let is_host_file = file.extension().is_some_and(|ending| HOST_ENDINGS.iter().any(|host| ending == *host));
    unit.text.contains(&*name) || (unit.text.contains("#include") && !is_host_file)
}
