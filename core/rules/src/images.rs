//! The rules for images and samplers.

use clgdb_api::names::constant_name;
use clgdb_api::{Args, Entry, Handle, Ptr};
use clgdb_model::launch::{ImageLayout, Sampler};
use clgdb_model::pixel::PixelFormat;
use opencl_sys as cl;

use crate::facts::Facts;
use crate::inquiry::Inquiry;
use crate::rule;
use crate::{buffers, contexts};

/// What the calls that make an image have in common.
struct Description {
    kind: u32,
    /// Width, height, depth and array size.
    sizes: [usize; 4],
    row_pitch: usize,
    storage: Handle,
}

pub fn examine(inquiry: &mut Inquiry<impl Facts>) {
    let entry = inquiry.entry();
    if entry.name().contains("Image") || entry.name().starts_with("clCreateSampler") {
        let lacks_images = inquiry.limit(cl::CL_DEVICE_IMAGE_SUPPORT) == Some(0);
        rule!(inquiry, lacks_images, CL_INVALID_OPERATION, "the device has no image support");
        if lacks_images {
            return;
        }
    }
    match inquiry.args() {
        Args::clCreateImage { image_desc, .. } | Args::clCreateImageWithProperties { image_desc, .. } => {
            described(inquiry, image_desc);
        }
        Args::clCreateImage2D { .. } => create_in_old_way(inquiry, cl::CL_MEM_OBJECT_IMAGE2D),
        Args::clCreateImage3D { .. } => create_in_old_way(inquiry, cl::CL_MEM_OBJECT_IMAGE3D),
        Args::clEnqueueReadImage { image, .. }
        | Args::clEnqueueWriteImage { image, .. }
        | Args::clEnqueueFillImage { image, .. }
        | Args::clEnqueueMapImage { image, .. } => {
            inside(inquiry, image, "origin");
            host_side(inquiry, image);
        }
        Args::clEnqueueCopyImage { src_image, dst_image, .. } => copy(inquiry, src_image, dst_image),
        Args::clEnqueueCopyImageToBuffer { src_image, dst_buffer, dst_offset, .. } => {
            inside(inquiry, src_image, "src_origin");
            buffer_side(inquiry, src_image, dst_buffer, ("dst_offset", dst_offset));
        }
        Args::clEnqueueCopyBufferToImage { src_buffer, dst_image, src_offset, .. } => {
            inside(inquiry, dst_image, "dst_origin");
            buffer_side(inquiry, dst_image, src_buffer, ("src_offset", src_offset));
        }
        Args::clCreateSampler { normalized_coords, addressing_mode, filter_mode, .. } => {
            sampler(inquiry, normalized_coords != 0, addressing_mode as u32, filter_mode as u32);
        }
        Args::clCreateSamplerWithProperties { properties, .. } => sampler_properties(inquiry, properties),
        _ => {}
    }
}

fn described(inquiry: &mut Inquiry<impl Facts>, image: Ptr<cl::cl_image_desc>) {
    rule!(inquiry, image.is_null(), CL_INVALID_IMAGE_DESCRIPTOR, "image_desc is NULL");
    let Some(image) = image.get() else { return };
    let description = Description {
        kind: image.image_type,
        sizes: [image.image_width, image.image_height, image.image_depth, image.image_array_size],
        row_pitch: image.image_row_pitch,
        storage: Handle(image.buffer as usize),
    };
    create(inquiry, &description);
    let (levels, samples) = (image.num_mip_levels, image.num_samples);
    let is_refused = (levels, samples) != (0, 0) && inquiry.gave(cl::CL_INVALID_IMAGE_DESCRIPTOR);
    rule!(
        inquiry,
        is_refused,
        CL_INVALID_IMAGE_DESCRIPTOR,
        "num_mip_levels is {levels} and num_samples is {samples}, but core OpenCL needs both to be 0"
    );
}

fn create_in_old_way(inquiry: &mut Inquiry<impl Facts>, kind: u32) {
    let word = |name| inquiry.word(name).unwrap_or(0);
    let sizes = ["image_width", "image_height", "image_depth", ""].map(word);
    create(inquiry, &Description { kind, sizes, row_pitch: word("image_row_pitch"), storage: Handle::NULL });
}

