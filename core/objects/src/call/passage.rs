//! Takes a call from its wrapper through the stages to the driver, and back. This is the hottest path.

use std::hint::cold_path;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};

use clgdb_api::record::{self, Words};
use clgdb_api::roles::Role;
use clgdb_api::{Args, Entry, Handle};
use opencl_sys::CL_SUCCESS;

use super::{Call, Caller, Outcome, Routes, Shortcut, ask_driver, entry_of};
use crate::history;
use crate::kinds::event::Failure;
use crate::process::Process;
use crate::publish::Field;
use crate::registry::Object;
use crate::stack::Stack;
use crate::thread::Thread;

/// Why checks end after a panic.
pub const INTERNAL_ERROR: &str = "clgdb had an internal error";

/// The variant of [`pass`] that serves every entry point.
const GENERAL: usize = usize::MAX;

/// The frequent entry points each get a variant of [`pass`] that is compiled for them alone.
pub const fn variant(entry: Entry) -> usize {
    if history::is_frequent(entry) || matches!(entry, Entry::clEnqueueNDRangeKernel) {
        entry as usize
    } else {
        GENERAL
    }
}

/// The library around the stages. It does what only some calls need, which a stage would slow down for all.
pub trait Host {
    /// Readies this thread for a call; `None` if the call is to go unseen.
    fn enter() -> Option<(&'static Process, &'static Thread, &'static Routes)>;
    /// The tracker's shortcut. It is compiled into each frequent entry point's variant of [`pass`].
    fn take_shortcut<const VARIANT: usize>(call: &mut Shortcut<VARIANT>) -> Option<()>;
    /// For a call that is traced or has a doubtful handle. `proceed` runs the stages and the driver.
    fn supervise(call: &mut Call, proceed: fn(&mut Call));
    /// For a call that has failed, or that has reasons to stop.
    fn conclude(call: &mut Call);
}

/// Every wrapper ends here. A fault in clgdb must not take the call from the application.
///
/// # Safety
/// `VARIANT` must be the [`variant`] of the arguments' entry point, and `args` must lie in the wrapper's frame.
#[inline(always)]
pub unsafe fn pass<'a, H: Host, const VARIANT: usize>(args: &'a mut Args<'a>) -> usize {
    let mut progress = Progress::default();
    if const { matches!(Entry::from_repr(VARIANT), Some(entry) if history::is_frequent(entry)) } {
        match catch_unwind(AssertUnwindSafe(|| try_shortcut::<H, VARIANT>(args, &mut progress))) {
            Ok(Some(result)) => result,
            Ok(None) => pass_stages::<H, GENERAL>(args, &progress),
            Err(_) => recover_shortcut::<H>(args, &progress),
        }
    } else {
        pass_stages::<H, VARIANT>(args, &progress)
    }
}

/// What a shortcut has done of a call that it could not finish.
#[derive(Default)]
struct Progress {
    arrival: Option<Arrival>,
    outcome: Option<Outcome>,
}

#[inline(never)]
fn try_shortcut<H: Host, const VARIANT: usize>(args: &mut Args, progress: &mut Progress) -> Option<usize> {
    let entry = entry_of::<VARIANT>(args);
    let Arrival { process, thread, routes, stack, number, seen } = arrive::<H, VARIANT>(args)?;
    if let Some(subject) = seen.subject.filter(|_| routes.has_shortcut(entry)) {
        let caller = Caller { thread, stack, config: routes.config };
        let mut call =
            Shortcut::<VARIANT> { args, caller, subject, created: None, outcome: &mut progress.outcome };
        if !seen.has_doubtful_handle && H::take_shortcut(&mut call).is_some() {
            let (result, id) = match call.created {
                Some(object) => (object.handle().0, object.record().id.get()),
                None => (0, 0),
            };
            thread.history.end(number, CL_SUCCESS, |words| record::encode_outcome(entry, words, id, None));
            tell_code::<VARIANT>(args, CL_SUCCESS);
            return Some(result);
        }
    }
    cold_path();
    progress.arrival = Some(Arrival { process, thread, routes, stack, number, seen });
    None
}

/// After a panic the call still takes place, but only once.
#[cold]
fn recover_shortcut<H: Host>(args: &mut Args, progress: &Progress) -> usize {
    _ = catch_unwind(|| H::enter().inspect(|(process, ..)| process.give_up_checks(INTERNAL_ERROR)).is_some());
    let outcome = progress.outcome.unwrap_or_else(|| ask_driver::<GENERAL>(args));
    tell_code::<GENERAL>(args, outcome.code);
    outcome.result
}

#[inline(always)]
fn tell_code<const VARIANT: usize>(args: &Args, code: i32) {
    if entry_of::<VARIANT>(args).positions().status.is_some() {
        args.status().set(code);
    }
}

#[inline(never)]
fn pass_stages<'a, H: Host, const VARIANT: usize>(args: &'a mut Args<'a>, progress: &Progress) -> usize {
    let arrive = || catch_unwind(AssertUnwindSafe(|| arrive::<H, VARIANT>(args))).ok()?;
    let Some(Arrival { process, thread, routes, stack, number, seen }) = progress.arrival.or_else(arrive)
    else {
        cold_path();
        return clgdb_driver::call(args);
    };
    // It seldom owns anything, and dropping it is not free.
    let mut call = ManuallyDrop::new(Call {
        stages: routes.of(entry_of::<VARIANT>(args)).iter(),
        args,
        stack,
        process,
        thread,
        config: routes.config,
        routes,
        has_doubtful_handle: seen.has_doubtful_handle,
        created: None,
        event: None,
        stand_in: None,
        shared_failure: None,
        witness: None,
        needs_touched_arguments: false,
        has_run_twin: false,
        device_turn: None,
        subject: seen.subject,
        driver: ask_driver::<VARIANT>,
        early_answer: progress.outcome,
        outcome: Outcome::default(),
        is_over: false,
        number,
        stop_reasons: None,
    });
    if catch_unwind(AssertUnwindSafe(|| run::<H, VARIANT>(&mut call))).is_err() {
        call.recover();
        _ = catch_unwind(AssertUnwindSafe(|| conclude::<H>(&mut call)));
    }
    tell_code::<VARIANT>(call.args, call.code());
    call.result()
}

