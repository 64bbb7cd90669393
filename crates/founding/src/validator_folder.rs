//! Writes key files, and the folder that a validator runs from.

use std::path::Path;

use paxpay_client::{Result, create_private_folder, write_private};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{CheckedNetwork, Id, ValidatorKey, is_loopback};
use zeroize::Zeroizing;

pub(crate) fn write_key(path: &Path, key: &impl Armored, network: &Id) -> Result<()> {
    write_private(
        path,
        Zeroizing::new([Zeroizing::new(key.to_text(network)).as_str(), "\n"].concat()),
    )
}

pub(crate) fn write_validator_folder(
    home: &Path,
    network: &CheckedNetwork,
    key: &ValidatorKey,
    endpoint: &str,
    tls_key: Option<&String>,
) -> Result<()> {
    create_private_folder(home)?;
    write_key(&home.join("validator.key"), key, network.id())?;
    tls_key
        .iter()
        .try_for_each(|pem| write_private(home.join("tls.pem"), pem))?;
    write_validator_config(
        home,
        endpoint,
        tls_key.is_some(),
        network.genesis().pool.is_some(),
    )
}

/// Writes `validator.toml` into a validator's folder, with the marker that lets the validator
/// create its store once. The configuration expects `validator.key` and, with `tls`, `tls.pem` in
/// the same folder, and `network.toml` and `keys` in the folder above.
fn write_validator_config(home: &Path, endpoint: &str, tls: bool, is_pooled: bool) -> Result<()> {
    let port = endpoint.rsplit_once(':').map_or("", |(_, port)| port);
    let listen = if is_loopback(endpoint) {
        endpoint.replace("localhost", "127.0.0.1")
    } else {
        format!("0.0.0.0:{port}")
    };
    let text = include_str!("validator.toml")
        .replace("{listen}", &listen)
        .replace("{endpoint}", endpoint)
        + if is_pooled {
            include_str!("validator-pooled.toml")
        } else {
            ""
        };
    write_private(
        home.join("validator.toml"),
        if tls {
            text.replace("# tls = ", "tls = ")
        } else {
            text
        },
    )?;
    write_private(
        home.join("store.first-run"),
        "The validator creates its store on its first run, and removes this file.\n",
    )
}
