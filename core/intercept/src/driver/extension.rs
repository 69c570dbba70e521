//! Extension functions, which have no slot in the loader's table and differ from platform to platform.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use clgdb_api::{Args, Entry, Handle, Ptr};
use clgdb_model::object::ObjectKind;
use opencl_sys as cl;
use parking_lot::Mutex;

use super::query::{self, NameVersion};
use crate::entry::loader;
use crate::registry::{self, Object};

/// From this version of `cl_khr_command_buffer`, every command has `properties`, and not only a launch.
const COMMANDS_HAVE_PROPERTIES: u32 = cl::make_version(0, 9, 5);
/// The place of that parameter.
const PROPERTIES: usize = 2;

pub struct Platform {
    handle: Handle,
    functions: [OnceLock<usize>; Entry::COUNT],
    extensions: OnceLock<Vec<NameVersion>>,
}

/// For each function, the platform that the application last asked for it.
static LAST_ASKED: [AtomicUsize; Entry::COUNT] = [const { AtomicUsize::new(0) }; Entry::COUNT];

pub fn note_lookup(entry: Entry, platform: Handle) {
    LAST_ASKED[entry as usize].store(platform.0, Relaxed);
}

impl Platform {
    fn with_handle(handle: Handle) -> &'static Platform {
        static ALL: Mutex<Vec<&'static Platform>> = Mutex::new(Vec::new());
        let mut all = ALL.lock();
        all.iter().copied().find(|platform| platform.handle == handle).unwrap_or_else(|| {
            let functions = [const { OnceLock::new() }; Entry::COUNT];
            let platform = Box::leak(Box::new(Platform { handle, functions, extensions: OnceLock::new() }));
            all.push(platform);
            platform
        })
    }

    pub fn of(object: &'static Object) -> Option<&'static Platform> {
        let context = if object.kind() == ObjectKind::Context { object } else { object.context()? };
        let device = *context.context_state()?.first()?;
        let platform = std::iter::successors(device.keeper(), |object| object.keeper()).last()?;
        Some(Platform::with_handle(platform.handle()))
    }

    /// A call with a bad handle goes to the platform whose function the application has, to be refused there.
    fn called_by(args: &Args) -> &'static Platform {
        let handle = match *args {
            Args::clCreateCommandBufferKHR { num_queues, queues, .. } => queues.items(num_queues).next(),
            Args::clEnqueueCommandBufferKHR { command_buffer, .. } => Some(command_buffer),
            _ => Some(Handle(args.words()[0])),
        };
        (handle.and_then(registry::find).and_then(Platform::of))
            .unwrap_or_else(|| Platform::with_handle(Handle(LAST_ASKED[args.entry() as usize].load(Relaxed))))
    }

    fn function(&self, entry: Entry) -> Option<usize> {
        let known = &self.functions[entry as usize];
        let address = known.get().copied().unwrap_or_else(|| {
            let name = [entry.name().as_bytes(), b"\0"].concat();
            let (platform, func_name) = (self.handle, name[..].into());
            let address = super::call(&match platform.is_null() {
                true => Args::clGetExtensionFunctionAddress { func_name },
                false => Args::clGetExtensionFunctionAddressForPlatform { platform, func_name },
            });
            *known.get_or_init(|| address)
        });
        (address != 0).then_some(address)
    }

    /// The version of an extension that the platform's devices have.
    pub fn version_of(&self, extension: &str) -> Option<u32> {
        let extensions = self.extensions.get().unwrap_or_else(|| {
            let devices = query::devices(self.handle, cl::CL_DEVICE_TYPE_ALL).into_iter();
            let of_device =
                |device| query::list(query::device(device), cl::CL_DEVICE_EXTENSIONS_WITH_VERSION);
            let all = devices.flat_map(of_device).collect();
            self.extensions.get_or_init(|| all)
        });
        let is_named =
            |it: &&NameVersion| it.name.split(|byte| *byte == 0).next() == Some(extension.as_bytes());
        extensions.iter().find(is_named).map(|it| it.version)
    }

    fn lacks_properties(&self, entry: Entry) -> bool {
        entry.enqueuing_twin().is_some_and(|twin| twin != Entry::clEnqueueNDRangeKernel)
            && self.version_of("cl_khr_command_buffer").is_some_and(|it| it < COMMANDS_HAVE_PROPERTIES)
    }
}

/// `None` if the platform has no such function.
pub(super) fn call(args: &Args) -> Option<usize> {
    let platform = Platform::called_by(args);
    let target = platform.function(args.entry())?;
    let mut args = *args;
    // SAFETY: the driver gave this address for this name, and the words are in its own order.
    unsafe {
        if platform.lacks_properties(args.entry()) {
            args.words_mut()[PROPERTIES..].rotate_left(1);
        }
        Some(loader::call_at(target, &args))
    }
}

/// Puts the arguments of a recorded command in the table's order, if the driver's function has no
/// `properties`. The last word is then not the application's, and is dropped.
pub fn align_with_table(args: &mut Args) {
    if Platform::called_by(args).lacks_properties(args.entry()) {
        // SAFETY: each word moves to the parameter that it was given for.
        let words = unsafe { &mut args.words_mut()[PROPERTIES..] };
        words.rotate_right(1);
        words[0] = 0;
    }
}

/// The local size that the driver would choose for a launch, if it can tell.
pub fn suggested_local_size(
    queue: &'static Object,
    kernel: Handle,
    dimensions: usize,
    offset: [u64; 3],
    global: [u64; 3],
) -> Option<[u64; 3]> {
    let mut local = [1; 3];
    let device = queue.queue()?.device?.device()?;
    macro_rules! ask {
        ($entry:ident) => {
            super::run(Args::$entry {
                queue: queue.handle(),
                kernel,
                work_dim: dimensions,
                global_work_offset: Ptr::from(&offset).cast(),
                global_work_size: Ptr::from(&global).cast(),
                suggested_local_work_size: Ptr::from(&mut local).cast(),
            })
        };
    }
    // The extension's function works with a loader from before OpenCL 3.1 too.
    if device.extensions.iter().any(|name| name == "cl_khr_suggested_local_work_size") {
        ask!(clGetKernelSuggestedLocalWorkSizeKHR).ok()?;
    } else {
        (device.version >= 310).then(|| ask!(clGetKernelSuggestedLocalWorkSize))?.ok()?;
    }
    Some(local).filter(|local| !local.contains(&0))
}
