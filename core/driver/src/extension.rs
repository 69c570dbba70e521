//! Extension functions, which have no slot in the loader's table and differ from platform to platform.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::{Args, Entry, Handle};
use clgdb_model::quirks::{self, Revision};
use opencl_sys as cl;

use crate::query::NameVersion;
use crate::state::{DRIVERS, PlatformFunctions};
use crate::{dispatch, query};

/// The place of a recorded command's `properties`.
const PROPERTIES: usize = 2;

/// Notes that the application has asked this platform for a function.
pub fn note_lookup(entry: Entry, platform: Handle) {
    DRIVERS.last_asked[entry as usize].store(platform.0, Relaxed);
}

/// Whether the platform that owns an object has made this change; `None` if it lacks the extension.
pub fn has_revision(object: Handle, revision: Revision) -> Option<bool> {
    functions_of(DRIVERS.client.get()?.platform_of(object)?).has_revision(revision)
}

fn functions_of(platform: Handle) -> &'static PlatformFunctions {
    let mut all = DRIVERS.platforms.lock();
    all.iter().copied().find(|known| known.platform == platform).unwrap_or_else(|| {
        let functions = [const { OnceLock::new() }; Entry::COUNT];
        let new = Box::leak(Box::new(PlatformFunctions { platform, functions, extensions: OnceLock::new() }));
        all.push(new);
        new
    })
}

/// A call with a bad handle goes to the platform whose function the application has, to be refused there.
fn functions_for(args: &Args) -> &'static PlatformFunctions {
    let object = match *args {
        Args::clCreateCommandBufferKHR { num_queues, queues, .. } => queues.items(num_queues).next(),
        Args::clEnqueueCommandBufferKHR { command_buffer, .. } => Some(command_buffer),
        _ => Some(Handle(args.words()[0])),
    };
    let owner = object.and_then(|object| DRIVERS.client.get()?.platform_of(object));
    functions_of(owner.unwrap_or_else(|| Handle(DRIVERS.last_asked[args.entry() as usize].load(Relaxed))))
}

/// Like `get_or_init`, but no thread waits for another that is in the driver.
fn ask_once<T>(known: &OnceLock<T>, ask: impl FnOnce() -> T) -> &T {
    known.get().unwrap_or_else(|| {
        let answer = ask();
        known.get_or_init(|| answer)
    })
}

fn extensions_of(platform: Handle) -> Vec<(String, u32)> {
    let listed =
        |device| query::list::<NameVersion>(query::device(device), cl::CL_DEVICE_EXTENSIONS_WITH_VERSION);
    let devices = query::devices(platform, cl::CL_DEVICE_TYPE_ALL).into_iter();
    devices.flat_map(listed).map(|extension| (extension.name(), extension.version)).collect()
}

impl PlatformFunctions {
    fn function(&self, entry: Entry) -> Option<usize> {
        let address = ask_once(&self.functions[entry as usize], || {
            let name = [entry.name().as_bytes(), b"\0"].concat();
            let (platform, func_name) = (self.platform, name[..].into());
            let look_up = match platform.is_null() {
                true => Args::clGetExtensionFunctionAddress { func_name },
                false => Args::clGetExtensionFunctionAddressForPlatform { platform, func_name },
            };
            dispatch::forward(&look_up).unwrap_or(0)
        });
        Some(*address).filter(|address| *address != 0)
    }

    fn has_revision(&self, revision: Revision) -> Option<bool> {
        let extensions = ask_once(&self.extensions, || extensions_of(self.platform));
        let (_, version) = extensions.iter().find(|(name, _)| name == revision.extension)?;
        let [major, minor, patch] = revision.version;
        Some(*version >= cl::make_version(major, minor, patch))
    }

    fn lacks_properties(&self, entry: Entry) -> bool {
        entry.enqueuing_twin().is_some_and(|twin| twin != Entry::clEnqueueNDRangeKernel)
            && self.has_revision(quirks::COMMANDS_HAVE_PROPERTIES) == Some(false)
    }
}

/// `None` if the platform has no such function.
pub(crate) fn call(args: &Args) -> Option<usize> {
    let platform = functions_for(args);
    let function = platform.function(args.entry())?;
    let mut args = *args;
    // SAFETY: the driver gave this address for this name, and the words are in the driver's own order.
    unsafe {
        if platform.lacks_properties(args.entry()) {
            args.words_mut()[PROPERTIES..].rotate_left(1);
        }
        Some(dispatch::invoke(function, &args))
    }
}

/// Puts the arguments of a recorded command in the table's order, if the driver's function has no
/// `properties`. The last word is then not the application's, and is dropped.
///
/// # Safety
/// `args` must hold the words in the order in which the application passed them.
pub unsafe fn align_with_table(args: &mut Args) {
    if functions_for(args).lacks_properties(args.entry()) {
        // SAFETY: each word moves to the parameter that it was given for.
        let words = unsafe { &mut args.words_mut()[PROPERTIES..] };
        words.rotate_right(1);
        words[0] = 0;
    }
}
