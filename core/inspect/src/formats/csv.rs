//! Numbers as comma-separated text.

use std::fmt::Write;

use clgdb_model::parts::parts;

use crate::Result;
use crate::values::{Contents, Number};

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

/// All the numbers, row by row. Rows of words before the first number are taken for titles.
pub fn decode(text: &str) -> Result<Vec<Number>> {
    // Where the decimal mark is a comma, spreadsheets put semicolons between cells.
    let separator = [';', '\t'].into_iter().find(|separator| text.contains(*separator)).unwrap_or(',');
    let (text, mut numbers) = (text.trim_start_matches('\u{feff}').replace("\r\n", "\n"), Vec::new());
    for (line, row) in (1..).zip(text.split(['\n', '\r'])) {
        let mut is_quoted = false;
        let ends_cell = |letter| {
            is_quoted ^= letter == '"';
            letter == separator && !is_quoted
        };
        let cells =
            row.split(ends_cell).map(|cell| cell.trim().trim_matches('"')).filter(|cell| !cell.is_empty());
        let parsed: Vec<_> = cells.map(|cell| number(cell, separator)).collect();
        if !numbers.is_empty() || parsed.iter().any(Result::is_ok) || !row.contains(char::is_alphabetic) {
            numbers.extend(
                parsed.into_iter().collect::<Result<Vec<_>>>().map_err(|why| error!("row {line}: {why}"))?,
            );
        }
    }
    Ok(numbers)
}

fn number(cell: &str, separator: char) -> Result<Number> {
    let may_group_thousands =
        separator == ',' && cell.rsplit_once(',').is_some_and(|(_, end)| end.len() == 3);
    if may_group_thousands || cell.contains(',') && cell.contains('.') {
        fail!("'{cell}' may have a mark for thousands; save the numbers without those");
    }
    Ok(cell.replace(',', ".").replace('\u{2212}', "-").parse()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spreadsheets_file_reads_as_a_plain_one() {
        let plain = decode("1.5,2\n3,-4\n").unwrap();
        assert_eq!(decode("\u{feff}x;y\r\n1,5;\"2\"\r\n\r\n3; -4;\r\n").unwrap(), plain);
        assert_eq!(decode("Results\n\nx,y\n\"1,5\",2\n3,\u{2212}4").unwrap(), plain);
        assert!(decode("\r\n\"4,500\"").unwrap_err().0.starts_with("row 2: '4,500' may have a mark"));
        assert_eq!(decode("1\nmany\n").unwrap_err().0, "row 2: 'many' is not a number");
    }
}
