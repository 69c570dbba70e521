//! The one platform, and its settings.

use std::sync::{Arc, LazyLock};

use clgdb_api::{Args, Handle, PtrMut};
use clgdb_devices::Profile;
use clgdb_devices::queries::{name_versions, packed_version};
use clgdb_model::object::ObjectKind;
use clgdb_model::program::{Device, version_in};
use clgdb_model::settings::Output;
use clgdb_model::text::harmless;
use opencl_sys as cl;

use crate::handles::{self, Identity};
use crate::reply::{DONE, Reply, answer, one, text, unknown_query};

pub struct Platform {
    pub identity: Arc<Identity>,
    pub device_identity: Arc<Identity>,
    pub profile: Profile,
    pub device: Device,
    pub schedule: Option<u64>,
}

/// Absent if the chosen profile cannot be read.
static PLATFORM: LazyLock<Option<Platform>> = LazyLock::new(|| {
    let (mut settings, _) = clgdb_files::settings::load_in_process();
    // The preloaded library does the counting.
    (settings.coverage, settings.counts) = (None, Output::Off);
    let profile =
        Profile::load(&settings.r#virtual).inspect_err(|error| tell(&format!("error: {error}"))).ok()?;
    clgdb_runtime::Config::from_settings(&settings).install();
    let [identity, device_identity] = [ObjectKind::Platform, ObjectKind::Device]
        .map(|kind| handles::create(kind, Handle::NULL, |identity| identity));
    Some(Platform {
        identity,
        device_identity,
        device: profile.device(),
        profile,
        schedule: settings.schedule,
    })
});

pub fn exists() -> bool {
    PLATFORM.is_some()
}

pub fn platform() -> &'static Platform {
    PLATFORM.as_ref().expect("only clGetPlatformIDs is served without a platform")
}

/// For what the user must learn even if the application drops its error codes.
pub fn tell(line: &str) {
    clgdb_files::output::tell(None, &format!("clgdb: {}\n", harmless(line)));
}

pub fn list(platforms: PtrMut<Handle>, count: PtrMut<u32>) -> Reply {
    platforms.set(platform().identity.handle);
    count.set(1);
    DONE
}

pub fn info(args: &Args) -> Reply {
    let profile = &platform().profile;
    let version = version_in(&profile.words(cl::CL_PLATFORM_VERSION));
    answer(args, |query| {
        Ok(match query {
            cl::CL_PLATFORM_NAME | cl::CL_PLATFORM_VENDOR | cl::CL_PLATFORM_VERSION => {
                text(profile.words(query))
            }
            cl::CL_PLATFORM_PROFILE => text(profile.words(cl::CL_DEVICE_PROFILE)),
            cl::CL_PLATFORM_EXTENSIONS => text("cl_khr_icd"),
            cl::CL_PLATFORM_ICD_SUFFIX_KHR => text("CLGDB"),
            cl::CL_PLATFORM_HOST_TIMER_RESOLUTION if version >= 210 => one(1u64),
            cl::CL_PLATFORM_NUMERIC_VERSION if version >= 300 => one(packed_version(version)),
            cl::CL_PLATFORM_EXTENSIONS_WITH_VERSION if version >= 300 => name_versions([("cl_khr_icd", 100)]),
            _ => return unknown_query(),
        })
    })
}
