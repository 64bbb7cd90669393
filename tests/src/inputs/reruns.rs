//! A rerun pays no row twice, whatever became of its memo or its key.

use paxpay_sdk::{Issuer, Payment};

use super::*;

impl Office {
    /// Each in an unnamed run.
    async fn pay_and_mint(&self, rows: &[Payment]) {
        self.alice.pay_many(rows, None).await.unwrap();
        let issuer = Issuer::open(&self.live.network, self.live.shell.path("net/issuer.key"));
        issuer.await.unwrap().mint_many(rows, None).await.unwrap();
    }

    /// The commands that would pay or mint the file `sheet`. The wallet `heir` and the register `bare.key.db` know
    /// only what the logs show, as those of the first release do.
    async fn commands_that_rerun(&self) -> [String; 4] {
        let (shell, phrase) = (&self.live.shell, self.alice.phrase().unwrap());
        Wallet::restore(shell.path("heir"), &self.live.network, &phrase, PASSPHRASE)
            .await
            .unwrap();
        std::fs::copy(shell.path("net/issuer.key"), shell.path("bare.key")).unwrap();
        [
            format!("{PAY} --dry-run"),
            "wallet --dir heir pay --csv sheet --dry-run".into(),
            format!("{ISSUER} mint --csv sheet --dry-run"),
            "issuer --network net/network.toml --key bare.key mint --csv sheet --dry-run".into(),
        ]
    }
}

#[tokio::test]
async fn f26_a_row_that_was_misread_is_not_paid_again_once_it_reads_right() {
    let office = Office::open().await;
    let row = |units: &str| Payment::to(office.a, amount(units));
    let misread = [
        (row("1").memo("Op³ata za us³ugê"), "{A};1;Opłata za usługę"),
        (row("2").memo("¹¤×Ê"), "{A};2;工资"),
        (row("3").memo("\"rent\""), "{A}, 3, \"rent\""),
        (row("6").memo("\"tidied\""), "{A},6,tidied"),
        (row("4").key("p³aca"), "address,amount,key / {A},4,płaca"),
        (
            row("5").key("\"k5\""),
            "address, amount, key / {A}, 5, \"k5\"",
        ),
    ];
    let paid = misread.each_ref().map(|(payment, _)| payment.clone());
    office.pay_and_mint(&paid).await;
    for command in office.commands_that_rerun().await {
        for (_, sheet) in &misread {
            office.write(sheet);
            let message = office.run(&command, &[]).await.unwrap_err();
            assert!(
                message.contains("name the run"),
                "{command}, {sheet}: {message}"
            );
            office.run(&command, &["--allow-edits"]).await.unwrap();
        }
    }
}

#[tokio::test]
async fn f26_an_unnamed_run_stops_at_a_paid_address_and_amount_unless_keys_tell_the_rows_apart() {
    let office = Office::open().await;
    let paid = office.payments("address,amount,memo,key / {A},10,May, / {B},20,May,may-b");
    office.pay_and_mint(&paid).await;
    let [wallet, _, issuer, _] = office.commands_that_rerun().await;
    for (command, naming) in [(wallet, "--key"), (issuer, "--reference")] {
        for (rows, stops) in [
            ("{A},10,June,", true),
            ("{A},10,May,may-a", true),
            ("{B},20,May,", true),
            ("{A},11,June,", false),
            ("{B},10,June,", false),
            ("{B},20,June,june-b", false),
            ("{A},10,May, / {A},10,June,", false),
        ] {
            office.write(&format!("address,amount,memo,key / {rows}"));
            assert_eq!(
                office.run(&command, &[]).await.is_err(),
                stops,
                "{command}: {rows}"
            );
            office.run(&command, &[naming, "june"]).await.unwrap();
        }
    }
}

#[tokio::test]
async fn f28_and_f29_a_wage_that_was_paid_as_misread_is_not_paid_again() {
    let office = Office::open().await;
    let short = ["8.07", "5"].map(|paid| Payment::to(office.a, amount(paid)));
    office.pay_and_mint(&short).await;
    office.save(office.xlsx("address|amount / {A}|8.075~0.00 / {A}|4.82~0.00"));
    for command in &office.commands_that_rerun().await[..3] {
        let message = office.run(command, &[]).await.unwrap_err();
        assert!(
            message.contains("8.07 to A") && message.contains("5.00 to A"),
            "{message}"
        );
    }
}
