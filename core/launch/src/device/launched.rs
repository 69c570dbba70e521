//! Remembers one launch of a twin, and words the faults that it has logged.

use std::sync::Arc;

use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::device::races::PIXEL_BYTES;
use clgdb_kernel_abi::device::{Details, Fault as LoggedFault, Object};
use clgdb_kernel_abi::manifest::Action;
use clgdb_model::finding::{CheckedOn, Checks, Finding, KernelContext, Kind};
use clgdb_model::launch::NdRange;
use clgdb_model::program::Access;
use clgdb_objects::Stack;
use clgdb_objects::stack::python::Traceback;
use clgdb_runtime::Fault;
use clgdb_runtime::wording::{self, Divergence, OtherItem, Subject};

use super::bad_values::BadValue;
use super::case::Case;
use super::opinion::Opinion;
use super::races;
use super::reach::Target;
use super::touches::Touches;
use super::twin::{BuiltTwin, is_same_finding};

/// All that a finding may have to say about a launch, after its call has returned.
pub struct TwinLaunch {
    pub number: u64,
    pub stack: Stack,
    pub python: Option<Traceback>,
    pub range: NdRange,
    /// One for each parameter, and then one for each entry of the allocation table.
    pub targets: Vec<Target>,
    /// The wanted checks that its twin does not do.
    pub lacking: Checks,
    /// Absent if the twin does all the checks.
    pub opinion: Option<Opinion>,
    /// Under a debugger, it takes the findings.
    pub case: Option<Arc<Case>>,
    /// Why it has a twin that does not look for races, where other launches may have one that does.
    pub no_shadow: Option<Unsupported>,
    pub touches: Option<Touches>,
}

impl TwinLaunch {
    /// Whether the engine has checked it too, to its end.
    pub fn is_judged(&self) -> bool {
        self.opinion.as_ref().is_some_and(Opinion::is_whole)
    }

    /// Where both have seen a bug, the engine names the same work-item in every run.
    pub fn in_engines_words(&self, own: Finding) -> Finding {
        let Some(Opinion::Asked(answer)) = &self.opinion else { return own };
        let Some(mut same) = answer.lock().doubled.iter().find(|it| is_same_finding(it, &own)).cloned()
        else {
            return own;
        };
        same.kernel.iter_mut().for_each(|kernel| kernel.checked_on = Some(CheckedOn::Device));
        Finding { count: own.count, ..same }
    }

