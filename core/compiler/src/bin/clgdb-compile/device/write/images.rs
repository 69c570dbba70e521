//! Images and samplers. Each travels with a word: an image with its object's name and its colour, a sampler with its modes.

use clgdb_kernel_abi::device::{Problem, color_bit};
use clgdb_kernel_abi::images::SamplerModes;
use clgdb_kernel_abi::manifest::Action;
use clgdb_model::finding::Kind;

use super::Writer;
use super::pixels::extent;
use crate::builtins::signature::Signature;
use crate::builtins::types::{Image, Type};
use crate::llvm::Value;
use crate::rewrite::images::image_call;

const NORMALIZED: u32 = SamplerModes::NORMALIZED;
const UNADDRESSED: u32 = SamplerModes::UNADDRESSED;

/// By their numbers in bits 1 to 3 of clang's samplers.
const ADDRESSING: [&str; 5] = ["NONE", "CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT"];

fn constant_bits(sampler: Value) -> Option<u64> {
    sampler.callee().and_then(|_| sampler.operand(0).as_integer()).map(|bits| bits as u64)
}

/// Whether a constant sampler has normalised coordinates, its addressing mode, and whether it filters linearly.
fn modes(sampler: Value) -> Option<(bool, usize, bool)> {
    let bits = constant_bits(sampler)?;
    Some((bits & 1 != 0, (bits >> 1 & 7) as usize, bits & 0x20 != 0))
}

impl Writer<'_> {
    pub(super) fn define_sampler(&mut self, call: Value) {
        let Some((is_normalized, addressing, is_linear)) =
            modes(call).filter(|modes| modes.1 < ADDRESSING.len())
        else {
            return self.give_up("it has a sampler with unknown modes");
        };
        let coordinates = if is_normalized { "TRUE" } else { "FALSE" };
        let (addressing, filter) = (ADDRESSING[addressing], if is_linear { "LINEAR" } else { "NEAREST" });
        let name = format!("clgdb_{coordinates}_{addressing}_{filter}").to_ascii_lowercase();
        let definition = format!(
            "constant sampler_t {name} = CLK_NORMALIZED_COORDS_{coordinates} | CLK_ADDRESS_{addressing} | CLK_FILTER_{filter};"
        );
        if !self.definitions.contains(&definition) {
            self.definitions.push(definition);
        }
        self.names.insert(call, name);
        self.handle_types.insert(call, "sampler_t".into());
    }

    pub(super) fn handle_word(&mut self, handle: Value) -> String {
        match constant_bits(handle) {
            Some(bits) => SamplerModes::from_bits(bits).0.to_string(),
            None => format!("{}_word", self.name(handle)),
        }
    }

    /// Tests the image's format and the sampler. The call takes place either way.
    pub(super) fn watch_image(&mut self, call: Value, signature: &Signature) {
        let Some(facts) = image_call(signature).filter(|_| self.checks(Kind::ImageUse)) else { return };
        let image = self.handle_word(call.operand(0));
        let sampler = if facts.has_sampler { self.handle_word(call.operand(1)) } else { "0".into() };
        let mut test = format!("!({image} & {:#x})", color_bit(facts.color));
        if facts.has_sampler {
            test += &format!(" || {:#x}ul >> {sampler} & 1", facts.bad_samplers(64, SamplerModes));
        }
        let slot = self.slots(call, Action::Image(facts), &[Problem::ImageUse]);
        self.line_if(Some(&test), &format!("clgdb_report(CLGDB_LOG, {slot}, {image}, {sampler}, 0, 0);"));
    }

    /// The condition for a call that takes an image. A sampler with an addressing mode makes any coordinates good, and
    /// so a read's layer is always good.
    pub(super) fn pixel_guard(
        &mut self,
        call: Value,
        signature: &Signature,
        image: &Image,
    ) -> Option<String> {
        let (name, is_write) = (signature.name, signature.name.starts_with("write_image"));
        if !self.checks(Kind::OutOfBounds) || name.starts_with("get_image_") {
            return None;
        }
        let sampler =
            (signature.parameters.get(1) == Some(&Type::Named("sampler_t"))).then(|| call.operand(1));
        let place = 1 + usize::from(sampler.is_some());
        if !(is_write || name.starts_with("read_image"))
            || signature.parameters.len() != place + 1 + usize::from(is_write)
        {
            self.note_gap(call, format!("the pixels of {name}"));
            return None;
        }
        if sampler.and_then(modes).is_some_and(|(_, addressing, _)| addressing != 0) {
            return None;
        }
        let (handle, word) = (self.name(call.operand(0)), sampler.map(|sampler| self.handle_word(sampler)));
        let is_real = signature.parameters[place].number()?.scalar.is_real();
        let (mut coordinates, mut tests) = (vec!["0".to_owned(); 3], Vec::new());
        for axis in 0..image.dimensions + u32::from(image.is_array) {
            let is_layer = axis == image.dimensions;
            let (extent, mut at) =
                (extent(image, &handle, axis), self.lane(call.operand(place as u32), axis));
            if let Some(word) = word.as_ref().filter(|_| is_real) {
                let scale =
                    if is_layer { "1".into() } else { format!("({word} & {NORMALIZED} ? {extent} : 1)") };
                at = format!("convert_int_sat_rtn({at} * {scale})");
            }
            tests.extend((is_write || !is_layer).then(|| format!("(uint){at} < (uint){extent}")));
            coordinates[axis as usize] = at;
        }
        let problem = if is_write { Problem::PixelWrite } else { Problem::PixelRead };
        let (slot, object) = (self.slots(call, Action::Call, &[problem]), self.handle_word(call.operand(0)));
        let excuse = word.map(|word| format!("!({word} & {UNADDRESSED}) || ")).unwrap_or_default();
        let (tests, coordinates) = (tests.join(" && "), coordinates.join(", "));
        Some(format!("{excuse}({tests}) || clgdb_report(CLGDB_LOG, {slot}, {object}, {coordinates})"))
    }
}
