//! The gRPC service `paxpay.v2.Validator`.

use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use paxpay_protocol::live::Policy;
use paxpay_protocol::{Bytes, Error, Refusal};
use paxpay_rpc::live::v2::validator_server::Validator;
use paxpay_rpc::live::{Depth, LightCalls, Link, status_of, v2};
use paxpay_rpc::{CallError, required};
use tokio::sync::Semaphore;
use tonic::{Request, Response, Status, Streaming};

use crate::server::Server;

/// Each upload holds a whole list in memory.
const MAX_POLICY_UPLOADS: usize = 2;

/// Turns messages into calls of the server, and outcomes into messages.
pub(crate) struct Calls {
    server: Arc<Server>,
    uploads: Semaphore,
}

/// Why a policy was not taken.
pub(crate) enum UploadError {
    /// The stream of pages failed.
    Stream(Status),
    Call(CallError),
}

impl From<CallError> for UploadError {
    fn from(error: CallError) -> Self {
        Self::Call(error)
    }
}

impl UploadError {
    pub(crate) fn into_status(self, status_of: fn(CallError) -> Status) -> Status {
        match self {
            Self::Stream(status) => status,
            Self::Call(error) => status_of(error),
        }
    }
}

fn malformed(error: Error) -> CallError {
    CallError::Refused(error.into())
}

impl Calls {
    pub(crate) fn new(server: Arc<Server>) -> Self {
        Self {
            server,
            uploads: Semaphore::new(MAX_POLICY_UPLOADS),
        }
    }

    fn expect_network(&self, network: &[u8]) -> Result<(), CallError> {
        if network.is_empty() || network == self.server.network().id().0 {
            return Ok(());
        }
        Err(Refusal::WrongNetwork.into())
    }

    pub(crate) async fn submit(&self, request: v2::SubmitRequest) -> Result<v2::Answer, CallError> {
        self.expect_network(&request.network)?;
        let submission = required(request.submission, "submission").map_err(malformed)?;
        Ok(self.server.submit(submission).await?.into())
    }

    pub(crate) async fn read_log(
        &self,
        request: v2::ReadLogRequest,
    ) -> Result<v2::LogPage, CallError> {
        self.expect_network(&request.network)?;
        let cursor = request.cursor.unwrap_or_default().into();
        Ok(self.server.read_log(cursor).await?.into())
    }

    fn depth_of(&self, network: &[u8], depth: v2::Depth) -> Result<Depth, CallError> {
        self.expect_network(network)?;
        depth.try_into().map_err(malformed)
    }

    async fn list_log(&self, request: v2::ListLogRequest) -> Result<v2::Listing, CallError> {
        let depth = self.depth_of(&request.network, request.depth())?;
        let page = self.server.split_page(request.position, u64::MAX, depth);
        Ok((&page.await?.listing).into())
    }

    fn follow_log(&self, request: &v2::ListLogRequest) -> Result<Listings, CallError> {
        let depth = self.depth_of(&request.network, request.depth())?;
        let listings = self.server.clone().stream_log(request.position, depth)?;
        Ok(listings.map_err(status_of).boxed())
    }

    async fn get_log_contents(
        &self,
        request: v2::GetLogContentsRequest,
    ) -> Result<v2::LogContents, CallError> {
        let depth = self.depth_of(&request.network, request.depth())?;
        let contents = self
            .server
            .log_contents(request.position, depth, request.places);
        Ok(contents.await?.into())
    }

    async fn seek_log(&self, request: v2::SeekLogRequest) -> Result<v2::Cursor, CallError> {
        self.expect_network(&request.network)?;
        let cursor = self.server.seek_log(request.time).await?;
        Ok(cursor.unwrap_or_default().into())
    }

    async fn find_entries(
        &self,
        request: v2::FindEntriesRequest,
    ) -> Result<v2::FoundEntries, CallError> {
        self.expect_network(&request.network)?;
        let search = request.try_into().map_err(malformed)?;
        let found = self.server.find_entries(search).await?;
        Ok(found.unwrap_or_default().into())
    }

