//! Finds the first point at which two runs of a launch differ, on the way to one element.
//!
//! The two may have different sources. Their lines are paired by their text. Two events are counterparts if the same
//! work-item does the same thing to the same name on paired lines, for the same time.

use clgdb_kernel_abi::device::trace::StepKind;
use clgdb_model::finding::Location;
use clgdb_model::number::Number;
use clgdb_model::stepping::Id;
use clgdb_protocol::history::{Divergence, DivergenceKind, PastLine};
use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::Tracer;
use super::events::{Event, Holder, Trace};
use super::slice::Causes;
use crate::difference::{Spot, Tolerance};
use crate::source::Lines;

pub struct Found {
    pub point: Divergence,
    /// The first small difference in a float that may have grown into it, or the point itself if that is such a one.
    pub rounding: Option<Divergence>,
}

/// `spots` are the element in each run.
pub fn first_divergence(
    tracers: [&Tracer; 2],
    spots: [Spot; 2],
    tolerance: Tolerance,
) -> Result<Option<Found>, String> {
    let mut tried = Vec::new();
    for side in [1, 0] {
        let writes = tracers[side].writes_to(spots[side])?;
        let writer = writes.last_write(spots[side]).map(|index| writes.events[index].item);
        drop(writes);
        let is_in_both = |item: &Id| tracers.iter().all(|it| it.scene.capture.manifest.range.contains(*item));
        let Some(item) = writer.filter(|item| !tried.contains(item) && is_in_both(item)) else { continue };
        tried.push(item);
        let traces = [tracers[0].group_of(item)?, tracers[1].group_of(item)?];
        let pair = Pair::new(&traces, spots, item);
        if let Some(found) = pair.first(tolerance).or_else(|| pair.first(Tolerance::EXACT)) {
            return Ok(Some(found));
        }
        if traces.iter().any(|trace| !trace.is_complete) {
            return Err("the work-item takes more steps than a trace can hold".into());
        }
    }
    Ok(None)
}

/// A step's line. Paired lines have the same number.
#[derive(Clone, Copy, Default)]
struct Line {
    number: usize,
    is_edited: bool,
}

struct Pair<'a> {
    traces: &'a [Trace<'a>; 2],
    /// By step.
    lines: [Vec<Line>; 2],
    causes: [Causes; 2],
    /// By event.
    counterparts: [Vec<Option<usize>>; 2],
    /// Whether an event leads to the element, or decides whether it is written.
    matters: [Vec<bool>; 2],
}

fn line_of(trace: &Trace, location: Option<&Location>) -> Option<PastLine> {
    Some(Lines::new(trace.scene.program.source(), &trace.scene.capture).at(location?))
}

fn paired_lines(traces: &[Trace; 2]) -> [Vec<Line>; 2] {
    let listed = traces.each_ref().map(|trace| {
        // In the order of the code, which is the same however the program is spread over files.
        let (mut known, mut texts) = (FxHashMap::default(), Vec::<String>::new());
        let mut lines = Lines::new(trace.scene.program.source(), &trace.scene.capture);
        let mut index = |at: &Location| {
            *known.entry((at.file.clone(), at.line)).or_insert_with(|| {
                texts.push(lines.at(at).text.split_whitespace().collect());
                texts.len() - 1
            })
        };
        let indices: Vec<_> =
            trace.twin.steps.iter().map(|step| step.location.as_ref().map(&mut index)).collect();
        (texts, indices)
    });
    let count = listed[0].0.len();
    let own = |first: usize, count| {
        (0..count).map(|index| Line { number: first + index, is_edited: true }).collect::<Vec<_>>()
    };
    let mut lines = [own(1, count), own(1 + count, listed[1].0.len())];
    for (tag, old, new) in capture_diff_slices(Algorithm::Patience, &listed[0].0, &listed[1].0)
        .iter()
        .map(|it| it.as_tag_tuple())
    {
        // Where edited lines are not as many, one number for all pairs their events by name.
        let is_even = old.len() == new.len();
        for (side, range) in [old.clone(), new]
            .into_iter()
            .enumerate()
            .filter(|_| matches!(tag, DiffTag::Equal | DiffTag::Replace))
        {
            for (index, step) in range.zip(0..) {
                lines[side][index] = Line {
                    number: 1 + old.start + if is_even { step } else { 0 },
                    is_edited: tag != DiffTag::Equal,
                };
            }
        }
    }
    [0, 1].map(|side| {
        listed[side].1.iter().map(|line| line.map_or(Line::default(), |line| lines[side][line])).collect()
    })
}

