//! Images and their formats.

use std::sync::Arc;

use clgdb_api::{Args, Handle, Ptr, PtrMut};
use clgdb_model::launch::{ImageLayout, ImageShape};
use clgdb_model::rectangle::Rectangle;
use clgdb_rules::images::pixel_size;
use opencl_sys as cl;

use crate::context::Context;
use crate::device::limit;
use crate::handles;
use crate::memory::{Home, Memory, Request, copy_rows};
use crate::platform::platform;
use crate::reply::{DONE, Refusal, Reply, answer, one, require, unknown_query};

fn shape_of(image_type: u32) -> Option<ImageShape> {
    Some(match image_type {
        cl::CL_MEM_OBJECT_IMAGE1D => ImageShape::Line,
        cl::CL_MEM_OBJECT_IMAGE1D_BUFFER => ImageShape::LineBuffer,
        cl::CL_MEM_OBJECT_IMAGE1D_ARRAY => ImageShape::LineArray,
        cl::CL_MEM_OBJECT_IMAGE2D => ImageShape::Plane,
        cl::CL_MEM_OBJECT_IMAGE2D_ARRAY => ImageShape::PlaneArray,
        cl::CL_MEM_OBJECT_IMAGE3D => ImageShape::Volume,
        _ => return None,
    })
}

/// Absent for a type that is no image's.
pub fn formats(flags: u64, image_type: u32) -> Option<Vec<[u32; 2]>> {
    let (shape, device) = (shape_of(image_type)?, &platform().device);
    let is_written = flags & (cl::CL_MEM_WRITE_ONLY | cl::CL_MEM_KERNEL_READ_AND_WRITE) != 0;
    let mut formats = platform().profile.formats.as_ref()?.list(is_written).ok()?;
    let has_depth = device.has_extension("cl_khr_depth_images")
        && matches!(shape, ImageShape::Plane | ImageShape::PlaneArray);
    let can =
        flags & cl::CL_MEM_KERNEL_READ_AND_WRITE == 0 || limit(cl::CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS) > 0;
    formats.retain(|[order, _]| device.image_support && can && (*order != cl::CL_DEPTH || has_depth));
    Some(formats)
}

pub fn list_formats(
    flags: u64,
    image_type: u32,
    room: usize,
    list: PtrMut<[u32; 2]>,
    count: PtrMut<u32>,
) -> Reply {
    let formats = formats(flags, image_type).ok_or(cl::CL_INVALID_VALUE)?;
    require(room > 0 || list.is_null(), cl::CL_INVALID_VALUE)?;
    formats.iter().take(room).enumerate().for_each(|(at, format)| list.nth(at).set(*format));
    count.set(formats.len() as u32);
    DONE
}

/// The distances along an image's second and third axis, from pitches as the API takes them.
pub fn pitches(
    layout: &ImageLayout,
    region: [usize; 3],
    [row, slice]: [usize; 2],
) -> Result<[usize; 2], Refusal> {
    let row = if row == 0 { region[0] * layout.pixel_size as usize } else { row };
    let plane = row.checked_mul(region[1]).ok_or(cl::CL_INVALID_VALUE)?;
    match (layout.shape, slice) {
        (ImageShape::LineArray, 1..) if slice >= row => Ok([slice, slice.saturating_mul(region[1])]),
        (ImageShape::PlaneArray | ImageShape::Volume, 1..) if slice >= plane => Ok([row, slice]),
        (_, 0) => Ok([row, plane]),
        _ => Err(cl::CL_INVALID_VALUE.into()),
    }
}

