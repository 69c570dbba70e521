//! The protocol's requests and notifications.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use clgdb_compiler::Config;
use clgdb_files::last_run;
use clgdb_model::settings::Mode;
use tower_lsp_server::jsonrpc::Result;
use tower_lsp_server::ls_types::*;
use tower_lsp_server::{Client, LanguageServer};

use crate::document::Document;
use crate::recipe::Defaults;
use crate::workspace::{Refreshes, Workspace};
use crate::{definitions, hints, hover, kernels};

pub struct Backend {
    workspace: Arc<Workspace>,
    start: OnceLock<Start>,
}

/// What `initialize` leaves for `initialized`.
struct Start {
    records: std::result::Result<PathBuf, String>,
    errors: Vec<String>,
    refreshes: Refreshes,
}

impl Backend {
    pub fn new(client: Client) -> Backend {
        Backend { workspace: Arc::new(Workspace::new(client)), start: OnceLock::new() }
    }

    /// Answers on another thread, since the answer may need clang.
    async fn about<T: Send + 'static>(
        &self,
        file: &TextDocumentIdentifier,
        answer: impl FnOnce(&Document) -> T + Send + 'static,
    ) -> Option<T> {
        let document = self.workspace.document(&file.uri)?;
        tokio::task::spawn_blocking(move || answer(&document)).await.ok()
    }
}

fn folders(parameters: &InitializeParams) -> Vec<PathBuf> {
    let listed = parameters.workspace_folders.iter().flatten().map(|folder| &folder.uri);
    #[expect(deprecated, reason = "some editors send nothing else")]
    let all = listed.chain(&parameters.root_uri);
    all.filter_map(|uri| Some(uri.to_file_path()?.into_owned())).collect()
}

fn defaults(parameters: &InitializeParams, folder: Option<&PathBuf>) -> Defaults {
    let given = parameters.initialization_options.clone().unwrap_or_default();
    let listed = given["includePath"].as_array().into_iter().flatten().filter_map(|it| it.as_str());
    Defaults {
        build_options: given["buildOptions"].as_str().unwrap_or_default().into(),
        include_path: listed.map(|it| folder.map_or_else(|| it.into(), |folder| folder.join(it))).collect(),
        folder: folder.cloned(),
    }
}

fn capabilities() -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::FULL),
        save: Some(TextDocumentSyncSaveOptions::Supported(true)),
        ..TextDocumentSyncOptions::default()
    };
    ServerCapabilities {
        text_document_sync: Some(sync.into()),
        hover_provider: Some(true.into()),
        definition_provider: Some(OneOf::Left(true)),
        document_symbol_provider: Some(OneOf::Left(true)),
        code_lens_provider: Some(CodeLensOptions { resolve_provider: None }),
        inlay_hint_provider: Some(OneOf::Left(true)),
        ..ServerCapabilities::default()
    }
}

impl LanguageServer for Backend {
    async fn initialize(&self, parameters: InitializeParams) -> Result<InitializeResult> {
        let folders = folders(&parameters);
        // Only the cache folder and the clang matter here, and a project's own files may choose neither.
        let loaded = clgdb_files::settings::load(Mode::Debugger, None);
        // Each keystroke makes a new text, and these would crowd the kernels out of the cache.
        Config { cache_folder: None, ..Config::from_settings(&loaded.settings) }.install();
        let records = last_run::folder(loaded.settings.cache_dir.as_deref());
        let defaults = defaults(&parameters, folders.first());
        self.workspace.start(folders, defaults, records.as_deref().ok());
        let editor = parameters.capabilities.workspace.unwrap_or_default();
        let refreshes = Refreshes {
            lenses: editor.code_lens.and_then(|it| it.refresh_support) == Some(true),
            hints: editor.inlay_hint.and_then(|it| it.refresh_support) == Some(true),
        };
        _ = self.start.set(Start { records, errors: loaded.errors, refreshes });
        let server = ServerInfo { name: "clgdb".into(), version: Some(env!("CARGO_PKG_VERSION").into()) };
        Ok(InitializeResult { capabilities: capabilities(), server_info: Some(server), ..Default::default() })
    }

    async fn initialized(&self, _: InitializedParams) {
        let Some(Start { records, errors, refreshes }) = self.start.get() else { return };
        if let Ok(records) = records {
            tokio::spawn(self.workspace.clone().watch(records.clone(), *refreshes));
        }
        for error in errors.iter().chain(records.as_ref().err()) {
            self.workspace.client.show_message(MessageType::WARNING, format!("clgdb: {error}")).await;
        }
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_open(&self, DidOpenTextDocumentParams { text_document: it }: DidOpenTextDocumentParams) {
        self.workspace.set_text(it.uri, it.version, &it.text);
    }

    async fn did_change(&self, parameters: DidChangeTextDocumentParams) {
        let DidChangeTextDocumentParams { text_document: it, content_changes } = parameters;
        if let Some(whole) = content_changes.last() {
            self.workspace.set_text(it.uri, it.version, &whole.text);
        }
    }

    async fn did_save(&self, _: DidSaveTextDocumentParams) {
        self.workspace.check_again();
    }

    async fn did_change_watched_files(&self, _: DidChangeWatchedFilesParams) {
        self.workspace.check_again();
    }

    async fn did_close(&self, parameters: DidCloseTextDocumentParams) {
        self.workspace.close(parameters.text_document.uri).await;
    }

    async fn hover(&self, parameters: HoverParams) -> Result<Option<Hover>> {
        let TextDocumentPositionParams { text_document, position } = parameters.text_document_position_params;
        let text = self.about(&text_document, move |document| hover::at(document, position)).await.flatten();
        let markup = |value| HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value });
        Ok(text.map(|text| Hover { contents: markup(text), range: None }))
    }

    async fn goto_definition(
        &self,
        parameters: GotoDefinitionParams,
    ) -> Result<Option<GotoDefinitionResponse>> {
        let TextDocumentPositionParams { text_document, position } = parameters.text_document_position_params;
        let places =
            self.about(&text_document, move |document| definitions::places(document, position)).await;
        Ok(places.map(GotoDefinitionResponse::Array))
    }

    async fn document_symbol(
        &self,
        parameters: DocumentSymbolParams,
    ) -> Result<Option<DocumentSymbolResponse>> {
        Ok(self.about(&parameters.text_document, kernels::symbols).await.map(DocumentSymbolResponse::Nested))
    }

    async fn inlay_hint(&self, parameters: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        let runs = self.workspace.runs();
        let answer = move |document: &Document| hints::of(&runs.counts_in(&document.file), &document.text);
        Ok(self.about(&parameters.text_document, answer).await)
    }

    async fn code_lens(&self, parameters: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        Ok(self.about(&parameters.text_document, kernels::lenses).await)
    }
}
