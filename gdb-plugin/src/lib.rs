//! The native module of the clgdb Python package.