    pub fn bad_value<'a>(&self, twin: &'a BuiltTwin, logged: &LoggedFault) -> Option<BadValue<'a>> {
        let Details::BadValue { object, offset, .. } = logged.details else { return None };
        let (site, subject) = (&twin.code.sites[logged.site], self.subject(twin, object)?);
        let subject = match self.target(twin, object) {
            Some(Target::Image { layout, .. }) => subject.with_pixels(layout),
            _ => subject,
        };
        Some(BadValue { twin: &twin.code, site, subject, object, offset })
    }

    pub fn context(&self, twin: &BuiltTwin) -> KernelContext {
        KernelContext::new(&twin.signature.name, twin.device.name.clone(), self.number)
    }

    pub fn complete(&self, finding: Finding) -> Finding {
        Finding { stack: self.python.as_ref().and_then(Traceback::frames).unwrap_or_default(), ..finding }
    }

    pub fn finding(&self, twin: &BuiltTwin, logged: &LoggedFault) -> Finding {
        let unexplained =
            || Fault::new(Kind::OutOfBounds, "an invalid access, whose details are lost".into());
        let described = match logged.details {
            Details::Race { object, offset, rival } => self.subject(twin, object).and_then(|subject| {
                let (subject, offset) = match self.target(twin, object) {
                    Some(Target::Image { layout, .. }) => {
                        (subject.with_pixels(layout), offset / PIXEL_BYTES as i64 * layout.pixel_size as i64)
                    }
                    _ => (subject, offset),
                };
                races::describe(&twin.code, &self.range, logged, (subject, object, offset), rival)
            }),
            _ => self.describe(twin, logged).map(|fault| (fault, logged.global_id)),
        };
        let (Fault { mut finding, objects }, work_item) =
            described.unwrap_or_else(|| (unexplained(), logged.global_id));
        let created = |wanted| {
            self.targets.iter().find_map(|target| match *target {
                Target::Memory { id, created, .. } | Target::Image { id, created, .. } if id == wanted => {
                    Some(created?.related(format!("{id} was created here")))
                }
                _ => None,
            })
        };
        finding.related.extend(objects.into_iter().filter_map(created));
        let (work_item, checked_on) = (Some(work_item), Some(CheckedOn::Device));
        let location = finding.location.or_else(|| twin.code.sites[logged.site].location.clone());
        let mut kernel_stack = twin.code.calls.stack(twin.code.slots[logged.slot].place, logged.path);
        // A race may stand on its other access.
        if kernel_stack.first().is_some_and(|own| own.line != location.as_ref().map(|at| at.line)) {
            kernel_stack.clear();
        }
        self.complete(Finding {
            count: logged.hits.max(1).into(),
            location,
            kernel_stack,
            kernel: Some(KernelContext { work_item, checked_on, ..self.context(twin) }),
            ..finding
        })
    }

    /// `None` for a record that does not fit the twin or the launch.
    fn describe(&self, twin: &BuiltTwin, logged: &LoggedFault) -> Option<Fault> {
        let sites = &twin.code.sites;
        let (site, subject) = (&sites[logged.site], |object| self.subject(twin, object));
        Some(match logged.details {
            Details::Outside { object: Object::Unknown, offset } => {
                wording::stray(&site.access()?, offset as u64)
            }
            Details::Outside { object, offset } => match self.target(twin, object) {
                Some(Target::Nothing) => subject(object)?.null(&site.access()?, offset),
                _ => subject(object)?.outside(&site.access()?, offset),
            },
            Details::Misaligned { object, offset } => subject(object)?.misaligned(&site.access()?, offset),
            Details::Forbidden { object, offset } => match self.target(twin, object) {
                Some(Target::Memory { access, .. }) if access != Access::ReadWrite => {
                    subject(object)?.against_flags(&site.access()?, offset, access)
                }
                _ => subject(object)?.written_constant(&site.access()?, offset),
            },
            Details::Index { object, array, index } => {
                let Action::Index { access, length } = site.action else { return None };
                subject(object)?.bad_index(&access, array, index, length)
            }
            Details::Pixel { image, coordinates, is_write } => {
                let Target::Image { layout, .. } = self.target(twin, image)? else { return None };
                subject(image)?.outside_image(&layout, coordinates, is_write)
            }
            Details::ImageUse { image, sampler } => {
                let Target::Image { layout, .. } = self.target(twin, image)? else { return None };
                let Action::Image(call) = &site.action else { return None };
                subject(image)?.misused_image(&layout, call, sampler)
            }
            Details::Flaw => {
                let Action::Flaw(flaw) = &site.action else { return None };
                wording::flaw(flaw)
            }
            Details::Overflow { operands } => wording::signed_overflow(&site.action, operands)?,
            Details::BadValue { used, .. } => self.bad_value(twin, logged)?.fault(used?)?,
            Details::Race { .. } | Details::PossibleRace => return None,
            Details::NotFinite { result, inputs } => wording::not_finite(&site.action, result, &inputs)?,
            Details::Divergence { arrived, members, other_id, other_site, is_other_turn } => {
                let NdRange { offset, local, .. } = self.range;
                let group =
                    [0, 1, 2].map(|axis| logged.global_id[axis].wrapping_sub(offset[axis]) / local[axis]);
                let other = match other_site.and_then(|other| sites.get(other)) {
                    None => OtherItem::HasLeft,
                    Some(_) if is_other_turn => OtherItem::IsInOtherIteration,
                    Some(other) if other.location == site.location => OtherItem::CameBy(None),
                    Some(other) => OtherItem::WaitsAt(other.location.clone()),
                };
                Divergence { arrived, members, group, is_sub_group: false, other_id, other }
                    .fault(&self.range)
            }
        })
    }

    fn target(&self, twin: &BuiltTwin, object: Object) -> Option<Target> {
        match object {
            Object::Parameter(index) => self.targets.get(index).copied(),
            Object::Allocation(index) => self.targets.get(twin.signature.parameters.len() + index).copied(),
            Object::Variable(_) | Object::Unknown => None,
        }
    }

    fn subject<'a>(&self, twin: &'a BuiltTwin, object: Object) -> Option<Subject<'a>> {
        let (id, size, offset) = match self.target(twin, object) {
            Some(Target::Memory { id, size, offset, .. }) => (Some(id), size, offset),
            Some(Target::Image { id, .. }) => (Some(id), 0, 0),
            Some(Target::Local(size)) => (None, size, 0),
            Some(Target::Nothing | Target::Sampler(_) | Target::Host) | None => (None, 0, 0),
        };
        Some(match object {
            Object::Variable(index) => Subject::variable(twin.code.variables.get(index)?),
            Object::Parameter(index) => {
                Subject::argument(twin.signature.parameters.get(index)?, id, size, offset)
            }
            Object::Allocation(_) => Subject::object(id, size),
            Object::Unknown => Subject::unnamed("memory of unknown origin".into(), 0),
        })
    }
}
