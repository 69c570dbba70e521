//! One OpenCL call of the application's, as the stages see it.

mod passage;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use clgdb_api::record::{self, Words};
use clgdb_api::roles::{Role, Wanted};
use clgdb_api::{Args, Entry, Handle, Ptr};
use clgdb_model::control::{self, Failure};
use clgdb_model::finding::Finding;
use clgdb_model::stepping::SteppedLaunch;
use opencl_sys::{CL_INVALID_VALUE, CL_SUCCESS};

pub use passage::{intercept, variant};

use crate::config::Config;
use crate::driver;
use crate::launch::event::StandIn;
use crate::publish::Field;
use crate::registry::Object;
use crate::report::{self, Reported};
use crate::stack::{Stack, python};
use crate::thread::Thread;

pub struct Call<'a> {
    /// A stage may change them for the stages after it, and must then put them back.
    pub args: &'a mut Args,
    pub stack: Stack,
    pub thread: &'static Thread,
    pub config: &'static Config,
    /// Whether a handle among the arguments, other than null, is unknown, dead or of the wrong kind.
    pub has_doubtful_handle: bool,
    /// The object that the call returns, once it is registered.
    pub created: Option<&'static Object>,
    /// The event that the call gives the application, once it is registered.
    pub event: Option<&'static Object>,
    /// What that event must tell, if the call is a launch that the engine has taken.
    pub stand_in: Option<Box<StandIn>>,
    subject: Option<&'static Object>,
    stages: std::slice::Iter<'static, fn(&mut Call)>,
    /// Calls the driver, with code that may be compiled for this entry point alone.
    driver: fn(&mut Args) -> Outcome,
    /// Success and no result, until it is over.
    outcome: Outcome,
    is_over: bool,
    /// Its place in the thread's history.
    number: u64,
    news: Option<Box<News>>,
}

#[derive(Clone, Copy, Default)]
struct Outcome {
    result: usize,
    code: i32,
}

/// What a debugger hears of when the call returns.
#[derive(Default)]
pub struct News {
    pub findings: Vec<Reported>,
    /// An earlier command that this call found to have failed.
    pub failed_command: Option<Failure>,
    /// The code for which a check has given the reason, even if its finding is suppressed.
    pub explained: Option<i32>,
    /// The call's launch, if the user has stepped past its end.
    pub stepped_off: Option<SteppedLaunch>,
}

/// One handle among a call's arguments.
#[derive(Clone, Copy)]
pub struct HandleUse {
    pub parameter: &'static str,
    /// Its place, if the parameter is a list.
    pub position: Option<usize>,
    pub wanted: Wanted,
    pub handle: Handle,
}