fn create(inquiry: &mut Inquiry<impl Facts>, image: &Description) {
    let word = |name| inquiry.word(name).unwrap_or(0);
    // SAFETY: the parameters' names say what the words are.
    let (flags, host_ptr, format) =
        unsafe { (word("flags"), Ptr::at(word("host_ptr")), Ptr::<[u32; 2]>::at(word("image_format"))) };
    let storage = inquiry.call.memory_facts(image.storage);
    match storage {
        Some(storage) => buffers::inherited_flags(inquiry, flags as u64, storage),
        None => buffers::memory_flags(inquiry, flags as u64, host_ptr),
    }
    dimensions(inquiry, image);
    rule!(inquiry, format.is_null(), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "image_format is NULL");
    let Some(format) = format.get() else { return };
    supported(inquiry, flags, image.kind, format);
    let (pitch, has_memory) = (image.row_pitch, !host_ptr.is_null() || !image.storage.is_null());
    rule!(
        inquiry,
        pitch != 0 && !has_memory,
        CL_INVALID_IMAGE_DESCRIPTOR,
        "image_row_pitch is {pitch}, but must be 0 when host_ptr is NULL"
    );
    let Some(pixel) = pixel_size(format) else { return };
    let row = image.sizes[0].saturating_mul(pixel);
    rule!(
        inquiry,
        pitch != 0 && pitch < row,
        CL_INVALID_IMAGE_DESCRIPTOR,
        "image_row_pitch {pitch} is less than a row's {row} bytes"
    );
    rule!(
        inquiry,
        !pitch.is_multiple_of(pixel),
        CL_INVALID_IMAGE_DESCRIPTOR,
        "image_row_pitch {pitch} is not a multiple of a pixel's {pixel} bytes"
    );
    if let Some(buffer) = storage.filter(|storage| storage.is_buffer) {
        let rows = if image.kind == cl::CL_MEM_OBJECT_IMAGE2D { image.sizes[1] } else { 1 };
        let (needed, length) = (row.max(pitch).saturating_mul(rows), buffer.size);
        rule!(
            inquiry,
            needed as u64 > length,
            CL_INVALID_IMAGE_DESCRIPTOR,
            "the image needs {needed} bytes, but {} has {length}",
            buffer.id
        );
    }
}

fn dimensions(inquiry: &mut Inquiry<impl Facts>, image: &Description) {
    const WIDTH: u32 = cl::CL_DEVICE_IMAGE2D_MAX_WIDTH;
    const HEIGHT: u32 = cl::CL_DEVICE_IMAGE2D_MAX_HEIGHT;
    const LAYERS: u32 = cl::CL_DEVICE_IMAGE_MAX_ARRAY_SIZE;
    let limits = match image.kind {
        cl::CL_MEM_OBJECT_IMAGE1D => [WIDTH, 0, 0, 0],
        cl::CL_MEM_OBJECT_IMAGE1D_BUFFER => [cl::CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, 0, 0, 0],
        cl::CL_MEM_OBJECT_IMAGE1D_ARRAY => [WIDTH, 0, 0, LAYERS],
        cl::CL_MEM_OBJECT_IMAGE2D => [WIDTH, HEIGHT, 0, 0],
        cl::CL_MEM_OBJECT_IMAGE2D_ARRAY => [WIDTH, HEIGHT, 0, LAYERS],
        cl::CL_MEM_OBJECT_IMAGE3D => [
            cl::CL_DEVICE_IMAGE3D_MAX_WIDTH,
            cl::CL_DEVICE_IMAGE3D_MAX_HEIGHT,
            cl::CL_DEVICE_IMAGE3D_MAX_DEPTH,
            0,
        ],
        other => {
            rule!(
                inquiry,
                true,
                CL_INVALID_IMAGE_DESCRIPTOR,
                "image_type is {}, which is no type of image",
                constant_name(other)
            );
            return;
        }
    };
    let names = ["image_width", "image_height", "image_depth", "image_array_size"];
    for ((name, size), limit) in
        names.into_iter().zip(image.sizes).zip(limits).filter(|(_, limit)| *limit != 0)
    {
        rule!(inquiry, size == 0, CL_INVALID_IMAGE_SIZE, "{name} is 0");
        let most = inquiry.limit(limit).unwrap_or(u64::MAX);
        rule!(
            inquiry,
            size as u64 > most,
            CL_INVALID_IMAGE_SIZE,
            "{name} {size} is over the device's {} of {most}",
            constant_name(limit)
        );
    }
    let lacks_buffer = image.kind == cl::CL_MEM_OBJECT_IMAGE1D_BUFFER && image.storage.is_null();
    rule!(
        inquiry,
        lacks_buffer,
        CL_INVALID_IMAGE_DESCRIPTOR,
        "a 1D buffer image needs a buffer, but image_desc->buffer is NULL"
    );
    let is_flat = inquiry.entry() == Entry::clCreateImage3D && image.sizes[2] == 1;
    rule!(inquiry, is_flat, CL_INVALID_IMAGE_SIZE, "image_depth is 1, but this call needs at least 2");
}

