//! Image pixels, from bytes to colours and back, by the conversion rules of OpenCL.

use half::f16;
use strum::{Display, FromRepr};

/// Red, green, blue and alpha. An `f64` holds every channel value exactly, integers too.
pub type Color = [f64; 4];

/// No pixel is larger.
pub const MAX_PIXEL_SIZE: usize = 16;

const ALPHA: usize = 3;

/// `cl_channel_order`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, FromRepr)]
#[strum(serialize_all = "UPPERCASE", prefix = "CL_")]
#[repr(u32)]
enum Order {
    R = 0x10B0,
    A,
    Rg,
    Ra,
    Rgb,
    Rgba,
    Bgra,
    Argb,
    Intensity,
    Luminance,
    #[strum(serialize = "Rx")]
    Rx,
    #[strum(serialize = "RGx")]
    Rgx,
    #[strum(serialize = "RGBx")]
    Rgbx,
    Depth,
    #[strum(serialize = "sRGB")]
    Srgb = 0x10BF,
    #[strum(serialize = "sRGBx")]
    Srgbx,
    #[strum(serialize = "sRGBA")]
    Srgba,
    #[strum(serialize = "sBGRA")]
    Sbgra,
    Abgr,
}

impl Order {
    /// For each stored channel in turn, its place in a `Color`.
    #[inline(always)]
    fn components(self) -> &'static [usize] {
        use Order::*;
        match self {
            R | Rx | Intensity | Luminance | Depth => &[0],
            A => &[3],
            Rg | Rgx => &[0, 1],
            Ra => &[0, 3],
            Rgb | Rgbx | Srgb | Srgbx => &[0, 1, 2],
            Rgba | Srgba => &[0, 1, 2, 3],
            Bgra | Sbgra => &[2, 1, 0, 3],
            Argb => &[3, 0, 1, 2],
            Abgr => &[3, 2, 1, 0],
        }
    }
}

/// `cl_channel_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, FromRepr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", prefix = "CL_")]
#[repr(u32)]
enum Channel {
    SnormInt8 = 0x10D0,
    SnormInt16,
    UnormInt8,
    UnormInt16,
    #[strum(serialize = "UNORM_SHORT_565")]
    UnormShort565,
    #[strum(serialize = "UNORM_SHORT_555")]
    UnormShort555,
    #[strum(serialize = "UNORM_INT_101010")]
    UnormInt101010,
    SignedInt8,
    SignedInt16,
    SignedInt32,
    UnsignedInt8,
    UnsignedInt16,
    UnsignedInt32,
    HalfFloat,
    Float,
    #[strum(serialize = "UNORM_INT_101010_2")]
    UnormInt1010102 = 0x10E0,
}

impl Channel {
    /// The first bit and the number of bits of the stored channel `index`.
    #[inline(always)]
    fn field(self, index: usize) -> (u32, u32) {
        use Channel::*;
        let plain = |bits: u32| (index as u32 * bits, bits);
        match self {
            SnormInt8 | UnormInt8 | SignedInt8 | UnsignedInt8 => plain(8),
            SnormInt16 | UnormInt16 | SignedInt16 | UnsignedInt16 | HalfFloat => plain(16),
            SignedInt32 | UnsignedInt32 | Float => plain(32),
            UnormShort565 => [(11, 5), (5, 6), (0, 5), (16, 1)][index],
            UnormShort555 => [(10, 5), (5, 5), (0, 5), (15, 1)][index],
            UnormInt101010 => [(20, 10), (10, 10), (0, 10), (30, 2)][index],
            UnormInt1010102 => [(22, 10), (12, 10), (2, 10), (0, 2)][index],
        }
    }

    #[inline(always)]
    fn kind(self) -> ChannelKind {
        use Channel::*;
        match self {
            SnormInt8 | SnormInt16 => ChannelKind::SignedNormalized,
            SignedInt8 | SignedInt16 | SignedInt32 => ChannelKind::Signed,
            UnsignedInt8 | UnsignedInt16 | UnsignedInt32 => ChannelKind::Unsigned,
            HalfFloat | Float => ChannelKind::Float,
            _ => ChannelKind::Normalized,
        }
    }
}

/// What the numbers of a decoded colour mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelKind {
    /// From 0 to 1.
    Normalized,
    /// From -1 to 1.
    SignedNormalized,
    Unsigned,
    Signed,
    Float,
}

