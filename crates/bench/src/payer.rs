//! A wallet on a benchmark's network.

use std::path::Path;

use paxpay_sdk::{
    Admission, Issuer, Network, Payment, Regulator, Result, Settings, Status, Wallet,
};
use paxpay_testkit::internal;

/// A registered wallet with 100,000 units, on the network that was founded in `folder`.
pub(crate) async fn funded_wallet(folder: &Path, settings: Settings) -> Result<Wallet> {
    let network = Network::open_with(folder.join("network.toml"), settings).await?;
    let (wallet, _) = Wallet::create(folder.join("wallet"), &network, "bench").await?;
    if network.is_regulated() {
        let regulator = Regulator::open(&network, folder.join("regulator.key")).await?;
        let account = regulator.attest(&Admission::new(wallet.address(), "payer"))?;
        wallet.register(&account.attestation).await?;
    }
    let issuer = Issuer::open(&network, folder.join("issuer.key")).await?;
    issuer
        .mint(wallet.address(), "100000".parse()?, "opening")
        .await?;
    Ok(wallet)
}

/// Pays one unit to the wallet itself.
pub(crate) async fn pay_once(wallet: &Wallet) -> Result<()> {
    let sent = wallet
        .pay(Payment::to(wallet.address(), "1".parse()?))
        .await?;
    if sent.status != Status::Confirmed {
        return Err(internal(format!("a payment is {}", sent.status)));
    }
    Ok(())
}
