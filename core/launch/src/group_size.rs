//! The size of the groups of a launch whose application has left that to the driver.

use std::sync::Arc;

use clgdb_driver as driver;
use clgdb_driver::probe::{Failure, Probe};
use clgdb_kernel_abi::Unsupported;
use clgdb_model::launch::NdRange;
use clgdb_model::object::ObjectId;
use clgdb_model::text::joined;
use clgdb_objects::Call;
use clgdb_objects::commands::launch_rules;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::candidate::Candidate;

/// With this many answers, all are forgotten.
const MOST_ANSWERS: usize = 4096;

/// What a driver's choice depends on, apart from the range and the kernel's own needs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Conditions {
    device: ObjectId,
    required: Option<[u64; 3]>,
    may_be_uneven: bool,
}

/// The dimensions and the global size.
type Question = (Conditions, u32, [u64; 3]);

#[derive(Default)]
pub struct GroupSizes {
    probes: Mutex<FxHashMap<Conditions, Arc<Probe>>>,
    answers: Mutex<FxHashMap<Question, Option<[u64; 3]>>>,
}

impl GroupSizes {
    /// The local size that the driver would choose; `None` if the call gives one, if the driver would refuse the
    /// call, or if `is_seen` says that the kernel cannot tell one size from another.
    pub fn of_driver(
        &self,
        call: &Call,
        candidate: &Candidate,
        is_seen: impl FnOnce() -> Result<bool, Unsupported>,
    ) -> Result<Option<[u64; 3]>, Unsupported> {
        if call.word("local_work_size") != Some(0) {
            return Ok(None);
        }
        let required = launch_rules::required_group(candidate.kernel.handle(), candidate.device.handle());
        let Ok(Some(range)) = launch_rules::check_with(call, required) else { return Ok(None) };
        if required.is_none() && !is_seen()? {
            return Ok(None);
        }
        let (queue, kernel, dimensions) =
            (candidate.queue.handle(), candidate.kernel.handle(), range.dimensions as usize);
        if required.is_none()
            && let Some(device) = candidate.device.info()
            && let Some(size) =
                driver::suggested_local_size(&device, queue, kernel, dimensions, range.offset, range.global)
        {
            return Ok(Some(size));
        }
        let may_be_uneven = launch_rules::may_be_uneven(candidate.kernel, candidate.device);
        let conditions = Conditions { device: candidate.device.id(), required, may_be_uneven };
        let chosen = self.ask_probe(candidate, conditions, &range).map_err(|failure| {
            Unsupported::new(format!("the driver did not tell which local size it would choose ({failure})"))
        })?;
        // The application's kernel may have a lower limit than the probe.
        Ok(chosen.filter(|size| launch_rules::check_with(call, Some(*size)).is_ok()))
    }

    /// Launches a kernel that only tells its local size, over the same range.
    fn ask_probe(
        &self,
        candidate: &Candidate,
        conditions: Conditions,
        range: &NdRange,
    ) -> Result<Option<[u64; 3]>, Failure> {
        let question = (conditions, range.dimensions, range.global);
        if let Some(answer) = self.answers.lock().get(&question) {
            return Ok(*answer);
        }
        let global = range.global.map(|size| size as usize);
        let outcome = self.probe(candidate, conditions)?.run(
            &global[..range.dimensions as usize],
            None,
            size_of::<[u32; 3]>(),
        );
        let answer = match outcome {
            Ok(bytes) => Some(bytemuck::pod_read_unaligned::<[u32; 3]>(&bytes).map(u64::from)),
            // Before OpenCL 3.0, a kernel's required size had to be stated again in the call.
            Err(Failure::Code(code)) if conditions.required.is_some() && !driver::is_shortage(code) => None,
            Err(failure) => return Err(failure),
        };
        let mut answers = self.answers.lock();
        if answers.len() == MOST_ANSWERS {
            answers.clear();
        }
        Ok(*answers.entry(question).or_insert(answer))
    }

    fn probe(&self, candidate: &Candidate, conditions: Conditions) -> Result<Arc<Probe>, Failure> {
        if let Some(probe) = self.probes.lock().get(&conditions) {
            return Ok(probe.clone());
        }
        let attribute = |size| format!("__attribute__((reqd_work_group_size({})))", joined(size, ", "));
        let source = format!(
            "{} kernel void probe(global uint *size) {{
            if ((get_global_id(0) | get_global_id(1) | get_global_id(2)) == 0)
                for (uint axis = 0; axis < 3; axis++)
                    size[axis] = get_local_size(axis);
        }}",
            conditions.required.map(attribute).unwrap_or_default()
        );
        let options = match candidate.device.info().filter(|_| conditions.may_be_uneven) {
            Some(device) if device.c_version >= 300 => "-cl-std=CL3.0",
            Some(_) => "-cl-std=CL2.0",
            None => "",
        };
        let new = Arc::new(Probe::build(candidate.device.handle(), &source, options.as_bytes())?);
        Ok(self.probes.lock().entry(conditions).or_insert_with(|| new.clone()).clone())
    }
}
