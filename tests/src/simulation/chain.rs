//! The chain of a pooled network: its re-orgs, nodes that lag or are down, a relayer, and a depositor.

use std::sync::Arc;
use std::time::Duration;

use paxpay_sdk::pool::{ChainAddress, Deposit, Pool};
use paxpay_sdk::{Amount, Network, Result};
use paxpay_testkit::internal;
use tokio::time::{sleep, timeout};

use super::users::{FUNDS, User, tolerated};
use super::world::{USERS, World};

/// Where every withdrawal goes.
pub(super) const EXIT: ChainAddress = ChainAddress([0xe1; 20]);
const DEPOSITOR: ChainAddress = ChainAddress([0xd1; 20]);
/// Whoever copies the depositor's calls, and then wants its tokens back.
const COPIER: ChainAddress = ChainAddress([0xc0; 20]);
const DEPOSITS: usize = 3;
/// The numbers of the depositor and the relayer, among the clients.
const CLIENTS: [usize; 2] = [USERS + 10, USERS + 11];

async fn pool(world: &Arc<World>) -> Result<Pool> {
    let network = Network::from_text(
        world.net.network().file().text(),
        world.settings(CLIENTS[1]),
    )
    .await?;
    Pool::on_node(&network, world.net.chain()?.clone())
}

/// Finalizes blocks or undoes them, and varies what each validator's node shows, for the whole simulation.
pub(super) async fn run_nodes(world: Arc<World>) -> Result<()> {
    let chain = world.net.chain()?;
    loop {
        if world.is_stormy() && world.chance(0.3) {
            chain.reorganise();
            world.note("re-org");
        }
        chain.finalize();
        for member in world.net.all_members() {
            member.show_chain(match world.pick(0..8) {
                0 if world.is_stormy() => None,
                1 | 2 if world.is_stormy() => Some(chain.fork()),
                _ => Some(chain.clone()),
            });
        }
        sleep(world.span(1000..12_000)).await;
    }
}

async fn relay_once(world: &World, pool: &Pool) -> Result<()> {
    for due in tolerated(pool.due("0".parse()?).await)?
        .into_iter()
        .flatten()
    {
        // A call reverts if the pool has moved on since it was worked out.
        if let Some(call) = due.call
            && world.net.chain()?.send(COPIER, &call).is_ok()
        {
            world.note(call.function);
        }
    }
    Ok(())
}

/// Makes the pool's calls for the whole simulation, and fails if the pool is ever seen to fall short.
pub(super) async fn run_relayer(world: Arc<World>) -> Result<()> {
    let pool = pool(&world).await?;
    loop {
        relay_once(&world, &pool).await?;
        tolerated(pool.status().await)?
            .iter()
            .try_for_each(|status| status.expect_covered())?;
        sleep(world.span(10_000..40_000)).await;
    }
}

/// A user who deposits during the storm, and whose wallet may get lost before the mint.
pub(super) struct Depositor {
    pub(super) user: User,
    /// Each deposit whose calls have been made. A re-org may have undone them.
    made: Vec<(Deposit, usize)>,
}

fn data_of(deposit: &Deposit) -> String {
    deposit.calls[1].data.to_string()
}

impl Depositor {
    pub(super) async fn join(world: &Arc<World>) -> Result<Self> {
        Ok(Self {
            user: User::join(world, CLIENTS[0]).await?,
            made: Vec::new(),
        })
    }

    pub(super) async fn weather(&mut self, world: &Arc<World>) -> Result<()> {
        let chain = world.net.chain()?;
        while world.is_stormy() && self.made.len() < DEPOSITS {
            // Each sum of these amounts tells which deposits it has.
            let (wallet, units) = (&self.user.wallet, 1 << self.made.len());
            let Some(deposit) =
                tolerated(wallet.deposit(units.to_string().parse()?, DEPOSITOR).await)?
            else {
                sleep(Duration::from_secs(1)).await;
                continue;
            };
            if world.chance(0.3) {
                chain.send(COPIER, &deposit.calls[1])?;
            }
            chain.send(DEPOSITOR, &deposit.calls[1])?;
            let waited = timeout(
                world.span(0..20_000),
                wallet.wait_for_deposit(deposit.id, None),
            )
            .await;
            waited.map_or(Ok(None), tolerated)?;
            self.made.push((deposit, units));
            if world.chance(0.2)
                && let Some(wallet) = tolerated(self.user.restored(world).await)?
            {
                self.user.wallet = wallet;
                world.note("depositor restored");
            }
        }
        Ok(())
    }

    /// Takes up every deposit again, and gets the copier's tokens back. Returns what the wallet must hold.
    pub(super) async fn finish(&self, world: &Arc<World>) -> Result<usize> {
        let (chain, pool, wallet) = (world.net.chain()?, pool(world).await?, &self.user.wallet);
        let mut expected = FUNDS;
        for (deposit, units) in &self.made {
            // The pool refuses a deposit that it has already.
            let is_on_chain = |from| chain.fork().send(from, &deposit.calls[1]).is_err();
            wallet.resume_deposit(DEPOSITOR, &data_of(deposit)).await?;
            if is_on_chain(DEPOSITOR) {
                wallet
                    .wait_for_deposit(deposit.id, Some(Duration::from_secs(300)))
                    .await?;
                expected += units;
            }
            world.note(if is_on_chain(DEPOSITOR) {
                "deposit"
            } else {
                "deposit undone"
            });
            if is_on_chain(COPIER) {
                chain.send(COPIER, &pool.refund(COPIER, &data_of(deposit)).await?)?;
                chain.finalize();
                sleep(Duration::from_secs(1)).await;
                // The relayer makes the call.
                pool.refund(COPIER, &data_of(deposit)).await?;
            }
        }
        wallet.sync().await?;
        let available = wallet.balance()?.available;
        if available != expected.to_string().parse()? {
            return Err(internal(format!(
                "the depositor has {available}, and the chain says {expected}"
            )));
        }
        Ok(expected)
    }
}

/// Checks that the pool, once it has paid what is due, holds just the supply, and has paid just what was withdrawn.
pub(super) async fn pool_equals(
    world: &Arc<World>,
    supply: Amount,
    withdrawn: usize,
) -> Result<()> {
    let (chain, pool) = (world.net.chain()?, pool(world).await?);
    relay_once(world, &pool).await?;
    let (status, paid) = (pool.status().await?, chain.units_of(EXIT));
    let is_level =
        status.balance == supply && status.supply.supply == supply && status.unminted.is_zero();
    if !is_level || paid != 100 * withdrawn as u128 {
        return Err(internal(format!(
            "safety: wallets hold {supply} and have withdrawn {withdrawn}, but the pool has paid {paid} and has {status:?}"
        )));
    }
    Ok(())
}
