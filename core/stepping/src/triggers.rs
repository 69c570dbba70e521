//! Which breakpoints bear on a launch, and whether one of them holds for a work-item at a line.

use std::sync::Arc;

use clgdb_kernel_abi::probe_table::SiteKind;
use clgdb_model::control::{Directives, Trigger};
use clgdb_model::stepping::{CodeLocation, Id, ItemFilter, KernelTrigger, StopCause};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::context::LaunchContext;
use crate::expression::{Expression, Purpose};
use crate::library::Steppable;
use crate::scheduler::{ProbeHit, StopRequest};

/// clgdb's breakpoints and the debugger's own are numbered apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Own(u32),
    Plain(u32),
}

struct Armed {
    key: Key,
    items: ItemFilter,
    condition: Condition,
}

enum Condition {
    None,
    Compiled(Arc<Expression>),
    /// A plain breakpoint's condition, in terms that only the debugger knows.
    LeftToDebugger,
}

/// What the breakpoints at a line ask for.
#[derive(Default)]
pub struct Verdict {
    /// The numbers of clgdb's breakpoints that hold.
    pub own: Vec<u32>,
    /// The debugger's breakpoint there is to see this work-item.
    pub expose: bool,
}

#[derive(Default)]
pub struct Triggers {
    by_site: FxHashMap<usize, Vec<Armed>>,
    /// For each site, whether a breakpoint is there.
    pub is_armed: Arc<[bool]>,
    /// The breakpoints that have stopped in this launch.
    spent: FxHashSet<Key>,
    /// The plain breakpoints that the debugger has just been left to decide on.
    offered: Vec<Key>,
}

/// The kernel breakpoints that are for launch `number`.
pub fn for_launch(directives: &Directives, number: u64) -> impl Iterator<Item = (u32, &KernelTrigger)> {
    directives.breakpoints.iter().filter_map(move |breakpoint| match &breakpoint.trigger {
        Trigger::Kernel(trigger) if trigger.launch.is_none_or(|launch| launch == number) => {
            Some((breakpoint.number, trigger))
        }
        _ => None,
    })
}

impl Triggers {
    pub fn arm(&mut self, directives: &Directives, context: &LaunchContext) {
        let LaunchContext { library, launch, kernel, .. } = *context;
        let unnamed = chosen_item(context).map_or(ItemFilter::First, ItemFilter::Item);
        self.by_site.clear();
        for (number, trigger) in for_launch(directives, launch.number) {
            let KernelTrigger { place, items, condition, .. } = trigger;
            let sites = library.sites_for(kernel, place);
            if let Some(why) = items.outside(&launch.range).filter(|_| !sites.is_empty()) {
                let name = &library.table.functions[kernel].name;
                context.debugger.notice(number, &format!("in launch {} of {name} {why}", launch.number));
            }
            for site in first_of_each_function(library, sites, condition.as_deref()) {
                let condition = compile(context, site, condition.as_deref()).unwrap_or_else(|why| {
                    context.debugger.notice(number, &format!("stops without its condition: {why}"));
                    Condition::None
                });
                self.by_site.entry(site).or_default().push(Armed {
                    key: Key::Own(number),
                    items: if *items == ItemFilter::First { unnamed } else { *items },
                    condition,
                });
            }
        }
        for plain in &directives.stepping.plain_breakpoints {
            let sites = library.sites_for(kernel, &plain.place).into_iter();
            for site in sites.filter(|site| library.has_breakpoint(*site)) {
                let condition =
                    compile(context, site, plain.condition.as_deref()).unwrap_or(Condition::LeftToDebugger);
                let armed = Armed { key: Key::Plain(plain.number), items: unnamed, condition };
                self.by_site.entry(site).or_default().push(armed);
            }
        }
        self.is_armed = (0..library.table.sites.len()).map(|site| self.by_site.contains_key(&site)).collect();
    }

    /// Whether a breakpoint names a work-item of this group, or the group itself.
    pub fn expects(&self, is_in_group: impl Fn(ItemFilter) -> bool) -> bool {
        self.by_site.values().flatten().any(|armed| is_in_group(armed.items))
    }

    /// What can still stop a work-item other than the one in `focus`. `First` stands for any.
    pub fn open(&self, focus: Option<Id>) -> impl Iterator<Item = ItemFilter> {
        let is_open = move |armed: &&Armed| match armed.items {
            ItemFilter::First => focus.is_none() || self.may_take_focus(armed),
            _ => true,
        };
        self.by_site.values().flatten().filter(is_open).map(|armed| armed.items)
    }

    /// A breakpoint with a condition searches the whole launch until it has stopped once.
    fn may_take_focus(&self, armed: &Armed) -> bool {
        !matches!(armed.condition, Condition::None) && !self.spent.contains(&armed.key)
    }

