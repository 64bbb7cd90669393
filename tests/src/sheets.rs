//! Payout sheets and lists of addresses, as people save them.

use paxpay_sdk::{ErrorKind, Payment, Status, read_text};
use paxpay_testkit::Behaviour;

use crate::support::*;

#[tokio::test]
async fn f1_a_sheet_saved_any_ordinary_way_gives_the_same_payments() {
    let net = plain_devnet().await;
    let (a, b) = (stranger(net.network()), stranger(net.network()));
    let clean = format!("address,amount,memo\n{a},12.50,\"rent, März\"\n{b},3,\n");
    let utf16: Vec<u8> = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let texts = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.trim_end().into(),
        format!(
            "sep=;\nPayroll March;;\n;;\nMemo;AMOUNT;Address\nrent, März;12,50;{a}\n\n;3;{b}\n;;\n"
        ),
        format!(
            "name\t Amount (EUR) \taddress\tmemo\nAnn\t12.50\t{}\trent, März\nBo\t3.00\t {b} \t\n",
            a.to_string().to_uppercase()
        ),
        format!(
            "\"address\",\"amount\",\"memo\"\r\"{a}\",\"12.50\",\"rent, \
             März\"\r\"{b}\",\"3\",\"\"\r"
        ),
    ];
    let alice = net.funded_wallet(amount("100")).await.unwrap();
    let expected = [
        Payment::to(a, amount("12.5")).memo("rent, März"),
        Payment::to(b, amount("3")),
    ];
    alice.pay_many(&expected, None).await.unwrap();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let path = net.new_path();
        std::fs::write(&path, bytes).unwrap();
        let payout = alice
            .plan_many(
                &read_payments(&read_text(path).unwrap(), net.network()).unwrap(),
                None,
            )
            .await
            .unwrap();
        assert!(
            payout.rows.len() == 2 && payout.rows.iter().all(|row| row.earlier),
            "rows are known by address, amount and memo"
        );
    }
}

#[tokio::test]
async fn f2_f3_and_f4_every_bad_row_is_named_and_nothing_is_paid() {
    let net = devnet().await;
    let ((alice, bob), mallory) = (alice_and_bob(&net).await, stranger(net.network()));
    let mut lines: Vec<_> = (0..=300)
        .map(|row| format!("{};0,01;{row}", bob.address()))
        .collect();
    lines[0] = "address;amount;memo".into();
    let good = lines.join("\n");
    for (line, cell) in [
        (8, "1,250"),
        (77, "-1"),
        (150, "1e3"),
        (151, "0.001"),
        (300, "99999999999999999999"),
    ] {
        lines[line - 1] = format!("{};{cell};", bob.address());
    }
    lines[200].remove(20);
    let message = failure(
        read_payments(&lines.join("\n"), net.network()),
        ErrorKind::InvalidInput,
    );
    let named: Vec<_> = message
        .lines()
        .map(|line| line.split(':').next().unwrap())
        .collect();
    assert_eq!(
        named,
        [
            "line 8", "line 77", "line 150", "line 151", "line 201", "line 300"
        ]
    );

    net.regulator()
        .unwrap()
        .add_sanctions(&[mallory])
        .await
        .unwrap();
    let with_sanctioned = read_payments(&format!("{good}\n{mallory};1;"), net.network()).unwrap();
    assert!(
        failure(
            alice.pay_many(&with_sanctioned, None).await,
            ErrorKind::Sanctioned
        )
        .starts_with("line 302")
    );
    let plan = alice
        .plan_many(&read_payments(&good, net.network()).unwrap(), None)
        .await
        .unwrap();
    assert_eq!(
        (plan.proofs, plan.total, synced(&alice).await),
        (38, amount("3"), "100.00".into())
    );
}

#[tokio::test]
async fn f3_a_rerun_pays_only_what_is_missing_and_a_new_key_pays_again() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    net.regulator()
        .unwrap()
        .set_limits(0, Some(amount("6")), None)
        .await
        .unwrap();
    let rows = vec![to(&bob, "1"); 18];
    assert_eq!(alice.pay_many(&rows[..6], None).await.unwrap().proofs, 1);
    behave(&net, 1..4, Behaviour::LoseAnswers);
    let cut_short = alice.pay_many(&rows, None).await.unwrap();
    let statuses = [0, 6, 12].map(|row| cut_short.rows[row].status);
    assert!(
        cut_short.stopped.is_some()
            && statuses == [Some(Status::Confirmed), Some(Status::Pending), None]
    );

    behave(&net, 1..4, Behaviour::Honest);
    let alice = restored(&net, &alice).await.unwrap();
    let finished = alice.pay_many(&rows, None).await.unwrap();
    assert!(
        finished.due == amount("6")
            && finished
                .rows
                .iter()
                .all(|row| row.status == Some(Status::Confirmed))
    );
    assert_eq!(synced(&bob).await, "18.00");
    alice.pay_many(&rows, Some("april")).await.unwrap();
    assert_eq!(synced(&bob).await, "36.00");
}

#[tokio::test]
async fn f5_a_list_in_any_form_gives_one_root_and_a_bad_one_publishes_nothing() {
    let (net, other) = (devnet().await, plain_devnet().await);
    let (regulator, [a, b, c]) = (
        net.regulator().unwrap(),
        [(); 3].map(|()| stranger(net.network()).to_string()),
    );
    let forms = [
        format!("{a}\n{b}\n{c}\n"),
        format!(
            "\u{feff}# list of 1 May\r\n\r\n{c} # added today\r\n{}\r\n{a}\r\n{a}",
            b.to_uppercase()
        ),
        format!("Name;Address\n\"Doe; J\";{b}\nRoe;\"{c}\"\nPoe;{a}\n"),
        format!("[\"{c}\", {{\"address\": \"{a}\"}},\n \"{b}\"]"),
    ];
    let mut policies = std::collections::HashSet::new();
    for form in forms {
        let policy = regulator
            .replace_sanctions(&read_addresses(&form, net.network()).unwrap())
            .await
            .unwrap();
        policies.insert((policy.root, policy.entries, policy.epoch));
    }
    assert!(policies.len() == 1 && policies.iter().all(|(_, entries, _)| *entries == 3));

    let message = failure(
        read_addresses(&format!("{a}\nnobody\n{}\n", &b[..90]), net.network()),
        ErrorKind::InvalidInput,
    );
    assert!(
        message.starts_with("line 2: ") && message.contains("\nline 3: "),
        "{message}"
    );
    failure(
        read_addresses(&stranger(other.network()).to_string(), net.network()),
        ErrorKind::WrongNetwork,
    );
    failure(
        read_addresses("# nothing\n", net.network()),
        ErrorKind::InvalidInput,
    );
    failure(
        regulator.replace_sanctions(&[]).await,
        ErrorKind::InvalidInput,
    );
}
