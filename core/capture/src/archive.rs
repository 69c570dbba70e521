//! The `.clcap` file: a ZIP archive of JSON, source files and raw memory. docs/capture.md describes it.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use clgdb_model::os_text;
use clgdb_model::text::{byte_size, reason};
use serde::Deserialize;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::{Bytes, Capture, Contents, MAX_MEMORY, Manifest, VERSION};

const MANIFEST: &str = "capture.json";
const FILE_LIST: &str = "files.json";
/// For the manifest, and for all the source files together.
const MAX_TEXT: u64 = 256 << 20;

fn memory_entry(stretch: usize, part: &str) -> String {
    format!("memory/{stretch}.{part}")
}

/// The file gets its name only once it is whole, and only its owner can read it.
pub fn write(capture: &Capture, file: &Path) -> Result<(), String> {
    capture.manifest.check()?;
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let store = || {
        let draft = tempfile::Builder::new().prefix(".clgdb-").suffix(".part").tempfile_in(folder)?;
        let mut out = Discreet { file: draft.as_file(), outcome: Ok(()) };
        let packed = pack(capture, &mut out);
        out.outcome.and(packed)?;
        draft.persist(file).map(drop).map_err(|failure| failure.error)
    };
    store().map_err(|error| format!("cannot write {}: {}", file.display(), reason(&error)))
}

/// Keeps a failed write to itself. The ZIP library would print that on the application's standard error.
struct Discreet<'a> {
    file: &'a File,
    outcome: io::Result<()>,
}

impl Write for Discreet<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let end = self.file.stream_position()? + bytes.len() as u64;
        if self.outcome.is_ok() {
            self.outcome = self.file.write_all(bytes);
        }
        self.seek(SeekFrom::Start(end)).map(|_| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Discreet<'_> {
    fn seek(&mut self, place: SeekFrom) -> io::Result<u64> {
        self.file.seek(place)
    }
}

fn pack(capture: &Capture, file: impl Write + Seek) -> io::Result<()> {
    let mut archive = ZipWriter::new(BufWriter::new(file));
    let mut add = |name: &str, bytes: &[u8]| {
        let options =
            SimpleFileOptions::default().compression_level(Some(1)).large_file(bytes.len() >= 1 << 31);
        archive.start_file(name, options)?;
        archive.write_all(bytes)
    };
    add(MANIFEST, &serde_json::to_vec_pretty(&capture.manifest)?)?;
    add(
        FILE_LIST,
        &serde_json::to_vec_pretty(&capture.files.keys().map(os_text::encode).collect::<Vec<_>>())?,
    )?;
    for (index, bytes) in capture.files.values().enumerate() {
        add(&format!("files/{index}"), bytes)?;
    }
    for (index, contents) in capture.memory.iter().enumerate() {
        add(&memory_entry(index, "before"), &contents.before)?;
        if let Some(after) = &contents.after {
            add(&memory_entry(index, "after"), after)?;
        }
        if !contents.unwritten.is_empty() {
            add(&memory_entry(index, "unwritten"), &to_bits(&contents.unwritten, contents.before.len()))?;
        }
    }
    archive.finish()?.flush()
}

fn to_bits(ranges: &[Range<u64>], size: usize) -> Vec<u8> {
    let mut bits = vec![0; size.div_ceil(8)];
    ranges.iter().cloned().flatten().for_each(|byte| bits[byte as usize / 8] |= 1 << (byte % 8));
    bits
}

fn from_bits(bits: &[u8], size: u64) -> Vec<Range<u64>> {
    let mut ranges: Vec<Range<u64>> = Vec::new();
    for byte in (0..size).filter(|byte| bits[*byte as usize / 8] & 1 << (byte % 8) != 0) {
        match ranges.last_mut() {
            Some(last) if last.end == byte => last.end += 1,
            _ => ranges.push(byte..byte + 1),
        }
    }
    ranges
}

/// Reads only the manifest, so a file that cannot be replayed is refused at once.
pub fn check(file: &Path) -> Result<Manifest, String> {
    Reader::open(file).and_then(|mut reader| reader.manifest()).map_err(|why| refusal(file, &why))
}

