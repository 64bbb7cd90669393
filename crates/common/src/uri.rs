//! Payment requests as `paxpay:` URIs, in the manner of BIP 21.

use std::fmt;
use std::str::FromStr;

use paxpay_client::{Amount, Error, Result, invalid, quoted, require};
use paxpay_protocol::{Address, Bytes, MAX_MEMO_BYTES, VerdictKey, direct_context};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::clock::{LAST_TIME, end_time};
use crate::discreet_debug;
use crate::invoice_mark::InvoiceMark;
use crate::pasted::{MAX_TEXT_BYTES, find_uri, the_one_in, words_of};
use crate::payment::{Payment, check_text, expect_unexpired};

const SCHEME: &str = "paxpay:";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// A payee's request to be paid, written as `paxpay:ADDRESS?amount=12.50&memo=order%2017`.
///
/// A bare address also parses as a request, and either form may stand in quotes or in a sentence.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PaymentRequest {
    /// Who asks to be paid.
    pub address: Address,
    /// The amount that is asked for, unless that is left to the payer.
    pub amount: Option<Amount>,
    /// The memo that the payee will know the payment by.
    pub memo: Option<String>,
    /// The random tag of a direct request, by which the payee looks its payments up.
    tag: Option<Bytes<16>>,
    /// The payee's key for an escrow. If the contract names it, the payee can refund without the
    /// arbiter.
    payee_key: Option<VerdictKey>,
    /// The asset that the request names, which must be the network's.
    asset: Option<String>,
    /// When the request expires, in Unix seconds.
    expires: Option<u64>,
    asks_reply_address: bool,
    ignored: Ignored,
}
discreet_debug!(PaymentRequest);

/// The names of the parameters that were not understood. They are not part of the request, so any
/// two of these lists compare as equal.
#[derive(Clone, Default, Eq)]
struct Ignored(Vec<String>);

impl PartialEq for Ignored {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl PaymentRequest {
    /// Makes a request. This fails if the memo is longer than 128 bytes.
    pub fn new(address: Address, amount: Option<Amount>, memo: Option<String>) -> Result<Self> {
        memo.iter()
            .try_for_each(|memo| check_text("memo", memo, MAX_MEMO_BYTES))?;
        Ok(Self {
            address,
            amount,
            memo,
            tag: None,
            payee_key: None,
            asset: None,
            expires: None,
            asks_reply_address: false,
            ignored: Ignored::default(),
        })
    }

    /// Makes the request direct, by adding a random tag with which the payee can look its payments
    /// up.
    pub fn made_direct(self) -> Self {
        let tag = Some(Bytes(rand::random()));
        Self { tag, ..self }
    }

    /// Adds an invoice's terms to the request. `expires` is in Unix seconds.
    pub fn for_invoice(
        self,
        tag: Option<Bytes<16>>,
        expires: Option<u64>,
        asks_reply_address: bool,
    ) -> Self {
        Self {
            tag,
            expires,
            asks_reply_address,
            ..self
        }
    }

    /// The id of the invoice that the request stands for, if any. A wallet pays only the part of an
    /// invoice that it still owes.
    pub fn invoice(&self) -> Option<String> {
        Some(InvoiceMark::of(self.memo.as_ref()?)?.id.to_string())
    }

    /// Whether the payee asks for a [reply address](Payment::reply_address), so that it can refund. That
    /// stays the payer's choice.
    pub fn asks_reply_address(&self) -> bool {
        self.asks_reply_address
    }

    /// Turns an invoice into a request for a further payment of any amount, such as a part or a
    /// tip. No wallet refuses that payment as a repeat.
    pub fn again(&self) -> Result<Self> {
        let marked = self.memo.as_deref().and_then(InvoiceMark::split);
        let (text, mark) = marked.ok_or_else(|| invalid("that request is no invoice"))?;
        let memo = InvoiceMark {
            is_further: true,
            ..mark
        }
        .after(text);
        Ok(Self {
            amount: None,
            memo: Some(memo),
            ..self.clone()
        })
    }

    /// Adds the key with which the payee can refund an escrow.
    pub fn for_escrow(mut self, key: VerdictKey) -> Self {
        self.payee_key = Some(key);
        self
    }

    /// Whether the payee can find this request's payments with `Wallet::look_up`, without reading
    /// the logs. Whoever sees such a request can tell which transfer paid it.
    pub fn is_direct(&self) -> bool {
        self.tag.is_some()
    }

    /// The names of the parameters that were not understood. Show them to the payer.
    pub fn ignored(&self) -> &[String] {
        &self.ignored.0
    }

    /// The context that a transfer carries when it pays this request, if the request is direct.
    pub fn direct_context(&self) -> Option<Bytes<32>> {
        self.tag.as_ref().map(direct_context)
    }

