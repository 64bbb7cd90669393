//! The end of a joint founding: every party works out the network file for itself, every validator
//! signs it, and each party writes its own key file.

use std::path::PathBuf;

use paxpay_client::{
    ErrorKind, Result, read_armored, read_text, require, write_private, write_public,
};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{
    CheckedNetwork, Config, Id, IssuerKey, NetworkFile, RegulatorKey, ValidatorKey,
};
use serde::Serialize;

use crate::ceremony::Transcript;
use crate::installing::{install_proving_keys, install_validator};
use crate::validator_folder::write_key;
use crate::{CeremonyReport, Founder, Role};

/// How far the signing of the network file has come.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Assembly {
    /// The network's id.
    pub network: Id,
    /// The validators whose signatures are still missing. No file is written while any is missing.
    pub waiting_for: Vec<String>,
    /// The network file in the party's folder, and then its configuration or key file.
    pub files: Vec<PathBuf>,
    /// The ceremony that made the network's proving keys.
    pub ceremony: CeremonyReport,
}

/// Writes a key file, unless there is one already. An existing file may hold later keys, so it is
/// only checked.
fn keep_key<T: Armored>(path: PathBuf, key: &T, network: &Id) -> Result<PathBuf> {
    if path.exists() {
        read_armored::<T>(&path, network).map(drop)
    } else {
        write_key(&path, key, network)
    }?;
    Ok(path)
}

impl Founder {
    fn unsigned_file(&self, transcript: &Transcript) -> NetworkFile {
        let (roster, genesis) = (&self.exchange.roster, transcript.genesis());
        let pins = roster
            .validators()
            .iter()
            .map(|card| card.tls_pin.into_iter().collect())
            .collect();
        let config = Config::first(
            &genesis,
            roster.blueprint().endpoints,
            pins,
            transcript.keys.clone(),
        );
        NetworkFile::signed(genesis, config, &[])
    }

    fn signed_copy(&self, validator: usize) -> PathBuf {
        self.exchange
            .folder
            .join("network")
            .join(format!("{}.toml", self.exchange.board.name(validator)))
    }

    /// Notes that this validator signs `network`, and refuses to sign any other under the same
    /// roster. Two signed networks would split the committee, each with too few validators.
    fn commit_to(&self, network: &Id) -> Result<()> {
        let kept = self
            .home
            .join(format!("{}.network", self.exchange.roster.fingerprint()));
        if !kept.exists() {
            return write_private(kept, format!("{network}\n"));
        }
        require(
            read_text(&kept)?.trim() == network.to_string(),
            format!(
                "{} has signed the network file of another ceremony under this roster; put that \
                 ceremony's steps back, or draft a new roster",
                self.card().name
            ),
        )
    }

    /// Checks the whole founding and, if this party is a validator, signs the network file. Once
    /// all validators have signed, this writes the network file, the proving keys and the party's
    /// own files into its private folder. What an earlier call wrote there is never replaced.
    pub fn assemble(&self) -> Result<Assembly> {
        let transcript = self.transcript()?;
        let ceremony = transcript.report();
        ceremony.expect_finished()?;
        let mut file = self.unsigned_file(&transcript);
        let (id, installed) = (file.genesis.id(), self.home.join("network.toml"));
        if installed.exists() && *CheckedNetwork::parse(&read_text(&installed)?)?.id() != id {
            return Err(ErrorKind::AlreadyExists
                .because(format!("{} is another network's", installed.display())));
        }

        let share = (self.card().role == Role::Validator)
            .then(|| self.party.share(&transcript.committee.deals))
            .transpose()?;
        let validator_key =
            share.map(|share| ValidatorKey::new(&share, self.key.authority.clone()));
        if let Some(key) = &validator_key {
            self.commit_to(&id)?;
            file.sign(key);
            write_public(&self.signed_copy(self.party.place), file.to_text()?)?;
        }
        let missing =
            self.exchange
                .board
                .for_each(&self.exchange.board.validators(), |validator| {
                    let path = self.signed_copy(validator);
                    if !path.exists() {
                        return Ok(Some(self.exchange.board.name(validator).to_owned()));
                    }
                    let copy = NetworkFile::parse(&read_text(&path)?)?;
                    let key = |file: &NetworkFile| {
                        file.genesis
                            .validators
                            .get(validator)
                            .map(|member| member.receipt_key)
                    };
                    require(
                        key(&copy) == key(&file) && copy.signers().contains(&validator),
                        format!("{} does not bear its signature", path.display()),
                    )?;
                    require(
                        file.merge(&copy).is_ok(),
                        "it has signed another network file; did it see another ceremony?",
                    )?;
                    Ok(None)
                })?;
        let waiting_for: Vec<_> = missing.into_iter().flatten().collect();
        let files = if waiting_for.is_empty() {
            self.install(&CheckedNetwork::new(file)?, validator_key, installed)?
        } else {
            Vec::new()
        };
        Ok(Assembly {
            network: id,
            waiting_for,
            files,
            ceremony,
        })
    }

    fn install(
        &self,
        network: &CheckedNetwork,
        validator_key: Option<ValidatorKey>,
        file: PathBuf,
    ) -> Result<Vec<PathBuf>> {
        install_proving_keys(&self.home, network, |keys| self.exchange.key_file(keys))?;
        let (id, keyring) = (network.id(), self.key.authority.clone().into());
        let own = match (validator_key, self.card().role) {
            (Some(key), _) => {
                install_validator(&self.home, network, &key, self.key.tls_pem.as_ref())
            }
            (_, Role::Issuer) => keep_key(self.home.join("issuer.key"), &IssuerKey(keyring), id),
            _ => keep_key(self.home.join("regulator.key"), &RegulatorKey(keyring), id),
        }?;
        if !file.exists() {
            write_public(&file, network.text())?;
        }
        Ok(vec![file, own])
    }
}
