//! What a command returns: data that can be shown as text or as JSON.

use std::fmt::Display;

use serde::Serialize;

use crate::Result;

trait Shown: Display {
    fn json(&self) -> serde_json::Result<String>;
}

impl<T: Serialize + Display> Shown for T {
    fn json(&self) -> serde_json::Result<String> {
        serde_json::to_string(self)
    }
}

pub struct Answer(Box<dyn Shown>);

impl Answer {
    pub(crate) fn of(data: impl Serialize + Display + 'static) -> Result<Answer> {
        Ok(Answer(Box::new(data)))
    }

    /// With no newline at the end.
    pub fn text(&self) -> String {
        self.0.to_string().trim_end_matches('\n').into()
    }

    /// On one line.
    pub fn json(&self) -> Result<String> {
        Ok(self.0.json()?)
    }
}
