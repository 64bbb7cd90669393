//! Tracks which idempotency keys have been minted, and in which run. A run is one named minting of
//! a sheet, and a key is the reference of a single mint or a row's own key.
//!
//! A run's name is part of each of its references, so the validators take one key in two runs for
//! two deposits. Only the register can tell that they are probably one.

use std::collections::{BTreeSet, HashSet};

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{ErrorKind, Result, quoted};
use paxpay_common::{KeyedRow, LeftRow, Origin, Payment, is_content_key};
use paxpay_protocol::{Id, Payee, encode};
use paxpay_vault::{Index, Shelf, Transaction, damaged, record, whole_index};

use super::Issuer;
use super::records::{Movement, Ordered, unordered_mints};
use crate::authority::Authority;

/// A key, and a run that has begun to mint it. A single mint has no run.
#[derive(BorshSerialize, BorshDeserialize)]
struct KeyInRun(String, Option<String>);
record!(KeyInRun, "mint key in run", 1, |this| -> (
    String,
    Option<String>
) {
    (this.0.clone(), this.1.clone())
});

/// A key, and the first run that began to mint it.
#[derive(BorshSerialize, BorshDeserialize)]
struct FirstUse(String, Option<String>);
record!(FirstUse, "mint key", 1, |this| -> String { this.0.clone() });

/// A mint that this register saw confirmed, so that a rerun need not prove it again.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Minted(pub(super) Id);
record!(Minted, "minted", 1, |this| -> Id { this.0 });

/// A row of a sheet that has been minted or begun.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(super) struct MintedRow {
    /// The row's whole reference, which includes the run's name.
    pub(super) reference: String,
    pub(super) run: Option<String>,
    pub(super) payee: Payee,
    pub(super) units: u64,
    pub(super) memo: String,
}
record!(MintedRow, "minted row", 1, |this| -> String {
    this.reference.clone()
});

/// The shelves of the index that list the rows of unnamed runs which could have been edited into a
/// row like this one: rows with the same payee, or with the same amount and memo.
fn likenesses(payee: Payee, units: u64, memo: &str) -> [Shelf; 2] {
    let by_payee = Shelf::of("rows to payee", &payee);
    [
        by_payee,
        if memo.is_empty() {
            by_payee
        } else {
            Shelf::of("rows with memo", &(units, memo))
        },
    ]
}

impl MintedRow {
    /// Adds the row to the index. A reference can be too long for a key of the index, so the index
    /// holds the row's position in the register instead.
    pub(super) fn index(&self, store: &Transaction) -> Result<()> {
        let place = encode(&store.place_of::<Self>(&self.reference)?);
        let shelves = match &self.run {
            Some(run) => vec![Shelf::of("rows of run", run)],
            None => likenesses(self.payee, self.units, &self.memo).into(),
        };
        shelves
            .into_iter()
            .try_for_each(|shelf| Index(store).put(shelf, &place, 0))
    }
}

/// One mint, before it is proved.
#[derive(Clone)]
pub(super) struct Order {
    pub(super) payee: Payee,
    pub(super) units: u64,
    /// The reference of a single mint, or a row's own key.
    pub(super) key: Option<String>,
    pub(super) run: Option<String>,
    /// The sheet's row, or `None` for a single mint.
    pub(super) row: Option<MintedRow>,
    /// Whether the mint may use a key that another mint has used.
    pub(super) may_repeat: bool,
}

impl Order {
    fn note_key(&self, store: &Transaction) -> Result<()> {
        if let Some(row) = &self.row
            && store.put_new(row)?
        {
            row.index(store)?;
        }
        let Some(key) = &self.key else { return Ok(()) };
        store.put_new(&FirstUse(key.into(), self.run.clone()))?;
        store
            .put_new(&KeyInRun(key.into(), self.run.clone()))
            .map(drop)
    }
}

/// Whether a logged mint of which only the amount is known could be an earlier form of one of these
/// rows, so that [`unnoted_mints`] must be consulted.
pub(super) fn needs_unnoted_mints(payments: &[Payment], run: Option<&str>) -> bool {
    run.is_none() || payments.iter().any(|payment| payment.doubts.name)
}

/// The logged mints of these amounts that this register has no order for, leaving out the ids in
/// `due`, which the sheet is about to mint anyway. Nothing but the amount is known of them.
fn unnoted_mints(
    store: &Transaction,
    amounts: BTreeSet<u64>,
    due: &HashSet<Id>,
) -> Result<Vec<LeftRow>> {
    let mut left = Vec::new();
    for units in amounts {
        for id in whole_index(store)?.all::<Id>(unordered_mints(units))? {
            if !due.contains(&id) && store.get::<Ordered>(&id)?.is_none() {
                left.push(LeftRow {
                    origin: Origin::Unknown,
                    address: None,
                    units,
                    memo: String::new(),
                    shared_in: None,
                });
            }
        }
    }
    Ok(left)
}

