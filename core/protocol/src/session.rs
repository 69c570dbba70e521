//! Replies about the debugging session itself: its settings, its commands and its captures.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Debug, Serialize, JsonSchema)]
pub struct SettingList {
    pub settings: Vec<SettingRow>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SettingRow {
    pub name: &'static str,
    pub value: String,
    pub help: &'static str,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Help {
    pub commands: Vec<CommandHelp>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct CommandHelp {
    pub name: &'static str,
    pub usage: &'static str,
    /// One line.
    pub summary: &'static str,
    pub help: &'static str,
}

/// The file for a launch's capture.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Captured {
    pub file: PathBuf,
    /// If false, the next launch will be saved.
    pub saved: bool,
}
