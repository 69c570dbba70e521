//! What the layout of glibc's heap tells about the application's blocks, without hooking `malloc` or `free`.
//!
//! Each block follows a size word, whose low bits are flags.

use std::ops::Range;

use super::memory;

const PREVIOUS_IN_USE: usize = 1;
const OWN_MAPPING: usize = 2;
const FLAGS: usize = 7;
const WORD: usize = size_of::<usize>();
/// By how much a block may exceed what was asked for, if it comes from `aligned_alloc`.
const MOST_SLACK: usize = 40;

/// A block from `malloc` that was in use when this value was made.
pub struct Block {
    start: usize,
    size_word: usize,
}

impl Block {
    /// The block that `span` fills, if there is one whose freeing would show.
    pub fn filled_by(span: &Range<usize>) -> Option<Block> {
        // Freeing a smaller block leaves the words around it as they are.
        (span.len() > 1024 && span.start.is_multiple_of(16)).then_some(())?;
        let fits = |word: &usize| (0..=MOST_SLACK).contains(&(word & !FLAGS).wrapping_sub(span.len() + WORD));
        let block = Block { start: span.start, size_word: size_word_in_use(span.start, fits)? };
        block.is_followed_by_block().then_some(block)
    }

    pub fn is_freed(&self) -> bool {
        size_word_in_use(self.start, |word| *word == self.size_word).is_none() || self.is_swallowed()
    }

    /// A block that is merged with free ones on both sides keeps its old words. But the size word of the free
    /// block before it then covers it.
    fn is_swallowed(&self) -> bool {
        let size_of_previous = || {
            memory::word(self.start - WORD).filter(|word| word & PREVIOUS_IN_USE == 0)?;
            memory::word(self.start - 2 * WORD)
        };
        size_of_previous().is_some_and(|distance| {
            let word = (self.start - WORD).checked_sub(distance).and_then(memory::word);
            let covers = |word: usize| (word & !FLAGS).saturating_sub(distance) >= self.size_word & !FLAGS;
            // Another thread may have taken the free block meanwhile.
            word.is_some_and(covers) && size_of_previous() == Some(distance)
        })
    }

    /// A program's own data, such as a length in front of a message, can look like one size word, but hardly
    /// like two.
    fn is_followed_by_block(&self) -> bool {
        let next = self.start + (self.size_word & !FLAGS);
        memory::word(next - WORD).map(|word| word & !FLAGS).is_some_and(|size| {
            let last_byte = (next - 2 * WORD - 1).checked_add(size);
            size >= 4 * WORD && size.is_multiple_of(16) && last_byte.is_some_and(memory::is_readable)
        })
    }
}

/// The size word before `start`, if it passes `test` and the next size word says that the block is in use.
fn size_word_in_use(start: usize, test: impl Fn(&usize) -> bool) -> Option<usize> {
    let word = Some(memory::word(start.checked_sub(WORD)?)? & !PREVIOUS_IN_USE).filter(test)?;
    let size = Some(word & !FLAGS).filter(|size| size.is_multiple_of(16) && word & OWN_MAPPING == 0)?;
    (memory::word(start - WORD + size)? & PREVIOUS_IN_USE != 0).then_some(word)
}

/// Whether a memory checker, such as Valgrind or AddressSanitizer, has replaced `malloc`. Only their blocks
/// have exactly the size that was asked for.
pub fn has_memory_checker() -> bool {
    // SAFETY: the block is `malloc`'s, and is freed once.
    unsafe {
        let block = libc::malloc(1);
        let is_exact = libc::malloc_usable_size(block) == 1;
        libc::free(block);
        is_exact
    }
}
