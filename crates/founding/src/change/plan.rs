//! Who hands the committee's key to whom. Every later message is bound to the plan's hash.

use std::path::PathBuf;

use borsh::BorshSerialize;
use paxpay_blindsig::PublicKey;
use paxpay_client::{ErrorKind, Result, invalid, read_text, require, write_public};
use paxpay_protocol::{
    Bytes, CheckedNetwork, Era, Id, MAX_VALIDATORS, Member, NetworkFile, NextCommittee, digest,
    is_loopback, parse_up_to,
};
use serde::{Deserialize, Serialize};

use crate::blueprint::setup_failed;
use crate::board::{Board, FormerKey, fingerprint_of};
use crate::card::FORMAT_WITH_CHAIN_KEYS;
use crate::{Card, Role};

const PLAN_FILE: &str = "plan.toml";
pub(super) const NETWORK_FILE: &str = "network.toml";

#[derive(Clone, PartialEq, Serialize, Deserialize, BorshSerialize)]
#[serde(deny_unknown_fields)]
struct Plan {
    format: u32,
    /// A random value that tells two attempts with the same members apart.
    nonce: Bytes<32>,
    network: Id,
    /// The hash of the committee that hands over, and of all committees before it.
    committees: Id,
    /// The lowest version of the network file from which the next file may be made.
    version: u64,
    /// The numbers of the validators who deal, counted from 1, in rising order.
    dealers: Vec<usize>,
    members: Vec<Card>,
}

fn committees_of(network: &CheckedNetwork) -> Id {
    digest("committees", &network.unchecked().agreements())
}

/// Checks the dealers' numbers, and returns their seats. A seat is a validator's index from 0,
/// counted through all eras.
fn check_dealers(dealers: &[usize], era: Era) -> Result<Vec<u16>> {
    let (first, last) = (era.seats().start + 1, era.seats().end);
    let seat_of = |number: &usize| {
        let seat = u16::try_from(number.wrapping_sub(1)).ok();
        seat.filter(|seat| era.seats().contains(seat))
            .ok_or_else(|| {
                invalid(format!(
                    "a dealer is one of the validators {first} to {last}, and not {number}"
                ))
            })
    };
    let seats = dealers.iter().map(seat_of).collect::<Result<_>>()?;
    require(
        dealers.is_sorted_by(|one, next| one < next),
        "a dealer is named twice, or out of order",
    )?;
    require(
        dealers.len() >= era.quorum(),
        format!("it takes at least {} dealers", era.quorum()),
    )?;
    Ok(seats)
}

fn check_members(members: &[Card], network: &CheckedNetwork) -> Result<()> {
    let has_size = (1..=MAX_VALIDATORS).contains(&members.len());
    require(
        has_size,
        format!("a committee has 1 to {MAX_VALIDATORS} members"),
    )?;
    Card::check_all(members)?;
    Card::check_chain_keys(members, network.genesis().pool.is_some())?;
    for card in members {
        let (name, endpoint) = (&card.name, card.endpoint.as_deref().unwrap_or_default());
        require(
            card.role == Role::Validator,
            format!("the card of {name} is no validator's"),
        )?;
        require(
            network
                .members()
                .iter()
                .all(|member| member.receipt_key != card.signing_key),
            format!("{name} has served with these keys; a member who stays needs a new card"),
        )?;
        require(
            !network
                .config()
                .endpoints
                .iter()
                .any(|taken| taken == endpoint),
            format!(
                "{name} has the endpoint of a present member, which goes on serving its log there"
            ),
        )?;
        require(
            is_loopback(endpoint) || !network.genesis().insecure,
            format!("{name} is off loopback, and this network's keys are public test keys"),
        )?;
    }
    Ok(())
}

/// The network file that follows `network`, which nobody has signed yet. `share_keys` are in the
/// order of `members`.
pub(super) fn next_file<'a>(
    network: &CheckedNetwork,
    members: impl Iterator<Item = &'a Card>,
    resharing: Id,
    share_keys: impl Iterator<Item = Bytes<{ PublicKey::BYTES }>>,
) -> NetworkFile {
    let cards: Vec<_> = members.collect();
    let validators = cards
        .iter()
        .zip(share_keys)
        .map(|(card, share_key)| Member {
            receipt_key: card.signing_key,
            share_key,
            chain_key: card.chain_key,
        });
    network.unchecked().succeeded_by(NextCommittee {
        resharing,
        validators: validators.collect(),
        endpoints: cards
            .iter()
            .filter_map(|card| card.endpoint.clone())
            .collect(),
        tls_pins: cards
            .iter()
            .map(|card| card.tls_pin.into_iter().collect())
            .collect(),
    })
}

/// Refuses a plan whose network file nobody could read. Keys and signatures have fixed lengths, so blanks
/// in their place give the file's true size before anything is dealt.
fn check_next_file(members: &[Card], network: &CheckedNetwork) -> Result<()> {
    let blank_keys = std::iter::repeat(Bytes([0; _]));
    let file = next_file(network, members.iter(), Bytes([0; 32]), blank_keys);
    file.check_form()?;
    let (size, most) = (file.to_text()?.len(), NetworkFile::MAX_BYTES);
    require(
        size <= most,
        format!(
            "with these members the network file would have {size} bytes, and no release reads more \
             than {most}; plan a smaller committee"
        ),
    )
}