/// For each of the calls that make an image.
pub fn create(context: Arc<Context>, args: &Args) -> Reply {
    let word = |name| args.word(name).unwrap_or(0);
    let (format, description) = match *args {
        Args::clCreateImage { image_format, image_desc, .. }
        | Args::clCreateImageWithProperties { image_format, image_desc, .. } => {
            (image_format, image_desc.get())
        }
        Args::clCreateImage2D { image_format, .. } | Args::clCreateImage3D { image_format, .. } => {
            let is_volume = args.word("image_depth").is_some();
            let description = cl::cl_image_desc {
                image_type: if is_volume { cl::CL_MEM_OBJECT_IMAGE3D } else { cl::CL_MEM_OBJECT_IMAGE2D },
                image_width: word("image_width"),
                image_height: word("image_height"),
                image_depth: word("image_depth"),
                image_array_size: 0,
                image_row_pitch: word("image_row_pitch"),
                image_slice_pitch: word("image_slice_pitch"),
                num_mip_levels: 0,
                num_samples: 0,
                buffer: std::ptr::null_mut(),
            };
            (image_format, Some(description))
        }
        _ => return Err(cl::CL_INVALID_OPERATION.into()),
    };
    let description = description.ok_or(cl::CL_INVALID_IMAGE_DESCRIPTOR)?;
    let format = format.cast().get().ok_or(cl::CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
    let request = request(&context, word("flags") as u64, format, &description, word("host_ptr"))?;
    let properties =
        if let Args::clCreateImageWithProperties { properties, .. } = *args { properties } else { Ptr::NULL };
    Memory::create(context, request, properties)
}

fn request(
    context: &Context,
    flags: u64,
    format: [u32; 2],
    image: &cl::cl_image_desc,
    host: usize,
) -> Result<Request, Refusal> {
    const INVALID: i32 = cl::CL_INVALID_IMAGE_DESCRIPTOR;
    let shape = shape_of(image.image_type).ok_or(INVALID)?;
    let region = match shape {
        ImageShape::Line | ImageShape::LineBuffer => [image.image_width, 1, 1],
        ImageShape::LineArray => [image.image_width, image.image_array_size, 1],
        ImageShape::Plane => [image.image_width, image.image_height, 1],
        ImageShape::PlaneArray => [image.image_width, image.image_height, image.image_array_size],
        ImageShape::Volume => [image.image_width, image.image_height, image.image_depth],
    };
    let pixel = pixel_size(format).ok_or(cl::CL_IMAGE_FORMAT_NOT_SUPPORTED)?;
    let ([channel_order, channel_type], extent) = (format, region.map(|size| size as u64));
    let bare =
        ImageLayout { shape, channel_order, channel_type, pixel_size: pixel as u64, extent, pitch: [0; 2] };
    let with = |pitch: [usize; 2]| ImageLayout { pitch: pitch.map(|it| it as u64), ..bare };
    let has_slices = matches!(shape, ImageShape::LineArray | ImageShape::PlaneArray | ImageShape::Volume);
    let slice = if has_slices { image.image_slice_pitch } else { 0 };
    require(slice == 0 || host != 0, INVALID)?;
    let given = with(pitches(&bare, region, [image.image_row_pitch, slice]).map_err(|_| INVALID)?);
    let parent = match Handle(image.buffer as usize) {
        Handle::NULL => None,
        handle => Some(
            handles::find::<Memory>(handle)
                .filter(|it| it.context.handle() == context.handle())
                .ok_or(INVALID)?,
        ),
    };
    let layout = match parent.as_ref().map(|parent| parent.image) {
        None if flags & cl::CL_MEM_USE_HOST_PTR == 0 => with(pitches(&bare, region, [0; 2])?),
        None => given,
        Some(None) if shape == ImageShape::LineBuffer => given,
        Some(None) if shape == ImageShape::Plane => {
            let alignment = limit(cl::CL_DEVICE_IMAGE_PITCH_ALIGNMENT) * bare.pixel_size;
            require(platform().device.has_extension("cl_khr_image2d_from_buffer"), cl::CL_INVALID_OPERATION)?;
            require(given.pitch[0].is_multiple_of(alignment.max(1)), cl::CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
            given
        }
        Some(Some((_, own))) if ImageLayout { channel_order, pitch: [0; 2], ..own } == bare => {
            ImageLayout { channel_order, ..own }
        }
        Some(_) => return Err(INVALID.into()),
    };
    let size = (layout.pitch[1] as usize).saturating_mul(region[2]);
    require(size as u64 <= platform().device.max_allocation_size, cl::CL_MEM_OBJECT_ALLOCATION_FAILURE)?;
    let home = match parent {
        Some(parent) => Home::Parent(parent, 0),
        None => Home::new(flags, size, host)?,
    };
    if flags & cl::CL_MEM_COPY_HOST_PTR != 0 {
        let [from, to] = [(given, host), (layout, home.address())]
            .map(|(layout, address)| Rectangle::in_image(&layout, [0; 3], region).moved_by(address));
        // SAFETY: the storage is new, and the call's contract covers the host's pixels.
        unsafe { copy_rows(from, to) };
    }
    Ok(Request { flags, size, image: Some((image.image_type, layout)), home })
}

pub fn info(image: &Memory, args: &Args) -> Reply {
    let (_, layout) = image.image.ok_or(cl::CL_INVALID_MEM_OBJECT)?;
    let [width, second, third] = layout.extent;
    let [height, depth, layers] = match layout.shape {
        ImageShape::Line | ImageShape::LineBuffer => [0; 3],
        ImageShape::LineArray => [0, 0, second],
        ImageShape::Plane => [second, 0, 0],
        ImageShape::PlaneArray => [second, 0, third],
        ImageShape::Volume => [second, third, 0],
    };
    answer(args, |query| {
        Ok(match query {
            cl::CL_IMAGE_FORMAT => one([layout.channel_order, layout.channel_type]),
            cl::CL_IMAGE_ELEMENT_SIZE => one(layout.pixel_size),
            cl::CL_IMAGE_ROW_PITCH => one(layout.host_pitches()[0]),
            cl::CL_IMAGE_SLICE_PITCH => one(layout.host_pitches()[1]),
            cl::CL_IMAGE_WIDTH => one(width),
            cl::CL_IMAGE_HEIGHT => one(height),
            cl::CL_IMAGE_DEPTH => one(depth),
            cl::CL_IMAGE_ARRAY_SIZE => one(layers),
            cl::CL_IMAGE_BUFFER => one(image.parent().map_or(Handle::NULL, |parent| parent.identity.handle)),
            cl::CL_IMAGE_NUM_MIP_LEVELS | cl::CL_IMAGE_NUM_SAMPLES => one(0u32),
            _ => return unknown_query(),
        })
    })
}
