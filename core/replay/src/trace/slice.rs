//! Which earlier events each event of a trace takes its value and its place from.

use std::collections::VecDeque;

use clgdb_kernel_abi::device::trace::StepKind;
use clgdb_kernel_abi::manifest::Space;
use clgdb_model::stepping::Id;
use rustc_hash::FxHashMap;

use super::events::{Event, Holder, Trace};

/// Of a larger block only the start is followed.
const MOST_BYTES: u64 = 1024;

pub struct Causes {
    /// Those of event N are at `starts[N]..starts[N + 1]`.
    causes: Vec<u32>,
    starts: Vec<u32>,
    /// Whether it reads what no earlier event has written.
    is_input: Vec<bool>,
}

impl Causes {
    pub fn of(trace: &Trace) -> Causes {
        let mut found = Causes { causes: Vec::new(), starts: vec![0], is_input: Vec::new() };
        let mut items = FxHashMap::<Id, u32>::default();
        let mut latest = FxHashMap::<(u32, usize), u32>::default();
        let mut writers = FxHashMap::<(u32, Holder, u64), u32>::default();
        for (event, index) in trace.events.iter().zip(0..) {
            let (step, count) = (trace.step(event), items.len() as u32);
            let item = *items.entry(event.item).or_insert(count);
            let inputs = step.inputs.iter().chain(&step.address_inputs);
            found.causes.extend(inputs.filter_map(|input| latest.get(&(item, *input))));
            let owner = if is_private(trace, event) { item } else { u32::MAX };
            let size = if event.holder == Holder::Unknown { 0 } else { event.size.min(MOST_BYTES) };
            let bytes = || (0..size).map(|byte| (owner, event.holder, event.offset.wrapping_add(byte)));
            let mut is_input = false;
            for byte in bytes().filter(|_| matches!(step.kind, StepKind::Read | StepKind::Update)) {
                match writers.get(&byte) {
                    Some(writer)
                        if found.causes[found.starts[index as usize] as usize..].last() == Some(writer) => {}
                    Some(writer) => found.causes.push(*writer),
                    None => is_input = true,
                }
            }
            if trace.writes(event) {
                writers.extend(bytes().map(|byte| (byte, index)));
            }
            latest.insert((item, event.step), index);
            found.starts.push(found.causes.len() as u32);
            found.is_input.push(is_input);
        }
        found
    }

    pub fn direct(&self, event: usize) -> impl Iterator<Item = usize> {
        self.causes[self.starts[event] as usize..self.starts[event + 1] as usize]
            .iter()
            .map(|it| *it as usize)
    }

    pub fn is_input(&self, event: usize) -> bool {
        self.is_input[event]
    }

    /// These events and all that lead to them, the nearest first. Only the causes of those that `goes_on` are followed.
    pub fn behind(
        &self,
        events: impl IntoIterator<Item = usize>,
        goes_on: impl Fn(usize) -> bool,
    ) -> Vec<usize> {
        let (mut found, mut is_seen) = (Vec::new(), vec![false; self.is_input.len()]);
        let mut pending: VecDeque<_> = events.into_iter().collect();
        while let Some(event) = pending.pop_front() {
            if !std::mem::replace(&mut is_seen[event], true) {
                found.push(event);
                pending.extend(self.direct(event).filter(|_| goes_on(event)));
            }
        }
        found
    }
}

fn is_private(trace: &Trace, event: &Event) -> bool {
    match event.holder {
        Holder::Register(_) => true,
        Holder::Variable(index) => {
            trace.twin.variables.get(index).is_some_and(|it| it.space == Space::Private)
        }
        _ => false,
    }
}
