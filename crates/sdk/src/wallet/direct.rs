//! Asks the validators for the payments of one direct request, and reads no log.

use std::collections::BTreeSet;

use paxpay_client::internal::{Outcomes, invalid, require};
use paxpay_protocol::live::Search;
use paxpay_rpc::CallError;

use super::books::Books;
use super::inbox::{Inbox, Incoming};
use super::promises::lapse_promises;
use super::scanner::Scanner;
use super::sieve::Sieve;
use crate::clock::unix_time;
use crate::findings::Sighting;
use crate::{PaymentRequest, Result};

/// What a quorum of validators has under the request's context.
async fn sightings_for(books: &Books, request: &PaymentRequest) -> Result<Vec<Sighting>> {
    require(
        request.address == books.address(),
        "that request is another wallet's",
    )?;
    let context = request
        .direct_context()
        .ok_or_else(|| invalid("that request is not direct, so only a sync finds its payments"))?;
    let committee = books.network().committee();
    let cannot_search =
        || CallError::Unavailable("its release cannot look a payment up, so sync instead".into());
    let mut outcomes = Outcomes::new();
    for (validator, outcome) in committee.search(Search::Context(context)).await? {
        outcomes.insert(
            validator,
            outcome.and_then(|found| found.ok_or_else(cannot_search)),
        );
    }
    committee.expect_quorum(&outcomes)?;
    let mut sightings = Vec::new();
    for (validator, found) in outcomes {
        let entries = found.into_iter().flatten();
        sightings.extend(entries.map(|stamped| Sighting::of_whole(validator, stamped)));
    }
    Ok(sightings)
}

/// Credits what has been paid for the request, and returns all of it.
pub(super) async fn look_up(books: &Books, request: &PaymentRequest) -> Result<Vec<Incoming>> {
    let sightings = sightings_for(books, request).await?;
    if sightings.is_empty() {
        return Ok(Vec::new());
    }
    let take_in = move |books: &Books| {
        let sieve = Sieve::new(books);
        books.vault().write(|store| {
            let take_in = |sighting| Scanner(books).take_in(store, &sieve, sighting);
            sightings.iter().try_for_each(take_in)
        })?;
        lapse_promises(books.vault(), unix_time())?;
        let id_of = |sighting: &Sighting| sighting.content.id(books.network().id());
        Inbox(books).paid_in(sightings.iter().map(id_of).collect::<BTreeSet<_>>())
    };
    let turn = books.take_turn().await?;
    books.offload_in_turn(&turn, take_in).await
}
