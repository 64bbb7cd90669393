//! A shared value that gets a new version whenever the network file changes.

use std::sync::OnceLock;

/// An append-only list of a value's versions.
///
/// No version is ever dropped, so a reference to one stays valid while later ones arrive. Only a
/// quorum of validators can make another network file, so the list stays short.
pub struct Versions<T> {
    value: T,
    next: OnceLock<Box<Self>>,
}

impl<T> Versions<T> {
    /// Starts a list with `value` as its first version.
    pub fn new(value: T) -> Self {
        Self {
            value,
            next: OnceLock::new(),
        }
    }

    fn links(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |link| link.next.get().map(|next| &**next))
    }

    fn last(&self) -> &Self {
        self.links().last().unwrap_or(self)
    }

    /// Every version, oldest first.
    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.links().map(|link| &link.value)
    }

    /// The latest version.
    pub fn latest(&self) -> &T {
        &self.last().value
    }

    /// Appends `value` as the latest version, unless the latest already has the same or a higher
    /// `rank`.
    pub fn advance<Rank: Ord>(&self, value: T, rank: impl Fn(&T) -> Rank) {
        let mut link = Box::new(Self::new(value));
        loop {
            let last = self.last();
            if rank(&link.value) <= rank(&last.value) {
                return;
            }
            let Err(beaten) = last.next.set(link) else {
                return;
            };
            link = beaten;
        }
    }
}
