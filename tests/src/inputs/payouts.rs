//! Payout and mint sheets, through the command line.

use paxpay_sdk::{Issuer, Payment, Sheet};

use super::*;

impl Office {
    /// The rows of the file `sheet`, as a dry run of `command` shows them, and what it ignores.
    pub(super) async fn dry_run(&self, command: &str) -> Result<String, String> {
        let payout = self.run(&format!("{command} --dry-run"), &[]).await?;
        let rows = payout["rows"].as_array().unwrap().iter();
        let rows: Vec<_> = rows
            .map(|row| self.fields(row, &["address", "amount", "memo"]))
            .collect();
        Ok(rows.join("; ") + &ignored_in(&payout))
    }

    /// Each case is a sheet, perhaps with flags after ` --`, and its outcome. The first is tried as a
    /// mint sheet too.
    async fn check_payouts(&self, cases: &[(&str, &str)]) {
        let (mint, mut wrong) = (format!("{ISSUER} mint --csv sheet"), Vec::new());
        let payouts = cases.iter().map(|case| (PAY, case));
        for (command, (input, expected)) in payouts.chain([(&*mint, &cases[0])]) {
            let (sheet, flags) = input.split_at(input.find(" --").unwrap_or(input.len()));
            self.write(sheet);
            let outcome = self.dry_run(&format!("{command}{flags}")).await;
            expect(input, outcome, expected, &mut wrong);
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }

    pub(super) fn payments(&self, sheet: &str) -> Vec<Payment> {
        self.write(sheet);
        let sheet = Sheet::open(self.live.shell.path("sheet")).unwrap();
        sheet.payments(&self.live.network).unwrap().items
    }
}

#[tokio::test]
async fn f7_and_f8_a_unit_a_currency_or_a_status_that_changes_a_row_is_refused() {
    let cases = [
        (
            "address,Amount (cents) / {A},1250",
            "!line 1: the heading \"Amount (cents)\"",
        ),
        ("address,amount (USD) / {A},1250", "!another unit"),
        ("address,amount_usd / {A},1250", "!another unit"),
        ("recipient,amountInCents / {A},1250", "!another unit"),
        ("address,Amount [k€] / {A},12", "!another unit"),
        ("address,Amount (groschen) / {A},12", "!may give"),
        (
            "address,Amount (groschen) / {A},12 --columns amount=2",
            "A 12.00",
        ),
        (
            "All amounts in USD / address,amount / {A},12",
            "!line 1: it says \"in usd\"",
        ),
        ("address;Amount (net, in €) / {A};12", "A 12.00"),
        (
            "address,amount,currency / {A},1.00,EUR / {B},100.00,USD",
            "!line 3: column \"currency\"",
        ),
        (
            "address,amount,denom / {A},100.00,uatom",
            "!must be in whole EUR",
        ),
        (
            "token_address,receiver,amount / 0x6b175474e89094c44da98b954eedeac495271d0f,{A},1",
            "!whole EUR",
        ),
        (
            "address,amount,Waluta / {A},100.00,usd",
            "!must be in whole EUR",
        ),
        ("{A},100.00,USD", "!must be in whole EUR"),
        (
            "address,amount,decimals / {A},12.50,2",
            "!must be in whole EUR",
        ),
        ("address,amount / {A},$5", "!not an amount of EUR"),
        (
            "address,amount,Currency / {A},1.00,eur / {B},2.00,€",
            "A 1.00; B 2.00",
        ),
        (
            "address,amount,status / {A},1.00,approved / {B},2.00,Cancelled",
            "!line 3",
        ),
        (
            "Recipient,Amount (USD) / Engineering / {A},1250",
            "!another unit",
        ),
        (
            "| To | Amount (cents) | / |---|---| / | {A} | 1250 |",
            "!another unit",
        ),
        ("# Recipient,Amount (cents) / {A},1250", "!line 1"),
        (",Amount (USD) / {A},1250", "!line 1"),
        ("address amount (USD) / {A} 1250", "!another unit"),
        ("wallet,USDAmount / {A},100", "!another unit"),
        ("{A},1250,cents", "!whole EUR"),
        (
            "no,address,amount / #1,{A} (new),5.00 / #2,{B},6.00",
            "!line 2",
        ),
        (
            "address,amount,status / {A},1.00,not yet paid",
            "A 1.00 [column \"status\"]",
        ),
        ("address,amount,paid / {A},1.00,yes", "!may not be due"),
        (
            "address,amount,paid / {A},1.00,yes --columns ignore=paid",
            "A 1.00 [column \"paid\"]",
        ),
        (
            "name,address,amount,note / Ann,{A},1.00,x",
            "A 1.00 [column \"name\"] [column \"note\"]",
        ),
        ("address,amount / {A} (old),1.00", "!other text beside it"),
        ("address,amount / //{A},1.00", "!other text beside it"),
        (
            "address,amount / #{A},1.00 / {B},2",
            "B 2.00 [line 2, a comment with an address]",
        ),
    ];
    Office::open().await.check_payouts(&cases).await;
}

#[tokio::test]
async fn f9_f19_and_f20_a_parted_amount_is_refused_a_total_is_checked_and_quotes_are_no_memo() {
    let cases = [
        (
            "address,amount,memo / {A},1,250.00",
            "!line 2: \"1,250.00\" is ambiguous",
        ),
        ("address,amount,memo / {A},12,50", "!ambiguous"),
        ("address,amount,memo,key / {A},€1,250,rent", "!ambiguous"),
        ("address,memo,amount / {A},1,250.00", "!ambiguous"),
        (
            "address,amount,name / {A},1,250.00 / {B},2,Bo",
            "!ambiguous",
        ),
        ("{A},1,250.00", "!not clear which column holds the amount"),
        ("{A},12,50", "!If an amount has a comma"),
        (
            "address,amount,memo / {A},\"1\",250.00 / {B},1.00,250",
            "A 1.00 250.00; B 1.00 250",
        ),
        ("address,amount,key / {A},5,9 / {B},7,10", "A 5.00; B 7.00"),
        (
            "address,amount / {A},1.00 / {B},2.00 / Total,3.00",
            "A 1.00; B 2.00",
        ),
        (
            "address,amount / {A},1.00 / {B},2.00 / ,3",
            "A 1.00; B 2.00",
        ),
        (
            "address;amount / {A};1 / Subtotal;1 / {B};2 / Subtotal;2 / Summe:;3,00",
            "A 1.00; B 2.00",
        ),
        (
            "address,amount / {A},1.00 / {B},2.00 / Total,4.00",
            "!the total is 4.00, and the rows add up to 3.00",
        ),
        (
            "name,address,amount / Ann,{A},1 / Bo,{B},2 / Cy,,3",
            "!line 4",
        ),
        (
            "address,amount / {A},1 / Approved by Ann",
            "A 1.00 [line 3, a note below the payments]",
        ),
        (
            "address, amount, memo / {A}, 5.00, \"rent\" / {B}, 1, \"a, b\"",
            "A 5.00 rent; B 1.00 a, b",
        ),
        ("address,amount,note / {A},12,5", "!ambiguous"),
        (
            "address,amount,invoice / {A},100.00,1001 / {B},1,250.00",
            "!line 3",
        ),
        ("{A}, 5.00, \"rent\"", "A 5.00 rent"),
        (
            "address,amount,memo / {A},5, \"rent\" for May",
            "A 5.00 \"rent\" for May",
        ),
        (
            "address,amount,memo / {A},5,\"rent / {B},1,x",
            "!a quote is not closed",
        ),
    ];
    Office::open().await.check_payouts(&cases).await;
}

#[tokio::test]
async fn f17_other_headings_or_none_are_read_where_only_one_reading_is_left() {
    let cases = [
        ("recipient,value / {A},1.50", "A 1.50"),
        (
            "id,walletAddress,Salary / 7,{A},1.50",
            "A 1.50 [column \"id\"]",
        ),
        (
            "Adresse;Betrag;Verwendungszweck / {A};1.250,50;Miete",
            "A 1250.50 Miete",
        ),
        (
            "Address\tWallet\tAmount / 1 High St\t{A}\t2",
            "A 2.00 [column \"Address\"]",
        ),
        ("from,to,amount / {B},{A},2", "A 2.00 [column \"from\"]"),
        ("{A},1.50 / {B},2", "A 1.50; B 2.00"),
        ("March / 1,50;{A} / 2;{B}", "A 1.50; B 2.00"),
        ("{A} 1.50 / {B}   2", "A 1.50; B 2.00"),
        (
            "px1q9yqe29kmrxmtxa7u37zrnk5756dw6r4s2akt7vx,1 / {B},2",
            "!line 1",
        ),
        ("Ann,1 / {B},2", "!line 1"),
        (
            "to,gross,net / {A},3.00,2.00",
            "!The headings in line 1 are \"to\", \"gross\", \"net\"",
        ),
        (
            "To,Invoice amount,Customer / {A},250.00,10442",
            "!not clear",
        ),
        (
            "Account,Amount,Return address / {A},5,{B}",
            "A 5.00 [column \"Return address\"]",
        ),
        ("address,amount,memo / ,5.00,{B}", "!line 2"),
        ("to,hours / {A},3", "!--columns"),
        (
            "to,gross,net / {A},3.00,2.00 --columns amount=net",
            "A 2.00 [column \"gross\"]",
        ),
        (
            "to,gross,net / {A},3.00,2.00 --columns to,net,gross",
            "A 2.00 3.00",
        ),
        ("7;{A};2 --columns key,address,amount", "A 2.00"),
        (
            "to,gross,net / {A},3.00,2.00 --columns amount=tax",
            "!is called \"tax\"",
        ),
        ("address,amount / <{A}>,1 / Bo <{B}>,2", "A 1.00; B 2.00"),
    ];
    Office::open().await.check_payouts(&cases).await;
}

#[tokio::test]
async fn f10_a_rerun_of_an_edited_sheet_stops_and_shows_the_rows_that_have_left_it() {
    let office = Office::open().await;
    let paid = office.payments("address,amount,memo / {A},10,Marhc / {B},20,March / {B},20,March");
    let issuer = Issuer::open(
        &office.live.network,
        office.live.shell.path("net/issuer.key"),
    );
    issuer
        .await
        .unwrap()
        .mint_many(&paid, Some("march"))
        .await
        .unwrap();
    office.alice.pay_many(&paid, Some("march")).await.unwrap();
    // A restored wallet has no record of the run but its payments, like one of the first release.
    let phrase = office.alice.phrase().unwrap();
    let folder = office.live.shell.path("copy");
    Wallet::restore(folder, &office.live.network, &phrase, PASSPHRASE)
        .await
        .unwrap();

    let commands = [
        "wallet --dir copy pay --csv sheet --key".into(),
        format!("{ISSUER} mint --csv sheet --reference"),
    ];
    let edits = [
        (
            "{A},10,March / {B},20,March / {B},20,March",
            "10.00 to A, memo \"Marhc\"",
        ),
        (
            "{A},10,Marhc / {B},20,March / {B},21,March",
            "20.00 to B, memo \"March\"",
        ),
    ];
    for command in commands {
        for (rows, left) in edits {
            office.write(&format!("address,amount,memo / {rows}"));
            let message = office.run(&command, &["march"]).await.unwrap_err();
            assert!(
                message.contains(left) && message.lines().count() == 3,
                "{message}"
            );
            for going_on in ["march --allow-edits", "april"] {
                office
                    .dry_run(&format!("{command} {going_on}"))
                    .await
                    .unwrap();
            }
        }
        office
            .write("address,amount,memo / {B},20,March / {A},10,Marhc / {B},20,March / {B},1,new");
        let payout = office.run(&command, &["march", "--dry-run"]).await.unwrap();
        assert_eq!(payout["due"], "1.00");
    }
    assert_eq!(synced(&office.alice).await, "4950.00");
}

#[tokio::test]
async fn f10_an_edited_key_or_an_unnamed_run_stops_too_but_a_run_in_parts_goes_on() {
    let office = Office::open().await;
    let pay = async |sheet: &str, run| office.alice.pay_many(&office.payments(sheet), run).await;
    let conflict = paxpay_sdk::ErrorKind::KeyConflict;
    pay("address,amount,key / {A},1,a", Some("keyed"))
        .await
        .unwrap();
    failure(
        pay("address,amount,key / {A},1,b", Some("keyed")).await,
        conflict,
    );

    pay("{A},2,May / {B},2,May", None).await.unwrap();
    failure(pay("{A},2,May / {B},3,May", None).await, conflict);
    pay("{A},5,June / {B},5,June", None).await.unwrap();

    for payee in [office.a, office.b] {
        let part = [Payment::to(payee, amount("4"))];
        office.alice.pay_many(&part, Some("parts")).await.unwrap();
    }
    assert_eq!(synced(&office.alice).await, "4977.00");
}

#[tokio::test]
async fn a_history_with_accents_has_the_mark_that_excel_needs() {
    let office = Office::open().await;
    let history = async || {
        office
            .live
            .shell
            .sh("paxpay wallet --dir alice history --csv")
            .await
            .stdout
    };
    assert!(history().await.starts_with(b"time,"));
    pay(
        &office.alice,
        Payment::to(office.a, amount("1")).memo("März"),
    )
    .await;
    assert!(history().await.starts_with("\u{feff}time,".as_bytes()));
}

#[tokio::test]
async fn f36_a_number_with_an_exponent_marks_its_column() {
    let cases = [
        (
            "memo,amount,wallet / rent,1.25050E+03,{A}",
            "A 1250.50 rent",
        ),
        ("{A};1,25050E+03;rent", "A 1250.50 rent"),
        ("memo,amount,wallet / rent,1.23457E+11,{A}", "!line 2"),
    ];
    Office::open().await.check_payouts(&cases).await;
}
