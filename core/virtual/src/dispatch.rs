//! Routes each call to the object that serves it.

use std::any::Any;
use std::sync::Arc;

use clgdb_api::{Args, Entry, Handle, Ptr, Returns, Word};
use clgdb_model::launch::Sampler as Modes;
use opencl_sys as cl;

use crate::context::Context;
use crate::event::{self, Event};
use crate::kernel::Kernel;
use crate::memory::Memory;
use crate::program::Program;
use crate::queue::Queue;
use crate::reply::{DONE, Refusal, Reply, require};
use crate::sampler::Sampler;
use crate::{device, handles, image, launch, markers, platform, scheduler, svm, transfers, validation};

/// Gives what the C function returns.
pub fn serve(args: &Args) -> usize {
    let mut failed_link = Handle::NULL;
    let reply = require(platform::exists(), cl::CL_PLATFORM_NOT_FOUND_KHR)
        .and_then(|()| validation::check(args))
        .and_then(|()| route(args, &mut failed_link));
    if let Err(Refusal { reason: Some(reason), .. }) = &reply {
        let context =
            handles::describe(subject(args)).and_then(|(_, context)| handles::find::<Context>(context));
        context.inspect(|context| context.notify(&format!("{}: {reason}", args.entry())));
    }
    conclude(args, reply, failed_link)
}

/// `otherwise` is what a call that makes an object returns if it fails.
pub fn conclude(args: &Args, reply: Reply, otherwise: Handle) -> usize {
    let code = reply.as_ref().err().map_or(cl::CL_SUCCESS, |refusal| refusal.code);
    args.status().set(code);
    if args.entry().returns() == Returns::Code { code as usize } else { reply.unwrap_or(otherwise.0) }
}

fn subject(args: &Args) -> Handle {
    Handle(args.words().first().copied().unwrap_or(0))
}

/// The object in the first parameter. Only another thread's release can have taken it since the validation.
fn this<T: Any + Send + Sync>(args: &Args) -> Result<Arc<T>, Refusal> {
    Ok(handles::find(subject(args)).ok_or(cl::CL_INVALID_VALUE)?)
}

fn route(args: &Args, failed_link: &mut Handle) -> Reply {
    let (entry, name) = (args.entry(), args.entry().name());
    match *args {
        Args::clRetainDevice { .. } | Args::clReleaseDevice { .. } => DONE,
        _ if name.starts_with("clRetain") => Ok(handles::retain(subject(args))),
        _ if name.starts_with("clRelease") => {
            if entry == Entry::clReleaseCommandQueue {
                scheduler::flush();
            }
            require(handles::release(subject(args)), args.handles()[0].error_code(entry)).map(|()| 0)
        }
        Args::clEnqueueMapBuffer { .. } => transfers::map(&this(args)?, args, None),
        Args::clEnqueueMapImage { image_row_pitch, image_slice_pitch, .. } => {
            transfers::map(&this(args)?, args, Some([image_row_pitch, image_slice_pitch]))
        }
        _ if name.starts_with("clEnqueue") => {
            let queue = this::<Queue>(args)?;
            let families = [launch::command, transfers::command, markers::command, svm::command];
            let command = families.iter().find_map(|family| family(&queue, args));
            queue.enqueue(args, command.ok_or(cl::CL_INVALID_OPERATION)??)
        }
        Args::clLinkProgram { options, num_input_programs, input_programs, .. } => {
            let (program, reply) =
                Program::link(this(args)?, args, options, input_programs.items(num_input_programs));
            *failed_link = program;
            reply.map(|_| program.0)
        }
        _ if name.starts_with("clGet") => query(args),
        _ if name.starts_with("clCreate") => create(args),
        _ => other(args),
    }
}

