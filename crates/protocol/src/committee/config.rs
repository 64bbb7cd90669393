//! Checks on a [`Config`], the changing part of a network file: that it is consistent in itself,
//! and that it may follow an earlier version.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use super::era::Era;
use super::file::{CircuitKeys, Config, Genesis, WHAT};
use crate::{Bytes, Error};

const MAX_PINS: usize = 4;

/// Whether `host:port` names this machine.
pub fn is_loopback(endpoint: &str) -> bool {
    endpoint
        .parse::<SocketAddr>()
        .is_ok_and(|address| address.ip().is_loopback())
        || endpoint.starts_with("localhost:")
}

/// Checks that `endpoint` has the form `host:port`.
pub fn check_endpoint(endpoint: &str) -> Result<(), Error> {
    let is_name = |host: &str| {
        (1..=253).contains(&host.len())
            && host
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
    };
    let named = endpoint
        .rsplit_once(':')
        .is_some_and(|(host, port)| is_name(host) && port.parse::<u16>().is_ok());
    Error::unless(
        named || endpoint.parse::<SocketAddr>().is_ok(),
        "endpoint",
        "write it as host:port",
    )
}

/// Checks the endpoint and the TLS pins of each member of one committee.
pub(super) fn check_routes(
    era: Era,
    endpoints: &[String],
    tls_pins: &[Vec<Bytes<32>>],
    genesis: &Genesis,
) -> Result<(), Error> {
    Error::unless(
        endpoints.len() == era.size() && tls_pins.len() == era.size(),
        WHAT,
        "it needs one endpoint and one list of pins per validator",
    )?;
    for (seat, (endpoint, pins)) in era.seats().zip(endpoints.iter().zip(tls_pins)) {
        check_endpoint(endpoint)?;
        let (number, local) = (seat + 1, is_loopback(endpoint));
        Error::unless(
            local || !genesis.insecure,
            WHAT,
            "insecure keys are for loopback only",
        )?;
        Error::unless(
            local || !pins.is_empty(),
            WHAT,
            format!("validator {number} is off loopback, and needs a TLS pin"),
        )?;
        Error::unless(
            pins.len() <= MAX_PINS,
            WHAT,
            format!("validator {number} has more than {MAX_PINS} TLS pins"),
        )?;
    }
    Ok(())
}

impl Config {
    /// The first configuration of a new network, with the issuer and regulator keys of its genesis.
    pub fn first(
        genesis: &Genesis,
        endpoints: Vec<String>,
        tls_pins: Vec<Vec<Bytes<32>>>,
        circuits: Vec<CircuitKeys>,
    ) -> Self {
        let regulator_keys = genesis.regulator_key.into_iter().collect();
        let issuers = genesis.issuer.into_iter().collect();
        Self {
            version: 1,
            endpoints,
            tls_pins,
            regulator_keys,
            issuers,
            circuits,
        }
    }

    /// Checks that the configuration is consistent, and fits `genesis` and the committee of `era`.
    pub(super) fn check_in(&self, era: Era, genesis: &Genesis) -> Result<(), Error> {
        check_routes(era, &self.endpoints, &self.tls_pins, genesis)?;
        let has_authorities = self.issuers.is_empty() == genesis.pool.is_some()
            && genesis.issuer.is_some() != genesis.pool.is_some()
            && self.regulator_keys.is_empty() == genesis.regulator_key.is_none();
        Error::unless(
            has_authorities,
            WHAT,
            "its issuer or regulator keys do not fit its genesis",
        )?;

        let depths: BTreeSet<_> = self.circuits.iter().map(|keys| keys.list_depth).collect();
        Error::unless(
            depths.len() == 1,
            WHAT,
            "it needs circuits, all with one depth of the list",
        )?;
        let versions: BTreeSet<_> = self
            .circuits
            .iter()
            .map(|keys| (&keys.name, keys.version))
            .collect();
        Error::unless(
            versions.len() == self.circuits.len(),
            WHAT,
            "it lists one version of a circuit twice",
        )?;
        let in_use = |name: &String| {
            self.circuits
                .iter()
                .any(|keys| keys.name == *name && !keys.retired)
        };
        Error::unless(
            versions.iter().all(|(name, _)| in_use(name)),
            WHAT,
            "every version of one of its circuits is retired",
        )
    }

    /// Checks that this configuration has a higher version than `earlier`, and keeps every issuer,
    /// regulator and circuit key of `earlier`. Past requests can be verified only with those keys.
    pub fn check_follows(&self, earlier: &Self) -> Result<(), Error> {
        Error::unless(
            self.version > earlier.version,
            WHAT,
            format!("its version is not above {}", earlier.version),
        )?;
        let is_kept = |old: &CircuitKeys| {
            self.circuits.iter().any(|keys| {
                *keys
                    == CircuitKeys {
                        retired: keys.retired,
                        ..old.clone()
                    }
            })
        };
        let keeps_all = self.issuers.ends_with(&earlier.issuers)
            && self.regulator_keys.ends_with(&earlier.regulator_keys)
            && earlier.circuits.iter().all(is_kept);
        Error::unless(
            keeps_all,
            WHAT,
            "it drops or changes a key that an earlier version lists",
        )
    }
}
