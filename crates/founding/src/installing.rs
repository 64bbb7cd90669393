//! Writes a party's private files at the end of a founding or a change of committee: proving keys,
//! key files, and the folder that a validator runs from.

use std::path::{Path, PathBuf};

use paxpay_client::{
    ErrorKind, Result, file_error, invalid, read_armored, sync_folder, write_public,
};
use paxpay_protocol::{CheckedNetwork, CircuitKeys, ValidatorKey};

use crate::ceremony::read_pinned;
use crate::validator_folder::write_validator_folder;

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
        write_validator_folder(&draft, network, key, endpoint, tls_key)?;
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
