//! One in-process validator: the real server and state machine, behind a script of faults.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use async_trait::async_trait;
use parking_lot::Mutex;
use paxpay_blindsig::SecretKey;
use paxpay_protocol::{
    Answer, Bytes, Certificate, CheckedNetwork, Closing, Consents, Cursor, Era, HandoverReport,
    Head, Heads, Id, LogDigest, LogEntry, LogPage, Policy, PolicyDifference, ProofStatement,
    Purpose, Refusal, Seal, Search, StampedEntry, Submission, ValidatorKey,
};
use paxpay_rpc::{
    Advice, CallError, Content, Depth, Grant, Link, Listing, Reservation, SelfReport,
};
use paxpay_sdk::Result;
use paxpay_server::Server;
use paxpay_validator::{Archive, Recovery, Store, Validator};

use crate::chain::OwnNode;
use crate::{Disk, dev_keys, internal};
use paxpay_chain::Node;

type LogEdit = dyn Fn(Cursor, &mut LogPage) + Send + Sync;

/// How a validator treats its callers, wallets and peers alike.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Behaviour {
    /// Behaves as a real validator does.
    #[default]
    Honest,
    /// Refuses every connection.
    Down,
    /// Never answers anything.
    Hang,
    /// Never answers a submission, and never processes one, but answers all other calls.
    IgnoreSubmissions,
    /// Processes submissions, but its answers to them are lost.
    LoseAnswers,
    /// Answers and logs shares that are no points at all.
    GarbageShares,
    /// Answers and logs well-formed shares under another key, by which a validator could mark a
    /// coin and recognise it later.
    TaggingKey,
    /// Signs whatever it is sent, rivals included, and logs none of it.
    SignAnything,
    /// Refuses every submission for this reason, true or not.
    Refuse(Refusal),
    /// Changes each page of its log, given the cursor that was asked for.
    EditLog(Arc<LogEdit>),
    /// Lists its log truly, but alters the notes in the contents that it hands over. It answers a
    /// search with the start of its log, whatever is asked for.
    AlterContents,
    /// Lists its log truly, but never answers a call for contents.
    WithholdContents,
    /// Leaves the last leaf out of each difference of the list that it serves.
    CutDifferences,
    /// Says that another copy of the wallet has every reservation.
    Squat,
    /// Grants every reservation to whoever asks, and says that nothing is locked.
    GrantAll,
    /// Shows its log truly, but says of every search that it finds nothing.
    FindNothing,
    /// Tells each peer that it has read far beyond the end of that peer's log, and shows no head.
    CryRollback,
    /// Answers each call for certificates with ones that hold its own receipt under every seat.
    ForgeCertificates,
    /// Signs whatever it is sent, says that these entries are its log, and seals that.
    ForgeLog(Arc<[LogEntry]>),
}

/// The incarnation, which tells one life of a log from another, that a forged log reports.
const FORGED: u64 = 0xf0;

impl Behaviour {
    fn alters_pages(&self) -> bool {
        use Behaviour::{EditLog, ForgeLog, GarbageShares, TaggingKey};
        matches!(self, EditLog(_) | ForgeLog(_) | GarbageShares | TaggingKey)
    }
}

/// A validator of a [`Devnet`](crate::Devnet).
pub struct Member {
    network: Arc<CheckedNetwork>,
    key: ValidatorKey,
    seat: u16,
    era: Era,
    /// The member's archive, if it has one, and the number of log entries that stay in the store.
    archive: Mutex<Option<(Arc<dyn Archive>, u64)>>,
    store: Mutex<Arc<Disk>>,
    running: Mutex<(Arc<Validator>, Arc<Server>)>,
    behaviour: Mutex<Behaviour>,
    /// How many seconds the member's clock is ahead of the system's.
    clock_shift: Arc<AtomicI64>,
    pub(crate) node: Arc<OwnNode>,
}

