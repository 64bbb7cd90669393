//! Admitting from a sheet, looking people up, and the regulator's journal.

use paxpay_sdk::{Admission, Days, ErrorKind, Sheet, Standing};

use super::column;
use crate::running::*;
use crate::support::*;

const REGULATOR: &str = "regulator --network net/network.toml --key net/regulator.key";

#[tokio::test]
async fn two_hundred_customers_are_admitted_by_one_command_which_is_safe_to_repeat() {
    let live = Live::start(true, 1).await;
    let (shell, first) = (&live.shell, live.wallet("first").await);
    let addresses = [first.address()]
        .into_iter()
        .chain(strangers(&live.network, 199));
    let rows = (1..).zip(addresses).map(|(number, address)| {
        format!(
            "Customer {number};{address};DE passport {number};{}\r\n",
            number % 4
        )
    });
    let sheet = format!(
        "\u{feff}Name;Wallet;Identity;Tier\r\n{}",
        String::from_iter(rows)
    );
    let command =
        format!("{REGULATOR} attest --csv people.csv --out attestations --reason onboarding");

    std::fs::write(
        shell.path("people.csv"),
        format!(
            "{sheet}Twin;{};de-passport-7;3\r\n",
            stranger(&live.network)
        ),
    )
    .unwrap();
    let error = shell.error(&command).await;
    assert!(
        error["message"].as_str().unwrap().starts_with("line 202"),
        "{error}"
    );
    std::fs::write(shell.path("people.csv"), sheet).unwrap();
    assert_eq!(shell.run(&format!("{command} --dry-run")).await["new"], 200);
    assert!(live.regulator().await.accounts().unwrap().is_empty());

    let (once, again) = (shell.run(&command).await, shell.run(&command).await);
    assert!(once["new"] == 200 && again["new"] == 0 && once["accounts"] == again["accounts"]);
    assert_eq!(once["ignored"][0], "column \"Name\"");
    assert_eq!(
        std::fs::read_dir(shell.path("attestations"))
            .unwrap()
            .count(),
        200
    );
    let file = shell.path(format!("attestations/{}.attestation", first.address()));
    first
        .register(&std::fs::read_to_string(file).unwrap())
        .await
        .unwrap();
    assert_eq!(first.allowance().unwrap().tier, 1);
    let journal = shell.run(&format!("{REGULATOR} journal")).await;
    assert!(
        journal["entries"].as_array().unwrap().len() == 200
            && journal["entries"][199]["reason"] == "onboarding"
    );
}

#[tokio::test]
async fn a_sheet_of_people_is_read_as_it_is_meant_or_refused() {
    let net = devnet().await;
    let (regulator, address) = (net.regulator().unwrap(), stranger(net.network()));
    let read = |text: &str, columns: &str| {
        let sheet =
            Sheet::from_bytes(text.replace('A', &address.to_string()).into())?.columns(columns)?;
        let account = regulator
            .attest_many(&sheet.admissions(net.network())?.items, true)?
            .accounts
            .remove(0);
        Ok(format!(
            "{} {} {}",
            account.identity, account.tier, account.opening_total
        ))
    };
    for (text, columns, expected) in [
        (
            "address,identity\nA,\"Weiß, 007\"\n",
            "",
            "Weiß, 007 0 0.00",
        ),
        (
            "New customers\n\nidentity\topening_total\ttier\taddress\n007\t12,50\t2.0\tA\nchecked\n",
            "",
            "007 2 12.50",
        ),
        (
            "address,wallet,passport\n1 High Street,A,x7\n",
            "identity=passport",
            "x7 0 0.00",
        ),
        ("x7,A,3\n", "identity,address,tier", "x7 3 0.00"),
    ] {
        assert_eq!(read(text, columns).unwrap(), expected);
    }
    for (text, columns, cause) in [
        (
            "address,name\nA,Bo\n",
            "",
            "which column holds the identity",
        ),
        (
            "address,identity\nA,Weiß, 007\n",
            "",
            "more cells than the header",
        ),
        ("address,identity\nA,1.23457E+11\n", "", "rounded"),
        ("address,identity\nA,\n", "", "no letter or digit"),
        ("address,identity,tier\nA,x,gold\n", "", "not a tier"),
        ("address,identity,tier\nA,x,4\n", "", "0 to 3"),
        ("address,identity,opening total\nA,x,1.000\n", "", "line 2"),
        (
            "address,identity\nA,x\n",
            "amount=2",
            "no column of this kind",
        ),
        ("address,identity\n", "", "1 to 10000"),
    ] {
        let message = failure(read(text, columns), ErrorKind::InvalidInput);
        assert!(message.contains(cause), "{message}");
    }
}

#[tokio::test]
async fn an_account_shows_its_generations_and_the_journal_every_act() {
    let net = devnet().await;
    let (regulator, [old, new]) = (
        net.regulator().unwrap(),
        [(); 2].map(|()| stranger(net.network())),
    );
    regulator.attest(&Admission::new(old, "=Ann")).unwrap();
    regulator
        .attest(&Admission::new(stranger(net.network()), "Ben"))
        .unwrap();
    let moved = Admission::new(new, "ann").tier(2).forget(true);
    regulator
        .because("lost phrase")
        .unwrap()
        .reopen(&moved)
        .await
        .unwrap();
    let file = regulator.account_at(old).await.unwrap();
    let generations = file
        .generations
        .iter()
        .map(|generation| (generation.address, generation.tier, generation.standing));
    assert!(generations.eq([(old, 0, Standing::Closed), (new, 2, Standing::Active)]));

    regulator
        .because("+order 12")
        .unwrap()
        .sanction_person("ANN")
        .await
        .unwrap();
    let file = regulator.account_of("Ann").await.unwrap();
    assert!(
        file.standing == Standing::Sanctioned
            && file.addresses.iter().filter(|it| it.sanctioned).count() == 2
    );
    regulator.free_person("ann").await.unwrap();
    for _ in 0..2 {
        regulator
            .set_limits(1, Some(amount("5")), None)
            .await
            .unwrap();
    }
    failure(regulator.sanction_person("Cy").await, ErrorKind::NotFound);

    let csv = regulator
        .journal(Days::default(), None)
        .unwrap()
        .to_csv()
        .unwrap();
    assert_eq!(
        column(&csv, "act"),
        [
            "attest", "attest", "retire", "reopen", "sanction", "lift", "limits"
        ]
    );
    assert_eq!(
        column(&csv, "reason")[2..5],
        ["lost phrase", "lost phrase", "'+order 12"]
    );
    let details = column(&csv, "details");
    assert!(details[0].starts_with("'=Ann") && details[4].contains(&format!("{new}: sanctioned")));
    assert_eq!(
        details[6],
        "tier 1: 5.00 per transfer, no limit in a lifetime"
    );
    assert!(!column(&csv, "confirmed").contains(&"false".into()));
    assert_eq!(
        regulator
            .journal(Days::default(), Some("ann"))
            .unwrap()
            .entries
            .len(),
        5
    );
    let long_ago = Days::new(None, "2001-01-01".parse().ok()).unwrap();
    assert!(
        regulator
            .journal(long_ago, None)
            .unwrap()
            .entries
            .is_empty()
    );
}
