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

/// Gives a type that holds memos or tokens a `Debug` that shows only the named fields.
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
    /// The context that the payee will look it up by.
    pub direct: Option<Bytes<32>>,
    /// The key with which its payee can refund an escrow, if its request named one.
    pub payee_key: Option<VerdictKey>,
    /// The asset that its request named.
    pub asset: Option<String>,
    /// When its request expires, in Unix seconds.
    pub expires: Option<u64>,
    /// Whether its amount is the one that a request asks for.
    pub answers_request: bool,
    /// Where it stood in its file.
    pub line: Option<u64>,
    /// What an earlier run may have read otherwise in its row.
    pub doubts: Doubts,
}
discreet_debug!(Payment, line);

/// What an earlier run may have read otherwise in a row of a file.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Doubts {
    /// Its [name](Payment::name), which depends on an encoding, on quotes, or on digits that a workbook drops.
    pub name: bool,
    /// Whether its amount is rounded.
    pub is_rounded: bool,
    /// How many of its amount's decimals a workbook's format may have hidden.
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

/// Writes a limit, or null where there is none.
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

    /// Up to 128 bytes of text that only the payee can read.
    #[must_use]
    pub fn memo(mut self, memo: impl Into<String>) -> Self {
        self.memo = memo.into();
        self
    }

    /// An idempotency key of up to 256 bytes. However often a wallet is asked to pay with one key,
    /// it pays once, even after a restore.
    #[must_use]
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into());
        self
    }

    /// Whether to tell the payee the payer's address, so that it can refund. By default it learns
    /// nothing of the payer.
    #[must_use]
    pub fn reply_address(mut self, include: bool) -> Self {
        self.reply_address = include;
        self
    }

    /// Whether [`Wallet::pay`](paxpay_sdk::Wallet::pay) may make it in one wide transfer with other
    /// such payments that wait for the same open wallet. Up to eight then take one proof.
    ///
    /// They then have one transfer's id, from which their payees can tell that one payer paid them
    /// all. And a call that is dropped while it waits may still be paid.
    #[must_use]
    pub fn share_proof(mut self, allow: bool) -> Self {
        self.share_proof = allow;
        self
    }

    /// The payee and the amount in minor units, if the payment makes sense on `network`.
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

    /// What tells it from another row with its address and amount: its key, or else its memo.
    pub fn name(&self) -> &str {
        self.key.as_ref().unwrap_or(&self.memo)
    }

    /// How errors name row `index` of a payout.
    pub fn place(&self, index: usize) -> String {
        self.line.map_or_else(
            || format!("row {}", index + 1),
            |line| format!("line {line}"),
        )
    }
}

/// How the rows of a sheet are paid or minted. A run's name, as an `Option<&str>`, converts into this.
///
/// A run pays each of its rows once, however often it is started. The default is the run with no name.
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

    /// Whether to go on though rows that the run has paid have left the sheet. An edited row is then paid again.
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
    /// The row's own key, or one made of its contents, so that editing other rows never repeats
    /// it.
    pub key: String,
}

/// The key of a row that has none of its own. `repeat` counts the equal rows above it.
pub fn content_key(to: Address, units: u64, repeat: usize, memo: &str) -> String {
    format!("\0row {to} {units} {repeat} {memo}")
}

/// Whether a key of an unnamed run was made so.
pub fn is_content_key(key: &str) -> bool {
    key.starts_with("\0row ")
}

/// The idempotency key of a row, which is its own key within the run's name if that has one.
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
    /// Final. The money is the payee's.
    Confirmed,
    /// Journalled, and waiting for a quorum. Any later call finishes it; do not pay again.
    Pending,
    /// It cannot finish as things stand, and cannot be taken back. Its coins stay reserved.
    Held,
    /// It will never happen, and its coins are free.
    Dropped,
}

/// A payment, redemption or mint that has been made or begun.
#[derive(Clone, Serialize)]
pub struct Sent {
    /// The id of the request that carries it.
    pub id: Id,
    /// Where it stands.
    pub status: Status,
    /// Why it is not confirmed.
    pub reason: Option<String>,
    /// The payee; none for a redemption.
    pub to: Option<Address>,
    /// How much.
    pub amount: Amount,
    /// The memo, or where a redemption is to be paid.
    pub memo: String,
    /// Once confirmed, what the payee can take the coin from at once, and offline. It need not be
    /// handed over.
    pub token: Option<String>,
    /// The validators that were down, slow or wrong during this call.
    pub faults: Vec<Fault>,
    /// Whether an earlier call with the same key or reference made it, so that this one paid nothing.
    pub replay: bool,
}
discreet_debug!(Sent, status, faults);

/// One row of a [`Payout`].
#[derive(Clone, Serialize)]
pub struct PayoutRow {
    /// Its line in the file, or its number, counted from 1.
    pub line: u64,
    /// The payee.
    pub address: Address,
    /// How much.
    pub amount: Amount,
    /// The request that carries it, once there is one.
    pub id: Option<Id>,
    /// Where it stands; none, or `unpaid` in JSON, if it has not been begun.
    #[serde(serialize_with = "status_or_unpaid")]
    pub status: Option<Status>,
    /// Whether an earlier run had begun it, so that this one did not pay it again.
    pub earlier: bool,
    /// Its memo, as it was read.
    pub memo: String,
    /// Its own key, if it has one.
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
    /// How many proofs those take, merges of coins included.
    pub proofs: usize,
    /// Each row, in the order given.
    pub rows: Vec<PayoutRow>,
    /// Why the run stopped before its last row. Running it again pays only what is missing.
    pub stopped: Option<String>,
}
