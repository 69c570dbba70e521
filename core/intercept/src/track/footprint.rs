//! Which bytes a command touches, in memory objects and on the host.

use clgdb_api::{Args, Handle, Ptr, Word};
use clgdb_model::launch::ImageShape;

use super::access::{self, Use};
use super::contents;
use super::rectangle::Rectangle;
use crate::call::Call;
use crate::publish::Field;
use crate::registry::Object;

/// One use of a memory object, with its bytes in the object that owns the storage.
#[derive(Clone, Copy)]
pub struct Footprint {
    pub used: Use,
    pub root: &'static Object,
    pub bytes: Rectangle,
}

/// A kernel counts as using the whole of each argument.
pub fn in_objects(call: &Call) -> Vec<Footprint> {
    let place = |used: Use| {
        let named = match used.writes {
            true => contents::written_bytes(call, used.object),
            false => read_bytes(call, used.object),
        };
        let whole = Rectangle::line(0, used.object.record.size.get() as usize);
        let (root, offset) = used.object.root();
        Footprint { used, root, bytes: named.unwrap_or(whole).moved_by(offset as usize) }
    };
    access::uses(call).into_iter().map(place).collect()
}

fn read_bytes(call: &Call, object: &Object) -> Option<Rectangle> {
    match *call.args {
        Args::clEnqueueReadBuffer { offset, size, .. } | Args::clEnqueueMapBuffer { offset, size, .. } => {
            Some(Rectangle::line(offset, size))
        }
        Args::clEnqueueReadBufferRect {
            buffer_origin: origin,
            region,
            buffer_row_pitch: row,
            buffer_slice_pitch: slice,
            ..
        } => Some(Rectangle::new(origin.get()?, region.get()?, row, slice)),
        Args::clEnqueueReadImage { origin, region, .. }
        | Args::clEnqueueMapImage { origin, region, .. }
        | Args::clEnqueueCopyImage { src_origin: origin, region, .. }
        | Args::clEnqueueCopyImageToBuffer { src_origin: origin, region, .. } => {
            Rectangle::in_image(object, origin.get()?, region.get()?)
        }
        Args::clEnqueueCopyBufferToImage { dst_image, region, src_offset, .. } => {
            let size = Rectangle::in_image(call.object(dst_image)?, [0; 3], region.get()?)?.size();
            Some(Rectangle::line(src_offset, size))
        }
        _ => contents::copied_bytes(call).map(|(_, bytes)| bytes),
    }
}

/// The host memory of a transfer, by address.
#[derive(Clone, Copy, Default)]
pub struct HostMemory {
    pub source: Option<Rectangle>,
    pub destination: Option<Rectangle>,
}

pub fn on_host(call: &Call) -> HostMemory {
    let bytes = match *call.args {
        Args::clEnqueueSVMMemcpy { dst_ptr, src_ptr, size, .. }
        | Args::clEnqueueMemcpyINTEL { dst_ptr, src_ptr, size, .. } => {
            let [source, destination] = [src_ptr, dst_ptr].map(|at| Some(Rectangle::line(at.word(), size)));
            return HostMemory { source, destination };
        }
        Args::clEnqueueReadBuffer { ptr, size, .. } | Args::clEnqueueWriteBuffer { ptr, size, .. } => {
            Some(Rectangle::line(ptr.word(), size))
        }
        Args::clEnqueueReadBufferRect {
            host_origin, region, host_row_pitch, host_slice_pitch, ptr, ..
        }
        | Args::clEnqueueWriteBufferRect {
            host_origin, region, host_row_pitch, host_slice_pitch, ptr, ..
        } => host_origin.get().zip(region.get()).map(|(origin, region)| {
            Rectangle::new(origin, region, host_row_pitch, host_slice_pitch).moved_by(ptr.word())
        }),
        Args::clEnqueueReadImage { image, region, row_pitch: row, slice_pitch: slice, ptr, .. }
        | Args::clEnqueueWriteImage {
            image,
            region,
            input_row_pitch: row,
            input_slice_pitch: slice,
            ptr,
            ..
        } => pixels_on_host(call, image, region, [row, slice]).map(|pixels| pixels.moved_by(ptr.word())),
        _ => None,
    };
    match call.entry().name().starts_with("clEnqueueRead") {
        true => HostMemory { source: None, destination: bytes },
        false => HostMemory { source: bytes, destination: None },
    }
}

/// A region of an image as the host lays it out. The lines of a 1D array are slices there.
pub fn pixels_on_host(
    call: &Call,
    image: Handle,
    region: Ptr<[usize; 3]>,
    [row, slice]: [usize; 2],
) -> Option<Rectangle> {
    let (layout, [width, height, depth]) = (call.object(image)?.image_layout()?, region.get()?);
    let width = width.checked_mul(layout.pixel_size as usize)?;
    let is_line_array = layout.shape == ImageShape::LineArray;
    let region = if is_line_array { [width, 1, height] } else { [width, height, depth] };
    Some(Rectangle::new([0; 3], region, row, slice))
}
