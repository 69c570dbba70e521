//! Which bytes a command touches, in memory objects and on the host.

use clgdb_api::{Args, Handle, Ptr, Word};
use clgdb_model::launch::ImageShape;

use super::access::{self, Use};
use crate::call::Call;
use crate::kinds::Memory;
use clgdb_model::rectangle::Rectangle;

/// One use of a memory object, with its bytes in the object that owns the storage.
#[derive(Clone, Copy)]
pub struct Footprint {
    pub used: Use,
    pub root: Memory,
    pub bytes: Rectangle,
    /// Whether the command touches all these bytes, and not just some of them.
    pub is_exact: bool,
}

/// A kernel counts as using the whole of each argument.
pub fn in_objects(call: &Call) -> Vec<Footprint> {
    let place = |used: Use| {
        let named = match used.writes {
            true => written_bytes(call, used.object),
            false => read_bytes(call, used.object),
        };
        let whole = Rectangle::line(0, used.object.size() as usize);
        let (root, offset) = (used.object.root(), used.object.root_offset());
        let named = named.or_else(|| bytes_in_allocation(call, used));
        let is_exact = named.is_some() && has_layout_of_root(used.object);
        Footprint { used, root, bytes: named.unwrap_or(whole).moved_by(offset as usize), is_exact }
    };
    access::uses(call).into_iter().map(place).collect()
}

/// Whether it is known where the object's bytes are in its root. The slices of an image over a buffer, and an image
/// over another, may have pitches of their own there.
pub fn has_layout_of_root(object: Memory) -> bool {
    let is_flat = || {
        object.image_layout().is_some_and(|it| matches!(it.shape, ImageShape::Plane | ImageShape::LineBuffer))
    };
    !object.is_image() || object.parent().is_none_or(|parent| parent.is_buffer() && is_flat())
}

/// An image over a buffer has the application's own distance between its rows there.
fn pixels(image: Memory, origin: [usize; 3], region: [usize; 3]) -> Option<Rectangle> {
    let Some(pitch) = image.row_pitch_in_parent().filter(|_| has_layout_of_root(image)) else {
        return Some(Rectangle::in_image(&image.image_layout()?, origin, region));
    };
    let size = image.image_layout()?.pixel_size as usize;
    let [origin, region] = [origin, region].map(|[x, y, z]| [x.saturating_mul(size), y, z]);
    Some(Rectangle::new(origin, region, pitch as usize, 0))
}

fn bytes_in_allocation(call: &Call, used: Use) -> Option<Rectangle> {
    let address = match *call.args() {
        Args::clEnqueueSVMMap { svm_ptr, .. } => svm_ptr.word(),
        Args::clEnqueueSVMMemFill { svm_ptr, .. }
        | Args::clEnqueueMemFillINTEL { dst_ptr: svm_ptr, .. }
        | Args::clEnqueueMemsetINTEL { dst_ptr: svm_ptr, .. } => svm_ptr.word(),
        Args::clEnqueueSVMMemcpy { src_ptr, dst_ptr, .. }
        | Args::clEnqueueMemcpyINTEL { src_ptr, dst_ptr, .. } => {
            if used.writes {
                dst_ptr.word()
            } else {
                src_ptr.word()
            }
        }
        _ => return None,
    };
    Some(Rectangle::line(address - used.object.handle().0, call.word("size")?))
}

fn read_bytes(call: &Call, object: Memory) -> Option<Rectangle> {
    match *call.args() {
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
            pixels(object, origin.get()?, region.get()?)
        }
        Args::clEnqueueCopyBufferToImage { dst_image, region, src_offset, .. } => {
            let size =
                Rectangle::in_image(&call.memory(dst_image)?.image_layout()?, [0; 3], region.get()?).size();
            Some(Rectangle::line(src_offset, size))
        }
        _ => copied_bytes(call).map(|(_, bytes)| bytes),
    }
}

