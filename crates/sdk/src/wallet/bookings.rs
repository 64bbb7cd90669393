//! The changes that touch several records at once. Each runs inside its caller's transaction.

use paxpay_client::internal::Signatures;
use paxpay_protocol::live::{Coin, Draft, NewCoin, Note, Signed};
use paxpay_protocol::{Bytes, Id};

use super::machine::{Confirmation, Event, State, Transfer};
use super::records::{Credit, KeyUse, OwnedAccount, OwnedCoin, Promise, Slot};
use crate::clock::unix_time;
use crate::vault::Transaction;
use crate::{ErrorKind, Result, Status};

pub(super) fn transfer(store: &Transaction, id: &Id) -> Result<Transfer> {
    let missing = || ErrorKind::NotFound.because("this wallet made no transfer with that id");
    store.get(id)?.ok_or_else(missing)
}

/// The transfer and the slot of the payment that was made with this key, unless it was dropped.
pub(super) fn payment_with_key(
    store: &Transaction,
    hash: &Bytes<32>,
) -> Result<Option<(Transfer, u8)>> {
    let Some(KeyUse {
        slot: (id, output), ..
    }) = store.get(hash)?
    else {
        return Ok(None);
    };
    let transfer = transfer(store, &id)?;
    Ok((transfer.status() != Status::Dropped).then_some((transfer, output)))
}

/// The idempotency keys of a transfer's payments.
pub(super) fn key_uses(transfer: &Transfer) -> impl Iterator<Item = KeyUse> {
    let slots = (0..).zip(transfer.payments());
    slots.filter_map(|(output, payment)| {
        Some(KeyUse {
            hash: payment.key?,
            slot: (transfer.id, output),
        })
    })
}

/// Two copies of a wallet may use one key. The key then names the transfer that has come further.
fn progress_of(transfer: &Transfer) -> u8 {
    match transfer.state() {
        State::Dropped(_) => 0,
        State::Unsent => 1,
        State::Sent | State::Held(_) => 2,
        State::Confirmed(_) | State::Posted(_) => 3,
    }
}

/// Stores the transfer, and points its idempotency keys at it unless one that is as far has them.
pub(super) fn put_with_keys(store: &Transaction, transfer: &Transfer) -> Result<()> {
    store.put(transfer)?;
    for key in key_uses(transfer) {
        let holder = payment_with_key(store, &key.hash)?;
        if holder.map_or(0, |(holder, _)| progress_of(&holder)) < progress_of(transfer) {
            store.put(&key)?;
        }
    }
    Ok(())
}

/// Credits a validly signed coin once, and says whether it was new.
pub(super) fn credit(
    store: &Transaction,
    slot: Slot,
    note: Note,
    signed: Signed<Coin>,
    in_logs: bool,
) -> Result<bool> {
    let signature = signed.signature()?.rerandomize(&mut rand::thread_rng());
    let fresh = OwnedCoin {
        signed: Signed::new(signed.coin, &signature),
        spent: false,
        recoverable: false,
    };
    let mut coin = store.get(&signed.coin.rho)?.unwrap_or(fresh);
    coin.recoverable |= in_logs;
    store.put(&coin)?;

    let known = store.get::<Credit>(&slot)?;
    let is_new = known.is_none();
    let seen_after = match store.get::<Promise>(&slot)? {
        Some(_) => store.place_of::<Promise>(&slot)?,
        None => store.last_place()?,
    };
    let mut credit = known.unwrap_or(Credit {
        slot,
        note,
        time: unix_time(),
        seen_after,
        in_logs,
    });
    credit.in_logs |= in_logs;
    store.put(&credit)?;
    Ok(is_new)
}

fn mark_inputs_spent(store: &Transaction, transfer: &Transfer) -> Result<()> {
    let Some(plan) = transfer.plan() else {
        return Ok(());
    };
    for &signed in &plan.inputs {
        store.put(&OwnedCoin {
            signed,
            spent: true,
            recoverable: true,
        })?;
    }
    match plan.compliance {
        Some(signed) => store.put(&OwnedAccount {
            signed,
            spent: true,
        }),
        None => Ok(()),
    }
}

/// Stores the change and the next compliance coin. In a restore they may be known, and spent, by
/// now.
fn keep_outputs(store: &Transaction, draft: &Draft, signatures: &Signatures) -> Result<()> {
    for (coin, signature) in draft.coins.iter().zip(&signatures.outputs) {
        let fresh = || signature.rerandomize(&mut rand::thread_rng());
        match *coin {
            NewCoin::Money(coin) if !coin.is_change || coin.value == 0 => {}
            NewCoin::Money(coin) => {
                let signed = Signed::new(coin, &fresh());
                store.put_new(&OwnedCoin {
                    signed,
                    spent: false,
                    recoverable: true,
                })?;
            }
            NewCoin::Compliance(coin) => {
                let signed = Signed::new(coin, &fresh());
                store.put_new(&OwnedAccount {
                    signed,
                    spent: false,
                })?;
            }
        }
    }
    Ok(())
}

/// Records a final request: its inputs are spent, and its change and compliance coin are ours. If
/// it has `enough_answers`, its certificate need not be posted.
pub(super) fn confirm(
    store: &Transaction,
    transfer: &mut Transfer,
    draft: &Draft,
    signatures: Signatures,
    enough_answers: usize,
) -> Result<()> {
    mark_inputs_spent(store, transfer)?;
    keep_outputs(store, draft, &signatures)?;
    transfer.apply(Event::Confirm(Confirmation {
        signatures: signatures
            .outputs
            .iter()
            .map(|signature| Bytes(signature.to_bytes()))
            .collect(),
        certificate: signatures.certificate,
    }))?;
    if transfer.answers.count() >= enough_answers {
        transfer.apply(Event::Post)?;
    }
    put_with_keys(store, transfer)
}
