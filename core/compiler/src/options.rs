//! Turns an application's build options, and its real device, into clang's arguments.

use std::path::PathBuf;

use clgdb_kernel_abi::{Rejection, Unsupported};
use clgdb_model::os_text;
use clgdb_model::program::{Device, Macro, Macros, Unit};
use clgdb_model::quirks::Quirk;
use clgdb_sys::codegen::HOST_MACROS;

pub const LANGUAGE_VERSION: &str = "__OPENCL_C_VERSION__";
/// A macro that the driver is given in quotes, to see whether it makes a string of that.
pub const QUOTED: &str = "__clgdb_quoted";

const CONTRACTION: &str = "-ffp-contract=";
/// Clang's options that some drivers pass on, and that change a program's meaning.
const FOLLOWED: [&str; 5] =
    ["-cl-single-precision-constant", CONTRACTION, "-fshort-enums", "-fpack-struct", "-fms-extensions"];
/// The built-in functions would have to follow these too.
const REFUSED: [&str; 4] = ["-funsigned-char", "-fno-signed-char", "-m32", "-cl-ext="];
const FOLDER_FLAGS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];
/// With these a probe would fail on a warning, or write files.
const NOT_FOR_PROBES: [&str; 3] = ["-W", "-save-temps", "-dump"];

/// The options that change what a program means. The others tune one vendor's compiler, or allow
/// results that the engine need not give.
#[derive(Debug, Default, PartialEq)]
pub struct Options {
    passed: Vec<String>,
    include_folders: Vec<PathBuf>,
    /// As `__OPENCL_C_VERSION__` gives it.
    pub standard: Option<u32>,
    /// Those that may change which macros the driver predefines.
    pub for_driver: Vec<String>,
}

