//! A transfer as its sender decided it. The whole request follows from the plan and the keys, and
//! the plan travels inside the request, so a wallet that has only its phrase can rebuild the
//! transfer and prove it again.

use std::io;

use borsh::{BorshDeserialize, BorshSerialize};

use super::draft::{Draft, NewCoin, PaymentSlot};
use crate::crypto::hashes;
use crate::encryption::{NoteKey, pad, seal, unpad, unseal};
use crate::money::{
    Coin, ComplianceCoin, Contract, Entry, EntryKind, EscrowTerms, Payee, Signed, SpendingKey,
    ViewingKey,
};
use crate::regulation::{Period, Usage};
use crate::relations::{Relation, SecondRelation};
use crate::requests::{Action, Body, Shape, Transfer};
use crate::values::{Owner, Rho, Serial};
use crate::version::Version;
use crate::{Bytes, Element, Error, Field, Id, Secret, digest};

pub(super) const WHAT: &str = "transfer";

/// Where an amount goes.
#[derive(Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Destination {
    /// To a wallet.
    Wallet(Payee),
    /// Back to the issuer, whose note key this holds. Only a transfer's first payment may be a
    /// redemption.
    Issuer(Bytes<32>),
}

/// One payment or redemption of a transfer.
#[derive(Clone, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct PlannedPayment {
    /// Who receives the amount.
    pub to: Destination,
    /// The amount, in minor units.
    pub amount: u64,
    /// A message for the payee. In a redemption, the memo tells the issuer where to pay out.
    pub memo: String,
    /// Whether the note carries the sender's address.
    pub with_reply_address: bool,
    /// The hash of the caller's idempotency key.
    pub key: Option<Bytes<32>>,
    /// In a direct payment, the context that its payee will ask for; in a withdrawal, its context. Such a payment is alone in its
    /// transfer, and the plan's encoding holds this in the place of a challenge.
    #[borsh(skip)]
    pub direct: Option<Bytes<32>>,
    /// The contract's terms, if the payment goes into escrow. Such a payment has no memo and is
    /// alone in its transfer, and the plan's encoding holds the terms in the place of a challenge.
    #[borsh(skip)]
    pub escrow: Option<EscrowTerms>,
    /// The invoice's full amount, if this payment pays what remains of an invoice. Only planning
    /// needs the value, so it is not encoded.
    #[borsh(skip)]
    pub rest_of: Option<u64>,
}

impl PlannedPayment {
    /// A payment with no memo, no key and no reply address.
    pub fn new(to: Destination, amount: u64) -> Self {
        Self {
            to,
            amount,
            memo: String::new(),
            with_reply_address: false,
            key: None,
            direct: None,
            escrow: None,
            rest_of: None,
        }
    }

    /// Whether the payment must be alone in a standard transfer, as direct payments and escrows
    /// must.
    pub fn needs_own_transfer(&self) -> bool {
        self.direct.is_some() || self.escrow.is_some()
    }

    /// Whether the amount goes back to the issuer.
    pub fn is_redemption(&self) -> bool {
        matches!(self.to, Destination::Issuer(_))
    }
}

/// How a regulated transfer counts against the limits. Both fields shape the next
/// compliance coin and so the id, which is why they are in the plan and not read from the policy.
#[derive(Clone, Copy, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Booking {
    /// The period whose limits the transfer counts against.
    pub period: Period,
    /// Whether the transfer's redemption is left out of the limits.
    pub exempts_redemption: bool,
}

/// All that is needed to rebuild and prove a transfer.
#[derive(Clone)]
pub struct TransferPlan {
    /// The relation that the transfer is proved under.
    pub relation: Version,
    /// The secret from which all of the transfer's randomness is derived, except that of the proof.
    pub secret: Secret,
    /// The transfer's shape, which fixes its numbers of slots.
    pub shape: Shape,
    /// When the sender made the plan, in Unix seconds. Only the sender ever reads this.
    pub time: u64,
    /// The coins that the transfer spends.
    pub inputs: Vec<Signed<Coin>>,
    /// On a regulated network, the compliance coin that the transfer spends.
    pub compliance: Option<Signed<ComplianceCoin>>,
    /// The transfer's payments. A redemption, if there is one, comes first.
    pub payments: Vec<PlannedPayment>,
    /// In a checkpoint, the hash of the auditor's challenge.
    pub challenge: Option<Bytes<32>>,
    /// Whether a checkpoint shows that its generation is not retired, as only relation 3 can.
    pub shows_latest: bool,
    /// How the transfer counts against the period's limits. Under relation 1, and on a plain
    /// network, this is the default value.
    pub booking: Booking,
}

