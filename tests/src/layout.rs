//! The workspace is as its documentation says.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

#[test]
fn crates_use_each_other_only_as_the_architecture_page_says() {
    let row = |line: &'static str| match line.split('|').map(str::trim).collect::<Vec<_>>()[..] {
        ["", name, _, uses, ""] if !["crate", "---"].contains(&name) => {
            Some((name.to_owned(), uses.to_owned()))
        }
        _ => None,
    };
    let documented: BTreeMap<_, _> = include_str!("../../docs/architecture.md")
        .lines()
        .filter_map(row)
        .collect();

    let describe = |folder: fs::DirEntry| {
        let manifest: toml::Table = fs::read_to_string(folder.path().join("Cargo.toml"))
            .unwrap()
            .parse()
            .unwrap();
        let dependencies = manifest["dependencies"].as_table().unwrap().keys();
        let mut uses: Vec<_> = dependencies
            .filter_map(|name| name.strip_prefix("paxpay-"))
            .collect();
        uses.sort_unstable();
        (folder.file_name().into_string().unwrap(), uses.join(", "))
    };
    let crates = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates")).unwrap();
    assert_eq!(documented, crates.flatten().map(describe).collect());
}

/// The packages that a program links if it depends on `package` with these options.
fn linked_by(package: &str, options: &[&str]) -> Vec<String> {
    let tree = Command::new(env!("CARGO"))
        .args([
            "tree",
            "--frozen",
            "--edges",
            "normal",
            "--prefix",
            "none",
            "--package",
            package,
        ])
        .args(options)
        .output()
        .unwrap();
    assert!(
        tree.status.success(),
        "{}",
        String::from_utf8_lossy(&tree.stderr)
    );
    let lines = String::from_utf8(tree.stdout).unwrap();
    lines
        .lines()
        .filter_map(|line| Some(line.split_once(' ')?.0.into()))
        .collect()
}

#[test]
fn a_bare_wallet_links_no_sheet_reader_authority_founding_or_chain_code_and_python_no_benchmark() {
    let whole = linked_by("paxpay-sdk", &[]);
    let bare = linked_by("paxpay-sdk", &["--no-default-features"]);
    for package in [
        "paxpay-sheets",
        "calamine",
        "zip",
        "paxpay-authorities",
        "paxpay-founding",
        "paxpay-chain",
        "alloy-primitives",
        "k256",
    ]
    .map(String::from)
    {
        assert!(
            whole.contains(&package) && !bare.contains(&package),
            "{package}"
        );
    }
    assert!(!linked_by("paxpay-python", &[]).contains(&"paxpay-bench".into()));
}
