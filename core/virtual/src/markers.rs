//! The commands that move no bytes and run no kernel of the device's.

use std::sync::Arc;

use clgdb_api::{Args, Handle, Ptr, Word};
use opencl_sys as cl;

use crate::device;
use crate::handles;
use crate::memory::Memory;
use crate::queue::{Command, Queue};
use crate::reply::{Refusal, require};

/// The command of a marker, a barrier, a migration or a native kernel.
pub fn command(_queue: &Queue, args: &Args) -> Option<Result<Command, Refusal>> {
    let empty = |command_type| Ok(Command::empty(command_type));
    Some(match *args {
        Args::clEnqueueMarker { event, .. } if event.is_null() => Err(cl::CL_INVALID_VALUE.into()),
        Args::clEnqueueMarker { .. } | Args::clEnqueueMarkerWithWaitList { .. } => {
            empty(cl::CL_COMMAND_MARKER)
        }
        Args::clEnqueueBarrier { .. }
        | Args::clEnqueueBarrierWithWaitList { .. }
        | Args::clEnqueueWaitForEvents { .. } => empty(cl::CL_COMMAND_BARRIER),
        Args::clEnqueueMigrateMemObjects { .. } => empty(cl::CL_COMMAND_MIGRATE_MEM_OBJECTS),
        Args::clEnqueueNativeKernel {
            user_func,
            args,
            cb_args,
            num_mem_objects,
            mem_objects,
            args_mem_loc,
            ..
        } => {
            let objects: Vec<Handle> = mem_objects.items(num_mem_objects).collect();
            native_kernel(user_func, (args, cb_args), &objects, args_mem_loc)
        }
        _ => return None,
    })
}

fn native_kernel(
    function: usize,
    (block, size): (Ptr<u8>, usize),
    objects: &[Handle],
    places: Ptr<usize>,
) -> Result<Command, Refusal> {
    let can = device::limit(cl::CL_DEVICE_EXECUTION_CAPABILITIES) & cl::CL_EXEC_NATIVE_KERNEL != 0;
    require(can, cl::CL_INVALID_OPERATION)?;
    let is_whole = function != 0 && block.is_null() == (size == 0) && places.is_null() == objects.is_empty();
    require(is_whole, cl::CL_INVALID_VALUE)?;
    // The copy is aligned as any of its members may need.
    let mut copy = vec![0u128; size.div_ceil(size_of::<u128>())];
    let bytes = &mut bytemuck::cast_slice_mut::<_, u8>(&mut copy)[..size];
    bytes.copy_from_slice(block.bytes(size).unwrap_or_default());
    let objects: Vec<Arc<Memory>> = objects.iter().filter_map(|handle| handles::find(*handle)).collect();
    for (object, place) in objects.iter().zip(places.items(objects.len())) {
        let rest = place.checked_sub(block.word()).and_then(|offset| bytes.get_mut(offset..));
        *rest.and_then(|rest| rest.first_chunk_mut()).ok_or(cl::CL_INVALID_VALUE)? =
            object.address.to_ne_bytes();
    }
    Ok(Command::new(cl::CL_COMMAND_NATIVE_KERNEL, move || {
        let block = if size == 0 { std::ptr::null_mut() } else { copy.as_mut_ptr() };
        // SAFETY: the application gave it as a native kernel.
        unsafe { std::mem::transmute::<usize, extern "C" fn(*mut u128)>(function)(block) };
        drop(objects);
        Ok(())
    }))
}
