//! A buyer and a seller with one escrow between them. Their wallets crash and get lost, and they may
//! both claim it.

use std::sync::Arc;

use paxpay_sdk::{Arbiter, ErrorKind, Escrow, EscrowState, Party, Result, Status};
use paxpay_testkit::internal;
use tokio::time::{sleep, timeout};

use super::users::{FUNDS, User, tolerated};
use super::world::{USERS, World};

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    /// The other party concedes to this winner.
    Agreed(Party),
    Decided(Party),
    /// The buyer releases, but has also talked the arbiter into a refund.
    BothClaim,
}

pub(super) struct Deal {
    buyer: User,
    seller: User,
    arbiter: Arbiter,
    units: usize,
    ending: Ending,
    /// The contract's text, once the contract is funded.
    contract: Option<String>,
    /// Each winner, with the verdict in its favour.
    verdicts: Vec<(Party, String)>,
}

fn has_ended(escrow: &Escrow) -> bool {
    matches!(escrow.state, EscrowState::Paid | EscrowState::Refunded)
}

impl Deal {
    pub(super) async fn new(world: &Arc<World>) -> Result<Self> {
        let winner = [Party::Payer, Party::Payee][world.pick(0..2)];
        let deal = Self {
            // Client number `USERS` is taken by the regulator, so the parties get the next two.
            buyer: User::join(world, USERS + 1).await?,
            seller: User::join(world, USERS + 2).await?,
            arbiter: Arbiter::create(world.net.network(), world.net.new_path())?,
            units: world.pick(1..9),
            ending: [
                Ending::Agreed(winner),
                Ending::Decided(winner),
                Ending::BothClaim,
            ][world.pick(0..3)],
            contract: None,
            verdicts: Vec::new(),
        };
        deal.seller
            .wallet
            .accept_arbiter(&deal.arbiter.key())
            .map(|()| deal)
    }

    pub(super) fn parties(&self) -> [&User; 2] {
        [&self.buyer, &self.seller]
    }

    fn user(&self, party: Party) -> &User {
        match party {
            Party::Payer => &self.buyer,
            Party::Payee => &self.seller,
        }
    }

    async fn fund(&self) -> Result<Option<String>> {
        let request = self
            .seller
            .wallet
            .escrow_request(Some(self.units.to_string().parse()?), None)?;
        let (payment, arbiter) = (request.payment(None)?.key("deal"), self.arbiter.key());
        let escrow = self
            .buyer
            .wallet
            .open_escrow(payment, &arbiter, None)
            .await?;
        Ok((escrow.status == Status::Confirmed).then_some(escrow.contract.text))
    }

    async fn judge(&self, contract: &str) -> Result<Vec<(Party, String)>> {
        let decided = |winner| {
            self.arbiter
                .decide(contract, winner)
                .map(|decision| (winner, decision.verdict))
        };
        let released = async || {
            Ok::<_, paxpay_sdk::Error>((
                Party::Payee,
                self.buyer.wallet.release_escrow(contract).await?,
            ))
        };
        Ok(match self.ending {
            Ending::Agreed(Party::Payee) => vec![released().await?],
            Ending::Agreed(Party::Payer) => vec![(
                Party::Payer,
                self.seller.wallet.refund_escrow(contract).await?,
            )],
            Ending::Decided(winner) => vec![decided(winner)?],
            Ending::BothClaim => vec![released().await?, decided(Party::Payer)?],
        })
    }

    /// Takes the deal as far as it can go now, and says whether some claim is final.
    async fn step(&mut self) -> Result<bool> {
        if self.contract.is_none() {
            self.contract = self.fund().await?;
        }
        let Some(contract) = &self.contract else {
            return Ok(false);
        };
        if self.verdicts.is_empty() {
            self.verdicts = self.judge(contract).await?;
        }
        let claims = self
            .verdicts
            .iter()
            .map(|(winner, verdict)| self.user(*winner).wallet.claim_escrow(contract, verdict));
        let mut is_over = false;
        for claimed in futures::future::join_all(claims).await {
            is_over |= tolerated(claimed)?.as_ref().is_some_and(has_ended);
        }
        Ok(is_over)
    }

