//! The issuer: mints, pays out redemptions, and totals the supply.

use std::path::Path;
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::address::Payee;
use paxpay_protocol::armor::Armored;
use paxpay_protocol::authority::{IssuerKey, Purpose, Signer, signed_by};
use paxpay_protocol::certificate::{LogEntry, Submission};
use paxpay_protocol::draft::Draft;
use paxpay_protocol::policy::CheckedPolicy;
use paxpay_protocol::request::Action;
use paxpay_protocol::voucher::Voucher;
use paxpay_protocol::{Bytes, Refusal, Secret};
use serde::Serialize;
use zeroize::Zeroizing;

use crate::error::invalid;
use crate::files::{read_armored, write_private};
use crate::network::{Answers, refusals};
use crate::payment::{check_key, discreet_debug, key_rows};
use crate::scan::{Sighting, digest_sightings, follow_logs};
use crate::vault::{Transaction, Vault, record};
use crate::{
    Address, Amount, Error, ErrorKind, Id, Network, Payment, Payout, PayoutRow, Result, Sent, Status,
    blocking,
};

const CERTIFIED: u8 = 1;

/// A mint or a redemption seen in the logs.
#[derive(BorshSerialize, BorshDeserialize)]
struct Movement {
    id: Id,
    minted: u64,
    redeemed: u64,
    /// Where a redemption is to be paid, if its note could be read.
    destination: Option<String>,
    answers: Answers,
    certified: bool,
    settled: bool,
    /// It was in the logs before this register began, so a lost one may have settled it.
    doubtful: bool,
}
record!(Movement, "movement", |this| -> Id { this.id }, u8::from(this.certified));

/// A mint that this register saw confirmed, so that a rerun need not prove it again.
#[derive(BorshSerialize, BorshDeserialize)]
struct Minted(Id);
record!(Minted, "minted", |this| -> Id { this.0 });

/// Present once the register has read the logs to their end.
#[derive(BorshSerialize, BorshDeserialize)]
struct Begun;

record!(Begun, "begun", |_| -> () {});

/// Money that a holder has given back, for the issuer to pay out by other means.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Redemption {
    /// The final transfer that gave it back.
    pub id: Id,
    /// How much.
    pub amount: Amount,
    /// The holder's words on where to pay; none if its note cannot be read.
    pub to: Option<String>,
    /// Whether [`Issuer::settle`] has been called for it.
    pub settled: bool,
}
discreet_debug!(Redemption, id, settled);

/// The money in circulation, from certified requests alone.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Supply {
    /// Minted less redeemed.
    pub supply: Amount,
    /// All that was ever minted.
    pub minted: Amount,
    /// All that was ever redeemed.
    pub redeemed: Amount,
}

/// The holder of the issuer's key.
#[derive(Clone)]
pub struct Issuer {
    network: Network,
    key: IssuerKey,
    register: Arc<Vault>,
}
discreet_debug!(Issuer, network);

impl Issuer {
    /// Reads the key file. What has been settled is kept beside it, in a file that ends in `.db`.
    pub async fn open(network: &Network, key_file: impl AsRef<Path>) -> Result<Self> {
        let key: IssuerKey = read_armored(key_file.as_ref(), network.id())?;
        let register = Arc::new(Vault::beside(key_file.as_ref(), key.0.first())?);
        Ok(Self { network: network.clone(), register, key })
    }

    /// Adds a new secret to the key file, and returns its public keys for a [`Proposal`](crate::Proposal).
    /// The issuer goes on with the old secret until the network file names the new one.
    pub fn replace_key(network: &Network, key_file: impl AsRef<Path>) -> Result<String> {
        let mut key: IssuerKey = read_armored(key_file.as_ref(), network.id())?;
        key.0.replace(Secret::random(&mut rand::thread_rng()));
        write_private(key_file, Zeroizing::new(key.to_text(network.id())))?;
        Ok(format!("{}{}", key.public().signing_key, key.public().note_key))
    }

    fn signer(&self) -> Result<Signer> {
        let current = self.key.0.as_of(&self.network.file().issuer().signing_key);
        Ok(IssuerKey(
            current.ok_or_else(|| {
                invalid("that is not this network's current issuer key; nothing was minted")
            })?,
        )
        .signer())
    }

    async fn policy(&self) -> Result<CheckedPolicy> {
        if self.register.read(|store| store.get::<Begun>(&()))?.is_none() {
            self.certified_movements()
                .await
                .map_err(|error| error.so("Nothing was minted; a retry is safe"))?;
        }
        self.network
            .current_policy(None)
            .await
            .map_err(|error| error.so("Nothing was minted; a retry is safe"))
    }

