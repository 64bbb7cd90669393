//! The regulator.

use std::path::PathBuf;

use paxpay_sdk::{Admission, LimitsChange, Regulator as Sdk, RegulatorJournal, Result, pasted};
use pyo3::prelude::*;
use serde_json::json;

use crate::failure::raise;
use crate::handle::Handle;
use crate::inputs::{Applicant, ListOrFile, Span, ignoring, listed, optional_amount};
use crate::job::{Job, off_thread};
use crate::network::Network;

/// A change of limits from Python. The array holds the limits per transfer, for life, per period
/// and on intake. The quota of transfers follows, and then `count` or `exempt` for redemptions. A
/// value of `None` leaves that limit as it is.
#[derive(FromPyObject)]
struct Limits([Option<String>; 4], Option<u32>, Option<String>);

impl Limits {
    fn change(self) -> Result<LimitsChange> {
        let Self(amounts, quota, redemptions) = self;
        let setters = [
            LimitsChange::per_transfer,
            LimitsChange::lifetime,
            LimitsChange::per_period,
            LimitsChange::intake,
        ];
        let mut change = LimitsChange::default();
        for (text, set) in amounts.into_iter().zip(setters) {
            if let Some(text) = text {
                change = set(
                    change,
                    optional_amount(Some(text).filter(|text| text != "none"))?,
                );
            }
        }
        if quota.is_some() {
            change = change.transfers(quota);
        }
        if let Some(word) = redemptions {
            change = change.redemptions(word.parse()?);
        }
        Ok(change)
    }
}

#[pyclass(frozen, module = "paxpay._native")]
pub(crate) struct Regulator(Handle<(Sdk, paxpay_sdk::Network)>);

impl Regulator {
    pub(crate) fn new(regulator: Sdk, network: paxpay_sdk::Network) -> Self {
        Self(Handle::new("regulator", (regulator, network)))
    }

    fn edit_list<F>(
        &self,
        addresses: ListOrFile<String>,
        edit: impl FnOnce(Sdk, Vec<paxpay_sdk::Address>) -> F + Send + 'static,
    ) -> PyResult<Job>
    where
        F: Future<Output = Result<paxpay_sdk::PolicyView>> + Send,
    {
        let (regulator, network) = self.0.get()?;
        Job::json(async move {
            let (addresses, _) = off_thread(move || addresses.addresses(&network)).await?;
            edit(regulator, addresses).await
        })
    }
}

#[pymethods]
impl Regulator {
    #[staticmethod]
    fn open(network: &Network, key_file: PathBuf) -> PyResult<Job> {
        let network = network.0.get()?;
        Job::object(async move { Ok(Self::new(Sdk::open(&network, key_file).await?, network)) })
    }

    #[staticmethod]
    fn replace_key(network: &Network, key_file: PathBuf) -> PyResult<Job> {
        let network = network.0.get()?;
        Job::blocking(move || Sdk::replace_key(&network, key_file))
    }

    fn close(&self) -> PyResult<Job> {
        Job::dropping(self.0.take()?)
    }

    fn attest(&self, applicant: Applicant, another_person: bool) -> PyResult<Job> {
        let (regulator, _) = self.0.get()?;
        Job::blocking(move || {
            regulator.attest(&applicant.admission()?.another_person(another_person))
        })
    }

    fn because(&self, reason: &str) -> PyResult<Self> {
        let (regulator, network) = self.0.get()?;
        Ok(Self::new(
            regulator.because(reason).map_err(raise)?,
            network,
        ))
    }

    fn attest_many(&self, people: ListOrFile<Applicant>, dry_run: bool) -> PyResult<Job> {
        let (regulator, network) = self.0.get()?;
        Job::blocking(move || {
            let (admissions, ignored) = people.admissions(&network)?;
            Ok(ignoring(
                json!(regulator.attest_many(&admissions, dry_run)?),
                ignored,
            ))
        })
    }

    fn account_of(&self, identity: String) -> PyResult<Job> {
        let (regulator, _) = self.0.get()?;
        Job::json(async move { regulator.account_of(&identity).await })
    }

    fn account_at(&self, address: String) -> PyResult<Job> {
        let (regulator, _) = self.0.get()?;
        Job::json(async move { regulator.account_at(pasted::address(&address)?).await })
    }

    fn account_behind(&self, digits: String) -> PyResult<Job> {
        let (regulator, _) = self.0.get()?;
        Job::json(async move { regulator.account_behind(&digits).await })
    }

    fn sanction_person(&self, identity: String) -> PyResult<Job> {
        let (regulator, _) = self.0.get()?;
        Job::json(async move { regulator.sanction_person(&identity).await })
    }

