//! One network's pool: where it is, and in what units it counts.

use std::sync::LazyLock;

use alloy_primitives::{Address, B256, U256, address, hex, keccak256};
use alloy_sol_types::SolValue;
use paxpay_protocol::{Bytes, ChainAddress, CheckedNetwork, Error, Id, PoolTerms, Withdrawal};

/// The factory that most chains have at this address. It deploys whatever follows a salt, by CREATE2.
pub(crate) const FACTORY: Address = address!("0x4e59b44847b379578588920cA78FbF26c0B4956C");

/// Version 1 of the contract. Networks pin its hash, so this file never changes. `./x lint` compiles it again.
static CREATION_CODE: LazyLock<Vec<u8>> =
    LazyLock::new(|| hex::decode(include_str!("pool-1.hex").trim()).unwrap_or_default());

/// The hash of the creation code that new pools get.
pub fn code_hash() -> Bytes<32> {
    Bytes(keccak256(&*CREATION_CODE).0)
}

pub(crate) fn on_chain(address: ChainAddress) -> Address {
    Address::new(address.0)
}

/// The contract of a pooled network. It follows from the genesis alone, whether or not it has been deployed.
#[derive(Clone)]
pub struct PoolContract {
    pub(crate) network: Id,
    terms: PoolTerms,
    /// How many of the token's units one minor unit is.
    scale: U256,
    /// The creation code with its arguments.
    pub(crate) creation: alloy_primitives::Bytes,
    address: ChainAddress,
}

impl PoolContract {
    /// The pool of a network. This fails if the network has none.
    pub fn of(network: &CheckedNetwork) -> Result<Self, Error> {
        let genesis = network.genesis();
        let terms = genesis
            .pool
            .ok_or_else(|| Error::invalid("network", "it has an issuer, and no pool"))?;
        Error::unless(
            terms.code_hash == code_hash(),
            "network",
            "its pool's contract needs another release of PaxPay",
        )?;
        let scale = U256::from(10).pow(U256::from(terms.token_decimals - genesis.decimals));
        let members: Vec<_> = network
            .chain_keys(network.eras()[0])
            .into_iter()
            .map(on_chain)
            .collect();
        let [largest, daily_cap] =
            [terms.largest, terms.daily_cap].map(|units| scale * U256::from(units));
        let arguments = (
            B256::new(network.id().0),
            on_chain(terms.token),
            largest,
            daily_cap,
            members,
        );
        let creation = [&CREATION_CODE[..], &arguments.abi_encode_params()].concat();
        Ok(Self {
            network: *network.id(),
            terms,
            scale,
            address: ChainAddress(
                FACTORY
                    .create2_from_code(B256::ZERO, &creation)
                    .into_array(),
            ),
            creation: creation.into(),
        })
    }

    /// The pool's address.
    pub fn address(&self) -> ChainAddress {
        self.address
    }

    /// The pool's terms.
    pub fn terms(&self) -> &PoolTerms {
        &self.terms
    }

    /// So many minor units, in the token's own units.
    pub fn tokens(&self, units: impl Into<u128>) -> U256 {
        self.scale * U256::from(units.into())
    }

    /// The whole minor units in so many of the token's own.
    pub fn units(&self, tokens: U256) -> u128 {
        (tokens / self.scale).saturating_to()
    }

    /// Refuses a withdrawal that the pool could never pay, or that it would pay to itself.
    pub fn check_withdrawal(&self, withdrawal: Withdrawal) -> Result<(), Error> {
        self.terms.check_withdrawal(withdrawal)?;
        Error::unless(
            withdrawal.to != self.address,
            "withdrawal",
            "it is to the pool's own address",
        )
    }
}
