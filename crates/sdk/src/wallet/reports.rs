//! What a wallet can say without the network: its balance, its limits, and its transfers.

use paxpay_protocol::armor::Armored;
use paxpay_protocol::draft::Draft;
use paxpay_protocol::plan::Destination;
use paxpay_protocol::voucher::Voucher;
use paxpay_protocol::waiver::WaiverRequest;
use serde::Serialize;

use super::Wallet;
use super::records::{self, Holdings, Promise, Receipt, Stage, Transfer};
use super::rules::limits_of;
use crate::error::invalid;
use crate::payment::discreet_debug;
use crate::{Amount, ErrorKind, Fault, Id, Result, Sent, Status};

const LOCKED_ACCOUNT: &str = "the account is locked: two copies of this wallet spent at once, and \
                              split the validators. If a sync with all of them up does not end \
                              that, ask the regulator for the next generation";

/// A wallet's money, as of its last sync.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Balance {
    /// What can be spent now.
    pub available: Amount,
    /// What may become available: payments that lack a quorum, and the change of open transfers.
    pub pending: Amount,
    /// What open transfers are paying to others.
    pub outgoing: Amount,
    /// What two copies of this wallet have tried to spend at once, splitting the validators. It
    /// comes free only if the validators that have signed neither transfer give one of them a
    /// quorum.
    pub locked: Amount,
    /// The part of `available` that is known only from tokens, and that a restore might miss.
    pub unrecoverable: Amount,
    /// How many coins make up `available`.
    pub coins: usize,
}

/// What the policy lets an account send, as of the last sync.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Allowance {
    /// The policy's epoch.
    pub epoch: u64,
    /// The account's tier.
    pub tier: u8,
    /// The account's generation.
    pub generation: u32,
    /// The most that one transfer may send.
    pub per_transfer: Amount,
    /// The most that it may ever send.
    pub lifetime: Amount,
    /// What it has sent.
    pub sent: Amount,
    /// What is left of the lifetime limit.
    pub remaining: Amount,
    /// As in [`Balance::locked`].
    pub locked: Amount,
    /// Why it may send nothing at all, if it is sanctioned, retired or locked.
    pub blocked: Option<String>,
}

/// One request of the wallet's.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct TransferReport {
    /// Its id.
    pub id: Id,
    /// Where it stands.
    pub status: Status,
    /// Why it is not confirmed.
    pub reason: Option<String>,
    /// What it pays or redeems. A merge, a checkpoint and a registration have none.
    pub payments: Vec<Sent>,
}
discreet_debug!(TransferReport, status);

fn voucher(transfer: &Transfer, draft: &Draft, output: u8) -> Result<Option<Voucher>> {
    let payment = transfer
        .payments()
        .get(usize::from(output))
        .ok_or_else(|| invalid("that transfer has no such payment"))?;
    let (
        Destination::Wallet(payee),
        Stage::Confirmed {
            signatures,
            certificate,
            ..
        },
    ) = (payment.to, &transfer.stage)
    else {
        return Ok(None);
    };
    Ok(Some(Voucher::new(
        draft,
        output,
        payee,
        signatures[usize::from(output)],
        certificate.clone(),
    )?))
}

impl Wallet {
    /// The balance. This reads only the wallet's own file; [`Wallet::sync`] first, for news.
    pub fn balance(&self) -> Result<Balance> {
        let (holdings, promised) = self.vault().read(|store| {
            let mut promised = 0;
            for Promise { slot, note, .. } in store.all(0)? {
                promised += store
                    .get::<Receipt>(&slot)?
                    .map_or(u128::from(note.value), |_| 0);
            }
            Ok((Holdings::read(store)?, promised))
        })?;
        let may_finish = |transfer: &&Transfer| !transfer.stage.is_locked();
        let reserved = holdings.reserved_by(may_finish);
        let sending = holdings
            .open
            .iter()
            .filter(may_finish)
            .filter_map(Transfer::plan)
            .map(|plan| plan.sent());
        // Rival transfers reserve the same coins, and at most one of them will pay.
        let outgoing = reserved.min(sending.sum());
        let from_tokens = holdings
            .coins
            .iter()
            .filter(|coin| !coin.recoverable)
            .map(|coin| u128::from(coin.signed.coin.value));
        let pending = promised + reserved - outgoing;
        let units = [
            holdings.available(),
            pending,
            outgoing,
            holdings.locked(),
            from_tokens.sum(),
        ];
        let [available, pending, outgoing, locked, unrecoverable] =
            units.map(|units| self.network().amount(units));
        Ok(Balance {
            available,
            pending,
            outgoing,
            locked,
            unrecoverable,
            coins: holdings.coins.len(),
        })
    }

