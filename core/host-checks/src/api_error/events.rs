//! The rules for events: waiting, user events, callbacks and profiling.

use clgdb_api::Args;
use clgdb_api::names::error_name;
use clgdb_driver::query;
use clgdb_objects::Event;
use clgdb_objects::kinds::queue::Pending;
use opencl_sys as cl;

use super::Inquiry;
use clgdb_rules::{Reason, rule};

pub fn examine(inquiry: &mut Inquiry) {
    let call = inquiry.call;
    let waited = call.args().wait_list().filter_map(|event| inquiry.call.get::<Event>(event));
    let failed =
        waited.filter_map(failure).find(|_| inquiry.gave(cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
    inquiry.add(failed.map(|text| Reason::new(cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, text)));
    if let Args::clEnqueueMarker { event, .. } = *call.args() {
        rule!(inquiry, event.is_null(), CL_INVALID_VALUE, "event is NULL");
    }
    let Some(event) = call.subject_as::<Event>() else { return };
    match *call.args() {
        Args::clSetUserEventStatus { execution_status, .. } => {
            set_status(inquiry, event, execution_status as i32)
        }
        Args::clSetEventCallback { command_exec_callback_type, pfn_notify, .. } => {
            let status = command_exec_callback_type as i32;
            rule!(inquiry, pfn_notify == 0, CL_INVALID_VALUE, "pfn_notify is NULL");
            rule!(
                inquiry,
                !(cl::CL_COMPLETE..=cl::CL_SUBMITTED).contains(&status),
                CL_INVALID_VALUE,
                "command_exec_callback_type is {status}, not CL_SUBMITTED, CL_RUNNING or CL_COMPLETE"
            );
        }
        Args::clGetEventProfilingInfo { .. } => profiling(inquiry, event),
        _ => {}
    }
}

/// Says how an event has failed, if it has.
fn failure(event: Event) -> Option<String> {
    let asks_driver = event.is_alive() && !event.is_user_event();
    let status = if asks_driver { query::event_status(event.handle()) } else { event.known_status() };
    (status < 0).then(|| match event.is_user_event() {
        true => format!("it waited for user event {}, whose status was set to {status}", event.id()),
        false => format!("it waited for {}, whose command failed with {}", event.id(), error_name(status)),
    })
}

/// Why a command failed, if that is because of one that it waited for.
pub fn failed_dependency(pending: &Pending) -> Option<String> {
    pending.waits_for.iter().filter_map(|event| event.remembered()).find_map(failure)
}

fn set_status(inquiry: &mut Inquiry, event: Event, status: i32) {
    let (id, earlier) = (event.id(), query::event_status(event.handle()));
    rule!(inquiry, !event.is_user_event(), CL_INVALID_EVENT, "{id} is a command's event, not a user event");
    rule!(
        inquiry,
        status > 0,
        CL_INVALID_VALUE,
        "execution_status is {status}, not CL_COMPLETE or a negative number"
    );
    rule!(
        inquiry,
        earlier <= 0 && event.is_user_event(),
        CL_INVALID_OPERATION,
        "the status of {id} has already been set"
    );
}

fn profiling(inquiry: &mut Inquiry, event: Event) {
    let id = event.id();
    rule!(
        inquiry,
        event.is_user_event(),
        CL_PROFILING_INFO_NOT_AVAILABLE,
        "{id} is a user event, which has no times"
    )
    .probing();
    if let Some(queue) = event.queue() {
        let is_untimed = queue.properties() & cl::CL_QUEUE_PROFILING_ENABLE == 0;
        rule!(
            inquiry,
            is_untimed,
            CL_PROFILING_INFO_NOT_AVAILABLE,
            "{id} is from {}, which was created without CL_QUEUE_PROFILING_ENABLE",
            queue.id()
        );
    }
    let is_early = query::event_status(event.handle()) > cl::CL_COMPLETE;
    rule!(inquiry, is_early, CL_PROFILING_INFO_NOT_AVAILABLE, "the command of {id} has not finished")
        .probing();
}
