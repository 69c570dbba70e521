//! Shared virtual memory.

use std::sync::Arc;

use clgdb_api::{Args, Handle, Ptr, Word};
use clgdb_model::rectangle::Rectangle;
use opencl_sys as cl;

use crate::context::{Allocation, Context};
use crate::event::Owner;
use crate::queue::{Command, Queue};
use crate::reply::{DONE, Refusal, Reply, require};
use crate::storage::Storage;
use crate::transfers::{self, Side};

pub fn allocate(context: &Context, flags: u64, size: usize, alignment: usize) -> Reply {
    let known = clgdb_rules::facts::KERNEL_ACCESS | cl::CL_MEM_SVM_FINE_GRAIN_BUFFER | cl::CL_MEM_SVM_ATOMICS;
    let has_one_access = (flags & clgdb_rules::facts::KERNEL_ACCESS).count_ones() <= 1;
    require(flags & !known == 0 && has_one_access, cl::CL_INVALID_VALUE)?;
    let storage = Storage::new(size, alignment)?;
    let address = storage.address;
    context.allocations.lock().insert(address, Arc::new(Allocation { storage, flags }));
    Ok(address)
}

/// A command that uses the allocation keeps it alive.
pub fn free(context: &Context, address: usize) -> Reply {
    context.allocations.lock().remove(&address);
    DONE
}

/// The command of a `clEnqueueSVM*` call.
pub fn command(queue: &Queue, args: &Args) -> Option<Result<Command, Refusal>> {
    let context = &queue.context;
    let side = |address: usize, size: usize| {
        let owner = context.allocation_at(address).filter(|it| address < it.storage.addresses().end);
        require(
            owner.as_ref().is_none_or(|it| size <= it.storage.addresses().end - address),
            cl::CL_INVALID_VALUE,
        )?;
        Ok::<_, Refusal>(Side::new(Rectangle::line(address, size), owner.map(|it| it as _)))
    };
    let known = |address: usize| require(context.allocation_at(address).is_some(), cl::CL_INVALID_VALUE);
    let command = || {
        Ok(Some(match *args {
            Args::clEnqueueSVMMemcpy { dst_ptr, src_ptr, size, .. } => transfers::copy(
                cl::CL_COMMAND_SVM_MEMCPY,
                side(src_ptr.word(), size)?,
                side(dst_ptr.word(), size)?,
            ),
            Args::clEnqueueSVMMemFill { svm_ptr, pattern, pattern_size, size, .. } => {
                let pattern = pattern.bytes(pattern_size).ok_or(cl::CL_INVALID_VALUE)?;
                transfers::fill(cl::CL_COMMAND_SVM_MEMFILL, pattern, side(svm_ptr.word(), size)?)
            }
            Args::clEnqueueSVMMap { svm_ptr, size, .. } => {
                known(svm_ptr.word())
                    .and(require(size > 0, cl::CL_INVALID_VALUE))
                    .and(side(svm_ptr.word(), size))?;
                Command::empty(cl::CL_COMMAND_SVM_MAP)
            }
            Args::clEnqueueSVMUnmap { svm_ptr, .. } => {
                known(svm_ptr.word()).map(|()| Command::empty(cl::CL_COMMAND_SVM_UNMAP))?
            }
            Args::clEnqueueSVMMigrateMem { num_svm_pointers, svm_pointers, .. } => {
                require(num_svm_pointers > 0 && !svm_pointers.is_null(), cl::CL_INVALID_VALUE)?;
                svm_pointers.items(num_svm_pointers).try_for_each(known)?;
                Command::empty(cl::CL_COMMAND_SVM_MIGRATE_MEM)
            }
            Args::clEnqueueSVMFree { num_svm_pointers, svm_pointers, pfn_free_func, user_data, .. } => {
                require(svm_pointers.is_null() == (num_svm_pointers == 0), cl::CL_INVALID_VALUE)?;
                later_free(queue, svm_pointers.items(num_svm_pointers).collect(), pfn_free_func, user_data)
            }
            _ => return Ok(None),
        }))
    };
    command().transpose()
}

fn later_free(queue: &Queue, addresses: Vec<usize>, function: usize, data: usize) -> Command {
    let (context, queue) = (queue.context.clone(), queue.handle());
    Command::new(cl::CL_COMMAND_SVM_FREE, move || {
        match function {
            0 => addresses.iter().for_each(|address| _ = free(&context, *address)),
            _ => {
                // SAFETY: the application gave it as the function that frees.
                let free = unsafe {
                    std::mem::transmute::<usize, extern "C" fn(Handle, u32, Ptr<usize>, usize)>(function)
                };
                free(queue, addresses.len() as u32, addresses[..].into(), data);
            }
        }
        Ok(())
    })
}
