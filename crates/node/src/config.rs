//! `validator.toml`, and the files that it names.

use std::net::SocketAddr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use paxpay_chain::{HttpNode, Node};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{CheckedNetwork, NetworkFile, ValidatorKey};
use paxpay_rpc::TlsKey;
use paxpay_server::TrustedProxies;
use paxpay_validator::Archive;
use serde::{Deserialize, Deserializer};
use zeroize::Zeroizing;

use crate::files::read;
use crate::stores::Location;
use crate::{Result, archive};

const FORMAT: i64 = 1;
const DEFAULT_KEPT_ENTRIES: u64 = 100_000;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Config {
    #[serde(rename = "format")]
    _format: i64,
    network: PathBuf,
    key: PathBuf,
    store: String,
    postgres_ca: Option<PathBuf>,
    archive: Option<String>,
    keep_entries: Option<u64>,
    chain: Option<String>,
    #[serde(default)]
    chain_on_trusted_network: bool,
    pub(crate) proving_keys: Option<PathBuf>,
    pub(crate) listen: SocketAddr,
    pub(crate) advertise: Option<String>,
    tls: Option<PathBuf>,
    #[serde(default)]
    pub(crate) behind_tls_proxy: bool,
    #[serde(default, deserialize_with = "trusted_proxies")]
    pub(crate) trusted_proxies: TrustedProxies,
    pub(crate) metrics: Option<SocketAddr>,
    #[serde(default)]
    pub(crate) log_format: LogFormat,
    workers: Option<usize>,
    pub(crate) max_connections: Option<usize>,
    #[serde(skip)]
    folder: PathBuf,
}

fn trusted_proxies<'de, D: Deserializer<'de>>(list: D) -> Result<TrustedProxies, D::Error> {
    TrustedProxies::parse(&Vec::<String>::deserialize(list)?).map_err(serde::de::Error::custom)
}

pub(crate) fn read_secret(path: &Path) -> Result<Zeroizing<String>> {
    let text = read(path)?;
    if path.metadata()?.permissions().mode() & 0o077 != 0 {
        return Err(format!(
            "others than its owner may use {0}; run: chmod 600 {0}",
            path.display()
        )
        .into());
    }
    Ok(text)
}

/// Describes a TOML error by its line number and cause, and suggests the nearest name for an
/// unknown key. The line itself is not quoted, since it may hold a password.
fn explain(error: &toml::de::Error, text: &str) -> String {
    let line = error
        .span()
        .and_then(|span| text.get(..span.start))
        .unwrap_or_default()
        .matches('\n')
        .count()
        + 1;
    let mut names = error.message().split('`').skip(1).step_by(2);
    let unknown = names
        .next()
        .filter(|_| error.message().starts_with("unknown field"));
    let nearest = unknown.and_then(|unknown| {
        let likeness =
            |name: &&str| (1e6 * strsim::jaro_winkler(&unknown.to_lowercase(), name)) as u32;
        Some((unknown, names.max_by_key(likeness)?))
    });
    match nearest {
        Some((unknown, nearest)) => {
            format!(
                "line {line}: there is no key `{}`; did you mean `{nearest}`?",
                unknown.escape_debug()
            )
        }
        None => format!("line {line}: {}", error.message()),
    }
}

