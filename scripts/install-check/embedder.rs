//! `embedder WALLET PAYEE`: an axum service that pays 1.00 when it is asked to, and asks itself
//! once.

use std::io::{Read, Write};

use axum::{Router, routing::post};
use paxpay_sdk::{Payment, Wallet};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().collect();
    let wallet = Wallet::open(&arguments[1], &std::env::var("PAXPAY_PASSPHRASE")?).await?;
    let payment = Payment::to(arguments[2].parse()?, "1.00".parse()?);
    let pay = move || async move {
        wallet
            .pay(payment)
            .await
            .map(|sent| sent.status.to_string())
            .map_err(|error| error.to_string())
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let mut client = std::net::TcpStream::connect(listener.local_addr()?)?;
    tokio::spawn(axum::serve(listener, Router::new().route("/pay", post(pay))).into_future());

    let mut answer = String::new();
    client.write_all(b"POST /pay HTTP/1.0\r\n\r\n")?;
    client.read_to_string(&mut answer)?;
    if answer.ends_with("\r\nconfirmed") {
        Ok(())
    } else {
        Err(answer.into())
    }
}
