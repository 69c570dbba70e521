//! A unit after the preprocessor: its code and its macros, for the expressions that a user types at a stop.

mod declarations;
mod for_debugger;
mod misread;
mod tokens;

use std::ops::Range;
use std::sync::OnceLock;

use clgdb_kernel_abi::Unsupported;
use clgdb_model::line_directives::directive;
use clgdb_model::program::{SourceMap, Unit, source_bytes, source_text};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostics::rejection;
use crate::options::Options;
use crate::toolchain::{self, Toolchain};
use declarations::Declaration;
pub use misread::for_gdb;
pub use tokens::names;

/// What clang calls the unit's own text.
const OWN_TEXT: &str = "<stdin>";
/// A macro whose definition at a line cannot be told stands for this, followed by its name.
const AMBIGUOUS: &str = "__clgdb_ambiguous_";

pub struct Preprocessed {
    /// With no directives but `#pragma`, and without clang's own headers.
    code: String,
    files: Vec<String>,
    lines: Vec<Line>,
    /// Each macro's directives, in their order.
    macros: FxHashMap<String, Vec<Directive>>,
    /// The language version in which the unit was read, as `__OPENCL_C_VERSION__` gives it.
    standard: u32,
    declarations: OnceLock<Vec<Declaration>>,
}

struct Line {
    /// In `code`.
    range: Range<usize>,
    /// An index into `files`.
    file: usize,
    number: u32,
}

struct Directive {
    /// The code from this offset on comes after it.
    at: usize,
    /// What follows `#define`. `None` for `#undef`.
    definition: Option<String>,
    /// Whether it is in one of clang's own headers.
    is_standard: bool,
}

/// Where an expression stands.
pub struct Scope<'a> {
    pub function: &'a str,
    /// As the user sees it.
    pub line: u32,
    pub map: &'a SourceMap,
}

impl Preprocessed {
    /// `output` is that of `clang -E -dD`.
    pub fn parse(output: &str, standard: u32) -> Preprocessed {
        let (code, lines, macros, declarations) = Default::default();
        let mut unit =
            Preprocessed { code, files: vec![OWN_TEXT.into()], lines, macros, standard, declarations };
        let mut next = 1_u32;
        for line in output.lines() {
            if let Some((number, file)) = directive(line) {
                next = number;
                unit.files.extend(file.map(String::from));
                continue;
            }
            unit.add(line, next);
            next = next.saturating_add(1);
        }
        unit
    }

    fn add(&mut self, line: &str, number: u32) {
        let file = self.files.len() - 1;
        let is_standard =
            ["/opencl-c-base.h", "/opencl-c.h"].iter().any(|end| self.files[file].ends_with(end));
        let (definition, at) = (line.strip_prefix("#define "), self.code.len());
        match definition.or(line.strip_prefix("#undef ")).and_then(|text| names(text).next()) {
            Some(_) if self.files[file] == "<built-in>" => {}
            Some(name) => {
                let definition = definition.map(|text| text.trim_end().into());
                self.macros.entry(name.into()).or_default().push(Directive { at, definition, is_standard });
            }
            None if is_standard || line.trim().is_empty() => {}
            None => {
                self.code.extend([line, "\n"]);
                self.lines.push(Line { range: at..self.code.len() - 1, file, number });
            }
        }
    }

    /// The code, with a `#line` wherever the next line is not the one that follows.
    pub fn numbered_text(&self) -> String {
        let (mut text, mut expected) = (String::new(), (OWN_TEXT, 1));
        for Line { range, file, number } in &self.lines {
            match self.files[*file].as_str() {
                file if file != expected.0 => text += &format!("#line {number} \"{file}\"\n"),
                _ if *number != expected.1 => text += &format!("#line {number}\n"),
                _ => {}
            }
            text.extend([&self.code[range.clone()], "\n"]);
            expected = (&self.files[*file], number.saturating_add(1));
        }
        text
    }

    fn declarations(&self) -> &[Declaration] {
        self.declarations.get_or_init(|| declarations::split(&self.code))
    }

    fn bodies(&self, function: &str) -> impl Iterator<Item = &Declaration> {
        let named = self.declarations().iter().filter(move |it| it.name.as_deref() == Some(function));
        named.filter(|it| self.code[it.range.clone()].ends_with('}'))
    }

    /// An expression is compiled outside its function, where such a name may mean something else.
    pub fn refuse_local_types(&self, expression: &str, function: &str) -> Result<(), String> {
        let mut own =
            self.bodies(function).flat_map(|it| declarations::local_names(&self.code[it.range.clone()]));
        match own.find(|own| names(expression).any(|name| name == *own)) {
            Some(name) => {
                Err(format!("'{name}' cannot be used: it is a type or an enumerator of {function}'s own"))
            }
            None => Ok(()),
        }
    }

    /// clang's output does not show what `#pragma pop_macro` brings back, so such a macro counts as unknown.
    pub fn forget_popped_macros(&mut self, unit: &Unit) {
        for rest in unit.texts().flat_map(|text| text.split("pop_macro").skip(1)) {
            let name = names(rest.split('"').nth(1).unwrap_or("")).next().unwrap_or("");
            if let Some(directives) = self.macros.get_mut(name) {
                let definition = Some(format!("{name} {AMBIGUOUS}{name}"));
                *directives = vec![Directive { at: 0, definition, is_standard: false }];
            }
        }
    }

