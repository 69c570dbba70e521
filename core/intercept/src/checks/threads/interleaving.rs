//! Finds a thread that launches a kernel with another thread's argument in place of its own.
//!
//! A thread's value is *lost* when another thread replaces it before any launch has used it. That alone
//! is no fault: the first may have set a default, and the second may prepare the first's launch. It is one when
//! both go on to launch without setting the argument again. No lock of the program's needs to be seen for this.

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
    /// The launch that the thread made without its value.
    own_launch: Option<Stack>,
    has_replacer_launched: bool,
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
    let is_outdated = |lost: &Lost| match lost.own_launch {
        None => lost.argument.setter == thread,
        // The replacement has served only the other thread's launch, so it was meant for that.
        Some(_) => lost.replaced_by.0 == thread,
    };
    kernel.lost.retain(|lost| lost.index != index || !is_outdated(lost));
    let is_foreign = old.setter != 0 && old.setter != thread;
    if is_foreign && (old.size != size || old.bytes != bytes) && call.config.checks(Kind::ThreadSafety) {
        if kernel.lost.len() == MOST_LOST {
            kernel.lost.remove(0);
        }
        kernel.lost.push(Lost {
            index,
            argument: old.clone(),
            replaced_by: (thread, call.stack),
            own_launch: None,
            has_replacer_launched: false,
        });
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
            && let Some((lost, subject)) = take_fault(call, object, &mut kernel)
        {
            drop(kernel);
            call.report_at(lost.own_launch.unwrap_or(call.stack), finding(&lost, &subject));
        }
    },
};

/// Counts this launch. Gives the first loss after which both threads have launched, and the words for its argument.
#[cold]
fn take_fault(call: &Call, object: &Object, kernel: &mut KernelState) -> Option<(Lost, String)> {
    let (thread, arguments) = (call.thread.id(), &kernel.arguments);
    kernel.lost.retain_mut(|lost| {
        lost.has_replacer_launched |= lost.replaced_by.0 == thread;
        if lost.argument.setter != thread || lost.own_launch.is_some() {
            return true;
        }
        lost.own_launch = Some(call.stack);
        let present = &arguments[lost.index];
        present.size != lost.argument.size || present.bytes != lost.argument.bytes
    });
    let is_fault = |lost: &mut Lost| lost.own_launch.is_some() && lost.has_replacer_launched;
    let lost = kernel.lost.extract_if(.., is_fault).reduce(|first, _| first)?;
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
