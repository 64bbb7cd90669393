//! The steps of an escrow: funding a contract, conceding it, and claiming it.

use paxpay_client::{Error, ErrorKind, Result, invalid, require};
use paxpay_common::Status;
use paxpay_common::pasted::{armored, holds};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{ClaimPlan, ContractCopy, Id, Party, PlannedPayment, Verdict, VerdictKey};

use super::contracts::{AcceptedArbiter, CONTRACT_IDS, Funded, book_contract};
use super::reports::{Escrow, Escrows};
use crate::wallet::spend::pay::{Order, pay_once};
use crate::wallet::spend::session::{Reading, Session};
use crate::wallet::state::{Wallet, changes};

fn report(wallet: &Wallet, id: Id) -> Result<Escrow> {
    let unknown = || {
        ErrorKind::NotFound
            .because("this wallet knows of no funding for that contract; sync, and ask again")
    };
    Escrows(wallet).find(id)?.ok_or_else(unknown)
}

/// Returns the id of a contract, given its id or its text. If the text carries a coin in escrow for
/// this wallet, the contract is also stored. This call blocks.
fn take_in(wallet: &Wallet, text: &str) -> Result<Id> {
    let (file, key) = (wallet.network().file(), wallet.viewer());
    if !holds::<ContractCopy>(text) {
        let advice = |_| {
            invalid(
                "that is neither a contract, which begins with `paxpay-contract-`, nor the id of one",
            )
        };
        let is_digits = text.trim().bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_digits && !text.trim().is_empty() {
            return wallet.vault().read(|store| CONTRACT_IDS.find(store, text));
        }
        return text.trim().parse().map_err(advice);
    }
    let copy = armored::<ContractCopy>(text, file.id())?;
    let is_payee = copy.contract.payee == key.public_keys();
    require(
        is_payee || copy.contract.payer == key.apk(),
        "this wallet is no party to that contract",
    )?;
    if is_payee && let Some(funding) = copy.funding(&key.note_key(), file)? {
        wallet
            .vault()
            .write(|store| book_contract(store, wallet, copy.contract, funding))?;
    }
    Ok(copy.contract.id(file.id()))
}

/// Reports the state of a contract, after a sync if `syncs` is set.
pub(crate) async fn show(wallet: &Wallet, syncs: bool, contract: &str) -> Result<Escrow> {
    let text = contract.to_owned();
    let find = move |wallet: &Wallet| take_in(wallet, &text);
    if syncs {
        // The contract is stored first, so that the sync looks out for its claims.
        match wallet.offload(find.clone()).await {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => wallet.sync().await?,
        };
    }
    wallet
        .offload(move |wallet| report(wallet, find(wallet)?))
        .await
}

/// Adds an arbiter to those that the wallet accepts, or removes it. This call blocks.
pub(crate) fn accept_arbiter(wallet: &Wallet, key: &str, is_accepted: bool) -> Result<()> {
    let key: VerdictKey = key
        .parse()
        .map_err(|error| Error::from(error).at("the arbiter's key"))?;
    wallet.vault().write(|store| match is_accepted {
        true => store.put(&AcceptedArbiter(key)),
        false => store.delete::<AcceptedArbiter>(&key),
    })
}

/// The record of a funded contract. If the wallet has none, this syncs and looks again.
async fn funded(wallet: &Wallet, contract: &str) -> Result<Funded> {
    let text = contract.to_owned();
    let id = wallet.offload(move |wallet| take_in(wallet, &text)).await?;
    let look_up = || wallet.read(move |store| store.get::<Funded>(&id));
    if let Some(funded) = look_up().await? {
        return Ok(funded);
    }
    wallet.sync().await?;
    let unfunded = || {
        ErrorKind::NotFound.because("this wallet finds no final transfer that funds that contract; if it was restored from a later date, rescan")
    };
    look_up().await?.ok_or_else(unfunded)
}

