//! Events, and the commands that they stand for.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Weak};

use clgdb_api::{Args, Handle};
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;
use parking_lot::{Condvar, Mutex};

use crate::context::Context;
use crate::handles::{self, Identity};
use crate::reply::{DONE, Refusal, Reply, answer, one, require, unknown_query};
use crate::{device, scheduler};

/// Does what a command is for. The error is its event's status.
pub type Work = Box<dyn FnOnce() -> Result<(), i32> + Send>;

/// The queue of a command.
pub trait Owner: Send + Sync {
    fn handle(&self) -> Handle;
    fn is_profiled(&self) -> bool;
    fn forget(&self, event: &Event);
}

pub struct Event {
    pub identity: Identity,
    context: Arc<Context>,
    /// Absent for a user event.
    queue: Option<Arc<dyn Owner>>,
    command_type: u32,
    state: Mutex<State>,
    has_ended: Condvar,
    /// The events that it still waits for, and one more until it is enqueued.
    unmet: AtomicUsize,
    /// Whether an event in its wait list has failed.
    is_doomed: AtomicBool,
}

#[derive(Default)]
struct State {
    status: i32,
    /// When it got each status, from `CL_COMPLETE` up to `CL_QUEUED`.
    times: [u64; 4],
    work: Option<Work>,
    /// The status that each is for, the function and its data.
    callbacks: Vec<(i32, usize, usize)>,
    /// With whether each has this event in its wait list. Their queues keep them alive.
    followers: Vec<(Weak<Event>, bool)>,
}

impl Event {
    /// Without a queue, it is a user event.
    pub fn new(
        context: Arc<Context>,
        queue: Option<Arc<dyn Owner>>,
        command_type: u32,
        work: Option<Work>,
    ) -> Arc<Event> {
        let status = if queue.is_some() { cl::CL_QUEUED } else { cl::CL_SUBMITTED };
        handles::create(ObjectKind::Event, context.handle(), |identity| Event {
            identity,
            context,
            queue,
            command_type,
            state: State { status, times: [device::now(); 4], work, ..State::default() }.into(),
            has_ended: Condvar::new(),
            unmet: 1.into(),
            is_doomed: false.into(),
        })
    }

    /// Has its command wait for `earlier`. Only a listed event's failure is its own.
    pub fn follow(self: &Arc<Event>, earlier: &Event, is_listed: bool) {
        let mut state = earlier.state.lock();
        if state.status > cl::CL_COMPLETE {
            self.unmet.fetch_add(1, Relaxed);
            state.followers.push((Arc::downgrade(self), is_listed));
        } else if state.status < cl::CL_COMPLETE && is_listed {
            self.is_doomed.store(true, Relaxed);
        }
    }

    /// Lets its command run once it waits for nothing. A brief one may run here and now.
    pub fn start(self: &Arc<Event>, is_brief: bool) {
        match self.unmet.fetch_sub(1, AcqRel) == 1 {
            true if is_brief && scheduler::allows_shortcuts() => self.run(),
            true => scheduler::enqueue(self.clone().into_job()),
            false => {}
        }
    }

    fn into_job(self: Arc<Event>) -> Box<dyn FnOnce() + Send> {
        Box::new(move || self.run())
    }