fn open_validator(
    network: &Arc<CheckedNetwork>,
    key: &ValidatorKey,
    store: &Arc<Disk>,
    clock_shift: Arc<AtomicI64>,
) -> Result<Validator> {
    let clock = move || {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
        now.as_secs()
            .saturating_add_signed(clock_shift.load(Ordering::Relaxed))
    };
    let validator = Validator::open(network.clone(), key, store.clone()).map_err(internal)?;
    Ok(validator.with_clock(clock))
}

fn start_server(
    validator: Validator,
    node: &Arc<OwnNode>,
) -> Result<(Arc<Validator>, Arc<Server>)> {
    let validator = Arc::new(validator);
    let keys = Some(dev_keys::folder());
    let server = match crate::schedule::repeatable() {
        Some(scheduler) => Server::start_in_task(validator.clone(), keys, scheduler),
        None => Server::start(validator.clone(), 2, keys)?,
    };
    server.read_chain(node.clone());
    Ok((validator, server))
}

impl Member {
    pub(crate) fn new(network: Arc<CheckedNetwork>, key: ValidatorKey) -> Result<Self> {
        let store = Arc::new(Disk::default());
        Validator::initialise(&network, &key, &*store, rand::random()).map_err(internal)?;
        let clock_shift = Arc::<AtomicI64>::default();
        let validator = open_validator(&network, &key, &store, clock_shift.clone())?;
        let node = Arc::default();
        Ok(Self {
            seat: validator.index(),
            era: validator.era(),
            archive: Mutex::default(),
            running: Mutex::new(start_server(validator, &node)?),
            node,
            clock_shift,
            network,
            key,
            store: Mutex::new(store),
            behaviour: Mutex::default(),
        })
    }

    /// The member's seat: its index from 0 among the validators of all eras.
    pub fn seat(&self) -> u16 {
        self.seat
    }

    /// The era of the member's committee.
    pub fn era(&self) -> Era {
        self.era
    }

    /// Restarts the member with an archive, which takes all but the latest `kept_entries` of its
    /// log.
    pub fn archive_into(&self, archive: Arc<dyn Archive>, kept_entries: u64) -> Result<()> {
        *self.archive.lock() = Some((archive, kept_entries));
        self.restart()
    }

    /// The store that holds the member's locks and its log.
    pub fn store(&self) -> Arc<dyn Store> {
        self.store.lock().clone()
    }

    /// A snapshot of the member's store.
    pub fn copy_store(&self) -> Result<Disk> {
        self.store.lock().copy().map_err(internal)
    }

    /// Replaces the member's store by `disk`, as if the old one were lost. The member can write
    /// nothing more until it is restarted.
    pub fn replace_store(&self, disk: Disk) {
        std::mem::replace(&mut *self.store.lock(), Arc::new(disk)).fail_writes(true);
    }

    /// Starts a recovery of the member's store.
    pub(crate) fn begin_recovery(&self) -> Result<Recovery> {
        Recovery::begin(
            self.network.clone(),
            &self.key,
            self.store(),
            rand::random(),
        )
        .map_err(internal)
    }

    /// The member's state machine, with no scripted behaviour or server in the way.
    pub fn validator(&self) -> Arc<Validator> {
        self.running.lock().0.clone()
    }

    /// The entry that the member would log for a request if it signed without checking.
    pub fn forged_entry(&self, submission: &Submission) -> Result<LogEntry> {
        Ok(LogEntry {
            answer: self.sign_anything(submission)?,
            submission: submission.clone(),
        })
    }

    /// Changes how the member behaves from now on.
    pub fn behave(&self, behaviour: Behaviour) {
        *self.behaviour.lock() = behaviour;
    }

    /// Changes what the member's chain node shows. With `None` the node is down.
    pub fn show_chain(&self, chain: Option<Arc<dyn Node>>) {
        *self.node.0.lock() = chain;
    }

    /// Makes every write to the member's store fail, or work again.
    pub fn fail_writes(&self, failing: bool) {
        self.store.lock().fail_writes(failing);
    }

    /// Sets the member's clock this many seconds ahead of the system's, or behind it if negative.
    pub fn shift_clock(&self, seconds: i64) {
        self.clock_shift.store(seconds, Ordering::Relaxed);
    }

