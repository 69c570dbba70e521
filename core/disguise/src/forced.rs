//! Shows the application only the chosen device, whatever type it asks for.

use clgdb_api::names::DEVICE_TYPES;
use clgdb_api::{Args, Entry, Handle, PtrMut};
use clgdb_driver as driver;
use clgdb_driver::query;
use clgdb_model::text::joined;
use clgdb_objects::{Call, Phase, Process, Stage};
use opencl_sys as cl;

fn name_of(device: Handle) -> String {
    query::text(query::device(device), cl::CL_DEVICE_NAME).trim().into()
}

fn platform_of(device: Handle) -> Handle {
    query::value(query::device(device), cl::CL_DEVICE_PLATFORM).unwrap_or_default()
}

fn devices_of_type(bits: u64) -> Vec<Handle> {
    query::platforms().into_iter().flat_map(|platform| query::devices(platform, bits)).collect()
}

/// The devices that a type, a number, a name or a part of a name stands for, tried in that order.
fn chosen(process: &Process, choice: &str) -> Vec<Handle> {
    const PREFIX: &str = "CL_DEVICE_TYPE_";
    let (all, wanted) = (devices_of_type(cl::CL_DEVICE_TYPE_ALL), choice.to_uppercase());
    let named = |test: &dyn Fn(String) -> bool| -> Vec<Handle> {
        all.iter().copied().filter(|device| test(name_of(*device).to_uppercase())).collect()
    };
    let of_type =
        DEVICE_TYPES.iter().find(|(_, name)| name[PREFIX.len()..] == *wanted.trim_start_matches(PREFIX));
    let chosen = match (of_type, wanted.parse().ok().and_then(|index: usize| all.get(index))) {
        (Some((bits, _)), _) => devices_of_type(*bits),
        (_, Some(device)) => vec![*device],
        _ => Some(named(&|name| name == wanted))
            .filter(|exact| !exact.is_empty())
            .unwrap_or_else(|| named(&|name| name.contains(&wanted))),
    };
    if chosen.is_empty() {
        let names = joined(all.iter().map(|device| format!("`{}`", name_of(*device))), ", ");
        process.log.warn_once(
            "force_device",
            &format!("force_device: no device is `{choice}`, so the program sees none; there are {names}"),
        );
    }
    chosen
}

/// Programs tend to take the first platform, so those without the device are hidden, unless all are.
pub fn visible_platforms(process: &Process) -> Vec<Handle> {
    let owners: Vec<_> = process
        .config()
        .settings
        .force_device
        .iter()
        .flat_map(|choice| chosen(process, choice))
        .map(platform_of)
        .collect();
    query::platforms().into_iter().filter(|platform| owners.is_empty() || owners.contains(platform)).collect()
}

/// A null platform stands for the first.
pub fn visible_devices(process: &Process, platform: Handle) -> Vec<Handle> {
    let Some(choice) = &process.config().settings.force_device else {
        return query::devices(platform, cl::CL_DEVICE_TYPE_ALL);
    };
    let chosen = chosen(process, choice);
    let platform =
        chosen.first().filter(|_| platform.is_null()).map_or(platform, |first| platform_of(*first));
    chosen.into_iter().filter(|device| platform_of(*device) == platform).collect()
}

pub fn stage() -> Stage {
    Stage::new(
        Phase::Driver,
        |entry, config| {
            matches!(entry, Entry::clGetPlatformIDs | Entry::clGetDeviceIDs | Entry::clCreateContextFromType)
                && config.settings.force_device.is_some()
        },
        force,
    )
}

fn force(call: &mut Call) {
    let process = call.process;
    let visible_as = |platform, device_type: usize| {
        let most = if device_type as u64 == cl::CL_DEVICE_TYPE_DEFAULT { 1 } else { usize::MAX };
        visible_devices(process, platform).into_iter().take(most).collect::<Vec<_>>()
    };
    match *call.args() {
        Args::clGetPlatformIDs { num_entries, platforms, num_platforms } => {
            let visible = visible_platforms(process);
            call.finish_with(list(
                &visible,
                cl::CL_PLATFORM_NOT_FOUND_KHR,
                num_entries,
                platforms,
                num_platforms,
            ));
        }
        Args::clGetDeviceIDs { platform, device_type, num_entries, devices, num_devices } => {
            let visible = visible_as(platform, device_type);
            call.finish_with(list(&visible, cl::CL_DEVICE_NOT_FOUND, num_entries, devices, num_devices));
        }
        Args::clCreateContextFromType { properties, device_type, pfn_notify, user_data, .. } => {
            let named = properties.properties().find(|(name, _)| *name == cl::CL_CONTEXT_PLATFORM as usize);
            let visible = visible_as(Handle(named.unwrap_or_default().1), device_type);
            if visible.is_empty() {
                return call.finish_with(cl::CL_DEVICE_NOT_FOUND);
            }
            let (num_devices, devices) = (visible.len(), visible[..].into());
            let args = Args::clCreateContext {
                properties,
                num_devices,
                devices,
                pfn_notify,
                user_data,
                errcode: PtrMut::NULL,
            };
            match driver::create(args) {
                Ok(context) => call.answer(context.0),
                Err(code) => call.finish_with(code),
            }
        }
        _ => {}
    }
}

/// Answers a `clGet*IDs` call, and gives its error code.
fn list(visible: &[Handle], if_empty: i32, room: usize, out: PtrMut<Handle>, count: PtrMut<u32>) -> i32 {
    if if out.is_null() { count.is_null() } else { room == 0 } {
        return cl::CL_INVALID_VALUE;
    }
    visible.iter().take(room).enumerate().for_each(|(index, handle)| out.nth(index).set(*handle));
    count.set(visible.len() as u32);
    if visible.is_empty() { if_empty } else { cl::CL_SUCCESS }
}
