//! A place to watch, delay or lose the calls between one client and the validators.

use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use paxpay_protocol::live::{
    Answer, Certificate, Closing, Cursor, HandoverReport, Head, Heads, LogPage, Policy, Search,
    StampedEntry, Submission,
};
use paxpay_protocol::{Bytes, Id};
use paxpay_rpc::CallError;
use paxpay_rpc::live::{
    Advice, Content, Depth, IfOffered, LightCalls, Link, Listing, Reservation, SelfReport,
};
use paxpay_sdk::{Result, Transport};

/// What passes a [`Tap`].
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Message<'a> {
    /// A request on its way to be signed.
    Submission(&'a Submission),
    /// A call for the page of the log after this cursor. Its incarnation is 0 if the call has
    /// none.
    LogRequest(Cursor),
    /// Any other call.
    OtherRequest,
    /// The reply to any call.
    Reply,
}

impl Message<'_> {
    /// Whether it is a request on its way to be signed.
    pub fn is_submission(&self) -> bool {
        matches!(self, Self::Submission(_))
    }

    /// That request.
    pub fn submission(&self) -> Option<Submission> {
        match self {
            Self::Submission(submission) => Some((*submission).clone()),
            _ => None,
        }
    }
}

type Hook = dyn Fn(usize, Message) -> BoxFuture<'static, Result<(), CallError>> + Send + Sync;

/// A [`Transport`] that shows each message to a hook, with its validator. The message goes on when
/// the hook's future succeeds, and is lost if that fails.
#[derive(Clone)]
pub struct Tap {
    inner: Arc<dyn Transport>,
    hook: Arc<Hook>,
}

impl Tap {
    /// Puts `hook` in front of `inner`.
    pub fn new<F>(
        inner: Arc<dyn Transport>,
        hook: impl Fn(usize, Message) -> F + Send + Sync + 'static,
    ) -> Arc<Self>
    where
        F: Future<Output = Result<(), CallError>> + Send + 'static,
    {
        Arc::new(Self {
            inner,
            hook: Arc::new(move |validator, message| Box::pin(hook(validator, message))),
        })
    }
}

impl Transport for Tap {
    fn connect(&self, validator: usize) -> Result<Arc<dyn Link>> {
        Ok(Arc::new(Tapped {
            validator,
            api: self.inner.connect(validator)?,
            hook: self.hook.clone(),
        }))
    }
}

struct Tapped {
    validator: usize,
    api: Arc<dyn Link>,
    hook: Arc<Hook>,
}

impl Tapped {
    fn further_calls(&self) -> Result<&dyn LightCalls, CallError> {
        self.api
            .light()
            .ok_or_else(|| CallError::Unavailable("it lacks this call".into()))
    }

    async fn pass<T>(
        &self,
        message: Message<'_>,
        call: impl Future<Output = Result<T, CallError>>,
    ) -> Result<T, CallError> {
        (self.hook)(self.validator, message).await?;
        let reply = call.await;
        (self.hook)(self.validator, Message::Reply).await.and(reply)
    }
}

#[async_trait]
impl Link for Tapped {
    async fn submit(&self, submission: Submission) -> Result<Answer, CallError> {
        let message = Message::Submission(&submission);
        self.pass(message, self.api.submit(submission.clone()))
            .await
    }

    async fn read_log(&self, cursor: Cursor) -> Result<LogPage, CallError> {
        self.pass(Message::LogRequest(cursor), self.api.read_log(cursor))
            .await
    }

    async fn status(&self) -> Result<SelfReport, CallError> {
        self.pass(Message::OtherRequest, self.api.status()).await
    }

    async fn policy_page(&self, page: u32) -> Result<Policy, CallError> {
        self.pass(Message::OtherRequest, self.api.policy_page(page))
            .await
    }

    async fn publish_policy(&self, policy: Policy) -> Result<(), CallError> {
        self.pass(Message::OtherRequest, self.api.publish_policy(policy))
            .await
    }

    async fn network_file(&self) -> Result<String, CallError> {
        self.pass(Message::OtherRequest, self.api.network_file())
            .await
    }

    async fn publish_network(&self, text: String) -> Result<(), CallError> {
        self.pass(Message::OtherRequest, self.api.publish_network(text))
            .await
    }

    async fn key_piece(&self, hash: Bytes<32>, offset: u64) -> Result<Vec<u8>, CallError> {
        self.pass(Message::OtherRequest, self.api.key_piece(hash, offset))
            .await
    }

    fn light(&self) -> Option<&dyn LightCalls> {
        self.api.light().map(|_| self as _)
    }
}

/// It offers no stream, so that every page passes the hook.
#[async_trait]
impl LightCalls for Tapped {
    async fn list_log(&self, position: u64, depth: Depth) -> IfOffered<Listing> {
        let message = match position {
            u64::MAX => Message::OtherRequest,
            position => Message::LogRequest(Cursor {
                incarnation: 0,
                position,
            }),
        };
        self.pass(message, self.further_calls()?.list_log(position, depth))
            .await
    }

    async fn log_contents(
        &self,
        position: u64,
        depth: Depth,
        places: Vec<u8>,
    ) -> Result<Vec<Content>, CallError> {
        let call = self.further_calls()?.log_contents(position, depth, places);
        self.pass(Message::OtherRequest, call).await
    }

    async fn seek_log(&self, time: u64) -> IfOffered<Cursor> {
        let call = self.further_calls()?.seek_log(time);
        self.pass(Message::OtherRequest, call).await
    }

    async fn find_entries(&self, search: Search) -> IfOffered<Vec<StampedEntry>> {
        let call = self.further_calls()?.find_entries(search);
        self.pass(Message::OtherRequest, call).await
    }

    async fn handover(&self) -> IfOffered<HandoverReport> {
        self.pass(Message::OtherRequest, self.further_calls()?.handover())
            .await
    }

    async fn close_handover(&self, closing: Closing) -> IfOffered<HandoverReport> {
        self.pass(
            Message::OtherRequest,
            self.further_calls()?.close_handover(closing),
        )
        .await
    }

    async fn exchange_heads(&self, caller: u16, head: Option<Head>) -> IfOffered<Heads> {
        let call = self.further_calls()?.exchange_heads(caller, head);
        self.pass(Message::OtherRequest, call).await
    }

    async fn certificates(&self, ids: Vec<Id>) -> IfOffered<Vec<(Id, Certificate)>> {
        let call = self.further_calls()?.certificates(ids);
        self.pass(Message::OtherRequest, call).await
    }

    async fn reserve(&self, reservation: Reservation) -> IfOffered<Advice> {
        self.pass(
            Message::OtherRequest,
            self.further_calls()?.reserve(reservation),
        )
        .await
    }
}
