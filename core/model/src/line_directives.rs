//! Numbers the lines of a program's text as a compiler does, after its `#line` directives.

pub struct NumberedLine<'a> {
    /// As the last directive with a name has it.
    pub file: Option<&'a str>,
    pub number: u32,
    pub text: &'a str,
}

/// The lines of `text`, without the directives themselves.
pub fn numbered_lines(text: &str) -> impl Iterator<Item = NumberedLine<'_>> {
    let (mut file, mut next) = (None, 1_u32);
    text.lines().filter_map(move |text| {
        if let Some((number, name)) = directive(text) {
            (file, next) = (name.or(file), number);
            return None;
        }
        let number = next;
        next = next.saturating_add(1);
        Some(NumberedLine { file, number, text })
    })
}

/// The number and the file's name in `#line 7 "name"`, or in `# 7 "name"` as a preprocessor writes it.
pub fn directive(line: &str) -> Option<(u32, Option<&str>)> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start();
    let number = rest.strip_prefix("line").unwrap_or(rest).split_whitespace().next()?.parse().ok()?;
    Some((number, rest.split('"').nth(1).filter(|name| !name.is_empty())))
}
