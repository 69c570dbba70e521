//! Follows the calls and callbacks by which the program learns that commands have ended.

use clgdb_api::Args;
use clgdb_model::object::ObjectId;
use clgdb_objects::commands::order::Wait;
use clgdb_objects::{Call, Typed};
use opencl_sys as cl;
use std::sync::atomic::Ordering::Relaxed;

use super::suspects::Suspects;
use super::window::Set;
use super::{Commands, report_all};

impl Commands {
    /// For a call by which the program learns, or says, that something has ended.
    #[inline(never)]
    pub(super) fn learn(&self, call: &mut Call) {
        let (wait, subject) = (Wait::of(call), call.subject().map(|it| (it.id(), it.weak())));
        let latest = self.state.lock().window.latest();
        let succeeded = call.succeeds();
        match (*call.args(), subject) {
            // A wait that fails still tells that its commands are over.
            (Args::clWaitForEvents { .. }, _) => {
                wait.events().for_each(|it| self.learn_status(it, cl::CL_COMPLETE))
            }
            (Args::clFinish { .. }, Some((queue, _))) => self.learn_end_of(queue, latest),
            _ if !succeeded => {}
            // The specification promises only a flush, but many drivers wait.
            (Args::clReleaseCommandQueue { .. }, Some((id, queue)))
                if queue.alive().is_none_or(|queue| queue.is_released()) =>
            {
                self.learn_end_of(id, latest);
            }
            (Args::clGetEventInfo { param_name, param_value, .. }, Some((event, _))) => {
                let is_status = param_name as u32 == cl::CL_EVENT_COMMAND_EXECUTION_STATUS;
                if let Some(status) = is_status.then(|| param_value.cast().get()).flatten() {
                    self.learn_status(event, status);
                }
            }
            (Args::clGetEventProfilingInfo { .. }, Some((event, _))) => {
                self.learn_status(event, cl::CL_COMPLETE)
            }
            // It is for the driver to say which commands are cancelled, and so touch nothing.
            (Args::clSetUserEventStatus { execution_status, .. }, _) if (execution_status as i32) < 0 => {
                self.change(|state| {
                    state.suspects = Suspects::default();
                    state.learn_ends(Set::MAX);
                });
            }
            (Args::clSetUserEventStatus { .. }, _) => {
                report_all(call, self.change(|state| state.suspects.judge()))
            }
            _ => {}
        }
    }

    fn learn_end_of(&self, queue: ObjectId, latest: u64) {
        self.change(|state| state.learn_ends(state.window.up_to_end_of(queue, latest)));
    }

    /// The program is told the status of an event.
    pub fn learn_status(&self, event: ObjectId, status: i32) {
        if self.is_following.load(Relaxed) && status <= cl::CL_RUNNING {
            self.change(|state| {
                state.learn_ends(match status {
                    cl::CL_RUNNING => state.window.before_event(event),
                    _ => state.window.up_to_event(event),
                })
            });
        }
    }
}
