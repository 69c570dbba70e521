//! `--dump`, `--replace` and `--build-options`: shows the user what the application builds, and builds something else.

use std::path::Path;

use clgdb_api::{Args, Entry, Ptr, PtrMut};
use clgdb_driver::{self as driver, query};
use clgdb_model::os_text;
use clgdb_model::text::reason;
use clgdb_objects::kinds::program::source_strings;
use clgdb_objects::{Call, Config, Phase, Program, Stage};
use opencl_sys as cl;

pub fn stages() -> [Stage; 2] {
    let creates = |entry, config: &Config| {
        entry == Entry::clCreateProgramWithSource
            && (config.settings.dump.is_some() || config.settings.replace.is_some())
    };
    let builds = |entry, config: &Config| {
        matches!(entry, Entry::clBuildProgram | Entry::clCompileProgram)
            && (config.settings.dump.is_some() || config.settings.build_options.is_some())
    };
    [Stage::new(Phase::Disguise, creates, create), Stage::new(Phase::Disguise, builds, build)]
}

/// What the names of a source's files end in.
fn key(source: &[u8]) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(source))
}

/// The name of what looks like its first kernel, and its key.
fn stem(source: &[u8]) -> String {
    let text = String::from_utf8_lossy(source);
    let words: Vec<_> = text
        .split(|it: char| !it.is_ascii_alphanumeric() && it != '_')
        .filter(|word| !word.is_empty())
        .collect();
    let kernel = words.windows(3).find(|words| matches!(words, ["kernel" | "__kernel", "void", _]));
    format!("{:.60}-{}", kernel.map_or("program", |words| words[2]), key(source))
}

/// A file that is there may have the user's edits.
fn save(call: &Call, folder: &Path, name: &str, bytes: &[u8]) {
    let file = folder.join(name);
    if !(name.ends_with(".cl") && file.exists())
        && let Err(error) = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&file, bytes))
    {
        call.process.log.warn(&format!("cannot write {}: {}", file.display(), reason(&error)));
    }
}

fn create(call: &mut Call) {
    let Args::clCreateProgramWithSource { count, strings, lengths, context, errcode } = *call.args() else {
        return;
    };
    if count == 0 || strings.is_null() || strings.items(count).any(|string| string == 0) {
        return;
    }
    let (source, settings) = (source_strings(count, strings, lengths).concat(), &call.config.settings);
    settings.dump.iter().for_each(|folder| save(call, folder, &format!("{}.cl", stem(&source)), &source));
    let (ending, files) =
        (format!("{}.cl", key(&source)), settings.replace.iter().flat_map(|folder| folder.read_dir()));
    let Some(file) = files
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .find(|file| os_text::encode(file).ends_with(&ending))
    else {
        return;
    };
    let text = match std::fs::read(&file) {
        Ok(text) if text == source => return,
        Ok(text) => [text, vec![0]].concat(),
        Err(error) => {
            return call.process.log.warn(&format!("cannot read {}: {}", file.display(), reason(&error)));
        }
    };
    let line = format!("a program is built from {}", file.display());
    call.process.log.warn_once(&line, &line);
    let start = text.as_ptr() as usize;
    let args = Args::clCreateProgramWithSource {
        context,
        count: 1,
        strings: (&start).into(),
        lengths: Ptr::NULL,
        errcode,
    };
    call.with_args(args, |call| call.proceed());
}

fn build(call: &mut Call) {
    let (mut args, settings) = (*call.args(), &call.config.settings);
    let (Args::clBuildProgram { options, .. } | Args::clCompileProgram { options, .. }) = &mut args else {
        return;
    };
    let mut all = options.c_string().unwrap_or_default().to_vec();
    all.extend(
        settings
            .build_options
            .iter()
            .flat_map(|more| [b" ".to_vec(), clgdb_model::program::source_bytes(more)].concat()),
    );
    let terminated = [&all[..], b"\0"].concat();
    if settings.build_options.is_some() {
        *options = terminated[..].into();
    }
    call.with_args(args, |call| call.proceed());
    let Some((folder, program)) = settings.dump.as_ref().zip(call.subject_as::<Program>()) else { return };
    let Some(stem) = program.text().map(|text| stem(&text.strings.concat())) else { return };
    save(call, folder, &format!("{stem}.options"), &all);
    // With a callback, the build may not have ended.
    if call.code() == cl::CL_SUCCESS && call.word("pfn_notify") == Some(0) {
        for (index, binary) in binaries(program).iter().enumerate().filter(|(_, binary)| !binary.is_empty()) {
            save(call, folder, &format!("{stem}-{index}.bin"), binary);
        }
    }
}

fn binaries(program: Program) -> Vec<Vec<u8>> {
    let sizes = query::list::<usize>(query::program(program.handle()), cl::CL_PROGRAM_BINARY_SIZES);
    let mut binaries: Vec<_> = sizes.into_iter().map(|size| vec![0; size]).collect();
    let mut places: Vec<_> =
        binaries.iter_mut().map(|it| if it.is_empty() { 0 } else { it.as_mut_ptr() as usize }).collect();
    let asked = driver::run(Args::clGetProgramInfo {
        program: program.handle(),
        param_name: cl::CL_PROGRAM_BINARIES as usize,
        param_value_size: size_of_val(&places[..]),
        param_value: PtrMut::from(&mut places[..]).cast(),
        param_value_size_ret: PtrMut::NULL,
    });
    asked.map(|()| binaries).unwrap_or_default()
}
