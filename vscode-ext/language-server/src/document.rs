//! One version of an open file, and what clang makes of it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use clgdb_model::program::{ProgramInterface, ProgramSource, Unit};
use clgdb_runtime::Program;
use tower_lsp_server::ls_types::{Diagnostic, Uri};

use crate::recipe::{Defaults, Recipe};
use crate::runs::{Runs, real_path};
use crate::{clang, guessing};

pub struct Document {
    pub uri: Uri,
    pub file: PathBuf,
    pub version: i32,
    pub text: String,
    pub recipe: Recipe,
    diagnostics: OnceLock<Vec<Diagnostic>>,
    interface: OnceLock<Option<Arc<ProgramInterface>>>,
    /// Of the last version that compiled.
    earlier_interface: Option<Arc<ProgramInterface>>,
}

impl Document {
    pub fn new(
        uri: Uri,
        version: i32,
        text: &str,
        (runs, defaults): (&Runs, &Defaults),
        earlier: Option<&Document>,
    ) -> Document {
        let file = uri.to_file_path().map_or_else(|| "untitled.cl".into(), |file| real_path(&file));
        let text = text.trim_start_matches('\u{feff}').to_owned();
        let found = Recipe::find(runs, defaults, &file, &text);
        // A file that was known by its contents stays known, however much the user rewrites it.
        let kept = earlier.filter(|_| found.command.is_none()).map(|earlier| earlier.recipe.clone());
        let earlier_interface = earlier.and_then(|earlier| {
            earlier.interface.get().cloned().flatten().or_else(|| earlier.earlier_interface.clone())
        });
        let (diagnostics, interface) = Default::default();
        let recipe = kept.unwrap_or(found);
        Document { uri, file, version, text, recipe, diagnostics, interface, earlier_interface }
    }

    /// This runs clang, the first time.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        let Document { uri, file, text, recipe, .. } = self;
        self.diagnostics.get_or_init(|| {
            let unit = recipe.unit(file, text);
            let check = |unit: &Unit| match clgdb_compiler::diagnose(unit, &recipe.device) {
                Ok(said) => clang::diagnostics(&said, uri, text),
                Err(why) => vec![clang::unavailable(&why.message)],
            };
            match recipe.command {
                Some(_) => check(&unit),
                None => guessing::diagnostics(unit, text, check),
            }
        })
    }

    /// The kernels and types, if the text compiles. This runs clang, the first time.
    pub fn interface(&self) -> Option<&ProgramInterface> {
        let read = || {
            let units = vec![self.recipe.unit(&self.file, &self.text)];
            Program::new(ProgramSource { units, device: self.recipe.device.clone() }).interface().ok()
        };
        self.interface.get_or_init(read).as_deref()
    }

    pub fn earlier_interface(&self) -> Option<&ProgramInterface> {
        self.earlier_interface.as_deref()
    }
}
