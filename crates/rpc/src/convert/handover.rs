//! Converts between messages and a handover's reports, seals, landmarks and closing orders. Reading
//! a message checks every length.

use paxpay_protocol::{
    Bytes, Closing, Error, HandoverReport, Landmark, LogDigest, MAX_VALIDATORS, OldLog, Phase, Seal,
};

use crate::convert::list;
use crate::v2;

impl From<Seal> for v2::Seal {
    fn from(seal: Seal) -> Self {
        Self {
            end: Some(seal.log.end.into()),
            chain: seal.log.chain.0.to_vec(),
            pool_consent: seal.pool_consent.map(|consent| consent.0.to_vec()),
            policy_epoch: seal.policy_epoch,
            policy_hash: seal.policy_hash.0.to_vec(),
            signature: seal.signature.0.to_vec(),
        }
    }
}

impl TryFrom<v2::Seal> for Seal {
    type Error = Error;

    fn try_from(seal: v2::Seal) -> Result<Self, Error> {
        Ok(Self {
            pool_consent: seal
                .pool_consent
                .map(|bytes| Bytes::from_slice(&bytes, "consent"))
                .transpose()?,
            log: LogDigest {
                end: seal.end.unwrap_or_default().into(),
                chain: Bytes::from_slice(&seal.chain, "chain")?,
            },
            policy_epoch: seal.policy_epoch,
            policy_hash: Bytes::from_slice(&seal.policy_hash, "policy's hash")?,
            signature: Bytes::from_slice(&seal.signature, "seal")?,
        })
    }
}

impl From<Landmark> for v2::Landmark {
    fn from(landmark: Landmark) -> Self {
        Self {
            cursor: Some(landmark.cursor.into()),
            old_cursors: landmark.old_cursors.into_iter().map(Into::into).collect(),
        }
    }
}

impl TryFrom<v2::Landmark> for Landmark {
    type Error = Error;

    fn try_from(landmark: v2::Landmark) -> Result<Self, Error> {
        Ok(Self {
            cursor: landmark.cursor.unwrap_or_default().into(),
            old_cursors: list(landmark.old_cursors, MAX_VALIDATORS, "cursors", |cursor| {
                Ok(cursor.into())
            })?,
        })
    }
}

impl From<HandoverReport> for v2::Handover {
    fn from(report: HandoverReport) -> Self {
        let phase = match report.phase {
            Phase::Following => v2::Phase::Following,
            Phase::Open => v2::Phase::Open,
            Phase::Closed => v2::Phase::Closed,
        };
        let message_of = |log: OldLog| v2::OldLog {
            read: log.read,
            taken: log.is_taken,
            unread: log.unread,
        };
        Self {
            phase: phase.into(),
            old_logs: report.old_logs.into_iter().map(message_of).collect(),
            doubtful: report.doubtful,
            landmarks: report.landmarks.into_iter().map(Into::into).collect(),
            seal: report.seal.map(Into::into),
        }
    }
}

impl TryFrom<v2::Handover> for HandoverReport {
    type Error = Error;

    fn try_from(message: v2::Handover) -> Result<Self, Error> {
        let phase = match message.phase() {
            v2::Phase::Following => Phase::Following,
            v2::Phase::Open => Phase::Open,
            v2::Phase::Closed => Phase::Closed,
            v2::Phase::Unspecified => {
                return Err(Error::invalid("phase", "it is missing or unknown"));
            }
        };
        let old_log = |log: v2::OldLog| {
            Ok(OldLog {
                read: log.read,
                is_taken: log.taken,
                unread: log.unread,
            })
        };
        Ok(Self {
            phase,
            old_logs: list(message.old_logs, MAX_VALIDATORS, "old logs", old_log)?,
            doubtful: message.doubtful,
            landmarks: list(
                message.landmarks,
                Landmark::MOST,
                "landmarks",
                TryInto::try_into,
            )?,
            seal: message.seal.map(TryInto::try_into).transpose()?,
        })
    }
}

impl From<Closing> for v2::CloseHandoverRequest {
    fn from(closing: Closing) -> Self {
        Self {
            network: Vec::new(),
            forced: closing.is_forced,
            signature: closing.signature.0.to_vec(),
        }
    }
}

impl TryFrom<v2::CloseHandoverRequest> for Closing {
    type Error = Error;

    fn try_from(request: v2::CloseHandoverRequest) -> Result<Self, Error> {
        Ok(Self {
            is_forced: request.forced,
            signature: Bytes::from_slice(&request.signature, "signature")?,
        })
    }
}
