//! Finds a thread that launches a kernel with another thread's argument in place of its own.
//!
//! A thread's value is *lost* when another thread replaces it before any launch has used it. That alone
//! is no fault: the first may have set a default. It is one when the first goes on to launch without
//! setting the argument again. No lock of the program's needs to be seen for this.

use clgdb_api::{Args, Entry};
use clgdb_model::finding::{Finding, Kind};

use crate::call::Call;
use crate::registry::Object;
use crate::stack::Stack;
use crate::stages::Stage;
use crate::track::kernel::{Argument, KernelState};

/// Threads that come and go could leave any number behind.
const MOST_LOST: usize = 256;

pub struct Lost {
    index: usize,
    argument: Argument,
    replaced_by: (u32, Stack),
}

/// Runs just before the calling thread's value becomes the argument.
#[inline]
pub fn before_set(call: &Call, kernel: &mut KernelState, index: usize, size: usize, bytes: &[u8]) {
    let Some(argument) = kernel.arguments.get(index) else { return };
    if (argument.setter != 0 && argument.setter != call.thread.id()) || !kernel.lost.is_empty() {
        note_loss(call, kernel, index, size, bytes);
    }
}

#[inline(never)]
fn note_loss(call: &Call, kernel: &mut KernelState, index: usize, size: usize, bytes: &[u8]) {
    let (thread, old) = (call.thread.id(), &kernel.arguments[index]);
    kernel.lost.retain(|lost| (lost.argument.setter, lost.index) != (thread, index));
    let is_foreign = old.setter != 0 && old.setter != thread;
    if is_foreign && (old.size != size || old.bytes != bytes) && call.config.checks(Kind::ThreadSafety) {
        if kernel.lost.len() == MOST_LOST {
            kernel.lost.remove(0);
        }
        kernel.lost.push(Lost { index, argument: old.clone(), replaced_by: (thread, call.stack) });
    }
}

pub const LAUNCHES: Stage = Stage {
    watches: |entry, _| matches!(entry, Entry::clEnqueueNDRangeKernel | Entry::clEnqueueTask),
    run: |call| {
        let (Args::clEnqueueNDRangeKernel { kernel, .. } | Args::clEnqueueTask { kernel, .. }) = *call.args
        else {
            return;
        };
        let Some(object) = call.object(kernel) else { return };
        let Some(mut kernel) = object.kernel() else { return };
        kernel.arguments.iter_mut().for_each(|argument| argument.setter = 0);
        if !kernel.lost.is_empty()
            && let Some((lost, subject)) = take_own_loss(call, object, &mut kernel)
        {
            drop(kernel);
            call.report(finding(&lost, &subject));
        }
    },
};

/// The first value that the launching thread has lost, and the words for its argument.
#[cold]
fn take_own_loss(call: &Call, object: &Object, kernel: &mut KernelState) -> Option<(Lost, String)> {
    let own: Vec<Lost> =
        kernel.lost.extract_if(.., |lost| lost.argument.setter == call.thread.id()).collect();
    let lost = own.into_iter().find(|lost| {
        let present = &kernel.arguments[lost.index];
        present.size != lost.argument.size || present.bytes != lost.argument.bytes
    })?;
    let name = kernel.parameter(lost.index).map_or(String::new(), |it| format!(" ({})", it.name));
    let subject = format!("argument {}{name} of {} ({})", lost.index, object.id(), **kernel.name.text);
    Some((lost, subject))
}

#[cold]
fn finding(lost: &Lost, subject: &str) -> Finding {
    let (own, (other, replacement)) = (lost.argument.setter, lost.replaced_by);
    let message =
        format!("thread {own} set {subject}, but thread {other} replaced the value before this launch");
    let mut finding = Finding::new(Kind::ThreadSafety, message);
    finding.related.extend(lost.argument.set_by.map(|it| it.related(format!("thread {own} set it here"))));
    finding.related.push(replacement.related(format!("thread {other} replaced it here")));
    finding.help = Some(
        "hold one lock from the first clSetKernelArg to the launch, or give each thread its own cl_kernel"
            .into(),
    );
    finding
}
