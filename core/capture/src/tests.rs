//! The formats' round trips and refusals, and seeded fuzzing of their parsers.

use std::io::Write;
use std::path::Path;

use clgdb_fuzz::{mutations, text_mutations};
use clgdb_model::launch::Argument;
use clgdb_model::program::{AddressSpace, KernelSignature, Parameter, ParameterKind};
use clgdb_model::types::{Scalar, Type};
use tempfile::TempDir;

use crate::sim::Sim;
use crate::{Bytes, Capture, sources};

const SIM: &str = "k.cl k # a comment\r\n4 1 1\n2 1 1\n<size=16 range=1:0.5:2.5 dump>\n<size=8 noinit wo>\n\
                   <size=4 hex> 1f\n<size=64>\n";
const ROUNDS: usize = 4000;

fn signature() -> KernelSignature {
    let pointer = |space, scalar| ParameterKind::Pointer {
        space,
        element: Type::Scalar(scalar),
        is_const: false,
        is_restrict: false,
    };
    let kinds = [
        pointer(AddressSpace::Global, Scalar::Float),
        pointer(AddressSpace::Global, Scalar::Char),
        ParameterKind::Value(Type::Scalar(Scalar::Int)),
        pointer(AddressSpace::Local, Scalar::Int),
    ];
    let parameter =
        |(name, kind): (char, _)| Parameter { name: name.into(), type_name: "thing".into(), kind };
    let parameters = ('a'..).zip(kinds).map(parameter).collect();
    KernelSignature { name: "k".into(), parameters, location: None, required_group_size: None }
}

fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("k.cl"), "#include \"inc/a.h\"\n").unwrap();
    folder
}

fn from_sim(folder: &TempDir, text: &str) -> Result<Capture, String> {
    Ok(Sim::parse(&folder.path().join("x.sim"), text.into())?.launch(&signature())?.0)
}

#[test]
fn a_sim_file_gives_its_values() {
    let capture = from_sim(&folder(), SIM).unwrap();
    let floats = [1.0f32, 1.5, 2.0, 2.5].map(f32::to_ne_bytes).concat();
    assert_eq!(*capture.memory[0].before, floats[..]);
    assert_eq!(capture.memory[1].written().count(), 0);
    assert_eq!(capture.manifest.arguments[2..], [Argument::Value(vec![31, 0, 0, 0]), Argument::Local(64)]);
}

#[test]
fn a_bad_sim_file_names_its_line_and_the_cause() {
    let folder = folder();
    for (from, to, message) in [
        ("2.5", "3", "x.sim:4: argument a: range=1:0.5:3 does not give the 4 values that its size holds"),
        ("1f", "", "x.sim:7: argument c: it has fewer than its 1 values"),
        ("hex> 1f", "> 3000000000", "x.sim:6: argument c: 3000000000 does not fit the type int"),
        ("size=8", "size=99999999999", "the limit is 8 GiB"),
        ("2 1 1", "2 0 1", "x.sim:3: no launch can have global size [4, 1, 1] and local size [2, 0, 1]"),
    ] {
        let error = from_sim(&folder, &SIM.replace(from, to)).unwrap_err();
        assert!(error.ends_with(message), "{error}");
    }
}

#[test]
fn a_mutated_sim_file_is_refused_or_gives_a_sound_launch() {
    let folder = folder();
    // A size may be as large as the limit, and filling that takes long.
    let texts = text_mutations(SIM, ROUNDS).filter(|text| !text.contains("99999"));
    let captures = texts.filter_map(|text| from_sim(&folder, &text).ok());
    assert!(captures.inspect(|capture| assert_eq!(capture.manifest.check(), Ok(()))).count() > 100);
}

fn sample(folder: &TempDir) -> Capture {
    let mut capture = from_sim(folder, SIM).unwrap();
    capture.memory[0].after = Some(Bytes::copy_of(&[7; 16]).unwrap());
    capture.memory[0].unwritten = vec![1..2, 7..10];
    capture.files.insert("/src/é k.cl".into(), b"text".into());
    capture
}

