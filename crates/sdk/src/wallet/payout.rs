//! Many payments at once, as in a payroll.

use paxpay_protocol::live::PlannedPayment;

use super::books::Books;
use super::orders::{Orders, nothing_paid};
use super::packing::pack;
use super::planner::{Planner, earlier_payment};
use super::rules::total_of;
use super::sender::Sender;
use super::session::{Reading, Session};
use crate::{Error, Payment, Payout, PayoutRow, Result};

/// What one transfer carries.
struct Group {
    rows: Vec<usize>,
    payments: Vec<PlannedPayment>,
}

/// A payout that has been checked and packed, in the turn that will pay it.
pub(super) struct PlannedPayout<'a> {
    session: Session<'a>,
    pub(super) payout: Payout,
    groups: Vec<Group>,
}

impl<'a> PlannedPayout<'a> {
    pub(super) async fn new(
        books: &'a Books,
        sender: &'a Sender,
        payments: &[Payment],
        run: Option<&str>,
    ) -> Result<Self> {
        let (payments, run) = (payments.to_vec(), run.map(str::to_owned));
        let check =
            move |books: &Books| Ok((Orders(books).rows(&payments, run.as_deref())?, payments));
        let (planned, payments) = books.offload(check).await?;
        let session = Session::begin(books, sender, Reading::Always).await?;
        let plan = session.with_planner(move |planner| plan(planner, &payments, &planned));
        let (payout, groups) = plan.await.map_err(nothing_paid)?;
        Ok(Self {
            session,
            payout,
            groups,
        })
    }

    /// Pays group after group, and stops at the first that is not confirmed.
    pub(super) async fn pay(self, payments: &[Payment]) -> Payout {
        let Self {
            mut session,
            mut payout,
            groups,
        } = self;
        for group in groups {
            payout.stopped = match session.pay_together(&group.payments).await {
                Ok(transfer) => {
                    let (id, status) = (transfer.id, transfer.status());
                    for row in group.rows {
                        (payout.rows[row].id, payout.rows[row].status) = (Some(id), Some(status));
                    }
                    transfer
                        .reason()
                        .map(|reason| format!("transfer {id} is {status}: {reason}"))
                }
                Err(error) => {
                    let first_row = group.rows[0];
                    let place = payments[first_row].place(first_row);
                    Some(error.at(format!("the transfer for {place}")).to_string())
                }
            };
            if payout.stopped.is_some() {
                break;
            }
        }
        payout
    }
}

/// Fills in what an earlier run did with the row. If none began it, this checks that it may be
/// paid.
fn check_row(planner: &Planner, row: &mut PayoutRow, payment: &PlannedPayment) -> Result<()> {
    let Some((earlier, _)) = earlier_payment(planner.books, payment)? else {
        return planner
            .rules()
            .check_payments(std::slice::from_ref(payment));
    };
    (row.id, row.status, row.earlier) = (Some(earlier.id), Some(earlier.status()), true);
    Ok(())
}

/// Packs these rows into transfers of at most `limit`. A direct payment gets one of its own.
fn group(rows: &[usize], planned: &[PlannedPayment], limit: u64) -> Vec<Group> {
    let (direct, shared): (Vec<usize>, Vec<usize>) =
        rows.iter().partition(|row| planned[**row].direct.is_some());
    let amounts: Vec<_> = shared.iter().map(|row| planned[*row].amount).collect();
    let rows_at = |places: Vec<usize>| places.into_iter().map(|place| shared[place]).collect();
    let packed = pack(&amounts, limit).into_iter().map(rows_at);
    let group_of = |rows: Vec<usize>| Group {
        payments: rows.iter().map(|row| planned[*row].clone()).collect(),
        rows,
    };
    let alone = direct.into_iter().map(|row| vec![row]);
    packed.chain(alone).map(group_of).collect()
}

fn plan(
    planner: &Planner,
    payments: &[Payment],
    planned: &[PlannedPayment],
) -> Result<(Payout, Vec<Group>)> {
    let currency = planner.books.network().currency();
    let (mut rows, mut problems) = (Vec::new(), Vec::new());
    for (index, (payment, planned)) in payments.iter().zip(planned).enumerate() {
        let mut row = PayoutRow::unpaid(index, payment, currency.amount(planned.amount));
        if let Err(problem) = check_row(planner, &mut row, planned) {
            problems.push(problem.at(payment.place(index)));
        }
        rows.push(row);
    }
    Error::all(problems)?;

    let due: Vec<_> = (0..rows.len()).filter(|row| !rows[*row].earlier).collect();
    let due_total = due.iter().map(|row| u128::from(planned[*row].amount)).sum();
    let mut payout = Payout {
        total: currency.amount(total_of(planned)),
        due: currency.amount(due_total),
        proofs: 0,
        rows,
        stopped: None,
    };
    if due.is_empty() {
        return Ok((payout, Vec::new()));
    }
    planner.expect_ready()?;
    planner.rules().check_sender(due_total)?;

    let groups = group(&due, planned, planner.rules().limits().per_transfer);
    let size_of = |group: &Group| {
        let sum = group.payments.iter().map(|payment| payment.amount).sum();
        (sum, group.payments.len())
    };
    let sizes: Vec<_> = groups.iter().map(size_of).collect();
    payout.proofs = planner.play(&sizes)?.0.len();
    Ok((payout, groups))
}
