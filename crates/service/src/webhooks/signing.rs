//! The webhooks' secret, and their signatures.

use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use paxpay_common::discreet_debug;
use paxpay_sdk::{Error, ErrorKind};
use ring::hmac;
use zeroize::Zeroizing;

/// What signs webhooks. Its text is `whsec_` and 24 to 64 bytes in Base64. While a secret is being replaced,
/// the text may have two, with a space between them, and each webhook is then signed with both.
#[derive(Clone)]
pub struct WebhookSecret(Vec<Zeroizing<Vec<u8>>>);
discreet_debug!(WebhookSecret);

impl FromStr for WebhookSecret {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let decode = |word: &str| {
            let bytes = Zeroizing::new(STANDARD.decode(word.strip_prefix("whsec_")?).ok()?);
            (24..=64).contains(&bytes.len()).then_some(bytes)
        };
        let secrets: Option<Vec<_>> = text.split_whitespace().map(decode).collect();
        let cause = "a webhook secret is whsec_ and 24 to 64 bytes in Base64, as from `openssl rand -base64 32`";
        let secrets = secrets.filter(|secrets| (1..=2).contains(&secrets.len()));
        secrets
            .map(Self)
            .ok_or_else(|| ErrorKind::InvalidInput.because(cause))
    }
}

impl WebhookSecret {
    /// The value of the header `webhook-signature`.
    pub(crate) fn sign(&self, id: &str, time: u64, body: &str) -> String {
        let signed = format!("{id}.{time}.{body}");
        let signature = |secret: &Zeroizing<Vec<u8>>| {
            let tag = hmac::sign(
                &hmac::Key::new(hmac::HMAC_SHA256, secret),
                signed.as_bytes(),
            );
            format!("v1,{}", STANDARD.encode(tag))
        };
        Vec::from_iter(self.0.iter().map(signature)).join(" ")
    }
}
