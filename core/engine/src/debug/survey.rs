//! `cl print`: runs the group in focus again, beside the one that the user sees, and asks each work-item.

use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Instant;

use clgdb_model::stepping::{Message, Sample, Standpoint, Survey};
use clgdb_model::types::Type;

use super::Setting;
use super::checkpoints::Snapshot;
use super::director::{At, Cue, Director};
use super::expression::Purpose;
use super::session::{Pass, Session};
use super::stage::{Outcome, Stage};
use super::trail::{Arrivals, Trail};
use super::travel::Position;
use crate::runtime::FloatMode;
use crate::{Aborted, Fault, Host, Launch, Region};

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
    // SAFETY: the memory is the launch's.
    let present = unsafe { Snapshot::take(session.checkpoints.borrow().memory()) };
    let present = present.ok_or("the program has no memory left for a copy of the launch's buffers")?;
    let _mode = FloatMode::of(&session.setting.steppable.kernel);
    let outcome = Surveyor { session, deadline }.ask(position, shown.lanes().len(), expression);
    // SAFETY: as above, and nothing else runs.
    unsafe { present.restore() };
    outcome.map_err(|Aborted(why)| why)
}

/// The launch hears of the changes made at this stop only when it goes on. To make one twice does no harm.
fn note_fresh_edits(session: &Session, shown: &Stage) {
    let debugger = session.setting.debugger;
    let messages = debugger.directives().into_iter().flat_map(|directives| &directives.stepping.messages);
    for (_, message) in messages.filter(|(number, _)| *number > debugger.record().handled.load(Acquire)) {
        if let Message::Edit(edit) = message {
            session.edits.add(shown, edit);
        }
    }
}

struct Surveyor<'s, 'a> {
    session: &'s Session<'a>,
    deadline: Instant,
}

impl Surveyor<'_, '_> {
    fn ask(&self, position: Position, count: usize, text: &str) -> Result<Survey, Aborted> {
        let Setting { launch, library, .. } = self.session.setting;
        // What has been written must not be learnt from groups that run a second time.
        let regions =
            launch.regions.iter().map(|region| Region { initialized: None, ..region.clone() }).collect();
        let launch = Launch { regions, arguments: launch.arguments.clone(), ..*launch };
        let stage = Stage::new(Setting { launch: &launch, ..self.session.setting }, self.session.edits)?;
        let group = stage.setting.group_of(position.item);
        let mut trail = Trail::new(position.item, position.step);
        self.run(&stage, group, &mut trail)?;
        let visit = trail
            .visit
            .ok_or(Aborted("the work-item took another way when its group was run again".into()))?;
        let expression = library.expression(visit.site, text, Purpose::Value).map_err(Aborted)?;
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
        self.run(&stage, group, &mut arrivals)?;
        Ok(survey)
    }

    fn run(&self, stage: &Stage, group: u64, director: &mut dyn Director) -> Result<(), Aborted> {
        let mut pass = Pass::new(stage.setting, self.session.restore(group)?.0)?;
        let mut timed = Timed { director: None, deadline: self.deadline, probes: 0 };
        while pass.next_group() < group && pass.run_next(stage, &mut timed, &Nowhere)? == Outcome::Finished {}
        if pass.next_group() == group {
            pass.run_next(stage, &mut Timed { director: Some(director), ..timed }, &Nowhere)?;
        }
        match Instant::now() < self.deadline {
            true => Ok(()),
            false => Err(Aborted("the rest of the group did not come to this line in time".into())),
        }
    }
}

/// Gives the group up at the deadline.
struct Timed<'a> {
    director: Option<&'a mut dyn Director>,
    deadline: Instant,
    probes: u16,
}

impl Director for Timed<'_> {
    /// The groups on the way have come to their end before.
    fn interest(&mut self) -> Option<Arc<[bool]>> {
        self.director.is_none().then(Arc::default)
    }

    fn at_probe(&mut self, at: &At) -> Cue {
        self.probes = self.probes.wrapping_add(1);
        match &mut self.director {
            _ if self.probes == 0 && Instant::now() >= self.deadline => Cue::Abandon,
            Some(director) => director.at_probe(at),
            None => Cue::Pass,
        }
    }
}

struct Nowhere;

impl Host for Nowhere {
    fn fault(&self, _: Fault) {}
    fn print(&self, _: &[u8]) {}
    fn progress(&self, _: u64, _: u64) {}
}
