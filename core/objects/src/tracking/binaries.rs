//! Remembers the source of each binary that a program takes from the driver, so that a program made
//! from it has its source, also in a later run.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use clgdb_api::{Args, Entry, Handle, Ptr, PtrMut};
use clgdb_driver::query;
use clgdb_files::cache::{self, CachePart};
use clgdb_files::paths;
use clgdb_model::os_text;
use clgdb_model::program::{Included, source_bytes, source_text};
use clgdb_model::spirv::Spirv;
use clgdb_model::text::reason;
use opencl_sys as cl;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::call::{Call, Phase, Stage};
use crate::kinds::Program;
use crate::kinds::program::build::Part;
use crate::kinds::program::text::Text;

/// A file is a checksum, and then a list of these in JSON. Paths are encoded by [`os_text`].
#[derive(Serialize, Deserialize)]
struct StoredPart {
    strings: Vec<String>,
    files: Vec<String>,
    options: String,
    headers: BTreeMap<String, String>,
    working_directory: String,
    included: Option<Included>,
    spirv: Option<Arc<Spirv>>,
}

pub(super) fn stage() -> Stage {
    Stage::new(
        Phase::Track,
        |entry, _| entry == Entry::clGetProgramInfo,
        |call| {
            if let Args::clGetProgramInfo { program, param_name, param_value, .. } = *call.args()
                && param_name as u32 == cl::CL_PROGRAM_BINARIES
                && !param_value.is_null()
                && call.succeeds()
            {
                remember_all(call, program, param_value.cast());
            }
        },
    )
}

fn remember_all(call: &Call, program: Handle, binaries: PtrMut<Ptr<u8>>) {
    let Some(state) = call.get::<Program>(program) else { return };
    let devices = query::list::<Handle>(query::program(program), cl::CL_PROGRAM_DEVICES);
    let sizes = query::list::<usize>(query::program(program), cl::CL_PROGRAM_BINARY_SIZES);
    for ((device, size), address) in devices.iter().zip(&sizes).zip(binaries.items(sizes.len())) {
        if let Some(binary) = address.bytes(*size).filter(|binary| !binary.is_empty())
            && let Some((build, _)) = call.get(*device).and_then(|device| state.build_for(device))
            && let Ok(parts) = &build.parts
            && let Some(file) = file_for(call, binary)
            && let Err(error) = remember(call, &file, parts)
        {
            let message = format!("cannot keep a binary's source in {}: {}", file.display(), reason(&error));
            call.process.log.warn_once("binaries", &message);
        }
    }
}

fn file_for(call: &Call, binary: &[u8]) -> Option<PathBuf> {
    let cache = cache::folder(call.config.settings.cache_dir.as_deref()).ok()?;
    let folder = paths::private_folder(&cache.join(CachePart::Binaries.folder_name())).ok()?;
    Some(folder.join(format!("{:032x}", xxh3_128(binary))))
}

fn remember(call: &Call, file: &Path, parts: &[Part]) -> io::Result<()> {
    let stored = |part: &Part| StoredPart {
        strings: part.text.strings.iter().map(|string| source_text(string)).collect(),
        files: part
            .text
            .known_map()
            .iter()
            .flat_map(|map| &map.spans)
            .map(|span| os_text::encode(&span.file))
            .collect(),
        options: part.options.clone(),
        headers: part.headers.clone(),
        working_directory: os_text::encode(&part.working_directory),
        included: Some(Included::clone(&part.included)),
        spirv: part.spirv.clone(),
    };
    let (folder, json) =
        (file.parent().unwrap_or(file), serde_json::to_vec(&parts.iter().map(stored).collect::<Vec<_>>())?);
    CachePart::Binaries.make_room(folder, call.config.settings.cache_size.0, json.len() as u64);
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.as_file_mut().write_all(&[&xxh3_64(&json).to_le_bytes(), &json[..]].concat())?;
    draft.persist(file)?;
    Ok(())
}

/// A source that has changed on disk would make the engine compute something else.
fn read_stored(call: &Call, path: &Path) -> Option<Vec<StoredPart>> {
    let (mut file, mut bytes) = (std::fs::File::open(path).ok()?, Vec::new());
    _ = file.set_modified(SystemTime::now());
    file.read_to_end(&mut bytes).ok()?;
    let json = bytes.split_first_chunk().filter(|(sum, json)| u64::from_le_bytes(**sum) == xxh3_64(json));
    let stored = json.and_then(|(_, json)| serde_json::from_slice(json).ok());
    if stored.is_none() {
        call.process
            .log
            .warn(&format!("{} in the cache is damaged, so a binary's source is lost", path.display()));
    }
    stored
}

/// How the binary of a `clCreateProgramWithBinary` call was built.
pub(super) fn recall(call: &Call) -> Option<Vec<Part>> {
    let Args::clCreateProgramWithBinary { lengths, binaries, .. } = *call.args() else { return None };
    let binary = binaries.pointers(1).next()?.bytes(lengths.get()?)?;
    let stored = read_stored(call, &file_for(call, binary)?)?;
    let text = |part: &StoredPart| {
        if part.spirv.is_some() {
            return Text::empty(call.process.configs, call.stack);
        }
        let strings = part.strings.iter().map(|string| source_bytes(string)).collect();
        // The real file may be found now, through `source_path`.
        let files =
            part.files.iter().map(|file| os_text::decode(file)).filter(|it| !cache::is_source_copy(it));
        Text::new(call.process.configs, strings, call.stack, files.collect())
    };
    let part = |part: StoredPart| Part {
        text: Arc::new(text(&part)),
        spirv: part.spirv,
        options: part.options,
        headers: part.headers,
        working_directory: os_text::decode(&part.working_directory),
        // With no record of them, any include file may have changed.
        included: Arc::new(
            part.included.unwrap_or(Included { files: [].into(), read_at: Some(SystemTime::UNIX_EPOCH) }),
        ),
    };
    Some(stored.into_iter().map(part).collect())
}