    /// Creates money. The same three arguments never mint twice, so after `pending`, call again.
    pub async fn mint(&self, to: Address, amount: Amount, reference: &str) -> Result<Sent> {
        check_key("reference", reference)?;
        let (payee, units) = Payment::to(to, amount).check(&self.network)?;
        expect_unsanctioned(&self.policy().await?, &payee)?;
        self.send(&Draft::mint(&self.key, payee, units, reference, self.network.id())?, payee).await
    }

    /// Mints each row, after checking them all. A row's key is its reference; rows without one, and
    /// `run`, work as in [`Wallet::pay_many`](crate::Wallet::pay_many). Memos are not sent.
    pub async fn mint_many(&self, payments: &[Payment], run: Option<&str>, dry_run: bool) -> Result<Payout> {
        let (keyed, policy) = (key_rows(payments, run, &self.network)?, self.policy().await?);
        let (mut rows, mut due, mut problems) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (payment, row)) in payments.iter().zip(&keyed).enumerate() {
            let draft = Draft::mint(&self.key, row.payee, row.units, &row.key, self.network.id())?;
            let unpaid = PayoutRow::unpaid(index, payment, self.network.amount(row.units));
            if self.register.read(|store| store.get::<Minted>(&draft.id))?.is_some() {
                rows.push(PayoutRow {
                    id: Some(draft.id),
                    status: Some(Status::Confirmed),
                    earlier: true,
                    ..unpaid
                });
            } else {
                problems.extend(
                    expect_unsanctioned(&policy, &row.payee)
                        .err()
                        .map(|problem| problem.at(payment.place(index))),
                );
                rows.push(unpaid);
                due.push((index, draft));
            }
            tokio::task::yield_now().await;
        }
        Error::all(problems)?;
        let sum = |indices: &mut dyn Iterator<Item = usize>| {
            self.network.amount(indices.map(|index| u128::from(keyed[index].units)).sum::<u128>())
        };
        let (total, due_amount) = (sum(&mut (0..keyed.len())), sum(&mut due.iter().map(|(index, _)| *index)));
        let mut payout = Payout { total, due: due_amount, proofs: due.len(), rows, stopped: None };
        for (index, draft) in due.iter().filter(|_| !dry_run) {
            payout.stopped = match self.send(draft, keyed[*index].payee).await {
                Ok(sent) => {
                    (payout.rows[*index].id, payout.rows[*index].status) = (Some(sent.id), Some(sent.status));
                    sent.reason
                }
                Err(error) => Some(error.at(payments[*index].place(*index)).to_string()),
            };
            if payout.stopped.is_some() {
                break;
            }
        }
        Ok(payout)
    }

    async fn send(&self, draft: &Draft, payee: Payee) -> Result<Sent> {
        let network = &self.network;
        let mut request = draft.request(network.prove(draft.witness(None)).await?, None);
        request.issuer_signature = Some(self.signer()?.sign(Purpose::Mint, network.id(), &draft.id));
        let mut submission = Submission { request, certificate: None };
        let round = network.submit(draft, &submission, Answers::default(), None).await?;
        let mut sent = Sent {
            id: draft.id,
            status: Status::Pending,
            reason: Some("no quorum has answered; mint again with the same reference".into()),
            to: Some(network.address_of(payee)),
            amount: network.amount(draft.notes[0].value),
            memo: String::new(),
            token: None,
            faults: network.faults(&round.outcomes),
        };
        if let Some(signatures) = round.signatures {
            submission.certificate = Some(signatures.certificate.clone());
            if round.answers.len() == network.file().size() || network.post_certificate(&submission).await {
                self.register.write(|store| store.put(&Minted(draft.id)))?;
            }
            let voucher = Voucher::new(
                draft,
                0,
                payee,
                Bytes(signatures.outputs[0].to_bytes()),
                signatures.certificate,
            )?;
            (sent.status, sent.reason, sent.token) =
                (Status::Confirmed, None, Some(voucher.to_token(network.id())?.to_text(network.id())));
        } else if let Some(refusal) = refusals(&round.outcomes).nth(2 * network.tolerance()) {
            // With fewer refusals, a faulty validator could still complete a quorum.
            return Err(match refusal {
                Refusal::Locked { .. } => {
                    ErrorKind::KeyConflict.because("that reference was used for another address or amount")
                }
                other => ErrorKind::Refused.because(format!("the validators refused the mint: {other}")),
            }
            .so("Nothing was minted"));
        }
        Ok(sent)
    }

    /// Keeps a lying validator from filling the register with inventions.
    fn is_genuine(&self, entry: &LogEntry, id: &Id) -> bool {
        let (file, request) = (self.network.file(), &entry.submission.request);
        match &request.issuer_signature {
            Some(signature) => signed_by(file.issuer_keys(), Purpose::Mint, file.id(), id, signature),
            None => self.network.is_proved(request, id),
        }
    }

    fn digest(&self, store: &Transaction, Sighting { validator, id, entry }: Sighting) -> Result<()> {
        let (file, body) = (self.network.file(), &entry.submission.request.body);
        let ((minted, redeemed), has_begun) = (public_amounts(&entry), store.get::<Begun>(&())?.is_some());
        let mut movement = store.get(&id)?.unwrap_or_else(|| {
            let note =
                body.notes.first().filter(|_| redeemed > 0).and_then(|note| self.key.open(file.id(), note));
            Movement {
                id,
                minted,
                redeemed,
                destination: note.map(|note| note.memo),
                answers: Answers::default(),
                certified: false,
                settled: false,
                doubtful: !has_begun,
            }
        });
        if movement.answers.len() == 0 && !self.is_genuine(&entry, &id) {
            return Ok(());
        }
        if movement.certified || !movement.answers.insert(file, &id, validator, entry.answer) {
            return Ok(());
        }
        let mut certificates =
            movement.answers.certificate(file).into_iter().chain(entry.submission.certificate);
        movement.certified = certificates.any(|certificate| certificate.verify(file, &id).is_ok());
        store.put(&movement)
    }

    async fn certified_movements(&self) -> Result<Vec<Movement>> {
        let grace = self.network.settings().grace();
        follow_logs(&self.network, &self.register, grace, |entry| public_amounts(entry) != (0, 0)).await?;
        let issuer = self.clone();
        blocking(move || {
            digest_sightings(&issuer.register, |store, sighting| issuer.digest(store, sighting))?;
            issuer.register.write(|store| store.put_new(&Begun).and_then(|_| store.all(CERTIFIED)))
        })
        .await
    }

    fn redemption(&self, movement: Movement) -> Redemption {
        Redemption {
            id: movement.id,
            amount: self.network.amount(movement.redeemed),
            to: movement.destination,
            settled: movement.settled,
        }
    }

    /// Every final redemption, oldest first.
    pub async fn redemptions(&self) -> Result<Vec<Redemption>> {
        let movements = self.certified_movements().await?.into_iter();
        Ok(movements
            .filter(|movement| movement.redeemed > 0)
            .map(|movement| self.redemption(movement))
            .collect())
    }

    /// Claims a redemption for paying out. It succeeds once per id: pay only after it has.
    pub async fn settle(&self, id: Id) -> Result<Redemption> {
        self.claim(id, false).await
    }

    /// Like [`Issuer::settle`], for a redemption that is older than the register. Call it only if
    /// other books show that it was never paid out.
    pub async fn settle_unpaid(&self, id: Id) -> Result<Redemption> {
        self.claim(id, true).await
    }

    async fn claim(&self, id: Id, known_unpaid: bool) -> Result<Redemption> {
        self.certified_movements().await?;
        self.register.write(|store| {
            let movement =
                store.get::<Movement>(&id)?.filter(|movement| movement.certified && movement.redeemed > 0);
            let mut movement =
                movement.ok_or_else(|| ErrorKind::NotFound.because("no final redemption has that id"))?;
            if movement.doubtful && !movement.settled && !known_unpaid {
    return Err(ErrorKind::AlreadyExists.because("that redemption is older than the register beside this key, and may have been paid. Put the original register back or, if your books show it unpaid, settle it with --unpaid"));
}
if std::mem::replace(&mut movement.settled, true) {
                return Err(ErrorKind::AlreadyExists
                    .because("that redemption was settled before; do not pay it again"));
            }
            store.put(&movement).map(|()| self.redemption(movement))
        })
    }

    /// Totals the supply from the logs.
    pub async fn supply(&self) -> Result<Supply> {
        let movements = self.certified_movements().await?;
        let total = |of: fn(&Movement) -> u64| {
            movements.iter().map(|movement| u128::from(of(movement))).sum::<u128>()
        };
        let (minted, redeemed) = (total(|movement| movement.minted), total(|movement| movement.redeemed));
        let behind = || {
            ErrorKind::Unavailable.because("the logs that answered lack some mints' certificates; try again")
        };
        let [supply, minted, redeemed] = [minted.checked_sub(redeemed).ok_or_else(behind)?, minted, redeemed]
            .map(|units| self.network.amount(units));
        Ok(Supply { supply, minted, redeemed })
    }
}

/// What an entry claims to mint and to redeem.
fn public_amounts(entry: &LogEntry) -> (u64, u64) {
    match entry.submission.request.body.action {
        Action::Mint { amount, .. } => (amount, 0),
        Action::Transfer { redeemed, .. } => (0, redeemed),
        Action::Register(_) => (0, 0),
    }
}

fn expect_unsanctioned(policy: &CheckedPolicy, payee: &Payee) -> Result<()> {
    let sanctioned = policy.tree.restriction(payee.owner).sanctioned;
    if sanctioned {
        Err(ErrorKind::Sanctioned.because("the recipient is sanctioned, so nothing was minted"))
    } else {
        Ok(())
    }
}
