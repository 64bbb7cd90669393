//! Attacks played against real validators. Those that a circuit stops are in `paxpay-circuits`.

use paxpay_blindsig::BlindSignature;
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{
    Action, Answer, Attestation, Bytes, Field, Opening, Owner, PlacedLeaf, Policy,
    PolicyDifference, Refusal, Request, SentList, Shape, Submission, Transfer, Version, Voucher,
    Waiver, digest,
};
use paxpay_rpc::Link;
use paxpay_sdk::{Admission, ErrorKind, Payment, Wallet};
use paxpay_testkit::{Devnet, Factory};

use crate::support::*;

/// Whether these validators' shares for one output make the committee's signature.
fn sign_together(
    net: &Devnet,
    answers: &[(usize, &Answer)],
    output: usize,
    opening: &Opening,
) -> bool {
    let share = |(validator, answer): &(usize, &Answer)| {
        (
            *validator,
            BlindSignature::from_bytes(&answer.shares[output].0).unwrap(),
        )
    };
    let blind = BlindSignature::aggregate(&answers.iter().map(share).collect::<Vec<_>>()).unwrap();
    let committee = net.network().file().committee();
    committee.verify(
        &opening.message,
        &blind.unblind(
            committee,
            &opening.base,
            &opening.blinding,
            &mut rand::thread_rng(),
        ),
    )
}

under_first_and_newest_relation!(attack_01_a_split_view_signs_no_output);
async fn attack_01_a_split_view_signs_no_output(relation: Version) {
    let net = scripted_devnet_under(relation).await;
    let factory = Factory::new(net.network().file(), relation);
    let (mut plan, mut views) = (factory.plan(Shape::Wide), Vec::new());
    plan.payments.truncate(4);
    for (zeroed, member) in net.members().iter().enumerate() {
        let mut variant = plan.clone();
        variant.payments[zeroed].amount = 0;
        let (draft, submission) = factory.submission(&variant).unwrap();
        views.push((draft, member.submit(submission).await.unwrap()));
    }
    for output in 0..4 {
        let signers: Vec<_> = views
            .iter()
            .enumerate()
            .filter(|(validator, _)| *validator != output)
            .collect();
        let answers: Vec<_> = signers
            .iter()
            .map(|(validator, (_, answer))| (*validator, answer))
            .collect();
        for (_, (draft, _)) in &signers {
            assert!(
                draft.openings[output].message == signers[0].1.0.openings[output].message,
                "a quorum saw this very coin"
            );
            assert!(!sign_together(
                &net,
                &answers,
                output,
                &draft.openings[output]
            ));
        }
    }

    let (draft, one_view) = factory.submission(&factory.plan(Shape::Wide)).unwrap();
    let answers = futures::future::try_join_all(
        net.members()[..3]
            .iter()
            .map(|member| member.submit(one_view.clone())),
    )
    .await
    .unwrap();
    assert!(sign_together(
        &net,
        &answers.iter().enumerate().collect::<Vec<_>>(),
        0,
        &draft.openings[0]
    ));
}

under_first_and_newest_relation!(attack_02_one_coin_in_both_slots_is_refused_despite_a_valid_proof);
async fn attack_02_one_coin_in_both_slots_is_refused_despite_a_valid_proof(relation: Version) {
    let net = scripted_devnet_under(relation).await;
    let factory = Factory::new(net.network().file(), relation);
    let mut plan = factory.plan(Shape::Standard);
    plan.inputs[1] = plan.inputs[0];
    let refused = refusal(
        net.members()[0]
            .submit(factory.submission(&plan).unwrap().1)
            .await,
    );
    assert!(refused.to_string().contains("two of its serials are equal"));
}

#[tokio::test]
async fn attack_05_and_attack_07_a_known_id_is_never_signed_anew() {
    let net = scripted_devnet().await;
    let (factory, validator) = (Factory::newest(net.network().file()), &net.members()[0]);
    let plan = factory.plan(Shape::Standard);
    let [first, other_proof] = [(); 2].map(|()| factory.submission(&plan).unwrap().1);
    let mut other_coins = first.clone();
    other_coins.request.blinded.swap(0, 1);
    assert_ne!(first.request.proof, other_proof.request.proof);

    assert_eq!(
        refusal(validator.submit(other_coins.clone()).await),
        Refusal::InvalidProof
    );
    let answer = validator.submit(first).await.unwrap();
    for repeat in [other_proof, other_coins] {
        assert_eq!(validator.submit(repeat).await.unwrap(), answer);
    }
    assert_eq!(whole_log(&**validator).await.len(), 1);
}

