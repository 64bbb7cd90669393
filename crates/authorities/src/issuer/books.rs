//! The issuer's books of redemptions and of the supply, which it builds by reading the validators'
//! logs.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{Answers, Result};
use paxpay_common::{
    Cursors, Days, Interest, Scanned, Sift, Sighting, Supply, drain, follow_logs, lines, total_of,
};
use paxpay_protocol::encryption::check_note_key;
use paxpay_protocol::{
    Action, Answer, Body, Bytes, Certificate, Coin, Era, Id, Note, Opening, Purpose, Request,
    Version, signed_by,
};
use paxpay_rpc::{Content, Depth};
use paxpay_vault::{Shelf, Transaction, damaged, record};

use super::Issuer;
use super::keys::MintedRow;
use super::postings::{JournalKind, REDEMPTION_IDS, Subject, open_redemptions};
use super::records::{CERTIFIED, Decides, Details, MintsIndexed, Movement, ProvedHolder};
use super::standing::Redemption;
use crate::authority::Authority;

/// A marker that is stored once the register has read the logs to their end for the first time.
#[derive(BorshSerialize, BorshDeserialize)]
struct Begun;

record!(Begun, "begun", 1, |_| -> () {});

/// Picks the redemptions and the mints out of the logs. Settlements and returns are mints too.
struct PublicAmounts;

impl Sift for PublicAmounts {
    fn depth(&self) -> Depth {
        Depth::Whole
    }

    fn sift(&mut self, content: &Content) -> Result<Interest> {
        Ok(match content {
            Content::Whole(request) if matches!(request.body.action, Action::Mint(_)) => {
                Interest::Wanted
            }
            Content::Whole(request) if request.body.action.public_amounts() != (0, 0) => {
                Interest::Wanted
            }
            _ => Interest::None,
        })
    }

    /// Each committee has to sign a redemption anew before it may be decided, so the logs of a new
    /// committee are always read from their start.
    fn has_loose_ends(&self, _: &Transaction, _: Era) -> Result<bool> {
        Ok(true)
    }
}

impl Issuer {
    /// Reads the logs if this register never has, so that it learns of the mints and redemptions
    /// that were made before it existed.
    pub(super) async fn begin_books(&self) -> Result<()> {
        if self
            .read(|_, store| store.get::<Begun>(&()))
            .await?
            .is_none()
        {
            self.update_books().await?;
        }
        Ok(())
    }

    /// Checks a mint's signature or a redemption's proof, so that a lying validator cannot fill the
    /// register with invented requests.
    fn is_genuine(&self, request: &Request, id: &Id) -> bool {
        let file = self.network.file();
        match &request.issuer_signature {
            Some(signature) => {
                signed_by(file.issuer_keys(), Purpose::Mint, file.id(), id, signature)
            }
            None => self.network.verifiers().is_proved(file, request, id),
        }
    }

    fn note_of(&self, body: &Body) -> Option<Note> {
        Note::open_as_issuer(&self.key, self.network.id(), body.notes.first()?)
    }

    /// Whether a redemption's first output is a coin of value zero for the address that its note
    /// names. Under relation 3 that output is the sender's, so this proves who redeemed.
    fn opens_first_output(&self, request: &Request, id: &Id) -> bool {
        let opening = |note: Note| {
            let coin = Coin {
                value: 0,
                ..note.coin(note.reply_to?.owner)
            };
            Some(Opening::new(id, 0, coin.digest(), note.blinding()))
        };
        let opening = self.note_of(&request.body).and_then(opening);
        opening.is_some_and(|opening| {
            request.blinded.first() == Some(&Bytes(opening.blinded.to_bytes()))
        })
    }

