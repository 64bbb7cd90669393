//! The gRPC service `paxpay.v2.Validator`. It turns messages into calls of the server, and outcomes
//! into messages.

use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use paxpay_protocol::{Bytes, Error, Policy, Refusal};
use paxpay_rpc::v2::validator_server::Validator;
use paxpay_rpc::{CallError, Depth, Link, required, v2};
use tokio::sync::Semaphore;
use tonic::{Request, Response, Status, Streaming};

use crate::server::Server;

/// How many policies may be uploaded at once, since each upload holds a whole list in memory.
const MAX_POLICY_UPLOADS: usize = 2;

type Listings = BoxStream<'static, Result<v2::Listing, Status>>;
type PolicyPages = Streaming<v2::PublishPolicyRequest>;
type Reply<T> = Result<Response<T>, Status>;

pub(crate) struct Service {
    server: Arc<Server>,
    uploads: Semaphore,
}

fn malformed(error: Error) -> CallError {
    CallError::Refused(error.into())
}

fn reply<T>(outcome: Result<impl Into<T>, CallError>) -> Reply<T> {
    Ok(Response::new(outcome?.into()))
}

impl Service {
    pub(crate) fn new(server: Arc<Server>) -> Self {
        Self {
            server,
            uploads: Semaphore::new(MAX_POLICY_UPLOADS),
        }
    }

    /// The server, unless the caller names another network.
    fn server_of(&self, network: &[u8]) -> Result<&Arc<Server>, CallError> {
        if network.is_empty() || network == self.server.network().id().0 {
            return Ok(&self.server);
        }
        Err(Refusal::WrongNetwork.into())
    }

    async fn next_page(&self, pages: &mut PolicyPages) -> Result<Policy, Status> {
        let message = pages.message().await?.unwrap_or_default();
        self.server_of(&message.network)?;
        Ok(required(message.page, "policy page").map_err(malformed)?)
    }
}

#[tonic::async_trait]
impl Validator for Service {
    type FollowLogStream = Listings;

    async fn submit(&self, request: Request<v2::SubmitRequest>) -> Reply<v2::Answer> {
        let request = request.into_inner();
        let server = self.server_of(&request.network)?;
        let submission = required(request.submission, "submission").map_err(malformed)?;
        reply(server.submit(submission).await)
    }

    async fn reserve(&self, request: Request<v2::ReserveRequest>) -> Reply<v2::Advice> {
        let server = self.server_of(&request.get_ref().network)?;
        let reservation = request.into_inner().try_into().map_err(malformed)?;
        reply(server.reserve(reservation).await)
    }

    async fn get_status(&self, request: Request<v2::GetStatusRequest>) -> Reply<v2::Status> {
        reply(self.server_of(&request.get_ref().network)?.status().await)
    }

    async fn read_log(&self, request: Request<v2::ReadLogRequest>) -> Reply<v2::LogPage> {
        let server = self.server_of(&request.get_ref().network)?;
        let cursor = request.into_inner().cursor.unwrap_or_default();
        reply(server.read_log(cursor.into()).await)
    }

    async fn list_log(&self, request: Request<v2::ListLogRequest>) -> Reply<v2::Listing> {
        let request = request.into_inner();
        let server = self.server_of(&request.network)?;
        let depth = Depth::try_from(request.depth()).map_err(malformed)?;
        let listing = server.list_log(request.position, depth).await?;
        Ok(Response::new((&listing).into()))
    }

    async fn follow_log(&self, request: Request<v2::ListLogRequest>) -> Reply<Listings> {
        let request = request.into_inner();
        let server = self.server_of(&request.network)?.clone();
        let depth = Depth::try_from(request.depth()).map_err(malformed)?;
        let listings = server.stream_log(request.position, depth)?;
        Ok(Response::new(listings.err_into().boxed()))
    }

    async fn get_log_contents(
        &self,
        request: Request<v2::GetLogContentsRequest>,
    ) -> Reply<v2::LogContents> {
        let request = request.into_inner();
        let server = self.server_of(&request.network)?;
        let depth = Depth::try_from(request.depth()).map_err(malformed)?;
        let contents = server.log_contents(request.position, depth, request.places);
        reply(contents.await)
    }

    async fn seek_log(&self, request: Request<v2::SeekLogRequest>) -> Reply<v2::Cursor> {
        let server = self.server_of(&request.get_ref().network)?;
        reply(server.seek_log(request.get_ref().time).await)
    }

    async fn find_entries(
        &self,
        request: Request<v2::FindEntriesRequest>,
    ) -> Reply<v2::FoundEntries> {
        let server = self.server_of(&request.get_ref().network)?;
        let search = request.into_inner().try_into().map_err(malformed)?;
        reply(server.find_entries(search).await)
    }

