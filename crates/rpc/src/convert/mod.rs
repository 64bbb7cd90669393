//! Converts between gRPC messages and the protocol's types. Reading a message checks every length
//! and range.

mod finality;
mod handover;
mod listing;
mod policy;
mod pool;

use paxpay_protocol::{
    Action, Admission, Answer, Attestation, Body, Bytes, Certificate, Claim, Counters, Cursor,
    Deposit, Element, Error, LogEntry, LogPage, MAX_VALIDATORS, Mint, Owner, Request, Serial,
    Shape, Submission, Transfer, Version,
};

use crate::call_error::plain_text;
use crate::link::SelfReport;
use crate::v2;

/// A bound on a request's repeated fields, far above the number of outputs, notes or serials of any
/// shape.
const MAX_SLOTS: usize = 32;

/// Converts a field that must be present; `what` names it in the error.
pub fn required<M, T: TryFrom<M, Error = Error>>(
    field: Option<M>,
    what: &'static str,
) -> Result<T, Error> {
    field
        .ok_or_else(|| Error::invalid(what, "it is missing"))?
        .try_into()
}

/// Converts a repeated field with `read`, and refuses one that has more than `most` items.
pub(crate) fn list<M, T>(
    items: Vec<M>,
    most: usize,
    what: &'static str,
    read: impl Fn(M) -> Result<T, Error>,
) -> Result<Vec<T>, Error> {
    if items.len() > most {
        return Err(Error::invalid(
            what,
            format!("there are {} of them, and the limit is {most}", items.len()),
        ));
    }
    items.into_iter().map(read).collect()
}

/// Converts a repeated field of at most [`MAX_SLOTS`] byte strings, each of exactly `N` bytes.
pub(crate) fn slots<const N: usize>(
    items: Vec<Vec<u8>>,
    what: &'static str,
) -> Result<Vec<Bytes<N>>, Error> {
    list(items, MAX_SLOTS, what, |item| {
        Bytes::from_slice(&item, what)
    })
}

pub(crate) fn narrow<T: TryFrom<u32>>(value: u32, what: &'static str) -> Result<T, Error> {
    value
        .try_into()
        .map_err(|_| Error::invalid(what, "it is out of range"))
}

pub(crate) fn vectors<const N: usize>(items: &[Bytes<N>]) -> Vec<Vec<u8>> {
    items.iter().map(|item| item.0.to_vec()).collect()
}

impl From<Action> for v2::request::Action {
    fn from(action: Action) -> Self {
        match action {
            Action::Transfer(Transfer {
                shape,
                serials,
                redeemed,
                self_note,
            }) => Self::Transfer(v2::Transfer {
                shape: match shape {
                    Shape::Standard => v2::Shape::Standard.into(),
                    Shape::Wide => v2::Shape::Wide.into(),
                    Shape::Sweep => v2::Shape::Sweep.into(),
                },
                serials: serials
                    .iter()
                    .map(|serial| serial.to_bytes().to_vec())
                    .collect(),
                redeemed,
                self_note,
            }),
            Action::Register(Attestation {
                admission,
                signature,
            }) => Self::Registration(v2::Registration {
                identity_tag: admission.identity_tag.0.to_vec(),
                owner: admission.owner.to_bytes().to_vec(),
                generation: admission.generation,
                tier: admission.tier.into(),
                opening_total: admission.opening_total,
                counters: (admission.counters != Counters::default())
                    .then(|| admission.counters.into()),
                regulator_signature: signature.0.to_vec(),
            }),
            Action::Claim(Claim { serial }) => Self::Claim(v2::Claim {
                serial: serial.to_bytes().to_vec(),
            }),
            Action::Deposit(Deposit { name, amount }) => Self::Deposit(v2::Deposit {
                name: Some(name.into()),
                amount,
            }),
            Action::Refund(name) => Self::Refund(name.into()),
            Action::Mint(Mint { amount, reference }) => Self::Mint(v2::Mint {
                amount,
                reference: reference.0.to_vec(),
            }),
        }
    }
}

impl TryFrom<v2::request::Action> for Action {
    type Error = Error;

