//! Opens a recording, up to its last whole command.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use clgdb_model::os_text;
use clgdb_model::program::{KernelSignature, ProgramSource, source_bytes};
use clgdb_model::text::reason;
use serde::de::DeserializeOwned;

use super::EXTENSION;
use super::commands::{Blob, Command, Results, Sources};
use super::frames::{CHUNK_BYTES, FILE_HEADER_BYTES, HEADER_BYTES, Header, Kind, MAGIC, VERSION};
use crate::{Bytes, Capture, Contents, MAX_MEMORY, Manifest};

const MAX_FRAME_BYTES: usize = 256 << 20;
const DAMAGED: &str = "the recording is damaged";

pub struct Recording {
    pub parts: Vec<PathBuf>,
    files: Vec<File>,
    /// In the order of their numbers.
    pub commands: Vec<Command>,
    /// Why it stops before the program's end, if it does.
    pub cut_short: Option<String>,
    /// Whether it was ended on purpose, so that a launch without results may well have had some.
    pub has_end: bool,
}

/// The recordings in a folder: one for each process that had commands, in the order of their first.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|ending| ending == EXTENSION));
    files.sort_by_key(|file| (file.as_os_str().len(), file.clone()));
    files
}

impl Recording {
    /// Whether `path` is meant as one.
    pub fn is_named_by(path: &Path) -> bool {
        path.is_dir() || path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(EXTENSION))
    }

    /// `path` is a recording's file, or a folder that has just one.
    pub fn open(path: &Path) -> Result<Recording, String> {
        match &if path.is_dir() { files_in(path) } else { vec![path.into()] }[..] {
            [] => Err(format!("{} holds no recording", path.display())),
            [only] => Recording::of_parts(std::slice::from_ref(only)),
            [first, ..] => Err(format!(
                "{} holds the recordings of several processes; name one, such as {}",
                path.display(),
                first.display()
            )),
        }
    }

    /// Each of these files goes on where the one before it ends.
    pub fn of_parts(parts: &[PathBuf]) -> Result<Recording, String> {
        let mut recording = Recording {
            parts: parts.into(),
            files: Vec::new(),
            commands: Vec::new(),
            cut_short: None,
            has_end: false,
        };
        for part in parts {
            recording.add(part).map_err(|why| format!("cannot open {}: {why}", part.display()))?;
        }
        Ok(recording)
    }

    fn add(&mut self, path: &Path) -> Result<(), String> {
        let file = File::open(path).map_err(|error| reason(&error))?;
        let (mut input, mut start) = (BufReader::new(&file), [0; FILE_HEADER_BYTES]);
        let version =
            input.read_exact(&mut start).ok().and_then(|()| start.strip_prefix(MAGIC)?.try_into().ok());
        match version.map(u32::from_le_bytes).ok_or("it is not a recording")? {
            ..=VERSION => {}
            version => {
                return Err(format!(
                    "it is a version {version} recording, and this clgdb reads up to version {VERSION}"
                ));
            }
        }
        let mut results: Vec<Results> = Vec::new();
        self.cut_short = Some("the program was still running, was killed, or had a full disk".into());
        while let Some((kind, payload)) = next_record(&mut input) {
            self.has_end = kind == Kind::End;
            match kind {
                Kind::Command => self.commands.push(Command { file: self.files.len(), ..parse(&payload)? }),
                Kind::Results => results.push(Results { file: self.files.len(), ..parse(&payload)? }),
                _ => {
                    self.cut_short =
                        Some(String::from_utf8_lossy(&payload).into()).filter(|_| !payload.is_empty())
                }
            }
        }
        self.commands.sort_by_key(|command| command.number);
        for results in results {
            if let Ok(at) = self.commands.binary_search_by_key(&results.number, |command| command.number) {
                self.commands[at].results = Some(results);
            }
        }
        let is_sound = |command: &Command| {
            command.launch.as_ref().is_none_or(|launch| {
                let sizes = || launch.manifest.stretches.iter().map(|stretch| stretch.size);
                launch.manifest.check_shape().is_ok()
                    && sizes().eq(launch.memory.iter().map(|memory| memory.before.size))
                    && command
                        .results
                        .as_ref()
                        .is_none_or(|it| sizes().eq(it.after.iter().map(|blob| blob.size)))
            })
        };
        self.files.push(file);
        self.commands.iter().all(is_sound).then_some(()).ok_or(DAMAGED.into())
    }

    pub fn command(&self, number: u64) -> Option<&Command> {
        self.commands
            .binary_search_by_key(&number, |command| command.number)
            .ok()
            .map(|at| &self.commands[at])
    }

    /// `file` is that of the command or the results that have `blob`.
    pub fn load(&self, file: usize, blob: Blob) -> Result<Bytes, String> {
        self.load_part(file, blob, 0..blob.size)
    }

    pub fn load_part(&self, file: usize, blob: Blob, wanted: Range<u64>) -> Result<Bytes, String> {
        const CHUNK: u64 = CHUNK_BYTES as u64;
        if blob.size > MAX_MEMORY || wanted.end > blob.size {
            return Err(DAMAGED.into());
        }
        let file = &self.files[file];
        let places = if (1..=CHUNK).contains(&blob.size) {
            blob.at.to_le_bytes().into()
        } else {
            chunk(file, blob.at)?
        };
        let mut bytes = Bytes::zeros(wanted.end - wanted.start)?;
        for index in wanted.start / CHUNK..wanted.end.div_ceil(CHUNK) {
            let place = places.as_chunks().0.get(index as usize).ok_or(DAMAGED)?;
            let (whole, start) = (chunk(file, u64::from_le_bytes(*place))?, index * CHUNK);
            let (from, to) = (wanted.start.max(start), wanted.end.min(start + CHUNK));
            let part = whole.get((from - start) as usize..(to - start) as usize).ok_or(DAMAGED)?;
            bytes[(from - wanted.start) as usize..][..part.len()].copy_from_slice(part);
        }
        Ok(bytes)
    }

    pub fn sources(&self, command: &Command) -> Result<Sources, String> {
        let launch = command.launch.as_ref().ok_or_else(|| match &command.missing {
            Some(why) => format!("command {} ({}) was not kept: {why}", command.number, command.title()),
            None => format!("command {} is {}, and no launch", command.number, command.call),
        })?;
        parse(&self.load(command.file, launch.sources)?)
    }

    /// `compile` is asked if the recording lacks it.
    pub fn signature(
        &self,
        command: &Command,
        compile: fn(&ProgramSource) -> Option<Vec<KernelSignature>>,
    ) -> Option<KernelSignature> {
        let (name, count) = (&command.kernel.as_ref()?.0, command.launch.as_ref()?.manifest.arguments.len());
        let Sources { mut program, kernels, .. } = self.sources(command).ok()?;
        // A time on the recording's machine says nothing about this one's files.
        program.units.iter_mut().for_each(|unit| unit.included.read_at = None);
        let kernels = if kernels.is_empty() { compile(&program)? } else { kernels };
        kernels.into_iter().find(|kernel| kernel.name == *name && kernel.parameters.len() == count)
    }

    /// Whether a transfer's data hold the address of any shared memory that a launch has used.
    pub fn holds_pointers(&self, command: &Command) -> bool {
        let stretches =
            self.commands.iter().flat_map(|it| &it.launch).flat_map(|launch| &launch.manifest.stretches);
        let mut shared: Vec<_> = stretches.filter_map(|it| Some((it.address?, it.size))).collect();
        shared.sort_unstable();
        shared.dedup();
        let data = command.transfer.as_ref().and_then(|it| it.data).filter(|_| !shared.is_empty());
        let is_pointer = |word: &[u8; 8]| {
            shared.iter().any(|(start, size)| u64::from_ne_bytes(*word).wrapping_sub(*start) < *size)
        };
        data.and_then(|data| self.load(command.file, data).ok())
            .is_some_and(|bytes| bytes.as_chunks().0.iter().any(is_pointer))
    }

    /// A launch as if it had been captured.
    pub fn capture(&self, command: &Command) -> Result<Capture, String> {
        let Sources { program, include_folders, files, .. } = self.sources(command)?;
        let (launch, results) = (command.launch.as_ref().ok_or(DAMAGED)?, command.results.as_ref());
        let paths = |list: &Vec<String>| list.iter().map(|text| os_text::decode(text)).collect();
        let manifest = Manifest {
            program,
            include_folders: include_folders.iter().map(paths).collect(),
            ran_on: results.map_or(launch.manifest.ran_on, |results| results.ran_on),
            ..launch.manifest.clone()
        };
        manifest.check()?;
        let mut memory = Vec::new();
        for (index, stretch) in launch.memory.iter().enumerate() {
            let after = results.map(|results| self.load(results.file, results.after[index])).transpose()?;
            let mut unwritten = stretch.unwritten.clone();
            unwritten.retain(|gap| gap.start < gap.end && gap.end <= stretch.before.size);
            memory.push(Contents { before: self.load(command.file, stretch.before)?, after, unwritten });
        }
        let files = files.iter().map(|(path, text)| (os_text::decode(path), source_bytes(text))).collect();
        Ok(Capture { manifest, files, memory })
    }
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, String> {
    serde_json::from_slice(json).map_err(|error| format!("{DAMAGED}: {error}"))
}

