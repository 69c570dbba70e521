//! Asks clang what is wrong with a unit, for an editor.

use clgdb_model::program::{Device, Unit};

use super::Clang;
use super::clang::{WHOLE_HEADER, names_vendor_function};
use super::options::{self, Options};
use crate::compile::cache::Cache;
use crate::compile::toolchain::{self, Toolchain};
use crate::{Unsupported, llvm};

const FLAGS: &str = "-x cl -fsyntax-only -fgnu89-inline -nostdlibinc -ferror-limit=100 -fno-crash-diagnostics \
    -fno-color-diagnostics -fno-caret-diagnostics -fdiagnostics-absolute-paths -fmessage-length=0";

/// Clang's errors, warnings and notes, a line each. It calls the unit's own text `<stdin>`.
///
/// Of the ways in which a driver may read the options, the one with the fewest errors counts.
pub fn diagnose(unit: &Unit, device: &Device) -> Result<String, Unsupported> {
    let clang = Clang { toolchain: Toolchain::find()?, cache: Cache::configured() };
    let options = Options::parse(&unit.options)?;
    let headers = clang.write_headers(unit)?;
    let folders: Vec<_> = headers.iter().map(|it| it.folder.clone()).chain(options.folders(unit)).collect();
    let ask = |(passed, standard): (&Vec<String>, u32), header: &[&str]| {
        let mut command = toolchain::command(&clang.toolchain.clang);
        command.args(["-target", llvm::TRIPLE]).args(FLAGS.split_whitespace()).args(header);
        command.args(options::for_device(device, standard)).args(passed);
        folders.iter().for_each(|folder| _ = command.arg("-I").arg(folder));
        command.current_dir(folders.iter().find(|folder| folder.is_dir()).map_or("/".as_ref(), |at| &**at));
        toolchain::run(command.arg("-"), unit.text.as_bytes()).map(|output| output.errors)
    };
    let errors_in = |said: &String| said.matches(" error: ").count();
    let mut answers = Vec::new();
    let (standards, readings) = (options.standards(device), options.readings());
    for dialect in readings.iter().flat_map(|passed| standards.iter().map(move |at| (passed, *at))) {
        let mut said = ask(dialect, &[])?;
        if names_vendor_function(&Unsupported(said.clone())) {
            said = ask(dialect, &WHOLE_HEADER)?;
        }
        if errors_in(&said) == 0 {
            return Ok(said);
        }
        answers.push(said);
    }
    Ok(answers.into_iter().min_by_key(errors_in).unwrap_or_default())
}
