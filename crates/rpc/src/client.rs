//! The gRPC client, which implements [`Link`] for a validator across the network.

use async_trait::async_trait;
use futures::StreamExt;
use paxpay_protocol::{
    Answer, Bytes, Certificate, CheckedNetwork, Closing, Consents, Cursor, Error, HandoverReport,
    Head, Heads, Id, LogPage, Policy, PolicyDifference, Search, StampedEntry, Submission,
};
use tonic::transport::Channel;
use tonic::{Code, Response, Status};

use crate::call_error::CallError;
use crate::convert::vectors;
use crate::link::{Link, Listings, SelfReport};
use crate::listing::{Content, Depth, Listing};
use crate::reservation::{Advice, Reservation};
use crate::route::channel;
use crate::v2;
use crate::v2::validator_client::ValidatorClient;

/// A client of the gRPC package `paxpay.v2`. It connects on first use, and again whenever a
/// connection is lost.
pub struct GrpcClient {
    network: Vec<u8>,
    /// Payments have a connection of their own. A scan's cursors identify a wallet, so a shared
    /// connection would link its payments to it.
    payments: Channel,
    reading: Channel,
}

/// Turns the status `Unimplemented` into `None`. A committee is upgraded one validator at a time,
/// so peers must bear with one that does not serve heads, certificates and differences yet.
fn if_kept<M>(outcome: Result<Response<M>, Status>) -> Result<Option<Response<M>>, Status> {
    match outcome {
        Err(status) if status.code() == Code::Unimplemented => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Converts a reply to its checked type. A malformed reply counts as a bad answer.
fn checked<M, T: TryFrom<M, Error = Error>>(reply: Response<M>) -> Result<T, CallError> {
    reply.into_inner().try_into().map_err(CallError::bad_answer)
}

impl GrpcClient {
    /// A client of the validator with this number, counted from 0 through all eras. See
    /// [`GrpcClient::at`].
    pub fn new(
        network: &CheckedNetwork,
        validator: usize,
        proxy: Option<&str>,
    ) -> Result<Self, Error> {
        let route = u16::try_from(validator)
            .ok()
            .and_then(|seat| network.route(seat));
        let (endpoint, pins) =
            route.ok_or_else(|| Error::invalid("validator", "the committee has no such member"))?;
        Self::at(endpoint, pins, network.id(), proxy)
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
            payments: channel(endpoint, pins, proxy)?,
            reading: channel(endpoint, pins, proxy)?,
        })
    }

    fn payments(&self) -> ValidatorClient<Channel> {
        ValidatorClient::new(self.payments.clone())
    }

    fn reading(&self) -> ValidatorClient<Channel> {
        ValidatorClient::new(self.reading.clone())
    }

    fn listing_request(&self, position: u64, depth: Depth) -> v2::ListLogRequest {
        v2::ListLogRequest {
            network: self.network.clone(),
            position,
            depth: v2::Depth::from(depth).into(),
        }
    }
}

#[async_trait]
impl Link for GrpcClient {
    async fn submit(&self, submission: Submission) -> Result<Answer, CallError> {
        let (network, submission) = (self.network.clone(), Some(submission.into()));
        let request = v2::SubmitRequest {
            network,
            submission,
        };
        checked(self.payments().submit(request).await?)
    }

    async fn reserve(&self, reservation: Reservation) -> Result<Advice, CallError> {
        let request = v2::ReserveRequest {
            network: self.network.clone(),
            ..reservation.into()
        };
        checked(self.payments().reserve(request).await?)
    }

    async fn status(&self) -> Result<SelfReport, CallError> {
        let network = self.network.clone();
        let request = v2::GetStatusRequest { network };
        checked(self.reading().get_status(request).await?)
    }

    async fn read_log(&self, cursor: Cursor) -> Result<LogPage, CallError> {
        let (network, cursor) = (self.network.clone(), Some(cursor.into()));
        let request = v2::ReadLogRequest { network, cursor };
        checked(self.reading().read_log(request).await?)
    }

    async fn list_log(&self, position: u64, depth: Depth) -> Result<Listing, CallError> {
        let request = self.listing_request(position, depth);
        checked(self.reading().list_log(request).await?)
    }

    async fn log_contents(
        &self,
        position: u64,
        depth: Depth,
        places: Vec<u8>,
    ) -> Result<Vec<Content>, CallError> {
        let request = v2::GetLogContentsRequest {
            network: self.network.clone(),
            position,
            depth: v2::Depth::from(depth).into(),
            places,
        };
        checked(self.reading().get_log_contents(request).await?)
    }

