//! Finds the cause of a failed link, whose log names no line.

use std::sync::{Arc, OnceLock};

use clgdb_api::{Args, Handle, PtrMut};
use clgdb_driver as driver;
use clgdb_driver::Owned;
use clgdb_model::finding::Location;
use clgdb_model::object::ObjectKind;
use clgdb_objects::Call;
use clgdb_objects::kinds::program::build::Part;
use clgdb_objects::kinds::program::raw_log;

/// PoCL returns no program from a failed link, but shows it to a callback. So this links once more.
pub fn lost_log(call: &Call) -> String {
    unsafe extern "C" fn keep(program: Handle, log: *const OnceLock<String>) {
        // SAFETY: a driver calls back once, with the reference given below.
        unsafe { Arc::from_raw(log) }.get_or_init(|| raw_log(program));
    }
    let (log, mut args) = (Arc::new(OnceLock::new()), *call.args());
    if let Args::clLinkProgram { pfn_notify, user_data, errcode, .. } = &mut args {
        *user_data = Arc::into_raw(log.clone()) as usize;
        (*pfn_notify, *errcode) = (keep as *const () as usize, PtrMut::NULL);
        drop(Owned::new(ObjectKind::Program, Handle(driver::call(&args))));
    }
    log.get().cloned().unwrap_or_default()
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// The function that a linker misses, in the words of PoCL, NVIDIA, lld and ld.
pub fn missing_symbol(log: &str) -> Option<&str> {
    const LEADS: [&str; 5] = [
        "Cannot find symbol ",
        "Unresolved extern function '",
        "undefined symbol: ",
        "undefined hidden symbol: ",
        "undefined reference to `",
    ];
    let rest = LEADS.iter().find_map(|lead| log.split_once(lead))?.1;
    rest.split(|letter| !is_in_name(letter)).next().filter(|name| !name.is_empty())
}

/// Where a function is first called: its first mention is its declaration.
pub fn use_of(symbol: &str, parts: &[Part]) -> Option<Location> {
    parts.iter().find_map(|part| {
        let text = part.text.joined();
        let is_call = |start: &usize| {
            !text[..*start].ends_with(is_in_name)
                && text[start + symbol.len()..].trim_start().starts_with('(')
        };
        let start = text.match_indices(symbol).map(|(start, _)| start).filter(is_call).take(2).last()?;
        let (line, before) = text[..start].split('\n').enumerate().last()?;
        part.text.map().locate(line as u32 + 1, Some(before.len() as u32 + 1))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn linkers_name_what_they_miss() {
        let logs = [
            "Error(s) while linking: \nCannot find symbol helper in kernel library\n",
            "ptxas fatal   : Unresolved extern function 'helper'\n",
            "lld: error: undefined hidden symbol: helper\n",
        ];
        assert_eq!(logs.map(missing_symbol), [Some("helper"); 3]);
    }
}
