//! Finds the instructions that are wrong whatever values they get. Each is reported when it runs, on the engine
//! or on the device, so code that never runs gives no finding.

mod printf;
mod punning;

use clgdb_kernel_abi::manifest::{Action, Flaw};
use clgdb_model::finding::{Checks, Kind};

use crate::llvm::{Module, Op, Value};
use crate::marks::FLAW;

pub use punning::allow as allow_punning;

/// Puts a note on each such instruction, which stays with it when it is inlined. Variables must still be in memory.
pub fn note(module: Module, checks: Checks) {
    let code: Vec<_> = module.definitions().into_iter().flat_map(Value::instructions).collect();
    let mut flaws = if checks.has(Kind::Aliasing) { punning::find(&code) } else { Vec::new() };
    if checks.has(Kind::PrintfFormat) {
        let calls = code.iter().filter(|it| it.op() == Op::Call && it.callee_name() == "printf");
        flaws.extend(calls.filter_map(|call| Some((*call, printf::judge(*call)?))));
    }
    flaws.iter().for_each(|(instruction, flaw)| attach(*instruction, flaw));
}

pub fn attach(instruction: Value, flaw: &Flaw) {
    instruction.set_note(FLAW, &serde_json::to_string(flaw).expect("a flaw is plain data"));
}

/// What to report when `instruction` runs.
pub fn action_of(instruction: Value) -> Option<Action> {
    let may_have_one = matches!(instruction.op(), Op::Load | Op::Store | Op::Call);
    let note = may_have_one.then(|| instruction.note(FLAW))??;
    serde_json::from_str(&note).ok().map(Action::Flaw)
}