    fn try_from(action: v2::request::Action) -> Result<Self, Error> {
        Ok(match action {
            v2::request::Action::Transfer(transfer) => Self::Transfer(Transfer {
                shape: match transfer.shape() {
                    v2::Shape::Standard => Shape::Standard,
                    v2::Shape::Wide => Shape::Wide,
                    v2::Shape::Sweep => Shape::Sweep,
                    v2::Shape::Unspecified => {
                        return Err(Error::invalid("shape", "it is missing or unknown"));
                    }
                },
                serials: list(transfer.serials, MAX_SLOTS, "serial", |serial| {
                    Serial::from_slice(&serial, "serial")
                })?,
                redeemed: transfer.redeemed,
                self_note: transfer.self_note,
            }),
            v2::request::Action::Registration(registration) => Self::Register(Attestation {
                admission: Admission {
                    identity_tag: Bytes::from_slice(&registration.identity_tag, "identity tag")?,
                    owner: Owner::from_slice(&registration.owner, "owner")?,
                    generation: registration.generation,
                    tier: narrow(registration.tier, "tier")?,
                    opening_total: registration.opening_total,
                    counters: registration.counters.unwrap_or_default().try_into()?,
                },
                signature: Bytes::from_slice(
                    &registration.regulator_signature,
                    "regulator signature",
                )?,
            }),
            v2::request::Action::Claim(claim) => Self::Claim(Claim {
                serial: Serial::from_slice(&claim.serial, "serial")?,
            }),
            v2::request::Action::Deposit(deposit) => Self::Deposit(Deposit {
                name: required(deposit.name, "deposit's name")?,
                amount: deposit.amount,
            }),
            v2::request::Action::Refund(name) => Self::Refund(name.try_into()?),
            v2::request::Action::Mint(mint) => Self::Mint(Mint {
                amount: mint.amount,
                reference: Bytes::from_slice(&mint.reference, "reference")?,
            }),
        })
    }
}

impl From<Body> for v2::Request {
    fn from(body: Body) -> Self {
        Self {
            relation: (body.relation != Version::FIRST).then(|| body.relation.number()),
            commitment: body.commitment.to_bytes().to_vec(),
            notes: vectors(&body.notes),
            context: body.context.0.to_vec(),
            action: Some(body.action.into()),
            ..Self::default()
        }
    }
}

/// Takes the fields that the id covers out of a message.
pub(crate) fn take_body(request: &mut v2::Request) -> Result<Body, Error> {
    Ok(Body {
        relation: request.relation.map_or(Ok(Version::FIRST), Version::new)?,
        action: required(request.action.take(), "action")?,
        commitment: Element::from_slice(&request.commitment, "commitment")?,
        notes: slots(std::mem::take(&mut request.notes), "note")?,
        context: Bytes::from_slice(&request.context, "context")?,
    })
}

impl From<Request> for v2::Request {
    fn from(request: Request) -> Self {
        Self {
            blinded_coins: vectors(&request.blinded),
            proof: request.proof.0.to_vec(),
            circuit_version: request.circuit_version,
            policy: request.policy.map(Into::into),
            issuer_signature: request
                .issuer_signature
                .map(|signature| signature.0.to_vec()),
            ..request.body.into()
        }
    }
}

impl TryFrom<v2::Request> for Request {
    type Error = Error;

    fn try_from(mut request: v2::Request) -> Result<Self, Error> {
        Ok(Self {
            body: take_body(&mut request)?,
            blinded: slots(request.blinded_coins, "blinded coin")?,
            proof: Bytes::from_slice(&request.proof, "proof")?,
            circuit_version: request.circuit_version,
            policy: request.policy.map(TryInto::try_into).transpose()?,
            issuer_signature: request
                .issuer_signature
                .map(|bytes| Bytes::from_slice(&bytes, "issuer signature"))
                .transpose()?,
        })
    }
}

pub(crate) fn receipts_of(certificate: Option<Certificate>) -> Vec<v2::Receipt> {
    let receipt = |(validator, signature): (u16, Bytes<64>)| v2::Receipt {
        validator: validator.into(),
        signature: signature.0.to_vec(),
    };
    certificate
        .unwrap_or_default()
        .0
        .into_iter()
        .map(receipt)
        .collect()
}

/// Reads a certificate, which is absent if there are no receipts. They must be in rising order of
/// validator, so that a certificate has only one encoding.
pub(crate) fn certificate_of(receipts: Vec<v2::Receipt>) -> Result<Option<Certificate>, Error> {
    let receipt = |receipt: v2::Receipt| {
        let validator = narrow::<u16>(receipt.validator, "validator")?;
        Ok((validator, Bytes::from_slice(&receipt.signature, "receipt")?))
    };
    let receipts = list(receipts, MAX_VALIDATORS, "receipt", receipt)?;
    Error::unless(
        receipts.is_sorted_by(|a, b| a.0 < b.0),
        "certificate",
        "its receipts repeat or are out of order",
    )?;
    Ok((!receipts.is_empty()).then(|| Certificate(receipts.into_iter().collect())))
}

