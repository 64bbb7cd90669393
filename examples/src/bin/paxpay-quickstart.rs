//! A first payment, with real proofs, on a throwaway network inside this process.

use paxpay_sdk::{Payment, Result};
use paxpay_testkit::Devnet;

#[tokio::main]
async fn main() -> Result<()> {
    let net = Devnet::builder().start().await?;
    let alice = net.funded_wallet("100.00".parse()?).await?;
    let bob = net.wallet().await?;

    // With a key, a retry after a crash or a timeout cannot pay twice.
    let lunch = Payment::to(bob.address(), "12.50".parse()?)
        .memo("lunch")
        .key("order-17");
    println!("The payment is {}.", alice.pay(lunch).await?.status);

    for payment in bob.sync().await?.received {
        println!("Bob received {} for {}.", payment.amount, payment.memo);
    }
    println!("Alice has {} left.", alice.balance()?.available);
    Ok(())
}
