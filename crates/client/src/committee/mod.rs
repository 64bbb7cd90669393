//! Talking to the validators: the connections to them, and what a quorum of their answers means.

mod answers;
mod calls;
mod handover;
mod health;
mod members;
mod policy;
mod reserve;
mod staggered;
mod submit;
mod updates;

pub use answers::{Answers, Shares, Signatures};
pub use calls::{Calls, Fault, Outcomes, refusals};
pub use handover::{FormerLog, HandoverPhase, HandoverProgress};
pub use health::{Health, MemberHealth};
pub use members::Committee;
pub use policy::{Found, PolicySurvey};
pub use reserve::{Clearance, RivalTest};
pub use submit::{Posting, Round};
