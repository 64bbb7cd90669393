//! [`Network`], the entry point of this crate. It holds the committee, the currency, the prover and
//! the verifiers, and passes each call on to one of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use paxpay_protocol::{
    Address, CheckedNetwork, CircuitKeys, Id, NetworkFile, NetworkTag, Payee, ProofBytes, Witness,
};
use paxpay_snark::head_start::HeadStart;

use crate::ErrorKind;
use crate::amount::Currency;
use crate::committee::{Committee, Fault, HandoverProgress, Health};
use crate::error::{Result, require};
use crate::files::folder_of;
use crate::helper::check_choice;
use crate::proofs::{LocalProver, Verifiers, expect_no_leak};
use crate::settings::Settings;
use crate::text::{read_armored, read_text};

struct Parts {
    committee: Committee,
    currency: Currency,
    prover: LocalProver,
    verifiers: Arc<Verifiers>,
}

/// A network file, and the means to reach its validators. Cloning is cheap, and nothing is
/// contacted until it is needed.
#[derive(Clone)]
pub struct Network(Arc<Parts>);

impl std::fmt::Debug for Network {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Network").field(self.id()).finish()
    }
}

impl Network {
    /// Reads a network file, with the default [`Settings`].
    pub async fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, Settings::default()).await
    }

    /// Reads a network file. Proving keys are also looked for in the folder `keys` beside it.
    pub async fn open_with(path: impl AsRef<Path>, settings: Settings) -> Result<Self> {
        Self::read(path.as_ref(), CheckedNetwork::new, settings)
    }

    /// Takes the text of a network file.
    pub async fn from_text(text: &str, settings: Settings) -> Result<Self> {
        Self::from_checked(CheckedNetwork::parse(text)?, settings)
    }

    fn read(
        path: &Path,
        check: fn(NetworkFile) -> Result<CheckedNetwork, paxpay_protocol::Error>,
        settings: Settings,
    ) -> Result<Self> {
        let beside = std::path::absolute(folder_of(path))
            .unwrap_or_default()
            .join("keys");
        let text = read_text(path)?;
        let open = || {
            let file = check(NetworkFile::parse(&text)?)?;
            Self::from_checked(file, settings.key_folder(beside))
        };
        open().map_err(|error| error.at(path.display()))
    }

    /// Takes a file that has been checked. Must be called inside a tokio runtime.
    pub fn from_checked(file: CheckedNetwork, settings: Settings) -> Result<Self> {
        check_choice(&settings.helpers)?;
        let committee = Committee::new(file, settings)?;
        let verifiers = Arc::<Verifiers>::default();
        Ok(Self(Arc::new(Parts {
            currency: Currency::of(committee.file().genesis()),
            prover: LocalProver::new(committee.clone(), verifiers.clone()),
            verifiers,
            committee,
        })))
    }

    /// The hash of the network's genesis.
    pub fn id(&self) -> &Id {
        self.file().id()
    }

    /// The asset's code, such as `EUR`.
    pub fn asset(&self) -> &str {
        &self.file().genesis().asset
    }

    /// How many decimals amounts have.
    pub fn decimals(&self) -> u8 {
        self.file().genesis().decimals
    }

    /// Whether wallets must register, and limits and sanctions apply.
    pub fn is_regulated(&self) -> bool {
        self.file().is_regulated()
    }

    /// The latest network file that has been seen, already checked.
    pub fn file(&self) -> &CheckedNetwork {
        self.committee().file()
    }

    /// The version of the latest network file that has been seen.
    pub fn version(&self) -> u64 {
        self.committee().version()
    }

    /// Moves on to a later version of this network's file; an earlier one changes nothing. Any
    /// call to the validators does this by itself. Must be called inside a tokio runtime.
    pub fn update(&self, text: &str) -> Result<()> {
        self.committee().update(text)
    }

    /// Asks a quorum of validators for a later network file.
    pub async fn fetch_update(&self) -> Result<()> {
        self.committee().survey_policy().await.map(drop)
    }

    /// Hands a later file, signed by a quorum, to the validators at their old endpoints, and moves
    /// on to it. Returns the validators that did not take it, which will get it from their peers.
    pub async fn publish_update(&self, text: &str) -> Result<Vec<Fault>> {
        let faults = self.in_the_open()?.committee().publish_update(text).await?;
        self.update(text).map(|()| faults)
    }

    /// Orders the validator whose key file this is to stop reading the former committee's logs.
    /// Returns its number, counted from 1, and its progress.
    ///
    /// Without `force`, the validator refuses while a log that it has not taken could settle an
    /// inherited request.
    pub async fn close_handover(
        &self,
        key_file: impl AsRef<Path>,
        force: bool,
    ) -> Result<(usize, HandoverProgress)> {
        let key = read_armored(key_file.as_ref(), self.id())?;
        let network = self.in_the_open()?;
        network.committee().fetch_agreement().await;
        let (seat, progress) = network.committee().close_handover(&key, force).await?;
        Ok((usize::from(seat) + 1, progress))
    }

    /// The committee's health. This asks every validator, and waits up to a quarter of the timeout
    /// for each answer.
    pub async fn health(&self) -> Health {
        self.committee().fetch_agreement().await;
        self.committee().health().await
    }
}

