//! The lines that a debugger prints: MI's records, the agent's messages, and plain text.

use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, PartialEq)]
pub enum Record {
    /// For the user to read.
    Text(String),
    Running(u64),
    Failed(u64, String),
    Answer(u64, Value),
    /// The program has stopped somewhere new, or has ended.
    Moved,
    Other,
}

#[derive(Deserialize)]
struct Message {
    id: Option<u64>,
    #[serde(default)]
    result: Value,
    error: Option<String>,
    text: Option<String>,
}

pub fn parse(line: &[u8]) -> Record {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    if let Some(Ok(message)) = line.strip_prefix(b"=clgdb ").map(serde_json::from_slice) {
        return match message {
            Message { text: Some(text), .. } => Record::Text(text),
            Message { id: None, .. } => Record::Moved,
            Message { id: Some(id), error: Some(error), .. } => Record::Failed(id, error),
            Message { id: Some(id), result, .. } => Record::Answer(id, result),
        };
    }
    let (digits, rest) = line.split_at(line.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let token = String::from_utf8_lossy(digits).parse().unwrap_or(0);
    if let Some(message) = rest.strip_prefix(b"^error,msg=\"") {
        return Record::Failed(token, unescape(message));
    }
    match rest {
        b"^running" => Record::Running(token),
        [b'~' | b'@' | b'&', b'"', text @ ..] => unless_chatter(unescape(text)),
        [b'^' | b'*' | b'=', b'a'..=b'z', ..] | b"(gdb) " => Record::Other,
        _ if line.is_empty() => Record::Other,
        _ => unless_chatter(String::from_utf8_lossy(line).into_owned() + "\n"),
    }
}

/// The debuggers also tell their consoles of stops and of breakpoints, which the IDE shows better.
fn is_chatter(text: &str) -> bool {
    const STARTS: [&str; 8] = [
        "[Switching to ",
        "[Thread debugging ",
        "[Inferior ",
        "Using host libthread_db",
        "Run till exit",
        "0x0000",
        "\nThread ",
        "warning: location number not found",
    ];
    const AFTER_NUMBER: [&str; 3] = ["\t", " location added to ", " locations added to "];
    let after_number = text.trim_start_matches(|it: char| it.is_ascii_digit());
    let is_frame = text.lines().count() == 1
        && !text.starts_with(['#', ' '])
        && !text.starts_with("clgdb: ")
        && [") at ", ") from ", " ()\n"].iter().any(|place| text.contains(place));
    ["\n", "\nProgram", " stopped.\n"].contains(&text)
        || is_frame
        || text.contains(" received signal SIG")
        || STARTS.iter().any(|start| text.starts_with(start))
        || (after_number.len() < text.len() && AFTER_NUMBER.iter().any(|it| after_number.starts_with(it)))
}

fn unless_chatter(text: String) -> Record {
    if is_chatter(&text) { Record::Other } else { Record::Text(text) }
}

/// A C string, from after its opening quote.
fn unescape(escaped: &[u8]) -> String {
    let (mut text, mut bytes) = (Vec::new(), escaped.iter().copied());
    while let Some(byte) = bytes.next().filter(|byte| *byte != b'"') {
        text.push(match (byte == b'\\').then(|| bytes.next()).flatten() {
            None => byte,
            Some(b'n') => b'\n',
            Some(b't') => b'\t',
            Some(b'r') => b'\r',
            Some(b'e') => 0x1b,
            Some(first @ b'0'..=b'3') => {
                bytes.by_ref().take(2).fold(first & 7, |code, digit| code << 3 | digit & 7)
            }
            Some(other) => other,
        });
    }
    String::from_utf8_lossy(&text).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_line_is_told_apart() {
        assert_eq!(parse(br#"~"caf\303\251 \"a\\b\"\n""#), Record::Text("café \"a\\b\"\n".into()));
        assert_eq!(parse(br#"7^error,msg="No.",code="x""#), Record::Failed(7, "No.".into()));
        assert_eq!(parse(b"8^running\n"), Record::Running(8));
        assert_eq!(parse(br#"=clgdb {"id": 9, "result": 1}"#), Record::Answer(9, 1.into()));
        assert_eq!(parse(br#"*stopped,reason="exited""#), Record::Other);
        assert_eq!(parse(br#"~"Breakpoint 1, main () at a.c:2\n""#), Record::Other);
        assert_eq!(parse(b"* thread #1\n"), Record::Text("* thread #1\n".into()));
    }

    #[test]
    fn a_mutated_line_answers_no_request_that_it_does_not_name() {
        let samples: [&[u8]; 3] =
            [br#"~"caf\303\251 \"a\\b\"\n""#, br#"7^error,msg="No.""#, br#"=clgdb {"id": 9, "result": [1]}"#];
        for line in samples.into_iter().flat_map(|sample| clgdb_fuzz::mutations(sample, 2000)) {
            if let Record::Answer(id @ 1.., _) | Record::Failed(id @ 1.., _) = parse(&line) {
                assert!(String::from_utf8_lossy(&line).contains(&id.to_string()));
            }
        }
    }
}