pub(crate) async fn open(wallet: &Wallet, payment: PlannedPayment) -> Result<Escrow> {
    let id = pay_once(wallet, Order::of(payment)).await?.id;
    let describe = move |wallet: &Wallet| {
        let contract = wallet
            .vault()
            .read(|store| changes::transfer(store, &id))?
            .contract();
        let contract = contract
            .ok_or_else(|| ErrorKind::Internal.because("the transfer funds no contract"))?;
        report(wallet, contract.id(wallet.network().id()))
    };
    let warning =
        format!("Transfer {id} may have funded it: list the contracts, and do not open it again");
    wallet
        .offload(describe)
        .await
        .map_err(|error| error.so(&warning))
}

/// Signs the verdict by which this wallet, as the contract's `loser`, concedes to the other party.
/// This call blocks.
fn sign_for_other(wallet: &Wallet, funded: &Funded, loser: Party) -> Result<String> {
    let signer = wallet.identity().spending_key()?.verdict_secret();
    let network = wallet.network().id();
    require(
        funded.role == loser,
        match loser {
            Party::Payer => "only the payer releases a contract; its payee can refund it",
            Party::Payee => "only the payee refunds a contract; its payer can release it",
        },
    )?;
    require(
        signer.public() == funded.contract.terms.key_of(loser),
        "the contract has no key of this wallet's, so only the arbiter can refund it",
    )?;
    // Two claims of one coin could split the validators, and freeze it.
    let escrow = report(wallet, funded.id)?;
    if escrow.claim == Some(funded.own_claim) && escrow.status != Status::Dropped {
        return Err(ErrorKind::AlreadyExists
            .because("this wallet has claimed that contract, and cannot give way"));
    }
    let verdict = Verdict::new(&funded.contract, loser.other(), &signer, network)?;
    wallet
        .vault()
        .write(|store| match store.get::<Funded>(&funded.id)? {
            Some(latest) => store.put(&Funded {
                conceded: true,
                ..latest
            }),
            None => Ok(()),
        })?;
    Ok(verdict.to_text(network))
}

pub(crate) async fn concede(wallet: &Wallet, contract: &str, loser: Party) -> Result<String> {
    wallet.identity().spending_key()?;
    let funded = funded(wallet, contract).await?;
    let turn = wallet.take_turn_offline().await?;
    wallet
        .offload_in_turn(&turn, move |wallet| sign_for_other(wallet, &funded, loser))
        .await
}

/// # Claiming an escrow
impl Wallet {
    /// Takes the money of a contract that `verdict` awards to this wallet. Repeating the call is
    /// safe, even after a restore.
    ///
    /// Check the result's status: a claim that is `pending` is finished by a later sync or payment.
    ///
    /// [`Wallet::open_escrow`] has an example.
    pub async fn claim_escrow(&self, contract: &str, verdict: &str) -> Result<Escrow> {
        self.identity().spending_key()?;
        let verdict = armored::<Verdict>(verdict, self.network().id())?;
        let Funded {
            id,
            contract,
            funding,
            role,
            own_claim,
            settled_by,
            ..
        } = funded(self, contract).await?;
        self.offload(move |wallet| Ok(verdict.verify(&contract, wallet.network().id())?))
            .await?;
        require(
            verdict.winner == role,
            "that verdict is for the other party, and only its winner can claim",
        )?;
        if settled_by.is_none() {
            let mut session = Session::begin(self, Reading::IfNeeded).await?;
            session
                .claim(ClaimPlan {
                    contract,
                    funding,
                    verdict,
                })
                .await?;
        }
        let escrow = self.offload(move |wallet| report(wallet, id)).await?;
        if escrow.claim.is_some_and(|claim| claim != own_claim) {
            return Err(ErrorKind::Refused
                .because("the other party has claimed that contract, with a verdict of its own"));
        }
        Ok(escrow)
    }
}
