//! Runs kernels through the engine's API, with no OpenCL driver.
//!
//! `CLGDB_CLANG` chooses the clang, as it does for clgdb itself.
#![allow(dead_code)]

use std::cell::RefCell;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Once};

use bytemuck::Pod;
use clgdb_kernel_abi::Unsupported;
use clgdb_model::finding::{Checks, Finding, Group, Kind};
use clgdb_model::launch::{Address, Argument, NdRange};
use clgdb_model::object::{ObjectId, ObjectKind};
use clgdb_model::program::{Access, Device, ProgramSource, SourceMap, Unit};
use clgdb_runtime::{Aborted, Config, Fault, Host, Initialized, Kernel, Launch, Program, Region};

pub const FILE: &str = "/src/kernel.cl";

pub fn all_checks() -> Checks {
    Checks::of_group(Group::Kernel)
}

pub fn config() -> Config {
    Config {
        compiler: clgdb_compiler::Config {
            clang: std::env::var_os("CLGDB_CLANG").map(Into::into),
            cache_folder: Some(concat!(env!("CARGO_TARGET_TMPDIR"), "/engine-cache").into()),
            ..Default::default()
        },
        threads: 3,
        ..Config::default()
    }
}

pub fn device() -> Device {
    let words = |text: &str| text.split_whitespace().map(String::from).collect();
    Device {
        name: "test device".into(),
        version: 300,
        c_version: 300,
        image_support: true,
        extensions: words(
            "cl_khr_fp64 cl_khr_subgroups cl_khr_subgroup_shuffle cl_khr_int64_base_atomics cl_khr_byte_addressable_store cl_vendor_magic \
             cl_khr_global_int32_base_atomics cl_khr_local_int32_base_atomics",
        ),
        features: words(
            "__opencl_c_fp64 __opencl_c_images __opencl_c_generic_address_space __opencl_c_subgroups",
        ),
        ..Device::default()
    }
}

pub fn unit(text: &str, options: &str) -> Unit {
    Unit {
        text: text.into(),
        map: SourceMap::whole_file(FILE),
        options: options.into(),
        working_directory: "/".into(),
        ..Unit::default()
    }
}

pub fn program_of(units: Vec<Unit>) -> Program {
    program_on(device(), units)
}

pub fn program_on(device: Device, units: Vec<Unit>) -> Program {
    static CONFIGURED: Once = Once::new();
    CONFIGURED.call_once(|| config().install());
    Program::new(ProgramSource { units, device })
}

pub fn program(text: &str, options: &str) -> Program {
    program_of(vec![unit(text, options)])
}

/// Numbers that depend on the seed alone.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 += 1 << 32;
        xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes()) as usize % limit
    }
}

/// Memory that lasts from one launch to the next.
pub struct Buffer {
    words: RefCell<Vec<u128>>,
    size: usize,
    pub access: Access,
    pub initialized: Arc<Initialized>,
}

impl Buffer {
    /// Nothing has written it.
    pub fn new(size: usize) -> Buffer {
        let initialized = Arc::new(Initialized::none(size as u64));
        Buffer { words: vec![0; size.div_ceil(16)].into(), size, access: Access::ReadWrite, initialized }
    }

    pub fn of<T: Pod>(values: impl IntoIterator<Item = T>) -> Buffer {
        let values: Vec<T> = values.into_iter().collect();
        let buffer = Buffer::new(size_of_val(&values[..]));
        bytemuck::cast_slice_mut::<_, u8>(&mut buffer.words.borrow_mut())[..buffer.size]
            .copy_from_slice(bytemuck::cast_slice(&values));
        buffer.initialized.mark(0..buffer.size as u64);
        buffer
    }

    pub fn read<T: Pod>(&self) -> Vec<T> {
        bytemuck::cast_slice(&bytemuck::cast_slice::<_, u8>(&self.words.borrow())[..self.size]).to_vec()
    }

    /// For a test that changes the buffer while a kernel runs.
    pub fn word(&self, index: usize) -> &AtomicU32 {
        assert!(4 * index < self.size);
        // SAFETY: the word is the buffer's, which never moves.
        unsafe { AtomicU32::from_ptr((self.address() as *mut u32).add(index)) }
    }

    pub fn address(&self) -> usize {
        self.words.borrow_mut().as_mut_ptr() as usize
    }
}

