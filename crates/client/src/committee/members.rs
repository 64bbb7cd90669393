//! The [`Committee`]: who the validators are by the latest network file, and the connection to
//! each. A connection is gRPC, perhaps through a proxy, or a custom transport.
//!
//! A validator's *seat* is its number, counted from 0 through all the committees that the network
//! has had. Its *place* is its index within its own committee.

use std::sync::Arc;

use paxpay_protocol::{CheckedNetwork, Era, Versions};
use paxpay_rpc::{CallError, GrpcClient, Link};

use crate::error::Result;
use crate::settings::Settings;

struct Shared {
    versions: Versions<(CheckedNetwork, Links)>,
    settings: Settings,
}

/// The validators of one network. Clones share the network file, and follow its updates together.
#[derive(Clone)]
pub struct Committee {
    shared: Arc<Shared>,
    /// Connections of this handle's own, used instead of the shared ones. See
    /// [`Committee::isolated`].
    own_links: Option<Links>,
}

impl Committee {
    pub(crate) fn new(file: CheckedNetwork, mut settings: Settings) -> Result<Self> {
        settings.is_slow = settings.uses_proxy_for(&file)?;
        let links = connect(&file, &settings)?;
        let versions = Versions::new((file, links));
        Ok(Self {
            shared: Arc::new(Shared { versions, settings }),
            own_links: None,
        })
    }

    /// A handle for one job, such as a transfer, a scan or a download. Through a proxy it has
    /// connections and credentials of its own, so that validators cannot link that job to any
    /// other.
    pub fn isolated(&self) -> Result<Self> {
        let uses_proxy = self.settings().uses_proxy_for(self.file())?;
        let own_links = uses_proxy
            .then(|| connect(self.file(), self.settings()))
            .transpose()?;
        Ok(Self {
            shared: self.shared.clone(),
            own_links,
        })
    }

    /// The latest network file that has been seen.
    pub fn file(&self) -> &CheckedNetwork {
        &self.shared.versions.latest().0
    }

    /// The version of the latest network file that has been seen.
    pub fn version(&self) -> u64 {
        self.file().config().version
    }

    /// Moves on to a later network file; an earlier one changes nothing.
    pub fn update(&self, text: &str) -> Result<()> {
        if let Some(file) = self.file().successor(text)? {
            let links = connect(&file, self.settings())?;
            self.shared
                .versions
                .advance((file, links), |(file, _)| file.rank());
        }
        Ok(())
    }

    /// How the validators are reached, and how long they are waited for.
    pub fn settings(&self) -> &Settings {
        &self.shared.settings
    }

    fn links(&self) -> &Links {
        self.own_links
            .as_ref()
            .unwrap_or(&self.shared.versions.latest().1)
    }

    /// Each member of the latest committee, with its seat.
    pub fn validators(&self) -> impl Iterator<Item = (u16, &dyn Link)> {
        self.links().all()
    }

    /// The link to the validator with this seat. A former committee's member is found too, since a
    /// job that is under way may still ask for one.
    pub fn validator(&self, seat: u16) -> Result<&dyn Link, CallError> {
        let former = || {
            self.shared
                .versions
                .all()
                .filter_map(|(_, links)| links.get(seat))
                .last()
        };
        let unknown = || CallError::Unavailable("it is no member of the committee".into());
        self.links().get(seat).or_else(former).ok_or_else(unknown)
    }

    /// The latest era that has been seen.
    pub fn era(&self) -> Era {
        self.file().era()
    }

    /// Whether the validator with this seat has handed over.
    pub fn is_former(&self, seat: u16) -> bool {
        seat < self.era().seats().start
    }

    /// Runs a job, and runs it again if the committee has changed meanwhile. Whatever the former
    /// committee has said is then of no more use.
    pub async fn in_latest_era<T, F: Future<Output = T>>(&self, job: impl Fn() -> F) -> T {
        loop {
            let era = self.era();
            let outcome = job().await;
            if self.era() == era {
                return outcome;
            }
        }
    }

    /// How many validators may be faulty.
    pub fn tolerance(&self) -> usize {
        self.era().tolerance()
    }
}

/// The links to the members of one committee. None is connected until its first call.
#[derive(Clone)]
pub(super) struct Links {
    era: Era,
    by_place: Arc<[Arc<dyn Link>]>,
}

impl Links {
    /// Each member, with its seat.
    pub(super) fn all(&self) -> impl Iterator<Item = (u16, &dyn Link)> {
        self.era
            .seats()
            .zip(self.by_place.iter().map(|link| &**link))
    }

    pub(super) fn get(&self, seat: u16) -> Option<&dyn Link> {
        Some(&*self.by_place[self.era.place_of(seat)?])
    }
}

/// Makes the links to the members of the file's latest committee.
pub(super) fn connect(file: &CheckedNetwork, settings: &Settings) -> Result<Links> {
    let route = settings.route()?;
    let link_to = |seat: u16| -> Result<Arc<dyn Link>> {
        let proxy = route.proxy_for(file.route(seat).map_or("", |(endpoint, _)| endpoint));
        let validator = usize::from(seat);
        match &settings.transport {
            Some(transport) => transport.connect(validator),
            None => Ok(Arc::new(GrpcClient::new(file, validator, proxy)?)),
        }
    };
    let era = file.era();
    let by_place = era.seats().map(link_to).collect::<Result<_>>()?;
    Ok(Links { era, by_place })
}
