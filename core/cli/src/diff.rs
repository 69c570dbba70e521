//! `clgdb diff`: where two runs first differ.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Error, Result};
use clgdb_model::settings::Compare;
use clgdb_model::text::harmless;
use clgdb_replay::diff;
use clgdb_replay::difference::Tolerance;

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder that `--record` wrote, a .clrec file or a .clcap file
    a: PathBuf,
    /// The run to compare it with
    b: PathBuf,
    #[command(flatten)]
    tolerances: Tolerances,
    /// Print the answer as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Tolerances {
    /// How far floats may differ, relative to the larger one; 0 asks for equal numbers
    #[arg(long, default_value_t = Compare::USUAL, value_name = "RATIO", value_parser = size)]
    tolerance: f64,
    /// How far any two numbers may differ, integers too
    #[arg(long, default_value_t = 0.0, value_name = "N", value_parser = size)]
    absolute: f64,
}

fn size(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|size| (0.0..f64::INFINITY).contains(size))
        .ok_or("it is not a number of 0 or more")
}

impl From<Tolerances> for Tolerance {
    fn from(Tolerances { tolerance, absolute }: Tolerances) -> Tolerance {
        Tolerance { relative: tolerance, absolute }
    }
}

pub fn diff(Arguments { a, b, tolerances, json }: Arguments) -> Result<ExitCode> {
    let found =
        diff::runs([&a, &b], &crate::options::for_engine()?, tolerances.into()).map_err(Error::msg)?;
    let text =
        if json { serde_json::to_string(&found)? + "\n" } else { harmless(&diff::words::tell(&found)) };
    io::stdout().write_all(text.as_bytes())?;
    Ok(u8::from(!found.agree).into())
}
