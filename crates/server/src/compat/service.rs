//! The gRPC service `paxpay.v1.Validator`, which passes every call on to that of `paxpay.v2`.

use std::sync::Arc;

use futures::TryStreamExt;
use paxpay_protocol::Refusal;
use paxpay_rpc::released::{fits_v1, recode, status_reply};
use paxpay_rpc::v1::validator_server::Validator;
use paxpay_rpc::{CallError, v1};
use tonic::{Request, Response, Status, Streaming};

use crate::service::Calls;

pub(crate) struct FirstService(pub(crate) Arc<Calls>);

type Reply<T> = Result<Response<T>, Status>;

fn too_new(what: &str) -> Status {
    let cause = format!("{what} of a later relation, which needs a newer release of PaxPay");
    CallError::Refused(Refusal::Malformed(cause)).into()
}

#[tonic::async_trait]
impl Validator for FirstService {
    async fn submit(&self, request: Request<v1::SubmitRequest>) -> Reply<v1::Answer> {
        let reply = self.0.submit(recode(request.get_ref())).await?;
        Ok(Response::new(recode(&reply)))
    }

    async fn get_policy(&self, request: Request<v1::GetPolicyRequest>) -> Reply<v1::PolicyPage> {
        let reply = self.0.get_policy(recode(request.get_ref())).await?;
        if reply.header.iter().any(|header| header.second.is_some()) {
            return Err(too_new("the policy has terms"));
        }
        Ok(Response::new(recode(&reply)))
    }

    async fn get_network(&self, request: Request<v1::GetNetworkRequest>) -> Reply<v1::NetworkFile> {
        let reply = self.0.get_network(recode(request.get_ref())).await?;
        Ok(Response::new(recode(&reply)))
    }

    async fn publish_network(
        &self,
        request: Request<v1::NetworkFile>,
    ) -> Reply<v1::PublishNetworkResponse> {
        let reply = self.0.publish_network(recode(request.get_ref())).await?;
        Ok(Response::new(recode(&reply)))
    }

    async fn get_proving_key(
        &self,
        request: Request<v1::GetProvingKeyRequest>,
    ) -> Reply<v1::ProvingKeyPiece> {
        let reply = self.0.get_proving_key(recode(request.get_ref())).await?;
        Ok(Response::new(recode(&reply)))
    }

    async fn read_log(&self, request: Request<v1::ReadLogRequest>) -> Reply<v1::LogPage> {
        let page = self.0.read_log(recode(request.get_ref())).await?;
        // Without its relation an entry would get another id, and its payee would pass it over.
        if !page
            .entries
            .iter()
            .flat_map(|entry| &entry.submission)
            .all(fits_v1)
        {
            return Err(too_new("the log holds a request"));
        }
        Ok(Response::new(recode(&page)))
    }

    async fn get_status(&self, request: Request<v1::GetStatusRequest>) -> Reply<v1::Status> {
        Ok(status_reply(
            &self.0.get_status(recode(request.get_ref())).await?,
        ))
    }

    async fn publish_policy(
        &self,
        request: Request<Streaming<v1::PublishPolicyRequest>>,
    ) -> Reply<v1::PublishPolicyResponse> {
        let pages = request.into_inner().map_ok(|page| recode(&page));
        let outcome = self.0.publish_policy(pages).await;
        outcome.map_err(|error| error.into_status(Status::from))?;
        Ok(Response::new(v1::PublishPolicyResponse {}))
    }
}
