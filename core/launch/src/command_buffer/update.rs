//! Changes to recorded launches (`cl_khr_command_buffer_mutable_dispatch`).

use std::sync::Arc;

use clgdb_api::mutable_dispatch::{MutableDispatch, MutableValue};
use clgdb_api::names::error_name;
use clgdb_api::{Args, Ptr};
use clgdb_driver::extension;
use clgdb_model::quirks;
use clgdb_objects::Call;
use opencl_sys as cl;

use super::CommandBuffer;
use super::command::Command;

/// Repeats in the library's copy the changes that the driver has accepted.
pub fn apply(call: &mut Call, command_buffer: CommandBuffer) -> Result<(), String> {
    let Args::clUpdateMutableCommandsKHR { num_configs, config_types, configs, .. } = *call.args() else {
        return Ok(());
    };
    let unknown = || "it was updated in a way that clgdb does not know".to_string();
    extension::has_revision(command_buffer.handle(), quirks::UPDATES_ARE_ARRAYS)
        .filter(|has| *has)
        .ok_or_else(unknown)?;
    let count = num_configs as u32 as usize;
    for (kind, config) in config_types.cast::<u32>().items(count).zip(configs.items(count)) {
        // SAFETY: its type says what the address holds.
        let change = (kind == cl::CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR)
            .then(|| unsafe { Ptr::<MutableDispatch>::at(config) }.get());
        let change = change.flatten().ok_or_else(unknown)?;
        let recorded = command_buffer.recording().and_then(|state| {
            let index = *state.mutable_commands.get(&change.command)?;
            Some((index, state.commands[index].clone()))
        });
        let (index, old) = recorded.ok_or_else(unknown)?;
        let new = Arc::new(changed(call, &old, &change)?);
        // `old` outlives the lock, since its end may release objects.
        command_buffer.recording().into_iter().for_each(|mut state| state.commands[index] = new.clone());
    }
    Ok(())
}

/// The old command stays as it is, since a remapped command buffer or a replay may share it.
fn changed(call: &mut Call, old: &Command, change: &MutableDispatch) -> Result<Command, String> {
    let mut command = old.clone();
    for (name, sizes) in [
        ("global_work_offset", change.global_work_offset),
        ("global_work_size", change.global_work_size),
        ("local_work_size", change.local_work_size),
    ] {
        command.set_copy(name, sizes.cast(), command.dimensions() * size_of::<usize>());
    }
    command.take_own_kernel(call)?;
    let Some(own) = command.kernel() else { return Ok(command) };
    let kernel = own.handle();
    let values = change.arg_list.items(change.num_args as usize).map(|MutableValue { key, size, value }| {
        Args::clSetKernelArg { kernel, arg_index: key as usize, arg_size: size, arg_value: value }
    });
    let pointers =
        change.arg_svm_list.items(change.num_svm_args as usize).map(|MutableValue { key, value, .. }| {
            Args::clSetKernelArgSVMPointer { kernel, arg_index: key as usize, arg_value: value }
        });
    let infos = change.exec_info_list.items(change.num_exec_infos as usize).map(
        |MutableValue { key, size, value }| Args::clSetKernelExecInfo {
            kernel,
            param_name: key as usize,
            param_value_size: size,
            param_value: value,
        },
    );
    for args in values.chain(pointers).chain(infos) {
        call.replay(args, None).map_err(|code| {
            format!("{} refused one of its updates with {}", args.entry(), error_name(code))
        })?;
    }
    command.hold_arguments(call.process, call.process.hold(own));
    Ok(command)
}
