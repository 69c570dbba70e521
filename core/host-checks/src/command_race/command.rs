//! One command with the bytes that it surely touches, and where two commands clash.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use clgdb_api::{Args, Entry, Word};
use clgdb_model::object::ObjectId;
use clgdb_objects::commands::footprint::{self, Footprint};
use clgdb_objects::commands::witness::{self, Action};
use clgdb_objects::kinds::holdup::Holdup;
use clgdb_objects::rectangle::{Rectangle, first_overlap, overlap};
use clgdb_objects::{Call, Memory, Stack, Typed, Weak};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// The root allocation.
    Object(ObjectId),
    /// The program's own memory, whose bytes go by their addresses.
    Host,
}

#[derive(Clone)]
enum Bytes {
    Rectangle(Rectangle),
    Ranges(Vec<Range<usize>>),
}

#[derive(Clone)]
pub struct Touch {
    pub storage: Storage,
    pub action: Action,
    bytes: Bytes,
}

/// An object that a command is given.
#[derive(Clone, Copy)]
pub struct Operand {
    pub object: Weak<Memory>,
    pub root: ObjectId,
    may_write: bool,
    /// Whether the engine counts its bytes as the root's are counted.
    has_plain_layout: bool,
}

pub struct Command {
    pub entry: Entry,
    pub stack: Stack,
    pub queue: ObjectId,
    pub kernel: Option<&'static str>,
    pub holdup: Holdup,
    pub operands: Vec<Operand>,
    /// A launch has them once the engine has run it.
    pub touches: OnceLock<Vec<Touch>>,
    /// Its event, once its call has succeeded.
    pub event: OnceLock<Option<ObjectId>>,
    /// The wait that mends a race with this command is likely to mend the next one too.
    pub is_reported: AtomicBool,
    /// Whether it is a launch that was checked on the device alone, which does not tell its bytes.
    pub has_unknown_bytes: AtomicBool,
}

/// Bytes that two commands touch, of which at least one changes them.
pub struct Clash {
    pub storage: Storage,
    pub bytes: Range<usize>,
    pub earlier: Action,
    pub later: Action,
}

impl Bytes {
    fn span(&self) -> Range<usize> {
        match self {
            Bytes::Rectangle(rectangle) => rectangle.span(),
            Bytes::Ranges(all) => all.first().map_or(0, |it| it.start)..all.last().map_or(0, |it| it.end),
        }
    }

    fn ranges(&self) -> Box<dyn Iterator<Item = Range<usize>> + '_> {
        match self {
            Bytes::Rectangle(rectangle) => Box::new(rectangle.joined().ranges()),
            Bytes::Ranges(all) => Box::new(all.iter().cloned()),
        }
    }
}

impl Touch {
    pub fn on_host(action: Action, bytes: Rectangle) -> Touch {
        Touch { storage: Storage::Host, action, bytes: Bytes::Rectangle(bytes) }
    }

    /// Those of a command that is no launch.
    pub fn all_of(call: &Call, footprints: &[Footprint]) -> Vec<Touch> {
        // A map of fine-grained memory moves nothing.
        let is_idle =
            |it: &Footprint| call.entry() == Entry::clEnqueueSVMMap && it.root.is_shared_with_host();
        let in_objects = footprints.iter().filter(|it| it.is_exact && !is_idle(it)).map(|it| Touch {
            storage: Storage::Object(it.root.id()),
            action: if it.used.writes { Action::Write } else { Action::Read },
            bytes: Bytes::Rectangle(it.bytes),
        });
        let host = footprint::on_host(call);
        let is_plain = |bytes: &Rectangle| call.process.allocations.containing(bytes.span().start).is_none();
        let on_host = [(Action::Write, host.destination), (Action::Read, host.source)]
            .into_iter()
            .filter_map(|(action, bytes)| Some(Touch::on_host(action, bytes.filter(is_plain)?)));
        in_objects.chain(on_host).collect()
    }

    fn clash(&self, later: &Touch) -> Option<Clash> {
        let conflicts = self.action != later.action || self.action == Action::Write;
        (self.storage == later.storage && conflicts && overlap(&self.bytes.span(), &later.bytes.span()))
            .then_some(())?;
        let bytes = first_overlap(self.bytes.ranges(), later.bytes.ranges())?;
        Some(Clash { storage: self.storage, bytes, earlier: self.action, later: later.action })
    }
}

impl Operand {
    fn new(object: Memory, may_write: bool) -> Operand {
        let (root, has_plain_layout) = (object.root().id(), !object.is_image() || object.parent().is_none());
        Operand { object: object.weak(), root, may_write, has_plain_layout }
    }
}

/// The object of an unmap, and the pointer that the map gave.
pub fn unmapped(call: &Call) -> Option<(Memory, usize)> {
    match *call.args() {
        Args::clEnqueueUnmapMemObject { memobj, mapped_ptr, .. } => {
            Some((call.memory(memobj)?, mapped_ptr.word()))
        }
        Args::clEnqueueSVMUnmap { svm_ptr, .. } => {
            Some((call.process.allocations.containing(svm_ptr.word())?, svm_ptr.word()))
        }
        _ => None,
    }
}

impl Command {
    /// It has no touches yet.
    pub fn new(call: &Call, queue: ObjectId, footprints: &[Footprint]) -> Command {
        let used = footprints.iter().map(|it| Operand::new(it.used.object, it.used.writes));
        Command {
            entry: call.entry(),
            stack: call.stack,
            queue,
            kernel: call.launched_kernel().map(|kernel| kernel.name()),
            holdup: Holdup::of(call),
            operands: used.chain(unmapped(call).map(|(object, _)| Operand::new(object, true))).collect(),
            touches: OnceLock::new(),
            event: OnceLock::new(),
            is_reported: false.into(),
            has_unknown_bytes: false.into(),
        }
    }

    pub fn uses(&self, root: ObjectId) -> bool {
        self.operands.iter().any(|operand| operand.root == root)
    }

    /// Takes the bytes that the engine has seen its launch touch.
    pub fn hear(&self, touches: &[witness::Touch]) {
        let own = |touch: &witness::Touch| {
            let operand =
                self.operands.iter().find(|it| it.object.id == touch.object && it.has_plain_layout)?;
            let bytes = Bytes::Ranges(touch.ranges.clone());
            Some(Touch { storage: Storage::Object(operand.root), action: touch.action, bytes })
        };
        _ = self.touches.set(touches.iter().filter_map(own).collect());
    }

    /// Whether only the bytes of a launch, which may never be known, could tell that the two do not clash.
    pub fn shares_object_with(&self, other: &Command) -> bool {
        let conflict =
            |own: &Operand, its: &Operand| own.root == its.root && (own.may_write || its.may_write);
        self.operands.iter().any(|own| other.operands.iter().any(|its| conflict(own, its)))
    }

    pub fn clash(&self, later: &[Touch]) -> Option<Clash> {
        self.touches.get()?.iter().find_map(|own| later.iter().find_map(|other| own.clash(other)))
    }

    /// `kernel add`, or the name of the call.
    pub fn title(&self) -> String {
        self.kernel.map_or_else(|| self.entry.name().into(), |name| format!("kernel {name}"))
    }
}
