//! The wallet as a whole: creating, restoring and opening it, its keys and contacts, its account with the
//! regulator, and the proofs that it gives an auditor.

pub(crate) mod audits;
pub(crate) mod contacts;
pub(crate) mod opening;
pub(crate) mod phrase;
pub(crate) mod reopening;

use std::path::Path;

use paxpay_client::{Network, Result, Settings};
use paxpay_common::Date;
use paxpay_common::pasted::armored;
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{Attestation, Draft, FirstRelation, ViewingKey};
use paxpay_vault::Credential;
use zeroize::Zeroizing;

use crate::wallet::ledger::reports::TransferReport;
use crate::wallet::spend::session::{Reading, Session};
use crate::wallet::state::Wallet;
use crate::wallet::sync::syncing::sync_restored;
use phrase::Phrase;

/// What a wallet is restored from. A `&Phrase` converts into this.
#[derive(Clone, Copy, Debug)]
pub struct Restore<'a> {
    phrase: &'a Phrase,
    since: Option<Date>,
}

impl<'a> From<&'a Phrase> for Restore<'a> {
    fn from(phrase: &'a Phrase) -> Self {
        Self {
            phrase,
            since: None,
        }
    }
}

impl Restore<'_> {
    /// Skips what was logged before the day on which the wallet was `created`.
    ///
    /// Any earlier date does too. With a later one, the wallet lacks what came before: coins,
    /// history and idempotency keys. [`Wallet::rescan`] then finds them. The validators learn the
    /// date.
    #[must_use]
    pub fn since(mut self, created: Date) -> Self {
        self.since = Some(created);
        self
    }
}

/// What an auditor asks a wallet to prove. A statement's text converts into this.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    statement: &'a str,
    generation: Option<u32>,
}

impl<'a, T: AsRef<str> + ?Sized> From<&'a T> for Question<'a> {
    fn from(statement: &'a T) -> Self {
        Self {
            statement: statement.as_ref(),
            generation: None,
        }
    }
}

impl Question<'_> {
    /// Asks about one generation of the account. If there are others, the auditor is told that the
    /// proof is incomplete.
    #[must_use]
    pub fn generation(mut self, generation: impl Into<Option<u32>>) -> Self {
        self.generation = generation.into();
        self
    }
}

/// # Creating and opening
impl Wallet {
    /// Creates a wallet in `folder`. Its phrase is the only backup that it needs.
    ///
    /// It asks the validators where their logs end, and never reads what came before. Without an
    /// answer it is created all the same, and reads from the start.
    pub async fn create(
        folder: impl AsRef<Path>,
        network: &Network,
        passphrase: &str,
    ) -> Result<(Self, Phrase)> {
        let phrase = Phrase::generate()?;
        let wallet = opening::create(folder.as_ref(), network, &phrase, passphrase).await?;
        Ok((wallet, phrase))
    }

    /// Rebuilds a wallet from its phrase and the logs: coins, compliance coin, history, idempotency
    /// keys, and any transfer under way. If the logs cannot be read to their end, this fails;
    /// calling it again goes on from where it stopped.
    ///
    /// `from` is the phrase, or a [`Restore`] that also says when the wallet was created.
    pub async fn restore(
        folder: impl AsRef<Path>,
        network: &Network,
        from: impl Into<Restore<'_>>,
        passphrase: &str,
    ) -> Result<Self> {
        let Restore { phrase, since } = from.into();
        let wallet =
            opening::create_or_resume(folder.as_ref(), network, phrase, passphrase, since).await?;
        let synced = sync_restored(&wallet).await;
        synced.map_err(|error| error.so("The restore is not complete; run it again, or sync"))?;
        Ok(wallet)
    }

    /// Creates a wallet that reads all that another does, and spends nothing.
    pub async fn watch(
        folder: impl AsRef<Path>,
        network: &Network,
        viewing_key: &str,
        passphrase: &str,
    ) -> Result<Self> {
        let key = armored::<ViewingKey>(viewing_key, network.id())?;
        opening::create_watch_only(folder.as_ref(), network, key, passphrase).await
    }

    /// Opens a wallet, with the default [`Settings`].
    pub async fn open(folder: impl AsRef<Path>, passphrase: &str) -> Result<Self> {
        Self::open_with(folder, passphrase, Settings::default()).await
    }

    /// Opens a wallet. It keeps its own copy of the network file. A wallet of an earlier
    /// format is upgraded, and the release that stored it then no longer opens it.
    pub async fn open_with(
        folder: impl AsRef<Path>,
        passphrase: &str,
        settings: Settings,
    ) -> Result<Self> {
        opening::open(folder.as_ref(), passphrase, settings).await
    }

    /// Takes a later network file by hand. A wallet finds one by itself while it can still reach
    /// any validator.
    pub async fn update_network(&self, text: &str) -> Result<()> {
        self.network().update(text)?;
        self.offload(Wallet::save_network).await
    }

    /// Whether it has only a viewing key.
    pub fn is_watch_only(&self) -> bool {
        self.identity().is_watch_only()
    }

    /// The key for [`Wallet::watch`]. It shows every past and future payment, and cannot be
    /// revoked.
    pub fn viewing_key(&self) -> Zeroizing<String> {
        Zeroizing::new(self.viewer().to_text(self.network().id()))
    }

    /// Its recovery phrase.
    pub fn phrase(&self) -> Result<Phrase> {
        self.identity().phrase()?.parse()
    }

    /// Encrypts it under another passphrase. Copies made earlier still open with the old one.
    pub async fn change_passphrase(&self, passphrase: &str) -> Result<()> {
        let passphrase = Zeroizing::new(passphrase.to_owned());
        let change = move |wallet: &Wallet| {
            wallet
                .vault()
                .set_credential(Credential::Passphrase(&passphrase))
        };
        self.offload(change).await
    }
}

/// # The account on a regulated network
impl Wallet {
    /// Opens the account that the regulator's attestation allows. A repeat is safe.
    pub async fn register(&self, attestation: &str) -> Result<TransferReport> {
        let file = self.network().file();
        self.network().expect_regulated()?;
        let attestation = armored::<Attestation>(attestation, file.id())?;
        attestation.verify(file.id(), file.regulator_keys())?;
        // A repeat is safe because it has the same id, and the id covers the relation. So a
        // registration does not follow the newest relation, as a transfer does.
        let draft = Draft::registration(&FirstRelation, &attestation, self.viewer(), file.id())?;
        Session::begin(self, Reading::IfNeeded)
            .await?
            .register(attestation, draft)
            .await
    }

    /// Proves a statement about this account's history, for
    /// [`Auditor::verify`](crate::Auditor::verify). The statement `disclose` shows every entry; any
    /// other shows only that it holds, and roughly how many entries there are. It makes a
    /// checkpoint in each generation, which pays nothing, so even a sanctioned wallet can answer.
    pub async fn prove(
        &self,
        question: impl Into<Question<'_>>,
        challenge: &str,
    ) -> Result<String> {
        let Question {
            statement,
            generation,
        } = question.into();
        audits::answer_audit(self, statement, challenge, generation).await
    }
}
