//! Links the library so that it can be preloaded into any process.

fn main() {
    // It stays loaded once a loader has opened it: drivers and exit handlers point into it.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    // It brings its own unwinder. Needing libgcc_s would load the system's, and a library that comes with a
    // newer one, as conda's do, would then get that too.
    println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
}
