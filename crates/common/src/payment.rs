//! Payments as callers describe them, and what became of them.

use std::collections::{BTreeSet, HashMap, HashSet};

use paxpay_client::{Amount, Error, Fault, Network, Result, invalid, quoted};
use paxpay_protocol::encryption::check_note_key;
use paxpay_protocol::{Address, Bytes, Id, MAX_MEMO_BYTES, Payee, VerdictKey};
use serde::Serialize;

use crate::clock::{timestamp, unix_time};
use crate::pasted::names_asset;

/// The most payments in one payout.
pub const MAX_ROWS: usize = 10_000;
const MAX_KEY_BYTES: usize = 256;

/// Implements a `Debug` that shows only the named fields, so that private data such as memos and
/// tokens stays out of logs.
#[macro_export]
macro_rules! discreet_debug {
    ($type:ident $(, $field:ident)*) => {
        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($type))
                    $(.field(stringify!($field), &self.$field))*
                    .finish_non_exhaustive()
            }
        }
    };
}

/// A payment to be made.
#[derive(Clone, PartialEq, Eq)]
pub struct Payment {
    /// The payee.
    pub to: Address,
    /// How much is paid.
    pub amount: Amount,
    /// See [`Payment::memo`].
    pub memo: String,
    /// See [`Payment::key`].
    pub key: Option<String>,
    /// See [`Payment::reply_address`].
    pub reply_address: bool,
    /// See [`Payment::share_proof`].
    pub share_proof: bool,
    /// For a payment of a direct request, the context that the transfer carries so that the payee
    /// can look it up.
    pub direct: Option<Bytes<32>>,
    /// The key with which the payee can refund an escrow, if the payment request named one.
    pub payee_key: Option<VerdictKey>,
    /// The asset that the payment request named, which must be the network's.
    pub asset: Option<String>,
    /// When the payment request expires, in Unix seconds.
    pub expires: Option<u64>,
    /// Whether the amount comes from a payment request, and was not chosen by the payer.
    pub answers_request: bool,
    /// The line of the file that this payment was read from, if any.
    pub line: Option<u64>,
    /// The ways in which an earlier run may have read this payment's row differently.
    pub doubts: Doubts,
}
discreet_debug!(Payment, line);

/// The ways in which an earlier run may have read a row of a file differently. They widen the
/// search for a paid row that would otherwise be paid again.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Doubts {
    /// Whether the row's [name](Payment::name) may have been read differently, because it depends
    /// on an encoding, on quotes, or on digits that a workbook drops.
    pub name: bool,
    /// Whether the row's amount was rounded, so that it may have been paid as one minor unit more
    /// or less.
    pub is_rounded: bool,
    /// How many decimals of the row's amount a workbook's number format may have hidden.
    pub hidden_decimals: u8,
}

impl Doubts {
    /// The amounts that a row of `units` may have been paid with.
    pub fn amounts(self, units: u64) -> BTreeSet<u64> {
        let rounded = |step: u64| {
            [step / 2, (step - 1) / 2].map(|half| units.saturating_add(half) / step * step)
        };
        let coarser =
            (0..=self.hidden_decimals).flat_map(|digits| rounded(10u64.pow(digits.into())));
        let off = u64::from(self.is_rounded);
        coarser
            .chain([units.saturating_sub(off), units.saturating_add(off)])
            .collect()
    }
}

/// Serializes a limit as its amount, or as null if it is unlimited.
pub fn null_if_unlimited<S: serde::Serializer>(
    limit: &Amount,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    Some(limit)
        .filter(|limit| !limit.is_unlimited())
        .serialize(serializer)
}

/// Refuses a text of more than `most` bytes. `what` names it in the error.
pub fn check_text(what: &str, text: &str, most: usize) -> Result<()> {
    let length = text.len();
    if length <= most {
        Ok(())
    } else {
        Err(invalid(format!(
            "the {what} has {length} bytes, and at most {most} fit"
        )))
    }
}

/// Refuses an idempotency key that is blank or too long. `what` names it in the error.
pub fn check_key(what: &str, key: &str) -> Result<()> {
    if key.trim().is_empty() {
        Err(invalid(format!("the {what} is empty")))
    } else {
        check_text(what, key, MAX_KEY_BYTES)
    }
}

/// Refuses a request whose expiry, in Unix seconds, has passed.
pub fn expect_unexpired(expires: Option<u64>) -> Result<()> {
    match expires.filter(|expires| *expires <= unix_time()) {
        None => Ok(()),
        Some(expires) => Err(invalid(format!(
            "the request expired at {}; unless the history shows that you have paid it, ask for a new one",
            timestamp(expires)
        ))),
    }
}

impl Payment {
    /// A payment of `amount` to `address`.
    pub fn to(address: Address, amount: Amount) -> Self {
        Self {
            to: address,
            amount,
            memo: String::new(),
            key: None,
            reply_address: false,
            share_proof: false,
            direct: None,
            payee_key: None,
            asset: None,
            expires: None,
            answers_request: false,
            line: None,
            doubts: Doubts::default(),
        }
    }

