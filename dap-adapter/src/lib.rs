//! A server for the Debug Adapter Protocol, over gdb or LLDB with clgdb's plugin.
//!
//! It knows none of OpenCL's rules: it presents the data of the `cl` commands.

mod client;
mod configuration;
mod debugger;
mod findings;
mod framing;
mod handlers;
mod handles;
mod listener;
mod outdated;
mod python;
mod request;
mod server;
mod session;
mod streams;

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
pub use debugger::{DebuggerKind, FindDebugger};
use tokio::net::TcpListener;

/// Serves one session, on standard input and output or else on a loopback port. Port 0 takes a free one.
pub fn serve(port: Option<u16>, find_debugger: FindDebugger) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let Some(port) = port else {
            return server::run(tokio::io::stdin(), tokio::io::stdout(), find_debugger).await;
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.with_context(|| format!("cannot listen on port {port}"))?;
        eprintln!("clgdb: listening on {}", listener.local_addr()?);
        let (connection, _) = listener.accept().await?;
        drop(listener);
        connection.set_nodelay(true)?;
        let (input, output) = connection.into_split();
        server::run(input, output, find_debugger).await
    });
    // A read of standard input cannot be cancelled.
    runtime.shutdown_background();
    outcome
}
