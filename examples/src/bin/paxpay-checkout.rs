//! A shop's checkout: `paxpay-checkout WALLET PORT`, with the passphrase in `PAXPAY_PASSPHRASE`.
//!
//! It listens on loopback only, since whoever reaches it can order a refund.

use paxpay_examples::checkout::{Failure, Shop};
use paxpay_sdk::Wallet;
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> Result<(), Failure> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let ([folder, port], Ok(passphrase)) = (&arguments[..], std::env::var("PAXPAY_PASSPHRASE"))
    else {
        return Err("usage: PAXPAY_PASSPHRASE=… paxpay-checkout WALLET PORT".into());
    };
    let shop = Shop::open(Wallet::open(folder, &passphrase).await?)?;
    let listener = TcpListener::bind(("127.0.0.1", port.to_string_lossy().parse()?)).await?;
    println!("http://{}", listener.local_addr()?);
    shop.run(listener).await
}
