//! The slow half of the guards: an access that is out of bounds, or that a check must see.

use clgdb_kernel_abi::manifest::{Action, MemoryAccess, Operation, Space};
use clgdb_kernel_abi::object::{Identity, Object};
use clgdb_model::finding::Kind;

use super::{Item, Worker, bounds, flags, race, sieve, uninitialized};
use crate::areas::{Area, Storage};
use crate::launch::Region;
use crate::touches;

/// One access by compiled code, about to happen.
pub struct Access<'a> {
    pub item: &'a Item,
    pub worker: &'a Worker<'a>,
    pub site: u32,
    pub facts: &'a MemoryAccess,
    pub address: u64,
    /// The bytes that a write stores, and their shadow. Either may be null.
    pub value: *const u8,
    pub value_shadow: *const u8,
}

/// The address that the access must use, and that of its shadow.
#[repr(C)]
pub struct CheckedAddress {
    pub address: u64,
    pub shadow: u64,
}

impl<'a> Access<'a> {
    pub fn new(item: &'a Item, site: u32, address: u64) -> Access<'a> {
        let worker = item.worker();
        let (Action::Access(facts) | Action::Index { access: facts, .. }) = &worker.run.site(site).action
        else {
            unreachable!("guards are given the sites of accesses")
        };
        Access { item, worker, site, facts, address, value: std::ptr::null(), value_shadow: std::ptr::null() }
    }

    pub fn writes(&self) -> bool {
        self.facts.operation != Operation::Read
    }

    fn action(&self) -> touches::Action {
        match (self.writes(), self.facts.is_atomic) {
            (false, _) => touches::Action::Read,
            (true, false) => touches::Action::Write,
            (true, true) => touches::Action::Update,
        }
    }

    #[inline(always)]
    pub fn check(&self, object: &Object) -> CheckedAddress {
        match object.identity() {
            Identity::Area(index) if object.holds(self.address, self.facts.size) => {
                self.in_area(index, object)
            }
            _ => self.check_unusual(object),
        }
    }

    #[inline(never)]
    fn check_unusual(&self, object: &Object) -> CheckedAddress {
        let (identity, reports) = (object.identity(), self.worker.run.checks.has(Kind::OutOfBounds));
        let found = match identity {
            Identity::Refused => return self.refused(),
            _ if object.holds(self.address, self.facts.size) => Some(*object),
            // Without the check, an index may stray into other memory of the launch, as on a device.
            _ if !reports => {
                if identity != Identity::Unknown {
                    self.worker.run.launch.make_final();
                }
                find_object(self.item, self.address, self.facts.size)
            }
            Identity::Unknown => find_object(self.item, self.address, self.facts.size).filter(|found| {
                found.identity() != Identity::Unknown
                    || self.worker.checks.kept_pointers.borrow().may_reach(self.address, self.facts.size)
            }),
            _ => None,
        };
        let Some(found) = found else {
            if (identity == Identity::Unknown || !reports) && self.is_in_host_memory() {
                self.item.enter_host_memory();
                if self.writes() || self.worker.run.kernel.accesses.has_signals {
                    self.worker.run.launch.make_final();
                }
                return CheckedAddress {
                    address: self.address,
                    shadow: uninitialized::check_written(self, None),
                };
            }
            bounds::report_outside(self, object);
            return self.refused();
        };
        match found.identity() {
            Identity::Area(index) => self.in_area(index, &found),
            Identity::Constant(_) if self.writes() => {
                flags::report_written_constant(self, &found);
                self.refused()
            }
            Identity::Constant(_) => {
                bounds::check_alignment(self, &found, 0);
                CheckedAddress { address: self.address, shadow: self.worker.group.zeros as u64 }
            }
            _ => {
                bounds::check_alignment(self, &found, 0);
                CheckedAddress {
                    address: self.address,
                    shadow: self.address.wrapping_add(self.item.shadow_distance.get()),
                }
            }
        }
    }

    /// Whether system SVM allows the access, although it lies in no region.
    fn is_in_host_memory(&self) -> bool {
        let kept = self.worker.checks.kept_pointers.borrow();
        self.worker.run.launch.reaches_host_memory
            && !self.item.is_private(self.address)
            && kept.host_memory.allows(self.address, self.facts.size, self.writes())
    }

    /// A read gives zeros, and a write is lost.
    fn refused(&self) -> CheckedAddress {
        self.worker.run.launch.make_final();
        let address =
            if self.writes() { self.worker.sink.address() } else { self.worker.group.zeros as usize };
        if self.facts.is_atomic && self.writes() {
            // SAFETY: the sink is as large as any access.
            unsafe { std::ptr::write_bytes(address as *mut u8, 0, self.facts.size as usize) };
        }
        let shadow = if self.facts.operation == Operation::Write {
            address as u64
        } else {
            uninitialized::made_up(self)
        };
        CheckedAddress { address: address as u64, shadow }
    }

    #[inline(always)]
    fn in_area(&self, index: usize, object: &Object) -> CheckedAddress {
        let run = self.worker.run;
        let area: &Area = &run.areas.all[index];
        if area.is_sieved {
            return sieve::pass(self, index);
        }
        if let Storage::Region(region) = area.storage {
            bounds::check_alignment(self, object, region.root_offset);
            flags::check(self, object, region);
            if let Some(pager) = &region.pager {
                pager.touch(self.address as usize..(self.address + self.facts.size) as usize, self.writes());
            }
            if let Some(touched) = &area.touched {
                touched.note(region, self.action(), self.address, self.facts.size);
            }
            if !self.writes() {
                sieve::settle(self, index, area, region);
            }
        } else {
            bounds::check_alignment(self, object, 0);
        }
        if run.checks.has(Kind::DataRace) {
            race::check(self, object, area);
        } else if let Some(span) = area.span {
            race::prepare_undo(self, span);
        }
        let shadow = uninitialized::check(self, index, area, self.address - object.base);
        CheckedAddress { address: self.address, shadow }
    }
}

/// The object that holds these bytes. For the work-item's stack it is the unknown one.
pub fn find_object(item: &Item, address: u64, size: u64) -> Option<Object> {
    let worker = item.worker();
    if item.private_memory_at(address).is_some_and(|private| size <= private.end - address) {
        return Some(Object::UNKNOWN);
    }
    let kernel = worker.run.kernel;
    let holds = |object: &&Object| object.holds(address, size);
    // Where buffers overlap, the one with the fewest restrictions cannot cause a false alarm.
    // A stretch of the host's memory may span the engine's own local memory, which comes before it.
    let is_restricted = |object: &&Object| match object.identity() {
        Identity::Area(index) => {
            matches!(worker.run.areas.all[index].storage, Storage::Region(region) if flags::restricts(region))
        }
        _ => false,
    };
    let is_local = |object: &Object| space_of(item, object.base) == Space::Local;
    worker
        .objects
        .iter()
        .filter(holds)
        .min_by_key(|object| (!is_local(object), is_restricted(object)))
        .or_else(|| kernel.constants().find(holds))
        .copied()
}

pub fn space_of(item: &Item, address: u64) -> Space {
    let local = item.worker().local_memory.address() as u64;
    match address {
        _ if item.is_private(address) => Space::Private,
        _ if (local..=local + item.worker().local_memory.size() as u64).contains(&address) => Space::Local,
        _ => Space::Global,
    }
}

/// The bytes up to the next NUL, if they all lie in memory that the work-item may read.
pub fn string_at(item: &Item, address: u64) -> Option<Vec<u8>> {
    let object = find_object(item, address, 1)?;
    let end = match object.identity() {
        Identity::Unknown => item.private_memory_at(address)?.end,
        _ => object.base + object.size,
    };
    if let Identity::Area(index) = object.identity()
        && let Storage::Region(Region { pager: Some(pager), .. }) = item.worker().run.areas.all[index].storage
    {
        pager.touch(address as usize..end as usize, false);
    }
    // SAFETY: the bytes are within one object of the launch.
    let bytes = unsafe { std::slice::from_raw_parts(address as *const u8, (end - address) as usize) };
    Some(bytes[..memchr::memchr(0, bytes)?].to_vec())
}
