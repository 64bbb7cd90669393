//! Simulated transfers for a running network with the insecure keys, to rehearse on a long log.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use paxpay_protocol::{
    CheckedPolicy, Circuit, Coin, ComplianceCoin, Destination, Payee, PlannedPayment, Refusal, Rho,
    SecondTerms, Secret, Shape, SpendingKey, Submission, TransferPlan,
};
use paxpay_rpc::{CallError, Link};
use paxpay_sdk::{Address, Amount, ErrorKind, Network, Result};
use paxpay_testkit::{Factory, internal, on_all_cores};
use serde::Serialize;

/// How many transfers are made, and held in memory, at a time.
const CHUNK: u64 = 1024;
const IN_FLIGHT: usize = 256;
/// What each transfer pays, in minor units. Only a limit of zero forbids so small a payment.
const UNITS: u64 = 1;

/// What each validator has said to one transfer, keyed by seat.
type Outcomes = BTreeMap<u16, Result<(), CallError>>;

fn require(condition: bool, otherwise: &str) -> Result<()> {
    let refusal = || ErrorKind::InvalidInput.because(otherwise);
    condition.then_some(()).ok_or_else(refusal)
}

/// What [`traffic`] has sent.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct TrafficReport {
    /// How many transfers a quorum has accepted.
    pub transfers: u64,
    /// What they have paid in all to the address, if one was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<Amount>,
}

/// A sender of the newest relation that the network has keys for and the policy admits.
fn sender<'a>(
    network: &'a Network,
    policy: &CheckedPolicy,
    seed: &[u8; 64],
) -> Result<Factory<'a>> {
    let relations = network
        .file()
        .relations_for(Circuit::Transfer(Shape::Standard).name())?;
    let relation = (relations.iter().map(|relation| relation.version()))
        .find(|relation| policy.header.terms.admits(*relation))
        .ok_or_else(|| {
            ErrorKind::InvalidInput.because("the policy admits no relation of this network")
        })?;
    let mut factory = Factory::new(network.file(), relation);
    factory.key = SpendingKey::from_seed(seed, network.id());
    factory.policy = policy.clone();
    Ok(factory)
}

/// The first tier in which a new account may make the payment.
fn open_tier(policy: &CheckedPolicy) -> Result<u8> {
    let terms = &policy.header.terms;
    let tiers = terms.limits.iter().zip(SecondTerms::or_unset(terms).limits);
    let open = (0..).zip(tiers).find(|(_, (limits, in_period))| {
        let most = limits.per_transfer.min(limits.lifetime);
        most.min(in_period.sending) >= UNITS && in_period.transfers > 0
    });
    open.map(|(tier, _)| tier)
        .ok_or_else(|| ErrorKind::InvalidInput.because("the policy's limits let no tier pay"))
}

/// Makes transfers on all cores. Each spends a new account's compliance coin and a coin of change,
/// so that no limit is ever used up and no cap on intake applies.
fn make(
    factory: &Factory,
    count: u64,
    payee: Option<Payee>,
) -> Result<Vec<(TransferPlan, Submission)>> {
    let own = factory.key.viewing_key().public_keys();
    let tier = open_tier(&factory.policy)?;
    let (model, payee) = (factory.plan(Shape::Standard), payee.unwrap_or(own));
    let restriction = factory.policy.restriction(model.relation, payee.owner);
    require(!restriction.sanctioned, "the payee is sanctioned")?;

    let new_rho = || Rho::from_field(rand::random::<u128>().into());
    let transfer = || {
        let coin = Coin {
            is_change: true,
            value: UNITS,
            owner: own.owner,
            rho: new_rho(),
        };
        let account = model.compliance.map(|account| ComplianceCoin {
            rho: new_rho(),
            tier,
            ..account.coin
        });
        let plan = TransferPlan {
            secret: Secret::random(&mut rand::thread_rng()),
            inputs: vec![factory.signed(coin, coin.digest())],
            compliance: account.map(|account| factory.signed(account, account.digest())),
            payments: vec![PlannedPayment {
                to: Destination::Wallet(payee),
                amount: UNITS,
                ..model.payments[0].clone()
            }],
            ..model.clone()
        };
        let (_, submission) = factory.submission(&plan)?;
        Ok((plan, submission))
    };
    on_all_cores(count as usize, transfer)
}

/// Submits a transfer to one validator. If the validator's policy is behind, this hands it the
/// policy and submits again.
async fn offer(
    validator: &dyn Link,
    submission: &Submission,
    policy: &CheckedPolicy,
) -> Result<(), CallError> {
    match validator.submit(submission.clone()).await {
        Err(CallError::Refused(Refusal::Behind { .. })) => {
            validator.publish_policy(policy.to_policy()).await?;
            validator.submit(submission.clone()).await.map(drop)
        }
        outcome => outcome.map(drop),
    }
}

/// What the transfers of one chunk share.
struct Round<'a> {
    network: &'a Network,
    policy: Arc<CheckedPolicy>,
    /// The validators that are waited for even after a quorum has accepted, so that the slowest of
    /// them sets the pace and misses nothing.
    up: Mutex<BTreeSet<u16>>,
}

