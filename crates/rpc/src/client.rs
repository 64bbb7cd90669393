//! A validator across the network.

use async_trait::async_trait;
use paxpay_protocol::live::{Answer, CheckedNetwork, Cursor, LogPage, Policy, Submission};
use paxpay_protocol::{Bytes, Error, Id};
use tonic::Response;

use crate::call_error::CallError;
use crate::compat::Line;
use crate::link::{Link, SelfReport};
use crate::messages as v2;
use crate::route::channel;

/// A gRPC client. It connects on first use, and again whenever a connection is lost. It speaks
/// `paxpay.v2`, and falls back to `paxpay.v1` with a validator that lacks it.
pub struct GrpcClient {
    network: Vec<u8>,
    /// Payments have a connection of their own, since a scan's cursors identify a wallet.
    payments: Line,
    reading: Line,
}

fn checked<M, T: TryFrom<M, Error = Error>>(reply: Response<M>) -> Result<T, CallError> {
    reply.into_inner().try_into().map_err(CallError::bad_answer)
}

impl GrpcClient {
    /// A client of the validator at this place in the committee. See [`GrpcClient::at`].
    pub fn new(
        network: &CheckedNetwork,
        validator: usize,
        proxy: Option<&str>,
    ) -> Result<Self, Error> {
        let config = network.config();
        match (
            config.endpoints.get(validator),
            config.tls_pins.get(validator),
        ) {
            (Some(endpoint), Some(pins)) => Self::at(endpoint, pins, network.id(), proxy),
            _ => Err(Error::invalid(
                "validator",
                "the committee has no such member",
            )),
        }
    }

    /// A client of `endpoint`, over TLS if there are `pins`, and only through the SOCKS5 `proxy` if
    /// there is one. Both are `host:port`. Must be called inside a tokio runtime.
    pub fn at(
        endpoint: &str,
        pins: &[Bytes<32>],
        network: &Id,
        proxy: Option<&str>,
    ) -> Result<Self, Error> {
        Ok(Self {
            network: network.0.to_vec(),
            payments: Line::new(channel(endpoint, pins, proxy)?),
            reading: Line::new(channel(endpoint, pins, proxy)?),
        })
    }
}

#[async_trait]
#[doc(hidden)]
impl Link for GrpcClient {
    async fn submit(&self, submission: Submission) -> Result<Answer, CallError> {
        let request = v2::SubmitRequest {
            network: self.network.clone(),
            submission: Some(submission.into()),
        };
        checked(self.payments.submit(request).await?)
    }

    async fn read_log(&self, cursor: Cursor) -> Result<LogPage, CallError> {
        let request = v2::ReadLogRequest {
            network: self.network.clone(),
            cursor: Some(cursor.into()),
        };
        checked::<v2::LogPage, _>(self.reading.call("ReadLog", [request]).await?)
    }

    async fn status(&self) -> Result<SelfReport, CallError> {
        let request = v2::GetStatusRequest {
            network: self.network.clone(),
        };
        checked(self.reading.status(request).await?)
    }

    async fn policy_page(&self, page: u32) -> Result<Policy, CallError> {
        let request = v2::GetPolicyRequest {
            network: self.network.clone(),
            page,
        };
        checked::<v2::PolicyPage, _>(self.reading.call("GetPolicy", [request]).await?)
    }

    async fn publish_policy(&self, policy: Policy) -> Result<(), CallError> {
        let message_of = |page: Policy| v2::PublishPolicyRequest {
            network: self.network.clone(),
            page: Some(page.into()),
        };
        let pages: Vec<_> = policy.pages().into_iter().map(message_of).collect();
        let _: Response<v2::PublishPolicyResponse> =
            self.payments.call("PublishPolicy", pages).await?;
        Ok(())
    }

    async fn network_file(&self) -> Result<String, CallError> {
        let request = v2::GetNetworkRequest {
            network: self.network.clone(),
        };
        let reply: Response<v2::NetworkFile> = self.reading.call("GetNetwork", [request]).await?;
        Ok(reply.into_inner().text)
    }

    async fn publish_network(&self, text: String) -> Result<(), CallError> {
        let request = v2::NetworkFile { text };
        let _: Response<v2::PublishNetworkResponse> =
            self.reading.call("PublishNetwork", [request]).await?;
        Ok(())
    }

    async fn key_piece(&self, hash: Bytes<32>, offset: u64) -> Result<Vec<u8>, CallError> {
        let request = v2::GetProvingKeyRequest {
            network: self.network.clone(),
            hash: hash.0.to_vec(),
            offset,
        };
        let reply: Response<v2::ProvingKeyPiece> =
            self.reading.call("GetProvingKey", [request]).await?;
        Ok(reply.into_inner().data)
    }
}
