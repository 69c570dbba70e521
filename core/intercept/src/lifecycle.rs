//! The library's start and end in a process.

use std::cell::Cell;
use std::panic::catch_unwind;
use std::sync::OnceLock;

use clgdb_files::tally::Counter;
use clgdb_model::control::Event;
use clgdb_objects::publish::{Field, ROOT};
use clgdb_objects::{Process, Stage, mailbox, modules, stop};
use clgdb_sys::modules::Module;

use crate::library::Library;

/// The process that made the first OpenCL call. A forked child has its state, but not its objects.
static OWNER: OnceLock<u32> = OnceLock::new();

clgdb_sys::on_load!(mailbox::publish);
clgdb_sys::last_at_exit!(exit);

/// Readies the process for calls. `connect` finds the drivers. `None` for a call that connecting causes.
#[cold]
pub fn attach(more_stages: fn() -> Vec<Stage>, connect: fn()) -> Option<&'static Library> {
    thread_local! {
        static IS_CONNECTING: Cell<bool> = const { Cell::new(false) };
    }
    if IS_CONNECTING.replace(true) {
        return None;
    }
    OWNER.get_or_init(|| {
        std::panic::set_hook(Box::new(|panic| eprintln!("clgdb: internal error, please report it: {panic}")));
        // A constructor of the application's may call OpenCL before this library's has run.
        mailbox::publish();
        let library = Library::start(more_stages());
        connect();
        ROOT.attached.set(1);
        // That gives a debugger the chance to write its directives.
        stop::notify(Event::Attached);
        library.process.tally.add(Counter::Attached, 1);
        library.process.reporter.begin();
        library.disguise.at_start();
        std::process::id()
    });
    IS_CONNECTING.set(false);
    Library::get()
}

/// The drivers have shut down by now, so nothing here may call them.
fn exit(status: i32) {
    let _ = catch_unwind(|| match OWNER.get().zip(Library::get()) {
        Some((owner, library)) if *owner == std::process::id() => {
            library.launcher.at_exit();
            library.checks.at_exit(status);
            library.disguise.at_exit();
            library.launcher.leave_debugger();
            library.conclude();
        }
        Some(_) => {}
        None => warn_if_bypassed(),
    });
    stop::await_resumption();
}

/// This runs in every process that never called OpenCL, such as a shell or a compiler, and must not disturb it.
fn warn_if_bypassed() {
    // The `oclgrind` command preloads its runtime into every child, which need not use it.
    let is_preloaded = |driver: &Module| clgdb_sys::preload::has_library_named_like(&driver.path);
    if let Some(driver) = modules::drivers().iter().find(|driver| !is_preloaded(driver)) {
        let process = Process::start();
        process.tally.add(Counter::Gaps, 1);
        process.log.warn(&format!(
            "the program loaded the OpenCL driver {}, but clgdb was not attached and saw none of its calls; \
             `clgdb doctor` may tell why",
            driver.path.display()
        ));
    }
}
