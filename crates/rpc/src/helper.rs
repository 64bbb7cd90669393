//! The messages of `paxpay.helper.v1`, and a wallet's call to a helper.

use std::time::Duration;

use paxpay_protocol::Bytes;
use tonic::Status;

use crate::call_error::plain_text;
use crate::route::channel_with_timeout;

#[allow(missing_docs, clippy::all)]
mod generated {
    tonic::include_proto!("paxpay.helper.v1");
}

pub use generated::*;

impl std::fmt::Debug for SumRequest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("SumRequest(..)")
    }
}

/// How long a call may take, from the upload through the helper's queue to its answer.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(180);
const MAX_REPLY_BYTES: usize = 4 << 10;

/// Describes a failure by its innermost cause, which is where a refused connection or a wrong TLS
/// pin shows.
fn describe(status: &Status) -> String {
    let causes = std::iter::successors(std::error::Error::source(status), |cause| cause.source());
    plain_text(
        &causes
            .last()
            .map_or_else(|| status.message().into(), ToString::to_string),
    )
}

/// Asks one helper, over a connection and with proxy credentials that serve this call alone.
pub async fn call(
    endpoint: &str,
    pin: Bytes<32>,
    proxy: Option<&str>,
    request: SumRequest,
) -> Result<SumReply, String> {
    let channel = channel_with_timeout(endpoint, &[pin], proxy, CALL_TIMEOUT)
        .map_err(|cause| cause.to_string())?;
    let mut client =
        helper_client::HelperClient::new(channel).max_decoding_message_size(MAX_REPLY_BYTES);
    // The channel's own timeout ends with the reply's headers, and its body could stall for ever.
    match tokio::time::timeout(CALL_TIMEOUT, client.sum(request)).await {
        Ok(reply) => Ok(reply.map_err(|status| describe(&status))?.into_inner()),
        Err(_) => Err("it timed out".into()),
    }
}