    /// The stored movement and its details, with whatever they lack filled in from the request.
    fn movement_of(&self, store: &Transaction, id: Id, body: &Body) -> Result<(Movement, Details)> {
        let ((minted, redeemed), mut details) =
            (body.action.public_amounts(), Details::of(store, id)?);
        let mut note = None;
        if let Action::Mint(mint) = &body.action {
            details.lock = Some(mint.reference);
        } else if details.secret.is_none() {
            note = self.note_of(body);
            details.secret = note.as_ref().map(|note| note.rho);
            // Nothing can be encrypted to a bad note key. Such a holder is treated as unknown, so
            // that the redemption can still be settled.
            let holder = note.as_ref().and_then(|note| note.reply_to);
            details.holder = holder.filter(|holder| check_note_key(&holder.note_key).is_ok());
        }
        let has_begun = store.get::<Begun>(&())?.is_some();
        let movement = store.get(&id)?.unwrap_or_else(|| Movement {
            id,
            minted,
            redeemed,
            destination: note.map(|note| note.memo),
            answers: Answers::default(),
            certified: false,
            settled: false,
            doubtful: !has_begun,
        });
        Ok((movement, details))
    }

    /// Adds one validator's log entry to the books. The movement becomes final once the receipts of
    /// a quorum are in.
    fn take_in(&self, store: &Transaction, sighting: Sighting) -> Result<()> {
        let (Content::Whole(request), Some(answer)) = (&sighting.content, sighting.listed.answer())
        else {
            return Ok(());
        };
        let (file, validator) = (self.network.file(), sighting.validator);
        let id = request.body.id(file.id());
        let (mut movement, mut details) = self.movement_of(store, id, &request.body)?;
        let is_first = movement.answers.count() == 0;
        if is_first && !self.is_genuine(request, &id)
            || !movement.answers.insert(file, &id, validator, answer)
        {
            return Ok(());
        }
        // Only a verified proof ties the blinded coins to the id, and only the first sighting has
        // its proof verified.
        if is_first && movement.redeemed > 0 && request.body.relation >= Version::THIRD {
            if self.opens_first_output(request, &id) {
                store.put(&ProvedHolder(id))?;
            } else {
                details.holder = None;
            }
        }
        let is_needed = !movement.is_vouched_for(file.era());
        let is_valid = |certificate: &Certificate| {
            is_needed
                && certificate.era(file) == file.era_of(validator)
                && certificate.verify(file, &id).is_ok()
        };
        for (signer, receipt) in sighting
            .listed
            .certificate
            .filter(is_valid)
            .unwrap_or_default()
            .0
        {
            let shares = Vec::new();
            movement
                .answers
                .insert(file, &id, signer, Answer { shares, receipt });
        }
        movement.certified |= movement.answers.certificate(file).is_some();
        details.stamps.add(validator, sighting.listed.time, file);
        store.put(&movement)?;
        store.put(&details)?;
        if movement.redeemed > 0 {
            store.put_new(&Decides {
                lock: self.lock_of(&id, 0),
                redemption: id,
            })?;
        }
        self.post_movement(store, id)
    }

    /// Reads what is new in the validators' logs, and adds it to the books.
    pub(super) async fn update_books(&self) -> Result<()> {
        let (committee, grace) = (self.network.committee(), self.network.settings().grace());
        while let Scanned::LaterEra =
            follow_logs(committee, &self.register, grace, PublicAmounts).await?
        {}
        self.keep_network().await?;
        self.offload(|issuer| {
            drain(&issuer.register, |store, sighting| {
                issuer.take_in(store, sighting)
            })?;
            issuer
                .register
                .write(|store| store.put_new(&Begun).map(drop))
        })
        .await
    }

