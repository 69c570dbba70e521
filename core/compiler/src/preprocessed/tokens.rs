//! Cuts preprocessed text into tokens, just finely enough to find names and brackets.

/// Each token with its offset. A `#` takes the rest of its line, and any other sign is a token by itself.
pub fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = text[at..].trim_start();
        let start = text.len() - rest.len();
        let length = match rest.chars().next()? {
            '#' if start == 0 || text[..start].ends_with('\n') => rest.find('\n'),
            quote @ ('"' | '\'') => literal_length(rest, quote),
            first if is_in_name(first) => rest.find(|next| !is_in_name(next)),
            sign => Some(sign.len_utf8()),
        };
        at = start + length.unwrap_or(rest.len());
        Some((start, &text[start..at]))
    })
}

pub fn names(text: &str) -> impl Iterator<Item = &str> {
    tokens(text).map(|(_, token)| token).filter(|token| is_name(token))
}

pub fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| is_in_name(first) && !first.is_ascii_digit())
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '$'
}

fn literal_length(literal: &str, quote: char) -> Option<usize> {
    let mut is_escaped = false;
    let end = literal[1..].find(|character| {
        let is_end = character == '\n' || (character == quote && !is_escaped);
        is_escaped = character == '\\' && !is_escaped;
        is_end
    })?;
    Some(end + 2)
}
