//! Runs a launch so that a debugger can stop in any of its work-items.
//!
//! The whole program is compiled as written, with a probe at each line ([`marker`]). A
//! [`stage`] runs one group at a time, and asks a director at each probe what to do: [`live`] for the
//! launch as the user sees it, and those in [`trail`] for groups that are run again. A group in which a
//! work-item stops moves onto a [`crew`] of threads.

mod aside;
mod causes;
mod checkpoints;
mod crew;
mod director;
mod edits;
mod expression;
mod lane;
mod library;
mod live;
mod loaded;
mod marker;
mod output;
mod queries;
mod session;
mod stage;
mod survey;
mod trail;
mod travel;
mod triggers;
mod watches;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use clgdb_model::control::Directives;
use clgdb_model::finding::Finding;
use clgdb_model::object::ObjectId;
use clgdb_model::shared::SteppingRecord;
use clgdb_model::stepping::{Id, KernelStop, SteppedLaunch};
use clgdb_runtime::{Aborted, Fault, Kernel, Launch, Program, Region};

pub use library::Steppable;
pub use loaded::{loaded_steppable, steppable};
pub use session::run;
pub use survey::survey;
pub use triggers::for_launch;

/// The way to the debugger. Its functions are called on any of the launch's threads, one at a time.
pub trait Debugger {
    /// Changes whenever the directives do.
    fn generation(&self) -> &'static AtomicU64;

    /// `None` once the debugger has left.
    fn directives(&self) -> Option<&'static Directives>;

    /// The work-item for the breakpoints that name none, if the user has chosen one.
    fn chosen_item(&self) -> Option<Id>;

    /// Where the debugger reads of the group in focus.
    fn record(&self) -> &'static SteppingRecord<AtomicU64>;

    /// Asks the debugger to stop this thread when it comes to `address`.
    fn stop(&self, stop: KernelStop, breakpoints: Vec<u32>, address: u64);

    /// The group that the user has seen is over, and with it the variables in this memory.
    fn end_group(&self, memory: Vec<Range<u64>>);

    /// One line about a breakpoint. It may be given many times.
    fn notice(&self, breakpoint: u32, text: &str);

    /// Reports a fault as it happens. If it is to stop, gives its finding and the breakpoints that say so.
    fn fault(&self, fault: Fault, may_stop: bool) -> Option<(Finding, Vec<u32>)>;

    /// The user has changed these bytes of a region that the kernel only reads, and that may therefore never
    /// go back to the device.
    fn keep_edit(&self, region: &Region, offset: u64, bytes: &[u8]);

    /// The object that owns this one's storage.
    fn root_of(&self, object: ObjectId) -> ObjectId;
}

/// A kernel that a debugger can step.
pub struct SteppableKernel {
    pub library: Arc<Steppable>,
    pub kernel: Arc<Kernel>,
    /// Its index in the library's table.
    function: usize,
    program: Arc<Program>,
}

impl SteppableKernel {
    pub fn new(
        program: &Arc<Program>,
        library: Arc<Steppable>,
        name: &str,
    ) -> Result<Self, clgdb_kernel_abi::Unsupported> {
        let kernel = Arc::new(program.kernel_in(library.code.clone(), name)?);
        let function = library
            .table
            .kernel(name)
            .ok_or(clgdb_kernel_abi::Unsupported::new("it has no debug information"))?;
        Ok(SteppableKernel { library, kernel, function, program: program.clone() })
    }

    pub fn describe(&self, launch: &Launch) -> SteppedLaunch {
        use clgdb_model::program::{AddressSpace::Local, ParameterKind::Pointer};
        let Kernel { signature, facts, .. } = &*self.kernel;
        let parameters =
            signature.parameters.iter().filter(|it| matches!(it.kind, Pointer { space: Local, .. }));
        let variables = self.library.table.functions[self.function].variables.iter();
        let variables =
            variables.filter(|it| it.object.is_some_and(|index| facts.local_variables.contains(&index)));
        SteppedLaunch {
            kernel: signature.name.clone(),
            launch: launch.number,
            range: launch.range,
            local_memory: parameters
                .map(|it| &it.name)
                .chain(variables.map(|it| &it.name))
                .cloned()
                .collect(),
            shares_memory: self.kernel.shares_memory(launch),
        }
    }
}

/// How a launch that ran to its end has ended for the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Unwatched,
    /// The user has stepped past the kernel's last line, and waits for a stop.
    SteppedOff,
}

/// All that stays the same during a launch.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    steppable: &'a SteppableKernel,
    library: &'a Steppable,
    /// Its index in the library's table.
    kernel: usize,
    launch: &'a Launch,
    debugger: &'a dyn Debugger,
}

impl Setting<'_> {
    /// Memory that the host shares is never put back.
    fn require_own_memory(&self) -> Result<(), Aborted> {
        match self.steppable.kernel.shares_memory(self.launch) {
            true => Err(Aborted(
                "the launch shares memory with the host, so no group can run a second time".into(),
            )),
            false => Ok(()),
        }
    }

    /// The linear index of the group with this id.
    fn group_index(&self, [x, y, z]: Id) -> u64 {
        let [width, height, _] = self.launch.range.groups();
        x + width * (y + height * z)
    }

    /// The linear index of a work-item's group.
    fn group_of(&self, item: Id) -> u64 {
        let range = &self.launch.range;
        self.group_index(std::array::from_fn(|axis| (item[axis] - range.offset[axis]) / range.local[axis]))
    }
}
