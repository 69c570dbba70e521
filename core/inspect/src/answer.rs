//! What a command returns: a reply of the protocol, and how to show it as text.

use std::fmt;

use serde::Serialize;

use crate::Result;

trait Presentable {
    fn text(&self) -> String;
    fn json(&self) -> serde_json::Result<String>;
}

impl<R: Serialize, F: Fn(&R, &mut fmt::Formatter) -> fmt::Result> Presentable for (R, F) {
    fn text(&self) -> String {
        let (reply, show) = self;
        fmt::from_fn(|out| show(reply, out)).to_string()
    }

    fn json(&self) -> serde_json::Result<String> {
        serde_json::to_string(&self.0)
    }
}

pub struct Answer(Box<dyn Presentable>);

impl Answer {
    /// `show` runs only if the text is wanted.
    pub(crate) fn of<R: Serialize + 'static>(
        reply: R,
        show: impl Fn(&R, &mut fmt::Formatter) -> fmt::Result + 'static,
    ) -> Result<Answer> {
        Ok(Answer(Box::new((reply, show))))
    }

    /// With no newline at the end.
    pub fn text(&self) -> String {
        self.0.text().trim_end_matches('\n').into()
    }

    /// On one line.
    pub fn json(&self) -> Result<String> {
        Ok(self.0.json()?)
    }
}

pub fn write_notes(out: &mut fmt::Formatter, notes: &[String]) -> fmt::Result {
    notes.iter().try_for_each(|note| writeln!(out, "Note: {note}."))
}
