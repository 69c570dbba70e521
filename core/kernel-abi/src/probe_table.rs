//! What the probe pass learns about a program: its functions, their variables, and where lines begin.

use clgdb_files::paths::names_file;
use clgdb_model::finding::Location;
use clgdb_model::stepping::{CodeLocation, SourceLine, glob_matches};
use clgdb_model::types::Type;
use serde::{Deserialize, Serialize};

/// The site of a marker that follows a call and has no probe.
pub const NO_SITE: usize = 0xff_ffff;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Table {
    pub functions: Vec<Function>,
    /// In the order of the code. A marker holds its site's index.
    pub sites: Vec<Site>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    /// The line with its name.
    pub location: Location,
    pub callees: Vec<usize>,
    /// Each probe is given the addresses of those that are no `object`, at the same indices.
    pub variables: Vec<Variable>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    /// A type of OpenCL C that is valid at the end of the program, if there is one. An array has that of
    /// a pointer to it.
    pub type_name: Option<String>,
    pub is_array: bool,
    /// For a variable in local or global memory: its index among a worker's objects.
    pub object: Option<usize>,
    pub size: u64,
    #[serde(default)]
    pub ty: Option<Type>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Site {
    pub kind: SiteKind,
    pub function: usize,
    pub location: Location,
    /// The function's variables that have been declared and are in scope, outermost first.
    pub variables: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SiteKind {
    /// Control comes here from another line.
    Line,
    /// In the middle of a line: after a helper has returned, or before a kernel does.
    Within,
    /// A kernel is about to return.
    Leave,
}

impl Table {
    pub fn kernel(&self, name: &str) -> Option<usize> {
        self.functions.iter().position(|function| function.is_kernel && function.name == name)
    }

    pub fn line(&self, site: usize) -> SourceLine {
        let site = &self.sites[site];
        SourceLine { function: self.functions[site.function].name.clone(), location: site.location.clone() }
    }

    /// For each function, whether `kernel` may run it.
    pub fn reached_from(&self, kernel: usize) -> Vec<bool> {
        let mut reached = vec![false; self.functions.len()];
        let mut open = vec![kernel];
        while let Some(function) = open.pop() {
            if !std::mem::replace(&mut reached[function], true) {
                open.extend(&self.functions[function].callees);
            }
        }
        reached
    }

    /// The sites that `place` stands for. A line with no code stands for the next one of its function.
    pub fn sites_at(&self, place: &CodeLocation) -> Vec<usize> {
        let first_lines = |wanted: &dyn Fn(&Function) -> bool| {
            let functions = (0..self.functions.len()).filter(|index| wanted(&self.functions[*index]));
            functions.filter_map(|index| self.sites.iter().position(|site| site.function == index)).collect()
        };
        match place {
            CodeLocation::Kernel(glob) => {
                first_lines(&|function| function.is_kernel && glob_matches(glob, &function.name))
            }
            CodeLocation::Function(name) => first_lines(&|function| function.name == *name),
            CodeLocation::Line { file, line } => {
                let follows = |site: &Site| {
                    site.kind == SiteKind::Line
                        && site.location.line >= *line
                        && (site.location.line == *line
                            || self.functions[site.function].location.line <= *line)
                        && names_file(file, &site.location.file)
                };
                let later: Vec<usize> =
                    (0..self.sites.len()).filter(|index| follows(&self.sites[*index])).collect();
                let nearest = later.iter().map(|index| self.sites[*index].location.line).min();
                later.into_iter().filter(|index| Some(self.sites[*index].location.line) == nearest).collect()
            }
        }
    }
}
