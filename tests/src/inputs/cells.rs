//! What a workbook holds behind what it shows.
//!
//! In the sheets here, ` / ` ends a row, `|` ends a cell, and a row that begins with `!` is hidden. A number may
//! have `~` and its format, or for an `.ods` file the text that it is shown as. `=` begins a formula's stored value.

use std::io::{Cursor, Write};

use paxpay_sdk::{ErrorKind, Sheet};
use rand::{Rng, SeedableRng};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::*;

const FORMATS: [&str; 5] = ["General", "0.00", "#,##0", "0.0", "0.000"];

fn zipped(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in parts {
        writer
            .start_file(name, SimpleFileOptions::default())
            .unwrap();
        writer.write_all(text.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn xlsx_cell(cell: &str) -> String {
    let (value, format) = cell.split_once('~').unwrap_or((cell, FORMATS[0]));
    let style = FORMATS.iter().position(|known| *known == format).unwrap();
    match value.strip_prefix('=') {
        Some(stored) => format!("<c s=\"{style}\"><f>A1</f><v>{stored}</v></c>"),
        None if value.parse::<f64>().is_ok() => format!("<c s=\"{style}\"><v>{value}</v></c>"),
        None => format!("<c t=\"inlineStr\"><is><t>{value}</t></is></c>"),
    }
}

fn ods_cell(cell: &str) -> String {
    let (value, shown) = cell.split_once('~').unwrap_or((cell, cell));
    let kind = match value.parse::<f64>() {
        _ if value == "=" => return "<table:table-cell table:formula=\"of:=[.A1]\"/>".into(),
        Ok(_) => format!("\"float\" office:value=\"{value}\""),
        Err(_) => "\"string\"".into(),
    };
    format!(
        "<table:table-cell office:value-type={kind}><text:p>{shown}</text:p></table:table-cell>"
    )
}

/// An `.xlsx` file whose writer, like those that work no formula out, asks for a calculation.
fn xlsx_of(rows: &str) -> Vec<u8> {
    let formats = (164..)
        .zip(FORMATS)
        .map(|(id, code)| format!("<numFmt numFmtId=\"{id}\" formatCode=\"{code}\"/>"));
    let styles = (164..)
        .zip(FORMATS)
        .map(|(id, _)| format!("<xf numFmtId=\"{id}\"/>"));
    let (formats, styles) = (String::from_iter(formats), String::from_iter(styles));
    let link = |kind, target| {
        let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
        format!(
            "<Relationships><Relationship Id=\"one\" Type=\"{kinds}/{kind}\" Target=\"{target}\"/></Relationships>"
        )
    };
    zipped(&[
        ("_rels/.rels", &link("officeDocument", "xl/workbook.xml")),
        (
            "xl/_rels/workbook.xml.rels",
            &link("worksheet", "worksheets/sheet1.xml"),
        ),
        (
            "xl/workbook.xml",
            "<workbook><sheets><sheet name=\"pay\" r:id=\"one\"/></sheets><calcPr fullCalcOnLoad=\"1\"/></workbook>",
        ),
        (
            "xl/styles.xml",
            &format!(
                "<styleSheet><numFmts>{formats}</numFmts><cellXfs>{styles}</cellXfs></styleSheet>"
            ),
        ),
        (
            "xl/worksheets/sheet1.xml",
            &format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        ),
    ])
}

impl Office {
    fn rows(&self, sheet: &str, [tag, hidden]: [&str; 2], cell: fn(&str) -> String) -> String {
        let row_of = |row: &str| {
            let hidden = if row.starts_with('!') { hidden } else { "" };
            format!(
                "<{tag} {hidden}>{}</{tag}>",
                String::from_iter(row.trim_start_matches('!').split('|').map(cell))
            )
        };
        self.fill(sheet).split(" / ").map(row_of).collect()
    }

    pub(super) fn xlsx(&self, sheet: &str) -> Vec<u8> {
        xlsx_of(&self.rows(sheet, ["row", "hidden=\"1\""], xlsx_cell))
    }

    fn ods(&self, sheet: &str) -> Vec<u8> {
        let rows = self.rows(
            sheet,
            ["table:table-row", "table:visibility=\"filter\""],
            ods_cell,
        );
        let content = format!(
            "<office:document-content><table:table table:name=\"pay\">{rows}</table:table></office:document-content>"
        );
        zipped(&[
            ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
            ("META-INF/manifest.xml", "<manifest:manifest/>"),
            ("content.xml", &content),
        ])
    }

    /// Each case is a payout, perhaps with flags after ` --`, and its outcome.
    async fn check_books(&self, make: fn(&Self, &str) -> Vec<u8>, cases: &[(&str, &str)]) {
        let mut wrong = Vec::new();
        for (input, expected) in cases {
            let (sheet, flags) = input.split_at(input.find(" --").unwrap_or(input.len()));
            self.save(make(self, &format!("address|amount|memo / {sheet}")));
            expect(
                input,
                self.dry_run(&format!("{PAY}{flags}")).await,
                expected,
                &mut wrong,
            );
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}

#[tokio::test]
async fn f27_and_f31_hidden_rows_and_formulas_without_a_value_are_refused() {
    let cases = [
        ("!{A}|100 / {B}|120 / !{A}|100", "!filters out rows 2, 4"),
        (
            "!{A}|100 / {B}|120 --hidden-rows skip",
            "B 120.00 [the hidden row 2]",
        ),
        (
            "!{A}|100 / {B}|120 --hidden-rows include",
            "A 100.00; B 120.00",
        ),
        ("{A}|1|=", "!line 2: a formula has no stored value"),
        ("{A}|=|rent", "!line 2: a formula has no stored value"),
        ("{A}|1 / =|=|=", "!a formula has no stored value"),
        ("{A}|1 / {B}|2 / Total|=", "A 1.00; B 2.00"),
    ];
    let office = Office::open().await;
    office.check_books(Office::xlsx, &cases).await;
    office.check_books(Office::ods, &cases).await;
    let stored = [
        ("{A}|1|=0", "!no stored value"),
        ("{A}|=2.5|=17", "A 2.50 17"),
    ];
    office.check_books(Office::xlsx, &stored).await;

    office.save(office.xlsx("name|address / Jan|= / Joe|{B}"));
    assert!(
        office
            .import("--dry-run")
            .await
            .unwrap_err()
            .contains("no stored value")
    );
    office.save(office.xlsx("address / !{A} / {B}"));
    assert!(
        office
            .import("--dry-run")
            .await
            .unwrap_err()
            .contains("--hidden-rows")
    );
}

#[tokio::test]
async fn f28_and_f29_an_amount_is_rounded_only_where_its_cell_shows_the_asset_s_decimals() {
    let office = Office::open().await;
    let by_format = [
        ("{A}|4.82~#,##0", "!shows 5, and holds 4.82"),
        ("{A}|1249.5~#,##0", "!holds 1249.5"),
        ("{A}|10.49~0.0", "!holds 10.49"),
        ("{A}|1.0049~0.000", "!holds 1.0049"),
        ("{A}|1.005", "!more than the asset's 2 decimals"),
        ("{A}|1250~#,##0 / {B}|4.8~0.0", "A 1250.00; B 4.80"),
        (
            "{A}|8.075~0.00 / {B}|143.32499999999999~0.00 / {A}|1.005~0.00",
            "A 8.08; B 143.33; A 1.01",
        ),
        ("{A}|8.07499999999999~0.00", "A 8.07"),
    ];
    office.check_books(Office::xlsx, &by_format).await;
    let as_shown = [
        ("{A}|4.82~5", "!holds 4.82"),
        ("{A}|8.075~8.08 / {B}|436.175~436.17", "A 8.08; B 436.18"),
        ("{A}|8075~8.08", "!holds 8075"),
    ];
    office.check_books(Office::ods, &as_shown).await;
}

#[tokio::test]
async fn f29_ten_thousand_wages_are_their_exact_products_rounded() {
    let office = Office::open().await;
    let rng = &mut rand::rngs::StdRng::seed_from_u64(29);
    let mut wage = || {
        let (rate, quarters) = (rng.gen_range(500..20_000u32), rng.gen_range(1..800u32));
        let product = (f64::from(rate) / 100.0) * (f64::from(quarters) / 4.0);
        (format!("{{A}}|={product}~0.00"), (rate * quarters + 2) / 4)
    };
    let (rows, cents): (Vec<_>, Vec<_>) = (0..10_000).map(|_| wage()).unzip();
    office.save(office.xlsx(&rows.join(" / ")));
    let plan = office
        .run(&format!("{ISSUER} mint --csv sheet --dry-run"), &[])
        .await
        .unwrap();
    let read = plan["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["amount"].as_str().unwrap());
    assert!(
        read.eq(cents
            .iter()
            .map(|cents| format!("{}.{:02}", cents / 100, cents % 100)))
    );
}

#[tokio::test]
async fn f30_a_number_of_over_15_digits_is_no_identity_and_no_memo() {
    let office = Office::open().await;
    let attest = format!("{REGULATOR} attest --csv sheet --dry-run");
    for make in [Office::xlsx, Office::ods] {
        office.save(make(&office, "address|identity / {A}|110101199003071234"));
        assert!(
            office
                .run(&attest, &[])
                .await
                .unwrap_err()
                .contains("format its column as text")
        );
        office.save(make(&office, "address|identity / {A}|110101199003071"));
        assert_eq!(
            office.run(&attest, &[]).await.unwrap()["accounts"][0]["identity"],
            "110101199003071"
        );
        office
            .check_books(make, &[("{A}|1|1234567890123456", "!over 15 digits")])
            .await;
    }
}

#[test]
fn f38_a_workbook_with_a_far_cell_in_each_row_is_refused_by_its_cells() {
    let row = |line| format!("<row r=\"{line}\"><c r=\"AMJ{line}\"><v>1</v></c></row>");
    let book = xlsx_of(&String::from_iter((1..3000).map(row)));
    assert!(failure(Sheet::from_bytes(book), ErrorKind::InvalidInput).contains("2,000,000 cells"));
}
