//! A type for each kind of object, with what clgdb knows of it.

pub mod allocations;
pub mod argument;
mod device;
pub mod event;
pub mod holdup;
pub mod indirect;
pub mod kernel;
pub mod lost_arguments;
pub mod memory;
pub mod program;
pub mod queue;
pub mod queues;
mod sampler;

pub use device::{Context, Device, Platform};
pub use event::Event;
pub use kernel::Kernel;
pub use memory::Memory;
pub use program::Program;
pub use queue::Queue;
pub use sampler::Sampler;
