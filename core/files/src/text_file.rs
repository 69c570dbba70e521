//! Reads the text files that users write. Errors are one line that names the file.

use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;

/// The most that a settings or suppression file may hold.
const MAX_BYTES: u64 = 16 << 20;

/// The text of a small file, without a byte order mark.
pub fn read(file: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    std::fs::File::open(file)
        .and_then(|opened| opened.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read {}: {}", file.display(), clgdb_model::text::reason(&error)))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("{} is larger than {}", file.display(), clgdb_model::text::byte_size(MAX_BYTES)));
    }
    match String::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => Ok(text.trim_start_matches('\u{feff}').into()),
        _ => Err(format!("{} is not UTF-8 text; save it as UTF-8", file.display())),
    }
}

/// A TOML file's text and contents.
pub fn read_toml<T: DeserializeOwned>(file: &Path) -> Result<(String, T), String> {
    let text = read(file)?;
    match toml::from_str(&text) {
        Ok(contents) => Ok((text, contents)),
        Err(error) => {
            let line = line_at(&text, error.span().map_or(0, |span| span.start));
            Err(format!("{}:{line}: {}", file.display(), error.message().trim().replace('\n', "; ")))
        }
    }
}

pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}
