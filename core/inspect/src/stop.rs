//! What the library's call of its stop function means for the user.

use std::collections::BTreeMap;

use clgdb_files::report::render;
use clgdb_model::control::{Call, Event, Failure, LaunchEvent, Stop};
use clgdb_model::finding::{Finding, Frame, user_frame};
use clgdb_model::shared::{KEPT_STACK_BYTES, KEPT_STACKS, KeptStack};
use clgdb_model::stepping::StopCause;
use clgdb_model::text::{harmless, joined};
use clgdb_sys::registers::STACK_POINTER;
use serde::Serialize;

use crate::breakpoints::is_hidden;
use crate::kernels::stops::describe_change;
use crate::{Context, Result};

#[derive(Serialize)]
pub struct StopReport {
    pub event: Event,
    /// The user's breakpoints that match. With none, the program goes on unless a hook stops it.
    pub breakpoints: Vec<u32>,
    pub hidden_breakpoints: Vec<u32>,
    /// What to print if the program stops.
    pub text: String,
    /// The application's frame that made the call.
    pub caller: Option<Frame>,
    /// Where that frame goes on after the call.
    pub return_address: Option<u64>,
}

impl Context<'_> {
    /// `blob` is the stop function's argument.
    pub fn on_stop(&self, blob: u64, colour: bool) -> Result<StopReport> {
        let process = self.process()?;
        let Stop { event, breakpoints, stack } =
            process.blob(blob)?.ok_or(error!("a stop without a reason"))?;
        if event == Event::Attached {
            self.remembered().breakpoints.reset_hits();
            self.remembered().snapshots = Default::default();
            self.forget_kernels();
            self.send_directives()?;
        }
        // The debugger may end the program with no further stop.
        let has_findings = match &event {
            Event::AfterCall { findings, .. } => !findings.is_empty(),
            Event::Kernel(stop) => matches!(stop.cause, StopCause::Finding(_)),
            event => matches!(event, Event::Attached | Event::Finding(_) | Event::Exiting(_)),
        };
        if has_findings {
            self.keep_findings(matches!(event, Event::Exiting(_)))?;
        }
        let (hidden_breakpoints, breakpoints): (_, Vec<_>) =
            breakpoints.iter().partition(|number| is_hidden(**number));
        for number in &breakpoints {
            self.remembered().breakpoints.get(*number).into_iter().for_each(|listed| listed.hits += 1);
        }
        let (return_address, caller) = self.find_caller(&stack)?.unzip();
        let text = describe(self, &event, &breakpoints, caller.as_ref(), colour);
        Ok(StopReport { event, breakpoints, hidden_breakpoints, text, caller, return_address })
    }

    /// Copies a stopped thread's stack, from `registers` up to the address `end`, to where `clgdb_resume`
    /// finds it. Gives the address of the copy, unless there is no room for it.
    pub fn keep_stack(&self, registers: &BTreeMap<String, u64>, end: u64) -> Result<Option<u64>> {
        let process = self.process()?;
        let register = |name: &str| registers.get(name).copied().unwrap_or(0);
        let start = register(STACK_POINTER);
        let room = (KEPT_STACK_BYTES - size_of::<KeptStack>()) as u64;
        let length = end.checked_sub(start).filter(|length| (1..=room).contains(length));
        let (Some(length), Some(first)) = (length, self.debugger.symbol("clgdb_kept_stacks")?) else {
            return Ok(None);
        };
        for slot in (first..).step_by(KEPT_STACK_BYTES).take(KEPT_STACKS) {
            if process.record::<KeptStack>(slot)?.length == 0 {
                let header = KeptStack::new(length, register);
                self.debugger
                    .write(slot, &[bytemuck::bytes_of(&header), &process.records(start, length)?].concat())?;
                return Ok(Some(slot));
            }
        }
        Ok(None)
    }

    /// The innermost frame that is no binding, or else the innermost.
    fn find_caller(&self, stack: &[u64]) -> Result<Option<(u64, Frame)>> {
        let mut innermost = None;
        for &address in stack {
            let frames = self.debugger.frames_at(address)?;
            match user_frame(&frames) {
                Some(frame) if !frame.is_binding() => return Ok(Some((address, frame.clone()))),
                frame => innermost = innermost.or(frame.map(|frame| (address, frame.clone()))),
            }
        }
        Ok(innermost)
    }
}

/// The finding without what the debugger is about to show anyway: the caller's line, and its stack.
fn brief(finding: &Finding, caller: Option<&Frame>) -> Finding {
    let is_here = finding.location.is_some() && finding.location == caller.and_then(Frame::location);
    if is_here { Finding { location: None, stack: Vec::new(), ..finding.clone() } } else { finding.clone() }
}

fn describe(
    context: &Context,
    event: &Event,
    breakpoints: &[u32],
    caller: Option<&Frame>,
    colour: bool,
) -> String {
    let who = match breakpoints {
        [] => "Python hook".into(),
        numbers => {
            format!("Breakpoint {}", joined(numbers.iter().map(|number| format!("cl#{number}")), " and "))
        }
    };
    let in_full = |findings: &[Finding]| {
        findings.iter().map(|finding| render(&brief(finding, caller), colour)).collect::<String>()
    };
    let text = match event {
        Event::BeforeCall(call) => {
            format!("{who}, before {}\n  {}\n", call.function, harmless(&call.to_string()))
        }
        Event::Launch(LaunchEvent { call, name, number, .. }) => {
            let when = if call.result.is_some() { "after" } else { "before" };
            format!("{who}, {when} launch {number} of kernel {name}\n  {call}\n")
        }
        Event::AfterCall { call, error, findings } => {
            format!(
                "{who}, {}\n  {}\n{}",
                outcome(call, error),
                harmless(&call.to_string()),
                in_full(findings)
            )
        }
        Event::Finding(finding) => format!("{who}, {}\n{}", finding.kind, render(finding, colour)),
        Event::Kernel(stop) => context.describe_kernel_stop(stop, &who, colour),
        Event::LaunchEnded(ended) => format!("Launch {} of {} has ended.", ended.launch, ended.kernel),
        Event::Changed { call, change } => {
            format!("{who}, {}\n  {}\n", describe_change(change), harmless(&call.to_string()))
        }
        Event::Exiting(launched) => context.explain_unbound_breakpoints(launched).unwrap_or_default(),
        _ => String::new(),
    };
    text.trim_end().into()
}

fn outcome(call: &Call, error: &Option<Failure>) -> String {
    match error {
        Some(Failure { function, code, name }) if *function == call.function => {
            format!("{function} failed with {name} ({code})")
        }
        Some(Failure { function, code, name }) => {
            format!("{} found that an earlier {function} failed with {name} ({code})", call.function)
        }
        None => format!("a finding in {}", call.function),
    }
}
