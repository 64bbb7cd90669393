//! The wallet as a whole: creating, restoring and opening it, its keys and contacts, its account with the
//! regulator, and the proofs that it gives an auditor.

pub(crate) mod audits;
pub(crate) mod backup;
pub(crate) mod contacts;
pub(crate) mod opening;
pub(crate) mod phrase;
pub(crate) mod reopening;
pub(crate) mod unlock;

use std::path::Path;

use paxpay_client::{Network, Result, Settings};
use paxpay_common::Date;
use paxpay_common::pasted::armored;
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{Attestation, Draft, FirstRelation, ViewingKey};
use zeroize::Zeroizing;

use crate::wallet::ledger::reports::TransferReport;
use crate::wallet::spend::session::{Reading, Session};
use crate::wallet::state::Wallet;
use crate::wallet::sync::syncing::sync_restored;
use phrase::Phrase;
use unlock::Unlock;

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
    /// Any earlier date works too. With a later date, the wallet lacks the coins, history and
    /// idempotency keys from before it, until [`Wallet::rescan`] finds them. The validators learn
    /// the date.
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
    /// Creates a wallet in `folder`, and returns it with its recovery phrase. The phrase is all
    /// that [`Wallet::restore`] needs to recover the money.
    ///
    /// The new wallet asks the validators where their logs end, and never reads the entries before
    /// that point. If they do not answer, the wallet is created all the same, and reads the logs
    /// from their start.
    ///
    /// ```
    /// use paxpay_sdk::{ErrorKind, Wallet};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let folder = net.new_path();
    /// # let network = net.network();
    /// let (wallet, phrase) = Wallet::create(&folder, network, "a long passphrase").await?;
    /// assert_eq!(phrase.words().split(' ').count(), 24);
    /// assert!(wallet.balance()?.available.is_zero());
    ///
    /// // An existing wallet is never overwritten.
    /// let again = Wallet::create(&folder, network, "another passphrase").await;
    /// assert_eq!(again.unwrap_err().kind(), ErrorKind::AlreadyExists);
    /// # Ok(()) }
    /// ```
    pub async fn create(
        folder: impl AsRef<Path>,
        network: &Network,
        passphrase: impl Into<Unlock>,
    ) -> Result<(Self, Phrase)> {
        let phrase = Phrase::generate()?;
        let wallet = opening::create(folder.as_ref(), network, &phrase, passphrase.into()).await?;
        Ok((wallet, phrase))
    }

    /// Rebuilds a wallet from its phrase and the logs: coins, compliance coin, history, idempotency
    /// keys, and any transfer under way. If the logs cannot be read to their end, this fails;
    /// calling it again goes on from where it stopped.
    ///
    /// `from` is the phrase, or a [`Restore`] that also says when the wallet was created.
    ///
    /// ```
    /// use paxpay_sdk::{Phrase, Wallet};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let folder = net.new_path();
    /// # let network = net.network();
    /// # let words = net.funded_wallet("100.00".parse()?).await?.phrase()?.words();
    /// // `words` are the 24 words of a lost wallet that held 100.00.
    /// let phrase: Phrase = words.parse()?;
    /// let wallet = Wallet::restore(folder, network, &phrase, "a new passphrase").await?;
    /// assert_eq!(wallet.balance()?.available.to_string(), "100.00");
    /// # Ok(()) }
    /// ```
    pub async fn restore(
        folder: impl AsRef<Path>,
        network: &Network,
        from: impl Into<Restore<'_>>,
        passphrase: impl Into<Unlock>,
    ) -> Result<Self> {
        let Restore { phrase, since } = from.into();
        let wallet =
            opening::create_or_resume(folder.as_ref(), network, phrase, passphrase.into(), since)
                .await?;
        let synced = sync_restored(&wallet).await;
        synced.map_err(|error| error.so("The restore is not complete; run it again, or sync"))?;
        Ok(wallet)
    }

    /// Creates a watch-only wallet from another wallet's [viewing key](Wallet::viewing_key). After
    /// a sync it shows that wallet's payments and balance, but it cannot spend.
    ///
    /// ```
    /// use paxpay_sdk::{ErrorKind, Payment, Wallet};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let folder = net.new_path();
    /// # let network = net.network();
    /// # let wallet = net.funded_wallet("100.00".parse()?).await?;
    /// let key = wallet.viewing_key();
    /// let watcher = Wallet::watch(folder, network, &key, "a long passphrase").await?;
    /// watcher.sync().await?;
    /// assert_eq!(watcher.balance()?.available, wallet.balance()?.available);
    ///
    /// let paid = watcher.pay(Payment::to(wallet.address(), "1.00".parse()?)).await;
    /// assert_eq!(paid.unwrap_err().kind(), ErrorKind::WatchOnly);
    /// # Ok(()) }
    /// ```
    pub async fn watch(
        folder: impl AsRef<Path>,
        network: &Network,
        viewing_key: &str,
        passphrase: impl Into<Unlock>,
    ) -> Result<Self> {
        let key = armored::<ViewingKey>(viewing_key, network.id())?;
        opening::create_watch_only(folder.as_ref(), network, key, passphrase.into()).await
    }

    /// Opens the wallet in `folder`, with the default [`Settings`].
    ///
    /// [`Wallet::open_with`] has an example.
    pub async fn open(folder: impl AsRef<Path>, passphrase: impl Into<Unlock>) -> Result<Self> {
        Self::open_with(folder, passphrase, Settings::default()).await
    }

    /// Opens the wallet in `folder`. No network has to be given, because a wallet keeps its own
    /// copy of the network file.
    ///
    /// A wallet of an earlier format is upgraded, after which a program that knows only the earlier
    /// format can no longer open it.
    ///
    /// ```
    /// use paxpay_sdk::{ErrorKind, Wallet};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let folder = net.funded_wallet("100.00".parse()?).await?.folder().to_owned();
    /// # let (passphrase, settings) = (paxpay_testkit::Devnet::PASSPHRASE, net.settings());
    /// let wrong = Wallet::open_with(&folder, "a wrong guess", settings.clone()).await;
    /// assert_eq!(wrong.unwrap_err().kind(), ErrorKind::WrongPassphrase);
    ///
    /// let wallet = Wallet::open_with(&folder, passphrase, settings).await?;
    /// assert_eq!(wallet.balance()?.available.to_string(), "100.00");
    /// # Ok(()) }
    /// ```
    pub async fn open_with(
        folder: impl AsRef<Path>,
        passphrase: impl Into<Unlock>,
        settings: Settings,
    ) -> Result<Self> {
        opening::open(folder.as_ref(), passphrase.into(), settings).await
    }

    /// Gives the wallet the text of a later network file. This is needed only if the wallet can no
    /// longer reach any validator, since it otherwise fetches new files by itself.
    pub async fn update_network(&self, text: &str) -> Result<()> {
        self.network().update(text)?;
        self.offload(Wallet::save_network).await
    }

    /// Whether the wallet has only a viewing key, and so cannot spend.
    pub fn is_watch_only(&self) -> bool {
        self.identity().is_watch_only()
    }

    /// The key for [`Wallet::watch`]. It shows every past and future payment, and cannot be
    /// revoked.
    pub fn viewing_key(&self) -> Zeroizing<String> {
        Zeroizing::new(self.viewer().to_text(self.network().id()))
    }

    /// The wallet's recovery phrase. This fails for a watch-only wallet.
    pub fn phrase(&self) -> Result<Phrase> {
        self.identity().phrase()?.parse()
    }

    /// Encrypts the wallet under another passphrase, or a [key](Unlock::key). Copies of its folder that were made earlier
    /// still open with the old one.
    pub async fn change_passphrase(&self, passphrase: impl Into<Unlock>) -> Result<()> {
        let unlock = passphrase.into();
        let change = move |wallet: &Wallet| wallet.vault().set_credential(unlock.credential());
        self.offload(change).await
    }
}

