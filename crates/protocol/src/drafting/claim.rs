//! Building the request and the witness by which the winner of a funded contract claims its money.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::Signature;

use super::draft::{Draft, PaymentSlot};
use crate::money::{Contract, Party, SpendingKey, Verdict, ViewingKey};
use crate::regulation::{PolicyTerms, Tree};
use crate::relations::{ClaimSecrets, EscrowSecrets, SecondRelation, Witness};
use crate::requests::{Action, Claim};
use crate::values::Rho;
use crate::version::Version;
use crate::{Bytes, Error, Id};

/// The escrow coin that funds a contract. Only the contract's two parties know these values, so the
/// arbiter cannot recognise the claim.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct Funding {
    /// The id of the transfer that created the coin.
    pub id: Id,
    /// The coin's `rho`.
    pub rho: Rho,
    /// The committee's signature on the coin. It is not re-randomised, so that its base ties the
    /// coin to the funding transfer.
    pub signature: Bytes<{ Signature::BYTES }>,
}

impl Funding {
    pub(crate) fn signature(&self) -> Result<Signature, Error> {
        Signature::from_bytes(&self.signature.0).map_err(|cause| Error::invalid("coin", cause))
    }
}

impl Draft {
    /// Drafts the claim of a contract by the wallet with this key. The draft depends neither on the
    /// verdict nor on the relation that proves it, so a repeat is the same request.
    pub fn claim(
        contract: &Contract,
        rho: Rho,
        key: &ViewingKey,
        network: &Id,
    ) -> Result<Self, Error> {
        let (id, serial) = (contract.id(network), contract.serial(rho, network));
        let (secret, memo) = (key.secret.derive("claim", &id), format!("from escrow {id}"));
        let slot = PaymentSlot::new(key.public_keys(), contract.amount, &memo);
        let (action, context) = (Action::Claim(Claim { serial }), secret.tag("context", &()));
        Self::new(
            &SecondRelation,
            &secret,
            action,
            &[slot],
            Vec::new(),
            context,
            network,
        )
    }
}

/// All that is needed to rebuild and prove a claim.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
#[expect(missing_docs, reason = "each is named after its type")]
pub struct ClaimPlan {
    pub contract: Contract,
    pub funding: Funding,
    pub verdict: Verdict,
}

impl ClaimPlan {
    /// Drafts the claim's request.
    pub fn draft(&self, key: &ViewingKey, network: &Id) -> Result<Draft, Error> {
        Draft::claim(&self.contract, self.funding.rho, key, network)
    }

    /// The witness that proves `draft` under the claim circuit of `relation`. On a regulated
    /// network, `policy` must give the policy's terms and the tree over its list.
    pub fn witness(
        &self,
        relation: Version,
        draft: &Draft,
        key: &SpendingKey,
        policy: Option<(&PolicyTerms, Tree)>,
        network: &Id,
    ) -> Result<Witness, Error> {
        let (contract, verdict) = (&self.contract, &self.verdict);
        let tree = match policy {
            None => None,
            Some((_, Tree::Second(tree))) => Some(tree),
            Some((_, Tree::First(_))) => {
                return Err(Error::invalid("claim", "relation 1 has none"));
            }
        };
        let path_of = |party| tree.map(|tree| tree.path(contract.owner(party)));
        let mut witness = draft.witness(policy.map(|(terms, _)| *terms));
        witness.statement.relation = relation;
        witness.secrets.ask = *key.ask();
        witness.escrow = Some(EscrowSecrets::Claim(Box::new(ClaimSecrets {
            parties: [contract.payer.field(), contract.payee.owner.field()],
            amount: contract.amount.into(),
            contract_id: contract.id(network).to_field(),
            keys: contract.terms.points()?,
            rho: self.funding.rho.field(),
            signature: self.funding.signature()?.points().into(),
            for_payee: verdict.winner == Party::Payee,
            by_arbiter: verdict.by_arbiter,
            verdict: verdict.signature.parts()?,
            path: path_of(verdict.winner),
            payers_path: path_of(Party::Payer).filter(|_| relation >= Version::THIRD),
        })));
        Ok(witness)
    }
}