impl<'a> Pair<'a> {
    fn new(traces: &'a [Trace<'a>; 2], spots: [Spot; 2], item: Id) -> Pair<'a> {
        let (lines, causes) = (paired_lines(traces), traces.each_ref().map(Causes::of));
        let mut counterparts = traces.each_ref().map(|trace| vec![None; trace.events.len()]);
        let mut names = FxHashMap::<Option<String>, usize>::default();
        // The first run's events of each kind, and how many of them the second has met.
        let mut kinds = FxHashMap::<_, (Vec<usize>, usize)>::default();
        for (side, trace) in traces.iter().enumerate() {
            let mut known = FxHashMap::default();
            for (index, event) in trace.events.iter().enumerate().filter(|(_, event)| is_shown(trace, event))
            {
                let name = *known.entry((event.step, event.holder)).or_insert_with(|| {
                    let count = names.len();
                    // An object's number may differ between runs.
                    *names.entry(trace.holder_name(event).filter(|name| !name.contains('#'))).or_insert(count)
                });
                let (events, met) = kinds
                    .entry((event.item, lines[side][event.step].number, trace.step(event).kind, name))
                    .or_default();
                if side == 0 {
                    events.push(index);
                } else if let Some(other) = events.get(*met) {
                    (counterparts[0][*other], counterparts[1][index]) = (Some(index), Some(*other));
                    *met += 1;
                }
            }
        }
        let matters = [0, 1].map(|side| {
            let (trace, last) = (&traces[side], traces[side].last_write(spots[side]));
            let feeding =
                causes[side].behind(last, |_| true).into_iter().map(|index| trace.events[index].item);
            let items: FxHashSet<_> = feeding.chain([item]).collect();
            let decides = |index: &usize| {
                trace.step(&trace.events[*index]).kind == StepKind::Branch
                    && items.contains(&trace.events[*index].item)
            };
            let branches = (0..last.unwrap_or(trace.events.len())).filter(decides);
            // The write that goes to the element in the other run.
            let astray =
                traces[1 - side].last_write(spots[1 - side]).and_then(|other| counterparts[1 - side][other]);
            let mut matters = vec![false; trace.events.len()];
            causes[side]
                .behind(branches.chain(last).chain(astray), |_| true)
                .into_iter()
                .for_each(|index| matters[index] = true);
            matters
        });
        Pair { traces, lines, causes, counterparts, matters }
    }

    fn line(&self, side: usize, index: usize) -> Line {
        self.lines[side][self.traces[side].events[index].step]
    }

    fn differs(&self, indices: [usize; 2], tolerance: Tolerance) -> bool {
        let ([one, other], events) =
            (self.traces, [0, 1].map(|side| &self.traces[side].events[indices[side]]));
        // An edited line may read the same things in another order.
        if one.step(events[0]).kind == StepKind::Read && self.line(0, indices[0]).is_edited {
            return false;
        }
        let is_moved = !matches!(events[0].holder, Holder::Register(_) | Holder::Unknown)
            && one.path(events[0]).0 != other.path(events[1]).0;
        is_moved
            || one.bytes(events[0]) != other.bytes(events[1]) && {
                let mut numbers = one.numbers(events[0]).into_iter().zip(other.numbers(events[1]));
                numbers.any(|(one, other)| tolerance.error([one, other], 0.0).is_some())
            }
    }

    fn first(&self, tolerance: Tolerance) -> Option<Found> {
        let pairs =
            self.counterparts[1].iter().enumerate().filter_map(|(index, other)| Some([(*other)?, index]));
        let mut pairs = pairs.filter(|[one, other]| self.matters[0][*one] || self.matters[1][*other]);
        let found = pairs.find(|pair| self.differs(*pair, tolerance));
        let lone = |side: usize| {
            let is_lone = |index: &usize| {
                self.counterparts[side][*index].is_none()
                    && is_shown(&self.traces[side], &self.traces[side].events[*index])
            };
            let is_new = |index: &usize| {
                self.line(side, *index).is_edited
                    && self.traces[side].step(&self.traces[side].events[*index]).kind != StepKind::Read
            };
            let candidates = match found {
                Some(pair) if self.line(side, pair[side]).is_edited => Vec::new(),
                // The value comes straight from a line that only this run has.
                Some(pair) => self.causes[side]
                    .behind([pair[side]], |index| index == pair[side] || !self.is_named_write(side, index)),
                None if tolerance.relative > 0.0 => Vec::new(),
                None => (0..self.matters[side].len()).filter(|index| self.matters[side][*index]).collect(),
            };
            let mut events = [None; 2];
            events[side] = Some(candidates.into_iter().filter(is_lone).find(is_new)?);
            Some(events)
        };
        let point = self.describe(lone(1).or_else(|| lone(0)).or(found.map(|pair| pair.map(Some)))?)?;
        let behind = self.causes[1].behind(found.map(|pair| pair[1]), |_| true).into_iter();
        let rounded = behind
            .filter_map(|index| Some([self.counterparts[1][index]?, index]))
            .filter(|pair| self.may_be_rounding(*pair));
        Some(Found { point, rounding: rounded.min().and_then(|pair| self.describe(pair.map(Some))) })
    }

    /// Whether floats differ by little, beside 1 and what they were computed from, or on a line that may be inexact.
    fn may_be_rounding(&self, indices: [usize; 2]) -> bool {
        const LITTLE: f64 = 1e-5;
        let (trace, numbers) = (&self.traces[1], |side: usize, index: usize| {
            self.traces[side].numbers(&self.traces[side].events[index])
        });
        let is_float = |number: &Number| !matches!(number, Number::Integer(_));
        let [one, other] = [0, 1].map(|side| numbers(side, indices[side]));
        if one == other || !one.iter().all(is_float) {
            return false;
        }
        let inputs = self.causes[1].direct(indices[1]).flat_map(|index| numbers(1, index));
        let scale = inputs
            .chain(other.clone())
            .filter(is_float)
            .fold(1.0, |most: f64, it| most.max(it.to_f64().abs()));
        let line = line_of(trace, trace.step(&trace.events[indices[1]]).location.as_ref());
        one.iter().zip(&other).all(|(one, other)| (one.to_f64() - other.to_f64()).abs() <= LITTLE * scale)
            || line.is_some_and(|line| ["native_", "half_"].iter().any(|start| line.text.contains(start)))
    }

    fn is_named_write(&self, side: usize, index: usize) -> bool {
        let (trace, event) = (&self.traces[side], &self.traces[side].events[index]);
        trace.writes(event) && is_shown(trace, event) && !trace.bytes(event).is_empty()
    }

    fn describe(&self, indices: [Option<usize>; 2]) -> Option<Divergence> {
        let events = [0, 1].map(|side| Some((&self.traces[side], &self.traces[side].events[indices[side]?])));
        let (trace, event) = events[1].or(events[0])?;
        Some(Divergence {
            work_item: trace.item(event),
            kind: match trace.step(event).kind {
                StepKind::Read => DivergenceKind::Read,
                StepKind::Write => DivergenceKind::Write,
                StepKind::Update => DivergenceKind::Atomic,
                StepKind::Branch => DivergenceKind::Condition,
            },
            lines: events
                .map(|it| it.and_then(|(trace, event)| line_of(trace, trace.step(event).location.as_ref()))),
            names: events.map(|it| it.and_then(|(trace, event)| trace.name(event))),
            values: events.map(|it| it.and_then(|(trace, event)| trace.value(event))),
        })
    }
}

/// Whether the user could tell it from the source. To read a variable tells nothing that its last write has not.
fn is_shown(trace: &Trace, event: &Event) -> bool {
    let step = trace.step(event);
    match event.holder {
        Holder::Register(_) => step.kind == StepKind::Write && trace.holder_name(event).is_some(),
        Holder::Variable(index) => trace.twin.variables.get(index).is_some_and(|it| it.declaration.is_some()),
        _ => true,
    }
}
