//! What the user's breakpoints in kernels, and watches on buffers, mean for launches.

mod choice;
mod notices;
pub mod watches;

pub use choice::renew_directives;
use clgdb_model::control::Directives;
use clgdb_objects::Process;
use clgdb_objects::memory_access::MemoryAccess;
use clgdb_stepping::LoadedLibraries;
use parking_lot::Mutex;

pub struct Breakpoints {
    pub process: &'static Process,
    access: &'static MemoryAccess,
    libraries: LoadedLibraries,
    seen: Mutex<notices::Seen>,
    /// By watch, the value when its buffer was mapped. The host may write straight to the device's memory.
    when_mapped: Mutex<Vec<(u32, Vec<u8>)>>,
}

impl Breakpoints {
    pub fn new(process: &'static Process, access: &'static MemoryAccess) -> Breakpoints {
        Breakpoints {
            process,
            access,
            libraries: LoadedLibraries::default(),
            seen: Mutex::default(),
            when_mapped: Mutex::default(),
        }
    }

    /// The newest, which a stop during this call may have changed.
    pub fn directives(&self) -> Option<&'static Directives> {
        self.process.config().directives.as_ref()
    }
}
