//! The form in which the parties to an escrow pass its contract to each other and to the arbiter.

use borsh::{BorshDeserialize, BorshSerialize};
use zeroize::Zeroizing;

use crate::armor::Armored;
use crate::committee::CheckedNetwork;
use crate::crypto::hashes;
use crate::drafting::Funding;
use crate::encryption::{NoteKey, encrypt};
use crate::money::Contract;
use crate::requests::base;
use crate::{Error, Id, Secret, decode, digest, encode};

const PURPOSE: &str = "funding";

/// A contract and, once it is funded, its escrow coin. The coin is encrypted to the payee, so the
/// same text can go to the arbiter.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct ContractCopy {
    /// The contract.
    pub contract: Contract,
    sealed_funding: Option<Vec<u8>>,
}

impl Armored for ContractCopy {
    const KIND: &'static str = "contract";
}

impl ContractCopy {
    /// Makes a copy of the contract. The encryption is deterministic, so both parties make the same
    /// copy.
    pub fn new(contract: Contract, funding: Option<&Funding>, network: &Id) -> Result<Self, Error> {
        let seal = |funding: &Funding| {
            let seed = Secret(digest("sealed funding", funding).0);
            let plaintext = Zeroizing::new(encode(funding));
            encrypt(
                &contract.payee.note_key,
                PURPOSE,
                network,
                &seed,
                &plaintext,
            )
        };
        Ok(Self {
            contract,
            sealed_funding: funding.map(seal).transpose()?,
        })
    }

    /// Decrypts the escrow coin. Returns `None` if the copy has no coin that `key` opens, and fails
    /// if the committee has not signed the coin.
    pub fn funding(
        &self,
        key: &NoteKey,
        network: &CheckedNetwork,
    ) -> Result<Option<Funding>, Error> {
        let sealed = self.sealed_funding.as_ref();
        let Some(plaintext) = sealed.and_then(|sealed| key.decrypt(PURPOSE, network.id(), sealed))
        else {
            return Ok(None);
        };
        let funding: Funding = decode(&plaintext, Self::KIND)?;
        let coin = self.contract.coin(funding.rho, network.id())?;
        let signature = funding.signature()?;
        let is_signed = signature.has_base(&base(&funding.id, 0))
            && network
                .committee()
                .verify(&hashes::message(coin.digest()), &signature);
        Error::unless(is_signed, Self::KIND, "the committee did not sign its coin")?;
        Ok(Some(funding))
    }
}