    /// Builds the indexes that an older register lacks. A register of format 1 holds no times and
    /// no addresses, so its logs will be read again.
    ///
    /// A settlement in such a register took no lock at the validators. If the register is a backup,
    /// nothing shows which redemptions its original has paid, so all that exist by now are marked
    /// as doubtful.
    pub(super) fn index_older_records(&self) -> Result<()> {
        self.register.index_once(|store| {
            store.delete::<Cursors>(&())?;
            store.delete::<Begun>(&())?;
            for state in [0, CERTIFIED] {
                store.for_each(state, |movement: Movement| {
                    store.put(&Movement {
                        doubtful: true,
                        ..movement
                    })
                })?;
            }
            store.for_each(0, |row: MintedRow| row.index(store))?;
            store.for_each(CERTIFIED, |movement: Movement| {
                store.put(&Details::of(store, movement.id)?)?;
                self.post_movement(store, movement.id)
            })
        })?;
        // Posting every final movement again indexes the mints that have no order. It also notes
        // the lock under which a settled redemption would be returned.
        self.register.index_once_as(&MintsIndexed, |store| {
            store.for_each(CERTIFIED, |movement: Movement| {
                self.post_movement(store, movement.id)
            })
        })
    }

    async fn redemptions_on(&self, shelf: Shelf) -> Result<Vec<Redemption>> {
        self.update_books().await?;
        self.read(move |issuer, store| {
            let mut redemptions = Vec::new();
            for (subject, _) in lines(store, shelf, Days::default())? {
                let Subject::Redemption(id) = subject else {
                    return Err(damaged());
                };
                let case = issuer.case(store, store.get(&id)?.ok_or_else(damaged)?)?;
                redemptions.push((store.place_of::<Movement>(&id)?, issuer.redemption(&case)));
            }
            redemptions.sort_by_key(|(place, _)| *place);
            Ok(redemptions
                .into_iter()
                .map(|(_, redemption)| redemption)
                .collect())
        })
        .await
    }

    /// Every final redemption, oldest first.
    pub async fn redemptions(&self) -> Result<Vec<Redemption>> {
        self.redemptions_on(JournalKind::Redemption.shelf()).await
    }

    /// The final redemptions that are neither settled nor returned, oldest first.
    /// [`Issuer::settle`] has an example.
    pub async fn open_redemptions(&self) -> Result<Vec<Redemption>> {
        self.redemptions_on(open_redemptions()).await
    }

    /// Expands each prefix of four or more digits to the id of the one final redemption that begins
    /// with it. If all of them are whole ids, they are returned without a look at the logs.
    pub async fn find_ids(&self, prefixes: &[String]) -> Result<Vec<Id>> {
        if let Ok(whole) = prefixes.iter().map(|text| text.parse()).collect() {
            return Ok(whole);
        }
        self.update_books().await?;
        let prefixes = prefixes.to_vec();
        self.read(move |_, store| {
            prefixes
                .iter()
                .map(|prefix| REDEMPTION_IDS.find(store, prefix))
                .collect()
        })
        .await
    }

    /// Totals the supply from the logs.
    ///
    /// ```
    /// use paxpay_sdk::RedemptionOrder;
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let (issuer, alice) = (net.issuer(), net.wallet().await?);
    /// issuer.mint(alice.address(), "100.00".parse()?, "deposit-17").await?;
    /// alice.sync().await?;
    /// alice.redeem(RedemptionOrder::new("40.00".parse()?, "DE89370400440532013000")).await?;
    ///
    /// let totals = issuer.supply().await?;
    /// assert_eq!(totals.minted.to_string(), "100.00");
    /// assert_eq!(totals.redeemed.to_string(), "40.00");
    /// assert_eq!(totals.supply.to_string(), "60.00");
    /// # Ok(()) }
    /// ```
    pub async fn supply(&self) -> Result<Supply> {
        self.update_books().await?;
        let totals = self.read(|_, store| {
            let total = |kind: JournalKind| total_of(store, kind.shelf()).map(i128::unsigned_abs);
            Ok((
                total(JournalKind::Mint)? + total(JournalKind::Return)?,
                total(JournalKind::Redemption)?,
            ))
        });
        let (minted, redeemed) = totals.await?;
        Supply::of(minted, redeemed, self.network.currency())
    }
}
