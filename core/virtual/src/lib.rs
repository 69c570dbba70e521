//! clgdb's own OpenCL platform: an installable driver whose one device is the engine, with a profile's limits.
//!
//! It checks no kernel. The library that `clgdb run` preloads does that, as on any driver. A module uses only those in
//! the rows below it.
//!
//! | Modules | Job |
//! |---|---|
//! | `icd`, `dispatch`, `validation` | the way in: refuse a call that breaks a rule, and route any other |
//! | `launch`, `transfers`, `svm`, `markers` | the commands |
//! | `kernel`, `program`, `build` | programs and their kernels |
//! | `memory`, `image`, `sampler`, `queue`, `event` | the other objects |
//! | `context`, `scheduler`, `storage` | contexts, the threads that run commands, and memory |
//! | `device`, `platform`, `handles`, `reply` | what the device is, the table of objects, and a call's outcome |

mod build;
mod context;
mod device;
mod dispatch;
mod event;
mod handles;
mod icd;
mod image;
mod kernel;
mod launch;
mod markers;
mod memory;
mod platform;
mod program;
mod queue;
mod reply;
mod sampler;
mod scheduler;
mod storage;
mod svm;
mod transfers;
mod validation;