    async fn follow_log(&self, position: u64, depth: Depth) -> Result<Listings, CallError> {
        let request = self.listing_request(position, depth);
        let messages = self.reading().follow_log(request).await?.into_inner();
        let listings = messages.map(|message| message?.try_into().map_err(CallError::bad_answer));
        Ok(listings.boxed())
    }

    async fn seek_log(&self, time: u64) -> Result<Cursor, CallError> {
        let network = self.network.clone();
        let request = v2::SeekLogRequest { network, time };
        Ok(self.reading().seek_log(request).await?.into_inner().into())
    }

    async fn find_entries(&self, search: Search) -> Result<Vec<StampedEntry>, CallError> {
        let request = v2::FindEntriesRequest {
            network: self.network.clone(),
            ..search.into()
        };
        // A search names one transfer, as a payment does, so it stays off the connection for scans.
        checked(self.payments().find_entries(request).await?)
    }

    async fn certificates(&self, ids: Vec<Id>) -> Result<Vec<(Id, Certificate)>, CallError> {
        let (network, ids) = (self.network.clone(), vectors(&ids));
        let request = v2::GetCertificatesRequest { network, ids };
        let reply = if_kept(self.reading().get_certificates(request).await)?;
        reply.map_or(Ok(Vec::new()), checked)
    }

    async fn consents(&self, ids: Vec<Id>) -> Result<Consents, CallError> {
        let (network, ids) = (self.network.clone(), vectors(&ids));
        checked(
            self.reading()
                .get_consents(v2::GetConsentsRequest { network, ids })
                .await?,
        )
    }

    async fn exchange_heads(
        &self,
        caller: u16,
        head: Option<Head>,
    ) -> Result<Option<Heads>, CallError> {
        let request = v2::ExchangeHeadsRequest {
            network: self.network.clone(),
            validator: caller.into(),
            head: head.map(Into::into),
        };
        let reply = if_kept(self.reading().exchange_heads(request).await)?;
        reply.map(checked).transpose()
    }

    async fn policy_page(&self, page: u32) -> Result<Policy, CallError> {
        let network = self.network.clone();
        let request = v2::GetPolicyRequest { network, page };
        checked(self.reading().get_policy(request).await?)
    }

    async fn publish_policy(&self, policy: Policy) -> Result<(), CallError> {
        let message_of = |page: Policy| v2::PublishPolicyRequest {
            network: self.network.clone(),
            page: Some(page.into()),
        };
        let pages: Vec<_> = policy.pages().into_iter().map(message_of).collect();
        let pages = futures::stream::iter(pages);
        self.payments().publish_policy(pages).await?;
        Ok(())
    }

    async fn policy_difference(
        &self,
        base: Bytes<32>,
    ) -> Result<Option<PolicyDifference>, CallError> {
        let request = v2::GetPolicyDifferenceRequest {
            network: self.network.clone(),
            base: base.0.to_vec(),
        };
        let reply = if_kept(self.reading().get_policy_difference(request).await)?;
        let difference = reply.and_then(|reply| reply.into_inner().difference);
        difference.map(Response::new).map(checked).transpose()
    }

    async fn publish_difference(&self, difference: PolicyDifference) -> Result<bool, CallError> {
        let request = v2::PublishPolicyDifferenceRequest {
            network: self.network.clone(),
            difference: Some(difference.into()),
        };
        let reply = if_kept(self.payments().publish_policy_difference(request).await)?;
        Ok(reply.is_some_and(|reply| reply.into_inner().taken))
    }

    async fn key_piece(&self, hash: Bytes<32>, offset: u64) -> Result<Vec<u8>, CallError> {
        let request = v2::GetProvingKeyRequest {
            network: self.network.clone(),
            hash: hash.0.to_vec(),
            offset,
        };
        let reply = self.reading().get_proving_key(request).await?;
        Ok(reply.into_inner().data)
    }

    async fn network_file(&self) -> Result<String, CallError> {
        let network = self.network.clone();
        let request = v2::GetNetworkRequest { network };
        Ok(self.reading().get_network(request).await?.into_inner().text)
    }

    async fn publish_network(&self, text: String) -> Result<(), CallError> {
        let file = v2::NetworkFile { text };
        self.reading().publish_network(file).await?;
        Ok(())
    }

    async fn handover(&self) -> Result<HandoverReport, CallError> {
        let network = self.network.clone();
        let request = v2::GetHandoverRequest { network };
        checked(self.reading().get_handover(request).await?)
    }

    async fn close_handover(&self, closing: Closing) -> Result<HandoverReport, CallError> {
        let request = v2::CloseHandoverRequest {
            network: self.network.clone(),
            ..closing.into()
        };
        checked(self.reading().close_handover(request).await?)
    }
}
