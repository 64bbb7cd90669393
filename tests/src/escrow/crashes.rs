//! Each ending of a contract through a real validator, with a death at every step.

use paxpay_sdk::{ErrorKind, EscrowState, Party, Result, Status, Wallet};

use super::{Deal, ENDINGS, Ending};
use crate::crashes::{Disk, until_message};
use crate::running::*;
use crate::support::*;

async fn deal_on(regulated: bool, validators: usize) -> (Live, Deal) {
    let live = Live::on(Store::RocksDb, &blueprint(regulated, validators)).await;
    let buyer = if regulated {
        live.registered_wallet("buyer").await
    } else {
        live.wallet("buyer").await
    };
    live.mint(&buyer, "100").await;
    let wallets = (buyer, live.wallet("seller").await);
    let deal = Deal::new(&live.network, &live.shell.path("arbiter.key"), wallets);
    (live, deal)
}

/// Plays `ending` once for each step at which `doomed` can stop an opening and a claim. That is given
/// the wallet, the step and the call, and says whether the call survived.
async fn play_at_every_step(
    deal: &Deal,
    ending: Ending,
    doomed: impl AsyncFn(&Wallet, usize, &dyn Fn(Wallet) -> Call) -> bool,
) -> usize {
    let before = amount(&synced(&deal.seller).await)
        .to_minor_units(2)
        .unwrap();
    for step in 0.. {
        let payment = deal.payment("0.01").key(format!("{ending:?} {step}"));
        let arbiter = deal.arbiter.key();
        let open = |wallet: Wallet| -> Call {
            let (payment, arbiter) = (payment.clone(), arbiter.clone());
            Box::pin(async move {
                wallet
                    .open_escrow(payment, &arbiter, Some(b"terms"))
                    .await
                    .map(drop)
            })
        };
        let has_opened = doomed(&deal.buyer, step, &open).await;
        let contract = deal.open(payment).await;

        let verdict = deal.verdict(&contract, ending).await;
        let winner = deal.wallet(ending.winner());
        let claim = |wallet: Wallet| -> Call {
            let (contract, verdict) = (contract.clone(), verdict.clone());
            Box::pin(async move { wallet.claim_escrow(&contract, &verdict).await.map(drop) })
        };
        let has_claimed = doomed(winner, step, &claim).await;
        assert_eq!(
            winner
                .claim_escrow(&contract, &verdict)
                .await
                .unwrap()
                .status,
            Status::Confirmed
        );
        deal.assert_state(&contract, ending.state()).await;

        let paid = before
            + if ending.winner() == Party::Payee {
                step as u64 + 1
            } else {
                0
            };
        let money = deal
            .money()
            .await
            .map(|text| amount(&text).to_minor_units(2).unwrap());
        assert_eq!(money, [10_000 - paid, paid, 0], "{ending:?}, step {step}");
        if has_opened && has_claimed {
            return step;
        }
    }
    unreachable!()
}

type Call = futures::future::BoxFuture<'static, Result<()>>;

#[tokio::test]
async fn every_ending_survives_a_death_at_every_message() {
    let (live, deal) = deal_on(true, 1).await;
    for ending in ENDINGS {
        let doomed = async |wallet: &Wallet, step, call: &dyn Fn(Wallet) -> Call| {
            until_message(wallet, simulating(), live.transport(), step, |_| true, call).await
        };
        assert!(play_at_every_step(&deal, ending, doomed).await >= 6);
    }
}

#[tokio::test]
async fn every_ending_survives_a_failure_at_every_write() {
    let (_live, deal) = deal_on(false, 1).await;
    for ending in ENDINGS {
        let doomed = async |wallet: &Wallet, step, call: &dyn Fn(Wallet) -> Call| {
            let disk = Disk::of(wallet);
            disk.fill_after(step);
            let outcome = call(wallet.clone()).await;
            disk.free();
            outcome
                .map_err(|error| assert_eq!(error.kind(), ErrorKind::Storage, "{error}"))
                .is_ok()
        };
        assert!(play_at_every_step(&deal, ending, doomed).await >= 10);
    }
}

