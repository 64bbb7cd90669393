//! A validator across the network.

use async_trait::async_trait;
use futures::StreamExt;
use paxpay_protocol::live::{
    Answer, Certificate, CheckedNetwork, Closing, Cursor, HandoverReport, Head, Heads, LogPage,
    Policy, Search, StampedEntry, Submission,
};
use paxpay_protocol::{Bytes, Error, Id};
use tonic::Response;

use crate::call_error::CallError;
use crate::compat::Line;
use crate::convert::vectors;
use crate::light::{Advice, IfOffered, LightCalls, Listings, Reservation};
use crate::link::{Link, SelfReport};
use crate::listing::{Content, Depth, Listing};
use crate::messages as v2;
use crate::route::channel;
use crate::status::error_of;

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
    /// A client of the validator with this number, counted from 0 through all eras. See [`GrpcClient::at`].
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
            payments: Line::new(channel(endpoint, pins, proxy)?),
            reading: Line::new(channel(endpoint, pins, proxy)?),
        })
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

    fn light(&self) -> Option<&dyn LightCalls> {
        Some(self)
    }
}

fn checked_report(message: Option<v2::Handover>) -> IfOffered<HandoverReport> {
    let report = message.map(TryInto::try_into).transpose();
    report.map_err(CallError::bad_answer)
}

fn checked_listing(listing: v2::Listing) -> Result<Listing, CallError> {
    listing.try_into().map_err(CallError::bad_answer)
}

#[async_trait]
impl LightCalls for GrpcClient {
    async fn list_log(&self, position: u64, depth: Depth) -> IfOffered<Listing> {
        let request = self.listing_request(position, depth);
        let listing = self.reading.call_v2("ListLog", request).await?;
        listing.map(checked_listing).transpose()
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
        // During an upgrade, the replica that listed the entries may be newer than this one.
        let lacking = || CallError::Unavailable("this replica runs an earlier release".into());
        let contents: Option<v2::LogContents> =
            self.reading.call_v2("GetLogContents", request).await?;
        contents
            .ok_or_else(lacking)?
            .try_into()
            .map_err(CallError::bad_answer)
    }

    async fn follow_log(&self, position: u64, depth: Depth) -> IfOffered<Listings> {
        let request = self.listing_request(position, depth);
        let check = |message: Result<v2::Listing, tonic::Status>| {
            checked_listing(message.map_err(|status| error_of(&status))?)
        };
        let messages = self.reading.follow_log(request).await?;
        Ok(messages.map(|messages| messages.map(check).boxed()))
    }

    async fn seek_log(&self, time: u64) -> IfOffered<Cursor> {
        let network = self.network.clone();
        let request = v2::SeekLogRequest { network, time };
        let cursor: Option<v2::Cursor> = self.reading.call_v2("SeekLog", request).await?;
        Ok(cursor.map(Into::into))
    }

    async fn find_entries(&self, search: Search) -> IfOffered<Vec<StampedEntry>> {
        let request = v2::FindEntriesRequest {
            network: self.network.clone(),
            ..search.into()
        };
        // A search names one transfer, as a payment does, so it stays off the connection for scans.
        let found: Option<v2::FoundEntries> = self.payments.call_v2("FindEntries", request).await?;
        let found = found.map(TryInto::try_into).transpose();
        found.map_err(CallError::bad_answer)
    }

    async fn reserve(&self, reservation: Reservation) -> IfOffered<Advice> {
        let request = v2::ReserveRequest {
            network: self.network.clone(),
            ..reservation.into()
        };
        let advice: Option<v2::Advice> = self.payments.call_v2("Reserve", request).await?;
        advice
            .map(Advice::try_from)
            .transpose()
            .map_err(CallError::bad_answer)
    }

    async fn handover(&self) -> IfOffered<HandoverReport> {
        let network = self.network.clone();
        checked_report(
            self.reading
                .call_v2("GetHandover", v2::GetHandoverRequest { network })
                .await?,
        )
    }

    async fn close_handover(&self, closing: Closing) -> IfOffered<HandoverReport> {
        let request = v2::CloseHandoverRequest {
            network: self.network.clone(),
            ..closing.into()
        };
        checked_report(self.reading.call_v2("CloseHandover", request).await?)
    }

    async fn exchange_heads(&self, caller: u16, head: Option<Head>) -> IfOffered<Heads> {
        let request = v2::ExchangeHeadsRequest {
            network: self.network.clone(),
            validator: caller.into(),
            head: head.map(Into::into),
        };
        let heads: Option<v2::Heads> = self.reading.call_v2("ExchangeHeads", request).await?;
        heads
            .map(TryInto::try_into)
            .transpose()
            .map_err(CallError::bad_answer)
    }

    async fn certificates(&self, ids: Vec<Id>) -> IfOffered<Vec<(Id, Certificate)>> {
        let request = v2::GetCertificatesRequest {
            network: self.network.clone(),
            ids: vectors(&ids),
        };
        let found: Option<v2::Certificates> =
            self.reading.call_v2("GetCertificates", request).await?;
        found
            .map(TryInto::try_into)
            .transpose()
            .map_err(CallError::bad_answer)
    }
}
