//! One OpenCL call of the application's, as the stages see it.

mod arguments;
mod callback;
mod facts;
pub mod passage;
mod shortcut;
mod stage;

use std::sync::Arc;

use clgdb_api::record::{self, Words};
use clgdb_api::{Args, Entry, Returns};
use clgdb_model::control;
use clgdb_model::finding::{Finding, Kind, Severity};
use clgdb_model::stepping::SteppedLaunch;
use clgdb_runtime::touches::Witness;
use opencl_sys::CL_SUCCESS;
pub use shortcut::Shortcut;
pub use stage::{Phase, Routes, Stage};

use crate::config::Config;
use crate::kinds::Event;
use crate::kinds::event::{Failure, StandIn};
use crate::process::Process;
use crate::publish::Field;
use crate::registry::Object;
use crate::report::Reported;
use crate::stack::{Stack, python};
use crate::stop;
use crate::thread::Thread;

pub struct Call<'a> {
    args: &'a mut Args<'a>,
    pub stack: Stack,
    pub process: &'static Process,
    pub thread: &'static Thread,
    /// As it was when the call began.
    pub config: &'static Config,
    /// Whether a handle among the arguments, other than null, is unknown, dead or of the wrong kind.
    pub has_doubtful_handle: bool,
    /// The object that the call returns, once it is registered.
    pub created: Option<Object>,
    /// The event that the call gives the application, once it is registered.
    pub event: Option<Event>,
    /// What that event must tell, if the call is a launch that has become several commands.
    pub stand_in: Option<Box<StandIn>>,
    /// For a replayed command: where all launches of its command buffer note that one could not finish.
    pub shared_failure: Option<&'a Failure>,
    /// For a launch: who wants to hear which bytes it touches.
    pub witness: Option<Arc<Witness>>,
    /// Whether that includes the bytes of its arguments, and not only what stored pointers reach.
    pub needs_touched_arguments: bool,
    /// Whether it is a launch that checks itself on the device.
    pub has_run_twin: bool,
    /// For a launch that goes to the device: keeps the engine off its memory until the command is in its queue's list.
    pub device_turn: Option<Box<dyn Send>>,
    subject: Option<Object>,
    routes: &'static Routes,
    stages: std::slice::Iter<'static, stage::Run>,
    /// Calls the driver, with code that may be compiled for this entry point alone.
    driver: fn(&mut Args) -> Outcome,
    /// What the driver has answered to the shortcut. It must not be asked a second time.
    early_answer: Option<Outcome>,
    /// Success and no result, until the call is over.
    outcome: Outcome,
    is_over: bool,
    /// Its place in the thread's history.
    number: u64,
    stop_reasons: Option<Box<StopReasons>>,
}

/// Who makes a call, and under which settings.
#[derive(Clone, Copy)]
pub(crate) struct Caller {
    pub thread: &'static Thread,
    pub stack: Stack,
    pub config: &'static Config,
}

#[derive(Clone, Copy, Default)]
struct Outcome {
    result: usize,
    code: i32,
}

/// What a debugger may stop for when the call returns.
#[derive(Default)]
pub struct StopReasons {
    pub findings: Vec<Reported>,
    /// An earlier command that this call found to have failed.
    pub failed_command: Option<control::Failure>,
    /// The call's launch, if the user has stepped past its end.
    pub stepped_off: Option<SteppedLaunch>,
    /// The code for which a check has given the reason, even if its finding is suppressed.
    explained: Option<i32>,
}

