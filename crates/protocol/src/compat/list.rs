//! The regulator's list, as a Merkle tree in which one path answers for any address.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::live::{self, Owner};
pub use crate::live::{KEY_BITS, LEAF_FIELDS, ListPath, Restriction};
use crate::{Element, Field};

/// The list, by `apk`.
pub type List = BTreeMap<Element, Restriction>;

/// Every node of the tree.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct ListTree {
    pub(super) live: live::ListTree,
}

impl ListTree {
    /// The root.
    pub fn root(&self) -> Element {
        Element(self.live.root().field())
    }

    /// The path of the leaf that covers `owner`.
    pub fn path(&self, owner: Field) -> ListPath {
        self.live.path(Owner::from_field(owner))
    }

    /// What the list says of `owner`.
    pub fn restriction(&self, owner: Element) -> Restriction {
        self.live.restriction(Owner::from_field(owner.0))
    }
}
