//! Serves the plain cases of the most frequent calls without the stages, which would cost more than the driver.
//!
//! A call is *plain* if the records alone show that it is right, and that it has no effect on anything else.
//! Each function here declines any other call, and one that the driver fails, with the records left as they were.

use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use clgdb_api::{Args, Handle};
use clgdb_driver::Owned;
use clgdb_model::object::ObjectKind;

use super::lifetime::{add_reference, is_guarded, quarantine_weight};
use super::{Tracker, kernels};
use crate::call::Shortcut;
use crate::kinds::Kernel;
use crate::publish::Field;
use crate::registry::Object;

impl Tracker {
    /// `None` leaves the call to the stages.
    #[inline(always)]
    pub fn take_shortcut<const VARIANT: usize>(&self, call: &mut Shortcut<VARIANT>) -> Option<()> {
        let (caller, subject) = (call.caller, call.subject);
        match *call.args() {
            Args::clSetKernelArg { arg_index, arg_size, arg_value, .. } => {
                let kernel: Kernel = subject.cast()?;
                let registry = &caller.thread.registry;
                let value = kernel.plain_value(
                    arg_index,
                    arg_size,
                    arg_value,
                    #[inline(always)]
                    |it| registry.find(it),
                )?;
                call.ask_driver()?;
                kernel.set_argument(arg_index, value, Some(kernels::setter(caller)));
            }
            Args::clCreateBuffer { host_ptr, .. } if host_ptr.is_null() => {
                let handle = Handle(call.ask_driver().filter(|result| *result != 0)?);
                call.created = Some(*self.add_buffer(caller, Some(subject), call.args(), handle));
            }
            Args::clRetainMemObject { .. } if subject.is_ordinary() => {
                call.ask_driver()?;
                add_reference(subject);
            }
            Args::clReleaseMemObject { .. } if subject.is_ordinary() => {
                release(call, subject, subject.kind())?
            }
            Args::clReleaseEvent { .. } if subject.is_ordinary() => {
                release(call, subject, ObjectKind::Event)?
            }
            _ => return None,
        }
        Some(())
    }
}

#[inline(always)]
fn release<const VARIANT: usize>(
    call: &mut Shortcut<VARIANT>,
    object: Object,
    kind: ObjectKind,
) -> Option<()> {
    let (caller, references) = (call.caller, &object.record().references);
    if references.get() != 1 {
        references.fetch_update(AcqRel, Relaxed, |count| (count > 1).then(|| count - 1)).ok()?;
        return call.ask_driver().map(drop).or_else(|| {
            add_reference(object);
            None
        });
    }
    let bytes = quarantine_weight(object, kind).filter(|_| is_guarded(caller.config, object))?;
    call.succeed();
    references.set(0);
    object.record().released.set(caller.stack.address());
    caller.thread.registry.quarantine.hold(Owned::new(kind, object.handle()), bytes);
    caller.thread.registry.unpin(object);
    Some(())
}
