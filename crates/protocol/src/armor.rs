//! The text form of everything that people copy or save: `paxpay-KIND-VERSION:BASE64`.
//!
//! The payload is a [`NetworkTag`], the encoded object and a checksum. White space and a byte-order
//! mark are ignored, so the text survives mail programs and editors.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use borsh::{BorshDeserialize, BorshSerialize};
use zeroize::Zeroizing;

use crate::{Error, Id, decode, encode};

const VERSION: u32 = 1;
const CHECKSUM_BYTES: usize = 4;

/// An object with a text form.
pub trait Armored: BorshSerialize + BorshDeserialize {
    /// The name of this kind of object. Errors use the name as it is, and the text's prefix uses it
    /// with dashes for spaces.
    const KIND: &'static str;
    /// The longest text that [`Armored::from_text`] accepts, in bytes.
    const MAX_TEXT_BYTES: usize = 64 << 10;

    /// Writes the object as text for the network with this id.
    fn to_text(&self, network: &Id) -> String {
        let payload = Zeroizing::new(encode(&(NetworkTag::of(network), self)));
        let checked = Zeroizing::new([&payload[..], &checksum(&payload)].concat());
        let mut text = format!("{}{VERSION}:", prefix(Self::KIND));
        text.reserve(checked.len() * 2);
        URL_SAFE_NO_PAD.encode_string(&*checked, &mut text);
        text
    }

    /// Reads the text form. This checks no signature.
    fn from_text(text: &str, network: &Id) -> Result<Self, Error> {
        let invalid = |cause: String| Error::invalid(Self::KIND, cause);
        Error::unless(
            text.len() <= Self::MAX_TEXT_BYTES,
            Self::KIND,
            format!("over {} bytes", Self::MAX_TEXT_BYTES),
        )?;
        let mut compact = Zeroizing::new(String::with_capacity(text.len()));
        compact.extend(
            text.chars()
                .filter(|c| !c.is_whitespace() && *c != '\u{feff}'),
        );
        let prefix = prefix(Self::KIND);
        let (version, body) = compact
            .strip_prefix(&prefix)
            .and_then(|rest| rest.split_once(':'))
            .and_then(|(version, body)| Some((version.parse().ok()?, body)))
            .ok_or_else(|| invalid(format!("it does not begin with `{prefix}{VERSION}:`")))?;
        if version != VERSION {
            return Err(Error::UnknownVersion {
                what: Self::KIND,
                version,
            });
        }
        let checked = Zeroizing::new(URL_SAFE_NO_PAD.decode(body).unwrap_or_default());
        let (tag, object) = checked
            .split_last_chunk()
            .filter(|(payload, sum)| checksum(payload) == **sum)
            .and_then(|(payload, _)| payload.split_first_chunk())
            .ok_or(Error::Damaged(Self::KIND))?;
        NetworkTag(*tag).expect(network, Self::KIND)?;
        decode(object, Self::KIND)
    }
}

fn prefix(kind: &str) -> String {
    format!("paxpay-{}-", kind.replace(' ', "-"))
}

fn checksum(payload: &[u8]) -> [u8; CHECKSUM_BYTES] {
    let hash = blake3::hash(payload);
    std::array::from_fn(|i| hash.as_bytes()[i])
}

/// The first four bytes of a network's id, which addresses and texts carry.
///
/// The tag only catches the mistake of using an object on the wrong network. Security rests on
/// signatures, which cover the whole id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct NetworkTag(pub(crate) [u8; 4]);

impl NetworkTag {
    /// The tag of the network with this id.
    pub fn of(network: &Id) -> Self {
        Self(std::array::from_fn(|i| network.0[i]))
    }

    /// Fails with [`Error::WrongNetwork`] unless this is the tag of `network`.
    pub(crate) fn expect(self, network: &Id, what: &'static str) -> Result<(), Error> {
        if self == Self::of(network) {
            Ok(())
        } else {
            Err(Error::WrongNetwork(what))
        }
    }
}