/// `None` for an order with an unused channel, such as `CL_RGx`.
pub fn pixel_size([order, channel_type]: [u32; 2]) -> Option<usize> {
    let format =
        PixelFormat::new(order, channel_type).ok().filter(|_| !constant_name(order).ends_with('x'))?;
    let bits: u32 = (0..format.components().len()).map(|index| format.channel_bits(index)).sum();
    Some(bits.div_ceil(8) as usize)
}

fn format_name(format: [u32; 2]) -> String {
    format!("{{{}, {}}}", constant_name(format[0]), constant_name(format[1]))
}

fn supported(inquiry: &mut Inquiry<impl Facts>, flags: usize, image_type: u32, format: [u32; 2]) {
    let offered = inquiry.call.image_formats(flags as u64, image_type);
    let is_lacking = offered.is_some_and(|formats| !formats.contains(&format));
    let name = format_name(format);
    let is_unknown = is_lacking && PixelFormat::new(format[0], format[1]).is_err();
    rule!(
        inquiry,
        is_unknown,
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "{name} is no valid pair of a channel order and a channel type"
    );
    rule!(
        inquiry,
        is_lacking && (!is_unknown || inquiry.gave(cl::CL_IMAGE_FORMAT_NOT_SUPPORTED)),
        CL_IMAGE_FORMAT_NOT_SUPPORTED,
        "the device does not offer format {name} for {} with these flags",
        constant_name(image_type)
    )
    .help("clGetSupportedImageFormats lists those that it offers");
}

fn layout(inquiry: &Inquiry<impl Facts>, image: Handle) -> Option<ImageLayout> {
    inquiry.call.memory_facts(image)?.layout
}

fn inside(inquiry: &mut Inquiry<impl Facts>, image: Handle, origin_name: &str) {
    let (origin, region) = (inquiry.args().triple(origin_name), inquiry.args().triple("region"));
    let (Some(origin), Some(region), Some(image)) = (origin, region, inquiry.call.memory_facts(image)) else {
        return;
    };
    let Some(ImageLayout { extent, shape, .. }) = image.layout else { return };
    rule!(inquiry, region.contains(&0), CL_INVALID_VALUE, "region {region:?} has a size of 0")
        .help("an unused dimension has size 1");
    let is_outside = (0..3).any(|axis| origin[axis].saturating_add(region[axis]) as u64 > extent[axis]);
    rule!(
        inquiry,
        is_outside,
        CL_INVALID_VALUE,
        "region {region:?} at {origin_name} {origin:?} is outside {}, a {shape} image of {extent:?} pixels",
        image.id
    );
}

fn host_side(inquiry: &mut Inquiry<impl Facts>, image: Handle) {
    let call = inquiry.args();
    for name in ["fill_color", "image_row_pitch"] {
        rule!(inquiry, call.word(name) == Some(0), CL_INVALID_VALUE, "{name} is NULL");
    }
    let (Some(layout), Some(region)) = (layout(inquiry, image), inquiry.args().triple("region")) else {
        return;
    };
    let row = region[0].saturating_mul(layout.pixel_size as usize);
    let pitch = call.word("row_pitch").or(call.word("input_row_pitch")).unwrap_or(0);
    rule!(
        inquiry,
        pitch != 0 && pitch < row,
        CL_INVALID_VALUE,
        "the row pitch, {pitch}, is less than the {row} bytes of a row of the region"
    );
    let lacks_pitch = call.word("image_slice_pitch") == Some(0) && layout.extent[2] > 1;
    rule!(
        inquiry,
        lacks_pitch,
        CL_INVALID_VALUE,
        "image_slice_pitch is NULL, but the image is {}",
        layout.shape
    );
}

