//! The funded contracts of a wallet, and what the logs say of their claims. Each function runs inside
//! its caller's transaction.
//!
//! Both parties know a claim's serial beforehand. So a wallet learns that it has lost a contract when
//! a quorum of logs lists that serial under one id, which is not that of its own claim.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::live::{Contract, Draft, Funding, Party};
use paxpay_rpc::live::{Mark, mark_of};

use super::books::Books;
use crate::vault::{Transaction, record};
use crate::{Id, Result};

/// The states by which contracts are selected.
pub(super) const UNSETTLED: u8 = 0;
pub(super) const SETTLED: u8 = 1;
/// A faulty validator can make up contracts and their claims without end.
const MOST_EARLY_CLAIMS: u32 = 4096;

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Funded {
    pub(super) id: Id,
    pub(super) contract: Contract,
    pub(super) funding: Funding,
    /// This wallet's side.
    pub(super) role: Party,
    /// Of its claim's serial.
    pub(super) mark: Mark,
    /// The id that this wallet's claim has, or would have.
    pub(super) own_claim: Id,
    /// Whether this wallet folder has signed a verdict for the other side.
    pub(super) conceded: bool,
    /// The claim that is final.
    pub(super) settled_by: Option<Id>,
}
record!(
    Funded,
    "contract",
    1,
    |this| -> Id { this.id },
    u8::from(this.settled_by.is_some())
);

/// What the logs list under one serial's mark. In a restore that may come before the contract does.
#[derive(BorshSerialize, BorshDeserialize)]
struct Claims {
    mark: Mark,
    contract: Option<Id>,
    /// The latest claim that each validator lists.
    by_validator: BTreeMap<u16, Id>,
}
record!(
    Claims,
    "claims",
    1,
    |this| -> Mark { this.mark },
    u8::from(this.contract.is_some())
);

impl Claims {
    fn read(store: &Transaction, mark: Mark) -> Result<Self> {
        let unknown = Self {
            mark,
            contract: None,
            by_validator: BTreeMap::new(),
        };
        Ok(store.get(&mark)?.unwrap_or(unknown))
    }

    /// Stores them, and settles their contract if a quorum lists one claim. No rival of that claim can
    /// get a quorum any more.
    fn save(&self, store: &Transaction, books: &Books) -> Result<()> {
        store.put(self)?;
        let Some(contract) = self.contract else {
            return store.keep_newest::<Self>(0, MOST_EARLY_CLAIMS);
        };
        let listed = || self.by_validator.values();
        let has_quorum = |id: &&Id| {
            listed().filter(|other| other == id).count() >= books.network().file().quorum()
        };
        listed()
            .find(has_quorum)
            .map_or(Ok(()), |claim| settle(store, contract, *claim))
    }
}

/// Books a contract of this wallet's whose coin is validly signed, unless it is known.
pub(super) fn book_contract(
    store: &Transaction,
    books: &Books,
    contract: Contract,
    funding: Funding,
) -> Result<()> {
    let (network, key) = (books.network().id(), books.viewing_key());
    let id = contract.id(network);
    if store.get::<Funded>(&id)?.is_some() {
        return Ok(());
    }
    let mark = mark_of(contract.coin(funding.rho, network)?.serial());
    store.put(&Funded {
        id,
        contract,
        funding,
        role: if contract.payer == key.apk() {
            Party::Payer
        } else {
            Party::Payee
        },
        mark,
        own_claim: Draft::claim(&contract, funding.rho, key, network)?.id,
        conceded: false,
        settled_by: None,
    })?;
    Claims {
        contract: Some(id),
        ..Claims::read(store, mark)?
    }
    .save(store, books)
}

/// Takes in one validator's word that it has accepted the claim `id`.
pub(super) fn note_claim(
    store: &Transaction,
    books: &Books,
    mark: Mark,
    validator: u16,
    id: Id,
) -> Result<()> {
    let mut claims = Claims::read(store, mark)?;
    claims.by_validator.insert(validator, id);
    claims.save(store, books)
}

pub(super) fn settle(store: &Transaction, contract: Id, claim: Id) -> Result<()> {
    match store.get::<Funded>(&contract)? {
        Some(funded) if funded.settled_by.is_none() => store.put(&Funded {
            settled_by: Some(claim),
            ..funded
        }),
        _ => Ok(()),
    }
}
