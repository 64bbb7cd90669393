//! A verdict says who has won a contract. The loser signs it, or the arbiter.

use borsh::{BorshDeserialize, BorshSerialize};

use super::contract::{Contract, Party};
use crate::armor::Armored;
use crate::crypto::{SchnorrSignature, VerdictSecret, schnorr_holds};
use crate::{Error, Field, Id};

/// A signed statement of who has won a contract. Only the winner can use a verdict, so it need not
/// be kept secret.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct Verdict {
    /// The contract's id.
    pub contract: Id,
    /// The party that may claim the money.
    pub winner: Party,
    /// Whether the arbiter signed the verdict. If not, the loser did.
    pub by_arbiter: bool,
    /// The signature on the contract's hash and the winner.
    pub signature: SchnorrSignature,
}

impl Armored for Verdict {
    const KIND: &'static str = "verdict";
}

fn message(contract: &Contract, winner: Party, network: &Id) -> Result<[Field; 2], Error> {
    Ok([contract.hash(network)?, Field::from(winner == Party::Payee)])
}

impl Verdict {
    /// Signs a verdict for `winner`. The verdict is valid only if `signer` is the loser's key or
    /// the arbiter's.
    pub fn new(
        contract: &Contract,
        winner: Party,
        signer: &VerdictSecret,
        network: &Id,
    ) -> Result<Self, Error> {
        Ok(Self {
            contract: contract.id(network),
            winner,
            by_arbiter: signer.public() == contract.terms.arbiter_key,
            signature: signer.sign(message(contract, winner, network)?),
        })
    }

    /// Checks that the verdict is for `contract`, and that the loser or the arbiter has signed it.
    pub fn verify(&self, contract: &Contract, network: &Id) -> Result<(), Error> {
        Error::unless(
            self.contract == contract.id(network),
            Self::KIND,
            "it is for another contract",
        )?;
        let key = if self.by_arbiter {
            contract.terms.arbiter_key
        } else {
            contract.terms.key_of(self.winner.other())
        };
        let holds = schnorr_holds(
            key.point()?,
            self.signature.parts()?,
            message(contract, self.winner, network)?,
        );
        Error::unless(
            holds,
            Self::KIND,
            "it is signed by neither the loser nor the arbiter",
        )
    }
}
