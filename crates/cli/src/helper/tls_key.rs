//! The key whose pin wallets know a helper by.

use std::path::Path;

use paxpay_client::{Error, Result, read_text, write_private};
use paxpay_rpc::TlsKey;

/// Reads the PEM file, after making it if there is none.
pub fn open_tls_key(path: &Path) -> Result<TlsKey> {
    if !path.try_exists()? {
        // Wallets go by the pin, and never read the certificate's name.
        write_private(path, TlsKey::generate("helper")?.as_bytes())?;
    }
    TlsKey::from_pem(&read_text(path)?).map_err(|cause| Error::from(cause).at(path.display()))
}
