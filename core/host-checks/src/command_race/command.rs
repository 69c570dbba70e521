//! One command with the bytes that it surely touches, and where two commands clash.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use clgdb_api::{Args, Entry, Word};
use clgdb_model::object::ObjectId;
use clgdb_model::rectangle::{Rectangle, first_overlap, overlap};
use clgdb_objects::commands::footprint::{self, Footprint};
use clgdb_objects::commands::witness::{self, Action};
use clgdb_objects::kinds::holdup::Holdup;
use clgdb_objects::{Call, Memory, Stack, Typed, Weak};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// The root allocation, or the SVM under it.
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
    /// What owns its storage.
    pub root: Weak<Memory>,
    /// Where the object's own root starts in that.
    offset: usize,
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
    /// A launch has them once it has been checked.
    pub touches: OnceLock<Vec<Touch>>,
    /// Its event, once its call has succeeded.
    pub event: OnceLock<Option<ObjectId>>,
    /// The wait that mends a race with this command is likely to mend the next one too.
    pub is_reported: AtomicBool,
    /// Whether it is a checked launch whose bytes nobody has noted.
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
        let is_map = call.entry().name().contains("Map");
        let in_object = |it: &Footprint| {
            let (owner, offset) = owner_of(call, it.root);
            (it.is_exact && !(is_map && owner.is_shared_with_host())).then(|| Touch {
                storage: Storage::Object(owner.id()),
                action: if it.used.writes { Action::Write } else { Action::Read },
                bytes: Bytes::Rectangle(it.bytes.moved_by(offset)),
            })
        };
        let on_host = host_sides(call).map(|(action, bytes, allocation)| match allocation {
            Some(allocation) => Touch {
                storage: Storage::Object(allocation.id()),
                action,
                bytes: Bytes::Rectangle(bytes.starting_at(bytes.span().start - allocation.handle().0)),
            },
            None => Touch::on_host(action, bytes),
        });
        footprints.iter().filter_map(in_object).chain(on_host).collect()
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
    fn new(call: &Call, object: Memory, may_write: bool) -> Operand {
        let ((root, offset), has_plain_layout) =
            (owner_of(call, object.root()), footprint::has_layout_of_root(object));
        Operand { object: object.weak(), root: root.weak(), offset, may_write, has_plain_layout }
    }
}

/// The SVM under a root and the root's offset there, or else the root itself.
fn owner_of(call: &Call, root: Memory) -> (Memory, usize) {
    let allocation = call.process.allocations.under(root).filter(|_| root.is_buffer());
    allocation.map_or((root, 0), |(allocation, offset)| (allocation, offset as usize))
}

/// The host's memory in a transfer, each with the SVM that it lies in. A copy of SVM has that among its footprints.
fn host_sides(call: &Call) -> impl Iterator<Item = (Action, Rectangle, Option<Memory>)> {
    let host = footprint::on_host(call);
    [(Action::Write, host.destination), (Action::Read, host.source)].into_iter().filter_map(
        |(action, bytes)| {
            let (bytes, start) = (bytes?, bytes?.span().start);
            let allocation = call.process.allocations.containing(start);
            let is_inside = |it: Memory| {
                bytes.span().end - it.handle().0 <= it.size() as usize && call.word("ptr").is_some()
            };
            allocation.is_none_or(is_inside).then_some((action, bytes, allocation))
        },
    )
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
        let kernel = call.launched_kernel().map(|kernel| kernel.name());
        let sides = kernel.is_none().then(|| host_sides(call)).into_iter().flatten();
        let used = (footprints.iter().map(|it| (it.used.object, it.used.writes)))
            .chain(sides.filter_map(|(action, _, allocation)| Some((allocation?, action == Action::Write))))
            .chain(unmapped(call).map(|(object, _)| (object, true)));
        Command {
            entry: call.entry(),
            stack: call.stack,
            queue,
            kernel,
            holdup: Holdup::of(call),
            operands: used.map(|(object, may_write)| Operand::new(call, object, may_write)).collect(),
            touches: OnceLock::new(),
            event: OnceLock::new(),
            is_reported: false.into(),
            has_unknown_bytes: false.into(),
        }
    }

    pub fn uses(&self, root: ObjectId) -> bool {
        self.operands.iter().any(|operand| operand.root.id == root)
    }

    /// Takes the bytes that its launch has touched.
    pub fn hear(&self, touches: &[witness::Touch]) {
        let own = |touch: &witness::Touch| {
            // To the engine, a buffer over SVM is that SVM.
            let (root, offset) = match self.operands.iter().find(|it| it.object.id == touch.object) {
                Some(operand) => operand.has_plain_layout.then_some((operand.root.id, operand.offset))?,
                None => self.uses(touch.object).then_some((touch.object, 0))?,
            };
            let bytes =
                Bytes::Ranges(touch.ranges.iter().map(|it| it.start + offset..it.end + offset).collect());
            Some(Touch { storage: Storage::Object(root), action: touch.action, bytes })
        };
        _ = self.touches.set(touches.iter().filter_map(own).collect());
    }

    /// Whether only the bytes of a launch, which may never be known, could tell that the two do not clash.
    pub fn shares_object_with(&self, other: &Command) -> bool {
        let conflict =
            |own: &Operand, its: &Operand| own.root.id == its.root.id && (own.may_write || its.may_write);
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
