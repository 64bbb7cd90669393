//! `paxpay committee`: handing the network to another committee.

mod next;
mod plan;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use paxpay_founding::CommitteeChange;
use paxpay_sdk::{Network, Result, Settings};
use serde_json::json;

use crate::founding::read_cards;
use crate::output::{Output, describe_handover, tell};
use crate::update::rewrite;
use plan::{Public, describe_plan};

/// A network file that may be only proposed, as a new member's is until the agreed one takes its
/// place.
pub(crate) struct OperatorsFile {
    pub(crate) network: Network,
    path: PathBuf,
    was_agreed: bool,
}

impl OperatorsFile {
    pub(crate) async fn open(path: PathBuf, settings: Settings) -> Result<Self> {
        let network = Network::open_as_operator(&path, settings).await?;
        Ok(Self {
            was_agreed: network.file().is_agreed(),
            network,
            path,
        })
    }

    /// Replaces a proposed file, if the validators have shown the agreed one. The command has done
    /// its work by now, so a file that cannot be written causes only a note.
    pub(crate) fn keep_if_agreed(&self) {
        if !self.was_agreed
            && self.network.file().is_agreed()
            && let Err(error) = rewrite(&self.path, &self.network, Vec::new())
        {
            tell(&format!(
                "note: the agreed network file was not kept: {error}"
            ));
        }
    }
}

#[derive(Args)]
pub(crate) struct PresentMember {
    #[command(flatten)]
    public: Public,
    /// The validator's key file.
    #[arg(long, env = "PAXPAY_KEY", value_name = "FILE")]
    key: PathBuf,
    /// The plan's fingerprint, as compared with every other member by other means than the exchange.
    fingerprint: String,
}

#[derive(Args)]
pub(crate) struct NewMember {
    #[command(flatten)]
    public: Public,
    /// This member's private folder, which `keygen validator` made.
    #[arg(long)]
    dir: PathBuf,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Plan the next committee, which starts the exchange folder. A member who stays needs a new card too.
    Plan {
        #[command(flatten)]
        public: Public,
        /// The current network file.
        #[arg(long, env = "PAXPAY_NETWORK", value_name = "FILE")]
        network: PathBuf,
        /// The present validators who hand their shares on, separated by commas: at least a quorum.
        #[arg(long, required = true, value_delimiter = ',', value_name = "N")]
        dealers: Vec<usize>,
        /// Every new member's card. They are numbered in this order.
        #[arg(required = true, value_name = "CARD")]
        cards: Vec<PathBuf>,
    },
    /// Take every step that is due for this member, and say what it waits for. Run it until it is finished.
    Next(next::Arguments),
    /// Show the plan and its fingerprint.
    Show(Public),
    /// Step 1, by each dealer: deal its share to the new members.
    Deal(PresentMember),
    /// Step 2, by each new member: check all deals and its shares, and confirm them.
    Confirm {
        #[command(flatten)]
        member: NewMember,
        /// The plan's fingerprint, as compared with every other member by other means than the exchange.
        fingerprint: String,
    },
    /// Step 3, by each new member: sign a test message and the next network file.
    Sign(NewMember),
    /// Step 4, by each new member: write the folder that its validator runs from. Then start the validator.
    Install {
        #[command(flatten)]
        member: NewMember,
        /// A folder with the network's proving keys. Without it they are fetched from the present validators.
        #[arg(long, value_name = "DIR")]
        keys: Option<PathBuf>,
    },
    /// Step 5, by a quorum of the present members, once the new validators have caught up: agree to the new
    /// committee. Each can do so once, ever.
    Agree(PresentMember),
    /// Check the deals, confirmations, signatures and agreements. Anyone can.
    Verify(Public),
    /// Step 6, by anyone: have the present validators hand over.
    Publish {
        #[command(flatten)]
        public: Public,
        /// The current network file, which is replaced.
        #[arg(long, env = "PAXPAY_NETWORK", value_name = "FILE")]
        network: PathBuf,
    },
    /// Step 7, by each new member: have its validator read the former ones' logs no more.
    Close {
        /// The new network file, or the one that `install` wrote.
        #[arg(long, env = "PAXPAY_NETWORK", value_name = "FILE")]
        network: PathBuf,
        /// The new validator's key file.
        #[arg(long, env = "PAXPAY_KEY", value_name = "FILE")]
        key: PathBuf,
        /// Close even though a former validator's log, which was not taken, could settle some requests.
        #[arg(long)]
        force: bool,
    },
}