    /// The payment that answers the request. `amount` is needed if the request names none, and
    /// must agree with it otherwise. A request that has expired is refused.
    pub fn payment(&self, amount: Option<Amount>) -> Result<Payment> {
        expect_unexpired(self.expires)?;
        match (self.amount, amount) {
            (Some(asked), Some(given)) if asked != given => Err(invalid(format!(
                "the request asks for {asked}, not {given}"
            ))),
            (Some(amount), _) | (_, Some(amount)) => Ok(Payment {
                memo: self.memo.clone().unwrap_or_default(),
                direct: self.direct_context(),
                payee_key: self.payee_key,
                asset: self.asset.clone(),
                expires: self.expires,
                answers_request: self.amount.is_some(),
                ..Payment::to(self.address, amount)
            }),
            (None, None) => Err(invalid("no amount was given")),
        }
    }
}

fn encoded(text: &str) -> String {
    let encoded = utf8_percent_encode(text, ESCAPED).to_string();
    // In a sentence, a full stop at the request's end would be taken for the sentence's.
    match encoded.strip_suffix('.') {
        Some(start) => format!("{start}%2E"),
        None => encoded,
    }
}

impl fmt::Display for PaymentRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{SCHEME}{}", self.address)?;
        let parameters = [
            ("amount", self.amount.map(|amount| amount.to_string())),
            ("currency", self.asset.as_deref().map(encoded)),
            ("memo", self.memo.as_deref().map(encoded)),
            ("expires", self.expires.map(|time| time.to_string())),
            ("reply", self.asks_reply_address.then(|| "1".into())),
            ("direct", self.tag.map(|tag| tag.to_string())),
            ("escrow", self.payee_key.map(|key| key.to_string())),
        ];
        let mut mark = '?';
        for (name, value) in parameters {
            if let Some(value) = value {
                write!(f, "{}{name}={value}", std::mem::replace(&mut mark, '&'))?;
            }
        }
        Ok(())
    }
}

/// Sets a term that several parameter names can give. Returns false if the term already had a
/// different value.
fn agrees<T: PartialEq>(term: &mut Option<T>, value: T) -> bool {
    let agrees = term.as_ref().is_none_or(|earlier| *earlier == value);
    *term = Some(value);
    agrees
}

/// A request while its parameters are read.
struct Reading {
    request: PaymentRequest,
    /// Other systems' name for the memo.
    message: Option<String>,
    /// The parameter `time`, which says when the request was made. If it is present, a small expiry
    /// is a number of seconds from then.
    made: Option<u64>,
}

impl Reading {
    fn take(&mut self, name: &str, value: &str) -> Result<()> {
        let request = &mut self.request;
        let damaged = |cause| invalid(format!("the payment request's {} {cause}", quoted(name)));
        if name.starts_with("req-") {
            return Err(invalid(format!(
                "the payment request needs {}, which this release does not know",
                quoted(name)
            )));
        }
        let is_new = match &*words_of(name).concat() {
            "amount" => request.amount.replace(value.parse()?).is_none(),
            "memo" => request.memo.replace(value.into()).is_none(),
            "message" => agrees(&mut self.message, value.into()),
            "reply" if value == "1" => !std::mem::replace(&mut request.asks_reply_address, true),
            "direct" => {
                let tag = value.parse().map_err(|_| damaged("tag is damaged"))?;
                request.tag.replace(tag).is_none()
            }
            "escrow" => {
                let key = value.parse().map_err(|_| damaged("key is damaged"))?;
                request.payee_key.replace(key).is_none()
            }
            "currency" | "currencycode" | "cur" | "ccy" | "asset" | "assetcode" | "assetid"
            | "denom" | "token" | "spltoken" | "coin" | "unit" => {
                value.is_empty() || agrees(&mut request.asset, value.to_uppercase())
            }
            "expires" | "expiresat" | "expire" | "expiry" | "expiration" | "exp" | "validuntil"
            | "deadline" => {
                let time = end_time(value).ok_or_else(|| damaged("is not a time that can be read"));
                agrees(&mut request.expires, time?)
            }
            other => {
                if other == "time" {
                    self.made = value.parse().ok();
                }
                request.ignored.0.push(name.into());
                true
            }
        };
        require(
            is_new,
            format!("the payment request has {} twice", quoted(name)),
        )
    }

    fn finish(self) -> Result<PaymentRequest> {
        let mut request = self.request;
        match (&request.memo, self.message) {
            (None, message) => request.memo = message,
            (Some(memo), Some(message)) if *memo != message => {
                request.ignored.0.push("message".into())
            }
            _ => {}
        }
        if let Some((made, expires)) = self.made.zip(request.expires)
            && expires < made / 2
        {
            request.expires = Some(made.saturating_add(expires).min(LAST_TIME));
        }
        if let Some(memo) = &request.memo {
            check_text("memo", memo, MAX_MEMO_BYTES)?;
        }
        Ok(request)
    }
}

impl FromStr for PaymentRequest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        check_text("payment request", text.trim(), MAX_TEXT_BYTES)?;
        let Some(uri) = find_uri(text)? else {
            return Self::new(the_one_in(text)?, None, None);
        };
        let mut reading = Reading {
            request: Self::new(uri.address, None, None)?,
            message: None,
            made: None,
        };
        for parameter in uri
            .query
            .split('&')
            .filter(|parameter| !parameter.is_empty())
        {
            let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
            let value = percent_decode_str(value)
                .decode_utf8()
                .map_err(|_| invalid("the payment request is not valid UTF-8"))?;
            reading.take(&name.to_ascii_lowercase(), &value)?;
        }
        reading.finish()
    }
}
