//! Arguments that need more than a `parse`: secrets, payments, lists of them, and lists of
//! addresses.

use std::collections::BTreeSet;
use std::path::PathBuf;

use paxpay_sdk::{
    Address, Admission, Amount, Days, Error, ErrorKind, Network, Payment, PaymentRequest, Phrase,
    Result, Sheet, Wallet, pasted,
};
use pyo3::prelude::*;
use serde::Serialize;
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

/// A range of days from Python, as a tuple of the first day and the last.
#[derive(FromPyObject)]
pub(crate) struct Span(Option<String>, Option<String>);

impl Span {
    pub(crate) fn days(self) -> Result<Days> {
        let [from, to] = [self.0, self.1].map(|day| day.as_deref().map(str::parse).transpose());
        Days::new(from?, to?)
    }
}

/// A person to admit, as a tuple of the address, the identity, the tier and the opening total.
#[derive(FromPyObject)]
pub(crate) struct Applicant(String, String, Option<u8>, Option<String>);

impl Applicant {
    pub(crate) fn admission(self) -> Result<Admission> {
        let Self(address, identity, tier, opening_total) = self;
        let admission = tier.into_iter().fold(
            Admission::new(pasted::address(&address)?, identity),
            Admission::tier,
        );
        Ok(optional_amount(opening_total)?
            .into_iter()
            .fold(admission, Admission::opening_total))
    }
}

/// A payment from Python, as a tuple of an address or a payment request, the amount, the memo, the
/// key, and whether to give a reply address.
#[derive(FromPyObject)]
pub(crate) struct Order(String, Option<String>, Option<String>, Option<String>, bool);

impl Order {
    pub(crate) fn payment(self, network: &Network) -> Result<Payment> {
        let request = pasted::request(&self.0, network)?;
        self.answering(&request)
    }

    /// Like [`Order::payment`], but the payee may also be one of the wallet's contacts. With
    /// `again`, the result is a further payment of an invoice.
    pub(crate) async fn payment_from(self, wallet: &Wallet, again: bool) -> Result<Payment> {
        let request = wallet.payee(&self.0).await;
        let request = if again {
            request.and_then(|request| request.again())
        } else {
            request
        };
        request
            .and_then(|request| self.answering(&request))
            .map_err(nothing_paid)
    }

    fn answering(self, request: &PaymentRequest) -> Result<Payment> {
        let Self(_, amount, memo, key, reply_address) = self;
        if request.invoice().is_some() && memo.is_some() && memo != request.memo {
            return Err(ErrorKind::InvalidInput.because(
                "an invoice has a memo of its own, by which its payee knows the payment",
            ));
        }
        let payment = request.payment(optional_amount(amount)?)?;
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
    /// A row of a sheet that a program has read: its order, whether its amount is the sheet's text,
    /// and its other cells with their headings.
    Mapping(Order, bool, Vec<(String, String)>),
    /// What Python found wrong with a row, passed on so that one error names every bad row.
    Problem(String),
}

#[derive(FromPyObject)]
pub(crate) enum ListOrFile<T> {
    List(Vec<T>),
    File(File),
}

/// A file's path, and its `columns`, `sheet`, `encoding` and `hidden_rows`.
#[derive(FromPyObject)]
pub(crate) struct File(PathBuf, [Option<String>; 4]);

impl File {
    fn open(self) -> Result<Sheet> {
        let Self(path, [columns, tab, encoding, hidden_rows]) = self;
        let sheet = tab.into_iter().fold(Sheet::open(path)?, Sheet::tab);
        let hidden_rows = hidden_rows.as_deref().map(str::parse).transpose()?;
        let sheet = hidden_rows.into_iter().fold(sheet, Sheet::hidden_rows);
        let sheet = encoding
            .as_deref()
            .into_iter()
            .try_fold(sheet, Sheet::encoding)?;
        columns
            .as_deref()
            .into_iter()
            .try_fold(sheet, Sheet::columns)
    }
}

/// The items that were read, and the names of the columns and lines that were passed over.
pub(crate) type WithIgnored<T> = (Vec<T>, Vec<String>);

/// A listing as JSON, or as one string of CSV.
pub(crate) fn listed<T: Serialize>(
    listing: &T,
    as_csv: bool,
    to_csv: fn(&T) -> Result<String>,
) -> Result<Value> {
    if as_csv {
        to_csv(listing).map(Value::from)
    } else {
        Ok(json!(listing))
    }
}

/// An outcome as JSON, with the key `ignored` added.
pub(crate) fn ignoring(mut outcome: Value, ignored: Vec<String>) -> Value {
    outcome["ignored"] = ignored.into();
    outcome
}

fn read_each<T, R>(items: Vec<T>, mut read: impl FnMut(T) -> Result<R>) -> Result<Vec<R>> {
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

impl Row {
    fn payment(self, network: &Network, ignored: &mut BTreeSet<String>) -> Result<Payment> {
        match self {
            Self::Order(order) => order.payment(network),
            Self::Problem(problem) => Err(ErrorKind::InvalidInput.because(problem)),
            Self::Mapping(mut order, is_text, cells) => {
                ignored.extend(Sheet::check_cells(cells, network)?);
                if let Some(amount) = order.1.as_mut().filter(|_| is_text) {
                    *amount = pasted::amount(amount, network)?.to_string();
                }
                order.payment(network)
            }
        }
    }
}

impl ListOrFile<Row> {
    pub(crate) fn payments(self, network: &Network) -> Result<WithIgnored<Payment>> {
        let read = || match self {
            Self::File(file) => file
                .open()?
                .payments(network)
                .map(|rows| (rows.items, rows.ignored)),
            Self::List(rows) => {
                let mut ignored = BTreeSet::new();
                let payments = read_each(rows, |row| row.payment(network, &mut ignored))?;
                Ok((payments, ignored.into_iter().collect()))
            }
        };
        read().map_err(nothing_paid)
    }
}

impl ListOrFile<String> {
    pub(crate) fn addresses(self, network: &Network) -> Result<WithIgnored<Address>> {
        match self {
            Self::File(file) => file
                .open()?
                .addresses(network)
                .map(|rows| (rows.items, rows.ignored)),
            Self::List(texts) => Ok((read_each(texts, |text| pasted::address(&text))?, Vec::new())),
        }
    }
}

impl ListOrFile<Applicant> {
    pub(crate) fn admissions(self, network: &Network) -> Result<WithIgnored<Admission>> {
        match self {
            Self::File(file) => file
                .open()?
                .admissions(network)
                .map(|rows| (rows.items, rows.ignored)),
            Self::List(people) => Ok((read_each(people, Applicant::admission)?, Vec::new())),
        }
    }
}

fn nothing_paid(error: Error) -> Error {
    error.kind().because(format!("{error}. Nothing was paid"))
}

pub(crate) fn request_json(request: &PaymentRequest) -> Value {
    json!({
        "address": request.address,
        "amount": request.amount,
        "memo": request.memo,
        "uri": request.to_string(),
        "direct": request.is_direct(),
        "ignored": request.ignored(),
        "invoice": request.invoice(),
        "asks_reply_address": request.asks_reply_address(),
    })
}

/// A `paxpay:` URI's parts, as JSON.
#[pyfunction]
pub(crate) fn parse_request(uri: &str) -> PyResult<String> {
    Ok(request_json(&uri.parse().map_err(raise)?).to_string())
}

/// The warning for the owner of a phrase that is valid, but shorter than the 24 words of a PaxPay
/// phrase.
#[pyfunction]
pub(crate) fn phrase_warning(phrase: &str) -> Option<String> {
    phrase.parse::<Phrase>().ok()?.warning()
}
