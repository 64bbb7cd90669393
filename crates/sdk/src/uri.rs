//! Payment requests as `paxpay:` URIs, in the manner of BIP 21.

use std::{fmt, str::FromStr};

use paxpay_protocol::live::MAX_MEMO_BYTES;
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
        })
    }

    /// The payment that answers the request. `amount` is needed if the request names none, and
    /// must agree with it otherwise.
    pub fn payment(&self, amount: Option<Amount>) -> Result<Payment> {
        match (self.amount, amount) {
            (Some(asked), Some(given)) if asked != given => Err(invalid(format!(
                "the request asks for {asked}, not {given}"
            ))),
            (Some(amount), _) | (_, Some(amount)) => {
                Ok(Payment::to(self.address, amount).memo(self.memo.clone().unwrap_or_default()))
            }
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
        amount
            .iter()
            .chain(&memo)
            .zip(['?', '&'])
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
        let (mut amount, mut memo) = (None, None);
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
            let value = percent_decode_str(value)
                .decode_utf8()
                .map_err(|_| invalid("the payment request is not valid UTF-8"))?;
            let repeated = match name.to_ascii_lowercase().as_str() {
                "amount" => amount.replace(value.parse()?).is_some(),
                "memo" => memo.replace(value.into_owned()).is_some(),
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
        Self::new(address.parse()?, amount, memo)
    }
}
