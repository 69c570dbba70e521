//! Follows which bytes of a memory object the host's commands have given values.

use clgdb_api::{Args, Entry, Handle};

use super::rectangle::Rectangle;
use super::{access, memory};
use crate::call::Call;
use crate::launch;
use crate::publish::Field;
use crate::registry::Object;
use crate::stages::Stage;

/// A launch settles this for itself, since it depends on where the launch runs.
pub const STAGE: Stage = Stage {
    watches: |entry, _| {
        let writes =
            ["Write", "Fill", "Copy", "Map", "Native"].iter().any(|verb| entry.name().contains(verb));
        writes && entry != Entry::clEnqueueSVMMap
    },
    run: |call| {
        if !memory::any_followed() {
            return;
        }
        let followed = |used: &access::Use| used.writes && used.object.initialized().is_some();
        let written: access::Uses = access::uses(call).into_iter().filter(followed).collect();
        if !written.is_empty() && call.succeeds() {
            written.iter().for_each(|used| follow(call, used.object));
        }
    },
};

fn follow(call: &Call, object: &'static Object) {
    let whole = Rectangle::line(0, object.record.size.get() as usize);
    let written = written_bytes(call, object).unwrap_or(whole);
    // A launch that has not run yet may still write the source.
    let source = copied_bytes(call).filter(|_| !launch::any_waiting());
    match (source.and_then(|(handle, read)| Some((call.object(handle)?, read))), object.initialized()) {
        (Some((source, read)), Some(initialized)) => {
            let (known, from, to) = (source.initialized(), source.root().1, object.root().1);
            for (read, written) in read.rows().zip(written.rows()) {
                initialized.copy(
                    to + written.start,
                    known.as_deref(),
                    from + read.start,
                    read.end - read.start,
                );
            }
        }
        _ => written.rows().for_each(|row| object.mark_written(row)),
    }
}

pub fn written_bytes(call: &Call, object: &Object) -> Option<Rectangle> {
    match *call.args {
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
            Rectangle::in_image(object, origin.get()?, region.get()?)
        }
        Args::clEnqueueCopyImageToBuffer { src_image, region, dst_offset, .. } => {
            let pixel_size = call.object(src_image)?.image_layout()?.pixel_size as usize;
            Some(Rectangle::line(dst_offset, pixel_size * region.get()?.iter().product::<usize>()))
        }
        _ => None,
    }
}

/// The source of a copy between buffers. A copy from or to an image counts as a plain write.
pub fn copied_bytes(call: &Call) -> Option<(Handle, Rectangle)> {
    match *call.args {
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
