//! Deposits and refunds, on a chain in memory.

use std::sync::Arc;

use paxpay_common::Movements;
use paxpay_protocol::{Action, Deposit, LogPage, Refusal, Submission};
use paxpay_rpc::Link;
use paxpay_sdk::pool::DepositState;
use paxpay_sdk::{Direction, ErrorKind};
use paxpay_testkit::{Behaviour, Devnet, Disk};

use super::*;

/// Validators look at their nodes at most twice a second.
async fn after_their_next_look() {
    tokio::time::sleep(std::time::Duration::from_millis(600)).await;
}

async fn assert_not_on_chain(net: &Devnet, submission: &Submission) {
    after_their_next_look().await;
    for member in net.members() {
        assert_eq!(
            refusal(member.submit(submission.clone()).await),
            Refusal::NotOnChain
        );
    }
}

#[tokio::test]
async fn attack_32_a_deposit_is_minted_once_and_only_when_final_even_across_a_reorg() {
    let net = pooled().start().await.unwrap();
    let (chain, wallet) = (net.chain().unwrap(), net.wallet().await.unwrap());
    let deposit = wallet.deposit(amount("25"), ANN).await.unwrap();
    send_all(&net, ANN, &deposit.calls);
    after_their_next_look().await;
    assert_eq!(last_deposit(&wallet).await, "waiting");

    chain.reorganise();
    chain.finalize();
    after_their_next_look().await;
    assert_eq!(
        [last_deposit(&wallet).await, supply(&net).await],
        ["waiting", "0.00"]
    );
    assert_eq!(
        wallet.deposit(amount("25"), ANN).await.unwrap().id,
        deposit.id
    );

    send_all(&net, ANN, &deposit.calls);
    chain.send(ANN, &deposit.calls[1]).unwrap_err();
    chain.finalize();
    eventually(async || synced(&wallet).await == "25.00").await;

    let copy = restored(&net, &wallet).await.unwrap();
    let again = copy
        .resume_deposit(ANN, &deposit.calls[1].data.to_string())
        .await;
    assert_eq!(again.unwrap().state, DepositState::Confirmed);
    assert_eq!([synced(&copy).await, supply(&net).await], ["25.00"; 2]);
    let [entry] = &copy.history().unwrap()[..] else {
        panic!("the history has no single entry")
    };
    assert_eq!(
        (entry.id, entry.direction),
        (deposit.id, Direction::Received)
    );
    assert_eq!(entry.memo, format!("deposit from {ANN}"));
}

#[tokio::test]
async fn attack_32_the_chain_must_have_this_id_and_amount_from_this_depositor() {
    let net = pooled().start().await.unwrap();
    let (chain, large) = (net.chain().unwrap(), Handmade::new(&net, 1000).await);
    send_all(&net, STRANGER, &large.calls);
    let id = id_of(&large.submission, net.network().file());
    let underpaid = Deposit {
        name: large.name,
        amount: 999,
    };
    send_all(&net, ANN, &chain.contract().deposit_calls(id, underpaid));
    chain.finalize();
    assert_not_on_chain(&net, &large.submission).await;
    assert_not_on_chain(&net, &Handmade::new(&net, 999).await.submission).await;
    assert_not_on_chain(&net, &large.refund(&net).await).await;
    assert_eq!(
        net.pool().unwrap().status().await.unwrap().unminted,
        amount("19.99")
    );
}

#[tokio::test]
async fn attack_32_a_copied_call_blocks_nothing_and_is_refunded_to_whoever_made_it() {
    let net = pooled().start().await.unwrap();
    let (chain, pool, wallet) = (
        net.chain().unwrap(),
        net.pool().unwrap(),
        net.wallet().await.unwrap(),
    );
    let deposit = wallet.deposit(amount("25"), ANN).await.unwrap();
    let data = deposit.calls[1].data.to_string();
    send_all(&net, STRANGER, &deposit.calls);
    send_all(&net, ANN, &deposit.calls);
    failure(
        wallet.resume_deposit(STRANGER, &data).await,
        ErrorKind::InvalidInput,
    );

    chain
        .send(STRANGER, &pool.refund(STRANGER, &data).await.unwrap())
        .unwrap();
    assert!(
        pool.refund(STRANGER, &data).await.is_err(),
        "the cancellation is not final"
    );
    chain.finalize();
    after_their_next_look().await;
    let refund = pool.refund(STRANGER, &data).await.unwrap();
    chain.send(ANN, &refund).unwrap();
    assert_eq!(chain.units_of(STRANGER), 2500);
    failure(pool.refund(STRANGER, &data).await, ErrorKind::AlreadyExists);

    assert_eq!(synced(&wallet).await, "25.00");
    failure(pool.refund(ANN, &data).await, ErrorKind::AlreadyExists);
    let status = pool.status().await.unwrap();
    assert_eq!([status.balance, status.supply.supply], [amount("25"); 2]);
}

