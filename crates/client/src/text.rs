//! Reading text as people save it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use paxpay_protocol::Id;
use paxpay_protocol::armor::Armored;
use zeroize::Zeroizing;

use crate::error::invalid;
use crate::files::file_error;
use crate::{Error, Result};

const MAX_FILE_BYTES: u64 = 256 << 20;
/// How much of a file its code page is told from.
const SAMPLE_BYTES: usize = 1 << 20;

/// A text file of up to 256 MiB, in UTF-8, UTF-16 or a code page of Windows, with or without a
/// byte-order mark.
pub fn read_text(path: impl AsRef<Path>) -> Result<Zeroizing<String>> {
    let path = path.as_ref();
    decode_text(read_bytes(path)?, &path.display().to_string())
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

/// The code page of text that is not Unicode.
///
/// The first release read all such text as Windows-1252. A payout's rows are known by their memos,
/// so a Western file must still read as it did, and the detector is told to expect one.
fn code_page_of(bytes: &[u8]) -> &'static Encoding {
    let start = bytes.iter().position(|byte| !byte.is_ascii()).unwrap_or(0);
    let sample = &bytes[start.saturating_sub(64)..bytes.len().min(start + SAMPLE_BYTES)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, false);
    detector.guess(Some(b"de"), Utf8Detection::Deny)
}

/// The text in a file's bytes. `name` stands for the file in errors.
pub fn decode_text(mut bytes: Zeroizing<Vec<u8>>, name: &str) -> Result<Zeroizing<String>> {
    let (encoding, mark) = match (Encoding::for_bom(&bytes), &bytes[..]) {
        (Some(marked), _) => marked,
        (_, [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..]) => {
            return Err(invalid(format!(
                "{name} is a workbook or an archive; save it as CSV"
            )));
        }
        (_, [1..=255, 0, ..]) => (UTF_16LE, 0),
        (_, [0, 1..=255, ..]) => (UTF_16BE, 0),
        _ if str::from_utf8(&bytes).is_ok() => (encoding_rs::UTF_8, 0),
        _ if is_binary(&bytes) => return Err(invalid(format!("{name} is not a text file"))),
        _ => (code_page_of(&bytes), 0),
    };
    let not_valid = || invalid(format!("{name} is not valid {}", encoding.name()));
    if encoding == encoding_rs::UTF_8 {
        // The bytes become the text, so a large file is in memory once.
        str::from_utf8(&bytes).map_err(|_| not_valid())?;
        bytes.drain(..mark);
        return String::from_utf8(std::mem::take(&mut bytes))
            .map(Zeroizing::new)
            .map_err(|_| not_valid());
    }
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    Ok(Zeroizing::new(text.ok_or_else(not_valid)?.into_owned()))
}

/// Any bytes can be read in some code page, which would triple them in memory. But a tenth of random
/// bytes are control characters, and text has hardly any besides those that lay it out or pad it.
fn is_binary(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(64 << 10)];
    let is_foreign =
        |byte: &&u8| byte.is_ascii_control() && !b"\0\t\n\x0b\x0c\r\x1a".contains(byte);
    start.iter().filter(is_foreign).count() > 16 + start.len() / 50
}

/// Reads a file that holds the text form of a key or another object.
pub fn read_armored<T: Armored>(path: &Path, network: &Id) -> Result<T> {
    T::from_text(&read_text(path)?, network).map_err(|error| Error::from(error).at(path.display()))
}
