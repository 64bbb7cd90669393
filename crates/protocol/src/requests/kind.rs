//! What sets one kind of request apart from the others.

use super::circuit::{Circuit, Shape};
use crate::regulation::{Admission, Attestation, PolicyTerms};
use crate::values::Serial;
use crate::{Bytes, Error};

/// A key that a validator gives to one request for good.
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
}

/// The public values of a proof that differ by the kind of request.
#[derive(Clone, Debug)]
pub enum Terms {
    /// Of a transfer.
    Transfer {
        /// Its shape.
        shape: Shape,
        /// The amount given back to the issuer.
        redeemed: u64,
        /// On a regulated network, the policy.
        policy: Option<PolicyTerms>,
    },
    /// Of a registration.
    Register(Admission),
    /// Of a mint: the amount.
    Mint(u64),
    /// Of a claim: on a regulated network, the policy.
    Claim(Option<PolicyTerms>),
}

impl Terms {
    /// The circuit that proves them.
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

    /// These must not depend on the relation, or a coin could be spent once under each.
    fn lock_keys(&self) -> Vec<LockKey>;

    /// Every output's `rho` derives from the serials, which makes it unique. A request that spends
    /// no coin uses its lock keys as serials, since validators accept each of those once too.
    fn serials(&self) -> Vec<Serial> {
        let as_serial = |key: LockKey| Serial::from_field(key.to_field());
        self.lock_keys().into_iter().map(as_serial).collect()
    }

    /// Checks what the circuit's numbers of slots do not cover.
    fn check_form(&self, _regulated: bool) -> Result<(), Error> {
        Ok(())
    }
}
