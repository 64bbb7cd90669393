//! Reads the former committee's logs, until each is taken or the handover is closed.
//!
//! Each log has a reader of its own. The readers' pages are taken in together where possible, since
//! a request that more logs hold than may be faulty needs no verifying.

use std::sync::atomic::Ordering;

use futures::future::join_all;
use paxpay_protocol::{Era, LogPage, Phase, Refusal};
use paxpay_rpc::{CallError, Link, Listing, fetch_certificates, fetch_policy};
use paxpay_validator::{OldPage, Validator};
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::lanes::{in_time, stopped};
use crate::old_pages::OldPages;
use crate::progress::CatchUpTiming;
use crate::server::{Peer, Server};

/// A page, and the channel on which its reader learns whether the page held anything new.
type Delivery = (OldPage, oneshot::Sender<Result<bool, CallError>>);

/// The result of reading one page of an old log, which decides what its reader does next.
enum Progress {
    /// No more of this log is needed.
    Done,
    /// The log has been read up to its seal, and is now taken.
    Taken,
    /// The log has been read to its present end, but cannot be taken yet.
    AtEnd,
    /// More pages follow, and this one held nothing that the validator lacked.
    NothingNew,
    /// More pages follow, and this one held something new.
    Learned,
}

struct Inheriting<'a> {
    server: &'a Server,
    timing: CatchUpTiming,
    pages: OldPages,
    /// Notified whenever a log has been taken.
    taken: Notify,
}

