//! What all parts of a simulation share: the seeded random choices, the lossy links to the
//! validators, and a record of everything that has happened.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use paxpay_protocol::{Era, LogEntry, Submission};
use paxpay_rpc::CallError;
use paxpay_sdk::{Id, Settings};
use paxpay_testkit::{Devnet, Member, Message, Tap};
use rand::seq::index::sample;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tokio::time::{Instant, sleep};

pub(super) const USERS: usize = 3;
/// Callers are numbered: validators by their seats, and clients from here on.
const FIRST_CLIENT: usize = 1000;

/// What happened in a run that found nothing wrong.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// A hash of every message's time, sender and fate.
    pub trace: [u8; 32],
    /// How often each kind of event happened, such as `confirmed`, `waiver` or `restore`.
    pub events: std::collections::BTreeMap<&'static str, usize>,
}

/// The simulation's changing state, as an observer of every party would know it.
#[derive(Default)]
pub(super) struct Seen {
    stormy: bool,
    trace: blake3::Hasher,
    events: BTreeMap<&'static str, usize>,
    /// For each link from a caller to a validator that has been cut, the time until which it loses
    /// every message.
    cut: HashMap<(usize, usize), Instant>,
    pub(super) submissions: Vec<Submission>,
    /// The seats of the liars that keep to one behaviour from now on.
    pub(super) steadfast: Vec<u16>,
    /// The seat of the validator that is to lose its store as soon as it may.
    pub(super) doomed: Option<u16>,
    /// Whether some validator has lost its store, and is not running again yet.
    pub(super) is_recovering: bool,
    /// What honest validators had logged in the stores that they have lost, each entry with the seat.
    pub(super) lost_entries: Vec<(u16, LogEntry)>,
    pub(super) epoch_in_force: u64,
    /// The epoch that was in force when each request was first sent.
    pub(super) epoch_when_sent: HashMap<Id, u64>,
}

pub(super) struct World {
    pub(super) net: Devnet,
    /// The seats of the validators that lie.
    liars: Mutex<Vec<usize>>,
    pub(super) seen: Mutex<Seen>,
    dice: Mutex<ChaCha8Rng>,
    loss: f64,
    started: Instant,
}

fn pick_liars(dice: &mut ChaCha8Rng, era: Era) -> Vec<usize> {
    // The number of faults is worked out here and not taken from the quorum, which is under test.
    let count = (era.size() - 1) / 3 - usize::from(era.size() > 3 && dice.gen_bool(0.25));
    let places = sample(dice, era.size(), count).into_iter();
    places
        .map(|place| usize::from(era.seats().start) + place)
        .collect()
}

impl World {
    pub(super) fn new(net: Devnet, seed: u64) -> Self {
        let (mut dice, file) = (ChaCha8Rng::seed_from_u64(seed), net.network().file());
        let liars = pick_liars(&mut dice, file.era()).into();
        let loss = dice.gen_range(0.0..0.2);
        Self {
            net,
            liars,
            seen: Mutex::default(),
            dice: Mutex::new(dice),
            loss,
            started: Instant::now(),
        }
    }

    pub(super) fn add_liars(&self, era: Era) {
        let liars = pick_liars(&mut self.dice.lock(), era);
        self.liars.lock().extend(liars);
    }

    pub(super) fn is_liar(&self, member: &Member) -> bool {
        self.liars.lock().contains(&member.seat().into())
    }

    /// The liars of an era, and then its honest members.
    pub(super) fn liars_and_honest(&self, era: Era) -> (Vec<Arc<Member>>, Vec<Arc<Member>>) {
        let members = self.net.all_members().into_iter();
        members
            .filter(|member| member.era() == era)
            .partition(|member| self.is_liar(member))
    }

    pub(super) fn pick(&self, range: Range<usize>) -> usize {
        self.dice.lock().gen_range(range)
    }

    pub(super) fn chance(&self, probability: f64) -> bool {
        self.dice.lock().gen_bool(probability)
    }

    pub(super) fn span(&self, milliseconds: Range<usize>) -> Duration {
        Duration::from_millis(self.pick(milliseconds) as u64)
    }

    pub(super) fn is_stormy(&self) -> bool {
        self.seen.lock().stormy
    }

    pub(super) fn set_stormy(&self, stormy: bool) {
        self.seen.lock().stormy = stormy;
    }

    pub(super) fn note(&self, event: &'static str) {
        *self.seen.lock().events.entry(event).or_default() += 1;
    }

    pub(super) fn summary(&self) -> Summary {
        let seen = self.seen.lock();
        Summary {
            trace: seen.trace.finalize().into(),
            events: seen.events.clone(),
        }
    }

    /// How long a message takes, and whether it arrives.
    fn fate(&self, link: (usize, usize), message: Message) -> (Duration, bool) {
        let (mut seen, now) = (self.seen.lock(), Instant::now());
        if let Some(submission) = message.submission() {
            let epoch = seen.epoch_in_force;
            seen.epoch_when_sent
                .entry(submission.request.body.id(self.net.network().id()))
                .or_insert(epoch);
            seen.submissions.push(submission);
        }
        // Links are most often cut under a submission, which leaves transfers half signed.
        if seen.stormy && self.chance(if message.is_submission() { 0.15 } else { 0.002 }) {
            seen.cut.insert(link, now + self.span(1000..25_000));
        }
        let delay = self.span(
            1..if seen.stormy && self.chance(0.03) {
                20_000
            } else {
                60
            },
        );
        let lost = seen.stormy
            && (self.chance(self.loss) || seen.cut.get(&link).is_some_and(|until| now < *until));
        seen.trace
            .update(format!("{:?}", (now - self.started, link, delay, lost)).as_bytes());
        (delay, !lost)
    }

    /// The transport by which `caller` reaches the validators, which delays and loses messages.
    pub(super) fn wire(self: &Arc<Self>, caller: usize) -> Arc<Tap> {
        let world = Arc::downgrade(self);
        Tap::new(self.net.transport(), move |validator, message| {
            let (delay, arrives) = world.upgrade().map_or((Duration::ZERO, false), |world| {
                world.fate((caller, validator), message)
            });
            async move {
                sleep(delay).await;
                arrives
                    .then_some(())
                    .ok_or_else(|| CallError::Unavailable("the message was lost".into()))
            }
        })
    }

    pub(super) fn settings(self: &Arc<Self>, client: usize) -> Settings {
        let wire = self.wire(FIRST_CLIENT + client);
        self.net
            .settings()
            .timeout(Duration::from_secs(8))
            .transport(wire)
    }
}
