//! Turns a list in JSON into rows. The list is read item by item, so that a wrong file costs
//! little.

use std::ops::ControlFlow;

use paxpay_client::{Result, invalid};
use serde::de::{Deserializer, Error as _, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::cell::Cell;
use crate::remarks::says_lifted;
use crate::table::{Row, sole_address};

const MAX_ITEM_BYTES: usize = 64 << 10;
/// A longer key is cut to this length.
const MAX_KEY_BYTES: usize = 256;

/// A callback for each item. It gets the item's keys as a header if the item is an object, and the
/// item's values as a row.
pub(super) type Taker<'a> = &'a mut dyn FnMut(Option<&Row>, &Row) -> ControlFlow<()>;

fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text_of).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}

/// Adds a value as a pair of heading and cell. The fields of an inner object get `key` and their
/// own key as their heading.
fn add_cells(key: &str, value: &Value, cells: &mut Vec<(Cell, Cell)>) {
    let key = &key[..key.floor_char_boundary(MAX_KEY_BYTES)];
    match value {
        Value::Object(fields) => {
            for (inner, value) in fields {
                add_cells(format!("{key} {inner}").trim_start(), value, cells);
            }
        }
        other => cells.push((Cell::text(key), Cell::text(text_of(other)))),
    }
}

struct Items<'a> {
    take: Taker<'a>,
    count: u64,
    has_stopped: bool,
}

impl Items<'_> {
    fn take_row(&mut self, cells: Vec<(Cell, Cell)>, has_keys: bool) {
        self.count += 1;
        let (keys, values) = cells.into_iter().unzip();
        let (header, row) = (Row::new(self.count, keys), Row::new(self.count, values));
        self.has_stopped = (self.take)(has_keys.then_some(&header), &row).is_break();
    }

    fn parse(&self, item: &RawValue) -> serde_json::Result<Value> {
        if item.get().len() > MAX_ITEM_BYTES {
            let number = self.count + 1;
            return Err(serde_json::Error::custom(format!(
                "item {number} is over 64 KiB"
            )));
        }
        serde_json::from_str(item.get())
    }

    fn take_objects(&mut self, text: &str) -> serde_json::Result<()> {
        let mut objects = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
        while !self.has_stopped
            && let Some(object) = objects.next()
        {
            serde_json::Deserializer::from_str(object?.get()).deserialize_map(&mut *self)?;
        }
        Ok(())
    }

    fn take_item(&mut self, item: &RawValue) -> serde_json::Result<()> {
        let (value, mut cells) = (self.parse(item)?, Vec::new());
        match &value {
            Value::Array(items) => items
                .iter()
                .for_each(|item| add_cells("", item, &mut cells)),
            other => add_cells("", other, &mut cells),
        }
        self.take_row(cells, value.is_object());
        Ok(())
    }
}

impl<'de> Visitor<'de> for &mut Items<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an array of addresses")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while !self.has_stopped
            && let Some(item) = items.next_element()?
        {
            self.take_item(item).map_err(A::Error::custom)?;
        }
        Ok(())
    }

    /// Reads an outermost object, which is a single item, or has addresses as its keys, or holds
    /// the list under one of its keys.
    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let (mut own_cells, mut list, mut has_address_keys) = (Vec::new(), None, false);
        while !self.has_stopped
            && let Some((key, value)) = fields.next_entry::<String, &RawValue>()?
        {
            let holds_list =
                value.get().starts_with('[') && value.get().to_ascii_lowercase().contains("pax1");
            if sole_address(&key).is_some() {
                let mut cells = vec![(Cell::text("address"), Cell::text(key))];
                let value = self.parse(value).map_err(A::Error::custom)?;
                add_cells(
                    if value.is_boolean() { "active" } else { "" },
                    &value,
                    &mut cells,
                );
                self.take_row(cells, true);
                has_address_keys = true;
            } else if holds_list {
                if let Some((other, _)) = list.replace((key.clone(), value)) {
                    let cause = format!("both {other:?} and {key:?} hold addresses");
                    return Err(A::Error::custom(cause));
                }
            } else if own_cells.len() < MAX_ITEM_BYTES {
                add_cells(
                    &key,
                    &self.parse(value).map_err(A::Error::custom)?,
                    &mut own_cells,
                );
            }
        }
        let is_item = own_cells
            .iter()
            .any(|(_, cell)| sole_address(&cell.text).is_some());
        let says_out = |(key, cell): &(Cell, Cell)| {
            says_lifted(&cell.text)
                || says_lifted(&key.text) && !["", "false", "0"].contains(&&*cell.text)
        };
        match list {
            Some((key, _)) if is_item => Err(A::Error::custom(format!(
                "it has addresses both under {key:?} and beside that"
            ))),
            Some((key, _)) if says_lifted(&key) || own_cells.iter().any(says_out) => {
                Err(A::Error::custom(format!(
                    "it says that the addresses under {key:?} may not be in force"
                )))
            }
            Some((_, list)) => {
                let mut json = serde_json::Deserializer::from_str(list.get());
                json.deserialize_seq(self).map_err(A::Error::custom)
            }
            _ if is_item || !has_address_keys => {
                self.take_row(own_cells, true);
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

/// Reads an array, or objects that follow each other.
pub(super) fn read_items(text: &str, take: Taker) -> Result<()> {
    let mut items = Items {
        take,
        count: 0,
        has_stopped: false,
    };
    let outcome = if text.starts_with('[') {
        let mut json = serde_json::Deserializer::from_str(text);
        json.deserialize_seq(&mut items).and_then(|()| json.end())
    } else {
        items.take_objects(text)
    };
    match outcome {
        Err(cause) if !items.has_stopped => {
            Err(invalid(format!("the JSON is not valid as a list: {cause}")))
        }
        _ => Ok(()),
    }
}
