//! The one table of OpenCL entry points.

/// Hands the table to the macro `$consumer`.
///
/// A row is `[slot] name(parameter: role, ...) -> result;`. The slot is the function's index in the
/// loader's dispatch table; an extension function that only a driver offers has none. The gaps are
/// Direct3D's. Roles are in [`crate::roles`], results in [`crate::Returns`]. A list's length is the
/// nearest `Count` before it.
#[macro_export]
macro_rules! entry_points {
    ($consumer:ident) => {
        $consumer! {
            [0] clGetPlatformIDs(
                num_entries: Count, platforms: NewPlatforms, num_platforms: CountOut
            ) -> Code;
            [1] clGetPlatformInfo(
                platform: OptionalPlatform, param_name: Constant, param_value_size: Size,
                param_value: Output, param_value_size_ret: SizeOut
            ) -> Code;
            [2] clGetDeviceIDs(
                platform: OptionalPlatform, device_type: DeviceType, num_entries: Count,
                devices: NewDevices, num_devices: CountOut
            ) -> Code;
            [3] clGetDeviceInfo(
                device: Device, param_name: Constant, param_value_size: Size, param_value: Output,
                param_value_size_ret: SizeOut
            ) -> Code;
            [4] clCreateContext(
                properties: Words, num_devices: Count, devices: Devices, pfn_notify: Callback,
                user_data: UserData, errcode: Status
            ) -> New(Context);
            [5] clCreateContextFromType(
                properties: Words, device_type: DeviceType, pfn_notify: Callback, user_data: UserData,
                errcode: Status
            ) -> New(Context);
            [6] clRetainContext(context: Context) -> Code;
            [7] clReleaseContext(context: Context) -> Code;
            [8] clGetContextInfo(
                context: Context, param_name: Constant, param_value_size: Size, param_value: Output,
                param_value_size_ret: SizeOut
            ) -> Code;
            [9] clCreateCommandQueue(
                context: Context, device: Device, properties: QueueFlags, errcode: Status
            ) -> New(Queue);
            [10] clRetainCommandQueue(queue: Queue) -> Code;
            [11] clReleaseCommandQueue(queue: Queue) -> Code;
            [12] clGetCommandQueueInfo(
                queue: Queue, param_name: Constant, param_value_size: Size, param_value: Output,
                param_value_size_ret: SizeOut
            ) -> Code;
            [13] clSetCommandQueueProperty(
                queue: Queue, properties: QueueFlags, enable: Bool, old_properties: Output
            ) -> Code;
            [14] clCreateBuffer(
                context: Context, flags: MemoryFlags, size: Size, host_ptr: Output, errcode: Status
            ) -> New(Buffer);
            [15] clCreateImage2D(
                context: Context, flags: MemoryFlags, image_format: ImageFormat, image_width: Size,
                image_height: Size, image_row_pitch: Size, host_ptr: Output, errcode: Status
            ) -> New(Image);
            [16] clCreateImage3D(
                context: Context, flags: MemoryFlags, image_format: ImageFormat, image_width: Size,
                image_height: Size, image_depth: Size, image_row_pitch: Size, image_slice_pitch: Size,
                host_ptr: Output, errcode: Status
            ) -> New(Image);
            [17] clRetainMemObject(memobj: Memory) -> Code;
            [18] clReleaseMemObject(memobj: Memory) -> Code;
            [19] clGetSupportedImageFormats(
                context: Context, flags: MemoryFlags, image_type: Constant, num_entries: Count,
                image_formats: Output, num_image_formats: CountOut
            ) -> Code;
            [20] clGetMemObjectInfo(
                memobj: Memory, param_name: Constant, param_value_size: Size, param_value: Output,
                param_value_size_ret: SizeOut
            ) -> Code;
            [21] clGetImageInfo(
                image: Image, param_name: Constant, param_value_size: Size, param_value: Output,
                param_value_size_ret: SizeOut
            ) -> Code;
            [22] clCreateSampler(
                context: Context, normalized_coords: Bool, addressing_mode: Constant,
                filter_mode: Constant, errcode: Status
            ) -> New(Sampler);
            [23] clRetainSampler(sampler: Sampler) -> Code;
            [24] clReleaseSampler(sampler: Sampler) -> Code;
            [25] clGetSamplerInfo(
                sampler: Sampler, param_name: Constant, param_value_size: Size, param_value: Output,
                param_value_size_ret: SizeOut
            ) -> Code;
            [26] clCreateProgramWithSource(
                context: Context, count: Count, strings: Words, lengths: Words, errcode: Status
            ) -> New(Program);
            [27] clCreateProgramWithBinary(
                context: Context, num_devices: Count, devices: Devices, lengths: Words, binaries: Words,
                binary_status: Output, errcode: Status
            ) -> New(Program);
            [28] clRetainProgram(program: Program) -> Code;
            [29] clReleaseProgram(program: Program) -> Code;
            [30] clBuildProgram(
                program: Program, num_devices: Count, devices: Devices, options: Text,
                pfn_notify: Callback, user_data: UserData
            ) -> Code;
            [31] clUnloadCompiler() -> Code;
            [32] clGetProgramInfo(
                program: Program, param_name: Constant, param_value_size: Size, param_value: Output,
                param_value_size_ret: SizeOut
            ) -> Code;
            [33] clGetProgramBuildInfo(
                program: Program, device: Device, param_name: Constant, param_value_size: Size,
                param_value: Output, param_value_size_ret: SizeOut
            ) -> Code;
            [34] clCreateKernel(program: Program, kernel_name: Text, errcode: Status) -> New(Kernel);
            [35] clCreateKernelsInProgram(
                program: Program, num_kernels: Count, kernels: NewKernels, num_kernels_ret: CountOut
            ) -> Code;
            [36] clRetainKernel(kernel: Kernel) -> Code;
            [37] clReleaseKernel(kernel: Kernel) -> Code;
            [38] clSetKernelArg(
                kernel: Kernel, arg_index: Uint, arg_size: Size, arg_value: ArgumentValue
            ) -> Code;
            [39] clGetKernelInfo(
                kernel: Kernel, param_name: Constant, param_value_size: Size, param_value: Output,
                param_value_size_ret: SizeOut
            ) -> Code;
            [40] clGetKernelWorkGroupInfo(
                kernel: Kernel, device: OptionalDevice, param_name: Constant, param_value_size: Size,
                param_value: Output, param_value_size_ret: SizeOut
            ) -> Code;
            [41] clWaitForEvents(num_events: Count, wait_list: Events) -> Code;
            [42] clGetEventInfo(
                event: Event, param_name: Constant, param_value_size: Size, param_value: Output,
                param_value_size_ret: SizeOut
            ) -> Code;
            [43] clRetainEvent(event: Event) -> Code;
            [44] clReleaseEvent(event: Event) -> Code;
            [45] clGetEventProfilingInfo(
                event: Event, param_name: Constant, param_value_size: Size, param_value: Output,
                param_value_size_ret: SizeOut
            ) -> Code;
            [46] clFlush(queue: Queue) -> Code;
            [47] clFinish(queue: Queue) -> Code;
            [48] clEnqueueReadBuffer(
                queue: Queue, buffer: Buffer, blocking: Bool, offset: Size, size: Size, ptr: Output,
                num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [49] clEnqueueWriteBuffer(
                queue: Queue, buffer: Buffer, blocking: Bool, offset: Size, size: Size, ptr: Pointer,
                num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [50] clEnqueueCopyBuffer(
                queue: Queue, src_buffer: Buffer, dst_buffer: Buffer, src_offset: Size, dst_offset: Size,
                size: Size, num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [51] clEnqueueReadImage(
                queue: Queue, image: Image, blocking: Bool, origin: Triple, region: Triple,
                row_pitch: Size, slice_pitch: Size, ptr: Output, num_events: Count, wait_list: Events,
                event: NewEvent
            ) -> Code;
            [52] clEnqueueWriteImage(
                queue: Queue, image: Image, blocking: Bool, origin: Triple, region: Triple,
                input_row_pitch: Size, input_slice_pitch: Size, ptr: Pointer, num_events: Count,
                wait_list: Events, event: NewEvent
            ) -> Code;
            [53] clEnqueueCopyImage(
                queue: Queue, src_image: Image, dst_image: Image, src_origin: Triple, dst_origin: Triple,
                region: Triple, num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [54] clEnqueueCopyImageToBuffer(
                queue: Queue, src_image: Image, dst_buffer: Buffer, src_origin: Triple, region: Triple,
                dst_offset: Size, num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [55] clEnqueueCopyBufferToImage(
                queue: Queue, src_buffer: Buffer, dst_image: Image, src_offset: Size, dst_origin: Triple,
                region: Triple, num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [56] clEnqueueMapBuffer(
                queue: Queue, buffer: Buffer, blocking: Bool, map_flags: MapFlags, offset: Size,
                size: Size, num_events: Count, wait_list: Events, event: NewEvent, errcode: Status
            ) -> Address;
            [57] clEnqueueMapImage(
                queue: Queue, image: Image, blocking: Bool, map_flags: MapFlags, origin: Triple,
                region: Triple, image_row_pitch: SizeOut, image_slice_pitch: SizeOut, num_events: Count,
                wait_list: Events, event: NewEvent, errcode: Status
            ) -> Address;
            [58] clEnqueueUnmapMemObject(
                queue: Queue, memobj: Memory, mapped_ptr: Pointer, num_events: Count, wait_list: Events,
                event: NewEvent
            ) -> Code;
            [59] clEnqueueNDRangeKernel(
                queue: Queue, kernel: Kernel, work_dim: Dimensions, global_work_offset: WorkSizes,
                global_work_size: WorkSizes, local_work_size: WorkSizes, num_events: Count,
                wait_list: Events, event: NewEvent
            ) -> Code;
            [60] clEnqueueTask(
                queue: Queue, kernel: Kernel, num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [61] clEnqueueNativeKernel(
                queue: Queue, user_func: Callback, args: Pointer, cb_args: Size, num_mem_objects: Count,
                mem_objects: Memories, args_mem_loc: Words, num_events: Count, wait_list: Events,
                event: NewEvent
            ) -> Code;
            [62] clEnqueueMarker(queue: Queue, event: NewEvent) -> Code;
            [63] clEnqueueWaitForEvents(queue: Queue, num_events: Count, wait_list: Events) -> Code;
            [64] clEnqueueBarrier(queue: Queue) -> Code;
            [65] clGetExtensionFunctionAddress(func_name: Text) -> Address;
            [66] clCreateFromGLBuffer(
                context: Context, flags: MemoryFlags, bufobj: Uint, errcode: Status
            ) -> New(Buffer);
            [67] clCreateFromGLTexture2D(
                context: Context, flags: MemoryFlags, target: Uint, miplevel: Int, texture: Uint,
                errcode: Status
            ) -> New(Image);
            [68] clCreateFromGLTexture3D(
                context: Context, flags: MemoryFlags, target: Uint, miplevel: Int, texture: Uint,
                errcode: Status
            ) -> New(Image);
            [69] clCreateFromGLRenderbuffer(
                context: Context, flags: MemoryFlags, renderbuffer: Uint, errcode: Status
            ) -> New(Image);
            [70] clGetGLObjectInfo(
                memobj: Memory, gl_object_type: Output, gl_object_name: Output
            ) -> Code;
            [71] clGetGLTextureInfo(
                memobj: Memory, param_name: Constant, param_value_size: Size, param_value: Output,
                param_value_size_ret: SizeOut
            ) -> Code;
            [72] clEnqueueAcquireGLObjects(
                queue: Queue, num_mem_objects: Count, mem_objects: Memories, num_events: Count,
                wait_list: Events, event: NewEvent
            ) -> Code;
            [73] clEnqueueReleaseGLObjects(
                queue: Queue, num_mem_objects: Count, mem_objects: Memories, num_events: Count,
                wait_list: Events, event: NewEvent
            ) -> Code;
            [74] clGetGLContextInfoKHR(
                properties: Words, param_name: Constant, param_value_size: Size, param_value: Output,
                param_value_size_ret: SizeOut
            ) -> Code;
            [81] clSetEventCallback(
                event: Event, command_exec_callback_type: Int, pfn_notify: Callback, user_data: UserData
            ) -> Code;
            [82] clCreateSubBuffer(
                buffer: Buffer, flags: MemoryFlags, buffer_create_type: Constant,
                buffer_create_info: Pointer, errcode: Status
            ) -> New(Buffer);
            [83] clSetMemObjectDestructorCallback(
                memobj: Memory, pfn_notify: Callback, user_data: UserData
            ) -> Code;
            [84] clCreateUserEvent(context: Context, errcode: Status) -> New(Event);
            [85] clSetUserEventStatus(event: Event, execution_status: Int) -> Code;
            [86] clEnqueueReadBufferRect(
                queue: Queue, buffer: Buffer, blocking: Bool, buffer_origin: Triple, host_origin: Triple,
                region: Triple, buffer_row_pitch: Size, buffer_slice_pitch: Size, host_row_pitch: Size,
                host_slice_pitch: Size, ptr: Output, num_events: Count, wait_list: Events,
                event: NewEvent
            ) -> Code;
            [87] clEnqueueWriteBufferRect(
                queue: Queue, buffer: Buffer, blocking: Bool, buffer_origin: Triple, host_origin: Triple,
                region: Triple, buffer_row_pitch: Size, buffer_slice_pitch: Size, host_row_pitch: Size,
                host_slice_pitch: Size, ptr: Pointer, num_events: Count, wait_list: Events,
                event: NewEvent
            ) -> Code;
            [88] clEnqueueCopyBufferRect(
                queue: Queue, src_buffer: Buffer, dst_buffer: Buffer, src_origin: Triple,
                dst_origin: Triple, region: Triple, src_row_pitch: Size, src_slice_pitch: Size,
                dst_row_pitch: Size, dst_slice_pitch: Size, num_events: Count, wait_list: Events,
                event: NewEvent
            ) -> Code;
            [89] clCreateSubDevicesEXT(
                device: Device, properties: Words, num_entries: Count, out_devices: NewDevices,
                num_devices: CountOut
            ) -> Code;
            [90] clRetainDeviceEXT(device: Device) -> Code;
            [91] clReleaseDeviceEXT(device: Device) -> Code;
            [92] clCreateEventFromGLsyncKHR(
                context: Context, sync: Pointer, errcode: Status
            ) -> New(Event);
            [93] clCreateSubDevices(
                device: Device, properties: Words, num_devices: Count, out_devices: NewDevices,
                num_devices_ret: CountOut
            ) -> Code;
            [94] clRetainDevice(device: Device) -> Code;
            [95] clReleaseDevice(device: Device) -> Code;
            [96] clCreateImage(
                context: Context, flags: MemoryFlags, image_format: ImageFormat,
                image_desc: ImageDescription, host_ptr: Output, errcode: Status
            ) -> New(Image);
            [97] clCreateProgramWithBuiltInKernels(
                context: Context, num_devices: Count, devices: Devices, kernel_names: Text,
                errcode: Status
            ) -> New(Program);
            [98] clCompileProgram(
                program: Program, num_devices: Count, devices: Devices, options: Text,
                num_input_headers: Count, input_headers: Programs, header_include_names: Words,
                pfn_notify: Callback, user_data: UserData
            ) -> Code;
            [99] clLinkProgram(
                context: Context, num_devices: Count, devices: Devices, options: Text,
                num_input_programs: Count, input_programs: Programs, pfn_notify: Callback,
                user_data: UserData, errcode: Status
            ) -> New(Program);
            [100] clUnloadPlatformCompiler(platform: OptionalPlatform) -> Code;
            [101] clGetKernelArgInfo(
                kernel: Kernel, arg_index: Uint, param_name: Constant, param_value_size: Size,
                param_value: Output, param_value_size_ret: SizeOut
            ) -> Code;
            [102] clEnqueueFillBuffer(
                queue: Queue, buffer: Buffer, pattern: Pointer, pattern_size: Size, offset: Size,
                size: Size, num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [103] clEnqueueFillImage(
                queue: Queue, image: Image, fill_color: Pointer, origin: Triple, region: Triple,
                num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [104] clEnqueueMigrateMemObjects(
                queue: Queue, num_mem_objects: Count, mem_objects: Memories, flags: Bits,
                num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [105] clEnqueueMarkerWithWaitList(
                queue: Queue, num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [106] clEnqueueBarrierWithWaitList(
                queue: Queue, num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [107] clGetExtensionFunctionAddressForPlatform(
                platform: OptionalPlatform, func_name: Text
            ) -> Address;
            [108] clCreateFromGLTexture(
                context: Context, flags: MemoryFlags, target: Uint, miplevel: Int, texture: Uint,
                errcode: Status
            ) -> New(Image);
            [119] clCreateFromEGLImageKHR(
                context: Context, display: Pointer, image: Pointer, flags: MemoryFlags,
                properties: Words, errcode: Status
            ) -> New(Image);
            [120] clEnqueueAcquireEGLObjectsKHR(
                queue: Queue, num_mem_objects: Count, mem_objects: Memories, num_events: Count,
                wait_list: Events, event: NewEvent
            ) -> Code;
            [121] clEnqueueReleaseEGLObjectsKHR(
                queue: Queue, num_mem_objects: Count, mem_objects: Memories, num_events: Count,
                wait_list: Events, event: NewEvent
            ) -> Code;
            [122] clCreateEventFromEGLSyncKHR(
                context: Context, sync: Pointer, display: Pointer, errcode: Status
            ) -> New(Event);
            [123] clCreateCommandQueueWithProperties(
                context: Context, device: Device, properties: Words, errcode: Status
            ) -> New(Queue);
            [124] clCreatePipe(
                context: Context, flags: MemoryFlags, pipe_packet_size: Uint, pipe_max_packets: Uint,
                properties: Words, errcode: Status
            ) -> New(Pipe);
            [125] clGetPipeInfo(
                pipe: Memory, param_name: Constant, param_value_size: Size, param_value: Output,
                param_value_size_ret: SizeOut
            ) -> Code;
            [126] clSVMAlloc(
                context: Context, flags: MemoryFlags, size: Size, alignment: Uint
            ) -> New(Svm);
            [127] clSVMFree(context: Context, svm_pointer: Pointer) -> Nothing;
            [128] clEnqueueSVMFree(
                queue: Queue, num_svm_pointers: Count, svm_pointers: Words, pfn_free_func: Callback,
                user_data: UserData, num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [129] clEnqueueSVMMemcpy(
                queue: Queue, blocking: Bool, dst_ptr: Output, src_ptr: Pointer, size: Size,
                num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [130] clEnqueueSVMMemFill(
                queue: Queue, svm_ptr: Output, pattern: Pointer, pattern_size: Size, size: Size,
                num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [131] clEnqueueSVMMap(
                queue: Queue, blocking: Bool, flags: MapFlags, svm_ptr: Output, size: Size,
                num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [132] clEnqueueSVMUnmap(
                queue: Queue, svm_ptr: Output, num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [133] clCreateSamplerWithProperties(
                context: Context, properties: Words, errcode: Status
            ) -> New(Sampler);
            [134] clSetKernelArgSVMPointer(kernel: Kernel, arg_index: Uint, arg_value: Pointer) -> Code;
            [135] clSetKernelExecInfo(
                kernel: Kernel, param_name: Constant, param_value_size: Size, param_value: Pointer
            ) -> Code;
            [136] clGetKernelSubGroupInfoKHR(
                kernel: Kernel, device: Device, param_name: Constant, input_value_size: Size,
                input_value: Pointer, param_value_size: Size, param_value: Output,
                param_value_size_ret: SizeOut
            ) -> Code;
            [137] clCloneKernel(kernel: Kernel, errcode: Status) -> New(Kernel);
            [138] clCreateProgramWithIL(
                context: Context, il: Pointer, length: Size, errcode: Status
            ) -> New(Program);
            [139] clEnqueueSVMMigrateMem(
                queue: Queue, num_svm_pointers: Count, svm_pointers: Words, sizes: Words, flags: Bits,
                num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [140] clGetDeviceAndHostTimer(
                device: Device, device_timestamp: Output, host_timestamp: Output
            ) -> Code;
            [141] clGetHostTimer(device: Device, host_timestamp: Output) -> Code;
            [142] clGetKernelSubGroupInfo(
                kernel: Kernel, device: OptionalDevice, param_name: Constant, input_value_size: Size,
                input_value: Pointer, param_value_size: Size, param_value: Output,
                param_value_size_ret: SizeOut
            ) -> Code;
            [143] clSetDefaultDeviceCommandQueue(context: Context, device: Device, queue: Queue) -> Code;
            [144] clSetProgramReleaseCallback(
                program: Program, pfn_notify: Callback, user_data: UserData
            ) -> Code;
            [145] clSetProgramSpecializationConstant(
                program: Program, spec_id: Uint, spec_size: Size, spec_value: Pointer
            ) -> Code;
            [146] clCreateBufferWithProperties(
                context: Context, properties: Words, flags: MemoryFlags, size: Size, host_ptr: Output,
                errcode: Status
            ) -> New(Buffer);
            [147] clCreateImageWithProperties(
                context: Context, properties: Words, flags: MemoryFlags, image_format: ImageFormat,
                image_desc: ImageDescription, host_ptr: Output, errcode: Status
            ) -> New(Image);
            [148] clSetContextDestructorCallback(
                context: Context, pfn_notify: Callback, user_data: UserData
            ) -> Code;
            [149] clGetKernelSuggestedLocalWorkSize(
                queue: Queue, kernel: Kernel, work_dim: Dimensions, global_work_offset: WorkSizes,
                global_work_size: WorkSizes, suggested_local_work_size: SizeOut
            ) -> Code;
            [] clCreateCommandQueueWithPropertiesKHR(
                context: Context, device: Device, properties: Words, errcode: Status
            ) -> New(Queue);
            [] clCreateProgramWithILKHR(
                context: Context, il: Pointer, length: Size, errcode: Status
            ) -> New(Program);
            [] clGetKernelSuggestedLocalWorkSizeKHR(
                queue: Queue, kernel: Kernel, work_dim: Dimensions, global_work_offset: WorkSizes,
                global_work_size: WorkSizes, suggested_local_work_size: SizeOut
            ) -> Code;
            [] clEnqueueMigrateMemObjectEXT(
                queue: Queue, num_mem_objects: Count, mem_objects: Memories, flags: Bits, num_events: Count,
                wait_list: Events, event: NewEvent
            ) -> Code;
            // cl_ext_buffer_device_address
            [] clSetKernelArgDevicePointerEXT(kernel: Kernel, arg_index: Uint, arg_value: Pointer) -> Code;
            // cl_intel_create_buffer_with_properties
            [] clCreateBufferWithPropertiesINTEL(
                context: Context, properties: Words, flags: MemoryFlags, size: Size, host_ptr: Output,
                errcode: Status
            ) -> New(Buffer);
            // cl_intel_unified_shared_memory
            [] clHostMemAllocINTEL(
                context: Context, properties: Words, size: Size, alignment: Uint, errcode: Status
            ) -> New(Svm);
            [] clDeviceMemAllocINTEL(
                context: Context, device: Device, properties: Words, size: Size, alignment: Uint,
                errcode: Status
            ) -> New(Svm);
            [] clSharedMemAllocINTEL(
                context: Context, device: OptionalDevice, properties: Words, size: Size, alignment: Uint,
                errcode: Status
            ) -> New(Svm);
            [] clMemFreeINTEL(context: Context, ptr: Pointer) -> Code;
            [] clMemBlockingFreeINTEL(context: Context, ptr: Pointer) -> Code;
            [] clGetMemAllocInfoINTEL(
                context: Context, ptr: Pointer, param_name: Constant, param_value_size: Size,
                param_value: Output, param_value_size_ret: SizeOut
            ) -> Code;
            [] clSetKernelArgMemPointerINTEL(kernel: Kernel, arg_index: Uint, arg_value: Pointer) -> Code;
            [] clEnqueueMemFillINTEL(
                queue: Queue, dst_ptr: Output, pattern: Pointer, pattern_size: Size, size: Size,
                num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [] clEnqueueMemsetINTEL(
                queue: Queue, dst_ptr: Output, value: Int, size: Size, num_events: Count,
                wait_list: Events, event: NewEvent
            ) -> Code;
            [] clEnqueueMemcpyINTEL(
                queue: Queue, blocking: Bool, dst_ptr: Output, src_ptr: Pointer, size: Size,
                num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [] clEnqueueMemAdviseINTEL(
                queue: Queue, ptr: Pointer, size: Size, advice: Uint, num_events: Count, wait_list: Events,
                event: NewEvent
            ) -> Code;
            [] clEnqueueMigrateMemINTEL(
                queue: Queue, ptr: Pointer, size: Size, flags: Bits, num_events: Count, wait_list: Events,
                event: NewEvent
            ) -> Code;
            // cl_khr_semaphore, cl_khr_external_semaphore and cl_khr_external_memory
            [] clCreateSemaphoreWithPropertiesKHR(
                context: Context, properties: Words, errcode: Status
            ) -> New(Semaphore);
            [] clRetainSemaphoreKHR(semaphore: Semaphore) -> Code;
            [] clReleaseSemaphoreKHR(semaphore: Semaphore) -> Code;
            [] clGetSemaphoreInfoKHR(
                semaphore: Semaphore, param_name: Constant, param_value_size: Size, param_value: Output,
                param_value_size_ret: SizeOut
            ) -> Code;
            [] clEnqueueWaitSemaphoresKHR(
                queue: Queue, num_semaphores: Count, semaphores: Semaphores, payloads: Words,
                num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [] clEnqueueSignalSemaphoresKHR(
                queue: Queue, num_semaphores: Count, semaphores: Semaphores, payloads: Words,
                num_events: Count, wait_list: Events, event: NewEvent
            ) -> Code;
            [] clGetSemaphoreHandleForTypeKHR(
                semaphore: Semaphore, device: OptionalDevice, handle_type: Constant, handle_size: Size,
                handle_ptr: Output, handle_size_ret: SizeOut
            ) -> Code;
            [] clReImportSemaphoreSyncFdKHR(semaphore: Semaphore, properties: Words, fd: Int) -> Code;
            [] clEnqueueAcquireExternalMemObjectsKHR(
                queue: Queue, num_mem_objects: Count, mem_objects: Memories, num_events: Count,
                wait_list: Events, event: NewEvent
            ) -> Code;
            [] clEnqueueReleaseExternalMemObjectsKHR(
                queue: Queue, num_mem_objects: Count, mem_objects: Memories, num_events: Count,
                wait_list: Events, event: NewEvent
            ) -> Code;
            // cl_khr_command_buffer. A command's parameters have the names of its `clEnqueue` twin's.
            [] clCreateCommandBufferKHR(
                num_queues: Count, queues: Queues, properties: Words, errcode: Status
            ) -> New(CommandBuffer);
            [] clRetainCommandBufferKHR(command_buffer: CommandBuffer) -> Code;
            [] clReleaseCommandBufferKHR(command_buffer: CommandBuffer) -> Code;
            [] clFinalizeCommandBufferKHR(command_buffer: CommandBuffer) -> Code;
            [] clGetCommandBufferInfoKHR(
                command_buffer: CommandBuffer, param_name: Constant, param_value_size: Size,
                param_value: Output, param_value_size_ret: SizeOut
            ) -> Code;
            [] clEnqueueCommandBufferKHR(
                num_queues: Count, queues: Queues, command_buffer: CommandBuffer, num_events: Count,
                wait_list: Events, event: NewEvent
            ) -> Code;
            [] clCommandBarrierWithWaitListKHR(
                command_buffer: CommandBuffer, queue: OptionalQueue, properties: Words,
                num_sync_points: Count, sync_points: Pointer, sync_point: CountOut, mutable_handle: SizeOut
            ) -> Code;
            [] clCommandCopyBufferKHR(
                command_buffer: CommandBuffer, queue: OptionalQueue, properties: Words, src_buffer: Buffer,
                dst_buffer: Buffer, src_offset: Size, dst_offset: Size, size: Size, num_sync_points: Count,
                sync_points: Pointer, sync_point: CountOut, mutable_handle: SizeOut
            ) -> Code;
            [] clCommandCopyBufferRectKHR(
                command_buffer: CommandBuffer, queue: OptionalQueue, properties: Words, src_buffer: Buffer,
                dst_buffer: Buffer, src_origin: Triple, dst_origin: Triple, region: Triple,
                src_row_pitch: Size, src_slice_pitch: Size, dst_row_pitch: Size, dst_slice_pitch: Size,
                num_sync_points: Count, sync_points: Pointer, sync_point: CountOut, mutable_handle: SizeOut
            ) -> Code;
            [] clCommandCopyBufferToImageKHR(
                command_buffer: CommandBuffer, queue: OptionalQueue, properties: Words, src_buffer: Buffer,
                dst_image: Image, src_offset: Size, dst_origin: Triple, region: Triple,
                num_sync_points: Count, sync_points: Pointer, sync_point: CountOut, mutable_handle: SizeOut
            ) -> Code;
            [] clCommandCopyImageKHR(
                command_buffer: CommandBuffer, queue: OptionalQueue, properties: Words, src_image: Image,
                dst_image: Image, src_origin: Triple, dst_origin: Triple, region: Triple,
                num_sync_points: Count, sync_points: Pointer, sync_point: CountOut, mutable_handle: SizeOut
            ) -> Code;
            [] clCommandCopyImageToBufferKHR(
                command_buffer: CommandBuffer, queue: OptionalQueue, properties: Words, src_image: Image,
                dst_buffer: Buffer, src_origin: Triple, region: Triple, dst_offset: Size,
                num_sync_points: Count, sync_points: Pointer, sync_point: CountOut, mutable_handle: SizeOut
            ) -> Code;
            [] clCommandFillBufferKHR(
                command_buffer: CommandBuffer, queue: OptionalQueue, properties: Words, buffer: Buffer,
                pattern: Pointer, pattern_size: Size, offset: Size, size: Size, num_sync_points: Count,
                sync_points: Pointer, sync_point: CountOut, mutable_handle: SizeOut
            ) -> Code;
            [] clCommandFillImageKHR(
                command_buffer: CommandBuffer, queue: OptionalQueue, properties: Words, image: Image,
                fill_color: Pointer, origin: Triple, region: Triple, num_sync_points: Count,
                sync_points: Pointer, sync_point: CountOut, mutable_handle: SizeOut
            ) -> Code;
            [] clCommandNDRangeKernelKHR(
                command_buffer: CommandBuffer, queue: OptionalQueue, properties: Words, kernel: Kernel,
                work_dim: Dimensions, global_work_offset: WorkSizes, global_work_size: WorkSizes,
                local_work_size: WorkSizes, num_sync_points: Count, sync_points: Pointer,
                sync_point: CountOut, mutable_handle: SizeOut
            ) -> Code;
            [] clCommandSVMMemcpyKHR(
                command_buffer: CommandBuffer, queue: OptionalQueue, properties: Words, dst_ptr: Output,
                src_ptr: Pointer, size: Size, num_sync_points: Count, sync_points: Pointer,
                sync_point: CountOut, mutable_handle: SizeOut
            ) -> Code;
            [] clCommandSVMMemFillKHR(
                command_buffer: CommandBuffer, queue: OptionalQueue, properties: Words, svm_ptr: Output,
                pattern: Pointer, pattern_size: Size, size: Size, num_sync_points: Count,
                sync_points: Pointer, sync_point: CountOut, mutable_handle: SizeOut
            ) -> Code;
            [] clRemapCommandBufferKHR(
                command_buffer: CommandBuffer, automatic: Bool, num_queues: Count, queues: Queues,
                num_handles: Count, handles: Words, handles_ret: SizeOut, errcode: Status
            ) -> New(CommandBuffer);
            // `num_configs` is a whole word, since it was a pointer before version 0.9.2 of mutable dispatch.
            [] clUpdateMutableCommandsKHR(
                command_buffer: CommandBuffer, num_configs: Size, config_types: Pointer, configs: Words
            ) -> Code;
        }
    };
}
