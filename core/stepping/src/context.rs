//! What a stepped launch is given: its kernel, and the way to the debugger.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use clgdb_kernel_abi::Unsupported;
use clgdb_model::control::Directives;
use clgdb_model::finding::Finding;
use clgdb_model::object::ObjectId;
use clgdb_model::shared::SteppingRecord;
use clgdb_model::stepping::{Id, KernelStop, SteppedLaunch};
use clgdb_runtime::{Aborted, Fault, Kernel, Launch, Program, Region};

use crate::library::Steppable;

/// The way to the debugger. Its functions are called on any of the launch's threads, one at a time.
pub trait Debugger {
    /// Changes whenever the directives do.
    fn generation(&self) -> &'static AtomicU64;

    /// `None` once the debugger has left.
    fn directives(&self) -> Option<&'static Directives>;

    /// The work-item for the breakpoints that name none, if the user has chosen one.
    fn chosen_item(&self) -> Option<Id>;

    /// Whether each work-item of a group gets a thread, or only one that stops.
    fn wants_group_threads(&self) -> bool;

    /// For a launch whose results are not used: the work-item with whose group it begins.
    fn first_item(&self) -> Option<Id>;

    /// Asked between groups, when the user waits for no later stop. Only a launch whose results are not used may
    /// end early.
    fn wants_more_groups(&self) -> bool;
    /// Where to stop first, with no other stop on the way.
    fn destination(&self) -> Option<&clgdb_model::stepping::Destination>;

    /// A group in which the user may have stopped has taken this long.
    fn note_stop(&self, time: Duration);
    /// The user has been inside the launch, as at one of the debugger's own breakpoints, and may have changed values.
    fn note_visit(&self);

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
#[derive(Clone)]
pub struct SteppableKernel {
    pub library: Arc<Steppable>,
    pub kernel: Arc<Kernel>,
    /// The kernel's index in the library's table.
    pub(crate) function: usize,
    pub(crate) program: Arc<Program>,
}

impl SteppableKernel {
    pub fn new(program: &Arc<Program>, library: Arc<Steppable>, name: &str) -> Result<Self, Unsupported> {
        let kernel = Arc::new(program.kernel_in(library.code.clone(), name)?);
        let function = library.table.kernel(name).ok_or(Unsupported::new("it has no debug information"))?;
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

/// All that stays the same during a launch.
#[derive(Clone, Copy)]
pub struct LaunchContext<'a> {
    pub(crate) steppable: &'a SteppableKernel,
    pub(crate) library: &'a Steppable,
    /// The kernel's index in the library's table.
    pub(crate) kernel: usize,
    pub(crate) launch: &'a Launch,
    pub(crate) debugger: &'a dyn Debugger,
}

impl LaunchContext<'_> {
    /// Memory that the host shares is never put back.
    pub fn require_own_memory(&self) -> Result<(), Aborted> {
        match self.steppable.kernel.shares_memory(self.launch) {
            true => Err(Aborted(
                "the launch shares memory with the host, so no group can run a second time".into(),
            )),
            false => Ok(()),
        }
    }

    /// The linear index of the group with this id.
    pub fn group_index(&self, [x, y, z]: Id) -> u64 {
        let [width, height, _] = self.launch.range.groups();
        x + width * (y + height * z)
    }

    /// The linear index of a work-item's group.
    pub fn group_of(&self, item: Id) -> u64 {
        let range = &self.launch.range;
        self.group_index(std::array::from_fn(|axis| (item[axis] - range.offset[axis]) / range.local[axis]))
    }
}
