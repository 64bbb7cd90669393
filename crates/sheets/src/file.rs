//! [`Sheet`], which opens a file and passes it to the reader for its kind.

use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use paxpay_client::{Network, Result, decode_text, invalid, quoted, read_bytes, require};
use paxpay_common::{Admission, Payment};
use paxpay_protocol::Address;
use zeroize::Zeroizing;

use crate::cell::Cell;
use crate::columns::{Columns, Role};
use crate::remarks::{Purpose, Remarks};
use crate::table::{Row, Rows, Table};
use crate::workbook::{HiddenRows, Tab, choose_tab, read_workbook};
use crate::{addresses, admissions, payments};

enum Contents {
    Text(Zeroizing<Vec<u8>>),
    Workbook(Vec<Tab>),
}

/// A file with a table in it: CSV or other separated text, an `.xlsx` or `.ods` workbook or, for a
/// list of addresses, JSON. Reading it changes nothing, and an error names every bad line.
pub struct Sheet {
    contents: Contents,
    columns: Columns,
    tab: Option<String>,
    encoding: &'static Encoding,
    hidden_rows: Option<HiddenRows>,
}

impl Sheet {
    /// Reads a file of up to 256 MiB. A workbook may unpack to 64 MiB.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::decode(read_bytes(path)?, &path.display().to_string())
    }

    /// Like [`Sheet::open`], for a file that is in memory.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Self::decode(Zeroizing::new(bytes), "the file")
    }

    fn decode(bytes: Zeroizing<Vec<u8>>, name: &str) -> Result<Self> {
        let contents = match bytes[..] {
            [b'P', b'K', 3, 4, ..] => {
                Contents::Workbook(read_workbook(&bytes).map_err(|error| error.at(name))?)
            }
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                return Err(invalid(format!(
                    "{name} is an old .xls workbook, or one with a password; save it as .xlsx \
                     without one, or as CSV"
                )));
            }
            _ => Contents::Text(bytes),
        };
        Ok(Self {
            contents,
            columns: Columns::default(),
            tab: None,
            encoding: UTF_8,
            hidden_rows: None,
        })
    }

    /// Says which column is which, as in `address=To,amount=Net pay,memo=4`: by its heading, or by its
    /// number from 1. The roles are `address`, `amount`, `memo`, `key`, and `ignore` for a column
    /// whose remarks do not apply. A plain list such as `key,address,amount` gives the columns' order.
    pub fn columns(self, columns: &str) -> Result<Self> {
        let columns = columns.parse()?;
        Ok(Self { columns, ..self })
    }

    /// Chooses a workbook's sheet by its name. This is needed if several sheets hold addresses.
    #[must_use]
    pub fn tab(self, name: impl Into<String>) -> Self {
        let tab = Some(name.into());
        Self { tab, ..self }
    }

    /// Names the encoding of a text that is not UTF-8 and has no byte-order mark, such as `windows-1250` or `gbk`.
    pub fn encoding(self, name: &str) -> Result<Self> {
        let unknown = || {
            invalid(format!(
                "{} is no encoding; write one such as windows-1252",
                quoted(name)
            ))
        };
        let encoding = Encoding::for_label_no_replacement(name.as_bytes()).ok_or_else(unknown)?;
        Ok(Self { encoding, ..self })
    }

    /// Says what becomes of the rows that a workbook hides or filters out. Without this choice, a
    /// sheet that hides a row with an address is refused.
    #[must_use]
    pub fn hidden_rows(self, choice: HiddenRows) -> Self {
        let hidden_rows = Some(choice);
        Self {
            hidden_rows,
            ..self
        }
    }

    fn read<T>(
        &self,
        of_text: impl FnOnce(&str) -> Result<Rows<T>>,
        of_table: impl FnOnce(&Table) -> Result<Rows<T>>,
    ) -> Result<Rows<T>> {
        match &self.contents {
            Contents::Text(bytes) => {
                require(
                    self.tab.is_none(),
                    "the file is no workbook, so it has no sheets",
                )?;
                let advice = "Save the file as \"CSV UTF-8\", or name its encoding (--encoding windows-1252, utf-16, …)";
                of_text(&decode_text(bytes, self.encoding).map_err(|error| error.so(advice))?)
            }
            Contents::Workbook(tabs) => {
                choose_tab(tabs, self.tab.as_deref())?.read(self.hidden_rows, of_table)
            }
        }
    }

    /// Reads the sheet's rows as payments, of which there may be up to 10,000.
    ///
    /// ```
    /// use paxpay_sdk::Sheet;
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let (network, bob) = (net.network(), net.wallet().await?.address());
    /// let csv = format!("address,amount,memo\n{bob},12.50,lunch\n");
    /// let rows = Sheet::from_bytes(csv.into_bytes())?.payments(network)?;
    /// assert_eq!(rows.items.len(), 1);
    /// assert_eq!(rows.items[0].to, bob);
    /// assert_eq!(rows.items[0].amount.to_string(), "12.50");
    /// assert_eq!(rows.items[0].memo, "lunch");
    ///
    /// // A doubtful row is refused, and not read as 12.
    /// let csv = format!("address,amount\n{bob},12,50\n");
    /// assert!(Sheet::from_bytes(csv.into_bytes())?.payments(network).is_err());
    /// # Ok(()) }
    /// ```
    pub fn payments(&self, network: &Network) -> Result<Rows<Payment>> {
        self.columns.expect_among(Role::PARTS)?;
        self.read(
            |text| payments::of_text(text, &self.columns, network),
            |table| payments::of_table(table, &self.columns, network),
        )
    }

    /// Reads the file as a list of addresses. A file without any address is refused.
    pub fn addresses(&self, network: &Network) -> Result<Rows<Address>> {
        self.columns.expect_among(Role::PARTS)?;
        self.read(
            |text| addresses::of_text(text, &self.columns, network),
            |table| addresses::of_table(table, &self.columns, network),
        )
    }

    /// Reads the sheet's rows as people to admit, of whom there may be up to 10,000. The columns
    /// are `address`, `identity`, and optionally `tier` and `opening-total`.
    pub fn admissions(&self, network: &Network) -> Result<Rows<Admission>> {
        self.columns.expect_among(Role::OF_ADMISSION)?;
        self.read(
            |text| admissions::of_text(text, &self.columns, network),
            |table| admissions::of_table(table, &self.columns, network),
        )
    }

    /// Checks the remaining cells of a payment that a program has read from a sheet by itself, such
    /// as a status or a currency. Each pair is a heading and its cell. The result names the columns
    /// that are ignored.
    pub fn check_cells(cells: Vec<(String, String)>, network: &Network) -> Result<Vec<String>> {
        let row_of = |texts: Vec<String>| Row::new(0, texts.into_iter().map(Cell::text).collect());
        let (headings, texts) = cells.into_iter().unzip();
        let (header, row) = (row_of(headings), row_of(texts));
        let remarks = Remarks::new(Some(&header), &[], &[], Purpose::Payout);
        remarks.check(&row, network)?;
        Ok(remarks.ignored(row.filled().map(|(column, _)| column)))
    }
}