fn buffer_side(inquiry: &mut Inquiry<impl Facts>, image: Handle, buffer: Handle, offset: (&str, usize)) {
    if let (Some(layout), Some(region)) = (layout(inquiry, image), inquiry.args().triple("region")) {
        let size = region.into_iter().fold(layout.pixel_size as usize, usize::saturating_mul);
        buffers::inside(inquiry, buffer, offset, size);
    }
}

fn copy(inquiry: &mut Inquiry<impl Facts>, source: Handle, destination: Handle) {
    inside(inquiry, source, "src_origin");
    inside(inquiry, destination, "dst_origin");
    let format = |image| {
        let (id, layout) = (inquiry.call.memory_facts(image)?.id, layout(inquiry, image)?);
        Some((id, format_name([layout.channel_order, layout.channel_type])))
    };
    let [Some((from, one)), Some((to, other))] = [source, destination].map(format) else { return };
    rule!(inquiry, one != other, CL_IMAGE_FORMAT_MISMATCH, "{from} has format {one}, but {to} has {other}");
    let triples = ["src_origin", "dst_origin", "region"].map(|name| inquiry.args().triple(name));
    let [Some(first), Some(second), Some(region)] = triples else { return };
    let overlaps = from == to && (0..3).all(|axis| first[axis].abs_diff(second[axis]) < region[axis]);
    rule!(
        inquiry,
        overlaps,
        CL_MEM_COPY_OVERLAP,
        "the regions of {region:?} at {first:?} and at {second:?} overlap in {from}"
    );
}

const SAMPLER_PROPERTIES: [u32; 3] =
    [cl::CL_SAMPLER_NORMALIZED_COORDS, cl::CL_SAMPLER_ADDRESSING_MODE, cl::CL_SAMPLER_FILTER_MODE];

/// The sampler that a list of properties asks for.
pub fn sampler_with(properties: Ptr<usize>) -> Sampler {
    let value = |wanted| properties.properties().find(|(name, _)| *name == wanted as usize);
    let [normalized, addressing, filter] =
        SAMPLER_PROPERTIES.map(|name| value(name).map(|(_, value)| value as u32));
    Sampler {
        normalized_coordinates: normalized != Some(0),
        addressing_mode: addressing.unwrap_or(cl::CL_ADDRESS_CLAMP),
        filter_mode: filter.unwrap_or(cl::CL_FILTER_NEAREST),
    }
}

fn sampler_properties(inquiry: &mut Inquiry<impl Facts>, properties: Ptr<usize>) {
    let modes = sampler_with(properties);
    sampler(inquiry, modes.normalized_coordinates, modes.addressing_mode, modes.filter_mode);
    contexts::property_names(inquiry, properties, &SAMPLER_PROPERTIES);
}

fn sampler(inquiry: &mut Inquiry<impl Facts>, is_normalized: bool, addressing: u32, filter: u32) {
    let (addressing_name, filter_name) = (constant_name(addressing), constant_name(filter));
    rule!(
        inquiry,
        !addressing_name.starts_with("CL_ADDRESS_"),
        CL_INVALID_VALUE,
        "{addressing_name} is no addressing mode"
    );
    rule!(
        inquiry,
        !filter_name.starts_with("CL_FILTER_"),
        CL_INVALID_VALUE,
        "{filter_name} is no filter mode"
    );
    let repeats = [cl::CL_ADDRESS_REPEAT, cl::CL_ADDRESS_MIRRORED_REPEAT].contains(&addressing);
    rule!(
        inquiry,
        repeats && !is_normalized,
        CL_INVALID_VALUE,
        "{addressing_name} needs normalized coordinates"
    );
}
