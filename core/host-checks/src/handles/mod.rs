//! Refuses handles that are garbage, of the wrong kind or released, on which a driver would crash.

pub mod launch;
pub mod nested;
pub mod svm;

use std::fmt;

use clgdb_api::HandleUse;
use clgdb_api::roles::Wanted;
use clgdb_api::{Entry, Handle};
use clgdb_model::finding::{Finding, Kind};
use clgdb_model::object::ObjectKind;
use clgdb_objects::tracking::devices;
use clgdb_objects::{Call, Object, Platform};
use clgdb_sys::memory;

/// What is wrong with a handle. It is shown as what the handle is.
#[derive(Clone, Copy)]
pub enum Fault {
    Unknown(Handle),
    Released(Object),
    WrongKind(Object, Wanted),
}

impl Fault {
    /// `None` for a handle that is right, or may be.
    pub fn of(call: &Call, handle: Handle, wanted: Wanted) -> Option<Fault> {
        let is_device = matches!(wanted, Wanted::Only(ObjectKind::Platform | ObjectKind::Device));
        if is_device && call.find(handle).is_none() {
            devices::discover(call);
        }
        match call.find(handle) {
            Some(object) if object.is_alive() => {
                (!wanted.accepts(object.kind())).then_some(Fault::WrongKind(object, wanted))
            }
            _ if may_be_foreign(call, handle) => None,
            Some(object) => Some(Fault::Released(object)),
            None => Some(Fault::Unknown(handle)),
        }
    }

    pub fn kind(self) -> Kind {
        if matches!(self, Fault::Released(_)) { Kind::UseAfterRelease } else { Kind::InvalidHandle }
    }

    /// `place` names what holds the handle.
    pub fn finding(self, call: &Call, place: &str) -> Finding {
        let finding = Finding::new(self.kind(), format!("{place} is {self}"));
        match self {
            Fault::Unknown(handle) => Finding { help: Some(what_it_may_be(call, handle)), ..finding },
            Fault::Released(object) | Fault::WrongKind(object, _) => with_life_of(object, finding),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Fault::Unknown(handle) => write!(out, "{:#x}, which is no OpenCL object", handle.0),
            Fault::Released(object) => write!(out, "{}, which has been released", object.id()),
            Fault::WrongKind(object, Wanted::Memory) => write!(out, "{}, not a memory object", object.id()),
            Fault::WrongKind(object, Wanted::Only(kind)) => {
                let article = if matches!(kind, ObjectKind::Image | ObjectKind::Event) { "an" } else { "a" };
                write!(out, "{}, not {article} {kind}", object.id())
            }
        }
    }
}

/// An extension function that clgdb does not know may make objects, also at the address of a released
/// one. Every object of a driver's starts with the same pointer as its platform, which `free` overwrites.
fn may_be_foreign(call: &Call, handle: Handle) -> bool {
    if !call.process.has_unknown_calls() || call.process.registry.is_in_quarantine(handle) {
        return false;
    }
    let first_word = memory::word(handle.0);
    // Where a sandbox forbids the read, both are `None`, and the handle passes.
    let mut platforms = call.process.registry.all::<Platform>();
    platforms.any(|platform| memory::word(platform.handle().0) == first_word)
}

fn what_it_may_be(call: &Call, handle: Handle) -> String {
    if let Some(allocation) = call.process.allocations.containing(handle.0) {
        let setter = if allocation.usm().is_some() {
            Entry::clSetKernelArgMemPointerINTEL
        } else {
            Entry::clSetKernelArgSVMPointer
        };
        return format!("it points into {}; a kernel takes that through {setter}", allocation.id());
    }
    match memory::word(handle.0)
        .and_then(|word| call.process.registry.find(Handle(word)))
        .filter(|held| held.is_alive())
    {
        Some(held) => {
            format!("it is the address of a variable that holds {}: there is one & too many", held.id())
        }
        None => {
            "it may be uninitialized, a pointer to the program's own memory, or an object that was released \
                 long ago, which --zombies would remember"
                .into()
        }
    }
}

/// Adds where an object was created and released.
fn with_life_of(object: Object, mut finding: Finding) -> Finding {
    finding.related.extend(object.created_here());
    let verb = if object.kind() == ObjectKind::Svm { "freed" } else { "released" };
    finding
        .related
        .extend(object.released().map(|stack| stack.related(format!("{} was {verb} here", object.id()))));
    finding
}

/// Runs before the stages, for a call with a doubtful handle.
#[cold]
pub fn examine(call: &mut Call) {
    for used in call.handles().into_iter().filter(|used| !used.handle.is_null()) {
        let fault =
            Fault::of(call, used.handle, used.wanted).filter(|fault| call.config.checks(fault.kind()));
        let finding = match fault {
            None => continue,
            Some(Fault::Released(object)) if call.entry().name().starts_with("clRelease") => {
                second_release(call, object)
            }
            Some(fault) => fault.finding(call, &format!("{} of {}", place_name(used), call.entry())),
        };
        return call.refuse(used.error_code(call.entry()), finding);
    }
}

/// For the release of an object that only its dependents keep alive. It would take their reference.
#[cold]
pub fn refuse_release(call: &mut Call, object: Object) {
    let Some(used) = call.handles().pop().filter(|_| call.config.checks(Kind::UseAfterRelease)) else {
        return;
    };
    let mut finding = second_release(call, object);
    let is_kept_by = |other: &Object| other.keeper().is_some_and(|keeper| keeper.id() == object.id());
    if let Some(dependent) = call.process.registry.all().find(is_kept_by) {
        finding.message += &format!("; only {} keeps it alive", dependent.id());
    }
    call.refuse(used.error_code(call.entry()), finding);
}

fn second_release(call: &Call, object: Object) -> Finding {
    let message = format!("{} of {}, which has already been released", call.entry(), object.id());
    with_life_of(object, Finding::new(Kind::UseAfterRelease, message))
}

/// `buffer`, or `wait_list[2]`.
pub fn place_name(used: HandleUse) -> String {
    used.position.map_or(used.parameter.into(), |position| format!("{}[{position}]", used.parameter))
}
