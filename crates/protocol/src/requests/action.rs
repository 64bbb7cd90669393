//! The kinds of request.

use borsh::{BorshDeserialize, BorshSerialize};

use super::circuit::Circuit;
use super::claim::Claim;
use super::kind::{Authority, Kind, LockKey, Terms};
use super::mint::Mint;
use super::pool::{Deposit, DepositName};
use super::transfer::Transfer;
use crate::Error;
use crate::regulation::{Attestation, PolicyTerms};
use crate::values::Serial;

/// What a request does. A variant's index enters the request's id, so new variants go at the end.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Action {
    /// Spends coins.
    Transfer(Transfer),
    /// Opens a compliance coin.
    Register(Attestation),
    /// Creates a coin.
    Mint(Mint),
    /// Pays an escrow coin to its winner.
    Claim(Claim),
    /// Creates a coin for tokens that the pool has received.
    Deposit(Deposit),
    /// Rules out a deposit's coin, so that the pool can pay the tokens back.
    Refund(DepositName),
}

impl Action {
    fn kind(&self) -> &dyn Kind {
        match self {
            Self::Transfer(transfer) => transfer,
            Self::Register(attestation) => attestation,
            Self::Mint(mint) => mint,
            Self::Claim(claim) => claim,
            Self::Deposit(deposit) => deposit,
            Self::Refund(name) => name,
        }
    }

    /// The circuit that proves this kind of request.
    pub fn circuit(&self) -> Circuit {
        self.terms(None).circuit()
    }

    /// Whose signature the request needs, besides its proof.
    pub fn authority(&self) -> Authority<'_> {
        self.kind().authority()
    }

    /// The keys that a validator locks to this request, so that it refuses any rival with one of
    /// them.
    pub fn lock_keys(&self) -> Vec<LockKey> {
        self.kind().lock_keys()
    }

    /// The serials among the proof's public inputs. A request that spends no coin uses its lock
    /// keys as serials.
    pub fn serials(&self) -> Vec<Serial> {
        self.kind().serials()
    }

    /// Whether validators need their chain node's word for the request.
    pub fn rests_on_chain(&self) -> bool {
        matches!(self.authority(), Authority::Chain)
    }

    /// The amount that the request mints and the amount that it redeems, both of which are public.
    pub fn public_amounts(&self) -> (u64, u64) {
        match self.terms(None) {
            Terms::Mint(amount) => (amount, 0),
            Terms::Transfer { redeemed, .. } => (0, redeemed),
            Terms::Register(_) | Terms::Claim(_) => (0, 0),
        }
    }

    /// The serial of the escrow coin, if the request is a claim.
    pub fn claimed(&self) -> Option<Serial> {
        match self {
            Self::Claim(claim) => Some(claim.serial),
            _ => None,
        }
    }

    pub(crate) fn terms(&self, policy: Option<PolicyTerms>) -> Terms {
        self.kind().terms(policy)
    }

    pub(crate) fn check_form(&self, regulated: bool) -> Result<(), Error> {
        self.kind().check_form(regulated)
    }
}