fn show(change: &CommitteeChange) -> Output {
    let (era, dealers, fingerprint) = (change.era(), change.dealers(), change.fingerprint());
    let members = change.members().map(
        |(number, card)| json!({"validator": number, "name": card.name, "endpoint": card.endpoint}),
    );
    Output::new(
        json!({"fingerprint": fingerprint, "era": era, "dealers": dealers, "members": Vec::from_iter(members)}),
        format!("{}\nFingerprint: {fingerprint}", describe_plan(change)),
    )
}

fn to_send(files: &[PathBuf]) -> Output {
    let files: Vec<_> = files
        .iter()
        .map(|file| file.display().to_string())
        .collect();
    let text = format!(
        "Send {} to every member, present and new.",
        files.join(" and ")
    );
    Output::new(json!({"files": files}), text)
}

impl Command {
    pub(crate) async fn run(self, settings: Settings) -> Result<Output> {
        Ok(match self {
            Self::Plan {
                public,
                network,
                dealers,
                cards,
            } => {
                let network = Network::open_with(network, settings).await?;
                show(&CommitteeChange::plan(
                    public.exchange,
                    network.file(),
                    dealers,
                    read_cards(&cards)?,
                )?)
            }
            Self::Next(arguments) => arguments.run(settings).await?,
            Self::Show(public) => show(&public.open()?),
            Self::Deal(member) => to_send(&[member
                .public
                .open()?
                .deal(member.key, &member.fingerprint)?]),
            Self::Confirm {
                member,
                fingerprint,
            } => to_send(&[member.public.open()?.confirm(member.dir, &fingerprint)?]),
            Self::Sign(member) => to_send(&member.public.open()?.sign(member.dir)?),
            Self::Agree(member) => to_send(&[member
                .public
                .open()?
                .agree(member.key, &member.fingerprint, settings)
                .await?]),
            Self::Verify(public) => {
                let next = public.open()?.next_network()?;
                let (era, version) = (next.era().number(), next.config().version);
                let text = format!("The committee of era {era} is agreed, and can sign.");
                Output::new(json!({"era": era, "version": version}), text)
            }
            Self::Install { member, keys } => {
                let change = member.public.open()?;
                let config = change
                    .install(member.dir, keys.as_deref(), settings)
                    .await?;
                let config = config.display().to_string();
                let text = format!(
                    "Start the validator now, or restart it, so that it catches up:\n  paxpay-validator run --config {config}"
                );
                Output::new(json!({"config": config}), text)
            }
            Self::Publish {
                public,
                network: path,
            } => {
                let change = public.open()?;
                let known = Network::open_with(&path, settings.clone()).await?;
                // A file of another network must be refused before anything is sealed.
                known.update(change.next_network()?.text())?;
                let (_, faults) = change.publish(settings).await?;
                rewrite(
                    &path,
                    &known,
                    faults
                        .iter()
                        .map(|fault| format!("note: {fault}"))
                        .collect(),
                )?
            }
            Self::Close {
                network,
                key,
                force,
            } => {
                let file = OperatorsFile::open(network, settings).await?;
                let closed = file.network.close_handover(key, force).await;
                file.keep_if_agreed();
                let (validator, handover) = closed?;
                let text = format!("Validator {validator}: {}.", describe_handover(&handover));
                Output::new(json!({"validator": validator, "handover": handover}), text)
            }
        })
    }
}
