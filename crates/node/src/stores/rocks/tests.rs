//! Damage to each file of a store in turn.

use std::fs;

use super::*;

const LOCKS: u8 = 40;

fn lock(store: &dyn Store, number: u8) {
    let mut decide = |_: &dyn Reader| {
        let entry = ((Table::Log, vec![number]), Some(vec![number; 3000]));
        Ok(Changes::from([
            ((Table::Locks, vec![number]), Some(vec![number])),
            entry,
        ]))
    };
    store.update(&mut decide).unwrap();
}

fn open(path: &Path) -> Result<RocksStore, StoreError> {
    RocksStore::open(path, Access::OrCreate).map(Option::unwrap)
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for file in folder::files_in(from).unwrap() {
        fs::copy(&file, to.join(file.file_name().unwrap())).unwrap();
    }
}

fn newest(folder: &Path, extension: &str) -> PathBuf {
    let files = folder::files_in(folder).unwrap().into_iter();
    files
        .filter(|file| file.extension().is_some_and(|found| found == extension))
        .max()
        .unwrap()
}

/// The folders that a kill and a clean stop leave, with some locks in tables and the rest in the
/// log.
fn killed_and_stopped(home: &Path) -> [PathBuf; 2] {
    let (killed, stopped) = (home.join("killed"), home.join("stopped"));
    let store = open(&stopped).unwrap();
    for number in 0..LOCKS {
        lock(&store, number);
        if number == LOCKS / 2 {
            store.database.db.flush().unwrap();
        }
    }
    copy(&stopped, &killed);
    [killed, stopped]
}

/// What a file may become; `None` if it is deleted.
fn damaged_versions(bytes: &[u8]) -> Vec<Option<Vec<u8>>> {
    // The start and the end hold headers and footers. The last block of a log starts at a multiple
    // of 32 KiB.
    let (length, last_block) = (bytes.len(), bytes.len() & !0x7fff);
    let ends = [0, 5, 17, last_block + 4, last_block + 5].into_iter();
    let near_end = [1, 9, 30, 45, 3080].map(|back| length.saturating_sub(back));
    let places = ends
        .chain(near_end)
        .chain((1..8).map(|eighth| length * eighth / 8));
    let mut versions = vec![None];
    for place in places.filter(|place| *place < length) {
        let mut flipped = bytes.to_vec();
        flipped[place] ^= 0x40;
        versions.extend([Some(bytes[..place].to_vec()), Some(flipped)]);
    }
    versions
}

/// Whether the store refuses to open, or a read fails. It panics if a lock is reported as absent.
fn is_noticed(path: &Path) -> bool {
    let store = match RocksStore::open(path, Access::Existing) {
        Ok(store) => store.unwrap(),
        Err(error) => {
            assert!(error.0.contains("paxpay-validator recover"), "{error}");
            return true;
        }
    };
    let read = |number| {
        store
            .get(Table::Locks, &[number])
            .map(|lock| assert_eq!(lock, Some(vec![number])))
    };
    (0..LOCKS).map(read).filter(Result::is_err).count() > 0
}

#[test]
fn v8_no_damage_to_one_file_makes_a_store_forget_a_lock_and_recover_mends_each() {
    let (home, mut noticed) = (tempfile::tempdir().unwrap(), 0);
    for original in killed_and_stopped(home.path()) {
        let is_diary = |file: &PathBuf| file.ends_with("LOG");
        for file in folder::files_in(&original)
            .unwrap()
            .into_iter()
            .filter(|file| !is_diary(file))
        {
            for version in damaged_versions(&fs::read(&file).unwrap()) {
                let trial = home.path().join("trial");
                copy(&original, &trial);
                let target = trial.join(file.file_name().unwrap());
                println!(
                    "{} as {:?} bytes",
                    file.display(),
                    version.as_ref().map(Vec::len)
                );
                version
                    .map_or_else(
                        || fs::remove_file(&target),
                        |bytes| fs::write(&target, bytes),
                    )
                    .unwrap();
                if is_noticed(&trial) {
                    assert!(is_noticed(&trial), "a second start must not do better");
                    drop(RocksStore::mend(&trial, true).unwrap());
                    open(&trial).unwrap().for_each(&mut |_, _| Ok(())).unwrap();
                    noticed += 1;
                }
                fs::remove_dir_all(trial).unwrap();
            }
        }
    }
    assert!(noticed > 100, "{noticed}");
}

