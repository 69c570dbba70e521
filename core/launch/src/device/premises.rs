//! Finds what a twin may take for granted about a launch.

use std::ops::Range;

use clgdb_api::Args;
use clgdb_kernel_abi::device::Twin;
use clgdb_kernel_abi::device::races::{Alias, Premises};
use clgdb_model::finding::Kind;
use clgdb_model::object::ObjectId;
use clgdb_model::program::Access;
use clgdb_model::shared::ArgumentState;
use clgdb_objects::kinds::argument::Argument;
use clgdb_objects::{Call, Memory};
use smallvec::SmallVec;

use crate::candidate::Candidate;

/// Where an object lies, in terms that tell whether it overlaps another.
#[derive(Clone, PartialEq, Eq)]
pub struct Place {
    /// The buffer that it is or is part of. Without one, `bytes` are addresses.
    root: Option<ObjectId>,
    pub bytes: Range<u64>,
}

impl Place {
    pub fn of(object: Memory) -> Place {
        let root = object.root();
        let address = if root.is_allocation() { Some(root.handle().0) } else { root.host_pointer() };
        let start = address.unwrap_or(0) as u64 + object.root_offset();
        Place { root: address.is_none().then(|| root.id()), bytes: start..start + object.size() }
    }
}

/// An argument's object, and how far into that it points.
pub fn pointee(call: &Call, argument: &Argument) -> Option<(Memory, u64)> {
    match argument.state {
        ArgumentState::SvmPointer => call.process.allocations.target_of(argument.word()?),
        _ => {
            let object: Memory = argument.live()?;
            Some(call.process.allocations.under(object).filter(|_| object.is_buffer()).unwrap_or((object, 0)))
        }
    }
}

/// The place of an argument's object, and the byte that the argument points to.
fn place_of(call: &Call, argument: &Argument) -> Option<(Place, u64)> {
    let (object, offset) = pointee(call, argument)?;
    let place = Place::of(object);
    let pointer = place.bytes.start + offset;
    Some((place, pointer))
}

pub fn of(call: &Call, candidate: &Candidate, arguments: &[Argument]) -> Premises {
    if !call.config.checks(Kind::DataRace) {
        return Premises::default();
    }
    let places =
        arguments.iter().enumerate().filter_map(|(at, argument)| Some((at, place_of(call, argument)?)));
    let [global, local] = sizes(call.args());
    Premises {
        axes: global.iter().rposition(|size| *size != 1).unwrap_or(0) + 1,
        has_even_groups: match global.first().zip(local.first()) {
            Some((global, local)) => global.checked_rem(*local) == Some(0),
            None => candidate.device.info().is_some_and(|device| !device.non_uniform_groups),
        },
        aliases: aliases(places.collect()),
        reports_same_value: call.config.settings.same_value_races,
        ..Premises::default()
    }
}

pub fn is_written(call: &Call, object: Memory) -> bool {
    let bytes = object.root_offset()..object.root_offset() + object.logical_size();
    call.process.initialized(object).is_none_or(|known| known.covers(bytes))
}

/// Whether the arguments of these parameters are wholly written.
pub fn are_written(call: &Call, arguments: &[Argument], parameters: &[usize]) -> bool {
    parameters
        .iter()
        .filter_map(|at| pointee(call, arguments.get(*at)?))
        .all(|(object, _)| is_written(call, object))
}

/// See [`Premises::has_plain_arguments`].
pub fn are_plain(call: &Call, arguments: &[Argument], twin: &Twin) -> bool {
    arguments.iter().zip(&twin.uses).enumerate().all(|(at, (argument, uses))| match pointee(call, argument) {
        Some((object, _)) if object.is_image() => true,
        Some((object, 0)) => match object.kernel_access() {
            Access::ReadWrite => true,
            Access::ReadOnly => uses.is_some_and(|uses| !uses.writes),
            Access::WriteOnly => !twin.read_parameters.contains(&at),
        },
        Some(_) => false,
        None => argument.state != ArgumentState::SvmPointer || argument.word() == Some(0),
    })
}

/// The global and the local size. A task has neither.
fn sizes(args: &Args) -> [SmallVec<[usize; 3]>; 2] {
    let Args::clEnqueueNDRangeKernel { work_dim, global_work_size, local_work_size, .. } = *args else {
        return Default::default();
    };
    [global_work_size, local_work_size].map(|sizes| sizes.items(work_dim.min(3)).collect())
}

/// `places` has a parameter's index, its object's place, and its pointer.
fn aliases(mut places: SmallVec<[(usize, (Place, u64)); 8]>) -> Vec<Alias> {
    places.sort_unstable_by_key(|(at, (place, _))| (place.root, place.bytes.start, *at));
    let (mut found, mut rest) = (Vec::new(), places.into_iter().peekable());
    while let Some((leader, (Place { root, mut bytes }, start))) = rest.next() {
        while let Some((parameter, (place, pointer))) =
            rest.next_if(|(_, (place, _))| place.root == root && place.bytes.start < bytes.end)
        {
            bytes.end = bytes.end.max(place.bytes.end);
            found.push(Alias { parameter, leader, is_equal: pointer == start });
        }
    }
    found.sort_by_key(|alias| alias.parameter);
    found
}
