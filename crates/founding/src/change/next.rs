//! Takes whichever steps are due for one member. What is due follows from the exchange, the member's own
//! folders and the validators' answers, so a run that was cut off is simply made again.

use std::path::{Path, PathBuf};

use paxpay_client::{
    Error, HandoverPhase, Result, Settings, file_error, read_text, require, write_private,
    write_public,
};
use paxpay_protocol::CheckedNetwork;

use super::installing::installed_file;
use super::plan::{CommitteeChange, NETWORK_FILE};
use super::progress::{AWAIT_POOL, ChangeProgress, ChangeStep, Waiting};
use super::readiness::Heirs;
use super::steps::Agreement;
use crate::board::Message;
use crate::committee::{Committee, Confirmation, Deal, TestSignature};

/// The agreed network file in the exchange, for the issuer, the regulator and users.
const NEXT_NETWORK_FILE: &str = "next-network.toml";

const DEALING: &str = "Dealing cannot be undone: once all dealers have dealt, the new members together can \
                       sign as the committee, even if the plan is given up.";
const AGREEING: &str = "Agreeing cannot be undone: this validator can never agree to another committee, and \
                        once a quorum has agreed, anyone with the exchange can start the handover.";
const PUBLISHING: &str = "Publishing cannot be undone: the present validators stop signing for good, and \
                          payments pause until the new ones have read the last entries.";
const CLOSING: &str = "Closing cannot be undone: this validator never reads the former logs again. A payer \
                       who was cut off in mid-payment then has to prove it again, and may need a waiver.";

/// One member's private files. A member who stays has both a key file and a home.
#[derive(Clone, Debug, Default)]
pub struct Participant {
    /// A present member's `validator.key`.
    pub key_file: Option<PathBuf>,
    /// A new member's private folder, which [`Card::generate`](crate::Card::generate) made.
    pub home: Option<PathBuf>,
    /// The folder of proving keys, as [`CommitteeChange::install`] takes it.
    pub proving_keys: Option<PathBuf>,
    /// The plan's fingerprint, as compared with every other member by other means than the exchange.
    pub fingerprint: Option<String>,
}

/// The person who decides for a member.
pub trait Operator {
    /// Asks for the fingerprint that the members have compared. `None` means that the operator
    /// cannot give it now.
    fn fingerprint(&mut self, change: &CommitteeChange) -> Result<Option<String>>;

    /// Asks whether to take a step that cannot be undone. `warning` says what follows from it.
    fn consents(&mut self, warning: &str) -> Result<bool>;
}

/// Why a run ends before the change is finished.
enum Stop {
    Waiting(Waiting),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Stops the run unless `parties` is empty.
fn wait_for(step: ChangeStep, parties: Vec<String>, task: &str) -> Result<(), Stop> {
    if parties.is_empty() {
        return Ok(());
    }
    Err(Stop::Waiting(Waiting::on(step, parties, task)))
}

/// One of a member's two roles, as a present or as a new member: the role's private file or folder,
/// and its position among the board's parties.
#[derive(Clone, Copy)]
struct Role<'a> {
    path: &'a Path,
    place: usize,
}

/// One call of [`CommitteeChange::next`], with what it has done so far.
struct Run<'a, O> {
    change: CommitteeChange,
    member: &'a Participant,
    as_present: Option<Role<'a>>,
    as_new: Option<Role<'a>>,
    operator: &'a mut O,
    settings: Settings,
    progress: ChangeProgress,
}

