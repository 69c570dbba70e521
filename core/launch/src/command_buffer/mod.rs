//! Command buffers (`cl_khr_command_buffer`). The driver records and validates each command, and the library
//! keeps a copy. Where a launch may run on the engine, the copies are replayed in place of the driver's.

mod command;
mod replay;
mod update;

use std::sync::Arc;

use clgdb_api::{Args, Entry, Handle, Ptr};
use clgdb_driver::Owned;
use clgdb_model::object::ObjectKind;
use clgdb_objects::{Call, Held, Locked, Phase, Queue, Stage, object_type};
use command::Command;
use opencl_sys as cl;
use rustc_hash::FxHashMap;

object_type!(CommandBuffer: ObjectKind::CommandBuffer);

struct Recording {
    queues: Vec<Held<Queue>>,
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

pub(crate) fn stages() -> impl Iterator<Item = Stage> {
    [recording_stage()].into_iter().chain(replay::stages())
}

impl CommandBuffer {
    fn recording(self) -> Option<Locked<Recording>> {
        self.lock_state()
    }

    /// Leaves it to the driver from now on, and with it the variables of its programs.
    pub fn rule_out_replay(self, reason: String) {
        let Some(mut state) = self.recording().filter(|state| state.obstacle.is_none()) else { return };
        state.obstacle = Some(reason);
        let commands = state.commands.clone();
        drop(state);
        // A conflict is reported if the command buffer is enqueued.
        commands.iter().for_each(|command| _ = command.keep_variables_on_device());
    }
}

fn describe(call: &Call, object: CommandBuffer) {
    let is_simultaneous = |(name, value): (usize, usize)| {
        name as u64 == cl::CL_COMMAND_BUFFER_FLAGS_KHR
            && value as u64 & cl::CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR != 0
    };
    let allows_simultaneous_use = match *call.args() {
        Args::clCreateCommandBufferKHR { properties, .. } => properties.properties().any(is_simultaneous),
        _ => {
            call.subject_as().and_then(CommandBuffer::recording).is_some_and(|it| it.allows_simultaneous_use)
        }
    };
    object.set_state(Recording {
        queues: call.all().into_iter().map(|queue| call.process.hold(queue)).collect(),
        commands: Vec::new(),
        mutable_commands: FxHashMap::default(),
        obstacle: None,
        allows_simultaneous_use,
        last_replay: None,
    });
}

fn recording_stage() -> Stage {
    use Entry::*;
    let watches = |entry: Entry, _: &_| {
        entry.enqueuing_twin().is_some()
            || matches!(
                entry,
                clCreateCommandBufferKHR | clUpdateMutableCommandsKHR | clRemapCommandBufferKHR
            )
    };
    Stage::new(Phase::Wrap, watches, |call| {
        if !call.succeeds() {
            return;
        }
        let created = call.created.and_then(|new| new.cast()).inspect(|new| describe(call, *new));
        let Some(given) = call.subject_as() else { return };
        let outcome = match created {
            Some(copy) => remap(call, given, copy),
            None if call.entry() == clUpdateMutableCommandsKHR => update::apply(call, given),
            None => record(call, given),
        };
        if let Err(reason) = outcome {
            created.unwrap_or(given).rule_out_replay(reason);
        }
    })
}

fn record(call: &mut Call, command_buffer: CommandBuffer) -> Result<(), String> {
    let queue = Handle(call.word("queue").unwrap_or(0));
    let place = |state: &Recording| state.queues.iter().position(|it| it.object.handle() == queue);
    let mut command = Command::of(call, command_buffer.recording().and_then(|it| place(&it)).unwrap_or(0));
    let outcome = command.take_own_kernel(call);
    // SAFETY: the parameter's name says what the word is.
    let handle = unsafe { Ptr::<Handle>::at(call.word("mutable_handle").unwrap_or(0)) }.get();
    if command_buffer.recording().is_some_and(|state| state.obstacle.is_some()) {
        _ = command.keep_variables_on_device();
    }
    if let Some(mut state) = command_buffer.recording() {
        let index = state.commands.len();
        state.mutable_commands.extend(handle.map(|handle| (handle, index)));
        state.commands.push(Arc::new(command));
    }
    outcome
}

/// The driver has made `copy` from `original`, for other queues.
fn remap(call: &mut Call, original: CommandBuffer, copy: CommandBuffer) -> Result<(), String> {
    let Args::clRemapCommandBufferKHR { num_handles, handles, handles_ret, .. } = *call.args() else {
        return Ok(());
    };
    let Some(original) = original.recording() else { return Ok(()) };
    let renamed = |(old, new)| Some((Handle(new), *original.mutable_commands.get(&Handle(old))?));
    let mutable_commands = handles.items(num_handles).zip(handles_ret.items(num_handles)).filter_map(renamed);
    let mutable_commands = mutable_commands.collect();
    let (commands, obstacle) = (original.commands.clone(), original.obstacle.clone());
    drop(original);
    if let Some(mut copy) = copy.recording() {
        (copy.commands, copy.mutable_commands) = (commands, mutable_commands);
    }
    obstacle.map_or(Ok(()), Err)
}