/// Where a transfer's context comes from, as a plan encodes it. The first two variants must keep
/// the encoding of an `Option`, which is how the oldest stored plans hold their challenge.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
enum ContextSource {
    Random,
    Challenge(Bytes<32>),
    Direct(Bytes<32>),
    /// The context is random, and the payment goes into escrow.
    Escrow(EscrowTerms),
    /// A challenge that the account's latest generation answers.
    ChallengeToLatest(Bytes<32>),
}

impl BorshSerialize for TransferPlan {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        self.secret.serialize(writer)?;
        self.relation.write_before(&self.shape, writer)?;
        (self.time, &self.inputs, &self.compliance).serialize(writer)?;
        (&self.payments, self.context_source()).serialize(writer)?;
        if self.relation != Version::FIRST {
            self.booking.serialize(writer)?;
        }
        Ok(())
    }
}

impl BorshDeserialize for TransferPlan {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        let secret = Secret::deserialize_reader(reader)?;
        let (relation, shape) = Version::read_before(reader)?;
        let (time, inputs, compliance) = BorshDeserialize::deserialize_reader(reader)?;
        let mut payments = Vec::<PlannedPayment>::deserialize_reader(reader)?;
        let (mut challenge, mut shows_latest) = (None, false);
        match (ContextSource::deserialize_reader(reader)?, &mut *payments) {
            (ContextSource::Random, _) => {}
            (ContextSource::Challenge(hash), _) => challenge = Some(hash),
            (ContextSource::ChallengeToLatest(hash), _) => {
                (challenge, shows_latest) = (Some(hash), true)
            }
            (ContextSource::Direct(context), [payment]) => payment.direct = Some(context),
            (ContextSource::Escrow(terms), [payment]) => payment.escrow = Some(terms),
            (ContextSource::Direct(_) | ContextSource::Escrow(_), _) => {
                return Err(io::Error::other(
                    "a direct payment or an escrow must be alone",
                ));
            }
        }
        let booking = match relation {
            Version::FIRST => Booking::default(),
            _ => Booking::deserialize_reader(reader)?,
        };
        Ok(Self {
            booking,
            relation,
            secret,
            shape,
            time,
            inputs,
            compliance,
            payments,
            challenge,
            shows_latest,
        })
    }
}

/// The context of a checkpoint, which ties the checkpoint to the auditor's challenge.
pub fn checkpoint_context(challenge: &Bytes<32>, salt: &Bytes<32>) -> Bytes<32> {
    digest("checkpoint", &(challenge, salt))
}

/// The context of a transfer that answers a payment request with this tag. A payee chooses the tag,
/// so it is hashed: no payee can make a payer's transfer pass for a checkpoint.
pub fn direct_context(tag: &Bytes<16>) -> Bytes<32> {
    digest("direct payment", tag)
}

impl TransferPlan {
    /// Decrypts the plan inside `body`, if `key` is the sender's [`ViewingKey::self_note_key`].
    /// Anyone can copy a sealed note into another body, so the caller must compare `body` with the
    /// body that the plan drafts.
    pub fn open(body: &Body, key: &Secret, network: &Id) -> Option<Self> {
        let Action::Transfer(transfer) = &body.action else {
            return None;
        };
        unpad(&unseal(key, &network.0, &transfer.self_note)?)
    }

    /// The total that the transfer pays and redeems.
    pub fn sent(&self) -> u128 {
        self.payments
            .iter()
            .map(|payment| u128::from(payment.amount))
            .sum()
    }

    /// The amount that the transfer gives back to the issuer.
    pub fn redeemed(&self) -> u64 {
        let redemption = self
            .payments
            .first()
            .filter(|payment| payment.is_redemption());
        redemption.map_or(0, |payment| payment.amount)
    }

    /// How much of the account's limits the transfer uses up.
    pub fn usage(&self) -> Usage {
        let payment_coins = self.inputs.iter().filter(|input| !input.coin.is_change);
        let received: u128 = payment_coins
            .map(|input| u128::from(input.coin.value))
            .sum();
        let redeemed = u128::from(self.redeemed());
        let exempt = if self.booking.exempts_redemption {
            redeemed
        } else {
            0
        };
        Usage {
            sent: self.sent() - exempt,
            intake: received.saturating_sub(redeemed),
            transfers: 1,
        }
    }

    /// The `rho` of each coin that the transfer spends, including the compliance coin.
    pub fn spent_rhos(&self) -> impl Iterator<Item = Rho> {
        self.inputs
            .iter()
            .map(|input| input.coin.rho)
            .chain(self.compliance.map(|account| account.coin.rho))
    }

    /// The random value that makes the transfer's context unguessable. Except in a checkpoint or a
    /// direct payment, this value is the context itself.
    pub fn context_salt(&self) -> Bytes<32> {
        self.secret.tag("context", &())
    }

