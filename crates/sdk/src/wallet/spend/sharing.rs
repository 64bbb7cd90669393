//! Making a payment that may share its transfer with others.

use paxpay_client::{Error, ErrorKind, Result};
use paxpay_common::payment::Sent;
use paxpay_protocol::{Bytes, PlannedPayment, Shape};

use super::orders::nothing_paid;
use super::planner::{Planner, earlier_payment};
use super::sender::Sender;
use super::session::{Reading, Session, earlier};
use crate::wallet::ledger::reports::Reports;
use crate::wallet::state::handle::Books;

/// A wide proof costs about three standard ones, so fewer payments are quicker apart.
const FEWEST_TO_SHARE: usize = 3;

/// `own`, and those of `waiting` that can go into one transfer with it, if they are enough. Any
/// that cannot be paid is left to meet its error in its own turn.
fn group(
    planner: &Planner,
    own: PlannedPayment,
    waiting: Vec<PlannedPayment>,
) -> Option<Vec<PlannedPayment>> {
    let admit = |group: &mut Vec<PlannedPayment>, payment: PlannedPayment| {
        let is_new = group.iter().all(|other| other.key != payment.key)
            && matches!(earlier_payment(planner.books, &payment), Ok(None));
        group.push(payment);
        if !is_new || planner.route(group).is_err() {
            group.pop();
        }
    };
    let mut group = Vec::new();
    admit(&mut group, own);
    for payment in waiting {
        if (1..Shape::Wide.recipients()).contains(&group.len()) {
            admit(&mut group, payment);
        }
    }
    (group.len() >= FEWEST_TO_SHARE).then_some(group)
}

fn perhaps_shared(error: Error) -> Error {
    error.so("It may have been paid together with another; look at the history")
}

/// Pays the payment in one transfer with some of those that wait, if that saves proving. The
/// caller then finds by its key whether it has been paid.
async fn pay_with_others(session: &mut Session<'_>, payment: PlannedPayment) -> Result<()> {
    let waiting = session.books.waiting().foremost();
    let group = session.with_planner(move |planner| Ok(group(planner, payment, waiting)));
    let Some(payments) = group.await.map_err(nothing_paid)? else {
        return Ok(());
    };
    let planned = payments.clone();
    let route = session.with_planner(move |planner| planner.route(&planned));
    match session
        .follow(&route.await.map_err(nothing_paid)?, &payments)
        .await
    {
        Err(error) if error.kind() != ErrorKind::StalePlan => Err(error),
        _ => Ok(()),
    }
}

async fn report_if_paid(
    session: &mut Session<'_>,
    payment: &PlannedPayment,
) -> Result<Option<Sent>> {
    let (payment, faults) = (payment.clone(), session.take_faults());
    let report = session.books.offload(move |books| {
        let report = |(transfer, output)| Reports(books).payment(&transfer, output, faults);
        earlier_payment(books, &payment)?.map(report).transpose()
    });
    report.await.map_err(|error| match error.kind() {
        ErrorKind::KeyConflict => nothing_paid(error),
        _ => perhaps_shared(error),
    })
}

/// Like [`Session::pay`], but the payment may share its transfer with others that wait.
pub(crate) async fn pay_shared(
    books: &Books,
    sender: &Sender,
    mut payment: PlannedPayment,
) -> Result<Sent> {
    if earlier(books, &payment).await?.is_some() {
        return Session::pay(books, sender, payment).await;
    }
    payment.key.get_or_insert_with(|| Bytes(rand::random()));
    let place = books.waiting().join(payment.clone());
    let begun = Session::begin(books, sender, Reading::before(books, &payment)).await;
    drop(place);
    let mut session = begun.map_err(perhaps_shared)?;
    if let Some(sent) = report_if_paid(&mut session, &payment).await? {
        return Ok(sent);
    }
    pay_with_others(&mut session, payment.clone()).await?;
    match report_if_paid(&mut session, &payment).await? {
        Some(sent) => Ok(sent),
        None => session.plan_and_execute(payment).await,
    }
}
