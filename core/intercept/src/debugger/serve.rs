//! Answers the debugger's requests, within their deadline.

use std::panic::catch_unwind;
use std::time::{Duration, Instant};

use clgdb_model::control::{Action, Reply, Request};
use clgdb_objects::kinds::Program;
use clgdb_objects::mailbox;
use clgdb_objects::memory_access::with_deadline;
use clgdb_objects::publish::Blob;
use parking_lot::Mutex;

use crate::library::Library;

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

#[unsafe(no_mangle)]
extern "C" fn clgdb_visit() {
    _ = catch_unwind(|| _ = Library::get().inspect(|library| library.launcher.pay_visits()));
}

fn answer(request: Request) -> Result<(Reply, Vec<u8>), String> {
    let timeout = Duration::from_millis(request.timeout_ms);
    let is_write = matches!(request.action, Action::Write { .. });
    with_deadline(timeout, move || perform(request.action, timeout))?.ok_or_else(|| {
        let later = if is_write { "; the write will happen when it is free" } else { "" };
        format!("the device did not answer within {timeout:?}, so it is probably busy with a kernel{later}")
    })
}

fn perform(action: Action, timeout: Duration) -> Result<(Reply, Vec<u8>), String> {
    let Library { process, access, launcher, .. } =
        Library::get().ok_or("the program has made no OpenCL call yet")?;
    match action {
        Action::Read { object, offset, size } => {
            // SAFETY: the debugger holds the threads that could end a map or a launch.
            unsafe { access.read(object, offset, size) }.map(bytes_reply)
        }
        Action::Write { object, offset, bytes } => {
            access.write(object, offset, &bytes).map(|parts| (Reply::Written(parts), Vec::new()))
        }
        Action::Capture { file } => {
            let is_saved = launcher.capture_on_request(file)?;
            Ok((if is_saved { Reply::Done } else { Reply::Later }, Vec::new()))
        }
        Action::History => Ok((Reply::History(launcher.history()?), Vec::new())),
        Action::Reload(at) => {
            launcher.reload(at).map(|(programs, at)| (Reply::Reloaded(programs, at), Vec::new()))
        }
        Action::Visit { command, destination } => {
            launcher.ready_visit(command, destination).map(|()| (Reply::Later, Vec::new()))
        }
        Action::Refresh => {
            process.queues.refresh();
            Ok((Reply::Done, Vec::new()))
        }
        Action::Expand { program } => {
            let found = process.registry.by_id(program).ok_or(format!("{program} was released"))?;
            expanded_text(found).map(|text| bytes_reply(text.into_bytes()))
        }
        Action::Survey { from, expression } => {
            // It must end in time to put the launch's memory back before the debugger goes on.
            let deadline = Instant::now() + timeout / 2;
            // SAFETY: the debugger holds the threads that are in the midst of a kernel.
            let values = unsafe { clgdb_stepping::group_values(&from, &expression, deadline) }?;
            Ok((Reply::Survey(values), Vec::new()))
        }
        Action::TraceLines(from) => {
            // SAFETY: as above.
            let trace = unsafe { clgdb_stepping::trace_lines(&from, Instant::now() + timeout / 2) }?;
            Ok((Reply::Trace(trace), Vec::new()))
        }
    }
}

fn bytes_reply(bytes: Vec<u8>) -> (Reply, Vec<u8>) {
    (Reply::Bytes { address: bytes.as_ptr() as u64, size: bytes.len() as u64 }, bytes)
}

/// That of the program's first unit.
fn expanded_text(program: Program) -> Result<String, String> {
    let build =
        program.latest_build().ok_or("only a program that has been built has options to expand it by")?;
    let target = build.targets.first().ok_or("it was built for no device")?;
    let units = build.on_engine(target).and_then(|it| it.front_end()?.preprocess(it.source()));
    Ok(units.map_err(|why| why.message)?.first().map(|unit| unit.numbered_text()).unwrap_or_default())
}
