//! `cl print`: runs the group in focus again, beside the one that the user sees, and asks each work-item.

use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Instant;

use clgdb_files::inject::panic_at;
use clgdb_model::stepping::{Sample, Standpoint, Survey};
use clgdb_model::types::Type;
use clgdb_runtime::Aborted;

use super::Setting;
use super::aside::{self, Aside};
use super::director::{At, Cue};
use super::expression::Purpose;
use super::session::Session;
use super::stage::Stage;
use super::trail::{Arrivals, Trail};
use super::travel::Position;

static SESSION: AtomicPtr<()> = AtomicPtr::new(std::ptr::null_mut());
/// The stage whose group the user sees.
pub static SHOWN: AtomicPtr<()> = AtomicPtr::new(std::ptr::null_mut());

/// Lets the debugger ask for surveys of `session` while `work` runs.
pub fn offering<T>(session: &Session, work: impl FnOnce() -> T) -> T {
    SESSION.store(std::ptr::from_ref(session).cast_mut().cast(), Release);
    let result = work();
    SESSION.store(std::ptr::null_mut(), Release);
    result
}

/// The value of `expression` in each work-item of the group in focus, where `from` stands.
///
/// # Safety
/// The debugger must hold the work-item that runs, so that the launch stands still.
pub unsafe fn survey(from: &Standpoint, expression: &str, deadline: Instant) -> Result<Survey, String> {
    // SAFETY: both are alive while they are set, and their own threads stand still.
    let shown = unsafe {
        SESSION.load(Acquire).cast::<Session>().as_ref().zip(SHOWN.load(Acquire).cast::<Stage>().as_ref())
    };
    let (session, shown) = shown.ok_or("the program is not stopped in a kernel")?;
    let position = Position::of(from, shown).ok_or("that work-item is not in the group in focus")?;
    note_fresh_edits(session, shown);
    let ask = |aside: &Aside| ask(aside, &session.setting, position, shown.lanes().len(), expression);
    aside::with(session, deadline, ask).map_err(|Aborted(why)| why)
}

/// The launch hears of the changes made at this stop only when it goes on. To make one twice does no harm.
fn note_fresh_edits(session: &Session, shown: &Stage) {
    let debugger = session.setting.debugger;
    let messages = debugger.directives().into_iter().flat_map(|directives| &directives.stepping.messages);
    for (_, message) in messages.filter(|(number, _)| *number > debugger.record().handled.load(Acquire)) {
        session.edits.add(shown, message);
    }
}

fn ask(
    aside: &Aside,
    setting: &Setting,
    position: Position,
    count: usize,
    text: &str,
) -> Result<Survey, Aborted> {
    panic_at("engine-survey");
    let group = setting.group_of(position.item);
    let mut trail = Trail::new(position.item, position.step);
    aside.run(group, &mut trail)?;
    let visit =
        trail.visit.ok_or(Aborted("the work-item took another way when its group was run again".into()))?;
    let expression = setting.library.expression(visit.site, text, Purpose::Value).map_err(Aborted)?;
    let mut survey = Survey { ty: Type::Void, values: vec![Sample::Absent; count] };
    let mut missing = count;
    let mut arrivals = Arrivals::new(visit.site, |at: &At, turn| {
        if turn == visit.turn {
            let (ty, sample) = expression.sample(at);
            survey.values[at.index] = sample;
            ty.into_iter().for_each(|ty| survey.ty = ty);
            missing -= 1;
        }
        if missing == 0 { Cue::Abandon } else { Cue::Pass }
    });
    aside.run(group, &mut arrivals)?;
    Ok(survey)
}
