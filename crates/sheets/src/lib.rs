//! Files that people bring: payout sheets, lists of addresses, and people to admit.
//!
//! | part | job |
//! | --- | --- |
//! | `table`, `cell` | rows of cells, whatever file they came from |
//! | `separated`, `workbook` | make a table of text, or of a workbook |
//! | `office_xml`, `opendocument` | what the library for workbooks leaves out |
//! | `columns` | the columns as the user has named them |
//! | `headings` | what a heading means |
//! | `remarks` | columns that change what a row means, such as a currency or a status |
//! | `layout`, `payments` | find the columns of a payout, and read its rows |
//! | `addresses`, `json` | read a list |
//! | `admissions` | reads people to admit |

mod addresses;
mod admissions;
mod cell;
mod columns;
mod file;
mod headings;
mod json;
mod layout;
mod office_xml;
mod opendocument;
mod payments;
mod remarks;
mod separated;
mod table;
mod workbook;

pub use file::Sheet;
pub use table::Rows;
pub use workbook::HiddenRows;
