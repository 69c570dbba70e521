//! Keeps the library loaded once a loader has opened it: drivers and exit handlers point into it.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
