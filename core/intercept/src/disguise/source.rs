//! Gives the driver's compiler the disguised device's macros. No build option can take a macro away,
//! so they go in front of the source.

use clgdb_api::{Args, Entry, Ptr, Word};
use clgdb_model::settings::Settings;

use crate::call::Call;
use crate::stages::Stage;
use crate::track::program::source_strings;

pub const STAGE: Stage = Stage {
    watches: |entry, wishes| entry == Entry::clCreateProgramWithSource && super::is_on(&wishes.settings),
    run: create,
};

fn create(call: &mut Call) {
    const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
    let Args::clCreateProgramWithSource { count, strings, lengths, .. } = *call.args else { return };
    if count == 0 || strings.is_null() || strings.items(count).any(|string| string == 0) {
        return;
    }
    let source = source_strings(count, strings, lengths).concat();
    let source = source.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&source);
    let text = [preamble(&call.config.settings).as_bytes(), source, b"\0"].concat();
    let start = text.as_ptr() as usize;
    // SAFETY: these are the count, the strings and the lengths; the text outlives the call.
    unsafe {
        call.with_word(1, 1, |call| {
            call.with_word(2, Ptr::from(&start).word(), |call| call.with_word(3, 0, Call::proceed))
        });
    }
}

/// What the driver gets in front of each source.
pub fn preamble(settings: &Settings) -> String {
    if !super::is_on(settings) {
        return String::new();
    }
    let is_macro = |name: &String| {
        !name.starts_with(|first: char| first.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let mut removed: Vec<String> = super::hidden(settings).into_iter().filter(is_macro).collect();
    removed.extend(settings.disable_image.then(|| "__IMAGE_SUPPORT__".into()));
    let mut added = super::shown_names(settings, Vec::new(), true);
    added.extend(settings.embedded.then(|| "__EMBEDDED_PROFILE__".into()));
    let removals = removed.iter().map(|name| format!("#undef {name}\n"));
    let additions = added.iter().map(|name| format!("#ifndef {name}\n#define {name} 1\n#endif\n"));
    removals.chain(additions).chain(["#line 1\n".into()]).collect()
}
