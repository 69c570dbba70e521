//! The specification's rules for OpenCL calls, in words that give the actual values.
//!
//! The host checks use them to explain a call that a driver has refused, and the virtual platform to refuse it.

pub mod buffers;
pub mod common;
mod contexts;
pub mod facts;
pub mod images;
mod inquiry;
pub mod launch;
mod svm;

pub use facts::{Facts, MemoryFacts};
pub use inquiry::{Conclusion, Inquiry, Reason};

/// Adds the broken rules for contexts, queues, memory and samplers. Those of [`common`] come first.
pub fn examine(inquiry: &mut Inquiry<impl Facts>) {
    contexts::examine(inquiry);
    buffers::examine(inquiry);
    images::examine(inquiry);
    svm::examine(inquiry);
}
