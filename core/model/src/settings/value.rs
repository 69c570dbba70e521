//! The types of settings, and how each is read from text and written back.

use std::fmt;
use std::path::{Path, PathBuf};

use strum::{Display, EnumString, IntoEnumIterator};

use crate::finding::{Checks, Group, Kind};
use crate::os_text;
use crate::stepping::{Id, id_text, parse_id};
use crate::text::joined;

/// How a setting is given as an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// `--name`, or `--name=off`.
    Flag,
    /// `--name`, or `--name=VALUE`.
    OptionalValue,
    Single,
    /// The option may be repeated. One text holds several values with this character between them.
    List(char),
}

/// Where the relative paths in a setting start.
#[derive(Clone, Copy)]
pub struct Folders<'a> {
    pub working: &'a Path,
    /// Finds the folder that `~/` stands for. The search may be slow, so it is made only for such a path.
    pub home: fn() -> Option<PathBuf>,
}

/// The type of a setting.
pub(super) trait Value {
    const SHAPE: Shape = Shape::Single;

    /// After an error the value is unchanged.
    fn set(&mut self, text: &str, folders: Folders) -> Result<(), String>;

    /// A text that `set` turns into the same value.
    fn show(&self) -> String;
}

/// A value that can stand alone, be absent, or be in a list.
pub(super) trait Item: Sized {
    const SEPARATOR: char = ',';

    fn parse(text: &str, folders: Folders) -> Result<Self, String>;

    fn text(&self) -> String;
}

/// Reads `on`, `off` and their other spellings.
pub fn parse_flag(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Ok(true),
        "false" | "no" | "off" | "" => Ok(false),
        word => word.parse().map(|number: i64| number != 0).map_err(|_| format!("`{text}` is not on or off")),
    }
}

impl Value for bool {
    const SHAPE: Shape = Shape::Flag;

    fn set(&mut self, text: &str, _: Folders) -> Result<(), String> {
        parse_flag(text).map(|flag| *self = flag)
    }

    fn show(&self) -> String {
        if *self { "on" } else { "off" }.into()
    }
}

