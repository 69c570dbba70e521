//! `cl calls`: the history of OpenCL calls.

use std::fmt;

use clgdb_api::record::decode_record;
use clgdb_protocol::objects::{CallList, RecordedCall};

use super::Command;
use crate::arguments::Arguments;
use crate::completion::complete_nothing;
use crate::locations::{caller, short_frame};
use crate::table::Table;
use crate::{Answer, Context, Result};

pub const CALLS: Command = Command {
    name: "calls",
    usage: "cl calls [N]",
    summary: "Show the last OpenCL calls, with their arguments and results",
    help: "The last N, or 10, oldest first. clgdb remembers 256 for each thread.",
    run,
    complete: complete_nothing,
};

const USUAL_COUNT: u64 = 10;

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let count = arguments.next().map_or(Ok(USUAL_COUNT), |word| context.count(word))?;
    arguments.finish()?;
    let process = context.process()?;
    let mut calls = Vec::new();
    let records = process.calls()?;
    let decoded =
        records.iter().rev().filter_map(|(thread, record)| Some((*thread, record, decode_record(record)?)));
    for (thread, record, call) in decoded.take(count as usize) {
        let code = call.result.is_some().then_some(record.code as i32);
        calls.push(RecordedCall { call, code, thread, caller: caller(&process, record.stack)? });
    }
    calls.reverse();
    Answer::of(CallList { calls }, show)
}

fn show(list: &CallList, out: &mut fmt::Formatter) -> fmt::Result {
    let Some(first) = list.calls.first() else { return out.write_str("No OpenCL calls.") };
    let several_threads = list.calls.iter().any(|call| call.thread != first.thread);
    let mut table = Table::default();
    for RecordedCall { call, thread, caller, .. } in &list.calls {
        let thread = several_threads.then(|| format!("[LWP {thread}]"));
        let ending = if call.result.is_none() { " has not returned" } else { "" };
        table.row(thread.into_iter().chain([short_frame(caller), format!("{call}{ending}")]));
    }
    write!(out, "{table}")
}
