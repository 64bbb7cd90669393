//! Many payments at once, as in a payroll.

use paxpay_protocol::plan::{Destination, PlannedPayment};

use super::Wallet;
use super::packing::pack;
use super::rules::limits_of;
use super::selection::count_transfers;
use super::spend::{NOTHING_PAID, Spending};
use crate::payment::key_rows;
use crate::{Error, Payment, Payout, PayoutRow, Result};

/// The rows and the payments of one transfer.
type Group = (Vec<usize>, Vec<PlannedPayment>);

impl Wallet {
    /// Checks every row first, then pays them in as few transfers as the limits allow.
    ///
    /// Running it again pays only the rows that are missing. A row is known by its key or, lacking
    /// one, by its address, amount and memo; to pay the same rows again on purpose, name a new
    /// `run`.
    pub async fn pay_many(&self, payments: &[Payment], run: Option<&str>) -> Result<Payout> {
        let (mut spending, mut payout, groups) = self.prepare_payout(payments, run).await?;
        for (rows, planned) in groups {
            payout.stopped = match self.pay_together(&mut spending, &planned).await {
                Ok(transfer) => {
                    rows.iter().for_each(|row| {
                        (payout.rows[*row].id, payout.rows[*row].status) =
                            (Some(transfer.id), Some(transfer.status()))
                    });
                    transfer.reason().map(|reason| {
                        format!(
                            "transfer {} is {}: {reason}",
                            transfer.id,
                            transfer.status()
                        )
                    })
                }
                Err(error) => Some(
                    error
                        .at(format!(
                            "the transfer for {}",
                            payments[rows[0]].place(rows[0])
                        ))
                        .to_string(),
                ),
            };
            if payout.stopped.is_some() {
                break;
            }
        }
        Ok(payout)
    }

    /// Makes every check of [`Wallet::pay_many`], and says what it would do, without paying.
    pub async fn plan_many(&self, payments: &[Payment], run: Option<&str>) -> Result<Payout> {
        Ok(self.prepare_payout(payments, run).await?.1)
    }

    async fn prepare_payout(
        &self,
        payments: &[Payment],
        run: Option<&str>,
    ) -> Result<(Spending, Payout, Vec<Group>)> {
        let (wallet, owned, run) = (self.clone(), payments.to_vec(), run.map(str::to_owned));
        let planned = crate::blocking(move || {
            let rows = key_rows(&owned, run.as_deref(), wallet.network())?
                .into_iter()
                .zip(owned);
            let plan = |(row, payment): (crate::payment::KeyedRow, Payment)| PlannedPayment {
                to: Destination::Wallet(row.payee),
                amount: row.units,
                memo: payment.memo,
                with_reply_address: payment.reply_address,
                key: wallet.key_hash(Some(&row.key)),
            };
            Ok(rows.map(plan).collect::<Vec<_>>())
        });
        let planned = planned.await.map_err(|error| error.so(NOTHING_PAID))?;
        let spending = self.start_spending().await?;
        let (payout, groups) = self
            .plan_payout(&spending, payments, &planned)
            .map_err(|error| error.so(NOTHING_PAID))?;
        Ok((spending, payout, groups))
    }

    fn plan_payout(
        &self,
        spending: &Spending,
        payments: &[Payment],
        planned: &[PlannedPayment],
    ) -> Result<(Payout, Vec<Group>)> {
        let (network, policy) = (self.network(), &spending.policy);
        let account = self
            .vault()
            .read(super::records::Holdings::read)?
            .account
            .map(|account| account.coin);
        let (mut rows, mut due, mut problems) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (payment, plan)) in payments.iter().zip(planned).enumerate() {
            let mut row = PayoutRow::unpaid(index, payment, network.amount(plan.amount));
            let checked = self.earlier_payment(plan).and_then(|earlier| {
                if let Some((transfer, _)) = earlier {
                    (row.id, row.status, row.earlier) =
                        (Some(transfer.id), Some(transfer.status()), true);
                    return Ok(());
                }
                due.push(index);
                self.check_payments(account.as_ref(), std::slice::from_ref(plan), policy)
            });
            problems.extend(
                checked
                    .err()
                    .map(|problem| problem.at(payment.place(index))),
            );
            rows.push(row);
        }
        Error::all(problems)?;

        let amounts: Vec<_> = due.iter().map(|row| planned[*row].amount).collect();
        let (total, due_total) = (
            planned
                .iter()
                .map(|plan| u128::from(plan.amount))
                .sum::<u128>(),
            amounts.iter().copied().map(u128::from).sum(),
        );
        let mut payout = Payout {
            total: network.amount(total),
            due: network.amount(due_total),
            proofs: 0,
            rows,
            stopped: None,
        };
        if due.is_empty() {
            return Ok((payout, Vec::new()));
        }
        let holdings = self.spendable(spending)?;
        self.check_sender(account.as_ref(), due_total, policy)?;
        let group = |places: Vec<usize>| {
            places
                .into_iter()
                .map(|place| (due[place], planned[due[place]].clone()))
                .unzip()
        };
        let groups: Vec<Group> = pack(&amounts, limits_of(account.as_ref(), policy).per_transfer)
            .into_iter()
            .map(group)
            .collect();
        let sizes = groups
            .iter()
            .map(|(_, planned)| (planned.iter().map(|plan| plan.amount).sum(), planned.len()));
        payout.proofs = count_transfers(holdings.values(), sizes)
            .ok_or_else(|| self.too_little(spending, &holdings, due_total))?;
        Ok((payout, groups))
    }
}