fn header(input: &mut impl Read) -> Option<Header> {
    let mut bytes = [0; HEADER_BYTES];
    input.read_exact(&mut bytes).ok()?;
    Header::parse(bytes).filter(|header| header.length <= MAX_FRAME_BYTES)
}

fn payload(input: &mut impl Read, header: &Header) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(header.length as u64).read_to_end(&mut bytes).ok()?;
    header.fits(&bytes).then_some(bytes)
}

/// The next whole frame that is no chunk.
fn next_record(input: &mut BufReader<&File>) -> Option<(Kind, Vec<u8>)> {
    loop {
        let header = header(input)?;
        match header.kind {
            Kind::Chunk | Kind::CompressedChunk => input.seek_relative(header.length as i64).ok()?,
            kind => return Some((kind, payload(input, &header)?)),
        }
    }
}

fn chunk(mut file: &File, place: u64) -> Result<Vec<u8>, String> {
    /// The list of chunks of the largest memory.
    const LARGEST: usize = MAX_MEMORY as usize / CHUNK_BYTES * size_of::<u64>();
    let mut read = || {
        file.seek(SeekFrom::Start(place)).ok()?;
        let header = header(&mut file)?;
        let bytes = payload(&mut file, &header)?;
        match header.kind {
            Kind::Chunk => Some(bytes),
            Kind::CompressedChunk => lz4_flex::decompress(&bytes, CHUNK_BYTES)
                .or_else(|_| lz4_flex::decompress(&bytes, LARGEST))
                .ok(),
            _ => None,
        }
    };
    read().ok_or(DAMAGED.into())
}

