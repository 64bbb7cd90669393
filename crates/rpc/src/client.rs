//! A validator across the network.

use std::io;
use std::time::Duration;

use async_trait::async_trait;
use hyper_util::rt::TokioIo;
use paxpay_protocol::certificate::{Answer, Cursor, LogPage, Submission};
use paxpay_protocol::network::Network;
use paxpay_protocol::policy::Policy;
use paxpay_protocol::{Bytes, Error, Id};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_socks::tcp::Socks5Stream;
use tonic::transport::{Channel, Endpoint};

use crate::v1::{self, validator_client::ValidatorClient};
use crate::{CallError, ValidatorApi, ValidatorStatus, tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const CALL_TIMEOUT: Duration = Duration::from_secs(60);

/// A gRPC client. It connects on first use, and again whenever a connection is lost.
pub struct GrpcClient {
    network: Vec<u8>,
    /// Payments have a connection of their own, since a scan's cursors identify a wallet.
    payments: ValidatorClient<Channel>,
    reading: ValidatorClient<Channel>,
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

#[derive(Clone)]
struct Route {
    endpoint: String,
    pins: Vec<Bytes<32>>,
    proxy: Option<String>,
    /// The SOCKS user name and password. Tor gives each one circuits of its own.
    identity: String,
}

impl Route {
    async fn connect(self) -> io::Result<TokioIo<Box<dyn Stream>>> {
        let Self {
            endpoint,
            pins,
            proxy,
            identity,
        } = self;
        let stream = match proxy {
            // The proxy resolves the name, so that no DNS query goes around it.
            Some(proxy) => {
                Socks5Stream::connect_with_password(&*proxy, &*endpoint, &identity, &identity)
                    .await
                    .map_err(io::Error::other)?
                    .into_inner()
            }
            None => TcpStream::connect(&endpoint).await?,
        };
        stream.set_nodelay(true)?;
        Ok(TokioIo::new(if pins.is_empty() {
            Box::new(stream)
        } else {
            Box::new(tls::connect(stream, &endpoint, &pins).await?)
        }))
    }
}

fn checked<M, T: TryFrom<M, Error = Error>>(response: tonic::Response<M>) -> Result<T, CallError> {
    response
        .into_inner()
        .try_into()
        .map_err(CallError::bad_answer)
}

impl GrpcClient {
    /// A client of the validator at this place in the committee. See [`GrpcClient::at`].
    pub fn new(network: &Network, validator: usize, proxy: Option<&str>) -> Result<Self, Error> {
        let config = network.config();
        let (endpoint, pins) = config
            .endpoints
            .iter()
            .zip(&config.tls_pins)
            .nth(validator)
            .ok_or_else(|| Error::invalid("validator", "the committee has no such member"))?;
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
        // Our connector does the TLS, so tonic is asked for a plain connection. The origin is what
        // each request names, and load balancers refuse one whose scheme is not the
        // connection's.
        let scheme = if pins.is_empty() { "http" } else { "https" };
        let origin = format!("{scheme}://{endpoint}")
            .parse()
            .map_err(|cause| Error::invalid("endpoint", cause))?;
        let settings = Endpoint::from_shared(format!("http://{endpoint}"))
            .map_err(|cause| Error::invalid("endpoint", cause))?
            .origin(origin);
        let settings = settings
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(CALL_TIMEOUT);
        // Pings find a connection that died silently, which would otherwise swallow every retry.
        let settings = settings.http2_keep_alive_interval(Duration::from_secs(20));
        let channel =
            || {
                let identity = Bytes::<16>(rand::random()).to_string();
                let route = Route {
                    endpoint: endpoint.into(),
                    pins: pins.into(),
                    proxy: proxy.map(Into::into),
                    identity,
                };
                ValidatorClient::new(settings.connect_with_connector_lazy(tower::service_fn(
                    move |_| route.clone().connect(),
                )))
            };
        Ok(Self {
            network: network.0.to_vec(),
            payments: channel(),
            reading: channel(),
        })
    }
}

#[async_trait]
impl ValidatorApi for GrpcClient {
    async fn submit(&self, submission: Submission) -> Result<Answer, CallError> {
        let request = v1::SubmitRequest {
            network: self.network.clone(),
            submission: Some(submission.into()),
        };
        checked(self.payments.clone().submit(request).await?)
    }

    async fn read_log(&self, cursor: Cursor) -> Result<LogPage, CallError> {
        let request = v1::ReadLogRequest {
            network: self.network.clone(),
            cursor: Some(cursor.into()),
        };
        checked(self.reading.clone().read_log(request).await?)
    }

    async fn status(&self) -> Result<ValidatorStatus, CallError> {
        let request = v1::GetStatusRequest {
            network: self.network.clone(),
        };
        let reply = self.reading.clone().get_status(request).await?;
        let trouble = crate::status::trouble_in(&reply);
        Ok(ValidatorStatus {
            trouble,
            ..checked(reply)?
        })
    }

    async fn policy_page(&self, page: u32) -> Result<Policy, CallError> {
        checked(
            self.reading
                .clone()
                .get_policy(v1::GetPolicyRequest {
                    network: self.network.clone(),
                    page,
                })
                .await?,
        )
    }

    async fn publish_policy(&self, policy: Policy) -> Result<(), CallError> {
        let message = |page: Policy| v1::PublishPolicyRequest {
            network: self.network.clone(),
            page: Some(page.into()),
        };
        let pages: Vec<_> = policy.pages().into_iter().map(message).collect();
        self.payments
            .clone()
            .publish_policy(futures::stream::iter(pages))
            .await?;
        Ok(())
    }

    async fn network_file(&self) -> Result<String, CallError> {
        Ok(self
            .reading
            .clone()
            .get_network(v1::GetNetworkRequest {
                network: self.network.clone(),
            })
            .await?
            .into_inner()
            .text)
    }

    async fn publish_network(&self, text: String) -> Result<(), CallError> {
        self.reading
            .clone()
            .publish_network(v1::NetworkFile { text })
            .await?;
        Ok(())
    }

    async fn key_piece(&self, hash: Bytes<32>, offset: u64) -> Result<Vec<u8>, CallError> {
        let request = v1::GetProvingKeyRequest {
            network: self.network.clone(),
            hash: hash.0.to_vec(),
            offset,
        };
        Ok(self
            .reading
            .clone()
            .get_proving_key(request)
            .await?
            .into_inner()
            .data)
    }
}
