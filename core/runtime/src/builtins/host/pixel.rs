//! Converts between a pixel's bits and the four words of a kernel's colour.

use clgdb_model::pixel::{ChannelKind, PixelFormat};
use clgdb_sys::float_mode::FloatMode;

/// Sixteen bytes, in the two registers that any C function can return.
#[derive(Default)]
#[repr(C)]
pub struct Quad([u64; 2]);

/// A component as the kernel holds it: an `int`, a `uint` or a `float`, by the image's format.
#[inline(always)]
pub fn color_word(format: PixelFormat, value: f64) -> u32 {
    match format.kind() {
        ChannelKind::Signed => value as i32 as u32,
        ChannelKind::Unsigned => value as u32,
        _ => (value as f32).to_bits(),
    }
}

#[inline(always)]
fn component(format: PixelFormat, word: u32) -> f64 {
    match format.kind() {
        ChannelKind::Signed => (word as i32).into(),
        ChannelKind::Unsigned => word.into(),
        _ => f32::from_bits(word).into(),
    }
}

// `-cl-denorms-are-zero` does not apply to reading and writing images.

pub extern "C" fn decode_pixel(channel_order: u32, channel_type: u32, low: u64, high: u64) -> Quad {
    let Ok(format) = PixelFormat::new(channel_order, channel_type) else { return Quad::default() };
    FloatMode::keeping_denormals((format, [low, high]), |(format, bits)| {
        format.specialised(
            #[inline(always)]
            |format| {
                let [r, g, b, a] = format.decode(bytemuck::bytes_of(&bits));
                let word = |value| color_word(format, value);
                Quad(bytemuck::cast([word(r), word(g), word(b), word(a)]))
            },
        )
    })
}

pub extern "C" fn encode_pixel(channel_order: u32, channel_type: u32, low: u64, high: u64) -> Quad {
    let Ok(format) = PixelFormat::new(channel_order, channel_type) else { return Quad::default() };
    FloatMode::keeping_denormals((format, bytemuck::cast::<_, [u32; 4]>([low, high])), |(format, words)| {
        format.specialised(
            #[inline(always)]
            |format| Quad(bytemuck::cast(format.encode(words.map(|word| component(format, word))))),
        )
    })
}
