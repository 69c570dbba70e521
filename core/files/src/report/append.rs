//! Writes findings to a report file, as JSON Lines.

use std::io::Write;

use clgdb_model::finding::Finding;
use clgdb_model::settings::OutputFile;

use crate::output::{Content, cannot_write, open_for, open_to_append};

/// Opens the file anew for each finding: the program could close a descriptor that was kept, and a forked
/// child needs its own `%p`.
#[derive(Clone, Debug)]
pub struct Appender(OutputFile);

impl Appender {
    /// Makes the file, so that it exists even with no findings.
    pub fn create(file: &OutputFile) -> Result<Appender, String> {
        open_for(Content::Report, file).map(|_| Appender(file.clone()))
    }

    /// When this returns, the line survives a crash or a kill.
    pub fn append(&self, finding: &Finding) -> Result<(), String> {
        let mut line = serde_json::to_vec(finding).map_err(|error| cannot_write(&self.0, &error.into()))?;
        line.push(b'\n');
        let mut file = open_to_append(&self.0)?;
        // A full disk must not leave half a line, which the next line would join. Closing gives the lock up.
        let is_locked = matches!(self.0, OutputFile::Pattern(_)) && file.lock().is_ok();
        let length = file.metadata().ok().filter(|_| is_locked).map(|facts| facts.len());
        file.write_all(&line).map_err(|error| {
            _ = length.map(|length| file.set_len(length));
            cannot_write(&self.0, &error)
        })
    }
}