    /// Keeps trying to finish the deal for as long as the storm lasts.
    pub(super) async fn weather(&mut self, world: &Arc<World>) -> Result<()> {
        sleep(world.span(0..20_000)).await;
        while world.is_stormy() {
            let patience = world.span(if world.chance(0.4) {
                0..3000
            } else {
                200_000..200_001
            });
            match timeout(patience, self.step()).await {
                Ok(Ok(true)) => break,
                Ok(outcome) => drop(tolerated(outcome)?),
                Err(_) => world.note("wallet crash"),
            }
            let user = if world.chance(0.5) {
                &mut self.buyer
            } else {
                &mut self.seller
            };
            if self.contract.is_some()
                && world.chance(0.3)
                && let Some(wallet) = tolerated(user.restored(world).await)?
            {
                user.wallet = wallet;
                world.note("restore with a contract");
            }
            sleep(world.span(0..10_000)).await;
        }
        Ok(())
    }

    /// Finishes the deal after the storm. It must end, unless a limit forbids it or two claims have
    /// split the validators.
    pub(super) async fn finish(&mut self, world: &World) -> Result<()> {
        for _ in 0..5 {
            if self.contract.is_none() {
                self.buyer.release_held(world).await?;
            }
            match self.step().await {
                Ok(true) => return self.sync().await,
                Err(error) if error.kind() == ErrorKind::OverLimit => return Ok(()),
                outcome => drop(tolerated(outcome)?),
            }
        }
        if self.ending == Ending::BothClaim && self.contract.is_some() {
            return self.sync().await;
        }
        Err(internal("liveness: an escrow does not end"))
    }

    async fn sync(&self) -> Result<()> {
        self.buyer.wallet.sync().await?;
        self.seller.wallet.sync().await.map(drop)
    }

    /// Checks that the money is where both wallets say that the contract has put it.
    pub(super) async fn check(&self, world: &World) -> Result<()> {
        self.sync().await?;
        let mut found = Vec::new();
        for wallet in [&self.buyer.wallet, &self.seller.wallet] {
            let (balance, mut states) = (wallet.balance()?, wallet.escrows()?);
            states.retain(|escrow| escrow.state != EscrowState::Dropped);
            let ended = states.iter().filter(|escrow| has_ended(escrow));
            let ended: Vec<_> = ended.map(|escrow| escrow.state).collect();
            found.push((
                balance.available,
                balance.in_escrow.max(balance.escrow_due),
                ended,
            ));
        }

        let state = found[0].2.first().copied();
        let (event, [taken, paid, locked]) = match (&self.contract, state, self.ending) {
            (None, None, _) => ("escrow over a limit", [0, 0, 0]),
            (Some(_), None, Ending::BothClaim) => ("escrow frozen by two claims", [1, 0, 1]),
            (_, Some(EscrowState::Paid), _) if self.has_won(Party::Payee) => {
                ("escrow paid", [1, 1, 0])
            }
            (_, Some(EscrowState::Refunded), _) if self.has_won(Party::Payer) => {
                ("escrow refunded", [0, 0, 0])
            }
            _ => return Err(internal(format!("safety: an escrow ended as {state:?}"))),
        };
        world.note(event);
        let mut expected = Vec::new();
        // The seller's balance counts no contract that the buyer has begun to claim.
        for (funds, locked) in [
            (FUNDS - taken * self.units, locked),
            (FUNDS + paid * self.units, 0),
        ] {
            let locked = (locked * self.units).to_string().parse()?;
            expected.push((funds.to_string().parse()?, locked, Vec::from_iter(state)));
        }
        // A liar may hide its part in the buyer's claim, and a restored buyer posts no certificate.
        // The seller's own claim then stays held, and the seller's balance leaves the contract out.
        let is_held = |escrow: &Escrow| escrow.status == Status::Held;
        if self.ending == Ending::BothClaim
            && state == Some(EscrowState::Refunded)
            && found[1].2.is_empty()
            && self.seller.wallet.escrows()?.iter().any(is_held)
        {
            world.note("lost claim that stays held");
            expected[1].2.clear();
        }
        if found != expected {
            let shown = found
                .iter()
                .map(|(available, locked, ended)| format!("{available}, {locked}, {ended:?}"));
            return Err(internal(format!(
                "safety: after \"{event}\" the parties have {:?}",
                Vec::from_iter(shown)
            )));
        }
        Ok(())
    }

    fn has_won(&self, party: Party) -> bool {
        self.verdicts.iter().any(|(winner, _)| *winner == party)
    }
}
