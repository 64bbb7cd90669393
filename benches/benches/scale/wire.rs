//! What wallets download from real validator processes, how soon a follower hears of a payment, and
//! what followers cost a validator.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::future::join_all;
use paxpay_bench::cpu_time;
use paxpay_rpc::{Depth, GrpcClient, Link};
use paxpay_sdk::founding::Blueprint;
use paxpay_sdk::{
    Admission, Issuer, Network, Payment, PaymentRequest, Regulator, Settings, Transport, Wallet,
};
use paxpay_testkit::{Cluster, Factory, Simulator, dev_keys, free_ports};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

const FOLLOWING_WALLETS: usize = 200;

/// Relays to the validators, which count what passes.
struct Relays {
    endpoints: Vec<String>,
    network: paxpay_sdk::Id,
    bytes_down: AtomicU64,
    connections: AtomicU64,
}

impl Transport for Relays {
    fn connect(&self, validator: usize) -> paxpay_sdk::Result<Arc<dyn Link>> {
        Ok(Arc::new(GrpcClient::at(
            &self.endpoints[validator],
            &[],
            &self.network,
            None,
        )?))
    }
}

async fn relay(relays: Arc<Relays>, mut wallet: TcpStream, to: String) -> std::io::Result<()> {
    relays.connections.fetch_add(1, Relaxed);
    let mut validator = TcpStream::connect(to).await?;
    wallet.set_nodelay(true)?;
    validator.set_nodelay(true)?;
    let (mut from_wallet, mut to_wallet) = wallet.split();
    let (mut from_validator, mut to_validator) = validator.split();
    let down = async {
        let mut buffer = vec![0; 1 << 16];
        while let length @ 1.. = from_validator.read(&mut buffer).await? {
            relays.bytes_down.fetch_add(length as u64, Relaxed);
            to_wallet.write_all(&buffer[..length]).await?;
        }
        Ok(())
    };
    tokio::select! {
        ended = down => ended,
        ended = tokio::io::copy(&mut from_wallet, &mut to_validator) => ended.map(drop),
    }
}

struct Rig {
    cluster: Cluster,
    folder: TempDir,
    relays: Arc<Relays>,
    /// Reaches the validators through the relays.
    network: Network,
    _tasks: JoinSet<()>,
}

impl Rig {
    async fn start(validators: usize) -> Self {
        let (folder, mut blueprint) = (tempfile::tempdir().unwrap(), Blueprint::default());
        blueprint.validators = validators;
        blueprint.base_port = free_ports(validators as u16).unwrap();
        let founded = dev_keys::found_with(&blueprint, &blueprint.circuits(), &Settings::default());
        let founded = founded.unwrap();
        founded.write(folder.path()).unwrap();
        let cluster = Cluster::start(folder.path()).await.unwrap();

        let sockets = join_all((0..validators).map(|_| TcpListener::bind("127.0.0.1:0"))).await;
        let sockets: Vec<_> = sockets.into_iter().map(Result::unwrap).collect();
        let endpoint_of = |socket: &TcpListener| socket.local_addr().unwrap().to_string();
        let relays = Arc::new(Relays {
            endpoints: sockets.iter().map(endpoint_of).collect(),
            network: *founded.network.id(),
            bytes_down: AtomicU64::new(0),
            connections: AtomicU64::new(0),
        });
        let mut tasks = JoinSet::new();
        for (socket, to) in sockets
            .into_iter()
            .zip(founded.network.config().endpoints.clone())
        {
            let relays = relays.clone();
            tasks.spawn(async move {
                while let Ok((wallet, _)) = socket.accept().await {
                    tokio::spawn(relay(relays.clone(), wallet, to.clone()));
                }
            });
        }
        let settings = Settings::default().prover(Arc::new(Simulator));
        let settings = settings.transport(relays.clone());
        Self {
            network: Network::from_text(founded.network.text(), settings)
                .await
                .unwrap(),
            cluster,
            folder,
            relays,
            _tasks: tasks,
        }
    }

    fn client(&self, validator: usize) -> GrpcClient {
        GrpcClient::new(self.network.file(), validator, None).unwrap()
    }

    async fn wallet(&self, name: &str) -> Wallet {
        let folder = self.folder.path().join(name);
        Wallet::create(folder, &self.network, "bench")
            .await
            .unwrap()
            .0
    }

    async fn funded_wallet(&self) -> Wallet {
        let (wallet, home) = (self.wallet("payer").await, self.folder.path());
        let regulator = Regulator::open(&self.network, home.join("regulator.key")).await;
        let admission = Admission::new(wallet.address(), "payer");
        let account = regulator.unwrap().attest(&admission).unwrap();
        wallet.register(&account.attestation).await.unwrap();
        let issuer = Issuer::open(&self.network, home.join("issuer.key"))
            .await
            .unwrap();
        issuer
            .mint(wallet.address(), "1000".parse().unwrap(), "funds")
            .await
            .unwrap();
        wallet.sync().await.unwrap();
        wallet
    }

    /// Has every validator log this many transfers between strangers.
    async fn log_strangers(&self, count: usize) {
        let transfers = &Factory::newest(self.network.file()).many(count).unwrap();
        let submit_all = async |validator| {
            let client = &self.client(validator);
            let submit = async |transfer| drop(client.submit(transfer).await.unwrap());
            futures::stream::iter(transfers.clone())
                .for_each_concurrent(64, submit)
                .await;
        };
        join_all((0..self.network.file().size()).map(submit_all)).await;
    }