#[tokio::test]
async fn attack_32_a_deposit_is_never_both_minted_and_refunded() {
    for is_minted_first in [true, false] {
        let net = pooled().start().await.unwrap();
        let (chain, deposit) = (net.chain().unwrap(), Handmade::new(&net, 1000).await);
        send_all(&net, ANN, &deposit.calls);
        chain
            .send(ANN, &chain.contract().cancellation(deposit.name))
            .unwrap();
        chain.finalize();
        after_their_next_look().await;
        let mut rivals = [deposit.refund(&net).await, deposit.submission];
        rivals.rotate_left(is_minted_first.into());
        for member in net.members() {
            member.submit(rivals[0].clone()).await.unwrap();
        }
        for member in net.members() {
            assert!(matches!(
                refusal(member.submit(rivals[1].clone()).await),
                Refusal::Locked { .. }
            ));
        }
        let due = net.pool().unwrap().due(amount("0")).await.unwrap();
        assert_eq!(due.len(), usize::from(!is_minted_first));
        assert_eq!(
            supply(&net).await,
            ["0.00", "10.00"][usize::from(is_minted_first)]
        );
    }
}

/// A network whose last member has logged the refund of a deposit that nobody has cancelled.
async fn with_planted_refund() -> (Devnet, Handmade) {
    let net = pooled().start().await.unwrap();
    let deposit = Handmade::new(&net, 1000).await;
    send_all(&net, ANN, &deposit.calls);
    net.chain().unwrap().finalize();
    let planted = net.members()[3]
        .forged_entry(&deposit.refund(&net).await)
        .unwrap();
    net.members()[3].behave(Behaviour::ForgeLog(Arc::new([planted])));
    (net, deposit)
}

#[tokio::test]
async fn attack_32_a_logged_refund_blocks_no_deposit_at_a_peer_or_after_a_recovery() {
    let (net, deposit) = with_planted_refund().await;
    for member in &net.members()[..3] {
        eventually(async || member.validator().peer_cursor(3).unwrap().position == 1).await;
    }
    net.members()[0].replace_store(Disk::default());
    net.members()[0]
        .recover_from(&*net.transport(), &[1, 2])
        .await
        .unwrap();
    net.start_catch_up();
    for member in &net.members()[..3] {
        eventually(async || member.submit(deposit.submission.clone()).await.is_ok()).await;
    }
}

#[tokio::test]
async fn attack_32_a_logged_refund_blocks_no_deposit_after_a_change_of_committee() {
    let (net, deposit) = with_planted_refund().await;
    let file = crate::committee::appoint(&net, 4);
    crate::committee::hand_over(&net, &file).await;
    for heir in &net.all_members()[4..] {
        heir.submit(deposit.submission.clone()).await.unwrap();
    }
}

#[tokio::test]
async fn the_chain_is_asked_again_about_a_planted_request_only_for_the_peer_that_logged_it() {
    let (net, _) = with_planted_refund().await;
    let validator = net.members()[0].validator();
    eventually(async || validator.peer_cursor(3).unwrap().position == 1).await;
    let ids = validator.collecting().unwrap();
    let awaited = [1, 2, 3].map(|peer| validator.awaiting_chain(&ids, peer).unwrap().len());
    assert_eq!(awaited, [0, 0, 1]);
}

