//! The workspace is as its documentation says.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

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
