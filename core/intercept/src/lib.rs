//! The library that sees every OpenCL call of a program.

pub mod source;