impl Issuer {
    /// Notes the order's key, and what the journal is to say of the mint `id`.
    pub(super) fn note_order(&self, store: &Transaction, id: Id, order: &Order) -> Result<()> {
        order.note_key(store)?;
        store.put_new(&Ordered {
            id,
            payee: order.payee,
            reference: order.key.clone(),
            run: order.run.clone(),
        })?;
        self.post_movement(store, id)
    }

    /// Looks for an earlier mint of `key` outside the order's run. If there is one, the result
    /// holds that mint's run, which is `None` for a single mint or an unnamed run.
    fn other_use(
        &self,
        store: &Transaction,
        order: &Order,
        key: &str,
    ) -> Result<Option<Option<String>>> {
        if store
            .get::<KeyInRun>(&(key.into(), order.run.clone()))?
            .is_some()
        {
            return Ok(None);
        }
        if let Some(FirstUse(_, run)) = store.get(&key.to_owned())? {
            return Ok(Some(run));
        }
        if order.run.is_none() {
            return Ok(None);
        }
        // A register of format 1 noted no keys, and the notes of a lost register are gone. But the
        // id that this mint would have as a single mint can be worked out, and looked for.
        let id = self.draft(order.payee, order.units, key)?.id;
        Ok(
            (store.get::<Minted>(&id)?.is_some() || store.get::<Movement>(&id)?.is_some())
                .then_some(None),
        )
    }

    /// The rows that earlier runs of this name have minted or begun, and that `sheet` no longer
    /// has. A row of the sheet may be one of them after an edit, and must not be minted twice.
    pub(super) fn left_rows(
        &self,
        run: Option<&str>,
        payments: &[Payment],
        sheet: &[KeyedRow],
        due: &HashSet<Id>,
    ) -> Result<Vec<LeftRow>> {
        let in_sheet: HashSet<_> = sheet.iter().map(|row| &row.key).collect();
        let like =
            |(row, payment): (&KeyedRow, &Payment)| likenesses(row.payee, row.units, &payment.memo);
        let shelves = match run {
            Some(run) => BTreeSet::from([Shelf::of("rows of run", &run)]),
            None => sheet.iter().zip(payments).flat_map(like).collect(),
        };
        let mut rows: Vec<MintedRow> = self.register.read(|store| {
            let mut places = BTreeSet::new();
            for shelf in shelves {
                places.extend(whole_index(store)?.all::<u64>(shelf)?);
            }
            let row_at = |place: u64| {
                Ok(store
                    .page(0, place.saturating_sub(1), 1)?
                    .pop()
                    .ok_or_else(damaged)?
                    .1)
            };
            places.into_iter().map(row_at).collect()
        })?;
        rows.retain(|row| !in_sheet.contains(&row.reference));
        let left = |row: MintedRow| LeftRow {
            origin: if is_content_key(&row.reference) {
                Origin::KeylessRow
            } else {
                Origin::KeyedRow
            },
            address: Some(self.network.address_of(row.payee)),
            units: row.units,
            memo: row.memo,
            shared_in: None,
        };
        let mut unnoted = Vec::new();
        if needs_unnoted_mints(payments, run) {
            let amounts = sheet.iter().map(|row| row.units).collect();
            unnoted = self
                .register
                .read(|store| unnoted_mints(store, amounts, due))?;
        }
        Ok(rows.into_iter().map(left).chain(unnoted).collect())
    }

    /// Refuses an order whose key has been used outside the order's run.
    pub(super) fn expect_fresh_key(&self, store: &Transaction, order: &Order) -> Result<()> {
        let Some(key) = order.key.as_deref().filter(|_| !order.may_repeat) else {
            return Ok(());
        };
        let Some(run) = self.other_use(store, order, key)? else {
            return Ok(());
        };
        let place = run.map_or("outside any named run".into(), |run| {
            format!("in the run {}", quoted(&run))
        });
        Err(ErrorKind::KeyConflict.because(format!(
            "the key {} was minted, or begun, {place}. If this is really another deposit, allow \
             repeated keys (--repeat-keys)",
            quoted(key)
        )))
    }

    /// Notes the key before its mint is sent, since a mint that gets no answer may still go
    /// through.
    pub(super) async fn claim_key(&self, id: Id, order: Order) -> Result<()> {
        self.write(move |issuer, store| {
            issuer.expect_fresh_key(store, &order)?;
            issuer.note_order(store, id, &order)
        })
        .await
    }
}
