//! Workbooks, and the encodings in which files are saved.

use std::io::{Cursor, Write};

use paxpay_sdk::{ErrorKind, Network, Rows, Sheet};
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
        (
            edited("book.ods", &[(row, &repeated(1_000_000))]),
            "2,000,000 cells",
        ),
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

#[tokio::test]
async fn f25_text_that_is_not_utf_8_is_refused_by_line_until_its_encoding_is_named() {
    let office = Office::open().await;
    let sheet = |memo| office.fill(&format!("address;amount;memo\r\n{{A}};10,00;{memo}\r\n"));
    for (memo, encoding) in [
        ("Opłata za usługę", encoding_rs::WINDOWS_1250),
        ("März", encoding_rs::WINDOWS_1252),
        ("Maaş ödemesi", encoding_rs::WINDOWS_1254),
        ("Nuoma už kovą", encoding_rs::WINDOWS_1257),
        ("工资", encoding_rs::GBK),
    ] {
        office.save(encoding.encode(&sheet(memo)).0);
        let message = office.dry_run(PAY).await.unwrap_err();
        assert!(
            ["line 2", "--encoding", "CSV UTF-8"]
                .iter()
                .all(|part| message.contains(part)),
            "{message}"
        );
        let read = office
            .dry_run(&format!("{PAY} --encoding {}", encoding.name()))
            .await;
        assert_eq!(read.unwrap(), format!("A 10.00 {memo}"));
    }

    let utf_16 = |text: String| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    office.save(utf_16(sheet("rent")));
    assert!(
        office
            .dry_run(PAY)
            .await
            .unwrap_err()
            .contains("--encoding")
    );
    assert_eq!(
        office
            .dry_run(&format!("{PAY} --encoding utf-16"))
            .await
            .unwrap(),
        "A 10.00 rent"
    );
    office.save(utf_16(format!("\u{feff}{}", sheet("März"))));
    assert_eq!(
        office
            .dry_run(&format!("{PAY} --encoding gbk"))
            .await
            .unwrap(),
        "A 10.00 März"
    );
    assert!(
        office
            .dry_run(&format!("{PAY} --encoding polish"))
            .await
            .unwrap_err()
            .contains("no encoding")
    );
}
