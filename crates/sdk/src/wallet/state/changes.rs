//! The changes that touch several records at once. Each runs inside its caller's transaction.

use paxpay_client::{ErrorKind, Result, Signatures};
use paxpay_common::{InvoiceMark, Stamps, Status, unix_time};
use paxpay_protocol::{
    Bytes, CheckedNetwork, Coin, Draft, Funding, Id, NewCoin, Note, PlannedPayment, Rho, Signed,
    digest,
};
use paxpay_vault::Transaction;

use super::handle::Wallet;
use super::records::{Credit, KeyUse, OwnedAccount, OwnedCoin, Slot};
use super::transfer::{Confirmation, Event, Intent, OPEN, State, Transfer};
use crate::wallet::coins::index::put_coin;
use crate::wallet::escrow::contracts::{book_contract, settle, settled_by};
use crate::wallet::invoices::matching::{match_refunds, match_to_invoice};
use crate::wallet::ledger::history_index::{Line, add_line};
use crate::wallet::ledger::redemptions::keep_notice;
use crate::wallet::ledger::statement_index::{post_transfer, put_credit};

pub(crate) fn transfer(store: &Transaction, id: &Id) -> Result<Transfer> {
    let missing = || ErrorKind::NotFound.because("this wallet made no transfer with that id");
    store.get(id)?.ok_or_else(missing)
}