/// # The account on a regulated network
impl Wallet {
    /// Opens the account that the regulator's attestation allows. On a regulated network, a wallet
    /// must do this before it can pay. Repeating the call is safe.
    ///
    /// ```
    /// use paxpay_sdk::{Admission, Status};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let regulator = net.regulator()?;
    /// # let folder = net.new_path();
    /// # let (wallet, _) = paxpay_sdk::Wallet::create(folder, net.network(), "secret").await?;
    /// // The regulator checks who the owner is, and hands back an attestation.
    /// let admission = Admission::new(wallet.address(), "FR 12AB34567").tier(1);
    /// let attestation = regulator.attest(&admission)?.attestation;
    ///
    /// assert_eq!(wallet.register(&attestation).await?.status, Status::Confirmed);
    /// assert_eq!(wallet.allowance()?.tier, 1);
    /// # Ok(()) }
    /// ```
    pub async fn register(&self, attestation: &str) -> Result<TransferReport> {
        let file = self.network().file();
        self.network().expect_regulated()?;
        let attestation = armored::<Attestation>(attestation, file.id())?;
        attestation.verify(file.id(), file.regulator_keys())?;
        // A repeated registration is safe because it has the same id, and the id covers the
        // relation. So a registration always uses relation 1, while a transfer uses the newest
        // relation.
        let draft = Draft::registration(&FirstRelation, &attestation, self.viewer(), file.id())?;
        Session::begin(self, Reading::IfNeeded)
            .await?
            .register(attestation, draft)
            .await
    }

    /// Proves a statement about this account's history, and returns the text for
    /// [`Auditor::verify`](crate::Auditor::verify). The auditor chooses the `challenge`, so that an
    /// old proof cannot be reused.
    ///
    /// The statement `disclose` shows every entry. Any other statement shows only that it is true,
    /// and roughly how many entries there are. The call makes a checkpoint in each generation of
    /// the account. A checkpoint is a transfer that pays nothing, so even a sanctioned wallet can
    /// answer.
    ///
    /// ```no_run
    /// use paxpay_sdk::Auditor;
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let network = net.network();
    /// # let wallet = net.funded_wallet("100.00".parse()?).await?;
    /// let challenge = "audit of 17 April, case 4711";
    /// let proof = wallet.prove("sum(paid) <= 500.00", challenge).await?;
    ///
    /// let auditor = Auditor::new(network);
    /// assert_eq!(auditor.verify(&proof, challenge)?.address, wallet.address());
    /// assert!(auditor.verify(&proof, "another challenge").is_err());
    /// # Ok(()) }
    /// ```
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
