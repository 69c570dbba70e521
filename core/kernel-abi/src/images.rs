//! Which formats and samplers a call of `read_image` or `write_image` may be given.
//!
//! The compiler turns these rules into bit masks for the code to test, and a finding names the rule that is broken.

use clgdb_model::launch::Sampler;
use clgdb_model::pixel::ChannelKind;
use serde::{Deserialize, Serialize};

/// What the components of a colour are to a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Color {
    Real,
    Signed,
    Unsigned,
}

impl Color {
    pub fn of(kind: ChannelKind) -> Color {
        match kind {
            ChannelKind::Signed => Color::Signed,
            ChannelKind::Unsigned => Color::Unsigned,
            _ => Color::Real,
        }
    }

    /// What follows `read_image` and `write_image` in the names of its functions.
    pub fn suffix(self) -> &'static str {
        ["f", "i", "ui"][self as usize]
    }
}

/// What the checks need to know of a sampler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SamplerModes(pub u32);

impl SamplerModes {
    /// It has no addressing mode, so coordinates must be inside the image.
    pub const UNADDRESSED: u32 = 1;
    pub const NORMALIZED: u32 = 2;
    pub const LINEAR: u32 = 4;
    /// Its addressing mode is `REPEAT` or `MIRRORED_REPEAT`.
    pub const REPEATING: u32 = 8;
    pub const MIRRORED: u32 = 16;
    /// Its addressing mode is `CLAMP`, which reads no pixel outside the image.
    pub const BORDERED: u32 = 32;

    /// From the bits of OpenCL C's `CLK_` constants.
    pub fn from_bits(bits: u64) -> SamplerModes {
        let (addressing, flag) = (bits >> 1 & 7, |is_set: bool, flag| u32::from(is_set) * flag);
        SamplerModes(
            flag(addressing == 0, Self::UNADDRESSED)
                | flag(bits & 1 != 0, Self::NORMALIZED)
                | flag(bits & 0x20 != 0, Self::LINEAR)
                | flag(addressing >= 3, Self::REPEATING)
                | flag(addressing == 4, Self::MIRRORED)
                | flag(addressing == 2, Self::BORDERED),
        )
    }

    pub fn of(sampler: Sampler) -> SamplerModes {
        SamplerModes::from_bits(sampler_bits(sampler))
    }
}

/// The value of a sampler argument on the engine: the bits of OpenCL C's `CLK_` constants.
pub fn sampler_bits(sampler: Sampler) -> u64 {
    const CL_ADDRESS_NONE: u32 = 0x1130;
    const CL_FILTER_LINEAR: u32 = 0x1141;
    // The addressing modes have the same order in the API and in the language.
    let addressing = sampler.addressing_mode.saturating_sub(CL_ADDRESS_NONE) << 1;
    let filter = if sampler.filter_mode == CL_FILTER_LINEAR { 0x20 } else { 0x10 };
    u64::from(addressing | filter | u32::from(sampler.normalized_coordinates))
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ImageCall {
    pub function: String,
    pub color: Color,
    pub has_sampler: bool,
    pub has_integer_coordinates: bool,
}

/// Why the specification leaves a read through a sampler undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SamplerFault {
    FiltersIntegerPixels,
    FiltersAtIntegers,
    NormalizesIntegers,
    RepeatsUnnormalized,
}

impl ImageCall {
    pub fn sampler_fault(&self, SamplerModes(modes): SamplerModes) -> Option<SamplerFault> {
        let [is_linear, is_normalized, repeats] =
            [SamplerModes::LINEAR, SamplerModes::NORMALIZED, SamplerModes::REPEATING]
                .map(|it| modes & it != 0);
        match () {
            () if !self.has_sampler => None,
            () if is_linear && self.color != Color::Real => Some(SamplerFault::FiltersIntegerPixels),
            () if is_linear && self.has_integer_coordinates => Some(SamplerFault::FiltersAtIntegers),
            () if is_normalized && self.has_integer_coordinates => Some(SamplerFault::NormalizesIntegers),
            () if repeats && !is_normalized => Some(SamplerFault::RepeatsUnnormalized),
            () => None,
        }
    }

    /// A bit for each number below `count` that stands for a sampler which this call must not be given.
    pub fn bad_samplers(&self, count: u32, modes: impl Fn(u32) -> SamplerModes) -> u64 {
        (0..count)
            .filter(|number| self.sampler_fault(modes(*number)).is_some())
            .map(|number| 1 << number)
            .sum()
    }
}
