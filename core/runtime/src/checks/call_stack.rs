//! The calls inside the kernel that have led a work-item to a fault.

use std::hash::{Hash, Hasher};

use clgdb_kernel_abi::manifest::{Action, Site};
use clgdb_model::finding::{Frame, Location};
use rustc_hash::FxHasher;

use super::Item;

/// Innermost first.
fn calls(item: &Item) -> impl Iterator<Item = &Site> {
    item.call_stack.iter().filter_map(|call| Some(item.worker().run.site(call.get().checked_sub(1)?)))
}

/// Tells faults apart whose calls stand on different lines.
pub fn key(item: &Item) -> u32 {
    let mut hasher = FxHasher::default();
    calls(item).for_each(|call| (call.line_key + 1).hash(&mut hasher));
    hasher.finish() as u32
}

/// Innermost first. Empty for a fault in the kernel's own body.
pub fn frames(item: &Item, fault: Option<&Location>) -> Vec<Frame> {
    let frame = |function: &str, place: Option<&Location>| Frame {
        function: Some(function.into()),
        file: place.map(|place| place.file.clone()),
        line: place.map(|place| place.line),
        module: None,
    };
    let (mut frames, mut place) = (Vec::new(), fault);
    for call in calls(item) {
        if let Action::Enter { callee } = &call.action {
            frames.push(frame(callee, place));
        }
        place = call.location.as_ref();
    }
    if !frames.is_empty() {
        frames.push(frame(&item.worker().run.kernel.signature.name, place));
    }
    frames
}
