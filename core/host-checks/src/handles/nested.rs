//! Handles that stand inside a list of properties or an image's description.

use clgdb_api::roles::Wanted;
use clgdb_api::{Args, Entry, Handle};
use clgdb_model::object::ObjectKind;
use clgdb_objects::{Call, Phase, Stage};
use opencl_sys as cl;

use super::Fault;

pub fn stage() -> Stage {
    Stage::new(
        Phase::Validate,
        |entry, _| {
            use Entry::*;
            [
                clCreateContext,
                clCreateContextFromType,
                clGetGLContextInfoKHR,
                clCreateImage,
                clCreateImageWithProperties,
            ]
            .contains(&entry)
        },
        |call| match *call.args() {
            Args::clCreateContext { properties, .. }
            | Args::clCreateContextFromType { properties, .. }
            | Args::clGetGLContextInfoKHR { properties, .. } => {
                let platform =
                    properties.properties().find(|(name, _)| *name == cl::CL_CONTEXT_PLATFORM as usize);
                let (handle, wanted) =
                    (Handle(platform.unwrap_or_default().1), Wanted::Only(ObjectKind::Platform));
                examine(call, "CL_CONTEXT_PLATFORM", handle, wanted, cl::CL_INVALID_PLATFORM);
            }
            Args::clCreateImage { image_desc, .. } | Args::clCreateImageWithProperties { image_desc, .. } => {
                // Other types of image have no use for the field, and drivers may ignore it.
                let types = [cl::CL_MEM_OBJECT_IMAGE1D_BUFFER, cl::CL_MEM_OBJECT_IMAGE2D];
                if let Some(image) = image_desc.get().filter(|image| types.contains(&image.image_type)) {
                    let handle = Handle(image.buffer as usize);
                    examine(
                        call,
                        "image_desc->buffer",
                        handle,
                        Wanted::Memory,
                        cl::CL_INVALID_IMAGE_DESCRIPTOR,
                    );
                }
            }
            _ => {}
        },
    )
}

fn examine(call: &mut Call, place: &str, handle: Handle, wanted: Wanted, code: i32) {
    if !handle.is_null()
        && let Some(fault) = Fault::of(call, handle, wanted).filter(|fault| call.config.checks(fault.kind()))
    {
        call.refuse(code, fault.finding(call, &format!("{place} of {}", call.entry())));
    }
}
