//! The stacks of a group's work-items, with their shadows.
//!
//! They have no guard pages, of which a process may have only so many. The compiler knows how much
//! stack a kernel needs, since OpenCL C has no recursion.

use std::ops::Range;

use clgdb_sys::valgrind::{self, KnownStack};

use crate::launch::Aborted;
use crate::pages::{PAGE, Pages};
use crate::process::PROCESS;

/// For the runtime's own functions, and the application's signal handlers.
const HEADROOM: usize = 128 << 10;
/// Keeps the stacks' tops out of each other's cache sets.
const STAGGER: usize = 11 * 64;
/// Mapping stacks and touching them costs more than a small launch, so modest ones are used again.
const LARGEST_SPARE: usize = 2 * HEADROOM;
const MOST_SPARES: usize = 128;

pub struct Stacks {
    memory: Option<Pages>,
    stride: usize,
    known_to_valgrind: Vec<KnownStack>,
}

/// The addresses of one stack, and the start of its shadow. They hold for as long as the [`Stacks`] live.
#[derive(Clone)]
pub struct Stack {
    pub range: Range<usize>,
    pub shadow: usize,
}

impl Stacks {
    pub fn new(count: usize, bytes: u64) -> Result<Stacks, Aborted> {
        let stride = (bytes as usize + HEADROOM).max(LARGEST_SPARE).next_multiple_of(PAGE) + STAGGER;
        let size = 3 * (count * stride).next_multiple_of(PAGE);
        let mut spares = PROCESS.spare_stacks.lock();
        let memory =
            match spares.iter().rposition(|(memory, spare)| *spare == stride && memory.size() >= size) {
                Some(at) => spares.swap_remove(at).0,
                None => Pages::mapped(size + PAGE)?.expect_dense(false),
            };
        let mut stacks = Stacks { memory: Some(memory), stride, known_to_valgrind: Vec::new() };
        if valgrind::is_present() {
            stacks.known_to_valgrind =
                (0..count).map(|index| KnownStack::new(stacks.get(index).range)).collect();
        }
        Ok(stacks)
    }

    #[inline]
    pub fn get(&self, index: usize) -> Stack {
        let memory = self.memory.as_ref().expect("it is taken only when dropped");
        let start = memory.address() + index * self.stride;
        Stack { range: start..start + self.stride, shadow: start + memory.size() / 3 / PAGE * PAGE }
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        self.known_to_valgrind.clear();
        let mut spares = PROCESS.spare_stacks.lock();
        if self.stride <= LARGEST_SPARE + STAGGER && spares.len() < MOST_SPARES {
            spares.extend(self.memory.take().map(|memory| (memory, self.stride)));
        }
    }
}
