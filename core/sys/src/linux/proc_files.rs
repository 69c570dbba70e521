//! Reads the text files of `/proc`. A process that has ended, or a missing `/proc`, gives empty results.
//!
//! The names of threads and of mapped files need not be UTF-8. The `procfs` crate refuses a whole `status` or
//! `maps` file for one such name, so these files are read here, as bytes.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::os_str;

pub fn text(file: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}

/// The rest of the line that starts with `label`.
pub fn field<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(label)).map(str::trim)
}

/// The number that follows `label` at the start of a line.
pub fn number(text: &str, label: &str) -> Option<u64> {
    field(text, label)?.split_whitespace().next()?.parse().ok()
}

/// The id and the folder of each thread. `process` is an id, or `self`.
pub fn threads(process: impl std::fmt::Display) -> impl Iterator<Item = (u32, PathBuf)> {
    let entries = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.path())))
}

/// One line of a `maps` file.
pub struct Region {
    pub addresses: Range<usize>,
    pub is_private: bool,
    pub file: Option<PathBuf>,
}

/// `process` is an id, or `self`.
pub fn regions(process: impl std::fmt::Display) -> Vec<Region> {
    let maps = fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
    maps.split(|byte| *byte == b'\n').filter_map(parse_region).collect()
}

pub fn own_region_at(address: usize) -> Option<Region> {
    regions("self").into_iter().find(|region| region.addresses.contains(&address))
}

fn parse_region(line: &[u8]) -> Option<Region> {
    let mut fields = line.split(|byte| *byte == b' ');
    let (start, end) = str::from_utf8(fields.next()?).ok()?.split_once('-')?;
    let addresses = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
    let file = line.iter().position(|byte| *byte == b'/').map(|start| os_str::path(&line[start..]));
    Some(Region { addresses, is_private: fields.next()?.ends_with(b"p"), file })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mapped_files_name_may_hold_any_bytes() {
        let region = super::parse_region(b"1000-2000 r-xp 00000000 08:01 12    /a b-\xff/c.so").unwrap();
        assert_eq!((region.addresses, region.is_private), (0x1000..0x2000, true));
        assert_eq!(region.file.unwrap().as_os_str().as_encoded_bytes(), b"/a b-\xff/c.so");
    }
}
