//! Proving keys: found on disk or fetched, checked against the network file, and loaded once per
//! process, when the first proof needs them.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use paxpay_protocol::{Bytes, CircuitKeys};
use paxpay_rpc::{KEY_PIECE_BYTES, Link};
use paxpay_snark::ProvingKey;
use rand::seq::SliceRandom;
use tokio::sync::OnceCell;

use crate::committee::Committee;
use crate::error::{ErrorKind, Result};
use crate::files::{create_private_folder, file_error, lock_file};
use crate::settings::Stage;

type Slot = Arc<OnceCell<Arc<ProvingKey>>>;
static LOADED: LazyLock<Mutex<HashMap<Bytes<32>, Slot>>> = LazyLock::new(Mutex::default);

/// Reads a proving key from a file, after checking its length and hash against the network file's.
fn read_key(path: &Path, hash: Bytes<32>, length: u64) -> Result<Arc<ProvingKey>> {
    let refuse = |cause: &str| ErrorKind::ProvingKey.because(format!("{} {cause}", path.display()));
    let found = path.metadata().map_err(|_| refuse("is missing"))?.len();
    if found < length {
        return Err(refuse("is cut short"));
    }
    if found > length {
        return Err(refuse("is not this network's"));
    }
    let bytes = std::fs::read(path).map_err(file_error(path))?;
    if blake3::hash(&bytes) != hash.0 {
        return Err(refuse("is damaged, or not this network's"));
    }
    let key = ProvingKey::from_trusted_bytes(&bytes);
    key.map(Arc::new)
        .map_err(|_| refuse("is not a proving key of this release"))
}

/// Finds proving keys in the folders of the settings, or else fetches them from the validators.
pub(super) struct KeyCache {
    committee: Committee,
}

impl KeyCache {
    pub(super) fn new(committee: Committee) -> Self {
        Self { committee }
    }

    pub(super) async fn get(
        &self,
        name: &'static str,
        keys: &CircuitKeys,
    ) -> Result<Arc<ProvingKey>> {
        self.committee.settings().expect_memory_for(keys)?;
        let slot = {
            let (mut loaded, hash) = (LOADED.lock(), keys.proving_key_hash);
            // Other keys would take up the memory that this key's proof is allowed.
            if self.committee.settings().proof_memory_mb.is_some() {
                loaded.retain(|other, _| *other == hash);
            }
            loaded.entry(hash).or_default().clone()
        };
        slot.get_or_try_init(|| async { Ok(self.find(name, keys).await?.1) })
            .await
            .cloned()
    }

    async fn load(&self, path: PathBuf, keys: &CircuitKeys) -> Result<Arc<ProvingKey>> {
        let (hash, length) = (keys.proving_key_hash, keys.proving_key_bytes);
        self.committee
            .settings()
            .offload(move || read_key(&path, hash, length))
            .await
    }

    /// Finds the key in the key folders or the cache, or else downloads it. Returns the file that
    /// holds it too.
    pub(super) async fn find(
        &self,
        name: &'static str,
        keys: &CircuitKeys,
    ) -> Result<(PathBuf, Arc<ProvingKey>)> {
        let (settings, mut problems) = (self.committee.settings(), Vec::new());
        for folder in settings.key_folders.iter().chain(&settings.key_cache) {
            match self.load(folder.join(keys.file_name()), keys).await {
                Ok(key) => return Ok((folder.join(keys.file_name()), key)),
                Err(problem) => problems.push(problem.to_string()),
            }
        }
        if let Some(cache) = &settings.key_cache {
            match self
                .fetch(&self.committee.isolated()?, name, keys, cache)
                .await
            {
                Ok(key) => return Ok((cache.join(keys.file_name()), key)),
                Err(problem) => problems.push(problem.to_string()),
            }
        }
        Err(ErrorKind::ProvingKey.because(format!(
            "the `{}` proving key cannot be had ({}). Copy {} from the `keys` folder of \
             whoever runs the network into a folder, and name that folder in PAXPAY_KEYS_DIR",
            keys.name,
            problems.join("; "),
            keys.file_name(),
        )))
    }

    /// Downloads a key into `cache`, trying the validators in random order. Pieces are appended to
    /// a partial file, so an interrupted download goes on where it stopped.
    async fn fetch(
        &self,
        route: &Committee,
        name: &'static str,
        keys: &CircuitKeys,
        cache: &Path,
    ) -> Result<Arc<ProvingKey>> {
        create_private_folder(cache)?;
        let complete = cache.join(keys.file_name());
        let lock = complete.with_extension("lock");
        let _alone = lock_file(&lock, "is fetching the same proving key").await?;
        if let Ok(key) = self.load(complete.clone(), keys).await {
            return Ok(key);
        }
        let partial = complete.with_extension("part");
        let report = route.settings().reporter(Stage::Download, name);
        // Windows cannot cut a file that is open only for appending.
        let opened = File::options()
            .create(true)
            .truncate(false)
            .write(true)
            .open(&partial);
        let mut file = opened.map_err(file_error(&partial))?;

        let mut turns: Vec<_> = route
            .validators()
            .map(|(_, source)| (source, true))
            .collect();
        turns.shuffle(&mut rand::thread_rng());
        while let Some((source, is_first_turn)) = turns.pop() {
            let start = file.seek(SeekFrom::End(0)).map_err(file_error(&partial))?;
            let appended = self
                .append_pieces(source, keys, &mut file, start, &report)
                .await;
            if !appended.map_err(file_error(&partial))? {
                continue;
            }
            if let Ok(key) = self.load(partial.clone(), keys).await {
                report(1.0);
                std::fs::rename(&partial, &complete).map_err(file_error(&complete))?;
                return Ok(key);
            }
            file.set_len(0).map_err(file_error(&partial))?;
            // An honest source may have finished a file that a liar began, so it gets one more
            // turn.
            if is_first_turn && start > 0 {
                turns.insert(0, (source, false));
            }
        }
        Err(ErrorKind::ProvingKey.because("no validator served it"))
    }

    /// Appends what one validator serves from `offset` on, and says whether that reached the end.
    async fn append_pieces(
        &self,
        source: &dyn Link,
        keys: &CircuitKeys,
        file: &mut File,
        mut offset: u64,
        report: &(impl Fn(f64) + Sync),
    ) -> std::io::Result<bool> {
        let (settings, length) = (self.committee.settings(), keys.proving_key_bytes);
        while offset < length {
            report(offset as f64 / length as f64);
            let expected = (length - offset).min(KEY_PIECE_BYTES as u64);
            let fetch = || source.key_piece(keys.proving_key_hash, offset);
            match settings
                .scheduler
                .outlast_overload(settings.patience(), fetch)
                .await
            {
                Ok(piece) if piece.len() as u64 == expected => file.write_all(&piece)?,
                _ => return Ok(false),
            }
            offset += expected;
        }
        Ok(true)
    }
}
