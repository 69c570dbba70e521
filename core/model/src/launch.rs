//! The shape of one launch and of its arguments, apart from the memory itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::text::joined;

/// The work-items of a launch. Dimensions beyond `dimensions` have size 1 and offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// Where it does not divide `global`, the last group is smaller.
    pub local: [u64; 3],
}

impl NdRange {
    pub fn groups(&self) -> [u64; 3] {
        std::array::from_fn(|axis| self.global[axis].div_ceil(self.local[axis]))
    }

    /// A group's or a work-item's id: `5`, or `(5,2)`.
    pub fn coordinates(&self, id: [u64; 3]) -> String {
        match self.dimensions as usize {
            ..=1 => id[0].to_string(),
            dimensions => format!("({})", joined(id.iter().take(dimensions), ",")),
        }
    }

    pub fn item_name(&self, id: [u64; 3]) -> String {
        format!("work-item {}", self.coordinates(id))
    }

    pub fn contains(&self, item: [u64; 3]) -> bool {
        (0..3).all(|axis| item[axis].checked_sub(self.offset[axis]).is_some_and(|id| id < self.global[axis]))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
pub enum ImageShape {
    #[serde(rename = "1d")]
    #[strum(to_string = "1D")]
    Line,
    #[serde(rename = "1d-buffer")]
    #[strum(to_string = "1D buffer")]
    LineBuffer,
    #[serde(rename = "1d-array")]
    #[strum(to_string = "1D array")]
    LineArray,
    #[serde(rename = "2d")]
    #[strum(to_string = "2D")]
    Plane,
    #[serde(rename = "2d-array")]
    #[strum(to_string = "2D array")]
    PlaneArray,
    #[serde(rename = "3d")]
    #[strum(to_string = "3D")]
    Volume,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ImageLayout {
    pub shape: ImageShape,
    /// `cl_channel_order`.
    pub channel_order: u32,
    /// `cl_channel_type`.
    pub channel_type: u32,
    /// Bytes in a pixel.
    pub pixel_size: u64,
    /// Width, height and depth, as a `region` of the API counts them: an array's length takes the
    /// first unused axis, and the others are 1.
    pub extent: [u64; 3],
    /// Bytes from one pixel to the next along the second and the third axis of `extent`.
    pub pitch: [u64; 2],
}

impl ImageLayout {
    /// The row pitch and the slice pitch as the API takes them: the lines of a 1D array are slices there.
    pub fn host_pitches(&self) -> [u64; 2] {
        match self.shape {
            ImageShape::LineArray => [self.pitch[0]; 2],
            ImageShape::PlaneArray | ImageShape::Volume => self.pitch,
            _ => [self.pitch[0], 0],
        }
    }
}

/// The fields hold the API's constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Sampler {
    pub normalized_coordinates: bool,
    pub addressing_mode: u32,
    pub filter_mode: u32,
}

/// A place in one of the launch's memory regions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    /// An index into the launch's regions.
    pub region: usize,
    pub offset: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Argument {
    Value(Vec<u8>),
    Null,
    /// The offset is 0, except for a pointer into the middle of an SVM allocation.
    Pointer(Address),
    /// This many bytes of local memory.
    Local(u64),
    Image {
        region: usize,
        layout: ImageLayout,
    },
    Sampler(Sampler),
}

impl Argument {
    /// The region that a pointer or an image lies in.
    pub fn region(&self) -> Option<usize> {
        match self {
            Argument::Pointer(Address { region, .. }) | Argument::Image { region, .. } => Some(*region),
            _ => None,
        }
    }
}
