//! The next committee of an in-process network, made by one party that holds every present key.

use paxpay_blindsig::SecretKey;
use paxpay_contract::ChainKey;
use paxpay_protocol::{
    Bytes, CheckedNetwork, Member, NextCommittee, Secret, ValidatorKey, quorum_of,
};
use paxpay_sdk::Result;

use crate::internal;

fn reshare(dealers: &[ValidatorKey], size: usize) -> Result<Vec<ValidatorKey>> {
    let rng = &mut rand::thread_rng();
    let mut dealt = vec![Vec::new(); size];
    for dealer in dealers {
        let shares = dealer
            .share()?
            .deal(size, quorum_of(size), rng)
            .map_err(internal)?;
        dealt
            .iter_mut()
            .zip(shares)
            .for_each(|(received, share)| received.push(share));
    }
    let places: Vec<_> = (0..dealers.len()).collect();
    let key_of = |received: &Vec<SecretKey>| {
        let share = SecretKey::reshared(received, &places).map_err(internal)?;
        Ok(ValidatorKey::new(&share, Secret::random(rng)))
    };
    dealt.iter().map(key_of).collect()
}

/// The agreed file of the next era, and the keys of its `size` members. `present` holds the key of each
/// member of the network's latest committee.
pub(crate) fn next_committee(
    network: &CheckedNetwork,
    present: &[ValidatorKey],
    size: usize,
) -> Result<(CheckedNetwork, Vec<ValidatorKey>)> {
    let keys = reshare(&present[..network.quorum()], size)?;
    let member_of = |key: &ValidatorKey| {
        Ok(Member {
            receipt_key: key.signer().public(),
            share_key: Bytes(key.share()?.public_key().to_bytes()),
            chain_key: network
                .genesis()
                .pool
                .map(|_| ChainKey::of_member(key.receipts_secret()))
                .transpose()?
                .map(|key| key.address()),
        })
    };
    let mut file = network.unchecked().succeeded_by(NextCommittee {
        resharing: Bytes(rand::random()),
        validators: keys.iter().map(member_of).collect::<Result<_>>()?,
        // Nothing of a devnet is on a socket.
        endpoints: vec!["127.0.0.1:0".into(); size],
        tls_pins: vec![Vec::new(); size],
    });
    for key in &keys {
        file.sign(key);
    }
    for (place, key) in present.iter().enumerate() {
        if let Some(signature) = file.agreement_by(key) {
            file.add_agreement(place, signature);
        }
    }
    Ok((CheckedNetwork::new(file)?, keys))
}
