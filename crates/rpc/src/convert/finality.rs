//! Converts between messages and the heads and certificates that validators exchange. Reading a
//! message checks every length.

use paxpay_protocol::{Bytes, Certificate, Completeness, Error, Extent, Head, Heads, Id, LogPage};

use crate::convert::{certificate_of, list, narrow, receipts_of, required};
use crate::v2;

impl From<Head> for v2::Head {
    fn from(Head { extent, signature }: Head) -> Self {
        Self {
            recoveries: extent.recoveries,
            length: extent.length,
            policy_epoch: extent.policy_epoch,
            last_entry: extent.last_entry.0.to_vec(),
            signature: signature.0.to_vec(),
        }
    }
}

impl TryFrom<v2::Head> for Head {
    type Error = Error;

    fn try_from(head: v2::Head) -> Result<Self, Error> {
        Ok(Self {
            extent: Extent {
                recoveries: head.recoveries,
                length: head.length,
                policy_epoch: head.policy_epoch,
                last_entry: Bytes::from_slice(&head.last_entry, "head")?,
            },
            signature: Bytes::from_slice(&head.signature, "head")?,
        })
    }
}

/// The caller's seat, and the head that it shows.
impl TryFrom<v2::ExchangeHeadsRequest> for (u16, Option<Head>) {
    type Error = Error;

    fn try_from(request: v2::ExchangeHeadsRequest) -> Result<Self, Error> {
        let head = request.head.map(TryInto::try_into).transpose()?;
        Ok((narrow(request.validator, "validator")?, head))
    }
}

impl From<Heads> for v2::Heads {
    fn from(heads: Heads) -> Self {
        let completeness = match heads.completeness {
            Completeness::Filling => v2::Completeness::Filling,
            Completeness::Rebuilding => v2::Completeness::Rebuilding,
            Completeness::Whole => v2::Completeness::Whole,
        };
        Self {
            own: Some(heads.own.into()),
            callers: heads.callers.map(Into::into),
            completeness: completeness.into(),
        }
    }
}

impl TryFrom<v2::Heads> for Heads {
    type Error = Error;

    fn try_from(heads: v2::Heads) -> Result<Self, Error> {
        let completeness = match heads.completeness() {
            v2::Completeness::Filling => Completeness::Filling,
            v2::Completeness::Rebuilding => Completeness::Rebuilding,
            v2::Completeness::Whole => Completeness::Whole,
            v2::Completeness::Unspecified => {
                return Err(Error::invalid("completeness", "it is missing or unknown"));
            }
        };
        Ok(Self {
            own: required(heads.own, "head")?,
            callers: heads.callers.map(TryInto::try_into).transpose()?,
            completeness,
        })
    }
}

impl TryFrom<v2::GetCertificatesRequest> for Vec<Id> {
    type Error = Error;

    fn try_from(request: v2::GetCertificatesRequest) -> Result<Self, Error> {
        let id_of = |bytes: Vec<u8>| Bytes::from_slice(&bytes, "id");
        list(request.ids, LogPage::MAX_ENTRIES, "ids", id_of)
    }
}

impl From<Vec<(Id, Certificate)>> for v2::Certificates {
    fn from(certificates: Vec<(Id, Certificate)>) -> Self {
        let message_of = |(id, certificate): (Id, _)| v2::Certificate {
            id: id.0.to_vec(),
            receipts: receipts_of(Some(certificate)),
        };
        Self {
            certificates: certificates.into_iter().map(message_of).collect(),
        }
    }
}

impl TryFrom<v2::Certificates> for Vec<(Id, Certificate)> {
    type Error = Error;

    fn try_from(message: v2::Certificates) -> Result<Self, Error> {
        let read = |message: v2::Certificate| {
            let certificate = certificate_of(message.receipts)?.unwrap_or_default();
            Ok((Bytes::from_slice(&message.id, "id")?, certificate))
        };
        list(
            message.certificates,
            LogPage::MAX_ENTRIES,
            "certificates",
            read,
        )
    }
}
