//! Makes a payment that may share its transfer, and so its proof, with other payments that are
//! waiting for the wallet's turn.

use paxpay_client::{Error, ErrorKind, Fault, Result};
use paxpay_common::Sent;
use paxpay_protocol::{Bytes, PlannedPayment, Shape};

use super::orders::nothing_paid;
use super::pay::{Order, pay_once};
use super::planner::{Planner, Route, earlier_payment};
use super::session::{Reading, Session};
use crate::wallet::ledger::reports::Reports;
use crate::wallet::state::Wallet;

/// A wide proof costs about three standard ones, so fewer payments are quicker apart.
const FEWEST_TO_SHARE: usize = 3;

/// Chooses the payments that share a transfer with `own`, and the route that pays them. The result
/// is `None` if they are too few to be worth a wide proof. A waiting payment that cannot be made is
/// left out, and meets its error in its own turn.
fn group(
    planner: &Planner,
    own: PlannedPayment,
    waiting: Vec<PlannedPayment>,
) -> Option<(Vec<PlannedPayment>, Route)> {
    let admit = |group: &mut Vec<PlannedPayment>, payment: PlannedPayment| {
        let is_new = group.iter().all(|other| other.key != payment.key)
            && matches!(earlier_payment(planner.wallet, &payment), Ok(None));
        group.push(payment);
        if !is_new || planner.route(group).is_err() {
            group.pop();
        }
    };
    planner.can_prove(Shape::Wide).ok()?.then_some(())?;
    let mut group = Vec::new();
    admit(&mut group, own);
    for payment in waiting {
        if (1..Shape::Wide.recipients()).contains(&group.len()) {
            admit(&mut group, payment);
        }
    }
    let route = (group.len() >= FEWEST_TO_SHARE).then(|| planner.route(&group))?;
    Some((group, route.ok()?))
}

fn perhaps_shared(error: Error) -> Error {
    error.so("It may have been paid together with another; look at the history")
}

/// Reports the payment if its key shows that it has been made, perhaps with another caller's.
async fn report_if_paid(
    wallet: &Wallet,
    payment: &PlannedPayment,
    faults: Vec<Fault>,
) -> Result<Option<Sent>> {
    let payment = payment.clone();
    let report = wallet.offload(move |wallet| {
        let report = |(transfer, output)| Reports(wallet).payment(&transfer, output, faults);
        earlier_payment(wallet, &payment)?.map(report).transpose()
    });
    report.await.map_err(|error| match error.kind() {
        ErrorKind::KeyConflict => nothing_paid(error),
        _ => perhaps_shared(error),
    })
}

impl Wallet {
    /// Like [`Wallet::pay`], but the payment may share its transfer with others that wait.
    pub(super) async fn pay_shared(&self, mut payment: PlannedPayment) -> Result<Sent> {
        if Order::of(payment.clone())
            .find_earlier(self)
            .await?
            .is_some()
        {
            return pay_once(self, Order::of(payment)).await;
        }
        payment.key.get_or_insert_with(|| Bytes(rand::random()));
        let place = self.waiting().join(payment.clone());
        let begun = Session::begin(self, Reading::before(self, &payment)).await;
        drop(place);
        let mut session = begun.map_err(perhaps_shared)?;
        if let Some(sent) = report_if_paid(self, &payment, Vec::new()).await? {
            return Ok(sent);
        }
        let (own, waiting) = (payment.clone(), self.waiting().foremost());
        let group = session.with_planner(move |planner| Ok(group(planner, own, waiting)));
        if let Some((payments, route)) = group.await.map_err(nothing_paid)? {
            let faults = match session.pay(&Order::together(payments).along(route)).await {
                // The key in conflict may be another caller's. This payment's own is looked up below.
                Err(error)
                    if matches!(error.kind(), ErrorKind::StalePlan | ErrorKind::KeyConflict) =>
                {
                    Vec::new()
                }
                made => made?.faults,
            };
            if let Some(sent) = report_if_paid(self, &payment, faults).await? {
                return Ok(sent);
            }
        }
        session.pay(&Order::of(payment)).await?.report(self).await
    }
}
