//! Checks a payment against the policy, and chooses the coins and the transfers that make it.

use paxpay_client::{Error, ErrorKind, Result};
use paxpay_common::Status;
use paxpay_protocol::{
    CheckedPolicy, Circuit, Coin, Destination, PlannedPayment, Relation, Rho, Shape, Signed,
    TransferPlan,
};
use paxpay_vault::Transaction;

use super::rules::{Rules, choose_relation, expect_escrow, redeemed_by, total_of};
use crate::wallet::coins::holdings::Holdings;
use crate::wallet::coins::index::IndexedCoin;
use crate::wallet::coins::selection::{Played, Step, next_merge, play, usage_of, within};
use crate::wallet::invoices::paid as invoices_paid;
use crate::wallet::state::changes::payment_with_key;
use crate::wallet::state::{Transfer, Wallet};

/// A coin that a planned transfer spends.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    /// A coin that the wallet holds now.
    Held(Rho),
    /// The change of the earlier transfer at this position in the route.
    ChangeOf(usize),
}

impl Source {
    pub(crate) fn held(&self) -> Option<Rho> {
        match self {
            Self::Held(rho) => Some(*rho),
            Self::ChangeOf(_) => None,
        }
    }
}

/// One transfer of a route.
#[derive(Clone)]
pub(crate) struct Leg {
    pub(crate) shape: Shape,
    pub(crate) sources: Vec<Source>,
}

/// The transfers that make some payments: any merges, and then the one that pays.
#[derive(Clone)]
pub(crate) struct Route {
    pub(crate) merges: Vec<Leg>,
    pub(crate) paying: Leg,
    /// The values of the coins that the route spends and that the wallet holds now.
    pub(crate) coins: Vec<u64>,
    pub(crate) change: u64,
}

impl Route {
    /// The `rho` of each coin that the route spends and that the wallet holds now.
    pub(crate) fn held_rhos(&self) -> Vec<Rho> {
        let sources = self
            .merges
            .iter()
            .chain([&self.paying])
            .flat_map(|leg| &leg.sources);
        sources.filter_map(Source::held).collect()
    }
}

/// Finds the earlier payment with this payment's idempotency key, and returns its transfer and its
/// position among the outputs. This fails if the two payments differ.
pub(crate) fn earlier_payment(
    wallet: &Wallet,
    payment: &PlannedPayment,
) -> Result<Option<(Transfer, u8)>> {
    let Some(hash) = payment.key else {
        return Ok(None);
    };
    let Some((transfer, output)) = wallet
        .vault()
        .read(|store| payment_with_key(store, &hash))?
    else {
        return Ok(None);
    };
    let is_same = |made: &PlannedPayment| match (made.to, payment.to) {
        // The issuer's key may have been replaced meanwhile.
        (Destination::Issuer(_), Destination::Issuer(_)) => {
            (made.amount, &made.memo) == (payment.amount, &payment.memo)
        }
        // A wallet of format 1 paid a direct request like any other, so `direct` is left out of the
        // comparison.
        _ => {
            *payment
                == PlannedPayment {
                    direct: payment.direct,
                    rest_of: payment.rest_of,
                    ..made.clone()
                }
        }
    };
    if !transfer
        .payments()
        .get(usize::from(output))
        .is_some_and(is_same)
    {
        let cause = format!(
            "that key was used for a different payment, in transfer {}",
            transfer.id
        );
        return Err(ErrorKind::KeyConflict.because(cause));
    }
    Ok(Some((transfer, output)))
}

/// Fails if one of the payments is for an invoice that this wallet has paid, or begun to pay.
pub(crate) fn expect_invoices_unpaid(wallet: &Wallet, payments: &[PlannedPayment]) -> Result<()> {
    wallet
        .vault()
        .read(|store| invoices_paid::expect_invoices_unpaid(store, payments))
}