#[test]
fn a_capture_reads_as_it_was_written() {
    let folder = folder();
    let (capture, file) = (sample(&folder), folder.path().join("a.clcap"));
    crate::write(&capture, &file).unwrap();
    assert_eq!(crate::read(&file).unwrap(), capture);
}

#[test]
fn a_mutated_archive_is_refused_or_unchanged() {
    let folder = folder();
    let (capture, file) = (sample(&folder), folder.path().join("a.clcap"));
    crate::write(&capture, &file).unwrap();
    for bytes in mutations(&std::fs::read(&file).unwrap(), ROUNDS) {
        std::fs::write(&file, bytes).unwrap();
        if let Ok(read) = crate::read(&file) {
            assert_eq!(
                (read.manifest, &read.memory[0].before),
                (capture.manifest.clone(), &capture.memory[0].before)
            );
        }
    }
}

fn with_manifest(file: &Path, manifest: &[u8]) -> Result<crate::Manifest, String> {
    let mut archive = zip::ZipWriter::new(std::fs::File::create(file).unwrap());
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    archive.start_file("capture.json", stored).unwrap();
    archive.write_all(manifest).unwrap();
    archive.finish().unwrap();
    crate::check(file)
}

#[test]
fn a_mutated_manifest_is_refused_or_stays_inside_its_memory() {
    let folder = folder();
    let (text, file) =
        (serde_json::to_vec(&sample(&folder).manifest).unwrap(), folder.path().join("a.clcap"));
    for manifest in mutations(&text, ROUNDS).filter_map(|text| with_manifest(&file, &text).ok()) {
        assert!(
            manifest
                .regions
                .iter()
                .all(|view| view.offset + view.size <= manifest.stretches[view.stretch].size)
        );
    }
}

#[test]
fn a_newer_capture_is_refused_by_its_version() {
    let error = with_manifest(&folder().path().join("a.clcap"), br#"{"version": 3, "new": []}"#).unwrap_err();
    assert!(error.ends_with("it is a version 3 capture, and this clgdb reads up to version 2"), "{error}");
}

#[test]
fn includes_are_gathered_through_folders_and_macros() {
    let folder = folder();
    let at = |name: &str| folder.path().join(name);
    std::fs::create_dir(at("inc")).unwrap();
    for (name, text) in
        [("inc/a.h", "# include <b.h>\r\n#define NEXT \"../c.h\""), ("inc/b.h", ""), ("c.h", ""), ("d.h", "")]
    {
        std::fs::write(at(name), text).unwrap();
    }
    let program = from_sim(&folder, SIM).unwrap().manifest.program;
    let files = sources::gather(&program, &[vec![at("")]]);
    assert_eq!(files.into_keys().collect::<Vec<_>>(), ["c.h", "inc/a.h", "inc/b.h", "k.cl"].map(at));
}

#[test]
fn no_path_in_a_capture_leads_out_of_the_scratch_folder() {
    let folder = folder();
    let (mut capture, scratch) = (sample(&folder), folder.path().join("deep/scratch"));
    let outside = folder.path().join("planted");
    capture.files.extend(
        ["../../planted".into(), "/../../planted".into(), outside.clone()].map(|path| (path, vec![1])),
    );
    capture.manifest.include_folders = vec![vec!["../../made".into()]];
    let program = sources::lay_out(&capture, 1 << 30, || Ok(scratch.clone())).unwrap();
    assert!(program.units[0].working_directory.starts_with(&scratch));
    assert!(!outside.exists());
    assert_eq!(std::fs::read_dir(folder.path().join("deep")).unwrap().count(), 1);
}

#[test]
fn mutated_includes_are_laid_out_in_the_scratch_folder_alone() {
    let folder = folder();
    let (mut capture, scratch) = (sample(&folder), folder.path().join("scratch"));
    for text in text_mutations("#include \"/a/../é.h\"\r\n # define B </b.h>\n#include <../../c.h>", 300) {
        capture.files = [(format!("/gone/{}/x", text.replace('\0', "")).into(), text.clone().into())].into();
        capture.manifest.program.units[0].text = text;
        _ = sources::gather(&capture.manifest.program, &[vec![folder.path().into()]]);
        _ = sources::lay_out(&capture, 1 << 30, || Ok(scratch.clone()));
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}
