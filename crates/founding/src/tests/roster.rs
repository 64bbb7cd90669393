use std::fs;

use super::*;
use paxpay_client::ErrorKind;

#[test]
fn a_party_acts_only_under_the_roster_whose_fingerprint_it_accepted() {
    let table = Table::new();
    let (root, fingerprint) = (table.folder.path(), table.exchange.roster.fingerprint());
    let other = draft(root.join("other"), cards(root)).unwrap();
    assert_fails(
        Founder::accept(&root.join("ash"), other.clone(), &fingerprint),
        "this roster",
        "another fingerprint",
    );
    assert_fails(
        Founder::open(&root.join("ash"), other.clone()),
        "the exchange holds",
        &format!("ash has accepted {fingerprint}"),
    );
    let spoken = fingerprint.to_uppercase().replace('-', " ");
    assert!(Founder::accept(&root.join("ash"), table.exchange.clone(), &spoken).is_ok());

    let mut swapped = cards(root);
    swapped[0].note_key = card(root, "impostor", Role::Validator).note_key;
    let swapped = draft(root.join("swapped"), swapped).unwrap();
    assert_fails(
        Founder::accept(
            &root.join("ash"),
            swapped.clone(),
            &swapped.roster.fingerprint(),
        ),
        "the roster lacks",
        "ash",
    );
}

#[test]
fn a_rerun_changes_no_key_and_no_roster() {
    let table = Table::new();
    let (root, folder) = (table.folder.path(), &table.exchange.folder);
    assert_eq!(
        draft(folder.clone(), cards(root)).unwrap().roster,
        table.exchange.roster
    );
    assert_fails(
        draft(folder.clone(), cards(root)[1..].into()),
        "",
        "holds another roster",
    );
    assert_fails(
        Card::generate(&root.join("ash"), "ash", Role::Issuer, None, false),
        "",
        "made with other details",
    );
    assert_eq!(cards(root), table.exchange.roster.parties());
}

#[test]
fn bad_cards_and_rosters_are_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let (root, good) = (folder.path(), cards(folder.path()));
    let with = |change: fn(&mut Vec<Card>)| {
        let mut cards = good.clone();
        change(&mut cards);
        draft(root.join("exchange"), cards)
    };
    assert_fails(
        with(|cards| cards[1].name = "../ash".into()),
        "the card of \"../ash\"",
        "small letters",
    );
    assert_fails(
        with(|cards| cards[1].signing_key = cards[0].signing_key),
        "birch",
        "shares its name, a key",
    );
    assert_fails(
        with(|cards| cards[2].note_key.0 = [0; 32]),
        "the card of \"cedar\"",
        "note key",
    );
    assert_fails(
        with(|cards| cards[2].tls_pin = None),
        "the card of \"cedar\"",
        "TLS pin",
    );
    assert_fails(
        with(|cards| cards.truncate(4)),
        "a roster needs",
        "one issuer",
    );
    assert_fails(
        with(|cards| drop(cards.drain(..4))),
        "invalid network",
        "1 to 100 validators",
    );
    let text = fs::read_to_string(root.join("ash/ash.card")).unwrap();
    assert_eq!(
        Card::from_text(&text.replace("format = 1", "format = 3"))
            .unwrap_err()
            .kind(),
        ErrorKind::NewerFormat
    );
}

#[test]
fn files_saved_with_a_byte_order_mark_and_crlf_read_the_same() {
    let table = Table::after(3);
    let folder = &table.exchange.folder;
    let transcript = table.exchange.verify_key_generation().unwrap();
    for path in fs::read_dir(folder.join("dkg"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([folder.join("roster.toml")])
    {
        fs::write(
            &path,
            format!(
                "\u{feff}{}",
                fs::read_to_string(&path).unwrap().replace('\n', "\r\n")
            ),
        )
        .unwrap();
    }
    assert_eq!(
        Exchange::open(folder, Settings::default())
            .unwrap()
            .verify_key_generation()
            .unwrap(),
        transcript
    );
}
