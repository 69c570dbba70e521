//! The devices that the virtual platform imitates, as data. The built-in ones are the files in `profiles/`.

mod formats;
mod offered;
mod profile;
pub mod queries;

pub use formats::Formats;
pub use profile::{BUILT_IN, Profile};