impl Config {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let config = Self::parse(&read(path)?, path.parent().unwrap_or(Path::new("")));
        Ok(config.map_err(|cause| format!("{}: {cause}", path.display()))?)
    }

    fn parse(text: &str, folder: &Path) -> Result<Self, String> {
        let table: toml::Table = text.parse().map_err(|error| explain(&error, text))?;
        if let Some(format) = table
            .get("format")
            .and_then(toml::Value::as_integer)
            .filter(|format| *format != FORMAT)
        {
            return Err(format!("format {format} needs a newer release of PaxPay"));
        }
        let mut config: Self = toml::from_str(text).map_err(|error| explain(&error, text))?;
        for (name, value, most) in [
            ("workers", config.workers, 1024),
            ("max_connections", config.max_connections, 65_536),
        ] {
            if value.is_some_and(|value| !(1..=most).contains(&value)) {
                return Err(format!("`{name}` must be 1 to {most}"));
            }
        }
        if config.keep_entries.is_some() && config.archive.is_none() {
            return Err("`keep_entries` needs an `archive` for the other entries".into());
        }
        let optional = [
            &mut config.proving_keys,
            &mut config.tls,
            &mut config.postgres_ca,
        ]
        .into_iter()
        .flatten();
        for named in [&mut config.network, &mut config.key]
            .into_iter()
            .chain(optional)
        {
            *named = folder.join(&named);
        }
        config.folder = folder.into();
        Ok(config)
    }

    pub(crate) fn network_and_key(&self) -> Result<(CheckedNetwork, ValidatorKey)> {
        // A member of the next committee starts under a file that is only proposed, so such a file
        // is accepted here. `Validator::open` refuses it for any other validator.
        let mut network = NetworkFile::parse(&read(&self.network)?)
            .and_then(CheckedNetwork::proposed)
            .map_err(|cause| format!("{}: {cause}", self.network.display()))?;
        let kept = self.successor_file();
        if kept.exists() {
            let later = network.successor(&read(&kept)?);
            network = later
                .map_err(|cause| format!("{}: {cause}", kept.display()))?
                .unwrap_or(network);
        }
        if network.genesis().insecure && !self.listen.ip().is_loopback() {
            return Err(
                "this network's keys are public test keys, so it is served on loopback only".into(),
            );
        }
        let key = ValidatorKey::from_text(&read_secret(&self.key)?, network.id());
        Ok((
            network,
            key.map_err(|cause| format!("{}: {cause}", self.key.display()))?,
        ))
    }

    pub(crate) fn tls_key(&self) -> Result<Option<TlsKey>> {
        let Some(path) = &self.tls else {
            return Ok(None);
        };
        Ok(Some(
            TlsKey::from_pem(&read_secret(path)?)
                .map_err(|cause| format!("{}: {cause}", path.display()))?,
        ))
    }

    pub(crate) fn workers(&self) -> usize {
        self.workers
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    }

    pub(crate) fn store(&self) -> Location {
        if ["postgres://", "postgresql://"]
            .iter()
            .any(|scheme| self.store.starts_with(scheme))
        {
            Location::Postgres {
                url: self.store.clone(),
                authority: self.postgres_ca.clone(),
                folder: self.folder.clone(),
            }
        } else {
            Location::Rocks(self.folder.join(&self.store))
        }
    }

    pub(crate) fn archive(&self) -> Result<Option<Arc<dyn Archive>>> {
        let open = |place: &String| archive::open(place, &self.folder);
        self.archive.as_ref().map(open).transpose()
    }

    /// The validator's own chain node, which it has exactly if its network is pooled.
    pub(crate) fn chain_node(&self, network: &CheckedNetwork) -> Result<Option<Arc<dyn Node>>> {
        let node = match (&self.chain, network.genesis().pool) {
            (None, None) => return Ok(None),
            (None, Some(_)) => {
                return Err(
                    "this network has a pool, so set `chain` to the URL of your own chain node"
                        .into(),
                );
            }
            (Some(_), None) => return Err("`chain` is set, but this network has no pool".into()),
            (Some(url), Some(_)) => HttpNode::new(url)?,
        };
        if !node.is_authentic() && !self.chain_on_trusted_network {
            return Err("`chain` must begin with https://, or anyone on the way could make up deposits. If you \
                trust that network, set `chain_on_trusted_network`".into());
        }
        Ok(Some(Arc::new(node)))
    }

    pub(crate) fn kept_entries(&self) -> u64 {
        self.keep_entries.unwrap_or(DEFAULT_KEPT_ENTRIES)
    }

    /// Where the next committee's network file is saved once it has sealed this validator. It is
    /// kept outside the store, so that no recovery lets the validator sign after its seal.
    pub(crate) fn successor_file(&self) -> PathBuf {
        self.folder.join("successor.toml")
    }

    /// A marker that the network's founder leaves beside the configuration. It permits the first
    /// run to create the store, and is then removed.
    pub(crate) fn first_run_marker(&self) -> PathBuf {
        self.folder.join("store.first-run")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEAST: &str =
        "format = 1\nnetwork = 'n'\nkey = 'k'\nstore = 's'\nlisten = '127.0.0.1:1'\n";

    #[test]
    fn a_mistake_is_named_by_its_line_and_an_unknown_key_gets_a_suggestion() {
        let error = |text: &str| Config::parse(text, Path::new("")).err().unwrap();
        assert_eq!(
            error(&format!("{LEAST}wokers = 2")),
            "line 6: there is no key `wokers`; did you mean `workers`?"
        );
        assert!(error(&format!("{LEAST}max-connections = 2")).ends_with("`max_connections`?"));
        assert!(error(&format!("{LEAST}workers = 0")).contains("1 to 1024"));
        assert!(
            error(&format!("{LEAST}trusted_proxies = ['10.0.0.0/8', 'lb']"))
                .starts_with("line 6: \"lb\"")
        );
        assert!(error("format = 2\nnovelty = 1").contains("newer release"));
        assert!(
            Config::parse(
                &format!("\u{feff}{}", LEAST.replace('\n', "\r\n")),
                Path::new("")
            )
            .is_ok()
        );
    }
}