impl Options {
    pub fn parse(text: &str) -> Result<Options, Unsupported> {
        let mut options = Options::default();
        let mut words = split(text).into_iter();
        while let Some(word) = words.next() {
            let mut value = |flag: &str| {
                Some(word[flag.len()..].to_owned()).filter(|rest| !rest.is_empty()).or_else(|| words.next())
            };
            let flag_of = |flags: &[&'static str]| flags.iter().copied().find(|flag| word.starts_with(flag));
            if let Some(flag) = flag_of(&["-D", "-U"]) {
                options.passed.extend(value(flag).map(|text| format!("{flag}{text}")));
            } else if let Some(flag) = flag_of(&FOLDER_FLAGS) {
                options.include_folders.extend(value(flag).map(|folder| os_text::decode(&folder)));
            } else if word == "-include" || word == "-imacros" {
                // As a word of its own, `@NAME` would make clang read more options from a file.
                options.passed.extend(value(&word).map(|file| format!("-{word}={file}")));
            } else if word == "-s" {
                // Intel's names the source's file, for a debugger.
                words.next();
            } else if flag_of(&REFUSED).is_some() {
                return Err(Unsupported::new(format!("the engine cannot follow the build option {word}")));
            } else if flag_of(&NOT_FOR_PROBES).is_none() {
                options.passed.extend(flag_of(&FOLLOWED).map(|_| word.clone()));
                options
                    .passed
                    .extend((word == "-cl-fast-relaxed-math").then(|| "-D__FAST_RELAXED_MATH__=1".into()));
                options.passed.extend(cpp_arguments(&word));
                options.standard =
                    word.strip_prefix("-cl-std=").map(standard).transpose()?.or(options.standard);
                options.for_driver.push(if word.contains(' ') { format!("\"{word}\"") } else { word });
            }
        }
        Ok(options)
    }

    /// The options for a twin. Those that change how the source is read have had their effect on its text.
    pub fn for_twin(&self) -> impl Iterator<Item = &String> {
        let is_spent =
            |word: &str| FOLLOWED.iter().any(|flag| word.starts_with(flag) && *flag != CONTRACTION);
        self.for_driver.iter().filter(move |word| !is_spent(word))
    }

    /// The name and the value of each macro that the options define or remove.
    pub fn definitions(&self) -> impl Iterator<Item = (&str, &str)> {
        let texts = self.passed.iter().filter_map(|word| word.strip_prefix("-D").or(word.strip_prefix("-U")));
        texts.map(|text| text.split_once(['=', '(']).unwrap_or((text, "")))
    }

    /// The arguments to try. Drivers differ on whether quotes around a macro's value only group it or
    /// make a string; the reading of the driver that gave `macros` comes first.
    /// Escaped quotes always make a string.
    pub fn readings(&self, macros: &Macros) -> Vec<Vec<String>> {
        let read = |quote| {
            let word = |word: &String| {
                word.split("\\\"").map(|part| part.replace('"', quote)).collect::<Vec<_>>().join("\"")
            };
            self.passed.iter().map(word).collect()
        };
        let mut readings = vec![read(""), read("\"")];
        if macros.get(QUOTED) == Some(&Macro::Defined) {
            readings.reverse();
        }
        readings.dedup();
        readings
    }

    /// Where include files are looked for, in order.
    pub fn folders(&self, unit: &Unit) -> impl Iterator<Item = PathBuf> {
        let start = &unit.working_directory;
        [start.clone()]
            .into_iter()
            .chain(self.include_folders.iter().map(|folder| start.join(folder)))
            .filter(|at| at.is_absolute())
    }

    /// The language versions to try, the driver's default first. The specification's is 1.2, but some drivers
    /// take their newest, and NVIDIA's takes some of 2.0 in what it calls 1.2.
    pub fn standards(&self, device: &Device, macros: &Macros) -> Vec<u32> {
        let mut standards = match self.standard {
            Some(standard) => return vec![standard],
            None if device.version.max(device.c_version) >= 300 => vec![120, 300],
            None if device.c_version >= 200 => vec![120, 200],
            None => vec![120],
        };
        if let Some(default) = default_standard(macros) {
            standards.retain(|other| *other != default);
            standards.insert(0, default);
        }
        standards
    }
}

/// The language version of a build without `-cl-std`, if the driver has been asked.
pub fn default_standard(macros: &Macros) -> Option<u32> {
    let Macro::Integer(version) = macros.get(LANGUAGE_VERSION)? else { return None };
    Some(version.parse::<u32>().ok()?.min(300))
}

/// Where a unit's include files are looked for, in order.
pub fn include_folders(unit: &Unit) -> Vec<PathBuf> {
    Options::parse(&unit.options).unwrap_or_default().folders(unit).collect()
}

/// They come after the arguments for the OpenCL C on which that version of C++ for OpenCL is based, and override them.
fn cpp_arguments(word: &str) -> impl Iterator<Item = String> + use<> {
    let version =
        word.strip_prefix("-cl-std=").map(str::to_ascii_uppercase).filter(|it| it.starts_with("CLC++"));
    version.into_iter().flat_map(|version| [format!("-cl-std={version}"), "-fno-gnu89-inline".into()])
}

/// For C++ for OpenCL, that of the OpenCL C on which it is based.
fn standard(name: &str) -> Result<u32, Unsupported> {
    match name.to_ascii_uppercase().as_str() {
        "CL1.0" => Ok(100),
        "CL1.1" => Ok(110),
        "CL1.2" => Ok(120),
        "CL2.0" | "CLC++" | "CLC++1.0" => Ok(200),
        // 3.1 adds only functions and macros.
        "CL3.0" | "CL3.1" | "CLC++2021" => Ok(300),
        _ => Err(Unsupported::new(format!(
            "the engine compiles OpenCL C 1.0 to 3.1 and C++ for OpenCL, and not -cl-std={name}"
        ))),
    }
}

/// Splits at spaces outside double quotes, as drivers do. No shell reads these words: a single quote
/// or a `#` is an ordinary character, and a macro's value keeps its quotes for now.
fn split(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quoted) = (Vec::new(), String::new(), false);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let is_macro_value = || {
            word.contains('=') && (word.starts_with("-D") || words.last().is_some_and(|last| last == "-D"))
        };
        match character {
            '\\' if matches!(characters.peek(), Some(' ')) => word.extend(characters.next()),
            '\\' if matches!(characters.peek(), Some('"')) => {
                word.extend(['\\'].into_iter().chain(characters.next()))
            }
            '"' => {
                quoted = !quoted;
                word.extend(is_macro_value().then_some('"').filter(|_| quoted || word.contains('"')));
            }
            _ if character.is_whitespace() && !quoted => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
        words.pop_if(|last| last.is_empty());
    }
    words.extend(Some(word).filter(|word| !word.is_empty()));
    words
}

/// Makes the kernel see the real device, and not the host.
pub fn for_device(device: &Device, standard: u32) -> Vec<String> {
    let mut arguments = vec![format!("-cl-std=CL{}.{}", standard / 100, standard / 10 % 10)];
    arguments.extend(HOST_MACROS.split_whitespace().map(|name| format!("-U{name}")));
    arguments.push(format!("-D__OPENCL_VERSION__={}", device.version.max(100)));
    arguments.extend(device.image_support.then(|| "-D__IMAGE_SUPPORT__=1".into()));
    arguments.extend(device.embedded_profile.then(|| "-D__EMBEDDED_PROFILE__=1".into()));
    arguments.extend(Quirk::TakesPtx.affects(device).then(|| "-Dasm=__asm__".into()));
    let abilities = abilities(device, standard);
    let enabled: String = abilities.iter().map(|name| format!(",+{name}")).collect();
    arguments.extend(["-Xclang".into(), format!("-cl-ext=-all{enabled}")]);
    // Clang defines only those that it knows.
    arguments.extend(abilities.iter().map(|name| format!("-D{name}=1")));
    arguments
}

