//! Reports a failed build at the line of its first error, with the build's options and the whole log.

mod link;
mod standard;

use clgdb_api::names::error_name;
use clgdb_api::{Args, Entry, Ptr};
use clgdb_model::finding::{Finding, Kind};
use clgdb_model::program::SourceMap;
use clgdb_objects::kinds::program::build::Part;
use clgdb_objects::kinds::program::raw_log;
use clgdb_objects::stack::Stack;
use clgdb_objects::tracking::linked_parts;
use clgdb_objects::{Call, Object, Process, Program};
use opencl_sys as cl;

const FAILURES: [i32; 3] =
    [cl::CL_BUILD_PROGRAM_FAILURE, cl::CL_COMPILE_PROGRAM_FAILURE, cl::CL_LINK_PROGRAM_FAILURE];
const BAD_OPTIONS: [i32; 3] =
    [cl::CL_INVALID_BUILD_OPTIONS, cl::CL_INVALID_COMPILER_OPTIONS, cl::CL_INVALID_LINKER_OPTIONS];

/// Tells whether the call's failure is that of a build, and has been reported as one.
pub fn explain(call: &mut Call) -> bool {
    let code = call.code();
    if !(FAILURES.contains(&code) || BAD_OPTIONS.contains(&code)) || !call.config.checks(Kind::BuildError) {
        return false;
    }
    let program = call.created.or(call.subject()).and_then(Object::cast);
    let mut finding = match program {
        _ if BAD_OPTIONS.contains(&code) => bad_options(call, program),
        Some(program) => finding(program, call.entry()),
        None => {
            let parts = linked_parts(call).unwrap_or_default();
            from_log(format!("{} failed", call.entry()), &link::lost_log(call), &SourceMap::default(), &parts)
        }
    };
    in_embedded_header(call, &mut finding);
    call.report(Finding { code: Some(code), ..with_options(finding, &options_of(call)) });
    true
}

/// For a build that failed after its call had returned.
pub fn report_late(process: &Process, program: Program, entry: Entry, stack: Stack) {
    if process.config().checks(Kind::BuildError) {
        let options = program.latest_build().map(|build| build.options.clone()).unwrap_or_default();
        let finding = with_options(finding(program, entry), &options);
        process.reporter.submit(Finding { call: Some(entry.name().into()), ..finding }, stack);
    }
}

fn options_of(call: &Call) -> String {
    // SAFETY: the parameter's name says what the word is.
    unsafe { Ptr::<u8>::at(call.word("options").unwrap_or(0)) }.text()
}

/// Programs often put their options together at run time, so the source does not tell what they were.
fn with_options(finding: Finding, options: &str) -> Finding {
    let options = if options.trim().is_empty() { "none" } else { options };
    let log = finding.detail.map(|log| format!("\n{log}")).unwrap_or_default();
    Finding { detail: Some(format!("options: {options}{log}")), ..finding }
}

fn bad_options(call: &Call, program: Option<Program>) -> Finding {
    let options = options_of(call);
    let devices = call.subject().map_or_else(Vec::new, Object::context_devices);
    let cause = devices.iter().find_map(|device| standard::unsupported(*device, &options));
    let cause = cause.unwrap_or_else(|| format!("the driver does not take the options `{options}`"));
    let message = format!("{} failed with {}: {cause}", call.entry(), error_name(call.code()));
    let detail = program.map(|program| raw_log(program.handle())).filter(|log| !log.trim().is_empty());
    Finding { detail, ..Finding::new(Kind::BuildError, message) }
}

fn finding(program: Program, entry: Entry) -> Finding {
    let build = program.latest_build();
    let parts = build.as_ref().and_then(|build| build.parts.as_deref().ok()).unwrap_or_default();
    let map = program.shown_text().map(|text| text.map().clone()).unwrap_or_default();
    let verb = match entry {
        Entry::clCompileProgram => "compile",
        Entry::clLinkProgram => "link",
        _ => "build",
    };
    let failure = format!("{} failed to {verb}", program.id());
    let mut finding = from_log(failure, &raw_log(program.handle()), &map, parts);
    let cause = build
        .as_deref()
        .filter(|_| entry != Entry::clLinkProgram)
        .and_then(|build| standard::cause(build, &program.context_devices()));
    finding.message.extend(cause.map(|cause| format!("; {cause}")));
    finding
}

fn from_log(failure: String, log: &str, map: &SourceMap, parts: &[Part]) -> Finding {
    let (location, error) = match (clgdb_source_map::first_error(log, map), link::missing_symbol(log)) {
        (Some((location, error)), _) => (Some(location), Some(error)),
        (None, Some(symbol)) => {
            (link::use_of(symbol, parts), Some(format!("`{symbol}` is not defined anywhere")))
        }
        (None, None) => (None, telling_line(log).map(String::from)),
    };
    let error = error.map_or(", and its log is empty".into(), |error| format!(": {error}"));
    let detail = Some(clgdb_source_map::rewrite_log(log, map)).filter(|log| !log.trim().is_empty());
    Finding { location, detail, ..Finding::new(Kind::BuildError, failure + &error) }
}

/// The first line that speaks of an error and is more than a heading, or else the first.
fn telling_line(log: &str) -> Option<&str> {
    let mut lines = log.lines().map(str::trim).filter(|line| !line.is_empty() && !line.ends_with(':'));
    lines.clone().find(|line| line.to_lowercase().contains("error")).or(lines.next())
}

/// A driver writes the headers of `clCompileProgram` to files of its own, and its log names those.
fn in_embedded_header(call: &Call, finding: &mut Finding) -> Option<()> {
    let Args::clCompileProgram { num_input_headers, input_headers, header_include_names, .. } = *call.args()
    else {
        return None;
    };
    let copy = finding.location.clone()?;
    let mut headers =
        input_headers.items(num_input_headers).zip(header_include_names.pointers(num_input_headers));
    let (header, _) = headers.find(|(_, name)| copy.file.ends_with(name.text()))?;
    let original = call.get::<Program>(header)?.text()?.map().locate(copy.line, copy.column)?;
    finding.detail = finding.detail.as_ref().map(|log| log.replace(&copy.to_string(), &original.to_string()));
    finding.location = Some(original);
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heading_is_not_the_error() {
        assert_eq!(
            telling_line("\nError(s) while linking:\nsymbol multiply defined\n"),
            Some("symbol multiply defined")
        );
    }
}
