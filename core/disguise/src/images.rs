//! Refuses the images that a disguised device does not have.

use clgdb_api::{Args, Entry};
use clgdb_model::finding::{Finding, Kind, Severity};
use clgdb_model::program::Access;
use clgdb_objects::{Call, Phase, Sampler, Stage};
use opencl_sys as cl;

fn needs_images(entry: Entry) -> bool {
    let is_about_images = entry.name().contains("Image") || entry.name().contains("Texture");
    is_about_images && entry != Entry::clGetSupportedImageFormats
}

pub fn disabled_stage() -> Stage {
    Stage::new(
        Phase::Disguise,
        |entry, config| config.settings.disable_image && needs_images(entry),
        |call| refuse(call, "the device has no images, since disable_image is set"),
    )
}

pub fn embedded_stage() -> Stage {
    Stage::new(
        Phase::Disguise,
        |entry, config| {
            let is_launch = matches!(entry, Entry::clEnqueueNDRangeKernel | Entry::clEnqueueTask);
            config.settings.embedded && (is_launch || entry.name().contains("Image") || needs_images(entry))
        },
        |call| match *call.args() {
            Args::clGetSupportedImageFormats { image_type, num_image_formats, .. } => {
                if image_type as u32 == cl::CL_MEM_OBJECT_IMAGE3D && call.succeeds() {
                    num_image_formats.set(0);
                }
            }
            _ if makes_volume(call) => refuse(call, "the device has no 3D images, since embedded is set"),
            _ => warn_of_linear_filter(call),
        },
    )
}

fn refuse(call: &mut Call, reason: &str) {
    if !call.config.checks(Kind::ApiError) {
        return call.finish_with(cl::CL_INVALID_OPERATION);
    }
    let message = format!("{} failed with CL_INVALID_OPERATION: {reason}", call.entry());
    call.refuse(cl::CL_INVALID_OPERATION, Finding::new(Kind::ApiError, message));
}

fn makes_volume(call: &Call) -> bool {
    const GL_TEXTURE_3D: usize = 0x806f;
    match *call.args() {
        Args::clCreateImage { image_desc, .. } | Args::clCreateImageWithProperties { image_desc, .. } => {
            image_desc.get().is_some_and(|image| image.image_type == cl::CL_MEM_OBJECT_IMAGE3D)
        }
        Args::clCreateFromGLTexture { target, .. } => target == GL_TEXTURE_3D,
        _ => matches!(call.entry(), Entry::clCreateImage3D | Entry::clCreateFromGLTexture3D),
    }
}

/// Which sampler reads which image is not known, so this speaks only when every pair is at fault.
fn warn_of_linear_filter(call: &mut Call) {
    let Some(kernel) = call.launched_kernel() else { return };
    let (name, uses) = (kernel.name(), kernel.uses(&call.process.allocations));
    let samplers =
        kernel.arguments().into_iter().filter_map(|argument| argument.live().and_then(Sampler::info));
    let mut linear: Vec<bool> = samplers.map(|sampler| sampler.filter_mode == cl::CL_FILTER_LINEAR).collect();
    let read = uses.iter().filter(|used| used.reads && used.object.kernel_access() != Access::WriteOnly);
    let images: Vec<_> =
        read.filter_map(|used| Some((used.object.id(), used.object.image_layout()?))).collect();
    let is_float = |channel_type| [cl::CL_FLOAT, cl::CL_HALF_FLOAT].contains(&channel_type);
    if images.is_empty() || !images.iter().all(|(_, layout)| is_float(layout.channel_type)) {
        return;
    }
    let text = kernel.program().and_then(|program| program.shown_text());
    let source = text.map(|text| text.joined()).unwrap_or_default();
    linear.extend(source.contains("CLK_FILTER_LINEAR").then_some(true));
    linear.extend(source.contains("CLK_FILTER_NEAREST").then_some(false));
    if !linear.is_empty() && !linear.contains(&false) && call.succeeds() {
        let message = format!(
            "kernel {} has a CL_FILTER_LINEAR sampler for {}, whose channels are floats; \
             the embedded profile does not support that",
            name, images[0].0
        );
        call.report(Finding { severity: Severity::Warning, ..Finding::new(Kind::ApiError, message) });
    }
}
