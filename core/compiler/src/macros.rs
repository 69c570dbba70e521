//! Asks a driver which macros its compiler predefines, so that the engine takes the same branches.
//!
//! OpenCL has no query for that. A probe kernel turns each name that a source tests into a string.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use clgdb_kernel_abi::{Cause, Unsupported};
use clgdb_model::os_text;
use clgdb_model::program::{Macro, Macros, Unit};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::cache::{Cache, Key};
use super::message::Message;
use super::options::{LANGUAGE_VERSION, Options, QUOTED};

/// Stands for all the headers of C that clang brings along, and that some drivers' compilers lack.
const HAS_C_HEADERS: &str = "__has_include(<stdint.h>)";

/// A program for the driver to build. Its kernel `probe` takes a buffer of `size` bytes, and has a
/// work-item for each.
pub struct MacroProbe {
    pub source: String,
    pub options: Vec<u8>,
    pub size: usize,
}

/// What a driver says of the names that matter to `unit`.
///
/// `driver` is all that may change the answers, apart from the options. `run` gives the buffer's bytes; it
/// is called only for names that no earlier run has asked about.
pub fn driver_macros(
    unit: &Unit,
    driver: impl std::hash::Hash,
    run: impl FnOnce(&MacroProbe) -> Result<Vec<u8>, String>,
) -> Result<Macros, Unsupported> {
    static KNOWN: Mutex<BTreeMap<Key, Macros>> = Mutex::new(BTreeMap::new());
    let options = Options::parse(&unit.options)?;
    let names = names_to_ask(unit, &options);
    if names.is_empty() {
        return Ok(Macros::new());
    }
    let (cache, key) = (Cache::configured(), Key::of(("macros", driver, &options.for_driver)));
    let select = |known: &Macros| -> Option<Macros> {
        names.iter().map(|name| Some((name.clone(), known.get(name)?.clone()))).collect()
    };
    if let Some(macros) = KNOWN.lock().get(&key).and_then(select) {
        return Ok(macros);
    }
    let mut known = cache.get::<Macros>(key).map(|kept| kept.head).unwrap_or_default();
    known.extend(KNOWN.lock().get(&key).cloned().unwrap_or_default());
    let missing: Vec<_> = names.iter().filter(|name| !known.contains_key(*name)).cloned().collect();
    if !missing.is_empty() {
        let answers = run(&probe(&missing, &options))
            .and_then(|bytes| read_answers(&missing, &bytes).ok_or("its answer is incomplete".into()))
            .map_err(|why| {
                Unsupported::because(
                    Cause::NoMacros,
                    format!("clgdb could not ask the driver for its macros: {why}"),
                )
            })?;
        known.extend(answers);
        cache.put(key, &Message { head: &known, payload: Vec::new() });
    }
    let macros = select(&known).expect("every name has been asked about");
    KNOWN.lock().entry(key).or_default().extend(known);
    Ok(macros)
}

/// The answer has a line for each name: its value in parentheses, or nothing if it is not defined.
fn probe(names: &[String], options: &Options) -> MacroProbe {
    let mut source = String::from(
        "#define __clgdb_quote(x) #x\n#define __clgdb_text(x) __clgdb_quote(x)\n__constant char __clgdb_answer[] =\n",
    );
    for name in names {
        _ = match name.split_once('(') {
            Some((operator, _)) => write!(source, "#ifdef {operator}\n#if {name}\n\"()\"\n#endif\n#endif\n"),
            None => write!(source, "#ifdef {name}\n__clgdb_text(({name}))\n#endif\n"),
        };
        source += "\"\\n\"\n";
    }
    source += ";\n__kernel void probe(__global char *out) {\n    \
        out[get_global_id(0)] = __clgdb_answer[get_global_id(0) % sizeof __clgdb_answer];\n}\n";
    let quoted = names.iter().any(|name| name == QUOTED).then(|| format!("-D{QUOTED}=\"10\""));
    let words: Vec<_> = options.for_driver.iter().cloned().chain(quoted).collect();
    MacroProbe {
        source,
        options: os_text::decode(&words.join(" ")).into_os_string().into_encoded_bytes(),
        size: 1024 + 64 * names.len(),
    }
}

