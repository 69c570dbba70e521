//! Follows waits for commands, and the ends of user events.

use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Args, Entry};
use clgdb_driver::query;
use opencl_sys as cl;
use smallvec::SmallVec;

use super::{Tracker, retirement};
use crate::call::{Call, Phase, Stage};
use crate::kinds::{Event, Queue, event};
use crate::registry::{Mark, Typed, Weak};

impl Tracker {
    /// For the calls by which an application learns, or says, that something has finished.
    pub(super) fn wait_stage(&'static self) -> Stage {
        use Entry::*;
        Stage::new(
            Phase::Settle,
            |entry, _| matches!(entry, clFinish | clWaitForEvents | clGetEventInfo | clSetUserEventStatus),
            |call| match *call.args() {
                Args::clSetUserEventStatus { execution_status, .. } => {
                    self.set_user_event(call, execution_status as i32)
                }
                Args::clFinish { .. } => self.finish(call),
                Args::clGetEventInfo { param_name, .. }
                    if param_name as u32 != cl::CL_EVENT_COMMAND_EXECUTION_STATUS => {}
                _ => self.ask_about_events(call),
            },
        )
    }

    fn ask_about_events(&self, call: &mut Call) {
        let events = call.subject_as().into_iter().chain(call.awaited_events());
        let queues: SmallVec<[_; 2]> = events.filter_map(Event::queue).map(Queue::weak).collect();
        call.proceed();
        self.catch_up_on_downloads();
        queues.into_iter().filter_map(Weak::alive).for_each(|queue| self.retire(call, queue));
    }

    fn finish(&self, call: &mut Call) {
        let Some(queue) = call.queue() else { return };
        // Rusticl's `clFinish` does not wait for commands that were flushed before, and a launch on the engine flushes.
        let last = || queue.state()?.pending.iter().next_back().cloned();
        let last = call.config.may_use_engine().then(last).flatten();
        if call.succeeds()
            && let Some(event) = last.as_ref().and_then(|last| last.event.as_ref())
            && query::event_status(event.handle()) > cl::CL_COMPLETE
        {
            _ = clgdb_driver::wait(&[event.handle()]);
        }
        drop(last);
        self.catch_up_on_downloads();
        self.retire(call, queue);
        retirement::tell_failure(call, queue);
    }

    /// The records change first, since the driver may run what waited for the event before it returns.
    fn set_user_event(&self, call: &mut Call, status: i32) {
        let Some(event) =
            call.subject().filter(|it| status <= cl::CL_COMPLETE && it.unmark(Mark::UnsetUserEvent))
        else {
            return;
        };
        event::set_status(event, status);
        if status < 0 {
            self.process.queues.cancellations.lock().insert(status);
        }
        self.catch_up();
        if call.succeeds() {
            self.process.queues.unset_user_events.fetch_sub(1, Relaxed);
        } else {
            event::set_status(event, cl::CL_SUBMITTED);
            event.mark(Mark::UnsetUserEvent);
        }
    }
}
