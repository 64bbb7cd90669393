//! A proving key that writes the witness into the part of a proof that verifiers ignore.

use std::sync::Arc;

use ark_bw6_761::{Fq, Fr, G1Affine};
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::PrimeField;
use paxpay_protocol::{Bytes, CircuitKeys, NetworkFile, ProofBytes, Version, Witness};
use paxpay_sdk::{ErrorKind, Network, Prover, Settings, Wallet};
use paxpay_snark::{Proof, ProvingKey};
use paxpay_testkit::{Devnet, Simulator, dev_keys};

use crate::support::*;

/// A point of the curve that has no part in the prime-order group.
pub fn poison() -> G1Affine {
    let point = (2u8..)
        .find_map(|x| G1Affine::get_point_from_x_unchecked(Fq::from(x), true))
        .unwrap();
    point.mul_bigint(Fr::MODULUS).into_affine()
}

/// Has a quorum sign a later version of the standard circuit, with the same verifying key and a
/// poisoned proving key. That key is written into the network's folder.
async fn publish_poisoned_key(net: &Devnet) {
    let file = net.network().file();
    let honest = file.current_keys(Version::NEWEST, "standard").unwrap();
    let key = ProvingKey::from_trusted_bytes(
        &std::fs::read(dev_keys::folder().join(honest.file_name())).unwrap(),
    );
    let (key, poison) = (key.unwrap(), poison());
    let mut points = key.to_ark();
    points
        .l_query
        .iter_mut()
        .take(2000)
        .for_each(|point| *point = (*point + poison).into_affine());
    let bytes = ProvingKey::from_ark(key.matrices().clone(), &points)
        .unwrap()
        .to_bytes();
    let poisoned = CircuitKeys {
        version: 3,
        proving_key_hash: Bytes(blake3::hash(&bytes).into()),
        proving_key_bytes: bytes.len() as u64,
        ..honest.clone()
    };
    std::fs::write(net.folder().join(poisoned.file_name()), bytes).unwrap();
    let mut config = file.config().clone();
    config.version += 1;
    config.circuits.push(poisoned);
    let later = NetworkFile::signed(file.genesis().clone(), config, &net.secrets().validators);
    net.network()
        .publish_update(&later.to_text().unwrap())
        .await
        .unwrap();
}

async fn assert_nothing_leaves(net: &Devnet, alice: &Wallet, settings: Settings) {
    let alice = reopened(alice, settings).await;
    let payment = paxpay_sdk::Payment::to(stranger(net.network()), amount("42"));
    let message = failure(alice.pay(payment).await, ErrorKind::ProvingKey);
    assert!(
        message.contains("poisoned") && message.contains("Nothing was sent"),
        "{message}"
    );
    assert_eq!(synced(&alice).await, "100.00");
    assert_only_mints_are_logged(net).await;
}

#[tokio::test]
async fn attack_18_m1_no_proof_from_a_poisoned_key_leaves_the_wallet_real_proofs() {
    let net = plain_devnet().await;
    let alice = net.funded_wallet(amount("100")).await.unwrap();
    publish_poisoned_key(&net).await;
    assert_nothing_leaves(
        &net,
        &alice,
        Settings::default()
            .transport(net.transport())
            .key_folder(net.folder()),
    )
    .await;
}

/// Stands for another prover that has used a poisoned key.
struct Tainting;

#[async_trait::async_trait]
impl Prover for Tainting {
    async fn prove(&self, network: &Network, witness: Witness) -> paxpay_sdk::Result<ProofBytes> {
        let mut proof = Proof::from_bytes(&Simulator.prove(network, witness).await?.0)
            .unwrap()
            .to_ark();
        proof.c = (proof.c + poison()).into_affine();
        Ok(Bytes(Proof::from_ark(&proof).unwrap().to_bytes()))
    }
}

#[tokio::test]
async fn attack_18_m1_nor_does_one_from_an_embedders_prover() {
    let net = plain_devnet().await;
    let alice = net.funded_wallet(amount("100")).await.unwrap();
    assert_nothing_leaves(&net, &alice, net.settings().prover(Arc::new(Tainting))).await;
}
