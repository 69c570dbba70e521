//! Kernel arguments that one thread has set and another has replaced before any launch used them.
//!
//! Such a *lost* value alone is no fault: the first thread may have set a default, and the second may prepare the
//! first's launch. It is one when both go on to launch without setting the argument again. No lock of the
//! program's needs to be seen for this.

use super::argument::Argument;
use crate::stack::Stack;

/// Threads that come and go could leave any number behind.
const MOST_LOST: usize = 256;

pub struct LostArgument {
    pub index: usize,
    pub argument: Argument,
    /// The other thread, and its call.
    pub replaced_by: (u32, Stack),
    /// The launch that the first thread made without its value.
    pub own_launch: Option<Stack>,
    has_replacer_launched: bool,
}

#[derive(Default)]
pub(crate) struct LostArguments(Vec<LostArgument>);

impl LostArguments {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `thread` sets an argument, which ends the losses that no launch can show any more.
    pub fn note_set(&mut self, index: usize, thread: u32) {
        let is_outdated = |lost: &LostArgument| match lost.own_launch {
            None => lost.argument.setter == thread,
            // The replacement has served only the other thread's launch, so it was meant for that.
            Some(_) => lost.replaced_by.0 == thread,
        };
        self.0.retain(|lost| lost.index != index || !is_outdated(lost));
    }

    pub fn add(&mut self, index: usize, argument: Argument, replaced_by: (u32, Stack)) {
        if self.0.len() == MOST_LOST {
            self.0.remove(0);
        }
        self.0.push(LostArgument {
            index,
            argument,
            replaced_by,
            own_launch: None,
            has_replacer_launched: false,
        });
    }

    /// `thread` launches with these arguments. Gives the first loss after which both threads have launched.
    #[cold]
    pub fn note_launch(&mut self, arguments: &[Argument], thread: u32, stack: Stack) -> Option<LostArgument> {
        self.0.retain_mut(|lost| {
            lost.has_replacer_launched |= lost.replaced_by.0 == thread;
            if lost.argument.setter != thread || lost.own_launch.is_some() {
                return true;
            }
            lost.own_launch = Some(stack);
            !arguments[lost.index].holds(lost.argument.size, &lost.argument.bytes)
        });
        let is_fault = |lost: &mut LostArgument| lost.own_launch.is_some() && lost.has_replacer_launched;
        self.0.extract_if(.., is_fault).reduce(|first, _| first)
    }
}