macro_rules! plain_values {
    ($($type:ty: $expected:literal,)*) => {$(
        impl Value for $type {
            fn set(&mut self, text: &str, _: Folders) -> Result<(), String> {
                text.parse().map(|value| *self = value).map_err(|_| format!("`{text}` is not {}", $expected))
            }

            fn show(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

plain_values! {
    u8: "a number from 0 to 255",
    usize: "a whole number",
    ByteSize: "a size such as 200M or 1GiB",
    On: "engine, device or auto",
}

impl Item for u64 {
    fn parse(text: &str, _: Folders) -> Result<u64, String> {
        text.parse().map_err(|_| format!("`{text}` is not a whole number"))
    }

    fn text(&self) -> String {
        self.to_string()
    }
}

impl<T: Item> Value for Option<T> {
    fn set(&mut self, text: &str, folders: Folders) -> Result<(), String> {
        *self = if text.is_empty() { None } else { Some(T::parse(text, folders)?) };
        Ok(())
    }

    fn show(&self) -> String {
        self.as_ref().map(T::text).unwrap_or_default()
    }
}

impl<T: Item> Value for Vec<T> {
    const SHAPE: Shape = Shape::List(T::SEPARATOR);

    fn set(&mut self, text: &str, folders: Folders) -> Result<(), String> {
        let protected = text.replace(&format!("\\{}", T::SEPARATOR), "\0");
        let items = protected.split(T::SEPARATOR).map(str::trim).filter(|item| !item.is_empty());
        let parse = |item: &str| T::parse(&item.replace('\0', &T::SEPARATOR.to_string()), folders);
        *self = items.map(parse).collect::<Result<_, _>>()?;
        Ok(())
    }

    fn show(&self) -> String {
        joined(self.iter().map(|item| escaped(&item.text(), T::SEPARATOR)), &T::SEPARATOR.to_string())
    }
}

pub(super) fn escaped(item: &str, separator: char) -> String {
    item.replace(separator, &format!("\\{separator}"))
}

impl Item for Id {
    fn parse(text: &str, _: Folders) -> Result<Id, String> {
        parse_id(text)
    }

    fn text(&self) -> String {
        id_text(*self, 1)
    }
}

impl Item for String {
    fn parse(text: &str, _: Folders) -> Result<String, String> {
        Ok(text.into())
    }

    fn text(&self) -> String {
        self.clone()
    }
}

impl Item for PathBuf {
    const SEPARATOR: char = ':';

    fn parse(text: &str, folders: Folders) -> Result<PathBuf, String> {
        let in_home =
            text.strip_prefix("~/").and_then(|rest| Some((folders.home)()?.join(os_text::decode(rest))));
        Ok(in_home.unwrap_or_else(|| folders.working.join(os_text::decode(text))).components().collect())
    }

    fn text(&self) -> String {
        os_text::encode(self)
    }
}

/// A pattern for names, with `*`, `?` and `[...]`.
pub type Glob = glob::Pattern;

impl Item for Glob {
    fn parse(text: &str, _: Folders) -> Result<Glob, String> {
        Glob::new(text).map_err(|error| format!("`{text}` is not a pattern: {}", error.msg))
    }

    fn text(&self) -> String {
        self.as_str().into()
    }
}

/// Launch numbers, the last included.
pub type Launches = std::ops::RangeInclusive<u64>;

impl Item for Launches {
    fn parse(text: &str, _: Folders) -> Result<Launches, String> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let last = if last.is_empty() { Ok(u64::MAX) } else { last.trim().parse() };
        match (first.trim().parse(), last) {
            (Ok(0), Ok(_)) => Err("launches count from 1".into()),
            (Ok(first), Ok(last)) if first > last => Err(format!("`{text}` ends before it starts")),
            (Ok(first), Ok(last)) => Ok(first..=last),
            _ => Err(format!("`{text}` is not a launch number or a range such as 2-5")),
        }
    }

    fn text(&self) -> String {
        match (*self.start(), *self.end()) {
            (first, last) if first == last => first.to_string(),
            (first, u64::MAX) => format!("{first}-"),
            (first, last) => format!("{first}-{last}"),
        }
    }
}

/// `CALL[:N][=CODE]` as it was typed. The `clgdb-api` crate, which knows the names, resolves it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fail {
    pub call: String,
    /// Counts from 1.
    pub nth: u64,
    pub code: Option<String>,
}

impl Item for Fail {
    fn parse(text: &str, _: Folders) -> Result<Fail, String> {
        let (rest, code) = text.split_once('=').map_or((text, None), |(rest, code)| (rest, Some(code)));
        let (call, nth) = rest.split_once(':').unwrap_or((rest, "1"));
        match nth.trim().parse() {
            Ok(nth @ 1..) => {
                Ok(Fail { call: call.trim().into(), nth, code: code.map(|code| code.trim().into()) })
            }
            _ => Err(format!("`{nth}` in `{text}` is not a number from 1 up")),
        }
    }

    fn text(&self) -> String {
        let code = self.code.as_ref().map(|code| format!("={code}")).unwrap_or_default();
        format!("{}:{}{code}", self.call, self.nth)
    }
}

/// A file that clgdb writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OutputFile {
    Stdout,
    Stderr,
    /// An absolute path, encoded by [`os_text`], in which `%p`, `%r` and `%%` are yet to be replaced.
    Pattern(String),
}

impl OutputFile {
    pub fn is_json(&self) -> bool {
        matches!(self, OutputFile::Pattern(path) if path.to_ascii_lowercase().ends_with(".json"))
    }
}

impl fmt::Display for OutputFile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", os_text::decode(&self.text()).display())
    }
}

impl Item for OutputFile {
    fn parse(text: &str, folders: Folders) -> Result<OutputFile, String> {
        Ok(match text.to_ascii_lowercase().as_str() {
            "1" | "-" | "stdout" | "/dev/stdout" => OutputFile::Stdout,
            "2" | "stderr" | "/dev/stderr" => OutputFile::Stderr,
            _ => {
                let working = os_text::encode(folders.working).replace('%', "%%");
                OutputFile::Pattern(
                    PathBuf::parse(text, Folders { working: working.as_ref(), ..folders })?.text(),
                )
            }
        })
    }

    fn text(&self) -> String {
        match self {
            OutputFile::Stdout => "stdout".into(),
            OutputFile::Stderr => "stderr".into(),
            OutputFile::Pattern(path) => path.clone(),
        }
    }
}

/// Whether an optional output is wanted, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    Off,
    /// With clgdb's other messages.
    Log,
    File(OutputFile),
}

impl Output {
    #[inline]
    pub fn is_on(&self) -> bool {
        !matches!(self, Output::Off)
    }

    pub fn file(&self) -> Option<&OutputFile> {
        if let Output::File(file) = self { Some(file) } else { None }
    }
}

impl Value for Output {
    const SHAPE: Shape = Shape::OptionalValue;

    fn set(&mut self, text: &str, folders: Folders) -> Result<(), String> {
        *self = match parse_flag(text) {
            Ok(false) => Output::Off,
            Ok(true) => Output::Log,
            Err(_) => Output::File(OutputFile::parse(text, folders)?),
        };
        Ok(())
    }

    fn show(&self) -> String {
        self.file().map_or_else(|| self.is_on().show(), OutputFile::text)
    }
}

/// Whether results are compared, and by how much of their size floats may differ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Compare(Option<f64>);

impl Compare {
    pub const OFF: Compare = Compare(None);
    pub const USUAL: f64 = 1e-4;

    pub fn tolerance(self) -> Option<f64> {
        self.0
    }
}

impl Value for Compare {
    const SHAPE: Shape = Shape::OptionalValue;

