//! Connects to a validator or a helper, over TCP or through a SOCKS5 proxy, with pinned TLS on top.

use std::io;
use std::time::Duration;

use hyper_util::rt::TokioIo;
use paxpay_protocol::{Bytes, Error};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_socks::tcp::Socks5Stream;
use tonic::transport::{Channel, Endpoint};

use crate::tls;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
/// Pings find a connection that died silently, which would otherwise swallow every retry.
const PING_INTERVAL: Duration = Duration::from_secs(20);

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

#[derive(Clone)]
struct Route {
    endpoint: String,
    pins: Vec<Bytes<32>>,
    proxy: Option<String>,
    /// A random text that serves as the SOCKS user name and password. Tor gives each such identity
    /// circuits of its own.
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

/// A channel with a connection and proxy credentials of its own. It connects on first use, and
/// again whenever its connection is lost.
pub(crate) fn channel(
    endpoint: &str,
    pins: &[Bytes<32>],
    proxy: Option<&str>,
) -> Result<Channel, Error> {
    channel_with_timeout(endpoint, pins, proxy, CALL_TIMEOUT)
}

pub(crate) fn channel_with_timeout(
    endpoint: &str,
    pins: &[Bytes<32>],
    proxy: Option<&str>,
    call_timeout: Duration,
) -> Result<Channel, Error> {
    // Our connector does the TLS, so tonic is asked for a plain connection. The origin is what each
    // request names, and load balancers refuse one whose scheme is not the connection's.
    let scheme = if pins.is_empty() { "http" } else { "https" };
    let origin = format!("{scheme}://{endpoint}")
        .parse()
        .map_err(|cause| Error::invalid("endpoint", cause))?;
    let settings = Endpoint::from_shared(format!("http://{endpoint}"))
        .map_err(|cause| Error::invalid("endpoint", cause))?
        .origin(origin)
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(call_timeout)
        .http2_keep_alive_interval(PING_INTERVAL);
    let route = Route {
        endpoint: endpoint.into(),
        pins: pins.into(),
        proxy: proxy.map(Into::into),
        identity: Bytes::<16>(rand::random()).to_string(),
    };
    let connector = tower::service_fn(move |_| route.clone().connect());
    Ok(settings.connect_with_connector_lazy(connector))
}
