//! The issuer.

use std::path::PathBuf;

use paxpay_sdk::{
    Issuer as Sdk, IssuerJournal, JournalFilter, MintRun, Reference, Rejection, Run, Settlement,
    pasted,
};
use pyo3::prelude::*;
use serde_json::json;

use crate::handle::Handle;
use crate::inputs::{ListOrFile, Row, Span, ignoring, listed};
use crate::job::{Job, off_thread};
use crate::network::Network;

#[pyclass(frozen, module = "paxpay._native")]
pub(crate) struct Issuer(Handle<(Sdk, paxpay_sdk::Network)>);

impl Issuer {
    pub(crate) fn new(issuer: Sdk, network: paxpay_sdk::Network) -> Self {
        Self(Handle::new("issuer", (issuer, network)))
    }
}

#[pymethods]
impl Issuer {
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

    fn mint(
        &self,
        to: String,
        amount: String,
        reference: String,
        repeat_keys: bool,
    ) -> PyResult<Job> {
        let (issuer, _) = self.0.get()?;
        let reference = Reference::from(&reference).may_repeat(repeat_keys);
        Job::json(async move {
            issuer
                .mint(pasted::address(&to)?, amount.parse()?, reference)
                .await
        })
    }

    fn mint_many(
        &self,
        rows: ListOrFile<Row>,
        run: Option<String>,
        dry_run: bool,
        repeat_keys: bool,
        allow_edits: bool,
    ) -> PyResult<Job> {
        let (issuer, network) = self.0.get()?;
        let run = Run::from(run.as_deref()).allow_edits(allow_edits);
        let options = MintRun::from(run).repeat_keys(repeat_keys).dry_run(dry_run);
        Job::json(async move {
            let (payments, ignored) = off_thread(move || rows.payments(&network)).await?;
            let payout = issuer.mint_many(&payments, options).await?;
            Ok(ignoring(json!(payout), ignored))
        })
    }

    fn redemptions(&self, only_open: bool) -> PyResult<Job> {
        let (issuer, _) = self.0.get()?;
        Job::json(async move {
            if only_open {
                issuer.open_redemptions().await
            } else {
                issuer.redemptions().await
            }
        })
    }

    fn settle(
        &self,
        ids: Vec<String>,
        reference: Option<String>,
        known_unpaid: bool,
        unchecked: bool,
    ) -> PyResult<Job> {
        let (issuer, _) = self.0.get()?;
        let terms = Settlement::default()
            .known_unpaid(known_unpaid)
            .unchecked(unchecked);
        let terms = reference.into_iter().fold(terms, Settlement::reference);
        Job::json(async move { issuer.settle(&issuer.find_ids(&ids).await?, terms).await })
    }

    fn reject(
        &self,
        id: String,
        reason: Option<String>,
        to: Option<String>,
        known_unpaid: bool,
        bounced: bool,
    ) -> PyResult<Job> {
        let (issuer, _) = self.0.get()?;
        let terms = reason.into_iter().fold(
            Rejection::default()
                .known_unpaid(known_unpaid)
                .bounced(bounced),
            Rejection::reason,
        );
        Job::json(async move {
            let to = to.as_deref().map(pasted::address).transpose()?;
            let id = issuer.find_ids(&[id]).await?[0];
            issuer
                .reject(id, to.into_iter().fold(terms, Rejection::to))
                .await
        })
    }

    fn journal(
        &self,
        span: Span,
        kind: Option<String>,
        reference: Option<String>,
        address: Option<String>,
        as_csv: bool,
    ) -> PyResult<Job> {
        let (issuer, _) = self.0.get()?;
        Job::json(async move {
            let kind = kind.as_deref().map(str::parse).transpose()?;
            let address = address.as_deref().map(pasted::address).transpose()?;
            let filter = kind.into_iter().fold(
                JournalFilter::default().days(span.days()?),
                JournalFilter::kind,
            );
            let filter = address.into_iter().fold(filter, JournalFilter::address);
            let journal = issuer
                .journal(reference.into_iter().fold(filter, JournalFilter::reference))
                .await?;
            listed(&journal, as_csv, IssuerJournal::to_csv)
        })
    }

    fn supply(&self) -> PyResult<Job> {
        let (issuer, _) = self.0.get()?;
        Job::json(async move { issuer.supply().await })
    }
}