/// The parts behind a network. Wallets and authorities are built on these calls, and an application
/// seldom needs them.
impl Network {
    /// Like [`Network::open_with`], but also reads a file whose latest committee is only proposed.
    /// Anyone can make such a file, so it serves only that committee's operators, to ask how their
    /// validators are and to close their handover. Those two calls move on to the agreed file once
    /// a validator has it.
    pub async fn open_as_operator(path: impl AsRef<Path>, settings: Settings) -> Result<Self> {
        Self::read(
            path.as_ref(),
            CheckedNetwork::proposed,
            settings.in_the_open(),
        )
    }

    /// This network, for a party that need not hide its IP address, such as an issuer or an
    /// operator. It connects directly, unless a proxy was chosen.
    pub fn in_the_open(&self) -> Result<Self> {
        let settings = self.settings();
        if settings.chosen_proxy().is_some() || !settings.uses_proxy_for(self.file())? {
            return Ok(self.clone());
        }
        Self::from_checked(
            CheckedNetwork::proposed(self.file().unchecked().clone())?,
            settings.clone().in_the_open(),
        )
    }

    /// Fails, before anything is contacted, if a validator or a helper needs Tor and that does not
    /// run.
    pub async fn expect_route(&self) -> Result<()> {
        let settings = self.settings();
        let validators = self
            .file()
            .config()
            .endpoints
            .iter()
            .filter(|_| settings.transport.is_none());
        let helpers = settings.helpers.iter().map(|helper| &helper.endpoint);
        let endpoints: Vec<_> = validators.chain(helpers).map(String::as_str).collect();
        settings.route()?.expect_open(&endpoints).await
    }

    /// A checked copy of a proving key on this machine. It is fetched from the validators if need
    /// be.
    pub async fn proving_key_file(&self, keys: &CircuitKeys) -> Result<PathBuf> {
        self.prover().key_file(keys).await
    }

    /// The committee, which reaches the validators and knows what makes a quorum.
    pub fn committee(&self) -> &Committee {
        &self.0.committee
    }

    /// The asset, which converts and formats amounts.
    pub fn currency(&self) -> &Currency {
        &self.0.currency
    }

    /// The prover that makes proofs in this process, or with helpers.
    pub fn prover(&self) -> &LocalProver {
        &self.0.prover
    }

    /// The verifying keys, which check proofs.
    pub fn verifiers(&self) -> &Verifiers {
        &self.0.verifiers
    }

    /// The settings that the network was opened with.
    pub fn settings(&self) -> &Settings {
        self.committee().settings()
    }

    /// The address that these keys have on this network.
    pub fn address_of(&self, payee: Payee) -> Address {
        Address::new(NetworkTag::of(self.id()), payee)
    }

    /// Refuses a plain network.
    pub fn expect_regulated(&self) -> Result<()> {
        require(
            self.is_regulated(),
            "this is a plain network, which has no regulation",
        )
    }

    /// Proves a request, and verifies the proof. Returns it with the version of the keys that made
    /// it.
    pub async fn prove(&self, witness: Witness) -> Result<(ProofBytes, u32)> {
        self.prove_from(witness, None).await
    }

    /// Does part of a proof's work in advance, which shortens the proof of a witness that resembles
    /// `guess`. Returns `None` if proofs are made by helpers or a custom prover.
    pub async fn head_start(&self, guess: Witness) -> Result<Option<Arc<HeadStart>>> {
        let (statement, settings) = (&guess.statement, self.settings());
        if settings.prover.is_some() || !settings.helpers.is_empty() {
            return Ok(None);
        }
        let keys = self
            .file()
            .current_keys(statement.relation, statement.circuit().name())?;
        Ok(Some(Arc::new(self.prover().head_start(keys, guess).await?)))
    }

    /// Like [`Network::prove`], with what [`Network::head_start`] gave.
    pub async fn prove_from(
        &self,
        witness: Witness,
        head_start: Option<Arc<HeadStart>>,
    ) -> Result<(ProofBytes, u32)> {
        let (statement, settings) = (&witness.statement, self.settings());
        let name = statement.circuit().name();
        let keys = self.file().current_keys(statement.relation, name)?.clone();
        let inputs = self
            .file()
            .relation(statement.relation)?
            .public_inputs(statement);
        let proof = match &settings.prover {
            None => {
                let job = self.prover().job_for(witness);
                self.prover().prove(job, &keys, head_start).await?
            }
            Some(prover) => {
                let proof = prover.prove(self, witness).await?;
                // The local prover makes this check itself.
                settings
                    .offload(move || expect_no_leak(&proof, name))
                    .await?;
                proof
            }
        };
        // A prover with a wrong key fails silently, so the proof is verified before it is used.
        let (network, version) = (self.clone(), keys.version);
        let verify = move || network.verifiers().verify(&keys, &proof, &inputs);
        if !settings.offload(verify).await? {
            let cause = "the network file's proving and verifying keys do not match";
            return Err(ErrorKind::ProvingKey.because(cause));
        }
        Ok((proof, version))
    }
}