impl Call<'_> {
    #[inline]
    pub fn entry(&self) -> Entry {
        self.args.entry()
    }

    /// Runs the remaining stages and the driver, unless the call has its outcome. A stage that has
    /// nothing to do afterwards need not call it.
    #[inline]
    pub fn proceed(&mut self) {
        while !self.is_over {
            match self.stages.next() {
                Some(stage) => stage(self),
                None => self.call_driver(),
            }
        }
    }

    /// Calls the driver, also for a second time.
    #[inline]
    pub fn call_driver(&mut self) {
        let outcome = (self.driver)(self.args);
        self.end(outcome);
    }

    #[inline]
    fn end(&mut self, outcome: Outcome) {
        (self.outcome, self.is_over) = (outcome, true);
    }

    /// Runs `body` with one argument replaced.
    ///
    /// # Safety
    /// `word` must be valid for that parameter until `body` returns.
    #[inline]
    pub unsafe fn with_word<T>(&mut self, index: usize, word: usize, body: impl FnOnce(&mut Self) -> T) -> T {
        // SAFETY: the caller vouches for the new word.
        let original = std::mem::replace(unsafe { &mut self.args.words_mut()[index] }, word);
        let result = catch_unwind(AssertUnwindSafe(|| body(self)));
        // SAFETY: this is the application's own.
        unsafe { self.args.words_mut()[index] = original };
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Runs `body` with `pfn_notify` and `user_data` replaced.
    ///
    /// # Safety
    /// `function` must be this call's kind of callback, and `data` must last until it is called.
    pub unsafe fn with_callback<T>(
        &mut self,
        function: usize,
        data: usize,
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let Some(index) = self.position("pfn_notify") else { return body(self) };
        // SAFETY: the caller vouches for both; the data always follows the function.
        unsafe { self.with_word(index, function, |call| call.with_word(index + 1, data, body)) }
    }

    /// Ends the call with an error code, or with `CL_SUCCESS` where that is its result.
    #[inline]
    pub fn finish_with(&mut self, code: i32) {
        self.end(Outcome { result: driver::failed_result(self.entry(), code), code });
    }

    /// Ends the call in success, with this handle or address.
    pub fn answer(&mut self, result: usize) {
        self.end(Outcome { result, code: CL_SUCCESS });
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

    /// Proceeds, and tells whether the call succeeded.
    #[inline]
    pub fn succeeds(&mut self) -> bool {
        self.proceed();
        self.code() == CL_SUCCESS
    }

    /// The record of a handle, which may be that of a dead object.
    #[inline]
    pub fn find(&self, handle: Handle) -> Option<&'static Object> {
        self.thread.registry.find(handle)
    }

    /// The object that a handle stands for, if it is alive.
    #[inline]
    pub fn object(&self, handle: Handle) -> Option<&'static Object> {
        self.find(handle).filter(|object| object.is_alive())
    }

    /// The object in the first parameter: the one that the call is about, or its queue or context.
    #[inline]
    pub fn subject(&self) -> Option<&'static Object> {
        self.subject
    }

    /// The index of the parameter with this name.
    #[inline]
    pub fn position(&self, parameter: &str) -> Option<usize> {
        self.entry().parameters().iter().rposition(|(name, _)| *name == parameter)
    }

    /// The argument for a parameter that many entry points have, such as `blocking`.
    #[inline]
    pub fn word(&self, parameter: &str) -> Option<usize> {
        Some(self.args.words()[self.position(parameter)?])
    }

    /// Every handle among the arguments, but for a null one where that is allowed.
    pub fn handles(&self) -> Vec<HandleUse> {
        let (mut uses, mut count) = (Vec::new(), 0);
        for (&(parameter, role), &word) in self.entry().parameters().iter().zip(self.args.words()) {
            let mut add =
                |wanted, position, handle| uses.push(HandleUse { parameter, position, wanted, handle });
            match role {
                Role::Count => count = word,
                Role::Object(wanted) => add(wanted, None, Handle(word)),
                Role::OptionalObject(wanted) if word != 0 => add(wanted, None, Handle(word)),
                Role::Objects(wanted) => {
                    // SAFETY: the role says what the word is.
                    let list = unsafe { Ptr::at(word) }.items(count);
                    list.enumerate().for_each(|(position, handle)| add(wanted, Some(position), handle));
                }
                _ => {}
            }
        }
        uses
    }

    /// The events that the call waits for.
    pub fn wait_list(&self) -> impl Iterator<Item = Handle> + use<> {
        let words = self.args.words();
        // SAFETY: `wait_list` is a list of handles, and its length stands before it.
        let list =
            self.position("wait_list").map(|index| unsafe { Ptr::at(words[index]) }.items(words[index - 1]));
        list.into_iter().flatten()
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

    /// Reports a fault of this call's. Unless the finding has a location, it gets the call's.
    pub fn report(&mut self, finding: Finding) {
        let finding = self.adopt(finding);
        self.report_at(self.stack, finding);
    }

    /// [`report`](Call::report) for faults that are one finding wherever they happen, if they have this cause.
    pub fn report_for_cause(&mut self, finding: Finding, cause: &str) {
        let reported = report::record_for_cause(self.adopt(finding), self.stack, cause);
        self.news().findings.extend(reported);
    }

    fn adopt(&mut self, mut finding: Finding) -> Finding {
        finding.call.get_or_insert_with(|| self.entry().name().into());
        finding.stack = python::frames(self.stack).unwrap_or_default();
        if finding.code.is_some() {
            self.news().explained = finding.code;
        }
        finding
    }

    /// Reports a fault that this call has brought to light, and that belongs to the call at `stack`.
    pub fn report_at(&mut self, stack: Stack, finding: Finding) {
        let reported = report::record(finding, stack);
        self.news().findings.extend(reported);
    }

    /// Reports a fault and ends the call with `code`, so that the driver does not crash on it.
    pub fn refuse(&mut self, code: i32, finding: Finding) {
        self.finish_with(code);
        self.report(Finding { code: Some(code), ..finding });
    }

    /// Ends the call with `code`, for a reason that an earlier finding has given.
    pub fn fail_as_explained(&mut self, code: i32) {
        self.finish_with(code);
        self.news().explained = Some(code);
    }

    /// Whether a finding already tells why the call fails.
    pub fn is_explained(&self) -> bool {
        self.news.as_ref().is_some_and(|news| news.explained == Some(self.code()))
    }

    pub fn news(&mut self) -> &mut News {
        self.news.get_or_insert_default()
    }

    #[inline(always)]
    fn encode_outcome(&self, entry: Entry, words: &mut Words) {
        let result = self.created.map_or(self.result() as u64, |object| object.record.id.get());
        record::encode_outcome(entry, words, result, self.event.map(Object::id));
    }
}

/// Answers a `clGet*Info` call with `answer`, and gives its error code.
pub fn answer_query(answer: &[u8], size: usize, value: Ptr<u8>, size_out: Ptr<usize>) -> i32 {
    if !value.is_null() && size < answer.len() {
        return CL_INVALID_VALUE;
    }
    answer.iter().enumerate().for_each(|(index, byte)| value.nth(index).set(*byte));
    size_out.set(answer.len());
    CL_SUCCESS
}
