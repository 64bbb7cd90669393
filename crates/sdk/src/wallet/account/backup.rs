//! Copying a wallet's folder while it is in use, and the secrets of programs that keep files in it.

use std::path::Path;

use paxpay_client::{ErrorKind, Result, create_private_folder, file_error};
use zeroize::Zeroizing;

use super::opening::DATABASE;
use crate::wallet::state::Wallet;

fn back_up(wallet: &Wallet, copy: &Path) -> Result<()> {
    if copy
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_some())
    {
        let cause = format!(
            "{} is not empty, and was left as it is; name a new folder",
            copy.display()
        );
        return Err(ErrorKind::AlreadyExists.because(cause));
    }
    create_private_folder(copy)?;
    // The wallet's own file comes last. The other files then know of nothing that it lacks, and a backup
    // that was cut short is no wallet at all.
    let folder = wallet.folder();
    for entry in folder.read_dir().map_err(file_error(folder))? {
        let name = entry.map_err(file_error(folder))?.file_name();
        if Path::new(&name)
            .extension()
            .is_some_and(|extension| extension == "db")
            && name != DATABASE
        {
            paxpay_vault::back_up(&folder.join(&name), &copy.join(&name))?;
        }
    }
    paxpay_vault::back_up(&folder.join(DATABASE), &copy.join(DATABASE))
}

/// # Backups
impl Wallet {
    /// Copies the wallet into a new folder, with its invoices, its contacts and the service's file. Other
    /// threads and processes may go on using it.
    ///
    /// The copy opens as any wallet does, with the present passphrase, and a sync brings it up to date. It
    /// refuses the cursor of an event that came after the backup.
    pub async fn back_up(&self, folder: impl AsRef<Path>) -> Result<()> {
        let folder = folder.as_ref().to_owned();
        self.offload(move |wallet| back_up(wallet, &folder)).await
    }

    /// A secret for a program that keeps a file of its own in the wallet's folder. It differs for each
    /// `purpose`, and whoever has the viewing key can compute it.
    pub fn secret_for(&self, purpose: &str) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(self.viewer().secret_for(purpose).0)
    }
}
