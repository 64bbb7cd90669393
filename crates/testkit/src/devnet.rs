//! A whole network in this process, with nothing on a socket.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use paxpay_protocol::CheckedNetwork as NetworkFile;
use paxpay_rpc::Link;
use paxpay_sdk::founding::{Blueprint, Founded, pool_terms};
use paxpay_sdk::pool::{ChainAddress, Pool};
use paxpay_sdk::{
    Admission, Amount, ErrorKind, Issuer, Network, Regulator, Result, Settings, Status, Transport,
    Wallet,
};
use paxpay_server::CatchUpTiming;
use tempfile::TempDir;
use tokio::task::JoinSet;

use crate::duties::Diligence;
use crate::succession::next_committee;
use crate::{Member, ModelChain, Simulator, dev_keys};

/// The validators of every era, which also serve as the transport that reaches them.
struct Members {
    founding: Vec<Arc<Member>>,
    later: Mutex<Vec<Arc<Member>>>,
}

impl Members {
    /// Every validator, in the order of their seats.
    fn all(&self) -> Vec<Arc<Member>> {
        [&self.founding[..], &self.later.lock()].concat()
    }
}

impl Transport for Members {
    fn connect(&self, validator: usize) -> Result<Arc<dyn Link>> {
        let unknown = || ErrorKind::WrongNetwork.because("the devnet has no such validator");
        Ok(self.all().get(validator).ok_or_else(unknown)?.clone())
    }
}

/// Chooses what a [`Devnet`] is like. By default it has four validators, is regulated, and uses
/// real proofs.
///
/// The network has keys only for its blueprint's relation, which by default is the newest.
#[derive(Clone, Default)]
pub struct DevnetBuilder {
    blueprint: Blueprint,
    settings: Settings,
    without_catch_up: bool,
    with_first_relation: bool,
}

impl DevnetBuilder {
    /// Changes the asset, the committee's size or the mode.
    #[must_use]
    pub fn blueprint(mut self, change: impl FnOnce(&mut Blueprint)) -> Self {
        change(&mut self.blueprint);
        self
    }

    /// Backs the money by a pool on a [`ModelChain`], in place of an issuer.
    #[must_use]
    pub fn pooled(self) -> Self {
        self.blueprint(|blueprint| {
            blueprint.pool = Some(pool_terms(
                31337,
                ChainAddress([0x70; 20]),
                18,
                1 << 40,
                1 << 50,
            ))
        })
    }

    /// Changes the settings of the network's wallets, issuer and regulator.
    #[must_use]
    pub fn settings(mut self, change: impl FnOnce(Settings) -> Settings) -> Self {
        self.settings = change(self.settings);
        self
    }

    /// Makes requests' proofs with the [`Simulator`], in milliseconds. Validators verify them as
    /// they do real proofs.
    #[must_use]
    pub fn simulated_proofs(self) -> Self {
        self.settings(|settings| settings.prover(Arc::new(Simulator)))
    }

    /// Keeps validators from reading each other's logs until [`Devnet::start_catch_up`].
    #[must_use]
    pub fn without_catch_up(self) -> Self {
        Self {
            without_catch_up: true,
            ..self
        }
    }

    /// Gives the network relation 1's keys as well, as if it had begun on that relation. Wallets
    /// still take the newest relation.
    #[must_use]
    pub fn with_first_relation(self) -> Self {
        Self {
            with_first_relation: true,
            ..self
        }
    }

