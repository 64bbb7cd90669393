//! The network that benchmarks run on: real validator processes on loopback, a supply of first-time
//! transfers, and a funded wallet.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use paxpay_founding::{Blueprint, Founded};
use paxpay_protocol::{Circuit, Shape, Submission, Version};
use paxpay_rpc::{GrpcClient, Link};
use paxpay_sdk::{
    Admission, ErrorKind, Issuer, Network, Payment, Regulator, Result, Settings, Status, Wallet,
};
use paxpay_testkit::{
    Cluster, Factory, Postgres, configure, dev_keys, find_binary, free_ports, internal,
};
use paxpay_validator::{
    Changes, MemoryStore, Reader, Store, StoreError, Table, Validator, Visitor, write_backup,
};
use serde::Deserialize;
use tempfile::TempDir;

use crate::cpu_time;

const FULL_BATCH: usize = 126;

/// Where the validators of a benchmark keep their locks.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Storage {
    /// Whether the locks are kept in one local PostgreSQL server, instead of RocksDB.
    pub postgres: bool,
    /// With `postgres`, each commit also waits for a synchronous standby on this machine.
    pub standby: bool,
    /// How many serials are spent already. Only a committee of one can start with any.
    pub serials: u32,
}

pub(crate) struct Rig {
    pub(crate) cluster: Cluster,
    /// A client for each validator that is up.
    pub(crate) clients: Vec<Arc<GrpcClient>>,
    relation: Version,
    postgres: Option<Postgres>,
    _standby: Option<Postgres>,
    pub(crate) folder: TempDir,
}

impl Rig {
    pub(crate) async fn start(
        blueprint: &Blueprint,
        down: usize,
        storage: Storage,
        settings: &Settings,
    ) -> Result<Self> {
        blueprint.check()?;
        if down >= blueprint.validators {
            return Err(ErrorKind::InvalidInput.because("at least one validator must be up"));
        }
        if storage.serials > 0 && blueprint.validators > 1 {
            return Err(ErrorKind::InvalidInput.because("spent serials need a committee of one"));
        }
        let mut blueprint = blueprint.clone();
        blueprint.base_port = free_ports(blueprint.validators as u16)?;
        // The system's temporary folder is avoided, since it may be in memory, where a synced write
        // costs nothing.
        std::fs::create_dir_all(dev_keys::folder())?;
        let folder = tempfile::tempdir_in(dev_keys::folder())?;
        let mut circuits = vec![
            Circuit::Transfer(Shape::Standard).name(),
            Circuit::Mint.name(),
        ];
        circuits.extend(blueprint.regulated.then(|| Circuit::Register.name()));
        let founded = dev_keys::found_with(&blueprint, &circuits, settings)?;
        founded.write(folder.path())?;
        let postgres = storage.postgres.then(Postgres::start).transpose()?;
        let standby = postgres
            .as_ref()
            .filter(|_| storage.standby)
            .map(Postgres::start_standby)
            .transpose()?;
        // The validators share this machine, and more workers than cores would only make the
        // batches smaller.
        let workers = std::thread::available_parallelism()?
            .get()
            .div_ceil(blueprint.validators - down);
        for number in 1..=blueprint.validators {
            let home = folder.path().join(format!("validator-{number}"));
            configure(&home.join("validator.toml"), "workers", workers)?;
            if let Some(server) = &postgres {
                configure(&home.join("validator.toml"), "log_format", "'json'")?;
                configure(
                    &home.join("validator.toml"),
                    "store",
                    format!("{:?}", server.new_database()?),
                )?;
            }
            if storage.serials > 0 {
                age(&founded, &home, storage.serials)?;
            }
        }
        let mut cluster =
            Cluster::start_logging(folder.path(), Some("info,paxpay::commit=debug")).await?;
        let up = blueprint.validators - down;
        for validator in up..blueprint.validators {
            cluster.kill(validator).await?;
        }
        let client = |validator| {
            Ok(Arc::new(GrpcClient::new(
                &founded.network,
                validator,
                None,
            )?))
        };
        let clients = (0..up).map(client).collect::<Result<_>>()?;
        let rig = Self {
            cluster,
            clients,
            relation: Version::new(blueprint.relation)?,
            postgres,
            _standby: standby,
            folder,
        };
        if storage.serials > 0 {
            rig.settle().await?;
        }
        Ok(rig)
    }

