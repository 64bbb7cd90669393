//! A transfer as its sender decided it. The whole request follows from the plan and the keys, and
//! the plan travels inside the request, so the phrase alone can rebuild and prove it again.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::address::Payee;
use crate::bytes::digest;
use crate::coin::{Coin, ComplianceCoin, Entry, EntryKind, Signed};
use crate::draft::{Draft, NewCoin, PaymentSlot};
use crate::encryption::{NoteKey, pad, seal, unpad, unseal};
use crate::keys::{SpendingKey, ViewingKey};
use crate::list::ListTree;
use crate::note::MAX_MEMO_BYTES;
use crate::policy::PolicyTerms;
use crate::relation::{Compliance, Input, Witness};
use crate::request::{Action, Body, Circuit, Shape};
use crate::{Bytes, Element, Error, Field, Id, Secret, hashes};

const WHAT: &str = "transfer";

/// Where an amount goes.
#[derive(Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Destination {
    /// To a wallet.
    Wallet(Payee),
    /// Back to the issuer, who has this note key. Only a transfer's first payment may go there.
    Issuer(Bytes<32>),
}

/// One payment or redemption of a transfer.
#[derive(Clone, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct PlannedPayment {
    /// Where it goes.
    pub to: Destination,
    /// In minor units.
    pub amount: u64,
    /// For the payee; in a redemption, where the issuer is to pay.
    pub memo: String,
    /// Whether the note carries the sender's address.
    pub with_reply_address: bool,
    /// The hash of the caller's idempotency key.
    pub key: Option<Bytes<32>>,
}

/// All that is needed to rebuild and prove a transfer.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct TransferPlan {
    /// The source of all of its randomness but the proof's.
    pub secret: Secret,
    /// Its shape.
    pub shape: Shape,
    /// When the sender made it, in Unix seconds. Only the sender ever reads this.
    pub time: u64,
    /// The coins that it spends.
    pub inputs: Vec<Signed<Coin>>,
    /// On a regulated network, the compliance coin that it spends.
    pub compliance: Option<Signed<ComplianceCoin>>,
    /// What it pays.
    pub payments: Vec<PlannedPayment>,
    /// In a checkpoint, the hash of the auditor's challenge.
    pub challenge: Option<Bytes<32>>,
}

/// The context of a checkpoint.
pub fn checkpoint_context(challenge: &Bytes<32>, salt: &Bytes<32>) -> Bytes<32> {
    digest("checkpoint", &(challenge, salt))
}

impl TransferPlan {
    /// The length of the longest plan of a shape, to which all are padded.
    pub(crate) const fn padded_bytes(shape: Shape) -> usize {
        const SIGNED_COIN: usize = 1 + 8 + 48 + 48 + 96;
        const SIGNED_COMPLIANCE_COIN: usize = 48 + 48 + 4 + 1 + 8 + 48 + 96;
        const PAYMENT: usize = (1 + 80) + 8 + (4 + MAX_MEMO_BYTES) + 1 + (1 + 32);
        let lists = (4 + shape.inputs() * SIGNED_COIN) + (4 + shape.recipients() * PAYMENT);
        32 + 1 + 8 + lists + (1 + SIGNED_COMPLIANCE_COIN) + (1 + 32)
    }

    /// The plan inside `body`, if it was sealed under this [`ViewingKey::self_note_key`]. Anyone
    /// can copy a sealed note into another body, so compare `body` with the plan's own.
    pub fn open(body: &Body, key: &Secret, network: &Id) -> Option<Self> {
        let Action::Transfer { self_note, .. } = &body.action else {
            return None;
        };
        unpad(&unseal(key, &network.0, self_note)?)
    }

    /// All that it pays and redeems.
    pub fn sent(&self) -> u128 {
        self.payments
            .iter()
            .map(|payment| u128::from(payment.amount))
            .sum()
    }

    /// The `rho` of everything that it spends.
    pub fn spent_rhos(&self) -> impl Iterator<Item = Element> {
        self.inputs
            .iter()
            .map(|input| input.coin.rho)
            .chain(self.compliance.map(|account| account.coin.rho))
    }

    /// What makes its context unguessable.
    pub fn context_salt(&self) -> Bytes<32> {
        self.secret.tag("context", &())
    }

    /// The serials that it shows.
    pub fn serials(&self, key: &SpendingKey) -> Vec<Element> {
        let (ask, seed) = (key.ask(), Draft::seed(&self.secret));
        let of_slot = |slot| match self.inputs.get(slot) {
            Some(Signed {
                coin: Coin { rho, .. },
                ..
            }) => hashes::serial(*ask, rho.0),
            None => hashes::padding_serial(*ask, seed, slot),
        };
        let of_compliance = self
            .compliance
            .map(|account| hashes::serial(*ask, account.coin.rho.0));
        (0..self.shape.inputs())
            .map(of_slot)
            .chain(of_compliance)
            .map(Element)
            .collect()
    }

    fn entry_blinding(&self, slot: usize) -> Field {
        self.secret.derive_field("entry blinding", &(slot as u32))
    }

