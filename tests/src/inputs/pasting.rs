//! Addresses, amounts, requests and tokens as arguments.

use paxpay_sdk::{Payment, PaymentRequest};

use super::*;

impl Office {
    /// Each case is the payee, perhaps with an amount after `|`, and what a dry run makes of it.
    async fn check_payments(&self, cases: &[(&str, &str)]) {
        let mut wrong = Vec::new();
        for (input, expected) in cases {
            let arguments: Vec<_> = input.split('|').collect();
            let plan = self
                .run("wallet --dir alice pay --dry-run", &arguments)
                .await;
            let shown =
                |plan: Value| self.fields(&plan, &["to", "amount", "memo"]) + &ignored_in(&plan);
            expect(input, plan.map(shown), expected, &mut wrong);
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}

#[tokio::test]
async fn f11_an_amount_with_two_readings_is_refused_wherever_it_is_typed() {
    let office = Office::open().await;
    let cases = [
        ("{A}|1.000", "!could mean 1000 or 1.000"),
        ("{A}|1,000", "!could mean"),
        ("paxpay:{A}?amount=1.000", "!could mean"),
        ("{A}|12,50", "A 12.50"),
        ("{A}|1.250,00 €", "A 1250.00"),
        ("{A}|0.500", "A 0.50"),
        ("{A}|5 USD", "!not an amount of EUR"),
    ];
    office.check_payments(&cases).await;
    let (wallet, id) = ("wallet --dir alice", "0".repeat(64));
    for command in [
        format!("{wallet} request 1.000"),
        format!("{wallet} redeem 1.000 --to bank"),
        format!("{wallet} refund {id} 1.000"),
        format!("{wallet} prove sum(paid)<=1.000 --challenge x --out proof"),
        format!("{ISSUER} mint {} 1.000 --reference x", office.a),
        format!("{REGULATOR} limits --lifetime 1.000"),
        format!(
            "{REGULATOR} attest {} --identity x --out x --opening-total 1.000",
            office.a
        ),
    ] {
        let message = office.run(&command, &[]).await.unwrap_err();
        assert!(message.contains("could mean"), "{command}: {message}");
    }
}

#[tokio::test]
async fn f16_every_term_of_a_request_is_honoured_refused_or_named() {
    let cases = [
        ("paxpay:{A}?amount=10&currency=USD", "!is for \"USD\""),
        ("paxpay:{A}?amount=10&Asset=eur", "A 10.00"),
        (
            "paxpay:{A}?amount=10&message=order%2017",
            "A 10.00 order 17",
        ),
        (
            "paxpay:{A}?amount=10&memo=a&message=b",
            "A 10.00 a [the request's \"message\"]",
        ),
        ("paxpay:{A}?amount=10&amp;memo=x", "A 10.00 x"),
        (
            "paxpay:{A}?amount=10&expires=1600000000",
            "!expired at 2020-09-13",
        ),
        (
            "paxpay:{A}?amount=10&expires_at=2020-01-01T10:00:00+01:00",
            "!expired",
        ),
        (
            "paxpay:{A}?amount=10&time=1600000000&exp=3600",
            "!expired at 2020-09-13",
        ),
        ("paxpay:{A}?amount=10&expires=soon", "!not a time"),
        ("paxpay:{A}?amount=10&expires=2999-01-01", "A 10.00"),
        (
            "paxpay:{A}?amount=10&label=Shop",
            "A 10.00 [the request's \"label\"]",
        ),
    ];
    Office::open().await.check_payments(&cases).await;
}

#[tokio::test]
async fn f21_an_address_or_a_request_is_read_out_of_the_text_around_it() {
    let office = Office::open().await;
    let address = office.a.to_string();
    let (start, end) = address.split_at(70);
    let broken =
        ["\r\n", "\n> ", "\u{200b}", "\u{ad}"].map(|gap| format!("{start}{gap}{end} is mine|1"));
    let wrapped_request = format!("paxpay:{start}\n{end}?amo\nunt=1");
    let cut_short = format!("{start} is mine|1");
    let mut cases = vec![
        ("\u{feff}\u{200e}{A}\u{200b}|1", "A 1.00"),
        ("“{A}”|1", "A 1.00"),
        ("Send it to <{A}>.|1", "A 1.00"),
        ("{A}.|1", "A 1.00"),
        ("paxpay://{A}/?amount=1", "A 1.00"),
        ("{A}?amount=1", "A 1.00"),
        ("paxpay:{A}?amount=1.50.", "A 1.50"),
        ("paxpay:{A}?amount=1&memo=for tea.", "A 1.00 for tea."),
        ("<paxpay:{A}?amount=1&\nmemo=tea>", "A 1.00 tea"),
        (
            "Please pay paxpay:{A}?amount=1&memo=tea. Thanks!",
            "A 1.00 tea",
        ),
        ("Pay paxpay:{A}?amount=1\nBest regards", "A 1.00"),
        (&wrapped_request, "A 1.00"),
        ("paxpay:{A}?amount=1\n00", "!on one line"),
        ("paxpay:{A}?amount=1 250.00", "!after a space"),
        ("paxpay:{A}?amount=10 USD", "!after a space"),
        (
            "paxpay:{A}?amount=1&memo=order%20\n17 by Friday",
            "A 1.00 order 17",
        ),
        ("not {A} but {B}|1", "!more than one"),
        (
            "paxpay:{A}?amount=1\n\npaxpay:{A}?amount=2",
            "!more than one",
        ),
        (&cut_short, "!cut short"),
    ];
    cases.extend(broken.iter().map(|text| (&**text, "A 1.00")));
    office.check_payments(&cases).await;

    let sanction = format!("{REGULATOR} sanctions add");
    assert_eq!(
        office.run(&sanction, &["\"{B}\","]).await.unwrap()["entries"],
        1
    );
    let mint = office
        .run(
            &format!("{ISSUER} mint --reference x"),
            &["paxpay:{A}?amount=2", "1"],
        )
        .await;
    assert!(mint.unwrap_err().contains("payment request"));
    let request = PaymentRequest::new(office.a, None, Some("Thanks.".into())).unwrap();
    assert!(format!("Pay {request}.").parse::<PaymentRequest>().unwrap() == request);
}

#[tokio::test]
async fn f22_a_token_is_read_out_of_a_sentence_or_a_quoted_mail() {
    let office = Office::open().await;
    let bob = office.live.wallet("bob").await;
    let token = async || {
        pay(&office.alice, Payment::to(bob.address(), amount("1")))
            .await
            .token
            .unwrap()
    };
    let (token, other) = (token().await, token().await);
    let lines: Vec<_> = token
        .as_bytes()
        .chunks(72)
        .map(|line| str::from_utf8(line).unwrap())
        .collect();
    let receive = async |text: &str| office.run("wallet --dir bob receive", &[text]).await;
    for text in [
        format!("Here is your token {token} and have a nice day"),
        format!("See paxpay-token-1.txt, or \"{token}\"."),
        format!("{token}."),
        format!("Ann wrote:\r\n> {}\r\n> Thanks\r\n", lines.join("\r\n> ")),
    ] {
        assert_eq!(receive(&text).await.unwrap()["amount"], "1.00");
    }
    assert!(
        receive(&format!("{token}, {other}"))
            .await
            .unwrap_err()
            .contains("more than one")
    );
    assert!(
        receive(&format!("{} and so on", lines[0]))
            .await
            .unwrap_err()
            .contains("cut short")
    );
    assert_eq!(bob.balance().unwrap().available, amount("1"));
}

#[tokio::test]
async fn f32_an_identity_that_differs_only_by_a_stroke_is_a_likely_duplicate() {
    let office = Office::open().await;
    for (first, second) in [
        ("Łukasz 17", "Lukasz 17"),
        ("Soren 18", "SØREN 18"),
        ("Đorđe 19", "Dorde 19"),
    ] {
        let attest = |address| format!("{REGULATOR} attest {address} --out attestation --identity");
        let [one, other] = [(); 2].map(|()| attest(stranger(&office.live.network)));
        office.run(&one, &[first]).await.unwrap();
        assert!(
            office
                .run(&other, &[second])
                .await
                .unwrap_err()
                .contains("likely a duplicate")
        );
        office
            .run(&other, &[second, "--another-person"])
            .await
            .unwrap();
        office.run(&other, &[second]).await.unwrap();
    }
}

#[tokio::test]
async fn f33_and_f34_a_redemption_is_refused_only_for_a_mistyped_iban() {
    let office = Office::open().await;
    let redeem = async |to| {
        office
            .run("wallet --dir alice redeem 1 --dry-run --to", &[to])
            .await
    };
    for mistyped in [
        "Jan Doe, DE 89 3704 0044 0532 0130 01",
        "DE89 3704 0044 0532 0130 00 0",
        "DE8O 3704 0044 0532 0130 00",
        "NL9ABNA0417164300",
    ] {
        assert!(redeem(mistyped).await.unwrap_err().contains("mistyped"));
    }
    redeem("DE89 3704 0044 0532 0130 00, Rechnung RE2026-0417 vom 31.12.2026")
        .await
        .unwrap();
}