impl ChannelKind {
    #[inline(always)]
    fn decode(self, raw: u32, bits: u32) -> f64 {
        let largest = u32::MAX >> (32 - bits);
        let signed = (raw << (32 - bits)) as i32 >> (32 - bits);
        match self {
            ChannelKind::Normalized => (raw as f32 / largest as f32).into(),
            ChannelKind::SignedNormalized => (signed as f32 / (largest / 2) as f32).max(-1.0).into(),
            ChannelKind::Unsigned => raw.into(),
            ChannelKind::Signed => signed.into(),
            ChannelKind::Float if bits == 16 => f16::from_bits(raw as u16).into(),
            ChannelKind::Float => f32::from_bits(raw).into(),
        }
    }

    /// Rounds to the nearest even value and saturates. In an integer, NaN becomes 0.
    #[inline(always)]
    fn encode(self, value: f64, bits: u32) -> u32 {
        let largest = u32::MAX >> (32 - bits);
        let scaled = |by: u32| f64::from(value as f32 * by as f32);
        let unsigned = |value: f64| (value.round_ties_even() as u32).min(largest);
        let limit = (largest / 2) as i32;
        let signed = |value: f64| (value.round_ties_even() as i32).clamp(-limit - 1, limit) as u32 & largest;
        match self {
            ChannelKind::Normalized => unsigned(scaled(largest)),
            ChannelKind::SignedNormalized => signed(scaled(largest / 2)),
            ChannelKind::Unsigned => unsigned(value),
            ChannelKind::Signed => signed(value),
            ChannelKind::Float if bits == 16 => f16::from_f32(value as f32).to_bits().into(),
            ChannelKind::Float => (value as f32).to_bits(),
        }
    }
}

/// A `cl_image_format`. It is shown as `CL_RGBA, CL_UNORM_INT8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PixelFormat {
    order: Order,
    channel: Channel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the image format with channel order {0:#x} and channel type {1:#x} is not supported")]
pub struct UnknownFormat(u32, u32);

impl PixelFormat {
    #[inline]
    pub fn new(channel_order: u32, channel_type: u32) -> Result<PixelFormat, UnknownFormat> {
        match (Order::from_repr(channel_order), Channel::from_repr(channel_type)) {
            (Some(order), Some(channel)) => Ok(PixelFormat { order, channel }),
            _ => Err(UnknownFormat(channel_order, channel_type)),
        }
    }

    /// Runs `work` on this format. For the commonest ones it is compiled with the format known, and so much faster.
    #[inline(always)]
    pub fn specialised<T>(self, work: impl Fn(PixelFormat) -> T) -> T {
        use {Channel::*, Order::*};
        match (self.order, self.channel) {
            (R, UnormInt8) => work(PixelFormat { order: R, channel: UnormInt8 }),
            (Rgba, UnormInt8) => work(PixelFormat { order: Rgba, channel: UnormInt8 }),
            (R, Float) => work(PixelFormat { order: R, channel: Float }),
            (Rgba, Float) => work(PixelFormat { order: Rgba, channel: Float }),
            _ => work(self),
        }
    }

    #[inline(always)]
    pub fn kind(self) -> ChannelKind {
        self.channel.kind()
    }

    /// The places in a `Color` that a pixel stores, in the order of its memory.
    #[inline(always)]
    pub fn components(self) -> &'static [usize] {
        self.order.components()
    }

    /// The bits in the stored channel `index`.
    pub fn channel_bits(self, index: usize) -> u32 {
        self.channel.field(index).1
    }

    /// Whether red, green and blue are stored on the sRGB curve. Decoded colours are always linear.
    #[inline(always)]
    pub fn is_srgb(self) -> bool {
        matches!(self.order, Order::Srgb | Order::Srgbx | Order::Srgba | Order::Sbgra)
    }

    /// The alpha of the border that `CLK_ADDRESS_CLAMP` reads. Its other components are 0.
    pub fn border_alpha(self) -> u8 {
        use Order::*;
        matches!(self.order, R | Rg | Rgb | Srgb | Luminance | Depth).into()
    }

    /// The colour that a kernel reads from the pixel at the start of `bytes`.
    #[inline(always)]
    pub fn decode(self, bytes: &[u8]) -> Color {
        let mut padded = [0; MAX_PIXEL_SIZE];
        let length = bytes.len().min(MAX_PIXEL_SIZE);
        padded[..length].copy_from_slice(&bytes[..length]);
        let pixel = u128::from_le_bytes(padded);
        let mut color = [0.0, 0.0, 0.0, 1.0];
        for (index, &component) in self.components().iter().enumerate() {
            let (start, bits) = self.channel.field(index);
            let value = self.kind().decode((pixel >> start) as u32 & u32::MAX >> (32 - bits), bits);
            color[component] = if self.is_srgb() && component != ALPHA { from_srgb(value) } else { value };
        }
        match self.order {
            Order::Intensity => [color[0]; 4],
            Order::Luminance => [color[0], color[0], color[0], 1.0],
            _ => color,
        }
    }

    /// The pixel that a kernel writes for `color`, followed by zeros.
    #[inline(always)]
    pub fn encode(self, color: Color) -> [u8; MAX_PIXEL_SIZE] {
        let fields = self.components().iter().enumerate().map(|(index, &component)| {
            let (start, bits) = self.channel.field(index);
            let value = color[component];
            let value = if self.is_srgb() && component != ALPHA { to_srgb(value) } else { value };
            u128::from(self.kind().encode(value, bits)) << start
        });
        fields.sum::<u128>().to_le_bytes()
    }
}

