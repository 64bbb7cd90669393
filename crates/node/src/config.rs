//! `validator.toml`, and the files that it names.

use std::io::Read;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use paxpay_protocol::armor::Armored;
use paxpay_protocol::authority::ValidatorKey;
use paxpay_protocol::network::{Network, NetworkFile};
use serde::Deserialize;
use zeroize::Zeroizing;

const FORMAT: u32 = 1;

/// Paths are relative to the file's folder.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Config {
    format: u32,
    network: PathBuf,
    key: PathBuf,
    pub(crate) store: PathBuf,
    pub(crate) proving_keys: Option<PathBuf>,
    pub(crate) listen: SocketAddr,
    /// Threads that verify and sign; by default, one per core.
    pub(crate) workers: Option<usize>,
}

fn read(path: &Path) -> Result<Zeroizing<String>, String> {
    let mut text = Zeroizing::new(String::with_capacity(4096));
    std::fs::File::open(path)
        .and_then(|file| file.take(NetworkFile::MAX_BYTES as u64 + 1).read_to_string(&mut text))
        .map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
    Ok(text)
}

impl Config {
    pub(crate) fn load(path: &Path) -> Result<Self, String> {
        let in_file = |cause: &str| format!("{}: {cause}", path.display());
        let mut config: Self = toml::from_str(&read(path)?).map_err(|error| in_file(error.message()))?;
        if config.format != FORMAT {
            return Err(in_file(&format!("format {} needs a newer release of PaxPay", config.format)));
        }
        if config.workers.is_some_and(|workers| !(1..=1024).contains(&workers)) {
            return Err(in_file("`workers` must be 1 to 1024"));
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        for named in [&mut config.network, &mut config.key, &mut config.store]
            .into_iter()
            .chain(&mut config.proving_keys)
        {
            *named = folder.join(&named);
        }
        Ok(config)
    }

    pub(crate) fn network_and_key(&self) -> Result<(Network, ValidatorKey), String> {
        let network = Network::parse(&read(&self.network)?)
            .map_err(|cause| format!("{}: {cause}", self.network.display()))?;
        if network.genesis().insecure && !self.listen.ip().is_loopback() {
            return Err("this network's keys are public test keys, so it is served on loopback only".into());
        }
        let key = ValidatorKey::from_text(&read(&self.key)?, network.id());
        Ok((network, key.map_err(|cause| format!("{}: {cause}", self.key.display()))?))
    }

    /// Whoever founds the network leaves this file, as leave to create the store once.
    pub(crate) fn first_run_marker(&self) -> PathBuf {
        self.store.with_extension("first-run")
    }
}
