//! `--on device`: launches a kernel's *twin*, which checks itself on the real device, in the kernel's place.
//!
//! | Module | Job |
//! |---|---|
//! | `logs` | decides when to read what the twins have found |
//! | `batch` | launches that share a log, and the reading of it |
//! | `outcome` | turns a log into findings and counts |
//! | `launched`, `doubts` | word a launch's faults, and what it could not judge |
//! | `causes` | drops the faults that others explain |
//! | `bad_values` | judges and words a read of unwritten memory, or a division by zero |
//! | `races` | words a race, and tells which are one bug |
//! | `opinion`, `copy` | have the engine do the checks that a twin lacks, on a copy |
//! | `rerun`, `backup`, `case` | under a debugger, stop in the work-item that a twin has found guilty |
//! | `reach`, `arguments` | find the arguments' memory, and give a twin all that |
//! | `shadows` | lends a twin the buffer in which it looks for races |
//! | `maps` | lends a twin the records of which bytes are written |
//! | `touches` | has a twin note which bytes a launch touches |
//! | `transfers` | reads the device's memory without waiting for ever |
//! | `twin` | builds and keeps twins |
//! | `premises` | finds which arguments overlap, since a twin's proofs depend on that |

mod arguments;
mod backup;
mod bad_values;
mod batch;
mod case;
mod causes;
mod copy;
mod doubts;
mod launched;
mod logs;
mod maps;
mod opinion;
mod outcome;
mod premises;
mod races;
mod reach;
mod rerun;
mod shadows;
mod touches;
mod transfers;
mod twin;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use arguments::TwinKernel;
use backup::Backup;
use case::Case;
use clgdb_api::names::error_name;
use clgdb_api::{Args, Handle, Ptr};
use clgdb_driver::{self as driver, Owned};
use clgdb_files::inject;
use clgdb_kernel_abi::Unsupported;
use clgdb_model::finding::{Checks, Kind};
use clgdb_model::object::ObjectKind;
use clgdb_objects::commands::launch_rules;
use clgdb_objects::stack::python::Traceback;
use clgdb_objects::tracking::Tracker;
use clgdb_objects::{Call, Stage};
pub use copy::Engine;
use launched::TwinLaunch;
use logs::Logs;
use opinion::{Opinion, SecondOpinions};
use reach::Reach;
use rerun::Rerun;
use shadows::Loan;
use touches::Touches;
use twin::BuiltTwin;

use crate::candidate::Candidate;

pub struct DeviceChecks {
    tracker: &'static Tracker,
    logs: Logs,
    opinions: SecondOpinions,
    /// What the launches' bitmaps of touched bytes take.
    bitmap_bytes: AtomicU64,
}

impl DeviceChecks {
    /// `before_exit` must call [`finish_before_exit`](DeviceChecks::finish_before_exit).
    pub fn new(tracker: &'static Tracker, before_exit: extern "C" fn()) -> Self {
        DeviceChecks {
            tracker,
            logs: Logs::new(tracker.process, before_exit),
            opinions: Default::default(),
            bitmap_bytes: 0.into(),
        }
    }

    pub fn stage(&'static self) -> Stage {
        self.logs.stage()
    }

