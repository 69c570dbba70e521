//! Program objects.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Args, Handle, Ptr, PtrMut, source_strings};
use clgdb_model::object::ObjectKind;
use clgdb_model::program::{Unit, source_bytes, source_text};
use clgdb_model::spirv::{self, Spirv};
use clgdb_model::text::joined;
use opencl_sys as cl;
use parking_lot::Mutex;

use crate::build::{self, Binary, Failure};
use crate::context::Context;
use crate::device;
use crate::handles::{self, Identity};
use crate::platform::tell;
use crate::reply::{Refusal, Reply, answer, one, require, text, unknown_query};

pub struct Program {
    pub identity: Identity,
    pub context: Arc<Context>,
    origin: Origin,
    state: Mutex<State>,
    /// How many kernel objects it has.
    pub kernels: AtomicUsize,
}

enum Origin {
    Source(String),
    /// With the size of each specialisation constant.
    Il(Mutex<Spirv>, BTreeMap<u32, usize>),
    Binary,
    Link,
}

#[derive(Clone)]
struct State {
    status: i32,
    options: Vec<u8>,
    log: String,
    binary: Option<Arc<Binary>>,
    executable: Option<Arc<clgdb_runtime::Program>>,
}

/// The codes of a call that builds, for bad options and for a bad program.
struct Codes(i32, i32);

impl Program {
    fn new(context: Arc<Context>, origin: Origin, binary: Option<Binary>) -> Arc<Program> {
        let (options, log) = Default::default();
        let state =
            State { status: cl::CL_BUILD_NONE, options, log, binary: binary.map(Arc::new), executable: None };
        handles::create(ObjectKind::Program, context.handle(), |identity| Program {
            identity,
            context,
            origin,
            state: state.into(),
            kernels: 0.into(),
        })
    }

    pub fn with_source(
        context: Arc<Context>,
        count: usize,
        strings: Ptr<usize>,
        lengths: Ptr<usize>,
    ) -> Reply {
        require(
            count > 0 && !strings.is_null() && strings.items(count).all(|it| it != 0),
            cl::CL_INVALID_VALUE,
        )?;
        let source = source_text(&source_strings(count, strings, lengths).concat());
        Ok(handles::retain(Program::new(context, Origin::Source(source), None).identity.handle))
    }

    pub fn with_binary(
        context: Arc<Context>,
        lengths: Ptr<usize>,
        binaries: Ptr<usize>,
        status: PtrMut<i32>,
    ) -> Reply {
        let bytes = binaries.pointers(1).zip(lengths.get()).find_map(|(start, length)| start.bytes(length));
        let binary = bytes.filter(|bytes| !bytes.is_empty()).ok_or(cl::CL_INVALID_VALUE);
        let binary = binary.and_then(|bytes| Binary::parse(bytes).ok_or(cl::CL_INVALID_BINARY));
        status.set(*binary.as_ref().err().unwrap_or(&cl::CL_SUCCESS));
        Ok(handles::retain(Program::new(context, Origin::Binary, Some(binary?)).identity.handle))
    }

    pub fn with_il(context: Arc<Context>, il: Option<&[u8]>) -> Reply {
        require(!device::spirv_versions().is_empty(), cl::CL_INVALID_OPERATION)?;
        let bytes =
            il.filter(|it| it.starts_with(&spirv::MAGIC.to_le_bytes())).ok_or(cl::CL_INVALID_VALUE)?;
        let sizes = clgdb_compiler::translator::constant_sizes(bytes).map_err(|failure| {
            tell(&format!("the virtual device cannot take a program: {failure}"));
            cl::CL_INVALID_VALUE
        })?;
        let origin = Origin::Il(Spirv { bytes: bytes.into(), ..Spirv::default() }.into(), sizes);
        Ok(handles::retain(Program::new(context, origin, None).identity.handle))
    }

    /// For `clSetProgramSpecializationConstant`.
    pub fn specialise(&self, id: u32, value: Option<&[u8]>) -> Reply {
        let Origin::Il(spirv, sizes) = &self.origin else { return Err(cl::CL_INVALID_PROGRAM.into()) };
        let size = sizes.get(&id).ok_or(cl::CL_INVALID_SPEC_ID)?;
        let value = value.filter(|value| value.len() == *size).ok_or(cl::CL_INVALID_VALUE)?;
        spirv.lock().constants.insert(id, value.into());
        Ok(0)
    }