    /// Restarts the member, which forgets all that is not in its store.
    pub fn restart(&self) -> Result<()> {
        let clock_shift = self.clock_shift.clone();
        let mut validator =
            open_validator(&self.network, &self.key, &self.store.lock(), clock_shift)?;
        if let Some((archive, kept_entries)) = self.archive.lock().clone() {
            validator = validator.with_archive(archive, kept_entries);
        }
        *self.running.lock() = start_server(validator, &self.node)?;
        Ok(())
    }

    /// Restarts the member as a validator process would start: it signs nothing until its peers
    /// have vouched for its store. The peers are asked only while the member's duties run.
    pub fn restart_awaiting_peers(&self) -> Result<()> {
        self.restart()?;
        self.validator().await_peers().map_err(internal)
    }

    /// The member's server, with no scripted behaviour in the way.
    pub fn server(&self) -> Arc<Server> {
        self.running.lock().1.clone()
    }

    /// The member's secret keys, for tests in which it lies.
    pub fn key(&self) -> &ValidatorKey {
        &self.key
    }

    async fn reach(&self) -> Result<(Arc<Server>, Behaviour), CallError> {
        let behaviour = self.behaviour.lock().clone();
        match behaviour {
            Behaviour::Down => Err(CallError::Unavailable("connection refused".into())),
            Behaviour::Hang => std::future::pending().await,
            behaviour => Ok((self.server(), behaviour)),
        }
    }

    fn answer_with(
        &self,
        share: &SecretKey,
        submission: &Submission,
    ) -> Result<Answer, paxpay_protocol::Error> {
        let (network, rng) = (self.network.id(), &mut rand::thread_rng());
        let id = submission.request.body.id(network);
        let sign = |(base, blinded): &_| Bytes(share.sign(base, blinded, rng).to_bytes());
        let shares = ProofStatement::of(&submission.request, &id)?
            .outputs
            .iter()
            .map(sign)
            .collect();
        Ok(Answer {
            shares,
            receipt: self.key.signer().sign(Purpose::Receipt, network, &id),
        })
    }

    /// The answer that this validator would give if it checked nothing and took no lock.
    pub fn sign_anything(&self, submission: &Submission) -> Result<Answer, paxpay_protocol::Error> {
        self.answer_with(&self.key.share()?, submission)
    }

    fn spoil(&self, behaviour: &Behaviour, submission: &Submission, answer: &mut Answer) {
        match behaviour {
            Behaviour::GarbageShares => answer.shares.fill(Bytes([0xff; 48])),
            Behaviour::TaggingKey => {
                let tagged =
                    self.answer_with(&SecretKey::random(&mut rand::thread_rng()), submission);
                answer.shares = tagged.map(|tagged| tagged.shares).unwrap_or_default();
            }
            _ => {}
        }
    }
}

impl Member {
    /// The page of the log from `position` as the member's behaviour alters it, or `None` if the
    /// behaviour leaves the log alone.
    async fn scripted_page(
        &self,
        position: u64,
        depth: Depth,
    ) -> Result<Option<(Listing, Vec<Content>)>, CallError> {
        let (server, behaviour) = self.reach().await?;
        let asks_for_the_end = position == u64::MAX;
        if asks_for_the_end || !behaviour.alters_pages() {
            return Ok(None);
        }
        let incarnation = server.list_log(u64::MAX, depth).await?.next.incarnation;
        let mut page = self
            .read_log(Cursor {
                incarnation,
                position,
            })
            .await?;
        page.entries.truncate(LogPage::MAX_ENTRIES);
        Ok(Some(Listing::split(page, depth, self.network.id())))
    }
}

fn alter_notes(content: &mut Content) {
    let notes = match content {
        Content::Short(summary) => &mut summary.notes,
        Content::Body(body) => &mut body.notes,
        Content::Whole(request) => &mut request.body.notes,
    };
    notes.iter_mut().for_each(|note| note.0[40] ^= 1);
}

