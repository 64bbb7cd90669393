//! A throwaway network in this process.

use std::path::PathBuf;
use std::sync::Arc;

use paxpay_sdk::ErrorKind;
use paxpay_sdk::pool::chain_address;
use paxpay_testkit::Behaviour;
use pyo3::prelude::*;

use crate::failure::raise;
use crate::handle::Handle;
use crate::inputs::{optional_amount, secret};
use crate::issuer::Issuer;
use crate::job::Job;
use crate::network::Network;
use crate::pool::Pool;
use crate::regulator::Regulator;
use crate::settings::Settings;
use crate::wallet::Wallet;

#[pyclass(frozen, module = "paxpay._native")]
pub(crate) struct Devnet(Handle<Arc<paxpay_testkit::Devnet>>);

impl Devnet {
    fn behave(&self, number: usize, behaviour: Behaviour) -> PyResult<()> {
        let net = self.0.get()?;
        let member = net.members().get(number.wrapping_sub(1)).ok_or_else(|| {
            let size = net.members().len();
            raise(
                ErrorKind::InvalidInput.because(format!("the validators are numbered 1 to {size}")),
            )
        })?;
        member.behave(behaviour);
        Ok(())
    }
}

#[pymethods]
impl Devnet {
    #[staticmethod]
    fn start(
        validators: usize,
        plain: bool,
        asset: String,
        decimals: u8,
        simulated_proofs: bool,
        pooled: bool,
        settings: &Settings,
    ) -> PyResult<Job> {
        let builder = paxpay_testkit::Devnet::builder()
            .settings(|_| settings.sdk.clone())
            .blueprint(|plan| {
                (plan.validators, plan.regulated, plan.asset, plan.decimals) =
                    (validators, !plain, asset, decimals);
            });
        let builder = if simulated_proofs {
            builder.simulated_proofs()
        } else {
            builder
        };
        let builder = if pooled { builder.pooled() } else { builder };
        Job::object(async move {
            Ok(Self(Handle::new(
                "devnet",
                Arc::new(builder.start().await?),
            )))
        })
    }

    fn close(&self) -> PyResult<Job> {
        Job::dropping(self.0.take()?)
    }

    fn folder(&self) -> PyResult<PathBuf> {
        Ok(self.0.get()?.folder().into())
    }

    fn network(&self) -> PyResult<Network> {
        Ok(self.0.get()?.network().clone().into())
    }

    fn issuer(&self) -> PyResult<Issuer> {
        let net = self.0.get()?;
        if net.chain().is_ok() {
            return Err(raise(
                ErrorKind::InvalidInput.because("this network has a pool, and no issuer"),
            ));
        }
        Ok(Issuer::new(net.issuer().clone(), net.network().clone()))
    }

    fn pool(&self) -> PyResult<Pool> {
        self.0.get()?.pool().map(Pool::from).map_err(raise)
    }

    fn send_call(&self, sender: &str, to: &str, data: Vec<u8>) -> PyResult<()> {
        let net = self.0.get()?;
        let send = || {
            net.chain()?
                .send_data(chain_address(sender)?, chain_address(to)?, &data)?;
            net.chain().map(|chain| chain.finalize())
        };
        send().map_err(raise)
    }

    fn regulator(&self) -> PyResult<Regulator> {
        let net = self.0.get()?;
        Ok(Regulator::new(
            net.regulator().map_err(raise)?.clone(),
            net.network().clone(),
        ))
    }

    fn wallet(&self, funds: Option<String>) -> PyResult<Job> {
        let net = self.0.get()?;
        Job::object(async move {
            match optional_amount(funds)?.filter(|funds| !funds.is_zero()) {
                Some(funds) => net.funded_wallet(funds).await.map(Wallet::from),
                None => net.wallet().await.map(Wallet::from),
            }
        })
    }

    fn open_wallet(&self, folder: PathBuf, passphrase: &str) -> PyResult<Job> {
        let (settings, passphrase) = (self.0.get()?.settings(), secret(passphrase));
        Job::object(async move {
            paxpay_sdk::Wallet::open_with(folder, &passphrase, settings)
                .await
                .map(Wallet::from)
        })
    }

    fn fund(&self, wallet: &Wallet, amount: String) -> PyResult<Job> {
        let (net, wallet) = (self.0.get()?, wallet.get()?);
        Job::json(async move { net.fund(&wallet, amount.parse()?).await })
    }

    fn stop_validator(&self, number: usize) -> PyResult<()> {
        self.behave(number, Behaviour::Down)
    }

    fn stall_validator(&self, number: usize) -> PyResult<()> {
        self.behave(number, Behaviour::IgnoreSubmissions)
    }

    fn start_validator(&self, number: usize) -> PyResult<()> {
        self.behave(number, Behaviour::Honest)
    }
}
