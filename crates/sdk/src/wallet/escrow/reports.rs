//! Where a wallet's contracts stand.

use std::collections::HashSet;

use paxpay_client::Result;
use paxpay_common::{Contract, Status, discreet_debug};
use paxpay_protocol::{ContractCopy, Id, Party, VerdictKey};
use paxpay_vault::Transaction;
use serde::Serialize;

use super::contracts::{AcceptedArbiter, Funded, SETTLED, UNSETTLED, has_rival_claim};
use crate::wallet::state::{DROPPED, OPEN, Transfer, Wallet};

/// Where a contract stands, as of the wallet's last sync.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum EscrowState {
    /// The transfer that funds the contract is pending or held.
    Funding,
    /// The transfer that was to fund the contract will never happen.
    Dropped,
    /// The money is in escrow. A seller should deliver only in this state.
    Funded,
    /// The money is in escrow, but the other party may be able to take it alone. For a seller, that is so
    /// until it has [accepted the arbiter](crate::Wallet::accept_arbiter).
    Doubtful,
    /// This wallet has signed a verdict for the other party, who has not claimed yet.
    Conceded,
    /// This wallet's claim is pending or held.
    Claiming,
    /// The payee has the money.
    Paid,
    /// The payer has the money back.
    Refunded,
}

/// A contract that this wallet is party to.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Escrow {
    /// The contract's parties, amount, terms and arbiter.
    #[serde(flatten)]
    pub contract: Contract,
    /// This wallet's side.
    pub role: Party,
    /// The contract's state.
    pub state: EscrowState,
    /// The status of this wallet's claim, if it has made one, and otherwise the status of the
    /// funding transfer.
    pub status: Status,
    /// Why that claim or transfer is not confirmed, or why the contract is doubtful.
    pub reason: Option<String>,
    /// The id of the transfer that funds the contract.
    pub funding: Id,
    /// The id of the claim that has settled the contract, or else of this wallet's own claim.
    pub claim: Option<Id>,
}
discreet_debug!(Escrow, role, state, status);

/// Why this wallet must not count on a contract. `own_key` is none in a watch-only wallet.
fn doubt(
    store: &Transaction,
    funded: &Funded,
    own_key: Option<VerdictKey>,
) -> Result<Option<&'static str>> {
    let terms = &funded.contract.terms;
    Ok(if funded.contested {
        Some("the other party has a verdict, and has begun to claim")
    } else if funded.role == Party::Payer {
        None
    } else if terms.arbiter_key == terms.payer_key {
        Some("the payer is its own arbiter")
    } else if terms.payee_key == terms.arbiter_key || Some(terms.payee_key) == own_key {
        let accepted = store.get::<AcceptedArbiter>(&terms.arbiter_key)?;
        accepted.is_none().then_some("this wallet has not accepted its arbiter, who may be the payer (`escrow accept-arbiter`)")
    } else if own_key.is_none() {
        Some("a watch-only wallet cannot tell whether the payee's key in it is its own")
    } else {
        Some("the payee's key in it is not this wallet's, so the payer may refund itself")
    })
}

/// The money in a wallet's unsettled contracts. Each contract counts towards at most one of the
/// sums.
#[derive(Default)]
pub(crate) struct EscrowTotals {
    pub(crate) funded_by_us: u128,
    /// The money in escrow for this wallet, in contracts that are neither doubtful nor conceded.
    pub(crate) due: u128,
    /// The money that both parties have claimed, so that the validators are split between them.
    pub(crate) frozen: u128,
    /// The ids that this wallet's claims have or would have. The balance must not count a claim's
    /// coin as pending, on top of its contract.
    pub(crate) own_claims: HashSet<Id>,
}

/// Reports on a wallet's contracts. Every method reads the vault, and so blocks.
pub(crate) struct Escrows<'a>(pub(crate) &'a Wallet);

