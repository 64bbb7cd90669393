//! A joint founding whose only validator signs whatever the fuzzer makes up.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{Bytes, Id, Purpose, Secret, Signer, digest, encode};
use paxpay_sdk::Settings;
use paxpay_sdk::founding::{Exchange, Roster};

/// Each message's kind, purpose and file.
const FILES: [(&str, Purpose, &str); 5] = [
    ("deal", Purpose::Deal, "dkg/ash.deal"),
    (
        "confirmation",
        Purpose::Confirmation,
        "dkg/ash.confirmation",
    ),
    (
        "test signature",
        Purpose::TestSignature,
        "dkg/ash.test-signature",
    ),
    ("ceremony step", Purpose::CeremonyStep, "ceremony/000.step"),
    ("ceremony step", Purpose::CeremonyStep, "ceremony/001.step"),
];

/// The bytes of a message of the kind `FILES[FILE]` or, past their end, of a founder's key.
struct Raw<const FILE: usize>(Vec<u8>);

impl<const FILE: usize> BorshSerialize for Raw<FILE> {
    fn serialize<W: Write>(&self, writer: &mut W) -> io::Result<()> {
        writer.write_all(&self.0)
    }
}

impl<const FILE: usize> BorshDeserialize for Raw<FILE> {
    fn deserialize_reader<R: Read>(reader: &mut R) -> io::Result<Self> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).map(|_| Self(bytes))
    }
}

impl<const FILE: usize> Armored for Raw<FILE> {
    const KIND: &'static str = if FILE < FILES.len() {
        FILES[FILE].0
    } else {
        "founder key"
    };
}

struct Founding {
    folder: PathBuf,
    roster: Id,
    signer: Signer,
}

static FOUNDING: LazyLock<Founding> = LazyLock::new(|| {
    let key = Raw::<5>::from_text(fixture!("founding/ash/founder.key"), &Bytes([0; 32])).unwrap();
    Founding {
        folder: std::env::temp_dir().join(format!("paxpay-fuzz-{}", std::process::id())),
        roster: *Roster::from_text(fixture!("founding/exchange/roster.toml"))
            .unwrap()
            .id(),
        signer: Signer::from_secret(&Secret(*key.0.first_chunk().unwrap())),
    }
});

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap())
        .and_then(|()| fs::write(path, text))
        .unwrap();
}

fn sign<const FILE: usize>(body: &[u8]) {
    let (
        Founding {
            folder,
            roster,
            signer,
        },
        (kind, purpose, file),
    ) = (&*FOUNDING, FILES[FILE]);
    let unsigned = (0usize, Raw::<FILE>(body.into()));
    let signature = signer.sign(purpose, roster, &digest(kind, &unsigned));
    write(
        &folder.join(file),
        &Raw::<FILE>(encode(&(unsigned, signature))).to_text(roster),
    );
}

/// The first byte picks a message of the key generation or a step of the ceremony, and the rest is
/// its body.
pub fn founding(input: &[u8]) {
    let (Some((pick, body)), folder) = (input.split_first(), &FOUNDING.folder) else {
        return;
    };
    macro_rules! copy {
        ($($file:literal),*) => {
            $(write(&folder.join($file), fixture!("founding/exchange/", $file));)*
        };
    }
    copy!(
        "roster.toml",
        "dkg/ash.deal",
        "dkg/ash.confirmation",
        "dkg/ash.test-signature",
        "ceremony/000.step"
    );
    [sign::<0>, sign::<1>, sign::<2>, sign::<3>, sign::<4>][usize::from(*pick) % FILES.len()](body);
    if let Ok(report) = Exchange::open(folder, Settings::default())
        .unwrap()
        .verify_ceremony()
    {
        assert!(
            report.circuits_file().is_err(),
            "one party alone has finished a ceremony"
        );
    }
    fs::remove_dir_all(folder).unwrap();
}
