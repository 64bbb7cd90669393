//! A request before its proof, with the openings of its outputs. All of a draft's randomness is
//! derived from one secret, so the same draft can be made again.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::{Base, BlindedMessage, Scalar};

use crate::crypto::{IssuerKey, hashes};
use crate::money::{Coin, ComplianceCoin, EscrowCoin, EscrowTerms, Note, Payee, ViewingKey};
use crate::regulation::{Attestation, PolicyHeader, PolicyTerms};
use crate::relations::{EscrowSecrets, Output, ProofStatement, Relation, Secrets, Witness};
use crate::requests::{Action, Body, Mint, ProofBytes, Request, base};
use crate::values::{Owner, Rho};
use crate::{Bytes, Element, Error, Field, Id, Secret};

/// What an output slot creates.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub enum NewCoin {
    /// A coin, whose value may be zero.
    Money(Coin),
    /// A compliance coin.
    Compliance(ComplianceCoin),
    /// A coin in escrow.
    Escrow(EscrowCoin),
}

impl NewCoin {
    fn set_rho(&mut self, rho: Rho) {
        match self {
            Self::Money(coin) => coin.rho = rho,
            Self::Compliance(coin) => coin.rho = rho,
            Self::Escrow(coin) => coin.rho = rho,
        }
    }

    /// The coin that `note` describes, given the `payee` that the note was sent to.
    pub fn described_by(note: &Note, payee: Payee, network: &Id) -> Result<Self, Error> {
        Ok(match note.contract(payee) {
            Some(contract) => Self::Escrow(contract.coin(note.rho, network)?),
            None => Self::Money(note.coin(payee.owner)),
        })
    }

    /// The coin's hash, whose low bits the committee signs.
    pub fn digest(&self) -> Field {
        match self {
            Self::Money(coin) => coin.digest(),
            Self::Compliance(coin) => coin.digest(),
            Self::Escrow(coin) => coin.digest(),
        }
    }
}

/// One blinded output of a request, with the secrets that open it. The symbols are those of "A
/// transfer" in `docs/protocol.md`.
#[derive(Clone)]
pub struct Opening {
    /// `h_j`, the point under which the output is signed.
    pub base: Base,
    /// `c_j`, the blinded coin that validators see.
    pub blinded: BlindedMessage,
    /// `m_j`, the message that is signed: the low bits of the coin's digest.
    pub message: Scalar,
    /// `b_j`, the blinding factor.
    pub blinding: Scalar,
}

impl Opening {
    /// Blinds the coin with this digest, as output number `output` of the request `id`.
    pub fn new(id: &Id, output: usize, digest: Field, blinding: Scalar) -> Self {
        let (base, message) = (base(id, output), hashes::message(digest));
        Self {
            base,
            blinded: BlindedMessage::new(&base, &message, &blinding, &mut rand::thread_rng()),
            message,
            blinding,
        }
    }
}

/// What one recipient's slot pays, and what its note says.
pub(crate) struct PaymentSlot<'a> {
    pub(crate) to: Payee,
    pub(crate) value: u64,
    pub(crate) memo: &'a str,
    pub(crate) reply_to: Option<Payee>,
    /// The payer and the contract's terms, if the payment goes into escrow.
    pub(crate) escrow: Option<(Owner, EscrowTerms)>,
    /// Whether the note carries a decoy in place of the coin's `rho` and blinding factor. With the
    /// real ones, the note's reader could test who owns the coin, which an anonymous redemption
    /// must prevent.
    pub(crate) hides_owner: bool,
}

impl<'a> PaymentSlot<'a> {
    /// A slot for a payment that funds no contract, and gives no reply address.
    pub(crate) fn new(to: Payee, value: u64, memo: &'a str) -> Self {
        Self {
            to,
            value,
            memo,
            reply_to: None,
            escrow: None,
            hides_owner: false,
        }
    }

