//! Reads and checks the description of one device.

use std::collections::BTreeMap;

use clgdb_model::program::{Device, version_in};
use clgdb_model::settings::Virtual;
use clgdb_model::text::{did_you_mean, joined, reason};
use opencl_sys as cl;
use serde::{Deserialize, Serialize};

use crate::formats::Formats;
use crate::offered;
use crate::queries::{Answer, QUERIES, Query};

macro_rules! profiles {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../profiles/", $name, ".toml")))),*] };
}

/// Each built-in device's name and text.
pub const BUILT_IN: &[(&str, &str)] =
    profiles!("default" "minimal" "nvidia" "amd" "intel" "adreno" "mali" "apple");

const VERSION: u32 = 1;
const LARGEST_FILE: u64 = 1 << 20;
/// The engine gives each work-item of a group a stack.
const LARGEST_GROUP: u64 = 8192;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    version: u32,
    /// Where the values come from.
    #[serde(default)]
    pub source: String,
    #[serde(default = "usual_sub_group_size")]
    pub sub_group_size: u32,
    /// Whether a sub-group's work-items run each statement together.
    #[serde(default)]
    pub lock_step: bool,
    /// What the vendor's compiler predefines.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub macros: BTreeMap<String, i64>,
    /// By the query's name.
    #[serde(default)]
    pub queries: BTreeMap<String, Answer>,
    pub formats: Option<Formats>,
}

fn usual_sub_group_size() -> u32 {
    32
}

impl Default for Profile {
    fn default() -> Profile {
        Profile::parse(&format!("version = {VERSION}")).expect("only the version is required")
    }
}

impl Profile {
    /// The chosen device, with the default device's answers where it has none. The error is one line for the user.
    pub fn load(choice: &Virtual) -> Result<Profile, String> {
        let built_in = |name: &str| BUILT_IN.iter().find(|(own, _)| *own == name).map(|(_, text)| *text);
        let (origin, text) = match choice {
            Virtual::Off => return Profile::load(&Virtual::default_device()),
            Virtual::Named(name) => {
                let names = joined(BUILT_IN.iter().map(|(name, _)| name), ", ");
                let text =
                    built_in(name).ok_or(format!("`{name}` is no built-in device; there are {names}"))?;
                (name.clone(), text.to_owned())
            }
            Virtual::File(file) => {
                let origin = file.display().to_string();
                let unreadable = |error| format!("cannot read {origin}: {}", reason(&error));
                let facts = file.metadata().map_err(unreadable)?;
                if !facts.is_file() || facts.len() > LARGEST_FILE {
                    return Err(format!("{origin} is not a file of at most 1 MiB"));
                }
                let text = std::fs::read_to_string(file).map_err(unreadable)?;
                (origin, text)
            }
        };
        let whole = || Profile::parse(&text)?.over(Profile::parse(BUILT_IN[0].1)?).checked();
        whole().map_err(|error| format!("{origin}: {error}"))
    }

    fn parse(text: &str) -> Result<Profile, String> {
        #[derive(Deserialize)]
        struct Head {
            version: u32,
        }
        let explain = |error: toml::de::Error| {
            let line =
                error.span().map(|span| format!("line {}: ", text[..span.start].matches('\n').count() + 1));
            format!("{}{}", line.unwrap_or_default(), error.message())
        };
        match toml::from_str::<Head>(text).map_err(explain)?.version {
            VERSION => toml::from_str(text).map_err(explain),
            other => Err(format!("it has version {other}, and this clgdb reads version {VERSION}")),
        }
    }

    pub fn text(&self) -> String {
        toml::to_string(self).expect("a profile is plain data")
    }

    fn over(mut self, mut defaults: Profile) -> Profile {
        // Programs choose their calls by the platform's version.
        let version = self.queries.get("CL_DEVICE_VERSION").cloned();
        defaults.queries.extend(version.map(|version| ("CL_PLATFORM_VERSION".into(), version)));
        defaults.queries.append(&mut self.queries);
        Profile { queries: defaults.queries, formats: self.formats.or(defaults.formats), ..self }
    }

