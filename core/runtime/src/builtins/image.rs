//! How images and samplers are passed to a kernel.

use clgdb_kernel_abi::images::Color;
use clgdb_model::launch::ImageLayout;
use clgdb_model::pixel::{PixelFormat, UnknownFormat};

use super::host::color_word;

/// What an image argument points to. `templates/image.cl` reads it as words, in this order.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ImageDescriptor {
    /// The first pixel, as the kernel is given a pointer to global memory.
    pub data: u64,
    pub extent: [u64; 3],
    pitch: [u64; 2],
    pixel_size: u64,
    channel_order: u64,
    channel_type: u64,
    /// A bit for each of red, green, blue and alpha that a pixel holds.
    stored_components: u64,
    /// As a word of a colour.
    border_alpha: u64,
    /// A [`Color`], which `prelude/common.ll` reads.
    color: u64,
}

impl ImageDescriptor {
    pub fn new(layout: &ImageLayout, data: u64) -> Result<ImageDescriptor, UnknownFormat> {
        let format = PixelFormat::new(layout.channel_order, layout.channel_type)?;
        Ok(ImageDescriptor {
            data,
            extent: layout.extent,
            pitch: layout.pitch,
            pixel_size: layout.pixel_size,
            channel_order: layout.channel_order.into(),
            channel_type: layout.channel_type.into(),
            stored_components: format.components().iter().map(|component| 1 << component).sum(),
            border_alpha: color_word(format, format.border_alpha().into()).into(),
            color: Color::of(format.kind()) as u64,
        })
    }
}