/// Plans transfers from the wallet's holdings at one moment, under one policy. Making a planner
/// reads the vault, and so blocks.
pub(crate) struct Planner<'a> {
    pub(crate) wallet: &'a Wallet,
    pub(crate) holdings: Holdings,
    policy: &'a CheckedPolicy,
    /// Why the last sync failed. That may be the true reason why something seems to be missing.
    unsynced: Option<Error>,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(
        wallet: &'a Wallet,
        policy: &'a CheckedPolicy,
        unsynced: Option<Error>,
    ) -> Result<Self> {
        let holdings = wallet.vault().read(Holdings::read)?;
        Ok(Self {
            wallet,
            holdings,
            policy,
            unsynced,
        })
    }

    /// A planner like this one, but for the account of the given generation.
    pub(crate) fn for_generation(&self, generation: u32) -> Result<Self> {
        let mut planner = Self::new(self.wallet, self.policy, self.unsynced.clone())?;
        self.read(|store| planner.holdings.turn_to(store, generation))?;
        Ok(planner)
    }

    /// The relation of the next transfer.
    pub(crate) fn relation(&self) -> Result<&'static dyn Relation> {
        choose_relation(self.wallet.network(), self.policy, self.holdings.account())
    }

    /// The relation of the transfer that makes these payments.
    pub(crate) fn relation_for(
        &self,
        payments: &[PlannedPayment],
    ) -> Result<&'static dyn Relation> {
        let relation = self.relation()?;
        if payments.iter().any(|payment| payment.escrow.is_some()) {
            expect_escrow(self.wallet.network(), self.policy, relation.version())?;
        }
        Ok(relation)
    }

    pub(crate) fn rules(&self) -> Result<Rules<'_>> {
        let (account, currency) = (self.holdings.account(), self.wallet.network().currency());
        Ok(Rules::new(
            self.policy,
            account,
            currency,
            self.relation()?.version(),
        ))
    }

    /// Checks that a transfer which is about to be proved keeps to the policy.
    pub(crate) fn check(&self, plan: &TransferPlan) -> Result<()> {
        Rules::check_plan(plan, self.policy, self.wallet.network().currency())
    }

    /// Whether the network has keys for this shape, and the settings allow the memory for its proof.
    pub(crate) fn can_prove(&self, shape: Shape) -> Result<bool> {
        let (network, circuit) = (self.wallet.network(), Circuit::Transfer(shape));
        let keys = network
            .file()
            .current_keys(self.relation()?.version(), circuit.name());
        Ok(keys.is_ok_and(|keys| network.settings().expect_memory_for(keys).is_ok()))
    }

    /// The shape that merges the most coins.
    fn widest_merge(&self) -> Result<Shape> {
        for shape in [Shape::Sweep, Shape::Wide] {
            if self.can_prove(shape)? {
                return Ok(shape);
            }
        }
        Ok(Shape::Standard)
    }

    /// Fails unless a new transfer may be made: the wallet must be registered, no earlier transfer
    /// may be pending, and no held one may be spending the compliance coin.
    pub(crate) fn expect_ready(&self) -> Result<()> {
        let account = self.holdings.account();
        for earlier in self.holdings.open.iter().filter(|open| !open.is_claim()) {
            let spends_account = account.is_some_and(|account| earlier.spends(account.rho));
            if earlier.status() == Status::Pending || spends_account {
                earlier.expect_confirmed("an earlier transfer")?;
            }
        }
        self.expect_registered()
    }

    pub(crate) fn expect_registered(&self) -> Result<()> {
        if self.wallet.network().is_regulated() && self.holdings.account().is_none() {
            let cause = "this wallet is not registered; ask the regulator for an attestation";
            return Err(self.unless_unsynced(ErrorKind::NotRegistered.because(cause)));
        }
        Ok(())
    }

    /// Replaces `error` with that of the failed sync, if there was one.
    fn unless_unsynced(&self, error: Error) -> Error {
        self.unsynced.clone().unwrap_or(error)
    }

    fn too_little(&self, needed: u128) -> Error {
        let currency = self.wallet.network().currency();
        let needed = currency.money(needed);
        let available = currency.money(self.holdings.available.value);
        let cause = format!("{needed} is needed, and {available} is available");
        self.unless_unsynced(ErrorKind::InsufficientFunds.because(cause))
    }

    fn read<T>(&self, work: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        self.wallet.vault().read(work)
    }

    /// Works out the transfers that make these groups of payments, each given as its sum and its
    /// count. Also returns the coins that they were chosen from.
    ///
    /// `redeemed` is the amount that goes to the issuer, if the only group is a redemption. If
    /// merges would break a limit and `may_be_wide` is set, one wide transfer is tried instead.
    pub(crate) fn play(
        &self,
        groups: &[(u64, usize)],
        redeemed: u64,
        may_be_wide: bool,
    ) -> Result<(Vec<Played>, Vec<IndexedCoin>)> {
        let amounts: Vec<_> = groups.iter().map(|(amount, _)| *amount).collect();
        let total = amounts.iter().copied().map(u128::from).sum();
        if total > self.holdings.available.value {
            return Err(self.too_little(total));
        }
        let (rules, widest) = (self.rules()?, self.widest_merge()?);
        let play_with = |held: &[IndexedCoin]| {
            play(values_of(held), groups.iter().copied(), widest)
                .ok_or_else(|| self.too_little(total))
        };
        let mut held = self.read(|store| self.holdings.choices(store, &amounts))?;
        let mut played = play_with(&held)?;

        let room = u128::from(rules.left_in_period().intake);
        let is_over_cap = |played: &[Played], held: &[IndexedCoin]| {
            rules.has_intake_cap() && usage_of(played, held, redeemed).intake > room
        };
        if is_over_cap(&played, &held) {
            // The index is in the order of values, so finding the change means reading all of it.
            let all = self.read(|store| self.holdings.smallest(store, usize::MAX))?;
            let chosen = within(&all, total, room)
                .or_else(|| within(&all, total, room + u128::from(redeemed)));
            held = chosen.ok_or_else(|| rules.over_intake_cap())?;
            played = play_with(&held)?;
        }
        let Err(over_limit) = rules.check_usage(usage_of(&played, &held, redeemed)) else {
            return Ok((played, held));
        };
        // Merges use up the quota, and count coins as intake that a redemption would have given
        // back directly. One wide transfer avoids both.
        let may_be_wide = may_be_wide && self.can_prove(Shape::Wide)?;
        let Some((played, held)) = in_one_transfer(held, total).filter(|_| may_be_wide) else {
            return Err(over_limit);
        };
        rules.check_usage(usage_of(&played, &held, redeemed))?;
        Ok((played, held))
    }

    /// How to make the payments in one transfer, if they may be made.
    pub(crate) fn route(&self, payments: &[PlannedPayment]) -> Result<Route> {
        expect_invoices_unpaid(self.wallet, payments)?;
        self.expect_ready()?;
        self.relation_for(payments)?;
        self.rules()?.check_transfer(payments)?;
        let total = total_of(payments);
        let amount = u64::try_from(total).map_err(|_| self.too_little(total))?;
        let may_be_wide = !payments.iter().any(PlannedPayment::needs_own_transfer);
        let (played, held) = self.play(
            &[(amount, payments.len())],
            redeemed_by(payments),
            may_be_wide,
        )?;
        let (paying, merges) = played.split_last().ok_or_else(|| self.too_little(total))?;
        let numbers = played.iter().flat_map(|played| &played.step.coins);
        let spent = numbers.filter_map(|number| held.get(*number));
        Ok(Route {
            merges: merges.iter().map(|merge| leg(merge, &held)).collect(),
            paying: leg(paying, &held),
            coins: spent.map(|coin| coin.value).collect(),
            change: paying.change,
        })
    }

    /// The coins with these `rho`, if all of them are still available.
    pub(crate) fn coins(&self, rhos: &[Rho]) -> Result<Vec<Signed<Coin>>> {
        let stale = || {
            ErrorKind::StalePlan
                .because("a coin of the plan has been spent or reserved since; plan again")
        };
        self.read(|store| {
            let coin_with = |rho| Ok(self.holdings.coin(store, rho)?.ok_or_else(stale)?.signed);
            rhos.iter().map(coin_with).collect()
        })
    }

    /// The shape and the coins of the next transfer towards holding one coin. A last coin that is
    /// known only from a token is spent too, so that a restore finds its change.
    pub(crate) fn next_merge(&self) -> Result<Option<(Shape, Vec<Signed<Coin>>)>> {
        let (rules, widest) = (self.rules()?, self.widest_merge()?);
        let room = if rules.has_intake_cap() {
            rules.left_in_period().intake.into()
        } else {
            u128::MAX
        };
        let smallest =
            self.read(|store| self.holdings.smallest_within(store, widest.inputs(), room))?;
        if let Some(step) = next_merge(&values_of(&smallest), widest) {
            let rhos: Vec<_> = step.coins.iter().map(|coin| smallest[*coin].rho).collect();
            return Ok(Some((step.shape, self.coins(&rhos)?)));
        }
        if rules.has_intake_cap() && self.holdings.available.coins > smallest.len().max(1) as u64 {
            return Err(rules.over_intake_cap().at("a further merge"));
        }
        // Any coins besides the last are too large to be merged, and there can be only a few.
        self.read(|store| {
            for coin in self.holdings.smallest(store, usize::MAX)? {
                if let Some(owned) = self.holdings.coin(store, &coin.rho)?
                    && !owned.recoverable
                {
                    return Ok(Some((Shape::Standard, vec![owned.signed])));
                }
            }
            Ok(None)
        })
    }
}

