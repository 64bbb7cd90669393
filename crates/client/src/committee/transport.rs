//! The connections to the validators: gRPC, perhaps through a proxy, or a custom transport.

use std::sync::Arc;

use paxpay_protocol::{CheckedNetwork, Era};
use paxpay_rpc::{GrpcClient, Link};

use crate::error::Result;
use crate::settings::Settings;

/// The way to each member of one committee. None is connected until its first call.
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

/// The way to the file's latest committee.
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