    /// A note with the slot's value and memo, but with a `rho` and a blinding factor that open no
    /// coin.
    fn decoy(&self, secret: &Secret) -> Result<Note, Error> {
        let decoy = secret.derive("decoy note", &());
        let rho = Rho::from_field(decoy.derive_field("rho", &()));
        let blinding = decoy.derive_field("blinding", &());
        Note::new(self.value, rho, &blinding, self.memo, None)
    }

    /// Makes the slot's coin and its note. Callers must take the blinding factor from the note,
    /// because an escrow's note ignores `blinding` and derives its own.
    fn fill(&self, rho: Rho, blinding: &Scalar, network: &Id) -> Result<(NewCoin, Note), Error> {
        let note = match self.escrow {
            Some((payer, terms)) => Note::of_escrow(self.value, rho, payer, terms),
            None => Note::new(self.value, rho, blinding, self.memo, self.reply_to)?,
        };
        Ok((NewCoin::described_by(&note, self.to, network)?, note))
    }
}

/// A request that lacks only its proof.
#[derive(Clone)]
pub struct Draft {
    pub(crate) secret: Secret,
    /// The part of the request that its id covers.
    pub body: Body,
    /// The request's id.
    pub id: Id,
    /// The coin that each output creates.
    pub coins: Vec<NewCoin>,
    /// The blinded form of each output, with the secrets that open it.
    pub openings: Vec<Opening>,
    /// The recipients' notes, in the clear.
    pub notes: Vec<Note>,
}

impl Draft {
    /// The seed from which the outputs' `rho` and the padding serials are derived.
    pub(crate) fn seed(secret: &Secret) -> Field {
        secret.derive_field("seed", &())
    }

    /// The salt that hides the outputs in their commitment `cm`.
    pub(crate) fn salt(secret: &Secret) -> Field {
        secret.derive_field("salt", &())
    }

    /// The seed of the ephemeral key with which the note for output number `output` is encrypted.
    pub(crate) fn note_seed(secret: &Secret, output: usize, to: &Payee, note: &Note) -> Secret {
        secret.derive("note seed", &(output as u32, to.note_key, note))
    }

    /// Drafts a request with one output for each of `slots`, followed by the sender's own outputs,
    /// `kept`. This sets the `rho` of each coin in `kept`.
    pub(crate) fn new(
        relation: &dyn Relation,
        secret: &Secret,
        action: Action,
        slots: &[PaymentSlot],
        kept: Vec<NewCoin>,
        context: Bytes<32>,
        network: &Id,
    ) -> Result<Self, Error> {
        let circuit = action.circuit();
        let count = slots.len() + kept.len();
        let rhos = relation.rhos(circuit, Self::seed(secret), &action.serials(), count);
        let blinding_of = |output: u32| secret.derive_field("blinding", &output);
        let mut blindings: Vec<Scalar> = (0..count as u32).map(blinding_of).collect();

        let (mut coins, mut notes, mut sealed) = (Vec::new(), Vec::new(), Vec::new());
        for (output, slot) in slots.iter().enumerate() {
            let (coin, mut note) = slot.fill(rhos[output], &blindings[output], network)?;
            blindings[output] = note.blinding();
            if slot.hides_owner {
                note = slot.decoy(secret)?;
            }
            let seed = Self::note_seed(secret, output, &slot.to, &note);
            sealed.push(note.seal(&slot.to.note_key, network, &seed)?);
            coins.push(coin);
            notes.push(note);
        }
        for mut coin in kept {
            coin.set_rho(rhos[coins.len()]);
            coins.push(coin);
        }

        let digests: Vec<_> = coins.iter().map(NewCoin::digest).collect();
        let messages: Vec<_> = digests.iter().copied().map(hashes::message).collect();
        let commitment = relation.commitment(circuit, Self::salt(secret), &messages, &blindings);
        let body = Body {
            relation: relation.version(),
            action,
            commitment: Element(commitment),
            notes: sealed,
            context,
        };
        let id = body.id(network);
        let opening_of = |output| Opening::new(&id, output, digests[output], blindings[output]);
        let openings = (0..coins.len()).map(opening_of).collect();
        Ok(Self {
            secret: secret.clone(),
            body,
            id,
            coins,
            openings,
            notes,
        })
    }

