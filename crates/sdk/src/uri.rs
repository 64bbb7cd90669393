//! Payment requests as `paxpay:` URIs, in the manner of BIP 21.

use std::{fmt, str::FromStr};

use paxpay_protocol::Bytes;
use paxpay_protocol::live::{MAX_MEMO_BYTES, direct_context};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::payment::{check_text, discreet_debug};
use crate::{Address, Amount, Error, Payment, Result};
use paxpay_client::internal::{invalid, quoted};

const SCHEME: &str = "paxpay:";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// `paxpay:ADDRESS?amount=12.50&memo=order%2017`. A bare address parses as a request too.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PaymentRequest {
    /// Who asks to be paid.
    pub address: Address,
    /// How much, unless that is left to the payer.
    pub amount: Option<Amount>,
    /// The memo that the payee will know the payment by.
    pub memo: Option<String>,
    /// Random, in a direct request.
    tag: Option<Bytes<16>>,
}
discreet_debug!(PaymentRequest);

impl PaymentRequest {
    /// A request, if the memo fits.
    pub fn new(address: Address, amount: Option<Amount>, memo: Option<String>) -> Result<Self> {
        memo.iter()
            .try_for_each(|memo| check_text("memo", memo, MAX_MEMO_BYTES))?;
        Ok(Self {
            address,
            amount,
            memo,
            tag: None,
        })
    }

    pub(crate) fn made_direct(self) -> Self {
        let tag = Some(Bytes(rand::random()));
        Self { tag, ..self }
    }

    /// Whether its payee can [look its payments up](crate::Wallet::look_up). Whoever sees such a
    /// request can tell which transfer paid it.
    pub fn is_direct(&self) -> bool {
        self.tag.is_some()
    }

    pub(crate) fn direct_context(&self) -> Option<Bytes<32>> {
        self.tag.as_ref().map(direct_context)
    }

    /// The payment that answers the request. `amount` is needed if the request names none, and
    /// must agree with it otherwise.
    pub fn payment(&self, amount: Option<Amount>) -> Result<Payment> {
        match (self.amount, amount) {
            (Some(asked), Some(given)) if asked != given => Err(invalid(format!(
                "the request asks for {asked}, not {given}"
            ))),
            (Some(amount), _) | (_, Some(amount)) => Ok(Payment {
                memo: self.memo.clone().unwrap_or_default(),
                direct: self.direct_context(),
                ..Payment::to(self.address, amount)
            }),
            (None, None) => Err(invalid("no amount was given")),
        }
    }
}

impl fmt::Display for PaymentRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{SCHEME}{}", self.address)?;
        let amount = self.amount.map(|amount| format!("amount={amount}"));
        let memo = self
            .memo
            .as_ref()
            .map(|memo| format!("memo={}", utf8_percent_encode(memo, ESCAPED)));
        let tag = self.tag.map(|tag| format!("direct={tag}"));
        [amount, memo, tag]
            .into_iter()
            .flatten()
            .zip(['?', '&', '&'])
            .try_for_each(|(parameter, mark)| write!(f, "{mark}{parameter}"))
    }
}

impl FromStr for PaymentRequest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        check_text("payment request", text, 4096)?;
        let Some((_, rest)) = text
            .split_at_checked(SCHEME.len())
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(SCHEME))
        else {
            return Self::new(text.parse()?, None, None);
        };
        let (address, query) = rest
            .trim_start_matches("//")
            .split_once('?')
            .unwrap_or((rest.trim_start_matches("//"), ""));
        let (mut amount, mut memo, mut tag) = (None, None, None);
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
            let value = percent_decode_str(value)
                .decode_utf8()
                .map_err(|_| invalid("the payment request is not valid UTF-8"))?;
            let repeated = match name.to_ascii_lowercase().as_str() {
                "amount" => amount.replace(value.parse()?).is_some(),
                "memo" => memo.replace(value.into_owned()).is_some(),
                "direct" => {
                    let malformed = |_| invalid("the payment request's `direct` tag is damaged");
                    tag.replace(value.parse().map_err(malformed)?).is_some()
                }
                other if other.starts_with("req-") => {
                    return Err(invalid(format!(
                        "the payment request needs {}, which this release does not know",
                        quoted(name)
                    )));
                }
                _ => false,
            };
            if repeated {
                return Err(invalid(format!(
                    "the payment request has {} twice",
                    quoted(name)
                )));
            }
        }
        let request = Self::new(address.parse()?, amount, memo)?;
        Ok(Self { tag, ..request })
    }
}
