//! Shorthands for tests on the in-process network.

use std::path::Path;
use std::time::Duration;

use futures::StreamExt;
use paxpay_protocol::{
    CheckedNetwork as NetworkFile, Cursor, LogEntry, Owner, Refusal, Secret, Shape, Submission,
    TransferPlan, Version,
};
use paxpay_rpc::{CallError, Link};
use paxpay_sdk::{
    Address, Amount, Change, ErrorKind, Id, Issuer, LimitsChange, Network, Payment, PolicyView,
    Proposal, Redemption, RedemptionOrder, Refund, Regulator, Result, Sent, Settings, Settlement,
    Sheet, Status, Wallet,
};
use paxpay_testkit::{Behaviour, Devnet, DevnetBuilder, Factory};

pub const PASSPHRASE: &str = Devnet::PASSPHRASE;
/// For tests that wait for a timeout.
pub const SHORT_TIMEOUT: Duration = Duration::from_secs(3);

pub fn builder() -> DevnetBuilder {
    Devnet::builder().simulated_proofs()
}

/// Makes a test of an async function for relation 1, and one for the newest.
macro_rules! under_first_and_newest_relation {
    ($($name:ident),*) => {$(
        mod $name {
            use paxpay_protocol::Version;

            #[tokio::test]
            async fn relation_1() {
                super::$name(Version::FIRST).await
            }

            #[tokio::test]
            async fn newest_relation() {
                super::$name(Version::NEWEST).await
            }
        }
    )*};
}
pub(crate) use under_first_and_newest_relation;

/// For a network that has the keys of just this relation.
pub fn builder_under(relation: Version) -> DevnetBuilder {
    builder().blueprint(|blueprint| blueprint.relation = relation.number())
}

pub async fn devnet_under(relation: Version) -> Devnet {
    builder_under(relation).start().await.unwrap()
}

pub async fn devnet() -> Devnet {
    builder().start().await.unwrap()
}

pub async fn plain_devnet() -> Devnet {
    let builder = builder().blueprint(|blueprint| blueprint.regulated = false);
    builder.start().await.unwrap()
}

/// For tests that decide which validator learns what.
pub async fn scripted_devnet() -> Devnet {
    scripted(builder()).await
}

pub async fn scripted_devnet_under(relation: Version) -> Devnet {
    scripted(builder_under(relation)).await
}

pub async fn scripted(builder: DevnetBuilder) -> Devnet {
    builder
        .without_catch_up()
        .settings(|settings| settings.timeout(SHORT_TIMEOUT))
        .start()
        .await
        .unwrap()
}

/// Alice with 100, and Bob with nothing.
pub async fn alice_and_bob(net: &Devnet) -> (Wallet, Wallet) {
    (
        net.funded_wallet(amount("100")).await.unwrap(),
        net.wallet().await.unwrap(),
    )
}

pub async fn holder_of(net: &Devnet, coins: &[&str]) -> Wallet {
    let wallet = net.wallet().await.unwrap();
    for coin in coins {
        net.fund(&wallet, amount(coin)).await.unwrap();
    }
    wallet
}

pub fn amount(text: &str) -> Amount {
    text.parse().unwrap()
}

pub fn to(payee: &Wallet, text: &str) -> Payment {
    Payment::to(payee.address(), amount(text))
}

/// The address of nobody's wallet.
pub fn stranger(network: &Network) -> Address {
    Factory::newest(network.file())
        .key
        .viewing_key()
        .address(network.id())
}

/// Addresses that are cheap to make in bulk.
pub fn strangers(network: &Network, count: usize) -> Vec<Address> {
    let tag = paxpay_protocol::NetworkTag::of(network.id());
    let payee = stranger(network).payee(network.id()).unwrap();
    let owner = || Owner::from_field(paxpay_protocol::Bytes(rand::random()).to_field());
    (0..count)
        .map(|_| {
            Address::new(
                tag,
                paxpay_protocol::Payee {
                    owner: owner(),
                    ..payee
                },
            )
        })
        .collect()
}

