//! What the kernel says about each thread of this process.

use std::collections::BTreeMap;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Task {
    pub name: String,
    pub sleep: Sleep,
    /// How often it has left a processor. The same count twice means that it has not woken in between.
    pub switches: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sleep {
    /// Only another thread of this process can wake it: it is at a lock, a condition or a join.
    Endless,
    /// It waits for a file, a device, another process or a time-out.
    Waiting,
    /// It runs, pauses for a set time, or is not known.
    Awake,
}

pub(super) fn all() -> BTreeMap<u32, Task> {
    let entries = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
    // SAFETY: it has no preconditions.
    let own = unsafe { libc::gettid() } as u32;
    let unknown = || Task { name: String::new(), sleep: Sleep::Awake, switches: 0 };
    ids.filter(|id| *id != own).map(|id| (id, read(id).unwrap_or_else(unknown))).collect()
}

fn read(id: u32) -> Option<Task> {
    let text = |file| {
        let bytes = std::fs::read(format!("/proc/self/task/{id}/{file}")).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    };
    let status = text("status")?;
    let field = |name: &str| Some(status.lines().find_map(|line| line.strip_prefix(name))?.trim());
    let count = |name| field(name)?.parse::<u64>().ok();
    let sleep = match field("State:")?.chars().next()? {
        'Z' => Sleep::Endless,
        'S' => text("syscall").and_then(|call| sleep_in(&call)).unwrap_or(Sleep::Awake),
        _ => Sleep::Awake,
    };
    let switches = count("voluntary_ctxt_switches:")? + count("nonvoluntary_ctxt_switches:")?;
    Some(Task { name: field("Name:")?.into(), sleep, switches })
}

/// `call` is a system call's number and its arguments.
fn sleep_in(call: &str) -> Option<Sleep> {
    let mut words = call.split_whitespace();
    let number: i64 = words.next()?.parse().ok()?;
    let mut argument = || u64::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok();
    let (address, operation, _value, timeout) = (argument()?, argument()?, argument()?, argument()?);
    // A join's futex lacks the flag, but no other process can reach it.
    let is_private = || operation as i32 & libc::FUTEX_PRIVATE_FLAG != 0 || is_in_private_memory(address);
    Some(match number {
        libc::SYS_futex if timeout == 0 && is_private() => Sleep::Endless,
        libc::SYS_nanosleep | libc::SYS_clock_nanosleep => Sleep::Awake,
        _ => Sleep::Waiting,
    })
}

fn is_in_private_memory(address: u64) -> bool {
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    let is_private_around = |line: &str| {
        let mut fields = line.split(['-', ' ']).map(|field| u64::from_str_radix(field, 16).ok());
        Some((fields.next()??..fields.next()??).contains(&address) && line.split(' ').nth(1)?.ends_with('p'))
    };
    String::from_utf8_lossy(&maps).lines().any(|line| is_private_around(line) == Some(true))
}