    fn context_source(&self) -> ContextSource {
        let first = self.payments.first();
        let (direct, escrow) =
            first.map_or((None, None), |payment| (payment.direct, payment.escrow));
        match (self.challenge, direct, escrow) {
            (Some(challenge), ..) if self.shows_latest => {
                ContextSource::ChallengeToLatest(challenge)
            }
            (Some(challenge), ..) => ContextSource::Challenge(challenge),
            (None, Some(context), _) => ContextSource::Direct(context),
            (None, None, Some(terms)) => ContextSource::Escrow(terms),
            (None, None, None) => ContextSource::Random,
        }
    }

    /// The contract that the transfer funds, if any, and the `rho` of the escrow coin. `body` must
    /// be the body of the transfer's request.
    pub fn contract(&self, body: &Body) -> Option<(Contract, Rho)> {
        let (payment, payer) = (self.payments.first()?, self.inputs.first()?.coin.owner);
        let (Some(terms), Destination::Wallet(payee)) = (payment.escrow, payment.to) else {
            return None;
        };
        let (circuit, seed) = (body.action.circuit(), Draft::seed(&self.secret));
        let rho = SecondRelation.rhos(circuit, seed, &body.action.serials(), 1)[0];
        Some((Contract::new(payer, payee, payment.amount, terms, rho), rho))
    }

    /// The serials that the transfer reveals: one for each input slot, padding included, and then
    /// the compliance coin's.
    pub fn serials(&self, key: &SpendingKey) -> Vec<Serial> {
        let (ask, seed) = (key.ask(), Draft::seed(&self.secret));
        let of_slot = |slot: usize| match self.inputs.get(slot) {
            Some(input) => hashes::serial(*ask, input.coin.rho.field()),
            None => hashes::padding_serial(*ask, seed, slot),
        };
        let of_account = self
            .compliance
            .map(|account| hashes::serial(*ask, account.coin.rho.field()));
        let serials = (0..self.shape.inputs()).map(of_slot).chain(of_account);
        serials.map(Serial::from_field).collect()
    }

    pub(super) fn entry_blinding(&self, slot: usize) -> Field {
        self.secret.derive_field("entry blinding", &(slot as u32))
    }

    /// The entries that the transfer adds to the account's history.
    pub fn entries(&self) -> Vec<Entry> {
        let entry = |slot, kind, amount, payee| Entry {
            kind,
            amount,
            payee,
            blinding: Element(self.entry_blinding(slot)),
            period: self.booking.period,
            is_outright: false,
        };
        let payment_coins = self
            .inputs
            .iter()
            .enumerate()
            .filter(|(_, input)| !input.coin.is_change);
        let received = payment_coins.map(|(slot, input)| {
            entry(
                slot,
                EntryKind::Received,
                input.coin.value,
                Element::default(),
            )
        });
        let sent = (self.shape.inputs()..)
            .zip(&self.payments)
            .map(|(slot, payment)| match payment.to {
                Destination::Wallet(payee) => {
                    let payee = Element(hashes::payee_bits(payee.owner.field()));
                    Entry {
                        is_outright: self.relation >= Version::THIRD && payment.escrow.is_none(),
                        ..entry(slot, EntryKind::Paid, payment.amount, payee)
                    }
                }
                Destination::Issuer(_) => entry(
                    slot,
                    EntryKind::Redeemed,
                    payment.amount,
                    Element::default(),
                ),
            });
        received
            .chain(sent)
            .filter(|entry| entry.amount != 0)
            .collect()
    }