pub async fn pay(payer: &Wallet, payment: Payment) -> Sent {
    let sent = payer.pay(payment).await.unwrap();
    assert_eq!(sent.status, Status::Confirmed, "{:?}", sent.reason);
    sent
}

/// What is available after a sync.
pub async fn synced(wallet: &Wallet) -> String {
    wallet.sync().await.unwrap();
    wallet.balance().unwrap().available.to_string()
}

#[track_caller]
pub fn failure<T>(outcome: Result<T>, kind: ErrorKind) -> String {
    let error = outcome.err().expect("it succeeded");
    assert_eq!(error.kind(), kind, "{error}");
    error.to_string()
}

#[track_caller]
pub fn refusal<T>(outcome: Result<T, CallError>) -> Refusal {
    match outcome.err() {
        Some(CallError::Refused(refusal)) => refusal,
        other => panic!("no refusal, but {other:?}"),
    }
}

pub fn behave(net: &Devnet, validators: impl IntoIterator<Item = usize>, behaviour: Behaviour) {
    validators
        .into_iter()
        .for_each(|validator| net.members()[validator].behave(behaviour.clone()));
}

/// Has every validator sign these changes to the network file, and publishes them.
pub async fn publish(net: &Devnet, changes: impl IntoIterator<Item = Change>) {
    let mut proposal = Proposal::new(net.network(), changes).unwrap();
    for number in 1..=net.members().len() {
        proposal
            .sign(
                net.folder()
                    .join(format!("validator-{number}/validator.key")),
            )
            .unwrap();
    }
    net.network()
        .publish_update(&proposal.to_text().unwrap())
        .await
        .unwrap();
}

pub async fn reopened(wallet: &Wallet, settings: Settings) -> Wallet {
    Wallet::open_with(wallet.folder(), PASSPHRASE, settings)
        .await
        .unwrap()
}

pub fn copy_folder(from: &Path, to: &Path) {
    assert!(
        std::process::Command::new("cp")
            .arg("-r")
            .args([from, to])
            .status()
            .unwrap()
            .success()
    );
}

pub async fn copied(net: &Devnet, wallet: &Wallet) -> Wallet {
    let folder = net.new_path();
    copy_folder(wallet.folder(), &folder);
    Wallet::open_with(folder, PASSPHRASE, net.settings())
        .await
        .unwrap()
}

pub async fn restored(net: &Devnet, wallet: &Wallet) -> Result<Wallet> {
    Wallet::restore(
        net.new_path(),
        net.network(),
        &wallet.phrase().unwrap(),
        PASSPHRASE,
    )
    .await
}

pub async fn whole_log(validator: &dyn Link) -> Vec<LogEntry> {
    let (mut entries, mut cursor) = (Vec::new(), Cursor::default());
    loop {
        let page = validator.read_log(cursor).await.unwrap();
        entries.extend(page.entries);
        cursor = page.next;
        if !page.more {
            return entries;
        }
    }
}

/// No validator has heard of any transfer.
pub async fn assert_only_mints_are_logged(net: &Devnet) {
    for member in net.members() {
        for entry in whole_log(&**member).await {
            assert!(entry.submission.request.issuer_signature.is_some());
        }
    }
}

/// Waits for something that background work brings about. The bound only ends a failing test.
#[track_caller]
pub fn eventually(condition: impl AsyncFnMut() -> bool) -> impl Future<Output = ()> {
    let place = std::panic::Location::caller();
    async move {
        assert!(
            comes_true(condition).await,
            "what {place} waits for never happened"
        )
    }
}

async fn comes_true(mut condition: impl AsyncFnMut() -> bool) -> bool {
    let wait = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(90), wait)
        .await
        .is_ok()
}

/// Transfers that each spend one shared coin, and coins of their own.
pub fn rivals(factory: &Factory, count: usize) -> Vec<(TransferPlan, Submission)> {
    let shared = factory.plan(Shape::Standard).inputs[0];
    let rival = |_| {
        let mut plan = factory.plan(Shape::Standard);
        plan.inputs[1] = shared;
        let submission = factory.submission(&plan).unwrap().1;
        (plan, submission)
    };
    (0..count).map(rival).collect()
}

