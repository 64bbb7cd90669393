//! Converts between messages and listings, log contents, searches and reservations. Reading a
//! message checks every length.

use paxpay_protocol::{Action, Bytes, Error, LogPage, Search, Serial, StampedEntry};

use crate::convert::{certificate_of, list, receipts_of, required, slots, take_body, vectors};
use crate::listing::{Content, Depth, Listed, Listing, Summary};
use crate::reservation::{Advice, Grant, Reservation};
use crate::v2;
use crate::v2::find_entries_request::Search as SearchMessage;

impl From<Depth> for v2::Depth {
    fn from(depth: Depth) -> Self {
        match depth {
            Depth::Short => Self::Short,
            Depth::Body => Self::Body,
            Depth::Whole => Self::Whole,
        }
    }
}

impl TryFrom<v2::Depth> for Depth {
    type Error = Error;

    fn try_from(depth: v2::Depth) -> Result<Self, Error> {
        match depth {
            v2::Depth::Short => Ok(Self::Short),
            v2::Depth::Body => Ok(Self::Body),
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
            time: Some(listed.time.unwrap_or(0)),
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
            time: listed.time.filter(|time| *time != 0),
        })
    }
}

impl From<&Listing> for v2::Listing {
    fn from(listing: &Listing) -> Self {
        let mut entries: Vec<v2::Listed> = listing.entries.iter().map(Into::into).collect();
        // On a busy network most entries have the same time as the one before, so a repeated time
        // is left out.
        let mut last_time = Some(0);
        for entry in &mut entries {
            if std::mem::replace(&mut last_time, entry.time) == entry.time {
                entry.time = None;
            }
        }
        Self {
            entries,
            next: Some(listing.next.into()),
            remaining: listing.remaining,
            policy_epoch: listing.policy_epoch,
            network_version: listing.network_version,
            rebuilding: listing.is_rebuilding,
            long_hashes: vectors(&listing.long_hashes),
        }
    }
}

impl TryFrom<v2::Listing> for Listing {
    type Error = Error;

    fn try_from(mut listing: v2::Listing) -> Result<Self, Error> {
        let mut last_time = 0;
        for entry in &mut listing.entries {
            last_time = *entry.time.get_or_insert(last_time);
        }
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
            is_rebuilding: listing.rebuilding,
            long_hashes: list(
                listing.long_hashes,
                LogPage::MAX_ENTRIES,
                "hashes",
                |hash| Bytes::from_slice(&hash, "hash"),
            )?,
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
            claimed_serial: summary.claimed.map(|serial| serial.to_bytes().to_vec()),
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
            claimed: summary
                .claimed_serial
                .map(|serial| Serial::from_slice(&serial, "serial"))
                .transpose()?,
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
                Content::Body(body) => message.bodies.push((*body).into()),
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
        let body = |mut request| Ok(Content::Body(Box::new(take_body(&mut request)?)));
        let most = LogPage::MAX_ENTRIES;
        let mut contents = list(message.summaries, most, "summaries", short)?;
        contents.extend(list(message.bodies, most, "bodies", body)?);
        contents.extend(list(message.requests, most, "requests", whole)?);
        Ok(contents)
    }
}

impl From<Search> for v2::FindEntriesRequest {
    fn from(search: Search) -> Self {
        let search = match search {
            Search::Id(id) => SearchMessage::Id(id.0.to_vec()),
            Search::Context(context) => SearchMessage::Context(context.0.to_vec()),
        };
        Self {
            network: Vec::new(),
            search: Some(search),
        }
    }
}

impl TryFrom<v2::FindEntriesRequest> for Search {
    type Error = Error;

    fn try_from(request: v2::FindEntriesRequest) -> Result<Self, Error> {
        match request.search {
            Some(SearchMessage::Id(id)) => Bytes::from_slice(&id, "id").map(Self::Id),
            Some(SearchMessage::Context(context)) => {
                Bytes::from_slice(&context, "context").map(Self::Context)
            }
            None => Err(Error::invalid("search", "it is missing")),
        }
    }
}

impl From<Vec<StampedEntry>> for v2::FoundEntries {
    fn from(found: Vec<StampedEntry>) -> Self {
        let message_of = |StampedEntry { entry, time }| v2::StampedEntry {
            entry: Some(entry.into()),
            time,
        };
        Self {
            entries: found.into_iter().map(message_of).collect(),
        }
    }
}

impl TryFrom<v2::FoundEntries> for Vec<StampedEntry> {
    type Error = Error;

    fn try_from(found: v2::FoundEntries) -> Result<Self, Error> {
        list(found.entries, Search::MAX_ENTRIES, "entries", |message| {
            Ok(StampedEntry {
                entry: required(message.entry, "entry")?,
                time: message.time,
            })
        })
    }
}

impl From<Reservation> for v2::ReserveRequest {
    fn from(reservation: Reservation) -> Self {
        Self {
            network: Vec::new(),
            keys: vectors(&reservation.keys),
            nonce: reservation.nonce.0.to_vec(),
            locks: vectors(&reservation.locks),
            is_slow: reservation.is_slow,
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
            is_slow: request.is_slow,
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
