//! Runs the Rust examples.
#![cfg(test)]

#[test]
fn real_proofs_the_quick_start_pays() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_paxpay-quickstart"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
        "The payment is confirmed.\nBob received 12.50 for lunch.\nAlice has 87.50 left.\n"
    );
}

#[test]
fn in_a_sale_of_a_file_the_honest_party_never_loses() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_paxpay-file-sale"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
        "BothAreHonest: the buyer has 30.00, and the seller 20.00.\n\
         BuyerNeverReleases: the buyer has 30.00, and the seller 20.00.\n\
         SellerKeepsTheKey: the buyer has 50.00, and the seller 0.00.\n\
         SellerSendsAnotherFile: the buyer has 50.00, and the seller 0.00.\n\
         The arbiter saw 3 contracts.\n"
    );
}
