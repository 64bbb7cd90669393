//! Workbooks, and the encodings in which files are saved.

use std::io::{Cursor, Write};

use paxpay_sdk::{ErrorKind, Network, Rows, Sheet, read_text};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::*;

/// LibreOffice saved the workbooks in this folder. Their addresses are those of version 1's network.
fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!(
        "{}/fixtures/sheets/{name}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

/// A sample in which each text has been replaced by another.
fn edited(name: &str, replacements: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = ZipArchive::new(Cursor::new(sample(name))).unwrap();
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..archive.len() {
        let part = archive.by_index(index).unwrap();
        let name = part.name().unwrap().into_owned();
        if let Ok(text) = std::io::read_to_string(part) {
            let replace = |text: String, (old, new): &(&str, &str)| text.replace(old, new);
            writer
                .start_file(name, SimpleFileOptions::default())
                .unwrap();
            writer
                .write_all(replacements.iter().fold(text, replace).as_bytes())
                .unwrap();
        }
    }
    writer.finish().unwrap().into_inner()
}

async fn samples_network() -> Network {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/v1/net/network.toml");
    Network::open(file).await.unwrap()
}

fn samples_addresses() -> [String; 2] {
    let list = String::from_utf8(sample("addresses.txt")).unwrap();
    std::array::from_fn(|line| list.lines().nth(line).unwrap().into())
}

#[tokio::test]
async fn f18_a_workbook_is_read_as_its_cells_show() {
    let (office, [a, b]) = (Office::open().await, samples_addresses());
    let (own_a, own_b) = (office.a.to_string(), office.b.to_string());
    let rows =
        "A 1250.50 Miete, März; B 3.33 00017; A 0.30 2031-04-17; B 1250.00 [column \"Name\"]";
    for kind in ["xlsx", "ods"] {
        let book = edited(&format!("book.{kind}"), &[(&a, &own_a), (&b, &own_b)]);
        std::fs::write(office.live.shell.path("sheet"), book).unwrap();
        let pay = "wallet --dir alice pay --csv sheet";
        for command in [pay, &format!("{ISSUER} mint --csv sheet")] {
            assert_eq!(
                office
                    .dry_run(&format!("{command} --sheet payout"))
                    .await
                    .unwrap(),
                rows
            );
        }
        assert!(
            office
                .dry_run(pay)
                .await
                .unwrap_err()
                .contains("choose one")
        );
        let message = office
            .dry_run(&format!("{pay} --sheet mistakes"))
            .await
            .unwrap_err();
        let lines: Vec<_> = message.lines().map(|line| &line[..6]).collect();
        assert_eq!(
            lines,
            ["line 2", "line 3", "line 4", "line 5", "line 6"],
            "{message}"
        );
        let list = office.import("--dry-run --sheet list").await;
        assert_eq!(list.unwrap(), "A B [column \"name\"] [column \"until\"]");
    }
}

#[tokio::test]
async fn a_workbook_that_unpacks_to_too_much_or_is_damaged_is_refused() {
    let (padding, long_text) = (" ".repeat(65 << 20), "x".repeat(30_000));
    let row = "<table:table-row ";
    let repeated = |count| format!("{row}table:number-rows-repeated=\"{count}\" ");
    for (book, cause) in [
        (
            edited("book.xlsx", &[("</sst>", &format!("{padding}</sst>"))]),
            "64 MiB",
        ),
        (edited("book.ods", &[(row, &repeated(1_000_000))]), "64 MiB"),
        (
            edited("book.ods", &[(row, &repeated(3000)), ("Ann", &long_text)]),
            "64 MiB",
        ),
        (sample("book.xlsx")[..2000].into(), "cannot be read"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".into(), ".xls"),
    ] {
        let message = failure(Sheet::from_bytes(book), ErrorKind::InvalidInput);
        assert!(message.contains(cause), "{message}");
    }
    let book = Sheet::from_bytes(sample("book.ods")).unwrap().tab("list");
    let Rows { items, .. } = book.addresses(&samples_network().await).unwrap();
    assert!(
        items
            .iter()
            .map(ToString::to_string)
            .eq(samples_addresses())
    );
}

/// The first release read these as Windows-1252, and a row's key holds its memo.
const WESTERN_MEMOS: &str = "März|für Brot|Größe|Ä|café|été|crème brûlée|à|août|Noël|façade|œuvre|\
    año|Núñez|¿qué?|São João|ação|perché|città|così|lunedì|più|Åsa|Søren|blåbær|Þór|Guðrún|€|5 €|£5|¥|\
    ©|§ 17|20°|½|m²|µ|“rent”|Ann’s|May – June|…|«loyer»|n° 5|1º|Škoda|Zoë|ÉTÉ|ÖÄÜ|äöü|ÅÄÖ|æøå|éèê|\
    Jyväskylä|pääsiäinen|Übertrag März für Müller|•|™|ÿ|×|è|ì|ò|ù|ñ|õ|ê|ø|å|æ|ý|ð|þ|¡Sí!|naïve";

#[test]
fn a_western_file_reads_as_it_always_has_and_other_code_pages_are_recognised() {
    let (folder, [address, _]) = (tempfile::tempdir().unwrap(), samples_addresses());
    let western = WESTERN_MEMOS
        .split('|')
        .map(|memo| (memo, encoding_rs::WINDOWS_1252));
    let others = [
        (
            "Зарплата за март, оплата аренды офиса",
            encoding_rs::WINDOWS_1251,
        ),
        (
            "Μισθός Μαρτίου και ενοίκιο γραφείου",
            encoding_rs::WINDOWS_1253,
        ),
        ("三月分の給料と事務所の家賃です", encoding_rs::SHIFT_JIS),
    ];
    let mut misread = Vec::new();
    for (memo, encoding) in western.chain(others) {
        for rows in [1, 50] {
            let text = format!(
                "address;amount;memo\n{}",
                format!("{address};1;{memo}\r\n").repeat(rows)
            );
            let path = folder.path().join("sheet");
            std::fs::write(&path, encoding.encode(&text).0).unwrap();
            misread.extend((*read_text(path).unwrap() != text).then_some((memo, rows)));
        }
    }
    assert_eq!(misread, []);
}
