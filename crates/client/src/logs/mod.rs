//! Reading the validators' logs. Nothing here knows a wallet's keys, so nothing that is asked of a
//! validator can depend on what a wallet finds.

mod download;
mod feed;
mod search;

pub use download::{Download, Page, Recent};
pub use feed::{Feed, FeedStatus};
