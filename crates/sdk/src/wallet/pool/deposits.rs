//! Depositing tokens into the pool, for a coin in this wallet.

use std::time::Duration;

use paxpay_client::{Amount, ErrorKind, Result, invalid, require};
use paxpay_common::{discreet_debug, timestamp};
use paxpay_contract::{ChainCall, PoolContract};
use paxpay_protocol::{self as protocol, Bytes, ChainAddress, DepositName, Id};
use paxpay_vault::Transaction;
use serde::Serialize;
use tokio::time::{Instant, sleep};

use super::minting::{ENDED, Minting, Outcome, StoredDeposit, WAITING};
use crate::wallet::coins::holdings::Holdings;
use crate::wallet::state::Wallet;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A chain takes minutes to finalize a block, so the pause between two offers grows to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// Where a deposit stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DepositState {
    /// The validators do not see its call as final. Perhaps nobody has made it.
    Waiting,
    /// The wallet has the coin.
    Confirmed,
    /// Its depositor has cancelled it on the chain, and validators have signed its refund.
    Cancelled,
}

/// A deposit that this wallet folder has begun or resumed.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Deposit {
    /// The id of its request, under which the history shows its coin.
    pub id: Id,
    /// How much is deposited.
    pub amount: Amount,
    /// The address that must make the calls.
    pub depositor: ChainAddress,
    /// Where it stands.
    pub state: DepositState,
    /// When it was begun or resumed, in RFC 3339.
    pub time: String,
    /// While it waits, the two calls for the depositor's chain wallet, in their order.
    pub calls: Vec<ChainCall>,
}
discreet_debug!(Deposit, state);

fn report(store: &Transaction, wallet: &Wallet, stored: &StoredDeposit) -> Result<Deposit> {
    let outcome = stored.current_outcome(store)?;
    let calls = PoolContract::of(wallet.network().file())?.deposit_calls(stored.id, stored.deposit);
    Ok(Deposit {
        id: stored.id,
        amount: wallet.network().currency().amount(stored.deposit.amount),
        depositor: stored.deposit.name.depositor,
        state: match outcome {
            None => DepositState::Waiting,
            Some(Outcome::Minted) => DepositState::Confirmed,
            Some(Outcome::Refunded) => DepositState::Cancelled,
        },
        time: timestamp(stored.asked),
        calls: calls.into_iter().filter(|_| outcome.is_none()).collect(),
    })
}

async fn report_of(wallet: &Wallet, stored: StoredDeposit) -> Result<Deposit> {
    wallet
        .offload(move |wallet| wallet.vault().read(|store| report(store, wallet, &stored)))
        .await
}

/// A waiting deposit with these terms, or else a new name. It fails if the wallet could not spend the coin.
fn name_for(
    store: &Transaction,
    wallet: &Wallet,
    amount: u64,
    depositor: ChainAddress,
) -> Result<DepositName> {
    if wallet.network().is_regulated() && Holdings::read(store)?.account.is_none() {
        return Err(ErrorKind::NotRegistered.because("this wallet has no account, so it could neither pay nor withdraw a deposit; register first"));
    }
    for stored in store.all::<StoredDeposit>(WAITING)? {
        let protocol::Deposit {
            name,
            amount: earlier,
        } = stored.deposit;
        if (name.depositor, earlier) == (depositor, amount)
            && stored.current_outcome(store)?.is_none()
        {
            return Ok(name);
        }
    }
    Ok(DepositName {
        depositor,
        nonce: Bytes(rand::random()),
    })
}