impl Inheriting<'_> {
    /// Takes the former member's network file if that is later. Until this validator has taken
    /// over, it takes a later policy too.
    async fn keep_up(&self, api: &dyn Link, listing: &Listing) -> Result<(), CallError> {
        let (server, own) = (self.server, &self.server.lanes.own);
        server.take_network_of(api, listing.network_version).await?;
        let held = server.blocking(own, Validator::held_policy).await?;
        if listing.policy_epoch > held.terms.epoch && server.expect_inherited().is_err() {
            let policy = fetch_policy(api, server.network(), server.scheduler).await?;
            server
                .blocking(own, move |validator| validator.take_logged_policy(&policy))
                .await?;
        }
        Ok(())
    }

    /// Asks a former member for the certificates of the requests that too few logs show to be
    /// final.
    async fn ask_for_certificates(&self, api: &dyn Link) -> Result<(), CallError> {
        let uncertified = self
            .server
            .own_work(Validator::uncertified_inheritance)
            .await?;
        for ids in uncertified.chunks(LogPage::MAX_ENTRIES) {
            let certificates = in_time(fetch_certificates(api, ids)).await?;
            let note =
                move |validator: &Validator| validator.note_former_certificates(&certificates);
            self.server.own_work(note).await?;
        }
        Ok(())
    }

    /// Reads the next page of a former member's log and hands it to `deliveries`. At the log's end
    /// it asks for the seal, and tries to take the log.
    async fn read_page(
        &self,
        (seat, api): &Peer,
        deliveries: &mpsc::UnboundedSender<Delivery>,
    ) -> Result<Progress, CallError> {
        let (server, seat, own) = (self.server, *seat, &self.server.lanes.own);
        let Some(cursor) = server
            .blocking(own, move |validator| validator.old_log_cursor(seat))
            .await?
        else {
            return Ok(Progress::Done);
        };
        let (page, listing) = in_time(self.pages.fetch(seat, &**api, cursor)).await?;
        server.unread.lock().insert(seat, listing.remaining);
        self.keep_up(&**api, &listing).await?;

        let (is_empty, mut has_news) = (page.entries.is_empty(), false);
        if !is_empty || page.incarnation != cursor.incarnation {
            let actions = page.entries.iter().map(|entry| entry.request.action());
            server.chain.ask(&server.validator, actions.collect()).await;
            let (sender, outcome) = oneshot::channel();
            deliveries.send((page, sender)).map_err(stopped)?;
            has_news = outcome.await.map_err(stopped)??;
        }
        if listing.remaining > 0 && !is_empty {
            return Ok(if has_news {
                Progress::Learned
            } else {
                Progress::NothingNew
            });
        }
        let Some(seal) = in_time(api.handover()).await?.seal else {
            return Ok(Progress::AtEnd);
        };
        if !server.network().is_agreed() {
            server.fetch_network_from(&**api).await?;
        }
        if seal.is_of(seat, server.network())
            && server
                .blocking(own, move |validator| validator.needs_policy_of(&seal))
                .await?
        {
            let policy = fetch_policy(&**api, server.network(), server.scheduler).await?;
            server
                .blocking(own, move |validator| {
                    validator.take_sealed_policy(&policy, &seal)
                })
                .await?;
        }
        self.ask_for_certificates(&**api).await?;
        let take = move |validator: &Validator| validator.take_old_log(seat, &seal);
        Ok(if server.blocking(own, take).await? {
            Progress::Taken
        } else {
            Progress::AtEnd
        })
    }

    async fn read_log(&self, former: &Peer, deliveries: mpsc::UnboundedSender<Delivery>) {
        let validator = former.0 + 1;
        loop {
            let progress = self.read_page(former, &deliveries).await;
            if progress.is_err() {
                // An heir that is cut off must not look as if it had caught up.
                self.server.unread.lock().remove(&former.0);
            }
            let pause = match progress {
                Ok(Progress::Done) => return,
                Ok(Progress::Taken) => {
                    tracing::info!(validator, "took a former validator's sealed log");
                    return self.taken.notify_one();
                }
                Ok(Progress::Learned) => continue,
                Ok(Progress::NothingNew) => self.timing.poll / 10,
                Ok(Progress::AtEnd) => self.timing.poll,
                // A former member whose node is further on the chain has not lied.
                Err(error) if error.is_transient() || error == Refusal::NotOnChain.into() => {
                    tracing::debug!(validator, %error, "cannot read a former validator's log");
                    self.timing.poll
                }
                Err(error) => {
                    tracing::warn!(validator, %error, "ignoring a former validator for a while");
                    self.timing.penalty
                }
            };
            sleep(pause).await;
        }
    }

    /// Hands the readers' pages to the validator in rounds, waiting briefly for a quorum of pages
    /// in each. Ends when the last reader has ended.
    async fn take_in_pages(&self, former: Era, mut deliveries: mpsc::UnboundedReceiver<Delivery>) {
        while let Some(first) = deliveries.recv().await {
            let (mut round, deadline) = (vec![first], Instant::now() + self.timing.poll / 5);
            while (round.len() < former.quorum() || !deliveries.is_empty())
                && let Ok(Some(next)) = timeout_at(deadline, deliveries.recv()).await
            {
                round.push(next);
            }
            let (pages, readers): (Vec<_>, Vec<_>) = round.into_iter().unzip();
            let read = move |validator: &Validator| {
                validator.read_old_logs(&pages, &mut rand::thread_rng())
            };
            let outcomes = self.server.blocking(&self.server.lanes.upkeep, read).await;
            for (place, reader) in readers.into_iter().enumerate() {
                let outcome = outcomes.as_ref().map_err(CallError::clone);
                drop(reader.send(outcome.and_then(|outcomes| Ok(outcomes[place].clone()?))));
            }
        }
    }

    /// Signs the inherited requests that it can, and returns the phase. `signed_for` is how many
    /// logs had been taken when it last signed, so that it signs again only after a further log.
    async fn sign_what_is_due(&self, signed_for: &mut Option<usize>) -> Result<Phase, CallError> {
        let (server, own) = (self.server, &self.server.lanes.own);
        let may_sign = !server.validator.awaits_peers();
        let report = server.blocking(own, Validator::handover_report).await?;
        let taken = Some(report.old_logs.iter().filter(|log| log.is_taken).count());
        if report.phase == Phase::Open && !may_sign {
            return Ok(report.phase);
        }
        if report.phase != Phase::Following && *signed_for != taken {
            let sign = |validator: &Validator| validator.sign_inherited(&mut rand::thread_rng());
            server.blocking(own, sign).await?;
            *signed_for = taken;
            if !server.has_inherited.swap(true, Ordering::Release) {
                tracing::info!("has taken over from the former committee");
            }
        }
        Ok(report.phase)
    }

    /// Signs what is due after each log is taken, until the handover is closed. It also polls the
    /// store, since an earlier run or another replica may have taken a log.
    async fn sign_after_each_log(&self) {
        let mut signed_for = None;
        while self.sign_what_is_due(&mut signed_for).await != Ok(Phase::Closed) {
            drop(timeout(self.timing.poll, self.taken.notified()).await);
        }
    }
}

impl Server {
    /// Takes over from the members of the `former` committee, and ends once the handover is closed.
    /// Unless this runs, a member of a later committee never answers a wallet.
    pub async fn inherit(&self, former: Vec<Peer>, timing: CatchUpTiming) {
        let Some(era) = self.validator.former_era() else {
            return;
        };
        let inheriting = Inheriting {
            server: self,
            timing,
            pages: OldPages::of(*self.network().id()),
            taken: Notify::new(),
        };
        let (deliveries, delivered) = mpsc::unbounded_channel();
        let readers = join_all(
            former
                .iter()
                .map(|member| inheriting.read_log(member, deliveries.clone())),
        );
        drop(deliveries);
        futures::join!(
            readers,
            inheriting.take_in_pages(era, delivered),
            inheriting.sign_after_each_log()
        );
    }
}
