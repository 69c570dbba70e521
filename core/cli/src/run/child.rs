//! Runs the program so that signals and its death look as they would with no process in between.

use std::ffi::CStr;
use std::io::{self, Read, Write};
use std::mem::zeroed;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, ExitStatus};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use libc::{c_int, pid_t, sigset_t};

/// A terminal stops and continues this process along with the program.
const JOB_CONTROL: [c_int; 4] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU, libc::SIGCONT];
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// What SIGPIPE did before Rust's runtime, ahead of `main`, chose to ignore it.
static PIPE_HANDLER: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

#[used]
#[unsafe(link_section = ".init_array")]
static SAVE_PIPE_HANDLER: extern "C" fn() = {
    extern "C" fn save() {
        PIPE_HANDLER.store(set_handler(libc::SIGPIPE, libc::SIG_IGN), Relaxed);
    }
    save
};

/// Waits for the program's end, passing signals on, and calling `look_at` now and then with its id.
pub fn run(mut command: Command, mut look_at: impl FnMut(u32)) -> io::Result<ExitStatus> {
    let passed_on = signal_set((1..=libc::SIGRTMAX()).filter(|signal| !JOB_CONTROL.contains(signal)));
    let old_mask = set_mask(libc::SIG_BLOCK, &passed_on);
    let child_handler = set_handler(libc::SIGCHLD, libc::SIG_DFL);
    let mut witness = Witness::start()?;
    let restore = move || {
        set_handler(libc::SIGCHLD, child_handler);
        set_handler(libc::SIGPIPE, PIPE_HANDLER.load(Relaxed));
        set_mask(libc::SIG_SETMASK, &old_mask);
        // SAFETY: it takes only numbers. SIGKILL cannot be passed on, so the kernel does that.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
        Ok(())
    };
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
                // SAFETY: the name is a C string. Under its own name, `killall clgdb` passes it by.
                unsafe { libc::prctl(libc::PR_SET_NAME, c"signal-witness".as_ptr()) };
                let mut signal = [0];
                while theirs.read_exact(&mut signal).is_ok() {
                    let got = take_signal(&signal_set([signal[0].into()]), Duration::ZERO).is_some();
                    _ = theirs.write_all(&[got.into()]);
                }
                // SAFETY: it ends the copy without running the parent's destructors.
                unsafe { libc::_exit(0) }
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
pub fn die_of(signal: c_int) -> ExitCode {
    set_handler(signal, libc::SIG_DFL);
    // SAFETY: these take only numbers.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::raise(signal);
    }
    set_mask(libc::SIG_UNBLOCK, &signal_set([signal]));
    // A container's first process does not die of its own signals.
    (128 + signal as u8).into()
}

pub fn signal_name(signal: c_int) -> String {
    // SAFETY: glibc gives a C string for every number.
    unsafe { CStr::from_ptr(libc::strsignal(signal)) }.to_string_lossy().into()
}

fn signal_set(signals: impl IntoIterator<Item = c_int>) -> sigset_t {
    // SAFETY: zeros are the empty set, and `sigaddset` refuses a bad number.
    unsafe {
        let mut set = zeroed();
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

/// Gives the old mask.
fn set_mask(how: c_int, set: &sigset_t) -> sigset_t {
    let mut old = signal_set([]);
    // SAFETY: both sets are valid.
    unsafe { libc::sigprocmask(how, set, &mut old) };
    old
}

/// Gives the old handler.
fn set_handler(signal: c_int, handler: libc::sighandler_t) -> libc::sighandler_t {
    // SAFETY: the only handlers here are "default" and "ignore".
    unsafe { libc::signal(signal, handler) }
}

fn take_signal(set: &sigset_t, patience: Duration) -> Option<c_int> {
    let patience =
        libc::timespec { tv_sec: patience.as_secs() as _, tv_nsec: patience.subsec_nanos().into() };
    // SAFETY: the set and the time are valid, and no details are asked for.
    Some(unsafe { libc::sigtimedwait(set, null_mut(), &patience) }).filter(|signal| *signal > 0)
}
