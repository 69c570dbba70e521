//! `cl print`: runs the group in focus again, beside the one that the user sees, and asks each work-item.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Instant;

use clgdb_files::inject::panic_at;
use clgdb_model::stepping::{GroupValues, ItemPosition, ItemValue};
use clgdb_model::types::Type;
use clgdb_runtime::Aborted;

use crate::context::LaunchContext;
use crate::expression::Purpose;
use crate::history::{Arrivals, StepHistory};
use crate::process::PROCESS;
use crate::scheduler;
use crate::scheduler::{Position, ProbeAction, ProbeHit, Scheduler};
use crate::session::{Session, SideRun, side_run};

/// Lets the debugger ask for the values of `session` while `work` runs.
pub fn offering<T>(session: &Session, work: impl FnOnce() -> T) -> T {
    PROCESS.session.store(std::ptr::from_ref(session).cast_mut().cast(), Release);
    let result = work();
    PROCESS.session.store(std::ptr::null_mut(), Release);
    result
}

/// The value of `expression` in each work-item of the group in focus, where `from` stands.
///
/// # Safety
/// The debugger must hold the work-item that runs, so that the launch stands still.
pub unsafe fn group_values(
    from: &ItemPosition,
    expression: &str,
    deadline: Instant,
) -> Result<GroupValues, String> {
    // SAFETY: the caller's promise.
    unsafe {
        beside(from, deadline, |side_run, context, position, count| {
            ask(side_run, context, position, count, expression)
        })
    }
}

/// Gives `work` a side run, the position of `from`, and the size of its group.
///
/// # Safety
/// As for [`group_values`].
pub unsafe fn beside<T>(
    from: &ItemPosition,
    deadline: Instant,
    work: impl FnOnce(&SideRun, &LaunchContext, Position, usize) -> Result<T, Aborted>,
) -> Result<T, String> {
    // SAFETY: both are alive while they are set, and their own threads stand still.
    let shown =
        unsafe { PROCESS.session.load(Acquire).cast::<Session>().as_ref().zip(scheduler::shown().as_ref()) };
    let (session, shown) = shown.ok_or("the program is not stopped in a kernel")?;
    let position = Position::of(from, shown).ok_or("that work-item is not in the group in focus")?;
    note_fresh_edits(session, shown);
    let work = |side_run: &SideRun| work(side_run, &session.context, position, shown.fibers().len());
    side_run::with(session, deadline, work).map_err(|Aborted(why)| why)
}

/// The launch hears of the changes made at this stop only when it goes on. To make a change twice does no harm.
fn note_fresh_edits(session: &Session, shown: &Scheduler) {
    let debugger = session.context.debugger;
    let messages = debugger.directives().into_iter().flat_map(|directives| &directives.stepping.messages);
    for (_, message) in messages.filter(|(number, _)| *number > debugger.record().handled.load(Acquire)) {
        session.edits.add(shown, message);
    }
}

fn ask(
    side_run: &SideRun,
    context: &LaunchContext,
    position: Position,
    count: usize,
    text: &str,
) -> Result<GroupValues, Aborted> {
    panic_at("engine-survey");
    let group = context.group_of(position.item);
    let mut history = StepHistory::new(position.item, position.step);
    side_run.run(group, &mut history)?;
    let arrival = history
        .arrival
        .ok_or(Aborted("the work-item took another way when its group was run again".into()))?;
    let expression = context.library.expression(arrival.site, text, Purpose::Value).map_err(Aborted)?;
    if side_run.is_overdue() {
        return Err(Aborted(
            "compiling the expression took all the time there was; it is kept, so ask again".into(),
        ));
    }
    let mut answer = GroupValues { ty: Type::Void, values: vec![ItemValue::Absent; count] };
    let mut missing = count;
    let mut arrivals = Arrivals::new(arrival.site, |at: &ProbeHit, iteration| {
        if iteration == arrival.iteration {
            let (ty, value) = expression.sample(at);
            answer.values[at.index] = value;
            ty.into_iter().for_each(|ty| answer.ty = ty);
            missing -= 1;
        }
        if missing == 0 { ProbeAction::Abandon } else { ProbeAction::Continue }
    });
    side_run.run(group, &mut arrivals)?;
    Ok(answer)
}
