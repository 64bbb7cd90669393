//! The EIP-712 signatures with which members consent to the pool's calls.

use std::collections::BTreeMap;

use alloy_primitives::{B256, Signature};
use alloy_sol_types::{SolStruct, eip712_domain};
use paxpay_protocol::{
    Action, Body, Bytes, ChainAddress, Consent, DepositName, Error, Id, Withdrawal,
};

use crate::abi;
use crate::contract::{PoolContract, on_chain};
use crate::key::ChainKey;

/// What a member can consent to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    /// Paying the withdrawal with this id.
    Withdrawal(Id, Withdrawal),
    /// Paying a cancelled deposit back.
    Refund(DepositName),
    /// Handing the pool to the members with these chain keys.
    Handover(Vec<ChainAddress>),
    /// Pausing the pool, or resuming it.
    Order {
        /// Whether the pool is to be paused.
        pauses: bool,
        /// How many orders the pool has carried out before this one.
        sequence: u64,
    },
}

impl Subject {
    /// What the request with this id asks of the pool, if anything.
    pub fn of(id: Id, body: &Body) -> Option<Self> {
        match body.action {
            Action::Refund(name) => Some(Self::Refund(name)),
            _ => Some(Self::Withdrawal(id, body.withdrawal()?)),
        }
    }
}

/// The valid consents to one subject, by their signers' addresses, in the order in which the pool takes them.
pub type Signers = BTreeMap<ChainAddress, Consent>;

impl PoolContract {
    /// The hash that the members of the era with this number sign.
    fn hash(&self, subject: &Subject, era: u32) -> B256 {
        let domain = eip712_domain! {
            name: "PaxPay pool",
            version: "1",
            chain_id: self.terms().chain_id,
            verifying_contract: on_chain(self.address()),
            salt: B256::new(self.network.0),
        };
        match *subject {
            Subject::Withdrawal(id, Withdrawal { amount, to, fee }) => {
                let (id, to, [amount, fee]) = (
                    id.0.into(),
                    on_chain(to),
                    [amount, fee].map(|units| self.tokens(units)),
                );
                abi::Withdrawal {
                    id,
                    to,
                    amount,
                    fee,
                    era,
                }
                .eip712_signing_hash(&domain)
            }
            Subject::Refund(name) => {
                let (depositor, nonce) = (on_chain(name.depositor), name.nonce.0.into());
                abi::Refund {
                    depositor,
                    nonce,
                    era,
                }
                .eip712_signing_hash(&domain)
            }
            Subject::Handover(ref members) => {
                let members = members.iter().copied().map(on_chain).collect();
                abi::Handover {
                    era: era.saturating_add(1),
                    members,
                }
                .eip712_signing_hash(&domain)
            }
            Subject::Order { pauses, sequence } => abi::Order {
                paused: pauses,
                sequence,
                era,
            }
            .eip712_signing_hash(&domain),
        }
    }

    /// A member's consent. `era` is the number of the member's own era.
    pub fn consent(&self, key: &ChainKey, subject: &Subject, era: u32) -> Result<Consent, Error> {
        Ok(Bytes(key.sign(self.hash(subject, era))?.as_bytes()))
    }

    /// Whose consent this is. A signature in a form that the pool refuses has no signer.
    pub fn signer_of(
        &self,
        consent: &Consent,
        subject: &Subject,
        era: u32,
    ) -> Option<ChainAddress> {
        let is_canonical = |signature: &Signature| {
            signature.normalize_s().is_none() && signature.as_bytes() == consent.0
        };
        let signature = Signature::from_raw_array(&consent.0)
            .ok()
            .filter(is_canonical)?;
        let signer = signature
            .recover_address_from_prehash(&self.hash(subject, era))
            .ok()?;
        Some(ChainAddress(signer.into_array()))
    }

    /// Those of the consents that one of `members` has given.
    pub fn signers(
        &self,
        consents: impl IntoIterator<Item = Consent>,
        subject: &Subject,
        era: u32,
        members: &[ChainAddress],
    ) -> Signers {
        let with_signer = |consent| Some((self.signer_of(&consent, subject, era)?, consent));
        consents
            .into_iter()
            .filter_map(with_signer)
            .filter(|(signer, _)| members.contains(signer))
            .collect()
    }
}
