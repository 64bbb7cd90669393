//! The messages that only a pooled network has.

use paxpay_protocol::{
    Bytes, ChainAddress, Consent, Consents, DepositName, Error, Id, LogPage, MAX_VALIDATORS,
};

use crate::convert::{list, vectors};
use crate::v2;

impl From<DepositName> for v2::DepositName {
    fn from(name: DepositName) -> Self {
        Self {
            depositor: name.depositor.0.to_vec(),
            nonce: name.nonce.0.to_vec(),
        }
    }
}

impl TryFrom<v2::DepositName> for DepositName {
    type Error = Error;

    fn try_from(name: v2::DepositName) -> Result<Self, Error> {
        Ok(Self {
            depositor: ChainAddress(Bytes::from_slice(&name.depositor, "depositor")?.0),
            nonce: Bytes::from_slice(&name.nonce, "nonce")?,
        })
    }
}

impl TryFrom<v2::GetConsentsRequest> for Vec<Id> {
    type Error = Error;

    fn try_from(request: v2::GetConsentsRequest) -> Result<Self, Error> {
        list(request.ids, LogPage::MAX_ENTRIES, "ids", |id| {
            Bytes::from_slice(&id, "id")
        })
    }
}

impl From<Consents> for v2::Consents {
    fn from(consents: Consents) -> Self {
        let message_of = |(id, signature): (Id, Consent)| v2::Consent {
            id: id.0.to_vec(),
            signature: signature.0.to_vec(),
        };
        Self {
            to_requests: consents.to_requests.into_iter().map(message_of).collect(),
            to_handover: vectors(&consents.to_handover),
        }
    }
}

impl TryFrom<v2::Consents> for Consents {
    type Error = Error;

    fn try_from(message: v2::Consents) -> Result<Self, Error> {
        let consent_of = |bytes: Vec<u8>| Bytes::from_slice(&bytes, "consent");
        let with_id = |consent: v2::Consent| {
            Ok((
                Bytes::from_slice(&consent.id, "id")?,
                consent_of(consent.signature)?,
            ))
        };
        Ok(Self {
            to_requests: list(
                message.to_requests,
                LogPage::MAX_ENTRIES,
                "consents",
                with_id,
            )?
            .into_iter()
            .collect(),
            to_handover: list(message.to_handover, MAX_VALIDATORS, "consents", consent_of)?,
        })
    }
}