pub fn read(file: &Path) -> Result<Capture, String> {
    Reader::open(file).and_then(Reader::capture).map_err(|why| refusal(file, &why))
}

fn refusal(file: &Path, why: &str) -> String {
    format!("cannot replay {}: {why}", file.display())
}

struct Reader(ZipArchive<BufReader<File>>);

impl Reader {
    fn open(path: &Path) -> Result<Reader, String> {
        let mut file = File::open(path).map_err(|error| reason(&error))?;
        let size = file.metadata().map_err(|error| reason(&error))?.len();
        let mut start = Vec::new();
        (&mut file).take(4).read_to_end(&mut start).map_err(|error| reason(&error))?;
        match start.as_slice() {
            b"PK\x03\x04" if size <= 3 * MAX_MEMORY => {}
            b"PK\x03\x04" => return Err(format!("it has {}, more than any capture", byte_size(size))),
            _ => return Err("it is not a capture".into()),
        }
        ZipArchive::new(BufReader::new(file)).map(Reader).map_err(|_| "it is truncated or damaged".into())
    }

    fn size(&mut self, name: &str) -> Result<u64, String> {
        Ok(self.0.by_name(name).map_err(|_| format!("it lacks {name}"))?.size())
    }

    /// Reading to the end makes the archive verify its checksum.
    fn exactly(&mut self, name: &str, size: u64) -> Result<Bytes, String> {
        if self.size(name)? != size {
            return Err(format!("{name} in it has the wrong size"));
        }
        let mut bytes = Bytes::zeros(size)?;
        let mut fill = || {
            let mut entry = self.0.by_name(name)?;
            entry.read_exact(&mut bytes)?;
            entry.read(&mut [0])
        };
        match fill() {
            Ok(0) => Ok(bytes),
            _ => Err(format!("{name} in it is damaged")),
        }
    }

    fn optional(&mut self, name: &str, size: u64) -> Result<Option<Bytes>, String> {
        self.0.index_for_name(name).map(|_| self.exactly(name, size)).transpose()
    }

    fn text(&mut self, name: &str, limit: u64) -> Result<Bytes, String> {
        match self.size(name)? {
            size if size > limit => Err(format!("its sources are over the limit of {}", byte_size(MAX_TEXT))),
            size => self.exactly(name, size),
        }
    }

    fn manifest(&mut self) -> Result<Manifest, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let text = self.text(MANIFEST, MAX_TEXT)?;
        let damaged = |error| format!("{MANIFEST} in it is damaged: {error}");
        let Versioned { version } = serde_json::from_slice(&text).map_err(damaged)?;
        if version > VERSION.into() {
            return Err(format!(
                "it is a version {version} capture, and this clgdb reads up to version {VERSION}"
            ));
        }
        let manifest: Manifest = serde_json::from_slice(&text).map_err(damaged)?;
        manifest.check().map(|()| manifest)
    }

    fn capture(mut self) -> Result<Capture, String> {
        let mut capture = Capture { manifest: self.manifest()?, files: [].into(), memory: Vec::new() };
        let paths: Vec<String> = serde_json::from_slice(&self.text(FILE_LIST, MAX_TEXT)?)
            .map_err(|error| format!("{FILE_LIST} in it is damaged: {error}"))?;
        let mut room = MAX_TEXT;
        for (index, path) in paths.into_iter().enumerate() {
            let bytes = self.text(&format!("files/{index}"), room)?;
            room -= bytes.len() as u64;
            capture.files.insert(os_text::decode(&path), bytes.to_vec());
        }
        for (index, stretch) in capture.manifest.stretches.iter().enumerate() {
            let bits = self.optional(&memory_entry(index, "unwritten"), stretch.size.div_ceil(8))?;
            capture.memory.push(Contents {
                before: self.exactly(&memory_entry(index, "before"), stretch.size)?,
                after: self.optional(&memory_entry(index, "after"), stretch.size)?,
                unwritten: bits.map_or_else(Vec::new, |bits| from_bits(&bits, stretch.size)),
            });
        }
        Ok(capture)
    }
}
