//! What doctor does in a child process: all that involves a loader, a driver or a compiler.

use std::ffi::{CStr, OsStr, OsString, c_char, c_void};
use std::io::{self, Write};
use std::process::Command;
use std::ptr::null_mut;

use anyhow::{Context, Result, anyhow, ensure};
use clgdb_api::names::error_name;
use clgdb_compiler::{Config, Toolchain};
use clgdb_model::program::{Device, ProgramSource, SourceMap, Unit};
use clgdb_model::settings::{Mode, Settings};
use clgdb_runtime::Program;
use clgdb_sys::linking::Library;

const LOADER: &str = "libOpenCL.so.1";
const PLATFORM_VERSION: u32 = 0x0901;
const PLATFORM_NAME: u32 = 0x0902;
const DEVICE_NAME: u32 = 0x102B;
const DEVICE_TYPE_ALL: u64 = 0xFFFF_FFFF;
const MAX_HANDLES: usize = 64;

type Handle = *mut c_void;
type GetPlatforms = unsafe extern "C" fn(u32, *mut Handle, *mut u32) -> i32;
type GetDevices = unsafe extern "C" fn(Handle, u64, u32, *mut Handle, *mut u32) -> i32;
type GetInfo = unsafe extern "C" fn(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
type GetExtension = unsafe extern "C" fn(*const c_char) -> *mut c_void;

#[derive(clap::Subcommand)]
pub enum Probe {
    /// Prints the loader's file.
    Loader,
    /// Fails unless the library is an installable driver.
    Icd { library: OsString },
    /// Prints each device that the loader offers.
    Devices,
    /// Runs two kernels on the device at this place in that list.
    Launch { device: usize },
    /// Compiles a kernel for the engine, and prints the clang that did it.
    Compile,
    /// Prints the programs that read SPIR-V.
    Translator,
}

impl Probe {
    /// The command that runs this probe.
    pub fn command(&self) -> Command {
        let mut command = Command::new(std::env::current_exe().unwrap_or_else(|_| "clgdb".into()));
        command.arg("probe");
        match self {
            Probe::Loader => command.arg("loader"),
            Probe::Icd { library } => command.args(["icd", "--"]).arg(library),
            Probe::Devices => command.arg("devices"),
            Probe::Launch { device } => command.arg("launch").arg(device.to_string()),
            Probe::Compile => command.arg("compile"),
            Probe::Translator => command.arg("translator"),
        };
        command
    }

    pub fn answer(&self) -> Result<()> {
        let lines = match self {
            Probe::Loader => vec![loader_file()?],
            Probe::Icd { library } => check_icd(library).map(|()| Vec::new())?,
            Probe::Devices => devices(open(LOADER)?)?.into_iter().map(|(_, about)| about).collect(),
            Probe::Launch { device } => launch(*device).map(|()| Vec::new())?,
            Probe::Compile => vec![compile()?],
            Probe::Translator => vec![translators()?],
        };
        Ok(lines.iter().try_for_each(|line| writeln!(io::stdout(), "{line}"))?)
    }
}

fn toolchain() -> Result<Toolchain> {
    let settings = clgdb_files::settings::load(Mode::Run, None).settings;
    Config { cache_folder: None, ..Config::from_settings(&settings) }.install();
    Ok(Toolchain::find()?)
}

fn translators() -> Result<String> {
    let found = clgdb_compiler::translator::candidates(&toolchain()?)?;
    if let Some(missing) = found.iter().find(|path| !path.is_file()) {
        anyhow::bail!("{} was not found", missing.display());
    }
    Ok(clgdb_model::text::joined(found.iter().map(|path| path.display()), ", or else "))
}

fn compile() -> Result<String> {
    let toolchain = toolchain()?;
    let unit = Unit {
        text: "kernel void trial(global float *x) { x[get_global_id(0)] = sin(x[0]); }".into(),
        map: SourceMap::whole_file("trial.cl"),
        working_directory: "/".into(),
        ..Unit::default()
    };
    let device = Device { version: 120, c_version: 120, address_bits: 64, ..Device::default() };
    Program::new(ProgramSource { units: vec![unit], device })
        .kernel("trial", Settings::defaults(Mode::Run).check.on_engine())?;
    Ok(format!("{}, version {}, compiles a trial kernel", toolchain.clang.display(), toolchain.version))
}

/// Its symbols are global, as in a program linked with it, and it stays loaded.
fn open(name: impl AsRef<OsStr>) -> Result<Library> {
    Library::open_global(name).map_err(|cause| anyhow!(cause))
}

fn loader_file() -> Result<String> {
    let function = open(LOADER)?.symbol(c"clGetPlatformIDs");
    Ok(function
        .and_then(clgdb_sys::modules::real_file_at)
        .map_or(LOADER.into(), |file| file.display().to_string()))
}

fn check_icd(name: &OsStr) -> Result<()> {
    // A common mistake, known by its name so that nobody waits for the deadline.
    let is_runtime = name.to_string_lossy().ends_with("liboclgrind-rt.so");
    ensure!(!is_runtime, "it is Oclgrind's runtime, not its ICD, and sends the loader into an endless loop");
    let library = open(name)?;
    let entry = c"clIcdGetPlatformIDsKHR";
    // SAFETY: the specification gives this function this type.
    let is_offered = unsafe {
        let look_up = library.function::<GetExtension>("clGetExtensionFunctionAddress");
        library.symbol(entry).is_some() || look_up.is_ok_and(|look_up| !look_up(entry.as_ptr()).is_null())
    };
    ensure!(is_offered, "it is not an ICD (it has no clIcdGetPlatformIDsKHR)");
    Ok(())
}

fn launch(index: usize) -> Result<()> {
    let loader = open(LOADER)?;
    let (device, _) = devices(loader)?.into_iter().nth(index).context("the device has gone")?;
    // SAFETY: the device is this loader's.
    unsafe { super::trial::launch_both(loader, device) }
}

/// Each device, with a line about it.
fn devices(loader: Library) -> Result<Vec<(Handle, String)>> {
    let mut lines = Vec::new();
    // SAFETY: the specification gives these functions these types, and each list has the room that is stated.
    unsafe {
        let get_platforms = loader.function::<GetPlatforms>("clGetPlatformIDs")?;
        let get_devices = loader.function::<GetDevices>("clGetDeviceIDs")?;
        let platform_info = loader.function::<GetInfo>("clGetPlatformInfo")?;
        let device_info = loader.function::<GetInfo>("clGetDeviceInfo")?;
        let platforms = handles(|room, list, count| get_platforms(room, list, count));
        for platform in platforms.context("it offers no platform")? {
            let version = info(platform_info, platform, PLATFORM_VERSION);
            let version = version.split(' ').take(2).collect::<Vec<_>>().join(" ");
            let about = format!("{}, {version}", info(platform_info, platform, PLATFORM_NAME));
            let devices =
                handles(|room, list, count| get_devices(platform, DEVICE_TYPE_ALL, room, list, count));
            let described =
                |device| (device, format!("{} ({about})", info(device_info, device, DEVICE_NAME)));
            lines.extend(devices.unwrap_or_default().into_iter().map(described));
        }
    }
    ensure!(!lines.is_empty(), "it offers no device");
    Ok(lines)
}

fn handles(get: impl FnOnce(u32, *mut Handle, *mut u32) -> i32) -> Result<Vec<Handle>> {
    let (mut list, mut count) = (vec![null_mut(); MAX_HANDLES], 0);
    let code = get(MAX_HANDLES as u32, list.as_mut_ptr(), &mut count);
    ensure!(code == 0, error_name(code));
    list.truncate(count as usize);
    Ok(list)
}

/// # Safety
/// `handle` must be of the kind that `get` takes.
unsafe fn info(get: GetInfo, handle: Handle, query: u32) -> String {
    let mut text = [0u8; 1024];
    // SAFETY: the buffer has the room that is stated.
    unsafe { get(handle, query, text.len() - 1, text.as_mut_ptr().cast(), null_mut()) };
    CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().trim().into()
}
