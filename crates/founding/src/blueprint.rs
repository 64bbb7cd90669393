//! What a founder chooses, and the circuits that follow from it.

use paxpay_blindsig::PublicKey;
use paxpay_circuits::{AuditWitness, RequestCircuit};
use paxpay_client::{ErrorKind, Result, invalid};
use paxpay_protocol::{
    Bytes, CHECKPOINT_CIRCUIT, ChainAddress, CheckedNetwork, Circuit, CircuitKeys,
    DEFAULT_LIST_DEPTH, FirstRelation, HISTORY_CIRCUIT, PoolTerms, Relation, Relations, Version,
    check_endpoint, check_parameters,
};
use paxpay_snark::{Matrices, ProvingKey};

/// The terms that a network's founders choose.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Blueprint {
    /// The size of the committee, from 1 to 100.
    pub validators: usize,
    /// Whether wallets must register, and limits and sanctions apply.
    pub regulated: bool,
    /// The asset's code.
    pub asset: String,
    /// The asset's decimals.
    pub decimals: u8,
    /// The first validator listens on this loopback port, and the others on those after it.
    pub base_port: u16,
    /// Each validator's `host:port`, in place of the loopback ports.
    pub endpoints: Vec<String>,
    /// Whether loopback endpoints use TLS too. All others always do.
    pub tls: bool,
    /// The depth of the list's tree under relation 1. The regulator's list then holds up to 2^depth
    /// − 1 entries.
    pub list_depth: u8,
    /// The relation that keys are made for. The default is the newest.
    pub relation: u32,
    /// The terms of a pool on a chain, which then takes the issuer's place. [`pool_terms`] makes them.
    pub pool: Option<PoolTerms>,
}

impl Default for Blueprint {
    fn default() -> Self {
        Self {
            validators: 4,
            regulated: true,
            asset: "EUR".into(),
            decimals: 2,
            base_port: 7401,
            endpoints: Vec::new(),
            tls: false,
            list_depth: DEFAULT_LIST_DEPTH,
            relation: Version::NEWEST.number(),
            pool: None,
        }
    }
}

/// The terms of a new pool, with this release's contract. `largest` and `daily_cap` are in the asset's minor units.
pub fn pool_terms(
    chain_id: u64,
    token: ChainAddress,
    token_decimals: u8,
    largest: u64,
    daily_cap: u64,
) -> PoolTerms {
    let code_hash = paxpay_contract::code_hash();
    PoolTerms {
        chain_id,
        token,
        token_decimals,
        largest,
        daily_cap,
        code_hash,
    }
}

pub(crate) fn setup_failed(cause: impl std::fmt::Display) -> paxpay_client::Error {
    ErrorKind::Internal.because(format!("the setup failed: {cause}"))
}

impl Blueprint {
    /// The same as [`Blueprint::default`], whose keys are for the newest relation.
    pub fn newest() -> Self {
        Self::default()
    }

    /// The terms that a running network's circuits depend on, for making new keys of the newest
    /// relation.
    pub fn of(network: &CheckedNetwork) -> Self {
        Self {
            validators: network.size(),
            regulated: network.is_regulated(),
            asset: network.genesis().asset.clone(),
            decimals: network.genesis().decimals,
            list_depth: network.list_depth(),
            ..Self::default()
        }
    }

    /// Refuses terms that no network can have.
    pub fn check(&self) -> Result<()> {
        check_parameters(self.validators, &self.asset, self.decimals, self.list_depth)?;
        self.version()?;
        self.pool
            .iter()
            .try_for_each(|terms| terms.check(self.decimals))?;
        self.endpoints
            .iter()
            .try_for_each(|endpoint| check_endpoint(endpoint))?;
        if ![0, self.validators].contains(&self.endpoints.len()) {
            return Err(invalid(format!(
                "{} validators need as many endpoints",
                self.validators
            )));
        }
        let fits = self.base_port > 0 && usize::from(self.base_port) + self.validators <= 1 << 16;
        fits.then_some(())
            .ok_or_else(|| invalid("the validators' ports must lie between 1 and 65535"))
    }

    /// The same terms, with keys for another relation.
    #[must_use]
    pub fn for_relation(&self, relation: u32) -> Self {
        Self {
            relation,
            ..self.clone()
        }
    }

    pub(crate) fn version(&self) -> Result<Version> {
        (Version::RELATIONS.into_iter())
            .find(|version| version.number() == self.relation)
            .ok_or_else(|| {
                invalid(format!(
                    "keys can be made for relations 1 to {}",
                    Version::NEWEST
                ))
            })
    }

    /// The circuits for requests, each with its relation. The later relations take the mint and the
    /// registration over from relation 1.
    fn request_circuits(&self) -> Vec<(Version, Circuit)> {
        let of = |relation: &dyn Relation| -> Vec<_> {
            let circuits = relation.circuits(self.regulated).into_iter();
            circuits
                .map(|circuit| (relation.version(), circuit))
                .collect()
        };
        let mut circuits = of(&FirstRelation);
        let version = self.version().unwrap_or(Version::NEWEST);
        if version != Version::FIRST
            && let Ok(later) = Relations::default().get(version)
        {
            circuits.retain(|(_, circuit)| !matches!(circuit, Circuit::Transfer(_)));
            circuits.splice(..0, of(later));
        }
        circuits
    }

    /// The names of the circuits that the network needs.
    pub fn circuits(&self) -> Vec<&'static str> {
        let audits = [HISTORY_CIRCUIT, CHECKPOINT_CIRCUIT]
            .into_iter()
            .filter(|_| self.regulated);
        let requests = self.request_circuits().into_iter();
        requests
            .map(|(_, circuit)| circuit.name())
            .chain(audits)
            .collect()
    }

    /// Compiles the constraints of the circuit called `name`, for a committee with this public key.
    pub fn compile(&self, name: &str, committee: PublicKey) -> Result<Matrices> {
        let version = self.version()?;
        let request = self
            .request_circuits()
            .into_iter()
            .find(|(_, circuit)| circuit.name() == name);
        let audit = AuditWitness::blanks()
            .into_iter()
            .find(|blank| blank.name() == name);
        let compiled = match (request, audit) {
            (Some((relation, circuit)), _) => {
                let (regulated, list_depth) = (self.regulated, self.list_depth);
                RequestCircuit {
                    relation,
                    circuit,
                    regulated,
                    list_depth,
                    committee,
                }
                .compile()
            }
            (None, Some(blank)) => blank.compile(version),
            (None, None) => return Err(invalid(format!("there is no circuit `{name}`"))),
        };
        Ok(compiled.map_err(setup_failed)?.matrices)
    }

    /// Returns a proving key's entry for the network file, and the bytes of the key's own file.
    pub(crate) fn export_key(&self, name: &str, key: &ProvingKey) -> (CircuitKeys, Vec<u8>) {
        let bytes = key.to_bytes();
        let keys = CircuitKeys {
            name: name.into(),
            version: 1,
            relation: self.relation,
            retired: false,
            list_depth: self.list_depth,
            proving_key_hash: Bytes(blake3::hash(&bytes).into()),
            proving_key_bytes: bytes.len() as u64,
            verifying_key: key.verifying_key().to_bytes(),
        };
        (keys, bytes)
    }
}
