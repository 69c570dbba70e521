//! Has a kernel rewritten and built at its first checked launch, and keeps the result with the program's build.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32};

use clgdb_api::Handle;
use clgdb_api::names::error_name;
use clgdb_driver::{self as driver, Owned, query, quirks};
use clgdb_kernel_abi::Unsupported;
use clgdb_kernel_abi::device::Twin;
use clgdb_model::finding::{Checks, Finding, Kind};
use clgdb_model::launch::NdRange;
use clgdb_model::program::{Device as DeviceInfo, KernelSignature};
use clgdb_objects::kinds::program::build::{Build, Target};
use clgdb_objects::{Call, Process, Stack};
use opencl_sys as cl;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::candidate::Candidate;
use crate::plan::signature_in;

/// The twins of one build for one device, by the kernel's name and the wanted checks.
#[derive(Default)]
struct Twins(Mutex<FxHashMap<(&'static str, Checks), Result<Arc<BuiltTwin>, Unsupported>>>);

pub struct BuiltTwin {
    pub code: Twin,
    pub signature: KernelSignature,
    /// The wanted checks that it does not do, or not everywhere.
    pub lacking: Checks,
    /// Whether it could tell one local size from another.
    pub sees_groups: bool,
    pub context: Handle,
    pub device: Arc<DeviceInfo>,
    device_handle: Handle,
    /// With the limit on registers that it was built under.
    program: Mutex<(Arc<Owned>, Option<u64>)>,
    /// Logs that no launch uses, and that hold only zeros.
    pub spare_logs: Mutex<Vec<Arc<Owned>>>,
    /// How many of its logs have held no fault.
    pub clean_logs: AtomicU32,
    /// The first finding of each bug.
    reported: Mutex<Vec<Finding>>,
    /// Whether a finding has said that some of its launches lack checks.
    pub has_reported_lack: AtomicBool,
}

impl BuiltTwin {
    pub fn of(call: &Call, candidate: &Candidate) -> Result<Arc<BuiltTwin>, Unsupported> {
        let (build, target) =
            candidate.build().ok_or_else(|| Unsupported::new("clgdb did not see its program being built"))?;
        let (target, checks) = (&build.targets[target], call.config.settings.check.on_engine());
        let twins = target.twins.get_or_init(|| Box::new(Twins::default())).downcast_ref();
        let Twins(twins) = twins.expect("only this module stores a build's twins");
        if let Some(known) = twins.lock().get(&(candidate.name, checks)) {
            return known.clone();
        }
        // No thread waits for another that is in the driver, so two may build the same twin.
        let new = BuiltTwin::new(candidate, &build, target, checks).map(Arc::new);
        twins.lock().entry((candidate.name, checks)).or_insert_with(|| new.clone()).clone()
    }

    fn new(
        candidate: &Candidate,
        build: &Build,
        target: &Target,
        checks: Checks,
    ) -> Result<Self, Unsupported> {
        let original = build.on_engine(target)?;
        let front_end = clgdb_compiler::front_end_for_device(original.source())?;
        // Each twin is a program of its own, and would have its own copy of them.
        if front_end.interface.has_program_variables {
            return Err(Unsupported::new("its program has variables in global memory"));
        }
        let signature = signature_in(&front_end.interface, candidate)?.clone();
        let code = clgdb_compiler::rewrite_for_device(original.source(), candidate.name, checks)?;
        let context = candidate.queue.context().ok_or(Unsupported::new("its queue has no known context"))?;
        let device = context.devices().into_iter().find(|device| device.id() == target.id);
        let (context, device_handle) = (context.handle(), device.unwrap_or(candidate.device).handle());
        let program = compile(context, device_handle, &code, &code.options)?;
        Ok(BuiltTwin {
            lacking: if code.gaps.is_empty() { checks.beyond(code.checks) } else { checks },
            code,
            signature,
            sees_groups: front_end.sees_groups,
            context,
            device: target.device.clone(),
            device_handle,
            program: Mutex::new((program, None)),
            spare_logs: Mutex::default(),
            clean_logs: 0.into(),
            reported: Mutex::default(),
            has_reported_lack: false.into(),
        })
    }

    pub fn program(&self) -> Arc<Owned> {
        self.program.lock().0.clone()
    }

    /// Reports a fault of a kind that the twin looks for. The reporter tells findings apart by their columns too,
    /// so a repeat takes the place of its bug's first finding.
    pub fn report(&self, process: &Process, mut finding: Finding, stack: Stack) {
        let mut reported = self.reported.lock();
        match reported.iter().find(|first| is_same_bug(first, &finding)) {
            Some(first) => finding.location = first.location.clone(),
            None => reported.push(finding.clone()),
        }
        drop(reported);
        process.reporter.record_and_show(finding, stack);
    }

    pub fn has_reported(&self, finding: &Finding) -> bool {
        self.reported.lock().iter().any(|first| is_same_bug(first, finding))
    }

    /// Checks take registers, so a group that fits the application's kernel may not fit its twin. Tells whether
    /// a launch that has failed with `code` is worth another try.
    pub fn rebuild_after(&self, code: i32, range: &NdRange) -> bool {
        let limit = quirks::register_limit(&self.device, range.local.iter().product());
        let Some((limit, option)) = limit.filter(|_| code == cl::CL_OUT_OF_RESOURCES) else { return false };
        if self.program.lock().1.is_none_or(|present| limit < present) {
            let options = format!("{} {option}", self.code.options);
            let Ok(program) = compile(self.context, self.device_handle, &self.code, &options) else {
                return false;
            };
            let _replaced = std::mem::replace(&mut *self.program.lock(), (program, Some(limit)));
        }
        true
    }
}

/// One work-item that strays makes every later barrier diverge too.
pub fn is_same_bug(first: &Finding, second: &Finding) -> bool {
    let [first_line, second_line] =
        [first, second].map(|it| it.location.as_ref().map(|at| (&at.file, at.line)));
    first.kind == second.kind
        && (first_line == second_line || matches!(first.kind, Kind::BarrierDivergence | Kind::Nan))
}

fn compile(context: Handle, device: Handle, twin: &Twin, options: &str) -> Result<Arc<Owned>, Unsupported> {
    let failure = |code, detail: &str| {
        Unsupported::new(format!(
            "the driver did not build the rewritten kernel ({}){detail}",
            error_name(code)
        ))
    };
    let program = driver::create_program(context, &twin.source).map_err(|code| failure(code, ""))?;
    driver::build_program(program.handle(), device, options.as_bytes()).map_err(|code| {
        let log = query::text(query::build(program.handle(), device), cl::CL_PROGRAM_BUILD_LOG);
        let complaint = log.lines().find(|line| line.contains("error"));
        failure(code, &complaint.map(|line| format!(": {}", line.trim())).unwrap_or_default())
    })?;
    Ok(program.into())
}
