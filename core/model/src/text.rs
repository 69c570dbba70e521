//! Wording that many messages share.

/// A size for people: `100 bytes`, `4 KiB`, `1.5 MiB`.
pub fn byte_size(bytes: u64) -> String {
    const UNITS: [(&str, u64); 3] = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];
    match UNITS.iter().find(|(_, unit)| bytes >= *unit) {
        Some((name, unit)) if bytes.is_multiple_of(*unit) => format!("{} {name}", bytes / unit),
        Some((name, unit)) => format!("{:.1} {name}", bytes as f64 / *unit as f64),
        None => counted(bytes, "byte"),
    }
}

/// A count with its noun: `1 event`, `2 launches`.
pub fn counted(count: u64, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with("ch") || noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{count} {noun}{ending}")
}

/// The items, with `separator` between them.
pub fn joined<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// Why a system call failed, without its number: `No such file or directory`.
pub fn reason(error: &std::io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).into()
}

/// The text with each control character but tab and newline spelled out, so that a terminal only shows it.
pub fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        let reorders_text = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders_text || (letter.is_control() && !matches!(letter, '\t' | '\n')) {
            shown.extend(letter.escape_default());
        } else {
            shown.push(letter);
        }
    }
    shown
}

/// The end of a message about an unknown `name`: "; did you mean `x`?", or nothing if no name is close.
pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let likeness =
        |other: &str| strsim::normalized_damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase());
    let scored = known.into_iter().map(|other| (likeness(other), other)).filter(|(score, _)| *score >= 0.6);
    let best = scored.max_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, other)| format!("; did you mean `{other}`?")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_have_a_fraction_only_when_inexact() {
        let shown = [1, 1000, 4096, 400_000, 1 << 30].map(byte_size);
        assert_eq!(shown, ["1 byte", "1000 bytes", "4 KiB", "390.6 KiB", "1 GiB"]);
    }

    #[test]
    fn nouns_agree_with_their_count() {
        assert_eq!([counted(1, "launch"), counted(0, "launch")], ["1 launch", "0 launches"]);
    }
}
