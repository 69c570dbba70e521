//! Shows a finding as a compiler would: place, message, excerpt, related places, what to do.

use std::io::IsTerminal;

use clgdb_model::finding::{Finding, Frame, KernelContext, Location, Quote, Severity, own_frame, user_frame};
use clgdb_model::text::{harmless, joined};

use super::source;

const MAX_FRAMES: usize = 12;
/// A stack with no source line at all, such as an interpreter's, tells little.
const MAX_BARE_FRAMES: usize = 3;
/// Of a longer source line, only the part around the caret is shown.
const MAX_EXCERPT_CHARS: usize = 160;

const BOLD: &str = "1";
const DIM: &str = "2";
const RED: &str = "1;31";
const GREEN: &str = "1;32";
const MAGENTA: &str = "1;35";
const CYAN: &str = "1;36";

/// Whether to colour what goes to `stream`.
pub fn wants_colour(stream: &impl IsTerminal) -> bool {
    let is_refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    stream.is_terminal() && !is_refused && std::env::var_os("TERM").is_some_and(|name| name != "dumb")
}

/// The finding's lines, each ending in a newline.
pub fn render(finding: &Finding, colour: bool) -> String {
    let mut page = Page { text: String::new(), colour };
    let style = match finding.severity {
        Severity::Error => RED,
        Severity::Warning => MAGENTA,
        Severity::Note => CYAN,
    };
    let location = shown_location(finding.location.as_ref(), &finding.stack);
    page.heading(location.as_ref(), &finding.severity.to_string(), style);
    page.put(BOLD, &finding.message);
    let repeats = if finding.count > 1 { format!(", {}", finding.times()) } else { String::new() };
    page.line("", &format!(" [{}{repeats}]", finding.kind));
    page.excerpt(location.as_ref(), &finding.quotes);
    page.stack(&finding.kernel_stack, None, "in");
    if let Some(kernel) = &finding.kernel {
        page.line("", &format!("  {}", launch(kernel)));
    }
    page.stack(&finding.stack, location.as_ref(), if finding.kernel.is_some() { "from" } else { "in" });
    for line in finding.detail.iter().flat_map(|detail| detail.lines()) {
        page.line("", format!("    {line}").trim_end());
    }
    for related in &finding.related {
        let location = shown_location(related.location.as_ref(), &related.stack);
        page.heading(location.as_ref(), "note", CYAN);
        page.line("", &related.label);
        page.excerpt(location.as_ref(), &finding.quotes);
        page.stack(&related.stack, location.as_ref(), "in");
    }
    if let Some(help) = &finding.help {
        page.put(GREEN, "  help: ");
        page.line("", help);
    }
    page.text
}

/// A call that an installed package made is shown on the script's own line.
pub fn shown_location(location: Option<&Location>, stack: &[Frame]) -> Option<Location> {
    let is_the_calls = location.is_some() && location == user_frame(stack).and_then(Frame::location).as_ref();
    own_frame(stack).filter(|_| is_the_calls).and_then(Frame::location).or(location.cloned())
}

fn launch(kernel: &KernelContext) -> String {
    let item =
        kernel.work_item.map(|item| format!(", work-item ({})", joined(item, ","))).unwrap_or_default();
    let device = if kernel.device.is_empty() { String::new() } else { format!(", for {}", kernel.device) };
    format!("in kernel {}, launch {}{item}{device}", kernel.name, kernel.launch)
}

struct Page {
    text: String,
    colour: bool,
}

impl Page {
    /// Adds to the present line.
    fn put(&mut self, style: &str, text: &str) {
        let text = harmless(text).replace('\n', "\\n");
        self.text +=
            &if self.colour && !style.is_empty() { format!("\x1b[{style}m{text}\x1b[0m") } else { text };
    }

    fn line(&mut self, style: &str, text: &str) {
        self.put(style, text);
        self.text.push('\n');
    }

