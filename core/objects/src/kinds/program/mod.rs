//! Programs: where they came from, and their builds.

pub mod build;
mod macros;
pub mod overrides;
pub mod text;

use std::sync::Arc;

use build::{Build, Part, Target};
use clgdb_api::Handle;
use clgdb_driver::query;
use clgdb_kernel_abi::Unsupported;
use clgdb_model::object::{Detail, ObjectKind, ProgramDetail, ProgramOrigin};
use opencl_sys as cl;
use text::Text;

use super::device::Device;
use crate::config::Config;
use crate::object_type;

object_type!(Program: ObjectKind::Program);

struct ProgramState {
    origin: ProgramOrigin,
    /// The source that it was made from.
    text: Option<Arc<Text>>,
    /// Its SPIR-V, or how its binary was built if clgdb saw that.
    recalled: Option<Vec<Part>>,
    /// The latest last. A device has the last one that names it.
    builds: Vec<Arc<Build>>,
    /// What was published while the copy of its text had no kernel's name.
    provisional: Option<Box<ProgramDetail>>,
}

impl Program {
    pub(crate) fn describe(self, origin: ProgramOrigin, text: Option<Text>, recalled: Option<Vec<Part>>) {
        let text = text.map(Arc::new);
        self.set_state(ProgramState { origin, text, recalled, builds: Vec::new(), provisional: None });
    }

    fn state(self) -> Option<crate::sync::Locked<ProgramState>> {
        self.lock_state()
    }

    pub fn origin(self) -> Option<ProgramOrigin> {
        Some(self.state()?.origin)
    }

    /// The source that it was made from.
    pub fn text(self) -> Option<Arc<Text>> {
        self.state()?.text.clone()
    }

    /// Its own source, or else the first of those that went into its binary or link.
    pub fn shown_text(self) -> Option<Arc<Text>> {
        self.text().or_else(|| Some(self.parts().ok()?.into_iter().find(|part| part.spirv.is_none())?.text))
    }

    pub(crate) fn publish_build(self, detail: ProgramDetail) {
        let provisional = self.shown_text().filter(|text| text.awaits_name()).map(|_| detail.clone().into());
        if let Some(mut state) = self.state() {
            state.provisional = provisional;
        }
        self.publish(&Detail::Program(detail));
    }

    /// Names the copy of its text after the first kernel that the application takes from it.
    pub(crate) fn name_copy_after(self, kernel: &str, config: &Config) {
        let provisional = self.state().and_then(|mut state| state.provisional.take());
        let Some((detail, text)) = provisional.and_then(|detail| Some((detail, self.shown_text()?))) else {
            return;
        };
        text.name_after(kernel);
        let interface = self.latest_build().and_then(|build| build.interface(config)).as_deref().cloned();
        self.publish(&Detail::Program(ProgramDetail { map: text.map().clone(), interface, ..*detail }));
    }

    pub fn latest_build(self) -> Option<Arc<Build>> {
        self.state()?.builds.last().cloned()
    }

    /// A device's build and its place among the targets. A sub-device may use its parent's.
    pub fn build_for(self, device: Device) -> Option<(Arc<Build>, usize)> {
        let state = self.state()?;
        device.with_parents().find_map(|device| {
            let place = |build: &Build| build.targets.iter().position(|target| target.id == device.id());
            state.builds.iter().rev().find_map(|build| Some((build.clone(), place(build)?)))
        })
    }

    pub(crate) fn add_build(self, build: Arc<Build>) {
        let is_replaced = |old: &Target| build.targets.iter().any(|new| new.id == old.id);
        let Some(mut state) = self.state() else { return };
        let replaced: Vec<_> =
            state.builds.extract_if(.., |old| old.targets.iter().all(is_replaced)).collect();
        state.builds.push(build);
        // Unloading a build's code may take long.
        drop((state, replaced));
    }

    /// Puts an edited build in the place of the latest.
    pub fn reload(self, build: Build, config: &Config) {
        let (build, origin) = (Arc::new(build), self.origin().unwrap_or_default());
        let text = build.parts.iter().flatten().next().map(|part| part.text.clone());
        self.add_build(build.clone());
        self.publish(&Detail::Program(ProgramDetail {
            origin,
            state: clgdb_model::object::BuildState::Built,
            source: text.as_ref().map(|text| text.joined()),
            map: text.map(|text| text.map().clone()).unwrap_or_default(),
            options: build.options.clone(),
            kernel_names: self.shown_kernel_names(),
            interface: build.interface(config).as_deref().cloned(),
            log: String::new(),
        }));
    }

    /// What a link gets from it.
    pub fn parts(self) -> Result<Vec<Part>, Unsupported> {
        self.latest_build().map_or_else(|| self.inherited_parts(), |build| build.parts.clone())
    }

    /// For a program that was not made from source.
    pub(crate) fn inherited_parts(self) -> Result<Vec<Part>, Unsupported> {
        let recalled = self.state().and_then(|state| state.recalled.clone());
        recalled.ok_or_else(|| {
            Unsupported::new(match self.origin() {
                Some(ProgramOrigin::BuiltIn) => "it is built into the device",
                _ => {
                    "its program was made from a binary that clgdb did not see being built; if the \
                     application caches its kernels, empty that cache once, and clgdb will know the \
                     binaries that fill it again (tinygrad: or set CCACHE=0; hashcat: its `kernels` \
                     folder, in ~/.cache/hashcat)"
                }
            })
        })
    }

    /// Sets a specialisation constant for the builds from now on.
    pub(crate) fn specialise(self, id: u32, value: &[u8]) {
        let Some(mut state) = self.state() else { return };
        for spirv in state.recalled.iter_mut().flatten().filter_map(|part| part.spirv.as_mut()) {
            Arc::make_mut(spirv).constants.insert(id, value.into());
        }
    }

    /// What users see for one of the driver's names for a kernel.
    pub fn kernel_name(self, symbol: String) -> String {
        match symbol.starts_with("_Z") && self.shown_text().is_none() {
            true => clgdb_model::spirv::kernel_name(&symbol),
            false => symbol,
        }
    }

    /// As users see them.
    pub fn shown_kernel_names(self) -> Vec<String> {
        self.kernel_names().into_iter().map(|symbol| self.kernel_name(symbol)).collect()
    }

    /// As the driver gives them.
    pub fn kernel_names(self) -> Vec<String> {
        let names = query::text(query::program(self.handle()), cl::CL_PROGRAM_KERNEL_NAMES);
        names.split_terminator(';').map(String::from).collect()
    }
}

/// The build log as the driver gives it: that of the first device on which the build failed, if any.
pub fn raw_log(program: Handle) -> String {
    let devices = query::list::<Handle>(query::program(program), cl::CL_PROGRAM_DEVICES);
    let builds = || devices.iter().map(|device| query::build(program, *device));
    let failed =
        builds().find(|build| query::value(*build, cl::CL_PROGRAM_BUILD_STATUS) == Some(cl::CL_BUILD_ERROR));
    failed.or(builds().next()).map_or_else(String::new, |build| query::text(build, cl::CL_PROGRAM_BUILD_LOG))
}
