//! `cl set` and `cl show`, and the variables that give a program its settings.

use std::collections::BTreeMap;
use std::fmt;

use clgdb_files::environment;
use clgdb_model::settings::{Mode, Setting, Settings, TABLE};
use clgdb_protocol::session::{SettingList, SettingRow};

use super::Command;
use crate::arguments::{Arguments, unquoted};
use crate::completion::words;
use crate::process::Process;
use crate::table::Table;
use crate::{Answer, Context, Error, Result};

pub const SET: Command = Command {
    name: "set",
    usage: "cl set NAME VALUE",
    summary: "Change a setting",
    help: "\
The settings are those of 'clgdb run'; 'cl show' lists them. A change holds from the program's next
OpenCL call on, and for later runs.

Examples:
  cl set check all
  cl set source-path ../kernels",
    run: set,
    complete,
};

pub const SHOW: Command = Command {
    name: "show",
    usage: "cl show [NAME]",
    summary: "Show the settings, or one",
    help: "",
    run: show,
    complete,
};

impl Context<'_> {
    /// The variables to set for the next run. `inherited` are those that the program would have.
    pub fn environment(&self, inherited: &BTreeMap<String, String>) -> Result<Vec<(String, String)>> {
        let settings = self.with_changes(clgdb_files::settings::load(Mode::Debugger, None).settings);
        environment::variables(Mode::Debugger, &settings, |name| inherited.get(name).cloned()).map_err(Error)
    }

    fn with_changes(&self, mut settings: Settings) -> Settings {
        for (name, value) in &self.remembered().directives.settings {
            // `set` has accepted each of them.
            let _ = clgdb_files::settings::set(&mut settings, name, value);
        }
        settings
    }

    pub(crate) fn settings(&self) -> Result<Settings> {
        let mut settings = clgdb_files::settings::load(Mode::Debugger, None).settings;
        if let Some(process) = Process::find(self.debugger)? {
            let in_force: Vec<(String, String)> = process.blob(process.root.settings)?.unwrap_or_default();
            in_force
                .iter()
                .try_for_each(|(name, value)| clgdb_files::settings::set(&mut settings, name, value))
                .map_err(Error)?;
        }
        Ok(self.with_changes(settings))
    }
}

fn rows<'a>(settings: &Settings, chosen: impl IntoIterator<Item = &'a Setting>) -> Result<Answer> {
    let row = |&Setting { name, help, .. }| {
        Ok(SettingRow { name, help, value: settings.get(name).map_err(Error)? })
    };
    Answer::of(SettingList { settings: chosen.into_iter().map(row).collect::<Result<_>>()? }, show_rows)
}

fn set(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let first = arguments.required("NAME")?;
    let (name, joined_value) =
        first.split_once('=').map_or((first, None), |(name, value)| (name, Some(value)));
    let setting = Setting::named(name).map_err(Error)?;
    arguments.keyword("=");
    let value = match joined_value {
        Some(value) => arguments.finish().map(|()| value)?,
        None if setting.value_name.is_empty() && arguments.peek().is_none() => "on",
        None => arguments.rest("VALUE")?,
    };
    let mut settings = context.settings()?;
    clgdb_files::settings::set(&mut settings, setting.name, unquoted(value)).map_err(Error)?;
    // The program may have another working folder, so it gets paths in full.
    let change = (setting.name.to_string(), settings.get(setting.name).map_err(Error)?);
    {
        let changes = &mut context.remembered().directives.settings;
        changes.retain(|(name, _)| name != setting.name);
        changes.push(change);
    }
    context.send_directives()?;
    context.debugger.ask("settings_changed", &[])?;
    rows(&settings, [setting])
}

fn show(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let chosen = arguments.next().map(Setting::named).transpose().map_err(Error)?;
    arguments.finish()?;
    rows(&context.settings()?, chosen.map_or(TABLE, std::slice::from_ref))
}

fn show_rows(list: &SettingList, out: &mut fmt::Formatter) -> fmt::Result {
    let value = |row: &SettingRow| if row.value.is_empty() { "(none)".into() } else { row.value.clone() };
    if let [row] = &list.settings[..] {
        return write!(out, "{} is {}", row.name.replace('_', "-"), value(row));
    }
    let mut table = Table::default();
    list.settings.iter().for_each(|row| table.row([row.name.replace('_', "-"), value(row), row.help.into()]));
    write!(out, "{table}")
}

fn complete(_: &Context, typed: &[&str]) -> Vec<String> {
    match typed {
        [] => TABLE.iter().map(Setting::option).collect(),
        [name] => Setting::named(name).map_or(Vec::new(), |setting| words(&setting.words())),
        _ => Vec::new(),
    }
}
