//! Gives the driver's compiler the disguised device's macros. No build option can take a macro away,
//! so they go in front of the source.

use clgdb_api::Entry;
use clgdb_driver::disguise::{is_on, preamble};
use clgdb_objects::{Call, Phase, Stage};

pub fn stage() -> Stage {
    Stage::new(
        Phase::Driver,
        |entry, config| entry == Entry::clCreateProgramWithSource && is_on(&config.settings),
        create,
    )
}

fn create(call: &mut Call) {
    const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
    let Some(source) = call.given_source() else { return };
    let source = source.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&source);
    call.proceed_with_source([preamble(&call.config.settings).as_bytes(), source].concat());
}