    async fn reserve(&self, request: v2::ReserveRequest) -> Result<v2::Advice, CallError> {
        self.expect_network(&request.network)?;
        let advice = self.server.reserve(request.try_into().map_err(malformed)?);
        Ok(advice.await?.map(Into::into).unwrap_or_default())
    }

    async fn get_handover(
        &self,
        request: v2::GetHandoverRequest,
    ) -> Result<v2::Handover, CallError> {
        self.expect_network(&request.network)?;
        Ok(self.server.handover_report().await?.into())
    }

    async fn close_handover(
        &self,
        request: v2::CloseHandoverRequest,
    ) -> Result<v2::Handover, CallError> {
        self.expect_network(&request.network)?;
        let closing = request.try_into().map_err(malformed)?;
        Ok(self.server.close(closing).await?.into())
    }

    async fn exchange_heads(
        &self,
        request: v2::ExchangeHeadsRequest,
    ) -> Result<v2::Heads, CallError> {
        self.expect_network(&request.network)?;
        let (caller, head) = request.try_into().map_err(malformed)?;
        Ok(self.server.answer_heads(caller, head).await?.into())
    }

    async fn get_certificates(
        &self,
        request: v2::GetCertificatesRequest,
    ) -> Result<v2::Certificates, CallError> {
        self.expect_network(&request.network)?;
        let found = self
            .server
            .certificates(request.try_into().map_err(malformed)?);
        Ok(found.await?.unwrap_or_default().into())
    }

    pub(crate) async fn get_status(
        &self,
        request: v2::GetStatusRequest,
    ) -> Result<v2::Status, CallError> {
        self.expect_network(&request.network)?;
        Ok(self.server.status().await?.into())
    }

    pub(crate) async fn get_policy(
        &self,
        request: v2::GetPolicyRequest,
    ) -> Result<v2::PolicyPage, CallError> {
        self.expect_network(&request.network)?;
        Ok(self.server.policy_page(request.page).await?.into())
    }

    async fn next_page(
        &self,
        pages: &mut (impl Stream<Item = Result<v2::PublishPolicyRequest, Status>> + Unpin),
    ) -> Result<Policy, UploadError> {
        let message = pages
            .next()
            .await
            .transpose()
            .map_err(UploadError::Stream)?;
        let message = message.unwrap_or_default();
        self.expect_network(&message.network)?;
        Ok(required(message.page, "policy page").map_err(malformed)?)
    }

    pub(crate) async fn publish_policy(
        &self,
        mut pages: impl Stream<Item = Result<v2::PublishPolicyRequest, Status>> + Unpin,
    ) -> Result<(), UploadError> {
        let network = self.server.network();
        let mut policy = self.next_page(&mut pages).await?;
        // The header is checked first, so that only the regulator decides how many pages are read.
        policy
            .header
            .verify(network, network.regulator_keys())
            .map_err(malformed)?;
        let held_epoch = self.server.status().await?.policy.terms.epoch;
        if policy.header.terms.epoch <= held_epoch {
            // The header alone decides the outcome, so the rest of the list is not read.
            return Ok(self.server.publish_policy(policy).await?);
        }
        let _upload = self
            .uploads
            .try_acquire()
            .map_err(|_| CallError::Overloaded)?;
        for _ in 1..policy.header.terms.pages() {
            policy.list.extend(self.next_page(&mut pages).await?.list);
        }
        Ok(self.server.publish_policy(policy).await?)
    }

    pub(crate) async fn get_network(
        &self,
        request: v2::GetNetworkRequest,
    ) -> Result<v2::NetworkFile, CallError> {
        self.expect_network(&request.network)?;
        Ok(v2::NetworkFile {
            text: self.server.network_file().await?,
        })
    }

    pub(crate) async fn publish_network(
        &self,
        file: v2::NetworkFile,
    ) -> Result<v2::PublishNetworkResponse, CallError> {
        self.server.publish_network(file.text).await?;
        Ok(v2::PublishNetworkResponse {})
    }

    pub(crate) async fn get_proving_key(
        &self,
        request: v2::GetProvingKeyRequest,
    ) -> Result<v2::ProvingKeyPiece, CallError> {
        self.expect_network(&request.network)?;
        let hash = Bytes::from_slice(&request.hash, "key hash").map_err(malformed)?;
        Ok(v2::ProvingKeyPiece {
            data: self.server.key_piece(hash, request.offset).await?,
        })
    }
}

