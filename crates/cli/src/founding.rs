//! `paxpay keygen`, `roster`, `dkg` and `network assemble`: founding a network with no dealer.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use paxpay_founding::{Blueprint, Card, CeremonyReport, Exchange, Founder, Phase, Role, Roster};
use paxpay_sdk::{Result, Settings, read_text};
use serde_json::json;

use crate::chain::PoolOptions;
use crate::output::{Output, lines};

#[derive(Args)]
pub(crate) struct Public {
    /// This party's copy of the public folder that all parties pass around.
    #[arg(long, value_name = "DIR")]
    exchange: PathBuf,
}

impl Public {
    pub(crate) fn open(&self, settings: Settings) -> Result<Exchange> {
        Exchange::open(&self.exchange, settings)
    }
}

#[derive(Args)]
pub(crate) struct FounderFolders {
    /// This party's private folder, which `keygen` made.
    #[arg(long)]
    dir: PathBuf,
    #[command(flatten)]
    public: Public,
}

impl FounderFolders {
    pub(crate) fn open(&self, settings: Settings) -> Result<Founder> {
        Founder::open(&self.dir, self.public.open(settings)?)
    }

    pub(crate) fn assemble(&self, settings: Settings) -> Result<Output> {
        let assembly = self.open(settings)?.assemble()?;
        let (network, waiting) = (assembly.network, assembly.waiting_for.join(", "));
        let outcome = if waiting.is_empty() {
            let files = assembly
                .files
                .iter()
                .map(|file| format!("  {}", file.display()));
            lines(
                [format!("Network {network} is founded. This party's files:")]
                    .into_iter()
                    .chain(files),
            )
        } else {
            format!(
                "Network {network} still lacks the signatures of {waiting}.\nPass the exchange \
                 on, and run this again once they have signed."
            )
        };
        Ok(Output::new(
            &assembly,
            lines([describe_ceremony(&assembly.ceremony), outcome]),
        ))
    }
}

#[derive(Args)]
pub(crate) struct Identity {
    /// The private folder for this party's secrets.
    #[arg(long)]
    dir: PathBuf,
    /// What the others call this party: up to 32 small letters, digits and dashes.
    #[arg(long)]
    name: String,
}

#[derive(Subcommand)]
pub(crate) enum KeygenCommand {
    /// For a member of the committee.
    Validator {
        #[command(flatten)]
        identity: Identity,
        /// Where wallets will reach it.
        #[arg(long, value_name = "HOST:PORT")]
        endpoint: String,
        /// Use TLS on loopback too. Everywhere else it is always used.
        #[arg(long)]
        tls: bool,
        /// Add a chain key to the card, as a network with a pool needs.
        #[arg(long)]
        pooled: bool,
    },
    /// For the issuer.
    Issuer(Identity),
    /// For the regulator.
    Regulator(Identity),
}

impl KeygenCommand {
    pub(crate) fn run(self) -> Result<Output> {
        let is_pooled = matches!(self, Self::Validator { pooled: true, .. });
        let (Identity { dir, name }, role, endpoint, tls) = match self {
            Self::Validator {
                identity,
                endpoint,
                tls,
                ..
            } => (identity, Role::Validator, Some(endpoint), tls),
            Self::Issuer(identity) => (identity, Role::Issuer, None, false),
            Self::Regulator(identity) => (identity, Role::Regulator, None, false),
        };
        let card = Card::generate(&dir, &name, role, endpoint.as_deref(), tls)?;
        let card = if is_pooled {
            Card::add_chain_key(&dir)?
        } else {
            card
        }
        .display()
        .to_string();
        let text = format!(
            "Send {card} to whoever drafts the roster or the plan. All else in {} is secret: back it up.",
            dir.display()
        );
        Ok(Output::new(json!({"card": card}), text))
    }
}

#[derive(Subcommand)]
pub(crate) enum RosterCommand {
    /// Draft the roster, which starts the exchange folder. A regulator's card makes the network
    /// regulated.
    New {
        #[command(flatten)]
        public: Public,
        /// Every party's card. Validators are numbered in this order.
        #[arg(required = true, value_name = "CARD")]
        cards: Vec<PathBuf>,
        /// The asset's code.
        #[arg(long, default_value_t = Blueprint::default().asset)]
        asset: String,
        /// The asset's decimals.
        #[arg(long, default_value_t = Blueprint::default().decimals)]
        decimals: u8,
        /// Under relation 1, the regulator's list holds one less than two to this power.
        #[arg(long, default_value_t = Blueprint::default().list_depth)]
        list_depth: u8,
        #[command(flatten)]
        pool: PoolOptions,
    },
    /// Show the roster and its fingerprint.
    Show(Public),
    /// Bind this party to the roster.
    Accept {
        #[command(flatten)]
        party: FounderFolders,
        /// The fingerprint, as compared with every other party by other means than the exchange.
        fingerprint: String,
    },
}

