//! Calls `paxpay.v2`, or `paxpay.v1` if the validator lacks it.
//!
//! A message of v2 has every field of its namesake in v1, so the same messages serve for both. Only
//! the path, the errors and the place of a validator's trouble differ.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use prost::Message;
use tokio::time::Instant;
use tonic::client::Grpc;
use tonic::codegen::http::uri::PathAndQuery;
use tonic::transport::Channel;
use tonic::{Code, Request, Response, Status, Streaming};
use tonic_prost::ProstCodec;

use super::status::trouble_in;
use crate::call_error::CallError;
use crate::light::IfOffered;
use crate::messages as v2;
use crate::status::error_of;

/// After this, v2 is tried again, since the validator may have been upgraded.
const FALLBACK_TIME: Duration = Duration::from_secs(300);

fn if_offered<A>(outcome: Result<Response<A>, Status>) -> IfOffered<A> {
    match outcome {
        Ok(reply) => Ok(Some(reply.into_inner())),
        Err(status) if status.code() == Code::Unimplemented => Ok(None),
        Err(status) => Err(error_of(&status)),
    }
}

/// One channel to a validator, and what is known of the package that it speaks.
pub(crate) struct Line {
    channel: Channel,
    lacked_v2_at: Mutex<Option<Instant>>,
}

impl Line {
    pub(crate) fn new(channel: Channel) -> Self {
        Self {
            channel,
            lacked_v2_at: Mutex::default(),
        }
    }

    async fn ready(
        &self,
        package: &str,
        method: &str,
    ) -> Result<(Grpc<Channel>, PathAndQuery), Status> {
        let path = format!("/paxpay.{package}.Validator/{method}").parse();
        let path = path.map_err(|_| Status::internal("the method's name is not valid"))?;
        let mut grpc = Grpc::new(self.channel.clone());
        grpc.ready()
            .await
            .map_err(|cause| Status::unavailable(cause.to_string()))?;
        Ok((grpc, path))
    }

    /// A call with one reply. On the wire, a single request is a stream of one message.
    async fn send<Q, A>(
        &self,
        package: &str,
        method: &str,
        messages: Arc<[Q]>,
    ) -> Result<Response<A>, Status>
    where
        Q: Message + Clone + 'static,
        A: Message + Default + 'static,
    {
        let (mut grpc, path) = self.ready(package, method).await?;
        let stream = futures::stream::iter((0..messages.len()).map(move |at| messages[at].clone()));
        grpc.client_streaming(Request::new(stream), path, ProstCodec::default())
            .await
    }

    /// A call that only v2 has. Its absence says nothing of the rest of v2, since a balancer may
    /// not pass it on.
    pub(crate) async fn call_v2<Q, A>(&self, method: &str, message: Q) -> IfOffered<A>
    where
        Q: Message + Clone + 'static,
        A: Message + Default + 'static,
    {
        if_offered(self.send("v2", method, [message].into()).await)
    }

    pub(crate) async fn follow_log(
        &self,
        request: v2::ListLogRequest,
    ) -> IfOffered<Streaming<v2::Listing>> {
        let open = async {
            let (mut grpc, path) = self.ready("v2", "FollowLog").await?;
            grpc.server_streaming(Request::new(request), path, ProstCodec::default())
                .await
        };
        if_offered(open.await)
    }

    /// The outcome in v2, or `None` if the validator does not have that package.
    async fn try_v2<Q, A>(
        &self,
        method: &str,
        messages: Arc<[Q]>,
    ) -> Option<Result<Response<A>, CallError>>
    where
        Q: Message + Clone + 'static,
        A: Message + Default + 'static,
    {
        match self.send("v2", method, messages).await {
            Err(status) if status.code() == Code::Unimplemented => {
                *self.lacked_v2_at.lock() = Some(Instant::now());
                None
            }
            outcome => Some(outcome.map_err(|status| error_of(&status))),
        }
    }

    /// A call that both packages can express.
    pub(crate) async fn call<Q, A>(
        &self,
        method: &str,
        messages: impl Into<Arc<[Q]>>,
    ) -> Result<Response<A>, CallError>
    where
        Q: Message + Clone + 'static,
        A: Message + Default + 'static,
    {
        let messages = messages.into();
        let lacks_v2 = self
            .lacked_v2_at
            .lock()
            .is_some_and(|at| at.elapsed() < FALLBACK_TIME);
        if !lacks_v2 && let Some(outcome) = self.try_v2(method, messages.clone()).await {
            return outcome;
        }
        Ok(self.send("v1", method, messages).await?)
    }

    pub(crate) async fn submit(
        &self,
        request: v2::SubmitRequest,
    ) -> Result<Response<v2::Answer>, CallError> {
        if request
            .submission
            .as_ref()
            .is_none_or(super::messages::fits_v1)
        {
            return self.call("Submit", [request]).await;
        }
        // In v1 the relation would be lost, and the request taken for another. This is no
        // refusal, since another replica of the validator may have signed an earlier attempt.
        let cause = "this validator runs a release that lacks the request's relation";
        let outcome = self.try_v2("Submit", [request].into()).await;
        outcome.unwrap_or_else(|| Err(CallError::Unavailable(cause.into())))
    }

    pub(crate) async fn status(
        &self,
        request: v2::GetStatusRequest,
    ) -> Result<Response<v2::Status>, CallError> {
        let mut reply: Response<v2::Status> = self.call("GetStatus", [request]).await?;
        if let Some(trouble) = trouble_in(&reply) {
            reply.get_mut().trouble = Some(trouble);
        }
        Ok(reply)
    }
}
