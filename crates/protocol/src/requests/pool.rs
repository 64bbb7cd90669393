//! The requests that move money between a pool and its network: deposits, their refunds, and withdrawals.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};

use super::kind::{Authority, Kind, LockKey, Terms};
use crate::committee::ChainAddress;
use crate::regulation::PolicyTerms;
use crate::{Bytes, Id, decode, digest, encode};

/// Begins the context of a withdrawal.
const WITHDRAWAL_TAG: [u8; 4] = *b"paxw";

/// What names a deposit, on the chain and among the validators' locks. As a request, it asks for the deposit's refund.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct DepositName {
    /// The address that pays the tokens in.
    pub depositor: ChainAddress,
    /// A random value, which the pool takes only once from each depositor.
    pub nonce: Bytes<32>,
}

impl Kind for DepositName {
    fn terms(&self, _policy: Option<PolicyTerms>) -> Terms {
        Terms::Mint(0)
    }

    fn authority(&self) -> Authority<'_> {
        Authority::Chain
    }

    fn lock_keys(&self) -> Vec<LockKey> {
        vec![digest("deposit lock", self)]
    }
}

/// The public part of a deposit, which creates one coin on the chain's word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Deposit {
    /// Which deposit of the pool's backs the coin.
    pub name: DepositName,
    /// The coin's value.
    pub amount: u64,
}

impl Kind for Deposit {
    fn terms(&self, _policy: Option<PolicyTerms>) -> Terms {
        Terms::Mint(self.amount)
    }

    fn authority(&self) -> Authority<'_> {
        Authority::Chain
    }

    fn lock_keys(&self) -> Vec<LockKey> {
        self.name.lock_keys()
    }
}

/// What a withdrawal asks of the pool. Amounts are in the asset's minor units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Withdrawal {
    /// What the transfer redeems.
    pub amount: u64,
    /// Who gets the amount, less the fee.
    pub to: ChainAddress,
    /// What whoever makes the pool's call gets.
    pub fee: u64,
}

impl Withdrawal {
    /// The context of the withdrawal's transfer, through which its id covers the address and the fee.
    pub fn context(&self) -> Bytes<32> {
        let bytes = encode(&(WITHDRAWAL_TAG, self.to, self.fee));
        Bytes(std::array::from_fn(|place| bytes[place]))
    }

    /// The withdrawal that a transfer with this context makes, if it redeems `amount`.
    pub(super) fn in_context(context: &Bytes<32>, amount: u64) -> Option<Self> {
        let (tag, to, fee): ([u8; 4], _, _) = decode(&context.0, "withdrawal").ok()?;
        (tag == WITHDRAWAL_TAG && amount > 0).then_some(Self { amount, to, fee })
    }
}

/// A validator's signature with its chain key, as the pool takes it: `r`, `s` and `v`.
pub type Consent = Bytes<65>;

/// The consents that one validator gives. None of them has been checked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Consents {
    /// Its own consent to each withdrawal and refund that was asked for, if it has signed that.
    pub to_requests: BTreeMap<Id, Consent>,
    /// The consents of the former committee's members to handing the pool to the validator's own.
    pub to_handover: Vec<Consent>,
}
