//! Reading files of bounded size, and decoding their text in the encodings that people save it in.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use paxpay_protocol::Id;
use paxpay_protocol::armor::Armored;
use zeroize::Zeroizing;

use crate::error::invalid;
use crate::files::file_error;
use crate::{Error, Result};

const MAX_FILE_BYTES: u64 = 256 << 20;

/// A text file of up to 256 MiB, in UTF-8 or with a byte-order mark.
pub fn read_text(path: impl AsRef<Path>) -> Result<Zeroizing<String>> {
    let path = path.as_ref();
    let bytes = read_bytes(path)?;
    let text = decode_text(&bytes, UTF_8).map_err(|error| error.at(path.display()))?;
    Ok(Zeroizing::new(text.into_owned()))
}

/// A file of up to 256 MiB.
pub fn read_bytes(path: &Path) -> Result<Zeroizing<Vec<u8>>> {
    let too_large = || invalid(format!("{} is over 256 MiB", path.display()));
    let file = File::open(path).map_err(file_error(path))?;
    let length = file.metadata().map_err(file_error(path))?.len();
    if length > MAX_FILE_BYTES {
        return Err(too_large());
    }
    let mut bytes = Zeroizing::new(Vec::with_capacity(length as usize + 1));
    // A pipe has no length, so the read is bounded too.
    if file
        .take(MAX_FILE_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(file_error(path))? as u64
        > MAX_FILE_BYTES
    {
        return Err(too_large());
    }
    Ok(bytes)
}

/// The text in a file's bytes. A byte-order mark overrules `encoding`. UTF-8 is not copied, so a
/// large file is in memory once.
pub fn decode_text<'a>(bytes: &'a [u8], encoding: &'static Encoding) -> Result<Cow<'a, str>> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((encoding, 0));
    let place = match encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]) {
        // Text has no NUL, except as padding at its end.
        Some(text) => match text
            .trim_end_matches(|c: char| c.is_ascii_control())
            .find('\0')
        {
            Some(nul) => line_after(&text.as_bytes()[..nul]),
            None => return Ok(text),
        },
        None if encoding == UTF_8 => line_after(&bytes[..Encoding::utf8_valid_up_to(bytes)]),
        None => "the file".into(),
    };
    Err(invalid(format!(
        "{place} is not text in {}",
        encoding.name()
    )))
}

fn line_after(start: &[u8]) -> String {
    let count = |end| start.iter().filter(|byte| **byte == end).count();
    format!("line {}", 1 + count(b'\n').max(count(b'\r')))
}

/// Reads a file that holds the text form of a key or another object.
pub fn read_armored<T: Armored>(path: &Path, network: &Id) -> Result<T> {
    T::from_text(&read_text(path)?, network).map_err(|error| Error::from(error).at(path.display()))
}
