//! One recorded command, kept as the call that would enqueue it.

use std::sync::Arc;

use clgdb_api::names::error_name;
use clgdb_api::roles::Role;
use clgdb_api::{Args, Entry, Handle, Ptr, PtrMut, Word};
use clgdb_model::finding::Finding;
use clgdb_model::object::ObjectKind;
use clgdb_objects::{Call, Held, Kernel, Memory, Object, Process, Sampler};

use crate::bypass;

/// The kernel that holds a launch's arguments, and the objects among those.
type HeldKernel = (Held<Kernel>, Vec<Held<Object>>);

#[derive(Clone)]
pub struct Command {
    /// The `clEnqueue` call, without its queue, its events, and the pointers in `copies`.
    args: Args<'static>,
    /// What pointer parameters pointed to, by the parameter's place.
    copies: Vec<(usize, Box<[usize]>)>,
    /// Its place among the command buffer's queues.
    pub queue: usize,
    /// The objects that its parameters name.
    named: Arc<[Held<Object>]>,
    kernel: Option<Arc<HeldKernel>>,
}

impl Command {
    /// From the call that has recorded it.
    pub fn of(call: &Call, queue: usize) -> Command {
        let twin = call.entry().enqueuing_twin().unwrap_or(Entry::clEnqueueBarrierWithWaitList);
        let objects = call.handles().into_iter().filter_map(|used| call.object(used.handle));
        let is_operand = |object: &Object| object.kind().is_memory() || object.kind() == ObjectKind::Kernel;
        let named = objects.filter(is_operand).map(|object| call.process.hold(object)).collect();
        let mut command =
            Command { args: Args::zeroed(twin), copies: Vec::new(), queue, named, kernel: None };
        for &(name, role) in &twin.parameters()[1..] {
            let Some(word) = call.word(name) else { continue };
            let size = match (name, role) {
                (_, Role::Triple) => Some(size_of::<[usize; 3]>()),
                (_, Role::WorkSizes) => call.word("work_dim").map(|count| count * size_of::<usize>()),
                ("pattern", _) => call.word("pattern_size"),
                ("fill_color", _) => Some(fill_color_size(call)),
                _ => None,
            };
            match size {
                // SAFETY: the driver has just read that many bytes there.
                Some(size) => command.set_copy(name, unsafe { Ptr::at(word) }, size),
                None => set_word(&mut command.args, name, word),
            }
        }
        command
    }

    /// Gives a pointer parameter a copy of these bytes. A null pointer changes nothing.
    pub fn set_copy(&mut self, parameter: &str, pointer: Ptr<u8>, size: usize) {
        if let (Some(index), Some(bytes)) = (self.args.entry().position(parameter), pointer.bytes(size)) {
            let mut words = vec![0; size.div_ceil(size_of::<usize>())].into_boxed_slice();
            bytemuck::cast_slice_mut(&mut words)[..size].copy_from_slice(bytes);
            self.copies.retain(|(own, _)| *own != index);
            self.copies.push((index, words));
        }
    }

    pub fn dimensions(&self) -> usize {
        self.args.entry().position("work_dim").map_or(0, |index| self.args.words()[index])
    }

    /// The call that enqueues it. The result points into this command.
    pub fn enqueue<'a>(&'a self, queue: Handle, waits: &'a [Handle], event: PtrMut<'a, Handle>) -> Args<'a> {
        let mut args = self.args;
        for (index, copy) in &self.copies {
            // SAFETY: the copy is what that parameter takes.
            unsafe { args.words_mut()[*index] = copy.as_ptr() as usize };
        }
        set_word(&mut args, "queue", queue.0);
        set_word(&mut args, "num_events", waits.len());
        set_word(&mut args, "wait_list", Ptr::from(waits).word());
        set_word(&mut args, "event", event.word());
        args
    }

    pub fn is_barrier(&self) -> bool {
        self.args.entry() == Entry::clEnqueueBarrierWithWaitList
    }

    pub fn kernel(&self) -> Option<Kernel> {
        let named = || self.named.iter().find_map(|it| it.object.cast());
        self.kernel.as_ref().map(|own| own.0.object).or_else(named)
    }

    /// For a command that the driver will run.
    pub fn keep_variables_on_device(&self) -> Result<(), Box<Finding>> {
        let program = self.kernel().and_then(Kernel::program);
        program.map_or(Ok(()), |it| {
            bypass::keep_variables_on_device(it, "a command buffer that cannot be replayed")
        })
    }

    /// The memory objects that it may write, and perhaps more.
    pub fn outputs(&self) -> impl Iterator<Item = Memory> {
        let names = ["buffer", "image", "dst_buffer", "dst_image"];
        let target =
            names.into_iter().find_map(|name| Some(self.args.words()[self.args.entry().position(name)?]));
        let named = self.named.iter().filter(move |held| Some(held.object.handle().0) == target);
        named.chain(self.kernel.iter().flat_map(|own| &own.1)).filter_map(|held| held.object.cast())
    }

    /// Has a launch use a clone of its kernel, which keeps the arguments as they are now.
    pub fn take_own_kernel(&mut self, call: &mut Call) -> Result<(), String> {
        let Some(kernel) = self.kernel() else { return Ok(()) };
        let clone = match call.config.may_use_engine() {
            true => clone_kernel(call, kernel),
            false => Err("the engine was not in use when it was recorded".into()),
        };
        let (own, outcome) =
            clone.map_or_else(|why| (call.process.hold(kernel), Err(why)), |clone| (clone, Ok(())));
        set_word(&mut self.args, "kernel", own.object.handle().0);
        self.hold_arguments(call.process, own);
        outcome
    }

    pub fn hold_arguments(&mut self, process: &'static Process, kernel: Held<Kernel>) {
        let samplers =
            kernel.object.arguments().into_iter().filter_map(|it| it.live::<Sampler>()).map(|it| *it);
        // Nothing keeps an allocation from being freed.
        let memory =
            kernel.object.uses(&process.allocations).into_iter().filter(|used| !used.object.is_allocation());
        let held =
            samplers.chain(memory.map(|used| *used.object)).map(|object| process.hold(object)).collect();
        self.kernel = Some(Arc::new((kernel, held)));
    }
}

fn set_word(args: &mut Args, parameter: &str, word: usize) {
    if let Some(index) = args.entry().position(parameter) {
        // SAFETY: each caller gives a word that came from, or is made for, a parameter of this name.
        unsafe { args.words_mut()[index] = word };
    }
}

/// A colour has four components, but a depth only one.
fn fill_color_size(call: &Call) -> usize {
    let layout = call.word("image").and_then(|image| call.memory(Handle(image))?.image_layout());
    let is_depth = layout.is_some_and(|layout| layout.channel_order == opencl_sys::CL_DEPTH);
    size_of::<f32>() * if is_depth { 1 } else { 4 }
}

/// The clone is the library's: it counts as released by the application, and goes with its last holder.
fn clone_kernel(call: &mut Call, kernel: Kernel) -> Result<Held<Kernel>, String> {
    let failure = |code| format!("the driver could not clone a kernel ({})", error_name(code));
    let handle = call.replay(Args::clCloneKernel { kernel: kernel.handle(), errcode: PtrMut::NULL }, None);
    let object =
        call.get(Handle(handle.map_err(failure)?)).ok_or_else(|| failure(opencl_sys::CL_INVALID_KERNEL))?;
    Ok(call.process.take_over(object, call.stack))
}