fn read_answers(names: &[String], bytes: &[u8]) -> Option<Macros> {
    let text = String::from_utf8_lossy(&bytes[..memchr::memchr(0, bytes)?]);
    let answer = |line: &str| match line.strip_prefix('(').and_then(|line| line.strip_suffix(')')) {
        Some(value) if is_integer(value) => Macro::Integer(value.into()),
        Some(_) => Macro::Defined,
        None => Macro::Undefined,
    };
    (text.lines().count() == names.len())
        .then(|| names.iter().cloned().zip(text.lines().map(answer)).collect())
}

fn is_name_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| !first.is_ascii_digit()) && word.chars().all(is_name_part)
}

/// The two names in a question to the compiler, such as `__has_builtin(__builtin_expect)`. It is asked
/// like a name, and counts as defined if the answer is yes.
fn split_question(text: &str) -> Option<(&str, &str)> {
    const OPERATORS: [&str; 4] = ["__has_attribute", "__has_builtin", "__has_extension", "__has_feature"];
    let parts = text.strip_suffix(')')?.split_once('(');
    parts.filter(|(operator, subject)| OPERATORS.contains(operator) && is_name(subject))
}

fn questions(directive: &str) -> impl Iterator<Item = String> {
    let pairs =
        words(directive).zip(words(directive).skip(1)).filter(|(first, _)| first.starts_with("__has_"));
    pairs
        .map(|(operator, subject)| format!("{operator}({subject})"))
        .filter(|text| split_question(text).is_some())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_name_part(character)).filter(|word| !word.is_empty())
}

/// Whether the text is made of integers and operators alone, as `(-2147483647-1)` is. Any other value may
/// name something that only the driver's compiler has.
fn is_integer(text: &str) -> bool {
    let is_literal = |word: &str| {
        let digits = word.trim_end_matches(['u', 'U', 'l', 'L']);
        match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
            Some(digits) => u64::from_str_radix(digits, 16).is_ok(),
            None => digits.parse::<u64>().is_ok(),
        }
    };
    text.chars().all(|character| is_name_part(character) || " ()+-*<>|&~".contains(character))
        && words(text).next().is_some()
        && words(text).all(is_literal)
}

/// Whether a unit tests for headers, and its driver has none of C's.
pub fn lacks_c_headers(macros: &Macros) -> bool {
    macros.get(HAS_C_HEADERS) == Some(&Macro::Undefined)
}

/// A header that gives clang the driver's macros. It comes after clang's own header.
pub fn header(macros: &Macros) -> String {
    // The engine's built-in functions rely on the values that clang's header gives these.
    let is_engines = |name: &str| name.starts_with("CLK_") || name.starts_with("FP_ILOGB");
    let line = |(name, answer): (&String, &Macro)| match answer {
        Macro::Undefined => format!("#undef {name}\n"),
        Macro::Integer(value) if is_integer(value) && !is_engines(name) => {
            format!("#undef {name}\n#define {name} {value}\n")
        }
        // A macro that names itself counts as defined, and changes no code.
        _ => format!("#ifndef {name}\n#define {name} {name}\n#endif\n"),
    };
    // Clang's own answers cannot be changed, so where they differ it must not compile.
    let check = |(question, answer): (&String, &Macro)| {
        let is_yes = u8::from(*answer != Macro::Undefined);
        format!(
            "#if !!{question} != {is_yes}\n#error the compiler of the driver answers {question} otherwise\n#endif\n"
        )
    };
    let checks = macros.iter().filter(|(name, _)| split_question(name).is_some()).map(check);
    checks.chain(macros.iter().filter(|(name, _)| is_name(name)).map(line)).collect()
}

