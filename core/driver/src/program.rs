//! Builds clgdb's own programs, and makes their kernels.

use bytemuck::Pod;
use clgdb_api::{Args, Handle, Ptr, PtrMut};
use clgdb_model::object::ObjectKind;
use clgdb_model::spirv::{Spirv, kernel_name};

use crate::calls::{create, run};
use crate::owned::Owned;
use crate::query;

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

pub fn create_spirv_program(context: Handle, spirv: &Spirv) -> Result<Owned, i32> {
    let (il, length) = (spirv.bytes[..].into(), spirv.bytes.len());
    let program = create(Args::clCreateProgramWithIL { context, il, length, errcode: PtrMut::NULL })?;
    let owned = Owned::new(ObjectKind::Program, program);
    for (id, value) in &spirv.constants {
        let (spec_id, spec_size, spec_value) = (*id as usize, value.len(), value[..].into());
        run(Args::clSetProgramSpecializationConstant { program, spec_id, spec_size, spec_value })?;
    }
    Ok(owned)
}

/// `name` is the one that users see.
pub fn create_kernel(program: Handle, name: &str) -> Result<Owned, i32> {
    let named = |symbol: &str| {
        let symbol = [symbol.as_bytes(), b"\0"].concat();
        create(Args::clCreateKernel { program, kernel_name: symbol[..].into(), errcode: PtrMut::NULL })
    };
    let mangled = |code| {
        let symbols = query::text(query::program(program), opencl_sys::CL_PROGRAM_KERNEL_NAMES);
        symbols
            .split(';')
            .find(|symbol| *symbol != name && kernel_name(symbol) == name)
            .ok_or(code)
            .and_then(named)
    };
    named(name).or_else(mangled).map(|kernel| Owned::new(ObjectKind::Kernel, kernel))
}

pub fn set_argument<T: Pod>(kernel: Handle, arg_index: usize, value: &T) -> Result<(), i32> {
    run(Args::clSetKernelArg {
        kernel,
        arg_index,
        arg_size: size_of::<T>(),
        arg_value: Ptr::from(value).cast(),
    })
}
