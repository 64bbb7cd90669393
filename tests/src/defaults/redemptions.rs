//! Whom the issuer pays out, and to whom it returns money.

use paxpay_protocol::encryption::encrypt;
use paxpay_protocol::{Bytes, Destination, Opening, Shape, Submission, Version, encode};
use paxpay_rpc::Link;
use paxpay_sdk::{
    Days, ErrorKind, Id, Issuer, JournalFilter, JournalKind, RedemptionOrder, RedemptionState,
    Rejection, Settlement, Wallet,
};
use paxpay_testkit::{Devnet, Factory};

use crate::support::*;

async fn redeemed(wallet: &Wallet, order: RedemptionOrder) -> Id {
    let id = wallet.redeem(order).await.unwrap().id;
    wallet.flush().await;
    id
}

fn ten() -> RedemptionOrder {
    RedemptionOrder::new(amount("10"), "account 1")
}

/// A redemption by a changed wallet, whose note names `named` as its holder.
async fn redeemed_in_the_name_of(net: &Devnet, relation: Version, named: &Wallet) -> Id {
    let file = net.network().file();
    let factory = Factory::new(net.network().file(), relation);
    let mut plan = factory.plan(Shape::Standard);
    (plan.payments[0].to, plan.payments[0].with_reply_address) =
        (Destination::Issuer(file.issuer().note_key), true);
    let (mut draft, _) = factory.witness(&plan).unwrap();
    draft.notes[0].reply_to = Some(named.address().payee(file.id()).unwrap());
    let mut plaintext = encode(&draft.notes[0]);
    // The encapsulated key and the tag take the rest of a sealed note.
    plaintext.resize(draft.body.notes[0].0.len() - 48, 0);
    let sealed = encrypt(
        &file.issuer().note_key,
        "note",
        file.id(),
        &plan.secret,
        &plaintext,
    )
    .unwrap();
    draft.body.notes[0] = Bytes::from_slice(&sealed, "note").unwrap();
    draft.id = draft.body.id(file.id());
    for (output, opening) in draft.openings.iter_mut().enumerate() {
        *opening = Opening::new(
            &draft.id,
            output,
            draft.coins[output].digest(),
            opening.blinding,
        );
    }
    let policy = &factory.policy;
    let witness = plan.witness(
        &draft,
        &factory.key,
        Some((&policy.header.terms, policy.tree(relation).unwrap())),
    );
    let proof = net.network().prove(witness.unwrap()).await.unwrap();
    let submission = Submission {
        request: draft.request(proof, Some(policy.header)),
        certificate: None,
    };
    for member in net.members() {
        member.submit(submission.clone()).await.unwrap();
    }
    draft.id
}

#[tokio::test]
async fn m12_and_attack_29_a_rejection_returns_money_only_to_a_proved_sender() {
    for relation in [Version::SECOND, Version::THIRD] {
        let net = devnet_under(relation).await;
        let ((alice, bob), issuer) = (alice_and_bob(&net).await, net.issuer());
        let forged = redeemed_in_the_name_of(&net, relation, &bob).await;
        let named = redeemed(&alice, ten()).await;
        let anonymous = redeemed(&alice, ten().anonymous(true)).await;
        let proved = (relation == Version::THIRD).then(|| alice.address());
        let listed = issuer.redemptions().await.unwrap();
        assert!(listed.iter().all(|redemption| redemption.to.is_some()));
        assert_eq!(
            Vec::from_iter(listed.iter().map(|redemption| redemption.return_to)),
            [None, proved, None]
        );
        for id in [forged, anonymous]
            .into_iter()
            .chain(proved.is_none().then_some(named))
        {
            let refusal = failure(
                issuer.reject(id, Rejection::default()).await,
                ErrorKind::InvalidInput,
            );
            assert!(refusal.contains("--to"), "{refusal}");
        }
        let terms = match proved {
            Some(_) => Rejection::default(),
            None => Rejection::default().to(alice.address()),
        };
        issuer.reject(named, terms).await.unwrap();
        assert_eq!(
            [synced(&alice).await, synced(&bob).await],
            ["90.00", "0.00"]
        );
    }
}