    /// Sets the memo: up to 128 bytes of text that only the payee can read.
    #[must_use]
    pub fn memo(mut self, memo: impl Into<String>) -> Self {
        self.memo = memo.into();
        self
    }

    /// Sets an idempotency key of up to 256 bytes. However often a wallet is asked to pay with one
    /// key, it pays once, even after a restore.
    #[must_use]
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into());
        self
    }

    /// Sets whether to tell the payee the payer's address, so that the payee can refund. By default
    /// the payee learns nothing about the payer.
    #[must_use]
    pub fn reply_address(mut self, include: bool) -> Self {
        self.reply_address = include;
        self
    }

    /// Sets whether `Wallet::pay` may combine this payment with others that allow it and are
    /// waiting for the same open wallet. Up to eight payments then share one wide transfer, and one
    /// proof.
    ///
    /// Combined payments have the same transfer id, from which their payees can tell that one payer
    /// paid them all. Also, a payment may still be made if its call is dropped while it waits.
    #[must_use]
    pub fn share_proof(mut self, allow: bool) -> Self {
        self.share_proof = allow;
        self
    }

    /// Checks that the payment makes sense on `network`, and returns its payee and its amount in
    /// minor units.
    pub fn check(&self, network: &Network) -> Result<(Payee, u64)> {
        let payee = self.to.payee(network.id())?;
        check_note_key(&payee.note_key)?;
        let asset = network.asset();
        if let Some(other) = self.asset.as_ref().filter(|name| !names_asset(name, asset)) {
            let other = quoted(other);
            return Err(invalid(format!(
                "the request is for {other}, and this network pays {asset}"
            )));
        }
        expect_unexpired(self.expires)?;
        check_text("memo", &self.memo, MAX_MEMO_BYTES)?;
        self.key
            .iter()
            .try_for_each(|key| check_key("idempotency key", key))?;
        Ok((payee, network.currency().positive_units(self.amount)?))
    }

    /// The text that tells this payment from another row with the same address and amount: its key,
    /// or else its memo.
    pub fn name(&self) -> &str {
        self.key.as_ref().unwrap_or(&self.memo)
    }

    /// The words by which an error names this payment as row `index` of a payout: its line in the
    /// file, or else its number.
    pub fn place(&self, index: usize) -> String {
        self.line.map_or_else(
            || format!("row {}", index + 1),
            |line| format!("line {line}"),
        )
    }
}

/// Names one payout or batch of mints, such as a month's payroll. An `Option<&str>` with the name
/// converts into a `Run`.
///
/// A run pays each of its rows once, however often it is started. The default is the run with no
/// name.
#[derive(Clone, Default)]
pub struct Run {
    name: Option<String>,
    allows_edits: bool,
}
discreet_debug!(Run, allows_edits);

impl From<Option<&str>> for Run {
    fn from(name: Option<&str>) -> Self {
        Self {
            name: name.map(str::to_owned),
            allows_edits: false,
        }
    }
}

impl Run {
    /// The run with this name, such as `payroll-2026-03`. A new name pays the same rows again.
    pub fn named(name: &str) -> Self {
        Some(name).into()
    }

    /// Sets whether to go on even if rows that the run has paid are no longer in the sheet. An
    /// edited row is then paid again.
    #[must_use]
    pub fn allow_edits(mut self, allows_edits: bool) -> Self {
        self.allows_edits = allows_edits;
        self
    }

    /// What [`Run::allow_edits`] has chosen.
    pub fn allows_edits(&self) -> bool {
        self.allows_edits
    }

    /// The run's name, if it has one.
    pub fn into_name(self) -> Option<String> {
        self.name
    }
}

/// One checked row of a payout.
pub struct KeyedRow {
    /// The keys of the row's address.
    pub payee: Payee,
    /// The row's amount, in minor units.
    pub units: u64,
    /// The row's idempotency key within its run. It is made from the row's own key or else from its
    /// contents, so that editing other rows never causes this one to be paid again.
    pub key: String,
}

/// The key of a row that has none of its own. `repeat` counts the equal rows above it.
pub fn content_key(to: Address, units: u64, repeat: usize, memo: &str) -> String {
    format!("\0row {to} {units} {repeat} {memo}")
}

/// Whether a key of an unnamed run was made by [`content_key`].
pub fn is_content_key(key: &str) -> bool {
    key.starts_with("\0row ")
}

/// Prefixes a row's key with the name of its run, if the run has one, so that equal rows of
/// different runs get different idempotency keys.
pub fn key_in_run(run: Option<&str>, key: &str) -> String {
    run.map_or(key.into(), |run| format!("\0run {} {run} {key}", run.len()))
}

