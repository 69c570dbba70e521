//! Collects the rules that one call breaks.

use clgdb_api::{Args, Entry, Handle};
use clgdb_model::finding::Related;

use crate::facts::{Facts, MemoryFacts};

/// `rule!(inquiry, is_broken, CODE, "format", ...)` notes a reason, and gives it for more to be added.
#[macro_export]
macro_rules! rule {
    ($inquiry:expr, $is_broken:expr, $code:ident, $($text:tt)+) => {{
        let reason = $is_broken.then(|| $crate::Reason::new(opencl_sys::$code, format!($($text)+)));
        $inquiry.add(reason)
    }};
}

pub struct Reason {
    /// The code that the specification gives for it.
    pub code: i32,
    pub text: String,
    pub help: Option<String>,
    /// Beside the places where the objects in the text were created.
    pub related: Vec<Related>,
    pub is_probing: bool,
    pub is_fallback: bool,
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

pub struct Inquiry<'a, C> {
    pub call: &'a C,
    /// In the order in which they were found.
    pub reasons: Vec<Reason>,
}

impl<'a, C: Facts> Inquiry<'a, C> {
    pub fn new(call: &'a C) -> Self {
        Inquiry { call, reasons: Vec::new() }
    }

    pub fn args(&self) -> Args<'a> {
        self.call.arguments()
    }

    pub fn entry(&self) -> Entry {
        self.args().entry()
    }

    pub fn word(&self, parameter: &str) -> Option<usize> {
        self.args().word(parameter)
    }

    pub fn add(&mut self, reason: Option<Reason>) -> Added<'_> {
        Added(reason.map(|reason| self.reasons.push_mut(reason)))
    }

    /// For a call that has failed with `code`.
    pub fn conclusion(mut self, code: i32) -> Conclusion {
        const MOST_OTHERS: usize = 3;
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
        self.call.gives(code)
    }

    pub fn buffer(&self, handle: Handle) -> Option<MemoryFacts> {
        self.call.memory_facts(handle).filter(|memory| memory.is_buffer)
    }

    /// The largest answer of the call's devices to a query for a number.
    pub fn limit(&self, query: u32) -> Option<u64> {
        self.numbers(query).max()
    }

    /// Each answer of the call's devices.
    pub fn numbers(&self, query: u32) -> impl Iterator<Item = u64> {
        self.call
            .device_handles()
            .into_iter()
            .filter_map(move |device| self.call.device_number(device, query))
    }
}
