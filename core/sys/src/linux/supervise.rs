//! Runs a program so that signals and its death look as they would with no process in between.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, ExitStatus};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use libc::{c_int, pid_t, sigset_t};

use super::signals::{Signal, all_but, set_ignored, set_mask, set_of};
use super::{child, process, thread};

/// A terminal stops and continues this process along with the program.
const JOB_CONTROL: [c_int; 4] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU, libc::SIGCONT];
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

static WAS_PIPE_IGNORED: AtomicBool = AtomicBool::new(false);

/// Notes what SIGPIPE does before Rust's runtime ignores it. A program that uses [`run`] must pass this to
/// [`on_load`](crate::on_load).
pub extern "C" fn remember_inherited_signals() {
    WAS_PIPE_IGNORED.store(set_ignored(libc::SIGPIPE, true), Relaxed);
}

/// Waits for the program's end, passing signals on, and calling `look_at` now and then with the program's id.
///
/// This process must have only one thread.
pub fn run(mut command: Command, mut look_at: impl FnMut(u32)) -> io::Result<ExitStatus> {
    let passed_on = set_of(all_but(&JOB_CONTROL));
    let old_mask = set_mask(libc::SIG_BLOCK, &passed_on);
    let was_child_ignored = set_ignored(libc::SIGCHLD, false);
    let mut witness = Witness::start()?;
    let restore = move || {
        set_ignored(libc::SIGCHLD, was_child_ignored);
        set_ignored(libc::SIGPIPE, WAS_PIPE_IGNORED.load(Relaxed));
        set_mask(libc::SIG_SETMASK, &old_mask);
        Ok(())
    };
    // SIGKILL cannot be passed on, so the kernel does that.
    child::end_with_parent(&mut command, Signal::KILL);
    // SAFETY: `restore` makes only calls that are safe between fork and exec.
    let mut child = unsafe { command.pre_exec(restore) }.spawn()?;
    let (process, mut pause) = (child.id() as pid_t, FIRST_PAUSE);
    loop {
        match take_signal(&passed_on, pause) {
            Some(libc::SIGCHLD) => {}
            Some(signal) => pass_on(signal, process, &mut witness),
            None => look_at(child.id()),
        }
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        pause = pause.mul_f32(1.25).min(LONGEST_PAUSE);
    }
}

fn pass_on(signal: c_int, process: pid_t, witness: &mut Witness) {
    // SAFETY: these take only numbers, and `process` is a child that has not been waited for.
    unsafe {
        let has_it_already = witness.also_got(signal) && libc::getpgid(process) == libc::getpgrp();
        if !has_it_already {
            libc::kill(process, signal);
        }
    }
}

/// An idle process in the same group. A signal that it gets too, such as Ctrl-C's, went to the whole
/// group, so the program has it already.
struct Witness {
    socket: UnixStream,
    process: pid_t,
}

impl Witness {
    fn start() -> io::Result<Witness> {
        let (socket, mut theirs) = UnixStream::pair()?;
        // SAFETY: this process has only one thread.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                drop(socket);
                // Under another name, `killall clgdb` passes the witness by.
                thread::set_name(c"signal-witness");
                let mut signal = [0];
                while theirs.read_exact(&mut signal).is_ok() {
                    let got = take_signal(&set_of([signal[0].into()]), Duration::ZERO).is_some();
                    _ = theirs.write_all(&[got.into()]);
                }
                process::exit_at_once(0)
            }
            process => Ok(Witness { socket, process }),
        }
    }

    fn also_got(&mut self, signal: c_int) -> bool {
        let mut answer = [0];
        let asked = self.socket.write_all(&[signal as u8]).and_then(|()| self.socket.read_exact(&mut answer));
        asked.is_ok() && answer == [1]
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        // SAFETY: the process is a child that has not been waited for.
        unsafe {
            libc::kill(self.process, libc::SIGKILL);
            libc::waitpid(self.process, null_mut(), 0);
        }
    }
}

/// Ends this process as the program ended, without a second core file.
pub fn die_of(Signal(signal): Signal) -> ExitCode {
    set_ignored(signal, false);
    // SAFETY: these take only numbers.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::raise(signal);
    }
    set_mask(libc::SIG_UNBLOCK, &set_of([signal]));
    // A container's first process does not die of its own signals.
    (128 + signal as u8).into()
}

fn take_signal(set: &sigset_t, patience: Duration) -> Option<c_int> {
    let patience =
        libc::timespec { tv_sec: patience.as_secs() as _, tv_nsec: patience.subsec_nanos().into() };
    // SAFETY: the set and the time are valid, and no details are asked for.
    Some(unsafe { libc::sigtimedwait(set, null_mut(), &patience) }).filter(|signal| *signal > 0)
}
