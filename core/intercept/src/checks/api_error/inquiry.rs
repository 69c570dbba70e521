//! Collects the rules that one failed call breaks, and knows the devices that the call is for.

use clgdb_api::Handle;
use clgdb_model::finding::Related;
use clgdb_model::object::ObjectKind;

use crate::call::Call;
use crate::driver::query;
use crate::registry::Object;

/// `rule!(inquiry, is_broken, CODE, "format", ...)` notes a reason, and gives it for more to be added.
macro_rules! rule {
    ($inquiry:expr, $is_broken:expr, $code:ident, $($text:tt)+) => {{
        let reason = $is_broken.then(|| super::Reason::new(opencl_sys::$code, format!($($text)+)));
        $inquiry.add(reason)
    }};
}
pub(super) use rule;

pub struct Reason {
    /// The code that the specification gives for it.
    code: i32,
    pub text: String,
    pub help: Option<String>,
    /// Beside the places where the objects in the text were created.
    pub related: Vec<Related>,
    pub is_probing: bool,
}

impl Reason {
    pub fn new(code: i32, text: String) -> Reason {
        Reason { code, text, help: None, related: Vec::new(), is_probing: false }
    }
}

/// A reason, if its rule was broken.
pub struct Added<'a>(Option<&'a mut Reason>);

impl Added<'_> {
    fn change(self, change: impl FnOnce(&mut Reason)) {
        if let Some(reason) = self.0 {
            change(reason);
        }
    }

    pub fn help(self, help: impl Into<String>) {
        self.change(|reason| reason.help = Some(help.into()));
    }

    pub fn related(self, related: impl FnOnce() -> Option<Related>) {
        self.change(|reason| reason.related.extend(related()));
    }

    /// A correct program may make such a call to learn what there is.
    pub fn probing(self) {
        self.change(|reason| reason.is_probing = true);
    }
}

pub struct Inquiry<'a> {
    pub call: &'a Call<'a>,
    reasons: Vec<Reason>,
}

impl<'a> Inquiry<'a> {
    pub fn new(call: &'a Call<'a>) -> Inquiry<'a> {
        Inquiry { call, reasons: Vec::new() }
    }

    pub fn add(&mut self, reason: Option<Reason>) -> Added<'_> {
        Added(reason.map(|reason| self.reasons.push_mut(reason)))
    }

    /// Drivers differ in the code that they give for a bad argument, so any broken rule can explain one.
    pub fn conclusion(mut self) -> Option<Reason> {
        let code = self.call.code();
        let exact = self.reasons.iter().position(|reason| reason.code == code);
        let other = || self.reasons.iter().position(|reason| !reason.is_probing);
        Some(self.reasons.swap_remove(exact.or_else(other)?))
    }

    /// For what only some drivers or versions forbid: it counts when this driver has given its code.
    pub fn gave(&self, code: i32) -> bool {
        self.call.code() == code
    }

    pub fn object(&self, handle: Handle, kind: ObjectKind) -> Option<&'static Object> {
        self.call.object(handle).filter(|object| object.kind() == kind)
    }

    /// The context of the call's first object.
    pub fn context(&self) -> Option<&'static Object> {
        let subject = self.call.subject()?;
        if subject.kind() == ObjectKind::Context { Some(subject) } else { subject.context() }
    }

    /// The device of the call's queue, or else those of its context.
    pub fn devices(&self) -> Vec<&'static Object> {
        match self.call.subject().and_then(|queue| queue.queue()?.device) {
            Some(device) => vec![device],
            None => self.context().map_or_else(Vec::new, Object::context_devices),
        }
    }

    /// The largest answer of these devices to a query for a number.
    pub fn limit(&self, name: u32) -> Option<u64> {
        self.devices().into_iter().filter_map(|device| number(device, name)).max()
    }
}

/// A device's answer of 32 or 64 bits.
pub fn number(device: &Object, name: u32) -> Option<u64> {
    query::value(query::device(device.handle()), name)
}

/// `device#1 (its name)`.
pub fn device_name(device: &Object) -> String {
    let name = device.device().map(|device| format!(" ({})", device.name));
    format!("{}{}", device.id(), name.unwrap_or_default())
}