    /// Nothing for a binary, or for a link's result.
    fn own_unit(&self, options: &str, headers: BTreeMap<String, String>) -> Option<Unit> {
        match &self.origin {
            Origin::Source(text) => Some(build::unit(text.clone(), options, headers)),
            Origin::Il(spirv, _) => Some(Unit {
                spirv: Some(spirv.lock().clone().into()),
                options: options.into(),
                ..Unit::default()
            }),
            _ => None,
        }
    }

    /// For `clBuildProgram`.
    pub fn build(&self, args: &Args, options: Ptr<u8>) -> Reply {
        let codes = Codes(cl::CL_INVALID_BUILD_OPTIONS, cl::CL_BUILD_PROGRAM_FAILURE);
        require(!matches!(self.origin, Origin::Link), cl::CL_INVALID_OPERATION)?;
        let given = self.state.lock().binary.clone();
        self.make(args, options, codes, |options| {
            let units = match self.own_unit(options, BTreeMap::new()) {
                Some(own) => vec![own],
                None => given.map(|binary| binary.units.clone()).unwrap_or_default(),
            };
            Binary::new(cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE, units)
        })
    }

    /// For `clCompileProgram`.
    pub fn compile(
        &self,
        args: &Args,
        options: Ptr<u8>,
        count: usize,
        inputs: Ptr<Handle>,
        names: Ptr<usize>,
    ) -> Reply {
        require(names.is_null() == (count == 0), cl::CL_INVALID_VALUE)?;
        require(matches!(self.origin, Origin::Source(_) | Origin::Il(..)), cl::CL_INVALID_OPERATION)?;
        let mut headers = BTreeMap::new();
        for (input, name) in
            inputs.items(count).filter_map(handles::find::<Program>).zip(names.pointers(count))
        {
            let Origin::Source(header) = &input.origin else { return Err(cl::CL_INVALID_OPERATION.into()) };
            headers
                .entry(source_text(name.c_string().ok_or(cl::CL_INVALID_VALUE)?))
                .or_insert_with(|| header.clone());
        }
        let codes = Codes(cl::CL_INVALID_COMPILER_OPTIONS, cl::CL_COMPILE_PROGRAM_FAILURE);
        self.make(args, options, codes, |options| {
            Binary::new(
                cl::CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                self.own_unit(options, headers).into_iter().collect(),
            )
        })
    }

