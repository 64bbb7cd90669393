//! The relations that a process knows.

use std::collections::BTreeMap;

use super::first::FirstRelation;
use super::relation::Relation;
use super::second::SecondRelation;
use super::third::ThirdRelation;
use crate::Error;
use crate::version::Version;

/// The relations of this release. A new one is added here.
const BUILT_IN: &[&dyn Relation] = &[&FirstRelation, &SecondRelation, &ThirdRelation];

/// Relations by their numbers. The default holds those of this release.
#[derive(Clone)]
pub struct Relations(BTreeMap<Version, &'static dyn Relation>);

impl Default for Relations {
    fn default() -> Self {
        let numbered = BUILT_IN
            .iter()
            .map(|relation| (relation.version(), *relation));
        Self(numbered.collect())
    }
}

impl Relations {
    /// Adds a relation, unless its number is taken.
    pub fn register(&mut self, relation: &'static dyn Relation) -> Result<(), Error> {
        let is_free = !self.0.contains_key(&relation.version());
        Error::unless(is_free, "relation", "its number is taken")?;
        self.0.insert(relation.version(), relation);
        Ok(())
    }

    /// The relation with this number.
    pub fn get(&self, version: Version) -> Result<&'static dyn Relation, Error> {
        self.0.get(&version).copied().ok_or(Error::UnknownVersion {
            what: "circuit",
            version: version.number(),
        })
    }

    /// Every relation, the newest first.
    pub fn newest_first(&self) -> impl Iterator<Item = &'static dyn Relation> {
        self.0.values().rev().copied()
    }
}
