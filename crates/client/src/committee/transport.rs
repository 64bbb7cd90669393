//! The connections to the validators: gRPC, perhaps through a proxy, or a custom transport.

use std::sync::Arc;

use paxpay_protocol::live::CheckedNetwork;
use paxpay_rpc::GrpcClient;
use paxpay_rpc::live::Link;

use crate::compat;
use crate::error::Result;
use crate::settings::Settings;

/// By validator. None is connected until its first call.
pub(super) type Links = Arc<[Arc<dyn Link>]>;

pub(super) fn connect(file: &CheckedNetwork, settings: &Settings) -> Result<Links> {
    let proxy = settings.checked_proxy()?;
    let link_to = |validator| -> Result<Arc<dyn Link>> {
        match &settings.transport {
            Some(transport) => compat::connect(&**transport, validator),
            None => Ok(Arc::new(GrpcClient::new(file, validator, proxy)?)),
        }
    };
    (0..file.size()).map(link_to).collect()
}
