//! The demo's cheat: `paxpay-double-spend STALE_WALLET NETWORK_FILE`.
//!
//! An honest wallet asks the validators before it pays, so it never spends a coin twice. This one is an old copy
//! whose view of the logs is blanked out. It makes a real proof for a coin that is already spent,
//! and the program succeeds only if every validator refuses it for that reason.

use std::sync::{Arc, Mutex};

use paxpay_sdk::extension::{
    Advice, Answer, Bytes, CallError, Certificate, Closing, Content, Cursor, Depth, Grant,
    GrpcClient, HandoverReport, Head, Heads, Link, Listing, LogPage, Policy, Refusal, Reservation,
    Search, SelfReport, StampedEntry, Submission, async_trait,
};
use paxpay_sdk::{Id, Network, Payment, Settings, Transport, Wallet};

/// The validators that refused a request because of a lock.
type Refusers = Arc<Mutex<Vec<usize>>>;

fn blanked<T>() -> Result<T, CallError> {
    Err(CallError::BadAnswer(
        "this wallet does not look at the log".into(),
    ))
}

struct Blinkered {
    validator: usize,
    client: GrpcClient,
    refusers: Refusers,
}

#[async_trait]
impl Link for Blinkered {
    async fn submit(&self, submission: Submission) -> Result<Answer, CallError> {
        let outcome = self.client.submit(submission).await;
        if let (Err(CallError::Refused(refusal @ Refusal::Locked { .. })), Ok(mut refusers)) =
            (&outcome, self.refusers.lock())
        {
            println!("validator {} refuses: {refusal}", self.validator + 1);
            refusers.push(self.validator);
        }
        outcome
    }

    /// A true answer would tell the wallet that its coin is spent.
    async fn reserve(&self, _: Reservation) -> Result<Advice, CallError> {
        Ok(Advice {
            grant: Grant::Granted,
            is_locked: false,
            holder: None,
        })
    }

    async fn list_log(&self, _: u64, _: Depth) -> Result<Listing, CallError> {
        blanked()
    }

    async fn read_log(&self, _: Cursor) -> Result<LogPage, CallError> {
        blanked()
    }

    async fn log_contents(&self, _: u64, _: Depth, _: Vec<u8>) -> Result<Vec<Content>, CallError> {
        blanked()
    }

    async fn seek_log(&self, _: u64) -> Result<Cursor, CallError> {
        blanked()
    }

    async fn find_entries(&self, _: Search) -> Result<Vec<StampedEntry>, CallError> {
        blanked()
    }

    async fn certificates(&self, _: Vec<Id>) -> Result<Vec<(Id, Certificate)>, CallError> {
        blanked()
    }

    async fn exchange_heads(&self, _: u16, _: Option<Head>) -> Result<Option<Heads>, CallError> {
        blanked()
    }

    async fn status(&self) -> Result<SelfReport, CallError> {
        self.client.status().await
    }

    async fn policy_page(&self, page: u32) -> Result<Policy, CallError> {
        self.client.policy_page(page).await
    }

    async fn publish_policy(&self, policy: Policy) -> Result<(), CallError> {
        self.client.publish_policy(policy).await
    }

    async fn network_file(&self) -> Result<String, CallError> {
        self.client.network_file().await
    }

    async fn publish_network(&self, text: String) -> Result<(), CallError> {
        self.client.publish_network(text).await
    }

    async fn key_piece(&self, hash: Bytes<32>, offset: u64) -> Result<Vec<u8>, CallError> {
        self.client.key_piece(hash, offset).await
    }

    async fn handover(&self) -> Result<HandoverReport, CallError> {
        self.client.handover().await
    }

    async fn close_handover(&self, closing: Closing) -> Result<HandoverReport, CallError> {
        self.client.close_handover(closing).await
    }
}

struct Blinkers(Network, Refusers);

impl Transport for Blinkers {
    fn connect(&self, validator: usize) -> paxpay_sdk::Result<Arc<dyn Link>> {
        let client = GrpcClient::new(self.0.file(), validator, None)?;
        Ok(Arc::new(Blinkered {
            validator,
            client,
            refusers: self.1.clone(),
        }))
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [folder, network_file] = &arguments[..] else {
        return Err("usage: paxpay-double-spend STALE_WALLET NETWORK_FILE".into());
    };
    let (network, refusers) = (Network::open(network_file).await?, Refusers::default());
    let settings =
        Settings::default().transport(Arc::new(Blinkers(network.clone(), refusers.clone())));
    let wallet = Wallet::open_with(folder, &std::env::var("PAXPAY_PASSPHRASE")?, settings).await?;
    wallet
        .pay(Payment::to(wallet.address(), "1".parse()?))
        .await?;
    let all_refused = refusers.lock().is_ok_and(|refusers| {
        (0..network.file().size()).all(|validator| refusers.contains(&validator))
    });
    if all_refused {
        Ok(())
    } else {
        Err("not every validator refused the double spend".into())
    }
}