impl Escrows<'_> {
    fn own_key(&self) -> Option<VerdictKey> {
        Some(
            self.0
                .identity()
                .spending_key()
                .ok()?
                .verdict_secret()
                .public(),
        )
    }

    pub(crate) fn totals(&self, store: &Transaction) -> Result<EscrowTotals> {
        let unsettled = store.all::<Funded>(UNSETTLED)?;
        let own_key = unsettled.first().and_then(|_| self.own_key());
        let mut totals = EscrowTotals::default();
        for funded in &unsettled {
            let amount = u128::from(funded.contract.amount);
            let own_claim = store.get::<Transfer>(&funded.own_claim)?;
            let own_claim = own_claim.filter(|claim| claim.is_open() && !claim.is_unsent());
            totals.own_claims.insert(funded.own_claim);
            if let Some(claim) = own_claim
                && (claim.is_held_by_rival() || has_rival_claim(store, funded)?)
            {
                totals.frozen += amount;
            } else if funded.role == Party::Payer {
                totals.funded_by_us += amount;
            } else if !funded.conceded && doubt(store, funded, own_key)?.is_none() {
                totals.due += amount;
            }
        }
        Ok(totals)
    }

    fn of_funded(
        &self,
        store: &Transaction,
        funded: &Funded,
        own_key: Option<VerdictKey>,
    ) -> Result<Escrow> {
        let own_claim = store.get::<Transfer>(&funded.own_claim)?;
        let doubt = doubt(store, funded, own_key)?;
        let winner = funded.settled_by.map(|claim| {
            if claim == funded.own_claim {
                funded.role
            } else {
                funded.role.other()
            }
        });
        let state = match winner {
            Some(Party::Payee) => EscrowState::Paid,
            Some(Party::Payer) => EscrowState::Refunded,
            None if own_claim.as_ref().is_some_and(Transfer::is_open) => EscrowState::Claiming,
            None if funded.conceded => EscrowState::Conceded,
            None if doubt.is_some() => EscrowState::Doubtful,
            None => EscrowState::Funded,
        };
        let doubt = doubt
            .filter(|_| state == EscrowState::Doubtful)
            .map(String::from);
        let copy = ContractCopy::new(
            funded.contract,
            Some(&funded.funding),
            self.0.network().id(),
        )?;
        Ok(Escrow {
            contract: Contract::of(&copy, self.0.network()),
            role: funded.role,
            state,
            status: own_claim
                .as_ref()
                .map_or(Status::Confirmed, Transfer::status),
            reason: doubt.or(own_claim.as_ref().and_then(Transfer::reason)),
            funding: funded.funding.id,
            claim: funded.settled_by.or(own_claim.map(|claim| claim.id)),
        })
    }

    /// The contracts whose funding transfers are not final. `selector` is `OPEN` or `DROPPED`.
    fn unfunded(&self, store: &Transaction, selector: u8) -> Result<Vec<Escrow>> {
        let mut escrows = Vec::new();
        for transfer in store.all::<Transfer>(selector)? {
            let Some(contract) = transfer.contract() else {
                continue;
            };
            let copy = ContractCopy::new(contract, None, self.0.network().id())?;
            escrows.push(Escrow {
                contract: Contract::of(&copy, self.0.network()),
                role: Party::Payer,
                state: if transfer.is_open() {
                    EscrowState::Funding
                } else {
                    EscrowState::Dropped
                },
                status: transfer.status(),
                reason: transfer.reason(),
                funding: transfer.id,
                claim: None,
            });
        }
        Ok(escrows)
    }

    pub(crate) fn find(&self, id: Id) -> Result<Option<Escrow>> {
        self.0.vault().read(|store| {
            if let Some(funded) = store.get::<Funded>(&id)? {
                return self.of_funded(store, &funded, self.own_key()).map(Some);
            }
            let unfunded = [self.unfunded(store, OPEN)?, self.unfunded(store, DROPPED)?];
            Ok(unfunded
                .into_iter()
                .flatten()
                .find(|escrow| escrow.contract.id == id))
        })
    }

    /// All the wallet's contracts: first those that have ended, then the funded ones, and then
    /// those that are being funded.
    pub(crate) fn all(&self) -> Result<Vec<Escrow>> {
        self.0.vault().read(|store| {
            let (mut escrows, own_key) = (self.unfunded(store, DROPPED)?, self.own_key());
            for selector in [SETTLED, UNSETTLED] {
                for funded in store.all::<Funded>(selector)? {
                    escrows.push(self.of_funded(store, &funded, own_key)?);
                }
            }
            escrows.extend(self.unfunded(store, OPEN)?);
            Ok(escrows)
        })
    }
}
