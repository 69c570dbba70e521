//! Calls of extension functions that are not in the table. They may make, use and write objects unseen.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clgdb_api::Handle;
use clgdb_engine::Unsupported;
use clgdb_files::tally::Counter;
use clgdb_model::finding::{Finding, Kind};
use clgdb_model::object::ObjectKind;
use clgdb_model::shared::ArgumentState;

use super::{bypass, command_buffer};
use crate::config;
use crate::process::tally;
use crate::registry::{self, Object};
use crate::report;
use crate::stack::Stack;

static ANY_CALLED: AtomicBool = AtomicBool::new(false);
static ANY_OUT_OF_SIGHT: AtomicBool = AtomicBool::new(false);

/// Whether the application may have called such a function.
#[inline]
pub fn any_called() -> bool {
    ANY_CALLED.load(Relaxed)
}

/// Whether a function of this name makes no object, touches no memory and changes no kernel.
pub fn is_harmless(name: &str) -> bool {
    let is_query = name.starts_with("clGet") && !name.contains("VariablePointer");
    is_query || ["clIcd", "clLogMessages", "clSetPerfHint"].iter().any(|start| name.starts_with(start))
}

/// For a function whose calls cannot be noticed.
pub fn lose_sight_of(name: &str, stack: Stack) {
    ANY_OUT_OF_SIGHT.store(true, Relaxed);
    give_up_checks(name, stack);
}

/// An error if any kernel's arguments may have changed unseen.
pub fn require_all_in_sight() -> Result<(), Unsupported> {
    match ANY_OUT_OF_SIGHT.load(Relaxed) {
        true => {
            Err(Unsupported("the program has more unknown extension functions than clgdb can watch".into()))
        }
        false => Ok(()),
    }
}

fn give_up_checks(name: &str, stack: Stack) {
    ANY_CALLED.store(true, Relaxed);
    let message = format!(
        "clgdb does not know {name}, which may make objects and write memory; from here on, reads of \
         unwritten buffers, unknown handles and the host memory of transfers are not checked"
    );
    report::submit(Finding { call: Some(name.into()), ..Finding::new(Kind::Unsupported, message) }, stack);
}

pub struct Function {
    pub name: String,
    was_called: AtomicBool,
}

impl Function {
    pub fn new(name: &str) -> Function {
        Function { name: name.into(), was_called: AtomicBool::new(false) }
    }

    /// OpenCL's functions take the object that they act on first, or second after a queue or a device.
    pub fn is_called_with(&self, [first, second]: [Handle; 2]) {
        if !self.was_called.swap(true, Relaxed) {
            give_up_checks(&self.name, Stack::here());
        }
        let alive = |handle| registry::find(handle).filter(|object| object.is_alive());
        let Some(object) = alive(first) else { return };
        match (object.kind(), alive(second).map(|object| (object.kind(), object))) {
            (ObjectKind::Kernel, _) => self.change_kernel(object, second.0 as u32 as usize),
            (ObjectKind::CommandBuffer, _) => {
                command_buffer::rule_out_replay(object, format!("clgdb does not know {}", self.name));
            }
            (ObjectKind::Queue, Some((ObjectKind::Kernel, kernel))) => self.launch(kernel),
            (ObjectKind::Queue | ObjectKind::Device, Some((ObjectKind::Program, program))) => {
                self.use_variables(program);
            }
            _ => {}
        }
    }

    /// `index` means something only if the function sets an argument.
    fn change_kernel(&self, kernel: &Object, index: usize) {
        let Some(mut state) = kernel.kernel() else { return };
        if self.name.starts_with("clSetKernelArg") {
            state.assign(index, (ArgumentState::Unset, 0), &[], None, None);
        } else {
            state.indirect_pointers.changed_by = Some(self.name.clone());
            state.arguments.iter_mut().for_each(|argument| argument.object = None);
        }
    }

    fn use_variables(&self, program: &Object) {
        if let Err(finding) = bypass::keep_variables_on_device(program, &self.name) {
            report::submit(*finding, Stack::here());
        }
    }

    fn launch(&self, kernel: &Object) {
        kernel.keeper().into_iter().for_each(|program| self.use_variables(program));
        if let Some(name) = bypass::count_device_launch(kernel, config::current()) {
            tally().add(Counter::DeviceLaunches, 1);
            tally().add(Counter::UncheckedLaunches, 1);
            let message =
                format!("kernel {name} ran on the device, unchecked: clgdb does not know {}", self.name);
            report::submit(Finding::new(Kind::Unsupported, message), Stack::here());
        }
    }
}
