//! What the library that reads an `.xlsx` workbook leaves out: which rows are hidden, and which formulas have
//! never been worked out.

use std::collections::HashMap;
use std::io::{BufReader, Cursor};

use paxpay_client::Result;
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use crate::opendocument::unreadable;

pub(super) type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// What is known of a cell besides its value.
#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    pub(super) is_hidden: bool,
    pub(super) is_uncomputed: bool,
}

fn walk(archive: &mut Archive, part: &str, mut visit: impl FnMut(&Event)) -> Result<()> {
    let mut reader =
        quick_xml::Reader::from_reader(BufReader::new(archive.by_name(part).map_err(unreadable)?));
    reader.config_mut().expand_empty_elements = true;
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer).map_err(unreadable)? {
            Event::Eof => return Ok(()),
            event => visit(&event),
        }
    }
}

fn start_of<'a>(event: &'a Event, name: &str) -> Option<&'a BytesStart<'a>> {
    match event {
        Event::Start(element) if element.local_name().as_ref() == name => Some(element),
        _ => None,
    }
}

fn attribute(element: &BytesStart, name: &str) -> String {
    let found = element
        .attributes()
        .flatten()
        .find(|found| found.key.local_name().as_ref() == name);
    found
        .map(|found| found.value.to_string())
        .unwrap_or_default()
}

fn is_set(element: &BytesStart, name: &str) -> bool {
    ["1", "true"].contains(&&*attribute(element, name))
}

/// What the workbook's own XML files say about its sheets.
pub(super) struct Parts {
    /// The path of each sheet's file within the archive, in the order of the sheets.
    sheets: Vec<String>,
    /// Whether the program that wrote the workbook has left the formulas to whoever opens it, and
    /// may have stored 0 for each.
    awaits_calculation: bool,
}

impl Parts {
    pub(super) fn of(archive: &mut Archive) -> Result<Self> {
        let (mut targets, mut sheets, mut awaits_calculation) = (HashMap::new(), Vec::new(), false);
        walk(archive, "xl/_rels/workbook.xml.rels", |event| {
            let link = start_of(event, "Relationship");
            targets.extend(link.map(|link| (attribute(link, "Id"), attribute(link, "Target"))));
        })?;
        walk(archive, "xl/workbook.xml", |event| {
            awaits_calculation |=
                start_of(event, "calcPr").is_some_and(|terms| is_set(terms, "fullCalcOnLoad"));
            if let Some(sheet) = start_of(event, "sheet") {
                let target = targets.remove(&attribute(sheet, "id")).unwrap_or_default();
                sheets.push(format!(
                    "xl/{}",
                    target.trim_start_matches('/').trim_start_matches("xl/")
                ));
            }
        })?;
        Ok(Self {
            sheets,
            awaits_calculation,
        })
    }

    /// The marks of each cell of a sheet, in the order in which the file has the cells.
    pub(super) fn marks(&self, archive: &mut Archive, sheet: usize) -> Result<Vec<Marks>> {
        let (mut marks, mut is_hidden, mut has_value) = (Vec::new(), false, false);
        let (mut is_text, mut is_formula, mut is_in_value, mut value) =
            (false, false, false, String::new());
        walk(
            archive,
            self.sheets.get(sheet).map_or("", String::as_str),
            |event| match event {
                Event::Start(element) => match element.local_name().as_ref() {
                    "row" => {
                        is_hidden =
                            is_set(element, "hidden") || attribute(element, "ht").parse() == Ok(0.0)
                    }
                    "c" => {
                        (is_text, is_formula, value) = (
                            ["str", "inlineStr"].contains(&&*attribute(element, "t")),
                            false,
                            String::new(),
                        )
                    }
                    "f" => is_formula = true,
                    "v" | "t" => (is_in_value, has_value) = (true, true),
                    _ => {}
                },
                Event::Text(text) if is_in_value => value.push_str(text.xml10_content().trim()),
                Event::End(element) if element.local_name().as_ref() == "c" => {
                    let is_missing =
                        !std::mem::take(&mut has_value) || value.is_empty() && !is_text;
                    let is_stand_in = self.awaits_calculation && ["", "0"].contains(&&*value);
                    marks.push(Marks {
                        is_hidden,
                        is_uncomputed: is_formula && (is_missing || is_stand_in),
                    });
                }
                Event::End(_) => is_in_value = false,
                _ => {}
            },
        )?;
        Ok(marks)
    }
}
