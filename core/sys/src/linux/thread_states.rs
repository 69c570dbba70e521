//! What the kernel says about each thread of this process.

use std::collections::BTreeMap;
use std::path::Path;

use super::proc_files::{self, field, number, text};
use super::thread;

/// The default value stands for a thread of which nothing is known.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct ThreadState {
    pub name: String,
    pub sleep: Sleep,
    /// How often the thread has left a processor. The same count twice means that it has not woken in between.
    pub switches: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Sleep {
    /// Only another thread of this process can wake the thread: it is at a lock, a condition or a join.
    Endless,
    /// The thread waits for a file, a device, another process or a time-out.
    Waiting,
    /// The thread runs, or pauses for a set time.
    #[default]
    Awake,
}

/// Every thread but the calling one, by its id.
pub fn others() -> BTreeMap<u32, ThreadState> {
    let others = proc_files::threads("self").filter(|(id, _)| *id != thread::id());
    others.map(|(id, folder)| (id, read(&folder).unwrap_or_default())).collect()
}

/// Whether a debugger holds some thread of this process.
pub fn is_any_held_by_debugger() -> bool {
    proc_files::threads("self").any(|(_, folder)| {
        field(&text(folder.join("status")), "State:").is_some_and(|state| state.starts_with('t'))
    })
}

fn read(folder: &Path) -> Option<ThreadState> {
    let status = text(folder.join("status"));
    let sleep = match field(&status, "State:")?.chars().next()? {
        'Z' => Sleep::Endless,
        'S' => sleep_in(&text(folder.join("syscall"))).unwrap_or(Sleep::Awake),
        _ => Sleep::Awake,
    };
    let switches =
        number(&status, "voluntary_ctxt_switches:")? + number(&status, "nonvoluntary_ctxt_switches:")?;
    Some(ThreadState { name: field(&status, "Name:")?.into(), sleep, switches })
}

/// `call` is a system call's number and its arguments.
fn sleep_in(call: &str) -> Option<Sleep> {
    let mut words = call.split_whitespace();
    let number: i64 = words.next()?.parse().ok()?;
    let mut argument = || usize::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok();
    let (address, operation, _value, timeout) = (argument()?, argument()?, argument()?, argument()?);
    // A join's futex lacks the flag, but no other process can reach its word.
    let is_private = || {
        operation as i32 & libc::FUTEX_PRIVATE_FLAG != 0
            || proc_files::own_region_at(address).is_some_and(|region| region.is_private)
    };
    Some(match number {
        libc::SYS_futex if timeout == 0 && is_private() => Sleep::Endless,
        libc::SYS_nanosleep | libc::SYS_clock_nanosleep => Sleep::Awake,
        _ => Sleep::Waiting,
    })
}
