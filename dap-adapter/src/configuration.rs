//! The fields of `launch` and `attach`, checked before anything is started.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use clgdb_files::installation::Part;
use clgdb_files::paths::find_command;
use clgdb_model::settings::{Mode, Setting, Settings};
use clgdb_model::text::{did_you_mean, joined, reason};
use serde::Deserialize;
use serde_json::Value;

use crate::debugger::DebuggerKind;
use crate::python;
use crate::request::parse;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Console {
    #[default]
    #[serde(rename = "internalConsole")]
    Internal,
    IntegratedTerminal,
    ExternalTerminal,
}

/// Which work-items are listed as threads.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum WorkItemThreads {
    #[default]
    Group,
    Focus,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Configuration {
    pub program: Option<PathBuf>,
    pub args: Vec<String>,
    python: Option<PathBuf>,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, Option<String>>,
    pub stdin: Option<PathBuf>,
    pub console: Console,
    pub debugger: DebuggerKind,
    pub debugger_path: Option<PathBuf>,
    check: Option<Value>,
    work_item: Option<Vec<u64>>,
    pub work_item_threads: WorkItemThreads,
    settings: BTreeMap<String, Value>,
    pub stop_on_entry: bool,
    pub init_commands: Vec<String>,
    pub source_map: BTreeMap<String, String>,
    pid: Option<Value>,
    pub core_file: Option<PathBuf>,
    pub gdb_server: Option<String>,
    replay: Option<PathBuf>,
    pub no_debug: bool,
    /// IDEs add fields of their own, so these are no error.
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

const FIELDS: &str = "program args cwd env stdin console debugger debuggerPath check workItem settings \
                      stopOnEntry initCommands sourceMap pid coreFile gdbServer replay python workItemThreads";

impl Configuration {
    /// Paths come out absolute.
    pub fn read(arguments: &Value, is_attach: bool) -> Result<Configuration> {
        let mut it: Configuration = parse(&with_whole_numbers(arguments))?;
        let folder = it
            .program
            .as_deref()
            .or(it.replay.as_deref())
            .filter(|path| path.is_absolute())
            .and_then(Path::parent);
        let usual = folder.filter(|folder| folder.is_dir()).unwrap_or(".".as_ref());
        it.cwd = std::path::absolute(if it.cwd.as_os_str().is_empty() { usual } else { &it.cwd })?;
        ensure!(it.cwd.is_dir(), "`cwd` is not a folder: {}", it.cwd.display());
        it.stand_in_for_capture()?;
        it.program = it.command("program", it.program.as_ref())?;
        it.stand_in_for_script()?;
        it.stdin = it.file("stdin", it.stdin.as_ref())?;
        it.core_file = it.file("coreFile", it.core_file.as_ref())?;
        it.check_target(is_attach)?;
        if let Some(program) = it.program.as_ref().filter(|_| it.is_launch()) {
            ensure!(
                clgdb_sys::files::is_executable(&program.metadata()?),
                "`program`: {} is not executable",
                program.display()
            );
        }
        it.check_texts()?;
        Ok(it)
    }

    /// As `clgdb replay --gdb` does, debugs clgdb's own program in the application's place.
    fn stand_in_for_capture(&mut self) -> Result<()> {
        let Some(capture) = self.file("replay", self.replay.as_ref())? else { return Ok(()) };
        ensure!(self.program.is_none(), "give only one of `program` and `replay`");
        self.program = Some(Part::Program.find().map_err(Error::msg)?);
        self.args = vec!["replay-here".into(), capture.to_string_lossy().into()];
        self.check.get_or_insert("all".into());
        self.stop_on_entry = false;
        self.init_commands.extend((!self.no_debug).then(|| "cl break kernel *".into()));
        Ok(())
    }

    /// A Python script is its interpreter's first argument.
    fn stand_in_for_script(&mut self) -> Result<()> {
        if !self.is_launch() {
            return Ok(());
        }
        if let Some(script) = self.program.take_if(|it| python::is_script(it)) {
            self.args.insert(0, script.to_string_lossy().into());
            self.program = match &self.python {
                Some(python) => self.command("python", Some(python))?,
                None => Some(python::usual().context("there is no python3 on PATH; name one in `python`")?),
            };
        }
        self.program = self.program.take().map(|program| python::behind(program, &self.cwd));
        Ok(())
    }

    /// A file, or else a command on PATH.
    fn command(&self, field: &str, name: Option<&PathBuf>) -> Result<Option<PathBuf>> {
        let on_path =
            name.filter(|name| !self.cwd.join(name).is_file()).and_then(|name| find_command(name.to_str()?));
        self.file(field, on_path.as_ref().or(name))
    }

    fn file(&self, field: &str, path: Option<&PathBuf>) -> Result<Option<PathBuf>> {
        let Some(path) = path.map(|path| self.cwd.join(path)) else { return Ok(None) };
        let facts =
            path.metadata().map_err(|why| anyhow!("`{field}`: {}: {}", path.display(), reason(&why)))?;
        ensure!(!facts.is_dir(), "`{field}`: {} is a folder", path.display());
        Ok(Some(path))
    }

    fn check_target(&self, is_attach: bool) -> Result<()> {
        let targets = [self.pid()?.is_some(), self.core_file.is_some(), self.gdb_server.is_some()];
        match targets.iter().filter(|given| **given).count() {
            0 if is_attach => bail!("attaching needs `pid`, `coreFile` or `gdbServer`"),
            2.. => bail!("give only one of `pid`, `coreFile` and `gdbServer`"),
            _ if self.program.is_none() && (self.is_launch() || self.core_file.is_some()) => {
                bail!(
                    "the field `program` is missing{}",
                    joined(self.misspellings().map(|it| format!("; {it}")), "")
                )
            }
            _ => Ok(()),
        }
    }

    /// Refuses what a debugger's commands or the system could not take as mere text.
    fn check_texts(&self) -> Result<()> {
        let paths = [&self.program, &self.core_file].into_iter().flatten().map(|path| path.to_string_lossy());
        for path in paths.chain(self.source_map.iter().flat_map(|(from, to)| [from.into(), to.into()])) {
            ensure!(!path.contains(char::is_control), "the path {path:?} has a control character");
        }
        for name in self.env.keys() {
            let is_plain = name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
            let starts_well = name.starts_with(|it: char| !it.is_ascii_digit());
            ensure!(is_plain && starts_well, "`env`: {name:?} is not a variable's name");
        }
        let mut texts = self.args.iter().chain(self.env.values().flatten());
        ensure!(!texts.any(|text| text.contains('\0')), "`args` and `env` cannot hold a NUL character");
        if let Some(server) = &self.gdb_server {
            let is_host =
                |host: &str| host.chars().all(|it| it.is_ascii_alphanumeric() || "-._:[]".contains(it));
            let parts =
                server.rsplit_once(':').filter(|(host, port)| is_host(host) && port.parse::<u16>().is_ok());
            ensure!(parts.is_some(), "`gdbServer`: {server:?} is not HOST:PORT");
        }
        Ok(())
    }

    /// Whether the server starts the program.
    pub fn is_launch(&self) -> bool {
        self.pid.is_none() && self.core_file.is_none() && self.gdb_server.is_none()
    }

    /// An IDE's process picker gives it as text.
    pub fn pid(&self) -> Result<Option<u32>> {
        let read = |given: &Value| {
            let number = text_of(given).trim().parse().ok().filter(|pid| (1..=i32::MAX as u32).contains(pid));
            number.with_context(|| format!("`pid`: {given} is not a process id"))
        };
        self.pid.as_ref().map(read).transpose()
    }

    /// A line for each unknown field that is close to a known one.
    pub fn misspellings(&self) -> impl Iterator<Item = String> {
        let unknown = self.others.keys().filter(|name| !matches!(&***name, "debugServer" | "type" | "name"));
        let hints = unknown.map(|name| (name, did_you_mean(name, FIELDS.split(' '))));
        hints
            .filter(|(_, hint)| !hint.is_empty())
            .map(|(name, hint)| format!("there is no field `{name}`{hint}"))
    }

    /// The variables that hand `check`, `workItem` and `settings` to the plugin.
    pub fn settings_variables(&self) -> Result<BTreeMap<String, String>> {
        let item = self.work_item.as_ref().map(|id| Value::from(joined(id, ",")));
        let threads = (self.work_item_threads == WorkItemThreads::Focus).then(|| Value::from("off"));
        let fields = [
            ("check", "check", self.check.as_ref()),
            ("workItem", "work_item", item.as_ref()),
            ("workItemThreads", "group_threads", threads.as_ref()),
        ];
        let fields = fields.into_iter().filter_map(|(field, name, value)| Some((field, name, value?)));
        let listed = self.settings.iter().map(|(name, value)| ("settings", &**name, value));
        let variable = |name: &str, value: &Value| {
            let setting = Setting::named(name)?;
            let text = match value {
                Value::Array(items) => setting.join_array(&items.iter().map(text_of).collect::<Vec<_>>())?,
                _ => setting.join(&[text_of(value)]),
            };
            clgdb_files::settings::set(&mut Settings::defaults(Mode::Debugger), name, &text)
                .map(|()| (setting.variable(), text))
        };
        let checked = |(field, name, value)| {
            variable(name, value).map_err(|why| Error::msg(format!("`{field}`: {why}")))
        };
        listed.chain(fields).map(checked).collect()
    }
}

/// A client that holds a configuration in Java's maps, as Eclipse does, sends 5 as `5.0`.
fn with_whole_numbers(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(with_whole_numbers).collect(),
        Value::Object(fields) => fields.iter().map(|(name, it)| (name, with_whole_numbers(it))).collect(),
        _ => match value.as_f64().filter(|number| value.is_f64() && *number as i64 as f64 == *number) {
            Some(whole) => (whole as i64).into(),
            None => value.clone(),
        },
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