impl std::fmt::Display for PixelFormat {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}, {}", self.order, self.channel)
    }
}

fn from_srgb(value: f64) -> f64 {
    let linear = if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
    (linear as f32).into()
}

/// A linear value on the sRGB curve.
pub fn to_srgb(value: f64) -> f64 {
    if value < 0.0031308 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format(order: Order, channel: Channel) -> PixelFormat {
        PixelFormat::new(order as u32, channel as u32).unwrap()
    }

    #[test]
    fn orders_place_their_channels() {
        let decoded = |order| format(order, Channel::UnsignedInt8).decode(&[10, 20, 30, 40]);
        assert_eq!(decoded(Order::Bgra), [30.0, 20.0, 10.0, 40.0]);
        assert_eq!(decoded(Order::Argb), [20.0, 30.0, 40.0, 10.0]);
        assert_eq!(decoded(Order::Ra), [10.0, 0.0, 0.0, 20.0]);
        assert_eq!(decoded(Order::Luminance), [10.0, 10.0, 10.0, 1.0]);
        assert_eq!(decoded(Order::Intensity), [10.0; 4]);
    }

    #[test]
    fn writes_round_to_even_and_saturate() {
        let encoded = |channel, color| format(Order::Rgba, channel).encode(color)[..4].to_vec();
        assert_eq!(encoded(Channel::UnormInt8, [0.5, 2.0, -1.0, f64::NAN]), [128, 255, 0, 0]);
        assert_eq!(encoded(Channel::SnormInt8, [-1.0, -2.0, 1.0, 0.5]), [0x81, 0x80, 127, 64]);
        assert_eq!(encoded(Channel::SignedInt8, [-300.0, 300.0, -1.0, 5.0]), [0x80, 127, 255, 5]);
    }

    #[test]
    fn packed_pixels_have_red_on_top() {
        let packed = format(Order::Rgb, Channel::UnormShort565);
        assert_eq!(packed.decode(&0xF81F_u16.to_le_bytes()), [1.0, 0.0, 1.0, 1.0]);
        assert_eq!(packed.encode([0.0, 1.0, 0.0, 1.0])[..2], 0x07E0_u16.to_le_bytes());
    }

    #[test]
    fn every_srgb_byte_survives_a_round_trip() {
        let srgb = format(Order::Srgba, Channel::UnormInt8);
        assert!((srgb.decode(&[128, 0, 0, 0])[0] - 0.2158605).abs() < 1e-6);
        for byte in 0..=255 {
            assert_eq!(srgb.encode(srgb.decode(&[byte; 4]))[..4], [byte; 4]);
        }
    }

    #[test]
    fn formats_have_the_names_of_the_api() {
        assert_eq!(PixelFormat::new(0x10C1, 0x10D2).unwrap().to_string(), "CL_sRGBA, CL_UNORM_INT8");
        assert_eq!(PixelFormat::new(0x10B2, 0x10DD).unwrap().to_string(), "CL_RG, CL_HALF_FLOAT");
        assert!(PixelFormat::new(0x10BE, 0x10DF).is_err());
    }
}
