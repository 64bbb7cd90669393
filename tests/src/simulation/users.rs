//! Honest users, whose wallets crash and get lost.

use std::path::Path;
use std::sync::Arc;

use paxpay_sdk::pool::WithdrawalOrder;
use paxpay_sdk::{
    Address, Admission, Date, ErrorKind, Id, Network, PaymentRequest, RedemptionOrder, Restore,
    Result, Sent, Status, Wallet,
};
use paxpay_testkit::{Devnet, internal};
use tokio::time::{sleep, timeout};

use super::chain::EXIT;
use super::world::World;

pub(super) const FUNDS: usize = 40;
const ORDERS: usize = 2;

/// A payment that a user wants made once.
pub(super) struct Order {
    /// The payment's idempotency key, which is also its memo.
    pub(super) key: String,
    /// The payee, or `None` for a redemption.
    pub(super) to: Option<Address>,
    /// The tag of the payee's request, if that is direct.
    tag: Option<usize>,
    pub(super) units: usize,
    pub(super) confirmed: Option<Id>,
}

impl Order {
    /// The payment request that this order answers, or `None` for a redemption.
    pub(super) fn request(&self) -> Result<Option<PaymentRequest>> {
        let tag = self.tag.map(|tag| format!("?direct={tag:032x}"));
        let uri_of = |address| format!("paxpay:{address}{}", tag.unwrap_or_default());
        self.to.map(uri_of).map(|uri| uri.parse()).transpose()
    }
}

pub(super) struct User {
    number: usize,
    pub(super) created: Date,
    pub(super) wallet: Wallet,
    pub(super) orders: Vec<Order>,
    /// The transfers that the user was told will never happen.
    pub(super) dropped: Vec<Id>,
}

/// Whether a storm or a policy may cause this kind of error. Any other kind fails the simulation.
fn is_expected(kind: ErrorKind) -> bool {
    use ErrorKind::*;
    matches!(
        kind,
        Unavailable
            | EarlierTransfer
            | OverLimit
            | Sanctioned
            | InsufficientFunds
            | Refused
            | NotRegistered
    )
}

pub(super) fn tolerated<T>(outcome: Result<T>) -> Result<Option<T>> {
    outcome.map(Some).or_else(|error| {
        if is_expected(error.kind()) {
            Ok(None)
        } else {
            Err(error)
        }
    })
}

async fn network(world: &Arc<World>, number: usize) -> Result<Network> {
    Network::from_text(world.net.network().file().text(), world.settings(number)).await
}

impl User {
    pub(super) async fn join(world: &Arc<World>, number: usize) -> Result<Self> {
        let created = Date::today();
        let (wallet, _) = Wallet::create(
            world.net.new_path(),
            &network(world, number).await?,
            Devnet::PASSPHRASE,
        )
        .await?;
        wallet
            .register(
                &world
                    .net
                    .regulator()?
                    .attest(&Admission::new(wallet.address(), number.to_string()))?
                    .attestation,
            )
            .await?;
        world.net.fund(&wallet, FUNDS.to_string().parse()?).await?;
        Ok(Self {
            number,
            created,
            wallet,
            orders: Vec::new(),
            dropped: Vec::new(),
        })
    }

    pub(super) fn plan(&mut self, world: &World, addresses: &[Address]) {
        let order = |count| Order {
            key: format!("order {}.{count}", self.number),
            to: Some(addresses[(self.number + world.pick(1..addresses.len())) % addresses.len()])
                .filter(|_| world.chance(0.85)),
            tag: world.chance(0.4).then_some(self.number * ORDERS + count),
            units: world.pick(1..32),
            confirmed: None,
        };
        self.orders = (0..ORDERS).map(order).collect();
    }

    async fn send(&self, order: &Order) -> Result<Sent> {
        let amount = order.units.to_string().parse()?;
        match order.request()? {
            Some(request) => {
                let payment = request.payment(Some(amount))?;
                self.wallet
                    .pay(payment.memo(&order.key).key(&order.key))
                    .await
            }
            None if self.wallet.network().file().genesis().pool.is_some() => {
                self.wallet
                    .withdraw(WithdrawalOrder::new(amount, EXIT).key(&order.key))
                    .await
            }
            None => {
                self.wallet
                    .redeem(RedemptionOrder::new(amount, &order.key).key(&order.key))
                    .await
            }
        }
    }