    fn heading(&mut self, location: Option<&Location>, severity: &str, style: &str) {
        self.put(BOLD, &location.map_or("clgdb: ".into(), |location| format!("{location}: ")));
        self.put(style, &format!("{severity}: "));
    }

    fn excerpt(&mut self, location: Option<&Location>, quotes: &[Quote]) {
        let quoted = |place| {
            quotes.iter().find(|quote| quote.location == place).map(|quote| quote.text.clone().into_bytes())
        };
        let text = |place: &Location| quoted(place.clone()).or_else(|| source::line_at(place));
        let Some((location, source)) = location.and_then(|place| Some((place, text(place)?))) else {
            return;
        };
        let offset = location.column.map(|column| (column as usize).saturating_sub(1));
        let offset = offset.filter(|offset| *offset <= source.len());
        let (before, after) = source.split_at(offset.unwrap_or(0));
        let (before, after) = window(&printable(before), &printable(after));
        let number = format!("{:5} | ", location.line);
        self.put(DIM, &number);
        self.line("", format!("{before}{after}").trim_end());
        if offset.is_some() {
            self.put(DIM, &format!("{:>1$}", "| ", number.len()));
            self.put("", &" ".repeat(before.chars().count()));
            self.line(GREEN, "^");
        }
    }

    fn stack(&mut self, frames: &[Frame], shown: Option<&Location>, first_word: &str) {
        let frames: Vec<_> = match frames.iter().position(|frame| !frame.is_binding()) {
            Some(users) => frames[users..].iter().collect(),
            None => frames.iter().collect(),
        };
        // A lone frame at the line just shown says nothing new.
        if let ([frame], Some(shown)) = (&frames[..], shown)
            && (frame.file.as_ref(), frame.line) == (Some(&shown.file), Some(shown.line))
        {
            return;
        }
        let most = if frames.iter().any(|frame| frame.line.is_some()) { MAX_FRAMES } else { MAX_BARE_FRAMES };
        let (packaged, own) = frames.split_at(frames.iter().position(|it| !it.is_in_package()).unwrap_or(0));
        for (depth, frame) in own.iter().take(most).enumerate() {
            self.line(
                DIM,
                &format!("  {} {}", if depth == 0 { first_word } else { "from" }, frame_text(frame)),
            );
        }
        if own.len() > most {
            self.line(DIM, &format!("  and {} more", own.len() - most));
        }
        match packaged {
            [] => {}
            [only] => self.line(DIM, &format!("  through {}", frame_text(only))),
            [innermost, rest @ ..] => self.line(
                DIM,
                &format!(
                    "  through {}, and {} more in installed packages",
                    frame_text(innermost),
                    rest.len()
                ),
            ),
        }
    }
}

fn frame_text(frame: &Frame) -> String {
    let place = frame.location().map(|place| place.to_string()).or(frame.module.clone());
    let place = place.map(|place| format!(" at {place}")).unwrap_or_default();
    format!("{}{place}", frame.function.as_deref().unwrap_or("??"))
}

fn printable(source: &[u8]) -> String {
    harmless(String::from_utf8_lossy(source).trim_start_matches('\u{feff}')).replace('\t', "    ")
}

/// The parts of a line before and after the caret, cut down to [`MAX_EXCERPT_CHARS`].
fn window(before: &str, after: &str) -> (String, String) {
    let (before_length, after_length) = (before.chars().count(), after.chars().count());
    let kept_before = before_length.min(MAX_EXCERPT_CHARS - after_length.min(MAX_EXCERPT_CHARS / 2));
    let kept_after = after_length.min(MAX_EXCERPT_CHARS - kept_before);
    let dots = |is_cut| if is_cut { "..." } else { "" }.chars();
    (
        dots(kept_before < before_length).chain(before.chars().skip(before_length - kept_before)).collect(),
        after.chars().take(kept_after).chain(dots(kept_after < after_length)).collect(),
    )
}
