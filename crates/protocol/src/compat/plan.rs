//! A transfer as its sender decided it. The whole request follows from the plan and the keys.

use borsh::{BorshDeserialize, BorshSerialize};

use super::address::Payee;
use super::coin::{Coin, ComplianceCoin, Entry, Signed};
use super::convert::{Released, recast, twins};
use super::draft::Draft;
use super::list::ListTree;
use super::policy::PolicyTerms;
use super::relation::Witness;
use super::request::{Body, Shape};
pub use crate::live::checkpoint_context;
use crate::live::{self, FirstRelation, SpendingKey, ViewingKey};
use crate::{Bytes, Element, Error, Id, Secret};

/// Where an amount goes.
#[derive(Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Destination {
    /// To a wallet.
    Wallet(Payee),
    /// Back to the issuer, who has this note key. Only a transfer's first payment may go there.
    Issuer(Bytes<32>),
}

/// One payment or redemption of a transfer.
#[derive(Clone, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct PlannedPayment {
    /// Where it goes.
    pub to: Destination,
    /// In minor units.
    pub amount: u64,
    /// For the payee; in a redemption, where the issuer is to pay.
    pub memo: String,
    /// Whether the note carries the sender's address.
    pub with_reply_address: bool,
    /// The hash of the caller's idempotency key.
    pub key: Option<Bytes<32>>,
}

/// All that is needed to rebuild and prove a transfer.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct TransferPlan {
    /// The source of all of its randomness but the proof's.
    pub secret: Secret,
    /// Its shape.
    pub shape: Shape,
    /// When the sender made it, in Unix seconds. Only the sender ever reads this.
    pub time: u64,
    /// The coins that it spends.
    pub inputs: Vec<Signed<Coin>>,
    /// On a regulated network, the compliance coin that it spends.
    pub compliance: Option<Signed<ComplianceCoin>>,
    /// What it pays.
    pub payments: Vec<PlannedPayment>,
    /// In a checkpoint, the hash of the auditor's challenge.
    pub challenge: Option<Bytes<32>>,
}

twins!(TransferPlan);

impl TransferPlan {
    /// The plan inside `body`, if it was sealed under this [`ViewingKey::self_note_key`]. Anyone
    /// can copy a sealed note into another body, so compare `body` with the plan's own.
    pub fn open(body: &Body, key: &Secret, network: &Id) -> Option<Self> {
        Self::from_live(&live::TransferPlan::open(&body.to_live(), key, network)?).ok()
    }

    /// All that it pays and redeems.
    pub fn sent(&self) -> u128 {
        self.to_live().sent()
    }

    /// The `rho` of everything that it spends.
    pub fn spent_rhos(&self) -> impl Iterator<Item = Element> {
        let rhos: Vec<_> = self.to_live().spent_rhos().collect();
        rhos.into_iter().map(|rho| Element(rho.field()))
    }

    /// What makes its context unguessable.
    pub fn context_salt(&self) -> Bytes<32> {
        self.to_live().context_salt()
    }

    /// The serials that it shows.
    pub fn serials(&self, key: &SpendingKey) -> Vec<Element> {
        recast(&self.to_live().serials(key))
    }

    /// The entries that it adds to the history.
    pub fn entries(&self) -> Vec<Entry> {
        recast(&self.to_live().entries())
    }

    /// The request that the plan stands for, given its serials.
    pub fn draft(
        &self,
        serials: Vec<Element>,
        key: &ViewingKey,
        network: &Id,
    ) -> Result<Draft, Error> {
        let draft = self
            .to_live()
            .draft(&FirstRelation, recast(&serials), key, network);
        Draft::from_live(&draft?)
    }

    /// The witness for this plan's `draft`. A regulated transfer needs its policy and that policy's
    /// tree.
    pub fn witness(
        &self,
        draft: &Draft,
        key: &SpendingKey,
        policy: Option<(&PolicyTerms, &ListTree)>,
    ) -> Result<Witness, Error> {
        let terms = policy.map(|(terms, _)| terms.to_live());
        let policy = terms
            .as_ref()
            .zip(policy.map(|(_, tree)| live::Tree::First(&tree.live)));
        Witness::from_live(&self.to_live().witness(&draft.to_live(), key, policy)?)
    }
}
