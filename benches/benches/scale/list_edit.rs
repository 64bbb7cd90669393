//! What one edit of a long list costs the regulator, a validator and a wallet, against building
//! the list. Each of them starts afresh for each edit, with only its stored copy of the last epoch.

use std::time::Instant;

use paxpay_protocol::{Bytes, NetworkTag, Owner, Payee, Policy};
use paxpay_rpc::{Link, fetch_policy, v2};
use paxpay_sdk::{Address, Regulator, Wallet};
use paxpay_testkit::{Behaviour, Devnet};
use prost::Message;

use crate::seconds;

const LISTED: usize = 100_000;
const EDITS: usize = 9;

fn strangers(like: Address, network: &Bytes<32>, count: usize) -> Vec<Address> {
    let payee = like.payee(network).unwrap();
    let random = || Bytes(rand::random()).to_field();
    let stranger = |_| {
        let owner = Owner::from_field(random() * random());
        Address::new(NetworkTag::of(network), Payee { owner, ..payee })
    };
    (0..count).map(stranger).collect()
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn wire_bytes(policy: &Policy) -> usize {
    let pages = policy.pages().into_iter().map(v2::PolicyPage::from);
    pages.map(|page| page.encoded_len()).sum()
}

pub async fn run() {
    let builder = Devnet::builder().simulated_proofs().without_catch_up();
    let net = builder.start().await.unwrap();
    let (network, members) = (net.network(), net.members());
    let (wallet, _) = Wallet::create(net.new_path(), network, "bench")
        .await
        .unwrap();
    let listed = strangers(wallet.address(), network.id(), LISTED + EDITS);
    let (long_list, edits) = listed.split_at(LISTED);
    net.regulator()
        .unwrap()
        .add_sanctions(long_list)
        .await
        .unwrap();
    wallet.sync().await.unwrap();

    let scheduler = network.settings().scheduler();
    let whole = fetch_policy(&*members[0], network.file(), scheduler)
        .await
        .unwrap();
    let build = |_| {
        let (policy, started) = (whole.clone(), Instant::now());
        policy.verify(network.file()).unwrap();
        started.elapsed().as_secs_f64()
    };
    let built = median((0..3).map(build).collect());
    println!(
        "list of {LISTED}: built in {built:.2} s, {} bytes sent",
        wire_bytes(&whole)
    );

    // The last validator misses each publication, so that it can be timed alone.
    let (mut times, mut bytes) = ([const { Vec::new() }; 3], 0);
    for address in edits {
        let base = members[3].status().await.unwrap().policy.terms.list_hash;
        members[3].behave(Behaviour::Down);
        let key = net.folder().join("regulator.key");
        let regulator = Regulator::open(network, key).await.unwrap();
        let (time, edited) = seconds(regulator.add_sanctions(&[*address])).await;
        edited.unwrap();
        times[0].push(time);

        let difference = members[0].policy_difference(base).await.unwrap().unwrap();
        bytes = bytes.max(v2::PolicyDifference::from(difference.clone()).encoded_len());
        members[3].restart().unwrap();
        members[3].behave(Behaviour::Honest);
        let (time, taken) = seconds(members[3].publish_difference(difference)).await;
        assert!(taken.unwrap());
        times[1].push(time);

        let wallet = Wallet::open_with(wallet.folder(), "bench", net.settings())
            .await
            .unwrap();
        let (time, synced) = seconds(wallet.sync()).await;
        synced.unwrap();
        times[2].push(time);
    }
    let parties = [
        "the regulator, with three running validators",
        "a validator",
        "a wallet's sync",
    ];
    for (party, time) in parties.into_iter().zip(times.map(median)) {
        println!(
            "one edit costs {party}: {:.1} ms, 1/{:.0} of the build",
            time * 1e3,
            built / time
        );
    }
    println!(
        "one edit sends at most {bytes} bytes, 1/{} of the list",
        wire_bytes(&whole) / bytes
    );
}
