//! Proving keys: found on disk or fetched, checked against the network file, and loaded once per
//! process, when the first proof needs them.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use paxpay_protocol::Bytes;
use paxpay_protocol::network::CircuitKeys;
use paxpay_rpc::KEY_PIECE_BYTES;
use paxpay_rpc::retry::outlast_overload;
use paxpay_snark::ProvingKey;
use rand::seq::SliceRandom;
use tokio::sync::OnceCell;

use super::Stage;
use crate::files::{create_private_folder, file_error, lock_file};
use crate::{ErrorKind, Network, Result, blocking};

type Slot = Arc<OnceCell<Arc<ProvingKey>>>;
static LOADED: LazyLock<Mutex<HashMap<Bytes<32>, Slot>>> = LazyLock::new(Mutex::default);

/// The key, or what is wrong with the file.
async fn load(path: PathBuf, keys: &CircuitKeys) -> Result<Arc<ProvingKey>> {
    let (hash, length) = (keys.proving_key_hash, keys.proving_key_bytes);
    blocking(move || {
        let refuse =
            |cause: &str| ErrorKind::ProvingKey.because(format!("{} {cause}", path.display()));
        let found = path.metadata().map_err(|_| refuse("is missing"))?.len();
        if found != length {
            return Err(refuse(if found < length {
                "is cut short"
            } else {
                "is not this network's"
            }));
        }
        let bytes = std::fs::read(&path).map_err(file_error(&path))?;
        if blake3::hash(&bytes) != hash.0 {
            return Err(refuse("is damaged, or not this network's"));
        }
        ProvingKey::from_trusted_bytes(&bytes)
            .map(Arc::new)
            .map_err(|_| refuse("is not a proving key of this release"))
    })
    .await
}

impl Network {
    pub(super) async fn proving_key(
        &self,
        name: &'static str,
        keys: &CircuitKeys,
    ) -> Result<Arc<ProvingKey>> {
        let slot = LOADED
            .lock()
            .entry(keys.proving_key_hash)
            .or_default()
            .clone();
        slot.get_or_try_init(|| self.find_proving_key(name, keys))
            .await
            .cloned()
    }

    async fn find_proving_key(
        &self,
        name: &'static str,
        keys: &CircuitKeys,
    ) -> Result<Arc<ProvingKey>> {
        let (settings, mut problems) = (self.settings(), Vec::new());
        for folder in settings.key_folders.iter().chain(&settings.key_cache) {
            match load(folder.join(keys.file_name()), keys).await {
                Ok(key) => return Ok(key),
                Err(problem) => problems.push(problem.to_string()),
            }
        }
        if let Some(cache) = &settings.key_cache {
            match self.isolated()?.fetch_proving_key(name, keys, cache).await {
                Ok(key) => return Ok(key),
                Err(problem) => problems.push(problem.to_string()),
            }
        }
        Err(ErrorKind::ProvingKey.because(format!(
            "the `{name}` proving key cannot be had ({}). Copy {} from the `keys` folder of \
             whoever runs the network into a folder, and name that folder in PAXPAY_KEYS_DIR",
            problems.join("; "),
            keys.file_name(),
        )))
    }

    /// Pieces are appended to a partial file, so an interrupted download goes on where it stopped.
    async fn fetch_proving_key(
        &self,
        name: &'static str,
        keys: &CircuitKeys,
        cache: &Path,
    ) -> Result<Arc<ProvingKey>> {
        create_private_folder(cache)?;
        let complete = cache.join(keys.file_name());
        let _alone = lock_file(
            &complete.with_extension("lock"),
            "is fetching the same proving key",
        )
        .await?;
        if let Ok(key) = load(complete.clone(), keys).await {
            return Ok(key);
        }
        let (partial, report) = (
            complete.with_extension("part"),
            self.settings().reporter(Stage::Download, name),
        );
        let mut file = std::fs::File::options()
            .create(true)
            .append(true)
            .open(&partial)
            .map_err(file_error(&partial))?;
        let mut sources: Vec<_> = self.validators().map(|(_, api)| api).collect();
        sources.shuffle(&mut rand::thread_rng());
        // A source may have finished a file that a liar began, so it gets one more turn at the end.
        let mut turns: Vec<_> = sources.into_iter().map(|source| (source, true)).collect();
        while let Some((source, first_turn)) = turns.pop() {
            let start = file.metadata().map_err(file_error(&partial))?.len();
            let mut offset = start;
            while offset < keys.proving_key_bytes {
                report(offset as f64 / keys.proving_key_bytes as f64);
                let expected = (keys.proving_key_bytes - offset).min(KEY_PIECE_BYTES as u64);
                let fetch = || source.key_piece(keys.proving_key_hash, offset);
                match outlast_overload(self.settings().timeout, fetch).await {
                    Ok(piece) if piece.len() as u64 == expected => {
                        file.write_all(&piece).map_err(file_error(&partial))?
                    }
                    _ => break,
                }
                offset += expected;
            }
            if offset >= keys.proving_key_bytes {
                if let Ok(key) = load(partial.clone(), keys).await {
                    report(1.0);
                    return std::fs::rename(&partial, &complete)
                        .map(|()| key)
                        .map_err(file_error(&complete));
                }
                file.set_len(0).map_err(file_error(&partial))?;
                if first_turn && start > 0 {
                    turns.insert(0, (source, false));
                }
            }
        }
        Err(ErrorKind::ProvingKey.because("no validator served it"))
    }
}