#[derive(Clone, Copy)]
struct Arrival {
    process: &'static Process,
    thread: &'static Thread,
    routes: &'static Routes,
    stack: Stack,
    number: u64,
    seen: Seen,
}

/// Takes the stack and records the call.
#[inline(always)]
fn arrive<H: Host, const VARIANT: usize>(args: &Args) -> Option<Arrival> {
    let (process, thread, routes) = H::enter()?;
    let stack = thread.stacks.capture(entry_of::<VARIANT>(args), std::ptr::from_ref(args) as usize);
    let mut seen = Seen::default();
    let number = thread.history.begin(
        entry_of::<VARIANT>(args),
        stack,
        routes.config.has_debugger(),
        #[inline(always)]
        |words| seen = encode(entry_of::<VARIANT>(args), args, thread, words),
    );
    Some(Arrival { process, thread, routes, stack, number, seen })
}

#[inline(always)]
fn run<H: Host, const VARIANT: usize>(call: &mut Call) {
    if call.has_doubtful_handle || call.config.settings.trace.is_on() {
        cold_path();
        H::supervise(call, proceed_after_checks);
        return conclude::<H>(call);
    }
    call.proceed();
    record_outcome(entry_of::<VARIANT>(call.args), call);
    if call.stop_reasons.is_some()
        || call.code() != CL_SUCCESS
        || call.stand_in.is_some()
        || call.device_turn.is_some()
    {
        conclude::<H>(call);
    }
}

fn proceed_after_checks(call: &mut Call) {
    if call.has_doubtful_handle {
        // The check of the handles may have registered the subject.
        call.subject = call.args.words().first().and_then(|word| call.object(Handle(*word)));
    }
    call.proceed();
    record_outcome(call.entry(), call);
}

#[inline(always)]
fn record_outcome(entry: Entry, call: &Call) {
    call.thread.history.end(
        call.number,
        call.code(),
        #[inline(always)]
        |words| call.encode_outcome(entry, words),
    );
}

#[cold]
fn conclude<H: Host>(call: &mut Call) {
    call.device_turn = None;
    if call.stop_reasons.is_some() || call.code() != CL_SUCCESS {
        // The user may look at the code during a stop.
        call.args.status().set(call.code());
        H::conclude(call);
    }
    (call.stop_reasons, call.stand_in) = (None, None);
}

/// What recording a call learns on the way, since it looks each handle up.
#[derive(Clone, Copy, Default)]
pub(super) struct Seen {
    subject: Option<Object>,
    has_doubtful_handle: bool,
}

#[inline(always)]
pub(super) fn encode(entry: Entry, args: &Args, thread: &Thread, words: &mut Words) -> Seen {
    let mut seen = Seen::default();
    let mut is_first = matches!(entry.parameters(), [(_, Role::Object(_) | Role::OptionalObject(_)), ..]);
    record::encode(
        entry,
        args,
        words,
        #[inline(always)]
        |role, handle| {
            let object = thread.registry.find(handle);
            if let Role::Object(wanted) | Role::OptionalObject(wanted) | Role::Objects(wanted) = role {
                let alive = object.filter(|object| object.is_alive());
                if !alive.is_some_and(|object| wanted.accepts(object.kind())) {
                    cold_path();
                    seen.has_doubtful_handle |= !handle.is_null();
                }
                if std::mem::take(&mut is_first) {
                    seen.subject = alive;
                }
            }
            object.map_or(handle.0 as u64, |object| object.record().id.get())
        },
    );
    seen
}

impl Call<'_> {
    /// After a panic the call still takes place, but only once.
    #[cold]
    fn recover(&mut self) {
        _ = catch_unwind(AssertUnwindSafe(|| (self.routes.after_panic)(self)));
        if !self.is_over {
            self.call_driver();
        }
    }

    /// Passes a command buffer's command through the stages, as if the application had made that call here.
    /// A launch that cannot finish notes that in `shared_failure`.
    pub fn replay(&mut self, args: Args, shared_failure: Option<&Failure>) -> Result<usize, i32> {
        let mut args = args;
        let mut inner = Call {
            stages: self.routes.for_replay(args.entry()).iter(),
            subject: self.object(Handle(args.words()[0])),
            args: &mut args,
            stack: self.stack,
            process: self.process,
            thread: self.thread,
            config: self.config,
            routes: self.routes,
            has_doubtful_handle: false,
            created: None,
            event: None,
            stand_in: None,
            shared_failure,
            witness: None,
            needs_touched_arguments: false,
            has_run_twin: false,
            device_turn: None,
            driver: ask_driver::<GENERAL>,
            early_answer: None,
            outcome: Outcome::default(),
            is_over: false,
            // No call in the history has this number.
            number: u64::MAX / 2,
            stop_reasons: self.stop_reasons.take(),
        };
        if catch_unwind(AssertUnwindSafe(|| inner.proceed())).is_err() {
            inner.recover();
        }
        self.stop_reasons = inner.stop_reasons.take();
        if inner.code() == CL_SUCCESS { Ok(inner.result()) } else { Err(inner.code()) }
    }
}
