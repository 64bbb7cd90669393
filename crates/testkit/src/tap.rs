//! A place to watch, delay or lose the calls between one client and the validators.

use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use paxpay_protocol::{
    Answer, Bytes, Certificate, Closing, Consents, Cursor, HandoverReport, Head, Heads, Id,
    LogPage, Policy, PolicyDifference, Search, StampedEntry, Submission,
};
use paxpay_rpc::{Advice, CallError, Content, Depth, Link, Listing, Reservation, SelfReport};
use paxpay_sdk::{Result, Transport};

/// A message that passes a [`Tap`].
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Message<'a> {
    /// A request on its way to be signed.
    Submission(&'a Submission),
    /// A call for the page of the log after this cursor. The cursor's incarnation is 0 if the call
    /// names none.
    LogRequest(Cursor),
    /// Any other call.
    OtherRequest,
    /// The reply to any call.
    Reply,
}

impl Message<'_> {
    /// Whether the message is a request on its way to be signed.
    pub fn is_submission(&self) -> bool {
        matches!(self, Self::Submission(_))
    }

    /// A copy of the submission, if the message is one.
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

/// A tapped link offers no stream of the log, so that every page passes the hook.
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

    async fn policy_difference(
        &self,
        base: Bytes<32>,
    ) -> Result<Option<PolicyDifference>, CallError> {
        self.pass(Message::OtherRequest, self.api.policy_difference(base))
            .await
    }

    async fn publish_difference(&self, difference: PolicyDifference) -> Result<bool, CallError> {
        self.pass(
            Message::OtherRequest,
            self.api.publish_difference(difference),
        )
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

    async fn list_log(&self, position: u64, depth: Depth) -> Result<Listing, CallError> {
        let message = match position {
            u64::MAX => Message::OtherRequest,
            position => Message::LogRequest(Cursor {
                incarnation: 0,
                position,
            }),
        };
        self.pass(message, self.api.list_log(position, depth)).await
    }

    async fn log_contents(
        &self,
        position: u64,
        depth: Depth,
        places: Vec<u8>,
    ) -> Result<Vec<Content>, CallError> {
        let call = self.api.log_contents(position, depth, places);
        self.pass(Message::OtherRequest, call).await
    }

    async fn seek_log(&self, time: u64) -> Result<Cursor, CallError> {
        let call = self.api.seek_log(time);
        self.pass(Message::OtherRequest, call).await
    }

    async fn find_entries(&self, search: Search) -> Result<Vec<StampedEntry>, CallError> {
        let call = self.api.find_entries(search);
        self.pass(Message::OtherRequest, call).await
    }

    async fn handover(&self) -> Result<HandoverReport, CallError> {
        self.pass(Message::OtherRequest, self.api.handover()).await
    }

    async fn close_handover(&self, closing: Closing) -> Result<HandoverReport, CallError> {
        self.pass(Message::OtherRequest, self.api.close_handover(closing))
            .await
    }

    async fn exchange_heads(
        &self,
        caller: u16,
        head: Option<Head>,
    ) -> Result<Option<Heads>, CallError> {
        let call = self.api.exchange_heads(caller, head);
        self.pass(Message::OtherRequest, call).await
    }

    async fn certificates(&self, ids: Vec<Id>) -> Result<Vec<(Id, Certificate)>, CallError> {
        let call = self.api.certificates(ids);
        self.pass(Message::OtherRequest, call).await
    }

    async fn consents(&self, ids: Vec<Id>) -> Result<Consents, CallError> {
        self.pass(Message::OtherRequest, self.api.consents(ids))
            .await
    }

    async fn reserve(&self, reservation: Reservation) -> Result<Advice, CallError> {
        self.pass(Message::OtherRequest, self.api.reserve(reservation))
            .await
    }
}
