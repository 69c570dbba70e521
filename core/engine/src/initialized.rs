//! Which bytes of an allocation have been written, from one launch to the next.

use std::ops::Range;

/// Making one, and marking the whole of it, must cost next to nothing: every buffer has one.
pub struct Initialized {}

impl Initialized {
    /// For an allocation of `size` bytes that nothing has written.
    pub fn none(_size: u64) -> Initialized {
        Initialized {}
    }

    /// The host, or a launch that was not checked, has written these bytes.
    pub fn mark(&self, _bytes: Range<u64>) {}

    /// The host has copied `size` bytes. A `source` of `None` is all written; it may also be `self`.
    pub fn copy(&self, _offset: u64, _source: Option<&Initialized>, _source_offset: u64, _size: u64) {}
}
