//! Runs a kernel on the engine, with slices for buffers.

use std::cell::RefCell;

use bytemuck::Pod;
use clgdb_model::finding::{Checks, Finding, Group, Kind};
use clgdb_model::launch::{Address, Argument, ImageLayout, NdRange};
use clgdb_model::object::{ObjectId, ObjectKind};
use clgdb_model::program::{Access, Device, ProgramSource, SourceMap, Unit};
use clgdb_runtime::{Fault, Host, Launch, Program, Region};

pub const SUB_GROUP_SIZE: u32 = 4;

const EXTENSIONS: &str = "cl_khr_fp16 cl_khr_fp64 cl_khr_subgroups cl_khr_3d_image_writes cl_khr_depth_images
    cl_khr_int64_base_atomics cl_khr_int64_extended_atomics cl_khr_subgroup_shuffle cl_khr_extended_bit_ops
    cl_khr_subgroup_shuffle_relative cl_intel_subgroups cl_amd_media_ops cl_amd_media_ops2";

fn device() -> Device {
    Device {
        version: 200,
        c_version: 200,
        extensions: EXTENSIONS.split_whitespace().map(String::from).collect(),
        image_support: true,
        address_bits: 64,
        max_work_group_size: 1024,
        max_work_item_sizes: [1024; 3],
        local_memory_size: 1 << 16,
        max_allocation_size: 1 << 30,
        base_address_alignment: 128,
        non_uniform_groups: true,
        ..Device::default()
    }
}

/// Aligned for any vector, as a device's buffers are.
#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(C, align(128))]
struct Block([u8; 128]);

/// A launch of the kernel `test`, with every check on unless it is `unchecked`.
pub struct Test {
    source: String,
    options: &'static str,
    checks: Checks,
    range: NdRange,
    arguments: Vec<Argument>,
    memory: Vec<(Vec<Block>, usize)>,
}

impl Test {
    pub fn new(source: &str) -> Test {
        Test {
            source: format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}"),
            options: "-cl-std=CL1.2",
            checks: Checks::of_group(Group::Kernel),
            range: NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: [1; 3] },
            arguments: Vec::new(),
            memory: Vec::new(),
        }
    }

    pub fn options(self, options: &'static str) -> Test {
        Test { options, ..self }
    }

    pub fn unchecked(self) -> Test {
        Test { checks: Checks::NONE, ..self }
    }

    pub fn items(mut self, global: usize, local: usize) -> Test {
        (self.range.global[0], self.range.local[0]) = (global as u64, local as u64);
        self
    }

    pub fn argument(mut self, argument: Argument) -> Test {
        self.arguments.push(argument);
        self
    }

    fn add_memory<T: Pod>(&mut self, contents: &[T]) -> usize {
        self.memory.push((bytemuck::pod_collect_to_vec(contents), size_of_val(contents)));
        self.memory.len() - 1
    }

    pub fn buffer<T: Pod>(mut self, contents: &[T]) -> Test {
        let region = self.add_memory(contents);
        self.argument(Argument::Pointer(Address { region, offset: 0 }))
    }

    pub fn image<T: Pod>(mut self, layout: ImageLayout, contents: &[T]) -> Test {
        let region = self.add_memory(contents);
        self.argument(Argument::Image { region, layout })
    }

    fn regions(&mut self) -> Vec<Region> {
        let is_image = |index| {
            self.arguments
                .iter()
                .any(|found| matches!(found, Argument::Image { region, .. } if *region == index))
        };
        let region = |(index, (blocks, size)): (usize, &mut (Vec<Block>, usize))| Region {
            object: ObjectId {
                kind: if is_image(index) { ObjectKind::Image } else { ObjectKind::Buffer },
                number: index as u64 + 1,
            },
            address: blocks.as_mut_ptr() as usize,
            size: *size as u64,
            access: Access::ReadWrite,
            initialized: None,
            root_offset: 0,
            is_shared: false,
            pager: None,
        };
        self.memory.iter_mut().enumerate().map(region).collect()
    }

    /// Runs a launch that may have findings.
    pub fn observe(mut self) -> Outcome {
        let regions = self.regions();
        let (text, options) = (self.source, self.options.into());
        let unit = Unit { text, options, map: SourceMap::whole_file("/test.cl"), ..Unit::default() };
        let program = Program::new(ProgramSource { units: vec![unit], device: device() });
        let (range, arguments) = (self.range, self.arguments);
        let launch = Launch {
            number: 1,
            range,
            sub_group_size: SUB_GROUP_SIZE,
            arguments,
            regions,
            reaches_host_memory: false,
            trial: None,
        };
        let host = Listener::default();
        // SAFETY: the regions are `self.memory`, which lives on.
        unsafe { program.kernel("test", self.checks).unwrap().run(&launch, &host) }.unwrap();
        let printed = String::from_utf8(host.printed.take()).unwrap();
        Outcome { findings: host.findings.take(), printed, memory: self.memory }
    }

    /// Runs a correct launch.
    pub fn run(self) -> Outcome {
        let outcome = self.observe();
        assert!(outcome.findings.is_empty(), "{:#?}", outcome.findings);
        outcome
    }
}

pub struct Outcome {
    pub findings: Vec<Finding>,
    pub printed: String,
    memory: Vec<(Vec<Block>, usize)>,
}

impl Outcome {
    /// The contents of a buffer or an image, counted in the order in which they were given.
    pub fn contents<T: Pod>(&self, index: usize) -> &[T] {
        let (blocks, size) = &self.memory[index];
        &bytemuck::cast_slice(blocks)[..size / size_of::<T>()]
    }

    /// Each finding's kind and line in the test's source.
    pub fn faults(&self) -> Vec<(Kind, u32)> {
        let line = |finding: &Finding| finding.location.as_ref().unwrap().line - 1;
        let mut faults: Vec<_> = self.findings.iter().map(|finding| (finding.kind, line(finding))).collect();
        faults.sort_by_key(|&(_, line)| line);
        faults
    }
}

#[derive(Default)]
struct Listener {
    findings: RefCell<Vec<Finding>>,
    printed: RefCell<Vec<u8>>,
}

impl Host for Listener {
    fn fault(&self, fault: Fault) {
        self.findings.borrow_mut().push(fault.finding);
    }

    fn print(&self, text: &[u8]) {
        self.printed.borrow_mut().extend(text);
    }

    fn progress(&self, _groups_done: u64, _groups: u64) {}
}