    /// Ends the call with a launch of the twin. After an error, nothing has run on the device.
    pub fn launch(
        &'static self,
        call: &mut Call,
        candidate: &Candidate,
        engine: Engine,
    ) -> Result<(), Unsupported> {
        call.process.require_whole_records()?;
        inject::panic_at("twin");
        let given = candidate.kernel.state().map(|it| (it.arguments.clone(), it.indirect_pointers.clone()));
        let given = given.ok_or_else(|| Unsupported::new("it has been released"))?;
        let twin = BuiltTwin::of(call, candidate, &given.0)?;
        let chosen = engine.planner.group_sizes.of_driver(call, candidate, || Ok(twin.sees_groups))?;
        let range = match launch_rules::check_with(call, chosen) {
            Ok(range) => range.ok_or_else(|| Unsupported::new("it has no work-items"))?,
            Err(broken) => return Err(Unsupported::new(broken.reason)),
        };
        let mut reach = Reach::of(call, candidate, &twin, given)?;
        let lent = self.logs.shadows.lend(call, &twin, candidate.queue, &range, &reach);
        let (twin, loan, no_shadow) = match lent {
            Ok(loan) => (twin, loan, None),
            Err(reason) => (BuiltTwin::without_races(call, candidate)?, Loan::default(), Some(reason)),
        };
        let program = twin.program_for(&range)?;
        let case = call.config.has_debugger().then(|| Case::new(call.process, candidate.name, call.stack));
        let for_engine = twin.lacking.kinds().chain(twin.code.sieved.kinds()).collect();
        let touches = Touches::new(call, &twin, &reach, &self.bitmap_bytes);
        let needs_bytes =
            call.witness.is_some() && (call.needs_touched_arguments || twin.code.follows_pointers);
        let wanted = match needs_bytes && touches.is_none() {
            true => Checks::with(for_engine, Kind::CommandRace),
            false => reach.at_stake(&twin, for_engine),
        };
        let ask = || self.opinions.ask(call, candidate, engine, &twin, wanted, case.clone());
        let (opinion, gate) = (wanted != Checks::NONE).then(ask).transpose()?.unzip();
        let gate = gate.flatten();
        let (lacking, follows_writes) =
            self.follow_contents(call, candidate, &twin, &mut reach, opinion.as_ref());
        let backup = case.as_ref().and_then(|case| {
            let backup = rerun::require_wait(call)
                .and_then(|()| Backup::take(call, candidate, &twin, &reach, gate.as_ref()));
            backup.map_err(|reason| case.close(reason)).ok()
        });
        let gate = backup.as_ref().map(|backup| Owned::retain_event(backup.event())).or(gate);
        let mut batch = self.logs.batch_for(call, candidate.queue, &twin).map_err(failure)?;
        let (log, tag) = batch.next_place();
        let bitmaps = touches.as_ref().map_or(Handle::NULL, Touches::buffer);
        let request =
            Request { twin: &twin, program, reach: &reach, log, tag, loan: &loan, bitmaps, chosen, gate };
        let launched = request.enqueue(call, candidate);
        if launched.is_err() && loan.note_refusal(&twin) {
            self.logs.put_back(batch);
            drop(reach);
            return self.launch(call, candidate, engine);
        }
        let launched = launched.map(|event| {
            let (number, stack, python) = (candidate.number, call.stack, Traceback::take(call.stack));
            self.logs.shadows.put_back(loan, candidate.queue, &event);
            reach.leases.into_iter().for_each(|(_, lease)| lease.note_launch(candidate.queue, &event));
            let own = backup.is_some().then(|| Owned::retain_event(event.handle()));
            let (targets, case) = (reach.targets, case.clone());
            batch.add(
                event,
                TwinLaunch {
                    number,
                    stack,
                    python,
                    range,
                    targets,
                    lacking,
                    opinion,
                    case,
                    no_shadow,
                    touches,
                },
            );
            own
        });
        if let (Ok(Some(event)), Some(case), Some(backup)) = (&launched, &case, backup) {
            Rerun { case, twin: &twin, backup, event: event.handle() }
                .run(call, candidate, engine, &mut batch);
        }
        self.logs.put_back(batch);
        if launched.is_ok() && !follows_writes {
            self.tracker.assume_written(call);
        }
        launched.map(drop)
    }

