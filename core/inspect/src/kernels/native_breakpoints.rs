//! The debugger's own breakpoints, which may be meant for a kernel that is not loaded yet.

use std::path::Path;

use clgdb_model::stepping::{CodeLocation, Launched, NativeBreakpoint};
use serde::Deserialize;

use crate::arguments::unquoted;
use crate::{Context, Result};

/// A breakpoint as a back end describes it.
#[derive(Deserialize)]
pub struct DescribedBreakpoint {
    number: u32,
    /// In gdb's notation.
    location: String,
    condition: Option<String>,
}

impl Context<'_> {
    /// `is_lldb` chooses the ways in which the process must differ for the two debuggers.
    pub fn set_native_breakpoints(&self, described: Vec<DescribedBreakpoint>, is_lldb: bool) -> Result<()> {
        let native =
            described.into_iter().filter_map(|DescribedBreakpoint { number, location, condition }| {
                Some(NativeBreakpoint { number, place: parse_location(&location)?, condition })
            });
        {
            let stepping = &mut self.remembered().directives.stepping;
            stepping.plain_breakpoints = native.collect();
            (stepping.describe_as_c, stepping.keep_stepped_thread) = (is_lldb, !is_lldb);
            stepping.may_be_stale = false;
        }
        self.send_directives()
    }

    /// For a debugger that tells of no change to its breakpoints: the user has a chance to make some.
    pub fn mark_native_breakpoints_stale(&self) -> Result<()> {
        let was_stale = std::mem::replace(&mut self.remembered().directives.stepping.may_be_stale, true);
        if was_stale { Ok(()) } else { self.send_directives() }
    }

    /// A line for each of the debugger's own breakpoints that has found no code.
    pub(crate) fn explain_unbound_breakpoints(&self, launched: &Launched) -> Result<String> {
        let unbound: Vec<(u32, String)> =
            serde_json::from_value(self.debugger.ask("unbound_breakpoints", &[])?)?;
        let explain = |(number, location): &(u32, String)| {
            let why = launched.why_unbound(&parse_location(location)?);
            Some(format!("clgdb: breakpoint {number} found no code: {why}\n"))
        };
        Ok(unbound.iter().filter_map(explain).collect())
    }

    /// The line that `location` asks for, if in `file` that line is a kernel's text inside a string.
    /// A debugger moves such a breakpoint to the next line of the host's code, where it is not wanted.
    pub fn line_in_kernel_string(location: &str, file: &Path) -> Option<u32> {
        let CodeLocation::Line { line, .. } = parse_location(location)? else { return None };
        is_kernel_string(&String::from_utf8_lossy(&std::fs::read(file).ok()?), line).then_some(line)
    }
}

fn parse_location(location: &str) -> Option<CodeLocation> {
    let location = location.trim().trim_start_matches("-qualified ").trim_start();
    if location.starts_with('-') {
        let option = |name: &str| {
            let value = location.split_once(&format!("-{name} "))?.1;
            let ends = [" -source ", " -function ", " -qualified", " -label ", " -line "];
            Some(unquoted(
                value[..ends.iter().filter_map(|end| value.find(end)).min().unwrap_or(value.len())].trim(),
            ))
        };
        return match (option("source"), option("line"), option("function")) {
            (Some(file), Some(line), _) => {
                Some(CodeLocation::Line { file: file.into(), line: line.parse().ok()? })
            }
            (_, _, function) => function_location(function?),
        };
    }
    match unquoted(location).rsplit_once(':') {
        Some((file, last)) => match last.trim().parse() {
            Ok(line) => Some(CodeLocation::Line { file: unquoted(file.trim()).into(), line }),
            Err(_) if file.ends_with(':') => None,
            Err(_) => function_location(last.trim()),
        },
        None => function_location(unquoted(location)),
    }
}

fn function_location(name: &str) -> Option<CodeLocation> {
    let is_identifier = name.chars().all(|character| character.is_alphanumeric() || character == '_');
    is_identifier.then(|| CodeLocation::Function(name.into()))
}

/// Whether the line is inside a raw string, or in a run of lines of string literals that looks like OpenCL C.
fn is_kernel_string(source: &str, line: u32) -> bool {
    const SIGNS: [&str; 4] = ["kernel void", "global ", "get_global_id", ";\\n"];
    let lines: Vec<&str> = source.lines().map(str::trim).collect();
    let Some(index) = (line as usize).checked_sub(1).filter(|index| *index < lines.len()) else {
        return false;
    };
    let before = lines[..index].join("\n");
    let raw_string = before.rsplit_once("R\"").and_then(|(_, rest)| rest.split_once('('));
    let is_tag = |tag: &str| !tag.contains(|character: char| character.is_whitespace() || character == ')');
    if raw_string.is_some_and(|(tag, text)| is_tag(tag) && !text.contains(&format!("){tag}\""))) {
        return true;
    }
    let is_text = |at: &usize| lines[*at].contains('"') || lines[*at].ends_with('\\');
    let mut run = (0..index).rev().take_while(is_text).chain((index..lines.len()).take_while(is_text));
    is_text(&index) && run.any(|at| SIGNS.iter().any(|sign| lines[at].contains(sign)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gdbs_notations_are_understood() {
        let line = Some(CodeLocation::Line { file: "my dir/k.cl".into(), line: 12 });
        for location in
            ["my dir/k.cl:12", "'my dir/k.cl':12", "\"my dir/k.cl:12\"", "-source my dir/k.cl -line 12"]
        {
            assert_eq!(parse_location(location), line, "{location}");
        }
        for location in
            ["blur", "k.cl:blur", "-function blur", "-qualified blur", "-source k.cl -function blur"]
        {
            assert_eq!(parse_location(location), Some(CodeLocation::Function("blur".into())), "{location}");
        }
        assert_eq!(["*0x1234", "cl::Buffer::Buffer"].map(parse_location), [None, None]);
    }

    #[test]
    fn only_lines_of_kernel_text_count_as_kernel_strings() {
        let source = "const char *a = \"kernel void f() {\\n\"\n  \"  g();\\n\"\n  \"}\";\nint x;\n\
                      auto b = R\"cl(\nint y;\n)cl\";\nint z;\nprintf(\n  \"%d\", x);\n";
        let inside: Vec<u32> = (0..12).filter(|line| is_kernel_string(source, *line)).collect();
        assert_eq!(inside, [1, 2, 3, 6, 7]);
    }
}
