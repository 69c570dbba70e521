//! The clgdb program.

fn main() {}
