//! A server for the Language Server Protocol: OpenCL C as the user's program last built it.

mod builtins;
mod clang;
mod definitions;
mod document;
mod findings;
mod guessing;
mod hints;
mod hover;
mod kernels;
mod recipe;
mod runs;
mod server;
mod text;
mod workspace;

use tower_lsp_server::{LspService, Server};

/// Serves one editor on standard input and output.
pub fn serve() -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    runtime.block_on(async {
        let (service, socket) = LspService::new(server::Backend::new);
        Server::new(tokio::io::stdin(), tokio::io::stdout(), socket).serve(service).await;
    });
    // A read of standard input cannot be cancelled.
    runtime.shutdown_background();
    Ok(())
}