impl From<Submission> for v2::Submission {
    fn from(submission: Submission) -> Self {
        Self {
            request: Some(submission.request.into()),
            certificate: receipts_of(submission.certificate),
        }
    }
}

impl TryFrom<v2::Submission> for Submission {
    type Error = Error;

    fn try_from(submission: v2::Submission) -> Result<Self, Error> {
        Ok(Self {
            certificate: certificate_of(submission.certificate)?,
            request: required(submission.request, "request")?,
        })
    }
}

impl From<Answer> for v2::Answer {
    fn from(answer: Answer) -> Self {
        Self {
            shares: vectors(&answer.shares),
            receipt: answer.receipt.0.to_vec(),
        }
    }
}

impl TryFrom<v2::Answer> for Answer {
    type Error = Error;

    fn try_from(answer: v2::Answer) -> Result<Self, Error> {
        Ok(Self {
            shares: slots(answer.shares, "share")?,
            receipt: Bytes::from_slice(&answer.receipt, "receipt")?,
        })
    }
}

impl From<Cursor> for v2::Cursor {
    fn from(
        Cursor {
            incarnation,
            position,
        }: Cursor,
    ) -> Self {
        Self {
            incarnation,
            position,
        }
    }
}

impl From<v2::Cursor> for Cursor {
    fn from(
        v2::Cursor {
            incarnation,
            position,
        }: v2::Cursor,
    ) -> Self {
        Self {
            incarnation,
            position,
        }
    }
}

impl From<LogEntry> for v2::LogEntry {
    fn from(entry: LogEntry) -> Self {
        Self {
            submission: Some(entry.submission.into()),
            answer: Some(entry.answer.into()),
        }
    }
}

impl TryFrom<v2::LogEntry> for LogEntry {
    type Error = Error;

    fn try_from(entry: v2::LogEntry) -> Result<Self, Error> {
        Ok(Self {
            submission: required(entry.submission, "submission")?,
            answer: required(entry.answer, "answer")?,
        })
    }
}

impl From<LogPage> for v2::LogPage {
    fn from(page: LogPage) -> Self {
        let entries = page.entries.into_iter().map(Into::into).collect();
        Self {
            entries,
            next: Some(page.next.into()),
            more: page.more,
            policy_epoch: page.policy_epoch,
            network_version: page.network_version,
        }
    }
}

impl TryFrom<v2::LogPage> for LogPage {
    type Error = Error;

    fn try_from(page: v2::LogPage) -> Result<Self, Error> {
        let entries = list(
            page.entries,
            Self::MAX_ENTRIES,
            "log entry",
            TryInto::try_into,
        )?;
        Ok(Self {
            entries,
            next: page.next.unwrap_or_default().into(),
            more: page.more,
            policy_epoch: page.policy_epoch,
            network_version: page.network_version,
        })
    }
}

impl From<SelfReport> for v2::Status {
    fn from(status: SelfReport) -> Self {
        Self {
            network: status.network.0.to_vec(),
            validator: status.validator.into(),
            release: status.release,
            policy: Some(status.policy.into()),
            network_version: status.network_version,
            followed: status.followed.into_iter().map(Into::into).collect(),
            log_length: status.log_length,
            trouble: status.trouble,
            unsigned_requests: status.unsigned_requests,
            awaits_peers: status.awaits_peers,
            pool_era: status.pool_era,
        }
    }
}

impl TryFrom<v2::Status> for SelfReport {
    type Error = Error;

    fn try_from(status: v2::Status) -> Result<Self, Error> {
        Ok(Self {
            network: Bytes::from_slice(&status.network, "network id")?,
            validator: narrow(status.validator, "validator")?,
            release: plain_text(&status.release),
            policy: required(status.policy, "policy header")?,
            network_version: status.network_version,
            followed: list(status.followed, MAX_VALIDATORS, "cursor", |cursor| {
                Ok(cursor.into())
            })?,
            trouble: status.trouble.as_deref().map(plain_text),
            unsigned_requests: status.unsigned_requests,
            awaits_peers: status.awaits_peers,
            pool_era: status.pool_era,
            log_length: status.log_length,
        })
    }
}
