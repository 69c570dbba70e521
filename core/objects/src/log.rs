//! Where clgdb's messages go: standard error, or the user's log file.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use clgdb_files::output;
use clgdb_model::settings::OutputFile;
use clgdb_model::text::harmless;
use parking_lot::Mutex;

use crate::config::ConfigSource;

pub struct Log {
    pub(crate) configs: &'static ConfigSource,
    before_write: OnceLock<Box<dyn Fn() + Send + Sync>>,
    topics: Mutex<BTreeSet<String>>,
}

impl Log {
    pub(crate) fn new(configs: &'static ConfigSource) -> Log {
        Log { configs, before_write: OnceLock::new(), topics: Mutex::default() }
    }

    /// Lets the one other writer, the trace, end an unfinished line before each message.
    pub fn share_with(&self, end_line: impl Fn() + Send + Sync + 'static) {
        self.before_write.get_or_init(|| Box::new(end_line));
    }

    /// Writes whole lines.
    pub fn write(&self, text: &str) {
        self.write_to(self.configs.current().settings.log_file.as_ref(), text);
    }

    /// Writes to an output in one piece, or else to standard error.
    pub fn write_to(&self, file: Option<&OutputFile>, text: &str) {
        self.before_write.get().inspect(|end_line| end_line());
        output::tell(file, text);
    }

    /// One line about clgdb itself.
    pub fn warn(&self, message: &str) {
        self.write(&format!("clgdb: {}\n", harmless(message)));
    }

    /// Gives only the first warning about a topic.
    pub fn warn_once(&self, topic: &str, message: &str) {
        if self.is_new_topic(topic) {
            self.warn(message);
        }
    }

    /// Tells whether this topic comes up for the first time.
    pub(crate) fn is_new_topic(&self, topic: &str) -> bool {
        self.topics.lock().insert(topic.into())
    }
}
