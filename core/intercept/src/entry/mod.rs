//! The ways into the library. All lead to the same wrappers, which call the loader's inner table, so
//! no call is seen twice.
//!
//! | The application | reaches the wrappers through |
//! |---|---|
//! | is linked with a loader, or loads a module that is | the preloaded exports |
//! | uses `dlopen` and `dlsym` | the preloaded `dlsym` |
//! | defeats preloading, but its loader has layers | the layer's dispatch table |

mod dlsym;
mod host;
mod layer;
mod loader;
mod lookup;
mod no_driver;
mod pool;
mod pyopencl;
mod replay;
mod test_runner;
mod trampoline;
mod unknown;
mod wrappers;