    fn record(&mut self, world: &World, order: usize, sent: &Sent) {
        match sent.status {
            Status::Confirmed => self.orders[order].confirmed = Some(sent.id),
            Status::Dropped => self.dropped.push(sent.id),
            _ => {}
        }
        world.note(match sent.status {
            Status::Confirmed => "confirmed",
            Status::Dropped => "dropped",
            Status::Held => "held",
            _ => "pending",
        });
    }

    /// Restores the user's wallet into a new folder, reading the logs from their start or from the
    /// day of the wallet's creation.
    pub(super) async fn restored(&self, world: &Arc<World>) -> Result<Wallet> {
        self.restored_into(world, &world.net.new_path()).await
    }

    /// Like `restored`, but if the restore cannot finish, this opens whatever it has found so far.
    /// While a log is unread, a restore cannot tell an abandoned payment from one whose last share
    /// is in that log.
    pub(super) async fn restored_so_far(&self, world: &Arc<World>) -> Result<Wallet> {
        let folder = world.net.new_path();
        match tolerated(self.restored_into(world, &folder).await)? {
            Some(wallet) => Ok(wallet),
            None => {
                Wallet::open_with(folder, Devnet::PASSPHRASE, world.settings(self.number)).await
            }
        }
    }

    async fn restored_into(&self, world: &Arc<World>, folder: &Path) -> Result<Wallet> {
        let (network, phrase) = (network(world, self.number).await?, self.wallet.phrase()?);
        let passphrase = Devnet::PASSPHRASE;
        if world.chance(0.5) {
            Wallet::restore(folder, &network, &phrase, passphrase).await
        } else {
            Wallet::restore(
                folder,
                &network,
                Restore::from(&phrase).since(self.created),
                passphrase,
            )
            .await
        }
    }

    /// Keeps trying the user's orders for as long as the storm lasts.
    pub(super) async fn weather(&mut self, world: &Arc<World>) -> Result<()> {
        sleep(world.span(0..20_000)).await;
        while world.is_stormy()
            && let Some(order) = self
                .orders
                .iter()
                .position(|order| order.confirmed.is_none())
        {
            let patience = world.span(if world.chance(0.25) {
                0..1500
            } else {
                200_000..200_001
            });
            match timeout(patience, self.send(&self.orders[order])).await {
                Ok(outcome) => tolerated(outcome)?
                    .iter()
                    .for_each(|sent| self.record(world, order, sent)),
                Err(_) => world.note("wallet crash"),
            }
            if world.chance(0.06)
                && let Some(wallet) = tolerated(self.restored(world).await)?
            {
                self.wallet = wallet;
                world.note("restore");
                // The lost folder's last transfer may still be on the wire, and a new one would be
                // its rival.
                if self.orders[order].confirmed.is_none() {
                    break;
                }
            }
            sleep(world.span(0..15_000)).await;
        }
        Ok(())
    }

    pub(super) async fn release_held(&self, world: &World) -> Result<()> {
        let resumed = tolerated(self.wallet.sync().await)?
            .into_iter()
            .flat_map(|report| report.resumed);
        for id in resumed
            .filter(|transfer| transfer.status == Status::Held)
            .map(|transfer| transfer.id)
        {
            if self.wallet.resume(id, None).await?.status == Status::Held {
                let regulator = world.net.regulator()?;
                let waiver = regulator
                    .waive_unchecked(&regulator.review_waiver(&self.wallet.waiver_request(id)?)?)?;
                self.wallet.resume(id, Some(&waiver)).await?;
                world.note("waiver");
            }
        }
        Ok(())
    }

    /// Finishes the user's orders after the storm. Each must go through, unless a limit or the
    /// balance forbids it.
    pub(super) async fn finish(&mut self, world: &World) -> Result<()> {
        'orders: for order in 0..self.orders.len() {
            let mut last = String::new();
            for _ in 0..5 {
                if self.orders[order].confirmed.is_some() {
                    continue 'orders;
                }
                self.release_held(world).await?;
                match self.send(&self.orders[order]).await {
                    Ok(sent) => {
                        self.record(world, order, &sent);
                        last = sent.reason.unwrap_or_default();
                    }
                    Err(error)
                        if matches!(
                            error.kind(),
                            ErrorKind::OverLimit | ErrorKind::InsufficientFunds
                        ) =>
                    {
                        continue 'orders;
                    }
                    Err(error) => last = error.to_string(),
                }
            }
            if self.orders[order].confirmed.is_none() {
                return Err(internal(format!(
                    "liveness: {} does not go through: {last}",
                    self.orders[order].key
                )));
            }
        }
        Ok(())
    }
}
