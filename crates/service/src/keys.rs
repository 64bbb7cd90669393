//! API keys: their scopes, and the daily cap of those that may pay. Only a key's hash is stored.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_common::{DAY_SECONDS, check_text, timestamp, unix_time};
use paxpay_protocol::{Bytes, Secret, digest};
use paxpay_sdk::{Amount, ErrorKind, Result};
use paxpay_vault::{END, Index, Shelf, record};
use serde::Serialize;
use zeroize::Zeroizing;

use crate::file::ServiceFile;

const MAX_KEYS: usize = 100;
const MAX_NAME_BYTES: usize = 64;
/// The daily cap of a `pay` key for which none is given, in whole units of the asset.
const DEFAULT_CAP: &str = "100";

/// What an API key may do. Each scope includes those before it.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    BorshSerialize,
    BorshDeserialize,
    strum::Display,
    strum::EnumString,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// Read invoices, refunds, events, the statement, the balance and the metrics.
    Read,
    /// Create and cancel invoices, and ask for refunds, which then wait.
    Invoices,
    /// Make payments and refunds, up to the key's daily cap.
    Pay,
}

/// An API key, without its secret.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ApiKey {
    /// The id by which the key is revoked.
    pub id: String,
    /// What the key may do.
    pub scope: Scope,
    /// The operator's name for the key.
    pub name: String,
    /// The most that a `pay` key may pay within any 24 hours.
    pub daily_cap: Option<Amount>,
    /// When the key was made, in RFC 3339.
    pub created: String,
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct StoredKey {
    hash: Bytes<32>,
    id: Bytes<8>,
    pub(crate) scope: Scope,
    name: String,
    daily_cap: u64,
    created: u64,
}
record!(StoredKey, "api key", 1, |this| -> Bytes<32> { this.hash });

impl StoredKey {
    /// What the key has paid, by time. Each key's weight is the amount.
    fn charges(&self) -> Shelf {
        Shelf::of("charges", &self.id)
    }
}

/// A key has 256 random bits, so a quick hash is enough.
fn hash_of(key: &str) -> Bytes<32> {
    digest("api key", &key)
}

/// An amount that has been counted against a key's cap.
pub(crate) struct Charge(Shelf, Vec<u8>);

impl ServiceFile {
    fn describe(&self, key: StoredKey) -> ApiKey {
        ApiKey {
            id: key.id.to_string(),
            scope: key.scope,
            name: key.name,
            daily_cap: (key.scope == Scope::Pay)
                .then(|| self.wallet.network().currency().amount(key.daily_cap)),
            created: timestamp(key.created),
        }
    }

    /// Makes an API key, and returns it with its secret, which cannot be shown again. A `pay` key without a
    /// `daily_cap` gets one of 100.
    pub fn create_key(
        &self,
        scope: Scope,
        name: &str,
        daily_cap: Option<Amount>,
    ) -> Result<(ApiKey, Zeroizing<String>)> {
        check_text("key's name", name, MAX_NAME_BYTES)?;
        let daily_cap = match (scope, daily_cap) {
            (Scope::Pay, _) if self.wallet.is_watch_only() => {
                let cause = "a watch-only wallet cannot pay. An `invoices` key can ask for refunds";
                return Err(ErrorKind::WatchOnly.because(cause));
            }
            (Scope::Pay, cap) => self
                .wallet
                .network()
                .currency()
                .positive_units(cap.unwrap_or(DEFAULT_CAP.parse()?))?,
            (_, None) => 0,
            (_, Some(_)) => {
                return Err(ErrorKind::InvalidInput.because("only a `pay` key has a daily cap"));
            }
        };
        let random = Secret::random(&mut rand::thread_rng());
        let secret = Zeroizing::new(format!("paxkey_{}", Bytes(random.0)));
        let key = StoredKey {
            hash: hash_of(&secret),
            id: Bytes(rand::random()),
            scope,
            name: name.into(),
            daily_cap,
            created: unix_time(),
        };
        self.vault
            .write(|store| match store.all::<StoredKey>(0)?.len() {
                ..MAX_KEYS => store.put(&key),
                _ => Err(ErrorKind::InvalidInput.because(format!(
                    "a wallet has at most {MAX_KEYS} API keys; revoke one"
                ))),
            })?;
        Ok((self.describe(key), secret))
    }

    /// The keys that have not been revoked, oldest first.
    pub fn keys(&self) -> Result<Vec<ApiKey>> {
        let keys = self.vault.read(|store| store.all(0))?;
        Ok(keys.into_iter().map(|key| self.describe(key)).collect())
    }

    /// Revokes the key with this whole id. A running service refuses it from its next request on.
    pub fn revoke_key(&self, id: &str) -> Result<ApiKey> {
        self.vault.write(|store| {
            let found = store
                .all::<StoredKey>(0)?
                .into_iter()
                .find(|key| key.id.to_string() == id.trim());
            let key = found.ok_or_else(|| ErrorKind::NotFound.because("no API key has that id"))?;
            store
                .delete::<StoredKey>(&key.hash)
                .map(|()| self.describe(key))
        })
    }

    pub(crate) fn key_with_secret(&self, secret: &str) -> Result<Option<StoredKey>> {
        self.vault.read(|store| store.get(&hash_of(secret)))
    }

    /// Counts `units` against the key's cap, or fails if they do not fit. This comes before the payment, so
    /// that a crash can only count too much.
    pub(crate) fn charge(&self, key: &StoredKey, units: u64) -> Result<Charge> {
        let (shelf, now, currency) = (key.charges(), unix_time(), self.wallet.network().currency());
        self.vault.write(|store| {
            let (index, day_ago) = (Index(store), now.saturating_sub(DAY_SECONDS).to_be_bytes());
            let spent = (index.sum(shelf, END)? - index.sum(shelf, &day_ago)?).unsigned_abs();
            let left = u128::from(key.daily_cap).saturating_sub(spent);
            if u128::from(units) > left {
                return Err(ErrorKind::OverLimit.because(format!(
                    "this key may pay {} within 24 hours, and {} of that is left. Nothing was paid",
                    currency.money(key.daily_cap),
                    currency.money(left)
                )));
            }
            let entry = [now.to_be_bytes(), rand::random()].concat();
            index
                .put(shelf, &entry, units.into())
                .map(|()| Charge(shelf, entry))
        })
    }

    /// Takes back the charge for a payment that was certainly not made.
    pub(crate) fn release(&self, Charge(shelf, entry): Charge) -> Result<()> {
        self.vault.write(|store| Index(store).remove(shelf, &entry))
    }
}
