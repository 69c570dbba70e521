//! The protocol's base layer: a header that gives a length, and then that many bytes.

use anyhow::{Context, Result, bail, ensure};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

const LONGEST_HEADER: u64 = 1024;
const LONGEST_MESSAGE: usize = 64 << 20;

/// The next message, or `None` at the end. After an error nobody can tell where the next one starts.
pub async fn read(input: &mut (impl AsyncBufRead + Unpin)) -> Result<Option<Vec<u8>>> {
    let Some(length) = read_header(input).await? else { return Ok(None) };
    ensure!(length <= LONGEST_MESSAGE, "a message of {length} bytes is over the limit of 64 MiB");
    let mut content = vec![0; length];
    input.read_exact(&mut content).await.context("the input ends inside a message")?;
    Ok(Some(content))
}

async fn read_header(input: &mut (impl AsyncBufRead + Unpin)) -> Result<Option<usize>> {
    let (mut length, mut has_begun) = (None, false);
    loop {
        let mut line = Vec::new();
        if input.take(LONGEST_HEADER).read_until(b'\n', &mut line).await? == 0 {
            ensure!(!has_begun, "the input ends inside a header");
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&line);
        let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-');
        match line.trim().split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => {
                let value = value.trim();
                length = Some(value.parse().ok().with_context(|| format!("{value:?} is not a length"))?);
            }
            Some((name, _)) if is_name(name) => {}
            None if line.trim().is_empty() && !has_begun => continue,
            None if line.trim().is_empty() => {
                return length.context("a header lacks Content-Length").map(Some);
            }
            _ => bail!("expected a header such as `Content-Length: 119`, and got {:.60}", line.trim()),
        }
        has_begun = true;
    }
}

pub fn frame(content: &str) -> String {
    format!("Content-Length: {}\r\n\r\n{content}", content.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn lengths_count_bytes_and_other_headers_are_ignored() {
        let text = frame("é") + "\r\ncontent-length:2\nContent-Type: a\n\n{}";
        let input = &mut text.as_bytes();
        assert_eq!(read(input).await.unwrap().unwrap(), "é".as_bytes());
        assert_eq!(read(input).await.unwrap().unwrap(), b"{}");
        assert_eq!(read(input).await.unwrap(), None);
    }

    #[tokio::test]
    async fn each_fault_is_named() {
        for (text, cause) in [
            ("{\"seq\": 1}\n", "expected a header"),
            ("Content-Length: -1\r\n\r\n", "is not a length"),
            ("Content-Length: 99999999999\r\n\r\n", "over the limit"),
            ("Content-Type: a\r\n\r\n", "lacks Content-Length"),
            ("Content-Length: 9\r\n\r\n{}", "ends inside a message"),
        ] {
            let error = read(&mut text.as_bytes()).await.unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[tokio::test]
    async fn a_mutated_stream_is_refused_or_gives_pieces_of_itself() {
        let sample = frame("{\"é\": 1}") + "Content-Type: a\r\n" + &frame("{}");
        for bytes in clgdb_fuzz::mutations(sample.as_bytes(), 3000) {
            let input = &mut &bytes[..];
            while let Ok(Some(message)) = read(input).await {
                assert!(bytes[..bytes.len() - input.len()].ends_with(&message));
            }
        }
    }
}
