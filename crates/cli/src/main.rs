//! `paxpay`: wallets, the issuer, the regulator, networks and benchmarks, on the command line.

mod arbiter;
mod audit;
mod bench;
mod ceremony;
mod chain;
mod committee;
mod contract;
mod founding;
mod input;
mod issuer;
mod manual;
mod network;
mod output;
mod policy;
mod pool;
mod prover;
mod redemptions;
mod register;
mod regulator;
mod table;
mod terminal;
mod update;
mod wallet;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser, Subcommand};
use paxpay_sdk::{ErrorKind, Result, Settings, WAITING};
use tokio::runtime::Runtime;

use output::Output;

/// Private, regulated payments that settle in one round trip.
#[derive(Parser)]
#[command(name = "paxpay", version)]
struct Cli {
    /// Print one JSON value on standard output.
    #[arg(long, global = true)]
    json: bool,
    /// Seconds to keep trying a silent validator [default: 15, or 60 through a proxy].
    #[arg(long, global = true, env = "PAXPAY_TIMEOUT")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=3600))]
    timeout: Option<u64>,
    /// A SOCKS5 proxy for every connection, or none. A wallet remembers it [default: tor for a wallet and `pool refund`, and
    /// none for all others] [env: PAXPAY_PROXY].
    #[arg(long, global = true, value_name = "HOST:PORT|tor|none")]
    proxy: Option<String>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Found, run and inspect a network.
    #[command(subcommand)]
    Network(network::Command),
    /// Make one party's keys and its public card, to found a network or to join its committee.
    #[command(subcommand)]
    Keygen(founding::KeygenCommand),
    /// Agree on who founds a network.
    #[command(subcommand)]
    Roster(founding::RosterCommand),
    /// Make the committee's key jointly.
    #[command(subcommand)]
    Dkg(founding::DkgCommand),
    /// Make the circuits' keys jointly. One honest contributor is enough.
    #[command(subcommand)]
    Ceremony(ceremony::Command),
    /// Replace, add or remove validators, or refresh their shares.
    #[command(subcommand)]
    Committee(committee::Command),
    /// Pay, be paid, and keep the books. The passphrase comes from a prompt or PAXPAY_PASSPHRASE.
    Wallet(wallet::Arguments),
    /// Mint money, and pay out redemptions.
    Issuer(issuer::Arguments),
    /// Admit people, and set limits and sanctions.
    Regulator(regulator::Arguments),
    /// Decide disputes over escrows, offline.
    Arbiter(arbiter::Arguments),
    /// Deploy, check, relay and pause the pool that backs a network on a chain.
    Pool(pool::Arguments),
    /// Check what others prove, offline, and count the supply.
    Audit(audit::Arguments),
    /// Help small devices to make their proofs, without learning what they prove.
    #[command(subcommand)]
    Prover(prover::Command),
    /// Measure this machine, with public test keys.
    Bench(bench::Arguments),
    /// Print a script that completes these commands in a shell.
    Completions {
        /// The shell.
        shell: clap_complete::Shell,
    },
    /// Write a man page for each command.
    Man {
        /// The folder to write them into.
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
}

async fn run(cli: Cli) -> Result<Output> {
    let settings = Settings::default().on_progress(terminal::listener());
    let settings = cli
        .timeout
        .map(Duration::from_secs)
        .into_iter()
        .fold(settings, Settings::timeout);
    let mut settings = cli.proxy.into_iter().fold(settings, Settings::proxy);
    let is_for_a_holder = match &cli.command {
        Command::Pool(arguments) => arguments.is_for_a_holder(),
        command => matches!(command, Command::Wallet(_)),
    };
    if !is_for_a_holder {
        settings = settings.in_the_open();
    }
    match cli.command {
        Command::Network(command) => command.run(settings, cli.json).await,
        Command::Keygen(command) => command.run(),
        Command::Roster(command) => command.run(settings),
        Command::Dkg(command) => command.run(settings),
        Command::Ceremony(command) => command.run(settings).await,
        Command::Committee(command) => command.run(settings).await,
        Command::Wallet(arguments) => arguments.run(settings, cli.json).await,
        Command::Issuer(arguments) => arguments.run(settings).await,
        Command::Regulator(arguments) => arguments.run(settings).await,
        Command::Arbiter(arguments) => arguments.run(settings).await,
        Command::Pool(arguments) => arguments.run(settings, cli.json).await,
        Command::Audit(arguments) => arguments.run(settings).await,
        Command::Prover(command) => command.run(settings, cli.json).await,
        Command::Bench(arguments) => arguments.run(settings).await,
        Command::Completions { shell } => Ok(manual::completions(shell, Cli::command())),
        Command::Man { out } => manual::man_pages(&out, Cli::command()),
    }
}

/// Sets up the log on standard error. It shows what a command is waiting for and, with
/// `PAXPAY_LOG`, whatever that filter selects.
fn start_logging() {
    let logs = tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .log_internal_errors(false);
    match std::env::var("PAXPAY_LOG") {
        Ok(levels) => logs
            .with_env_filter(format!("{WAITING}=warn,{levels}"))
            .init(),
        Err(_) => logs
            .with_env_filter(WAITING)
            .without_time()
            .with_level(false)
            .with_target(false)
            .init(),
    }
}

/// With too few file descriptors, tokio panics as it starts.
#[cfg(unix)]
fn expect_enough_files() -> Result<()> {
    use rustix::process::{Resource, getrlimit};
    match getrlimit(Resource::Nofile).current {
        Some(files @ ..16) => Err(ErrorKind::Storage.because(format!(
            "this process may open only {files} files, which is too few; raise `ulimit -n` to 256 \
             or more"
        ))),
        _ => Ok(()),
    }
}

/// Runs the command on a thread of its own, since the main thread of Windows has only 1 MB of stack.
fn run_to_end(cli: Cli) -> Result<Output> {
    #[cfg(unix)]
    expect_enough_files()?;
    let thread = std::thread::Builder::new()
        .name("paxpay".into())
        .stack_size(8 << 20);
    let thread = thread.spawn(|| Runtime::new()?.block_on(run(cli)))?;
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn main() -> ExitCode {
    start_logging();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(help) if !help.use_stderr() => {
            return Output::nothing().after_writing(help.print()).finish(false);
        }
        Err(usage) if std::env::args_os().any(|argument| argument == "--json") => {
            let message = usage.render().to_string();
            let error =
                ErrorKind::InvalidInput.because(message.trim_start_matches("error: ").trim_end());
            return Output::error(&error).finish(true);
        }
        Err(usage) => usage.exit(),
    };
    let json = cli.json;
    run_to_end(cli)
        .unwrap_or_else(|error| Output::error(&error))
        .finish(json)
}
