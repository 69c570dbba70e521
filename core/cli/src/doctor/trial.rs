//! The OpenCL program that doctor runs under clgdb: one correct launch, and one with a planted overrun.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use clgdb_api::names::error_name;
use clgdb_sys::linking::Library;

type Handle = *mut c_void;

/// The overrun is a read just past a small buffer, which does no harm if the launch reaches the device.
const SOURCE: &CStr = c"\
kernel void correct(global int *out, global const int *in) { out[get_global_id(0)] = 3 * in[get_global_id(0)] + 1; }
kernel void overrun(global int *out, global const int *in) { out[get_global_id(0)] = in[get_global_id(0) + 1]; }
";
/// The name of the kernel that has the fault.
pub const FAULTY_KERNEL: &CStr = c"overrun";
const COUNT: usize = 20;
const MEM_COPY_HOST_PTR: u64 = 1 << 5;

/// Calls a function of `$loader`'s. Each argument is given with its type.
macro_rules! call {
    ($loader:ident.$name:ident($($argument:expr => $type:ty),*) -> $returns:ty) => {
        $loader.function::<unsafe extern "C" fn($($type),*) -> $returns>(stringify!($name))?($($argument),*)
    };
}

/// For a function that returns a code.
macro_rules! run {
    ($loader:ident.$name:ident($($arguments:tt)*)) => {
        succeeded(stringify!($name), call!($loader.$name($($arguments)*) -> i32))?
    };
}

/// For a function that returns an object, and takes the place for a code last.
macro_rules! create {
    ($loader:ident.$name:ident($($arguments:tt)*)) => {{
        let mut code = 0;
        let object = call!($loader.$name($($arguments)*, &mut code => *mut i32) -> Handle);
        succeeded(stringify!($name), code)?;
        object
    }};
}

fn succeeded(function: &str, code: i32) -> Result<()> {
    ensure!(code == 0, "{function} fails with {}", error_name(code));
    Ok(())
}

/// Fails if a call does, or if the correct kernel's results are wrong. The objects last until the process ends.
///
/// # Safety
/// `loader` must be an OpenCL loader, and `device` one of its devices.
pub unsafe fn launch_both(loader: Library, device: Handle) -> Result<()> {
    let (input, mut output) = (std::array::from_fn::<i32, COUNT, _>(|index| index as i32), [0; COUNT]);
    let (none, bytes) = (null::<c_void>(), size_of_val(&input));
    // SAFETY: the specification gives these functions these types, and both arrays have `bytes` bytes.
    unsafe {
        let context = create!(loader.clCreateContext(
            none => _, 1 => u32, &device => *const Handle, none => _, none => _
        ));
        let queue = create!(loader.clCreateCommandQueue(context => _, device => _, 0 => u64));
        let program = create!(loader.clCreateProgramWithSource(
            context => _, 1 => u32, &SOURCE.as_ptr() => *const *const c_char, none => _
        ));
        run!(loader.clBuildProgram(program => _, 0 => u32, none => _, none => _, none => _, none => _));
        let buffer = |contents: &[i32]| -> Result<Handle> {
            Ok(
                create!(loader.clCreateBuffer(context => _, MEM_COPY_HOST_PTR => _, bytes => _, contents.as_ptr() => _)),
            )
        };
        let buffers = [buffer(&output)?, buffer(&input)?];
        let launch = |name: &CStr| -> Result<()> {
            let kernel = create!(loader.clCreateKernel(program => _, name.as_ptr() => _));
            for (index, buffer) in (0..).zip(&buffers) {
                run!(loader.clSetKernelArg(kernel => _, index => u32, size_of::<Handle>() => _, buffer => *const Handle));
            }
            run!(loader.clEnqueueNDRangeKernel(
                queue => _, kernel => _, 1 => u32, none => _, &COUNT => *const usize, none => _,
                0 => u32, none => _, null_mut() => *mut Handle
            ));
            run!(loader.clFinish(queue => _));
            Ok(())
        };
        launch(c"correct")?;
        run!(loader.clEnqueueReadBuffer(
            queue => _, buffers[0] => _, 1 => u32, 0 => usize, bytes => _, output.as_mut_ptr() => _,
            0 => u32, none => _, null_mut() => *mut Handle
        ));
        ensure!(output == input.map(|number| 3 * number + 1), "a correct kernel gives wrong results");
        launch(FAULTY_KERNEL)
    }
}