#[cfg(test)]
mod tests {
    use super::super::{Transfer, Writer};
    use super::*;

    fn record(file: &Path, uploads: &[Vec<u8>]) {
        let mut writer = Writer::new(File::create(file).unwrap(), u64::MAX, true).unwrap();
        for (bytes, number) in uploads.iter().zip(1..) {
            let transfer = Transfer { data: Some(writer.store(bytes).unwrap()), ..Transfer::default() };
            writer
                .add_command(&Command { number, transfer: Some(transfer.into()), ..Command::default() })
                .unwrap();
        }
        writer.end("").unwrap();
    }

    fn uploads_in(recording: &Recording) -> Result<Vec<Vec<u8>>, String> {
        let data = |command: &Command| {
            recording.load(command.file, command.transfer.as_ref().unwrap().data.unwrap())
        };
        recording.commands.iter().map(|command| Ok(data(command)?.to_vec())).collect()
    }

    fn noise(size: usize) -> Vec<u8> {
        (0..size as u64).map(|at| xxhash_rust::xxh3::xxh3_64(&at.to_le_bytes()) as u8).collect()
    }

    #[test]
    fn unchanged_memory_is_stored_once() {
        let (file, first) = (tempfile::NamedTempFile::new().unwrap(), noise(10 * CHUNK_BYTES + 5));
        let mut second = first.clone();
        second[3 * CHUNK_BYTES] ^= 1;
        let uploads = [first.clone(), second, first, vec![0; 100 * CHUNK_BYTES], Vec::new()];
        record(file.path(), &uploads);
        assert!(file.path().metadata().unwrap().len() < 12 * CHUNK_BYTES as u64);
        let recording = Recording::open(file.path()).unwrap();
        assert_eq!((uploads_in(&recording).unwrap(), recording.cut_short), (uploads.into(), None));
    }

    #[test]
    fn a_file_that_is_cut_or_damaged_anywhere_gives_no_wrong_byte() {
        let (file, uploads) = (tempfile::NamedTempFile::new().unwrap(), [noise(40), vec![7; 300], noise(9)]);
        record(file.path(), &uploads);
        let whole = std::fs::read(file.path()).unwrap();
        for at in FILE_HEADER_BYTES..whole.len() {
            std::fs::write(file.path(), &whole[..at]).unwrap();
            let cut = Recording::open(file.path()).unwrap();
            assert!(uploads.starts_with(&uploads_in(&cut).unwrap()) && cut.cut_short.is_some());
            std::fs::write(file.path(), [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat()).unwrap();
            let read = Recording::open(file.path()).and_then(|damaged| uploads_in(&damaged));
            assert!(read.is_err() || uploads.starts_with(&read.unwrap()), "{at}");
        }
    }
}
