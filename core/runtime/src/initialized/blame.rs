//! Remembers which store of a kernel has left bytes unwritten, in case the host reads them.

use std::ops::Range;
use std::sync::Arc;

use clgdb_model::finding::Finding;
use rangemap::RangeMap;

/// A finding that waits for the host to read its bytes.
#[derive(Clone)]
struct Waiting(Arc<Finding>);

impl PartialEq for Waiting {
    fn eq(&self, other: &Waiting) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Waiting {}

/// May still hold bytes that have been written since.
#[derive(Default)]
pub struct Blame(RangeMap<u64, Waiting>);

impl Blame {
    pub fn add(&mut self, bytes: Range<u64>, finding: Arc<Finding>) {
        self.0.insert(bytes, Waiting(finding));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn remove(&mut self, bytes: Range<u64>) {
        self.0.remove(bytes);
    }

    pub fn among(&self, bytes: Range<u64>) -> Vec<(Range<u64>, Arc<Finding>)> {
        let clipped = |(own, waiting): (&Range<u64>, &Waiting)| {
            (own.start.max(bytes.start)..own.end.min(bytes.end), waiting.0.clone())
        };
        self.0.overlapping(&bytes).map(clipped).collect()
    }
}
