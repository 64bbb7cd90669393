use std::path::PathBuf;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{ErrorKind, Result};
use paxpay_protocol::Secret;
use rusqlite::Connection;
use tempfile::TempDir;

use crate::database::FORMAT;
use crate::{Credential, Transaction, Upgrade, Vault, record};

const SECRET: Secret = Secret([7; 32]);

#[derive(Debug, PartialEq, BorshSerialize, BorshDeserialize)]
struct Pet {
    number: u32,
    name: String,
}
record!(
    Pet,
    "pet",
    1,
    |this| -> u32 { this.number },
    (this.number % 2) as u8
);

/// The same kind of record, after it has gained a field.
#[derive(Debug, PartialEq, BorshSerialize, BorshDeserialize)]
struct AgedPet {
    number: u32,
    name: String,
    age: Option<u8>,
}
record!(
    AgedPet,
    "pet",
    2,
    |this| -> u32 { this.number },
    (this.number % 2) as u8
);

fn add_ages(store: &Transaction) -> Result<()> {
    store.rewrite(|Pet { number, name }| AgedPet {
        number,
        name,
        age: None,
    })
}

fn pet(number: u32) -> Pet {
    Pet {
        number,
        name: format!("secret name {number}"),
    }
}

struct Shelter {
    path: PathBuf,
    _folder: TempDir,
}

impl Shelter {
    fn with_pets(count: u32) -> (Self, Vault) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("vault.db");
        let fill = |store: &Transaction| (0..count).try_for_each(|number| store.put(&pet(number)));
        let vault = Vault::create(&path, Credential::Key(&SECRET), fill).unwrap();
        (
            Self {
                path,
                _folder: folder,
            },
            vault,
        )
    }

    fn open(&self, upgrades: &[Upgrade]) -> Result<Vault> {
        Vault::open(&self.path, Credential::Key(&SECRET), upgrades)
    }

    fn execute(&self, statements: &str) {
        Connection::open(&self.path)
            .unwrap()
            .execute_batch(statements)
            .unwrap();
    }

    /// Undoes every change of the schema since format 1.
    fn make_format_1(&self) {
        self.execute(
            "ALTER TABLE records DROP COLUMN version;
             ALTER TABLE records RENAME COLUMN contents TO sealed;
             PRAGMA user_version = 1",
        );
    }

    fn bytes(&self) -> Vec<u8> {
        std::fs::read(&self.path).unwrap()
    }
}

fn failure<T>(outcome: Result<T>) -> ErrorKind {
    outcome.map(drop).unwrap_err().kind()
}

#[test]
fn records_are_found_by_key_and_by_state_and_a_replaced_one_keeps_its_place() {
    let (_shelter, vault) = Shelter::with_pets(5);
    let checks = |store: &Transaction| {
        let renamed = Pet {
            number: 0,
            name: "Rex".into(),
        };
        assert!(!store.put_new(&renamed)?);
        assert_eq!(store.get(&0)?, Some(pet(0)));
        store.put(&renamed)?;
        store.delete::<Pet>(&2)?;
        assert_eq!(store.all::<Pet>(0)?, [renamed, pet(4)]);
        assert_eq!(store.page(1, store.place_of::<Pet>(&1)?, 9)?, [(4, pet(3))]);
        assert_eq!(
            (store.last(1)?, store.get::<Pet>(&2)?),
            (Some(pet(3)), None)
        );
        Ok(())
    };
    vault.write(checks).unwrap();
}

#[test]
fn a_write_that_fails_leaves_nothing() {
    let (_shelter, vault) = Shelter::with_pets(0);
    let failed: Result<()> = vault.write(|store| {
        store.put(&pet(1))?;
        Err(ErrorKind::Refused.because("no"))
    });
    assert_eq!(failure(failed), ErrorKind::Refused);
    assert_eq!(vault.read(|store| store.get::<Pet>(&1)).unwrap(), None);
}

#[test]
fn the_file_hides_its_records_and_opens_only_with_its_latest_credential() {
    let (shelter, vault) = Shelter::with_pets(1);
    assert!(
        !shelter
            .bytes()
            .windows(11)
            .any(|window| window == b"secret name")
    );
    let other = Secret([8; 32]);
    vault.set_credential(Credential::Key(&other)).unwrap();
    assert_eq!(failure(shelter.open(&[])), ErrorKind::WrongPassphrase);
    let reopened = Vault::open(&shelter.path, Credential::Key(&other), &[]).unwrap();
    assert_eq!(reopened.read(|store| store.get(&0)).unwrap(), Some(pet(0)));
}

