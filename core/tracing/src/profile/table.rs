//! The profile's sums, a row for each kernel and each kind of command or call.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use clgdb_model::text::{byte_size, counted, harmless};

use super::{Runner, Span};

#[derive(Default)]
pub(super) struct Table(BTreeMap<(&'static str, Runner), Row>);

#[derive(Default)]
struct Row {
    count: u64,
    total: u64,
    shortest: Option<u64>,
    longest: u64,
    bytes: u64,
}

impl Table {
    pub fn add(&mut self, span: &Span) {
        let row = self.0.entry((span.name, span.runner)).or_default();
        row.count += 1;
        row.total += span.duration;
        row.shortest = Some(row.shortest.map_or(span.duration, |shortest| shortest.min(span.duration)));
        row.longest = row.longest.max(span.duration);
        row.bytes += span.bytes;
    }

    /// `untimed` counts the commands that are not in it.
    pub fn render(&self, untimed: u64) -> String {
        let mut rows: Vec<_> = self.0.iter().collect();
        rows.sort_by_key(|((_, runner), row)| (*runner == Runner::Host, Reverse(row.total)));
        let width = rows.iter().map(|((name, _), _)| name.chars().count()).fold(4, usize::max);
        let line = |name: &str, runner: &str, count: &str, times: [String; 4], bytes: &str| {
            let times = times.map(|time| format!(" {time:>11}")).concat();
            format!("{}\n", format!("  {name:width$}  {runner:6} {count:>8}{times} {bytes:>10}").trim_end())
        };
        let mut text = format!("clgdb: profile of process {}, in milliseconds\n", std::process::id());
        text += &line("name", "on", "count", ["total", "mean", "min", "max"].map(String::from), "bytes");
        for ((name, runner), row) in &rows {
            let times = [row.total, row.total / row.count, row.shortest.unwrap_or(0), row.longest];
            let times = times.map(|time| format!("{:.3}", time as f64 / 1e6));
            let bytes = if row.bytes == 0 { String::new() } else { byte_size(row.bytes) };
            text += &line(name, &runner.to_string(), &row.count.to_string(), times, &bytes);
        }
        if rows.iter().any(|((_, runner), _)| *runner == Runner::Engine) {
            text += "  The engine's times say nothing about the device; `--check host` runs every launch there.\n";
        }
        if untimed > 0 {
            let commands = counted(untimed, "command");
            text += &format!("  Left out: {commands} that failed, had no times, or were never waited for.\n");
        }
        harmless(&text)
    }
}