#[test]
fn v8_a_manifest_that_ends_anywhere_never_hides_a_table() {
    let home = tempfile::tempdir().unwrap();
    let [killed, _] = killed_and_stopped(home.path());
    let name = fs::read_to_string(killed.join("CURRENT")).unwrap();
    let manifest = fs::read(killed.join(name.trim())).unwrap();
    for length in (0..manifest.len()).step_by(23) {
        let trial = home.path().join(length.to_string());
        copy(&killed, &trial);
        fs::write(trial.join(name.trim()), &manifest[..length]).unwrap();
        assert!(is_noticed(&trial), "{length} of {} bytes", manifest.len());
    }
}

#[test]
fn v8_a_write_that_a_power_cut_tore_is_no_obstacle() {
    let home = tempfile::tempdir().unwrap();
    let [before, after] = killed_and_stopped(home.path());
    let store = open(&after).unwrap();
    let (log, counter) = (newest(&after, "log"), after.join(counter::FILE_NAME));
    let earlier_counter = fs::read(&counter).unwrap();
    lock(&store, LOCKS);
    let (written, later_counter) = (fs::read(&log).unwrap(), fs::read(&counter).unwrap());
    assert!(!is_noticed(&before));

    let half = written.len() / 2;
    let cut = written[..half].to_vec();
    let zeroed = [&written[..half], &vec![0; half]].concat();
    let scrambled = [&written[..half], &vec![0xa5; half]].concat();
    let torn_counter: Vec<_> = earlier_counter
        .iter()
        .zip(&later_counter)
        .map(|(old, new)| if old == new { *old } else { !new })
        .collect();
    let tears = [
        (cut, &earlier_counter),
        (zeroed, &earlier_counter),
        (scrambled, &earlier_counter),
        (written, &torn_counter),
    ];
    for (number, (torn_log, counter)) in tears.into_iter().enumerate() {
        let trial = home.path().join(number.to_string());
        copy(&after, &trial);
        fs::write(trial.join(log.file_name().unwrap()), torn_log).unwrap();
        fs::write(trial.join(counter::FILE_NAME), counter).unwrap();
        assert!(!is_noticed(&trial), "tear {number}");
    }
}

#[test]
fn a_snapshot_that_lacks_the_latest_writes_is_refused() {
    let home = tempfile::tempdir().unwrap();
    let [killed, _] = killed_and_stopped(home.path());
    let snapshot = || RocksStore::open(&killed, Access::Snapshot).map(drop);
    assert_eq!(snapshot(), Ok(()));
    // A reader sees this when a flush ends between its reading of the manifest and of the log.
    fs::remove_file(newest(&killed, "log")).unwrap();
    assert!(snapshot().unwrap_err().0.contains("last writes, 19 in all"));
}

#[test]
fn marks_go_round_and_a_stale_one_is_a_gap() {
    let home = tempfile::tempdir().unwrap();
    let db = DB::open_default(home.path()).unwrap();
    let write = |numbers: std::ops::RangeInclusive<u64>| {
        let mut batch = WriteBatch::default();
        numbers.for_each(|number| marks::add(&mut batch, number));
        db.write(batch).unwrap();
        marks::last(&db)
    };
    assert_eq!(write(1..=70_000), Ok(70_000));
    assert!(is_damage(&write(70_002..=70_010).unwrap_err()));
}

#[test]
fn v11_without_peers_lost_writes_are_not_called_recovered() {
    let home = tempfile::tempdir().unwrap();
    let [killed, stopped] = killed_and_stopped(home.path());
    fs::remove_file(newest(&killed, "log")).unwrap();
    assert!(
        RocksStore::mend(&killed, false)
            .err()
            .unwrap()
            .to_string()
            .contains("no peers")
    );
    assert!(is_noticed(&killed));

    fs::remove_file(stopped.join(counter::FILE_NAME)).unwrap();
    assert!(RocksStore::mend(&stopped, false).unwrap().1.is_none() && !is_noticed(&stopped));
}
