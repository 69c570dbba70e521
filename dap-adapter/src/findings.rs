//! Tells the IDE of each finding, with the event `clgdb/finding`.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use clgdb_model::finding::Finding;
use serde_json::json;

use crate::client::Client;
use crate::outdated::OutdatedSources;

#[derive(Default)]
pub struct Findings {
    /// The report file that the program writes for the server. Without one, findings are asked for at stops.
    pub file: Option<PathBuf>,
    pub outdated: OutdatedSources,
    reader: Option<BufReader<File>>,
    unfinished: Vec<u8>,
    /// The count that was last sent for each process and id.
    sent: HashMap<(u32, u32), u64>,
}

impl Findings {
    pub fn send_new_lines(&mut self, client: &Client) {
        let open = || File::open(self.file.as_ref()?).ok().map(BufReader::new);
        let Some(mut reader) = self.reader.take().or_else(open) else { return };
        while reader.read_until(b'\n', &mut self.unfinished).is_ok() && self.unfinished.ends_with(b"\n") {
            if let Ok(finding) = serde_json::from_slice(&std::mem::take(&mut self.unfinished)) {
                self.send(finding, client);
            }
        }
        self.reader = Some(reader);
    }

    pub fn send(&mut self, mut finding: Finding, client: &Client) {
        // The number may now be that of an innocent line. A kernel's lines are found by their text.
        let is_hosts = finding.stack.iter().any(|frame| frame.location() == finding.location);
        finding.location.take_if(|at| is_hosts && self.outdated.contains(&at.file));
        if self.sent.insert((finding.pid, finding.id), finding.count) != Some(finding.count) {
            client.event("clgdb/finding", json!(finding));
        }
    }
}
