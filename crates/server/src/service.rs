//! The gRPC service.

use std::sync::Arc;

use paxpay_protocol::policy::Policy;
use paxpay_protocol::{Bytes, Error, Refusal};
use paxpay_rpc::v1::validator_server::Validator;
use paxpay_rpc::{CallError, ValidatorApi, required, v1};
use tokio::sync::Semaphore;
use tonic::{Request, Response, Status, Streaming};

use crate::Server;

/// Each holds a whole list in memory.
const MAX_POLICY_UPLOADS: usize = 2;

pub(crate) struct Service(Arc<Server>, Semaphore);

type Reply<T> = Result<Response<T>, Status>;

fn malformed(error: Error) -> Status {
    CallError::Refused(error.into()).into()
}

fn reply<T>(outcome: Result<impl Into<T>, CallError>) -> Reply<T> {
    Ok(Response::new(outcome?.into()))
}

impl Service {
    pub(crate) fn new(server: Arc<Server>) -> Self {
        Self(server, Semaphore::new(MAX_POLICY_UPLOADS))
    }

    fn expect_network(&self, network: &[u8]) -> Result<(), CallError> {
        let ours = network.is_empty() || network == self.0.validator.network().id().0;
        if ours {
            Ok(())
        } else {
            Err(Refusal::WrongNetwork.into())
        }
    }

    async fn next_page(
        &self,
        pages: &mut Streaming<v1::PublishPolicyRequest>,
    ) -> Result<Policy, Status> {
        let message = pages.message().await?.unwrap_or_default();
        self.expect_network(&message.network)?;
        required(message.page, "policy page").map_err(malformed)
    }
}

#[tonic::async_trait]
impl Validator for Service {
    async fn submit(&self, request: Request<v1::SubmitRequest>) -> Reply<v1::Answer> {
        let v1::SubmitRequest {
            network,
            submission,
        } = request.into_inner();
        self.expect_network(&network)?;
        reply(
            self.0
                .submit(required(submission, "submission").map_err(malformed)?)
                .await,
        )
    }

    async fn read_log(&self, request: Request<v1::ReadLogRequest>) -> Reply<v1::LogPage> {
        self.expect_network(&request.get_ref().network)?;
        reply(
            self.0
                .read_log(request.get_ref().cursor.unwrap_or_default().into())
                .await,
        )
    }

    async fn get_status(&self, request: Request<v1::GetStatusRequest>) -> Reply<v1::Status> {
        self.expect_network(&request.get_ref().network)?;
        Ok(paxpay_rpc::status_reply(self.0.status().await?))
    }

    async fn get_policy(&self, request: Request<v1::GetPolicyRequest>) -> Reply<v1::PolicyPage> {
        self.expect_network(&request.get_ref().network)?;
        reply(self.0.policy_page(request.get_ref().page).await)
    }

    async fn publish_policy(
        &self,
        request: Request<Streaming<v1::PublishPolicyRequest>>,
    ) -> Reply<v1::PublishPolicyResponse> {
        let (mut pages, network) = (request.into_inner(), self.0.validator.network());
        let mut policy = self.next_page(&mut pages).await?;
        // Only the regulator decides how many pages are read.
        policy
            .header
            .verify(network, network.regulator_keys())
            .map_err(malformed)?;
        let is_later = policy.header.terms.epoch > self.0.status().await?.policy.terms.epoch;
        let _upload = is_later
            .then(|| self.1.try_acquire().map_err(|_| CallError::Overloaded))
            .transpose()?;
        for _ in 1..if is_later {
            policy.header.terms.pages()
        } else {
            1
        } {
            policy.list.extend(self.next_page(&mut pages).await?.list);
        }
        reply(
            self.0
                .publish_policy(policy)
                .await
                .map(|()| v1::PublishPolicyResponse {}),
        )
    }

    async fn get_network(&self, request: Request<v1::GetNetworkRequest>) -> Reply<v1::NetworkFile> {
        self.expect_network(&request.get_ref().network)?;
        reply(
            self.0
                .network_file()
                .await
                .map(|text| v1::NetworkFile { text }),
        )
    }

    async fn publish_network(
        &self,
        request: Request<v1::NetworkFile>,
    ) -> Reply<v1::PublishNetworkResponse> {
        reply(
            self.0
                .publish_network(request.into_inner().text)
                .await
                .map(|()| v1::PublishNetworkResponse {}),
        )
    }

    async fn get_proving_key(
        &self,
        request: Request<v1::GetProvingKeyRequest>,
    ) -> Reply<v1::ProvingKeyPiece> {
        let v1::GetProvingKeyRequest {
            network,
            hash,
            offset,
        } = request.into_inner();
        self.expect_network(&network)?;
        let hash = Bytes::from_slice(&hash, "key hash").map_err(malformed)?;
        reply(
            self.0
                .key_piece(hash, offset)
                .await
                .map(|data| v1::ProvingKeyPiece { data }),
        )
    }
}