/// # Deposits
impl Wallet {
    /// Begins a deposit from the address `depositor`, and returns the calls that this address must make on the
    /// chain. The amount and the address are public. Once the calls are final, [`Wallet::wait_for_deposit`] mints the
    /// coin, and so does any sync within a day.
    ///
    /// While a deposit with the same amount and address waits, this gives that one again. The pool takes it only once.
    ///
    /// ```
    /// use paxpay_sdk::pool::{DepositState, WithdrawalOrder, chain_address};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().pooled().simulated_proofs().start().await?;
    /// # let (wallet, chain) = (net.wallet().await?, net.chain()?);
    /// let mine = chain_address("0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed")?;
    /// let deposit = wallet.deposit("100.00".parse()?, mine).await?;
    /// for call in &deposit.calls {
    ///     // The user's own chain wallet makes each call.
    ///     chain.send(mine, call)?;
    /// }
    /// # chain.finalize();
    /// let deposit = wallet.wait_for_deposit(deposit.id, None).await?;
    /// assert_eq!(deposit.state, DepositState::Confirmed);
    ///
    /// let sent = wallet.withdraw(WithdrawalOrder::new("40.00".parse()?, mine)).await?;
    /// chain.send(mine, &wallet.withdrawal_call(sent.id).await?)?;
    /// assert_eq!(wallet.balance()?.available.to_string(), "60.00");
    /// # Ok(()) }
    /// ```
    pub async fn deposit(&self, amount: Amount, depositor: ChainAddress) -> Result<Deposit> {
        let (network, minting) = (self.network(), Minting(self));
        let (largest, amount) = (
            PoolContract::of(network.file())?.terms().largest,
            network.currency().positive_units(amount)?,
        );
        if amount > largest {
            return Err(ErrorKind::OverLimit.because(format!(
                "the pool takes at most {} at a time",
                network.currency().money(largest)
            )));
        }
        require(
            depositor != ChainAddress::ZERO,
            "nobody can deposit from the zero address",
        )?;
        self.identity().spending_key()?;
        let turn = self.take_turn().await?;
        let name = self.offload(move |wallet| {
            wallet
                .vault()
                .read(|store| name_for(store, wallet, amount, depositor))
        });
        let deposit = protocol::Deposit {
            name: name.await?,
            amount,
        };
        // No call is given out until a quorum has shown that it is ready to mint.
        let begun = minting
            .begin(deposit, &minting.draft(deposit).await?)
            .await?;
        report_of(self, minting.advance(&turn, begun).await?).await
    }

    /// Takes up a deposit that another folder with this phrase began, given the sender and the data of its
    /// transaction on the chain.
    pub async fn resume_deposit(&self, depositor: ChainAddress, data: &str) -> Result<Deposit> {
        let (id, name, amount) =
            PoolContract::of(self.network().file())?.read_deposit_call(depositor, data)?;
        let not_ours = || {
            invalid(
                "this wallet did not make that deposit for that address. If no wallet did, `paxpay pool refund` gets the tokens back",
            )
        };
        let (minting, deposit) = (
            Minting(self),
            protocol::Deposit {
                name,
                amount: amount.ok_or_else(not_ours)?,
            },
        );
        let draft = minting.draft(deposit).await?;
        if draft.id != id {
            return Err(not_ours());
        }
        self.identity().spending_key()?;
        // Another copy may have spent the coin already, which only the logs show.
        self.sync().await?;
        let (turn, begun) = (
            self.take_turn().await?,
            minting.begin(deposit, &draft).await?,
        );
        report_of(self, minting.advance(&turn, begun).await?).await
    }

    /// Offers a deposit to the validators until they have minted it, but for no longer than `longest`. Running out of
    /// time is not an error, so check the result's state.
    pub async fn wait_for_deposit(&self, id: Id, longest: Option<Duration>) -> Result<Deposit> {
        let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            let turn = self.take_turn().await?;
            let stored = self
                .read(move |store| store.get::<StoredDeposit>(&id))
                .await?;
            let stored = stored.ok_or_else(|| {
                ErrorKind::NotFound.because("this wallet folder has no deposit with that id")
            })?;
            let outcome = match stored.outcome {
                None => Minting(self).advance(&turn, stored).await,
                Some(_) => Ok(stored),
            };
            drop(turn);
            let left = longest.map_or(Duration::MAX, |longest| {
                longest.saturating_sub(started.elapsed())
            });
            match outcome {
                Ok(stored) if stored.outcome.is_some() || left.is_zero() => {
                    return report_of(self, stored).await;
                }
                Err(error) if error.kind() != ErrorKind::Unavailable || left.is_zero() => {
                    return Err(error);
                }
                _ => sleep(pause.min(left)).await,
            }
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }

    /// Offers every waiting deposit once, however old, and lists all the deposits that this folder knows.
    pub async fn deposits(&self) -> Result<Vec<Deposit>> {
        PoolContract::of(self.network().file())?;
        Minting(self)
            .advance_all(&self.take_turn().await?, 0)
            .await?;
        let list = |wallet: &Wallet| {
            wallet.vault().read(|store| {
                let mut all = [store.all::<StoredDeposit>(ENDED)?, store.all(WAITING)?].concat();
                all.sort_by_key(|stored| stored.asked);
                all.iter()
                    .map(|stored| report(store, wallet, stored))
                    .collect()
            })
        };
        self.offload(list).await
    }
}
