//! Resolves the names in the `fail` setting.

use clgdb_model::settings::Fail;
use clgdb_model::text::did_you_mean;

use crate::names::{ERRORS, error_code};
use crate::{Entry, Returns};

/// A call that must fail without reaching the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    pub entry: Entry,
    /// Counts this entry point's calls in one process, from 1.
    pub nth: u64,
    pub code: i32,
}

/// The error is one line for the user.
pub fn resolve(fails: &[Fail]) -> Result<Vec<Fault>, String> {
    fails.iter().map(resolve_one).collect()
}

fn resolve_one(Fail { call, nth, code }: &Fail) -> Result<Fault, String> {
    let entry =
        *Entry::ALL.iter().find(|entry| entry.name().eq_ignore_ascii_case(call)).ok_or_else(|| {
            let hint = did_you_mean(call, Entry::ALL.iter().map(|entry| entry.name()));
            format!("`{call}` is not an OpenCL function{hint}")
        })?;
    if entry.returns() == Returns::Nothing {
        return Err(format!("{entry} has no way to fail"));
    }
    let name = code.as_deref().unwrap_or("CL_OUT_OF_RESOURCES");
    let code = error_code(name).filter(|code| *code < 0).ok_or_else(|| {
        let hint = did_you_mean(name, ERRORS[1..].iter().map(|(_, name)| *name));
        format!("`{name}` is not an OpenCL error's name or negative number{hint}")
    })?;
    Ok(Fault { entry, nth: *nth, code })
}