    pub(crate) fn transfers(&self, count: usize) -> Result<Vec<Submission>> {
        Factory::new(self.cluster.network().file(), self.relation).many(count)
    }

    /// Sends to every validator that is up, and says whether `needed` of them accepted. This
    /// returns as soon as they have, and the other calls carry on.
    pub(crate) async fn submit(&self, submission: Submission, needed: usize) -> bool {
        let send = |client: &Arc<GrpcClient>| {
            let (client, submission) = (client.clone(), submission.clone());
            tokio::spawn(async move { client.submit(submission).await.is_ok() })
        };
        let answers: FuturesUnordered<_> = self.clients.iter().map(send).collect();
        answers
            .filter(|accepted| std::future::ready(matches!(accepted, Ok(true))))
            .take(needed)
            .count()
            .await
            == needed
    }

    /// The CPU time that the validators which are up have used, and that of their database.
    pub(crate) fn cpu_time(&self) -> Result<[Duration; 2]> {
        let validators = (0..self.clients.len())
            .map(|validator| cpu_time(self.cluster.process_id(validator).unwrap_or(0)));
        Ok([
            validators.sum::<Result<_>>()?,
            self.postgres
                .iter()
                .filter_map(Postgres::process_id)
                .map(cpu_time)
                .sum::<Result<_>>()?,
        ])
    }

    /// For how long the first validator held its turn in PostgreSQL, for each full batch.
    pub(crate) fn commit_times(&self) -> Result<Vec<Duration>> {
        #[derive(Deserialize)]
        struct Line {
            fields: Commit,
        }
        #[derive(Deserialize)]
        struct Commit {
            records: usize,
            micros: u64,
        }
        // Each request writes its locks, its position and its entry.
        let locks =
            Circuit::Transfer(Shape::Standard).serials(self.cluster.network().is_regulated());
        let log = std::fs::read_to_string(self.cluster.home(0).join("validator.log"))?;
        let commits = log
            .lines()
            .filter_map(|line| serde_json::from_str::<Line>(line).ok())
            .map(|line| line.fields);
        let full = commits.filter(|commit| commit.records >= FULL_BATCH * (locks + 2));
        Ok(full
            .map(|commit| Duration::from_micros(commit.micros))
            .collect())
    }

    /// Waits for the work that filling a store leaves behind, such as compactions and catching up.
    pub(crate) async fn settle(&self) -> Result<()> {
        loop {
            let before = self.cpu_time()?[0];
            tokio::time::sleep(Duration::from_secs(1)).await;
            if self.cpu_time()?[0] - before < Duration::from_millis(50) {
                return Ok(());
            }
        }
    }
}

/// A new store that also lists this many random spent serials, and a third as many requests, so
/// that a backup of it looks like that of an old store.
struct Aged(MemoryStore, u32);

impl Reader for Aged {
    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        self.0.get(table, key)
    }
}

impl Store for Aged {
    fn update(
        &self,
        decide: &mut dyn FnMut(&dyn Reader) -> Result<Changes, StoreError>,
    ) -> Result<(), StoreError> {
        self.0.update(decide)
    }

    fn for_each(&self, visit: Visitor) -> Result<(), StoreError> {
        let random = || rand::random::<[u8; 32]>().to_vec();
        self.0.for_each(visit)?;
        (0..self.1).try_for_each(|_| visit((Table::Locks, random()), random()))?;
        (0..self.1 / 3).try_for_each(|_| visit((Table::Requests, random()), vec![0; 8]))
    }
}

/// Fills the store of a lone validator, by way of a backup.
fn age(founded: &Founded, home: &Path, serials: u32) -> Result<()> {
    let store = Aged(MemoryStore::default(), serials);
    Validator::initialise(&founded.network, &founded.validators[0], &store, 1).map_err(internal)?;
    write_backup(
        &store,
        &mut BufWriter::new(File::create(home.join("aged"))?),
    )
    .map_err(internal)?;
    for arguments in [&["restore", "aged"][..], &["recover"]] {
        let output = Command::new(find_binary("paxpay-validator"))
            .args(arguments)
            .args(["--config", "validator.toml"])
            .current_dir(home)
            .output()?;
        if !output.status.success() {
            return Err(internal(String::from_utf8_lossy(&output.stderr)));
        }
    }
    Ok(())
}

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