    /// Drafts the registration of an attestation. The same arguments give the same request, so a
    /// retry is safe.
    pub fn registration(
        relation: &dyn Relation,
        attestation: &Attestation,
        key: &ViewingKey,
        network: &Id,
    ) -> Result<Self, Error> {
        let admission = attestation.admission;
        Error::unless(
            admission.owner == key.apk(),
            "attestation",
            "it was made for another address",
        )?;
        let secret = key.secret.derive("registration", attestation);
        let coin = ComplianceCoin {
            owner: admission.owner,
            rho: Rho::default(),
            generation: admission.generation,
            tier: admission.tier,
            total: admission.opening_total,
            counters: admission.counters,
            ..ComplianceCoin::default()
        };
        Self::new(
            relation,
            &secret,
            Action::Register(*attestation),
            &[],
            vec![NewCoin::Compliance(coin)],
            secret.tag("context", &()),
            network,
        )
    }

    /// Drafts a mint. The same arguments give the same request, so a retry is safe.
    pub fn mint(
        relation: &dyn Relation,
        key: &IssuerKey,
        to: Payee,
        amount: u64,
        reference: &str,
        network: &Id,
    ) -> Result<Self, Error> {
        let secret = key
            .0
            .first()
            .derive("mint", &(network, to, amount, reference));
        let action = Action::Mint(Mint {
            amount,
            reference: key.0.first().tag("mint reference", &(network, reference)),
        });
        let slot = PaymentSlot::new(to, amount, "");
        Self::new(
            relation,
            &secret,
            action,
            &[slot],
            Vec::new(),
            secret.tag("context", &()),
            network,
        )
    }

    /// The part of the witness that the outputs determine. A mint needs no more, and other requests
    /// add their own secrets to it.
    pub fn witness(&self, policy: Option<PolicyTerms>) -> Witness {
        let (mut secrets, mut escrow) = (Secrets::default(), None);
        (secrets.seed, secrets.salt) = (Self::seed(&self.secret), Self::salt(&self.secret));
        secrets.blindings = self
            .openings
            .iter()
            .map(|opening| opening.blinding)
            .collect();
        for coin in &self.coins {
            match coin {
                NewCoin::Money(coin) if coin.is_change => secrets.change = coin.value.into(),
                NewCoin::Money(coin) => secrets.payments.push(Output {
                    owner: coin.owner.field(),
                    value: coin.value.into(),
                }),
                NewCoin::Escrow(coin) => {
                    secrets.payments.push(Output {
                        owner: coin.payee.field(),
                        value: coin.value.into(),
                    });
                    escrow = Some(EscrowSecrets::Funding(coin.details.0.into()));
                }
                NewCoin::Compliance(_) => {}
            }
        }
        let outputs = self
            .openings
            .iter()
            .map(|opening| (opening.base, opening.blinded))
            .collect();
        Witness {
            statement: ProofStatement::new(&self.body, outputs, policy),
            secrets,
            period_secrets: None,
            escrow,
        }
    }

    /// Completes the request with its proof and the version of the keys that made the proof. A mint
    /// still needs the issuer's signature afterwards.
    pub fn request(
        &self,
        (proof, circuit_version): (ProofBytes, u32),
        policy: Option<PolicyHeader>,
    ) -> Request {
        Request {
            body: self.body.clone(),
            blinded: self
                .openings
                .iter()
                .map(|opening| Bytes(opening.blinded.to_bytes()))
                .collect(),
            proof,
            circuit_version,
            policy,
            issuer_signature: None,
        }
    }
}
