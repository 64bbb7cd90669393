//! Writes a party's private files at the end of a founding or a change of committee: proving keys,
//! key files, and the folder that a validator runs from.

use std::path::{Path, PathBuf};

use paxpay_client::{
    ErrorKind, Result, create_private_folder, file_error, invalid, read_armored, sync_folder,
    write_private, write_public,
};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{CheckedNetwork, CircuitKeys, Id, ValidatorKey, is_loopback};
use zeroize::Zeroizing;

use crate::ceremony::read_pinned;

/// Copies each proving key that the network lists from where `source` says, and checks it.
pub(crate) fn install_proving_keys(
    home: &Path,
    network: &CheckedNetwork,
    source: impl Fn(&CircuitKeys) -> PathBuf,
) -> Result<()> {
    for keys in network
        .config()
        .circuits
        .iter()
        .filter(|keys| !keys.retired)
    {
        let bytes = read_pinned(
            &source(keys),
            &keys.proving_key_hash,
            keys.proving_key_bytes,
        )?;
        write_public(&home.join("keys").join(keys.file_name()), bytes)?;
    }
    Ok(())
}

/// Writes a validator's folder, and returns the path of its `validator.toml`. The folder appears
/// whole, and only once, since it holds the marker that lets a validator start with an empty store.
pub(crate) fn install_validator(
    home: &Path,
    network: &CheckedNetwork,
    key: &ValidatorKey,
    tls_key: Option<&String>,
) -> Result<PathBuf> {
    let seat = network.seat_of(key)?;
    let route = seat.and_then(|seat| Some((seat, network.route(seat)?)));
    let (seat, (endpoint, _)) =
        route.ok_or_else(|| invalid("the network file lacks this validator"))?;
    let folder = home.join(format!("validator-{}", seat + 1));
    if !folder.exists() {
        let draft = folder.with_extension("part");
        write_validator_folder(&draft, network.id(), key, endpoint, tls_key)?;
        let revealed = std::fs::rename(&draft, &folder).and_then(|()| sync_folder(home));
        revealed.map_err(file_error(&folder))?;
    } else if network.seat_of(&read_armored(&folder.join("validator.key"), network.id())?)?
        != Some(seat)
    {
        let cause = format!(
            "{} holds another validator's key, and was left as it is",
            folder.display()
        );
        return Err(ErrorKind::AlreadyExists.because(cause));
    }
    Ok(folder.join("validator.toml"))
}

pub(crate) fn write_key(path: &Path, key: &impl Armored, network: &Id) -> Result<()> {
    write_private(
        path,
        Zeroizing::new([Zeroizing::new(key.to_text(network)).as_str(), "\n"].concat()),
    )
}

pub(crate) fn write_validator_folder(
    home: &Path,
    network: &Id,
    key: &ValidatorKey,
    endpoint: &str,
    tls_key: Option<&String>,
) -> Result<()> {
    create_private_folder(home)?;
    write_key(&home.join("validator.key"), key, network)?;
    tls_key
        .iter()
        .try_for_each(|pem| write_private(home.join("tls.pem"), pem))?;
    write_validator_config(home, endpoint, tls_key.is_some())
}

/// Writes `validator.toml` into a validator's folder, with the marker that lets the validator
/// create its store once. The configuration expects `validator.key` and, with `tls`, `tls.pem` in
/// the same folder, and `network.toml` and `keys` in the folder above.
fn write_validator_config(home: &Path, endpoint: &str, tls: bool) -> Result<()> {
    let port = endpoint.rsplit_once(':').map_or("", |(_, port)| port);
    let listen = if is_loopback(endpoint) {
        endpoint.replace("localhost", "127.0.0.1")
    } else {
        format!("0.0.0.0:{port}")
    };
    let text = include_str!("validator.toml")
        .replace("{listen}", &listen)
        .replace("{endpoint}", endpoint);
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
