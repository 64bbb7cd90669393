//! How the API answers when something is wrong, and the readers of requests that answer that way.

use std::time::Duration;

use axum::Json;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use paxpay_common::check_text;
use paxpay_sdk::{Error, ErrorKind, WAITING};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const MAX_BODY_BYTES: usize = 16 << 10;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// A wallet's keys have up to 256 bytes, and the service puts a prefix before the caller's.
const MAX_IDEMPOTENCY_KEY_BYTES: usize = 200;

/// The body of every answer that is not a success.
#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct ErrorBody {
    pub(crate) error: Problem,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct Problem {
    /// One of the command line's error codes, or `unauthorized` or `forbidden`.
    #[schema(example = "key_conflict")]
    pub(crate) code: String,
    /// The cause, for people.
    pub(crate) message: String,
}

pub(crate) struct Failure(pub(crate) StatusCode, Problem);

pub(crate) type Answer<T> = Result<T, Failure>;

impl Failure {
    pub(crate) fn new(status: StatusCode, code: &str, message: impl Into<String>) -> Self {
        Self(
            status,
            Problem {
                code: code.into(),
                message: message.into(),
            },
        )
    }

    pub(crate) fn invalid(status: StatusCode, message: impl Into<String>) -> Self {
        Self::new(status, ErrorKind::InvalidInput.code(), message)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        use ErrorKind::*;
        let (kind, code) = (error.kind(), error.kind().code());
        let status = match kind {
            InvalidInput | WrongNetwork => StatusCode::BAD_REQUEST,
            WatchOnly => StatusCode::FORBIDDEN,
            NotFound => StatusCode::NOT_FOUND,
            AlreadyExists | KeyConflict | EarlierTransfer | StalePlan => StatusCode::CONFLICT,
            InsufficientFunds | OverLimit | Sanctioned | NotRegistered | Refused => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            Unavailable | Helper => StatusCode::SERVICE_UNAVAILABLE,
            // Other messages may name this machine's files, so they go to the log and not to the caller.
            _ => {
                tracing::error!(target: WAITING, "A request failed: {error:?}");
                let advice = "the service's log has the cause. A payment may have been made, so repeat it only with the same Idempotency-Key";
                return Self::new(StatusCode::INTERNAL_SERVER_ERROR, code, advice);
            }
        };
        Self::new(status, code, error.to_string())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let challenge =
            (self.0 == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (self.0, challenge, Json(ErrorBody { error: self.1 })).into_response()
    }
}

/// A request's JSON. An empty body reads as `{}`.
pub(crate) struct Body<T>(pub(crate) T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &S) -> Answer<Self> {
        let read = tokio::time::timeout(
            BODY_TIMEOUT,
            axum::body::to_bytes(request.into_body(), MAX_BODY_BYTES),
        );
        let too_slow = |_| {
            Failure::invalid(
                StatusCode::REQUEST_TIMEOUT,
                "the body took more than 10 seconds",
            )
        };
        let too_long = |_| {
            Failure::invalid(
                StatusCode::PAYLOAD_TOO_LARGE,
                "the body is cut short, or has more than 16 KiB",
            )
        };
        let bytes = read.await.map_err(too_slow)?.map_err(too_long)?;
        let json = serde_json::from_slice(if bytes.is_empty() { b"{}" } else { &bytes });
        json.map(Self).map_err(|cause| {
            Failure::invalid(StatusCode::BAD_REQUEST, format!("the body: {cause}"))
        })
    }
}

/// A request's query.
pub(crate) struct Parameters<T>(pub(crate) T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Parameters<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        let query = Query::try_from_uri(&parts.uri);
        query
            .map(|Query(query)| Self(query))
            .map_err(|cause| Failure::invalid(StatusCode::BAD_REQUEST, cause.body_text()))
    }
}

/// The id in a request's path. The SDK also takes the first digits of an id, which could be guessed or
/// mistaken, so this takes only a whole one of `BYTES` bytes.
pub(crate) struct WholeId<const BYTES: usize>(pub(crate) paxpay_protocol::Bytes<BYTES>);

impl<S: Send + Sync, const BYTES: usize> FromRequestParts<S> for WholeId<BYTES> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Answer<Self> {
        let text = Path::<String>::from_request_parts(parts, state).await.ok();
        let id = text.and_then(|Path(text)| text.parse().ok()).map(Self);
        Ok(id.ok_or_else(|| {
            ErrorKind::NotFound.because(format!(
                "nothing has that id, which must be {} digits",
                2 * BYTES
            ))
        })?)
    }
}

/// The header `Idempotency-Key`, without which a call that moves money could not be repeated safely.
pub(crate) struct IdempotencyKey(pub(crate) String);

impl<S: Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        let values: Vec<_> = parts
            .headers
            .get_all("idempotency-key")
            .iter()
            .map(|value| value.to_str())
            .collect();
        match values[..] {
            [Ok(key)] if !key.trim().is_empty() => {
                check_text("Idempotency-Key", key, MAX_IDEMPOTENCY_KEY_BYTES)?;
                Ok(Self(key.into()))
            }
            _ => Err(Failure::invalid(
                StatusCode::BAD_REQUEST,
                "this call needs one Idempotency-Key header, in ASCII",
            )),
        }
    }
}
