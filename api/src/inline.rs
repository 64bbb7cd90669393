//! Copies what a crate re-exports from our other crates into its rustdoc JSON.
//!
//! Rustdoc leaves only a reference to such an item, so moving an item to another crate would look
//! like removing it. After this, both of our checks see the item under its promised path.

use std::collections::HashMap;
use std::error::Error;
use std::path::Path;

use serde_json::{Map, Value};

/// The keys under which rustdoc writes an item's number, or a list of such numbers.
const ID_KEYS: [&str; 8] = [
    "id",
    "items",
    "impls",
    "fields",
    "variants",
    "implementations",
    "tuple",
    "links",
];
/// More than any crate has items, so that two crates' numbers never meet.
const ID_SPACING: u64 = 10_000_000;

fn read(folder: &Path, library: &str) -> Result<Value, Box<dyn Error>> {
    Ok(serde_json::from_slice(&std::fs::read(
        folder.join(format!("{library}.json")),
    )?)?)
}

/// Adds `offset` to every item's number. `holds_ids` says whether bare numbers in `value` are such.
fn renumber(value: &mut Value, offset: u64, holds_ids: bool) {
    match value {
        Value::Number(number) if holds_ids => {
            *value = (number.as_u64().unwrap_or(0) + offset).into()
        }
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| renumber(item, offset, holds_ids)),
        Value::Object(fields) => {
            for (key, field) in fields {
                match field {
                    Value::Object(links) if key == "links" => {
                        links
                            .values_mut()
                            .for_each(|link| renumber(link, offset, true));
                    }
                    _ => renumber(field, offset, ID_KEYS.contains(&key.as_str())),
                }
            }
        }
        _ => {}
    }
}

fn table<'a>(
    library: &'a mut Value,
    name: &str,
) -> Result<&'a mut Map<String, Value>, Box<dyn Error>> {
    Ok(library[name]
        .as_object_mut()
        .ok_or("this is not rustdoc's JSON")?)
}

/// Moves all items of `other` into `library`, and returns the number of each by its path.
fn absorb(
    library: &mut Value,
    mut other: Value,
    offset: u64,
) -> Result<HashMap<Value, u64>, Box<dyn Error>> {
    let mut numbers = HashMap::new();
    for name in ["index", "paths"] {
        for (id, mut entry) in std::mem::take(table(&mut other, name)?) {
            let id = id.parse::<u64>()? + offset;
            renumber(&mut entry, offset, false);
            if name == "paths" && entry["crate_id"] == 0 {
                numbers.insert(key_of(&entry), id);
            }
            if let Some(is_crate) = entry.pointer_mut("/inner/module/is_crate") {
                *is_crate = false.into();
            }
            table(library, name)?.insert(id.to_string(), entry);
        }
    }
    Ok(numbers)
}

fn key_of(summary: &Value) -> Value {
    Value::Array(vec![summary["path"].clone(), summary["kind"].clone()])
}

/// The JSON of `name` in `folder`, with the items that it re-exports from the libraries `others`.
pub(crate) fn inline(folder: &Path, name: &str, others: &[&str]) -> Result<String, Box<dyn Error>> {
    let mut library = read(folder, name)?;
    let mut numbers = HashMap::new();
    for (count, other) in (1..).zip(others) {
        numbers.extend(absorb(
            &mut library,
            read(folder, other)?,
            count * ID_SPACING,
        )?);
    }
    let paths = library["paths"].clone();
    for item in table(&mut library, "index")?.values_mut() {
        if let Some(target) = item.pointer_mut("/inner/use/id")
            && let Some(number) = numbers.get(&key_of(&paths[target.to_string()]))
        {
            *target = (*number).into();
        }
    }
    Ok(library.to_string())
}
