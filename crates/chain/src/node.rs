//! One chain node, and JSON-RPC over HTTP to reach it.

use std::net::IpAddr;
use std::time::Duration;

use alloy_primitives::Bytes;
use async_trait::async_trait;
use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use reqwest::{Client, Proxy, Url};
use serde_json::{Value, json};

const TIMEOUT: Duration = Duration::from_secs(10);
/// A block's header comes with the hash of each of its transactions.
const MAX_ANSWER_BYTES: usize = 4 << 20;
const MAX_MESSAGE_CHARS: usize = 200;

/// Why a chain node gave no usable answer. No message names the node's URL, which may hold a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ChainError {
    /// The node is down, or does not answer as a node does.
    #[error("the chain node gives no answer: {0}")]
    Unreachable(String),
    /// The node has answered with an error.
    #[error("the chain node says: {message}")]
    Refused {
        /// The node's words, cut short and made printable.
        message: String,
        /// What a call reverted with, if it did.
        data: Option<Bytes>,
    },
    /// The node serves the chain with this id, and not the pool's.
    #[error("the chain node serves chain {0}, which is not the pool's")]
    OtherChain(u64),
    /// The block has no contract at the address.
    #[error("the {0} is not deployed, as of that block")]
    NotDeployed(&'static str),
}

/// Whatever answers Ethereum's JSON-RPC calls.
#[async_trait]
pub trait Node: Send + Sync {
    /// Makes one call, and returns its `result`.
    async fn request(&self, method: &str, parameters: Value) -> Result<Value, ChainError>;
}

/// A node at a URL. No redirect is followed, and no proxy is used but the one given to [`HttpNode::through`].
#[derive(Clone)]
pub struct HttpNode {
    client: Client,
    url: Url,
}

fn unreachable(error: reqwest::Error) -> ChainError {
    let error = error.without_url();
    let deepest = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| {
        cause.source()
    })
    .last();
    ChainError::Unreachable(deepest.map(ToString::to_string).unwrap_or_default())
}

#[allow(deprecated, reason = "ring, as in paxpay-rpc")]
fn client(proxy: Option<&str>) -> reqwest::Result<Client> {
    // This fails only if a provider has been installed already.
    drop(tokio_rustls::rustls::crypto::ring::default_provider().install_default());
    let mut builder = Client::builder().redirect(Policy::none()).no_proxy();
    if let Some(proxy) = proxy {
        builder = builder.proxy(Proxy::all(format!("socks5h://{proxy}"))?);
    }
    builder.timeout(TIMEOUT).build()
}

impl HttpNode {
    /// Prepares to call the node at `url`. This contacts nobody.
    pub fn new(url: &str) -> Result<Self, paxpay_protocol::Error> {
        let invalid = |cause: &dyn ToString| {
            paxpay_protocol::Error::invalid("URL of the chain node", cause.to_string())
        };
        let url = Url::parse(url.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        Ok(Self {
            url: url.ok_or_else(|| invalid(&"it must begin with https:// or http://"))?,
            client: client(None).map_err(|cause| invalid(&cause))?,
        })
    }

    /// The same node, reached through the SOCKS5 proxy at this `host:port`, which also resolves its name.
    pub fn through(&self, proxy: &str) -> Result<Self, ChainError> {
        Ok(Self {
            client: client(Some(proxy)).map_err(unreachable)?,
            url: self.url.clone(),
        })
    }

    /// The node's `host:port`.
    pub fn endpoint(&self) -> String {
        let (host, port) = (self.url.host_str(), self.url.port_or_known_default());
        format!("{}:{}", host.unwrap_or_default(), port.unwrap_or_default())
    }

    /// Whether nobody on the way can change the node's answers, since they are encrypted or stay on this machine.
    pub fn is_authentic(&self) -> bool {
        let host = self
            .url
            .host_str()
            .unwrap_or_default()
            .trim_matches(['[', ']']);
        self.url.scheme() == "https"
            || host == "localhost"
            || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }
}

/// The result in the body of a JSON-RPC answer.
fn result_in(body: &[u8]) -> Option<Result<Value, ChainError>> {
    let mut answer: Value = serde_json::from_slice(body).ok()?;
    let Some(message) = answer["error"]["message"].as_str() else {
        return Some(Ok(answer.get_mut("result")?.take()));
    };
    Some(Err(ChainError::Refused {
        message: message
            .chars()
            .take(MAX_MESSAGE_CHARS)
            .flat_map(char::escape_default)
            .collect(),
        data: answer["error"]["data"]
            .as_str()
            .and_then(|data| data.parse().ok()),
    }))
}

#[async_trait]
impl Node for HttpNode {
    async fn request(&self, method: &str, parameters: Value) -> Result<Value, ChainError> {
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters});
        let request = self
            .client
            .post(self.url.clone())
            .header(CONTENT_TYPE, "application/json");
        let mut answer = request
            .body(call.to_string())
            .send()
            .await
            .map_err(unreachable)?;
        let mut body = Vec::new();
        while let Some(chunk) = answer.chunk().await.map_err(unreachable)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_ANSWER_BYTES {
                return Err(ChainError::Unreachable(
                    "its answer has more than 4 MiB".into(),
                ));
            }
        }
        let not_a_node = || {
            ChainError::Unreachable(format!(
                "it answered {}, and not in JSON-RPC",
                answer.status()
            ))
        };
        result_in(&body).unwrap_or_else(|| Err(not_a_node()))
    }
}
