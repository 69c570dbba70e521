//! The steppable libraries that this process has loaded, by program.

use std::sync::{Arc, OnceLock, Weak};

use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::manifest::Variant;
use clgdb_model::finding::Checks;
use clgdb_model::stepping::PROBE_SYMBOL;
use clgdb_runtime::Program;
use clgdb_sys::line_marker;
use parking_lot::Mutex;

use crate::library::Steppable;
use crate::{queries, scheduler};

struct Entry {
    program: Weak<Program>,
    variant: Variant,
    /// Set by the first thread that asks.
    outcome: Arc<OnceLock<Result<Arc<Steppable>, Unsupported>>>,
}

impl Entry {
    fn is_of(&self, program: &Program) -> bool {
        std::ptr::eq(self.program.as_ptr(), program)
    }
}

#[derive(Default)]
pub struct LoadedLibraries(Mutex<Vec<Entry>>);

impl LoadedLibraries {
    /// The whole program with these checks, loaded for a debugger. With `as_c`, its debug information says that it is C.
    pub fn load(
        &self,
        program: &Arc<Program>,
        checks: Checks,
        as_c: bool,
    ) -> Result<Arc<Steppable>, Unsupported> {
        let variant = Variant::Steppable { checks: checks.on_engine(), as_c };
        let outcome = {
            let mut loaded = self.0.lock();
            loaded.retain(|entry| entry.program.strong_count() > 0);
            let known = loaded.iter().find(|entry| entry.is_of(program) && entry.variant == variant);
            known.map(|entry| entry.outcome.clone()).unwrap_or_else(|| {
                let (program, variant) = (Arc::downgrade(program), variant.clone());
                loaded.push_mut(Entry { program, variant, outcome: Arc::default() }).outcome.clone()
            })
        };
        let load = || {
            let front_end = program.front_end()?;
            let hooks = [
                (PROBE_SYMBOL, line_marker::probe::<scheduler::Hook> as *const ()),
                ("clgdb_on_return", scheduler::on_return as *const ()),
                ("clgdb_query", queries::answer as *const ()),
            ];
            Steppable::load(front_end, variant, program.source(), &hooks).map(Arc::new)
        };
        outcome.get_or_init(load).clone()
    }

    /// One of the program's libraries that a debugger has already seen, preferably one with no checks.
    pub fn find(&self, program: &Program) -> Option<Arc<Steppable>> {
        let loaded = self.0.lock();
        let libraries = loaded
            .iter()
            .filter(|entry| entry.is_of(program))
            .filter_map(|entry| entry.outcome.get()?.clone().ok());
        libraries.min_by_key(|library| library.code.manifest.checks != Checks::NONE)
    }
}
