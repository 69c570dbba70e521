//! Makes devices look poorer than they are, and calls fail, to try a program on what is not at hand.
//!
//! The application's queries, the driver's compiler and the engine all see the same disguise.

mod fail;
mod forced;
mod images;
mod info;
mod programs;
mod queries;
mod source;

use clgdb_objects::{Process, Stage};

pub struct Disguise {
    process: &'static Process,
    calls: fail::CallCounts,
}

impl Disguise {
    pub fn new(process: &'static Process) -> Disguise {
        Disguise { process, calls: [const { std::sync::atomic::AtomicU64::new(0) }; _] }
    }

    pub fn stages(&'static self) -> Vec<Stage> {
        let images = [images::disabled_stage(), images::embedded_stage()];
        [fail::stage(&self.calls), queries::stage(), forced::stage(), source::stage()]
            .into_iter()
            .chain(images)
            .chain(programs::stages())
            .collect()
    }

    /// For when the drivers can be called.
    pub fn at_start(&self) {
        fail::check_settings(self.process);
        if self.process.config().settings.info {
            info::log(self.process);
        }
    }

    pub fn at_exit(&self) {
        fail::at_exit(self.process, &self.calls);
    }
}
