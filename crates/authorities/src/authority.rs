//! What the issuer and the regulator have in common: a network, and a register beside their key file.

use paxpay_client::{Network, Result};
use paxpay_common::LaterNetwork;
use paxpay_vault::{Transaction, Vault};

pub(crate) trait Authority: Clone + Send + 'static {
    fn network_and_register(&self) -> (&Network, &Vault);

    /// Runs `work` off the async threads, as everything that touches the register must.
    async fn offload<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (own, (network, _)) = (self.clone(), self.network_and_register());
        network.settings().offload(move || work(&own)).await
    }

    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self, &Transaction) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.offload(|own| own.network_and_register().1.read(|store| work(own, store)))
            .await
    }

    async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self, &Transaction) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.offload(|own| own.network_and_register().1.write(|store| work(own, store)))
            .await
    }

    /// Saves the latest network file in the register.
    async fn keep_network(&self) -> Result<()> {
        self.offload(|own| {
            let (network, register) = own.network_and_register();
            LaterNetwork::keep(register, network)
        })
        .await
    }
}
