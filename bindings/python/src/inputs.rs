//! Arguments that need more than a `parse`: secrets, payments, lists of them, and lists of
//! addresses.

use std::path::PathBuf;

use paxpay_sdk::{
    Address, Amount, Error, ErrorKind, Network, Payment, PaymentRequest, Result, read_addresses,
    read_payments, read_text,
};
use pyo3::prelude::*;
use serde_json::{Value, json};
use zeroize::Zeroizing;

use crate::failure::raise;

/// A copy of a passphrase, phrase or key that is wiped when it is dropped.
pub(crate) fn secret(text: &str) -> Zeroizing<String> {
    Zeroizing::new(text.into())
}

pub(crate) fn optional_amount(text: Option<String>) -> Result<Option<Amount>> {
    text.as_deref().map(str::parse).transpose()
}

/// An address or a payment request; the amount; the memo; the key; whether to give a reply address.
#[derive(FromPyObject)]
pub(crate) struct Order(String, Option<String>, Option<String>, Option<String>, bool);

impl Order {
    pub(crate) fn payment(self) -> Result<Payment> {
        let Self(to, amount, memo, key, reply_address) = self;
        let payment = to
            .parse::<PaymentRequest>()?
            .payment(optional_amount(amount)?)?;
        let payment = memo.into_iter().fold(payment, Payment::memo);
        Ok(key
            .into_iter()
            .fold(payment, Payment::key)
            .reply_address(reply_address))
    }
}

#[derive(FromPyObject)]
pub(crate) enum Row {
    Order(Order),
    /// What Python found wrong with it, so that one error names every bad row.
    Problem(String),
}

#[derive(FromPyObject)]
pub(crate) enum ListOrFile<T> {
    List(Vec<T>),
    File(PathBuf),
}

fn read_each<T, R>(items: Vec<T>, read: impl Fn(T) -> Result<R>) -> Result<Vec<R>> {
    let (mut good, mut bad) = (Vec::new(), Vec::<(usize, Error)>::new());
    for (number, item) in (1..).zip(items) {
        match read(item) {
            Ok(value) => good.push(value),
            Err(problem) => bad.push((number, problem)),
        }
    }
    let lines: Vec<_> = bad
        .iter()
        .map(|(number, problem)| format!("row {number}: {problem}"))
        .collect();
    bad.first().map_or(Ok(good), |(_, first)| {
        Err(first.kind().because(lines.join("\n")))
    })
}

impl ListOrFile<Row> {
    pub(crate) fn payments(self, network: &Network) -> Result<Vec<Payment>> {
        match self {
            Self::File(path) => read_text(path).and_then(|text| read_payments(&text, network)),
            Self::List(rows) => read_each(rows, |row| match row {
                Row::Order(order) => order.payment(),
                Row::Problem(problem) => Err(ErrorKind::InvalidInput.because(problem)),
            }),
        }
        .map_err(nothing_paid)
    }
}

impl ListOrFile<String> {
    pub(crate) fn addresses(self, network: &Network) -> Result<Vec<Address>> {
        match self {
            Self::File(path) => read_addresses(&read_text(path)?, network),
            Self::List(addresses) => read_each(addresses, |address| Ok(address.parse()?)),
        }
    }
}

pub(crate) fn nothing_paid(error: Error) -> Error {
    error.kind().because(format!("{error}. Nothing was paid"))
}

pub(crate) fn request_json(request: &PaymentRequest) -> Value {
    json!({
        "address": request.address,
        "amount": request.amount,
        "memo": request.memo,
        "uri": request.to_string(),
        "direct": request.is_direct(),
    })
}

/// A `paxpay:` URI's parts, as JSON.
#[pyfunction]
pub(crate) fn parse_request(uri: &str) -> PyResult<String> {
    Ok(request_json(&uri.parse().map_err(raise)?).to_string())
}
