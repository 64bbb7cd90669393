//! The Rust side of `./x bench-python`. For each line of standard input it pays once, with a real
//! proof, and prints the seconds that this took.

use std::time::Instant;

use paxpay_sdk::{ErrorKind, Payment, Result, Status};
use paxpay_testkit::Devnet;

#[tokio::main]
async fn main() -> Result<()> {
    let net = Devnet::builder().start().await?;
    let alice = net.funded_wallet("1000000".parse()?).await?;
    let bob = net.wallet().await?;
    for line in std::io::stdin().lines() {
        line?;
        let start = Instant::now();
        if alice
            .pay(Payment::to(bob.address(), "1".parse()?))
            .await?
            .status
            != Status::Confirmed
        {
            return Err(ErrorKind::Unavailable.because("a payment was not confirmed"));
        }
        let seconds = start.elapsed().as_secs_f64();
        alice.flush().await;
        println!("{seconds}");
    }
    Ok(())
}
