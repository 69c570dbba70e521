//! The application's own launch, kept so that the device can run it during a pause.

use std::sync::Arc;

use clgdb_api::{Args, Handle, Ptr, PtrMut};
use clgdb_driver::{self as driver, Owned};
use clgdb_model::launch::NdRange;
use clgdb_model::object::ObjectKind;
use clgdb_model::shared::ArgumentState;
use clgdb_objects::kinds::argument::Argument;
use clgdb_objects::kinds::indirect::IndirectPointers;
use clgdb_objects::kinds::program::build::Build;
use clgdb_objects::{Call, Kernel, Object, Program, Typed, Weak};

use crate::kernel_copy;

pub struct NativeLaunch {
    original: Weak<Kernel>,
    name: &'static str,
    program: Owned,
    /// That of the program, in which `cl reload` may have put a substitute.
    build: Option<Arc<Build>>,
    arguments: Vec<Argument>,
    indirect: IndirectPointers,
    range: NdRange,
    /// Whether the call gave these. The driver makes its own choice of a local size.
    has_offset: bool,
    has_local_size: bool,
    /// The kernel, which keeps its program from being built again, and the objects among its arguments.
    _references: Vec<Owned>,
}

impl NativeLaunch {
    pub fn of(call: &Call, kernel: Kernel, range: NdRange) -> Result<NativeLaunch, i32> {
        const GONE: i32 = opencl_sys::CL_INVALID_KERNEL;
        let given = kernel.state().map(|state| (state.arguments.clone(), state.indirect_pointers.clone()));
        let (arguments, indirect) = given.ok_or(GONE)?;
        let objects = arguments.iter().filter(|argument| argument.state == ArgumentState::Object);
        let objects = objects.filter_map(|argument| argument.object?.alive()).chain([*kernel]);
        Ok(NativeLaunch {
            original: kernel.weak(),
            name: kernel.name(),
            program: retain(*kernel.program().ok_or(GONE)?)?,
            build: kernel.program().and_then(Program::latest_build),
            _references: objects.map(retain).collect::<Result<_, _>>()?,
            arguments,
            indirect,
            range,
            has_offset: call.word("global_work_offset").is_some_and(|offset| offset != 0),
            has_local_size: call.word("local_work_size") != Some(0),
        })
    }

    /// Runs it to its end. Once its call has returned, the application's kernel object is no longer the library's to use.
    pub fn run(&self, queue: Handle, is_late: bool) -> Result<(), i32> {
        let substitute = self.build.as_ref().and_then(|build| build.substitute.as_ref());
        let launch = |kernel| launch(queue, kernel, self.range, self.has_offset, self.has_local_size);
        match self
            .original
            .alive()
            .filter(|kernel| !is_late && substitute.is_none() && self.is_set_on(*kernel))
        {
            Some(kernel) => launch(kernel.handle()),
            None => launch(
                kernel_copy::make(
                    substitute.unwrap_or(&self.program).handle(),
                    self.name,
                    &self.arguments,
                    &self.indirect,
                )?
                .handle(),
            ),
        }
    }

    /// Another thread may have set the arguments anew, and those have not been checked.
    fn is_set_on(&self, kernel: Kernel) -> bool {
        kernel.state().is_some_and(|state| {
            state.arguments.iter().zip(&self.arguments).all(|(now, then)| now.is_same(then))
        })
    }
}

/// Runs a kernel to its end.
pub fn launch(
    queue: Handle,
    kernel: Handle,
    range: NdRange,
    has_offset: bool,
    has_local_size: bool,
) -> Result<(), i32> {
    let NdRange { dimensions, offset, global, local } = range;
    let [offset, global, local] = [offset, global, local].map(|sizes| sizes.map(|size| size as usize));
    let args = Args::clEnqueueNDRangeKernel {
        queue,
        kernel,
        work_dim: dimensions as usize,
        global_work_offset: if has_offset { offset[..].into() } else { Ptr::NULL },
        global_work_size: global[..].into(),
        local_work_size: if has_local_size { local[..].into() } else { Ptr::NULL },
        num_events: 0,
        wait_list: Ptr::NULL,
        event: PtrMut::NULL,
    };
    let launched = driver::insist(|| driver::enqueue(args))?;
    driver::wait(&[launched.handle()])
}

fn retain(object: Object) -> Result<Owned, i32> {
    let (kind, handle) = (object.kind(), object.handle());
    let args = match kind {
        ObjectKind::Kernel => Args::clRetainKernel { kernel: handle },
        ObjectKind::Program => Args::clRetainProgram { program: handle },
        ObjectKind::Sampler => Args::clRetainSampler { sampler: handle },
        _ => Args::clRetainMemObject { memobj: handle },
    };
    driver::run_insisting(args).map(|()| Owned::new(kind, handle))
}
