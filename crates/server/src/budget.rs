//! Bounds the memory and the time that calls can take, however many there are and however slowly
//! their callers send or read.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{Request, Response};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use parking_lot::Mutex;
use paxpay_protocol::NetworkFile;
use tokio::time::{Instant, timeout, timeout_at};
use tonic::Status;
use tonic::body::Body;
use tonic::service::Routes;
use tower::ServiceExt;

use crate::Server;
use crate::pool::{Allotment, Pool};
use crate::source::Source;

const MAX_CALLS: usize = 8192;
const RECEIVING_BYTES: usize = 96 << 20;
const SENDING_BYTES: usize = 96 << 20;
/// A reply up to this size is always sent. A larger one is sent in pieces of this size, so that it
/// counts against the budget until its reader has taken it.
const PIECE_BYTES: usize = 8 << 10;
const RECEIVE_TIMEOUT: Duration = Duration::from_secs(10);
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
pub(crate) const MAX_MESSAGE_BYTES: usize = NetworkFile::MAX_BYTES + 1024;

/// The room that all calls share: for their number, for the bytes of their requests, and for the
/// bytes of their replies.
pub(crate) struct Budget {
    calls: Pool,
    receiving: Pool,
    sending: Pool,
}

impl Default for Budget {
    fn default() -> Self {
        let [calls, receiving, sending] =
            [MAX_CALLS, RECEIVING_BYTES, SENDING_BYTES].map(Pool::new);
        Self {
            calls,
            receiving,
            sending,
        }
    }
}

/// The name of the method, if the path is one of the validator's own.
fn method_of(path: &str) -> &str {
    path.strip_prefix("/paxpay.v2.Validator/")
        .unwrap_or_default()
}

/// How many bytes a request to this method may have, and how long they may take to arrive.
fn allowance(method: &str) -> (usize, Duration) {
    match method {
        "PublishPolicy" => (64 << 20, CALL_TIMEOUT),
        "PublishNetwork" => (MAX_MESSAGE_BYTES, CALL_TIMEOUT),
        "PublishPolicyDifference" => (384 << 10, CALL_TIMEOUT),
        _ => (32 << 10, RECEIVE_TIMEOUT),
    }
}

impl Budget {
    /// Wraps a request's body, so that it fails as soon as it is too large or too slow. Each byte
    /// that arrives is charged to `held`.
    fn metered(&self, body: Incoming, method: &str, held: Arc<Mutex<Allotment>>) -> Body {
        let (most, time) = allowance(method);
        let deadline = Instant::now() + time;
        let charge = move |frame: Frame<Bytes>| {
            let (mut held, size) = (held.lock(), frame.data_ref().map_or(0, Bytes::len));
            if held.amount() + size > most {
                return Err(Status::invalid_argument(format!(
                    "the request is too large: the limit is {most} bytes"
                )));
            }
            held.grow(size).map_err(Status::from)?;
            Ok(frame)
        };
        let frames = stream::try_unfold(body, move |mut body| async move {
            let frame = timeout_at(deadline, body.frame())
                .await
                .map_err(|_| Status::deadline_exceeded("the request came too slowly"))?;
            let frame = frame
                .transpose()
                .map_err(|_| Status::cancelled("the request was cut off"))?;
            Ok::<_, Status>(frame.map(|frame| (frame, body)))
        });
        Body::new(StreamBody::new(
            frames.map(move |frame| frame.and_then(&charge)),
        ))
    }

    /// Buffers a reply, and hands it out in pieces. The reply's bytes and the `call` stay charged
    /// to the budget until the body is dropped.
    async fn paced(&self, body: Body, call: Allotment) -> Result<Body, Status> {
        let collected = body.collect().await?;
        let (trailers, bytes) = (collected.trailers().cloned(), collected.to_bytes());
        let charged = if bytes.len() > PIECE_BYTES {
            bytes.len()
        } else {
            0
        };
        let held = (
            call,
            self.sending
                .take(Source::current(), charged)
                .map_err(Status::from)?,
        );
        let starts = (0..bytes.len()).step_by(PIECE_BYTES);
        // Each piece is a copy, since a slice would keep the whole reply alive in the connection's
        // buffer.
        let pieces = starts.map(move |start| {
            Frame::data(Bytes::copy_from_slice(
                &bytes[start..bytes.len().min(start + PIECE_BYTES)],
            ))
        });
        let frames = pieces
            .chain(trailers.map(Frame::trailers))
            .map(move |frame| {
                let _held = &held;
                Ok::<_, Status>(frame)
            });
        Ok(Body::new(StreamBody::new(stream::iter(frames))))
    }

    /// Passes one call on to `routes`, within the limits of the budget.
    pub(crate) async fn call(
        &self,
        server: &Server,
        routes: &Routes,
        request: Request<Incoming>,
    ) -> Result<Response<Body>, Status> {
        let source = Source::current();
        let call = self.calls.take(source, 1).map_err(Status::from)?;
        let received = Arc::new(Mutex::new(
            self.receiving.take(source, 0).map_err(Status::from)?,
        ));
        let (head, body) = request.into_parts();
        let method = method_of(head.uri.path());
        let is_download = ["ReadLog", "ListLog"].contains(&method) || method.starts_with("Get");
        let body = self.metered(body, method, received.clone());
        if method == "Submit" && !server.queue.has_room_for(source) {
            // The body is read, but not decoded. Leaving it unread would reset its stream, and many
            // resets end a connection.
            body.collect().await?;
            return server.overloaded().map_err(Status::from);
        }
        let answered = timeout(
            CALL_TIMEOUT,
            routes.clone().oneshot(Request::from_parts(head, body)),
        )
        .await;
        let Ok(response) =
            answered.map_err(|_| Status::deadline_exceeded("the call took too long"))?;
        let (head, body) = response.into_parts();
        if is_download && !hyper::body::Body::is_end_stream(&body) {
            return Ok(Response::from_parts(head, self.paced(body, call).await?));
        }
        let body = body.map_err(move |status| {
            let _held = &call;
            status
        });
        Ok(Response::from_parts(head, Body::new(body)))
    }
}
