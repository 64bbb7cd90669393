//! One source that offers a lone validator ten times what it can take.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use paxpay_founding::Blueprint;
use paxpay_rpc::v2;
use paxpay_rpc::v2::validator_client::ValidatorClient;
use paxpay_sdk::{Result, Settings};
use paxpay_testkit::internal;
use rustix::process::Pid;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use tokio::net::TcpSocket;
use tokio::task::JoinSet;
use tokio::time::Instant;
use tonic::Code;
use tonic::transport::{Channel, Endpoint};

use super::rig::Rig;
use crate::Storage;
use crate::usage::numbered;

const FACTOR: f64 = 10.0;
const CALM_TRANSFERS: usize = 3000;
/// Spare transfers for those that are in flight, which is more than the validator's queue and the
/// connection hold.
const UNDER_WAY: usize = 2000;
/// A second loopback address for the flood. Everything else on this machine comes from 127.0.0.1.
pub(crate) const OTHER_SOURCE: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 2);

/// Gives the validator one core and this process the others, so that making the load takes none of
/// the validator's time.
fn separate(validator: u32) -> Result<()> {
    let (mut others, mut first) = (sched_getaffinity(None).map_err(internal)?, CpuSet::new());
    let core = (0..CpuSet::MAX_CPU)
        .find(|core| others.is_set(*core))
        .filter(|_| others.count() > 1);
    let core = core.ok_or_else(|| internal("this benchmark needs two cores"))?;
    first.set(core);
    others.unset(core);
    for (process, cores) in [(validator, first), (std::process::id(), others)] {
        // A thread may have ended meanwhile, so a failure is ignored.
        numbered(&format!("/proc/{process}/task"))
            .for_each(|thread| _ = sched_setaffinity(Pid::from_raw(thread as i32), &cores));
    }
    Ok(())
}

async fn connect_from(source: Ipv4Addr, endpoint: &str) -> Result<ValidatorClient<Channel>> {
    let address: SocketAddr = endpoint.parse().map_err(internal)?;
    let connect = move |_| async move {
        let socket = TcpSocket::new_v4()?;
        socket.bind((source, 0).into())?;
        let stream = socket.connect(address).await?;
        stream.set_nodelay(true).map(|()| TokioIo::new(stream))
    };
    let settings = Endpoint::from_shared(format!("http://{endpoint}")).map_err(internal)?;
    settings
        .connect_with_connector(tower::service_fn(connect))
        .await
        .map(ValidatorClient::new)
        .map_err(internal)
}

/// What became of a flood's transfers while it lasted.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub(crate) sent: usize,
    pub(crate) accepted: usize,
    pub(crate) refused: usize,
    pub(crate) failed: usize,
    pub(crate) seconds: f64,
}

pub(crate) struct Flood {
    pub(crate) rig: Rig,
    /// Transfers accepted a second with the validator's queue never empty and never full.
    pub(crate) capacity: f64,
    all_cores: CpuSet,
    client: ValidatorClient<Channel>,
    unspent: Arc<Mutex<Vec<v2::SubmitRequest>>>,
}

impl Flood {
    /// Starts a lone validator on a core of its own, and measures its capacity.
    pub(crate) async fn prepare(
        blueprint: &Blueprint,
        source: Ipv4Addr,
        settings: &Settings,
    ) -> Result<Self> {
        let mut blueprint = blueprint.clone();
        blueprint.validators = 1;
        let rig = Rig::start(&blueprint, 0, Storage::default(), settings).await?;
        let client =
            connect_from(source, &rig.cluster.network().file().config().endpoints[0]).await?;
        let calm = rig.transfers(CALM_TRANSFERS)?;
        let all_cores = sched_getaffinity(None).map_err(internal)?;
        let mut flood = Self {
            rig,
            capacity: 0.0,
            all_cores,
            client,
            unspent: Arc::default(),
        };
        separate(flood.rig.cluster.process_id(0).unwrap_or(0))?;

        let started = Instant::now();
        let outcomes = futures::stream::iter(calm)
            .map(|request| flood.rig.submit(request, 1))
            .buffer_unordered(512);
        let accepted = outcomes
            .filter(|accepted| std::future::ready(*accepted))
            .count()
            .await;
        flood.capacity = (accepted as f64 / started.elapsed().as_secs_f64()).round();
        Ok(flood)
    }

    /// Makes enough transfers for a flood of this length.
    pub(crate) fn stock_for(&self, duration: Duration) -> Result<()> {
        let needed = (self.capacity * duration.as_secs_f64()) as usize + UNDER_WAY;
        let missing = needed.saturating_sub(self.unspent.lock().len());
        // Making a transfer takes far longer than verifying it, so the idle validator's core helps.
        let own_cores = sched_getaffinity(None).map_err(internal)?;
        sched_setaffinity(None, &self.all_cores).map_err(internal)?;
        let transfers = self.rig.transfers(missing);
        sched_setaffinity(None, &own_cores).map_err(internal)?;
        for submission in transfers? {
            self.unspent.lock().push(v2::SubmitRequest {
                network: Vec::new(),
                submission: Some(submission.into()),
            });
        }
        Ok(())
    }

    fn offer(
        &self,
        request: v2::SubmitRequest,
        tally: &Arc<Mutex<Tally>>,
    ) -> impl Future<Output = ()> + use<> {
        let (mut client, unspent, tally) =
            (self.client.clone(), self.unspent.clone(), tally.clone());
        async move {
            match client.submit(request.clone()).await {
                Ok(_) => tally.lock().accepted += 1,
                Err(status) if status.code() == Code::ResourceExhausted => {
                    tally.lock().refused += 1;
                    // A refused transfer is still unspent, so it is offered again.
                    unspent.lock().push(request);
                }
                Err(_) => tally.lock().failed += 1,
            }
        }
    }

    /// Floods until `work` ends, and then lets the validator's queue run empty.
    pub(crate) async fn during<T>(&self, work: impl Future<Output = T>) -> (T, Tally) {
        let (tally, mut calls) = (Arc::new(Mutex::new(Tally::default())), JoinSet::new());
        let (started, mut sent, mut work) = (Instant::now(), 0, std::pin::pin!(work));
        let outcome = loop {
            while (sent as f64) < FACTOR * self.capacity * started.elapsed().as_secs_f64()
                && let Some(request) = self.unspent.lock().pop()
            {
                calls.spawn(self.offer(request, &tally));
                sent += 1;
            }
            while calls.try_join_next().is_some() {}
            if let Ok(outcome) = tokio::time::timeout(Duration::from_millis(2), &mut work).await {
                break outcome;
            }
        };
        let tally = Tally {
            sent,
            seconds: started.elapsed().as_secs_f64(),
            ..*tally.lock()
        };
        calls.join_all().await;
        (outcome, tally)
    }
}
