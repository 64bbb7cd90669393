//! Between messages and the types of the light calls. Reading a message checks every length.

use paxpay_protocol::live::{Action, LogPage};
use paxpay_protocol::{Bytes, Error};

use crate::convert::{certificate_of, list, receipts_of, slots, vectors};
use crate::light::{Advice, Grant, Reservation};
use crate::listing::{Content, Depth, Listed, Listing, Summary};
use crate::messages as v2;

impl From<Depth> for v2::Depth {
    fn from(depth: Depth) -> Self {
        match depth {
            Depth::Short => Self::Short,
            Depth::Whole => Self::Whole,
        }
    }
}

impl TryFrom<v2::Depth> for Depth {
    type Error = Error;

    fn try_from(depth: v2::Depth) -> Result<Self, Error> {
        match depth {
            v2::Depth::Short => Ok(Self::Short),
            v2::Depth::Whole => Ok(Self::Whole),
            v2::Depth::Unspecified => Err(Error::invalid("depth", "it is missing or unknown")),
        }
    }
}

impl From<&Listed> for v2::Listed {
    fn from(listed: &Listed) -> Self {
        Self {
            hash: listed.hash.0.to_vec(),
            shares: vectors(&listed.shares),
            receipt: listed.receipt.map(|receipt| receipt.0.to_vec()),
            certificate: receipts_of(listed.certificate.clone()),
        }
    }
}

impl TryFrom<v2::Listed> for Listed {
    type Error = Error;

    fn try_from(listed: v2::Listed) -> Result<Self, Error> {
        let receipt = |bytes: Vec<u8>| Bytes::from_slice(&bytes, "receipt");
        Ok(Self {
            hash: Bytes::from_slice(&listed.hash, "hash")?,
            shares: slots(listed.shares, "shares")?,
            receipt: listed.receipt.map(receipt).transpose()?,
            certificate: certificate_of(listed.certificate)?,
        })
    }
}

impl From<&Listing> for v2::Listing {
    fn from(listing: &Listing) -> Self {
        Self {
            entries: listing.entries.iter().map(Into::into).collect(),
            next: Some(listing.next.into()),
            remaining: listing.remaining,
            policy_epoch: listing.policy_epoch,
            network_version: listing.network_version,
        }
    }
}

impl TryFrom<v2::Listing> for Listing {
    type Error = Error;

    fn try_from(listing: v2::Listing) -> Result<Self, Error> {
        Ok(Self {
            entries: list(
                listing.entries,
                LogPage::MAX_ENTRIES,
                "log entries",
                TryInto::try_into,
            )?,
            next: listing.next.unwrap_or_default().into(),
            remaining: listing.remaining,
            policy_epoch: listing.policy_epoch,
            network_version: listing.network_version,
        })
    }
}

impl From<Summary> for v2::Summary {
    fn from(summary: Summary) -> Self {
        let action = summary
            .attestation
            .map(|attestation| Action::Register(*attestation).into());
        Self {
            id: summary.id.0.to_vec(),
            notes: vectors(&summary.notes),
            marks: vectors(&summary.marks),
            registration: match action {
                Some(v2::request::Action::Registration(registration)) => Some(registration),
                _ => None,
            },
        }
    }
}

impl TryFrom<v2::Summary> for Summary {
    type Error = Error;

    fn try_from(summary: v2::Summary) -> Result<Self, Error> {
        let action = summary.registration.map(v2::request::Action::Registration);
        Ok(Self {
            id: Bytes::from_slice(&summary.id, "id")?,
            notes: slots(summary.notes, "notes")?,
            marks: slots(summary.marks, "marks")?,
            attestation: match action.map(Action::try_from).transpose()? {
                Some(Action::Register(attestation)) => Some(Box::new(attestation)),
                _ => None,
            },
        })
    }
}

impl From<Vec<Content>> for v2::LogContents {
    fn from(contents: Vec<Content>) -> Self {
        let mut message = Self::default();
        for content in contents {
            match content {
                Content::Short(summary) => message.summaries.push(summary.into()),
                Content::Whole(request) => message.requests.push((*request).into()),
            }
        }
        message
    }
}

impl TryFrom<v2::LogContents> for Vec<Content> {
    type Error = Error;

    fn try_from(message: v2::LogContents) -> Result<Self, Error> {
        let short = |summary: v2::Summary| Ok(Content::Short(summary.try_into()?));
        let whole = |request: v2::Request| Ok(Content::Whole(Box::new(request.try_into()?)));
        let mut contents = list(message.summaries, LogPage::MAX_ENTRIES, "summaries", short)?;
        contents.extend(list(
            message.requests,
            LogPage::MAX_ENTRIES,
            "requests",
            whole,
        )?);
        Ok(contents)
    }
}

impl From<Reservation> for v2::ReserveRequest {
    fn from(reservation: Reservation) -> Self {
        Self {
            network: Vec::new(),
            keys: vectors(&reservation.keys),
            nonce: reservation.nonce.0.to_vec(),
            locks: vectors(&reservation.locks),
        }
    }
}

impl TryFrom<v2::ReserveRequest> for Reservation {
    type Error = Error;

    fn try_from(request: v2::ReserveRequest) -> Result<Self, Error> {
        let key = |bytes: Vec<u8>| Bytes::from_slice(&bytes, "key");
        Ok(Self {
            keys: list(request.keys, Self::MAX_KEYS, "keys", key)?,
            nonce: Bytes::from_slice(&request.nonce, "nonce")?,
            locks: list(request.locks, Self::MAX_KEYS, "locks", key)?,
        })
    }
}

impl From<Advice> for v2::Advice {
    fn from(advice: Advice) -> Self {
        let grant = match advice.grant {
            Grant::Granted => v2::Grant::Granted,
            Grant::Taken => v2::Grant::Taken,
            Grant::NotKept => v2::Grant::NotKept,
        };
        Self {
            grant: grant.into(),
            locked: advice.is_locked,
            holder: advice.holder.map(|holder| (*holder).into()),
        }
    }
}

impl TryFrom<v2::Advice> for Advice {
    type Error = Error;

    fn try_from(advice: v2::Advice) -> Result<Self, Error> {
        let grant = match advice.grant() {
            v2::Grant::Granted => Grant::Granted,
            v2::Grant::Taken => Grant::Taken,
            v2::Grant::NotKept => Grant::NotKept,
        };
        let holder = advice.holder.map(TryInto::try_into).transpose()?;
        Ok(Self {
            grant,
            is_locked: advice.locked,
            holder: holder.map(Box::new),
        })
    }
}
