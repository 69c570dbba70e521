//! Answers the debugger's requests, within their deadline.

use std::panic::catch_unwind;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use clgdb_model::control::{Action, Reply, Request};
use parking_lot::Mutex;

use super::{access, mailbox};
use crate::publish::Blob;
use crate::track::commands;

/// The last reply, and the bytes that it names.
static LAST: Mutex<Option<(Blob, Vec<u8>)>> = Mutex::new(None);

#[unsafe(no_mangle)]
extern "C" fn clgdb_serve() -> u64 {
    let served = catch_unwind(|| {
        LAST.lock().take();
        let (reply, bytes) = mailbox::REQUEST
            .read()
            .and_then(answer)
            .unwrap_or_else(|reason| (Reply::Failed(reason), Vec::new()));
        LAST.lock().insert((Blob::new(&reply), bytes)).0.address()
    });
    served.unwrap_or(0)
}

fn answer(request: Request) -> Result<(Reply, Vec<u8>), String> {
    let timeout = Duration::from_millis(request.timeout_ms);
    let is_write = matches!(request.action, Action::Write { .. });
    with_deadline(timeout, move || perform(request.action, timeout))?.ok_or_else(|| {
        let later = if is_write { "; the write will happen when it is free" } else { "" };
        format!("the device did not answer within {timeout:?}, so it is probably busy with a kernel{later}")
    })
}

/// Gives `None` if the work is late. It has its own thread, since a long kernel may keep the device, and a
/// stopped thread may hold a lock of the driver's. That thread owns the staging memory, so it may finish late.
pub fn with_deadline<T: Send + 'static>(
    timeout: Duration,
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<Option<T>, String> {
    let (sender, receiver) = mpsc::channel();
    let worker = std::thread::Builder::new().name("clgdb".into()).spawn(move || _ = sender.send(work()));
    let worker = worker.map_err(|error| format!("cannot start a thread in the program: {error}"))?;
    match receiver.recv_timeout(timeout) {
        Err(mpsc::RecvTimeoutError::Timeout) => Ok(None),
        result => {
            let _ = worker.join();
            result.map_err(|_| "clgdb has had an internal error")?.map(Some)
        }
    }
}

fn perform(action: Action, timeout: Duration) -> Result<(Reply, Vec<u8>), String> {
    match action {
        Action::Read { object, offset, size } => access::read(object, offset, size)
            .map(|bytes| (Reply::Bytes { address: bytes.as_ptr() as u64, size: bytes.len() as u64 }, bytes)),
        Action::Write { object, offset, bytes } => {
            access::write(object, offset, &bytes).map(|parts| (Reply::Written(parts), Vec::new()))
        }
        Action::Capture { file } => {
            let is_saved = crate::launch::capture::on_request(file)?;
            Ok((if is_saved { Reply::Done } else { Reply::Later }, Vec::new()))
        }
        Action::Refresh => {
            commands::refresh();
            Ok((Reply::Done, Vec::new()))
        }
        Action::Survey { from, expression } => {
            // It must end in time to put the launch's memory back before the debugger goes on.
            let deadline = Instant::now() + timeout / 2;
            // SAFETY: the debugger holds the threads that are in the midst of a kernel.
            let survey = unsafe { clgdb_engine::debug::survey(&from, &expression, deadline) }?;
            Ok((Reply::Survey(survey), Vec::new()))
        }
    }
}
