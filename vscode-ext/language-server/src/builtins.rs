//! The built-in functions' declarations and descriptions, read from the installed clang's own header.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use clgdb_compiler::Toolchain;

use crate::text::is_in_name;

/// The header's shorthands for attributes.
const ATTRIBUTES: [&str; 4] = ["__ovld ", "__cnfn ", "__purefn ", "__conv "];

#[derive(Default)]
pub struct Builtin {
    /// Those that differ only in the vectors' width are one, with `n` for it.
    pub declarations: Vec<String>,
    pub description: String,
}

pub fn find(name: &str) -> Option<&'static Builtin> {
    static ALL: LazyLock<HashMap<String, Builtin>> = LazyLock::new(|| parse(&header().unwrap_or_default()));
    ALL.get(name)
}

fn header() -> Option<String> {
    let answer = Command::new(Toolchain::find().ok()?.clang).arg("-print-resource-dir").output().ok()?;
    let folder = String::from_utf8(answer.stdout).ok()?;
    std::fs::read_to_string(Path::new(folder.trim_end()).join("include/opencl-c.h")).ok()
}

fn parse(header: &str) -> HashMap<String, Builtin> {
    let mut all: HashMap<String, Builtin> = HashMap::new();
    for section in header.split("\n/**").skip(1) {
        let Some((comment, code)) = section.split_once("*/") else { continue };
        let lines: Vec<_> =
            comment.lines().map(|line| line.trim_start_matches([' ', '*']).trim_end()).collect();
        let description = lines.join("\n").trim().to_owned();
        let mut first_family = None;
        for (name, declaration) in declarations(code) {
            let entry = all.entry(name.clone()).or_default();
            // A function without a comment of its own may follow another's.
            let is_described = *first_family.get_or_insert_with(|| family(&name)) == family(&name)
                || name.contains('_') && description.contains(&name);
            if is_described && entry.declarations.is_empty() {
                entry.description.clone_from(&description);
            }
            let has_width = name.contains(|it: char| it.is_ascii_digit()) && !is_generic(&name);
            let declaration = if has_width { declaration } else { without_widths(&declaration) };
            if !entry.declarations.contains(&declaration) {
                entry.declarations.push(declaration);
            }
        }
    }
    // Only the first few are shown.
    all.values_mut().for_each(|entry| entry.declarations.sort_by_key(|it| !it.starts_with("float")));
    all
}

/// Whether the digits in a name are no vector's width.
fn is_generic(name: &str) -> bool {
    !["convert_", "vload", "vstore"].iter().any(|start| name.starts_with(start))
}

/// The same for `vload2` and `vload16`, and for all of `convert_*`.
fn family(name: &str) -> String {
    match name {
        _ if is_generic(name) => name.into(),
        _ if name.starts_with("convert_") => "convert".into(),
        _ => name.split(|it: char| it.is_ascii_digit()).next().unwrap_or(name).into(),
    }
}

/// Each function's name, and its declaration on one line.
fn declarations(code: &str) -> impl Iterator<Item = (String, String)> {
    let is_code = |line: &&str| !line.starts_with(['#', '/']) && !line.starts_with(" *");
    let plain: Vec<_> = code.lines().filter(is_code).flat_map(str::split_whitespace).collect();
    let statements: Vec<_> = plain.join(" ").split(';').map(|it| it.trim().to_owned()).collect();
    statements.into_iter().filter(|it| it.contains(ATTRIBUTES[0]) && !it.contains('\\')).filter_map(|it| {
        let declaration = ATTRIBUTES.iter().fold(it, |text, attribute| text.replace(attribute, ""));
        let name = declaration.split_once('(')?.0.trim_end().rsplit(|it| !is_in_name(it)).next()?;
        Some((name.to_owned(), declaration))
    })
}

/// `float4 fma(float4, ...)` gives `floatn fma(floatn, ...)`. An image's colours and coordinates keep theirs.
fn without_widths(declaration: &str) -> String {
    let is_fixed = ["image", "cross(", "shuffle", "dot(", "length(", "distance(", "normalize("];
    if is_fixed.iter().any(|word| declaration.contains(word)) {
        return declaration.into();
    }
    let general = |piece: &str| {
        let word = piece.trim_end_matches(|it| !is_in_name(it));
        let scalar = word.trim_end_matches(|it: char| it.is_ascii_digit());
        let is_vector = scalar != word && scalar.parse::<clgdb_model::types::Scalar>().is_ok();
        if is_vector { format!("{scalar}n{}", &piece[word.len()..]) } else { piece.into() }
    };
    declaration.split_inclusive(|it| !is_in_name(it)).map(general).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widths_fold_and_a_description_stays_with_its_own_function() {
        let all = parse(
            "\n/**\n * Adds.\n */\nint __ovld __cnfn add(int);\n#ifdef X\nint2 __ovld add(int2);\n\
             int16 __ovld\n  add(int16);\n#endif\nint __ovld other(int);\n",
        );
        assert_eq!(all["add"].declarations, ["int add(int)", "intn add(intn)"]);
        assert_eq!((&*all["add"].description, &*all["other"].description), ("Adds.", ""));
    }

    #[test]
    fn a_mutated_header_gives_only_declarations_of_each_name() {
        let sample = "\n/**\n * Adds.\n */\nint2 __ovld __cnfn hadd(int2 x, int2 y);\n#if A\nhalf4 __ovld vload4(size_t,\n const half *);\n";
        assert_eq!(parse(sample).len(), 2);
        for builtin in
            clgdb_fuzz::text_mutations(sample, 3000).flat_map(|header| parse(&header).into_values())
        {
            assert!(builtin.declarations.iter().all(|declaration| declaration.contains('(')));
        }
    }
}
