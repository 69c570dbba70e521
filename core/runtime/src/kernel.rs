//! A compiled kernel, and what is known of it.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::fences::Signal;
use clgdb_kernel_abi::manifest::{KernelFacts, Manifest, Operation, Site, Uses};
use clgdb_kernel_abi::object::Object;
use clgdb_kernel_abi::symbols::{entry_symbol, variable_symbol};
use clgdb_model::launch::{Argument, NdRange};
use clgdb_model::program::{AddressSpace, KernelSignature, ParameterKind, ProgramSource};
use clgdb_sys::float_mode::FloatMode;

use crate::code::Code;
use crate::launch::Launch;

/// A kernel that is ready to run. Several threads may run launches of it at once.
pub struct Kernel {
    pub code: Arc<Code>,
    /// Holds the program-scope variables, if there are any.
    pub variables: Option<Arc<Code>>,
    pub signature: KernelSignature,
    pub device: String,
    pub flushes_denormals: bool,
    pub facts: KernelFacts,
    pub entry: extern "C" fn(),
    pub accesses: AccessFacts,
    /// The time that one work-item took in the last launch; 0 before the first.
    pub(crate) nanoseconds: AtomicU64,
    /// Whether a launch had a finding that depends on the order of groups. Later ones keep one order.
    pub(crate) needs_order: AtomicBool,
    /// A bit for each area whose sieve has once failed. The last stands for all the rest.
    failed_sieves: AtomicU64,
    /// Whether a launch has followed a pointer into the host's own memory.
    pub has_reached_host: AtomicBool,
}

/// What the kernel's accesses have in common.
pub struct AccessFacts {
    pub largest: usize,
    pub has_atomics: bool,
    /// Whether its work-items may synchronise through atomic operations or volatile flags.
    pub may_acquire: bool,
    /// Whether it has an atomic or volatile access, through which others may talk to it while it runs.
    pub has_signals: bool,
    pub splits_words: bool,
}

impl Kernel {
    pub fn new(
        code: Arc<Code>,
        variables: Option<Arc<Code>>,
        signature: KernelSignature,
        source: &ProgramSource,
    ) -> Result<Kernel, Unsupported> {
        let missing = || Unsupported::new(format!("the compiled program has no kernel {}", signature.name));
        let facts = code.manifest.kernels.get(&signature.name).ok_or_else(missing)?.clone()?;
        let address = code.symbol(&entry_symbol(&signature.name)).ok_or_else(missing)?;
        // SAFETY: the compiler gives every entry this signature.
        let entry = unsafe { std::mem::transmute::<usize, extern "C" fn()>(address) };
        let each = || code.manifest.sites.iter().filter_map(Site::access);
        let accesses = AccessFacts {
            largest: each().map(|access| access.size as usize).max().unwrap_or(0),
            has_atomics: each().any(|access| access.is_atomic),
            may_acquire: each().any(|access| {
                access.operation != Operation::Write && access.signal.is_some_and(Signal::may_acquire)
            }),
            has_signals: each().any(|access| access.is_atomic || access.signal.is_some()),
            splits_words: each().any(|access| access.size % 4 != 0),
        };
        Ok(Kernel {
            code,
            variables,
            signature,
            device: source.device.name.clone(),
            flushes_denormals: source.units.iter().all(|unit| unit.options.contains("-cl-denorms-are-zero")),
            facts,
            entry,
            accesses,
            nanoseconds: 0.into(),
            needs_order: false.into(),
            failed_sieves: 0.into(),
            has_reached_host: false.into(),
        })
    }

    /// Has later launches run their groups one after another, so that atomic operations come in one order.
    pub fn keep_order(&self) {
        self.needs_order.store(true, Relaxed);
    }

    /// Whether no sieve has failed on the area with this index.
    pub fn may_sieve(&self, area: usize) -> bool {
        self.failed_sieves.load(Relaxed) >> area.min(63) & 1 == 0
    }

    /// Later runs have the full checks for that area.
    pub fn stop_sieving(&self, area: usize) {
        self.failed_sieves.fetch_or(1 << area.min(63), Relaxed);
    }

    /// How many stacks a group in flight needs, and the bytes that its work-items' frames add to each.
    pub(crate) fn stacks(&self, range: &NdRange) -> (u64, u64) {
        let items = range.local.iter().product();
        match self.manifest().frame_bytes {
            Some(each) => (1, each.saturating_mul(items)),
            None => (if self.facts.pauses { items } else { 1 }, 0),
        }
    }

    pub fn manifest(&self) -> &Manifest {
        &self.code.manifest
    }

    /// What the kernel may do through this parameter, unless the compiler lost sight of it.
    pub fn uses(&self, parameter: usize) -> Option<Uses> {
        *self.facts.uses.get(parameter)?
    }

    /// Whether the kernel may write through this parameter.
    pub fn may_write(&self, parameter: usize) -> bool {
        let is_const = matches!(
            self.signature.parameters[parameter].kind,
            ParameterKind::Pointer { is_const: true, .. }
                | ParameterKind::Pointer { space: AddressSpace::Constant, .. }
        );
        self.uses(parameter).map_or(!is_const, |uses| uses.writes)
    }

    /// Whether the code, and not just the declaration, shows that the kernel never writes through this parameter.
    pub fn only_reads(&self, parameter: usize) -> bool {
        self.uses(parameter).is_some_and(|uses| !uses.writes)
    }

    /// Whether the kernel may reach memory through a pointer that is stored, or passed as an integer.
    pub fn follows_pointers(&self) -> bool {
        self.facts.follows_pointers
    }

    pub fn constants(&self) -> impl Iterator<Item = &Object> {
        [&self.code].into_iter().chain(&self.variables).flat_map(|code| code.constants())
    }

    /// Where the program-scope variable with this index in the manifest is.
    pub fn program_variable(&self, index: usize) -> Option<Range<usize>> {
        let code = self.variables.as_ref()?;
        // SAFETY: the symbol is a pointer to the variable.
        let start = unsafe { *(code.symbol(&variable_symbol(index))? as *const usize) };
        Some(start..start + code.manifest.variables[index].size as usize)
    }

    /// The address that the launch gives this parameter, if it points into the host's own memory.
    pub fn host_pointer(&self, launch: &Launch, parameter: usize) -> Option<u64> {
        use AddressSpace::{Constant, Global};
        match (&self.signature.parameters.get(parameter)?.kind, launch.arguments.get(parameter)?) {
            (ParameterKind::Pointer { space: Global | Constant, .. }, Argument::Value(bytes))
                if launch.reaches_host_memory =>
            {
                Some(u64::from_ne_bytes(bytes[..].try_into().ok()?))
            }
            _ => None,
        }
    }

    /// Whether the host or another launch may use some of the launch's memory meanwhile. Some devices let every
    /// kernel reach the host's own memory, so that counts only once the kernel is known to do it.
    pub fn shares_memory(&self, launch: &Launch) -> bool {
        launch.regions.iter().any(|region| region.is_shared)
            || (launch.reaches_host_memory && self.has_reached_host.load(Relaxed))
            || (0..launch.arguments.len()).any(|index| self.host_pointer(launch, index).is_some())
    }

    /// Puts the calling thread in this kernel's floating-point mode, until the result is dropped.
    pub fn enter_float_mode(&self) -> FloatMode {
        FloatMode::standard(self.flushes_denormals)
    }
}
