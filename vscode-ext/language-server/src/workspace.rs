//! The open files and the last runs, and keeping the editor's diagnostics in step with both.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::task::spawn_blocking;
use tower_lsp_server::Client;
use tower_lsp_server::ls_types::Uri;

use crate::document::Document;
use crate::findings;
use crate::recipe::Defaults;
use crate::runs::{Runs, real_path};

/// What the editor can be told to ask for again.
#[derive(Clone, Copy)]
pub struct Refreshes {
    pub lenses: bool,
    pub hints: bool,
}

/// Clang waits until typing pauses for this long.
const TYPING_PAUSE: Duration = Duration::from_millis(200);
const WATCH_PERIOD: Duration = Duration::from_millis(500);

pub struct Workspace {
    pub client: Client,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// As the editor spells them. Findings in their files are shown even when those are not open.
    folders: Vec<PathBuf>,
    runs: Runs,
    defaults: Defaults,
    documents: HashMap<Uri, Arc<Document>>,
    /// The files that are not open and have diagnostics.
    marked: BTreeSet<PathBuf>,
}

impl State {
    /// The editor's name for a file in one of its folders.
    fn uri_of(&self, file: &Path) -> Option<Uri> {
        let inside = |folder: &PathBuf| Some(folder.join(file.strip_prefix(real_path(folder)).ok()?));
        Uri::from_file_path(self.folders.iter().find_map(inside)?)
    }
}

impl Workspace {
    pub fn new(client: Client) -> Workspace {
        Workspace { client, state: Mutex::default() }
    }

    pub fn start(&self, folders: Vec<PathBuf>, defaults: Defaults, records: Option<&Path>) {
        let runs = records.and_then(|records| Runs::default().updated(records)).unwrap_or_default();
        *self.state.lock() = State { folders, runs, defaults, ..State::default() };
    }

    pub fn document(&self, uri: &Uri) -> Option<Arc<Document>> {
        self.state.lock().documents.get(uri).cloned()
    }

    pub fn runs(&self) -> Runs {
        self.state.lock().runs.clone()
    }

    pub fn set_text(self: &Arc<Self>, uri: Uri, version: i32, text: &str) {
        let mut state = self.state.lock();
        let earlier = state.documents.get(&uri).map(Arc::as_ref);
        let pause = if earlier.is_some() { TYPING_PAUSE } else { Duration::ZERO };
        let document =
            Arc::new(Document::new(uri.clone(), version, text, (&state.runs, &state.defaults), earlier));
        state.marked.remove(&document.file);
        state.documents.insert(uri, document.clone());
        tokio::spawn(self.clone().publish(document, pause));
    }

    /// Compiles each open file again, since a file that it includes may have changed.
    pub fn check_again(self: &Arc<Self>) {
        let documents: Vec<_> = self.state.lock().documents.values().cloned().collect();
        documents.iter().for_each(|it| self.set_text(it.uri.clone(), it.version, &it.text));
    }

    pub async fn close(&self, uri: Uri) {
        self.state.lock().documents.remove(&uri);
        self.client.publish_diagnostics(uri, Vec::new(), None).await;
        self.publish_closed_files().await;
    }

    fn is_current(&self, document: &Arc<Document>) -> bool {
        self.document(&document.uri).is_some_and(|current| Arc::ptr_eq(&current, document))
    }

    async fn publish(self: Arc<Self>, document: Arc<Document>, pause: Duration) {
        tokio::time::sleep(pause).await;
        if !self.is_current(&document) {
            return;
        }
        let checked = document.clone();
        let Ok(mut all) = spawn_blocking(move || checked.diagnostics().to_vec()).await else { return };
        if self.is_current(&document) {
            let runs = self.runs();
            all.extend(findings::diagnostics(&runs.findings_in(&document.file), &document.text, &all));
            self.client.publish_diagnostics(document.uri.clone(), all, Some(document.version)).await;
        }
    }

    /// Host files, and kernels that are not open.
    async fn publish_closed_files(&self) {
        let mut updates = Vec::new();
        {
            let state = &mut *self.state.lock();
            let mut files = std::mem::take(&mut state.marked);
            // A library's kernels lie outside the folders.
            files.extend(state.runs.faulty_kernels_of(&state.folders).map(PathBuf::from));
            files.extend(
                state.runs.files_with_findings().filter(|it| state.uri_of(it).is_some()).map(PathBuf::from),
            );
            for file in files {
                let is_open = state.documents.values().any(|document| document.file == file);
                let Some(uri) =
                    state.uri_of(&file).or_else(|| Uri::from_file_path(&file)).filter(|_| !is_open)
                else {
                    continue;
                };
                let bytes = std::fs::read(&file).unwrap_or_default();
                let text = String::from_utf8_lossy(&bytes);
                let shown = findings::diagnostics(&state.runs.findings_in(&file), &text, &[]);
                state.marked.extend((!shown.is_empty()).then_some(file));
                updates.push((uri, shown));
            }
        }
        for (uri, shown) in updates {
            self.client.publish_diagnostics(uri, shown, None).await;
        }
    }

    /// Follows the records of runs, and the marked files, for as long as the server lives.
    pub async fn watch(self: Arc<Self>, records: PathBuf, refreshes: Refreshes) {
        let stamps = || -> Vec<_> {
            let modified = |file: &PathBuf| file.metadata().and_then(|facts| facts.modified()).ok();
            self.state.lock().marked.iter().map(modified).collect()
        };
        loop {
            self.publish_closed_files().await;
            let before = stamps();
            while stamps() == before {
                tokio::time::sleep(WATCH_PERIOD).await;
                let (runs, records) = (self.runs(), records.clone());
                let Ok(Some(runs)) = spawn_blocking(move || runs.updated(&records)).await else { continue };
                self.state.lock().runs = runs;
                self.take_up_runs(refreshes.lenses);
                let client = self.client.clone();
                refreshes.hints.then(|| tokio::spawn(async move { client.inlay_hint_refresh().await }));
                break;
            }
        }
    }

    fn take_up_runs(self: &Arc<Self>, can_refresh_lenses: bool) {
        let State { runs, defaults, documents, .. } = &mut *self.state.lock();
        for (uri, document) in documents {
            let renewed = Document::new(
                uri.clone(),
                document.version,
                &document.text,
                (runs, defaults),
                Some(document),
            );
            if renewed.recipe != document.recipe {
                *document = Arc::new(renewed);
                let client = self.client.clone();
                can_refresh_lenses.then(|| tokio::spawn(async move { client.code_lens_refresh().await }));
            }
            tokio::spawn(self.clone().publish(document.clone(), Duration::ZERO));
        }
    }
}
