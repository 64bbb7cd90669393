use std::fs;

use ark_bls12_377::{G1Projective, G2Projective};
use ark_serialize::{CanonicalDeserialize, CanonicalSerialize};
use paxpay_blindsig::{Dealing, SecretKey};
use paxpay_protocol::encode;

use super::*;
use crate::committee::{Confirmation, Deal, TestSignature};
use paxpay_client::ErrorKind;

/// Where a commitment's first coefficient lies, after the proof.
const FIRST: std::ops::Range<usize> = 96..96 + PublicKey::BYTES;

fn honest_deal(dealer: &Founder) -> Deal {
    dealer
        .party
        .deal_of(&dealer.party.dealing(3).unwrap())
        .unwrap()
}

/// A well-formed deal of another secret.
fn second_deal(dealer: &Founder) -> Deal {
    let context = dealer.exchange.board.dealer_context(dealer.party.place);
    dealer
        .party
        .deal_of(&Dealing::new(3, &context.0, || rand::random::<u128>().into()).unwrap())
        .unwrap()
}

#[test]
fn every_validator_gets_a_share_of_one_key_and_no_share_travels_in_the_clear() {
    let table = Table::after(3);
    let committee = table.exchange.board.committee().unwrap();
    let public = encode(&committee.deals.signed);
    for (validator, share_key) in table.parties.iter().zip(&committee.share_keys) {
        assert_eq!(
            validator
                .party
                .share(&committee.deals)
                .unwrap()
                .public_key(),
            *share_key
        );
        let dealing = validator.party.dealing(3).unwrap();
        for share in (0..4).map(|recipient| dealing.share(recipient).to_bytes()) {
            assert!(
                !public
                    .windows(32)
                    .any(|window| share.chunks(32).any(|half| half == window))
            );
        }
    }
    assert!(
        committee
            .key
            .check_sharing(&committee.share_keys, 3)
            .is_ok()
    );
    assert!([2, 4].iter().all(|threshold| {
        committee
            .key
            .check_sharing(&committee.share_keys, *threshold)
            .is_err()
    }));
    assert!(
        committee.share_keys[0]
            .check_sharing(&committee.share_keys, 3)
            .is_err()
    );

    for round in [Founder::deal, Founder::confirm, Founder::test_sign] {
        round(&table.parties[1]).unwrap();
        assert_fails(round(&table.parties[4]), "only validators", "");
    }
    assert_eq!(
        table.exchange.verify_key_generation().unwrap(),
        committee.transcript
    );
}

#[test]
fn a_bad_share_is_blamed_on_its_dealer() {
    let table = Table::after(1);
    let (cheat, mut deal) = (&table.parties[2], honest_deal(&table.parties[2]));
    deal.shares[0] = cheat
        .party
        .seal_share(0, &SecretKey::random(&mut rand::thread_rng()))
        .unwrap();
    deal.shares[1] = honest_deal(&table.parties[3]).shares[1].clone();
    cheat.party.send(deal.clone()).unwrap();
    assert_fails(
        table.parties[0].confirm(),
        "cedar: ",
        "dealt to ash does not match its commitment",
    );
    assert_fails(
        table.parties[1].confirm(),
        "cedar: ",
        "dealt to birch cannot be decrypted",
    );
    deal.shares.pop();
    cheat.party.send(deal).unwrap();
    assert_fails(
        table.parties[3].confirm(),
        "cedar: ",
        "one share for each validator",
    );
}

#[test]
fn a_commitment_of_the_wrong_length_is_blamed_on_its_dealer() {
    let table = Table::after(1);
    let cheat = &table.parties[1];
    for length in [2, 4] {
        cheat
            .party
            .send(
                cheat
                    .party
                    .deal_of(&cheat.party.dealing(length).unwrap())
                    .unwrap(),
            )
            .unwrap();
        assert_fails(
            table.parties[0].confirm(),
            "birch: ",
            &format!("{length} coefficients, and the threshold is 3"),
        );
    }
}