#[tokio::test]
async fn m20_a_sanctioned_holder_is_neither_paid_out_nor_refunded_but_a_closed_one_is() {
    let net = devnet().await;
    let ((alice, bob), issuer, regulator) = (
        alice_and_bob(&net).await,
        net.issuer(),
        net.regulator().unwrap(),
    );
    let [settled, returned] = [redeemed(&alice, ten()).await, redeemed(&alice, ten()).await];
    regulator.add_sanctions(&[alice.address()]).await.unwrap();
    failure(issuer.settle_one(settled).await, ErrorKind::Sanctioned);
    for terms in [Rejection::default(), Rejection::default().to(bob.address())] {
        failure(issuer.reject(returned, terms).await, ErrorKind::Sanctioned);
    }
    regulator
        .remove_sanctions(&[alice.address()])
        .await
        .unwrap();
    regulator.close_addresses(&[alice.address()]).await.unwrap();
    issuer.settle_one(settled).await.unwrap();
    issuer.reject(returned, Rejection::default()).await.unwrap();
    assert_eq!(synced(&alice).await, "90.00");
}

#[tokio::test]
async fn m20_a_bounced_payout_is_returned_once_and_every_register_s_journal_shows_it() {
    let net = devnet().await;
    let alice = net.funded_wallet(amount("100")).await.unwrap();
    let issuer = net.issuer();
    let (id, bounced) = (redeemed(&alice, ten()).await, || {
        Rejection::default().bounced(true).reason("account closed")
    });
    failure(issuer.reject(id, bounced()).await, ErrorKind::InvalidInput);
    issuer
        .settle_with(id, Settlement::default().reference("SEPA 1"))
        .await
        .unwrap();
    failure(
        issuer.reject(id, Rejection::default()).await,
        ErrorKind::AlreadyExists,
    );
    let backup = net.new_path();
    std::fs::create_dir(&backup).unwrap();
    for name in ["issuer.key", "issuer.key.db"] {
        copy_folder(&net.folder().join(name), &backup);
    }
    issuer.reject(id, bounced()).await.unwrap();

    let backup = Issuer::open(net.network(), backup.join("issuer.key"))
        .await
        .unwrap();
    for issuer in [issuer, &backup] {
        failure(issuer.reject(id, bounced()).await, ErrorKind::AlreadyExists);
        failure(issuer.settle_unpaid(id).await, ErrorKind::AlreadyExists);
        let lines = issuer
            .journal(JournalFilter::default())
            .await
            .unwrap()
            .entries;
        let kinds = [
            JournalKind::Mint,
            JournalKind::Redemption,
            JournalKind::Settlement,
            JournalKind::Return,
        ];
        assert_eq!(Vec::from_iter(lines.iter().map(|line| line.kind)), kinds);
        assert_eq!(lines[2].reference.as_deref(), Some("SEPA 1"));
        assert_eq!(issuer.supply().await.unwrap().supply, amount("100"));
    }
    assert_eq!(synced(&alice).await, "100.00");
    let report = alice.redemptions(Days::default()).unwrap().remove(0);
    assert_eq!(
        (report.state, report.remark.as_deref()),
        (RedemptionState::Returned, Some("account closed"))
    );
}

#[tokio::test]
async fn m22_on_a_plain_network_a_redemption_shows_the_issuer_no_address_unless_asked_to() {
    let net = plain_devnet().await;
    let alice = net.funded_wallet(amount("100")).await.unwrap();
    redeemed(&alice, ten()).await;
    redeemed(&alice, ten().anonymous(false)).await;
    let lines = net
        .issuer()
        .journal(JournalFilter::default().kind(JournalKind::Redemption))
        .await
        .unwrap();
    let mut shown = Vec::from_iter(lines.entries.iter().map(|line| line.address));
    shown.sort_by_key(Option::is_some);
    assert_eq!(shown, [None, Some(alice.address())]);
}
