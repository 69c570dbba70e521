//! The words for a read or a write that does not fit its image or its sampler.

use clgdb_kernel_abi::images::{Color, ImageCall, SamplerFault, SamplerModes};
use clgdb_model::finding::Kind;
use clgdb_model::launch::ImageLayout;
use clgdb_model::pixel::PixelFormat;

use super::Subject;
use crate::launch::Fault;

impl Subject<'_> {
    /// Where both are wrong, the format is blamed.
    pub fn misused_image(&self, layout: &ImageLayout, call: &ImageCall, sampler: SamplerModes) -> Fault {
        let (function, name) = (&call.function, &self.name);
        let format = PixelFormat::new(layout.channel_order, layout.channel_type).ok();
        if let Some(format) = format.filter(|format| Color::of(format.kind()) != call.color) {
            let stem = if function.starts_with("read") { "read_image" } else { "write_image" };
            let message = format!("{function} is undefined for {name}, since {} is {format}", self.title);
            let suffix = Color::of(format.kind()).suffix();
            let help = format!("use {stem}{suffix}, or create the image with another channel type");
            return self.named_in(Fault::new(Kind::ImageUse, message)).help(help);
        }
        let (sampling, help) = match call.sampler_fault(sampler) {
            Some(SamplerFault::FiltersIntegerPixels) => {
                ("a sampler with CLK_FILTER_LINEAR", "integer pixels need CLK_FILTER_NEAREST")
            }
            Some(SamplerFault::FiltersAtIntegers) => (
                "integer coordinates and a sampler with CLK_FILTER_LINEAR",
                "use CLK_FILTER_NEAREST, or float coordinates, in which a pixel's centre is at 0.5",
            ),
            Some(SamplerFault::NormalizesIntegers) => (
                "integer coordinates and a sampler with CLK_NORMALIZED_COORDS_TRUE",
                "use CLK_NORMALIZED_COORDS_FALSE, or float coordinates from 0 to 1",
            ),
            Some(SamplerFault::RepeatsUnnormalized) | None => (
                "a sampler that repeats the image and has CLK_NORMALIZED_COORDS_FALSE",
                "CLK_ADDRESS_REPEAT and CLK_ADDRESS_MIRRORED_REPEAT need normalised float coordinates",
            ),
        };
        Fault::new(Kind::ImageUse, format!("{function} of {name} is undefined with {sampling}")).help(help)
    }
}