#[tokio::test]
async fn attack_32_a_liar_that_logs_mints_which_the_chain_does_not_back_blocks_no_refund() {
    let net = pooled().start().await.unwrap();
    let (chain, pool, liar) = (net.chain().unwrap(), net.pool().unwrap(), &net.members()[3]);
    let (same_id, same_amount) = (
        Handmade::new(&net, 1000).await,
        Handmade::new(&net, 999).await,
    );
    let underpaid = Deposit {
        name: same_id.name,
        amount: 999,
    };
    let id = id_of(&same_id.submission, net.network().file());
    let calls = chain.contract().deposit_calls(id, underpaid);
    send_all(&net, ANN, &calls);
    let planted = [same_id, same_amount].map(|mint| liar.forged_entry(&mint.submission).unwrap());
    liar.behave(Behaviour::ForgeLog(Arc::new(planted)));
    // The liar's log is then needed for a quorum, so it cannot be missed.
    behave(&net, [0], Behaviour::Down);
    let data = calls[1].data.to_string();
    let cancellation = pool.refund(ANN, &data).await.unwrap();

    behave(&net, [0], Behaviour::Honest);
    chain.send(ANN, &cancellation).unwrap();
    chain.finalize();
    after_their_next_look().await;
    chain
        .send(ANN, &pool.refund(ANN, &data).await.unwrap())
        .unwrap();
    assert_eq!(chain.units_of(ANN), 999);
}

#[tokio::test]
async fn a_count_of_the_supply_keeps_only_so_many_mints_on_one_members_word() {
    let net = pooled().without_catch_up().start().await.unwrap();
    // The liar's log is then needed for a quorum, so it cannot be missed.
    behave(&net, [0], Behaviour::Down);
    net.funded_wallet(amount("3")).await.unwrap();
    let (liar, template) = (&net.members()[3], Handmade::new(&net, 1).await);
    let mut log = whole_log(&**liar).await;
    let real = log.len();
    log.extend((1..=1025).map(|amount| {
        let (mut mint, name) = (template.submission.clone(), template.name);
        mint.request.body.action = Action::Deposit(Deposit { name, amount });
        liar.forged_entry(&mint).unwrap()
    }));
    let movements = Movements::new(net.network().committee());
    for (invented, pages, kept) in [(1024, 5, 1024), (1025, 1, 0)] {
        let shown = log[..real + invented].to_vec();
        liar.behave(Behaviour::EditLog(Arc::new(move |cursor, page| {
            let rest = shown.iter().skip(cursor.position as usize);
            page.entries = rest.take(LogPage::MAX_ENTRIES).cloned().collect();
            page.next.position = cursor.position + page.entries.len() as u64;
        })));
        // Each update gets one page from the liar, as a relayer's would that watches for long.
        for _ in 0..pages {
            movements.update().await.unwrap();
        }
        assert_eq!(movements.select(|movement| !movement.is_final).len(), kept);
        assert_eq!(movements.totals(), (300, 0));
    }
}

#[tokio::test]
async fn a_deposit_that_could_not_be_spent_or_taken_is_refused_before_any_call_is_shown() {
    let net = pooled().start().await.unwrap();
    let unregistered = paxpay_sdk::Wallet::create(net.new_path(), net.network(), PASSPHRASE)
        .await
        .unwrap()
        .0;
    failure(
        unregistered.deposit(amount("1"), ANN).await,
        ErrorKind::NotRegistered,
    );
    let wallet = net.wallet().await.unwrap();
    failure(
        wallet.deposit(amount("99999999999"), ANN).await,
        ErrorKind::OverLimit,
    );
    failure(
        wallet.deposit(amount("0"), ANN).await,
        ErrorKind::InvalidInput,
    );
    behave(&net, 0..2, Behaviour::Down);
    failure(
        wallet.deposit(amount("1"), ANN).await,
        ErrorKind::Unavailable,
    );
}

#[tokio::test]
async fn a_network_with_an_issuer_shows_anyone_its_supply_and_takes_no_deposit() {
    let net = devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    pay(&alice, to(&bob, "5")).await;
    alice.redeem_to(amount("30"), "cash", None).await.unwrap();
    assert_eq!(supply(&net).await, "70.00");
    failure(
        alice.deposit(amount("1"), ANN).await,
        ErrorKind::InvalidInput,
    );

    let name = DepositName {
        depositor: ANN,
        nonce: Bytes([7; 32]),
    };
    let key = Factory::newest(net.network().file()).key.viewing_key();
    let draft = Draft::deposit(Deposit { name, amount: 1 }, &key, net.network().id()).unwrap();
    let refused = refusal(net.members()[0].submit(proved(&net, draft).await).await);
    assert!(refused.to_string().contains("pool"), "{refused}");
    behave(&net, 0..2, Behaviour::Down);
    failure(
        Auditor::new(net.network()).supply().await,
        ErrorKind::Unavailable,
    );
}
