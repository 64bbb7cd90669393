//! Shell completions and man pages, generated from the commands' own definitions.

use std::path::Path;

use clap::Command;
use clap_complete::Shell;
use paxpay_sdk::Result;
use serde_json::json;

use crate::output::Output;

pub(crate) fn completions(shell: Shell, mut command: Command) -> Output {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "paxpay", &mut script);
    let script = String::from_utf8_lossy(&script);
    Output::new(json!({"script": script}), script).verbatim()
}

pub(crate) fn man_pages(folder: &Path, command: Command) -> Result<Output> {
    let written =
        std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder));
    written.map_err(|cause| paxpay_sdk::Error::from(cause).at(folder.display()))?;
    let text = format!("Wrote a page for each command into {}.", folder.display());
    Ok(Output::new(
        json!({"folder": folder.to_string_lossy()}),
        text,
    ))
}
