//! The public items of a Rust crate, one to a line.
//!
//! cargo-semver-checks sees an enum gain a variant or a trait a method, but does not compare types.
//! These lists do.

use std::collections::{BTreeSet, HashSet};
use std::error::Error;
use std::path::Path;

use regex::{Captures, Match, Regex};

/// A crate, any modules in it, and the first letter of a type's or a trait's name.
const PATH: &str = r"\b([a-z][a-z0-9_]*)(?:::[a-z][a-z0-9_]*)+::([A-Z])";
/// The start of a line, up to the end of the path of the item that it declares.
const DECLARED: &str = r"^(?:#\[[^\]]*\] )*pub (?:[a-z]+ )*[\w:]+";
/// A parameter's name or pattern, which no caller can depend on.
const PARAMETER: &str = r"(\(|, )(?:[a-z_][a-z0-9_]*|\([a-z0-9_, ]*\)): ";
/// The fields of a tuple struct, if all of them are private.
const PRIVATE_FIELDS: &str = r"^(pub struct .*)\(_(?:, _)*\)$";

/// Leaves out of a line what can change without any caller noticing.
struct Spelling {
    path: Regex,
    declared: Regex,
    parameter: Regex,
    private_fields: Regex,
    /// The name of the crate that is listed.
    library: String,
}

impl Spelling {
    fn new(library: &str) -> Result<Self, regex::Error> {
        Ok(Self {
            path: Regex::new(PATH)?,
            declared: Regex::new(DECLARED)?,
            parameter: Regex::new(PARAMETER)?,
            private_fields: Regex::new(PRIVATE_FIELDS)?,
            library: library.into(),
        })
    }

    /// Rustdoc names the types that an item mentions by the module that defines them, which may be
    /// private. So those keep only their crate and their name. The item's own path is public, and
    /// stays, unless the item belongs to a trait that is implemented for another crate's type.
    fn of(&self, item: &str) -> String {
        let item = self.private_fields.replace(item, "$1");
        let is_ours = |found: &Match| found.as_str().contains(&format!(" {}::", self.library));
        let declared = self.declared.find(&item).filter(is_ours);
        let (own, rest) = item.split_at(declared.map_or(0, |found| found.end()));
        let rest = self.path.replace_all(rest, |parts: &Captures| {
            format!("{}::{}", &parts[1], &parts[2])
        });
        format!("{own}{}", self.parameter.replace_all(&rest, "$1"))
    }
}

/// Of the traits that the compiler implements, callers rely on Send and Sync.
fn is_promised(item: &str) -> bool {
    !["Freeze for", "Unpin for", "UnwindSafe for"]
        .iter()
        .any(|noise| item.contains(noise))
}

pub(crate) fn list(rustdoc_json: &str) -> Result<BTreeSet<String>, Box<dyn Error>> {
    let api = public_api::Builder::from_rustdoc_json(rustdoc_json)
        .omit_blanket_impls(true)
        .build()?;
    let library = Path::new(rustdoc_json).file_stem().unwrap_or_default();
    let spelling = Spelling::new(&library.to_string_lossy())?;
    Ok(api
        .items()
        .map(|item| spelling.of(&item.to_string()))
        .filter(|item| is_promised(item))
        .collect())
}

pub(crate) fn breaks(released: &str, today: &str) -> Vec<String> {
    let kept: HashSet<_> = today.lines().collect();
    released
        .lines()
        .filter(|item| !kept.contains(item))
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_break(released: &str, today: &str) -> bool {
        let spelling = Spelling::new("a").unwrap();
        !breaks(&spelling.of(released), &spelling.of(today)).is_empty()
    }

    #[test]
    fn a_private_move_or_a_renamed_parameter_is_no_break_and_another_type_or_public_path_is() {
        let released =
            "pub async fn a::m::Thing::run(&self, api: &dyn b::api::Api) -> b::deep::down::Answer";
        for (from, to) in [
            ("b::api::", "b::moved::there::"),
            ("b::deep::down::", "b::"),
            ("api: ", "peer: "),
            ("api: ", "(one, other): "),
        ] {
            assert!(!is_break(released, &released.replace(from, to)), "{to}");
        }
        for (from, to) in [
            ("Answer", "Reply"),
            ("a::m::", "a::n::"),
            ("async ", ""),
            ("&self", "&mut self"),
        ] {
            assert!(is_break(released, &released.replace(from, to)), "{to}");
        }
        assert!(!is_break(
            "impl b::api::Api for a::Thing",
            "impl b::calls::Api for a::Thing"
        ));
        assert!(!is_break(
            "pub fn b::m::Other::from()",
            "pub fn b::n::Other::from()"
        ));
        assert!(!is_break(
            "pub struct a::Thing(_, _)",
            "pub struct a::Thing"
        ));
        assert!(is_break(
            "pub struct a::Thing(pub u8, _)",
            "pub struct a::Thing"
        ));
    }
}
