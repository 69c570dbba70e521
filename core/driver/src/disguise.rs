//! What a device looks like when the settings make it look poorer than it is.
//!
//! The application's queries, the driver's compiler and the engine all see the same disguise.

use clgdb_api::Args;
use clgdb_model::program::Device;
use clgdb_model::settings::Settings;
use clgdb_model::text::joined;
use opencl_sys as cl;

use crate::query;

/// How a device of the embedded profile says that it has 64-bit integers.
const INT64: &str = "cles_khr_int64";
/// `cl_name_version`: a version, and a name of 64 bytes.
const NAME_VERSION: usize = 68;
const HALF_FP_CONFIG: u32 = 0x1033;

/// Extensions, and the features of OpenCL C 3.0 that come with them.
const FEATURES: [(&str, &str); 4] = [
    ("cl_khr_fp64", "__opencl_c_fp64"),
    ("cl_khr_3d_image_writes", "__opencl_c_3d_image_writes"),
    ("cl_khr_subgroups", "__opencl_c_subgroups"),
    (INT64, "__opencl_c_int64"),
];
const OF_IMAGES: [&str; 3] = ["__opencl_c_images", "__opencl_c_read_write_images", "cl_khr_3d_image_writes"];

pub fn is_on(settings: &Settings) -> bool {
    settings.embedded || settings.disable_image || !settings.disable_extension.is_empty()
}

/// The extensions and features that a device must not show.
fn hidden(settings: &Settings) -> Vec<String> {
    let mut names: Vec<String> =
        settings.disable_extension.iter().map(|name| name.to_ascii_lowercase()).collect();
    names.extend(OF_IMAGES.iter().filter(|_| settings.disable_image).map(|name| name.to_string()));
    let follows = |(extension, _): &&(&str, &str)| names.iter().any(|name| name == extension);
    let features: Vec<_> = FEATURES.iter().filter(follows).map(|(_, feature)| feature.to_string()).collect();
    [names, features].concat()
}

fn hides(settings: &Settings, name: &str) -> bool {
    hidden(settings).iter().any(|hidden| hidden.eq_ignore_ascii_case(name))
}

/// The names that remain, and `INT64` if `may_add` and the disguise has it.
fn shown_names(settings: &Settings, mut names: Vec<String>, may_add: bool) -> Vec<String> {
    if may_add && settings.embedded && !names.iter().any(|name| name == INT64) {
        names.push(INT64.into());
    }
    names.retain(|name| !hides(settings, name));
    names
}

/// A device as the engine and the checks must know it.
pub fn device(settings: &Settings, real: Device) -> Device {
    Device {
        extensions: shown_names(settings, real.extensions, true),
        features: shown_names(settings, real.features, false),
        embedded_profile: real.embedded_profile || settings.embedded,
        image_support: real.image_support && !settings.disable_image,
        ..real
    }
}

fn is_zero(settings: &Settings, name: u32) -> bool {
    match name {
        cl::CL_DEVICE_IMAGE3D_MAX_WIDTH
        | cl::CL_DEVICE_IMAGE3D_MAX_HEIGHT
        | cl::CL_DEVICE_IMAGE3D_MAX_DEPTH => settings.disable_image || settings.embedded,
        cl::CL_DEVICE_IMAGE_SUPPORT
        | cl::CL_DEVICE_MAX_READ_IMAGE_ARGS
        | cl::CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | cl::CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        | cl::CL_DEVICE_IMAGE2D_MAX_WIDTH
        | cl::CL_DEVICE_IMAGE2D_MAX_HEIGHT
        | cl::CL_DEVICE_IMAGE_MAX_BUFFER_SIZE
        | cl::CL_DEVICE_IMAGE_MAX_ARRAY_SIZE
        | cl::CL_DEVICE_MAX_SAMPLERS => settings.disable_image,
        cl::CL_DEVICE_DOUBLE_FP_CONFIG
        | cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => hides(settings, "cl_khr_fp64"),
        HALF_FP_CONFIG
        | cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF
        | cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => hides(settings, "cl_khr_fp16"),
        _ => false,
    }
}

/// A platform's or a device's answer to a query, if the disguise changes it.
pub fn changed(settings: &Settings, name: u32, real: impl FnOnce() -> Vec<u8>) -> Option<Vec<u8>> {
    let real = || Some(real()).filter(|answer| !answer.is_empty());
    Some(match name {
        _ if !is_on(settings) => return None,
        cl::CL_PLATFORM_PROFILE | cl::CL_DEVICE_PROFILE if settings.embedded => {
            real().map(|_| b"EMBEDDED_PROFILE\0".to_vec())?
        }
        cl::CL_PLATFORM_EXTENSIONS | cl::CL_DEVICE_EXTENSIONS => {
            let names = query::until_null(&real()?).split_whitespace().map(String::from).collect();
            (joined(shown_names(settings, names, name == cl::CL_DEVICE_EXTENSIONS), " ") + "\0").into_bytes()
        }
        cl::CL_PLATFORM_EXTENSIONS_WITH_VERSION | cl::CL_DEVICE_OPENCL_C_FEATURES => {
            versioned(settings, &real()?, false)
        }
        cl::CL_DEVICE_EXTENSIONS_WITH_VERSION => versioned(settings, &real()?, true),
        _ if is_zero(settings, name) => vec![0; real()?.len()],
        _ => return None,
    })
}

fn versioned(settings: &Settings, real: &[u8], may_add: bool) -> Vec<u8> {
    const VERSION_ONE: [u8; 4] = (1u32 << 22).to_ne_bytes();
    let name_of = |item: &[u8]| query::until_null(&item[VERSION_ONE.len()..]);
    let items = || real.chunks_exact(NAME_VERSION);
    let item = |name: &String| {
        let known = items().find(|item| name_of(item) == *name);
        let mut item = known.map_or_else(|| [&VERSION_ONE, name.as_bytes()].concat(), <[u8]>::to_vec);
        item.resize(NAME_VERSION, 0);
        item
    };
    shown_names(settings, items().map(name_of).collect(), may_add).iter().flat_map(item).collect()
}

/// What `clGetPlatformInfo` or `clGetDeviceInfo` gets in place of the driver's answer.
pub fn answer(settings: &Settings, args: &Args) -> Option<Vec<u8>> {
    let name = args.word("param_name")? as u32;
    match *args {
        Args::clGetPlatformInfo { platform, .. } => {
            changed(settings, name, || query::list(query::platform(platform), name))
        }
        Args::clGetDeviceInfo { device, .. } => {
            changed(settings, name, || query::list(query::device(device), name))
        }
        _ => None,
    }
}

/// The disguised device's macros. No build option can take a macro away, so they go in front of each source.
pub fn preamble(settings: &Settings) -> String {
    if !is_on(settings) {
        return String::new();
    }
    let is_macro = |name: &String| {
        !name.starts_with(|first: char| first.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let mut removed: Vec<String> = hidden(settings).into_iter().filter(is_macro).collect();
    removed.extend(settings.disable_image.then(|| "__IMAGE_SUPPORT__".into()));
    let mut added = shown_names(settings, Vec::new(), true);
    added.extend(settings.embedded.then(|| "__EMBEDDED_PROFILE__".into()));
    let removals = removed.iter().map(|name| format!("#undef {name}\n"));
    let additions = added.iter().map(|name| format!("#ifndef {name}\n#define {name} 1\n#endif\n"));
    removals.chain(additions).chain(["#line 1\n".into()]).collect()
}