/// Checks every row, and gives each the key that it has in the run called `run`.
pub fn key_rows(
    payments: &[Payment],
    run: Option<&str>,
    network: &Network,
) -> Result<Vec<KeyedRow>> {
    if !(1..=MAX_ROWS).contains(&payments.len()) {
        return Err(invalid(format!(
            "a payout has 1 to {MAX_ROWS} rows, and this one has {}",
            payments.len()
        )));
    }
    run.iter().try_for_each(|run| check_key("run's key", run))?;
    let (mut rows, mut problems, mut keys, mut repeats) =
        (Vec::new(), Vec::new(), HashSet::new(), HashMap::new());
    for (index, payment) in payments.iter().enumerate() {
        let row = payment.check(network).and_then(|(payee, units)| {
            let own = payment.key.clone().unwrap_or_else(|| {
                let repeat = repeats
                    .entry((payee, units, &payment.memo))
                    .and_modify(|count| *count += 1)
                    .or_insert(0);
                content_key(payment.to, units, *repeat, &payment.memo)
            });
            let key = key_in_run(run, &own);
            keys.insert(own)
                .then_some(KeyedRow { payee, units, key })
                .ok_or_else(|| invalid("an earlier row has the same key"))
        });
        match row {
            Ok(row) => rows.push(row),
            Err(problem) => problems.push(problem.at(payment.place(index))),
        }
    }
    Error::all(problems).map(|()| rows)
}

/// Which way money went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Direction {
    /// From another wallet, or from the issuer.
    Received,
    /// To a wallet.
    Paid,
    /// Back to the issuer.
    Redeemed,
}

/// Where a payment stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// The payment is final, and the money is the payee's.
    Confirmed,
    /// The payment is saved, and is waiting for a quorum of validators. A later sync or payment
    /// finishes it, so do not pay again.
    Pending,
    /// The payment cannot finish as things stand, and cannot be taken back. Its coins stay
    /// reserved.
    Held,
    /// The payment will never happen, and its coins are free again.
    Dropped,
}

/// A payment, redemption or mint that has been made or begun.
#[derive(Clone, Serialize)]
pub struct Sent {
    /// The id of the request that carries the payment.
    pub id: Id,
    /// The payment's status.
    pub status: Status,
    /// Why the payment is not confirmed.
    pub reason: Option<String>,
    /// The payee; none for a redemption.
    pub to: Option<Address>,
    /// The amount that is paid, redeemed or minted.
    pub amount: Amount,
    /// The memo, or where a redemption is to be paid.
    pub memo: String,
    /// The token of a confirmed payment, from which the payee can take the coin at once and
    /// offline. Handing it over is optional, since the payee also finds the coin by syncing.
    pub token: Option<String>,
    /// The validators that were down, slow or wrong during this call.
    pub faults: Vec<Fault>,
    /// Whether an earlier call with the same key or reference made the payment, so that this call
    /// paid nothing.
    pub replay: bool,
}
discreet_debug!(Sent, status, faults);

/// One row of a [`Payout`].
#[derive(Clone, Serialize)]
pub struct PayoutRow {
    /// The row's line in its file, or else its number, counted from 1.
    pub line: u64,
    /// The payee.
    pub address: Address,
    /// The row's amount.
    pub amount: Amount,
    /// The id of the request that carries the row, once there is one.
    pub id: Option<Id>,
    /// The status of the row's payment. This is `None`, or `unpaid` in JSON, if the payment has not
    /// been begun.
    #[serde(serialize_with = "status_or_unpaid")]
    pub status: Option<Status>,
    /// Whether an earlier run had begun to pay the row, so that this run did not pay it again.
    pub earlier: bool,
    /// The row's memo, as it was read.
    pub memo: String,
    /// The row's own idempotency key, if it has one.
    pub key: Option<String>,
}
discreet_debug!(PayoutRow, line, id, status, earlier);

fn status_or_unpaid<S: serde::Serializer>(
    status: &Option<Status>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match status {
        Some(status) => status.serialize(serializer),
        None => serializer.serialize_str("unpaid"),
    }
}

impl PayoutRow {
    /// The row at `index` of a payout, before anything is known of its transfer.
    pub fn unpaid(index: usize, payment: &Payment, amount: Amount) -> Self {
        Self {
            line: payment.line.unwrap_or(index as u64 + 1),
            address: payment.to,
            amount,
            id: None,
            status: None,
            earlier: false,
            memo: payment.memo.clone(),
            key: payment.key.clone(),
        }
    }
}

/// Many payments, made or planned together.
#[derive(Clone, Debug, Serialize)]
pub struct Payout {
    /// The sum of all rows.
    pub total: Amount,
    /// The sum of the rows that no earlier run had begun.
    pub due: Amount,
    /// How many proofs the due rows take, including those for merges of coins.
    pub proofs: usize,
    /// Each row, in the order given.
    pub rows: Vec<PayoutRow>,
    /// Why the run stopped before its last row. Running it again pays only what is missing.
    pub stopped: Option<String>,
}
