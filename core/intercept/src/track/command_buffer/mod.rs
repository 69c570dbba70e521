//! Command buffers (`cl_khr_command_buffer`). The driver records and validates each command, and the library
//! keeps a copy. Where a launch may run on the engine, the copies are [`replay`]ed in place of the driver's.

mod command;
pub mod replay;
mod update;

use std::sync::Arc;

use clgdb_api::{Args, Entry, Handle, Ptr};
use opencl_sys as cl;
use rustc_hash::FxHashMap;

use crate::call::Call;
use crate::driver::Owned;
use crate::registry::{Object, State};
use crate::stages::Stage;
use command::{Command, Held};

pub struct CommandBuffer {
    queues: Vec<Held>,
    /// In the order of recording. A replay takes these as they are, while an update may replace some.
    commands: Vec<Arc<Command>>,
    /// For each handle that the application has for a launch, its place in `commands`.
    mutable_commands: FxHashMap<Handle, usize>,
    /// Why the library's copy is not the whole of the driver's.
    obstacle: Option<String>,
    allows_simultaneous_use: bool,
    /// The end of the latest replay.
    last_replay: Option<Arc<Owned>>,
}

/// The live queues in the call's list.
pub fn given_queues(call: &Call) -> Vec<&'static Object> {
    match *call.args {
        Args::clCreateCommandBufferKHR { num_queues, queues, .. }
        | Args::clRemapCommandBufferKHR { num_queues, queues, .. }
        | Args::clEnqueueCommandBufferKHR { num_queues, queues, .. } => {
            queues.items(num_queues).filter_map(|queue| call.object(queue)).collect()
        }
        _ => Vec::new(),
    }
}

pub fn describe(call: &Call, object: &Object) {
    let is_simultaneous = |(name, value): (usize, usize)| {
        name as u64 == cl::CL_COMMAND_BUFFER_FLAGS_KHR
            && value as u64 & cl::CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR != 0
    };
    let allows_simultaneous_use = match *call.args {
        Args::clCreateCommandBufferKHR { properties, .. } => properties.properties().any(is_simultaneous),
        _ => call.subject().and_then(Object::command_buffer).is_some_and(|it| it.allows_simultaneous_use),
    };
    object.set_state(State::CommandBuffer(Box::new(CommandBuffer {
        queues: given_queues(call).into_iter().map(Held::new).collect(),
        commands: Vec::new(),
        mutable_commands: FxHashMap::default(),
        obstacle: None,
        allows_simultaneous_use,
        last_replay: None,
    })));
}

/// Leaves a command buffer to the driver from now on, and with it the variables of its programs.
pub fn rule_out_replay(command_buffer: &Object, reason: String) {
    let Some(mut state) = command_buffer.command_buffer() else { return };
    if state.obstacle.is_none() {
        state.obstacle = Some(reason);
        let commands = state.commands.clone();
        drop(state);
        // A conflict is reported if the command buffer is enqueued.
        commands.iter().for_each(|command| _ = command.keep_variables_on_device());
    }
}

/// It comes before the stage that registers a new object.
pub const RECORDING: Stage = Stage {
    watches: |entry, _| {
        entry.enqueuing_twin().is_some()
            || matches!(entry, Entry::clUpdateMutableCommandsKHR | Entry::clRemapCommandBufferKHR)
    },
    run: |call| {
        let Some(command_buffer) = call.subject().filter(|_| call.succeeds()) else { return };
        let (changed, outcome) = match *call.args {
            Args::clUpdateMutableCommandsKHR { .. } => (command_buffer, update::apply(call, command_buffer)),
            Args::clRemapCommandBufferKHR { .. } => {
                let Some(copy) = call.created else { return };
                (copy, remap(call, command_buffer, copy))
            }
            _ => (command_buffer, record(call, command_buffer)),
        };
        if let Err(reason) = outcome {
            rule_out_replay(changed, reason);
        }
    },
};

fn record(call: &mut Call, command_buffer: &Object) -> Result<(), String> {
    let queue = Handle(call.word("queue").unwrap_or(0));
    let place = |state: &CommandBuffer| state.queues.iter().position(|it| it.object.handle() == queue);
    let mut command =
        Command::of(call, command_buffer.command_buffer().and_then(|it| place(&it)).unwrap_or(0));
    let outcome = command.take_own_kernel(call);
    // SAFETY: the parameter's name says what the word is.
    let handle = unsafe { Ptr::<Handle>::at(call.word("mutable_handle").unwrap_or(0)) }.get();
    if command_buffer.command_buffer().is_some_and(|state| state.obstacle.is_some()) {
        _ = command.keep_variables_on_device();
    }
    if let Some(mut state) = command_buffer.command_buffer() {
        let index = state.commands.len();
        state.mutable_commands.extend(handle.map(|handle| (handle, index)));
        state.commands.push(Arc::new(command));
    }
    outcome
}

/// The driver has made `copy` from `original`, for other queues.
fn remap(call: &mut Call, original: &Object, copy: &Object) -> Result<(), String> {
    let Args::clRemapCommandBufferKHR { num_handles, handles, handles_ret, .. } = *call.args else {
        return Ok(());
    };
    let Some(original) = original.command_buffer() else { return Ok(()) };
    let renamed = |(old, new)| Some((Handle(new), *original.mutable_commands.get(&Handle(old))?));
    let mutable_commands = handles.items(num_handles).zip(handles_ret.items(num_handles)).filter_map(renamed);
    let mutable_commands = mutable_commands.collect();
    let (commands, obstacle) = (original.commands.clone(), original.obstacle.clone());
    drop(original);
    if let Some(mut copy) = copy.command_buffer() {
        (copy.commands, copy.mutable_commands) = (commands, mutable_commands);
    }
    obstacle.map_or(Ok(()), Err)
}
