//! The commands of a buyer, a seller and an arbiter.

use serde_json::Value;

use super::{ENDINGS, Ending};
use crate::running::*;
use crate::support::PASSPHRASE;

#[tokio::test]
async fn every_ending_by_the_commands_and_f37_real_proofs() {
    let live = Live::on(Store::RocksDb, &blueprint(true, 4)).await;
    live.mint(&live.registered_wallet("payer").await, "100")
        .await;
    let (shell, seller) = (&live.shell, live.wallet("payee").await);
    let run = async |who: &str, arguments: &str| {
        shell.run(&format!("wallet --dir {who} {arguments}")).await
    };
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    let arbiter = word(&shell.run(&format!("{ARBITER} create")).await["arbiter"]);
    std::fs::write(shell.path("terms"), "one bicycle\nin red\n").unwrap();
    std::fs::write(shell.path("resaved"), "\u{feff}one bicycle\r\nin red").unwrap();

    for ending in ENDINGS {
        let payee = match ending {
            Ending::Refund => word(&run("payee", "request --escrow").await["uri"]),
            _ => seller.address().to_string(),
        };
        let opened = run(
            "payer",
            &format!("escrow open {payee} 10 --arbiter {arbiter} --terms terms --out contract"),
        )
        .await;
        assert_eq!(opened["status"], "confirmed");
        let shown = run(
            "payee",
            &format!("escrow show contract --terms terms --arbiter {arbiter}"),
        )
        .await;
        assert_eq!(
            (&shown["state"], &shown["id"]),
            (&opened["state"], &opened["id"])
        );
        let first_digits = &word(&shown["id"])[..8];
        assert_eq!(
            run("payee", &format!("escrow show {first_digits}")).await,
            shown
        );
        assert_eq!(run("payer", "sync").await["in_escrow"], "10.00");

        match ending {
            Ending::Release => {
                let answers = [("Passphrase: ", PASSPHRASE), ("[y/N]", "n")];
                let release = "wallet --dir payer escrow release contract --out unwanted";
                let shown = at_prompts(shell, release, &answers).await;
                assert!(
                    shown.contains("to the payee, for good") && shown.contains("not confirmed")
                );
                assert!(!shell.path("unwanted").exists());
                run("payer", "escrow release contract --out verdict").await
            }
            Ending::Refund => run("payee", "escrow refund contract --out verdict").await,
            Ending::Dispute(winner) => {
                shell
                    .run(&format!(
                        "{ARBITER} decide contract --for {winner} --out verdict"
                    ))
                    .await
            }
        };
        let claimed = run(
            &ending.winner().to_string(),
            "escrow claim contract verdict",
        )
        .await;
        assert_eq!(claimed["state"], ending.state().to_string());
    }
    for (who, available) in [("payer", "80.00"), ("payee", "20.00")] {
        assert_eq!(run(who, "sync").await["available"], available);
        let listed = run(who, "escrow list").await;
        let states: Vec<_> = listed["escrows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|escrow| word(&escrow["state"]))
            .collect();
        assert_eq!(states, ["paid", "refunded", "paid", "refunded"]);
    }

    // All four fundings count towards an upper bound, refunded or not.
    let bound = |bound| format!("sum(paid to {}) <= {bound}", seller.address());
    let too_low = format!(
        "paxpay wallet --dir payer prove '{}' --challenge c --out proof",
        bound(39)
    );
    assert!(text(&shell.sh(&too_low).await).contains("not true"));
    let statement = bound(40);
    let proved = shell
        .sh(&format!(
            "paxpay wallet --dir payer prove '{statement}' --challenge c --out proof"
        ))
        .await;
    assert!(proved.status.success(), "{}", text(&proved));
    let report = shell
        .run("audit --network net/network.toml verify proof --challenge c")
        .await;
    assert!(report["not_covered"].to_string().contains("escrow"));

    for (command, cause) in [
        (
            format!("{ARBITER} decide contract --for payee --out other"),
            "decided for the payer",
        ),
        (
            format!("{ARBITER} decide contract --for buyer --out other"),
            "`payer` or `payee`",
        ),
        (
            format!("{ARBITER} decide contract --for payer --out contract"),
            "holds something else",
        ),
        (
            format!("{ARBITER} show contract --terms verdict"),
            "does not hold the contract's terms",
        ),
        (
            format!("{ARBITER} show contract --terms resaved"),
            "differs only in its line ends",
        ),
        (format!("{ARBITER} create"), "left as it is"),
        (
            "wallet --dir payee escrow show contract --arbiter 00".into(),
            "another arbiter",
        ),
        (
            format!("wallet --dir payee escrow show contract --arbiter {arbiter}"),
            "`refunded`, not `funded`",
        ),
        ("wallet --dir payee escrow show missing".into(), "missing"),
        (
            "wallet --dir payee escrow claim verdict verdict".into(),
            "neither a contract",
        ),
    ] {
        let error = shell.error(&command).await;
        assert!(
            word(&error["message"]).contains(cause),
            "{command}: {error}"
        );
    }
}