    /// For `clLinkProgram`. A link that fails still gives a program, for its log.
    pub fn link(
        context: Arc<Context>,
        args: &Args,
        options: Ptr<u8>,
        inputs: impl Iterator<Item = Handle>,
    ) -> (Handle, Reply) {
        let part = |input: Arc<Program>| {
            let state = input.state.lock();
            state.binary.clone().filter(|binary| binary.binary_type != cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
        };
        let Some(parts) = inputs.filter_map(handles::find).map(part).collect::<Option<Vec<_>>>() else {
            return (Handle::NULL, Err(cl::CL_INVALID_OPERATION.into()));
        };
        let program = Program::new(context, Origin::Link, None);
        let codes = Codes(cl::CL_INVALID_LINKER_OPTIONS, cl::CL_LINK_PROGRAM_FAILURE);
        let reply = program.make(args, options, codes, |options| {
            let binary_type = match options.contains("-create-library") {
                true => cl::CL_PROGRAM_BINARY_TYPE_LIBRARY,
                false => cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
            };
            Binary::new(binary_type, parts.iter().flat_map(|part| part.units.clone()).collect())
        });
        match reply {
            Err(Refusal { code: cl::CL_INVALID_LINKER_OPTIONS, .. }) => (Handle::NULL, reply),
            _ => (Handle(handles::retain(program.identity.handle)), reply),
        }
    }

    fn make(
        &self,
        args: &Args,
        options: Ptr<u8>,
        codes: Codes,
        binary: impl FnOnce(&str) -> Binary,
    ) -> Reply {
        let mut state = self.state.lock();
        require(
            state.status != cl::CL_BUILD_IN_PROGRESS && self.kernels.load(Relaxed) == 0,
            cl::CL_INVALID_OPERATION,
        )?;
        (state.status, state.options) =
            (cl::CL_BUILD_IN_PROGRESS, options.c_string().unwrap_or_default().into());
        let options = source_text(&state.options);
        drop(state);
        let load = || {
            let binary = binary(&options);
            binary.load().map(|loaded| (binary, loaded))
        };
        let outcome: Result<_, (i32, Failure)> =
            build::check_options(&options, matches!(self.origin, Origin::Link))
                .map_err(|log| (codes.0, log))
                .and_then(|()| load().map_err(|log| (codes.1, log)));
        let mut state = self.state.lock();
        let (status, log, binary, executable, code) = match outcome {
            Ok((binary, loaded)) => {
                let executable =
                    (binary.binary_type == cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE).then_some(loaded);
                (cl::CL_BUILD_SUCCESS, String::new(), Some(binary.into()), executable, cl::CL_SUCCESS)
            }
            Err((code, log)) => (
                cl::CL_BUILD_ERROR,
                log,
                state.binary.take_if(|_| matches!(self.origin, Origin::Binary)),
                None,
                code,
            ),
        };
        *state = State { status, log, binary, executable, options: std::mem::take(&mut state.options) };
        drop(state);
        if let Some(function @ 1..) = args.word("pfn_notify").filter(|_| code != codes.0) {
            // SAFETY: the application gave it as a build's callback.
            let notify = unsafe { std::mem::transmute::<usize, extern "C" fn(Handle, usize)>(function) };
            notify(self.identity.handle, args.word("user_data").unwrap_or(0));
        }
        require(code == cl::CL_SUCCESS, code).map(|()| 0)
    }

    pub fn executable(&self) -> Result<Arc<clgdb_runtime::Program>, Refusal> {
        Ok(self.state.lock().executable.clone().ok_or(cl::CL_INVALID_PROGRAM_EXECUTABLE)?)
    }

    pub fn describes_parameters(&self) -> bool {
        let is_asked =
            |binary: &Binary| binary.units.iter().all(|it| it.options.contains("-cl-kernel-arg-info"));
        !matches!(self.origin, Origin::Binary) && self.state.lock().binary.as_deref().is_some_and(is_asked)
    }

    pub fn kernel_names(&self) -> Result<Vec<String>, Refusal> {
        let executable = self.executable()?;
        let front_end = executable.front_end().map_err(|_| cl::CL_INVALID_PROGRAM_EXECUTABLE)?;
        let details =
            front_end.interface.kernels.iter().filter_map(|it| front_end.linkage.kernels.get(&it.name));
        Ok(details.map(|kernel| kernel.symbol.clone()).collect())
    }

    pub fn info(&self, args: &Args, output: PtrMut<u8>) -> Reply {
        let binary = || self.state.lock().binary.clone().map(|binary| binary.bytes()).unwrap_or_default();
        answer(args, |query| {
            Ok(match query {
                cl::CL_PROGRAM_REFERENCE_COUNT => one(self.identity.references()),
                cl::CL_PROGRAM_CONTEXT => one(self.context.handle()),
                cl::CL_PROGRAM_NUM_DEVICES => one(1u32),
                cl::CL_PROGRAM_DEVICES => one(device::handle()),
                cl::CL_PROGRAM_SOURCE => {
                    text(if let Origin::Source(it) = &self.origin { source_bytes(it) } else { Vec::new() })
                }
                cl::CL_PROGRAM_IL => match &self.origin {
                    Origin::Il(spirv, _) => spirv.lock().bytes.clone(),
                    _ => Vec::new(),
                },
                cl::CL_PROGRAM_BINARY_SIZES => one(binary().len()),
                cl::CL_PROGRAM_BINARIES => {
                    // The answer is the application's own pointer, and the binary goes where that leads.
                    let has_room = args.word("param_value_size") >= Some(size_of::<usize>());
                    let place =
                        has_room.then(|| output.cast::<PtrMut<u8>>().get()).flatten().unwrap_or(PtrMut::NULL);
                    binary().into_iter().enumerate().for_each(|(at, byte)| place.nth(at).set(byte));
                    one(clgdb_api::Word::word(place))
                }
                cl::CL_PROGRAM_NUM_KERNELS => one(self.kernel_names()?.len()),
                cl::CL_PROGRAM_KERNEL_NAMES => text(joined(self.kernel_names()?, ";")),
                cl::CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | cl::CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
                    one(0u32)
                }
                _ => return unknown_query(),
            })
        })
    }

    pub fn build_info(&self, args: &Args) -> Reply {
        let State { status, options, log, binary, executable } = self.state.lock().clone();
        answer(args, |query| {
            Ok(match query {
                cl::CL_PROGRAM_BUILD_STATUS => one(status),
                cl::CL_PROGRAM_BUILD_OPTIONS => text(options),
                cl::CL_PROGRAM_BUILD_LOG => text(log),
                cl::CL_PROGRAM_BINARY_TYPE => {
                    one(binary.map_or(cl::CL_PROGRAM_BINARY_TYPE_NONE, |it| it.binary_type))
                }
                cl::CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => one(executable
                    .and_then(|it| Some(it.front_end().ok()?.linkage.variable_bytes))
                    .unwrap_or(0)),
                _ => return unknown_query(),
            })
        })
    }
}
