//! The engine's compiler process. The engine starts it; users have no need to.

fn main() -> std::process::ExitCode {
    clgdb_engine::serve_compile_request()
}