pub(crate) fn written_bytes(call: &Call, object: Memory) -> Option<Rectangle> {
    match *call.args() {
        Args::clEnqueueWriteBuffer { offset, size, .. }
        | Args::clEnqueueFillBuffer { offset, size, .. }
        | Args::clEnqueueMapBuffer { offset, size, .. }
        | Args::clEnqueueCopyBuffer { dst_offset: offset, size, .. } => Some(Rectangle::line(offset, size)),
        Args::clEnqueueWriteBufferRect {
            buffer_origin: origin,
            region,
            buffer_row_pitch: row,
            buffer_slice_pitch: slice,
            ..
        }
        | Args::clEnqueueCopyBufferRect {
            dst_origin: origin,
            region,
            dst_row_pitch: row,
            dst_slice_pitch: slice,
            ..
        } => Some(Rectangle::new(origin.get()?, region.get()?, row, slice)),
        Args::clEnqueueWriteImage { origin, region, .. }
        | Args::clEnqueueFillImage { origin, region, .. }
        | Args::clEnqueueMapImage { origin, region, .. }
        | Args::clEnqueueCopyImage { dst_origin: origin, region, .. }
        | Args::clEnqueueCopyBufferToImage { dst_origin: origin, region, .. } => {
            pixels(object, origin.get()?, region.get()?)
        }
        Args::clEnqueueCopyImageToBuffer { src_image, region, dst_offset, .. } => {
            let pixel_size = call.memory(src_image)?.image_layout()?.pixel_size as usize;
            Some(Rectangle::line(dst_offset, pixel_size * region.get()?.iter().product::<usize>()))
        }
        _ => None,
    }
}

/// The source of a copy between buffers. A copy from or to an image counts as a plain write.
pub(crate) fn copied_bytes(call: &Call) -> Option<(Handle, Rectangle)> {
    match *call.args() {
        Args::clEnqueueCopyBuffer { src_buffer, src_offset, size, .. } => {
            Some((src_buffer, Rectangle::line(src_offset, size)))
        }
        Args::clEnqueueCopyBufferRect {
            src_buffer,
            src_origin,
            region,
            src_row_pitch,
            src_slice_pitch,
            ..
        } => Some((
            src_buffer,
            Rectangle::new(src_origin.get()?, region.get()?, src_row_pitch, src_slice_pitch),
        )),
        _ => None,
    }
}

/// The host memory of a transfer, by address.
#[derive(Clone, Copy, Default)]
pub struct HostMemory {
    pub source: Option<Rectangle>,
    pub destination: Option<Rectangle>,
}

pub fn on_host(call: &Call) -> HostMemory {
    let bytes = match *call.args() {
        Args::clEnqueueSVMMemcpy { dst_ptr, src_ptr, size, .. }
        | Args::clEnqueueMemcpyINTEL { dst_ptr, src_ptr, size, .. } => {
            let [source, destination] =
                [src_ptr.word(), dst_ptr.word()].map(|at| Some(Rectangle::line(at, size)));
            return HostMemory { source, destination };
        }
        Args::clEnqueueReadBuffer { size, .. } | Args::clEnqueueWriteBuffer { size, .. } => {
            Some(Rectangle::line(0, size))
        }
        Args::clEnqueueReadBufferRect {
            host_origin,
            region,
            host_row_pitch: row,
            host_slice_pitch: slice,
            ..
        }
        | Args::clEnqueueWriteBufferRect {
            host_origin,
            region,
            host_row_pitch: row,
            host_slice_pitch: slice,
            ..
        } => host_origin
            .get()
            .zip(region.get())
            .map(|(origin, region)| Rectangle::new(origin, region, row, slice)),
        Args::clEnqueueReadImage { image, region, row_pitch: row, slice_pitch: slice, .. }
        | Args::clEnqueueWriteImage {
            image, region, input_row_pitch: row, input_slice_pitch: slice, ..
        } => pixels_on_host(call, image, region, [row, slice]),
        _ => None,
    };
    let bytes = bytes.and_then(|bytes| Some(bytes.moved_by(call.word("ptr")?)));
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
    let (layout, [width, height, depth]) = (call.memory(image)?.image_layout()?, region.get()?);
    let width = width.checked_mul(layout.pixel_size as usize)?;
    let is_line_array = layout.shape == ImageShape::LineArray;
    let region = if is_line_array { [width, 1, height] } else { [width, height, depth] };
    Some(Rectangle::new([0; 3], region, row, slice))
}
