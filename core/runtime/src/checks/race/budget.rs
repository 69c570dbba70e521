//! Bounds the cells of a small launch on memory so large that cells for all of it would not fit.
//!
//! Cells cost nothing until they are touched, and such a launch seldom touches many.

use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::report;
use super::shadow::Cells;
use crate::checks::Access;
use crate::pages::{self, PAGE, Pages};

/// The bytes of memory that one page of full cells covers.
const BYTES_PER_PAGE: usize = PAGE / 4;
/// Each time that so many more pages are touched, there must be room for twice as many.
const PAGES_PER_LOOK: usize = 16384;

/// Counts the pages of cells that a run on one thread has touched.
pub struct CellBudget {
    is_touched: Pages,
    touched: AtomicUsize,
}

impl CellBudget {
    pub fn new(bytes: usize) -> io::Result<CellBudget> {
        Ok(CellBudget { is_touched: Pages::zeroed(bytes.div_ceil(BYTES_PER_PAGE))?, touched: 0.into() })
    }

    /// If memory runs out, all records are forgotten. That can hide a race, and the finding says so.
    #[inline(never)]
    pub fn before_access(&self, access: &Access, cells: &Cells, offset: usize) {
        let end = offset + access.facts.size as usize;
        for is_touched in &self.is_touched.bytes()[offset / BYTES_PER_PAGE..end.div_ceil(BYTES_PER_PAGE)] {
            if is_touched.load(Relaxed) != 0 {
                continue;
            }
            is_touched.store(1, Relaxed);
            let touched = self.touched.fetch_add(1, Relaxed) + 1;
            if touched.is_multiple_of(PAGES_PER_LOOK) && !pages::fits((2 * PAGES_PER_LOOK * PAGE) as u64) {
                cells.memory.discard();
                self.is_touched.discard();
                report::no_memory(access);
            }
        }
    }
}