    /// Lends the twin the records of written bytes, unless the engine keeps them up. Gives the checks that the twin lacks
    /// in this launch, and whether one of the two notes its writes.
    fn follow_contents(
        &self,
        call: &Call,
        candidate: &Candidate,
        twin: &BuiltTwin,
        reach: &mut Reach,
        opinion: Option<&Opinion>,
    ) -> (Checks, bool) {
        let lacking = reach.at_stake(twin, twin.lacking);
        let [is_noted, is_late] =
            [Opinion::notes_writes, Opinion::is_late].map(|test| opinion.is_some_and(test));
        let is_left_to_engine = is_noted && call.config.checks(Kind::Uninitialized);
        let can_follow = twin.code.checks.has(Kind::Uninitialized) && twin.code.gaps.is_empty();
        let may_lend = || !is_late && self.tracker.are_contents_current();
        match () {
            () if !can_follow || (is_noted && !is_late) => (lacking, is_left_to_engine),
            () if reach.borrow_maps(call, twin, &self.logs.maps, candidate.queue, may_lend) => {
                (lacking, true)
            }
            () => (lacking.with(Kind::Uninitialized), is_left_to_engine),
        }
    }

    /// Gives up the device's memory that the next launch can make anew, and tells whether there was any.
    pub fn free_memory(&self) -> bool {
        self.logs.shadows.release()
    }

    /// Holds an exiting program up for a moment, so that the launches which it has not waited for are read.
    pub fn finish_before_exit(&self) {
        self.logs.finish_before_exit();
    }

    /// The drivers have shut down by now.
    pub fn at_exit(&self) {
        self.logs.at_exit();
    }
}

/// One launch of a twin, with all that differs from the application's call.
struct Request<'a> {
    twin: &'a Arc<BuiltTwin>,
    program: Arc<Owned>,
    reach: &'a Reach,
    log: &'a Arc<Owned>,
    tag: u32,
    loan: &'a Loan,
    bitmaps: Handle,
    /// The local size that the driver would choose for the application's kernel.
    chosen: Option<[u64; 3]>,
    /// Stands for the call's wait list, if the engine or a backup goes first.
    gate: Option<Owned>,
}

impl Request<'_> {
    /// Ends the call in success, and gives the launch's event.
    fn enqueue(&self, call: &mut Call, candidate: &Candidate) -> Result<Owned, Unsupported> {
        let event = self.send_to_driver(call, candidate).map_err(failure)?;
        call.finish_with(opencl_sys::CL_SUCCESS);
        call.has_run_twin = true;
        if !call.args().new_event().is_null() {
            call.args().new_event().set(Owned::retain_event(event.handle()).into_handle());
        }
        candidate.queue.set_last_pause(None);
        Ok(event)
    }

    fn send_to_driver(&self, call: &Call, candidate: &Candidate) -> Result<Owned, i32> {
        let mut kernel = TwinKernel::take(candidate.kernel, self.twin, self.program.clone())?;
        kernel.set_arguments(self.twin, self.reach, self.log, self.tag, self.loan, self.bitmaps)?;
        let (mut own_event, gate) = (Handle::NULL, self.gate.as_ref().map(Owned::handle));
        let mut args = *call.args();
        if let (Args::clEnqueueNDRangeKernel { local_work_size, .. }, Some(size)) = (&mut args, &self.chosen)
        {
            *local_work_size = Ptr::from(size).cast();
        }
        if let Args::clEnqueueNDRangeKernel { kernel: launched, num_events, wait_list, event, .. }
        | Args::clEnqueueTask { kernel: launched, num_events, wait_list, event, .. } = &mut args
        {
            (*launched, *event) = (kernel.handle(), (&mut own_event).into());
            if let Some(gate) = &gate {
                (*num_events, *wait_list) = (1, gate.into());
            }
        }
        // A twin that lacks resources must not be taken for a failing driver.
        let code = driver::call(&args) as i32;
        kernel.put_back(candidate.kernel);
        if code == opencl_sys::CL_SUCCESS { Ok(Owned::new(ObjectKind::Event, own_event)) } else { Err(code) }
    }
}

fn failure(code: i32) -> Unsupported {
    Unsupported::new(format!("the driver did not launch the rewritten kernel ({})", error_name(code)))
}
