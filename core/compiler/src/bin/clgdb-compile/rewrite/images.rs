//! `image-use`: has each read and write of an image test the image's format and the sampler.

use clgdb_kernel_abi::images::{Color, ImageCall, SamplerModes};
use clgdb_kernel_abi::manifest::{Action, Space};

use super::{Rewrite, prelude};
use crate::builtins::signature::Signature;
use crate::builtins::types::Type as Declared;
use crate::llvm::{Op, Type, Value};
use crate::marks::TRUSTED;

/// Gives nothing for any function but `read_imagef`, `write_imageui` and their kin.
pub fn image_call(signature: &Signature) -> Option<ImageCall> {
    let Signature { name, parameters } = signature;
    let color = match name.strip_prefix("read_image").or(name.strip_prefix("write_image"))? {
        "f" | "h" => Color::Real,
        "i" => Color::Signed,
        "ui" => Color::Unsigned,
        _ => return None,
    };
    let [Declared::Image(_), second, ..] = &parameters[..] else { return None };
    let has_sampler = *second == Declared::Named("sampler_t");
    let has_integer_coordinates = !parameters.get(1 + usize::from(has_sampler))?.number()?.scalar.is_real();
    Some(ImageCall { function: name.to_string(), color, has_sampler, has_integer_coordinates })
}

impl Rewrite<'_> {
    pub(super) fn watch_images(&mut self, function: Value) {
        for call in function.instructions() {
            let Some(symbol) = call.callee().filter(|it| it.is_declaration()).map(Value::name) else {
                continue;
            };
            let Some(facts) = Signature::parse(&symbol).as_ref().and_then(image_call) else { continue };
            let build = self.module.before(call);
            let sampler = match facts.has_sampler {
                true => build.cast(Op::PtrToInt, call.operand(1), Type::int(64)).marked(TRUSTED),
                false => Value::i64(0),
            };
            let arguments = [
                build.pointer_cast(call.operand(0), Type::pointer_in(Space::Global as u32)),
                Value::i64(facts.color as u64),
                sampler,
                Value::i64(facts.bad_samplers(64, |bits| SamplerModes::from_bits(bits.into()))),
                self.sites.at(call, Action::Image(facts)),
            ];
            build.call_named(prelude::WATCH_IMAGE, Type::void(), &arguments).marked(TRUSTED);
        }
    }
}
