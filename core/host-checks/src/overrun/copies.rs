//! Sends three kinds of copy to the larger buffer, on a driver that would crash on the guarded one, which is a
//! sub-buffer to it. Other drivers may not take an origin that lies beyond a row's pitch.

use clgdb_api::{Args, Entry, Handle, Ptr};
use clgdb_model::finding::Kind;
use clgdb_model::quirks::Quirk;
use clgdb_model::rectangle::Rectangle;
use clgdb_objects::{Call, Phase, Stage};
use opencl_sys as cl;

use super::buffers::guards_of;

pub fn stage() -> Stage {
    Stage::new(
        Phase::Driver,
        |entry, config| {
            use Entry::*;
            matches!(entry, clEnqueueCopyBufferRect | clEnqueueCopyBufferToImage | clEnqueueCopyImageToBuffer)
                && (config.checks(Kind::DeviceOverrun) || config.has_debugger())
        },
        |call| {
            let (original, mut origins) = (*call.args(), [[0; 3]; 2]);
            if call
                .queue()
                .and_then(|queue| queue.device())
                .is_some_and(|it| it.has_quirk(Quirk::CrashesCopyingSubBuffers))
            {
                match redirected(call, original, &mut origins) {
                    Ok(args) => call.with_args(args, |call| call.proceed()),
                    Err(code) => call.finish_with(code),
                }
            }
        },
    )
}

/// The call's arguments with the larger buffers. They may point into `origins`.
fn redirected<'a>(
    call: &Call,
    mut args: Args<'a>,
    origins: &'a mut [[usize; 3]; 2],
) -> Result<Args<'a>, i32> {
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
            let pixels =
                || Some(Rectangle::in_image(&call.memory(*image)?.image_layout()?, [0; 3], region.get()?));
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
    let Some(guards) = call.memory(*buffer).and_then(guards_of) else {
        return Ok(0);
    };
    if bytes.span().end > guards.inner_size {
        return Err(cl::CL_INVALID_VALUE);
    }
    *buffer = guards.whole.handle();
    Ok(guards.size)
}
