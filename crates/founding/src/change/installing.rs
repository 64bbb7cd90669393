//! Writing a new member's validator folder, network file and proving keys.

use std::path::{Path, PathBuf};

use paxpay_client::{Error, ErrorKind, Network, Result, Settings, read_text, write_public};
use paxpay_protocol::{CheckedNetwork, CircuitKeys, NetworkFile, ValidatorKey};

use super::plan::{CommitteeChange, NETWORK_FILE};
use crate::ceremony::read_pinned;
use crate::committee::Committee;
use crate::installing::install_validator;

const KEYS_FOLDER: &str = "keys";

fn read_key(path: &Path, keys: &CircuitKeys) -> Result<Vec<u8>> {
    read_pinned(path, &keys.proving_key_hash, keys.proving_key_bytes)
}

/// The network file in `home`, if there is one. That file must be of the same committee as `next`,
/// or of a later one. Any other is refused, since a present validator may be running from it.
pub(super) fn installed_file(home: &Path, next: &CheckedNetwork) -> Result<Option<CheckedNetwork>> {
    let path = home.join(NETWORK_FILE);
    if !path.exists() {
        return Ok(None);
    }
    let installed = NetworkFile::parse(&read_text(&path)?).and_then(CheckedNetwork::proposed);
    let installed = installed.map_err(|cause| Error::from(cause).at(path.display()))?;
    let committees = installed.unchecked().agreements();
    if installed.id() != next.id() || !committees.starts_with(&next.unchecked().agreements()) {
        return Err(ErrorKind::AlreadyExists.because(format!(
            "{} is the file of another committee, and was left as it is; a new validator needs a \
             folder of its own",
            path.display()
        )));
    }
    Ok(Some(installed))
}

impl CommitteeChange {
    /// The key that the new member with the private folder `home` serves with.
    pub(super) fn new_key(&self, home: &Path, committee: &Committee) -> Result<ValidatorKey> {
        let (party, key) = self.new_member(home)?;
        let share = party.share(&committee.deals)?;
        Ok(ValidatorKey::new(&share, key.authority.clone()))
    }

    /// Finds a checked copy of one proving key. It is taken from `folder` if that is given, and
    /// otherwise from beside the exchange's network file, or from wherever a wallet would find it.
    async fn find_key(
        &self,
        keys: &CircuitKeys,
        folder: Option<&Path>,
        present: &Network,
    ) -> Result<PathBuf> {
        let beside = self.folder.join(KEYS_FOLDER);
        let path = folder.unwrap_or(&beside).join(keys.file_name());
        match read_key(&path, keys) {
            Ok(_) => Ok(path),
            Err(problem) if folder.is_some() => Err(problem),
            Err(_) => present.proving_key_file(keys).await,
        }
    }

    /// Copies each proving key that `next` lists into `home`, since wallets can fetch keys only
    /// from the current committee. No key is written unless all have been found.
    async fn provide_keys(
        &self,
        home: &Path,
        next: &CheckedNetwork,
        folder: Option<&Path>,
        settings: &Settings,
    ) -> Result<()> {
        let present =
            Network::from_text(self.network.text(), settings.clone().in_the_open()).await?;
        let mut copies = Vec::new();
        for keys in next.config().circuits.iter().filter(|keys| !keys.retired) {
            let target = home.join(KEYS_FOLDER).join(keys.file_name());
            if read_key(&target, keys).is_err() {
                let source = self
                    .find_key(keys, folder, &present)
                    .await
                    .map_err(|error| {
                        error.so(
                            "Nothing was installed; --keys names a folder with the proving keys",
                        )
                    })?;
                copies.push((keys, source, target));
            }
        }
        copies
            .iter()
            .try_for_each(|(keys, source, target)| write_public(target, read_key(source, keys)?))
    }

    /// Brings the network file and the proving keys of an installed member up to `next`, and says
    /// whether `next` was newer. This never makes a validator's folder, which its operator may have
    /// moved.
    pub(super) async fn update_installed(
        &self,
        home: &Path,
        next: &CheckedNetwork,
        keys: Option<&Path>,
        settings: &Settings,
    ) -> Result<bool> {
        if installed_file(home, next)?.is_some_and(|installed| installed.rank() >= next.rank()) {
            return Ok(false);
        }
        self.provide_keys(home, next, keys, settings).await?;
        write_public(&home.join(NETWORK_FILE), next.text()).map(|()| true)
    }

    /// Step 4, by each new member: writes its validator's folder, the proving keys and the next network file
    /// into `home`, and gives the path of `validator.toml`. Until the present members have agreed, that
    /// file is only proposed, and nobody but the new validators accepts it. A repeat takes a later file.
    ///
    /// The proving keys come from the folder `keys`. Without one they are looked for beside the exchange's
    /// network file, and then fetched from the present validators.
    pub async fn install(
        &self,
        home: impl AsRef<Path>,
        keys: Option<&Path>,
        settings: Settings,
    ) -> Result<PathBuf> {
        let (home, committee) = (home.as_ref(), self.board.committee()?);
        let own = self.new_key(home, &committee)?;
        let next = self.latest_file(&committee)?;
        installed_file(home, &next)?;
        self.provide_keys(home, &next, keys, &settings).await?;
        let (_, founder) = self.new_member(home)?;
        let config = install_validator(home, &next, &own, founder.tls_pem.as_ref())?;
        // The network file is written last, so that its presence shows a whole installation.
        self.update_installed(home, &next, keys, &settings).await?;
        Ok(config)
    }
}
