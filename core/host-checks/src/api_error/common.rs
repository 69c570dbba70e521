//! The rules that follow from the parameters' roles, and so hold for every call.

use clgdb_api::Handle;
use clgdb_api::roles::Wanted;
use clgdb_model::object::ObjectKind;
use clgdb_objects::{Device, Object};
use opencl_sys as cl;

use super::Inquiry;
use crate::handles;
use clgdb_rules::{Reason, rule};

pub fn examine(inquiry: &mut Inquiry) {
    handles(inquiry);
    clgdb_rules::common::examine(inquiry);
    one_context(inquiry);
    own_devices(inquiry);
    let call = inquiry.call;
    let lacks_platform = inquiry.gave(cl::CL_INVALID_PLATFORM) && call.word("platform") == Some(0);
    rule!(inquiry, lacks_platform, CL_INVALID_PLATFORM, "platform is NULL, and the loader has no default")
        .probing();
}

fn handles(inquiry: &mut Inquiry) {
    for used in inquiry.call.handles() {
        let (name, code) = (handles::place_name(used), used.error_code(inquiry.entry()));
        let fault = match used.handle {
            Handle::NULL => Some("NULL".into()),
            handle => handles::Fault::of(inquiry.call, handle, used.wanted).map(|fault| fault.to_string()),
        };
        inquiry.add(fault.map(|fault| Reason::new(code, format!("{name} is {fault}"))));
    }
}

/// Says that two objects belong to different contexts, if they do.
pub fn apart(first: Object, second: Object) -> Option<String> {
    let (one, other) = (first.context_id()?, second.context_id()?);
    (one != other).then(|| format!("{} belongs to {one}, but {} to {other}", first.id(), second.id()))
}

fn one_context(inquiry: &mut Inquiry) {
    let call = inquiry.call;
    let objects: Vec<_> = call.handles().iter().filter_map(|used| call.object(used.handle)).collect();
    let Some((first, others)) = objects.split_first() else { return };
    let text = others.iter().find_map(|other| match other.context_id()? {
        owner if first.kind() == ObjectKind::Context && owner != first.id() => {
            Some(format!("{} belongs to {owner}, not to {}", other.id(), first.id()))
        }
        _ => apart(*first, *other),
    });
    inquiry.add(text.map(|text| Reason::new(cl::CL_INVALID_CONTEXT, text)));
}

/// A device must be one of the context's, or a part of one.
fn own_devices(inquiry: &mut Inquiry) {
    let Some(context) = inquiry.call.context() else { return };
    let own = context.context_devices();
    let is_own = |device: Device| own.iter().any(|own| own.id() == device.id());
    let named = inquiry.call.handles().into_iter();
    for used in named.filter(|used| used.wanted == Wanted::Only(ObjectKind::Device)) {
        let Some(device) = inquiry.call.get::<Device>(used.handle) else { continue };
        let is_stranger = !std::iter::successors(Some(device), |device| device.keeper()?.cast()).any(is_own);
        let (device, context) = (device.label(), context.id());
        rule!(inquiry, is_stranger, CL_INVALID_DEVICE, "{device} is not one of the devices of {context}");
    }
}