/// One copy of the public folder of a change of committee.
///
/// Some present members **deal** their shares to the new ones, who **confirm**, **sign**, **install** and
/// start their validators. Once those have caught up, the present members **agree**, and anyone
/// **publishes** the change. Each step may be run again, and [`CommitteeChange::next`] takes whichever are
/// due.
pub struct CommitteeChange {
    plan: Plan,
    pub(super) folder: PathBuf,
    /// The network file of the committee that hands over.
    pub(super) network: CheckedNetwork,
    /// The board's parties are the new members, followed by the present ones.
    pub(crate) board: Board,
}

impl CommitteeChange {
    /// Plans the change in the `exchange` folder, unless that holds this very plan. The `dealers` are
    /// present validators, counted from 1, and all of them must take part. The new `members` are numbered
    /// in the order of their cards.
    pub fn plan(
        exchange: impl Into<PathBuf>,
        network: &CheckedNetwork,
        mut dealers: Vec<usize>,
        members: Vec<Card>,
    ) -> Result<Self> {
        let folder = exchange.into();
        let earlier = folder.join(PLAN_FILE).exists().then(|| Self::open(&folder));
        let earlier = earlier.transpose()?.map(|change| change.plan);
        dealers.sort_unstable();
        let plan = Plan {
            format: Card::format_for(&members),
            nonce: earlier
                .as_ref()
                .map_or(Bytes(rand::random()), |plan| plan.nonce),
            network: *network.id(),
            committees: committees_of(network),
            version: earlier
                .as_ref()
                .map_or(network.config().version, |plan| plan.version),
            dealers,
            members,
        };
        if earlier.is_some_and(|earlier| earlier != plan) {
            let cause = format!(
                "{} holds another plan; choose a new folder",
                folder.display()
            );
            return Err(ErrorKind::AlreadyExists.because(cause));
        }
        let change = Self::checked(folder, plan, CheckedNetwork::parse(network.text())?)?;
        write_public(&change.folder.join(NETWORK_FILE), network.text())?;
        let text = toml::to_string_pretty(&change.plan).map_err(setup_failed)?;
        write_public(&change.folder.join(PLAN_FILE), text).map(|()| change)
    }

    /// Opens the folder in which a change was planned, or a copy.
    pub fn open(exchange: impl Into<PathBuf>) -> Result<Self> {
        let folder = exchange.into();
        let [plan_path, network_path] = [PLAN_FILE, NETWORK_FILE].map(|name| folder.join(name));
        let plan = parse_up_to(FORMAT_WITH_CHAIN_KEYS, &read_text(&plan_path)?, "plan");
        let plan =
            plan.map_err(|cause| paxpay_client::Error::from(cause).at(plan_path.display()))?;
        let network = CheckedNetwork::parse(&read_text(&network_path)?);
        let network = network
            .map_err(|cause| paxpay_client::Error::from(cause).at(network_path.display()))?;
        Self::checked(folder, plan, network)
    }

    fn checked(folder: PathBuf, plan: Plan, network: CheckedNetwork) -> Result<Self> {
        require(
            (plan.network, plan.committees) == (*network.id(), committees_of(&network))
                && plan.version <= network.config().version,
            "the exchange's network file is not the one that the plan was made for, or a later version for \
             the same committee",
        )?;
        let era = network.era();
        let seats = check_dealers(&plan.dealers, era)?;
        check_members(&plan.members, &network)?;
        check_next_file(&plan.members, &network)?;

        let places: Vec<_> = seats
            .iter()
            .filter_map(|seat| era.place_of(*seat))
            .collect();
        let share_keys: Option<_> = seats.iter().map(|seat| network.share_key(*seat)).collect();
        let present = era.seats().map(|seat| {
            (
                format!("validator-{}", seat + 1),
                network.members()[usize::from(seat)].receipt_key,
            )
        });
        let board = Board {
            folder: folder.join("rounds"),
            subject: "plan",
            id: Card::hash_with_chain_keys("change of committee", &plan, &plan.members),
            parties: plan
                .members
                .iter()
                .map(Card::signatory)
                .chain(present)
                .collect(),
            note_keys: plan.members.iter().map(|card| card.note_key).collect(),
            dealers: places
                .iter()
                .map(|place| plan.members.len() + place)
                .collect(),
            former: Some(FormerKey {
                key: *network.committee(),
                places,
                share_keys: share_keys
                    .ok_or_else(|| invalid("a dealer's share key is not valid"))?,
            }),
        };
        Ok(Self {
            plan,
            folder,
            network,
            board,
        })
    }

    /// The plan's fingerprint, which all members, present and new, compare by other means than the
    /// exchange, such as a call.
    pub fn fingerprint(&self) -> String {
        fingerprint_of(&self.board.id)
    }

    /// The present validators who deal, counted from 1.
    pub fn dealers(&self) -> &[usize] {
        &self.plan.dealers
    }

    /// The new members, each with the number that it will have.
    pub fn members(&self) -> impl Iterator<Item = (usize, &Card)> {
        (usize::from(self.network.era().seats().end) + 1..).zip(&self.plan.members)
    }

    /// The number of the era that this change begins.
    pub fn era(&self) -> u32 {
        self.network.era().number() + 1
    }
}
