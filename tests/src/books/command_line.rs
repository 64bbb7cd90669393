//! What the command line adds: contacts, prefixes, variables, hints, the question before paying, and help.

use super::IBAN;
use crate::running::*;
use crate::support::*;

async fn words(shell: &Shell, line: &str) -> String {
    let output = shell.sh(line).await;
    assert!(output.status.success(), "{line}: {}", text(&output));
    text(&output)
}

#[tokio::test]
async fn real_proofs_a_shop_and_its_issuer_keep_their_books_on_the_command_line() {
    let live = Live::start(false, 1).await;
    let shell = &live.shell;
    let ann = live.wallet("ann").await;
    let shop = live.wallet("shop").await;
    live.mint(&ann, "100").await;
    assert!(
        words(shell, "paxpay wallet --dir shop balance")
            .await
            .contains("never synced")
    );
    let invoice = shell
        .run("wallet --dir shop invoice create 12.50 --expires 15m --ask-reply-address")
        .await;
    let id = invoice["id"].as_str().unwrap();
    let uri = invoice["uri"].as_str().unwrap();
    let waited = shell
        .sh(&format!(
            "paxpay wallet --dir shop invoice wait {id} --for 1s"
        ))
        .await;
    assert_eq!(waited.status.code(), Some(3));
    assert_eq!(
        shell.error(&format!("wallet --dir ann pay {uri}")).await["code"],
        "invalid_input"
    );
    let paid = shell
        .run(&format!("wallet --dir ann pay {uri} --reply-address"))
        .await;
    assert_eq!(
        shell
            .error(&format!("wallet --dir ann pay {uri} --reply-address"))
            .await["code"],
        "already_exists"
    );
    let shown = shell
        .run(&format!("wallet --dir shop invoice show {}", &id[..6]))
        .await;
    assert!(shown["state"] == "paid" && shown["received"] == "12.50");
    assert!(
        !words(shell, "paxpay wallet --dir shop balance")
            .await
            .contains("sync")
    );

    let refund = format!(
        "wallet --dir shop refund {} 2 --output 0 --key dent",
        &paid["id"].as_str().unwrap()[..8]
    );
    assert_eq!(shell.run(&refund).await["replay"], false);
    assert!(
        words(shell, &format!("paxpay {refund}"))
            .await
            .contains("replay")
    );
    shell
        .run(&format!(
            "wallet --dir shop contact add Ann {}",
            ann.address()
        ))
        .await;
    assert_eq!(
        shell
            .error(&format!(
                "wallet --dir shop contact add ANN {}",
                shop.address()
            ))
            .await["code"],
        "already_exists"
    );
    let statement = words(shell, "paxpay wallet --dir shop history --from 2020-01-01").await;
    assert!(
        statement.contains("COUNTERPARTY")
            && statement.contains(" Ann ")
            && statement.contains("Closing balance: 10.50"),
        "{statement}"
    );

    let passphrase = ("Passphrase: ", PASSPHRASE);
    let refused = at_prompts(
        shell,
        "wallet --dir shop pay ann 1",
        &[passphrase, ("[y/N]", "")],
    )
    .await;
    assert!(
        refused.contains(&ann.address().to_string()) && refused.contains("Nothing was paid"),
        "{refused}"
    );
    at_prompts(
        shell,
        "wallet --dir shop pay ann 2 --key two",
        &[passphrase, ("[y/N]", "y")],
    )
    .await;
    let repeat = at_prompts(
        shell,
        "wallet --dir shop pay ann 2 --key two",
        &[passphrase],
    )
    .await;
    assert!(
        repeat.contains("confirmed") && !repeat.contains("About to"),
        "{repeat}"
    );
    at_prompts(shell, "wallet --dir shop pay ann 4 --yes", &[passphrase]).await;
    assert_eq!(synced(&shop).await, "4.50");

    let mut prefixes = Vec::new();
    for _ in 0..3 {
        prefixes.push(
            shop.redeem(paxpay_sdk::RedemptionOrder::new(amount("1"), IBAN).anonymous(false))
                .await
                .unwrap()
                .id
                .to_string()[..8]
                .to_owned(),
        );
    }
    let issuer = "PAXPAY_NETWORK=net/network.toml PAXPAY_KEY=net/issuer.key paxpay issuer";
    words(
        shell,
        &format!(
            "{issuer} settle {} {} --reference SEPA-1",
            prefixes[0], prefixes[1]
        ),
    )
    .await;
    words(
        shell,
        &format!("{issuer} reject {} --reason closed", prefixes[2]),
    )
    .await;
    let journal = words(shell, &format!("{issuer} journal --type settlement --csv")).await;
    assert_eq!(super::column(&journal, "reference"), ["SEPA-1"; 2]);
    let outcomes = words(shell, "paxpay wallet --dir shop redemptions").await;
    assert!(
        outcomes.matches("settled").count() == 2 && outcomes.contains("returned"),
        "{outcomes}"
    );
}

#[tokio::test]
async fn w25_no_limit_is_said_in_words_and_is_null_in_json() {
    let live = Live::start(true, 1).await;
    live.registered_wallet("ann").await;
    for command in [
        "wallet --dir ann limits",
        "regulator --network net/network.toml --key net/regulator.key limits",
    ] {
        let said = words(&live.shell, &format!("paxpay {command}")).await;
        assert!(
            said.contains("no limit") && !said.contains("18446744"),
            "{said}"
        );
        assert!(
            live.shell
                .run(command)
                .await
                .to_string()
                .contains("\"lifetime\":null")
        );
    }
}

#[tokio::test]
async fn completions_and_man_pages_cover_the_commands() {
    let shell = Shell::new();
    let script = "paxpay completions bash > script && bash -c '. ./script; COMP_WORDS=(paxpay wallet invo) COMP_CWORD=2; _paxpay paxpay invo wallet; echo $COMPREPLY'";
    assert_eq!(words(&shell, script).await, "invoice\n");
    shell.run("man --out man").await;
    assert!(
        std::fs::read_to_string(shell.path("man/paxpay-wallet-invoice-create.1"))
            .unwrap()
            .contains("expires")
    );
}
