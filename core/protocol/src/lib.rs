//! The requests and replies that the `cl` commands, Python, the DAP server and the editor share.
//!
//! `clgdb-inspect` answers a [`request`], or a command line, with one of the replies in the other modules.
//! Their JSON is public: `--json` prints it, Python returns it, and the DAP server hands it to editors.
//!
//! `docs/json.md` and the extension's `protocol.ts` are generated from these types and their comments.
//! After a change, run `UPDATE_GENERATED=1 cargo test --release -p clgdb-protocol`.

pub mod breakpoints;
pub mod contents;
pub mod editor;
pub mod history;
pub mod objects;
pub mod request;
pub mod session;
pub mod value;
pub mod work_items;