pub(crate) struct Service(pub(crate) Arc<Calls>);

type Listings = BoxStream<'static, Result<v2::Listing, Status>>;
type Reply<T> = Result<Response<T>, Status>;

fn reply<T>(outcome: Result<T, CallError>) -> Reply<T> {
    outcome.map(Response::new).map_err(status_of)
}

#[tonic::async_trait]
impl Validator for Service {
    async fn submit(&self, request: Request<v2::SubmitRequest>) -> Reply<v2::Answer> {
        reply(self.0.submit(request.into_inner()).await)
    }

    async fn read_log(&self, request: Request<v2::ReadLogRequest>) -> Reply<v2::LogPage> {
        reply(self.0.read_log(request.into_inner()).await)
    }

    async fn list_log(&self, request: Request<v2::ListLogRequest>) -> Reply<v2::Listing> {
        reply(self.0.list_log(request.into_inner()).await)
    }

    type FollowLogStream = Listings;

    async fn follow_log(&self, request: Request<v2::ListLogRequest>) -> Reply<Listings> {
        reply(self.0.follow_log(request.get_ref()))
    }

    async fn get_log_contents(
        &self,
        request: Request<v2::GetLogContentsRequest>,
    ) -> Reply<v2::LogContents> {
        reply(self.0.get_log_contents(request.into_inner()).await)
    }

    async fn seek_log(&self, request: Request<v2::SeekLogRequest>) -> Reply<v2::Cursor> {
        reply(self.0.seek_log(request.into_inner()).await)
    }

    async fn find_entries(
        &self,
        request: Request<v2::FindEntriesRequest>,
    ) -> Reply<v2::FoundEntries> {
        reply(self.0.find_entries(request.into_inner()).await)
    }

    async fn reserve(&self, request: Request<v2::ReserveRequest>) -> Reply<v2::Advice> {
        reply(self.0.reserve(request.into_inner()).await)
    }

    async fn get_handover(&self, request: Request<v2::GetHandoverRequest>) -> Reply<v2::Handover> {
        reply(self.0.get_handover(request.into_inner()).await)
    }

    async fn close_handover(
        &self,
        request: Request<v2::CloseHandoverRequest>,
    ) -> Reply<v2::Handover> {
        reply(self.0.close_handover(request.into_inner()).await)
    }

    async fn exchange_heads(&self, request: Request<v2::ExchangeHeadsRequest>) -> Reply<v2::Heads> {
        reply(self.0.exchange_heads(request.into_inner()).await)
    }

    async fn get_certificates(
        &self,
        request: Request<v2::GetCertificatesRequest>,
    ) -> Reply<v2::Certificates> {
        reply(self.0.get_certificates(request.into_inner()).await)
    }

    async fn get_status(&self, request: Request<v2::GetStatusRequest>) -> Reply<v2::Status> {
        reply(self.0.get_status(request.into_inner()).await)
    }

    async fn get_policy(&self, request: Request<v2::GetPolicyRequest>) -> Reply<v2::PolicyPage> {
        reply(self.0.get_policy(request.into_inner()).await)
    }

    async fn get_network(&self, request: Request<v2::GetNetworkRequest>) -> Reply<v2::NetworkFile> {
        reply(self.0.get_network(request.into_inner()).await)
    }

    async fn publish_network(
        &self,
        request: Request<v2::NetworkFile>,
    ) -> Reply<v2::PublishNetworkResponse> {
        reply(self.0.publish_network(request.into_inner()).await)
    }

    async fn get_proving_key(
        &self,
        request: Request<v2::GetProvingKeyRequest>,
    ) -> Reply<v2::ProvingKeyPiece> {
        reply(self.0.get_proving_key(request.into_inner()).await)
    }

    async fn publish_policy(
        &self,
        request: Request<Streaming<v2::PublishPolicyRequest>>,
    ) -> Reply<v2::PublishPolicyResponse> {
        let outcome = self.0.publish_policy(request.into_inner()).await;
        outcome.map_err(|error| error.into_status(status_of))?;
        Ok(Response::new(v2::PublishPolicyResponse {}))
    }
}