/// One wide transfer that pays `amount` from the fewest of `held`, if those fit into it.
fn in_one_transfer(
    mut held: Vec<IndexedCoin>,
    amount: u128,
) -> Option<(Vec<Played>, Vec<IndexedCoin>)> {
    let (mut chosen, mut worth) = (Vec::new(), 0);
    held.sort_unstable();
    while worth < amount {
        let largest = held.pop()?;
        worth += u128::from(largest.value);
        chosen.push(largest);
    }
    let step = Step {
        shape: Shape::Wide,
        coins: (0..chosen.len()).collect(),
        pays: true,
    };
    let change = (worth - amount).try_into().ok()?;
    (chosen.len() <= Shape::Wide.inputs()).then(|| (vec![Played { step, change }], chosen))
}

fn values_of(coins: &[IndexedCoin]) -> Vec<u64> {
    coins.iter().map(|coin| coin.value).collect()
}

/// Turns a played transfer into a leg of a route. `held` are the coins that the transfer was chosen
/// from.
fn leg(Played { step, .. }: &Played, held: &[IndexedCoin]) -> Leg {
    let source_of = |number: &usize| match held.get(*number) {
        Some(coin) => Source::Held(coin.rho),
        None => Source::ChangeOf(number - held.len()),
    };
    Leg {
        shape: step.shape,
        sources: step.coins.iter().map(source_of).collect(),
    }
}
