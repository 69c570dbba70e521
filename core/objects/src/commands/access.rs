//! Which memory objects a command reads and writes.

use clgdb_api::{Args, Handle, Word};
use clgdb_model::object::ObjectId;
use opencl_sys::{CL_MAP_READ, CL_MAP_WRITE_INVALIDATE_REGION};

use crate::call::Call;
use crate::kinds::Kernel;
pub use crate::kinds::kernel::{Use, Uses};
use crate::registry::Object;

/// The live memory objects whose contents the call's command uses.
pub fn uses(call: &Call) -> Uses {
    let using = |object: Option<_>, reads, writes| object.map(|object| Use { object, reads, writes });
    let read = |handle| using(call.memory(handle), true, false);
    let write = |handle| using(call.memory(handle), false, true);
    let mapped = |object, flags: usize| {
        using(object, flags as u64 != CL_MAP_WRITE_INVALIDATE_REGION, flags as u64 != CL_MAP_READ)
    };
    let pair = match *call.args() {
        Args::clEnqueueNDRangeKernel { kernel, .. } | Args::clEnqueueTask { kernel, .. } => {
            return call
                .get(kernel)
                .map_or_else(Uses::new, |kernel: Kernel| kernel.uses(&call.process.allocations));
        }
        Args::clEnqueueNativeKernel { num_mem_objects, mem_objects, .. } => {
            return mem_objects
                .items(num_mem_objects)
                .filter_map(|handle| using(call.memory(handle), true, true))
                .collect();
        }
        Args::clEnqueueReadBuffer { buffer: from, .. }
        | Args::clEnqueueReadBufferRect { buffer: from, .. }
        | Args::clEnqueueReadImage { image: from, .. } => [read(from), None],
        Args::clEnqueueWriteBuffer { buffer: to, .. }
        | Args::clEnqueueWriteBufferRect { buffer: to, .. }
        | Args::clEnqueueFillBuffer { buffer: to, .. }
        | Args::clEnqueueWriteImage { image: to, .. }
        | Args::clEnqueueFillImage { image: to, .. } => [write(to), None],
        Args::clEnqueueCopyBuffer { src_buffer: from, dst_buffer: to, .. }
        | Args::clEnqueueCopyBufferRect { src_buffer: from, dst_buffer: to, .. }
        | Args::clEnqueueCopyImage { src_image: from, dst_image: to, .. }
        | Args::clEnqueueCopyImageToBuffer { src_image: from, dst_buffer: to, .. }
        | Args::clEnqueueCopyBufferToImage { src_buffer: from, dst_image: to, .. } => [read(from), write(to)],
        Args::clEnqueueMapBuffer { buffer: object, map_flags, .. }
        | Args::clEnqueueMapImage { image: object, map_flags, .. } => {
            [mapped(call.memory(object), map_flags), None]
        }
        Args::clEnqueueSVMMap { svm_ptr, flags, .. } => {
            [mapped(call.process.allocations.containing(svm_ptr.word()), flags), None]
        }
        Args::clEnqueueSVMMemFill { svm_ptr, .. }
        | Args::clEnqueueMemFillINTEL { dst_ptr: svm_ptr, .. }
        | Args::clEnqueueMemsetINTEL { dst_ptr: svm_ptr, .. } => {
            [using(call.process.allocations.containing(svm_ptr.word()), false, true), None]
        }
        Args::clEnqueueSVMMemcpy { src_ptr, dst_ptr, .. }
        | Args::clEnqueueMemcpyINTEL { src_ptr, dst_ptr, .. } => [
            using(call.process.allocations.containing(src_ptr.word()), true, false),
            using(call.process.allocations.containing(dst_ptr.word()), false, true),
        ],
        _ => [None, None],
    };
    pair.into_iter().flatten().collect()
}

/// Every object that a call is given, also as the argument of a kernel.
pub fn objects(call: &Call) -> Vec<ObjectId> {
    let argument = match *call.args() {
        Args::clSetKernelArg { arg_size: 8, arg_value, .. } => arg_value.cast::<Handle>().get(),
        _ => None,
    };
    let named = call
        .handles()
        .into_iter()
        .map(|used| used.handle)
        .chain(argument)
        .filter_map(|handle| call.find(handle));
    named.chain(uses(call).into_iter().map(|used| *used.object)).map(Object::id).collect()
}