    fn set(&mut self, text: &str, _: Folders) -> Result<(), String> {
        self.0 = match (text.parse(), parse_flag(text)) {
            (Ok(tolerance @ 0.0..1.0), _) => Some(tolerance),
            (Ok(1.0) | Err(_), Ok(is_on)) => is_on.then_some(Compare::USUAL),
            _ => return Err(format!("`{text}` is not on, off or a tolerance below 1, such as 1e-6")),
        };
        Ok(())
    }

    fn show(&self) -> String {
        self.0.map_or("off".into(), |tolerance| format!("{tolerance:e}"))
    }
}

/// Where the user wants kernel checks to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum On {
    Engine,
    Device,
    /// The device if it is a GPU or an accelerator, else the engine.
    Auto,
}

/// What stands between the program and memory that it maps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Mapping {
    /// A guarded copy where the program cannot tell the difference, else the driver's own pointer.
    Auto,
    /// The program gets the driver's own pointer.
    Off,
    /// A copy whose pages allow only what the map's flags do.
    Protect,
    /// A protected copy that ends right at a guard page.
    Guard,
    /// A protected copy that starts right after a guard page.
    GuardBefore,
    /// A copy from `malloc`, for other memory checkers to watch.
    Malloc,
}

impl Value for Mapping {
    fn set(&mut self, text: &str, _: Folders) -> Result<(), String> {
        let as_flag = || parse_flag(text).map(|on| if on { Mapping::Guard } else { Mapping::Off });
        *self = (text.replace('-', "_").parse().or_else(|_| as_flag()))
            .map_err(|_| format!("`{text}` is not auto, off, protect, guard, guard_before or malloc"))?;
        Ok(())
    }

    fn show(&self) -> String {
        self.to_string()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteSize(pub u64);

const UNITS: [(&str, u32); 4] = [("G", 30), ("M", 20), ("K", 10), ("", 0)];

impl std::str::FromStr for ByteSize {
    type Err = ();

    fn from_str(text: &str) -> Result<ByteSize, ()> {
        let text = text.to_ascii_uppercase();
        let text = text.strip_suffix("IB").or(text.strip_suffix('B')).unwrap_or(&text);
        let scaled = |(unit, shift): &(&str, u32)| {
            let number: f64 = text.strip_suffix(unit)?.trim().parse().ok()?;
            (number.is_finite() && number >= 0.0).then(|| ByteSize((number * (1u64 << shift) as f64) as u64))
        };
        UNITS.iter().find_map(scaled).ok_or(())
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, shift) =
            UNITS.iter().find(|(_, shift)| self.0.trailing_zeros() >= *shift).unwrap_or(&UNITS[3]);
        write!(out, "{}{unit}", self.0 >> shift)
    }
}

/// The words that `check` takes, each with the kinds that it stands for. Larger sets come first.
pub(super) fn check_words() -> Vec<(&'static str, Checks)> {
    let (host, kernel) = (Checks::of_group(Group::Host), Checks::of_group(Group::Kernel));
    let all: Checks = host.kinds().chain(kernel.kinds()).collect();
    let kinds = Kind::iter().filter(|kind| all.with(Kind::Nan).with(Kind::DeviceOverrun).has(*kind));
    let single = kinds.map(|kind| (kind.into(), Checks::NONE.with(kind)));
    [("all", all), ("host", host), ("kernel", kernel), ("none", Checks::NONE)]
        .into_iter()
        .chain(single)
        .collect()
}

impl Value for Checks {
    const SHAPE: Shape = Shape::List(',');

    fn set(&mut self, text: &str, _: Folders) -> Result<(), String> {
        let (text, known) = (text.to_ascii_lowercase().replace('_', "-"), check_words());
        let mut words = text.split([',', ' ']).filter(|word| !word.is_empty()).peekable();
        // A list that starts by removing changes the present set; any other replaces it.
        let first = words.peek().ok_or("the list is empty; `none` turns every check off")?;
        let mut checks = if first.starts_with("no-") { *self } else { Checks::NONE };
        for word in words {
            let name = word.strip_prefix("no-").unwrap_or(word);
            let (_, named) = known.iter().find(|(known, _)| *known == name).ok_or_else(|| {
                format!(
                    "`{word}` is not a check; there are {}",
                    joined(known.iter().map(|(name, _)| name), ", ")
                )
            })?;
            checks = named.kinds().fold(checks, if name == word { Checks::with } else { Checks::without });
        }
        *self = checks;
        Ok(())
    }

    fn show(&self) -> String {
        let (mut left, mut words) = (*self, Vec::new());
        for (word, named) in check_words() {
            if named != Checks::NONE && named.kinds().all(|kind| left.has(kind)) {
                left = named.kinds().fold(left, Checks::without);
                words.push(word);
            }
        }
        if words.is_empty() { "none".into() } else { words.join(",") }
    }
}
