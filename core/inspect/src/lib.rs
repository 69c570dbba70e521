//! Reads a stopped process through a debugger, and implements the cl commands.
