//! With default settings no rule is evaded, no answer is false, and no payer is shown. Each test names the
//! fault that it guards against.

mod accounts;
mod hiding;
mod redemptions;
mod shops;
mod waivers;