/// The same coins and payments, as another transfer.
pub fn redrawn(plan: &TransferPlan) -> TransferPlan {
    TransferPlan {
        secret: Secret::random(&mut rand::thread_rng()),
        ..plan.clone()
    }
}

pub fn id_of(submission: &Submission, network: &NetworkFile) -> paxpay_sdk::Id {
    submission.request.body.id(network.id())
}

/// Another request for the same coins. Locks are checked before proofs, so it needs none of its
/// own.
pub fn unproved_rival(submission: &Submission) -> Submission {
    let mut rival = submission.clone();
    rival.request.body.context.0[0] ^= 1;
    rival
}

pub async fn assert_locked(validator: &dyn Link, spent: &[Submission]) {
    let check = |submission| async move {
        assert!(matches!(
            refusal(validator.submit(unproved_rival(submission)).await),
            Refusal::Locked { .. }
        ))
    };
    futures::stream::iter(spent)
        .for_each_concurrent(128, check)
        .await;
}

pub async fn submit_all(validator: &dyn Link, submissions: &[Submission]) {
    futures::stream::iter(submissions)
        .for_each_concurrent(128, |submission| async {
            drop(validator.submit(submission.clone()).await.unwrap())
        })
        .await;
}

/// Short forms of the wallet's calls that take a struct of options.
pub trait WalletShorthand {
    async fn redeem_to(&self, amount: Amount, destination: &str, key: Option<&str>)
    -> Result<Sent>;
    async fn refund_once(&self, id: Id, amount: Option<Amount>) -> Result<Sent>;
}

impl WalletShorthand for Wallet {
    async fn redeem_to(
        &self,
        amount: Amount,
        destination: &str,
        key: Option<&str>,
    ) -> Result<Sent> {
        let order = RedemptionOrder::new(amount, destination);
        self.redeem(key.into_iter().fold(order, RedemptionOrder::key))
            .await
    }

    async fn refund_once(&self, id: Id, amount: Option<Amount>) -> Result<Sent> {
        self.refund_with(amount.into_iter().fold(Refund::of(id), Refund::amount))
            .await
    }
}

/// Short forms for settling a single redemption.
pub trait IssuerShorthand {
    async fn settle_with(&self, id: Id, terms: Settlement) -> Result<Redemption>;

    async fn settle_one(&self, id: Id) -> Result<Redemption> {
        self.settle_with(id, Settlement::default()).await
    }

    async fn settle_unpaid(&self, id: Id) -> Result<Redemption> {
        self.settle_with(id, Settlement::default().known_unpaid(true))
            .await
    }
}

impl IssuerShorthand for Issuer {
    async fn settle_with(&self, id: Id, terms: Settlement) -> Result<Redemption> {
        Ok(self.settle(&[id], terms).await?.settled.remove(0))
    }
}

/// A short form for setting a tier's two plainest limits. `None` leaves one as it is.
pub trait RegulatorShorthand {
    async fn set_limits(
        &self,
        tier: u8,
        per_transfer: Option<Amount>,
        lifetime: Option<Amount>,
    ) -> Result<PolicyView>;
}

impl RegulatorShorthand for Regulator {
    async fn set_limits(
        &self,
        tier: u8,
        per_transfer: Option<Amount>,
        lifetime: Option<Amount>,
    ) -> Result<PolicyView> {
        let change = per_transfer
            .map(Some)
            .into_iter()
            .fold(LimitsChange::default(), LimitsChange::per_transfer);
        let change = lifetime
            .map(Some)
            .into_iter()
            .fold(change, LimitsChange::lifetime);
        self.change_limits(tier, change).await
    }
}

/// The payments of a sheet that is given as text.
pub fn read_payments(text: &str, network: &Network) -> Result<Vec<Payment>> {
    Ok(Sheet::from_bytes(text.into())?.payments(network)?.items)
}

/// The addresses of a list that is given as text.
pub fn read_addresses(text: &str, network: &Network) -> Result<Vec<Address>> {
    Ok(Sheet::from_bytes(text.into())?.addresses(network)?.items)
}
