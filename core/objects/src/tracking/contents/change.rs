//! What one command does to the record of an allocation's written bytes.

use std::sync::Arc;

use clgdb_api::Args;
use clgdb_model::finding::Finding;
use clgdb_runtime::Initialized;
use opencl_sys::CL_MAP_READ;

use crate::call::Call;
use crate::commands::footprint::{self, Footprint};
use crate::kinds::Memory;
use crate::stack::Stack;
use clgdb_model::rectangle::Rectangle;

pub struct Change {
    target: Arc<Initialized>,
    bytes: Rectangle,
    effect: Effect,
}

enum Effect {
    Write,
    /// Leaves the target as unwritten as these bytes are.
    Copy(Arc<Initialized>, Rectangle),
    Discard,
    /// The call at this stack hands the bytes to the host.
    Download(Stack),
}

impl Change {
    /// For a command that is no launch.
    pub fn all_of(call: &Call) -> Vec<Change> {
        let known = |part: &Footprint| {
            call.process.record_under(part.root).map(|(record, start)| (record, part.bytes.moved_by(start)))
        };
        let changes = match footprint::in_objects(call)[..] {
            [from] if is_download(call) && from.is_exact => {
                let effect = Effect::Download(call.stack);
                vec![known(&from).map(|(target, bytes)| Change { target, bytes, effect })]
            }
            // A copy counts as a plain write if it is not known where an image lies in its root.
            [from, to] if !from.used.writes && from.is_exact && to.is_exact => {
                let effect = known(&from).map_or(Effect::Write, |(source, read)| Effect::Copy(source, read));
                vec![known(&to).map(|(target, bytes)| Change { target, bytes, effect })]
            }
            ref parts => {
                let written = parts.iter().filter(|part| part.used.writes);
                written.map(|part| Change::writing(call, part.used.object, Some(part.bytes))).collect()
            }
        };
        changes.into_iter().flatten().chain(Change::into_allocation(call)).collect()
    }

    /// `bytes` count from the start of the root. With none, all of the object is written.
    pub fn writing(call: &Call, object: Memory, bytes: Option<Rectangle>) -> Option<Change> {
        let start = object.root_offset();
        let bytes = match bytes {
            // The rows of an image may have gaps in its buffer.
            _ if object.is_image() && object.parent().is_some() => {
                Rectangle::line(start as usize, (object.root().size() - start) as usize)
            }
            Some(bytes) => bytes,
            None => whole(object),
        };
        let (target, start) = call.process.record_under(object)?;
        Some(Change { target, bytes: bytes.moved_by(start), effect: Effect::Write })
    }

    /// A read of a buffer or an image may have SVM as its host memory.
    fn into_allocation(call: &Call) -> Option<Change> {
        let bytes = footprint::on_host(call).destination.filter(|_| call.word("ptr").is_some())?.span();
        let allocation = call.process.allocations.containing(bytes.start)?;
        let bytes = Rectangle::line(bytes.start - allocation.handle().0, bytes.len());
        Change::writing(call, allocation, Some(bytes))
    }

    /// Leaves an object as unwritten as a new one.
    pub fn discarding(call: &Call, object: Memory) -> Option<Change> {
        let is_exact = !object.is_image() || object.parent().is_none();
        let (target, start) = call.process.record_under(object).filter(|_| is_exact)?;
        Some(Change { target, bytes: whole(object).moved_by(start), effect: Effect::Discard })
    }

    /// Brings back the records that a device has, if the change needs to know which bytes are unwritten.
    pub fn recall_records(&self) {
        let has_gaps = |known: &Initialized, bytes: &Rectangle| !bytes.rows().all(|row| known.has(row));
        match &self.effect {
            Effect::Copy(source, read) if has_gaps(source, read) => {
                source.recall_patiently();
                if has_gaps(source, read) {
                    self.target.recall_patiently();
                }
            }
            Effect::Discard if !self.bytes.rows().all(|row| self.target.is_all(&row)) => {
                self.target.recall_patiently()
            }
            _ => {}
        }
    }

    /// A size of 0 stands for the whole allocation.
    pub fn discarding_svm(call: &Call, start: usize, size: usize) -> Option<Change> {
        let allocation = call.process.allocations.containing(start)?;
        let (all, offset) = (Change::discarding(call, allocation)?, start - allocation.handle().0);
        let part = Rectangle::line(offset, size.min(allocation.size() as usize - offset));
        Some(if size == 0 { all } else { Change { bytes: part, ..all } })
    }

    /// Gives the findings that a download makes due, each with the download's stack.
    pub fn apply(&self) -> Vec<(Finding, Stack)> {
        match &self.effect {
            Effect::Write => self.bytes.rows().for_each(|row| self.target.mark(row)),
            Effect::Discard => self.bytes.rows().for_each(|row| self.target.unmark(row)),
            Effect::Copy(known, read) => {
                for (from, to, size) in pieces(*read, self.bytes) {
                    self.target.copy(to, Some(known), from, size);
                }
            }
            Effect::Download(stack) if self.target.has_blame() => return self.findings_due(*stack),
            Effect::Download(_) => {}
        }
        Vec::new()
    }

    fn findings_due(&self, stack: Stack) -> Vec<(Finding, Stack)> {
        let mut due: Vec<_> = self.bytes.rows().flat_map(|row| self.target.read_by_host(row)).collect();
        let mut seen = rustc_hash::FxHashSet::default();
        due.retain(|finding| seen.insert(Arc::as_ptr(finding)));
        let with_download = |waiting: Arc<Finding>| {
            let mut finding = Finding::clone(&waiting);
            finding.related.insert(0, stack.related("the host reads such a copy here"));
            (finding, stack)
        };
        due.into_iter().map(with_download).collect()
    }
}

/// The source, the target and the size of each piece of a copy. A buffer has an image's rows as one.
fn pieces(read: Rectangle, written: Rectangle) -> impl Iterator<Item = (u64, u64, u64)> {
    let (mut sources, mut targets, mut from, mut to) = (read.rows(), written.rows(), 0..0, 0..0);
    std::iter::from_fn(move || {
        if from.is_empty() {
            from = sources.next()?;
        }
        if to.is_empty() {
            to = targets.next()?;
        }
        let size = (from.end - from.start).min(to.end - to.start);
        (from.start, to.start) = (from.start + size, to.start + size);
        Some((from.start - size, to.start - size, size))
    })
}

fn whole(object: Memory) -> Rectangle {
    Rectangle::line(object.root_offset() as usize, object.size() as usize)
}

/// A map that allows writing may be meant only for that.
fn is_download(call: &Call) -> bool {
    match *call.args() {
        Args::clEnqueueMapBuffer { map_flags: flags, .. }
        | Args::clEnqueueMapImage { map_flags: flags, .. }
        | Args::clEnqueueSVMMap { flags, .. } => flags as u64 == CL_MAP_READ,
        _ => footprint::on_host(call).destination.is_some_and(|bytes| {
            call.process.allocations.containing(bytes.span().start).is_none() || call.word("ptr").is_some()
        }),
    }
}
