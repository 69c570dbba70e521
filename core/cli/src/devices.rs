//! `clgdb devices`: lists the built-in virtual devices, or describes one of the machine's as such a device.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow, ensure};
use clgdb_api::names::error_name;
use clgdb_api::{Entry, Handle};
use clgdb_compiler::MacroProbe;
use clgdb_devices::queries::QUERIES;
use clgdb_devices::{BUILT_IN, Formats, Profile};
use clgdb_driver::probe::Probe;
use clgdb_driver::{describe_device, query};
use clgdb_model::program::{Macro, Unit};
use clgdb_model::settings::Virtual;
use clgdb_model::text::{byte_size, joined, reason};
use clgdb_sys::linking::Library;
use opencl_sys as cl;

/// The macros by which programs tell vendors' compilers apart.
const VENDOR_MACROS: &str = "__NV_CL_C_VERSION __CUDA_ARCH__ __NVPTX__ __AMD__ __AMDGPU__ __AMDGCN__ \
    __AMDGCN_WAVEFRONT_SIZE __INTEL__ __APPLE__ __GPU__ __CPU__ FP_FAST_FMAF FP_FAST_FMA";

#[derive(clap::Args)]
pub struct Arguments {
    /// Describe this machine's device in FILE, for --virtual=FILE
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// A part of that device's name; by default the first GPU, or else the first device
    #[arg(long, value_name = "NAME", requires = "save")]
    device: Option<String>,
}

pub fn devices(Arguments { save, device }: Arguments) -> Result<()> {
    match save {
        Some(file) => save_device(&file, device),
        None => list(),
    }
}

fn list() -> Result<()> {
    let mut text = format!("{:9}{:42}{:8}{:7}{:9}sub-group\n", "name", "device", "OpenCL", "group", "local");
    for (name, _) in BUILT_IN {
        let profile = Profile::load(&Virtual::Named((*name).into())).map_err(Error::msg)?;
        let (device, step) = (profile.device(), if profile.lock_step { ", in lock-step" } else { "" });
        let version = format!("{}.{}", device.version / 100, device.version / 10 % 10);
        let (items, local) = (device.max_work_group_size, byte_size(device.local_memory_size));
        text += &format!(
            "{name:9}{:42}{version:8}{items:<7}{local:9}{}{step}\n",
            device.name, profile.sub_group_size
        );
    }
    Ok(io::stdout().write_all(text.as_bytes())?)
}

fn save_device(file: &Path, wanted: Option<String>) -> Result<()> {
    let is_free = file.metadata().map_or(true, |facts| facts.len() == 0);
    let is_replaceable = is_free || Profile::load(&Virtual::File(file.into())).is_ok();
    ensure!(
        is_replaceable,
        "{} describes no device, so it is left as it is; choose another name",
        file.display()
    );
    let profile = describe(choose(wanted)?)?;
    std::fs::write(file, profile.text())
        .map_err(|error| anyhow!("cannot write {}: {}", file.display(), reason(&error)))?;
    Ok(writeln!(io::stdout(), "{} describes {}", file.display(), profile.words(cl::CL_DEVICE_NAME))?)
}

fn choose(wanted: Option<String>) -> Result<Handle> {
    let loader = Library::open_global("libOpenCL.so.1").map_err(Error::msg)?;
    let find =
        move |entry: Entry| loader.symbol(&CString::new(entry.name()).unwrap_or_default()).unwrap_or(0);
    // SAFETY: each function is found by its entry point's name.
    unsafe { clgdb_driver::dispatch::connect(|| find) };
    let handles =
        query::platforms().into_iter().flat_map(|platform| query::devices(platform, cl::CL_DEVICE_TYPE_ALL));
    let all: Vec<_> = handles.map(|handle| (handle, describe_device(handle))).collect();
    ensure!(!all.is_empty(), "this machine has no OpenCL device");
    let chosen = match &wanted {
        Some(part) => all.iter().find(|(_, it)| it.name.to_lowercase().contains(&part.to_lowercase())),
        None => all.iter().min_by_key(|(_, it)| it.type_bits & cl::CL_DEVICE_TYPE_GPU == 0),
    };
    let names = || joined(all.iter().map(|(_, device)| &device.name), "; ");
    Ok(chosen.with_context(|| format!("no device has that name; there are: {}", names()))?.0)
}

fn describe(handle: Handle) -> Result<Profile> {
    let (device, mut profile) = (describe_device(handle), Profile::default());
    let platform = query::value(query::device(handle), cl::CL_DEVICE_PLATFORM).unwrap_or_default();
    // Drivers may complain about another vendor's queries.
    let is_foreign = |name: &str| {
        let vendors = [
            ("_NV", "cl_nv_device_attribute_query"),
            ("_AMD", "cl_amd_device_attribute_query"),
            ("_INTEL", "cl_intel_required_subgroup_size"),
        ];
        vendors.iter().any(|(ending, extension)| name.ends_with(ending) && !device.has_extension(extension))
    };
    for asked in QUERIES.iter().filter(|asked| asked.since <= device.version && !is_foreign(asked.name)) {
        let bytes: Vec<u8> = match asked.is_for_platform() {
            true => query::list(query::platform(platform), asked.code),
            false => query::list(query::device(handle), asked.code),
        };
        // Without an answer of 0, a number would be the default device's.
        let answer = asked.decode(&bytes).or_else(|| asked.decode(&[0; 4]).or(asked.decode(&[0; 8])));
        profile.queries.extend(answer.map(|answer| (asked.name.into(), answer)));
    }
    let probe = Probe::build(handle, "kernel void probe(global int *out) { *out = 0; }", b"");
    let probe = probe.map_err(|failure| anyhow!("cannot build a kernel for {}: {failure}", device.name))?;
    let formats =
        |flags| query::image_formats(probe.context(), flags, cl::CL_MEM_OBJECT_IMAGE2D).unwrap_or_default();
    profile.formats = Some(Formats::new(&formats(cl::CL_MEM_READ_ONLY), &formats(cl::CL_MEM_WRITE_ONLY)));
    let stated = [cl::CL_DEVICE_WARP_SIZE_NV, cl::CL_DEVICE_WAVEFRONT_WIDTH_AMD].map(|it| profile.number(it));
    let multiple = probe.preferred_multiple(handle).map_err(|code| anyhow!(error_name(code)))?;
    profile.sub_group_size =
        stated.into_iter().find(|size| *size > 0).unwrap_or(multiple).clamp(1, 128) as u32;
    profile.lock_step = device.type_bits & cl::CL_DEVICE_TYPE_GPU != 0;
    profile.macros = macros(handle)?;
    profile.source = format!("clgdb devices --save, with driver {}", profile.words(cl::CL_DRIVER_VERSION));
    Ok(profile)
}

fn macros(device: Handle) -> Result<BTreeMap<String, i64>> {
    let text = joined(VENDOR_MACROS.split_whitespace().map(|name| format!("#ifdef {name}\n#endif\n")), "");
    let answers = clgdb_compiler::driver_macros(
        &Unit { text, ..Unit::default() },
        device,
        |MacroProbe { source, options, size }| {
            let bytes = Probe::build(device, source, options)
                .and_then(|probe| probe.run(&[*size], Some(&[1]), *size));
            bytes.map_err(|failure| failure.to_string())
        },
    )?;
    let value = |name: &str| match answers.get(name)? {
        Macro::Undefined => None,
        Macro::Defined => Some((name.into(), 1)),
        Macro::Integer(value) => Some((name.into(), value.parse().unwrap_or(1))),
    };
    Ok(VENDOR_MACROS.split_whitespace().filter_map(value).collect())
}