    /// The account's limits, and what is left of them.
    pub fn allowance(&self) -> Result<Allowance> {
        self.network().expect_regulated()?;
        let holdings = self.vault().read(Holdings::read)?;
        let account = holdings
            .account
            .ok_or_else(|| ErrorKind::NotRegistered.because("this wallet is not registered"))?
            .coin;
        let policy = self.known_policy()?;
        let limits = limits_of(Some(&account), &policy);
        let units = [
            limits.per_transfer,
            limits.lifetime,
            account.total,
            limits.lifetime.saturating_sub(account.total),
        ];
        let [per_transfer, lifetime, sent, remaining] =
            units.map(|units| self.network().amount(units));
        let blocked = self
            .check_sender(Some(&account), 1, &policy)
            .err()
            .filter(|error| error.kind() != ErrorKind::OverLimit);
        let locks_account = |transfer: &Transfer| {
            transfer.stage.is_locked() && transfer.spent_rhos().any(|rho| rho == account.rho)
        };
        let locked = holdings
            .open
            .iter()
            .any(locks_account)
            .then(|| LOCKED_ACCOUNT.into());
        let blocked = blocked.map(|error| error.to_string()).or(locked);
        Ok(Allowance {
            epoch: policy.header.terms.epoch,
            locked: self.network().amount(holdings.locked()),
            tier: account.tier,
            generation: account.generation,
            per_transfer,
            lifetime,
            sent,
            remaining,
            blocked,
        })
    }

    pub(super) fn report(&self, transfer: &Transfer) -> Result<TransferReport> {
        let (network, draft) = (
            self.network(),
            self.redraft(&transfer.intent, &transfer.request.body)?,
        );
        let (id, status, reason, mut payments) = (
            transfer.id,
            transfer.status(),
            transfer.reason(),
            Vec::new(),
        );
        for (output, payment) in (0..).zip(transfer.payments()) {
            let token = voucher(transfer, &draft, output)?
                .map(|voucher| voucher.to_token(network.id()))
                .transpose()?;
            payments.push(Sent {
                id,
                status,
                reason: reason.clone(),
                to: self.recipient(payment),
                amount: network.amount(payment.amount),
                memo: payment.memo.clone(),
                token: token.map(|token| token.to_text(network.id())),
                faults: Vec::new(),
            });
        }
        Ok(TransferReport {
            id,
            status,
            reason,
            payments,
        })
    }

    pub(super) fn sent(&self, transfer: &Transfer, output: u8, faults: Vec<Fault>) -> Result<Sent> {
        Ok(Sent {
            faults,
            ..self.report(transfer)?.payments.swap_remove(output.into())
        })
    }

    fn stored(&self, id: Id) -> Result<(Transfer, Draft)> {
        let transfer = self.vault().read(|store| records::transfer(store, &id))?;
        self.redraft(&transfer.intent, &transfer.request.body)
            .map(|draft| (transfer, draft))
    }

    /// Where a transfer stands, as of the last sync, with its tokens.
    pub fn status(&self, id: Id) -> Result<TransferReport> {
        self.report(&self.vault().read(|store| records::transfer(store, &id))?)
    }

    /// What shows anyone that payment number `output` of a transfer was made: the payee, the
    /// amount, the memo and any reply address. The payee can also claim the coin from it.
    pub fn proof_of_payment(&self, id: Id, output: u8) -> Result<String> {
        let (transfer, draft) = self.stored(id)?;
        let voucher = voucher(&transfer, &draft, output)?
            .ok_or_else(|| invalid("only a confirmed payment to a wallet has a proof"))?;
        Ok(voucher.to_text(self.network().id()))
    }

    /// What the regulator needs to waive a held transfer. It shows the sender, every recipient and
    /// amount, the change, and the account's total.
    pub fn waiver_request(&self, id: Id) -> Result<String> {
        self.network().expect_regulated()?;
        let (transfer, draft) = self.stored(id)?;
        if transfer.status() != Status::Held {
            return Err(invalid(format!(
                "that transfer is {}, and only a held one needs a waiver",
                transfer.status()
            )));
        }
        Ok(WaiverRequest::new(&draft).to_text(self.network().id()))
    }
}
