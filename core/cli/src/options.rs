//! An option for each row of the table of settings, and the checks made before a program starts.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};
use clgdb_model::paths;
use clgdb_model::report::{self, Suppressions};
use clgdb_model::settings::{Loaded, Mode, Setting, Settings, Shape, TABLE};
use clgdb_model::text::reason;

/// The settings that the command line gives, each with its text.
pub struct Options(Vec<(&'static Setting, String)>);

impl clap::Args for Options {
    fn augment_args(command: Command) -> Command {
        command.args(TABLE.iter().map(option))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Options::augment_args(command)
    }
}

impl clap::FromArgMatches for Options {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Options, clap::Error> {
        let given = |setting: &'static Setting| {
            let values: Vec<String> = matches.get_many(setting.name)?.cloned().collect();
            Some((setting, setting.join(&values)))
        };
        Ok(Options(TABLE.iter().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Options::from_arg_matches(matches).map(|options| *self = options)
    }
}

fn option(setting: &'static Setting) -> Arg {
    let option = Arg::new(setting.name).long(setting.option()).help(setting.help).help_heading("Settings");
    let option = option.action(ArgAction::Append).value_name(setting.value_name).hide_possible_values(true);
    let bare = |option: Arg| option.num_args(0..=1).require_equals(true).default_missing_value("on");
    match (setting.shape, setting.value_name) {
        (Shape::Flag, _) => bare(option).value_name("off"),
        (Shape::OptionalValue, _) => bare(option).value_hint(ValueHint::FilePath),
        (_, "FILE" | "PROGRAM") => option.value_hint(ValueHint::FilePath),
        (_, "DIR") => option.value_hint(ValueHint::DirPath),
        _ => option.value_parser(Suggesting(setting)),
    }
}

/// Takes any text, and offers a setting's words to the shell's completion.
#[derive(Clone)]
struct Suggesting(&'static Setting);

impl TypedValueParser for Suggesting {
    type Value = String;

    fn parse_ref(
        &self,
        command: &Command,
        option: Option<&Arg>,
        text: &OsStr,
    ) -> Result<String, clap::Error> {
        StringValueParser::new().parse_ref(command, option, text)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.0.words().into_iter().map(PossibleValue::new)))
    }
}

impl Options {
    /// Gives a setting another default, for when neither an option nor a variable names it.
    pub fn prefer(&mut self, name: &str, text: &str) {
        let setting = Setting::named(name).ok().filter(|it| std::env::var_os(it.variable()).is_none());
        self.0.splice(..0, setting.map(|setting| (setting, text.into())));
    }

    /// The settings from every source, with the output files emptied. The error names each bad one.
    pub fn settings(&self, mode: Mode, program: Option<&Path>) -> Result<Settings> {
        let Loaded { mut settings, warnings, mut errors } = Settings::load(mode, program);
        for warning in warnings {
            crate::say(&format!("warning: {warning}"));
        }
        for (setting, text) in &self.0 {
            if let Err(error) = settings.set(setting.name, text) {
                errors.push(format!("--{}: {error}", setting.option()));
            }
        }
        errors.extend(unusable(&settings));
        if !errors.is_empty() {
            bail!(errors.join("\n"));
        }
        let outputs = [
            settings.report.as_ref(),
            settings.log_file.as_ref(),
            settings.trace.file(),
            settings.profile.file(),
        ];
        report::prepare(&outputs.into_iter().flatten().collect::<Vec<_>>()).map_err(anyhow::Error::msg)?;
        if let Some(folder) = &settings.capture {
            let trial = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
            trial.map_err(|error| {
                anyhow!("cannot save captures in {}: {}", folder.display(), reason(&error))
            })?;
        }
        Ok(settings)
    }
}

/// What is wrong with the names and files that well-formed settings refer to.
pub fn unusable(settings: &Settings) -> Vec<String> {
    let folders = settings.source_path.iter().filter(|folder| !folder.is_dir());
    let clang = settings.clang.iter().filter(|clang| !clang.is_file());
    (folders.map(|folder| format!("source_path: {} is not a folder", folder.display())))
        .chain(clang.map(|clang| format!("clang: {} is not a program", clang.display())))
        .chain(clgdb_api::faults::resolve(&settings.fail).err().map(|error| format!("fail: {error}")))
        .chain(Suppressions::load(&settings.suppress).err())
        .chain(settings.cache_dir.as_deref().and_then(|folder| paths::cache_folder(Some(folder)).err()))
        .collect()
}
