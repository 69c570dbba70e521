//! `cl lines`: runs the group in focus again, and notes who runs each line and what it leaves in one work-item.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use clgdb_kernel_abi::probe_table::{SiteKind, Table};
use clgdb_model::finding::Location;
use clgdb_model::stepping::{GroupTrace, ItemPosition, LineTrace, VariableSample};
use clgdb_model::types::Type;
use clgdb_runtime::Aborted;

use crate::expression::{Expression, Scope};
use crate::group_values::beside;
use crate::scheduler::{Position, ProbeAction, ProbeHandler, ProbeHit};

/// After the stop, the group is followed for so many probes. It may never end.
const MOST_PROBES_AHEAD: u64 = 1 << 21;
/// A larger variable does not fit beside a line.
const LARGEST_VARIABLE: u64 = 128;

/// # Safety
/// As for [`group_values`](crate::group_values()).
pub unsafe fn trace_lines(from: &ItemPosition, deadline: Instant) -> Result<GroupTrace, String> {
    // SAFETY: the caller's promise.
    unsafe {
        beside(from, deadline, |side_run, context, position, count| {
            let mut tracer = Tracer::new(&context.library.table, context.kernel, position, count);
            side_run.run(context.group_of(position.item), &mut tracer)?;
            tracer.finish()
        })
    }
}

/// The bytes of some of a function's variables, by their indices.
type Values = Vec<(usize, Vec<u8>)>;

/// The work-item in focus on one line, in one call of a function.
struct Visit {
    frame: usize,
    site: usize,
    before: Values,
    /// Absent until the same call comes to another probe, which it never does after a `return`.
    after: Option<Values>,
}

struct Line {
    location: Location,
    /// For each work-item.
    is_run_by: Vec<bool>,
    visits: u64,
    last: Option<Visit>,
}

struct Tracer<'a> {
    table: &'a Table,
    position: Position,
    lines: Vec<Line>,
    /// For each site that the kernel can reach, an index into `lines`.
    line_of: Vec<Option<usize>>,
    /// The visits that have not ended, one for each call in progress, the innermost last.
    open: Vec<Visit>,
    has_arrived: bool,
    probes_ahead: u64,
}

