//! The states of an invoice, and the kinds of event.

use std::str::FromStr;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{Error, Result, invalid, quoted};
use serde::Serialize;

/// Where an invoice stands. Refunds do not change that.
// The order of the variants is part of the stored format.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, BorshSerialize, BorshDeserialize,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum InvoiceState {
    /// Nothing has come in yet.
    Unpaid,
    /// Less has come in than the invoice asks for, whether or not it has expired.
    Underpaid,
    /// Exactly the invoice's amount has come in.
    Paid,
    /// More than the invoice's amount has come in, as when two people have paid it.
    Overpaid,
    /// A sync that began after the invoice expired has found no payment. A payment that arrives
    /// later is still counted.
    Expired,
    /// The invoice was cancelled before any payment came in. One that arrives later is still counted.
    Cancelled,
}

impl FromStr for InvoiceState {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut states = [
            Self::Unpaid,
            Self::Underpaid,
            Self::Paid,
            Self::Overpaid,
            Self::Expired,
            Self::Cancelled,
        ]
        .into_iter();
        states
            .find(|state| text.trim().eq_ignore_ascii_case(&state.to_string()))
            .ok_or_else(|| {
                invalid(format!(
                    "an invoice is unpaid, underpaid, paid, overpaid, expired or cancelled, not {}",
                    quoted(text)
                ))
            })
    }
}

/// What an [`Event`](crate::Event) is about. It is written as in `invoice.paid`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub enum EventKind {
    /// A payment has been credited, whether or not it is for an invoice.
    PaymentReceived,
    /// An invoice has come into this state, or has had a further payment in it.
    Invoice(InvoiceState),
    /// A refund of one of an invoice's payments has become final.
    InvoiceRefunded,
}

impl std::fmt::Display for EventKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::PaymentReceived => f.write_str("payment.received"),
            Self::Invoice(state) => write!(f, "invoice.{state}"),
            Self::InvoiceRefunded => f.write_str("invoice.refunded"),
        }
    }
}

impl Serialize for EventKind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