    fn free_person(&self, identity: String) -> PyResult<Job> {
        let (regulator, _) = self.0.get()?;
        Job::json(async move { regulator.free_person(&identity).await })
    }

    fn journal(&self, span: Span, identity: Option<String>, as_csv: bool) -> PyResult<Job> {
        let (regulator, _) = self.0.get()?;
        Job::blocking(move || {
            listed(
                &regulator.journal(span.days()?, identity.as_deref())?,
                as_csv,
                RegulatorJournal::to_csv,
            )
        })
    }

    fn reopen(
        &self,
        applicant: Applicant,
        request: Option<String>,
        forget: bool,
        close_old: Option<bool>,
    ) -> PyResult<Job> {
        let (regulator, _) = self.0.get()?;
        Job::json(async move {
            let admission = request
                .into_iter()
                .fold(applicant.admission()?.forget(forget), Admission::request);
            regulator
                .reopen(
                    &close_old
                        .into_iter()
                        .fold(admission, Admission::close_old_address),
                )
                .await
        })
    }

    fn retire(&self, identity: String) -> PyResult<Job> {
        let (regulator, _) = self.0.get()?;
        Job::json(async move { regulator.retire(&identity).await })
    }

    fn close_addresses(&self, addresses: ListOrFile<String>) -> PyResult<Job> {
        self.edit_list(addresses, |regulator, list| async move {
            regulator.close_addresses(&list).await
        })
    }

    fn open_addresses(&self, addresses: ListOrFile<String>) -> PyResult<Job> {
        self.edit_list(addresses, |regulator, list| async move {
            regulator.open_addresses(&list).await
        })
    }

    fn accounts(&self) -> PyResult<Job> {
        let (regulator, _) = self.0.get()?;
        Job::blocking(move || regulator.accounts())
    }

    fn set_limits(&self, tier: u8, limits: Limits) -> PyResult<Job> {
        let (regulator, _) = self.0.get()?;
        Job::json(async move { regulator.change_limits(tier, limits.change()?).await })
    }

    fn set_period(&self, month: String, close_earlier: bool) -> PyResult<Job> {
        let (regulator, _) = self.0.get()?;
        Job::json(async move { regulator.set_period(month.parse()?, close_earlier).await })
    }

    fn add_sanctions(&self, addresses: ListOrFile<String>) -> PyResult<Job> {
        self.edit_list(addresses, |regulator, list| async move {
            regulator.add_sanctions(&list).await
        })
    }

    fn remove_sanctions(&self, addresses: ListOrFile<String>) -> PyResult<Job> {
        self.edit_list(addresses, |regulator, list| async move {
            regulator.remove_sanctions(&list).await
        })
    }

    fn replace_sanctions(&self, addresses: ListOrFile<String>) -> PyResult<Job> {
        self.edit_list(addresses, |regulator, list| async move {
            regulator.replace_sanctions(&list).await
        })
    }

    fn import_sanctions(
        &self,
        addresses: ListOrFile<String>,
        replace: bool,
        dry_run: bool,
    ) -> PyResult<Job> {
        let (regulator, network) = self.0.get()?;
        Job::json(async move {
            let (addresses, ignored) = off_thread(move || addresses.addresses(&network)).await?;
            let change = regulator
                .import_sanctions(&addresses, replace, dry_run)
                .await?;
            let outcome =
                json!({"policy": change.policy, "added": change.added, "lifted": change.lifted});
            Ok(ignoring(outcome, ignored))
        })
    }

    fn renew_policy(&self) -> PyResult<Job> {
        let (regulator, _) = self.0.get()?;
        Job::json(async move { regulator.renew_policy().await })
    }

    fn policy(&self) -> PyResult<Job> {
        let (regulator, _) = self.0.get()?;
        Job::json(async move { regulator.policy().await })
    }

    fn policy_status(&self) -> PyResult<Job> {
        let (regulator, _) = self.0.get()?;
        Job::json(async move { regulator.policy_status().await })
    }

    fn policy_diff(&self, before: Option<u64>, after: Option<u64>) -> PyResult<Job> {
        let (regulator, _) = self.0.get()?;
        Job::json(async move { regulator.policy_diff(before, after).await })
    }

    fn review_waiver(&self, request: String, check: bool) -> PyResult<Job> {
        let (regulator, _) = self.0.get()?;
        if check {
            Job::json(async move { regulator.check_waiver(&request).await })
        } else {
            Job::blocking(move || regulator.review_waiver(&request))
        }
    }

    fn waive(&self, request: String, check: bool) -> PyResult<Job> {
        let (regulator, _) = self.0.get()?;
        if check {
            Job::json(async move { regulator.waive(&regulator.check_waiver(&request).await?) })
        } else {
            Job::blocking(move || regulator.waive_unchecked(&regulator.review_waiver(&request)?))
        }
    }
}