#[test]
fn two_deals_to_two_parties_are_blamed_on_their_dealer() {
    let table = Table::after(1);
    let cheat = &table.parties[3];
    table.parties[0].confirm().unwrap();
    cheat.party.send(second_deal(cheat)).unwrap();
    table.parties[1..4]
        .iter()
        .for_each(|validator| drop(validator.confirm().unwrap()));
    assert_fails(
        table.parties[1].test_sign(),
        "dogwood: it has signed two different deals",
        "ash confirmed",
    );
    assert_fails(
        table.parties[0].confirm(),
        "dogwood: it has signed two different deals",
        "",
    );
}

#[test]
fn a_false_accusation_is_blamed_on_the_accuser() {
    let table = Table::after(2);
    let liar = &table.parties[2];
    let mut deals = table
        .exchange
        .board
        .read_round::<Confirmation>()
        .unwrap()
        .remove(2)
        .body
        .deals;
    deals[0].0 = liar.party.sign(second_deal(liar)).id();
    liar.party.send(Confirmation { deals }).unwrap();
    assert_fails(
        table.parties[1].test_sign(),
        "cedar: ",
        "a deal that ash never signed",
    );
}

#[test]
fn a_key_chosen_to_cancel_the_others_is_blamed_on_its_dealer() {
    type Points = (G2Projective, G2Projective, G1Projective);
    let points = |bytes: &[u8]| Points::deserialize_compressed(bytes).unwrap();
    let table = Table::after(1);
    let cheat = &table.parties[3];
    let own = SecretKey::random(&mut rand::thread_rng()).public_key();
    let others = table.parties[..3]
        .iter()
        .map(|dealer| points(&honest_deal(dealer).commitment[FIRST]));
    let rogue = others.fold(points(&own.to_bytes()), |rest, other| {
        (rest.0 - other.0, rest.1 - other.1, rest.2 - other.2)
    });
    let mut deal = honest_deal(cheat);
    rogue
        .serialize_compressed(&mut deal.commitment[FIRST])
        .unwrap();
    cheat.party.send(deal).unwrap();
    assert_fails(
        table.parties[0].confirm(),
        "dogwood: ",
        "does not prove possession",
    );

    // Another dealer's proof is bound to that dealer.
    cheat.party.send(honest_deal(&table.parties[0])).unwrap();
    assert_fails(
        table.parties[1].confirm(),
        "dogwood: ",
        "does not prove possession",
    );
}

#[test]
fn a_bad_test_signature_is_blamed_on_its_signer() {
    let table = Table::after(3);
    table.parties[1]
        .party
        .send(
            table
                .exchange
                .board
                .read_round::<TestSignature>()
                .unwrap()
                .remove(0)
                .body,
        )
        .unwrap();
    assert_fails(
        table.exchange.verify_key_generation(),
        "birch: ",
        "not made with its share",
    );
}

#[test]
fn a_missing_forged_foreign_or_newer_message_names_its_party() {
    let table = Table::after(1);
    let root = table.folder.path();
    let path = table.exchange.board.round_file::<Deal>(2);
    let (text, confirm) = (fs::read_to_string(&path).unwrap(), || {
        table.parties[0].confirm()
    });
    fs::remove_file(&path).unwrap();
    assert_fails(confirm(), "cedar: its deal is missing", "cedar.deal");
    fs::write(&path, text.replace("deal-1:", "deal-2:")).unwrap();
    assert_fails(confirm(), "cedar: ", "format version 2");
    assert_eq!(confirm().unwrap_err().kind(), ErrorKind::NewerFormat);
    fs::write(&path, &text[..text.len() / 2]).unwrap();
    assert_fails(confirm(), "cedar: ", "damaged or cut short");

    let mut forged = table.parties[3].party.sign(honest_deal(&table.parties[2]));
    table.exchange.board.write(&path, &forged).unwrap();
    assert_fails(confirm(), "cedar: ", "is another party's");
    for author in [2, usize::MAX] {
        forged.author = author;
        table.exchange.board.write(&path, &forged).unwrap();
        assert_fails(confirm(), "cedar: ", "does not bear its author's signature");
    }

    let elsewhere = accept(
        root,
        "cedar",
        &draft(root.join("other"), cards(root)).unwrap(),
    );
    fs::copy(elsewhere.deal().unwrap(), &path).unwrap();
    assert_fails(confirm(), "cedar: ", "made for another roster");
}
