//! `paxpay committee next`: its questions, and its report in words.

use std::io;
use std::io::IsTerminal;
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use paxpay_founding::{
    ChangeProgress, ChangeStep, CommitteeChange, Operator, Participant, Waiting,
};
use paxpay_sdk::{Result, Settings};

use super::plan::{Public, describe_plan};
use crate::output::{Output, lines, tell};

#[derive(Args)]
#[command(group = ArgGroup::new("member").required(true).multiple(true))]
pub(crate) struct Arguments {
    #[command(flatten)]
    public: Public,
    /// A present member's validator key file.
    #[arg(long, value_name = "FILE", group = "member")]
    key: Option<PathBuf>,
    /// A new member's private folder, which `keygen validator` made. A member who stays gives both.
    #[arg(long, group = "member")]
    dir: Option<PathBuf>,
    /// A folder with the network's proving keys. Without it they are fetched from the present validators.
    #[arg(long, value_name = "DIR", requires = "dir")]
    keys: Option<PathBuf>,
    /// Deal, agree, publish and close without asking, although none of them can be undone.
    #[arg(long)]
    yes: bool,
    /// The plan's fingerprint, as compared with every other member by other means than the exchange. It is
    /// needed once, and asked for if it is left out.
    fingerprint: Option<String>,
}

/// Puts the questions of a change of committee to the operator at the terminal, if there is one.
struct Prompts {
    consents_to_all: bool,
}

/// Asks a question, and returns the line that the operator types. The result is `None` without a
/// terminal, or if the line is empty.
fn ask(question: &str) -> Result<Option<String>> {
    if !io::stdin().is_terminal() {
        return Ok(None);
    }
    tell(question);
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(Some(answer.trim().to_lowercase()).filter(|answer| !answer.is_empty()))
}

impl Operator for Prompts {
    /// The prompt leaves the exchange's own fingerprint out, since copying that would check nothing.
    fn fingerprint(&mut self, change: &CommitteeChange) -> Result<Option<String>> {
        ask(&format!(
            "{}\nType the fingerprint that the members have compared, by other means than the exchange:",
            describe_plan(change)
        ))
    }

    fn consents(&mut self, warning: &str) -> Result<bool> {
        if self.consents_to_all {
            return Ok(true);
        }
        let answer = ask(&format!("{warning}\nGo ahead? [y/N]"))?;
        Ok(matches!(answer.as_deref(), Some("y" | "yes")))
    }
}

fn describe_step(step: ChangeStep) -> &'static str {
    match step {
        ChangeStep::Accept => "accepted the plan",
        ChangeStep::Deal => "dealt",
        ChangeStep::Confirm => "confirmed the deals",
        ChangeStep::Update => "took a later network file",
        ChangeStep::Sign => "signed the next network file",
        ChangeStep::Install => "installed the new validator",
        ChangeStep::Agree => "agreed to the new committee",
        ChangeStep::Publish => "published the change",
        ChangeStep::Close => "closed the handover",
        _ => "took a step",
    }
}

fn describe_waiting(waiting: &Waiting) -> String {
    let advice = match waiting.step {
        _ if !waiting.is_on_operator() => "Run this command again after that.",
        ChangeStep::Accept => "Run this command again with that fingerprint.",
        _ => "To go ahead, run this command at a terminal, or add --yes.",
    };
    format!("It waits for {}.\n{advice}", waiting.reason)
}

fn describe(progress: &ChangeProgress) -> String {
    let done: Vec<_> = progress.done.iter().copied().map(describe_step).collect();
    let mut text = vec![if done.is_empty() {
        "Nothing was done.".into()
    } else {
        format!("Done: {}.", done.join(", "))
    }];
    text.extend(progress.faults.iter().map(|fault| format!("note: {fault}")));
    if !progress.files.is_empty() {
        text.push("Send to every member, present and new:".into());
        text.extend(
            progress
                .files
                .iter()
                .map(|file| format!("  {}", file.display())),
        );
    }
    text.extend(progress.config.iter().map(|config| {
        format!(
            "Start the new validator, so that it catches up:\n  paxpay-validator run --config {}",
            config.display()
        )
    }));
    text.extend(progress.network.iter().map(|network| {
        format!(
            "The new network file is {}. Give it to the issuer and the regulator, and publish it for users.",
            network.display()
        )
    }));
    text.extend(progress.waiting.iter().map(describe_waiting));
    if progress.may_retire {
        text.push(
            "All new members have closed the handover. You may switch the former validator off. Then \
             erase every copy of its key, and the folder in which that was made: old shares never stop \
             working."
                .into(),
        );
    } else if progress.finished {
        text.push("This member has finished the change.".into());
    }
    lines(text)
}

impl Arguments {
    pub(super) async fn run(self, settings: Settings) -> Result<Output> {
        let member = Participant {
            key_file: self.key,
            home: self.dir,
            proving_keys: self.keys,
            fingerprint: self.fingerprint,
        };
        let mut operator = Prompts {
            consents_to_all: self.yes,
        };
        let progress = self
            .public
            .open()?
            .next(&member, &mut operator, settings)
            .await?;
        let is_held_up = progress
            .waiting
            .as_ref()
            .is_some_and(Waiting::is_on_operator);
        let output = Output::new(&progress, describe(&progress)).unfinished_if(is_held_up);
        Ok(progress.failure.iter().fold(output, Output::failing))
    }
}
