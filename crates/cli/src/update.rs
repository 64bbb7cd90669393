//! `paxpay network update`.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use paxpay_founding::{Blueprint, Origin};
use paxpay_protocol::CircuitKeys;
use paxpay_sdk::{
    Change, ErrorKind, Network, Proposal, Result, Settings, read_text, write_private,
};
use paxpay_testkit::dev_keys;
use serde_json::json;

use crate::input::invalid;
use crate::output::{Output, lines, validators};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The current network file.
    #[arg(long, env = "PAXPAY_NETWORK", value_name = "FILE")]
    network: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Draft the next version of the network file.
    Propose(Propose),
    /// Show what a proposal changes, and who has signed it.
    Show { proposal: PathBuf },
    /// Add a validator's signature to a proposal. Only a retirement needs the validators for that.
    Sign {
        proposal: PathBuf,
        /// The validator's key file.
        #[arg(long, env = "PAXPAY_KEY", value_name = "FILE")]
        key: PathBuf,
        #[command(flatten)]
        retirement: Retirement,
    },
    /// Hand a proposal that a quorum has signed to the validators, and make it the network file.
    Publish {
        /// The proposal, or copies of it with different signatures.
        #[arg(required = true)]
        proposals: Vec<PathBuf>,
        #[command(flatten)]
        retirement: Retirement,
    },
    /// Replace the network file by the latest that the validators hold.
    Fetch,
    /// Make new keys for every circuit, as the dealer of a network from `network init`. Any other
    /// network gets them from a ceremony.
    DealCircuits(DealCircuits),
}

#[derive(Args)]
struct Retirement {
    /// Retire keys although that strands half-signed transfers, or the validators' logs cannot be
    /// read to tell. Use it if the keys have leaked.
    #[arg(long)]
    force: bool,
}

impl Retirement {
    async fn check(&self, proposal: &Proposal) -> Result<()> {
        if self.force {
            return Ok(());
        }
        let checked = proposal.expect_nothing_stranded().await;
        checked.map_err(|error| error.so("Nothing was done; --force retires the keys anyway"))
    }
}

#[derive(Args)]
struct DealCircuits {
    /// The relation that keys are made for.
    #[arg(long, default_value_t = Blueprint::newest().relation)]
    relation: u32,
    /// The folder for the proving keys, which the validators serve.
    #[arg(long, value_name = "DIR")]
    keys: PathBuf,
    /// Where to write the circuits file, for `propose --add-circuits`.
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

fn expect_new(path: &Path) -> Result<()> {
    if path.exists() {
        let cause = format!("{} exists, and was left as it is", path.display());
        return Err(ErrorKind::AlreadyExists.because(cause));
    }
    Ok(())
}

impl DealCircuits {
    fn run(self, network: &Network) -> Result<Output> {
        let (file, settings) = (network.file(), network.settings());
        if file.genesis().origin != Origin::Dealer {
            return Err(invalid(
                "this network has no dealer, and whoever made its keys alone could create money; \
                 hold a ceremony",
            ));
        }
        expect_new(&self.out)?;
        let blueprint = Blueprint::of(file).for_relation(self.relation);
        let circuits = if file.genesis().insecure {
            let circuits = dev_keys::keys(&blueprint, &blueprint.circuits(), settings)?;
            dev_keys::copy_keys(&circuits, &self.keys)?;
            circuits
        } else {
            blueprint.make_all_keys(*file.committee(), &self.keys, settings)?
        };
        write_private(&self.out, CircuitKeys::list_to_text(&circuits)?)?;
        let text = format!(
            "Wrote {}, for `propose --add-circuits`. Give every validator the proving keys in {}.",
            self.out.display(),
            self.keys.display()
        );
        let value = json!({"file": self.out.to_string_lossy(), "circuits": blueprint.circuits()});
        Ok(Output::new(value, text))
    }
}

fn pair<A: std::str::FromStr, B: std::str::FromStr>(text: &str) -> Result<(A, B), &'static str> {
    let parsed = text
        .split_once('=')
        .and_then(|(first, second)| first.parse().ok().zip(second.parse().ok()));
    parsed.ok_or("write it as the help shows, with `=` between its two parts")
}

