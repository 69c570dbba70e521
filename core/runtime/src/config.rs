//! The engine's settings, for the whole process.

use clgdb_model::settings::Settings;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Config {
    pub compiler: clgdb_compiler::Config,
    /// The most threads that run one launch. 0 means one for each core.
    pub threads: usize,
    /// Whether two work-items race even when they write the same value.
    pub same_value_races: bool,
    /// The seed that orders groups and work-items.
    pub schedule: Option<u64>,
}

impl Config {
    pub fn from_settings(settings: &Settings) -> Config {
        Config {
            compiler: clgdb_compiler::Config::from_settings(settings),
            schedule: settings.schedule,
            threads: settings.threads,
            same_value_races: settings.same_value_races,
        }
    }
}