    /// The bytes that validators sent to wallets during `work`, HTTP/2's framing included.
    async fn downloaded<T>(&self, work: impl Future<Output = T>) -> u64 {
        let before = self.relays.bytes_down.load(Relaxed);
        work.await;
        self.relays.bytes_down.load(Relaxed) - before
    }
}

fn one_unit(payee: &Wallet) -> Payment {
    Payment::to(payee.address(), "1".parse().unwrap())
}

async fn downloads(rig: &Rig, payer: &Wallet, backlog: u64) {
    let idle = rig.wallet("idle").await;
    let direct = async |request: &PaymentRequest| {
        payer.pay(request.payment(None).unwrap()).await.unwrap();
        payer.flush().await;
        let look_up = async { assert_eq!(idle.look_up(request).await.unwrap().len(), 1) };
        rig.downloaded(look_up).await
    };
    let new_request = || idle.direct_request("1".parse().ok(), None).unwrap();
    let without_backlog = direct(&new_request()).await;
    rig.log_strangers(backlog as usize).await;
    println!(
        "  looking a direct payment up: {without_backlog} B, and {} B behind {backlog} transfers",
        direct(&new_request()).await
    );
    let payment = rig.downloaded(async {
        payer.pay(one_unit(&idle)).await.unwrap();
        payer.flush().await;
    });
    println!(
        "  a payment, behind {backlog} transfers: {} B",
        payment.await
    );
    let first_sync = rig.downloaded(async { rig.wallet("new").await.sync().await.unwrap() });
    println!("  a new wallet and its first sync: {} B", first_sync.await);
    let sync = rig.downloaded(async { idle.sync().await.unwrap() }).await;
    let rescan = rig.downloaded(async { idle.rescan().await.unwrap() }).await;
    println!(
        "  per transfer: {} B in a sync, {} B in a restore",
        sync / backlog,
        rescan / backlog
    );
}

async fn latency(rig: &Rig, payer: &Wallet) {
    let payee = rig.wallet("payee").await;
    let (mut events, mut delays) = (payee.events(0), Vec::new());
    for _ in 0..31 {
        let paid = async {
            payer.pay(one_unit(&payee)).await.unwrap();
            Instant::now()
        };
        let heard = async {
            events.next().await.unwrap().unwrap();
            Instant::now()
        };
        let (paid, heard) = tokio::join!(paid, heard);
        delays.push(heard.saturating_duration_since(paid));
    }
    delays.sort();
    println!(
        "  from `confirmed` to the event: median {:.0?}, quartiles {:.0?} and {:.0?}",
        delays[15], delays[7], delays[23]
    );
}

async fn shared_download(rig: &Rig) {
    const TRANSFERS: u64 = 256;
    let mut following = JoinSet::new();
    for wallets in [1, FOLLOWING_WALLETS] {
        while following.len() < wallets {
            let mut events = rig.wallet(&following.len().to_string()).await.events(0);
            following.spawn(async move { while events.next().await.is_some() {} });
        }
        let pause = || tokio::time::sleep(Duration::from_secs(3));
        pause().await;
        let connections = rig.relays.connections.load(Relaxed);
        let idle = rig.downloaded(pause()).await;
        let connections = rig.relays.connections.load(Relaxed) - connections;
        let busy = rig.downloaded(async {
            rig.log_strangers(TRANSFERS as usize).await;
            pause().await;
        });
        println!(
            "  {wallets:>3} following: {} B per transfer; idle, {idle} B and {connections} connections",
            busy.await / TRANSFERS
        );
    }
}

/// Follows one validator's log as a wallet's process would, were that its only validator.
async fn follow(client: GrpcClient) {
    let end = client.list_log(u64::MAX, Depth::Short).await.unwrap();
    let mut position = end.next.position;
    let mut listings = client.follow_log(position, Depth::Short).await.unwrap();
    while let Some(Ok(listing)) = listings.next().await {
        let places: Vec<u8> = (0..=u8::MAX).take(listing.entries.len()).collect();
        if !places.is_empty() {
            client
                .log_contents(position, Depth::Short, places)
                .await
                .unwrap();
        }
        position = listing.next.position;
    }
}

async fn followers_cost() {
    const TRANSFERS: usize = 512;
    let (rig, mut ratios) = (Rig::start(1).await, Vec::new());
    let cpu = || cpu_time(rig.cluster.process_id(0).unwrap()).unwrap();
    let cpu_with = async |followers: usize| {
        let _following: JoinSet<_> = (0..followers).map(|_| follow(rig.client(0))).collect();
        tokio::time::sleep(Duration::from_secs(1)).await;
        let before = cpu();
        rig.log_strangers(TRANSFERS).await;
        tokio::time::sleep(Duration::from_secs(1)).await;
        (cpu() - before).as_secs_f64()
    };
    for _ in 0..3 {
        ratios.push(cpu_with(100).await / cpu_with(0).await);
    }
    println!("a validator's CPU per transfer with 100 followers, against none: {ratios:.2?}");
}

pub async fn run() {
    for (validators, backlog) in [(4, 1024), (10, 512)] {
        println!("{validators} validators");
        let rig = Rig::start(validators).await;
        let payer = rig.funded_wallet().await;
        downloads(&rig, &payer, backlog).await;
        if validators == 4 {
            latency(&rig, &payer).await;
            shared_download(&rig).await;
        }
    }
    followers_cost().await;
}