impl<'a> Tracer<'a> {
    fn new(table: &'a Table, kernel: usize, position: Position, count: usize) -> Tracer<'a> {
        let reached = table.reached_from(kernel);
        let places = || {
            let sites = table.sites.iter();
            sites.map(|site| {
                reached[site.function].then(|| Location { column: None, ..site.location.clone() })
            })
        };
        let sorted: BTreeSet<Location> = places().flatten().collect();
        let indices: BTreeMap<&Location, usize> = sorted.iter().zip(0..).collect();
        let line_of = places().map(|place| Some(indices[&place?])).collect();
        let line = |location| Line { location, is_run_by: vec![false; count], visits: 0, last: None };
        let lines = sorted.into_iter().map(line).collect();
        Tracer { table, position, lines, line_of, open: Vec::new(), has_arrived: false, probes_ahead: 0 }
    }

    /// The variables that can be named at `site`, which is in the function where the work-item stands.
    fn sample(&self, at: &ProbeHit, site: usize) -> Values {
        let is_shown = |ty: &Type| {
            ty.size() <= LARGEST_VARIABLE
                && matches!(ty, Type::Scalar(_) | Type::Vector { .. } | Type::Struct { .. })
        };
        let private = Expression::in_scope(self.table, site)
            .filter(|(_, variable)| variable.object.is_none() && variable.ty.as_ref().is_some_and(is_shown));
        let read = |index| {
            let bytes = at.variable(index);
            // SAFETY: a function's variables keep their places on its stack until it returns.
            (index, unsafe { std::slice::from_raw_parts(bytes.start as *const u8, bytes.len()) }.to_vec())
        };
        private.map(|(index, _)| read(index)).collect()
    }

    fn follow_focus(&mut self, at: &ProbeHit, line: usize) {
        let function = |site: usize| self.table.sites[site].function;
        while let Some(returned) = self.open.pop_if(|visit| visit.frame < at.frame.base) {
            self.close(returned);
        }
        // The caller has a probe after each call, so this is the same call of the same function.
        let mut own = self
            .open
            .pop_if(|visit| visit.frame == at.frame.base && function(visit.site) == function(at.site));
        if let Some(visit) = &mut own {
            // A variable whose scope ends with the line still holds its value.
            let mut after = self.sample(at, visit.site);
            let declared = self.sample(at, at.site).into_iter();
            after.extend(declared.filter(|(index, _)| visit.before.iter().all(|(known, _)| known != index)));
            visit.after = Some(after);
        }
        let goes_on = |visit: &Visit| at.kind != SiteKind::Line && self.line_of[visit.site] == Some(line);
        match own {
            Some(visit) if goes_on(&visit) => self.open.push(visit),
            ended => {
                ended.into_iter().for_each(|visit| self.close(visit));
                self.lines[line].visits += 1;
                let before = self.sample(at, at.site);
                self.open.push(Visit { frame: at.frame.base, site: at.site, before, after: None });
            }
        }
    }

    fn close(&mut self, visit: Visit) {
        if let Some(line) = self.line_of[visit.site] {
            self.lines[line].last = Some(visit);
        }
    }

    fn finish(mut self) -> Result<GroupTrace, Aborted> {
        if !self.has_arrived {
            return Err(Aborted("the work-item took another way when its group was run again".into()));
        }
        // A line that is under way has left nothing yet, and what its last turn left would mislead.
        for line in self.open.iter().filter_map(|visit| self.line_of[visit.site]) {
            self.lines[line].last = None;
        }
        let describe = |Line { location, is_run_by, visits, last }| LineTrace {
            location,
            work_items: is_run_by.iter().filter(|has_run| **has_run).count() as u64,
            visits,
            variables: last.map_or_else(Vec::new, |visit| samples(self.table, &visit)),
        };
        let is_complete = self.probes_ahead < MOST_PROBES_AHEAD;
        Ok(GroupTrace { is_complete, lines: self.lines.into_iter().map(describe).collect() })
    }
}

/// In the order of their declarations. A name that stands for two variables around the line is left out.
fn samples(table: &Table, Visit { site, before, after, .. }: &Visit) -> Vec<VariableSample> {
    let variables = &table.functions[table.sites[*site].function].variables;
    let values: BTreeMap<usize, &Vec<u8>> =
        after.as_ref().unwrap_or(before).iter().map(|(at, it)| (*at, it)).collect();
    let is_clear = |index: usize| {
        values.keys().all(|other| *other == index || variables[*other].name != variables[index].name)
    };
    let sample = |(&index, &bytes): (&usize, &&Vec<u8>)| {
        Some(VariableSample {
            name: variables[index].name.clone(),
            ty: variables[index].ty.clone().filter(|_| is_clear(index))?,
            bytes: bytes.clone(),
            has_changed: before
                .iter()
                .find(|(known, _)| *known == index)
                .map(|(_, earlier)| earlier != bytes),
        })
    };
    values.iter().filter_map(sample).collect()
}

impl ProbeHandler for Tracer<'_> {
    fn at_probe(&mut self, at: &ProbeHit) -> ProbeAction {
        let Some(line) = self.line_of[at.site] else { return ProbeAction::Continue };
        self.lines[line].is_run_by[at.index] = true;
        if self.has_arrived {
            self.probes_ahead += 1;
        } else if at.fiber.id() == self.position.item {
            self.follow_focus(at, line);
            self.has_arrived = at.fiber.steps() >= self.position.step;
        }
        if self.probes_ahead < MOST_PROBES_AHEAD { ProbeAction::Continue } else { ProbeAction::Abandon }
    }
}