fn query(args: &Args) -> Reply {
    match *args {
        Args::clGetPlatformIDs { platforms, num_platforms, .. } => platform::list(platforms, num_platforms),
        Args::clGetPlatformInfo { .. } => platform::info(args),
        Args::clGetDeviceIDs { device_type, devices, num_devices, .. } => {
            device::list(device_type, devices, num_devices)
        }
        Args::clGetDeviceInfo { .. } => device::info(args),
        Args::clGetHostTimer { host_timestamp, .. } => device::timer(&[host_timestamp]),
        Args::clGetDeviceAndHostTimer { device_timestamp, host_timestamp, .. } => {
            device::timer(&[device_timestamp, host_timestamp])
        }
        Args::clGetContextInfo { .. } => this::<Context>(args)?.info(args),
        Args::clGetCommandQueueInfo { .. } => this::<Queue>(args)?.info(args),
        Args::clGetMemObjectInfo { .. } => this::<Memory>(args)?.info(args),
        Args::clGetImageInfo { .. } => image::info(&*this(args)?, args),
        Args::clGetSupportedImageFormats {
            flags,
            image_type,
            num_entries,
            image_formats,
            num_image_formats,
            ..
        } => image::list_formats(
            flags as u64,
            image_type as u32,
            num_entries,
            image_formats.cast(),
            num_image_formats,
        ),
        Args::clGetPipeInfo { .. } => Err(cl::CL_INVALID_MEM_OBJECT.into()),
        Args::clGetSamplerInfo { .. } => this::<Sampler>(args)?.info(args),
        Args::clGetProgramInfo { param_value, .. } => this::<Program>(args)?.info(args, param_value),
        Args::clGetProgramBuildInfo { .. } => this::<Program>(args)?.build_info(args),
        Args::clGetKernelInfo { .. } => this::<Kernel>(args)?.info(args),
        Args::clGetKernelArgInfo { arg_index, .. } => this::<Kernel>(args)?.parameter_info(args, arg_index),
        Args::clGetKernelWorkGroupInfo { .. } => this::<Kernel>(args)?.work_group_info(args),
        Args::clGetKernelSubGroupInfo { input_value, input_value_size, .. }
        | Args::clGetKernelSubGroupInfoKHR { input_value, input_value_size, .. } => {
            this::<Kernel>(args)?.sub_group_info(args, input_value.cast(), input_value_size)
        }
        Args::clGetKernelSuggestedLocalWorkSize {
            kernel,
            work_dim,
            global_work_size,
            suggested_local_work_size,
            ..
        }
        | Args::clGetKernelSuggestedLocalWorkSizeKHR {
            kernel,
            work_dim,
            global_work_size,
            suggested_local_work_size,
            ..
        } => {
            let kernel = handles::find(kernel).ok_or(cl::CL_INVALID_KERNEL)?;
            launch::suggest_group(&kernel, work_dim, global_work_size, suggested_local_work_size)
        }
        Args::clGetEventInfo { .. } => this::<Event>(args)?.info(args),
        Args::clGetEventProfilingInfo { .. } => this::<Event>(args)?.profiling_info(args),
        _ => Err(cl::CL_INVALID_OPERATION.into()),
    }
}

fn create(args: &Args) -> Reply {
    match *args {
        Args::clCreateContext { properties, pfn_notify, user_data, .. } => {
            Context::create(properties, (pfn_notify, user_data))
        }
        Args::clCreateContextFromType { properties, device_type, pfn_notify, user_data, .. } => {
            device::require_type(device_type)
                .and_then(|()| Context::create(properties, (pfn_notify, user_data)))
        }
        Args::clCreateCommandQueue { properties, .. } => Queue::create(this(args)?, properties, Ptr::NULL),
        Args::clCreateCommandQueueWithProperties { properties, .. }
        | Args::clCreateCommandQueueWithPropertiesKHR { properties, .. } => {
            Queue::create(this(args)?, 0, properties)
        }
        Args::clCreateBuffer { flags, size, host_ptr, .. } => {
            Memory::create_buffer(this(args)?, flags as u64, size, host_ptr.word(), Ptr::NULL)
        }
        Args::clCreateBufferWithProperties { properties, flags, size, host_ptr, .. } => {
            Memory::create_buffer(this(args)?, flags as u64, size, host_ptr.word(), properties)
        }
        Args::clCreateSubBuffer { flags, buffer_create_info, .. } => {
            this::<Memory>(args)?.create_sub_buffer(flags as u64, buffer_create_info.cast())
        }
        _ if args.word("image_format").is_some() => image::create(this(args)?, args),
        Args::clCreateSampler { normalized_coords, addressing_mode, filter_mode, .. } => {
            let (addressing_mode, filter_mode) = (addressing_mode as u32, filter_mode as u32);
            let modes =
                Modes { normalized_coordinates: normalized_coords != 0, addressing_mode, filter_mode };
            Sampler::create(this(args)?, modes, Ptr::NULL)
        }
        Args::clCreateSamplerWithProperties { properties, .. } => {
            Sampler::create(this(args)?, clgdb_rules::images::sampler_with(properties), properties)
        }
        Args::clCreateProgramWithSource { count, strings, lengths, .. } => {
            Program::with_source(this(args)?, count, strings, lengths)
        }
        Args::clCreateProgramWithBinary { lengths, binaries, binary_status, .. } => {
            Program::with_binary(this(args)?, lengths, binaries, binary_status.cast())
        }
        Args::clCreateProgramWithIL { il, length, .. }
        | Args::clCreateProgramWithILKHR { il, length, .. } => {
            Program::with_il(this(args)?, il.bytes(length))
        }
        Args::clCreateKernel { kernel_name, .. } => Kernel::create(&this(args)?, kernel_name),
        Args::clCreateKernelsInProgram { num_kernels, kernels, num_kernels_ret, .. } => {
            Kernel::create_all(&this(args)?, num_kernels, kernels, num_kernels_ret)
        }
        Args::clCreateUserEvent { .. } => {
            Ok(handles::retain(Event::new(this(args)?, None, cl::CL_COMMAND_USER, None).identity.handle))
        }
        Args::clCreateSubDevices { .. } | Args::clCreateProgramWithBuiltInKernels { .. } => {
            Err(cl::CL_INVALID_VALUE.into())
        }
        _ => Err(cl::CL_INVALID_OPERATION.into()),
    }
}

