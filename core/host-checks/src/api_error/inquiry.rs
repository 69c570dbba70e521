//! Collects the rules that one failed call breaks, and knows the devices that the call is for.

use clgdb_api::Handle;
use clgdb_driver::query;
use clgdb_model::finding::Related;
use clgdb_objects::{Call, Context, Device, Memory};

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
    pub code: i32,
    pub text: String,
    pub help: Option<String>,
    /// Beside the places where the objects in the text were created.
    pub related: Vec<Related>,
    pub is_probing: bool,
    is_fallback: bool,
}

impl Reason {
    pub fn new(code: i32, text: String) -> Reason {
        Reason { code, text, help: None, related: Vec::new(), is_probing: false, is_fallback: false }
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

    /// It only guesses or restates, so it is left out where another reason explains the code.
    pub fn fallback(self) {
        self.change(|reason| reason.is_fallback = true);
    }

    /// A correct program may make such a call to learn what there is.
    pub fn probing(self) {
        self.change(|reason| reason.is_probing = true);
    }
}

/// The rules that a call breaks.
#[derive(Default)]
pub struct Conclusion {
    /// The first for which the specification gives the call's code. Drivers differ, so there may be none.
    pub cause: Option<Reason>,
    pub others: Vec<Reason>,
}

pub struct Inquiry<'a, 'call> {
    pub call: &'a Call<'call>,
    reasons: Vec<Reason>,
}

impl<'a, 'call> Inquiry<'a, 'call> {
    pub fn new(call: &'a Call<'call>) -> Self {
        Inquiry { call, reasons: Vec::new() }
    }

    pub fn add(&mut self, reason: Option<Reason>) -> Added<'_> {
        Added(reason.map(|reason| self.reasons.push_mut(reason)))
    }

    pub fn conclusion(mut self) -> Conclusion {
        const MOST_OTHERS: usize = 3;
        let code = self.call.code();
        let cause =
            self.reasons.iter().position(|reason| reason.code == code).map(|at| self.reasons.remove(at));
        let mut others: Vec<Reason> = Vec::new();
        for reason in self.reasons.into_iter().filter(|reason| !reason.is_probing && !reason.is_fallback) {
            if others.len() < MOST_OTHERS
                && cause.iter().chain(&others).all(|named| named.text != reason.text)
            {
                others.push(reason);
            }
        }
        Conclusion { cause, others }
    }

    /// For what only some drivers or versions forbid: it counts when this driver has given its code.
    pub fn gave(&self, code: i32) -> bool {
        self.call.code() == code
    }

    pub fn buffer(&self, handle: Handle) -> Option<Memory> {
        self.call.memory(handle).filter(|memory| memory.is_buffer())
    }

    pub fn image(&self, handle: Handle) -> Option<Memory> {
        self.call.memory(handle).filter(|memory| memory.is_image())
    }

    /// The context of the call's first object.
    pub fn context(&self) -> Option<Context> {
        self.call.subject_as().or_else(|| self.call.subject()?.context())
    }

    /// The device of the call's queue, or else those of its context.
    pub fn devices(&self) -> Vec<Device> {
        match self.call.queue().and_then(|queue| queue.device()) {
            Some(device) => vec![device],
            None => self.context().map_or_else(Vec::new, Context::devices),
        }
    }

    /// The largest answer of these devices to a query for a number.
    pub fn limit(&self, name: u32) -> Option<u64> {
        self.devices().into_iter().filter_map(|device| number(device, name)).max()
    }
}

/// A device's answer of 32 or 64 bits.
pub fn number(device: Device, name: u32) -> Option<u64> {
    query::value(query::device(device.handle()), name)
}

/// `device#1 (its name)`.
pub fn device_name(device: Device) -> String {
    let name = device.info().map(|device| format!(" ({})", device.name));
    format!("{}{}", device.id(), name.unwrap_or_default())
}
