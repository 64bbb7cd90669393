//! Founding a network with one dealer, for trials.
//!
//! The dealer sees every share and the Groth16 trapdoors, and could create money that nobody can
//! see. This code keeps none of them, but only the dealer knows that it ran unchanged.

use std::path::Path;

use paxpay_blindsig::{PublicKey, SecretKey};
use paxpay_client::{
    ErrorKind, Result, Settings, Stage, create_private_folder, write_private, write_public,
};
use paxpay_contract::ChainKey;
use paxpay_protocol::{
    Bytes, CheckedNetwork, CircuitKeys, Config, Genesis, IssuerKey, Member, NetworkFile, Origin,
    RegulatorKey, Secret, ValidatorKey, is_loopback, quorum_of,
};
use paxpay_rpc::TlsKey;
use paxpay_snark::{Matrices, ProvingKey, Trapdoor};
use zeroize::Zeroizing;

use crate::blueprint::{Blueprint, setup_failed};
use crate::validator_folder::{write_key, write_validator_folder};

/// A new network with all of its secrets.
#[non_exhaustive]
pub struct Founded {
    /// The network file.
    pub network: CheckedNetwork,
    /// Each validator's key, in the order of the validators.
    pub validators: Vec<ValidatorKey>,
    /// For each validator, the PEM text of its TLS key, if it has one.
    pub tls_keys: Vec<Option<Zeroizing<String>>>,
    /// The issuer's key, unless the network has a pool.
    pub issuer: Option<IssuerKey>,
    /// On a regulated network, the regulator's key.
    pub regulator: Option<RegulatorKey>,
}

impl Blueprint {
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
        let key = ProvingKey::generate(matrices, trapdoor, &|done| report(0.99 * done))
            .map_err(setup_failed)?;
        let (keys, bytes) = self.export_key(name, &key);
        create_private_folder(folder)?;
        write_private(folder.join(keys.file_name()), bytes)?;
        report(1.0);
        Ok(keys)
    }

    /// Runs every circuit's setup with fresh secrets, and writes the proving keys into `folder`.
    pub fn make_all_keys(
        &self,
        committee: PublicKey,
        folder: &Path,
        settings: &Settings,
    ) -> Result<Vec<CircuitKeys>> {
        let setup = |name| {
            let matrices = self.compile(name, committee)?;
            let trapdoor = Trapdoor::random(&mut rand::thread_rng());
            self.make_keys(name, matrices, &trapdoor, folder, settings)
        };
        self.circuits().into_iter().map(setup).collect()
    }

    /// Splits the secret key `committee` into shares for new validators, and signs the network
    /// file.
    pub fn deal(
        &self,
        committee: &SecretKey,
        circuits: Vec<CircuitKeys>,
        insecure: bool,
    ) -> Result<Founded> {
        self.check()?;
        let rng = &mut rand::thread_rng();
        let shares = committee
            .deal(self.validators, quorum_of(self.validators), rng)
            .map_err(setup_failed)?;
        let validators: Vec<_> = shares
            .iter()
            .map(|share| ValidatorKey::new(share, Secret::random(rng)))
            .collect();
        let member = |(key, share): (&ValidatorKey, &SecretKey)| {
            Ok(Member {
                receipt_key: key.signer().public(),
                share_key: Bytes(share.public_key().to_bytes()),
                chain_key: self
                    .pool
                    .map(|_| ChainKey::of_member(key.receipts_secret()))
                    .transpose()?
                    .map(|key| key.address()),
            })
        };
        let (issuer, regulator) = (
            self.pool
                .is_none()
                .then(|| IssuerKey(Secret::random(rng).into())),
            self.regulated
                .then(|| RegulatorKey(Secret::random(rng).into())),
        );
        let genesis = Genesis {
            asset: self.asset.clone(),
            decimals: self.decimals,
            insecure,
            committee_key: Bytes(committee.public_key().to_bytes()),
            regulator_key: regulator.as_ref().map(|key| key.signer().public()),
            origin: Origin::Dealer,
            issuer: issuer.as_ref().map(IssuerKey::public),
            pool: self.pool,
            validators: validators
                .iter()
                .zip(&shares)
                .map(member)
                .collect::<Result<_>>()?,
        };
        let on_loopback = (self.base_port..=u16::MAX).map(|port| format!("127.0.0.1:{port}"));
        let endpoints: Vec<_> = self
            .endpoints
            .iter()
            .cloned()
            .chain(on_loopback)
            .take(self.validators)
            .collect();
        let tls_key = |endpoint: &String| {
            (self.tls || !is_loopback(endpoint))
                .then(|| TlsKey::generate(endpoint))
                .transpose()
        };
        let tls_keys = endpoints
            .iter()
            .map(tls_key)
            .collect::<Result<Vec<_>, _>>()?;
        let pins = |key: &Option<Zeroizing<String>>| {
            key.iter()
                .map(|pem| Ok(TlsKey::from_pem(pem)?.pin()))
                .collect()
        };
        let tls_pins = tls_keys.iter().map(pins).collect::<Result<_>>()?;
        let config = Config::first(&genesis, endpoints, tls_pins, circuits);
        Ok(Founded {
            network: CheckedNetwork::new(NetworkFile::signed(genesis, config, &validators))?,
            validators,
            tls_keys,
            issuer,
            regulator,
        })
    }

    /// Founds the network in `folder`, with fresh secrets. This keeps all cores busy for a minute
    /// or so.
    pub fn found(&self, folder: &Path, settings: &Settings) -> Result<Founded> {
        self.check()?;
        expect_no_network(folder)?;
        let committee = SecretKey::random(&mut rand::thread_rng());
        let circuits =
            self.make_all_keys(committee.public_key(), &folder.join("keys"), settings)?;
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
        Some(name) => Err(ErrorKind::AlreadyExists.because(format!(
            "{} already holds {name}; choose a new folder",
            folder.display()
        ))),
        None => Ok(()),
    }
}

impl Founded {
    /// Writes the network file, the keys, and a folder per validator.
    pub fn write(&self, folder: &Path) -> Result<()> {
        expect_no_network(folder)?;
        let id = self.network.id();
        for (number, (key, endpoint)) in
            (1..).zip(self.validators.iter().zip(&self.network.config().endpoints))
        {
            let home = folder.join(format!("validator-{number}"));
            write_validator_folder(
                &home,
                &self.network,
                key,
                endpoint,
                self.tls_keys[number - 1].as_deref(),
            )?;
        }
        self.issuer
            .iter()
            .try_for_each(|key| write_key(&folder.join("issuer.key"), key, id))?;
        self.regulator
            .iter()
            .try_for_each(|key| write_key(&folder.join("regulator.key"), key, id))?;
        write_public(&folder.join("network.toml"), self.network.text())
    }
}