#[async_trait]
impl Link for Member {
    async fn submit(&self, submission: Submission) -> Result<Answer, CallError> {
        let (server, behaviour) = self.reach().await?;
        match behaviour {
            Behaviour::IgnoreSubmissions => return std::future::pending().await,
            Behaviour::SignAnything | Behaviour::ForgeLog(_) => {
                return Ok(self.sign_anything(&submission).map_err(Refusal::from)?);
            }
            Behaviour::Refuse(refusal) => return Err(refusal.into()),
            _ => {}
        }
        let mut answer = server.submit(submission.clone()).await?;
        if matches!(behaviour, Behaviour::LoseAnswers) {
            return Err(CallError::Unavailable("connection reset".into()));
        }
        self.spoil(&behaviour, &submission, &mut answer);
        Ok(answer)
    }

    async fn read_log(&self, cursor: Cursor) -> Result<LogPage, CallError> {
        let (server, behaviour) = self.reach().await?;
        let mut page = server.read_log(cursor).await?;
        page.entries
            .iter_mut()
            .for_each(|entry| self.spoil(&behaviour, &entry.submission, &mut entry.answer));
        match behaviour {
            Behaviour::EditLog(edit) => edit(cursor, &mut page),
            Behaviour::ForgeLog(entries) => {
                page.entries = entries
                    .get(cursor.position as usize..)
                    .unwrap_or_default()
                    .to_vec();
                page.next = Cursor {
                    incarnation: FORGED,
                    position: entries.len() as u64,
                };
            }
            _ => {}
        }
        Ok(page)
    }

    async fn status(&self) -> Result<SelfReport, CallError> {
        let (server, behaviour) = self.reach().await?;
        let mut status = server.status().await?;
        if matches!(behaviour, Behaviour::CryRollback) {
            status
                .followed
                .iter_mut()
                .for_each(|cursor| cursor.position = cursor.position.saturating_add(1000));
        }
        Ok(status)
    }

    async fn policy_page(&self, page: u32) -> Result<Policy, CallError> {
        self.reach().await?.0.policy_page(page).await
    }

    async fn publish_policy(&self, policy: Policy) -> Result<(), CallError> {
        self.reach().await?.0.publish_policy(policy).await
    }

    async fn policy_difference(
        &self,
        base: Bytes<32>,
    ) -> Result<Option<PolicyDifference>, CallError> {
        let (server, behaviour) = self.reach().await?;
        let mut difference = server.policy_difference(base).await?;
        if let (Behaviour::CutDifferences, Some(difference)) = (behaviour, &mut difference) {
            difference.leaves.pop_last();
        }
        Ok(difference)
    }

    async fn publish_difference(&self, difference: PolicyDifference) -> Result<bool, CallError> {
        self.reach().await?.0.publish_difference(difference).await
    }

    async fn network_file(&self) -> Result<String, CallError> {
        self.reach().await?.0.network_file().await
    }

    async fn publish_network(&self, text: String) -> Result<(), CallError> {
        self.reach().await?.0.publish_network(text).await
    }

    async fn key_piece(&self, hash: Bytes<32>, offset: u64) -> Result<Vec<u8>, CallError> {
        self.reach().await?.0.key_piece(hash, offset).await
    }

    async fn list_log(&self, position: u64, depth: Depth) -> Result<Listing, CallError> {
        match self.scripted_page(position, depth).await? {
            Some((listing, _)) => Ok(listing),
            None => self.server().list_log(position, depth).await,
        }
    }

    async fn log_contents(
        &self,
        position: u64,
        depth: Depth,
        places: Vec<u8>,
    ) -> Result<Vec<Content>, CallError> {
        if let Some((_, contents)) = self.scripted_page(position, depth).await? {
            let content_at = |place: u8| contents.get(usize::from(place)).cloned();
            return Ok(places.into_iter().filter_map(content_at).collect());
        }
        let (server, behaviour) = self.reach().await?;
        let mut contents = server.log_contents(position, depth, places).await?;
        match behaviour {
            Behaviour::AlterContents => contents.iter_mut().for_each(alter_notes),
            Behaviour::WithholdContents => std::future::pending().await,
            _ => {}
        }
        Ok(contents)
    }