    /// The offsets in the code that `scope` may stand for.
    fn offsets_of(&self, scope: &Scope) -> Vec<usize> {
        let bodies: Vec<_> = self.bodies(scope.function).collect();
        let is_inside = |line: &&Line| {
            let overlaps =
                |it: &&Declaration| line.range.start < it.range.end && it.range.start < line.range.end;
            bodies.is_empty() || bodies.iter().any(overlaps)
        };
        let is_meant = |line: &&Line| match self.files[line.file] == OWN_TEXT {
            true => scope.map.locate(line.number, None).is_some_and(|place| place.line == scope.line),
            false => line.number == scope.line,
        };
        let inside = || self.lines.iter().filter(is_inside);
        let meant: Vec<_> = inside().filter(is_meant).map(|line| line.range.start).collect();
        if meant.is_empty() { inside().map(|line| line.range.start).collect() } else { meant }
    }

    /// `expression` with the program's own macros expanded, as they are defined at `scope`.
    pub fn expand(&self, expression: &str, scope: &Scope) -> Result<String, String> {
        if !names(expression).any(|name| self.macros.contains_key(name)) {
            return Ok(expression.into());
        }
        let (offsets, mut input) = (self.offsets_of(scope), String::new());
        for (name, directives) in &self.macros {
            let in_force = |offset: &usize| {
                let last = directives[..directives.partition_point(|it| it.at <= *offset)].last()?;
                last.definition.as_deref().filter(|_| !last.is_standard)
            };
            let first = offsets.first().and_then(in_force);
            if directives.iter().any(|it| offsets.first() < Some(&it.at) && Some(&it.at) <= offsets.last())
                && offsets.iter().any(|offset| in_force(offset) != first)
            {
                input += &format!("#define {name} {AMBIGUOUS}{name}\n");
            } else if let Some(definition) = first {
                input += &format!("#define {definition}\n");
            }
        }
        let expanded = run_preprocessor(&format!("{input}({expression}\n)\n"))?;
        if let Some(name) = names(&expanded).find_map(|name| name.strip_prefix(AMBIGUOUS)) {
            return Err(format!("clgdb cannot tell which definition of the macro {name} holds on this line"));
        }
        Ok(expanded)
    }

    /// A unit that is read as `original` was, and ends in `addition`, whose macros have been expanded.
    /// Unless `keeps_all`, it has only the functions and constants that `addition` needs.
    pub fn unit_with(&self, original: &Unit, addition: &str, keeps_all: bool) -> Result<Unit, Unsupported> {
        // The program may have taken a name of clang's header for its own use.
        let is_replaced = |directives: &[Directive]| {
            directives[0].is_standard
                && directives.iter().any(|it| !it.is_standard && it.definition.is_none())
                && !directives.last().is_some_and(|it| it.is_standard)
        };
        let mut replaced: Vec<_> =
            self.macros.iter().filter(|(_, all)| is_replaced(all)).map(|it| it.0).collect();
        replaced.sort();
        let mut text: String = replaced.iter().map(|name| format!("#undef {name}\n")).collect();
        let needed: Vec<&str> = match keeps_all {
            true => vec![&self.code],
            false => declarations::needed_by(addition, &self.code, self.declarations()).collect(),
        };
        // The preprocessor has left the macros in a loop's hint unexpanded.
        let is_hint =
            |line: &str| ["#pragma unroll", "#pragma clang loop"].iter().any(|it| line.starts_with(it));
        text.extend(
            needed.into_iter().flat_map(str::lines).filter(|it| !is_hint(it)).flat_map(|it| [it, "\n"]),
        );
        let options = Options::parse(&original.options)?.for_driver.join(" ");
        Ok(Unit {
            text: text + addition,
            map: SourceMap::whole_file("/clgdb/expression.cl"),
            options: format!("{options} -cl-std=CL{}.{}", self.standard / 100, self.standard / 10 % 10),
            macros: original.macros.clone(),
            ..Unit::default()
        })
    }

    /// The names that the code uses and that are macros too, each with whether a `(` ever follows it.
    fn macro_names_in_code(&self) -> FxHashMap<&str, bool> {
        let (mut found, mut last) = (FxHashMap::default(), None);
        for (_, token) in tokens::tokens(&self.code) {
            last.inspect(|name| *found.entry(*name).or_default() |= token == "(");
            last = Some(token).filter(|name| tokens::is_name(name) && self.macros.contains_key(*name));
        }
        found
    }

    fn declared_names(&self) -> FxHashSet<&str> {
        self.declarations().iter().filter_map(|it| it.name.as_deref()).collect()
    }
}

fn run_preprocessor(input: &str) -> Result<String, String> {
    let mut command = toolchain::command(&Toolchain::find().map_err(|why| why.message)?.clang);
    command.args(["-x", "c", "-E", "-P", "-undef", "-w", "-fno-color-diagnostics", "-"]);
    let output = toolchain::run(&mut command, &source_bytes(input)).map_err(|why| why.message)?;
    match output.errors.lines().find_map(rejection) {
        Some(error) => Err(error.complaint),
        None if output.out.is_empty() => Err("clang's preprocessor gave no output".into()),
        None => Ok(source_text(&output.out)),
    }
}
