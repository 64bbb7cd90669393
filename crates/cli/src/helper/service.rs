//! The one call, and the order in which calls are worked on.

use std::sync::Arc;

use async_trait::async_trait;
use paxpay_client::ErrorKind;
use paxpay_protocol::Bytes;
use paxpay_rpc::helper::{SumReply, SumRequest, helper_server, sum_request};
use paxpay_snark::shared::Share;
use tokio::sync::Mutex;
use tonic::{Request, Response, Status};

use super::work::Work;

pub(crate) struct Service {
    work: Arc<dyn Work>,
    /// One share at a time has all the cores, in the order of their arrival.
    turn: Arc<Mutex<()>>,
}

impl Service {
    pub(crate) fn new(work: Arc<dyn Work>) -> Self {
        Self {
            work,
            turn: Arc::default(),
        }
    }
}

fn checked(request: SumRequest) -> Option<(Bytes<32>, Share)> {
    let share = match request.share? {
        sum_request::Share::Seed(seed) => Share::Seed(<[u8; 32]>::try_from(seed).ok()?.into()),
        sum_request::Share::Values(values) => Share::Values(values.into()),
    };
    Some((Bytes(request.proving_key_hash.try_into().ok()?), share))
}

#[async_trait]
impl helper_server::Helper for Service {
    async fn sum(&self, request: Request<SumRequest>) -> Result<Response<SumReply>, Status> {
        let (key_hash, share) = checked(request.into_inner()).ok_or_else(|| {
            Status::invalid_argument(
                "it needs a key's hash of 32 bytes, and values or a seed of 32 bytes",
            )
        })?;
        let (turn, work) = (self.turn.clone().lock_owned().await, self.work.clone());
        // A caller who hangs up cannot stop the work, so the turn goes with the work and not the call.
        let job = tokio::spawn(async move {
            let _turn = turn;
            work.sum(key_hash, share).await
        });
        match job
            .await
            .map_err(|_| Status::internal("the work stopped"))?
        {
            Ok(sums) => Ok(Response::new(SumReply { sums })),
            Err(error) => Err(match error.kind() {
                ErrorKind::InvalidInput => Status::invalid_argument(error.to_string()),
                ErrorKind::NotFound => Status::not_found(error.to_string()),
                _ => {
                    // The cause names this machine's folders, so only its operator hears it.
                    tracing::warn!(target: paxpay_client::WAITING, "A share was refused: {error}");
                    Status::unavailable("it cannot get the proving key")
                }
            }),
        }
    }
}