/// The names in the unit's conditions and in the macros that those use, and the compilers' own names anywhere.
fn names_to_ask(unit: &Unit, options: &Options) -> BTreeSet<String> {
    let texts = [&unit.text].into_iter().chain(unit.headers.values()).chain(unit.included.files.values());
    let texts: Vec<_> = texts.map(|text| without_comments(text)).collect();
    let (mut pending, mut bodies) = (Vec::new(), FxHashMap::<&str, Vec<&str>>::default());
    let mut asked = BTreeSet::new();
    for (name, body) in options.definitions() {
        bodies.entry(name).or_default().push(body);
        pending.extend(words(body).filter(|word| is_compilers(word)));
    }
    for line in texts.iter().flat_map(|text| text.split(['\n', '\r'])) {
        if line.contains("__") || line.contains("CL_") {
            pending.extend(words(line).filter(|word| is_compilers(word)));
        }
        let Some(directive) = line.trim_start().strip_prefix('#') else { continue };
        asked.extend(questions(directive));
        if directive.contains("__has_include") && directive.contains('<') {
            asked.insert(HAS_C_HEADERS.into());
        }
        let mut parts = words(directive);
        match parts.next() {
            Some("if" | "ifdef" | "ifndef" | "elif" | "elifdef" | "elifndef") => pending.extend(parts),
            Some("define") => _ = parts.next().map(|name| bodies.entry(name).or_default().push(directive)),
            _ => {}
        }
    }
    let (mut reached, mut pastes) = (BTreeSet::new(), false);
    while let Some(word) = pending.pop() {
        if !is_preprocessors(word) && reached.insert(word) {
            for body in bodies.get(word).into_iter().flatten() {
                pastes |= body.contains("##");
                pending.extend(words(body));
            }
        }
    }
    let pasted = if pastes { pasted_names(&reached) } else { Vec::new() };
    let mut names: BTreeSet<_> = reached.into_iter().chain(pasted.iter().map(String::as_str)).collect();
    names.retain(|name| is_name(name) && !is_preprocessors(name));
    options.definitions().for_each(|(name, _)| _ = names.remove(name));
    names.extend(options.standard.is_none().then_some(LANGUAGE_VERSION));
    names.extend((options.readings(&Macros::new()).len() > 1).then_some(QUOTED));
    names.into_iter().map(String::from).chain(asked).collect()
}

/// The compilers' names that `##` may make from two of the `parts`, at an underscore.
fn pasted_names(parts: &BTreeSet<&str>) -> Vec<String> {
    let is_stem = |part: &&&str| {
        part.strip_prefix("__").or(part.strip_prefix("CL_")).is_some_and(|rest| !rest.ends_with("__"))
    };
    let pairs = parts.iter().filter(is_stem).flat_map(|stem| parts.iter().map(move |end| (stem, end)));
    pairs
        .filter(|(stem, end)| !end.starts_with("__") && (stem.ends_with('_') || end.starts_with('_')))
        .map(|(stem, end)| format!("{stem}{end}"))
        .collect()
}

/// Such as `__OPENCL_VERSION__`, `__clang_major__` or `CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE`.
fn is_compilers(name: &str) -> bool {
    let is_prefix = |prefix: &&str| name.starts_with(prefix);
    name.strip_prefix("__").is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_uppercase()))
        || ["__clang", "__opencl_c_", "CL_"].iter().any(is_prefix)
}

/// The preprocessor's operators, and the macros whose value depends on where they stand.
fn is_preprocessors(name: &str) -> bool {
    const NAMES: &str = "define defined _Pragma __VA_ARGS__ __VA_OPT__ __LINE__ __FILE__ __FILE_NAME__ \
        __BASE_FILE__ __COUNTER__ __INCLUDE_LEVEL__ __DATE__ __TIME__ __TIMESTAMP__ __FUNCTION__ \
        __PRETTY_FUNCTION__ __building_module";
    name.starts_with("__has_") || name.starts_with("__is_") || NAMES.split(' ').any(|known| known == name)
}

