//! What lasts from one command to the next, and the context in which a command runs.

use std::sync::{Mutex, MutexGuard, PoisonError};

use clgdb_model::control::{Directives, Trigger};
use clgdb_model::finding::Finding;
use clgdb_stepping::Calculator;

use crate::arguments::parse_count;
use crate::breakpoints::{Breakpoints, check_trigger, source_files};
use crate::process::Process;
use crate::snapshots::Snapshots;
use crate::stepping_memo::SteppingMemo;
use crate::{Debugger, ProcessState, Result};

/// clgdb's state in one debugger. It outlives each run of the program.
#[derive(Default)]
pub struct Session {
    remembered: Mutex<Remembered>,
    pub(crate) calculator: Calculator,
}

#[derive(Default)]
pub(crate) struct Remembered {
    pub breakpoints: Breakpoints,
    /// All but the breakpoints, which come from the list.
    pub directives: Directives,
    pub stepping: SteppingMemo,
    pub snapshots: Snapshots,
    pub findings: Option<KeptFindings>,
}

/// The findings of the last run, for when its process is gone.
#[derive(Clone)]
pub(crate) struct KeptFindings {
    pub findings: Vec<Finding>,
    /// Whether they were read at the program's exit, and not at an earlier stop.
    pub is_complete: bool,
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub session: &'a Session,
    pub debugger: &'a dyn Debugger,
}

impl<'a> Context<'a> {
    /// Never hold this over a use of the debugger, which may call back in.
    pub(crate) fn remembered(&self) -> MutexGuard<'a, Remembered> {
        self.session.remembered.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The process, or why clgdb has nothing to show of it.
    pub(crate) fn process(&self) -> Result<Process<'a>> {
        match Process::find(self.debugger)? {
            Some(process) => Ok(process),
            None if self.debugger.state()? == ProcessState::NoProcess => fail!("the program is not running"),
            None => fail!(
                "clgdb's library is not in this process; to attach, or to read a core file, \
                 start the program with 'clgdb run'"
            ),
        }
    }

    /// Reads the findings while the process is still there.
    pub(crate) fn keep_findings(&self, is_complete: bool) -> Result<()> {
        let Some(process) = Process::find(self.debugger)? else { return Ok(()) };
        let findings = process.findings()?;
        self.remembered().findings = Some(KeptFindings { findings, is_complete });
        Ok(())
    }

    /// Those of the process, or else of the last one.
    pub(crate) fn findings(&self) -> Result<KeptFindings> {
        let kept = self.remembered().findings.clone();
        // For a moment after `kill`, LLDB still calls a process live that can no longer be read.
        match (self.process().and_then(|process| process.findings()), kept) {
            (Err(_), Some(kept)) => Ok(kept),
            (findings, _) => Ok(KeptFindings { findings: findings?, is_complete: true }),
        }
    }

    /// Gives the process the present breakpoints and settings. Call it after changing either.
    pub fn send_directives(&self) -> Result<()> {
        let mut directives = {
            let remembered = self.remembered();
            Directives { breakpoints: remembered.breakpoints.enabled(), ..remembered.directives.clone() }
        };
        directives.source_files = source_files(&directives);
        Process::find(self.debugger)?.map_or(Ok(()), |process| process.send_directives(&directives))
    }

    /// Lets the process go on as if no debugger had been there.
    pub fn withdraw_directives(&self) -> Result<()> {
        Process::find(self.debugger)?.map_or(Ok(()), |process| process.withdraw_directives())
    }

    /// Adds a breakpoint that `cl info breakpoints` leaves out, and that by itself stops nothing.
    pub fn add_hidden_breakpoint(&self, trigger: Trigger) -> Result<u32> {
        check_trigger(&trigger)?;
        let number = self.remembered().breakpoints.add_hidden(trigger);
        self.send_directives().map(|()| number)
    }

    pub fn remove_hidden_breakpoint(&self, number: u32) -> Result<()> {
        self.remembered().breakpoints.remove(number);
        self.send_directives()
    }

    /// Whether the library is in the process and has seen an OpenCL call.
    pub fn is_attached(&self) -> Result<bool> {
        Ok(Process::find(self.debugger)?.is_some_and(|process| process.root.attached != 0))
    }

    /// What `print` shows for a handle, if clgdb knows it.
    pub fn describe_handle(&self, handle: u64) -> Result<Option<String>> {
        let Some(process) = Process::find(self.debugger)? else { return Ok(None) };
        process.by_handle(handle)?.map(|object| object.title()).transpose()
    }

    /// A count that is written out, or is an expression of the program.
    pub(crate) fn count(&self, text: &str) -> Result<u64> {
        let evaluated =
            || self.debugger.evaluate(text).ok().filter(|value| value.elements_at.is_none())?.word;
        let count = parse_count(text).or_else(evaluated).filter(|count| i64::try_from(*count).is_ok());
        count.ok_or_else(|| error!("'{text}' is not a whole number of 0 or more"))
    }
}
