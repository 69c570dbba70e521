//! Calls of extension functions that are not in the table. They may make, use and write objects unseen.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::Handle;
use clgdb_launch::bypass;
use clgdb_launch::command_buffer::CommandBuffer;
use clgdb_model::finding::{Finding, Kind};
use clgdb_model::object::ObjectKind;
use clgdb_objects::{Kernel, Process, Program, Stack};

/// Whether a function of this name makes no object, touches no memory and changes no kernel.
pub fn is_harmless(name: &str) -> bool {
    let is_query = name.starts_with("clGet") && !name.contains("VariablePointer");
    is_query || ["clIcd", "clLogMessages", "clSetPerfHint"].iter().any(|start| name.starts_with(start))
}

pub struct Function {
    pub name: String,
    process: &'static Process,
    was_called: AtomicBool,
}

impl Function {
    pub fn new(process: &'static Process, name: &str) -> Function {
        Function { name: name.into(), process, was_called: AtomicBool::new(false) }
    }

    /// OpenCL's functions take the object that they act on first, or second after a queue or a device.
    pub fn is_called_with(&self, [first, second]: [Handle; 2]) {
        if !self.was_called.swap(true, Relaxed) {
            self.process.note_unknown_call(&self.name, Stack::here());
        }
        let alive = |handle| self.process.registry.find(handle).filter(|object| object.is_alive());
        let (Some(object), other) = (alive(first), alive(second)) else { return };
        match object.kind() {
            _ if let Some(kernel) = object.cast() => self.change_kernel(kernel, second.0 as u32 as usize),
            _ if let Some(recorded) = object.cast::<CommandBuffer>() => {
                recorded.rule_out_replay(format!("clgdb does not know {}", self.name));
            }
            ObjectKind::Queue if let Some(kernel) = other.and_then(|it| it.cast()) => self.launch(kernel),
            ObjectKind::Queue | ObjectKind::Device => self.use_variables(other.and_then(|it| it.cast())),
            _ => {}
        }
    }

    /// `index` means something only if the function sets an argument.
    fn change_kernel(&self, kernel: Kernel, index: usize) {
        if self.name.starts_with("clSetKernelArg") {
            kernel.forget_argument(index);
        } else if let Some(mut state) = kernel.state() {
            state.indirect_pointers.changed_by = Some(self.name.clone());
            state.arguments.iter_mut().for_each(|argument| argument.object = None);
        }
    }

    fn use_variables(&self, program: Option<Program>) {
        if let Some(Err(finding)) =
            program.map(|program| bypass::keep_variables_on_device(program, &self.name))
        {
            self.process.reporter.submit(*finding, Stack::here());
        }
    }

    fn launch(&self, kernel: Kernel) {
        self.use_variables(kernel.program());
        if bypass::count_device_launch(self.process, kernel, self.process.config()) {
            bypass::count_unchecked(self.process);
            let message = format!(
                "kernel {} ran on the device, unchecked: clgdb does not know {}",
                kernel.name(),
                self.name
            );
            self.process.reporter.submit(Finding::new(Kind::Unsupported, message), Stack::here());
        }
    }
}