impl<O: Operator> Run<'_, O> {
    fn note(&mut self, step: ChangeStep, files: impl IntoIterator<Item = PathBuf>) {
        if !self.progress.done.contains(&step) {
            self.progress.done.push(step);
        }
        self.progress.files.extend(files);
    }

    fn get_consent(&mut self, step: ChangeStep, warning: &str) -> Result<(), Stop> {
        if self.operator.consents(warning)? {
            return Ok(());
        }
        let reason = format!("your consent. {}", warning.trim_end_matches('.'));
        Err(Stop::Waiting(Waiting::on_operator(step, reason)))
    }

    fn has_sent<T: Message>(&self, place: usize) -> bool {
        self.change.board.read_from::<T>(place).is_ok()
    }

    /// The names of the `parties` whose message is not in the exchange. A bad message counts as
    /// present, so that the step which reads it says what is wrong with it.
    fn missing<T: Message>(&self, parties: &[usize]) -> Vec<String> {
        let board = &self.change.board;
        let silent = parties
            .iter()
            .filter(|place| !board.round_file::<T>(**place).exists());
        silent.map(|place| board.name(*place).into()).collect()
    }

    /// Has the operator vouch for the plan's fingerprint, once. The acceptance is noted with the
    /// plan's whole hash beside the member's secrets, out of reach of anyone who can only write to
    /// the exchange.
    fn accept(&mut self) -> Result<(), Stop> {
        let mut notes = Vec::from_iter(self.as_new.map(|home| home.path.join("plan.accepted")));
        if let Some(Role { path, .. }) = self.as_present {
            let key_file = path.canonicalize().map_err(file_error(path))?;
            notes.push(key_file.with_extension("accepted"));
        }
        let note = format!("paxpay-accepted-1:{}\n", self.change.board.id);
        notes.retain(|path| !read_text(path).is_ok_and(|kept| kept.trim() == note.trim()));
        let given = match &self.member.fingerprint {
            Some(given) => Some(given.clone()),
            None if notes.is_empty() => return Ok(()),
            None => self.operator.fingerprint(&self.change)?,
        };
        let Some(given) = given else {
            let reason = "the plan's fingerprint. Compare the one that `committee show` prints with every \
                          other member, by other means than the exchange";
            return Err(Stop::Waiting(Waiting::on_operator(
                ChangeStep::Accept,
                reason.into(),
            )));
        };
        self.change.board.expect_fingerprint(&given)?;
        for path in notes {
            write_private(path, &note)?;
            self.note(ChangeStep::Accept, []);
        }
        Ok(())
    }

    fn deal(&mut self) -> Result<(), Stop> {
        if let Some(Role { path, place }) = self.as_present
            && self.change.board.dealers.contains(&place)
            && !self.has_sent::<Deal>(place)
        {
            self.get_consent(ChangeStep::Deal, DEALING)?;
            let file = self.change.deal(path, &self.change.fingerprint())?;
            self.note(ChangeStep::Deal, [file]);
        }
        let missing = self.missing::<Deal>(&self.change.board.dealers);
        wait_for(ChangeStep::Deal, missing, "to deal")
    }

    fn confirm(&mut self) -> Result<(), Stop> {
        if let Some(Role { path, place }) = self.as_new
            && !self.has_sent::<Confirmation>(place)
        {
            let file = self.change.confirm(path, &self.change.fingerprint())?;
            self.note(ChangeStep::Confirm, [file]);
        }
        let missing = self.missing::<Confirmation>(&self.change.board.validators());
        wait_for(ChangeStep::Confirm, missing, "to confirm")
    }

    /// Returns the new validators, if the handover to them has begun. Until then, this keeps the
    /// exchange's network file up to date, so that the next committee's file undoes no update.
    async fn look_for_handover(&mut self, committee: &Committee) -> Result<Option<Heirs>> {
        let (change, settings) = (&self.change, &self.settings);
        let present = change.ask_present(settings).await?;
        if let Ok(next) = change.latest_file(committee) {
            if change.is_sealed(&present, &next)? {
                let agreed = CheckedNetwork::parse(present.network.file().text())?;
                return Heirs::ask(agreed, settings).await.map(Some);
            }
            // The former validators may have been switched off by now.
            let heirs = Heirs::ask(next, settings).await?;
            if heirs.have_taken_over() {
                return Ok(Some(heirs));
            }
        }
        if let Some(later) = change.later_file(&present) {
            let path = change.folder.join(NETWORK_FILE);
            write_public(&path, later.text())?;
            self.change = CommitteeChange::open(&change.folder)?;
            self.note(ChangeStep::Update, [path]);
        }
        Ok(None)
    }

    fn sign(&mut self, committee: &Committee) -> Result<(), Stop> {
        if let Some(Role { path, place }) = self.as_new
            && !(self.has_sent::<TestSignature>(place)
                && self.change.has_signed_file(committee, place))
        {
            let files = self.change.sign(path)?;
            self.note(ChangeStep::Sign, files);
        }
        // Every new member must show that its share works, and a quorum must sign the file.
        let change = &self.change;
        let mut missing = self.missing::<TestSignature>(&change.board.validators());
        if missing.is_empty() && change.signed_file(committee).is_err() {
            missing = change.new_members_where(|place| !change.has_signed_file(committee, place));
        }
        wait_for(ChangeStep::Sign, missing, "to sign")
    }

    /// Installs this member's new validator or, if that was done before, gives it any later file.
    async fn install(&mut self, next: &CheckedNetwork) -> Result<()> {
        let Some(Role { path: home, .. }) = self.as_new else {
            return Ok(());
        };
        let keys = self.member.proving_keys.as_deref();
        if installed_file(home, next)?.is_none() {
            let config = self
                .change
                .install(home, keys, self.settings.clone())
                .await?;
            self.progress.config = Some(config);
            self.note(ChangeStep::Install, []);
        }
        if self
            .change
            .update_installed(home, next, keys, &self.settings)
            .await?
        {
            self.note(ChangeStep::Update, []);
        }
        Ok(())
    }

    /// Reminds the operator to start its new validator, if that is among the `silent`.
    fn remind_to_start(&mut self, silent: &[String]) {
        let Some(Role { path, place }) = self.as_new else {
            return;
        };
        if let Some((number, card)) = self.change.members().nth(place)
            && silent.contains(&card.name)
        {
            self.progress.config = Some(path.join(format!("validator-{number}/validator.toml")));
        }
    }

    async fn wait_until_ready(&mut self, committee: &Committee) -> Result<(), Stop> {
        let next = self.change.latest_file(committee)?;
        let Some(obstacle) = self.change.obstacle(next, &self.settings).await? else {
            return Ok(());
        };
        if obstacle.waiting.step == ChangeStep::Start {
            self.remind_to_start(&obstacle.waiting.parties);
        }
        Err(Stop::Waiting(obstacle.waiting))
    }

    /// Has this member agree to the new committee, unless a quorum has already. The step checks the
    /// validators again, since an operator may take long to answer.
    async fn agree(&mut self, committee: &Committee) -> Result<(), Stop> {
        if let Some(Role { path, place }) = self.as_present
            && self.change.agreed_file(committee).is_err()
            && !self.has_sent::<Agreement>(place)
        {
            self.get_consent(ChangeStep::Agree, AGREEING)?;
            let (fingerprint, settings) = (self.change.fingerprint(), self.settings.clone());
            let file = self.change.agree(path, &fingerprint, settings).await?;
            self.note(ChangeStep::Agree, [file]);
        }
        let Err(shortfall) = self.change.agreed_file(committee) else {
            return Ok(());
        };
        let (board, era) = (&self.change.board, self.change.network.era());
        let present = Vec::from_iter(board.note_keys.len()..board.parties.len());
        let missing = self.missing::<Agreement>(&present);
        if missing.len() <= era.tolerance() {
            // Enough agreements are there, so one of them is bad.
            return Err(shortfall.into());
        }
        let task = format!(
            "to agree: it takes {} more",
            missing.len() - era.tolerance()
        );
        wait_for(ChangeStep::Agree, missing, &task)
    }

    async fn publish(&mut self) -> Result<Heirs, Stop> {
        self.get_consent(ChangeStep::Publish, PUBLISHING)?;
        (_, self.progress.faults) = self.change.publish(self.settings.clone()).await?;
        self.note(ChangeStep::Publish, []);
        Ok(Heirs::ask(self.change.next_network()?, &self.settings).await?)
    }

    /// Closes this member's handover, but never by force.
    async fn close(&mut self, committee: &Committee, heirs: &mut Heirs) -> Result<(), Stop> {
        let Some(Role { path: home, place }) = self.as_new else {
            return Ok(());
        };
        let own = vec![self.change.board.name(place).to_owned()];
        let Some(handover) = &heirs.handovers[place] else {
            self.remind_to_start(&own);
            return wait_for(
                ChangeStep::Start,
                own,
                "to start its validator, which does not answer",
            );
        };
        match handover.phase {
            HandoverPhase::Closed => return Ok(()),
            HandoverPhase::Following => {
                return wait_for(
                    ChangeStep::CatchUp,
                    own,
                    "to read the sealed logs to their end",
                );
            }
            _ => {}
        }
        if heirs.network.file().genesis().pool.is_some() {
            let health = heirs.network.health().await;
            if health
                .validators
                .get(place)
                .and_then(|member| member.pool_era)
                < Some(self.change.era())
            {
                return wait_for(ChangeStep::Relay, own, AWAIT_POOL);
            }
        }
        if handover.doubtful > 0 {
            let untaken = handover.logs.iter().filter(|log| !log.taken);
            let names = untaken.map(|log| format!("validator-{}", log.validator));
            let task = format!(
                "to serve a sealed log, which could settle {} of the inherited requests. Only if that log \
                 is lost for good, use `committee close --force`",
                handover.doubtful
            );
            wait_for(ChangeStep::Start, names.collect(), &task)?;
        }
        self.get_consent(ChangeStep::Close, CLOSING)?;
        let key = self.change.new_key(home, committee)?;
        let (_, closed) = heirs
            .network
            .committee()
            .close_handover(&key, false)
            .await?;
        heirs.handovers[place] = Some(closed);
        self.note(ChangeStep::Close, []);
        Ok(())
    }

    /// Takes the steps that follow once the present validators have sealed their logs.
    async fn finish(&mut self, committee: &Committee, mut heirs: Heirs) -> Result<(), Stop> {
        let network = heirs.network.clone();
        let path = self.change.folder.join(NEXT_NETWORK_FILE);
        write_public(&path, network.file().text())?;
        self.progress.network = Some(path);
        self.install(network.file()).await?;
        // A committee that has been succeeded in its turn has closed its handover by sealing.
        if network.file().era().number() == self.change.era() {
            self.close(committee, &mut heirs).await?;
            let is_unclosed = |place: usize| {
                let phase = heirs.handovers[place]
                    .as_ref()
                    .map(|handover| handover.phase);
                phase != Some(HandoverPhase::Closed)
            };
            if self.as_present.is_some() {
                let task = "to close the handover. Keep the former validator running until then";
                wait_for(
                    ChangeStep::Close,
                    self.change.new_members_where(is_unclosed),
                    task,
                )?;
            }
        }
        (self.progress.finished, self.progress.may_retire) = (true, self.as_present.is_some());
        Ok(())
    }

    async fn take_steps(&mut self) -> Result<(), Stop> {
        self.accept()?;
        self.deal()?;
        self.confirm()?;
        let committee = self.change.board.confirmed_committee()?;
        let heirs = match self.look_for_handover(&committee).await? {
            Some(heirs) => heirs,
            None => {
                self.sign(&committee)?;
                let next = self.change.latest_file(&self.change.board.committee()?)?;
                self.install(&next).await?;
                self.wait_until_ready(&committee).await?;
                self.agree(&committee).await?;
                self.publish().await?
            }
        };
        self.finish(&committee, heirs).await
    }
}

