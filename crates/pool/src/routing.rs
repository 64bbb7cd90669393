//! Reaches a chain node by the route that leads to the validators. A node that is asked about a deposit could
//! otherwise tie the depositor to an IP address.

use async_trait::async_trait;
use paxpay_chain::{ChainError, HttpNode, Node};
use paxpay_client::{Result, Settings};
use serde_json::Value;
use tokio::sync::OnceCell;

/// A node that is reached through the proxy that the settings name for it, if they name one.
pub(crate) struct RoutedNode {
    direct: HttpNode,
    settings: Settings,
    /// This is chosen at the first call, since choosing it may look whether Tor runs.
    routed: OnceCell<HttpNode>,
}

impl RoutedNode {
    pub(crate) fn new(url: &str, settings: &Settings) -> Result<Self> {
        Ok(Self {
            direct: HttpNode::new(url)?,
            settings: settings.clone(),
            routed: OnceCell::new(),
        })
    }

    async fn choose_route(&self) -> Result<HttpNode, ChainError> {
        match self.settings.proxy_to(&self.direct.endpoint()).await {
            Ok(None) => Ok(self.direct.clone()),
            Ok(Some(proxy)) => self.direct.through(proxy),
            Err(error) => Err(ChainError::Unreachable(error.to_string())),
        }
    }
}

#[async_trait]
impl Node for RoutedNode {
    async fn request(&self, method: &str, parameters: Value) -> Result<Value, ChainError> {
        let node = self.routed.get_or_try_init(|| self.choose_route()).await?;
        node.request(method, parameters).await
    }
}
