//! Real validator processes, and the command line.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::sync::Arc;

use paxpay_protocol::Submission;
use paxpay_rpc::{GrpcClient, Link};
use paxpay_sdk::founding::Blueprint;
use paxpay_sdk::{Admission, Issuer, Network, Regulator, Settings, Transport, Wallet};
use paxpay_testkit::{
    Cluster, Factory, Postgres, Simulator, configure, dev_keys, find_binary, free_ports,
};
use rustix::process::{Resource, Rlimit};
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use crate::support::{PASSPHRASE, amount};

/// Runs programs in a folder of their own, which is also their cache.
pub struct Shell(TempDir);

impl Shell {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn program(&self, name: &str, arguments: &str) -> Command {
        let mut command = Command::new(find_binary(name));
        command
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
            .env("PAXPAY_PASSPHRASE", PASSPHRASE)
            .env("XDG_CACHE_HOME", self.path("cache"));
        command
            .env_remove("PAXPAY_PROXY")
            .env_remove("PAXPAY_KEYS_DIR");
        command
    }

    /// Runs a line of `sh`, in which PaxPay's programs are on the `PATH`.
    pub async fn sh(&self, line: &str) -> Output {
        let programs = find_binary("paxpay").with_file_name("");
        let line = format!("PATH={}:$PATH; {line}", programs.display());
        self.program("sh", "-c").arg(line).output().await.unwrap()
    }

    pub fn paxpay(&self, arguments: &str) -> Command {
        self.program("paxpay", &format!("--json {arguments}"))
    }

    /// Builds what [`Shell::survives_until`] needs.
    pub async fn compile_killer(&self) {
        std::fs::write(self.path("kill_at.c"), include_str!("kill_at.c")).unwrap();
        let compiled = self
            .sh("cc -shared -fPIC -o kill_at.so kill_at.c -ldl")
            .await;
        assert!(compiled.status.success(), "{}", text(&compiled));
    }

    /// Runs a command that is killed just before its `step`th change to a file, if it gets that far.
    pub async fn survives_until(&self, arguments: &str, step: usize) -> bool {
        let mut command = self.paxpay(arguments);
        command
            .env("LD_PRELOAD", self.path("kill_at.so"))
            .env("KILL_AT", step.to_string());
        let output = command.output().await.unwrap();
        assert!(
            output.status.success() || output.status.signal() == Some(9),
            "{}",
            text(&output)
        );
        output.status.success()
    }

    /// What a command that must succeed prints.
    pub async fn run(&self, arguments: &str) -> Value {
        succeeded(&mut self.paxpay(arguments)).await
    }

    /// The error of a command that must fail.
    pub async fn error(&self, arguments: &str) -> Value {
        failed(&mut self.paxpay(arguments)).await
    }
}

pub fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into()
}

pub async fn succeeded(command: &mut Command) -> Value {
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "{command:?}: {}", text(&output));
    serde_json::from_slice(&output.stdout).unwrap_or_default()
}

pub async fn failed(command: &mut Command) -> Value {
    let output = command.output().await.unwrap();
    assert_eq!(
        output.status.code(),
        Some(1),
        "{command:?}: {}",
        text(&output)
    );
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["error"].clone()
}

struct Clients(Network);

