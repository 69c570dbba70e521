//! The parts of OpenCL C's built-in functions that run as host code.

mod host;
mod image;
pub mod printf;

pub use host::host_functions;
pub use image::ImageDescriptor;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mutated_format_is_refused_or_keeps_its_first_words() {
        let arguments: [&[u8]; 5] = [&[1; 4], &[2; 8], &[3; 16], &[4; 8], &[5; 2]];
        for format in clgdb_fuzz::mutations(b"at %-+5d %.3f %#v4hlx %8s %v2hhu 100%%", 5000) {
            let start = format.split(|letter| *letter == b'%').next().unwrap();
            let printed = printf::format(&format, &arguments, &|_| Some(b"text".into()));
            assert!(printed.is_none_or(|text| text.starts_with(start)));
        }
    }
}
