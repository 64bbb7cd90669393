//! A value that moves on with the network file.

use std::sync::OnceLock;

/// Keeps every version, so that a reference to one stays valid while later ones arrive. Only a
/// quorum of validators can make another, so there are few.
pub struct Versions<T> {
    value: T,
    next: OnceLock<Box<Self>>,
}

impl<T> Versions<T> {
    /// The first version.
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

    /// Every version, the first one first.
    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.links().map(|link| &link.value)
    }

    /// The latest version.
    pub fn latest(&self) -> &T {
        &self.last().value
    }

    /// Makes `value` the latest, unless one with the same or a higher `rank` is there.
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
