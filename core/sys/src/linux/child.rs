//! Starts and signals other processes.

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};

use rustix::process::{self, Pid};

use super::signals::{self, Signal};

/// The command's process leads a new group, which a terminal's Ctrl-C does not reach.
pub fn in_new_group(command: &mut Command) {
    command.process_group(0);
}

/// The command's process joins the group that this process leads.
pub fn in_own_group(command: &mut Command) {
    command.process_group(std::process::id() as i32);
}

/// The command's process leads a new session and group, and has no terminal.
pub fn in_new_session(command: &mut Command) {
    // SAFETY: `setsid` is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(_ = process::setsid())) };
}

/// The command's process gets `signal` when the thread that started it ends, even by SIGKILL.
pub fn end_with_parent(command: &mut Command, signal: Signal) {
    let signal = process::Signal::from_named_raw(signal.0);
    // SAFETY: `prctl` is safe between fork and exec.
    unsafe { command.pre_exec(move || Ok(_ = process::set_parent_process_death_signal(signal))) };
}

/// Sets the name that the program sees as its first argument.
pub fn set_program_name(command: &mut Command, name: &OsStr) {
    command.arg0(name);
}

/// Turns this process into the command. Returns only on failure.
pub fn replace_this_process(command: &mut Command) -> io::Error {
    command.exec()
}

/// The signal that ended a process, if one did.
pub fn ending_signal(status: ExitStatus) -> Option<Signal> {
    status.signal().map(Signal)
}

/// Lets this process learn its children's exit statuses, even if it inherited an ignored SIGCHLD.
pub fn keep_exit_statuses() {
    signals::set_ignored(libc::SIGCHLD, false);
}

/// Does nothing if the process has ended.
pub fn signal(process: u32, signal: Signal) {
    send(process::kill_process, process, signal);
}

/// Signals every process of the group that `leader` leads.
pub fn signal_group(leader: u32, signal: Signal) {
    send(process::kill_process_group, leader, signal);
}

fn send(kill: fn(Pid, process::Signal) -> rustix::io::Result<()>, id: u32, signal: Signal) {
    // The kernel would take 0 for this process's group, and the group 1 for all processes.
    let id = i32::try_from(id).ok().filter(|id| *id > 1).and_then(Pid::from_raw);
    if let Some((id, signal)) = id.zip(process::Signal::from_named_raw(signal.0)) {
        _ = kill(id, signal);
    }
}