#[tokio::test]
async fn every_ending_works_from_the_phrases_alone_with_a_validator_down() {
    for regulated in [true, false] {
        let (mut live, mut deal) = deal_on(regulated, 4).await;
        let mut ids = Vec::new();
        for _ in ENDINGS {
            let contract = deal.open(deal.payment("10")).await;
            ids.push(
                deal.buyer
                    .escrow(&contract)
                    .await
                    .unwrap()
                    .contract
                    .id
                    .to_string(),
            );
        }
        let arbiter = deal.arbiter.key();
        let restore = async |live: &Live, wallet: &Wallet| {
            let folder = wallet.folder().with_added_extension("again");
            let phrase = wallet.phrase().unwrap();
            let wallet = Wallet::restore(folder, &live.network, &phrase, PASSPHRASE)
                .await
                .unwrap();
            wallet.accept_arbiter(&arbiter).unwrap();
            wallet
        };
        (deal.buyer, deal.seller) = (
            restore(&live, &deal.buyer).await,
            restore(&live, &deal.seller).await,
        );
        assert_eq!(deal.money().await, ["60.00", "0.00", "40.00"]);

        live.cluster.kill(0).await.unwrap();
        for (id, ending) in ids.iter().zip(ENDINGS) {
            let winner = deal.wallet(ending.winner());
            let escrow = winner.escrow(id).await.unwrap();
            assert_eq!(escrow.state, EscrowState::Funded);
            let verdict = deal.verdict(&escrow.contract.text, ending).await;
            assert_eq!(
                winner.claim_escrow(id, &verdict).await.unwrap().state,
                ending.state()
            );
        }
        live.cluster.restart(0).await.unwrap();

        for _ in 0..2 {
            assert_eq!(deal.money().await, ["80.00", "20.00", "0.00"]);
            for (id, ending) in ids.iter().zip(ENDINGS) {
                deal.assert_state(id, ending.state()).await;
            }
            (deal.buyer, deal.seller) = (
                restore(&live, &deal.buyer).await,
                restore(&live, &deal.seller).await,
            );
        }
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_process_that_is_killed_at_any_write_of_a_verdict_never_gives_two() {
    let (live, deal) = deal_on(false, 1).await;
    let shell = &live.shell;
    shell.compile_killer().await;
    for ending in ENDINGS {
        for step in 1.. {
            std::fs::write(
                shell.path("contract"),
                deal.open(deal.payment("0.01")).await,
            )
            .unwrap();
            let contract = std::fs::read_to_string(shell.path("contract")).unwrap();
            deal.seller.escrow(&contract).await.unwrap();
            let out = format!(
                "verdict-{}-{step}",
                ENDINGS.iter().position(|other| *other == ending).unwrap()
            );
            let command = match ending {
                Ending::Release => {
                    format!("wallet --dir buyer escrow release contract --out {out}")
                }
                Ending::Refund => format!("wallet --dir seller escrow refund contract --out {out}"),
                Ending::Dispute(winner) => {
                    format!("{ARBITER} decide contract --for {winner} --out {out}")
                }
            };
            let has_survived = shell.survives_until(&command, step).await;
            if shell.path(&out).exists() && matches!(ending, Ending::Dispute(_)) {
                let other = if ending.winner() == Party::Payer {
                    Party::Payee
                } else {
                    Party::Payer
                };
                failure(
                    deal.arbiter.decide(&contract, other),
                    ErrorKind::AlreadyExists,
                );
            }
            let verdict = deal.verdict(&contract, ending).await;
            let claimed = deal
                .wallet(ending.winner())
                .claim_escrow(&contract, &verdict)
                .await;
            assert_eq!(claimed.unwrap().state, ending.state());
            if has_survived {
                assert!(step > 3);
                break;
            }
        }
    }
}