fn transfer(request: &mut Request) -> &mut Transfer {
    let Action::Transfer(transfer) = &mut request.body.action else {
        unreachable!()
    };
    transfer
}

#[tokio::test]
async fn attack_06_a_forwarded_request_with_any_part_swapped_locks_nothing() {
    let net = scripted_devnet().await;
    let (factory, validator) = (Factory::newest(net.network().file()), &net.members()[0]);
    let [victim, other] = factory.many(2).unwrap().try_into().unwrap();
    let swaps: [fn(&mut Request, Request); 6] = [
        |victim, mut other| {
            *victim = Request {
                body: {
                    transfer(&mut other).serials = transfer(victim).serials.clone();
                    other.body
                },
                ..other
            }
        },
        |victim, mut other| transfer(victim).serials[1] = transfer(&mut other).serials[1],
        |victim, other| victim.body.notes = other.body.notes,
        |victim, other| victim.body.context = other.body.context,
        |victim, other| victim.blinded[0] = other.blinded[0],
        |victim, _| transfer(victim).self_note[0] ^= 1,
    ];
    for swap in swaps {
        let mut forged = victim.clone();
        swap(&mut forged.request, other.request.clone());
        assert_eq!(
            refusal(validator.submit(forged).await),
            Refusal::InvalidProof
        );
    }
    assert!(validator.submit(victim).await.is_ok() && validator.submit(other).await.is_ok());
}

#[tokio::test]
async fn attack_11_one_identity_and_one_address_each_open_one_account_per_generation() {
    let net = devnet().await;
    let (regulator, id) = (net.regulator().unwrap(), net.network().id());
    let new_wallet = async || {
        Wallet::create(net.new_path(), net.network(), PASSPHRASE)
            .await
            .unwrap()
            .0
    };
    let (first, second) = (new_wallet().await, new_wallet().await);
    let attestation = regulator
        .attest(&Admission::new(first.address(), "José Weiß"))
        .unwrap()
        .attestation;
    first.register(&attestation).await.unwrap();
    failure(
        regulator.attest(&Admission::new(second.address(), "jose  WEISS")),
        ErrorKind::AlreadyExists,
    );
    failure(
        regulator.attest(&Admission::new(first.address(), "another")),
        ErrorKind::AlreadyExists,
    );

    // Even a regulator that has lost its register gets neither past the validators.
    let admitted = Attestation::from_text(&attestation, id).unwrap().admission;
    let (mut same_person, mut same_address) = (admitted, admitted);
    (same_person.owner, same_address.identity_tag) =
        (second.address().payee(id).unwrap().owner, Bytes([7; 32]));
    for (wallet, admission) in [(&second, same_person), (&first, same_address)] {
        let attestation = admission
            .sign(net.secrets().regulator.as_ref().unwrap(), id)
            .to_text(id);
        assert!(
            failure(wallet.register(&attestation).await, ErrorKind::Refused)
                .contains("registered already")
        );
    }
}

under_first_and_newest_relation!(attack_13_an_old_policy_a_forged_one_or_anothers_waiver);
async fn attack_13_an_old_policy_a_forged_one_or_anothers_waiver(relation: Version) {
    let net = scripted_devnet_under(relation).await;
    let (file, validator) = (net.network().file(), &net.members()[0]);
    let mut factory = Factory::new(file, relation);
    net.regulator()
        .unwrap()
        .add_sanctions(&[factory.key.viewing_key().address(file.id())])
        .await
        .unwrap();
    let plan = factory.plan(Shape::Standard);
    let (draft, under_old) = factory.submission(&plan).unwrap();
    assert_eq!(
        refusal(validator.submit(under_old.clone()).await),
        Refusal::PolicyReplaced { epoch: 1 }
    );

    let mut relabelled = under_old;
    relabelled.request.policy = Some(validator.status().await.unwrap().policy);
    assert_eq!(
        refusal(validator.submit(relabelled).await),
        Refusal::InvalidProof
    );

    let key = net.secrets().regulator.as_ref().unwrap();
    let booked = (relation != Version::FIRST).then_some(plan.booking.period);
    let anothers = Waiver::new(Bytes([1; 32]), booked, key, file).0;
    let mut forged = anothers;
    forged.terms.waiver_for = Some(draft.id);
    for (header, cause) in [(anothers, "another request"), (forged, "not signed")] {
        factory.policy.header = header;
        assert!(
            refusal(validator.submit(factory.submission(&plan).unwrap().1).await)
                .to_string()
                .contains(cause)
        );
    }
    factory.policy.header = Waiver::new(draft.id, booked, key, file).0;
    assert!(
        validator
            .submit(factory.submission(&plan).unwrap().1)
            .await
            .is_ok()
    );
}

