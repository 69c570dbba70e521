//! Reports a failed build at the line of its first error, with the whole log.

use clgdb_api::Entry;
use clgdb_model::finding::{Finding, Kind};
use opencl_sys as cl;

use crate::call::Call;
use crate::registry::Object;
use crate::stack::Stack;
use crate::track::building;
use crate::{config, report, source};

/// Tells whether the call's failure is that of a build.
pub fn explain(call: &mut Call) -> bool {
    let failures =
        [cl::CL_BUILD_PROGRAM_FAILURE, cl::CL_COMPILE_PROGRAM_FAILURE, cl::CL_LINK_PROGRAM_FAILURE];
    let program = call.created.or(call.subject()).filter(|object| object.program().is_some());
    let Some(program) = program.filter(|_| failures.contains(&call.code())) else { return false };
    if call.config.checks(Kind::BuildError) {
        call.report(Finding { code: Some(call.code()), ..finding(program) });
    }
    true
}

/// For a build that failed after its call had returned.
pub fn report_late(program: &Object, entry: Entry, stack: Stack) {
    if config::current().checks(Kind::BuildError) {
        report::submit(Finding { call: Some(entry.name().into()), ..finding(program) }, stack);
    }
}

fn finding(program: &Object) -> Finding {
    let log = building::raw_log(program);
    let text = program.program().and_then(|program| program.shown_text());
    let map = text.map(|text| text.map().clone()).unwrap_or_default();
    let (location, error) = source::first_error(&log, &map).unzip();
    let reason = error.map_or(String::new(), |error| format!(": {error}"));
    let finding = Finding::new(Kind::BuildError, format!("{} failed to build{reason}", program.id()));
    Finding { location, detail: Some(source::rewrite_log(&log, &map)), ..finding }
}
