//! A connection to a committee.

mod answers;
mod calls;
mod health;
mod policy;
mod proofs;
mod proving_keys;
mod settings;
mod submit;
mod updates;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use paxpay_protocol::address::Payee;

use paxpay_protocol::network::{Network as CheckedFile, NetworkTag, Versions};

use paxpay_rpc::{GrpcClient, ValidatorApi};
use paxpay_snark::Verifier;

use crate::error::invalid;
use crate::files::folder_of;
use crate::text::read_text;
use crate::{Address, Amount, Error, Id, Result};
pub(crate) use answers::{Answers, Signatures};
pub use calls::Fault;
pub(crate) use calls::{Calls, Outcomes, refusals};
pub use health::{Health, MemberHealth};
pub(crate) use policy::{Found, PolicySurvey};
pub use settings::{Progress, Prover, Settings, Stage, Transport};

type Connections = Arc<[Arc<dyn ValidatorApi>]>;

fn connect(file: &CheckedFile, settings: &Settings) -> Result<Connections> {
    let proxy = settings.checked_proxy()?;
    let connect = |validator| match &settings.transport {
        Some(transport) => transport.connect(validator),
        None => Ok::<_, Error>(Arc::new(GrpcClient::new(file, validator, proxy)?) as _),
    };
    (0..file.size()).map(connect).collect()
}

struct Inner {
    versions: Versions<(CheckedFile, Connections)>,
    settings: Settings,
    verifiers: Mutex<HashMap<(String, u32), Arc<Verifier>>>,
}

/// A network file, and the means to reach its validators. Cloning is cheap, and nothing is
/// contacted until it is needed.
#[derive(Clone)]
pub struct Network(Arc<Inner>, Option<Connections>);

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
        let path = path.as_ref();
        let beside = std::path::absolute(folder_of(path))
            .unwrap_or_default()
            .join("keys");
        Self::from_text(&read_text(path)?, settings.key_folder(beside))
            .await
            .map_err(|error| error.at(path.display()))
    }

    /// Takes the text of a network file.
    pub async fn from_text(text: &str, settings: Settings) -> Result<Self> {
        let file = CheckedFile::parse(text)?;
        let validators = connect(&file, &settings)?;
        Ok(Self(
            Arc::new(Inner {
                versions: Versions::new((file, validators)),
                settings,
                verifiers: Mutex::default(),
            }),
            None,
        ))
    }

    /// The network for one transfer, scan or download. Through a proxy it has connections and
    /// credentials of its own, so that validators cannot link it to any other.
    pub(crate) fn isolated(&self) -> Result<Self> {
        let own = self
            .settings()
            .proxy
            .as_ref()
            .map(|_| connect(self.file(), self.settings()));
        Ok(Self(self.0.clone(), own.transpose()?))
    }

    fn connections(&self) -> &Connections {
        self.1.as_ref().unwrap_or(&self.0.versions.latest().1)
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

    /// The latest network file that it has seen, checked.
    pub fn file(&self) -> &CheckedFile {
        &self.0.versions.latest().0
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub(crate) fn amount(&self, minor_units: impl Into<u128>) -> Amount {
        Amount::from_minor_units(minor_units, self.decimals())
    }

    /// An amount with its asset, for messages.
    pub(crate) fn money(&self, minor_units: impl Into<u128>) -> String {
        format!("{} {}", self.amount(minor_units), self.asset())
    }

    pub(crate) fn positive_units(&self, amount: Amount) -> Result<u64> {
        Some(amount.to_minor_units(self.decimals())?)
            .filter(|units| *units > 0)
            .ok_or_else(|| invalid("the amount is zero"))
    }

    pub(crate) fn address_of(&self, payee: Payee) -> Address {
        Address::new(NetworkTag::of(self.id()), payee)
    }

    pub(crate) fn expect_regulated(&self) -> Result<()> {
        self.is_regulated()
            .then_some(())
            .ok_or_else(|| invalid("this is a plain network, which has no regulation"))
    }
}
