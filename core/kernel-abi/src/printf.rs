//! Reads the format of OpenCL C's `printf`. The compiler judges it, and the runtime prints by it.
//!
//! This also reads what C has and OpenCL C lacks, such as `%*d` and `%zu`, since some devices accept those.

pub enum Piece<'a> {
    Text(&'a [u8]),
    Conversion(Conversion<'a>),
}

/// A width or a precision.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    /// Missing digits count as 0.
    Number(u64),
    /// `*`, which takes the number from an argument.
    Argument,
}

pub struct Conversion<'a> {
    /// All of it, from the percent sign on.
    pub text: &'a [u8],
    pub flags: &'a [u8],
    pub width: Field,
    pub precision: Option<Field>,
    pub lanes: Option<u64>,
    /// The length modifier, which may be empty.
    pub modifier: &'static str,
    /// Absent if the format ends first.
    pub letter: Option<char>,
}

/// The widths that a vector specifier may name.
pub const VECTOR_WIDTHS: [u64; 5] = [2, 3, 4, 8, 16];

impl Conversion<'_> {
    /// What the length modifier says of one value's size in bytes.
    pub fn size(&self) -> Option<usize> {
        match self.modifier {
            "" => None,
            "hh" => Some(1),
            "h" => Some(2),
            "hl" => Some(4),
            _ => Some(8),
        }
    }
}

pub fn pieces(format: &[u8]) -> impl Iterator<Item = Piece<'_>> {
    let mut reader = Reader { rest: format };
    std::iter::from_fn(move || match reader.rest {
        [] => None,
        [b'%', b'%', rest @ ..] => {
            reader.rest = rest;
            Some(Piece::Text(b"%"))
        }
        [b'%', ..] => Some(Piece::Conversion(reader.conversion())),
        _ => Some(Piece::Text(reader.take_while(|letter| letter != b'%'))),
    })
}

struct Reader<'a> {
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(self.rest.iter().take_while(|&&letter| test(letter)).count());
        self.rest = rest;
        taken
    }

    fn number(&mut self) -> u64 {
        let digits = self.take_while(|letter| letter.is_ascii_digit());
        digits.iter().fold(0, |sum: u64, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()))
    }

    fn field(&mut self) -> Field {
        if self.eat("*") { Field::Argument } else { Field::Number(self.number()) }
    }

    fn conversion(&mut self) -> Conversion<'a> {
        let start = self.rest;
        self.eat("%");
        let (flags, width) = (self.take_while(|letter| b"-+ #0".contains(&letter)), self.field());
        let precision = self.eat(".").then(|| self.field());
        let lanes = self.eat("v").then(|| self.number());
        let modifiers = ["hh", "hl", "h", "ll", "l", "z", "t", "j", "L"];
        let modifier = modifiers.into_iter().find(|modifier| self.eat(modifier)).unwrap_or_default();
        let letter = self.rest.split_off_first().map(|letter| char::from(*letter));
        let text = &start[..start.len() - self.rest.len()];
        Conversion { text, flags, width, precision, lanes, modifier, letter }
    }
}
