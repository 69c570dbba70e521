//! Checks how a launch's arguments go together.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_model::finding::{Finding, KernelContext, Kind};
use clgdb_model::object::ObjectId;
use clgdb_model::program::{Access, ParameterKind};
use clgdb_model::rectangle::{first_overlap, overlap};
use clgdb_objects::commands::launch_rules;
use clgdb_objects::commands::witness::{self, Action, Touch};
use clgdb_objects::{Call, Kernel, Memory, Phase, Stage};

use super::declared_here;

/// Noting a launch's bytes slows it, so only this many of each kernel's are searched for undeclared memory.
const FIRST_LAUNCHES: u64 = 16;

/// An argument that is a live memory object.
#[derive(Clone, Copy)]
struct Operand {
    index: usize,
    object: Memory,
    kind: &'static ParameterKind,
}

pub fn stage() -> Stage {
    Stage::new(
        Phase::Watch,
        |entry, config| entry.is_launch() && (config.may_use_engine() || config.checks(Kind::ImageUse)),
        |call| {
            let Some(kernel) = call.launched_kernel() else { return };
            let operands = operands(kernel);
            let is_judged =
                call.config.checks(Kind::Aliasing).then(|| watch_restricted(call, kernel, &operands));
            if call.config.checks(Kind::ArgMismatch) && kernel.launch_count() < FIRST_LAUNCHES {
                watch_undeclared(call, kernel);
            }
            if let Some(finding) =
                image_used_twice(kernel, &operands).filter(|_| call.config.checks(Kind::ImageUse))
            {
                call.report(Finding { kernel: context(call), ..finding });
            }
            witness::proceed(call);
            // A launch that has yet to be checked still has its share.
            if is_judged.flatten().and_then(Arc::into_inner).is_some_and(|it| !it.into_inner())
                && call.has_run_twin
            {
                call.report(unjudged(call, kernel));
            }
        },
    )
}

/// The launch has yet to be counted.
fn context(call: &Call) -> Option<KernelContext> {
    launch_rules::context_of(call).map(|context| KernelContext { launch: context.launch + 1, ..context })
}

fn operands(kernel: Kernel) -> Vec<Operand> {
    let Some(state) = kernel.state() else { return Vec::new() };
    let arguments = state.arguments.iter().enumerate();
    arguments
        .filter_map(|(index, set)| {
            Some(Operand { index, object: set.live()?, kind: &kernel.parameter(index)?.kind })
        })
        .collect()
}

/// Each pair once, in the order of the parameters.
fn pairs(operands: &[Operand]) -> impl Iterator<Item = [Operand; 2]> {
    (0..operands.len())
        .flat_map(move |at| operands[at + 1..].iter().map(move |second| [operands[at], *second]))
}

fn image_used_twice(kernel: Kernel, operands: &[Operand]) -> Option<Finding> {
    let [first, second] = pairs(operands).find(|[first, second]| {
        use Access::{ReadOnly, WriteOnly};
        let is_both = matches!(
            (first.kind, second.kind),
            (ParameterKind::Image(ReadOnly), ParameterKind::Image(WriteOnly))
                | (ParameterKind::Image(WriteOnly), ParameterKind::Image(ReadOnly))
        );
        is_both && first.object == second.object
    })?;
    let message = format!(
        "{} is both argument {} and argument {} of kernel {}, of which one is read_only and one write_only",
        first.object.id(),
        kernel.argument_label(first.index),
        kernel.argument_label(second.index),
        kernel.name()
    );
    Some(Finding {
        related: declared_here(kernel).into_iter().chain(first.object.created_here()).collect(),
        help: Some("write to a second image, or take one read_write image where the device has them".into()),
        ..Finding::new(Kind::ImageUse, message)
    })
}

/// A witness that reports what `judge` finds.
fn reporting<J>(call: &Call, judge: J) -> impl Fn(&[Touch]) + use<J>
where
    J: Fn(&[Touch]) -> Option<Finding>,
{
    let (process, stack, kernel, entry) = (call.process, call.stack, context(call), call.entry());
    move |touches| {
        if let Some(finding) = judge(touches) {
            let finding = Finding { kernel: kernel.clone(), call: Some(entry.name().into()), ..finding };
            process.reporter.record_and_show(finding, stack);
        }
    }
}