    fn checked(self) -> Result<Profile, String> {
        for (name, answer) in &self.queries {
            let hint = || did_you_mean(name, QUERIES.iter().map(|query| query.name));
            let query =
                Query::named(name).ok_or_else(|| format!("{name} is no query of a profile{}", hint()))?;
            query.encode(answer).ok_or_else(|| format!("{name} must be {}", query.form.description()))?;
        }
        let is_name = |name: &&String| {
            name.starts_with(|first: char| !first.is_ascii_digit())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        if let Some(name) = self.macros.keys().find(|name| !is_name(name)) {
            return Err(format!("`{name}` is no name of a macro"));
        }
        for is_written in [false, true] {
            self.formats.iter().try_for_each(|formats| formats.list(is_written).map(drop))?;
        }
        let (sizes, alignment) =
            (self.sizes(cl::CL_DEVICE_MAX_WORK_ITEM_SIZES), self.number(cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN));
        let limits = [
            ((1..=128).contains(&self.sub_group_size), "sub_group_size must be 1 to 128"),
            (
                sizes.len() == 3 && !sizes.contains(&0),
                "CL_DEVICE_MAX_WORK_ITEM_SIZES must be three numbers above 0",
            ),
            (
                (1..=LARGEST_GROUP).contains(&self.number(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE)),
                "CL_DEVICE_MAX_WORK_GROUP_SIZE must be 1 to 8192",
            ),
            (
                alignment.is_power_of_two() && (8..=32768).contains(&alignment),
                "CL_DEVICE_MEM_BASE_ADDR_ALIGN must be a power of two from 8 to 32768 bits",
            ),
            (self.version() >= 110, "CL_DEVICE_VERSION must start as `OpenCL 1.2 ` does, with 1.1 or later"),
        ];
        match limits.iter().find(|(holds, _)| !holds) {
            Some((_, rule)) => Err((*rule).into()),
            None => Ok(self),
        }
    }

    fn given(&self, code: u32) -> Option<&Answer> {
        let query = Query::with_code(code)?;
        self.queries.get(query.name).filter(|_| query.since == 100 || self.version() >= query.since)
    }

    /// The answer, less what the virtual platform lacks. There is none for a query from a later version of OpenCL.
    pub fn answer(&self, code: u32) -> Option<Answer> {
        Some(match (code, self.given(code)?) {
            (cl::CL_DEVICE_EXTENSIONS, Answer::Text(names)) => {
                let own = [Device::VIRTUAL].into_iter().chain(self.lock_step.then_some(Device::LOCK_STEP));
                Answer::Text(joined(offered::among(names).chain(own), " "))
            }
            (cl::CL_DEVICE_OPENCL_C_FEATURES, Answer::Text(names)) => {
                Answer::Text(joined(offered::among(names), " "))
            }
            (cl::CL_DEVICE_SVM_CAPABILITIES, Answer::Number(bits)) => {
                Answer::Number(bits & !cl::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM)
            }
            (_, answer) => answer.clone(),
        })
    }

    /// 0 if there is no such answer.
    pub fn number(&self, code: u32) -> u64 {
        if let Some(Answer::Number(number)) = self.answer(code) { number } else { 0 }
    }

    pub fn words(&self, code: u32) -> String {
        if let Some(Answer::Text(text)) = self.answer(code) { text } else { String::new() }
    }

    pub fn sizes(&self, code: u32) -> Vec<u64> {
        if let Some(Answer::List(sizes)) = self.answer(code) { sizes } else { Vec::new() }
    }

    /// The device's OpenCL version, as in [`Device::version`].
    pub fn version(&self) -> u32 {
        version_in(&self.words(cl::CL_DEVICE_VERSION)).min(300)
    }

    /// What a kernel can see of it.
    pub fn device(&self) -> Device {
        let names = |code| self.words(code).split_whitespace().map(String::from).collect();
        let (version, sizes) = (self.version(), self.sizes(cl::CL_DEVICE_MAX_WORK_ITEM_SIZES));
        Device {
            name: self.words(cl::CL_DEVICE_NAME).trim().into(),
            vendor: self.words(cl::CL_DEVICE_VENDOR),
            platform: self.words(cl::CL_PLATFORM_NAME),
            type_bits: self.number(cl::CL_DEVICE_TYPE),
            version,
            c_version: if version == 300 {
                300
            } else {
                version_in(&self.words(cl::CL_DEVICE_OPENCL_C_VERSION))
            },
            extensions: names(cl::CL_DEVICE_EXTENSIONS),
            features: names(cl::CL_DEVICE_OPENCL_C_FEATURES),
            embedded_profile: self.words(cl::CL_DEVICE_PROFILE) == "EMBEDDED_PROFILE",
            image_support: self.number(cl::CL_DEVICE_IMAGE_SUPPORT) != 0,
            address_bits: u64::BITS,
            max_work_group_size: self.number(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE),
            max_work_item_sizes: std::array::from_fn(|axis| sizes[axis]),
            local_memory_size: self.number(cl::CL_DEVICE_LOCAL_MEM_SIZE),
            max_allocation_size: self.number(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE),
            base_address_alignment: self.number(cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8,
            non_uniform_groups: (200..300).contains(&version)
                || self.number(cl::CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) != 0,
        }
    }
}
