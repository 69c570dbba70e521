//! Gives the driver's compiler the disguised device's macros. No build option can take a macro away,
//! so they go in front of the source.

use clgdb_api::{Args, Entry, Ptr};
use clgdb_driver::disguise::{is_on, preamble};
use clgdb_objects::kinds::program::source_strings;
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
    let Args::clCreateProgramWithSource { count, strings, lengths, context, errcode } = *call.args() else {
        return;
    };
    if count == 0 || strings.is_null() || strings.items(count).any(|string| string == 0) {
        return;
    }
    let source = source_strings(count, strings, lengths).concat();
    let source = source.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&source);
    let text = [preamble(&call.config.settings).as_bytes(), source, b"\0"].concat();
    let start = text.as_ptr() as usize;
    let args = Args::clCreateProgramWithSource {
        context,
        count: 1,
        strings: (&start).into(),
        lengths: Ptr::NULL,
        errcode,
    };
    call.with_args(args, |call| call.proceed());
}
