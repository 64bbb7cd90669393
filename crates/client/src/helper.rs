//! How a user names a helper.

use std::fmt;
use std::str::FromStr;

use paxpay_protocol::{Bytes, check_endpoint};

use crate::error::{Error, Result, invalid, quoted, require};

const MAX_HELPERS: usize = 8;

/// A machine that does most of a proof's work. It is written `PIN@HOST:PORT`, as `paxpay prover
/// serve` prints it. See [`Settings::helper`](crate::Settings::helper).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Helper {
    pub(crate) pin: Bytes<32>,
    pub(crate) endpoint: String,
}

impl FromStr for Helper {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |cause: &str| {
            invalid(format!(
                "the helper {} is not valid: {cause}. Write PIN@HOST:PORT, as `paxpay prover serve` prints it",
                quoted(text)
            ))
        };
        let (pin, endpoint) = text
            .trim()
            .split_once('@')
            .ok_or_else(|| refuse("it has no pin"))?;
        check_endpoint(endpoint).map_err(|_| refuse("it has no host and port"))?;
        Ok(Self {
            pin: pin
                .parse()
                .map_err(|_| refuse("its pin is not 64 hexadecimal digits"))?,
            endpoint: endpoint.into(),
        })
    }
}

impl fmt::Display for Helper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.pin, self.endpoint)
    }
}

/// Refuses a choice of helpers in which there are too many, or one machine could see more than one
/// share or the whole witness.
pub(crate) fn check_choice(helpers: &[Helper]) -> Result<()> {
    require(
        helpers.len() != 1,
        "name at least two helpers, who are run by different people: one alone would learn the spending key",
    )?;
    require(
        helpers.len() <= MAX_HELPERS,
        format!("name at most {MAX_HELPERS} helpers"),
    )?;
    for (place, helper) in helpers.iter().enumerate() {
        let is_same = |other: &Helper| other.pin == helper.pin || other.endpoint == helper.endpoint;
        require(
            !helpers[..place].iter().any(is_same),
            format!(
                "the helper at {} is named twice, by its pin or its endpoint, and would get two shares",
                helper.endpoint
            ),
        )?;
    }
    Ok(())
}