/// With continued lines joined, and a space for each comment and each literal in quotes.
fn without_comments(text: &str) -> String {
    let joined = text.trim_start_matches('\u{feff}').replace("\\\r\n", "").replace("\\\n", "");
    let (mut kept, mut rest) = (String::with_capacity(joined.len()), joined.as_str());
    while let Some(start) = memchr::memchr3(b'/', b'"', b'\'', rest.as_bytes()) {
        kept += &rest[..start];
        kept.push(' ');
        rest = &rest[start..];
        let length = match rest.as_bytes() {
            [b'/', b'/', ..] => rest.find(['\n', '\r']),
            [b'/', b'*', ..] => rest[2..].find("*/").map(|end| end + 4),
            [b'/', ..] => Some(1),
            literal => literal_length(literal),
        };
        rest = &rest[length.unwrap_or(rest.len())..];
    }
    kept + rest
}

/// One that is not closed ends with its line, as an apostrophe in an `#error` does.
fn literal_length(literal: &[u8]) -> Option<usize> {
    let mut is_escaped = false;
    let end = 1 + literal[1..].iter().position(|byte| {
        let is_end = b"\r\n".contains(byte) || (*byte == literal[0] && !is_escaped);
        is_escaped = *byte == b'\\' && !is_escaped;
        is_end
    })?;
    Some(end + usize::from(literal[end] == literal[0]))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "#define WIDE (__AVX2__ || other) // #if commented\r\n\
        #error can't\n  # if WIDE && \\\r\n defined(next) /* not\nthis */ || GIVEN > 0x10u\n\
        #elif __has_include(\"a.h\") + __LINE__\nint unused = __NV_CL_C_VERSION; char *s = \"\\\" /* é\";\n#ifdef last";

    fn names(text: &str, options: &str) -> Vec<String> {
        let unit = Unit { text: text.into(), ..Unit::default() };
        names_to_ask(&unit, &Options::parse(options).unwrap()).into_iter().collect()
    }

    #[test]
    fn the_names_that_decide_a_branch_are_asked_about() {
        let expected = ["WIDE", "__AVX2__", "__NV_CL_C_VERSION", "inner", "last", "next", "other"];
        assert_eq!(names(SOURCE, "-cl-std=CL1.2 -DGIVEN=inner"), expected);
        assert!(names("#if __has_include(<stddef.h>)", "").contains(&HAS_C_HEADERS.into()));
        assert_eq!(names("kernel void k() {}", ""), [LANGUAGE_VERSION]);
        assert!(names("kernel void k() {}", "-cl-std=CL1.2").is_empty());
    }

    #[test]
    fn a_name_that_a_condition_pastes_is_asked_about() {
        let is_asked = |body: &str, condition: &str| {
            let text = format!("#define JOIN(a, b) {body}\n#if {condition} > 16\n");
            names(&text, "").contains(&"__clang_major__".into())
        };
        assert!(is_asked("a ## b", "JOIN(__clang_, major__)"));
        assert!(is_asked("a ## b", "JOIN(__clang, _major__)"));
        assert!(is_asked("__ ## b", "JOIN(, clang_major__)"));
        assert!(!is_asked("a + b", "JOIN(__clang_, major__)"));
    }

    #[test]
    fn a_mutated_source_gives_only_names() {
        for text in clgdb_fuzz::text_mutations(SOURCE, 2000) {
            assert!(
                names(&text, "")
                    .iter()
                    .all(|name| is_name(name) || split_question(name).is_some() || name == HAS_C_HEADERS),
                "{text}"
            );
        }
    }

    #[test]
    fn only_integers_are_taken_from_the_driver() {
        let names = ["A", "B", "C", "D", "CLK_R"].map(String::from);
        let macros = read_answers(&names, b"((-0x1fL-1))\n\n(1.5f)\n()\n(7)\n\0((-").unwrap();
        let own = |name| format!("#ifndef {name}\n#define {name} {name}\n#endif\n");
        assert_eq!(
            header(&macros),
            format!("#undef A\n#define A (-0x1fL-1)\n#undef B\n{}{}{}", own("C"), own("CLK_R"), own("D"))
        );
        assert!(read_answers(&names, b"(1)\n\0").is_none());
    }
}
