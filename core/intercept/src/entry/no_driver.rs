//! Gives a program the virtual platform, on a machine that has no other.

use clgdb_api::{Handle, Ptr, PtrMut, SLOTS};
use clgdb_driver::{dispatch, query};
use clgdb_files::installation::Part;
use clgdb_files::settings::{MODE_VARIABLE, load_in_process};
use clgdb_sys::linking::Library;

const NOTICE: &str = "clgdb: no OpenCL driver was found, so the program runs on clgdb's virtual device\n";

type ListPlatforms = extern "C" fn(u32, PtrMut<Handle>, PtrMut<u32>) -> i32;

/// Only the loader in the process knows where it looks, so a launcher cannot decide this beforehand.
pub fn fall_back() {
    if std::env::var_os(MODE_VARIABLE).is_none() || !query::has_no_platform() {
        return;
    }
    let (settings, _) = load_in_process();
    if let Some(table) = (!settings.given.contains("virtual")).then(virtual_table).flatten() {
        // SAFETY: a driver's dispatch table has the form of a loader's.
        unsafe { dispatch::use_table(&table) };
        clgdb_files::output::tell(settings.log_file.as_ref(), NOTICE);
    }
}

fn virtual_table() -> Option<Vec<usize>> {
    let (library, mut platform) = (Library::open(Part::Platform.find().ok()?).ok()?, Handle::NULL);
    // SAFETY: the specification gives this function this type, and a handle starts with its driver's table.
    unsafe {
        library.function::<ListPlatforms>("clIcdGetPlatformIDsKHR").ok()?(
            1,
            (&mut platform).into(),
            PtrMut::NULL,
        );
        Some(Ptr::<Ptr<usize>>::at(platform.0).get()?.items(SLOTS).collect())
    }
}
