//! Words the findings about commands that nothing orders.

use clgdb_api::Entry;
use clgdb_model::finding::{Finding, Kind, Related};
use clgdb_model::object::ObjectId;
use clgdb_objects::commands::witness::Action;
use clgdb_objects::{Memory, Stack};

use super::command::{Clash, Command, Storage};

fn verb(action: Action) -> &'static str {
    match action {
        Action::Read => "reads",
        Action::Write => "writes",
        Action::Update => "updates",
    }
}

fn bytes(clash: &Clash) -> String {
    let (first, last) = (clash.bytes.start, clash.bytes.end - 1);
    match clash.storage {
        Storage::Object(root) if first == last => format!("byte {first} of {root}"),
        Storage::Object(root) => format!("bytes {first} to {last} of {root}"),
        Storage::Host => format!("the host's memory at {first:#x}"),
    }
}

fn enqueued_here(command: &Command) -> Related {
    command.stack.related(format!("{} was enqueued in {} here", command.title(), command.queue))
}

/// `way` is what to do with the command's event.
fn with_event_of(command: &Command, way: impl Fn(&str) -> String) -> String {
    match command.event.get().copied().flatten() {
        Some(event) => way(&format!("its event, {event},")),
        None => format!("have it return an event, and {}", way("that event")),
    }
}

fn how_to_order(earlier: &Command, is_same_queue: bool) -> String {
    let by_event = with_event_of(earlier, |event| format!("add {event} to this call's wait list"));
    let otherwise = match is_same_queue {
        true => "enqueue a barrier between the two".into(),
        false => format!("finish {} first", earlier.queue),
    };
    format!("to come after {}, {by_event}; or {otherwise}", earlier.title())
}

fn how_to_wait(earlier: &Command) -> String {
    let by_event = with_event_of(earlier, |event| format!("pass {event} to clWaitForEvents first"));
    format!("to come after {}, {by_event}; or finish {}", earlier.title(), earlier.queue)
}

#[cold]
pub fn race(earlier: &Command, later: &Command, clash: &Clash) -> Finding {
    let is_same_queue = earlier.queue == later.queue;
    let queue = if is_same_queue { "the same out-of-order queue".into() } else { earlier.queue.to_string() };
    let message = format!(
        "{} in {} {} {}, which {} in {queue} {}, and nothing orders the two",
        later.title(),
        later.queue,
        verb(clash.later),
        bytes(clash),
        earlier.title(),
        verb(clash.earlier)
    );
    let root = later.operands.iter().find(|it| Storage::Object(it.root.id) == clash.storage);
    let created = root.and_then(|it| it.root.alive()?.created_here());
    Finding {
        call: Some(later.entry.name().into()),
        related: [enqueued_here(earlier)].into_iter().chain(created).collect(),
        help: Some(how_to_order(earlier, is_same_queue)),
        ..Finding::new(Kind::CommandRace, message)
    }
}

/// `user` is a call that copies the program's memory at once.
#[cold]
pub fn early_copy(user: &str, download: &Command, clash: &Clash) -> Finding {
    let message = format!(
        "{user} copies {}, which {} in {} writes, and the program has not waited for that",
        bytes(clash),
        download.title(),
        download.queue
    );
    Finding {
        related: vec![enqueued_here(download)],
        help: Some(how_to_wait(download)),
        ..Finding::new(Kind::CommandRace, message)
    }
}

/// The host reads or writes `address` at `access`. Where that has no source line, as in NumPy, the finding stands on
/// the download. Gives the stack that it stands on.
#[cold]
pub fn early_use(download: &Command, address: usize, access: Stack) -> (Finding, Stack) {
    let message = format!(
        "the host uses its memory at {address:#x}, which {} in {} {}, and has not waited for that",
        download.title(),
        download.queue,
        if download.entry == Entry::clEnqueueMapBuffer { "maps" } else { "writes" }
    );
    let (stack, related) = match access.location() {
        Some(_) => (access, enqueued_here(download)),
        None => (download.stack, access.related("the host uses it here")),
    };
    let help = format!("{}; or make the call blocking", how_to_wait(download));
    (Finding { related: vec![related], help: Some(help), ..Finding::new(Kind::CommandRace, message) }, stack)
}

/// `queue` is that of a free that is enqueued.
#[cold]
pub fn early_free(allocation: Memory, user: &Command, queue: Option<ObjectId>) -> Finding {
    let message = format!(
        "{} is freed while {} in {} may still use it: nothing has waited for that command",
        allocation.id(),
        user.title(),
        user.queue
    );
    Finding {
        related: [enqueued_here(user)].into_iter().chain(allocation.created_here()).collect(),
        help: Some(queue.map_or_else(|| how_to_wait(user), |queue| how_to_order(user, queue == user.queue))),
        ..Finding::new(Kind::UseAfterRelease, message)
    }
}

/// For two commands that share an object, if the bytes of one are unknown.
#[cold]
pub fn unjudged(earlier: &Command, later: &Command) -> Finding {
    let message = format!(
        "{} was not checked for command-race: nothing orders it after {}, they share a memory object, and clgdb \
         has not noted which bytes the launch touches",
        later.title(),
        earlier.title(),
    );
    let order = how_to_order(earlier, earlier.queue == later.queue);
    Finding {
        related: vec![enqueued_here(earlier)],
        help: Some(format!("{order}. If the two use different bytes, suppress this finding")),
        ..Finding::new(Kind::Unsupported, message)
    }
}