/// The transfer and the slot of the payment that was made with this key, unless it was dropped.
pub(crate) fn payment_with_key(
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
pub(crate) fn key_uses(transfer: &Transfer) -> impl Iterator<Item = KeyUse> {
    let slots = (0..).zip(transfer.payments());
    slots.filter_map(|(output, payment)| {
        Some(KeyUse {
            hash: payment.key?,
            slot: (transfer.id, output),
        })
    })
}

/// A stand-in idempotency key for the invoice that a payment is for, so that a wallet pays the
/// invoice only once.
pub(crate) fn invoice_key(payment: &PlannedPayment) -> Option<Bytes<32>> {
    let mark = InvoiceMark::of(&payment.memo)
        .filter(|mark| !mark.is_further && !payment.is_redemption())?;
    Some(digest("paid invoice", &(payment.to, mark.id)))
}

/// A transfer's idempotency keys, and those that stand for the invoices which it pays.
fn all_key_uses(transfer: &Transfer) -> impl Iterator<Item = KeyUse> {
    let use_of = |(output, payment)| {
        Some(KeyUse {
            hash: invoice_key(payment)?,
            slot: (transfer.id, output),
        })
    };
    key_uses(transfer).chain((0..).zip(transfer.payments()).filter_map(use_of))
}

/// Ranks a transfer by how far it has come. If two copies of a wallet have used one idempotency
/// key, the key names the transfer with the higher rank.
fn progress_of(transfer: &Transfer) -> u8 {
    match transfer.state() {
        State::Dropped(_) => 0,
        State::Unsent => 1,
        State::Sent | State::Held(_) => 2,
        State::Confirmed(_) | State::Posted(_) => 3,
    }
}

/// Stores the transfer with its lines of the history, and its keys.
pub(crate) fn put_with_keys(store: &Transaction, transfer: &Transfer) -> Result<()> {
    store.put(transfer)?;
    post_transfer(store, transfer)?;
    match_refunds(store, transfer)?;
    for (output, _) in (0..).zip(transfer.payments()) {
        add_line(store, Line::Sent((transfer.id, output)))?;
    }
    put_keys(store, transfer)
}

/// Points the transfer's idempotency keys at it, except those that name a transfer which has come
/// at least as far.
pub(crate) fn put_keys(store: &Transaction, transfer: &Transfer) -> Result<()> {
    for key in all_key_uses(transfer) {
        let holder = payment_with_key(store, &key.hash)?;
        if holder.map_or(0, |(holder, _)| progress_of(&holder)) < progress_of(transfer) {
            store.put(&key)?;
        }
    }
    Ok(())
}

/// Where a payment was learned of.
pub(crate) enum Source {
    Token,
    Logs(Stamps),
}

/// Credits a validly signed coin once, and says whether it was new.
pub(crate) fn credit(
    store: &Transaction,
    file: &CheckedNetwork,
    slot: Slot,
    note: Note,
    signed: Signed<Coin>,
    source: Source,
) -> Result<bool> {
    let in_logs = matches!(source, Source::Logs(_));
    let signature = signed.signature()?.rerandomize(&mut rand::thread_rng());
    let fresh = OwnedCoin {
        signed: Signed::new(signed.coin, &signature),
        spent: false,
        recoverable: false,
    };
    let mut coin = store.get(&signed.coin.rho)?.unwrap_or(fresh);
    coin.recoverable |= in_logs;
    put_coin(store, &coin)?;
    add_line(store, Line::Received(slot))?;

    let known = store.get::<Credit>(&slot)?;
    let is_new = known.is_none();
    let mut credit = known.unwrap_or(Credit {
        slot,
        note,
        first_seen: unix_time(),
        stamps: Stamps::default(),
        in_logs,
    });
    credit.in_logs |= in_logs;
    if let Source::Logs(stamps) = source {
        credit.stamps = stamps;
    }
    put_credit(store, file, &credit)?;
    if is_new {
        match_to_invoice(store, &credit)?;
        keep_notice(store, &credit.note)?;
    }
    Ok(is_new)
}

fn mark_inputs_spent(store: &Transaction, transfer: &Transfer) -> Result<()> {
    let Some(plan) = transfer.plan() else {
        return Ok(());
    };
    for &signed in &plan.inputs {
        put_coin(
            store,
            &OwnedCoin {
                signed,
                spent: true,
                recoverable: true,
            },
        )?;
    }
    match plan.compliance {
        Some(signed) => store.put(&OwnedAccount {
            signed,
            spent: true,
        }),
        None => Ok(()),
    }
}

/// Stores a transfer's change and its next compliance coin, unless they are known. During a restore
/// they may be known already, and even spent.
fn keep_outputs(store: &Transaction, draft: &Draft, signatures: &Signatures) -> Result<()> {
    for (coin, signature) in draft.coins.iter().zip(&signatures.outputs) {
        let fresh = || signature.rerandomize(&mut rand::thread_rng());
        match *coin {
            NewCoin::Escrow(_) => {}
            NewCoin::Money(coin) if !coin.is_change || coin.value == 0 => {}
            NewCoin::Money(coin) if store.get::<OwnedCoin>(&coin.rho)?.is_some() => {}
            NewCoin::Money(coin) => {
                let signed = Signed::new(coin, &fresh());
                put_coin(
                    store,
                    &OwnedCoin {
                        signed,
                        spent: false,
                        recoverable: true,
                    },
                )?;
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

/// Stores the contract that a final request funds, or credits the coin that the request claims.
fn keep_escrow(
    store: &Transaction,
    wallet: &Wallet,
    transfer: &Transfer,
    draft: &Draft,
    signatures: &Signatures,
) -> Result<()> {
    let (Some(note), Some(signature)) = (draft.notes.first(), signatures.outputs.first()) else {
        return Ok(());
    };
    if let Some(contract) = transfer.contract() {
        let funding = Funding {
            id: transfer.id,
            rho: note.rho,
            signature: Bytes(signature.to_bytes()),
        };
        return book_contract(store, wallet, contract, funding);
    }
    let Intent::Claim(plan) = &transfer.intent else {
        return Ok(());
    };
    let slot = (transfer.id, 0);
    let signed = Signed::new(note.coin(wallet.viewer().apk()), signature);
    if store.get::<Credit>(&slot)?.is_none() {
        credit(
            store,
            wallet.network().file(),
            slot,
            note.clone(),
            signed,
            Source::Logs(Stamps::default()),
        )?;
    }
    settle(store, plan.verdict.contract, transfer.id)
}

/// Records a final request: its inputs are spent, and its change and compliance coin belong to the
/// wallet. If at least `enough_answers` validators have answered, the certificate need not be
/// posted.
pub(crate) fn confirm(
    store: &Transaction,
    wallet: &Wallet,
    transfer: &mut Transfer,
    draft: &Draft,
    signatures: Signatures,
    enough_answers: usize,
) -> Result<()> {
    mark_inputs_spent(store, transfer)?;
    keep_outputs(store, draft, &signatures)?;
    keep_escrow(store, wallet, transfer, draft, &signatures)?;
    transfer.apply(Event::Confirm(Confirmation {
        signatures: signatures
            .outputs
            .iter()
            .map(|signature| Bytes(signature.to_bytes()))
            .collect(),
        certificate: signatures.certificate,
    }))?;
    if transfer.answers.count_in(wallet.network().file().era()) >= enough_answers {
        transfer.apply(Event::Post)?;
    }
    put_with_keys(store, transfer)
}

/// The ids of the open transfers that spend a coin of this one.
pub(crate) fn open_rivals(store: &Transaction, transfer: &Transfer) -> Result<Vec<Id>> {
    let open = store.all::<Transfer>(OPEN)?.into_iter();
    Ok(open
        .filter(|other| other.is_rival_of(transfer))
        .map(|rival| rival.id)
        .collect())
}

/// Whether a final transfer has spent the coin, or the compliance coin, with this `rho`.
pub(crate) fn is_spent(store: &Transaction, rho: Rho) -> Result<bool> {
    Ok(store.get::<OwnedCoin>(&rho)?.is_some_and(|coin| coin.spent)
        || store
            .get::<OwnedAccount>(&rho)?
            .is_some_and(|coin| coin.spent))
}

/// Whether `transfer` must be given up because a final transfer has spent one of its coins or, for
/// a claim, because the other party's claim is final. An unsent transfer also yields to any
/// transfer of another copy of the wallet that has one of its coins or idempotency keys.
pub(crate) fn is_superseded(store: &Transaction, transfer: &Transfer) -> Result<bool> {
    if let Intent::Claim(plan) = &transfer.intent {
        let final_claim = settled_by(store, plan.verdict.contract)?;
        return Ok(final_claim.is_some_and(|claim| claim != transfer.id));
    }
    for rho in transfer.spent_rhos() {
        if is_spent(store, rho)? {
            return Ok(true);
        }
    }
    if !transfer.is_unsent() {
        return Ok(false);
    }
    for key in all_key_uses(transfer) {
        if payment_with_key(store, &key.hash)?.is_some_and(|(other, _)| other.id != transfer.id) {
            return Ok(true);
        }
    }
    Ok(!open_rivals(store, transfer)?.is_empty())
}
