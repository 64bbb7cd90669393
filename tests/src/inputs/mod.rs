//! What people type, paste and save.

mod cells;
mod lists;
mod pasting;
mod payouts;
mod prompts;
mod reruns;
mod saving;

use paxpay_sdk::{Address, Wallet};
use serde_json::Value;

use crate::running::*;
use crate::support::*;

const PAY: &str = "wallet --dir alice pay --csv sheet";

/// A network of one validator, the wallet `alice` with 5,000.00, and two addresses.
struct Office {
    live: Live,
    alice: Wallet,
    a: Address,
    b: Address,
}

impl Office {
    async fn open() -> Self {
        let live = Live::start(true, 1).await;
        let alice = live.registered_wallet("alice").await;
        live.mint(&alice, "5000").await;
        alice.sync().await.unwrap();
        let (a, b) = (stranger(&live.network), stranger(&live.network));
        Self { live, alice, a, b }
    }

    /// The text with the addresses in place of `{A}` and `{B}`.
    fn fill(&self, text: &str) -> String {
        let text = text.replace("{A}", &self.a.to_string());
        text.replace("{B}", &self.b.to_string())
    }

    /// The text with `A` and `B` in place of the addresses.
    fn shorten(&self, text: &str) -> String {
        let text = text.replace(&self.a.to_string(), "A");
        text.replace(&self.b.to_string(), "B")
    }

    /// Writes the file `sheet`, in which ` / ` ends a line.
    fn write(&self, text: &str) {
        self.save(self.fill(&text.replace(" / ", "\n")));
    }

    fn save(&self, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.live.shell.path("sheet"), bytes).unwrap();
    }

    /// What a command prints, or its error's message. `last` are arguments that may hold spaces.
    async fn run(&self, arguments: &str, last: &[&str]) -> Result<Value, String> {
        let mut command = self.live.shell.paxpay(arguments);
        let output = command
            .args(last.iter().map(|text| self.fill(text)))
            .output();
        let value: Value = serde_json::from_slice(&output.await.unwrap().stdout).unwrap();
        match value["error"]["message"].as_str() {
            Some(message) => Err(self.shorten(message)),
            None => Ok(value),
        }
    }

    /// The named fields of a JSON object, with spaces between them.
    fn fields(&self, object: &Value, names: &[&str]) -> String {
        let texts = names
            .iter()
            .map(|name| object[name].as_str().unwrap_or_default());
        self.shorten(texts.collect::<Vec<_>>().join(" ").trim_end())
    }
}

/// Checks that an outcome is `expected` or, if that begins with `!`, an error that holds the rest.
fn expect(input: &str, outcome: Result<String, String>, expected: &str, wrong: &mut Vec<String>) {
    let is_right = match (&outcome, expected.strip_prefix('!')) {
        (Ok(read), None) => read == expected,
        (Err(message), Some(cause)) => message.contains(cause),
        _ => false,
    };
    if !is_right {
        wrong.push(format!("{input:?} gave {outcome:?}, not {expected:?}"));
    }
}

fn ignored_in(value: &Value) -> String {
    let names = value["ignored"].as_array().unwrap().iter();
    names
        .map(|name| format!(" [{}]", name.as_str().unwrap()))
        .collect()
}
