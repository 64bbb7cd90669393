//! Who may make a call.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use zeroize::Zeroizing;

use crate::failure::{Answer, Failure};
use crate::keys::{Scope, StoredKey};
use crate::shop::Shop;

/// The caller's API key, which has the scope with this number or a wider one.
pub(crate) struct Caller<const SCOPE: u8>(pub(crate) StoredKey);

pub(crate) type Reader = Caller<{ Scope::Read as u8 }>;
pub(crate) type Seller = Caller<{ Scope::Invoices as u8 }>;
pub(crate) type Payer = Caller<{ Scope::Pay as u8 }>;

fn bearer(parts: &Parts) -> Option<Zeroizing<String>> {
    let (scheme, secret) = parts
        .headers
        .get(AUTHORIZATION)?
        .to_str()
        .ok()?
        .split_once(' ')?;
    scheme
        .eq_ignore_ascii_case("bearer")
        .then(|| Zeroizing::new(secret.trim().into()))
}

impl<const SCOPE: u8> FromRequestParts<Arc<Shop>> for Caller<SCOPE> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, shop: &Arc<Shop>) -> Answer<Self> {
        let unknown = |cause| Failure::new(StatusCode::UNAUTHORIZED, "unauthorized", cause);
        let secret = bearer(parts)
            .ok_or_else(|| unknown("send an API key, as `Authorization: Bearer KEY`"))?;
        // The key is looked up for each request, so that revoking it takes effect at once.
        match shop
            .blocking(move |shop| shop.file.key_with_secret(&secret))
            .await?
        {
            None => Err(unknown("that API key is unknown, or has been revoked")),
            Some(key) if key.scope as u8 >= SCOPE => Ok(Self(key)),
            Some(key) => {
                let cause = format!("a key with the scope `{}` cannot make this call", key.scope);
                Err(Failure::new(StatusCode::FORBIDDEN, "forbidden", cause))
            }
        }
    }
}
