//! Takes a call from its wrapper through the stages to the driver, and back. This is the hottest path.

use std::hint::cold_path;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};

use clgdb_api::record::{self, Words};
use clgdb_api::roles::Role;
use clgdb_api::{Args, Entry, Handle, Returns};
use opencl_sys::CL_SUCCESS;

use super::{Call, Outcome};
use crate::config::Config;
use crate::publish::Field;
use crate::registry::Object;
use crate::stack::Stack;
use crate::thread::Thread;
use crate::{checks, debugger, driver, history, launch, process, stages, trace};

/// The frequent entry points each get a copy of [`intercept`] that is compiled for them alone.
pub const fn variant(entry: Entry) -> usize {
    if history::is_frequent(entry) || matches!(entry, Entry::clEnqueueNDRangeKernel) {
        entry as usize
    } else {
        usize::MAX
    }
}

/// The call's entry point, which the compiler then knows in all that is inlined after it.
#[inline(always)]
fn entry_of<const VARIANT: usize>(args: &Args) -> Entry {
    // SAFETY: a variant is only given the arguments of the entry point that it is compiled for.
    unsafe { std::hint::assert_unchecked(Entry::from_repr(VARIANT).is_none_or(|own| own == args.entry())) };
    Entry::from_repr(VARIANT).unwrap_or(args.entry())
}

/// Every wrapper ends here. A fault in clgdb must not take the call from the application.
#[inline(never)]
pub fn intercept<const VARIANT: usize>(args: &mut Args) -> usize {
    let anchor = std::ptr::from_ref(args) as usize;
    let Ok(Some(Arrival { thread, config, stack, number, seen })) =
        catch_unwind(AssertUnwindSafe(|| arrive::<VARIANT>(args, anchor)))
    else {
        cold_path();
        return driver::call(args);
    };
    // It seldom owns anything, and dropping it is not free.
    let mut call = ManuallyDrop::new(Call {
        stages: config.stages[entry_of::<VARIANT>(args) as usize].stages.iter(),
        args,
        stack,
        thread,
        config,
        has_doubtful_handle: seen.has_doubtful_handle,
        created: None,
        event: None,
        stand_in: None,
        subject: seen.subject,
        driver: ask_driver::<VARIANT>,
        outcome: Outcome::default(),
        is_over: false,
        number,
        news: None,
    });
    if catch_unwind(AssertUnwindSafe(|| pass::<VARIANT>(&mut call))).is_err() {
        recover(&mut call);
        _ = catch_unwind(AssertUnwindSafe(|| conclude(&mut call)));
    }
    if driver::status_index(entry_of::<VARIANT>(call.args)).is_some() {
        driver::status_pointer(call.args).set(call.code());
    }
    call.result()
}

/// After a panic the call still takes place, but only once.
#[cold]
fn recover(call: &mut Call) {
    _ = catch_unwind(AssertUnwindSafe(|| launch::after_panic(call)));
    if !call.is_over {
        call.call_driver();
    }
}

struct Arrival {
    thread: &'static Thread,
    config: &'static Config,
    stack: Stack,
    number: u64,
    seen: Seen,
}

/// Takes the stack and records the call; `None` if the call is to go unseen.
#[inline(always)]
fn arrive<const VARIANT: usize>(args: &Args, anchor: usize) -> Option<Arrival> {
    let (thread, config) = (Thread::existing().or_else(process::attach)?, debugger::presence::config());
    let stack = thread.stacks.capture(entry_of::<VARIANT>(args), anchor);
    let mut seen = Seen::default();
    let number = thread.history.begin(
        entry_of::<VARIANT>(args),
        stack,
        config.directives.is_some(),
        #[inline(always)]
        |words| seen = encode(entry_of::<VARIANT>(args), args, thread, words),
    );
    Some(Arrival { thread, config, stack, number, seen })
}

#[inline(always)]
fn pass<const VARIANT: usize>(call: &mut Call) {
    let entry = entry_of::<VARIANT>(call.args);
    if call.has_doubtful_handle || call.config.settings.trace.is_on() {
        return pass_slowly(call);
    }
    if VARIANT != usize::MAX && call.config.stages[entry as usize].is_plain {
        call.stages = [].iter();
        stages::run_plain(entry, call);
    }
    call.proceed();
    record_outcome(entry, call);
    if call.news.is_some() || call.code() != CL_SUCCESS || call.stand_in.is_some() {
        conclude(call);
    }
}

#[cold]
fn pass_slowly(call: &mut Call) {
    let traced = if call.config.settings.trace.is_on() { trace::begin(call) } else { None };
    if call.has_doubtful_handle {
        checks::handles::examine(call);
        // It may have been registered just now.
        call.subject = call.args.words().first().and_then(|word| call.object(Handle(*word)));
    }
    call.proceed();
    record_outcome(call.entry(), call);
    if let Some(line) = traced {
        trace::end(call, &line);
    }
    conclude(call);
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
fn conclude(call: &mut Call) {
    if call.news.is_some() || call.code() != CL_SUCCESS {
        // The user may look at it during the stop.
        driver::status_pointer(call.args).set(call.code());
        debugger::after_call(call);
    }
    (call.news, call.stand_in) = (None, None);
}

#[inline(always)]
fn ask_driver<const VARIANT: usize>(args: &mut Args) -> Outcome {
    let entry = entry_of::<VARIANT>(args);
    let Some(index) = driver::status_index(entry) else {
        let result = driver::call_inline(args);
        let code = if entry.returns() == Returns::Code { result as i32 } else { CL_SUCCESS };
        return Outcome { result, code };
    };
    let mut code = CL_SUCCESS;
    // SAFETY: `code` outlives the driver's call, after which the application's own word is put back.
    unsafe {
        let given = std::mem::replace(&mut args.words_mut()[index], &raw mut code as usize);
        let result = driver::call_inline(args);
        args.words_mut()[index] = given;
        Outcome { result, code }
    }
}

/// What recording a call learns on the way, since it looks each handle up.
#[derive(Default)]
pub struct Seen {
    subject: Option<&'static Object>,
    has_doubtful_handle: bool,
}

#[inline(always)]
pub fn encode(entry: Entry, args: &Args, thread: &Thread, words: &mut Words) -> Seen {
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
            object.map_or(handle.0 as u64, |object| object.record.id.get())
        },
    );
    seen
}

impl Call<'_> {
    /// Passes one command of a command buffer through the stages, as if the application had made that call here.
    pub fn replay(&mut self, args: &mut Args) -> Result<usize, i32> {
        let mut inner = Call {
            stages: self.config.stages[args.entry() as usize].for_replay().iter(),
            subject: self.object(Handle(args.words()[0])),
            args,
            stack: self.stack,
            thread: self.thread,
            config: self.config,
            has_doubtful_handle: false,
            created: None,
            event: None,
            stand_in: None,
            driver: ask_driver::<{ usize::MAX }>,
            outcome: Outcome::default(),
            is_over: false,
            // No call in the history has this number.
            number: u64::MAX / 2,
            news: self.news.take(),
        };
        if catch_unwind(AssertUnwindSafe(|| inner.proceed())).is_err() {
            recover(&mut inner);
        }
        self.news = inner.news.take();
        if inner.code() == CL_SUCCESS { Ok(inner.result()) } else { Err(inner.code()) }
    }

    /// For a call whose first parameter is not its queue.
    pub fn set_subject(&mut self, queue: &'static Object) {
        self.subject = Some(queue);
    }
}
