//! Gives a kernel object of the library's own what the application has set on its kernel.

use clgdb_api::{Args, Handle, Ptr};
use clgdb_driver as driver;
use clgdb_model::shared::ArgumentState;
use clgdb_objects::Memory;
use clgdb_objects::kinds::argument::Argument;
use clgdb_objects::kinds::indirect::IndirectPointers;

pub fn make(
    program: Handle,
    name: &str,
    arguments: &[Argument],
    pointers: &IndirectPointers,
) -> Result<driver::Owned, i32> {
    let kernel = driver::insist(|| driver::create_kernel(program, name))?;
    for (index, argument) in arguments.iter().enumerate() {
        set_like_original(kernel.handle(), index, argument)?;
    }
    declare_like_original(kernel.handle(), pointers).map(|()| kernel)
}

pub fn declare_like_original(kernel: Handle, pointers: &IndirectPointers) -> Result<(), i32> {
    pointers.given().iter().try_for_each(|(name, value)| {
        let (param_name, param_value_size, param_value) = (*name as usize, value.len(), value[..].into());
        driver::run(Args::clSetKernelExecInfo { kernel, param_name, param_value_size, param_value })
    })
}

/// Uses the function that the application must have used.
pub fn set_like_original(kernel: Handle, arg_index: usize, argument: &Argument) -> Result<(), i32> {
    // SAFETY: the pointer is only passed on to the driver.
    let arg_value = unsafe { Ptr::at(argument.word().unwrap_or(0)) };
    let set_value =
        |arg_value| Args::clSetKernelArg { kernel, arg_index, arg_size: argument.size, arg_value };
    driver::run(match (argument.state, argument.live::<Memory>()) {
        (ArgumentState::NoValue, _) => set_value(Ptr::NULL),
        (ArgumentState::SvmPointer, _) if arg_value.is_null() => set_value(Ptr::NULL),
        (ArgumentState::SvmPointer, Some(object)) if object.is_buffer() => {
            Args::clSetKernelArgDevicePointerEXT { kernel, arg_index, arg_value }
        }
        (ArgumentState::SvmPointer, Some(object)) if object.usm().is_some() => {
            Args::clSetKernelArgMemPointerINTEL { kernel, arg_index, arg_value }
        }
        (ArgumentState::SvmPointer, _) => Args::clSetKernelArgSVMPointer { kernel, arg_index, arg_value },
        _ => set_value(argument.bytes[..].into()),
    })
}