/// A launch in the making.
pub struct Call<'a> {
    program: &'a Program,
    kernel: &'a str,
    pub launch: Launch,
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    pub output: String,
    pub aborted: Option<Aborted>,
}

pub fn call<'a>(program: &'a Program, kernel: &'a str, global: &[u64], local: &[u64]) -> Call<'a> {
    let padded = |sizes: &[u64]| std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1));
    let range = NdRange {
        dimensions: global.len() as u32,
        offset: [0; 3],
        global: padded(global),
        local: padded(local),
    };
    Call {
        program,
        kernel,
        launch: Launch {
            number: 1,
            range,
            sub_group_size: 4,
            arguments: Vec::new(),
            regions: Vec::new(),
            reaches_host_memory: false,
            trial: None,
        },
    }
}

impl<'a> Call<'a> {
    pub fn argument(mut self, argument: Argument) -> Self {
        self.launch.arguments.push(argument);
        self
    }

    pub fn value<T: Pod>(self, value: T) -> Self {
        self.argument(Argument::Value(bytemuck::bytes_of(&value).to_vec()))
    }

    /// Memory that no argument names. Objects are numbered in the order in which they are added.
    pub fn region(mut self, buffer: &'a Buffer, bytes: std::ops::Range<usize>) -> Self {
        self.launch.regions.push(Region {
            object: ObjectId { kind: ObjectKind::Buffer, number: self.launch.regions.len() as u64 + 1 },
            address: buffer.address() + bytes.start,
            size: bytes.len() as u64,
            access: buffer.access,
            initialized: Some(buffer.initialized.clone()),
            root_offset: bytes.start as u64,
            is_shared: false,
            pager: None,
        });
        self
    }

    pub fn sub_buffer(self, buffer: &'a Buffer, bytes: std::ops::Range<usize>) -> Self {
        let region = self.launch.regions.len();
        self.region(buffer, bytes).argument(Argument::Pointer(Address { region, offset: 0 }))
    }

    pub fn buffer(self, buffer: &'a Buffer) -> Self {
        self.sub_buffer(buffer, 0..buffer.size)
    }

    pub fn try_run(&self, checks: Checks) -> Result<Outcome, Unsupported> {
        self.try_run_with(checks, &|| {})
    }

    /// Calls `on_fault` whenever the engine reports one.
    pub fn try_run_with(&self, checks: Checks, on_fault: &dyn Fn()) -> Result<Outcome, Unsupported> {
        let kernel = self.program.kernel(self.kernel, checks)?;
        kernel.admit(&self.launch, self.launch.regions.iter().map(|region| region.size).sum())?;
        Ok(self.run_on(&kernel, on_fault))
    }

    /// For a kernel that has admitted the launch.
    pub fn run_on(&self, kernel: &Kernel, on_fault: &dyn Fn()) -> Outcome {
        let host = Collector(RefCell::default(), on_fault);
        // SAFETY: the call borrows its buffers.
        let aborted = unsafe { kernel.run(&self.launch, &host) }.err();
        Outcome { aborted, ..host.0.take() }
    }

    /// Runs to the end.
    pub fn run(&self, checks: Checks) -> Outcome {
        let outcome = self.try_run(checks).unwrap();
        assert_eq!(outcome.aborted, None);
        outcome
    }

    /// Runs to the end with no finding.
    pub fn run_clean(&self, checks: Checks) -> String {
        let outcome = self.run(checks);
        assert_eq!(outcome.findings, []);
        outcome.output
    }
}

impl Outcome {
    /// The one finding.
    pub fn only(&self, kind: Kind) -> &Finding {
        assert_eq!(
            self.findings.iter().map(|finding| finding.kind).collect::<Vec<_>>(),
            [kind],
            "{:#?}",
            self.findings
        );
        &self.findings[0]
    }
}

struct Collector<'a>(RefCell<Outcome>, &'a dyn Fn());

impl Host for Collector<'_> {
    fn fault(&self, fault: Fault) {
        self.1();
        let (findings, new) = (&mut self.0.borrow_mut().findings, fault.finding);
        match findings.iter_mut().find(|old| Finding { count: old.count, ..new.clone() } == **old) {
            Some(old) => old.count += new.count,
            None => findings.push(new),
        }
    }

    fn print(&self, text: &[u8]) {
        self.0.borrow_mut().output += &String::from_utf8_lossy(text);
    }

    fn progress(&self, _: u64, _: u64) {}
}
