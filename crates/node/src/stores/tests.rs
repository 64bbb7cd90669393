//! One suite for every store.

use paxpay_testkit::Postgres;
use paxpay_validator::{Changes, MemoryStore, Reader, StoreError, Table};

use super::*;

fn increment(store: &dyn Store) {
    let mut decide = |reader: &dyn Reader| {
        let count = reader.get(Table::Meta, b"count")?.map_or(0, |bytes| bytes[0]);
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
    assert!(store.for_each(&mut |_, _| Err(StoreError("no".into()))).is_err());
    assert_eq!(count_in(store), 81);
    let keys = [
        (Table::Locks, vec![81]),
        (Table::Requests, vec![81]),
        (Table::Locks, vec![80]),
        (Table::Locks, vec![81]),
    ];
    assert_eq!(store.get_many(&keys).unwrap(), [Some(vec![]), None, None, Some(vec![])]);
}

fn durable_suite(location: &Location) {
    assert!(location.open(Access::Existing).err().unwrap().to_string().contains("missing"));
    let store = location.open(Access::OrCreate).unwrap();
    suite(&*store);
    assert_eq!(count_in(&*location.open(Access::Snapshot).unwrap()), 81);
    drop(store);
    assert_eq!(count_in(&*location.open(Access::Existing).unwrap()), 81);
}

#[test]
fn in_memory() {
    suite(&MemoryStore::default());
}

#[test]
fn on_rocksdb() {
    let folder = tempfile::tempdir().unwrap();
    durable_suite(&Location::Rocks(folder.path().join("store")));
}

#[test]
fn in_postgresql() {
    let server = Postgres::start().unwrap();
    durable_suite(&Location::Postgres { url: server.new_database().unwrap(), authority: None });
}

#[test]
fn a_database_that_does_not_commit_durably_is_refused() {
    let server = Postgres::start().unwrap();
    let url = server.new_database().unwrap();
    let refusal = |url: &str| {
        Location::Postgres { url: url.into(), authority: None }
            .open(Access::OrCreate)
            .err()
            .unwrap()
            .to_string()
    };
    assert!(
        refusal(&format!("{url}?options=-c%20synchronous_commit%3Doff"))
            .contains("synchronous_commit is off")
    );

    let store = Location::Postgres { url: url.clone(), authority: None }.open(Access::Existing).unwrap();
    let mut client = ::postgres::Client::connect(&url, ::postgres::NoTls).unwrap();
    client.batch_execute("ALTER TABLE paxpay_records SET UNLOGGED").unwrap();
    assert!(store.update(&mut |_| Ok(Changes::new())).unwrap_err().0.contains("unlogged"));
    client
        .batch_execute("ALTER SYSTEM SET fsync = off")
        .and_then(|()| client.batch_execute("SELECT pg_reload_conf(), pg_sleep(1)"))
        .unwrap();
    assert!(refusal(&url).contains("fsync is off"));
    assert!(refusal(&format!("{url}?sslmode=require")).contains("postgres_ca"));
}
