//! The rules that follow from the parameters' roles, and so hold for every call.

use clgdb_api::Entry;
use clgdb_api::roles::Role;
use opencl_sys as cl;

use crate::facts::Facts;
use crate::inquiry::{Inquiry, Reason};
use crate::rule;

pub fn examine(inquiry: &mut Inquiry<impl Facts>) {
    lists(inquiry);
    let has_data_alone = inquiry.word("pfn_notify") == Some(0) && inquiry.word("user_data") != Some(0);
    rule!(inquiry, has_data_alone, CL_INVALID_VALUE, "pfn_notify is NULL, but user_data is not");
}

/// A list and its length are both given or both absent.
fn lists(inquiry: &mut Inquiry<impl Facts>) {
    let entry = inquiry.entry();
    let is_optional = |name| match name {
        "wait_list" => !matches!(entry, Entry::clWaitForEvents | Entry::clEnqueueWaitForEvents),
        "devices" => matches!(entry, Entry::clBuildProgram | Entry::clCompileProgram | Entry::clLinkProgram),
        "mem_objects" => entry != Entry::clEnqueueMigrateMemObjects,
        _ => name == "input_headers",
    };
    let (mut length_name, mut length) = ("", 0);
    for (&(name, role), &word) in entry.parameters().iter().zip(inquiry.args().words()) {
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
