//! Founding a network with one dealer, for trials.
//!
//! The dealer sees every share and the Groth16 trapdoors, and could create money that nobody can
//! see. This code keeps none of them, but only the dealer knows that it ran unchanged.

use std::path::Path;

use paxpay_blindsig::{PublicKey, SecretKey};
use paxpay_circuits::{AuditWitness, Relation};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::audit::{CHECKPOINT_CIRCUIT, HISTORY_CIRCUIT};
use paxpay_protocol::authority::{IssuerKey, RegulatorKey, ValidatorKey};
use paxpay_protocol::network::{
    CircuitKeys, Config, DEFAULT_LIST_DEPTH, Genesis, Member, Network, NetworkFile, check_endpoint,
    check_parameters, is_loopback, quorum_of,
};
use paxpay_protocol::request::Circuit;
use paxpay_protocol::{Bytes, Secret};
use paxpay_rpc::TlsKey;
use paxpay_snark::{Matrices, ProvingKey, Trapdoor};
use zeroize::Zeroizing;

use crate::error::invalid;
use crate::files::{create_private_folder, file_error};
use crate::{ErrorKind, Result, Settings, Stage, write_private};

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

/// A new network with all of its secrets.
pub struct Founded {
    /// The network file.
    pub network: Network,
    /// By validator.
    pub validators: Vec<ValidatorKey>,
    /// By validator, the PEM text of its TLS key, if it has one.
    pub tls_keys: Vec<Option<Zeroizing<String>>>,
    /// The issuer's key.
    pub issuer: IssuerKey,
    /// On a regulated network, the regulator's key.
    pub regulator: Option<RegulatorKey>,
}

fn setup_failed(cause: impl std::fmt::Display) -> crate::Error {
    ErrorKind::Internal.because(format!("the setup failed: {cause}"))
}

impl Blueprint {
    /// Refuses what no network can have.
    pub fn check(&self) -> Result<()> {
        check_parameters(self.validators, &self.asset, self.decimals, self.list_depth)?;
        self.endpoints.iter().try_for_each(|endpoint| check_endpoint(endpoint))?;
        if ![0, self.validators].contains(&self.endpoints.len()) {
            return Err(invalid(format!("{} validators need as many endpoints", self.validators)));
        }
        let fits = self.base_port > 0 && usize::from(self.base_port) + self.validators <= 1 << 16;
        fits.then_some(()).ok_or_else(|| invalid("the validators' ports must lie between 1 and 65535"))
    }

    /// The names of the circuits that the network needs.
    pub fn circuits(&self) -> Vec<&'static str> {
        let audits = [HISTORY_CIRCUIT, CHECKPOINT_CIRCUIT].into_iter().filter(|_| self.regulated);
        Circuit::all(self.regulated).into_iter().map(Circuit::name).chain(audits).collect()
    }

    /// The constraints of one of them.
    pub fn compile(&self, name: &str, committee: PublicKey) -> Result<Matrices> {
        let relation =
            |circuit| Relation { circuit, regulated: self.regulated, list_depth: self.list_depth, committee };
        let of_request = Circuit::all(self.regulated)
            .into_iter()
            .find(|circuit| circuit.name() == name)
            .map(|circuit| relation(circuit).compile());
        let of_audit =
            || AuditWitness::blanks().iter().find(|blank| blank.name() == name).map(AuditWitness::compile);
        let compiled =
            of_request.or_else(of_audit).ok_or_else(|| invalid(format!("there is no circuit `{name}`")))?;
        Ok(compiled.map_err(setup_failed)?.matrices)
    }

    /// Runs one circuit's setup, and writes its proving key into `folder`.
    pub fn make_keys(
        &self,
        name: &'static str,
        matrices: Matrices,
        trapdoor: &Trapdoor,
        folder: &Path,
        settings: &Settings,
    ) -> Result<CircuitKeys> {
        let report = settings.reporter(Stage::Setup, name);
        report(0.0);
        let key =
            ProvingKey::generate(matrices, trapdoor, &|done| report(0.99 * done)).map_err(setup_failed)?;
        let bytes = key.to_bytes();
        let keys = CircuitKeys {
            name: name.into(),
            version: 1,
            relation: Circuit::VERSION,
            retired: false,
            list_depth: self.list_depth,
            proving_key_hash: Bytes(blake3::hash(&bytes).into()),
            proving_key_bytes: bytes.len() as u64,
            verifying_key: key.verifying_key().to_bytes(),
        };
        create_private_folder(folder)?;
        write_private(folder.join(keys.file_name()), bytes)?;
        report(1.0);
        Ok(keys)
    }

    /// Shares `committee` among new validators, and signs the network file.
    pub fn deal(&self, committee: &SecretKey, circuits: Vec<CircuitKeys>, insecure: bool) -> Result<Founded> {
        self.check()?;
        let rng = &mut rand::thread_rng();
        let shares =
            committee.deal(self.validators, quorum_of(self.validators), rng).map_err(setup_failed)?;
        let validators: Vec<_> =
            shares.iter().map(|share| ValidatorKey::new(share, Secret::random(rng))).collect();
        let member = |(key, share): (&ValidatorKey, &SecretKey)| Member {
            receipt_key: key.signer().public(),
            share_key: Bytes(share.public_key().to_bytes()),
        };
        let (issuer, regulator) = (
            IssuerKey(Secret::random(rng).into()),
            self.regulated.then(|| RegulatorKey(Secret::random(rng).into())),
        );
        let genesis = Genesis {
            asset: self.asset.clone(),
            decimals: self.decimals,
            insecure,
            committee_key: Bytes(committee.public_key().to_bytes()),
            regulator_key: regulator.as_ref().map(|key| key.signer().public()),
            issuer: issuer.public(),
            validators: validators.iter().zip(&shares).map(member).collect(),
        };
        let on_loopback = (self.base_port..=u16::MAX).map(|port| format!("127.0.0.1:{port}"));
        let endpoints: Vec<_> =
            self.endpoints.iter().cloned().chain(on_loopback).take(self.validators).collect();
        let tls_key = |endpoint: &String| {
            (self.tls || !is_loopback(endpoint)).then(|| TlsKey::generate(endpoint)).transpose()
        };
        let tls_keys = endpoints.iter().map(tls_key).collect::<Result<Vec<_>, _>>()?;
        let pins = |key: &Option<Zeroizing<String>>| {
            key.iter().map(|pem| Ok(TlsKey::from_pem(pem)?.pin())).collect()
        };
        let config = Config {
            version: 1,
            endpoints,
            tls_pins: tls_keys.iter().map(pins).collect::<Result<_>>()?,
            regulator_keys: genesis.regulator_key.into_iter().collect(),
            issuers: vec![genesis.issuer],
            circuits,
        };
        Ok(Founded {
            network: Network::new(NetworkFile::signed(genesis, config, &validators))?,
            validators,
            tls_keys,
            issuer,
            regulator,
        })
    }

    /// Founds the network in `folder`, with fresh secrets. This keeps all cores busy for a minute or so.
    pub fn found(&self, folder: &Path, settings: &Settings) -> Result<Founded> {
        self.check()?;
        expect_no_network(folder)?;
        let rng = &mut rand::thread_rng();
        let committee = SecretKey::random(rng);
        let setup = |name| {
            let matrices = self.compile(name, committee.public_key())?;
            self.make_keys(name, matrices, &Trapdoor::random(rng), &folder.join("keys"), settings)
        };
        let circuits = self.circuits().into_iter().map(setup).collect::<Result<_>>()?;
        let founded = self.deal(&committee, circuits, false)?;
        founded.write(folder)?;
        Ok(founded)
    }
}

