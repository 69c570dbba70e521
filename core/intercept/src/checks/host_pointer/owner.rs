//! Tells whether the memory of a transfer has been given back, without seeing the calls that do so.

use std::ops::Range;

use crate::peek;

/// What shows that some memory is still the program's.
pub struct Owner {
    span: Range<usize>,
    /// The size word of the `malloc` block that the memory fills.
    heap_header: Option<usize>,
    /// The innermost address on the stack of the thread that enqueued the transfer.
    stack_end: usize,
}

/// The flag in a glibc size word that the block before is in use.
const PREVIOUS_IN_USE: usize = 1;
const FLAGS: usize = 7;
const WORD: usize = size_of::<usize>();

impl Owner {
    /// `None` if the memory cannot be read.
    pub fn of(span: Range<usize>, stack_end: usize) -> Option<Owner> {
        let fits = |header: &usize| (0..=32).contains(&(header & !FLAGS).wrapping_sub(span.len() + WORD));
        // Freeing a smaller block leaves the words around it as they are.
        let may_be_block = span.len() > 1024 && span.start.is_multiple_of(16);
        let heap_header = may_be_block.then(|| heap_header(span.start, fits)).flatten();
        let heap_header = heap_header.filter(|header| is_followed_by_block(span.start, *header));
        is_mapped(&span).then_some(Owner { span, heap_header, stack_end })
    }

    /// How the memory was given back. `stack_end` is known if the same thread asks.
    pub fn loss(&self, stack_end: Option<usize>) -> Option<&'static str> {
        let is_changed = |old: usize| heap_header(self.span.start, |header| *header == old).is_none();
        if !is_mapped(&self.span) || self.heap_header.is_some_and(is_changed) {
            return Some("was freed");
        }
        let left = self.stack_end..stack_end?;
        let is_left = left.contains(&self.span.start)
            && own_stack().is_some_and(|stack| stack.contains(&left.start) && stack.contains(&left.end));
        is_left.then_some("went out of scope")
    }
}

fn is_mapped(span: &Range<usize>) -> bool {
    peek::is_readable(span.start) && peek::is_readable(span.end - 1)
}

/// The size word before `start`, if it passes `test` and the next block's says that this one is in use.
fn heap_header(start: usize, test: impl Fn(&usize) -> bool) -> Option<usize> {
    const OWN_MAPPING: usize = 2;
    let header = Some(peek::word(start - WORD)? & !PREVIOUS_IN_USE).filter(test)?;
    let size = Some(header & !FLAGS).filter(|size| size.is_multiple_of(16) && header & OWN_MAPPING == 0)?;
    (peek::word(start - WORD + size)? & PREVIOUS_IN_USE != 0).then_some(header)
}

/// A program's own data, such as a length in front of a message, can look like one size word, but hardly like two.
fn is_followed_by_block(start: usize, header: usize) -> bool {
    let next = start + (header & !FLAGS);
    peek::word(next - WORD).map(|header| header & !FLAGS).is_some_and(|size| {
        let last_byte = (next - 2 * WORD - 1).checked_add(size);
        size >= 4 * WORD && size.is_multiple_of(16) && last_byte.is_some_and(peek::is_readable)
    })
}

/// A coroutine runs elsewhere, and there addresses say nothing about which functions have returned.
#[cold]
fn own_stack() -> Option<Range<usize>> {
    let (mut start, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are filled in before they are read and destroyed.
    unsafe {
        let mut attributes = std::mem::zeroed();
        (libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0).then_some(())?;
        libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
    }
    Some(start as usize..start as usize + size)
}