impl<'a> Round<'a> {
    async fn begin(network: &'a Network, known: &Arc<CheckedPolicy>) -> Result<Self> {
        let committee = network.committee();
        let policy = committee.current_policy(known).await?;
        let statuses = committee
            .gather(committee.call_all(|validator| validator.status()))
            .await;
        let up = statuses.iter().filter(|(_, status)| status.is_ok());
        Ok(Self {
            network,
            policy,
            up: Mutex::new(up.map(|(seat, _)| *seat).collect()),
        })
    }

    async fn offer_to_all(&self, submission: &Submission) -> Outcomes {
        let (committee, policy) = (self.network.committee(), &*self.policy);
        let mut calls = committee.call_all(|validator| offer(validator, submission, policy));
        let mut outcomes = Outcomes::new();
        while let Some((seat, outcome)) = calls.next(None).await {
            let mut up = self.up.lock();
            if outcome.as_ref().is_err_and(CallError::is_transient) {
                up.remove(&seat);
            }
            outcomes.insert(seat, outcome);
            let is_awaited =
                |seat: &u16| !outcomes.contains_key(seat) && !committee.is_former(*seat);
            if !up.iter().any(is_awaited) && committee.expect_quorum(&outcomes).is_ok() {
                break;
            }
        }
        outcomes
    }

    /// Sends each transfer until a quorum has accepted it. Returns the plans of the transfers that
    /// a later policy has overtaken, which must be proved again.
    async fn send(&self, transfers: Vec<(TransferPlan, Submission)>) -> Result<Vec<TransferPlan>> {
        let committee = self.network.committee();
        let send = |(plan, submission): (TransferPlan, Submission)| async move {
            let offer = || self.offer_to_all(&submission);
            let outcomes = committee.in_latest_era(offer).await;
            let is_overtaken = outcomes.values().any(|outcome| match outcome {
                Err(CallError::Refused(Refusal::PolicyReplaced { epoch })) => *epoch > self.epoch(),
                _ => false,
            });
            match committee.expect_quorum(&outcomes) {
                Ok(()) => Ok(None),
                Err(_) if is_overtaken => Ok(Some(plan)),
                Err(error) => Err(error),
            }
        };
        let sending = futures::stream::iter(transfers).map(send);
        let overtaken: Vec<_> = sending.buffer_unordered(IN_FLIGHT).try_collect().await?;
        Ok(overtaken.into_iter().flatten().collect())
    }

    fn epoch(&self) -> u64 {
        self.policy.header.terms.epoch
    }
}

/// Sends `count` transfers of the newest relation, under the validators' current policy, to every
/// validator that is up. It returns once a quorum has accepted each. With `to`, each pays that address
/// one minor unit. It is refused unless the network has the insecure keys.
///
/// The money is forged with the committee's public secret, and was never minted. The issuer's supply
/// and journal therefore leave it out, and the supply cannot be totalled once more has been redeemed
/// than was minted.
pub async fn traffic(network: &Network, count: u64, to: Option<Address>) -> Result<TrafficReport> {
    require(
        network.file().genesis().insecure,
        "simulated transfers need a network that was made with --insecure-dev-keys",
    )?;
    let payee = to.map(|to| to.payee(network.id())).transpose()?;
    let seed = std::array::from_fn(|_| rand::random());
    let mut policy = Arc::new(network.file().first_policy().clone());
    let (mut unmade, mut overtaken) = (count, Vec::new());
    while unmade > 0 || !overtaken.is_empty() {
        let accepted = count - unmade - overtaken.len() as u64;
        let so_far = |error: paxpay_sdk::Error| {
            error.so(&format!(
                "At least {accepted} of the {count} transfers were accepted"
            ))
        };
        let round = Round::begin(network, &policy).await.map_err(so_far)?;
        require(
            overtaken.is_empty() || round.epoch() > policy.header.terms.epoch,
            "a validator speaks of a later policy, which none hands over",
        )
        .map_err(so_far)?;
        policy = round.policy.clone();
        let new = unmade.min(CHUNK - overtaken.len() as u64);
        let (owned_network, policy) = (network.clone(), policy.clone());
        let making = tokio::task::spawn_blocking(move || -> Result<_> {
            let factory = sender(&owned_network, &policy, &seed)?;
            let mut transfers = make(&factory, new, payee)?;
            // The same plan has the same id, so the payee cannot be paid twice.
            for plan in overtaken {
                let (_, submission) = factory.submission(&plan)?;
                transfers.push((plan, submission));
            }
            Ok(transfers)
        });
        let transfers = making.await.map_err(internal)?.map_err(so_far)?;
        overtaken = round.send(transfers).await.map_err(so_far)?;
        unmade -= new;
    }
    let paid = u128::from(count) * u128::from(UNITS);
    Ok(TrafficReport {
        transfers: count,
        amount: payee.map(|_| network.currency().amount(paid)),
    })
}