#[test]
fn a_record_that_is_swapped_or_read_as_another_version_counts_as_damage() {
    #[derive(BorshSerialize, BorshDeserialize)]
    struct SameFields(u32, String);
    record!(SameFields, "pet", 2, |this| -> u32 { this.0 });

    let (shelter, vault) = Shelter::with_pets(2);
    assert_eq!(
        failure(vault.read(|store| store.get::<SameFields>(&0))),
        ErrorKind::Storage
    );
    shelter
        .execute("UPDATE records SET contents = (SELECT contents FROM records WHERE sequence = 2)");
    assert_eq!(
        failure(vault.read(|store| store.get::<Pet>(&0))),
        ErrorKind::Storage
    );
    assert_eq!(vault.read(|store| store.get(&1)).unwrap(), Some(pet(1)));
}

#[test]
fn an_upgrade_adds_a_field_to_every_record_once_and_keeps_their_places() {
    let (shelter, vault) = Shelter::with_pets(600);
    let before = vault
        .read(|store| store.page::<Pet>(1, 0, u32::MAX))
        .unwrap();
    shelter.make_format_1();
    let vault = shelter
        .open(&[Upgrade {
            format: 2,
            rewrite: add_ages,
        }])
        .unwrap();

    let aged = |(place, Pet { number, name })| {
        (
            place,
            AgedPet {
                number,
                name,
                age: None,
            },
        )
    };
    let expected: Vec<_> = before.into_iter().map(aged).collect();
    assert_eq!(
        vault.read(|store| store.page(1, 0, u32::MAX)).unwrap(),
        expected
    );
    assert_eq!(
        vault.read(|store| store.all::<AgedPet>(0)).unwrap().len(),
        300
    );
    let not_again = |_: &Transaction| Err(ErrorKind::Internal.because("it ran twice"));
    shelter
        .open(&[Upgrade {
            format: 2,
            rewrite: not_again,
        }])
        .unwrap();
}

#[test]
fn a_damaged_record_stays_damaged_and_does_not_stop_the_upgrade() {
    let (shelter, _) = Shelter::with_pets(2);
    shelter.execute("UPDATE records SET contents = x'00' WHERE sequence = 1");
    shelter.make_format_1();
    let vault = shelter
        .open(&[Upgrade {
            format: 2,
            rewrite: add_ages,
        }])
        .unwrap();
    assert_eq!(
        failure(vault.read(|store| store.all::<AgedPet>(0))),
        ErrorKind::Storage
    );
    assert_eq!(
        vault.read(|store| store.all::<AgedPet>(1)).unwrap().len(),
        1
    );
}

#[test]
fn a_failed_upgrade_or_a_wrong_credential_leaves_the_old_file_as_it_was() {
    let (shelter, _) = Shelter::with_pets(3);
    shelter.make_format_1();
    let before = shelter.bytes();
    let upgrades = [
        Upgrade {
            format: 2,
            rewrite: add_ages,
        },
        Upgrade {
            format: 2,
            rewrite: |_| Err(ErrorKind::Refused.because("no")),
        },
    ];
    assert_eq!(failure(shelter.open(&upgrades)), ErrorKind::Refused);
    let wrong = Vault::open(
        &shelter.path,
        Credential::Key(&Secret([8; 32])),
        &upgrades[..1],
    );
    assert_eq!(failure(wrong), ErrorKind::WrongPassphrase);
    assert_eq!(shelter.bytes(), before);
}

#[test]
fn a_process_that_has_the_file_open_stops_when_another_upgrades_it() {
    let (shelter, vault) = Shelter::with_pets(1);
    shelter.make_format_1();
    let first_release = Connection::open(&shelter.path).unwrap();
    let mut its_read = first_release.prepare("SELECT sealed FROM records").unwrap();
    assert!(its_read.exists([]).unwrap());
    shelter.open(&[]).unwrap();
    assert!(its_read.exists([]).is_err());

    shelter.execute(&format!("PRAGMA user_version = {}", FORMAT + 1));
    assert_eq!(
        failure(vault.write(|store| store.put(&pet(1)))),
        ErrorKind::NewerFormat
    );
    assert_eq!(failure(shelter.open(&[])), ErrorKind::NewerFormat);
}
