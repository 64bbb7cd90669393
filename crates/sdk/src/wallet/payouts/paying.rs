//! Plans a payout, and then pays it one transfer at a time.

use paxpay_client::{Error, ErrorKind, Result};
use paxpay_common::{Payment, Payout, PayoutRow, Run, expect_unedited};
use paxpay_protocol::{PlannedPayment, Shape};
use paxpay_vault::Transaction;

use super::packing::pack;
use super::run_index::RunOfKey;
use super::runs::left_rows;
use crate::wallet::spend::orders::{Orders, nothing_paid};
use crate::wallet::spend::pay::Order;
use crate::wallet::spend::planner::{Planner, earlier_payment, expect_invoices_unpaid};
use crate::wallet::spend::rules::total_of;
use crate::wallet::spend::session::{Reading, Session};
use crate::wallet::state::{Transfer, Wallet};

/// What one transfer carries.
struct Group {
    rows: Vec<usize>,
    payments: Vec<PlannedPayment>,
}

/// A payout that has been checked and packed, in the turn that will pay it.
pub(crate) struct PlannedPayout<'a> {
    session: Session<'a>,
    pub(crate) payout: Payout,
    groups: Vec<Group>,
    /// The run of each row's key. These records are stored before anything is paid.
    keys_of_run: Vec<RunOfKey>,
}

impl<'a> PlannedPayout<'a> {
    pub(crate) async fn new(wallet: &'a Wallet, payments: &[Payment], run: Run) -> Result<Self> {
        let (payments, allows_edits, run) =
            (payments.to_vec(), run.allows_edits(), run.into_name());
        let check = move |wallet: &Wallet| {
            Ok((
                Orders(wallet).rows(&payments, run.as_deref())?,
                payments,
                run,
            ))
        };
        let (planned, payments, run) = wallet.offload(check).await?;
        let keys = planned.iter().filter_map(|planned| planned.key);
        let keys_of_run = keys
            .map(|key| RunOfKey(key, run.clone().unwrap_or_default()))
            .collect();
        let session = Session::begin(wallet, Reading::Always).await?;
        let plan = session.with_planner(move |planner| {
            let rows = checked_rows(planner, &payments, &planned)?;
            if !allows_edits && rows.iter().any(|row| !row.earlier) {
                let (wallet, run) = (planner.wallet, run.as_deref());
                let left = left_rows(wallet, run, &payments, &planned)?;
                expect_unedited(left, &payments, &rows, run, wallet.network())?;
            }
            plan(planner, rows, &planned)
        });
        let (payout, groups) = plan.await.map_err(nothing_paid)?;
        Ok(Self {
            session,
            payout,
            groups,
            keys_of_run,
        })
    }

    /// Pays group after group, and stops at the first that is not confirmed.
    pub(crate) async fn pay(self, payments: &[Payment]) -> Result<Payout> {
        let Self {
            mut session,
            mut payout,
            groups,
            keys_of_run,
        } = self;
        if !groups.is_empty() {
            let note = move |wallet: &Wallet| {
                let put_all =
                    |store: &Transaction| keys_of_run.iter().try_for_each(|key| key.save(store));
                wallet.vault().write(put_all)
            };
            session.wallet.offload(note).await.map_err(nothing_paid)?;
        }
        for group in groups {
            payout.stopped = match pay_group(&mut session, group.payments).await {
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
        Ok(payout)
    }
}

/// Fails if another copy of the wallet has made one of the payments since they were checked.
async fn pay_group(session: &mut Session<'_>, payments: Vec<PlannedPayment>) -> Result<Transfer> {
    let made = session.pay(&Order::together(payments)).await?;
    if made.is_repeat {
        let cause = format!(
            "another copy of this wallet has made one of these payments, in transfer {}",
            made.transfer.id
        );
        return Err(nothing_paid(ErrorKind::EarlierTransfer.because(cause)));
    }
    Ok(made.transfer)
}

/// Fills in what an earlier run did with the row. If none began it, this checks that it may be
/// paid.
fn check_row(planner: &Planner, row: &mut PayoutRow, payment: &PlannedPayment) -> Result<()> {
    let Some((earlier, _)) = earlier_payment(planner.wallet, payment)? else {
        expect_invoices_unpaid(planner.wallet, std::slice::from_ref(payment))?;
        return planner
            .rules()?
            .check_payments(std::slice::from_ref(payment));
    };
    (row.id, row.status, row.earlier) = (Some(earlier.id), Some(earlier.status()), true);
    Ok(())
}

/// Packs these rows into transfers of at most `limit`. A direct payment gets one of its own, and so does
/// every payment unless they `may_share`.
fn group(rows: &[usize], planned: &[PlannedPayment], limit: u64, may_share: bool) -> Vec<Group> {
    let (direct, shared): (Vec<usize>, Vec<usize>) = rows
        .iter()
        .partition(|row| !may_share || planned[**row].direct.is_some());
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

fn checked_rows(
    planner: &Planner,
    payments: &[Payment],
    planned: &[PlannedPayment],
) -> Result<Vec<PayoutRow>> {
    let currency = planner.wallet.network().currency();
    let (mut rows, mut problems) = (Vec::new(), Vec::new());
    for (index, (payment, planned)) in payments.iter().zip(planned).enumerate() {
        let mut row = PayoutRow::unpaid(index, payment, currency.amount(planned.amount));
        if let Err(problem) = check_row(planner, &mut row, planned) {
            problems.push(problem.at(payment.place(index)));
        }
        rows.push(row);
    }
    Error::all(problems).map(|()| rows)
}

fn plan(
    planner: &Planner,
    rows: Vec<PayoutRow>,
    planned: &[PlannedPayment],
) -> Result<(Payout, Vec<Group>)> {
    let currency = planner.wallet.network().currency();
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
    let rules = planner.rules()?;
    rules.check_standing()?;
    rules.check_sending(due_total)?;

    let groups = group(
        &due,
        planned,
        rules.limits().per_transfer,
        planner.can_prove(Shape::Wide)?,
    );
    let size_of = |group: &Group| {
        let sum = group.payments.iter().map(|payment| payment.amount).sum();
        (sum, group.payments.len())
    };
    let sizes: Vec<_> = groups.iter().map(size_of).collect();
    payout.proofs = planner.play(&sizes, 0, false)?.0.len();
    Ok((payout, groups))
}