impl Transport for Clients {
    fn connect(&self, validator: usize) -> paxpay_sdk::Result<Arc<dyn Link>> {
        Ok(Arc::new(GrpcClient::new(self.0.file(), validator, None)?))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Store {
    RocksDb,
    Postgres,
}

/// Makes a test of an async function for each [`Store`].
macro_rules! on_both_stores {
    ($($name:ident),*) => {$(
        mod $name {
            #[tokio::test]
            async fn rocksdb() {
                super::$name(crate::running::Store::RocksDb).await
            }

            #[tokio::test]
            async fn postgresql() {
                super::$name(crate::running::Store::Postgres).await
            }
        }
    )*};
}
pub(crate) use on_both_stores;

/// A validator's configuration, in its [`Shell`].
pub fn config(validator: usize) -> String {
    format!("net/validator-{}/validator.toml", validator + 1)
}

/// Distinct transfers that no validator has seen.
pub fn transfers(live: &Live, count: usize) -> Vec<Submission> {
    Factory::newest(live.network.file()).many(count).unwrap()
}

/// The number of transfers that `./x recovery-check` asks for, or `few` in an ordinary run of the tests.
pub fn check_transfers_or(few: u64) -> u64 {
    std::env::var("PAXPAY_CHECK_TRANSFERS").map_or(few, |count| count.parse().unwrap())
}

/// A network in the folder `net` of a [`Shell`].
pub struct Live {
    pub cluster: Cluster,
    pub shell: Shell,
    pub postgres: Option<Postgres>,
    /// Reaches it over gRPC, with simulated proofs.
    pub network: Network,
}

pub fn blueprint(regulated: bool, validators: usize) -> Blueprint {
    let mut blueprint = Blueprint::default();
    (blueprint.regulated, blueprint.validators) = (regulated, validators);
    blueprint.base_port = free_ports(validators as u16).unwrap();
    blueprint
}

pub fn simulating() -> Settings {
    Settings::default().prover(Arc::new(Simulator))
}

impl Live {
    pub async fn start(regulated: bool, validators: usize) -> Self {
        let blueprint = blueprint(regulated, validators);
        Self::with(&blueprint, &blueprint.circuits()).await
    }

    pub async fn with(blueprint: &Blueprint, circuits: &[&'static str]) -> Self {
        Self::found(blueprint, circuits, None).await
    }

    pub async fn on(store: Store, blueprint: &Blueprint) -> Self {
        let postgres = (store == Store::Postgres).then(|| Postgres::start().unwrap());
        Self::found(blueprint, &blueprint.circuits(), postgres).await
    }

    async fn found(
        blueprint: &Blueprint,
        circuits: &[&'static str],
        postgres: Option<Postgres>,
    ) -> Self {
        let shell = Shell::new();
        let founded = dev_keys::found_with(blueprint, circuits, &Settings::default()).unwrap();
        founded.write(&shell.path("net")).unwrap();
        std::os::unix::fs::symlink(dev_keys::folder(), shell.path("net/keys")).unwrap();
        for (server, validator) in postgres.iter().cycle().zip(0..blueprint.validators) {
            configure(
                &shell.path(config(validator)),
                "store",
                format!("{:?}", server.new_database().unwrap()),
            )
            .unwrap();
        }
        Self::serve(shell, postgres).await
    }

    /// Starts the validators that are in the folder `net` already.
    pub async fn serve(shell: Shell, postgres: Option<Postgres>) -> Self {
        let cluster = Cluster::start(&shell.path("net")).await.unwrap();
        let network = Network::open_with(shell.path("net/network.toml"), simulating())
            .await
            .unwrap();
        Self {
            cluster,
            shell,
            postgres,
            network,
        }
    }

    pub fn transport(&self) -> Arc<dyn Transport> {
        Arc::new(Clients(self.network.clone()))
    }

    pub fn client(&self, validator: usize) -> Arc<dyn Link> {
        self.transport().connect(validator).unwrap()
    }

    /// `paxpay-validator`, for one validator.
    pub fn node(&self, validator: usize, arguments: &str) -> Command {
        self.shell.program(
            "paxpay-validator",
            &format!("{arguments} --config {}", config(validator)),
        )
    }

    pub async fn node_error(&self, validator: usize, arguments: &str) -> String {
        let output = self.node(validator, arguments).output().await.unwrap();
        assert_eq!(output.status.code(), Some(1), "{}", text(&output));
        text(&output)
    }

    /// What `network status` says, whether or not a quorum is healthy.
    pub async fn status(&self) -> Value {
        let output = self
            .shell
            .paxpay("network status --network net/network.toml")
            .output()
            .await
            .unwrap();
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// Lets no file of a running validator grow, as a full disk would.
    pub fn fill_disk(&self, validator: usize) {
        let process =
            rustix::process::Pid::from_raw(self.cluster.process_id(validator).unwrap() as i32);
        rustix::process::prlimit(
            process,
            Resource::Fsize,
            Rlimit {
                current: Some(1),
                maximum: None,
            },
        )
        .unwrap();
    }

    /// Where a validator keeps its locks.
    pub fn store(&self, validator: usize) -> String {
        let text = std::fs::read_to_string(self.shell.path(config(validator))).unwrap();
        text.lines()
            .find_map(|line| line.strip_prefix("store = "))
            .unwrap()
            .trim_matches('"')
            .into()
    }

    /// Runs SQL on a validator's database, and says whether it has one.
    pub fn sql(&self, validator: usize, statement: &str) -> bool {
        self.postgres
            .as_ref()
            .map(|server| server.execute(&self.store(validator), statement).unwrap())
            .is_some()
    }

    pub async fn registered_wallet(&self, name: &str) -> Wallet {
        let (wallet, regulator) = (self.wallet(name).await, self.regulator().await);
        wallet
            .register(
                &regulator
                    .attest(&Admission::new(wallet.address(), name))
                    .unwrap()
                    .attestation,
            )
            .await
            .unwrap();
        wallet
    }

    pub async fn regulator(&self) -> Regulator {
        Regulator::open(&self.network, self.shell.path("net/regulator.key"))
            .await
            .unwrap()
    }

    /// A wallet that is not registered.
    pub async fn wallet(&self, name: &str) -> Wallet {
        Wallet::create(self.shell.path(name), &self.network, PASSPHRASE)
            .await
            .unwrap()
            .0
    }

    pub async fn mint(&self, wallet: &Wallet, text: &str) {
        let issuer = Issuer::open(&self.network, self.shell.path("net/issuer.key"))
            .await
            .unwrap();
        issuer
            .mint(
                wallet.address(),
                amount(text),
                &rand::random::<u64>().to_string(),
            )
            .await
            .unwrap();
    }
}

pub const ARBITER: &str = "arbiter --network net/network.toml --key arbiter.key";
pub const ISSUER: &str = "issuer --network net/network.toml --key net/issuer.key";
pub const REGULATOR: &str = "regulator --network net/network.toml --key net/regulator.key";

/// Runs a command on a terminal of its own, and types each answer after its prompt.
pub async fn at_prompts(shell: &Shell, arguments: &str, answers: &[(&str, &str)]) -> String {
    let line = format!("{} {arguments}", find_binary("paxpay").display());
    let mut command = shell.program("script", "--quiet /dev/null --command");
    command
        .arg(line)
        .env_remove("PAXPAY_PASSPHRASE")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut keyboard = child.stdin.take().unwrap();
    let mut screen = child.stdout.take().unwrap();
    let mut shown = Vec::new();
    for (prompt, answer) in answers {
        while !shown.ends_with(prompt.as_bytes()) {
            shown.push(screen.read_u8().await.unwrap());
        }
        keyboard
            .write_all(format!("{answer}\n").as_bytes())
            .await
            .unwrap();
    }
    screen.read_to_end(&mut shown).await.unwrap();
    String::from_utf8(shown).unwrap()
}