#[derive(Args)]
struct Propose {
    /// Move validator N.
    #[arg(long, value_name = "N=HOST:PORT", value_parser = pair::<usize, String>)]
    endpoint: Vec<(usize, String)>,
    /// Let validator N present one more TLS key.
    #[arg(long, value_name = "N=PIN", value_parser = pair::<usize, String>)]
    add_pin: Vec<(usize, String)>,
    /// Stop validator N from presenting one.
    #[arg(long, value_name = "N=PIN", value_parser = pair::<usize, String>)]
    remove_pin: Vec<(usize, String)>,
    /// What `issuer replace-key` printed.
    #[arg(long, value_name = "HEX")]
    issuer_key: Option<String>,
    /// What `regulator replace-key` printed.
    #[arg(long, value_name = "HEX")]
    regulator_key: Option<String>,
    /// The circuits file of a new setup. Wallets move to its keys, and the old ones stay valid.
    #[arg(long, value_name = "FILE")]
    add_circuits: Option<PathBuf>,
    /// Accept no new request under this version of a circuit.
    #[arg(long, value_name = "NAME=VERSION", value_parser = pair::<String, u32>)]
    retire: Vec<(String, u32)>,
    /// Accept no new request under this relation, once a later one has keys.
    #[arg(long, value_name = "N")]
    retire_relation: Option<u32>,
    /// Undo that, so that a transfer which the retirement caught can finish.
    #[arg(long, value_name = "N", conflicts_with = "retire_relation")]
    reinstate_relation: Option<u32>,
    #[command(flatten)]
    retirement: Retirement,
    /// Where to write the proposal.
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl Propose {
    async fn run(self, network: &Network) -> Result<Proposal> {
        expect_new(&self.out)?;
        let mut changes = Vec::new();
        changes.extend(
            self.endpoint
                .into_iter()
                .map(|(number, endpoint)| Change::Endpoint(number, endpoint)),
        );
        changes.extend(
            self.add_pin
                .into_iter()
                .map(|(number, pin)| Change::AddPin(number, pin)),
        );
        changes.extend(
            self.remove_pin
                .into_iter()
                .map(|(number, pin)| Change::RemovePin(number, pin)),
        );
        changes.extend(
            self.issuer_key
                .map(Change::IssuerKey)
                .into_iter()
                .chain(self.regulator_key.map(Change::RegulatorKey)),
        );
        changes.extend(
            self.add_circuits
                .map(read_text)
                .transpose()?
                .map(|text| Change::AddCircuits(text.to_string())),
        );
        changes.extend(
            self.retire
                .into_iter()
                .map(|(name, version)| Change::RetireCircuit(name, version)),
        );
        changes.extend(self.retire_relation.map(Change::RetireRelation));
        changes.extend(self.reinstate_relation.map(Change::ReinstateRelation));
        let proposal = Proposal::new(network, changes)?;
        self.retirement.check(&proposal).await?;
        write_private(self.out, proposal.to_text()?).map(|()| proposal)
    }
}

fn describe(proposal: &Proposal, network: &Network) -> Output {
    let changes = proposal.changes();
    let signers = proposal.signers();
    let quorum = network.file().quorum();
    let value = json!({
        "version": proposal.version(),
        "changes": changes,
        "signers": signers,
        "quorum": quorum,
    });
    Output::new(
        value,
        lines(changes.into_iter().chain([format!(
            "Signed by {}; it needs {quorum}.",
            validators(&signers)
        )])),
    )
}

/// Replaces the file at `path` by the network's current one. The permissions are kept, so that
/// whoever could read the file, such as a validator's user, still can.
pub(crate) fn rewrite(path: &Path, network: &Network, notes: Vec<String>) -> Result<Output> {
    let permissions = path.metadata()?.permissions();
    write_private(path, network.file().text())?;
    std::fs::set_permissions(path, permissions)?;
    let text = format!("{} is at version {}.", path.display(), network.version());
    Ok(Output::new(
        json!({"version": network.version(), "notes": notes}),
        lines(notes.into_iter().chain([text])),
    ))
}

impl Arguments {
    pub(crate) async fn run(self, settings: Settings) -> Result<Output> {
        let network = Network::open_with(&self.network, settings).await?;
        let read = |path: &PathBuf| Proposal::from_text(&network, &read_text(path)?);
        match self.command {
            Command::Propose(propose) => Ok(describe(&propose.run(&network).await?, &network)),
            Command::DealCircuits(deal) => deal.run(&network),
            Command::Show { proposal } => Ok(describe(&read(&proposal)?, &network)),
            Command::Sign {
                proposal: path,
                key,
                retirement,
            } => {
                let mut proposal = read(&path)?;
                retirement.check(&proposal).await?;
                proposal.sign(key)?;
                write_private(path, proposal.to_text()?).map(|()| describe(&proposal, &network))
            }
            Command::Publish {
                proposals,
                retirement,
            } => {
                let mut whole = read(&proposals[0])?;
                proposals[1..]
                    .iter()
                    .try_for_each(|copy| whole.merge(&read(copy)?))?;
                let (signed, quorum) = (whole.signers().len(), network.file().quorum());
                if signed < quorum {
                    return Err(invalid(format!(
                        "{signed} validators have signed the proposal, and it needs {quorum}"
                    )));
                }
                retirement.check(&whole).await?;
                let faults = network.publish_update(&whole.to_text()?).await?;
                rewrite(
                    &self.network,
                    &network,
                    faults
                        .iter()
                        .map(|fault| format!("note: {fault}"))
                        .collect(),
                )
            }
            Command::Fetch => network
                .fetch_update()
                .await
                .and_then(|()| rewrite(&self.network, &network, Vec::new())),
        }
    }
}
