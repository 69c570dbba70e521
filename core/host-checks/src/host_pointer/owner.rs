//! Tells whether the memory of a transfer has been given back, without seeing the calls that do so.

use std::ops::Range;

use clgdb_sys::{heap, memory, thread};

/// What shows that some memory is still the program's.
pub struct Owner {
    span: Range<usize>,
    /// The `malloc` block that the memory fills.
    block: Option<heap::Block>,
    /// The innermost address on the stack of the thread that enqueued the transfer.
    stack_end: usize,
}

impl Owner {
    /// `None` if the memory cannot be read.
    pub fn of(span: Range<usize>, stack_end: usize) -> Option<Owner> {
        is_mapped(&span).then(|| Owner { block: heap::Block::filled_by(&span), span, stack_end })
    }

    /// How the memory was given back. `stack_end` is known if the same thread asks.
    pub fn loss(&self, stack_end: Option<usize>) -> Option<&'static str> {
        if !is_mapped(&self.span) || self.block.as_ref().is_some_and(heap::Block::is_freed) {
            return Some("was freed");
        }
        let left = self.stack_end..stack_end?;
        // A coroutine runs elsewhere, and there addresses say nothing about which functions have returned.
        let is_left = left.contains(&self.span.start)
            && thread::stack().is_some_and(|stack| stack.contains(&left.start) && stack.contains(&left.end));
        is_left.then_some("went out of scope")
    }
}

fn is_mapped(span: &Range<usize>) -> bool {
    memory::is_readable(span.start) && memory::is_readable(span.end - 1)
}
