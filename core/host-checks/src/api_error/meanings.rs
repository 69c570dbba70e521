//! What each error code means in general, for a failure whose cause is not established.

use opencl_sys as cl;

macro_rules! meanings {
    ($($code:ident $text:literal)*) => { &[$((cl::$code, $text)),*] };
}

const MEANINGS: &[(i32, &str)] = meanings! {
    CL_DEVICE_NOT_FOUND "no device is of the type asked for"
    CL_DEVICE_NOT_AVAILABLE "the device is there but cannot be used now"
    CL_COMPILER_NOT_AVAILABLE "the driver has no compiler for this device"
    CL_MEM_OBJECT_ALLOCATION_FAILURE "the device has no room for a memory object, perhaps at its first use"
    CL_OUT_OF_RESOURCES "the device ran short of something, or that an earlier kernel faulted"
    CL_OUT_OF_HOST_MEMORY "the driver could not allocate memory on the host"
    CL_PROFILING_INFO_NOT_AVAILABLE "the event has no times, or has none yet"
    CL_MEM_COPY_OVERLAP "source and destination overlap"
    CL_IMAGE_FORMAT_MISMATCH "two images differ in format"
    CL_IMAGE_FORMAT_NOT_SUPPORTED "the device lacks this image format"
    CL_BUILD_PROGRAM_FAILURE "a program did not build"
    CL_MAP_FAILURE "the region could not be mapped into the host's memory"
    CL_MISALIGNED_SUB_BUFFER_OFFSET "a sub-buffer does not start at a multiple of the device's alignment"
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST "a command that it waited for has failed"
    CL_COMPILE_PROGRAM_FAILURE "a program did not compile"
    CL_LINKER_NOT_AVAILABLE "the driver has no linker for this device"
    CL_LINK_PROGRAM_FAILURE "programs did not link"
    CL_DEVICE_PARTITION_FAILED "the device cannot be divided further in this way"
    CL_KERNEL_ARG_INFO_NOT_AVAILABLE "the program was not built from source with -cl-kernel-arg-info"
    CL_INVALID_VALUE "an argument is out of range, or does not go with the others"
    CL_INVALID_DEVICE_TYPE "the device type is none that the driver knows"
    CL_INVALID_PLATFORM "the platform is not valid, or that none could be chosen"
    CL_INVALID_DEVICE "a device is not valid, or does not belong to the other objects"
    CL_INVALID_CONTEXT "the context is not valid, or that objects belong to different contexts"
    CL_INVALID_QUEUE_PROPERTIES "the device lacks one of the queue's properties"
    CL_INVALID_COMMAND_QUEUE "the queue is not valid; some drivers also give it after a kernel has faulted"
    CL_INVALID_HOST_PTR "the host pointer does not go with the flags"
    CL_INVALID_MEM_OBJECT "a memory object is not valid, or is not of the kind needed"
    CL_INVALID_IMAGE_FORMAT_DESCRIPTOR "the image format is not valid"
    CL_INVALID_IMAGE_SIZE "the device does not support an image of this size"
    CL_INVALID_SAMPLER "a sampler is not valid"
    CL_INVALID_BINARY "the binary is damaged, or is for another device or driver version"
    CL_INVALID_BUILD_OPTIONS "the driver does not take one of the build options"
    CL_INVALID_PROGRAM "the program is not valid"
    CL_INVALID_PROGRAM_EXECUTABLE "the program has not been built for the device"
    CL_INVALID_KERNEL_NAME "the program has no kernel of this name"
    CL_INVALID_KERNEL_DEFINITION "the kernel's parameters differ from one device's build to another's"
    CL_INVALID_KERNEL "the kernel is not valid"
    CL_INVALID_ARG_INDEX "the kernel has no such parameter"
    CL_INVALID_ARG_VALUE "the value does not suit the kernel's parameter"
    CL_INVALID_ARG_SIZE "the size is not that of the kernel's parameter"
    CL_INVALID_KERNEL_ARGS "one of the kernel's arguments is not set"
    CL_INVALID_WORK_DIMENSION "the device does not have this many dimensions"
    CL_INVALID_WORK_GROUP_SIZE "the local size does not suit the global size, the kernel or the device"
    CL_INVALID_WORK_ITEM_SIZE "a local size is over the device's limit for its dimension"
    CL_INVALID_GLOBAL_OFFSET "the device cannot take this global offset"
    CL_INVALID_EVENT_WAIT_LIST "the wait list does not match its length, or holds what is no event"
    CL_INVALID_EVENT "an event is not valid, or is not of the kind needed"
    CL_INVALID_OPERATION "the driver lacks this feature, or that an object's state does not allow the call"
    CL_INVALID_GL_OBJECT "the OpenGL object is not valid, has no storage, or is not of the kind needed"
    CL_INVALID_BUFFER_SIZE "the size is 0 or more than the device can allocate"
    CL_INVALID_MIP_LEVEL "the image has no such mipmap level"
    CL_INVALID_GLOBAL_WORK_SIZE "a global size is 0 or more than the device can count"
    CL_INVALID_PROPERTY "a property is unknown, is repeated or has a wrong value"
    CL_INVALID_IMAGE_DESCRIPTOR "the image's description is not valid"
    CL_INVALID_COMPILER_OPTIONS "the driver does not take one of the compiler options"
    CL_INVALID_LINKER_OPTIONS "the driver does not take one of the linker options"
    CL_INVALID_DEVICE_PARTITION_COUNT "the device does not have so many sub-devices or compute units"
    CL_INVALID_PIPE_SIZE "the pipe's packet size or number of packets is 0 or over the device's limit"
    CL_INVALID_DEVICE_QUEUE "the argument is no queue on the device"
    CL_INVALID_SPEC_ID "the program has no such specialization constant"
    CL_MAX_SIZE_RESTRICTION_EXCEEDED "an argument is larger than the kernel allows"
    CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR "the OpenGL context is not valid, or is not this device's"
    CL_PLATFORM_NOT_FOUND_KHR "the loader found no OpenCL driver"
    CL_INVALID_COMMAND_BUFFER_KHR "the command buffer is not valid"
    CL_INVALID_SYNC_POINT_WAIT_LIST_KHR "a sync point is not the command buffer's, or the list does not go with its count"
    CL_INCOMPATIBLE_COMMAND_QUEUE_KHR "the queue's device or properties do not suit the command buffer"
    CL_INVALID_MUTABLE_COMMAND_KHR "the command is not a mutable one of this command buffer"
    CL_INVALID_SEMAPHORE_KHR "the semaphore is not valid"
};

pub fn of(code: i32) -> Option<&'static str> {
    MEANINGS.iter().find(|(known, _)| *known == code).map(|(_, text)| *text)
}

/// Whether a code only tells that something is not there.
pub fn is_probing(code: i32) -> bool {
    matches!(
        code,
        cl::CL_DEVICE_NOT_FOUND
            | cl::CL_PLATFORM_NOT_FOUND_KHR
            | cl::CL_KERNEL_ARG_INFO_NOT_AVAILABLE
            | cl::CL_PROFILING_INFO_NOT_AVAILABLE
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_error_has_a_meaning() {
        for (code, name) in &clgdb_api::names::ERRORS[1..] {
            assert!(super::of(*code).is_some(), "{name}");
        }
    }
}
