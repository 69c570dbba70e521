//! Numbers as comma-separated text.

use std::fmt::Write;

use crate::Result;
use crate::contents::{Contents, parts};
use crate::values::Number;

/// A line for each row of a shape, or else for each element. Vectors and structs get a line of titles.
pub fn encode(contents: &Contents) -> String {
    let parts = parts(&contents.element);
    let per_line = if let [_, .., width] = contents.shape[..] { width as usize } else { 1 };
    let mut text = String::new();
    if per_line == 1 && parts.len() > 1 {
        // A kernel's field names are identifiers, so they need no quotes.
        text =
            parts.iter().map(|part| part.path.trim_start_matches('.')).collect::<Vec<_>>().join(",") + "\n";
    }
    for (count, element) in (1_usize..).zip(contents.elements()) {
        for part in &parts {
            let _ = write!(text, "{},", Number::read(part.scalar, &element.bytes[part.offset..]));
        }
        if count.is_multiple_of(per_line) {
            text.pop();
            text.push('\n');
        }
    }
    text
}

/// All the numbers, row by row. A first line that has no number is taken for titles.
pub fn decode(text: &str) -> Result<Vec<Number>> {
    // Where the decimal mark is a comma, spreadsheets put semicolons between cells.
    let separator = [';', '\t'].into_iter().find(|separator| text.contains(*separator)).unwrap_or(',');
    let mut numbers = Vec::new();
    for (line, row) in
        (1..).zip(text.trim_start_matches('\u{feff}').split(['\n', '\r']).filter(|row| !row.is_empty()))
    {
        let cells =
            row.split(separator).map(|cell| cell.trim().trim_matches('"')).filter(|cell| !cell.is_empty());
        let parsed: Vec<Result<Number>> = cells.map(|cell| Ok(cell.replace(',', ".").parse()?)).collect();
        if line > 1 || parsed.iter().any(Result::is_ok) {
            numbers.extend(
                parsed.into_iter().collect::<Result<Vec<_>>>().map_err(|why| error!("row {line}: {why}"))?,
            );
        }
    }
    Ok(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spreadsheets_file_reads_as_a_plain_one() {
        let plain = decode("1.5,2\n3,-4\n").unwrap();
        assert_eq!(decode("\u{feff}x;y\r\n1,5;\"2\"\r\n\r\n3; -4;\r\n").unwrap(), plain);
        assert_eq!(decode("1\nmany\n").unwrap_err().0, "row 2: 'many' is not a number");
    }
}
