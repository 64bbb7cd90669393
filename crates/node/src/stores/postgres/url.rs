//! The store's URL, read as libpq documents it.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use postgres::Config;
use postgres::config::{Host, SslMode};

use super::tls::{Roots, Trust};
use crate::Result;

const TIMEOUT: Duration = Duration::from_secs(10);

/// The parameters that the `postgres` crate refuses, or knows only in part.
#[derive(Default)]
struct TlsParameters {
    sslmode: Option<String>,
    sslrootcert: Option<String>,
}

/// Splits a URL into its [`TlsParameters`] and the URL without them.
fn split(url: &str) -> Result<(String, TlsParameters)> {
    let mut tls = TlsParameters::default();
    let Some((start, query)) = url.rsplit_once('?') else {
        return Ok((url.into(), tls));
    };
    let decode = |value| {
        percent_decode_str(value)
            .decode_utf8()
            .map(|value| Some(value.into_owned()))
    };
    let mut others = Vec::new();
    for parameter in query.split('&') {
        match parameter.split_once('=') {
            Some(("sslmode", value)) => tls.sslmode = decode(value)?,
            Some(("sslrootcert", value)) => tls.sslrootcert = decode(value)?,
            _ => others.push(parameter),
        }
    }
    Ok((format!("{start}?{}", others.join("&")), tls))
}

/// Whether every connection goes to loopback or a Unix socket. Where `hostaddr` is given, the
/// connection goes there, and `host` is only a name.
fn stays_on_this_machine(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => {
            name == "localhost"
                || name
                    .parse::<IpAddr>()
                    .is_ok_and(|address| address.is_loopback())
        }
        Host::Unix(_) => true,
    };
    match config.get_hostaddrs() {
        [] => config.get_hosts().iter().all(is_local),
        addresses => addresses.iter().all(IpAddr::is_loopback),
    }
}

/// Where libpq looks for an authority when the URL names none.
fn default_roots() -> Roots {
    let in_home = || {
        std::env::home_dir()
            .unwrap_or_default()
            .join(".postgresql/root.crt")
    };
    Roots::File(std::env::var_os("PGSSLROOTCERT").map_or_else(in_home, PathBuf::from))
}

/// Whom to trust, or `None` for a connection in the clear. This is stricter than libpq: it never
/// uses TLS without checking the certificate, and connects to another machine in the clear only
/// with `sslmode=disable`.
fn trust(
    tls: TlsParameters,
    postgres_ca: Option<&Path>,
    folder: &Path,
    is_local: bool,
) -> Result<Option<Trust>> {
    let roots = match (tls.sslrootcert.as_deref(), postgres_ca) {
        (Some(_), Some(_)) => {
            return Err("set either `postgres_ca` or the URL's sslrootcert, and not both".into());
        }
        (Some("system"), None) => Some(Roots::System),
        (Some(file), None) => Some(Roots::File(folder.join(file))),
        (None, file) => file.map(|file| Roots::File(file.into())),
    };
    let mode = tls.sslmode.as_deref().unwrap_or("prefer");
    let (roots, checks_name) = match (mode, roots) {
        ("verify-full", roots) => (roots.unwrap_or_else(default_roots), true),
        // Anyone can get a certificate from a public authority, so such a certificate means nothing
        // unless its name is checked.
        ("prefer", Some(Roots::System)) => (Roots::System, true),
        (_, Some(Roots::System)) => {
            return Err("sslrootcert=system needs sslmode=verify-full".into());
        }
        ("verify-ca", roots) => (roots.unwrap_or_else(default_roots), false),
        ("disable" | "allow" | "prefer" | "require", Some(roots)) if postgres_ca.is_some() => {
            (roots, true)
        }
        ("disable", _) => return Ok(None),
        ("allow" | "prefer" | "require", Some(roots)) => (roots, false),
        ("allow" | "prefer", None) if is_local => return Ok(None),
        ("allow" | "prefer" | "require", None) => {
            return Err(
                "set `postgres_ca` or sslrootcert to reach PostgreSQL over TLS or, on a network \
                 that you trust, add sslmode=disable"
                    .into(),
            );
        }
        _ => {
            return Err(
                "sslmode must be disable, allow, prefer, require, verify-ca or verify-full".into(),
            );
        }
    };
    Ok(Some(Trust { roots, checks_name }))
}

/// Parses the URL into the connection's settings and whom to trust. A relative `sslrootcert` starts
/// from `folder`, as all paths of `validator.toml` do.
pub(super) fn read(
    url: &str,
    postgres_ca: Option<&Path>,
    folder: &Path,
) -> Result<(Config, Option<Trust>)> {
    let (url, tls) = split(url)?;
    let mut config: Config = url
        .parse()
        .map_err(|error| super::errors::failed_as("its URL is not valid", &error))?;
    let trust = trust(tls, postgres_ca, folder, stays_on_this_machine(&config))?;
    if config.get_hosts().is_empty() {
        for address in config.get_hostaddrs().to_vec() {
            config.host(&address.to_string());
        }
    }
    if let Ok(password) = std::env::var("PAXPAY_POSTGRES_PASSWORD") {
        config.password(zeroize::Zeroizing::new(password).as_bytes());
    }
    config
        .ssl_mode(if trust.is_some() {
            SslMode::Require
        } else {
            SslMode::Disable
        })
        .connect_timeout(TIMEOUT)
        .tcp_user_timeout(3 * TIMEOUT)
        .keepalives_idle(TIMEOUT)
        .application_name("paxpay-validator");
    Ok((config, trust))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(url: &str, postgres_ca: Option<&str>) -> String {
        match read(
            &format!("postgres://u{url}"),
            postgres_ca.map(Path::new),
            Path::new("home"),
        ) {
            Ok((_, None)) => "clear".into(),
            Ok((_, Some(Trust { roots, checks_name }))) => format!("{roots:?} {checks_name}"),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn v13_tls_follows_the_url_and_nothing_leaves_the_machine_in_the_clear_unasked() {
        for (url, postgres_ca, expected) in [
            ("@localhost/d", None, "clear"),
            (":pass?word@localhost/d", None, "clear"),
            ("@db.invalid/d?hostaddr=127.0.0.1", None, "clear"),
            ("@db.invalid/d?sslmode=disable", None, "clear"),
            ("@db.invalid/d", None, "set `postgres_ca`"),
            ("@localhost/d?hostaddr=192.0.2.1", None, "set `postgres_ca`"),
            ("@/d?hostaddr=192.0.2.1", None, "set `postgres_ca`"),
            (
                "@db.invalid/d?sslmode=require",
                Some("ca"),
                "File(\"ca\") true",
            ),
            (
                "@db.invalid/d?sslmode=verify-full",
                Some("ca"),
                "File(\"ca\") true",
            ),
            (
                "@db.invalid/d?sslmode=verify-full&port=1&sslrootcert=%2Fca",
                None,
                "File(\"/ca\") true",
            ),
            (
                "@db.invalid/d?sslrootcert=ca&sslmode=verify-ca",
                None,
                "File(\"home/ca\") false",
            ),
            ("@db.invalid/d?sslrootcert=system", None, "System true"),
            (
                "@db.invalid/d?sslrootcert=system&sslmode=require",
                None,
                "sslrootcert=system needs",
            ),
            ("@db.invalid/d?sslrootcert=ca", Some("ca"), "set either"),
            (
                "@db.invalid/d?sslmode=verify_full",
                Some("ca"),
                "sslmode must be",
            ),
        ] {
            let found = outcome(url, postgres_ca);
            assert!(found.starts_with(expected), "{url}: {found}");
        }
    }
}
