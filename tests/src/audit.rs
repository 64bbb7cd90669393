//! Provable history, and forged proof files. Forced witnesses are in `paxpay-circuits`.

use paxpay_protocol::AuditProof;
use paxpay_protocol::armor::Armored;
use paxpay_sdk::{Auditor, ErrorKind, Payment};

use crate::running::{Live, REGULATOR, succeeded};
use crate::support::*;

#[tokio::test]
async fn real_proofs_a_sanctioned_restored_wallet_answers_and_no_forged_file_passes() {
    let net = devnet().await;
    let ((alice, bob), carol) = (alice_and_bob(&net).await, stranger(net.network()));
    alice
        .pay_many(&vec![to(&bob, "2"); 13], None)
        .await
        .unwrap();
    pay(&bob, Payment::to(carol, amount("1"))).await;
    alice.redeem_to(amount("5"), "bank", None).await.unwrap();
    net.regulator()
        .unwrap()
        .add_sanctions(&[alice.address()])
        .await
        .unwrap();
    let alice = restored(&net, &alice).await.unwrap();

    let (auditor, id) = (Auditor::new(net.network()), net.network().id());
    let statement = format!(
        "sum(paid to {}) == 26 and count(paid to any of ({carol}, {})) == 0 and max(received) <= \
         100 and sum(redeemed) < 5.01",
        bob.address(),
        alice.address()
    );
    let proved = alice.prove(&statement, "audit 1").await.unwrap();
    let report = auditor.verify(&proved, "audit 1").unwrap();
    assert!(
        report.address == alice.address() && report.proved.len() == 4 && report.entries.is_empty()
    );
    assert!(
        failure(auditor.verify(&proved, "audit 2"), ErrorKind::InvalidInput)
            .contains("another challenge")
    );

    let disclosed = alice.prove("disclose", "audit 1").await.unwrap();
    assert_eq!(
        auditor.verify(&disclosed, "audit 1").unwrap().entries.len(),
        15
    );
    let bobs = AuditProof::from_text(
        &bob.prove(
            &statement
                .replace("== 26", "== 0")
                .replace(&carol.to_string(), &bob.address().to_string()),
            "audit 1",
        )
        .await
        .unwrap(),
        id,
    )
    .unwrap();

    type Forgery = fn(&mut AuditProof, &AuditProof);
    let of_chunks: [Forgery; 10] = [
        |proof, _| proof.statement = proof.statement.replace("== 26", "== 25"),
        |proof, _| proof.statement = proof.statement.replace("redeemed", "received"),
        |proof, _| proof.statement += " and count(paid) == 0",
        |proof, _| _ = proof.last.chains[0].chunks.remove(0),
        |proof, _| _ = proof.last.chains[0].chunks.pop(),
        |proof, _| proof.last.chains[0].chunks.extend_from_within(1..),
        |proof, _| proof.last.chains[0].chunks.swap(0, 1),
        |proof, other| proof.last.chains[0].chunks[0] = other.last.chains[0].chunks[0],
        |proof, other| {
            *proof = AuditProof {
                holder: proof.holder,
                ..other.clone()
            }
        },
        |proof, other| {
            (
                proof.last.checkpoint,
                proof.last.certificate,
                proof.last.context_salt,
            ) = (
                other.last.checkpoint.clone(),
                other.last.certificate.clone(),
                other.last.context_salt,
            )
        },
    ];
    let of_entries: [Forgery; 7] = [
        |proof, other| proof.holder.note_key = other.holder.note_key,
        |proof, _| _ = proof.last.disclosed.pop(),
        |proof, _| proof.last.disclosed[3].amount -= 1,
        |proof, _| proof.last.disclosed.swap(1, 2),
        |proof, _| proof.last.generation += 1,
        |proof, _| proof.last.chains.clear(),
        |proof, _| _ = proof.last.certificate.0.pop_first(),
    ];
    let forgeries = of_chunks
        .map(|forge| (&proved, forge))
        .into_iter()
        .chain(of_entries.map(|forge| (&disclosed, forge)));
    for (number, (text, forge)) in forgeries.enumerate() {
        let mut proof = AuditProof::from_text(text, id).unwrap();
        forge(&mut proof, &bobs);
        assert!(
            auditor.verify(&proof.to_text(id), "audit 1").is_err(),
            "forgery {number}"
        );
    }
}

#[tokio::test]
async fn a_false_statement_is_refused_and_a_mistake_is_named_by_its_column() {
    let net = devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    pay(&alice, to(&bob, "30")).await;
    for statement in [
        "sum(paid) < 30",
        "sum(paid) > 30",
        "count(paid) == 2",
        "max(paid) >= 30.01",
        "max(received) < 100",
        "count(redeemed) > 0",
    ] {
        failure(alice.prove(statement, "c").await, ErrorKind::FalseStatement);
    }
    for (statement, column) in [
        ("", 1),
        ("avg(paid) < 3", 1),
        ("sum(payed) < 3", 5),
        ("sum(paid) = 3", 11),
        ("sum(paid) < 0.001", 13),
        ("count(paid) < 1.5", 15),
        ("sum(paid to bob) < 3", 13),
        ("sum(paid) < 3 or", 15),
    ] {
        let message = failure(alice.prove(statement, "c").await, ErrorKind::InvalidInput);
        assert!(
            message.starts_with(&format!("column {column}: ")),
            "{statement}: {message}"
        );
    }
}

#[tokio::test]
async fn real_proofs_the_command_line_verifies_offline_and_says_what_is_not_covered() {
    let mut live = Live::start(true, 1).await;
    let (alice, shell) = (live.wallet("alice").await, &live.shell);
    let account = shell
        .run(&format!(
            "{REGULATOR} attest {} --identity alice --out attestation",
            alice.address()
        ))
        .await;
    alice
        .register(account["attestation"].as_str().unwrap())
        .await
        .unwrap();
    succeeded(
        shell
            .paxpay("wallet --dir alice prove --challenge may --out proof")
            .arg("sum(paid) <= 10000"),
    )
    .await;
    live.cluster.kill(0).await.unwrap();
    let output = shell
        .program(
            "paxpay",
            "audit --network net/network.toml verify proof --challenge may",
        )
        .output()
        .await
        .unwrap();
    let words = crate::running::text(&output);
    for expected in [
        &alice.address().to_string(),
        "the sum of its payments is at most 10000.00 EUR",
        "does not cover",
    ] {
        assert!(
            output.status.success() && words.contains(expected),
            "{words}"
        );
    }
    assert_eq!(
        shell
            .error("audit --network net/network.toml verify proof --challenge june")
            .await["code"],
        "invalid_input"
    );
}
