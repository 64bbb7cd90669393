//! The [`Validator`] itself: opening it on a store, and keeping its network file and the verifying
//! keys in that file up to date.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use paxpay_blindsig::SecretKey;
use paxpay_protocol::{
    CheckedNetwork, Completeness, Era, Error, PlacedList, Request, Signer, ValidatorKey, Versions,
};
use paxpay_snark::{Verifier, VerifyingKey};

use crate::errors::{Failure, OpenError, StoreState};
use crate::ledger;
use crate::ledger::{Identity, Ledger};
use crate::pool::Pooled;
use crate::segments::Segments;
use crate::store::{SharedLeases, Store, StoreError};
use crate::tenure::Handover;
use crate::watched::Watched;

/// One member of the committee.
pub struct Validator {
    pub(crate) versions: Versions<Verifiers>,
    pub(crate) identity: Identity,
    /// The era of this validator's own committee, which need not be the latest.
    pub(crate) era: Era,
    pub(crate) share: SecretKey,
    pub(crate) signer: Signer,
    pub(crate) pool: Option<Pooled>,
    pub(crate) store: Arc<Watched>,
    /// The archive, and how many of the latest log entries stay in the store.
    pub(crate) archive: Option<(Segments, u64)>,
    /// Gives the time in Unix seconds. It stamps the log and numbers recoveries, but never decides
    /// whether a request is accepted.
    pub(crate) clock: Arc<dyn Fn() -> u64 + Send + Sync>,
    /// Held while a policy is checked and stored. Several peers often bring the same one at once,
    /// and only the first should have its tree built.
    pub(crate) taking_policy: Mutex<()>,
    /// The placed list that was last read or stored. Its hash tells whether it is still current.
    pub(crate) placed_list: Mutex<Option<PlacedList>>,
    /// While this is set, the validator signs nothing new. It is set from a start until enough
    /// peers have found no rollback, and again if a rollback is found.
    pub(crate) awaits_peers: AtomicBool,
}

fn system_clock() -> u64 {
    let elapsed = std::time::UNIX_EPOCH.elapsed();
    elapsed.map_or(0, |elapsed| elapsed.as_secs())
}

/// The seat and the era of the validator with this key.
pub(crate) fn membership(
    network: &CheckedNetwork,
    key: &ValidatorKey,
) -> Result<(u16, Era), OpenError> {
    let seat = network.seat_of(key)?.ok_or(OpenError::NotAMember)?;
    let era = network.era_of(seat).ok_or(OpenError::NotAMember)?;
    // Opening with a later committee's file seals a present member for good, so a file that is only
    // proposed is refused.
    if era != network.era() && !network.is_agreed() {
        return Err(OpenError::OnlyProposed);
    }
    Ok((seat, era))
}

/// Refuses a next committee's file that brings a retired circuit back. That file may have been made
/// from an earlier version, and keys that were retired since then may have leaked.
fn expect_still_retired(present: &CheckedNetwork, next: &CheckedNetwork) -> Result<(), Error> {
    let mut retired = present.config().circuits.iter().filter(|keys| keys.retired);
    Error::unless(
        retired.all(|keys| next.config().circuits.contains(keys)),
        "network file",
        "it brings a retired circuit back; the next committee must sign again, from the latest file",
    )
}

/// Initialises an empty store for the validator with this key, and returns whether it was empty.
/// Any other store is left as it is.
pub(crate) fn claim_store(
    network: &CheckedNetwork,
    key: &ValidatorKey,
    store: &dyn Store,
    incarnation: u64,
    standing: StoreState,
) -> Result<bool, OpenError> {
    let (index, era) = membership(network, key)?;
    let identity = Identity {
        network: *network.id(),
        index,
        incarnation,
    };
    Ok(ledger::update(store, |ledger| {
        let was_empty = ledger.initialise(Some(&identity), standing)?;
        if was_empty {
            ledger.set_completeness(Completeness::Filling);
            if let Some(former) = network.era_before(era) {
                ledger.set_handover(&Handover::from(former));
            }
        }
        Ok(was_empty)
    })?)
}

impl Validator {
    /// Marks an empty store as that of a validator which has signed nothing yet.
    pub fn initialise(
        network: &CheckedNetwork,
        key: &ValidatorKey,
        store: &dyn Store,
        incarnation: u64,
    ) -> Result<(), OpenError> {
        if claim_store(network, key, store, incarnation, StoreState::Signing)? {
            Ok(())
        } else {
            Err(OpenError::AlreadyInitialised)
        }
    }

    /// Starts from an initialised store.
    pub fn open(
        network: Arc<CheckedNetwork>,
        key: &ValidatorKey,
        store: Arc<dyn Store>,
    ) -> Result<Self, OpenError> {
        Self::open_in(network, key, store, &[StoreState::Signing])
    }