fn other(args: &Args) -> Reply {
    let added = |is_added| require(is_added, cl::CL_INVALID_VALUE).map(|()| 0);
    match *args {
        Args::clSetKernelArg { arg_index, arg_size, arg_value, .. } => {
            this::<Kernel>(args)?.set_argument(arg_index, arg_size, arg_value)
        }
        Args::clSetKernelArgSVMPointer { arg_index, arg_value, .. } => {
            this::<Kernel>(args)?.set_pointer(arg_index, arg_value.word())
        }
        Args::clSetKernelExecInfo { param_name, param_value_size, param_value, .. } => {
            this::<Kernel>(args)?.set_execution_info(param_name as u32, param_value_size, param_value)
        }
        Args::clCloneKernel { .. } => this::<Kernel>(args)?.duplicate(),
        Args::clSetProgramSpecializationConstant { spec_id, spec_size, spec_value, .. } => {
            this::<Program>(args)?.specialise(spec_id as u32, spec_value.bytes(spec_size))
        }
        Args::clBuildProgram { options, .. } => this::<Program>(args)?.build(args, options),
        Args::clCompileProgram {
            options, num_input_headers, input_headers, header_include_names, ..
        } => this::<Program>(args)?.compile(
            args,
            options,
            num_input_headers,
            input_headers,
            header_include_names,
        ),
        Args::clUnloadCompiler {} | Args::clUnloadPlatformCompiler { .. } => DONE,
        Args::clFlush { .. } => {
            scheduler::flush();
            DONE
        }
        Args::clFinish { .. } => this::<Queue>(args)?.finish(),
        Args::clWaitForEvents { .. } => event::wait_for_listed(args),
        Args::clSetUserEventStatus { execution_status, .. } => {
            this::<Event>(args)?.set_by_user(execution_status as i32)
        }
        Args::clSetEventCallback { command_exec_callback_type, pfn_notify, user_data, .. } => {
            this::<Event>(args)?.add_callback(command_exec_callback_type as i32, pfn_notify, user_data)
        }
        Args::clSetMemObjectDestructorCallback { memobj, pfn_notify, user_data } => {
            added(this::<Memory>(args)?.destructors.add(pfn_notify, user_data, memobj))
        }
        Args::clSetContextDestructorCallback { context, pfn_notify, user_data } => {
            added(this::<Context>(args)?.destructors.add(pfn_notify, user_data, context))
        }
        Args::clSVMAlloc { flags, size, alignment, .. } => {
            svm::allocate(&*this(args)?, flags as u64, size, alignment)
        }
        Args::clSVMFree { svm_pointer, .. } => svm::free(&*this(args)?, svm_pointer.word()),
        _ => Err(cl::CL_INVALID_OPERATION.into()),
    }
}
