//! A list whose leaves keep their places, as a policy has once it admits nothing below relation 3.
//!
//! The tree has the shape of a [`WholeTree`](super::WholeTree), but its leaves may stand in any
//! order. An edit therefore changes a few leaves and their paths, and only those leaves travel.

mod difference;
mod editing;
mod leaf;
mod list;
mod page;

pub use difference::{MAX_DIFFERENCE_LEAVES, PolicyDifference};
pub use leaf::PlacedLeaf;
pub use list::{MAX_SPARE_LEAVES, PlacedList};
pub(super) use list::{check_hash, most_leaves};
pub use page::LeafPage;

#[cfg(test)]
mod tests;
