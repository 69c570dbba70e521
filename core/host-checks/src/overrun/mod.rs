//! device-overrun: guard bytes around each buffer on the real device, read back after each launch.

mod buffers;
mod copies;

use std::sync::Arc;

pub use buffers::guards_of;
use buffers::{Guards, PATTERN};
use clgdb_api::Handle;
use clgdb_driver as driver;
use clgdb_driver::Owned;
use clgdb_model::finding::{Finding, KernelContext, Kind};
use clgdb_model::object::ObjectId;
use clgdb_model::text::{byte_size, counted};
use clgdb_objects::commands::ledger::{Followed, Ledger};
use clgdb_objects::commands::{access, launch_rules, ledger, stand_in};
use clgdb_objects::stack::Stack;
use clgdb_objects::stack::python::Traceback;
use clgdb_objects::tracking::Tracker;
use clgdb_objects::{Call, Phase, Stage};
use opencl_sys as cl;

/// One guard, as a launch left it.
struct Reading {
    guards: Arc<Guards>,
    is_after: bool,
    /// The driver writes it.
    bytes: Box<[u8]>,
    buffer: ObjectId,
    created: Option<Stack>,
    parameter: String,
}

pub struct Inspection {
    context: KernelContext,
    readings: Vec<Reading>,
    python: Option<Traceback>,
}

pub type Inspections = Ledger<Inspection>;

pub fn stages(tracker: &'static Tracker, inspections: &'static Inspections) -> [Stage; 5] {
    [
        buffers::creation_stage(tracker),
        buffers::query_stage(),
        verdict_stage(inspections),
        launch_stage(inspections),
        copies::stage(),
    ]
}

/// Only a launch that goes to the device gets this far.
fn launch_stage(inspections: &'static Inspections) -> Stage {
    Stage::new(
        Phase::Driver,
        move |entry, config| entry.is_launch() && config.checks(Kind::DeviceOverrun),
        |call| inspect_after(inspections, call),
    )
}

fn verdict_stage(inspections: &'static Inspections) -> Stage {
    Stage::new(
        Phase::Wrap,
        move |entry, config| ledger::may_reveal(entry) && config.checks(Kind::DeviceOverrun),
        move |call| {
            call.proceed();
            sweep(inspections, call);
        },
    )
}

fn inspect_after(inspections: &Inspections, call: &mut Call) {
    let (mut readings, Some(context), Ok(mut waits)) =
        (readings(call), launch_rules::context_of(call), stand_in::waits(call))
    else {
        return;
    };
    let Some(queue) = call.subject().map(|queue| queue.handle()).filter(|_| !readings.is_empty()) else {
        return;
    };
    let laid: Vec<Owned> =
        readings.iter().filter_map(|reading| reading.guards.lay(queue, reading.is_after)).collect();
    waits.extend(laid.iter().map(Owned::handle));
    stand_in::surround(
        call,
        &waits,
        |call| call.proceed(),
        |call, launched| {
            let mut last = Owned::retain_event(launched);
            // A guard that the driver will not read is left out. The other readings must outlive their reads.
            readings
                .retain_mut(|reading| reading.enqueue(queue, last.handle()).map(|read| last = read).is_ok());
            let inspection = Inspection { context, readings, python: Traceback::take(call.stack) };
            inspections.add(call, Owned::retain_event(last.handle()), inspection);
            Some(last)
        },
    );
    if inspections.is_crowded() {
        sweep(inspections, call);
    }
}

fn readings(call: &Call) -> Vec<Reading> {
    let mut readings: Vec<Reading> = Vec::new();
    for used in access::uses(call).into_iter().filter(|used| used.writes) {
        let root = used.object.root();
        let Some(guards) =
            buffers::guards_of(root).filter(|_| readings.iter().all(|known| known.buffer != root.id()))
        else {
            continue;
        };
        let parameter = parameter_holding(call, used.object.id()).unwrap_or_default();
        readings.extend([false, true].map(|is_after| Reading {
            bytes: vec![PATTERN; guards.size].into(),
            guards: guards.clone(),
            is_after,
            buffer: root.id(),
            created: root.created(),
            parameter: parameter.clone(),
        }));
    }
    readings
}

fn parameter_holding(call: &Call, buffer: ObjectId) -> Option<String> {
    let kernel = call.launched_kernel()?;
    let index = kernel
        .state()?
        .arguments
        .iter()
        .position(|argument| argument.object.is_some_and(|it| it.id == buffer))?;
    Some(format!("its argument {}", kernel.argument_label(index)))
}

impl Reading {
    fn enqueue(&mut self, queue: Handle, after: Handle) -> Result<Owned, i32> {
        let (buffer, offset) = (self.guards.whole.handle(), self.guards.start(self.is_after));
        driver::start_read(queue, buffer, offset, &mut self.bytes, &[after])
    }

    fn finding(&self) -> Option<Finding> {
        let changed = self.guards.changes(self.is_after, &self.bytes)?;
        let (buffer, size) = (self.buffer, byte_size(self.guards.inner_size as u64));
        let place = match self.is_after {
            true => format!("up to {} past the end", counted(changed.end as u64, "byte")),
            false => format!(
                "up to {} before the start",
                counted((self.bytes.len() - changed.start) as u64, "byte")
            ),
        };
        let mut finding = Finding::new(
            Kind::DeviceOverrun,
            format!("the launch wrote {place} of {buffer} ({size}), {}", self.parameter),
        );
        finding.related.extend(self.created.map(|stack| stack.related(format!("{buffer} was created here"))));
        finding.help =
            Some("`--check out-of-bounds` runs the launch on the engine, and names the kernel's line".into());
        Some(finding)
    }
}

fn sweep(inspections: &Inspections, call: &mut Call) {
    inspections.sweep(|inspection: &Followed<Inspection>| {
        match inspection.status() {
            cl::CL_COMPLETE => {}
            // Its queue was released, and the driver may still write the readings.
            1.. => return std::mem::forget(inspections.matching(|other| std::ptr::eq(other, inspection))),
            _ => return,
        }
        for finding in inspection.readings.iter().filter_map(Reading::finding) {
            let (kernel, name) = (Some(inspection.context.clone()), Some(inspection.entry.name().into()));
            let stack = inspection.python.as_ref().and_then(Traceback::frames).unwrap_or_default();
            call.report_at(inspection.stack, Finding { kernel, call: name, stack, ..finding });
        }
    });
}