    pub fn decide(&mut self, at: &ProbeHit, focus: Option<Id>) -> Verdict {
        let is_focus = focus == Some(at.fiber.id());
        let here = self.by_site.get(&at.site).map_or(&[][..], Vec::as_slice);
        let is_meant = |armed: &Armed| match armed.items {
            ItemFilter::First => is_focus || focus.is_none() || self.may_take_focus(armed),
            ItemFilter::All => true,
            ItemFilter::Item(id) => id == at.fiber.id(),
            ItemFilter::Group(id) => id == at.group_id() && (is_focus || !self.spent.contains(&armed.key)),
        };
        let is_true = |armed: &Armed| match &armed.condition {
            Condition::Compiled(expression) => expression.is_true(at),
            Condition::None | Condition::LeftToDebugger => true,
        };
        let (mut own, mut plain) = (Vec::new(), Vec::new());
        for armed in here {
            match armed.key {
                _ if !(is_meant(armed) && is_true(armed)) => {}
                Key::Own(number) => own.push(number),
                Key::Plain(_) => plain.push(armed.key),
            }
        }
        // A breakpoint that the debugger has not described, such as one on an address, has no condition.
        let is_undescribed =
            || focus.is_none() && !here.iter().any(|armed| matches!(armed.key, Key::Plain(_)));
        let expose = at.frame.marker.has_breakpoint() && (is_focus || !plain.is_empty() || is_undescribed());
        for number in &own {
            self.spent.insert(Key::Own(*number));
        }
        if expose {
            self.offered = plain;
        }
        Verdict { own, expose }
    }

    /// The stop that a breakpoint makes at this probe, for the work-item in focus on its way back.
    pub fn stop_in_the_past(&self, at: &ProbeHit) -> Option<StopRequest> {
        let here = self.by_site.get(&at.site).filter(|_| at.kind != SiteKind::Leave)?;
        let is_meant = |armed: &&Armed| match (armed.key, armed.items) {
            (Key::Plain(_), _) | (_, ItemFilter::First | ItemFilter::All) => true,
            (_, ItemFilter::Item(id)) => id == at.fiber.id(),
            (_, ItemFilter::Group(id)) => id == at.group_id(),
        };
        let (mut own, mut plain) = (Vec::new(), None);
        for armed in here.iter().filter(is_meant) {
            match (armed.key, &armed.condition) {
                (_, Condition::Compiled(expression)) if !expression.is_true(at) => {}
                (Key::Own(number), _) => own.push(number),
                (Key::Plain(number), Condition::LeftToDebugger) => {
                    let note =
                        format!("The condition of breakpoint {number} is no OpenCL C, and was not tested.");
                    plain.get_or_insert(StopCause::Moved(Some(note)));
                }
                (Key::Plain(_), _) => plain = Some(StopCause::Moved(None)),
            }
        }
        match own.is_empty() {
            true => plain.map(StopRequest::of),
            false => Some(StopRequest { cause: StopCause::Breakpoint, breakpoints: own }),
        }
    }

    /// The debugger has stopped at what it was last shown.
    pub fn note_stop(&mut self) {
        self.spent.extend(self.offered.drain(..));
    }
}

/// The work-item that is in focus from the start, since a breakpoint on the kernel or a setting names it.
pub fn named_focus(context: &LaunchContext) -> Option<Id> {
    let named =
        for_launch(context.debugger.directives()?, context.launch.number).filter_map(|(_, trigger)| {
            match trigger {
                KernelTrigger {
                    place: place @ CodeLocation::Kernel(_),
                    items: ItemFilter::Item(id),
                    condition: None,
                    ..
                } => {
                    let applies = !context.library.sites_for(context.kernel, place).is_empty();
                    (applies && context.launch.range.contains(*id)).then_some(*id)
                }
                _ => None,
            }
        });
    named.min_by_key(|id| [id[2], id[1], id[0]]).or(chosen_item(context))
}

fn chosen_item(context: &LaunchContext) -> Option<Id> {
    context.debugger.chosen_item().filter(|id| context.launch.range.contains(*id))
}

/// A line such as a `for` begins at several sites. As in a debugger, a breakpoint takes the first,
/// and one with a condition the first at which its variables exist.
fn first_of_each_function(library: &Steppable, sites: Vec<usize>, condition: Option<&str>) -> Vec<usize> {
    let table = &library.table;
    let known = |site: &usize| condition.map_or(0, |text| Expression::variables(table, *site, text).len());
    let by_function = sites.chunk_by(|a, b| table.sites[*a].function == table.sites[*b].function);
    by_function.filter_map(|sites| sites.iter().copied().rev().max_by_key(known)).collect()
}

fn compile(context: &LaunchContext, site: usize, condition: Option<&str>) -> Result<Condition, String> {
    let Some(text) = condition else { return Ok(Condition::None) };
    context.library.expression(site, text, Purpose::Condition).map(Condition::Compiled)
}
