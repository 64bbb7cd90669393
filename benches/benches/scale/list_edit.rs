//! What one edit of a long list costs the regulator, a validator and a wallet, against building
//! the list. Each of them starts afresh for each edit, with only its stored copy of the last epoch.

use paxpay_protocol::{Bytes, NetworkTag, Owner, Payee, Policy};
use paxpay_rpc::{Link, fetch_policy, v2};
use paxpay_sdk::{Address, Regulator, Wallet};
use paxpay_testkit::Devnet;
use prost::Message;
use rustix::time::{ClockId, clock_gettime};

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

/// The seconds that `work` takes on the clock and on the processor. The second figure leaves out
/// waits for the disk, and holds up on a busy machine.
async fn cost<T>(work: impl Future<Output = T>) -> ([f64; 2], T) {
    let processor = || {
        let time = clock_gettime(ClockId::ProcessCPUTime);
        time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
    };
    let before = processor();
    let (elapsed, outcome) = seconds(work).await;
    ([elapsed, processor() - before], outcome)
}

fn medians(mut costs: Vec<[f64; 2]>) -> [f64; 2] {
    [0, 1].map(|kind| {
        costs.sort_by(|a, b| a[kind].total_cmp(&b[kind]));
        costs[costs.len() / 2][kind]
    })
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
    let mut builds = Vec::new();
    for policy in vec![whole.clone(); 3] {
        builds.push(
            cost(async { policy.verify(network.file()).unwrap() })
                .await
                .0,
        );
    }
    let [built, built_busy] = medians(builds);
    println!(
        "list of {LISTED}: built in {built:.2} s ({built_busy:.2} s of processor time), {} bytes sent",
        wire_bytes(&whole)
    );

    let (mut times, mut bytes) = ([const { Vec::new() }; 3], 0);
    for address in edits {
        let base = members[3].status().await.unwrap().policy.terms.list_hash;
        let store_before = members[3].copy_store().unwrap();
        let key = net.folder().join("regulator.key");
        let regulator = Regulator::open(network, key).await.unwrap();
        let (time, edited) = cost(regulator.add_sanctions(&[*address])).await;
        edited.unwrap();
        times[0].push(time);

        let difference = members[0].policy_difference(base).await.unwrap().unwrap();
        bytes = bytes.max(v2::PolicyDifference::from(difference.clone()).encoded_len());
        // One validator is put back to before the edit, so that it can be timed alone.
        members[3].replace_store(store_before);
        members[3].restart().unwrap();
        let (time, taken) = cost(members[3].publish_difference(difference)).await;
        assert!(taken.unwrap());
        times[1].push(time);

        let wallet = Wallet::open_with(wallet.folder(), "bench", net.settings())
            .await
            .unwrap();
        let (time, synced) = cost(wallet.sync()).await;
        synced.unwrap();
        times[2].push(time);
    }
    let parties = [
        "the regulator, with four running validators",
        "a validator",
        "a wallet's sync",
    ];
    for (party, [time, busy]) in parties.into_iter().zip(times.map(medians)) {
        println!(
            "one edit costs {party}: {:.1} ms, 1/{:.0} of the build ({:.1} ms of processor time, 1/{:.0})",
            time * 1e3,
            built / time,
            busy * 1e3,
            built_busy / busy
        );
    }
    println!(
        "one edit sends at most {bytes} bytes, 1/{} of the list",
        wire_bytes(&whole) / bytes
    );
}