#[tokio::test]
async fn attack_14_and_w12_nothing_is_replayed_on_a_network_with_the_same_committee_key() {
    let (home, away) = (scripted_devnet().await, scripted_devnet().await);
    let (alice, bob) = alice_and_bob(&home).await;
    let sent = pay(&alice, to(&bob, "1")).await;
    for entry in whole_log(&*home.members()[0]).await {
        let uncertified = Submission {
            certificate: None,
            ..entry.submission
        };
        assert!(matches!(
            refusal(away.members()[0].submit(uncertified).await),
            Refusal::InvalidProof | Refusal::Malformed(_)
        ));
    }
    home.regulator()
        .unwrap()
        .add_sanctions(&[bob.address()])
        .await
        .unwrap();
    let policy = home.members()[0].policy_page(0).await.unwrap();
    assert!(
        refusal(away.members()[0].publish_policy(policy).await)
            .to_string()
            .contains("not signed")
    );
    assert!(whole_log(&*away.members()[0]).await.is_empty());

    let twin = restored(&away, &bob).await.unwrap();
    let attestation = home
        .regulator()
        .unwrap()
        .accounts()
        .unwrap()
        .remove(1)
        .attestation;
    failure(twin.register(&attestation).await, ErrorKind::WrongNetwork);
    failure(
        twin.receive(&sent.token.unwrap()).await,
        ErrorKind::WrongNetwork,
    );
    failure(
        twin.pay(Payment::to(alice.address(), amount("1"))).await,
        ErrorKind::WrongNetwork,
    );
    failure(
        paxpay_sdk::Issuer::open(away.network(), home.folder().join("issuer.key")).await,
        ErrorKind::WrongNetwork,
    );

    // The tag in a text only catches mistakes: changing it gains nothing.
    let (from, into) = (home.network().id(), away.network().id());
    let voucher = Voucher::from_text(&alice.proof_of_payment(sent.id, 0).unwrap(), from).unwrap();
    failure(
        paxpay_sdk::Auditor::new(away.network()).verify_payment(&voucher.to_text(into)),
        ErrorKind::InvalidInput,
    );
    failure(
        twin.register(
            &Attestation::from_text(&attestation, from)
                .unwrap()
                .to_text(into),
        )
        .await,
        ErrorKind::InvalidInput,
    );
}

#[tokio::test]
async fn attack_31_a_difference_that_leaves_two_ranges_over_one_address() {
    let net = scripted_devnet().await;
    let (file, outlaw) = (net.network().file(), stranger(net.network()));
    net.regulator()
        .unwrap()
        .add_sanctions(&[outlaw])
        .await
        .unwrap();
    let member = &net.members()[0];
    let held = member.policy_page(0).await.unwrap().verify(file).unwrap();
    let base = held.list.placed().unwrap();

    // The regulator signs one more leaf. It covers the address as well, and restricts nothing, so
    // the address could pay while every copy of the list showed it as sanctioned.
    let owner = outlaw.payee(file.id()).unwrap().owner;
    let next = Owner::from_field(owner.field() + Field::from(1));
    let mut leaves: Vec<_> = base.leaves().copied().collect();
    let (place, back_door) = (
        leaves.len() as u32,
        PlacedLeaf {
            bounds: [owner, next, next],
            ..PlacedLeaf::default()
        },
    );
    leaves.push(back_door);
    let mut terms = held.header.terms;
    terms.epoch += 1;
    terms.list_hash = digest("placed list", &vec![digest("list page", &leaves)]);
    let header = terms.sign(net.secrets().regulator.as_ref().unwrap(), file.id());
    let difference = PolicyDifference {
        header,
        base: base.hash(),
        leaves: [(place, back_door)].into(),
    };
    let whole = Policy {
        header,
        list: SentList::Placed(leaves),
    };

    // The first two are the checks of a wallet.
    for said in [
        difference.verify(base, file).err().unwrap().to_string(),
        whole.clone().verify(file).err().unwrap().to_string(),
        refusal(member.publish_difference(difference).await).to_string(),
        refusal(member.publish_policy(whole).await).to_string(),
    ] {
        assert!(
            said.contains("two of its ranges cover one address"),
            "{said}"
        );
    }
    assert_eq!(member.status().await.unwrap().policy, held.header);
}
