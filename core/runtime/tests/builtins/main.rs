//! The built-in functions: that all are there, and that kernels get the right values from them.

mod convert;
mod facts;
mod groups;
mod harness;
mod images;
mod integer;
mod math;
mod memory;
mod numbers;
