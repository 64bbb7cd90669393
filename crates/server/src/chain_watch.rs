//! Asks a validator's own chain node for its word, and hands that to the validator.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::StreamExt;
use parking_lot::Mutex;
use paxpay_chain::{Block, Chain, Node, PoolState};
use paxpay_protocol::{Action, Id};
use paxpay_validator::{Pooled, Validator};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

/// A request is judged by a look at the chain that is no older than this.
const FRESH: Duration = Duration::from_millis(500);
/// The pause between two looks while no request asks for one.
const POLL: Duration = Duration::from_secs(5);
const CALLS_AT_ONCE: usize = 8;
/// A call that finds nothing keeps its turn for this long, which bounds what strangers can make the node do.
const PAUSE_AFTER_NOTHING: Duration = Duration::from_millis(100);
const MOST_ABSENT: usize = 1 << 16;
const CHANGED: &str = "a finalized block of its chain node has changed. It believes that node no more until it is restarted";

#[derive(Default)]
struct Sight {
    /// The highest finalized block that the node has shown, which must stay in the chain.
    highest: Option<Block>,
    /// The pool as of that block. It is `None` before the first look, and the reason if the last look has failed.
    state: Option<Result<PoolState, String>>,
    /// The requests that that block does not back.
    absent: HashSet<Id>,
    has_changed: bool,
}

/// One validator's view of its chain node.
pub(crate) struct ChainWatch {
    chain: OnceLock<Chain>,
    sight: Mutex<Sight>,
    /// When the last look ended. The lock is held during a look.
    looked: tokio::sync::Mutex<Option<Instant>>,
    calls: Semaphore,
}

impl ChainWatch {
    pub(crate) fn new() -> Self {
        Self {
            chain: OnceLock::new(),
            sight: Mutex::default(),
            looked: Default::default(),
            calls: Semaphore::new(CALLS_AT_ONCE),
        }
    }

    /// Names the node. There is no fallback, so any later one is ignored.
    pub(crate) fn connect(&self, validator: &Validator, node: Arc<dyn Node>) {
        if let Some(pool) = validator.pool() {
            self.chain
                .get_or_init(|| Chain::new(pool.contract().clone(), node));
        }
    }

    /// The finalized block and the pool's state in it, or why there are none.
    pub(crate) fn last_seen(&self) -> Result<(Block, PoolState), String> {
        let sight = self.sight.lock();
        let state = sight.state.clone().transpose()?;
        sight
            .highest
            .zip(state)
            .ok_or_else(|| "it has not read its chain node yet".into())
    }

    async fn read_state(&self, chain: &Chain) -> Result<PoolState, String> {
        let text = |error: paxpay_chain::ChainError| error.to_string();
        if self.sight.lock().has_changed {
            return Err(CHANGED.into());
        }
        let (finalized, highest) = (
            chain.finalized().await.map_err(text)?,
            self.sight.lock().highest,
        );
        if let Some((_, state)) = self.last_seen().ok().filter(|(seen, _)| *seen == finalized) {
            return Ok(state);
        }
        if let Some(highest) = highest
            && !chain.still_has(highest).await.map_err(text)?
        {
            self.sight.lock().has_changed = true;
            return Err(CHANGED.into());
        }
        // A node that has restarted may call an earlier block finalized for a while.
        let block = highest
            .filter(|highest| highest.number() > finalized.number())
            .unwrap_or(finalized);
        let state = chain.state(block).await.map_err(text)?;
        let mut sight = self.sight.lock();
        (sight.highest, sight.absent) = (Some(block), HashSet::new());
        Ok(state)
    }

    /// Looks at the chain, unless that has just been done. A node that is in trouble is not waited for twice.
    async fn look(&self, chain: &Chain, pool: &Pooled) {
        let mut looked = match self.looked.try_lock() {
            Ok(looked) => looked,
            Err(_) if matches!(self.sight.lock().state, Some(Err(_))) => return,
            Err(_) => self.looked.lock().await,
        };
        if looked.is_some_and(|time| time.elapsed() < FRESH) {
            return;
        }
        let state = self.read_state(chain).await;
        pool.note_era(state.as_ref().ok().map(|state| state.era));
        let before = self.sight.lock().state.replace(state.clone());
        match (before, state) {
            (None | Some(Ok(_)), Err(cause)) => {
                tracing::warn!(cause, "takes no deposits or refunds for now")
            }
            (Some(Err(_)), Ok(_)) => tracing::info!("reads its chain node again"),
            _ => {}
        }
        *looked = Some(Instant::now());
    }

    /// Looks at the chain now and then, for the status and the metrics. It ends at once without a pool.
    pub(crate) async fn keep_looking(&self, validator: &Validator) {
        while let Some((chain, pool)) = self.chain.get().zip(validator.pool()) {
            self.look(chain, pool).await;
            sleep(POLL).await;
        }
    }

    /// Brings the validator's knowledge of the pool's era up to date.
    pub(crate) async fn refresh(&self, validator: &Validator) {
        if let Some((chain, pool)) = self.chain.get().zip(validator.pool()) {
            self.look(chain, pool).await;
        }
    }

    async fn ask_about(&self, chain: &Chain, pool: &Pooled, id: Id, action: &Action) {
        let _turn = self.calls.acquire().await;
        let Ok((block, _)) = self.last_seen() else {
            return;
        };
        if pool.backs(&id) || self.sight.lock().absent.contains(&id) {
            return;
        }
        match chain.backs(id, action, block).await {
            Ok(true) => return pool.note_backed(id),
            Ok(false) => {
                let mut sight = self.sight.lock();
                if sight.highest == Some(block) && sight.absent.len() < MOST_ABSENT {
                    sight.absent.insert(id);
                }
            }
            Err(error) => tracing::debug!(%error, "cannot ask the chain node"),
        }
        sleep(PAUSE_AFTER_NOTHING).await;
    }

    /// Gets the node's word for each deposit and refund among these requests. Whatever it fails to get, the
    /// validator then refuses.
    pub(crate) async fn ask(&self, validator: &Validator, requests: Vec<(Id, &Action)>) {
        let Some((chain, pool)) = self.chain.get().zip(validator.pool()) else {
            return;
        };
        let mut asks = Vec::new();
        for (id, action) in requests {
            asks.extend(
                action
                    .rests_on_chain()
                    .then(|| self.ask_about(chain, pool, id, action)),
            );
        }
        if !asks.is_empty() {
            self.look(chain, pool).await;
            futures::stream::iter(asks)
                .buffered(CALLS_AT_ONCE)
                .count()
                .await;
        }
    }
}