    pub(crate) fn open_in(
        network: Arc<CheckedNetwork>,
        key: &ValidatorKey,
        store: Arc<dyn Store>,
        allowed: &[StoreState],
    ) -> Result<Self, OpenError> {
        let identity = Ledger::over(&*store).identity()?;
        let (seat, era) = membership(&network, key)?;
        if (identity.network, identity.index) != (*network.id(), seat) {
            return Err(OpenError::ForeignStore);
        }
        let standing = StoreState::of(&*store)?;
        if !allowed.contains(&standing) {
            return Err(OpenError::NotSigning(standing));
        }
        let pool = Pooled::of(&network, key)?;
        let versions = Versions::new(Verifiers::new(network));
        let store = Arc::new(Watched::new(store));
        let validator = Self {
            versions,
            identity,
            era,
            archive: None,
            share: key.share()?,
            signer: key.signer(),
            pool,
            store,
            clock: Arc::new(system_clock),
            taking_policy: Mutex::new(()),
            placed_list: Mutex::default(),
            awaits_peers: AtomicBool::new(false),
        };
        validator
            .reload_network()
            .map_err(|failure| StoreError(failure.to_string()))?;
        // The operator may have installed the next committee's file by hand, which must seal the
        // store too.
        if validator.is_succeeded() && !validator.ledger().is_sealed()? {
            validator.store_network(validator.network())?;
        }
        Ok(validator)
    }

    /// Stamps the log by another clock than the system's, in Unix seconds.
    #[must_use]
    pub fn with_clock(self, clock: impl Fn() -> u64 + Send + Sync + 'static) -> Self {
        let clock = Arc::new(clock);
        Self { clock, ..self }
    }

    /// Where the validator's replicas keep their reservations, if its store is one that replicas
    /// share.
    pub fn shared_leases(&self) -> Option<&dyn SharedLeases> {
        self.store.store.shared_leases()
    }

    /// The validator's seat: its number, counted from 0 through all the committees that the network
    /// has had.
    pub fn index(&self) -> u16 {
        self.identity.index
    }

    /// The era of the validator's own committee.
    pub fn era(&self) -> Era {
        self.era
    }

    /// The era of the committee before the validator's own, or `None` for a founding member.
    pub fn former_era(&self) -> Option<Era> {
        self.network().era_before(self.era)
    }

    pub(crate) fn ledger(&self) -> Ledger<'_> {
        Ledger::over(&*self.store)
    }

    /// The latest version of the network file that the validator holds.
    pub fn network(&self) -> &Arc<CheckedNetwork> {
        self.versions.latest().network()
    }

    /// Stores a network file. If the file is a later committee's, the same write seals this
    /// validator, so that it accepts nothing afterwards.
    fn store_network(&self, network: &CheckedNetwork) -> Result<(), StoreError> {
        ledger::update(&*self.store, |ledger| {
            if network.era() != self.era {
                ledger.set_sealed();
                ledger.raise_format()?;
            }
            ledger.advance_network(network.config().version, network.text())
        })
    }

    /// Moves on to a later network file, for good. An earlier file is ignored without an error. If
    /// the file names a later committee, this validator accepts nothing more.
    pub fn accept_network(&self, text: &str) -> Result<(), Failure> {
        let Some(later) = self.network().successor(text)? else {
            return Ok(());
        };
        if !self.is_succeeded() && later.era() != self.era {
            expect_still_retired(self.network(), &later)?;
        }
        self.store_network(&later)?;
        let rank_of = |verifiers: &Verifiers| verifiers.network().rank();
        self.versions
            .advance(Verifiers::new(Arc::new(later)), rank_of);
        Ok(())
    }

    /// Takes a later network file that an earlier run, or another replica, has stored.
    pub fn reload_network(&self) -> Result<(), Failure> {
        // Only agreed files are stored, and any of those is later than a proposed one.
        let network = self.network();
        let known = network.is_agreed().then_some(network.config().version);
        match self.ledger().network_after(known)? {
            Some(text) => self.accept_network(&text),
            None => Ok(()),
        }
    }
}

/// The verifying keys of one version of the network file. Preparing a key takes time, so each is
/// prepared when a request first needs it.
pub(crate) struct Verifiers {
    network: Arc<CheckedNetwork>,
    /// In the order in which the network file lists its circuits.
    prepared: Vec<OnceLock<Result<Verifier, paxpay_snark::Error>>>,
}

impl Verifiers {
    pub(crate) fn new(network: Arc<CheckedNetwork>) -> Self {
        let circuits = &network.config().circuits;
        let prepared = circuits.iter().map(|_| OnceLock::new()).collect();
        Self { network, prepared }
    }

    pub(crate) fn network(&self) -> &Arc<CheckedNetwork> {
        &self.network
    }

    /// The verifier of the request's relation, circuit and version of keys.
    pub(crate) fn of(&self, request: &Request) -> Result<&Verifier, Error> {
        let keys = self.network.keys_of(request)?;
        let circuits = self.network.config().circuits.iter();
        let place = circuits
            .take_while(|other| !std::ptr::eq(*other, keys))
            .count();
        let prepare = || Verifier::new(&VerifyingKey::from_bytes(&keys.verifying_key)?);
        let verifier = self.prepared[place].get_or_init(prepare);
        verifier
            .as_ref()
            .map_err(|cause| Error::invalid("network file", cause))
    }
}
