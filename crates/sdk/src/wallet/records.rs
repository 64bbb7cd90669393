//! What a wallet stores. Facts may arrive in any order, as they do in a restore, so nothing here is
//! ever unspent or unconfirmed again.

use std::collections::{HashMap, HashSet};

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::attestation::Attestation;
use paxpay_protocol::certificate::Certificate;
use paxpay_protocol::coin::{Coin, ComplianceCoin, Signed};
use paxpay_protocol::keys::{SpendingKey, ViewingKey};
use paxpay_protocol::note::Note;
use paxpay_protocol::plan::{PlannedPayment, TransferPlan};
use paxpay_protocol::policy::CheckedPolicy;
use paxpay_protocol::request::Request;
use paxpay_protocol::{Bytes, Element};
use zeroize::Zeroize;

use crate::network::Answers;
use crate::vault::{Transaction, record};
use crate::{ErrorKind, Id, Result, Status};

/// The states of coins and compliance coins.
const UNSPENT: u8 = 0;
/// The states of transfers: pending or held; confirmed, with or without its certificate posted;
/// dropped.
pub(super) const OPEN: u8 = 0;
pub(super) const UNPOSTED: u8 = 1;
pub(super) const SETTLED: u8 = 2;
pub(super) const DROPPED: u8 = 3;

/// How the reason begins when a transfer is held by a rival's locks. Stored wallets have these
/// words.
pub(super) const HELD_BY_RIVAL: &str = "a rival transfer";

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Identity {
    pub(super) network_file: String,
    /// Where proving keys were to be found when the wallet was made.
    pub(super) key_folders: Vec<String>,
    pub(super) viewing: ViewingKey,
    /// The key and its phrase; none in a watch-only wallet.
    pub(super) spending: Option<(SpendingKey, String)>,
}
record!(Identity, "identity", |_| -> () {});

impl Drop for Identity {
    fn drop(&mut self) {
        self.spending
            .iter_mut()
            .for_each(|(_, phrase)| phrase.zeroize());
    }
}

/// A later network file than the one that the wallet was made with.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct LaterNetwork {
    pub(super) version: u64,
    pub(super) text: String,
}

record!(LaterNetwork, "later network", |_| -> () {});

/// How many syncs in a row have left some validator's log unread.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct UnreadLogs(pub(super) u32);

record!(UnreadLogs, "unread logs", |_| -> () {});

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct KnownPolicy(pub(super) CheckedPolicy);
record!(KnownPolicy, "policy", |_| -> () {});

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct OwnedCoin {
    pub(super) signed: Signed<Coin>,
    pub(super) spent: bool,
    /// False while it is known only from a token, so that a restore might miss it.
    pub(super) recoverable: bool,
}
record!(
    OwnedCoin,
    "coin",
    |this| -> Element { this.signed.coin.rho },
    u8::from(this.spent)
);

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct OwnedAccount {
    pub(super) signed: Signed<ComplianceCoin>,
    pub(super) spent: bool,
}
record!(
    OwnedAccount,
    "compliance coin",
    |this| -> Element { this.signed.coin.rho },
    u8::from(this.spent)
);

/// A request's id and the number of one of its outputs.
pub(super) type Slot = (Id, u8);

/// A note that opens its blinded coin, but lacks a quorum of shares.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Promise {
    pub(super) slot: Slot,
    pub(super) note: Note,
    pub(super) answers: Answers,
}
record!(Promise, "promise", |this| -> Slot { this.slot });

/// A payment that has been credited.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Receipt {
    pub(super) slot: Slot,
    pub(super) note: Note,
    pub(super) time: u64,
    /// The vault's last place when it was first seen, which orders the history.
    pub(super) seen_after: u64,
    pub(super) in_logs: bool,
}
record!(Receipt, "receipt", |this| -> Slot { this.slot });

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct KeyUse {
    pub(super) hash: Bytes<32>,
    pub(super) slot: Slot,
}
record!(KeyUse, "idempotency key", |this| -> Bytes<32> { this.hash });

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(super) enum Intent {
    Register(Box<Attestation>),
    Transfer(Box<TransferPlan>),
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(super) enum Stage {
    /// Journalled, and never sent from this wallet.
    Unsent,
    /// Some validator may have locked it.
    Sent,
    Held(String),
    Dropped(String),
    Confirmed {
        /// By output, not re-randomised.
        signatures: Vec<Bytes<96>>,
        certificate: Certificate,
        /// Whether every validator has accepted it, or a quorum has logged the certificate.
        posted: bool,
    },
}

impl Stage {
    /// Whether the transfer and a rival have split the validators, so that neither can finish.
    pub(super) fn is_locked(&self) -> bool {
        matches!(self, Self::Held(reason) if reason.starts_with(HELD_BY_RIVAL))
    }
}

/// One request of this wallet's, from its journalling on. `machine.rs` moves it along.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(super) struct Transfer {
    pub(super) id: Id,
    pub(super) intent: Intent,
    /// With its latest proof.
    pub(super) request: Request,
    pub(super) stage: Stage,
    pub(super) answers: Answers,
    /// False if it was found in a log; it is then not proved again until the owner says so.
    pub(super) consented: bool,
}
record!(
    Transfer,
    "transfer",
    |this| -> Id { this.id },
    match this.stage {
        Stage::Unsent | Stage::Sent | Stage::Held(_) => OPEN,
        Stage::Confirmed { posted: false, .. } => UNPOSTED,
        Stage::Confirmed { posted: true, .. } => SETTLED,
        Stage::Dropped(_) => DROPPED,
    }
);

