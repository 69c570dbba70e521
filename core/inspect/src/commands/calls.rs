//! `cl calls`: the history of OpenCL calls.

use std::fmt;

use clgdb_api::record::decode_record;
use clgdb_model::control::Call;
use clgdb_model::finding::Frame;
use serde::Serialize;

use super::{Command, complete_nothing};
use crate::arguments::Arguments;
use crate::places::{caller, short_place};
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

#[derive(Serialize)]
struct Calls {
    calls: Vec<Made>,
}

#[derive(Serialize)]
struct Made {
    #[serde(flatten)]
    call: Call,
    code: Option<i32>,
    thread: u64,
    caller: Option<Frame>,
}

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
        calls.push(Made { call, code, thread, caller: caller(&process, record.stack)? });
    }
    calls.reverse();
    Answer::of(Calls { calls })
}

impl fmt::Display for Calls {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(first) = self.calls.first() else { return out.write_str("No OpenCL calls.") };
        let several_threads = self.calls.iter().any(|made| made.thread != first.thread);
        let mut table = Table::default();
        for Made { call, thread, caller, .. } in &self.calls {
            let thread = several_threads.then(|| format!("[LWP {thread}]"));
            let ending = if call.result.is_none() { " has not returned" } else { "" };
            table.row(thread.into_iter().chain([short_place(caller), format!("{call}{ending}")]));
        }
        table.fmt(out)
    }
}