    fn run(&self) {
        let work = self.state.lock().work.take();
        if self.is_doomed.load(Relaxed) {
            drop(work);
            self.set_status(cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
            return;
        }
        self.set_status(cl::CL_SUBMITTED);
        self.set_status(cl::CL_RUNNING);
        let outcome = catch_unwind(AssertUnwindSafe(|| work.map_or(Ok(()), |work| work())));
        self.set_status(outcome.unwrap_or(Err(cl::CL_OUT_OF_RESOURCES)).err().unwrap_or(cl::CL_COMPLETE));
    }

    /// Tells whether it had not ended before.
    fn set_status(&self, status: i32) -> bool {
        let mut state = self.state.lock();
        if state.status <= cl::CL_COMPLETE {
            return false;
        }
        state.status = status;
        state.times[status.max(0) as usize] = device::now();
        let due: Vec<_> = state.callbacks.extract_if(.., |(wanted, ..)| status <= *wanted).collect();
        let followers =
            if status <= cl::CL_COMPLETE { std::mem::take(&mut state.followers) } else { Vec::new() };
        drop(state);
        if status <= cl::CL_COMPLETE {
            let free = followers.into_iter().filter_map(|(follower, is_listed)| {
                let follower = follower.upgrade()?;
                follower.is_doomed.fetch_or(is_listed && status < cl::CL_COMPLETE, Relaxed);
                (follower.unmet.fetch_sub(1, AcqRel) == 1).then(|| follower.into_job())
            });
            scheduler::submit(free.collect::<Vec<_>>());
            self.has_ended.notify_all();
        }
        due.into_iter().for_each(|callback| self.call_back(callback, status));
        self.queue.iter().filter(|_| status <= cl::CL_COMPLETE).for_each(|queue| queue.forget(self));
        true
    }

    fn call_back(&self, (wanted, function, data): (i32, usize, usize), status: i32) {
        // SAFETY: the application gave it as an event's callback.
        let function = unsafe { std::mem::transmute::<usize, extern "C" fn(Handle, i32, usize)>(function) };
        function(self.identity.handle, if status < 0 { status } else { wanted }, data);
    }

    pub fn add_callback(&self, wanted: i32, function: usize, data: usize) -> Reply {
        require(
            function != 0 && (cl::CL_COMPLETE..=cl::CL_SUBMITTED).contains(&wanted),
            cl::CL_INVALID_VALUE,
        )?;
        let mut state = self.state.lock();
        match state.status {
            status if status > wanted => state.callbacks.push((wanted, function, data)),
            status => {
                drop(state);
                self.call_back((wanted, function, data), status);
            }
        }
        DONE
    }

    pub fn set_by_user(&self, status: i32) -> Reply {
        require(self.queue.is_none(), cl::CL_INVALID_EVENT)?;
        require(status <= cl::CL_COMPLETE, cl::CL_INVALID_VALUE)?;
        require(self.set_status(status), cl::CL_INVALID_OPERATION).map(|()| 0)
    }

    /// Fails if its command has.
    pub fn wait(&self) -> Result<(), Refusal> {
        scheduler::flush();
        let mut state = self.state.lock();
        self.has_ended.wait_while(&mut state, |state| state.status > cl::CL_COMPLETE);
        require(state.status == cl::CL_COMPLETE, cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    }

    pub fn info(&self, args: &Args) -> Reply {
        answer(args, |query| {
            Ok(match query {
                cl::CL_EVENT_COMMAND_QUEUE => {
                    one(self.queue.as_ref().map_or(Handle::NULL, |queue| queue.handle()))
                }
                cl::CL_EVENT_CONTEXT => one(self.context.handle()),
                cl::CL_EVENT_COMMAND_TYPE => one(self.command_type),
                cl::CL_EVENT_REFERENCE_COUNT => one(self.identity.references()),
                cl::CL_EVENT_COMMAND_EXECUTION_STATUS => {
                    // Programs poll without a flush, since most drivers need none.
                    scheduler::flush();
                    one(self.state.lock().status)
                }
                _ => return unknown_query(),
            })
        })
    }

    pub fn profiling_info(&self, args: &Args) -> Reply {
        answer(args, |query| {
            let status = match query {
                cl::CL_PROFILING_COMMAND_QUEUED => cl::CL_QUEUED,
                cl::CL_PROFILING_COMMAND_SUBMIT => cl::CL_SUBMITTED,
                cl::CL_PROFILING_COMMAND_START => cl::CL_RUNNING,
                cl::CL_PROFILING_COMMAND_END | cl::CL_PROFILING_COMMAND_COMPLETE => cl::CL_COMPLETE,
                _ => return unknown_query(),
            };
            let (is_profiled, state) =
                (self.queue.as_ref().is_some_and(|queue| queue.is_profiled()), self.state.lock());
            require(is_profiled && state.status == cl::CL_COMPLETE, cl::CL_PROFILING_INFO_NOT_AVAILABLE)?;
            Ok(one(state.times[status as usize]))
        })
    }
}

pub fn wait_for_listed(args: &Args) -> Reply {
    let outcomes = args.wait_list().filter_map(handles::find::<Event>).map(|event| event.wait());
    outcomes.fold(Ok(()), Result::and).map(|()| 0)
}
