//! Builds clgdb's own programs, and makes their kernels.

use bytemuck::Pod;
use clgdb_api::{Args, Handle, Ptr, PtrMut};
use clgdb_model::object::ObjectKind;

use crate::calls::{create, run};
use crate::owned::Owned;

pub fn create_program(context: Handle, source: impl AsRef<[u8]>) -> Result<Owned, i32> {
    let source = source.as_ref();
    let (start, length) = (source.as_ptr() as usize, source.len());
    let (strings, lengths) = ((&start).into(), (&length).into());
    create(Args::clCreateProgramWithSource { context, count: 1, strings, lengths, errcode: PtrMut::NULL })
        .map(|program| Owned::new(ObjectKind::Program, program))
}

pub fn build_program(program: Handle, device: Handle, options: &[u8]) -> Result<(), i32> {
    run(Args::clBuildProgram {
        program,
        num_devices: 1,
        devices: (&device).into(),
        options: [options, b"\0"].concat()[..].into(),
        pfn_notify: 0,
        user_data: 0,
    })
}

pub fn create_kernel(program: Handle, name: &str) -> Result<Owned, i32> {
    let name = [name.as_bytes(), b"\0"].concat();
    create(Args::clCreateKernel { program, kernel_name: name[..].into(), errcode: PtrMut::NULL })
        .map(|kernel| Owned::new(ObjectKind::Kernel, kernel))
}

pub fn set_argument<T: Pod>(kernel: Handle, arg_index: usize, value: &T) -> Result<(), i32> {
    run(Args::clSetKernelArg {
        kernel,
        arg_index,
        arg_size: size_of::<T>(),
        arg_value: Ptr::from(value).cast(),
    })
}