    async fn seek_log(&self, time: u64) -> Result<Cursor, CallError> {
        self.reach().await?.0.seek_log(time).await
    }

    async fn find_entries(&self, search: Search) -> Result<Vec<StampedEntry>, CallError> {
        use Behaviour::{AlterContents, FindNothing};
        let (server, behaviour) = self.reach().await?;
        match behaviour {
            FindNothing => Ok(Vec::new()),
            _ if behaviour.alters_pages() || matches!(behaviour, AlterContents) => {
                let page = self.read_log(Cursor::default()).await?;
                let mut entries = page.entries;
                if !matches!(behaviour, AlterContents) {
                    let network = self.network.id();
                    entries.retain(|entry| search.matches(&entry.submission.request.body, network));
                }
                let found = entries.into_iter().take(Search::MAX_ENTRIES);
                Ok(found
                    .map(|entry| StampedEntry { entry, time: None })
                    .collect())
            }
            _ => server.find_entries(search).await,
        }
    }

    async fn handover(&self) -> Result<HandoverReport, CallError> {
        let (server, behaviour) = self.reach().await?;
        let mut report = server.handover().await?;
        if let Behaviour::ForgeLog(entries) = behaviour {
            let (mut log, network) = (LogDigest::empty(FORGED), self.network.id());
            entries
                .iter()
                .for_each(|entry| log.add(&entry.submission.request.body.id(network)));
            report.seal = Some(Seal {
                pool_consent: report.seal.and_then(|seal| seal.pool_consent),
                ..Seal::new(
                    log,
                    &self.network.first_policy().header,
                    &self.key.signer(),
                    network,
                )
            });
        }
        Ok(report)
    }

    async fn close_handover(&self, closing: Closing) -> Result<HandoverReport, CallError> {
        self.reach().await?.0.close_handover(closing).await
    }

    async fn exchange_heads(
        &self,
        caller: u16,
        head: Option<Head>,
    ) -> Result<Option<Heads>, CallError> {
        let (server, behaviour) = self.reach().await?;
        let heads = server.exchange_heads(caller, head).await?;
        Ok(heads.filter(|_| !matches!(behaviour, Behaviour::CryRollback)))
    }

    async fn certificates(&self, ids: Vec<Id>) -> Result<Vec<(Id, Certificate)>, CallError> {
        let (server, behaviour) = self.reach().await?;
        let forged = |id: Id| {
            let receipt = self
                .key
                .signer()
                .sign(Purpose::Receipt, self.network.id(), &id);
            (
                id,
                Certificate(self.era.seats().map(|seat| (seat, receipt)).collect()),
            )
        };
        match behaviour {
            Behaviour::ForgeCertificates => Ok(ids.into_iter().map(forged).collect()),
            Behaviour::FindNothing => Ok(Vec::new()),
            _ if behaviour.alters_pages() => Ok(Vec::new()),
            _ => server.certificates(ids).await,
        }
    }

    async fn consents(&self, ids: Vec<Id>) -> Result<Consents, CallError> {
        let (server, behaviour) = self.reach().await?;
        let mut consents = server.consents(ids).await?;
        match behaviour {
            Behaviour::FindNothing => consents = Consents::default(),
            Behaviour::GarbageShares => consents
                .to_requests
                .values_mut()
                .chain(&mut consents.to_handover)
                .for_each(|consent| consent.0[0] ^= 1),
            _ => {}
        }
        Ok(consents)
    }

    async fn reserve(&self, reservation: Reservation) -> Result<Advice, CallError> {
        let (server, behaviour) = self.reach().await?;
        let (grant, is_locked) = match behaviour {
            Behaviour::Squat => (Grant::Taken, false),
            Behaviour::GrantAll | Behaviour::SignAnything => (Grant::Granted, false),
            Behaviour::Refuse(Refusal::Locked { .. }) => (Grant::Granted, true),
            _ => return server.reserve(reservation).await,
        };
        Ok(Advice {
            grant,
            is_locked,
            holder: None,
        })
    }
}