    /// The entries that it adds to the history.
    pub fn entries(&self) -> Vec<Entry> {
        let entry = |slot, kind, amount, payee| Entry {
            kind,
            amount,
            payee,
            blinding: Element(self.entry_blinding(slot)),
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
                Destination::Wallet(payee) => entry(
                    slot,
                    EntryKind::Paid,
                    payment.amount,
                    Element(hashes::payee_bits(payee.owner.0)),
                ),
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

    fn payment_slot(&self, slot: usize, own: &Payee) -> PaymentSlot<'_> {
        let throwaway = self.secret.derive("padding payee", &(slot as u32));
        let owner = Element(throwaway.derive_field("owner", &()));
        let Some(payment) = self.payments.get(slot) else {
            let to = Payee {
                owner,
                note_key: NoteKey::from_secret(&throwaway).public(),
            };
            return PaymentSlot {
                to,
                value: 0,
                memo: "",
                reply_to: None,
            };
        };
        let (to, value) = match payment.to {
            Destination::Wallet(payee) => (payee, payment.amount),
            Destination::Issuer(note_key) => (Payee { owner, note_key }, 0),
        };
        PaymentSlot {
            to,
            value,
            memo: &payment.memo,
            reply_to: payment.with_reply_address.then_some(*own),
        }
    }

    /// The request that the plan stands for, given its serials.
    pub fn draft(
        &self,
        serials: Vec<Element>,
        key: &ViewingKey,
        network: &Id,
    ) -> Result<Draft, Error> {
        let fits = self.inputs.len() <= self.shape.inputs()
            && self.payments.len() <= self.shape.recipients();
        Error::unless(
            fits,
            WHAT,
            "it has more coins or payments than its shape has slots",
        )?;
        let redeems = |payment: &&PlannedPayment| matches!(payment.to, Destination::Issuer(_));
        Error::unless(
            !self
                .payments
                .iter()
                .skip(1)
                .any(|payment| redeems(&payment)),
            WHAT,
            "a redemption must come first",
        )?;
        let held: u128 = self
            .inputs
            .iter()
            .map(|input| u128::from(input.coin.value))
            .sum();
        let change = held
            .checked_sub(self.sent())
            .and_then(|change| u64::try_from(change).ok());
        let change = change.ok_or_else(|| {
            Error::invalid(WHAT, "its change is negative, or too large for one coin")
        })?;

        let own = key.payee();
        let slots: Vec<_> = (0..self.shape.recipients())
            .map(|slot| self.payment_slot(slot, &own))
            .collect();
        let mut kept = vec![NewCoin::Money(Coin {
            is_change: true,
            value: change,
            owner: own.owner,
            rho: Element::default(),
        })];
        if let Some(Signed { coin, .. }) = self.compliance {
            let total = u64::try_from(u128::from(coin.total) + self.sent());
            let total =
                total.map_err(|_| Error::invalid(WHAT, "the account's total would overflow"))?;
            let history = self
                .entries()
                .iter()
                .fold(coin.history, |history, entry| entry.extend(history));
            kept.push(NewCoin::Compliance(ComplianceCoin {
                total,
                history,
                ..coin
            }));
        }
        let plaintext = pad(self, Self::padded_bytes(self.shape), "memo")?;
        let action = Action::Transfer {
            shape: self.shape,
            serials,
            redeemed: self
                .payments
                .first()
                .filter(redeems)
                .map_or(0, |payment| payment.amount),
            self_note: seal(
                &key.self_note_key(),
                &self.secret.tag("self note nonce", &*plaintext),
                &network.0,
                &plaintext,
            ),
        };
        let context = self.challenge.map_or(self.context_salt(), |challenge| {
            checkpoint_context(&challenge, &self.context_salt())
        });
        Draft::new(&self.secret, action, &slots, kept, context, network)
    }

    /// The witness for this plan's `draft`. A regulated transfer needs its policy and that policy's
    /// tree.
    pub fn witness(
        &self,
        draft: &Draft,
        key: &SpendingKey,
        policy: Option<(&PolicyTerms, &ListTree)>,
    ) -> Result<Witness, Error> {
        let mut witness = draft.witness(policy.map(|(terms, _)| *terms));
        let secrets = &mut witness.secrets;
        secrets.ask = *key.ask();

        let always_real = match (&self.compliance, self.inputs.first()) {
            (Some(account), _) => account.signature()?,
            (None, Some(first)) => first.signature()?,
            (None, None) => return Err(Error::invalid(WHAT, "it spends nothing")),
        };
        let always_real: [_; 2] = always_real.points().into();
        for slot in 0..self.shape.inputs() {
            secrets.inputs.push(match self.inputs.get(slot) {
                Some(input @ Signed { coin, .. }) => {
                    let signature = input.signature()?.points().into();
                    Input {
                        real: true,
                        is_change: coin.is_change,
                        value: coin.value.into(),
                        rho: coin.rho.0,
                        signature,
                    }
                }
                None => Input {
                    real: false,
                    is_change: false,
                    value: 0.into(),
                    rho: 0.into(),
                    signature: always_real,
                },
            });
        }
        if let Some(Signed { coin, .. }) = self.compliance {
            let (_, tree) = policy
                .ok_or_else(|| Error::invalid(WHAT, "a regulated transfer needs a policy"))?;
            let parties = std::iter::once(coin.owner.0)
                .chain(secrets.payments.iter().map(|payment| payment.owner));
            let slots = self.shape.inputs() + Circuit::Transfer(self.shape).notes();
            secrets.compliance = Some(Compliance {
                rho: coin.rho.0,
                generation: coin.generation.into(),
                tier: coin.tier.into(),
                total: coin.total.into(),
                history: coin.history.0,
                signature: always_real,
                entry_blindings: (0..slots).map(|slot| self.entry_blinding(slot)).collect(),
                paths: parties.map(|party| tree.path(party)).collect(),
            });
        }
        Ok(witness)
    }
}
