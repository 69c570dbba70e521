//! What the kernel says about each thread of this process, and which of them are a driver's.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use clgdb_model::finding::Kind;
use parking_lot::Mutex;

use crate::stages::Stage;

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
    let ids: Vec<u32> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    // SAFETY: it has no preconditions.
    let own = unsafe { libc::gettid() } as u32;
    let unknown = || Task { name: String::new(), sleep: Sleep::Awake, switches: 0 };
    ids.iter().filter(|id| **id != own).map(|id| (*id, read(*id, &ids).unwrap_or_else(unknown))).collect()
}

fn read(id: u32, all: &[u32]) -> Option<Task> {
    let text = |file| {
        let bytes = std::fs::read(format!("/proc/self/task/{id}/{file}")).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    };
    let status = text("status")?;
    let field = |name: &str| Some(status.lines().find_map(|line| line.strip_prefix(name))?.trim());
    let count = |name| field(name)?.parse::<u64>().ok();
    let sleep = match field("State:")?.chars().next()? {
        'Z' => Sleep::Endless,
        'S' => text("syscall").and_then(|call| sleep_in(&call, all)).unwrap_or(Sleep::Awake),
        _ => Sleep::Awake,
    };
    let switches = count("voluntary_ctxt_switches:")? + count("nonvoluntary_ctxt_switches:")?;
    Some(Task { name: field("Name:")?.into(), sleep, switches })
}

/// `call` is a system call's number and its arguments.
fn sleep_in(call: &str, threads: &[u32]) -> Option<Sleep> {
    let mut words = call.split_whitespace();
    let number: i64 = words.next()?.parse().ok()?;
    let mut argument = || u64::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok();
    let (_address, operation, value, timeout) = (argument()?, argument()?, argument()?, argument()?);
    // Another process could wake a futex that is not private, but a join's holds the id of a thread here.
    let is_private = operation as i32 & libc::FUTEX_PRIVATE_FLAG != 0 || threads.contains(&(value as u32));
    Some(match number {
        libc::SYS_futex if timeout == 0 && is_private => Sleep::Endless,
        libc::SYS_nanosleep | libc::SYS_clock_nanosleep => Sleep::Awake,
        _ => Sleep::Waiting,
    })
}

static DRIVERS_OWN: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

/// NVIDIA's driver starts its threads before any call can be seen, and names them.
pub(super) fn is_drivers(id: u32, task: &Task) -> bool {
    task.name.starts_with("cuda") || DRIVERS_OWN.lock().contains(&id)
}

/// A thread that appears during one of these calls, while all the program's others sleep, is a driver's.
pub const DRIVER_THREADS: Stage = Stage {
    watches: |entry, wishes| {
        let starts = ["clGetPlatformIDs", "clGetDeviceIDs", "clCreateContext", "clCreateCommandQueue"];
        wishes.checks(Kind::Deadlock) && starts.iter().any(|start| entry.name().starts_with(start))
    },
    run: |call| {
        const MOST_LOOKS: usize = 16;
        static LOOKS: AtomicUsize = AtomicUsize::new(0);
        if LOOKS.fetch_add(1, Relaxed) >= MOST_LOOKS {
            return;
        }
        let before = all();
        call.proceed();
        let after = all();
        let has_slept = |(id, task): (&u32, &Task)| {
            is_drivers(*id, task) || (task.sleep != Sleep::Awake && after.get(id) == Some(task))
        };
        if before.iter().all(has_slept) {
            DRIVERS_OWN.lock().extend(after.keys().filter(|id| !before.contains_key(id)));
        }
    },
};
