//! Refuses a call whose handles are wrong, or that breaks one of the rules which the host checks explain.

use clgdb_api::{Args, Entry, Handle};
use clgdb_rules::{Facts, Inquiry, MemoryFacts};
use opencl_sys as cl;

use crate::memory::Memory;
use crate::platform::platform;
use crate::reply::{Refusal, require};
use crate::{device, handles, image};

struct Call<'a>(Args<'a>);

impl Facts for Call<'_> {
    fn arguments(&self) -> Args<'_> {
        self.0
    }

    fn gives(&self, code: i32) -> bool {
        match code {
            cl::CL_INVALID_PLATFORM => false,
            // A size of 0 is an error only in a map, and before OpenCL 2.1.
            cl::CL_INVALID_VALUE if self.0.word("size") == Some(0) => platform().device.version < 210,
            _ => true,
        }
    }

    fn memory_facts(&self, handle: Handle) -> Option<MemoryFacts> {
        handles::find::<Memory>(handle).map(|memory| memory.facts())
    }

    fn device_handles(&self) -> Vec<Handle> {
        vec![device::handle()]
    }

    fn device_name(&self, _: Handle) -> Option<String> {
        Some(platform().device.name.clone())
    }

    fn device_number(&self, _: Handle, query: u32) -> Option<u64> {
        Some(device::limit(query))
    }

    fn image_formats(&self, flags: u64, image_type: u32) -> Option<Vec<[u32; 2]>> {
        image::formats(flags, image_type)
    }
}

pub fn check(args: &Args) -> Result<(), Refusal> {
    let (entry, mut context) = (args.entry(), Handle::NULL);
    let mut is_one_context = true;
    for used in args.handles() {
        let found = handles::describe(used.handle).filter(|(id, _)| used.wanted.accepts(id.kind));
        let (_, own) = found.ok_or(used.error_code(entry))?;
        context = if context.is_null() { own } else { context };
        is_one_context &= own.is_null() || own == context;
    }
    require(is_one_context, cl::CL_INVALID_CONTEXT)?;
    require(since(entry) <= platform().device.version, cl::CL_INVALID_OPERATION)?;
    let call = Call(*args);
    let mut inquiry = Inquiry::new(&call);
    clgdb_rules::common::examine(&mut inquiry);
    // A device without images has no formats, and may say so.
    if entry != Entry::clGetSupportedImageFormats {
        clgdb_rules::examine(&mut inquiry);
    }
    match inquiry.reasons.into_iter().find(|reason| !reason.is_probing) {
        Some(broken) => Err(Refusal { code: broken.code, reason: Some(broken.text) }),
        None => Ok(()),
    }
}

/// The first version of OpenCL that has an entry point, if that is after 1.2.
fn since(entry: Entry) -> u32 {
    use Entry::*;
    match entry {
        clCreateCommandQueueWithProperties | clCreateSamplerWithProperties | clSetKernelExecInfo => 200,
        clCloneKernel
        | clGetDeviceAndHostTimer
        | clGetHostTimer
        | clGetKernelSubGroupInfo
        | clEnqueueSVMMigrateMem => 210,
        clCreateBufferWithProperties | clCreateImageWithProperties | clSetContextDestructorCallback => 300,
        _ => 0,
    }
}
