//! Reads clang's errors, and asks clang what is wrong with a unit, for an editor.

use clgdb_kernel_abi::{Rejection, Unsupported};
use clgdb_model::os_text;
use clgdb_model::program::{Device, Unit, source_bytes};
use clgdb_sys::codegen::TRIPLE;

use super::inputs::Inputs;
use crate::cache::Cache;
use crate::options::{self, Options, WHOLE_HEADER, names_vendor_function};
use crate::toolchain::{self, Toolchain};

const FLAGS: &str = "-x cl -fsyntax-only -fgnu89-inline -nostdlibinc -ferror-limit=100 -fno-crash-diagnostics \
    -fno-color-diagnostics -fno-caret-diagnostics -fdiagnostics-absolute-paths -fmessage-length=0";

/// Clang's errors, warnings and notes, a line each. It calls the unit's own text `<stdin>`.
///
/// Of the ways in which a driver may read the options, the one with the fewest errors counts.
pub fn diagnose(unit: &Unit, device: &Device) -> Result<String, Unsupported> {
    let clang = Toolchain::find()?.clang;
    let options = Options::parse(&unit.options)?;
    let inputs = Inputs::lay_out(unit, device, &options, &Cache::configured())?;
    let text = options::text_for_host(unit, device);
    let ask = |(passed, standard): (&Vec<String>, u32), header: &[&str]| {
        let mut command = toolchain::command(&clang);
        command.args(["-target", TRIPLE]).args(FLAGS.split_whitespace()).args(header);
        inputs.add_to(command.args(options::for_device(device, standard)));
        command.args(passed.iter().map(|word| os_text::decode(word)));
        toolchain::run(command.arg("-"), &source_bytes(&text)).map(|output| output.errors)
    };
    let errors_in = |said: &String| said.matches(" error: ").count();
    let mut answers = Vec::new();
    let (standards, readings) = (options.standards(device, &unit.macros), options.readings(&unit.macros));
    for dialect in readings.iter().flat_map(|passed| standards.iter().map(move |at| (passed, *at))) {
        let mut said = ask(dialect, &[])?;
        if said.lines().filter_map(rejection).any(|error| names_vendor_function(&error)) {
            said = ask(dialect, &WHOLE_HEADER)?;
        }
        if errors_in(&said) == 0 {
            return Ok(said);
        }
        answers.push(said);
    }
    Ok(answers.into_iter().min_by_key(errors_in).unwrap_or_default())
}

/// The error that one line of clang's output reports, if it reports any.
pub fn rejection(line: &str) -> Option<Rejection> {
    let (_, complaint) = line.split_once("error: ")?;
    let names: Vec<String> = complaint.split('\'').skip(1).step_by(2).map(String::from).collect();
    let undeclared = names.first().filter(|_| complaint.starts_with("use of undeclared identifier")).cloned();
    Some(Rejection { complaint: complaint.into(), names, undeclared })
}