pub(crate) fn read_cards(paths: &[PathBuf]) -> Result<Vec<Card>> {
    let read = |path: &PathBuf| {
        Card::from_text(&read_text(path)?).map_err(|error| error.at(path.display()))
    };
    paths.iter().map(read).collect()
}

fn show(roster: &Roster) -> Output {
    let (terms, fingerprint) = (roster.blueprint(), roster.fingerprint());
    let mode = if terms.regulated {
        format!("regulated, list depth {}", terms.list_depth)
    } else {
        "plain".into()
    };
    let heading = format!("{} with {} decimals, {mode}", terms.asset, terms.decimals);
    let pool = terms.pool.map(|pool| {
        format!(
            "A pool on chain {}, of the token {} with {} decimals. In minor units, its largest amount is {} and its daily cap {}.",
            pool.chain_id, paxpay_sdk::pool::checksummed(pool.token), pool.token_decimals, pool.largest, pool.daily_cap
        )
    });
    let parties = roster.parties().iter().map(|card| {
        let line = format!(
            "{:<10} {}  {}",
            format!("{:?}", card.role),
            card.name,
            card.endpoint.as_deref().unwrap_or("")
        );
        line.trim_end().to_owned()
    });
    Output::new(
        json!({
            "fingerprint": fingerprint, "asset": terms.asset, "decimals": terms.decimals,
            "regulated": terms.regulated, "list_depth": terms.list_depth,
            "parties": roster.parties(), "pool": terms.pool,
        }),
        lines(
            [heading]
                .into_iter()
                .chain(pool)
                .chain(parties)
                .chain([format!("Fingerprint: {fingerprint}")]),
        ),
    )
}

impl RosterCommand {
    pub(crate) fn run(self, settings: Settings) -> Result<Output> {
        match self {
            Self::New {
                public,
                cards,
                asset,
                decimals,
                list_depth,
                pool,
            } => {
                let mut terms = Blueprint::default();
                (terms.asset, terms.decimals, terms.list_depth) = (asset, decimals, list_depth);
                terms.pool = pool.terms(decimals, false)?;
                Ok(show(&Roster::draft(
                    &public.exchange,
                    read_cards(&cards)?,
                    &terms,
                )?))
            }
            Self::Show(public) => Ok(show(public.open(settings)?.roster())),
            Self::Accept { party, fingerprint } => {
                let exchange = party.public.open(settings)?;
                let shown = show(exchange.roster());
                Founder::accept(&party.dir, exchange, &fingerprint).map(|_| shown)
            }
        }
    }
}

#[derive(Subcommand)]
pub(crate) enum DkgCommand {
    /// Round 1: deal an encrypted share to every validator.
    Deal(FounderFolders),
    /// Round 2: check all deals and this validator's shares, and confirm them.
    Confirm(FounderFolders),
    /// Round 3: check that all confirmed the same deals, and sign a test message.
    Sign(FounderFolders),
    /// Check all three rounds, and that several quorums can sign. Anyone can.
    Verify(Public),
}

impl DkgCommand {
    pub(crate) fn run(self, settings: Settings) -> Result<Output> {
        let file = match self {
            Self::Deal(party) => party.open(settings)?.deal(),
            Self::Confirm(party) => party.open(settings)?.confirm(),
            Self::Sign(party) => party.open(settings)?.test_sign(),
            Self::Verify(public) => {
                let transcript = public.open(settings)?.verify_key_generation()?;
                let text = format!("The committee's key is good. Its transcript is {transcript}.");
                return Ok(Output::new(json!({"transcript": transcript}), text));
            }
        }?;
        let file = file.display().to_string();
        Ok(Output::new(
            json!({"file": file}),
            format!("Send {file} to every party."),
        ))
    }
}

pub(crate) fn describe_ceremony(report: &CeremonyReport) -> String {
    let number = |phase| if phase == Phase::Powers { 1 } else { 2 };
    let heading = format!(
        "Ceremony of roster {}, for {} of relation {}",
        report.roster,
        report.circuits.join(", "),
        report.relation
    );
    let contributions = report
        .contributions
        .iter()
        .map(|one| format!("phase {}  {}  {}", number(one.phase), one.id, one.by));
    let state = match report.phase {
        Phase::Finished => format!("It is finished. Its transcript is {}.", report.transcript),
        phase => format!("Phase {} is open.", number(phase)),
    };
    lines([heading].into_iter().chain(contributions).chain([state]))
}
