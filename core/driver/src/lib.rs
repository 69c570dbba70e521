//! Calls into the real OpenCL driver: the application's calls, and clgdb's own, which no stage sees.

pub mod callbacks;
mod calls;
mod device;
pub mod disguise;
pub mod dispatch;
pub mod extension;
mod outcome;
mod owned;
pub mod probe;
mod program;
pub mod query;
mod state;
mod transfer;
mod wait;

pub use calls::{call, call_inline, create, failed_result, insist, run, run_insisting};
pub use device::{describe_device, suggested_local_size};
pub use outcome::is_shortage;
pub use owned::{Owned, create_buffer, create_buffer_from, create_buffer_on, create_queue, enqueue};
pub use program::{build_program, create_kernel, create_program, create_spirv_program, set_argument};
pub use state::{Client, has_lost_facts, note_lost_facts, serve};
pub use transfer::{read_buffer, start_read, start_write, write_buffer};
pub use wait::{on_status, set_status, wait, wait_at_most};