    /// What the recipient's slot with this number holds. An unused slot and a redemption both make
    /// a coin of no value. That coin goes to a throwaway owner, or to the sender where relation 3
    /// uses it to prove who made the transfer.
    fn payment_slot(&self, slot: usize, own: &Payee) -> PaymentSlot<'_> {
        let throwaway = self.secret.derive("padding payee", &(slot as u32));
        let nobody = Owner::from_field(throwaway.derive_field("owner", &()));
        let sender_if = |condition| if condition { own.owner } else { nobody };
        let Some(payment) = self.payments.get(slot) else {
            let to = Payee {
                owner: sender_if(self.shows_latest),
                note_key: NoteKey::from_secret(&throwaway).public(),
            };
            return PaymentSlot::new(to, 0, "");
        };
        let proves_sender = payment.is_redemption() && self.relation >= Version::THIRD;
        let (to, value) = match payment.to {
            Destination::Wallet(payee) => (payee, payment.amount),
            Destination::Issuer(note_key) => {
                let owner = sender_if(proves_sender);
                (Payee { owner, note_key }, 0)
            }
        };
        PaymentSlot {
            reply_to: payment.with_reply_address.then_some(*own),
            escrow: payment.escrow.map(|terms| (own.owner, terms)),
            hides_owner: proves_sender && !payment.with_reply_address,
            ..PaymentSlot::new(to, value, &payment.memo)
        }
    }

    fn check_slots(&self) -> Result<(), Error> {
        let fits = self.inputs.len() <= self.shape.inputs()
            && self.payments.len() <= self.shape.recipients();
        Error::unless(
            fits,
            WHAT,
            "it has more coins or payments than its shape has slots",
        )?;
        let must_be_alone = self.payments.iter().any(PlannedPayment::needs_own_transfer);
        Error::unless(
            !must_be_alone || self.shape == Shape::Standard && self.challenge.is_none(),
            WHAT,
            "a direct payment or an escrow needs a standard transfer of its own",
        )?;
        let is_bad_escrow = |payment: &PlannedPayment| {
            payment.escrow.is_some()
                && (self.relation == Version::FIRST
                    || payment.is_redemption()
                    || payment.direct.is_some())
        };
        Error::unless(
            !self.payments.iter().any(is_bad_escrow),
            WHAT,
            "an escrow needs relation 2 or later, and is neither direct nor a redemption",
        )?;
        Error::unless(
            !self.shows_latest || self.challenge.is_some() && self.relation >= Version::THIRD,
            WHAT,
            "only a checkpoint of relation 3 can show that its generation is the latest",
        )?;
        let redeems_later = self
            .payments
            .iter()
            .skip(1)
            .any(PlannedPayment::is_redemption);
        Error::unless(!redeems_later, WHAT, "a redemption must come first")
    }

    /// The outputs that the sender keeps: the change, and the next compliance coin.
    fn kept_coins(&self, owner: Owner) -> Result<Vec<NewCoin>, Error> {
        let held: u128 = self
            .inputs
            .iter()
            .map(|input| u128::from(input.coin.value))
            .sum();
        let Some(Ok(change)) = held.checked_sub(self.sent()).map(u64::try_from) else {
            return Err(Error::invalid(
                WHAT,
                "its change is negative, or too large for one coin",
            ));
        };
        let mut kept = vec![NewCoin::Money(Coin {
            is_change: true,
            value: change,
            owner,
            rho: Rho::default(),
        })];
        if let Some(Signed { coin, .. }) = self.compliance {
            let (usage, overflow) = (self.usage(), || {
                Error::invalid(WHAT, "the account's total would overflow")
            });
            let total =
                u64::try_from(u128::from(coin.total) + usage.sent).map_err(|_| overflow())?;
            let counters = match self.relation {
                Version::FIRST => coin.counters,
                _ => coin
                    .counters
                    .in_period(self.booking.period)
                    .after(usage)
                    .ok_or_else(overflow)?,
            };
            let history = Entry::extend_all(coin.history, &self.entries());
            kept.push(NewCoin::Compliance(ComplianceCoin {
                total,
                history,
                counters,
                ..coin
            }));
        }
        Ok(kept)
    }

    /// The plan itself, padded and encrypted for its sender.
    fn self_note(&self, length: usize, key: &ViewingKey, network: &Id) -> Result<Vec<u8>, Error> {
        let plaintext = pad(self, length, "memo")?;
        let nonce = self.secret.tag("self note nonce", &*plaintext);
        Ok(seal(&key.self_note_key(), &nonce, &network.0, &plaintext))
    }

    /// Drafts the plan's request. The caller supplies the serials, because computing them takes the
    /// spending key, and the rest needs only the viewing key.
    pub fn draft(
        &self,
        relation: &dyn Relation,
        serials: Vec<Serial>,
        key: &ViewingKey,
        network: &Id,
    ) -> Result<Draft, Error> {
        Error::unless(
            relation.version() == self.relation,
            WHAT,
            "it is for another relation",
        )?;
        self.check_slots()?;
        let own = key.public_keys();
        let kept = self.kept_coins(own.owner)?;
        let slots: Vec<_> = (0..self.shape.recipients())
            .map(|slot| self.payment_slot(slot, &own))
            .collect();
        let action = Action::Transfer(Transfer {
            shape: self.shape,
            serials,
            redeemed: self.redeemed(),
            self_note: self.self_note(relation.plan_bytes(self.shape), key, network)?,
        });
        let context = match self.context_source() {
            ContextSource::Random | ContextSource::Escrow(_) => self.context_salt(),
            ContextSource::Challenge(hash) | ContextSource::ChallengeToLatest(hash) => {
                checkpoint_context(&hash, &self.context_salt())
            }
            ContextSource::Direct(context) => context,
        };
        Draft::new(
            relation,
            &self.secret,
            action,
            &slots,
            kept,
            context,
            network,
        )
    }
}
