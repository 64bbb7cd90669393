//! What a founder chooses, and the circuits that follow from it.

use paxpay_blindsig::PublicKey;
use paxpay_circuits::live::{AuditWitness, RequestCircuit};
use paxpay_protocol::Bytes;
use paxpay_protocol::live::{
    CHECKPOINT_CIRCUIT, Circuit, CircuitKeys, DEFAULT_LIST_DEPTH, FirstRelation, HISTORY_CIRCUIT,
    Relation, check_endpoint, check_parameters,
};
use paxpay_snark::{Matrices, ProvingKey};

use paxpay_client::internal::invalid;
use paxpay_client::{ErrorKind, Result};

/// The relation that new keys are made for.
const RELATION: &dyn Relation = &FirstRelation;

/// What a founder chooses.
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
    /// The regulator's list holds one less than two to this power.
    pub list_depth: u8,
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
        }
    }
}

pub(crate) fn setup_failed(cause: impl std::fmt::Display) -> paxpay_client::Error {
    ErrorKind::Internal.because(format!("the setup failed: {cause}"))
}

impl Blueprint {
    /// Refuses what no network can have.
    pub fn check(&self) -> Result<()> {
        check_parameters(self.validators, &self.asset, self.decimals, self.list_depth)?;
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

    /// The names of the circuits that the network needs.
    pub fn circuits(&self) -> Vec<&'static str> {
        let audits = [HISTORY_CIRCUIT, CHECKPOINT_CIRCUIT]
            .into_iter()
            .filter(|_| self.regulated);
        RELATION
            .circuits(self.regulated)
            .into_iter()
            .map(Circuit::name)
            .chain(audits)
            .collect()
    }

    /// The constraints of one of them.
    pub fn compile(&self, name: &str, committee: PublicKey) -> Result<Matrices> {
        let relation = |circuit| RequestCircuit {
            relation: RELATION.version(),
            circuit,
            regulated: self.regulated,
            list_depth: self.list_depth,
            committee,
        };
        let of_request = RELATION
            .circuits(self.regulated)
            .into_iter()
            .find(|circuit| circuit.name() == name)
            .map(|circuit| relation(circuit).compile());
        let of_audit = || {
            AuditWitness::blanks()
                .iter()
                .find(|blank| blank.name() == name)
                .map(AuditWitness::compile)
        };
        let compiled = of_request
            .or_else(of_audit)
            .ok_or_else(|| invalid(format!("there is no circuit `{name}`")))?;
        Ok(compiled.map_err(setup_failed)?.matrices)
    }

    /// A proving key's entry for the network file, and its own file.
    pub(crate) fn export_key(&self, name: &str, key: &ProvingKey) -> (CircuitKeys, Vec<u8>) {
        let bytes = key.to_bytes();
        let keys = CircuitKeys {
            name: name.into(),
            version: 1,
            relation: RELATION.version().number(),
            retired: false,
            list_depth: self.list_depth,
            proving_key_hash: Bytes(blake3::hash(&bytes).into()),
            proving_key_bytes: bytes.len() as u64,
            verifying_key: key.verifying_key().to_bytes(),
        };
        (keys, bytes)
    }
}
