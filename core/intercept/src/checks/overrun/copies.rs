//! PoCL 3.1 crashes when three of the copies are given a sub-buffer, which a guarded buffer is to the driver.
//! There they go to the larger buffer. Other drivers may not take an origin that lies beyond a row's pitch.

use clgdb_api::{Args, Entry, Handle, Ptr};
use clgdb_model::finding::Kind;
use opencl_sys as cl;

use super::buffers::guards_of;
use crate::call::Call;
use crate::driver::query;
use crate::stages::Stage;
use crate::track::rectangle::Rectangle;

pub const STAGE: Stage = Stage {
    watches: |entry, wishes| {
        use Entry::*;
        matches!(entry, clEnqueueCopyBufferRect | clEnqueueCopyBufferToImage | clEnqueueCopyImageToBuffer)
            && (wishes.checks(Kind::DeviceOverrun) || wishes.directives.is_some())
    },
    run: |call| {
        let (original, mut origins) = (*call.args, [[0; 3]; 2]);
        match redirected(call, &mut origins) {
            Ok(args) => *call.args = args,
            Err(code) => return call.finish_with(code),
        }
        call.proceed();
        *call.args = original;
    },
};

/// The call's arguments with the larger buffers. They may point into `origins`.
fn redirected(call: &Call, origins: &mut [[usize; 3]; 2]) -> Result<Args, i32> {
    let mut args = *call.args;
    match &mut args {
        Args::clEnqueueCopyBufferRect {
            src_buffer,
            dst_buffer,
            src_origin,
            dst_origin,
            region,
            src_row_pitch,
            src_slice_pitch,
            dst_row_pitch,
            dst_slice_pitch,
            ..
        } => {
            let sides = [
                (src_buffer, src_origin, *src_row_pitch, *src_slice_pitch),
                (dst_buffer, dst_origin, *dst_row_pitch, *dst_slice_pitch),
            ];
            for ((buffer, origin, row, slice), moved) in sides.into_iter().zip(origins) {
                let Some(([x, y, z], region)) = origin.get().zip(region.get()) else { continue };
                *moved = [x + widen(call, buffer, Rectangle::new([x, y, z], region, row, slice))?, y, z];
                *origin = Ptr::from(&*moved);
            }
        }
        Args::clEnqueueCopyBufferToImage {
            src_buffer: buffer,
            src_offset: offset,
            dst_image: image,
            region,
            ..
        }
        | Args::clEnqueueCopyImageToBuffer {
            dst_buffer: buffer,
            dst_offset: offset,
            src_image: image,
            region,
            ..
        } => {
            let pixels = || Rectangle::in_image(call.object(*image)?, [0; 3], region.get()?);
            if let Some(pixels) = pixels() {
                *offset += widen(call, buffer, Rectangle::line(*offset, pixels.size()))?;
            }
        }
        _ => {}
    }
    Ok(args)
}

/// Puts the larger buffer in a guarded one's place, and tells by how much `bytes` move.
fn widen(call: &Call, buffer: &mut Handle, bytes: Rectangle) -> Result<usize, i32> {
    let Some(guards) = call.object(*buffer).and_then(guards_of).filter(|_| is_pocl(call)) else {
        return Ok(0);
    };
    if bytes.span().end > guards.inner_size {
        return Err(cl::CL_INVALID_VALUE);
    }
    *buffer = guards.whole.handle();
    Ok(guards.size)
}

fn is_pocl(call: &Call) -> bool {
    let device =
        call.subject().and_then(|queue| query::value(query::queue(queue.handle()), cl::CL_QUEUE_DEVICE));
    device.is_some_and(|device| query::text(query::device(device), cl::CL_DEVICE_VERSION).contains("PoCL"))
}
