//! Asking the regulator for the account's next generation.

use paxpay_client::{Result, require};
use paxpay_common::unix_time;
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{
    Address, Booking, Bytes, Payee, PolicyHeader, ReopeningRequest, Secret, Shape, TransferPlan,
    Version, Waiver, WaiverRequest,
};
use paxpay_vault::damaged;

use crate::wallet::escrow::contracts::{Funded, UNSETTLED};
use crate::wallet::ledger::reports::Reports;
use crate::wallet::spend::planner::Planner;
use crate::wallet::spend::sender::Sender;
use crate::wallet::spend::session::{Reading, Session};
use crate::wallet::state::{Intent, Probed, Wallet};

/// Fails while a move would leave money behind, since a retired generation can spend none.
fn expect_emptied(planner: &Planner) -> Result<()> {
    require(
        planner.rules()?.own_listing().closed,
        "payments can still reach this address; have the regulator close it first",
    )?;
    let (wallet, balance) = (planner.wallet, Reports(planner.wallet).balance()?);
    require(
        balance.available.is_zero(),
        format!(
            "this wallet still holds {}; pay it all to the new address first",
            balance.available
        ),
    )?;
    require(
        balance.pending.is_zero(),
        format!(
            "{} is still on its way to this wallet; wait for it",
            balance.pending
        ),
    )?;
    let contract = wallet
        .vault()
        .read(|store| store.last::<Funded>(UNSETTLED))?;
    require(
        contract.is_none(),
        "this wallet is party to an open contract; settle that first",
    )
}

/// Plans the transfer whose proof shows the account's state in a reopening request. The wallet does
/// not send it. It spends only the compliance coin, and is booked in that coin's own period so that
/// the counters are kept.
fn probe(planner: &Planner) -> Result<TransferPlan> {
    let account = planner.holdings.account.ok_or_else(damaged)?;
    Ok(TransferPlan {
        relation: planner.relation()?.version(),
        secret: Secret::random(&mut rand::thread_rng()),
        shape: Shape::Standard,
        time: unix_time(),
        inputs: Vec::new(),
        compliance: Some(account),
        payments: Vec::new(),
        challenge: None,
        shows_latest: false,
        booking: Booking {
            period: account.coin.counters.period,
            exempts_redemption: false,
        },
    })
}

/// # Changing the account
impl Wallet {
    /// Makes the request that the regulator needs in order to change this account's tier, or to
    /// move it `to` a new address. The request shows the account's total and this period's
    /// counters, and is out of date after the wallet's next transfer.
    ///
    /// A move is refused until the regulator has closed this address and no money is left in the
    /// wallet.
    pub async fn reopening_request(&self, to: Option<Address>) -> Result<String> {
        let file = self.network().file();
        self.network().expect_regulated()?;
        let moving_to: Option<Payee> = to.map(|address| address.payee(file.id())).transpose()?;
        let moving_to = moving_to.filter(|payee| *payee != self.viewer().public_keys());
        let session = Session::begin(self, Reading::Always).await?;
        session.expect_synced()?;
        let draft_probe = move |planner: &Planner| {
            planner.expect_ready()?;
            if moving_to.is_some() {
                expect_emptied(planner)?;
            }
            let (plan, wallet) = (probe(planner)?, planner.wallet);
            let serials = plan.serials(wallet.identity().spending_key()?);
            let draft = plan.draft(
                planner.relation()?,
                serials,
                wallet.viewer(),
                wallet.network().id(),
            )?;
            Ok((plan, draft))
        };
        let (plan, draft) = session.with_planner(draft_probe).await?;
        let booked = (plan.relation != Version::FIRST).then_some(plan.booking.period);
        let unsigned = PolicyHeader {
            terms: Waiver::terms(draft.id, booked, file),
            signature: Bytes([0; 64]),
        };
        let probed = Probed(plan.compliance.ok_or_else(damaged)?.coin.rho);
        self.offload(move |wallet| wallet.vault().write(|store| store.put(&probed)))
            .await?;
        let intent = Intent::Transfer(Box::new(plan));
        let request = ReopeningRequest {
            request: Sender(self)
                .prove(&intent, &draft, unsigned, file.first_policy())
                .await?,
            opening: WaiverRequest::new(&draft),
            moving_to,
        };
        Ok(request.to_text(file.id()))
    }
}