impl Transfer {
    pub(super) fn status(&self) -> Status {
        match self.stage {
            Stage::Unsent | Stage::Sent => Status::Pending,
            Stage::Held(_) => Status::Held,
            Stage::Dropped(_) => Status::Dropped,
            Stage::Confirmed { .. } => Status::Confirmed,
        }
    }

    pub(super) fn reason(&self) -> Option<String> {
        match &self.stage {
            Stage::Unsent | Stage::Sent => Some(
                "no quorum of validators has accepted it yet; any later call will finish it".into(),
            ),
            Stage::Held(reason) | Stage::Dropped(reason) => Some(reason.clone()),
            Stage::Confirmed { .. } => None,
        }
    }

    pub(super) fn plan(&self) -> Option<&TransferPlan> {
        match &self.intent {
            Intent::Transfer(plan) => Some(plan),
            Intent::Register(_) => None,
        }
    }

    pub(super) fn payments(&self) -> &[PlannedPayment] {
        self.plan().map_or(&[], |plan| &plan.payments)
    }

    pub(super) fn spent_rhos(&self) -> impl Iterator<Item = Element> {
        self.plan().into_iter().flat_map(TransferPlan::spent_rhos)
    }

    pub(super) fn key_uses(&self) -> impl Iterator<Item = KeyUse> {
        (0..).zip(self.payments()).filter_map(|(output, payment)| {
            Some(KeyUse {
                hash: payment.key?,
                slot: (self.id, output),
            })
        })
    }
}

pub(super) fn transfer(store: &Transaction, id: &Id) -> Result<Transfer> {
    store
        .get(id)?
        .ok_or_else(|| ErrorKind::NotFound.because("this wallet made no transfer with that id"))
}

/// The payment that was made with this key, unless it was dropped.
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
    Ok(Some((transfer(store, &id)?, output))
        .filter(|(transfer, _)| transfer.status() != Status::Dropped))
}

/// What the wallet has, and what of it is taken.
pub(super) struct Holdings {
    /// Unspent, and touched by no open transfer.
    pub(super) coins: Vec<OwnedCoin>,
    /// The unspent compliance coin of the latest generation.
    pub(super) account: Option<Signed<ComplianceCoin>>,
    pub(super) open: Vec<Transfer>,
}

impl Holdings {
    pub(super) fn read(store: &Transaction) -> Result<Self> {
        let open: Vec<Transfer> = store.all(OPEN)?;
        let reserved: HashSet<_> = open.iter().flat_map(Transfer::spent_rhos).collect();
        let mut coins: Vec<OwnedCoin> = store.all(UNSPENT)?;
        coins.retain(|coin| !reserved.contains(&coin.signed.coin.rho));
        let accounts = store
            .all::<OwnedAccount>(UNSPENT)?
            .into_iter()
            .map(|account| account.signed);
        Ok(Self {
            coins,
            account: accounts.max_by_key(|account| account.coin.generation),
            open,
        })
    }

    pub(super) fn values(&self) -> Vec<u64> {
        self.coins
            .iter()
            .map(|coin| coin.signed.coin.value)
            .collect()
    }

    /// What the coins are worth that only locked transfers spend. While any other open transfer
    /// spends a coin, that one may still finish.
    pub(super) fn locked(&self) -> u128 {
        self.reserved_by(|_| true) - self.reserved_by(|transfer| !transfer.stage.is_locked())
    }

    /// What the coins of the chosen open transfers are worth. Rivals share coins, and each counts
    /// once.
    pub(super) fn reserved_by(&self, chosen: impl Fn(&&Transfer) -> bool) -> u128 {
        let inputs = self
            .open
            .iter()
            .filter(chosen)
            .filter_map(Transfer::plan)
            .flat_map(|plan| &plan.inputs);
        let by_rho: HashMap<_, _> = inputs
            .map(|input| (input.coin.rho, u128::from(input.coin.value)))
            .collect();
        by_rho.values().sum()
    }

    pub(super) fn available(&self) -> u128 {
        self.values().into_iter().map(u128::from).sum()
    }
}
