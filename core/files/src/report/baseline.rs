//! Writes suppressions that accept today's findings, and go on doing so when their lines move.
//!
//! Every repeat of a fault is matched anew, and only the first is in the report. So a rule holds only what all the
//! repeats share: no index from the message, and no caller from the stack.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZero;

use clgdb_model::finding::{Finding, Severity, user_frame};
use clgdb_model::text::{harmless, joined};
use glob::Pattern;
use serde::Serialize;

use super::source;
use super::suppress::{Glob, Rule, Site, file_of};
use crate::cache;

/// Stands for any text, until the rest of a pattern has been escaped.
const ANY: char = '\0';

/// It has no `version`, so that it can be appended to another.
#[derive(Serialize)]
struct SuppressionFile {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    suppress: Vec<Rule>,
}

/// The text of a suppression file. Its rules are sorted, so that it changes little from run to run.
pub fn baseline(findings: &[Finding], with_notes: bool) -> Result<String, String> {
    let mut examples = BTreeMap::new();
    for finding in findings.iter().filter(|finding| with_notes || finding.severity != Severity::Note) {
        examples.entry(rule_for(finding)?).or_insert(finding);
    }
    let complete = |(rule, example): (Rule, &Finding)| {
        // Notes count too, since in a run they use up a limit like any other finding.
        let sites: HashSet<_> = findings.iter().filter(|it| rule.matches(it)).map(Site::of).collect();
        let limit = NonZero::new(sites.len()).filter(|_| example.cause.is_none());
        Rule { limit, reason: Some(harmless(&example.message)), ..rule }
    };
    let file = SuppressionFile { suppress: examples.into_iter().map(complete).collect() };
    let rules = toml::to_string(&file).map_err(|error| error.to_string())?;
    Ok(format!("# Known findings, from `clgdb report --format suppressions`.\n\n{rules}"))
}

fn rule_for(finding: &Finding) -> Result<Rule, String> {
    let exactly = |text: Option<&str>| text.map(|text| Glob::try_from(escaped(text))).transpose();
    let kind = exactly(Some(finding.kind.into()))?;
    if let Some(cause) = &finding.cause {
        let message = Glob::try_from(outline(&format!("{ANY}{cause}{ANY}")))?;
        return Ok(Rule { kind, message: Some(message), ..Rule::default() });
    }
    // Folders differ from one checkout or build to the next.
    let file = file_of(finding).filter(|file| !cache::is_source_copy(file)).and_then(|file| file.file_name());
    let caller = user_frame(&finding.stack).filter(|_| finding.location.is_none());
    let source = source::of(finding).map(|text| text.trim().to_owned());
    let line = finding.location.as_ref().filter(|_| source.is_none()).and_then(|it| NonZero::new(it.line));
    Ok(Rule {
        kind,
        kernel: exactly(finding.kernel.as_ref().map(|kernel| &*kernel.name))?,
        file: exactly(file.map(|name| name.to_string_lossy()).as_deref())?,
        function: exactly(caller.and_then(|frame| frame.function.as_deref()))?,
        call: exactly(finding.call.as_deref().filter(|_| finding.kernel.is_none()))?,
        code: finding.code,
        message: finding.reason().map(|_| Glob::try_from(outline(&finding.message))).transpose()?,
        variable: exactly(finding.access_path().and_then(|(_, variable)| variable).as_deref())?,
        source,
        line,
        ..Rule::default()
    })
}

/// The pattern for just this text. Patterns are read without the white space at their ends, so that goes in brackets.
fn escaped(text: &str) -> String {
    let bracketed = |space: &str| space.chars().map(|letter| format!("[{letter}]")).collect::<String>();
    let (start, rest) = text.split_at(text.len() - text.trim_start().len());
    let (middle, end) = rest.split_at(rest.trim_end().len());
    bracketed(start) + &Pattern::escape(middle) + &bracketed(end)
}

/// The pattern for this message with any other numbers and paths.
fn outline(message: &str) -> String {
    let word = |word: &str| match word.contains('/') {
        true => ANY.into(),
        false => word.replace(|letter: char| letter.is_ascii_digit(), ANY.encode_utf8(&mut [0])),
    };
    let mut letters: Vec<_> = joined(message.split(' ').map(word), " ").chars().collect();
    // Two stars have another meaning.
    letters.dedup_by(|one, other| (*one, *other) == (ANY, ANY));
    escaped(&String::from_iter(letters)).replace(ANY, "*")
}
