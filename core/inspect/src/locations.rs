//! Source locations and stack frames, in the words that commands show.

use clgdb_model::finding::{Frame, Location, own_frame};

use crate::Result;
use crate::process::Process;

/// The user's frame in a recorded stack.
pub fn caller(process: &Process, stack: u64) -> Result<Option<Frame>> {
    Ok(own_frame(&process.stack(stack)?).cloned())
}

/// Such as `app.c:27`.
pub fn short_location(location: &Location) -> String {
    format!("{}:{}", location.file.file_name().unwrap_or_default().display(), location.line)
}

/// The line if it is known, or else the function, or else the binary.
pub fn short_frame(frame: &Option<Frame>) -> String {
    let Some(frame) = frame else { return "-".into() };
    let line = frame.location().as_ref().map(short_location);
    line.or(frame.function.clone()).or(frame.module.clone()).unwrap_or("?".into())
}

/// Such as `main at app.c:27`.
pub fn long_frame(frame: &Frame) -> String {
    let place = frame.location().as_ref().map(short_location).or(frame.module.clone());
    let parts: Vec<_> = frame.function.clone().into_iter().chain(place).collect();
    parts.join(" at ")
}