/// Refuses a folder whose keys a new network would overwrite.
pub fn expect_no_network(folder: &Path) -> Result<()> {
    match ["network.toml", "issuer.key", "regulator.key", "validator-1"]
        .iter()
        .find(|name| folder.join(name).exists())
    {
        Some(name) => Err(ErrorKind::AlreadyExists
            .because(format!("{} already holds {name}; choose a new folder", folder.display()))),
        None => Ok(()),
    }
}

/// Writes `validator.toml` into a validator's folder, with leave to create its store once. The
/// folder also holds `validator.key` and, with `tls`, `tls.pem`; `network.toml` and `keys` lie above it.
pub fn write_validator_config(home: &Path, endpoint: &str, tls: bool) -> Result<()> {
    let port = endpoint.rsplit_once(':').map_or("", |(_, port)| port);
    let listen = if is_loopback(endpoint) {
        endpoint.replace("localhost", "127.0.0.1")
    } else {
        format!("0.0.0.0:{port}")
    };
    let text = include_str!("validator.toml").replace("{listen}", &listen).replace("{endpoint}", endpoint);
    write_private(home.join("validator.toml"), if tls { text.replace("# tls = ", "tls = ") } else { text })?;
    write_private(
        home.join("store.first-run"),
        "The validator creates its store on its first run, and removes this file.\n",
    )
}

impl Founded {
    /// Writes the network file, the keys, and a folder per validator.
    pub fn write(&self, folder: &Path) -> Result<()> {
        expect_no_network(folder)?;
        let id = self.network.id();
        let write_key =
            |path, text: String| write_private(path, Zeroizing::new([&Zeroizing::new(text), "\n"].concat()));
        for (number, (key, endpoint)) in
            (1..).zip(self.validators.iter().zip(&self.network.config().endpoints))
        {
            let home = folder.join(format!("validator-{number}"));
            create_private_folder(&home)?;
            write_key(home.join("validator.key"), key.to_text(id))?;
            let tls_key = &self.tls_keys[number - 1];
            tls_key.iter().try_for_each(|pem| write_private(home.join("tls.pem"), pem))?;
            write_validator_config(&home, endpoint, tls_key.is_some())?;
        }
        write_key(folder.join("issuer.key"), self.issuer.to_text(id))?;
        self.regulator.iter().try_for_each(|key| write_key(folder.join("regulator.key"), key.to_text(id)))?;
        let path = folder.join("network.toml");
        std::fs::write(&path, self.network.text()).map_err(file_error(&path))
    }
}
