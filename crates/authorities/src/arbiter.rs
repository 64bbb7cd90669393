//! The arbiter of escrows. An arbiter needs no validator, and sees only the contracts that are
//! brought to it.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{
    ErrorKind, Network, Result, file_error, folder_of, private_draft, read_armored, require,
    sync_folder,
};
use paxpay_common::pasted::armored;
use paxpay_common::{Contract, discreet_debug, timestamp, unix_time};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{ArbiterKey, ContractCopy, Id, Party, Secret, Verdict};
use paxpay_vault::{Vault, record};
use serde::Serialize;
use zeroize::Zeroizing;

/// A decision as the register stores it, so that no contract is ever decided both ways.
#[derive(BorshSerialize, BorshDeserialize)]
struct Decided {
    contract: paxpay_protocol::Contract,
    verdict: Verdict,
    time: u64,
}
record!(Decided, "decision", 1, |this| -> Id {
    this.verdict.contract
});

/// A contract that an arbiter has decided.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Decision {
    /// The terms of the contract that was decided.
    #[serde(flatten)]
    pub contract: Contract,
    /// The party that may claim the money.
    pub winner: Party,
    /// When the contract was first decided, in RFC 3339.
    pub time: String,
    /// The text to hand to the winner.
    pub verdict: String,
}
discreet_debug!(Decision, winner);

/// The holder of an arbiter's key. An arbiter can name a contract's winner, and can never take the
/// money.
///
/// The methods block, since they read and write the arbiter's register of decisions.
#[derive(Clone)]
pub struct Arbiter {
    network: Network,
    key: ArbiterKey,
    register: Arc<Vault>,
}
discreet_debug!(Arbiter, network);

/// Writes the file whole or not at all, and never over another.
fn write_new(path: &Path, text: &str) -> std::io::Result<()> {
    let mut draft = private_draft(folder_of(path))?;
    writeln!(draft, "{text}")?;
    File::sync_all(draft.as_file())?;
    draft.persist_noclobber(path)?;
    sync_folder(folder_of(path))
}

impl Arbiter {
    /// Makes a new key file, and beside it a register in a file that ends in `.db`.
    pub fn create(network: &Network, key_file: impl AsRef<Path>) -> Result<Self> {
        let key_file = key_file.as_ref();
        let key = ArbiterKey(Secret::random(&mut rand::thread_rng()));
        let register = key_file.with_added_extension("db");
        if let Some(taken) = [key_file, &register].into_iter().find(|path| path.exists()) {
            let cause = format!("{} exists, and was left as it is", taken.display());
            return Err(ErrorKind::AlreadyExists.because(cause));
        }
        write_new(key_file, &Zeroizing::new(key.to_text(network.id())))
            .map_err(file_error(key_file))?;
        Self::open_with_new_register(network, key_file)
    }

    /// Reads the key file. The register must lie beside it, since only the register keeps the
    /// arbiter from deciding one contract both ways.
    pub fn open(network: &Network, key_file: impl AsRef<Path>) -> Result<Self> {
        let register = key_file.as_ref().with_added_extension("db");
        if key_file.as_ref().exists() && !register.exists() {
            return Err(ErrorKind::NotFound.because(format!(
                "the register {} is missing. Put it back or, if it is lost, start a new one \
                 (--new-register), which knows no earlier decision",
                register.display()
            )));
        }
        Self::open_with_new_register(network, key_file)
    }

    /// Like [`Arbiter::open`], but starts an empty register if there is none.
    pub fn open_with_new_register(network: &Network, key_file: impl AsRef<Path>) -> Result<Self> {
        let key: ArbiterKey = read_armored(key_file.as_ref(), network.id())?;
        let register = Arc::new(Vault::beside(key_file.as_ref(), &key.0, &[])?);
        Ok(Self {
            network: network.clone(),
            key,
            register,
        })
    }

    /// The public key, which payers name in their contracts.
    pub fn key(&self) -> String {
        self.key.signer().public().to_string()
    }

    fn read(&self, contract: &str) -> Result<ContractCopy> {
        let copy = armored::<ContractCopy>(contract, self.network.id())?;
        let is_ours = copy.contract.terms.arbiter_key == self.key.signer().public();
        require(is_ours, "that contract names another arbiter").map(|()| copy)
    }

    /// Shows what a contract says, and fails unless the contract names this arbiter. Only the
    /// contract's parties can tell whether it is funded.
    pub fn review(&self, contract: &str) -> Result<Contract> {
        Ok(Contract::of(&self.read(contract)?, &self.network))
    }

    fn decision(&self, decided: &Decided) -> Result<Decision> {
        let copy = ContractCopy::new(decided.contract, None, self.network.id())?;
        Ok(Decision {
            contract: Contract::of(&copy, &self.network),
            winner: decided.verdict.winner,
            time: timestamp(decided.time),
            verdict: decided.verdict.to_text(self.network.id()),
        })
    }

    /// Names the winner of a contract, for good. A repeated call gives the same verdict, and a call
    /// that names the other party is refused.
    ///
    /// ```
    /// use paxpay_sdk::{Arbiter, EscrowState, Party};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let (buyer, seller) = (net.funded_wallet("100.00".parse()?).await?, net.wallet().await?);
    /// # let (network, key_file) = (net.network(), net.new_path());
    /// let arbiter = Arbiter::create(network, key_file)?;
    /// seller.accept_arbiter(&arbiter.key())?;
    /// let payment = seller.escrow_request(Some("30.00".parse()?), None)?.payment(None)?;
    /// let contract = buyer.open_escrow(payment, &arbiter.key(), None).await?.contract.text;
    ///
    /// // The two disagree, and the arbiter finds for the seller.
    /// let decision = arbiter.decide(&contract, Party::Payee)?;
    /// let escrow = seller.claim_escrow(&contract, &decision.verdict).await?;
    /// assert_eq!(escrow.state, EscrowState::Paid);
    /// assert!(arbiter.decide(&contract, Party::Payer).is_err());
    /// # Ok(()) }
    /// ```
    pub fn decide(&self, contract: &str, winner: Party) -> Result<Decision> {
        let contract = self.read(contract)?.contract;
        let verdict = Verdict::new(&contract, winner, &self.key.signer(), self.network.id())?;
        // The verdict is stored before it is returned, so that a crash cannot lead to a second one.
        let decided = self
            .register
            .write(|store| match store.get(&verdict.contract)? {
                Some(earlier) => Ok(earlier),
                None => {
                    let decided = Decided {
                        contract,
                        verdict,
                        time: unix_time(),
                    };
                    store.put(&decided).map(|()| decided)
                }
            })?;
        let decision = self.decision(&decided)?;
        if decision.winner != winner {
            return Err(ErrorKind::AlreadyExists.because(format!(
                "that contract was decided for the {} at {}, and a verdict is final",
                decision.winner, decision.time
            )));
        }
        Ok(decision)
    }

    /// Every decision, oldest first.
    pub fn decisions(&self) -> Result<Vec<Decision>> {
        let decided = self.register.read(|store| store.all::<Decided>(0))?;
        decided
            .iter()
            .map(|decided| self.decision(decided))
            .collect()
    }
}
