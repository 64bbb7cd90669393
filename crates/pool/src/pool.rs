//! The [`Pool`]: a network, and one node of the chain that holds its reserve.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use paxpay_chain::{Block, Chain, ChainError, DepositState, Node, Receipt};
use paxpay_client::{Error, ErrorKind, Network, Result, read_text, require};
use paxpay_common::{Movements, discreet_debug};
use paxpay_contract::{ChainCall, ChainKey, PoolContract, Subject};
use paxpay_protocol::{ChainAddress, Id};

use crate::routing::RoutedNode;

const CALLS_AT_ONCE: usize = 16;

pub(crate) fn failure(error: ChainError) -> Error {
    let kind = match error {
        ChainError::Refused { .. } => ErrorKind::Refused,
        ChainError::OtherChain(_) => ErrorKind::WrongNetwork,
        ChainError::NotDeployed(_) => ErrorKind::NotFound,
        _ => ErrorKind::Unavailable,
    };
    kind.because(error.to_string())
}

/// The key of an address that pays for gas, and earns the fees of withdrawals. It has no power over the pool.
pub struct GasKey(pub(crate) ChainKey);
discreet_debug!(GasKey);

impl GasKey {
    /// Reads a file that holds the key as 64 hexadecimal digits.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self(ChainKey::from_text(&read_text(path)?)?))
    }

    /// The key's address.
    pub fn address(&self) -> ChainAddress {
        self.0.address()
    }
}

/// The pool of a pooled network. It remembers what it has read, so repeated calls read only what is new.
#[derive(Clone)]
pub struct Pool {
    pub(crate) network: Network,
    pub(crate) chain: Chain,
    pub(crate) movements: Movements,
    /// The withdrawals and refunds that a finalized block shows as paid.
    paid_for_good: Arc<Mutex<HashSet<Id>>>,
}
discreet_debug!(Pool, network);

impl Pool {
    /// The network's pool, as the chain node at `url` shows it. This contacts nobody. The network's settings
    /// choose a proxy for the node, as they do for validators.
    pub fn open(network: &Network, url: &str) -> Result<Self> {
        Self::on_node(network, Arc::new(RoutedNode::new(url, network.settings())?))
    }

    /// Like [`Pool::open`], for a node that is reached in some other way.
    pub fn on_node(network: &Network, node: Arc<dyn Node>) -> Result<Self> {
        Ok(Self {
            chain: Chain::new(PoolContract::of(network.file())?, node),
            movements: Movements::new(network.committee()),
            network: network.clone(),
            paid_for_good: Arc::default(),
        })
    }

    /// The pool's address, which follows from the network file.
    pub fn address(&self) -> ChainAddress {
        self.chain.contract().address()
    }

    pub(crate) async fn latest(&self) -> Result<Block> {
        self.chain.latest().await.map_err(failure)
    }

    /// Fails unless the token is there, with the decimals that the network file says.
    pub(crate) async fn expect_token(&self, block: Block) -> Result<()> {
        let (found, stated) = (
            self.chain.token_decimals(block).await.map_err(failure)?,
            self.chain.contract().terms().token_decimals,
        );
        require(
            found == stated,
            format!(
                "the token has {found} decimals, and the network file says {stated}; found the network anew"
            ),
        )
    }

    /// The call that deploys the pool, or `None` if it is deployed. This checks the token first.
    pub async fn deployment(&self) -> Result<Option<ChainCall>> {
        let block = self.latest().await?;
        self.expect_token(block).await?;
        match self.chain.state(block).await {
            Err(ChainError::NotDeployed(_)) => Ok(Some(self.chain.contract().deployment())),
            state => state.map(|_| None).map_err(failure),
        }
    }

    /// Makes a call, and waits until a block has it. A call that would revert is not sent.
    pub async fn send(&self, call: &ChainCall, key: &GasKey) -> Result<Receipt> {
        self.chain.send(call, &key.0).await.map_err(failure)
    }

    async fn is_paid(&self, subject: &Subject, block: Block) -> Result<bool> {
        let is_refunded = |(state, _, _)| state == DepositState::Refunded;
        match subject {
            Subject::Withdrawal(id, _) => self.chain.is_paid(*id, block).await,
            Subject::Refund(name) => self
                .chain
                .deposit(*name, block)
                .await
                .map(|found| found.is_some_and(is_refunded)),
            Subject::Handover(_) | Subject::Order { .. } => Ok(false),
        }
        .map_err(failure)
    }

    /// Those of these withdrawals and refunds that the pool has not paid as of `block`.
    pub(crate) async fn unpaid(
        &self,
        mut subjects: Vec<(Id, Subject)>,
        block: Block,
    ) -> Result<Vec<(Id, Subject)>> {
        subjects.retain(|(id, _)| !self.paid_for_good.lock().contains(id));
        let finalized = self.chain.finalized().await.map_err(failure)?;
        let unless_paid = |(id, subject): (Id, Subject)| async move {
            if !self.is_paid(&subject, block).await? {
                return Ok(Some((id, subject)));
            }
            if self.is_paid(&subject, finalized).await.unwrap_or(false) {
                self.paid_for_good.lock().insert(id);
            }
            Ok::<_, Error>(None)
        };
        let checks: Vec<_> = subjects.into_iter().map(unless_paid).collect();
        let unpaid: Vec<Option<(Id, Subject)>> = futures::stream::iter(checks)
            .buffered(CALLS_AT_ONCE)
            .try_collect()
            .await?;
        Ok(unpaid.into_iter().flatten().collect())
    }
}
