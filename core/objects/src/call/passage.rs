//! Takes a call from its wrapper through the stages to the driver, and back. This is the hottest path.

use std::hint::cold_path;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};

use clgdb_api::record::{self, Words};
use clgdb_api::roles::Role;
use clgdb_api::{Args, Entry, Handle, Returns};
use opencl_sys::CL_SUCCESS;

use super::{Call, Outcome, Routes};
use crate::history;
use crate::kinds::event::Failure;
use crate::process::Process;
use crate::publish::Field;
use crate::registry::Object;
use crate::stack::Stack;
use crate::thread::Thread;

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
    /// The tracker's stage for a frequent entry point. It is compiled into that entry point's variant of [`pass`].
    fn track(entry: Entry, call: &mut Call);
    /// For a call that is traced or has a doubtful handle. `proceed` runs the stages and the driver.
    fn supervise(call: &mut Call, proceed: fn(&mut Call));
    /// For a call that has failed, or that has reasons to stop.
    fn conclude(call: &mut Call);
}

/// The call's entry point, which the compiler then knows in all that is inlined after it.
#[inline(always)]
fn entry_of<const VARIANT: usize>(args: &Args) -> Entry {
    // SAFETY: the caller of `pass` vouches for it, and no stage can change a call's entry point.
    unsafe { std::hint::assert_unchecked(Entry::from_repr(VARIANT).is_none_or(|own| own == args.entry())) };
    Entry::from_repr(VARIANT).unwrap_or(args.entry())
}

/// Every wrapper ends here. A fault in clgdb must not take the call from the application.
///
/// # Safety
/// `VARIANT` must be the [`variant`] of the arguments' entry point, and `args` must lie in the wrapper's frame.
#[inline(never)]
pub unsafe fn pass<'a, H: Host, const VARIANT: usize>(args: &'a mut Args<'a>) -> usize {
    let Ok(Some(Arrival { process, thread, routes, stack, number, seen })) =
        catch_unwind(AssertUnwindSafe(|| arrive::<H, VARIANT>(args)))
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
        subject: seen.subject,
        driver: ask_driver::<VARIANT>,
        outcome: Outcome::default(),
        is_over: false,
        number,
        stop_reasons: None,
    });
    if catch_unwind(AssertUnwindSafe(|| run::<H, VARIANT>(&mut call))).is_err() {
        call.recover();
        _ = catch_unwind(AssertUnwindSafe(|| conclude::<H>(&mut call)));
    }
    if entry_of::<VARIANT>(call.args).positions().status.is_some() {
        call.args.status().set(call.code());
    }
    call.result()
}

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
    proceed::<H, VARIANT>(call);
    record_outcome(entry_of::<VARIANT>(call.args), call);
    if call.stop_reasons.is_some() || call.code() != CL_SUCCESS || call.stand_in.is_some() {
        conclude::<H>(call);
    }
}

/// [`Call::proceed`], with direct calls of the last stage and of the driver where they are known.
#[inline(always)]
fn proceed<H: Host, const VARIANT: usize>(call: &mut Call) {
    let entry = entry_of::<VARIANT>(call.args);
    if VARIANT != GENERAL && history::is_frequent(entry) && call.routes.ends_inlined(entry) {
        while let [stage, _, ..] = call.stages.as_slice() {
            call.stages.next();
            stage(call);
            if call.is_over {
                return;
            }
        }
        // Saying what these already hold lets the compiler build on it.
        (call.stages, call.driver, call.is_over) = ([].iter(), ask_driver::<VARIANT>, false);
        H::track(entry_of::<VARIANT>(call.args), call);
    }
    call.proceed();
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
    if call.stop_reasons.is_some() || call.code() != CL_SUCCESS {
        // The user may look at the code during a stop.
        call.args.status().set(call.code());
        H::conclude(call);
    }
    (call.stop_reasons, call.stand_in) = (None, None);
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

/// What recording a call learns on the way, since it looks each handle up.
#[derive(Default)]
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
            driver: ask_driver::<GENERAL>,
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
