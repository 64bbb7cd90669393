//! The insecure committee, and its Groth16 keys: made on first use, and cached in the user's cache
//! folder under the hash of each circuit's constraints.

use std::collections::HashMap;
use std::fs;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use paxpay_blindsig::SecretKey;
use paxpay_client::{Result, Settings, invalid, quoted, write_private};
use paxpay_founding::{Blueprint, Founded, expect_no_network};
use paxpay_protocol::{Bytes, Circuit, CircuitKeys, Element, Shape, decode, encode};
use paxpay_snark::Trapdoor;
use rand::SeedableRng;
use rand_chacha::ChaCha20Rng;

use crate::internal;

/// One circuit's keys, with what it takes to forge its proofs.
pub(crate) struct DevCircuit {
    pub(crate) keys: CircuitKeys,
    pub(crate) trapdoor: Trapdoor,
    pub(crate) input_terms: Vec<Element>,
}

/// The committee's secret, which is the same for everyone.
pub(crate) fn committee() -> SecretKey {
    SecretKey::random(&mut ChaCha20Rng::from_seed(
        *b"paxpay insecure committee key 01",
    ))
}

/// Where the proving keys are cached.
pub fn folder() -> PathBuf {
    dirs::cache_dir()
        .unwrap_or_else(std::env::temp_dir)
        .join("paxpay")
        .join("dev-keys")
}

fn load_or_make(
    blueprint: &Blueprint,
    name: &'static str,
    settings: &Settings,
) -> Result<DevCircuit> {
    let matrices = blueprint.compile(name, committee().public_key())?;
    let (digest, folder) = (matrices.digest(), folder());
    let trapdoor = Trapdoor::random(&mut ChaCha20Rng::from_seed(digest));
    let index = folder.join(format!("{}.index-2", Bytes(digest)));
    fs::create_dir_all(&folder)?;
    let lock = File::create(index.with_extension("lock"))?;
    lock.lock()?;

    let is_whole = |keys: &CircuitKeys| {
        folder
            .join(keys.file_name())
            .metadata()
            .is_ok_and(|file| file.len() == keys.proving_key_bytes)
    };
    let cached = fs::read(&index)
        .ok()
        .and_then(|bytes| decode::<(CircuitKeys, Vec<Element>)>(&bytes, "index").ok());
    let (keys, input_terms) = match cached.filter(|(keys, _)| is_whole(keys)) {
        Some(cached) => cached,
        None => {
            let input_terms: Vec<_> = trapdoor
                .input_terms(&matrices)
                .map_err(internal)?
                .into_iter()
                .map(Element)
                .collect();
            let made = (
                blueprint.make_keys(name, matrices, &trapdoor, &folder, settings)?,
                input_terms,
            );
            write_private(&index, encode(&made))?;
            made
        }
    };
    // One cached circuit can serve at every depth of the list, and under several relations, so both
    // are taken from the blueprint.
    Ok(DevCircuit {
        keys: CircuitKeys {
            list_depth: blueprint.list_depth,
            relation: blueprint.relation,
            ..keys
        },
        trapdoor,
        input_terms,
    })
}

pub(crate) fn circuit(
    blueprint: &Blueprint,
    name: &'static str,
    settings: &Settings,
) -> Result<Arc<DevCircuit>> {
    type Known = HashMap<(&'static str, bool, u8, u32), Arc<DevCircuit>>;
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    let (mut known, key) = (
        KNOWN.lock(),
        (
            name,
            blueprint.regulated,
            blueprint.list_depth,
            blueprint.relation,
        ),
    );
    if let Some(circuit) = known.get(&key) {
        return Ok(circuit.clone());
    }
    Ok(known
        .entry(key)
        .or_insert(Arc::new(load_or_make(blueprint, name, settings)?))
        .clone())
}

/// The keys of the named circuits, leaving out any that the blueprint's relation lacks. This
/// blocks, for a minute or so if the keys are not cached yet.
pub fn keys(
    blueprint: &Blueprint,
    names: &[&'static str],
    settings: &Settings,
) -> Result<Vec<CircuitKeys>> {
    blueprint.check()?;
    let is_too_new = |name: &str| {
        let later = [Circuit::Transfer(Shape::Sweep), Circuit::Claim].map(Circuit::name);
        blueprint.relation == 1 && later.contains(&name)
    };
    let wanted = names.iter().filter(|name| !is_too_new(name));
    wanted
        .map(|name| Ok(circuit(blueprint, name, settings)?.keys.clone()))
        .collect()
}

/// A new network of the insecure committee, with only the named circuits of the blueprint's relation.
pub fn found_with(
    blueprint: &Blueprint,
    circuits: &[&'static str],
    settings: &Settings,
) -> Result<Founded> {
    blueprint.deal(&committee(), keys(blueprint, circuits, settings)?, true)
}

/// A new network of the insecure committee, with relation 1's keys and beside them those of the
/// blueprint's relation.
pub fn found_on_all_relations(blueprint: &Blueprint, settings: &Settings) -> Result<Founded> {
    let mut circuits = keys(&blueprint.for_relation(1), &blueprint.circuits(), settings)?;
    for later in keys(blueprint, &blueprint.circuits(), settings)? {
        let earlier = circuits.iter().find(|keys| keys.name == later.name);
        if earlier.is_none_or(|keys| keys.verifying_key != later.verifying_key) {
            let version = earlier.map_or(1, |keys| keys.version + 1);
            circuits.push(CircuitKeys { version, ..later });
        }
    }
    blueprint.deal(&committee(), circuits, true)
}

/// Copies proving keys from the cache into a folder.
pub fn copy_keys(circuits: &[CircuitKeys], into: &Path) -> Result<()> {
    fs::create_dir_all(into)?;
    for keys in circuits {
        // The file is copied and not linked, so that no later change to it can reach the cache.
        fs::copy(folder().join(keys.file_name()), into.join(keys.file_name()))?;
    }
    Ok(())
}

/// Like [`Blueprint::found`], with the insecure committee and its cached keys. The network has the
/// `named` circuits of the blueprint's relation. With no name it has all of them, and the circuits
/// of relation 1 too.
pub fn found(
    blueprint: &Blueprint,
    named: &[String],
    into: &Path,
    settings: &Settings,
) -> Result<Founded> {
    expect_no_network(into)?;
    let known = blueprint.circuits();
    let circuit_called = |name: &String| {
        let unknown = || {
            invalid(format!(
                "{} is none of the circuits {}",
                quoted(name),
                known.join(", ")
            ))
        };
        known
            .iter()
            .copied()
            .find(|circuit| circuit == name)
            .ok_or_else(unknown)
    };
    let founded = match &named
        .iter()
        .map(circuit_called)
        .collect::<Result<Vec<_>>>()?[..]
    {
        [] => found_on_all_relations(blueprint, settings),
        circuits => found_with(blueprint, circuits, settings),
    }?;
    copy_keys(&founded.network.config().circuits, &into.join("keys"))?;
    founded.write(into).map(|()| founded)
}
