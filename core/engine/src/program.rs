//! A program, and its kernels compiled for the host.

use std::sync::Arc;

use clgdb_model::finding::Checks;
use clgdb_model::program::{ProgramInterface, ProgramSource};

use crate::{Aborted, Host, Launch};

/// Why the engine cannot run something, as one line for the user. No memory has been changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unsupported(pub String);

/// One built program on one device. It compiles on demand, remembers the outcome, and owns the
/// program-scope variables.
pub struct Program {
    source: ProgramSource,
}

impl Program {
    pub fn new(source: ProgramSource) -> Program {
        Program { source }
    }

    pub fn source(&self) -> &ProgramSource {
        &self.source
    }

    /// The kernels and types. This needs only clang's front end, or the cache.
    pub fn interface(&self) -> Result<Arc<ProgramInterface>, Unsupported> {
        Err(Unsupported("the engine has no compiler".into()))
    }

    /// The kernel `name`, compiled with these checks.
    pub fn kernel(&self, _name: &str, _checks: Checks) -> Result<Arc<Kernel>, Unsupported> {
        Err(Unsupported("the engine has no compiler".into()))
    }
}

/// A kernel that is ready to run. Several threads may run launches of it at once.
pub struct Kernel {}

impl Kernel {
    /// Whether `launch` can run. `region_bytes` is the size of all its regions together, since this
    /// is asked before their memory is at hand.
    pub fn admit(&self, _launch: &Launch, _region_bytes: u64) -> Result<(), Unsupported> {
        Ok(())
    }

    /// Runs the launch to its end, on the memory of its regions.
    ///
    /// # Safety
    /// Each region's memory must be valid for the whole call, and writable if the region says so.
    pub unsafe fn run(&self, _launch: &Launch, _host: &dyn Host) -> Result<(), Aborted> {
        Err(Aborted("the engine has no runner".into()))
    }
}
