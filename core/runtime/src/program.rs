//! A program, which compiles its kernels for the host on demand.

use std::sync::{Arc, OnceLock};

use clgdb_compiler::FrontEnd;
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::manifest::Variant;
use clgdb_model::finding::Checks;
use clgdb_model::program::{ProgramInterface, ProgramSource};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::code::Code;
use crate::imports;
use crate::kernel::Kernel;

/// Worked out once, by the first thread that asks.
type Outcome<T> = OnceLock<Result<T, Unsupported>>;

/// One built program on one device. It compiles on demand, remembers the outcome, and owns the
/// program-scope variables.
pub struct Program {
    source: ProgramSource,
    front_end: Outcome<FrontEnd>,
    variables: Outcome<Option<Arc<Code>>>,
    kernels: Mutex<FxHashMap<Variant, Arc<Outcome<Arc<Kernel>>>>>,
}

impl Program {
    pub fn new(source: ProgramSource) -> Program {
        Program { source, front_end: OnceLock::new(), variables: OnceLock::new(), kernels: Mutex::default() }
    }

    pub fn source(&self) -> &ProgramSource {
        &self.source
    }

    /// The kernels and types. This needs only clang's front end, or the cache.
    pub fn interface(&self) -> Result<Arc<ProgramInterface>, Unsupported> {
        Ok(self.front_end()?.interface.clone())
    }

    /// Whether any of its code could tell one local size from another.
    pub fn sees_groups(&self) -> Result<bool, Unsupported> {
        Ok(self.front_end()?.sees_groups)
    }

    /// The kernel `name`, compiled with these checks.
    pub fn kernel(&self, name: &str, checks: Checks) -> Result<Arc<Kernel>, Unsupported> {
        let variant = Variant::Unseen { kernel: name.to_owned(), checks: checks.on_engine() };
        let outcome = self.kernels.lock().entry(variant.clone()).or_default().clone();
        let compile = || {
            self.kernel_in(Code::load(self.front_end()?.compile(variant)?, imports::find)?.into(), name)
                .map(Arc::new)
        };
        outcome.get_or_init(compile).clone()
    }

    pub fn front_end(&self) -> Result<&FrontEnd, Unsupported> {
        self.front_end.get_or_init(|| FrontEnd::of(&self.source)).as_ref().map_err(Clone::clone)
    }

    /// The kernel `name` in `code`, which is any variant of this program.
    pub fn kernel_in(&self, code: Arc<Code>, name: &str) -> Result<Kernel, Unsupported> {
        let front_end = self.front_end()?;
        let signature = front_end.interface.kernel(name);
        let signature = signature
            .ok_or_else(|| Unsupported::new(format!("the program's source has no kernel {name}")))?;
        let load = || Ok(Arc::new(Code::load(front_end.compile(Variant::Variables)?, imports::find)?));
        let variables =
            self.variables.get_or_init(|| front_end.interface.has_program_variables.then(load).transpose());
        Kernel::new(code, variables.clone()?, signature.clone(), &self.source)
    }
}