impl CommitteeChange {
    /// Takes all the steps that are due for one member, in a row, and says what the member then
    /// waits for. The `operator` is asked for the plan's fingerprint once, and for consent before
    /// each step that cannot be undone.
    ///
    /// An `Err` means that nothing was done. An error during the steps is returned as the result's
    /// [`failure`](ChangeProgress::failure).
    pub async fn next(
        self,
        member: &Participant,
        operator: &mut impl Operator,
        settings: Settings,
    ) -> Result<ChangeProgress> {
        require(
            member.key_file.is_some() || member.home.is_some(),
            "name a present member's key file, a new member's folder, or both",
        )?;
        let (mut as_present, mut as_new) = (None, None);
        if let Some(path) = &member.key_file {
            let place = self.present_member(path)?.0.place;
            as_present = Some(Role { path, place });
        }
        if let Some(path) = &member.home {
            let place = self.new_member(path)?.0.place;
            as_new = Some(Role { path, place });
        }
        let mut run = Run {
            change: self,
            member,
            as_present,
            as_new,
            operator,
            settings,
            progress: ChangeProgress::default(),
        };
        match run.take_steps().await {
            Ok(()) => {}
            Err(Stop::Waiting(waiting)) => run.progress.waiting = Some(waiting),
            Err(Stop::Failed(error)) => run.progress.failure = Some(error),
        }
        Ok(run.progress)
    }
}
