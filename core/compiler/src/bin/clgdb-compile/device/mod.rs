//! Makes a kernel's twin: OpenCL C, written from clang's IR, that checks itself on the real device.
//!
//! Every load, store and call passes through this one translator, so no access can be missed. What it does not know
//! is refused. The driver still optimises the twin, and supplies built-in functions, images and inline assembly.

mod analysis;
mod invariants;
mod prepare;
mod steps;
mod variables;
mod write;

use clgdb_compiler::message::Message;
use clgdb_compiler::request::Translation;
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::device::Twin;

pub fn translate(units: &[&[u8]], translation: &Translation) -> Result<Message<Twin>, Unsupported> {
    let program = prepare::program(units, translation)?;
    let analysis = analysis::Analysis::of(&program, translation);
    Ok(Message { head: write::twin(&program, &analysis, translation)?, payload: Vec::new() })
}
