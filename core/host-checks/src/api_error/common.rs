//! The rules that follow from the parameters' roles, and so hold for every call.

use clgdb_api::roles::{Role, Wanted};
use clgdb_api::{Entry, Handle};
use clgdb_model::object::ObjectKind;
use clgdb_objects::{Device, Object};
use opencl_sys as cl;

use super::inquiry::{Inquiry, Reason, device_name, rule};
use crate::handles;

pub fn examine(inquiry: &mut Inquiry) {
    handles(inquiry);
    lists(inquiry);
    one_context(inquiry);
    own_devices(inquiry);
    let call = inquiry.call;
    let has_data_alone = call.word("pfn_notify") == Some(0) && call.word("user_data") != Some(0);
    rule!(inquiry, has_data_alone, CL_INVALID_VALUE, "pfn_notify is NULL, but user_data is not");
    let lacks_platform = inquiry.gave(cl::CL_INVALID_PLATFORM) && call.word("platform") == Some(0);
    rule!(inquiry, lacks_platform, CL_INVALID_PLATFORM, "platform is NULL, and the loader has no default")
        .probing();
}

fn handles(inquiry: &mut Inquiry) {
    for used in inquiry.call.handles() {
        let (name, code) = (handles::place_name(used), handles::error_code(inquiry.call.entry(), used));
        let fault = match used.handle {
            Handle::NULL => Some("NULL".into()),
            handle => handles::Fault::of(inquiry.call, handle, used.wanted).map(|fault| fault.to_string()),
        };
        inquiry.add(fault.map(|fault| Reason::new(code, format!("{name} is {fault}"))));
    }
}

/// A list and its length are both given or both absent.
fn lists(inquiry: &mut Inquiry) {
    let entry = inquiry.call.entry();
    let is_optional = |name| match name {
        "wait_list" => !matches!(entry, Entry::clWaitForEvents | Entry::clEnqueueWaitForEvents),
        "devices" => matches!(entry, Entry::clBuildProgram | Entry::clCompileProgram | Entry::clLinkProgram),
        "mem_objects" => entry != Entry::clEnqueueMigrateMemObjects,
        _ => name == "input_headers",
    };
    let (mut length_name, mut length) = ("", 0);
    for (&(name, role), &word) in entry.parameters().iter().zip(inquiry.call.args().words()) {
        let text = match (role, length, word) {
            (Role::Count, ..) => {
                (length_name, length) = (name, word);
                continue;
            }
            (Role::Objects(_), 0, 0) if !is_optional(name) => {
                format!("{length_name} is 0 and {name} is NULL")
            }
            (Role::Objects(_) | Role::NewObjects(_), 0, 1..) => {
                format!("{length_name} is 0, but {name} is not NULL")
            }
            (Role::Objects(_), 1.., 0) => format!("{length_name} is {length}, but {name} is NULL"),
            (Role::Triple, _, 0) => format!("{name} is NULL"),
            _ => continue,
        };
        let is_wait_list = name == "wait_list" && is_optional(name);
        let code = if is_wait_list { cl::CL_INVALID_EVENT_WAIT_LIST } else { cl::CL_INVALID_VALUE };
        inquiry.add(Some(Reason::new(code, text)));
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
    let Some(context) = inquiry.context() else { return };
    let own = context.context_devices();
    let is_own = |device: Device| own.iter().any(|own| own.id() == device.id());
    let named = inquiry.call.handles().into_iter();
    for used in named.filter(|used| used.wanted == Wanted::Only(ObjectKind::Device)) {
        let Some(device) = inquiry.call.get::<Device>(used.handle) else { continue };
        let is_stranger = !std::iter::successors(Some(device), |device| device.keeper()?.cast()).any(is_own);
        let (device, context) = (device_name(device), context.id());
        rule!(inquiry, is_stranger, CL_INVALID_DEVICE, "{device} is not one of the devices of {context}");
    }
}