    /// Starts the network. The first start on a machine spends a few minutes on keys.
    pub async fn start(self) -> Result<Devnet> {
        let Self {
            blueprint,
            settings,
            without_catch_up,
            with_first_relation,
        } = self;
        let settings = settings.with_scheduler(crate::schedule::current());
        let for_setup = settings.clone();
        let found = move || {
            let founded = if with_first_relation {
                dev_keys::found_on_all_relations(&blueprint, &for_setup)
            } else {
                dev_keys::found_with(&blueprint, &blueprint.circuits(), &for_setup)
            }?;
            let folder = tempfile::tempdir()?;
            founded.write(folder.path())?;
            let file = Arc::new(NetworkFile::parse(founded.network.text())?);
            let members = founded
                .validators
                .iter()
                .map(|key| Member::new(file.clone(), key.clone()).map(Arc::new));
            Ok::<_, paxpay_sdk::Error>((
                Arc::new(Members {
                    founding: members.collect::<Result<_>>()?,
                    later: Mutex::default(),
                }),
                folder,
                founded,
            ))
        };
        let (members, folder, founded) = settings.offload(found).await?;
        let settings = settings
            .key_folder(dev_keys::folder())
            .transport(members.clone());
        let network = Network::from_text(founded.network.text(), settings.clone()).await?;
        let backing = match founded.issuer {
            Some(_) => {
                Backing::Issuer(Issuer::open(&network, folder.path().join("issuer.key")).await?)
            }
            None => Backing::Pool(ModelChain::of(network.file())?),
        };
        let regulator = match network.is_regulated() {
            true => Some(Regulator::open(&network, folder.path().join("regulator.key")).await?),
            false => None,
        };
        let devnet = Devnet {
            folder,
            founded,
            members,
            settings,
            network,
            backing,
            regulator,
            names: AtomicUsize::new(0),
            duties: Mutex::default(),
        };
        devnet
            .members()
            .iter()
            .for_each(|member| devnet.give_node(member));
        if !without_catch_up {
            devnet.start_catch_up();
        }
        Ok(devnet)
    }
}

enum Backing {
    Issuer(Issuer),
    Pool(Arc<ModelChain>),
}

/// A throwaway network in this process. Dropping it ends the network, and deletes the wallets that
/// it made.
pub struct Devnet {
    folder: TempDir,
    founded: Founded,
    members: Arc<Members>,
    settings: Settings,
    network: Network,
    backing: Backing,
    regulator: Option<Regulator>,
    names: AtomicUsize,
    duties: Mutex<JoinSet<()>>,
}

impl Devnet {
    /// The passphrase of every wallet that a devnet makes.
    pub const PASSPHRASE: &str = "devnet";

    /// Returns a builder with the default choices.
    pub fn builder() -> DevnetBuilder {
        DevnetBuilder::default()
    }

    /// The network, for [`Wallet::create`] and [`Wallet::restore`].
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The settings that [`Wallet::open_with`] needs to reach this network.
    pub fn settings(&self) -> Settings {
        self.settings.clone()
    }

    /// The transport that reaches the validators, to put a [`Tap`](crate::Tap) on.
    pub fn transport(&self) -> Arc<dyn Transport> {
        self.members.clone()
    }

    /// Every key of the network.
    pub fn secrets(&self) -> &Founded {
        &self.founded
    }

    /// The network's issuer, already opened.
    ///
    /// # Panics
    ///
    /// A [pooled](DevnetBuilder::pooled) network has none.
    #[expect(clippy::panic, reason = "only a mistake in a test leads here")]
    pub fn issuer(&self) -> &Issuer {
        match &self.backing {
            Backing::Issuer(issuer) => issuer,
            Backing::Pool(_) => panic!("a pooled devnet has no issuer"),
        }
    }

    /// The chain of a pooled network.
    pub fn chain(&self) -> Result<&Arc<ModelChain>> {
        match &self.backing {
            Backing::Pool(chain) => Ok(chain),
            Backing::Issuer(_) => {
                Err(ErrorKind::InvalidInput.because("this network has an issuer, and no pool"))
            }
        }
    }

    /// The pool of a pooled network. Make its calls with [`ModelChain::send`], since that chain takes no transactions.
    pub fn pool(&self) -> Result<Pool> {
        Pool::on_node(&self.network, self.chain()?.clone())
    }

    fn give_node(&self, member: &Member) {
        member.show_chain(self.chain().ok().map(|chain| chain.clone() as _));
    }

    /// The network's regulator, already opened. This fails on a plain network, which has none.
    pub fn regulator(&self) -> Result<&Regulator> {
        self.regulator.as_ref().ok_or_else(|| {
            ErrorKind::InvalidInput.because("this is a plain network, which has no regulator")
        })
    }

