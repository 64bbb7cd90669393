//! One suite for every store.

use paxpay_testkit::{Postgres, dev_keys};
use paxpay_validator::{
    Changes, MemoryStore, OpenError, Reader, Recovery, StoreError, Table, Validator, migrate,
    write_backup,
};

use super::*;

fn in_postgres(url: &str) -> Location {
    Location::Postgres {
        url: url.into(),
        authority: None,
        folder: PathBuf::new(),
    }
}

fn increment(store: &dyn Store) {
    let mut decide = |reader: &dyn Reader| {
        let count = reader
            .get(Table::Meta, b"count")?
            .map_or(0, |bytes| bytes[0]);
        Ok(Changes::from([
            ((Table::Meta, b"count".to_vec()), Some(vec![count + 1])),
            ((Table::Locks, vec![count + 1]), Some(vec![])),
            ((Table::Locks, vec![count]), None),
            ((Table::Log, vec![]), Some(vec![count; 300_000])),
        ]))
    };
    store.update(&mut decide).unwrap();
}

/// The count, if the records are those of one moment.
fn count_in(store: &dyn Store) -> u8 {
    let mut records = Vec::new();
    store
        .for_each(&mut |key, value| {
            records.push((key, value));
            Ok(())
        })
        .unwrap();
    records.sort();
    let count = records[0].1[0];
    let expected = [
        ((Table::Meta, b"count".to_vec()), vec![count]),
        ((Table::Locks, vec![count]), vec![]),
        ((Table::Log, vec![]), vec![count - 1; 300_000]),
    ];
    assert!(records == expected);
    count
}

fn suite(store: &dyn Store) {
    increment(store);
    std::thread::scope(|scope| {
        (0..8).for_each(|_| drop(scope.spawn(|| (0..10).for_each(|_| increment(store)))));
        assert!((0..10).map(|_| count_in(store)).is_sorted());
    });
    assert!(store.update(&mut |_| Err(StoreError("no".into()))).is_err());
    assert!(
        store
            .for_each(&mut |_, _| Err(StoreError("no".into())))
            .is_err()
    );
    assert_eq!(count_in(store), 81);
    let keys = [
        (Table::Locks, vec![81]),
        (Table::Requests, vec![81]),
        (Table::Locks, vec![80]),
        (Table::Locks, vec![81]),
    ];
    assert_eq!(
        store.get_many(&keys).unwrap(),
        [Some(vec![]), None, None, Some(vec![])]
    );
}

fn v7_a_newer_format_is_refused_and_left_untouched(store: Arc<dyn Store>) {
    let founded =
        dev_keys::found_with(&Default::default(), &["mint"], &Default::default()).unwrap();
    let (network, key) = (Arc::new(founded.network), &founded.validators[0]);
    Validator::initialise(&network, key, &*store, 1).unwrap();
    assert!(matches!(
        Validator::open(network.clone(), &founded.validators[1], store.clone()),
        Err(OpenError::ForeignStore)
    ));
    store
        .update(&mut |_| {
            Ok(Changes::from([(
                (Table::Meta, b"format".to_vec()),
                Some(u32::MAX.to_le_bytes().into()),
            )]))
        })
        .unwrap();
    let snapshot = || {
        let mut bytes = Vec::new();
        write_backup(&*store, &mut bytes).map(|_| bytes).unwrap()
    };
    let before = snapshot();
    let errors = [
        Validator::open(network.clone(), key, store.clone()).err(),
        Recovery::begin(network, key, store.clone(), 2).err(),
        migrate(&*store, &MemoryStore::default()).err(),
    ];
    assert!(
        errors
            .into_iter()
            .all(|error| error.unwrap().to_string().contains("newer release"))
            && snapshot() == before
    );
}

fn durable_suite(location: &Location) {
    assert!(
        location
            .open(Access::Existing)
            .err()
            .unwrap()
            .to_string()
            .contains("missing")
    );
    let store = location.open(Access::OrCreate).unwrap();
    suite(&*store);
    assert_eq!(count_in(&*location.open(Access::Snapshot).unwrap()), 81);
    drop(store);
    let store = location.open(Access::Existing).unwrap();
    assert_eq!(count_in(&*store), 81);
    v7_a_newer_format_is_refused_and_left_untouched(store);
}

#[test]
fn in_memory() {
    suite(&MemoryStore::default());
}

#[test]
fn v7_and_the_whole_suite_on_rocksdb() {
    let folder = tempfile::tempdir().unwrap();
    durable_suite(&Location::Rocks(folder.path().join("store")));
}

#[test]
fn v7_and_the_whole_suite_in_postgresql() {
    let server = Postgres::start().unwrap();
    durable_suite(&in_postgres(&server.new_database().unwrap()));
}

#[test]
fn a_database_that_does_not_commit_durably_is_refused() {
    let server = Postgres::start().unwrap();
    let url = server.new_database().unwrap();
    let refusal = |url: &str| {
        in_postgres(url)
            .open(Access::OrCreate)
            .err()
            .unwrap()
            .to_string()
    };
    assert!(
        refusal(&format!("{url}?options=-c%20synchronous_commit%3Doff"))
            .contains("synchronous_commit is off")
    );

    let store = in_postgres(&url).open(Access::Existing).unwrap();
    let mut client = ::postgres::Client::connect(&url, ::postgres::NoTls).unwrap();
    client
        .batch_execute("ALTER TABLE paxpay_records SET UNLOGGED")
        .unwrap();
    assert!(
        store
            .update(&mut |_| Ok(Changes::new()))
            .unwrap_err()
            .0
            .contains("unlogged")
    );
    client
        .batch_execute("ALTER SYSTEM SET fsync = off")
        .and_then(|()| client.batch_execute("SELECT pg_reload_conf(), pg_sleep(1)"))
        .unwrap();
    assert!(refusal(&url).contains("fsync is off"));
    assert!(refusal(&format!("{url}?sslmode=require")).contains("postgres_ca"));
}