    async fn get_certificates(
        &self,
        request: Request<v2::GetCertificatesRequest>,
    ) -> Reply<v2::Certificates> {
        let server = self.server_of(&request.get_ref().network)?;
        let ids = request.into_inner().try_into().map_err(malformed)?;
        reply(server.certificates(ids).await)
    }

    async fn get_consents(&self, request: Request<v2::GetConsentsRequest>) -> Reply<v2::Consents> {
        let server = self.server_of(&request.get_ref().network)?;
        let ids = request.into_inner().try_into().map_err(malformed)?;
        reply(server.consents(ids).await)
    }

    async fn exchange_heads(&self, request: Request<v2::ExchangeHeadsRequest>) -> Reply<v2::Heads> {
        let server = self.server_of(&request.get_ref().network)?;
        let (caller, head) = request.into_inner().try_into().map_err(malformed)?;
        reply(server.answer_heads(caller, head).await)
    }

    async fn get_policy(&self, request: Request<v2::GetPolicyRequest>) -> Reply<v2::PolicyPage> {
        let server = self.server_of(&request.get_ref().network)?;
        reply(server.policy_page(request.get_ref().page).await)
    }

    async fn publish_policy(
        &self,
        request: Request<PolicyPages>,
    ) -> Reply<v2::PublishPolicyResponse> {
        let (mut pages, network) = (request.into_inner(), self.server.network());
        let mut policy = self.next_page(&mut pages).await?;
        // The header is checked first, so that only the regulator decides how many pages are read.
        let checked = policy.header.verify(network, network.regulator_keys());
        checked.map_err(malformed)?;
        // For an epoch that is not new the header alone decides the outcome, so the list is not
        // read.
        let is_new = policy.header.terms.epoch > self.server.status().await?.policy.terms.epoch;
        let upload = is_new.then(|| self.uploads.try_acquire()).transpose();
        let upload = upload.map_err(|_| CallError::Overloaded)?;
        if upload.is_some() {
            let mut count = 1;
            while policy.lacks_page(count) {
                let page = self.next_page(&mut pages).await?;
                policy.add_page(page).map_err(malformed)?;
                count += 1;
            }
        }
        self.server.publish_policy(policy).await?;
        Ok(Response::new(v2::PublishPolicyResponse {}))
    }

    async fn get_policy_difference(
        &self,
        request: Request<v2::GetPolicyDifferenceRequest>,
    ) -> Reply<v2::GetPolicyDifferenceResponse> {
        let request = request.into_inner();
        let server = self.server_of(&request.network)?;
        let base = Bytes::from_slice(&request.base, "list hash").map_err(malformed)?;
        let difference = server.policy_difference(base).await?.map(Into::into);
        Ok(Response::new(v2::GetPolicyDifferenceResponse {
            difference,
        }))
    }

    async fn publish_policy_difference(
        &self,
        request: Request<v2::PublishPolicyDifferenceRequest>,
    ) -> Reply<v2::PublishPolicyDifferenceResponse> {
        let request = request.into_inner();
        let server = self.server_of(&request.network)?;
        let difference = required(request.difference, "list difference").map_err(malformed)?;
        let taken = server.publish_difference(difference).await?;
        Ok(Response::new(v2::PublishPolicyDifferenceResponse { taken }))
    }

    async fn get_proving_key(
        &self,
        request: Request<v2::GetProvingKeyRequest>,
    ) -> Reply<v2::ProvingKeyPiece> {
        let request = request.into_inner();
        let server = self.server_of(&request.network)?;
        let hash = Bytes::from_slice(&request.hash, "key hash").map_err(malformed)?;
        let data = server.key_piece(hash, request.offset).await?;
        Ok(Response::new(v2::ProvingKeyPiece { data }))
    }

    async fn get_network(&self, request: Request<v2::GetNetworkRequest>) -> Reply<v2::NetworkFile> {
        let server = self.server_of(&request.get_ref().network)?;
        let text = server.network_file().await?;
        Ok(Response::new(v2::NetworkFile { text }))
    }

    async fn publish_network(
        &self,
        request: Request<v2::NetworkFile>,
    ) -> Reply<v2::PublishNetworkResponse> {
        let text = request.into_inner().text;
        self.server.publish_network(text).await?;
        Ok(Response::new(v2::PublishNetworkResponse {}))
    }

    async fn get_handover(&self, request: Request<v2::GetHandoverRequest>) -> Reply<v2::Handover> {
        reply(self.server_of(&request.get_ref().network)?.handover().await)
    }

    async fn close_handover(
        &self,
        request: Request<v2::CloseHandoverRequest>,
    ) -> Reply<v2::Handover> {
        let server = self.server_of(&request.get_ref().network)?;
        let closing = request.into_inner().try_into().map_err(malformed)?;
        reply(server.close_handover(closing).await)
    }
}
