//! Words a race that a twin has logged, and tells which races are one bug.

use clgdb_kernel_abi::device::races::{Barrier, Rival, item_bits};
use clgdb_kernel_abi::device::{Fault as LoggedFault, Object, Twin};
use clgdb_kernel_abi::fences::Memory;
use clgdb_kernel_abi::group::global_id;
use clgdb_kernel_abi::manifest::Operation;
use clgdb_model::finding::{Finding, Location};
use clgdb_model::launch::NdRange;
use clgdb_runtime::Fault;
use clgdb_runtime::wording::{self, Between, Racer, Subject};

/// Also gives the id of the work-item that the finding is about, whose access is the finding's location.
pub fn describe(
    twin: &Twin,
    range: &NdRange,
    logged: &LoggedFault,
    (subject, object, offset): (Subject, Object, i64),
    rival: Rival,
) -> Option<(Fault, [u64; 3])> {
    let racer = |site: usize, global_id| {
        let (access, location) = (twin.sites[site].access()?, twin.sites[site].location.clone());
        Some(Racer {
            global_id,
            is_copy: false,
            writes: access.operation != Operation::Read,
            is_atomic: access.is_atomic,
            location,
        })
    };
    let bits = item_bits(range.local);
    let id_of = |owner: u32| global_id(range, (owner >> bits).into(), (owner % (1 << bits)).into());
    let (later, earlier) =
        (racer(logged.site, Some(logged.global_id))?, racer(rival.site, rival.work_item.map(id_of))?);
    let racers = if earlier.goes_before(&later) { [earlier, later] } else { [later, earlier] };
    let (location, work_item) = (racers[0].location.clone(), racers[0].global_id?);
    let is_local =
        twin.races.regions.iter().any(|region| region.is_local && region.objects.contains(&object));
    let between = match rival.is_in_other_group {
        true => Between::Groups,
        false => barrier_between(twin, [logged.site, rival.site], is_local),
    };
    let part = subject.part(offset, twin.sites[logged.site].access()?.size);
    let mut fault =
        subject.named_in(wording::race(racers, &part, between, Memory::of_pointer(is_local), range));
    fault.finding.location = location;
    Some((fault, work_item))
}

/// A cell counts only the barriers that order its memory, so one that does not is looked for in the source.
fn barrier_between(twin: &Twin, sites: [usize; 2], is_local: bool) -> Between {
    let line = |site: usize| twin.sites[site].line_key;
    let [one, other] = sites.map(line);
    let is_it = |barrier: &&Barrier| {
        let fences = if is_local { barrier.fences_local } else { barrier.fences_global };
        !fences && one.min(other) < line(barrier.site) && line(barrier.site) < one.max(other)
    };
    let last = twin.races.barriers.iter().filter(is_it).max_by_key(|barrier| line(barrier.site));
    last.map_or(Between::Nothing, |barrier| Between::Barrier(twin.sites[barrier.site].location.clone()))
}

/// Races are one bug if they share a line, or if one barrier would mend both.
pub fn are_one_bug(first: &Finding, second: &Finding) -> bool {
    let [Some(own), Some(other)] = [first, second].map(lines) else {
        return first.location == second.location;
    };
    let may_share_barrier = first.help == second.help && !wording::is_between_groups(first);
    own.iter().any(|line| other.contains(line))
        || (may_share_barrier && own[0].max(other[0]) < own[1].min(other[1]))
}

/// Those of the two accesses, in order.
fn lines(race: &Finding) -> Option<[(&std::path::Path, u32); 2]> {
    let places: [&Location; 2] = [race.location.as_ref()?, race.related.first()?.location.as_ref()?];
    let mut lines = places.map(|at| (&*at.file, at.line));
    lines.sort();
    Some(lines)
}