    /// The validators that the network was founded with.
    pub fn members(&self) -> &[Arc<Member>] {
        &self.members.founding
    }

    /// The temporary folder that holds the network file and the keys.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// A path that nothing has used, for a wallet or a file.
    pub fn new_path(&self) -> PathBuf {
        self.folder().join(self.new_name())
    }

    fn new_name(&self) -> String {
        format!("devnet-{}", self.names.fetch_add(1, Ordering::Relaxed))
    }

    /// Lets every validator follow the others' logs, from where it last stopped.
    pub fn start_catch_up(&self) {
        self.start_duties(true);
    }

    /// Starts every validator's background work: archiving and sealing its log, inheriting from a
    /// former committee and, with `catch_up`, following its peers' logs.
    pub fn start_duties(&self, catch_up: bool) {
        let timing = CatchUpTiming {
            poll: Duration::from_millis(100),
            ..CatchUpTiming::default()
        };
        let diligence = if catch_up {
            Diligence::Full
        } else {
            Diligence::Alone
        };
        let mut tasks = JoinSet::new();
        for member in self.all_members() {
            let wire = self.members.clone();
            tasks.spawn(async move { drop(member.do_duties(&*wire, timing, diligence).await) });
        }
        *self.duties.lock() = tasks;
    }

    /// The validators of every era, in the order of their seats.
    pub fn all_members(&self) -> Vec<Arc<Member>> {
        self.members.all()
    }

    /// Makes the `size` validators of the era after the latest, and returns their agreed network
    /// file. Nobody else is told of that file, and the new validators do nothing until
    /// [`Devnet::start_duties`].
    pub fn appoint(&self, size: usize) -> Result<Arc<NetworkFile>> {
        let members = self.all_members();
        let latest = members[members.len() - 1].server().network().clone();
        let present = &members[latest.era().seats().start.into()..];
        let keys: Vec<_> = present.iter().map(|member| member.key().clone()).collect();
        let (file, keys) = next_committee(&latest, &keys, size)?;
        let file = Arc::new(file);
        for key in keys {
            let member = Arc::new(Member::new(file.clone(), key)?);
            self.give_node(&member);
            self.members.later.lock().push(member);
        }
        Ok(file)
    }

    /// A new, empty wallet, registered in tier 0 if the network is regulated.
    pub async fn wallet(&self) -> Result<Wallet> {
        let (wallet, _) = Wallet::create(self.new_path(), &self.network, Self::PASSPHRASE).await?;
        if let Some(regulator) = &self.regulator {
            let account = regulator.attest(&Admission::new(wallet.address(), self.new_name()))?;
            expect_confirmed(wallet.register(&account.attestation).await?.status)?;
        }
        Ok(wallet)
    }

    /// Mints or deposits one coin for a wallet, and has it sync.
    pub async fn fund(&self, wallet: &Wallet, amount: Amount) -> Result<()> {
        match &self.backing {
            Backing::Issuer(issuer) => expect_confirmed(
                issuer
                    .mint(wallet.address(), amount, &self.new_name())
                    .await?
                    .status,
            )?,
            Backing::Pool(chain) => {
                let deposit = wallet.deposit(amount, ChainAddress([0xde; 20])).await?;
                deposit
                    .calls
                    .iter()
                    .try_for_each(|call| chain.send(deposit.depositor, call))?;
                chain.finalize();
                wallet.wait_for_deposit(deposit.id, None).await?;
            }
        }
        wallet.sync().await.map(drop)
    }

    /// A new wallet that holds `amount`.
    pub async fn funded_wallet(&self, amount: Amount) -> Result<Wallet> {
        let wallet = self.wallet().await?;
        self.fund(&wallet, amount).await.map(|()| wallet)
    }
}

fn expect_confirmed(status: Status) -> Result<()> {
    (status == Status::Confirmed)
        .then_some(())
        .ok_or_else(|| ErrorKind::Unavailable.because("the devnet has no quorum"))
}