/// One buffer may be behind two `restrict` pointers, as long as no byte that is written is reached through both.
/// If there is such a buffer, and not only for reading, the result is set once that has been judged.
fn watch_restricted(call: &mut Call, kernel: Kernel, operands: &[Operand]) -> Option<Arc<AtomicBool>> {
    let is_restrict = |it: &Operand| matches!(it.kind, ParameterKind::Pointer { is_restrict: true, .. });
    let bytes = |it: &Operand| {
        it.object.root_offset() as usize..(it.object.root_offset() + it.object.size()) as usize
    };
    let may_alias = |[first, second]: &[Operand; 2]| {
        (is_restrict(first) || is_restrict(second))
            && first.object.root() == second.object.root()
            && overlap(&bytes(first), &bytes(second))
            && !first.object.is_image()
            && !second.object.is_image()
    };
    let describe = |[first, second]: [Operand; 2]| {
        let restricted = match (is_restrict(&first), is_restrict(&second)) {
            (true, true) => "both are".into(),
            (true, _) => format!("argument {} is", first.index),
            _ => format!("argument {} is", second.index),
        };
        ([first.index, second.index], first.object.root().id(), restricted)
    };
    let suspects: Vec<_> = pairs(operands).filter(may_alias).map(describe).collect();
    let signature = kernel.signature().filter(|_| !suspects.is_empty())?;
    let (declared, is_judged) = (declared_here(kernel), Arc::<AtomicBool>::default());
    let own = is_judged.clone();
    let is_const = |index: &usize| {
        matches!(signature.parameters[*index].kind, ParameterKind::Pointer { is_const: true, .. })
    };
    let may_write = suspects.iter().any(|(pair, ..)| !pair.iter().all(is_const));
    let witness = reporting(call, move |touches| {
        own.store(true, Relaxed);
        let ((_, root, restricted), (written, other, bytes)) = suspects.iter().find_map(|suspect| {
            let [first, second] = suspect.0;
            Some((
                suspect,
                written_and_reached(touches, first, second)
                    .or_else(|| written_and_reached(touches, second, first))?,
            ))
        })?;
        let label = |index: usize| format!("argument {index} ({})", signature.parameters[index].name);
        let message = format!(
            "kernel {} writes byte {} of {root} through {} and also reaches it through {}, but {restricted} restrict",
            signature.name,
            bytes.start,
            label(written),
            label(other)
        );
        Some(Finding {
            related: declared.iter().cloned().collect(),
            help: Some("pass two buffers, or take restrict off both parameters".into()),
            ..Finding::new(Kind::Aliasing, message)
        })
    });
    witness::add(call, Kind::Aliasing, witness);
    may_write.then_some(is_judged)
}

fn unjudged(call: &Call, kernel: Kernel) -> Finding {
    let message = format!(
        "kernel {} was not checked for aliasing: a restrict argument overlaps another, and in this kernel only the \
         engine can tell which bytes each reaches",
        kernel.name()
    );
    let help = Some("raise --engine-budget; or give --check no-aliasing".into());
    Finding { kernel: launch_rules::context_of(call), help, ..Finding::new(Kind::Unsupported, message) }
}

/// The two parameters, and the first bytes that are written through the one and touched through the other.
fn written_and_reached(touches: &[Touch], one: usize, other: usize) -> Option<(usize, usize, Range<usize>)> {
    let through = |index| touches.iter().filter(move |touch| touch.parameter == Some(index));
    let bytes = through(one).filter(|touch| touch.action != Action::Read).find_map(|written| {
        through(other).find_map(|it| first_overlap(written.ranges.iter().cloned(), it.ranges.iter().cloned()))
    });
    Some((one, other, bytes?))
}

/// A driver need not bring an allocation to the device unless the kernel is known to use it.
fn watch_undeclared(call: &mut Call, kernel: Kernel) {
    let Some(pointers) = kernel.state().map(|state| state.indirect_pointers.clone()) else { return };
    let (allocations, uses) = (&call.process.allocations, kernel.uses(&call.process.allocations));
    let under = |object: Memory| object.root().host_pointer().and_then(|start| allocations.containing(start));
    let is_declared = |allocation: Memory| {
        allocation.usm().map_or(pointers.reaches_all_svm, |kind| pointers.reaches(kind))
            || uses.iter().any(|used| used.object == allocation || under(used.object) == Some(allocation))
    };
    let undeclared: Vec<(ObjectId, bool, _)> = (allocations.all().into_iter())
        .filter(|allocation| !is_declared(*allocation))
        .map(|allocation| (allocation.id(), allocation.usm().is_some(), allocation.created()))
        .collect();
    if undeclared.is_empty() {
        return;
    }
    let name = kernel.name();
    let witness = reporting(call, move |touches| {
        let mut indirect = touches.iter().filter(|touch| touch.parameter.is_none());
        let (id, is_usm, created) =
            indirect.find_map(|touch| undeclared.iter().find(|it| it.0 == touch.object))?;
        let message =
            format!("kernel {name} reaches {id} through a stored pointer, but is not declared to use it");
        let list =
            if *is_usm { "CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL" } else { "CL_KERNEL_EXEC_INFO_SVM_PTRS" };
        Some(Finding {
            related: created.iter().map(|stack| stack.related(format!("{id} was created here"))).collect(),
            help: Some(format!("list it in clSetKernelExecInfo with {list} before the launch")),
            ..Finding::new(Kind::ArgMismatch, message)
        })
    });
    witness::add_for_stored_pointers(call, witness);
}
