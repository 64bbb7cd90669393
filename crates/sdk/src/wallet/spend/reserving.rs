//! Asks the validators for a reservation before a new transfer is sent, so that two copies of a
//! wallet do not send rival transfers and lock their coins.

use std::sync::Arc;

use paxpay_client::{Clearance, ErrorKind, Result, RivalTest};
use paxpay_protocol::{Bytes, Request, TransferPlan, digest};
use paxpay_rpc::Reservation;

use crate::wallet::state::changes::{is_superseded, key_uses};
use crate::wallet::state::{Intent, Transfer, Turn, Wallet};
use crate::wallet::sync::scanner::Scanner;

/// Whether an unsent transfer may be sent now.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    Clear,
    /// Another copy of the wallet has used the transfer's coins or its idempotency key. This wallet
    /// has stored that copy's transfer.
    Taken,
    /// Too few validators answered to tell.
    Unreachable,
}

/// Whether another copy of the wallet could make the same payment unnoticed. On a plain network it
/// could pay with the same idempotency key from other coins, and no lock would show that.
fn may_repeat_a_key(transfer: &Transfer) -> bool {
    let is_plain = transfer
        .plan()
        .is_some_and(|plan| plan.compliance.is_none());
    is_plain && key_uses(transfer).next().is_some()
}

/// The reservation that keeps other copies of the wallet from spending the transfer's coins at the
/// same moment, or the other party to a contract from claiming it. A registration needs none, since every copy would make the same one.
///
/// On a regulated network any two transfers of one account meet at its compliance coin, so that
/// coin is enough. On a plain network it takes every input. Padding gets a key too, or the number
/// of keys would show how many inputs are real.
fn reservation_for(wallet: &Wallet, transfer: &Transfer) -> Option<Reservation> {
    let mut locks = transfer.request.body.action.lock_keys();
    let reserve = |keys, locks| {
        wallet
            .network()
            .committee()
            .reservation(keys, Bytes(rand::random()), locks)
    };
    if let Intent::Claim(plan) = &transfer.intent {
        // Only the two parties know both the contract and its coin.
        let key = digest(
            "claim reservation",
            &(plan.verdict.contract, plan.funding.rho),
        );
        return Some(reserve(vec![key], locks));
    }
    let (plan, secret) = (transfer.plan()?, wallet.viewer().self_note_key());
    let rhos = match plan.compliance {
        Some(account) => {
            // The compliance coin's serial comes after those of the inputs.
            locks.drain(..plan.shape.inputs());
            vec![account.coin.rho]
        }
        None => plan.spent_rhos().collect(),
    };
    let mut keys: Vec<_> = rhos
        .iter()
        .map(|rho| secret.tag("reservation", rho))
        .collect();
    keys.resize_with(locks.len(), || Bytes(rand::random()));
    if may_repeat_a_key(transfer) {
        let hashes = key_uses(transfer).map(|key| key.hash);
        keys.extend(hashes.map(|hash| secret.tag("key reservation", &hash)));
        keys.resize_with(locks.len() + plan.shape.recipients(), || {
            Bytes(rand::random())
        });
    }
    Some(reserve(keys, locks))
}

/// A test of whether a request that a validator shows is a real rival of `transfer`. A validator
/// cannot fake one: only this wallet's copies can seal a plan that it opens, and only a contract's
/// parties can prove a claim.
fn rival_test(wallet: &Wallet, transfer: &Transfer) -> RivalTest {
    let (wallet, transfer) = (wallet.clone(), transfer.clone());
    Arc::new(move |request: &Request| {
        if transfer.is_claim() {
            let id = request.body.id(wallet.network().id());
            return request.body.action == transfer.request.body.action
                && wallet.is_proved(request, &id);
        }
        let key = wallet.viewer().self_note_key();
        let plan = TransferPlan::open(&request.body, &key, wallet.network().id());
        plan.is_some_and(|plan| plan.spent_rhos().any(|rho| transfer.spends(rho)))
    })
}

async fn look_in_logs(wallet: &Wallet, turn: &Turn, transfer: &Transfer) -> Result<Way> {
    let grace = wallet.network().settings().grace();
    let way = match Scanner(wallet).scan(turn, grace).await {
        Err(error) if error.kind() == ErrorKind::Unavailable => Way::Unreachable,
        scanned => scanned.map(|_| Way::Clear)?,
    };
    let transfer = transfer.clone();
    let is_taken = wallet.read(move |store| is_superseded(store, &transfer));
    Ok(if is_taken.await? { Way::Taken } else { way })
}

/// Makes sure that no other copy of the wallet has spent the transfer's coins, or is about to. It
/// reads the logs only if the validators' advice leaves a doubt.
///
/// This comes after the proof, since another copy may have spent in the seconds that it took.
pub(crate) async fn clear_the_way(
    wallet: &Wallet,
    turn: &Turn,
    transfer: &Transfer,
) -> Result<Way> {
    let Some(reservation) = reservation_for(wallet, transfer) else {
        return Ok(Way::Clear);
    };
    let (committee, is_rival) = (wallet.network().committee(), rival_test(wallet, transfer));
    match committee.reserve(&reservation, Some(is_rival)).await? {
        Clearance::Granted if !may_repeat_a_key(transfer) => return Ok(Way::Clear),
        Clearance::Unreachable => return Ok(Way::Unreachable),
        Clearance::Granted | Clearance::Unsure => {}
        Clearance::Locked => {
            let way = look_in_logs(wallet, turn, transfer).await?;
            if way != Way::Clear {
                return Ok(way);
            }
            // The lock may be that of a transfer which can never finish. Another copy may send while
            // this one waits for the reservation, so the logs are read once more.
            committee.reserve(&reservation, None).await?;
        }
    }
    look_in_logs(wallet, turn, transfer).await
}
