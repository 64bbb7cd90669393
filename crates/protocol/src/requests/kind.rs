//! What sets one kind of request apart from the others.

use super::circuit::{Circuit, Shape};
use crate::regulation::{Admission, Attestation, PolicyTerms};
use crate::values::Serial;
use crate::{Bytes, Error};

/// A key that a validator durably locks to one request. Two requests that share a lock key are
/// rivals, and at most one of them can become final.
pub type LockKey = Bytes<32>;

/// Who must have agreed to a request, besides whoever proved it.
#[derive(Clone, Copy)]
pub enum Authority<'a> {
    /// On a regulated network the request names a policy, which the regulator has signed.
    Policy,
    /// The regulator has signed this attestation.
    Attestation(&'a Attestation),
    /// The issuer signs the request's id.
    Issuer,
    /// The pool's finalized state shows the deposit, or its cancellation.
    Chain,
}

/// The public values of a proof that differ by the kind of request.
#[derive(Clone, Debug)]
pub enum Terms {
    /// The public values of a transfer.
    Transfer {
        /// The transfer's shape.
        shape: Shape,
        /// The amount given back to the issuer.
        redeemed: u64,
        /// On a regulated network, the policy.
        policy: Option<PolicyTerms>,
    },
    /// For a registration, what the regulator has attested.
    Register(Admission),
    /// For a mint, the amount that is created.
    Mint(u64),
    /// For a claim, the policy, if the network is regulated.
    Claim(Option<PolicyTerms>),
}

impl Terms {
    /// The circuit that proves a request with these terms.
    pub fn circuit(&self) -> Circuit {
        match self {
            Self::Transfer { shape, .. } => Circuit::Transfer(*shape),
            Self::Register(_) => Circuit::Register,
            Self::Mint(_) => Circuit::Mint,
            Self::Claim(_) => Circuit::Claim,
        }
    }
}

/// All that validators and wallets need to know of a kind of request.
pub(super) trait Kind {
    fn terms(&self, policy: Option<PolicyTerms>) -> Terms;

    fn authority(&self) -> Authority<'_>;

    /// The keys that a validator locks to the request. They must not depend on the relation, or a
    /// coin could be spent once under each relation.
    fn lock_keys(&self) -> Vec<LockKey>;

    /// The serials among the proof's public inputs.
    ///
    /// Every output's `rho` is derived from the serials, which makes the `rho` unique. A request
    /// that spends no coin uses its lock keys as serials, since validators also accept each lock
    /// key only once.
    fn serials(&self) -> Vec<Serial> {
        let as_serial = |key: LockKey| Serial::from_field(key.to_field());
        self.lock_keys().into_iter().map(as_serial).collect()
    }

    /// Checks any rule on the request's form that goes beyond the circuit's numbers of slots.
    fn check_form(&self, _regulated: bool) -> Result<(), Error> {
        Ok(())
    }
}
