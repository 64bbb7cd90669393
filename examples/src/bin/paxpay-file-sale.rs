//! Buying a file from a stranger, through an escrow. It is played four times on a throwaway network,
//! with simulated proofs: once between honest parties, and once for each way to cheat.
//!
//! The seller hands over the file encrypted, the buyer funds, the seller gives the key, and the buyer
//! releases. If either stops, the other goes to the arbiter.

use paxpay_protocol::encryption::{seal, unseal};
use paxpay_protocol::{Bytes, Secret};
use paxpay_sdk::{Amount, Arbiter, ErrorKind, EscrowState, Party, Result, Wallet};
use paxpay_testkit::Devnet;
use sha2::{Digest, Sha256};

const FILE: &[u8] = b"the survey that the buyer wants";
const PRICE: &str = "20.00";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Conduct {
    BothAreHonest,
    BuyerNeverReleases,
    SellerKeepsTheKey,
    SellerSendsAnotherFile,
}

fn sha256(bytes: &[u8]) -> Bytes<32> {
    Bytes(Sha256::digest(bytes).into())
}

/// What the buyer has before paying, and what either party brings to the arbiter.
struct Offer {
    /// The buyer knows this from a source that it trusts, such as a catalogue.
    file_hash: Bytes<32>,
    ciphertext: Vec<u8>,
}

impl Offer {
    /// They name the ciphertext too, so that nobody can show the arbiter another.
    fn terms(&self) -> String {
        let (file, ciphertext) = (self.file_hash, sha256(&self.ciphertext));
        format!("The payee gives the key that turns ciphertext {ciphertext} into file {file}.")
    }

    fn is_opened_by(&self, key: &Secret) -> bool {
        unseal(key, b"", &self.ciphertext).is_some_and(|file| sha256(&file) == self.file_hash)
    }
}

fn expect(condition: bool, problem: &str) -> Result<()> {
    condition
        .then_some(())
        .ok_or_else(|| ErrorKind::InvalidInput.because(problem))
}

/// The seller gives the key only for a contract that is funded, and says what was agreed.
async fn check_as_seller(
    seller: &Wallet,
    contract: &str,
    offer: &Offer,
    arbiter: &str,
) -> Result<()> {
    seller.accept_arbiter(arbiter)?;
    let escrow = seller.escrow(contract).await?;
    expect(
        escrow.state == EscrowState::Funded,
        "it is not safely funded",
    )?;
    expect(
        escrow.contract.amount == PRICE.parse()?,
        "it has another price",
    )?;
    expect(
        escrow.contract.arbiter == arbiter,
        "it names another arbiter",
    )?;
    expect(
        escrow.contract.has_terms(offer.terms().as_bytes()),
        "it has other terms",
    )
}

/// The arbiter asks the seller for the key, and `key` is what has come by its deadline. If the key is
/// right the seller wins, and the arbiter passes the key on to the buyer.
fn arbitrate(
    arbiter: &Arbiter,
    contract: &str,
    offer: &Offer,
    key: Option<&Secret>,
) -> Result<(Party, String)> {
    expect(
        arbiter
            .review(contract)?
            .has_terms(offer.terms().as_bytes()),
        "that is not the contract's offer",
    )?;
    let has_delivered = key.is_some_and(|key| offer.is_opened_by(key));
    let winner = if has_delivered {
        Party::Payee
    } else {
        Party::Payer
    };
    Ok((winner, arbiter.decide(contract, winner)?.verdict))
}

/// Plays one sale, and returns what the buyer and the seller have afterwards.
async fn sell(net: &Devnet, arbiter: &Arbiter, conduct: Conduct) -> Result<[Amount; 2]> {
    let buyer = net.funded_wallet("50.00".parse()?).await?;
    let seller = net.wallet().await?;

    let key = Secret::random(&mut rand::thread_rng());
    let sent = if conduct == Conduct::SellerSendsAnotherFile {
        b"rubbish"
    } else {
        FILE
    };
    let offer = Offer {
        file_hash: sha256(FILE),
        ciphertext: seal(&key, &Bytes(rand::random()), b"", sent),
    };
    let request = seller.escrow_request(Some(PRICE.parse()?), None)?;

    let (terms, arbiter_key) = (offer.terms(), arbiter.key());
    let escrow = buyer.open_escrow(request.payment(None)?, &arbiter_key, Some(terms.as_bytes()));
    let contract = escrow.await?.contract.text;

    check_as_seller(&seller, &contract, &offer, &arbiter_key).await?;
    let given_key = Some(&key).filter(|_| conduct != Conduct::SellerKeepsTheKey);

    let has_the_file = given_key.is_some_and(|key| offer.is_opened_by(key));
    let (winner, verdict) = if has_the_file && conduct != Conduct::BuyerNeverReleases {
        (Party::Payee, buyer.release_escrow(&contract).await?)
    } else {
        arbitrate(arbiter, &contract, &offer, given_key)?
    };
    let claimant = if winner == Party::Payee {
        &seller
    } else {
        &buyer
    };
    claimant.claim_escrow(&contract, &verdict).await?;
    Ok([buyer.balance()?.available, seller.balance()?.available])
}

#[tokio::main]
async fn main() -> Result<()> {
    let net = Devnet::builder().simulated_proofs().start().await?;
    let arbiter = Arbiter::create(net.network(), net.folder().join("arbiter.key"))?;
    for conduct in [
        Conduct::BothAreHonest,
        Conduct::BuyerNeverReleases,
        Conduct::SellerKeepsTheKey,
        Conduct::SellerSendsAnotherFile,
    ] {
        let [buyer, seller] = sell(&net, &arbiter, conduct).await?;
        println!("{conduct:?}: the buyer has {buyer}, and the seller {seller}.");
    }
    println!("The arbiter saw {} contracts.", arbiter.decisions()?.len());
    Ok(())
}