impl Call<'_> {
    #[inline]
    pub fn entry(&self) -> Entry {
        self.args.entry()
    }

    pub(crate) fn caller(&self) -> Caller {
        Caller { thread: self.thread, stack: self.stack, config: self.config }
    }

    /// Runs the remaining stages and the driver, unless the call has its outcome. A stage that has
    /// nothing to do afterwards need not call it.
    #[inline(always)]
    pub fn proceed(&mut self) {
        while !self.is_over {
            match self.stages.next() {
                Some(stage) => stage(self),
                None => self.call_driver(),
            }
        }
    }

    /// Proceeds, and tells whether the call succeeded.
    #[inline(always)]
    pub fn succeeds(&mut self) -> bool {
        self.proceed();
        self.code() == CL_SUCCESS
    }

    /// Calls the driver, also for a second time.
    #[inline(always)]
    pub fn call_driver(&mut self) {
        let outcome = self.early_answer.take().unwrap_or_else(|| (self.driver)(self.args));
        self.end(outcome);
    }

    #[inline]
    fn end(&mut self, outcome: Outcome) {
        (self.outcome, self.is_over) = (outcome, true);
    }

    /// Ends the call with an error code, or with `CL_SUCCESS` where that is its result.
    #[inline]
    pub fn finish_with(&mut self, code: i32) {
        self.end(Outcome { result: clgdb_driver::failed_result(self.entry(), code), code });
    }

    /// Ends the call in success, with this handle or address.
    pub fn answer(&mut self, result: usize) {
        self.end(Outcome { result, code: CL_SUCCESS });
    }

    /// Ends a `clGet*Info` call with these bytes as its answer.
    pub fn answer_query(&mut self, answer: &[u8]) {
        self.finish_with(self.args.answer_query(answer));
    }

    /// Whether the call has its outcome.
    pub fn is_over(&self) -> bool {
        self.is_over
    }

    #[inline]
    pub fn code(&self) -> i32 {
        self.outcome.code
    }

    /// The handle or address that the call returns.
    #[inline]
    pub fn result(&self) -> usize {
        self.outcome.result
    }

    /// Whether the library may wait here for the commands before this call: only if they need nothing
    /// more from this thread.
    pub fn may_wait(&self) -> bool {
        !self.process.queues.may_hold_commands() && !self.thread.is_in_callback()
    }

    /// An address in the wrapper's frame. The application's variables lie above it.
    pub fn stack_end(&self) -> usize {
        std::ptr::from_ref(&*self.args) as usize
    }

    /// The call with its arguments as the application gave them, and its result if it has one.
    pub fn describe(&self) -> control::Call {
        let mut words = self.thread.history.words(self.number).unwrap_or_else(|| {
            let mut words = Words::default();
            passage::encode(self.entry(), self.args, self.thread, &mut words);
            words
        });
        self.encode_outcome(self.entry(), &mut words);
        record::decode(self.entry(), &words, self.is_over.then_some(self.code()))
    }

    /// Stops in the debugger, on the line of this call.
    pub fn stop(&self, event: control::Event, breakpoints: Vec<u32>) {
        stop::stop(event, breakpoints, self.stack.addresses());
    }

    /// Reports a fault of this call's. Unless the finding has a location, it gets the call's.
    pub fn report(&mut self, finding: Finding) {
        let finding = self.adopt(finding);
        self.report_at(self.stack, finding);
    }

    fn adopt(&mut self, mut finding: Finding) -> Finding {
        finding.call.get_or_insert_with(|| self.entry().name().into());
        finding.stack = python::frames(self.stack).unwrap_or_default();
        if finding.code.is_some() {
            self.stop_reasons().explained = finding.code;
        }
        finding
    }

    /// Reports a fault that this call has brought to light, and that belongs to the call at `stack`.
    pub fn report_at(&mut self, stack: Stack, finding: Finding) {
        let reported = self.process.reporter.record(finding, stack);
        self.stop_reasons().findings.extend(reported);
    }

    /// Reports a fault and ends the call with `code`, so that the driver does not crash on it.
    pub fn refuse(&mut self, code: i32, finding: Finding) {
        self.finish_with(code);
        self.report(Finding { code: Some(code), ..finding });
    }

    /// Ends the call with `code`, for a reason that an earlier finding has given.
    pub fn fail_as_explained(&mut self, code: i32) {
        self.finish_with(code);
        self.stop_reasons().explained = Some(code);
    }

    /// Whether a finding already tells why the call fails.
    pub fn is_explained(&self) -> bool {
        self.stop_reasons.as_ref().is_some_and(|reasons| reasons.explained == Some(self.code()))
    }

    /// Whether the call has already brought an error of one of these kinds to light.
    pub fn has_error_of(&self, kinds: &[Kind]) -> bool {
        let mut findings =
            self.stop_reasons.iter().flat_map(|reasons| &reasons.findings).map(|it| &it.finding);
        findings.any(|finding| finding.severity == Severity::Error && kinds.contains(&finding.kind))
    }

    pub fn stop_reasons(&mut self) -> &mut StopReasons {
        self.stop_reasons.get_or_insert_default()
    }

    #[inline(always)]
    fn encode_outcome(&self, entry: Entry, words: &mut Words) {
        let result = self.created.map_or(self.result() as u64, |object| object.record().id.get());
        record::encode_outcome(entry, words, result, self.event.map(|event| event.id()));
    }
}

/// The call's entry point, which the compiler then knows in all that is inlined after it.
#[inline(always)]
fn entry_of<const VARIANT: usize>(args: &Args) -> Entry {
    // SAFETY: the caller of `pass` vouches for it, and no stage can change a call's entry point.
    unsafe { std::hint::assert_unchecked(Entry::from_repr(VARIANT).is_none_or(|own| own == args.entry())) };
    Entry::from_repr(VARIANT).unwrap_or(args.entry())
}

#[inline(always)]
fn ask_driver<const VARIANT: usize>(args: &mut Args) -> Outcome {
    let entry = entry_of::<VARIANT>(args);
    let Some(index) = entry.positions().status.map(usize::from) else {
        let result = clgdb_driver::call_inline(args);
        let code = if entry.returns() == Returns::Code { result as i32 } else { CL_SUCCESS };
        return Outcome { result, code };
    };
    let mut code = CL_SUCCESS;
    // SAFETY: `code` outlives the driver's call, after which the application's own word is put back.
    unsafe {
        let given = std::mem::replace(&mut args.words_mut()[index], &raw mut code as usize);
        let result = clgdb_driver::call_inline(args);
        args.words_mut()[index] = given;
        Outcome { result, code }
    }
}
