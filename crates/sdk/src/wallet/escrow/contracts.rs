//! The funded contracts of a wallet, and what the logs say of their claims. Each function runs inside
//! its caller's transaction.
//!
//! Both parties know a claim's serial beforehand. So a wallet learns that it has lost a contract when
//! a quorum of logs lists that serial under one id, which is not that of its own claim.

use std::collections::{BTreeMap, HashSet};

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::Result;
use paxpay_protocol::{Contract, Draft, Funding, Id, Party, Serial, VerdictKey};
use paxpay_vault::{Ids, Transaction, record};

use crate::wallet::state::{Credit, Wallet};
use crate::wallet::sync::loose_ends::evict;
use crate::wallet::sync::promises::promised_escrows;

/// The states by which contracts are selected.
pub(crate) const UNSETTLED: u8 = 0;
pub(crate) const SETTLED: u8 = 1;
/// The most `Claims` records that are kept for contracts which the wallet does not know. There must
/// be a bound, because a faulty validator can invent claims without end.
const MOST_EARLY_CLAIMS: u32 = 4096;

/// A contract that this wallet is party to, and whose funding transfer is final.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Funded {
    pub(crate) id: Id,
    pub(crate) contract: Contract,
    pub(crate) funding: Funding,
    /// This wallet's side.
    pub(crate) role: Party,
    /// The serial that either party's claim of the contract reveals.
    pub(crate) serial: Serial,
    /// The id that this wallet's claim has, or would have.
    pub(crate) own_claim: Id,
    /// Whether this wallet folder has signed a verdict for the other side.
    pub(crate) conceded: bool,
    /// Whether some honest validator has accepted a claim of the other side's.
    pub(crate) contested: bool,
    /// The id of the claim that has settled the contract, once one is final.
    pub(crate) settled_by: Option<Id>,
}
record!(
    Funded,
    "contract",
    1,
    |this| -> Id { this.id },
    u8::from(this.settled_by.is_some())
);

/// An arbiter whom this wallet's owner trusts, as a seller.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct AcceptedArbiter(pub(crate) VerdictKey);
record!(
    AcceptedArbiter,
    "accepted arbiter",
    1,
    |this| -> VerdictKey { this.0 }
);

/// The claims that the logs list under one serial. In a restore, a claim may be read before its
/// contract.
#[derive(BorshSerialize, BorshDeserialize)]
struct Claims {
    serial: Serial,
    contract: Option<Id>,
    /// The latest claim that each validator lists.
    by_validator: BTreeMap<u16, Id>,
}
record!(
    Claims,
    "claims",
    1,
    |this| -> Serial { this.serial },
    u8::from(this.contract.is_some())
);

impl Claims {
    fn read(store: &Transaction, serial: Serial) -> Result<Self> {
        let unknown = Self {
            serial,
            contract: None,
            by_validator: BTreeMap::new(),
        };
        Ok(store.get(&serial)?.unwrap_or(unknown))
    }

    /// Stores the claims, and updates their contract if they show that it is contested or settled.
    fn save(&self, store: &Transaction, wallet: &Wallet) -> Result<()> {
        store.put(self)?;
        let Some(contract) = self.contract else {
            return evict::<Self>(store, 0, MOST_EARLY_CLAIMS);
        };
        let Some(mut funded) = store
            .get::<Funded>(&contract)?
            .filter(|funded| funded.settled_by.is_none())
        else {
            return Ok(());
        };
        let (file, own_claim) = (wallet.network().file(), funded.own_claim);
        let mut others = self.by_validator.clone();
        others.retain(|_, id| *id != own_claim);
        let has_quorum = |id: &&Id| {
            let mut listers = others.clone();
            listers.retain(|_, other| other == *id);
            file.era_with_quorum_in(&listers).is_some()
        };
        // A quorum of listings rules out every rival, but may lack good shares. So this wallet has won
        // only once it has the coin.
        let has_won = store.get::<Credit>(&(own_claim, 0))?.is_some();
        funded.settled_by = has_won
            .then_some(own_claim)
            .or(others.values().find(has_quorum).copied());
        funded.contested |= file.has_honest_member_in(&others);
        store.put(&funded)
    }
}

pub(crate) const CONTRACT_IDS: Ids<32> = Ids("funded contract");

/// Stores a contract that this wallet is party to, unless it is stored already. The caller must
/// have checked the signature on the contract's coin.
pub(crate) fn book_contract(
    store: &Transaction,
    wallet: &Wallet,
    contract: Contract,
    funding: Funding,
) -> Result<()> {
    let (network, key) = (wallet.network().id(), wallet.viewer());
    let id = contract.id(network);
    if store.get::<Funded>(&id)?.is_some() {
        return Ok(());
    }
    CONTRACT_IDS.add(store, &id)?;
    let serial = contract.serial(funding.rho, network);
    store.put(&Funded {
        id,
        contract,
        funding,
        role: if contract.payer == key.apk() {
            Party::Payer
        } else {
            Party::Payee
        },
        serial,
        own_claim: Draft::claim(&contract, funding.rho, key, network)?.id,
        conceded: false,
        contested: false,
        settled_by: None,
    })?;
    Claims {
        contract: Some(id),
        ..Claims::read(store, serial)?
    }
    .save(store, wallet)
}

/// The serials of the contracts that are unsettled, or whose coins still lack a quorum of shares.
pub(crate) fn awaited_claims(store: &Transaction, wallet: &Wallet) -> Result<HashSet<Serial>> {
    let unsettled = store.all::<Funded>(UNSETTLED)?;
    let mut serials: HashSet<_> = unsettled.iter().map(|funded| funded.serial).collect();
    for note in promised_escrows(store)? {
        let contract = note.contract(wallet.viewer().public_keys());
        serials.extend(contract.map(|contract| contract.serial(note.rho, wallet.network().id())));
    }
    Ok(serials)
}

/// Whether any log has listed a claim of a contract that is still unsettled.
pub(crate) fn has_unfinished_claim(store: &Transaction) -> Result<bool> {
    for funded in store.all::<Funded>(UNSETTLED)? {
        if !Claims::read(store, funded.serial)?.by_validator.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether any log has listed the other party's claim of a contract.
pub(crate) fn has_rival_claim(store: &Transaction, funded: &Funded) -> Result<bool> {
    let listed = Claims::read(store, funded.serial)?.by_validator;
    Ok(listed.values().any(|id| *id != funded.own_claim))
}

/// Records that one validator's log lists the claim `id` under `serial`.
pub(crate) fn note_claim(
    store: &Transaction,
    wallet: &Wallet,
    serial: Serial,
    validator: u16,
    id: Id,
) -> Result<()> {
    let mut claims = Claims::read(store, serial)?;
    claims.by_validator.insert(validator, id);
    claims.save(store, wallet)
}

/// Records `claim` as the contract's final claim, unless the contract has one already.
pub(crate) fn settle(store: &Transaction, contract: Id, claim: Id) -> Result<()> {
    match store.get::<Funded>(&contract)? {
        Some(funded) if funded.settled_by.is_none() => store.put(&Funded {
            settled_by: Some(claim),
            ..funded
        }),
        _ => Ok(()),
    }
}

/// The final claim of a contract, if the wallet knows of one.
pub(crate) fn settled_by(store: &Transaction, contract: Id) -> Result<Option<Id>> {
    Ok(store
        .get::<Funded>(&contract)?
        .and_then(|funded| funded.settled_by))
}
