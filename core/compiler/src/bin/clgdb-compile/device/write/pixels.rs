//! Notes the pixels that a kernel reads and writes: in the cells for races, in an image's map, and as touched.

use clgdb_kernel_abi::device::races::PIXEL_BYTES;
use clgdb_kernel_abi::images::SamplerModes;
use clgdb_kernel_abi::manifest::{Action, Operation};

use super::Writer;
use super::bad_values::Source;
use super::pointers::Pointer;
use crate::accesses;
use crate::builtins::signature::Signature;
use crate::builtins::types::{Image, Type};
use crate::llvm::{Shape, Value};

pub const USES: [&str; 3] = ["clgdb_corner(", "clgdb_find_gap(", "clgdb_touch_pixels("];

/// What `pixels.cl` expects, and that file.
pub fn functions() -> String {
    let modes = [
        ("NORMALIZED", SamplerModes::NORMALIZED),
        ("LINEAR", SamplerModes::LINEAR),
        ("REPEATING", SamplerModes::REPEATING),
        ("MIRRORED", SamplerModes::MIRRORED),
        ("BORDERED", SamplerModes::BORDERED),
    ];
    let lines = modes.map(|(name, bit)| format!("#define CLGDB_{name} {bit}\n"));
    format!("\n{}{}", lines.concat(), include_str!("pixels.cl"))
}

/// The number of pixels or layers along an axis of the coordinates.
pub fn extent(image: &Image, handle: &str, axis: u32) -> String {
    let is_layer = axis == image.dimensions;
    let query = if is_layer { "array_size" } else { ["width", "height", "depth"][axis as usize] };
    format!("get_image_{query}({handle})")
}

impl Writer<'_> {
    /// Conditions that always hold, for a call that takes an image and happens.
    pub(super) fn pixel_notes(&mut self, call: Value, signature: &Signature, image: &Image) -> Vec<String> {
        let Some(access) = accesses::of_pixel(call) else { return Vec::new() };
        let (handle, object) = (self.name(call.operand(0)), self.handle_word(call.operand(0)));
        let sampler =
            (signature.parameters.get(1) == Some(&Type::Named("sampler_t"))).then(|| call.operand(1));
        let coordinates = call.operand(1 + u32::from(sampler.is_some()));
        let axes = image.dimensions + u32::from(image.is_array);
        let extents = [0, 1, 2].map(|axis| {
            if axis < axes { format!("(int){}", extent(image, &handle, axis)) } else { "1".into() }
        });
        let lanes = [0, 1, 2].map(|axis| if axis < axes { self.lane(coordinates, axis) } else { "0".into() });
        let inside = [0, 1, 2].map(|axis| format!("clamp((int){}, 0, {} - 1)", lanes[axis], extents[axis]));
        let ([x, y, z], [width, height, depth]) = (&inside, &extents);
        let index = format!("(((long){z} * {height} + {y}) * {width} + {x})");
        let (offset, size) =
            (format!("{index} * {PIXEL_BYTES}"), format!("{PIXEL_BYTES}ul * {width} * {height} * {depth}"));
        let mut notes =
            self.recordings(&access, &Pointer { base: handle, offset, size, object: object.clone() });
        let is_real = coordinates.ty().lane().shape() == Shape::Float;
        let modes = sampler.map(|sampler| self.handle_word(sampler));
        let span = |axis: usize| {
            let (at, extent) = (&lanes[axis], &extents[axis]);
            match modes.as_ref().filter(|_| (axis as u32) < image.dimensions) {
                Some(modes) if is_real => format!("clgdb_sampled({at}, {extent}, {modes})"),
                Some(modes) => format!("clgdb_addressed((int2)({at}), {extent}, {modes})"),
                None if is_real => format!("clgdb_sampled(rint((float){at}), {extent}, 0)"),
                None => format!("(int2)({})", inside[axis]),
            }
        };
        let pixels = format!("{}, (int2)({width}, {height})", [0, 1, 2].map(span).join(", "));
        notes.extend(
            self.touch_notes(&access, &object, |bitmap| format!("clgdb_touch_pixels({bitmap}, {pixels})")),
        );
        self.body.pixels.clone_from(&pixels);
        let Some([map, bytes]) = self.map_and_start(&access, &object) else { return notes };
        if access.facts.operation == Operation::Write {
            notes.push(format!(
                "(!{map} || clgdb_set_map_once({map}, {index} * {bytes}, {bytes}, {bytes} & -{bytes}))"
            ));
        } else if call.is_used() {
            let gap = self.new_name("gap");
            self.declare("long", &gap);
            let source = Source {
                at: call,
                action: Action::Access(access.facts),
                used: None,
                object: &object,
                offset: &gap,
            };
            let note = self.note_bad_value(&source, "CLGDB_SOME");
            notes.push(format!(
                "(!{map} || ({gap} = clgdb_find_gap({map}, {bytes}, {pixels})) < 0 || {note})"
            ));
        }
        notes
    }
}
