//! The one value that holds the state of every feature.

use std::panic::catch_unwind;
use std::sync::OnceLock;

use clgdb_disguise::Disguise;
use clgdb_host_checks::HostChecks;
use clgdb_launch::Launcher;
use clgdb_objects::memory_access::MemoryAccess;
use clgdb_objects::tracking::Tracker;
use clgdb_objects::{AtomicRef, Call, Process, Routes, Stage, lasting, passage, stop};
use clgdb_tracing::{Profiler, Trace};

use crate::breakpoints;

/// It is static, since an exported function gets no data of its own.
static LIBRARY: OnceLock<Library> = OnceLock::new();

pub struct Library {
    pub process: &'static Process,
    pub tracker: &'static Tracker,
    pub access: &'static MemoryAccess,
    pub checks: &'static HostChecks,
    pub disguise: &'static Disguise,
    pub launcher: &'static Launcher,
    pub trace: &'static Trace,
    profiler: &'static Profiler,
    stages: Vec<Stage>,
    /// For the latest configuration.
    routes: AtomicRef<Routes>,
}

impl Library {
    /// `None` until the first OpenCL call.
    #[inline(always)]
    pub fn get() -> Option<&'static Library> {
        LIBRARY.get()
    }

    /// Makes the value, without calling a driver. `more_stages` are the caller's own.
    pub fn start(more_stages: Vec<Stage>) -> &'static Library {
        clgdb_compiler::send_complaints_to(|text| {
            _ = Library::get().inspect(|library| library.process.log.warn(text))
        });
        LIBRARY.get_or_init(|| Library::new(Process::start(), more_stages))
    }

    fn new(process: &'static Process, more_stages: Vec<Stage>) -> Library {
        extern "C" fn finish_deferred() {
            _ = catch_unwind(|| _ = Library::get().inspect(|library| library.launcher.finish_deferred()));
        }
        let tracker = lasting(Tracker::new(process));
        let checks =
            lasting(HostChecks::new(tracker, || _ = Library::get().inspect(|library| library.conclude())));
        let access = lasting(MemoryAccess::new(process, checks.maps()));
        let launcher = lasting(Launcher::new(tracker, access, finish_deferred));
        let (disguise, profiler) = (lasting(Disguise::new(process)), lasting(Profiler::new(process)));
        tracker.report_to(vec![checks, launcher]);
        let features = [
            breakpoints::stages(),
            disguise.stages(),
            launcher.stages(),
            profiler.stages(),
            checks.stages(),
            tracker.stages(),
            more_stages,
        ];
        let (stages, trace) = (features.into_iter().flatten().collect(), Trace::start(process.log));
        Library {
            process,
            tracker,
            access,
            checks,
            disguise,
            launcher,
            trace,
            profiler,
            stages,
            routes: AtomicRef::none(),
        }
    }

    /// For a call that is about to begin.
    #[inline(always)]
    pub fn routes(&self) -> &'static Routes {
        self.routes
            .get()
            .filter(|routes| stop::still_applies(routes.config))
            .unwrap_or_else(|| self.reroute())
    }

    #[cold]
    fn reroute(&self) -> &'static Routes {
        let config = stop::config_for_call(self.process.configs);
        if let Some(routes) = self.routes.get().filter(|routes| std::ptr::eq(routes.config, config)) {
            return routes;
        }
        let routes = lasting(Routes::new(config, &self.stages, &after_panic));
        self.routes.set(Some(routes));
        routes
    }

    /// Writes what is left to say about this process.
    pub fn conclude(&self) {
        self.profiler.conclude();
        self.process.reporter.end();
    }
}

/// The panic may have left objects unregistered.
fn after_panic(call: &mut Call) {
    call.process.give_up_checks(passage::INTERNAL_ERROR);
    Launcher::after_panic(call);
}