const FEATURES_OF_2_0: &str = "__opencl_c_atomic_order_acq_rel __opencl_c_atomic_order_seq_cst \
    __opencl_c_atomic_scope_device __opencl_c_atomic_scope_all_devices __opencl_c_device_enqueue \
    __opencl_c_generic_address_space __opencl_c_images __opencl_c_read_write_images __opencl_c_pipes \
    __opencl_c_program_scope_global_variables __opencl_c_work_group_collective_functions";

/// The device's extensions and features. Clang insists that those which mean the same come together.
fn abilities(device: &Device, standard: u32) -> Vec<&str> {
    const PAIRS: [[&str; 2]; 2] =
        [["cl_khr_fp64", "__opencl_c_fp64"], ["cl_khr_3d_image_writes", "__opencl_c_3d_image_writes"]];
    let features = device.features.iter().filter(|_| standard >= 300);
    let is_name = |name: &&str| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let mut names: Vec<&str> =
        device.extensions.iter().chain(features).map(String::as_str).filter(is_name).collect();
    if standard >= 300 {
        let paired: Vec<_> =
            PAIRS.into_iter().filter(|pair| pair.iter().any(|name| names.contains(name))).flatten().collect();
        names.extend(paired);
        names.extend((device.image_support || names.contains(&PAIRS[1][1])).then_some("__opencl_c_images"));
    }
    // Newer clangs ask for these even in 2.0, where they are not optional.
    names.extend(FEATURES_OF_2_0.split_whitespace().filter(|_| standard == 200));
    names.sort_unstable();
    names.dedup();
    names
}

/// Clang's quick way to declare built-in functions leaves out the vendors' own.
pub const WHOLE_HEADER: [&str; 3] = ["-cl-no-stdinc", "-include", "opencl-c.h"];

pub fn names_vendor_function(error: &Rejection) -> bool {
    error.names.iter().any(|name| ["amd_", "intel_", "arm_"].iter().any(|prefix| name.starts_with(prefix)))
}

/// Clang takes inline assembly for the host only with the host's constraints. These have the same length, and only an
/// operand of assembly has a string before a bracket.
pub fn text_for_host(Unit { text, .. }: &Unit, device: &Device) -> String {
    if !Quirk::TakesPtx.affects(device) {
        return text.clone();
    }
    let mut bytes = text.as_bytes().to_vec();
    for (end, _) in text.match_indices('"').filter(|(end, _)| text[end + 1..].trim_start().starts_with('(')) {
        if let [.., b'"' | b'=' | b'+' | b'&', letter] = &mut bytes[..end] {
            *letter = match *letter {
                b'f' | b'd' => b'x',
                b'h' | b'l' => b'r',
                other => other,
            };
        }
    }
    String::from_utf8(bytes).expect("only ASCII letters have changed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_read_as_drivers_read_them() {
        let text = r#" -D A=1 -DB="x + y" -D C=\"s\" "-DD=a b" -DE='c' -I "my dir" -Iup\ there -cl-nv-verbose -O3 -cl-std=CL2.0"#;
        let passed = ["-DA=1", "-DB=x + y", "-DC=\"s\"", "-DD=a b", "-DE='c'"].map(String::from).to_vec();
        let options = Options::parse(text).unwrap();
        assert_eq!(options.readings(&Macros::new())[0], passed);
        assert_eq!(options.readings(&Macros::new())[1][1], "-DB=\"x + y\"");
        assert_eq!(options.include_folders, ["my dir", "up there"].map(PathBuf::from));
        assert_eq!(options.standard, Some(200));
    }

    #[test]
    fn an_unknown_language_is_refused_by_name() {
        assert!(Options::parse("-cl-std=CL4.0").unwrap_err().message.contains("CL4.0"));
    }

    #[test]
    fn mutated_options_give_clang_only_the_flags_that_are_followed() {
        let sample =
            r#"-D A=1 -DB="x + y" -D C=\"s\" -U D -I "my dir" -include a.h -Xclang -load -cl-std=CL2.0"#;
        let allowed = [&["-D", "-U", "--include="][..], &FOLLOWED].concat();
        for options in clgdb_fuzz::text_mutations(sample, 5000).filter_map(|text| Options::parse(&text).ok())
        {
            for word in options.readings(&Macros::new()).concat() {
                assert!(allowed.iter().any(|flag| word.starts_with(flag)), "{word}");
            }
        }
    }
}
