//! Lists of sanctions, through the command line.

use super::*;

impl Office {
    /// Whom an import of the file `sheet` adds, whom it lifts after a minus, and what it ignores.
    pub(super) async fn import(&self, flags: &str) -> Result<String, String> {
        let change = self
            .run(&format!("{REGULATOR} sanctions import sheet {flags}"), &[])
            .await?;
        let names = |key: &str, sign: &str| -> Vec<String> {
            let addresses = change[key].as_array().unwrap().iter();
            addresses
                .map(|name| format!("{sign}{}", self.shorten(name.as_str().unwrap())))
                .collect()
        };
        let mut names = [names("added", ""), names("lifted", "-")].concat();
        names.sort();
        Ok(names.join(" ") + &ignored_in(&change))
    }

    async fn check_lists(&self, cases: &[(&str, &str)]) {
        let mut wrong = Vec::new();
        for (input, expected) in cases {
            let (list, flags) = input.split_at(input.find(" --").unwrap_or(input.len()));
            self.write(list);
            let outcome = self.import(&format!("--dry-run{flags}")).await;
            expect(input, outcome, expected, &mut wrong);
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
        assert_eq!(
            self.live.regulator().await.policy().await.unwrap().0.epoch,
            0
        );
    }
}

#[tokio::test]
async fn f13_an_entry_that_may_not_be_in_force_is_refused() {
    let cases = [
        (
            "address,status / {A},active / {B},delisted",
            "!line 3: column \"status\" says \"delisted\"",
        ),
        ("address,status / {A},Active / {B},under review", "!line 3"),
        (
            "address,status / {A},active / {B},",
            "A B [column \"status\"]",
        ),
        (
            "address;end_date / {A};2999-01-01 / {B};2020-01-01",
            "!line 3",
        ),
        (
            "address;validUntil / {A};31.12.2999 / {B};01/02/2020",
            "!line 3",
        ),
        (
            "address,end_date / {A},2999-01-01 / {B},",
            "A B [column \"end_date\"]",
        ),
        ("address,effective from / {A},2999-01-01", "!line 2"),
        ("address,delisted_on / {A},2020-01-01", "!line 2"),
        ("address,active / {A},false", "!line 2"),
        ("#address,state of play / {A},lifted", "!line 2"),
        (
            "{\"issuer\": \"{B}\", \"addresses\": [\"{A}\"]}",
            "!beside that",
        ),
        (
            "{\"status\": \"delisted\", \"addresses\": [\"{A}\"]}",
            "!in force",
        ),
        (
            "address,sanctioned_by,action / {A},OFAC,block",
            "A [column \"action\"] [column \"sanctioned_by\"]",
        ),
        ("{A} / {B},removed", "!line 2"),
        ("{A} / {B} (delisted)", "!line 2"),
        (
            r#"[{"address": "{A}"}, {"address": "{B}", "removed": true}]"#,
            "!item 2",
        ),
        (
            r#"[{"address": "{A}", "meta": {"status": "lifted"}}]"#,
            "!item 1",
        ),
        (
            r#"[{"address": "{A}", "removed": false}]"#,
            "A [column \"removed\"]",
        ),
        (r#"{"added": ["{A}"], "removed": ["{B}"]}"#, "!both"),
        (r#"{"{A}": true, "{B}": false}"#, "!item 2"),
        (
            "address,status / {A},under review --columns ignore=status",
            "A [column \"status\"]",
        ),
    ];
    Office::open().await.check_lists(&cases).await;
}

#[tokio::test]
async fn f14_f15_and_f20_only_the_address_column_counts_and_no_row_of_it_is_skipped() {
    let cases = [
        ("address,note / {A},took from {B}", "A [column \"note\"]"),
        ("victim,wallet / {B},{A}", "A [column \"victim\"]"),
        ("{A},took from {B}", "A [column 2]"),
        ("{A} // took from {B}", "A"),
        ("{A}\t# took from {B}", "A"),
        ("{A}#{B}", "A"),
        ("{A} # took from Bo, {B}", "A"),
        ("{A} took from {B}", "!several addresses"),
        ("one,other / {A},{B}", "!not clear which column"),
        (
            "one,other / {A},{B} --columns address=other",
            "B [column \"one\"]",
        ),
        (
            r#"[{"wallet": "{A}", "note": "took from {B}"}]"#,
            "A [column \"note\"]",
        ),
        (r#"{"version": 3, "addresses": ["{A}", "{B}"]}"#, "A B"),
        (r#"{"address": "{A}"} / {"address": "{B}"}"#, "A B"),
        ("account,transferred_to / {A},{B}", "!not clear"),
        (
            "# 2 old entries: {A} / {B}",
            "B [line 1, a comment with an address]",
        ),
        ("{A}, {B}", "A B"),
        ("Sanctioned addresses / - {A} / Bo: <{B}>.", "A B"),
        ("no,address / #1,{A} / 2,{B}", "A B [column \"no\"]"),
        ("#1 {A} / #2 {B}", "A B"),
        (
            "address px1q9yqe29kmrxmtxa7u37zrnk5756dw6r4s2akt7vx / {B}",
            "!line 1",
        ),
        (
            "Ann,px1q9yqe29kmrxmtxa7u37zrnk5756dw6r4s2akt7vx / Bo,{B}",
            "!line 1",
        ),
        ("address,note / ,{A} / {B},x", "!line 2"),
        ("# {A} / {B}", "B [line 1, a comment with an address]"),
        (
            "name,address / \"Ann\nDoe\",{A} / Bo,{B}",
            "A B [column \"name\"]",
        ),
        (
            "address,name / {A},\"Ann / {B},Bo",
            "!a quote is not closed",
        ),
    ];
    Office::open().await.check_lists(&cases).await;
}

#[tokio::test]
async fn f15_an_import_says_whom_it_adds_and_lifts() {
    let office = Office::open().await;
    office.write("{A}");
    assert_eq!(office.import("").await.unwrap(), "A");
    office.write("{B}");
    let printed = office
        .live
        .shell
        .sh(&format!(
            "paxpay {REGULATOR} sanctions import sheet --replace --dry-run"
        ))
        .await;
    assert!(
        office
            .shorten(&text(&printed))
            .starts_with("add  B\nlift A\n")
    );
    assert_eq!(office.import("--replace").await.unwrap(), "-A B");
    assert_eq!(office.import("--replace").await.unwrap(), "");
}

#[tokio::test]
async fn f24_every_address_of_a_cell_is_sanctioned() {
    let cases = [
        ("name,address / Jan Doe,{A};{B}", "A B [column \"name\"]"),
        (
            "name,address / Jan Doe,\"{A}; {B}\"",
            "A B [column \"name\"]",
        ),
        ("name,address / Jan Doe,{A}|{B}", "A B [column \"name\"]"),
        ("name;address / Doe, Jan;{A},{B}", "A B [column \"name\"]"),
        (
            "name,address / Jan Doe,\"{A}\n{B}\"",
            "A B [column \"name\"]",
        ),
        ("Jan Doe,{A};{B}", "A B [column 1]"),
        ("name,address / Jan Doe,{A},{B}", "!beyond the header"),
        ("name,address, / Jan Doe,{A},{B}", "!beyond the header"),
        (
            "name,address,reason / Jan Doe,{A},{B},fraud",
            "!beyond the header",
        ),
        (
            "name,address / Jan Doe,{A} (main); {B}",
            "!several addresses",
        ),
        ("Jan Doe,{A} (main); {B}", "!among other text"),
        (
            "name,remarks / Jan Doe,has {A} and {B} --columns address=remarks",
            "A B [column \"name\"]",
        ),
    ];
    Office::open().await.check_lists(&cases).await;
}

#[tokio::test]
async fn f35_a_named_column_may_hold_no_address_or_several_among_words() {
    let entry = |number, remarks: &str| {
        format!(
            "{number},\"DOE, Jan\",-0- ,\"CYBER\",{}{remarks}",
            "-0- ,".repeat(7)
        )
    };
    let list = |last: &str| {
        let first = [
            entry(36, "-0- "),
            entry(
                37,
                "\"Passport expired 2019; XBT 1BoatSLRHtKNngkdXEeobR76b53LETtpyT.\"",
            ),
        ];
        format!(
            "{} / {} / \u{1a} --columns address=12",
            first.join(" / "),
            entry(38, last)
        )
    };
    let ignored: String = [1, 10, 11, 2, 3, 4, 5, 6, 7, 8, 9]
        .map(|column| format!(" [column {column}]"))
        .concat();
    let both = format!("A B{ignored} [the rows with no address in column 12]");
    let lists = [
        (
            list("\"Address - PAX {A}; Website http://example.org; alt. Address - PAX {B}.\""),
            &*both,
        ),
        (list("\"Address {A}, passport #7, and {B}\""), &both),
        (
            list("\"Address {A}; {B} (delisted)\""),
            "!may not be in force",
        ),
        (list("\"Address {A}; x{B}\""), "!does not begin with"),
    ];
    let cases = lists.each_ref().map(|(list, outcome)| (&**list, *outcome));
    Office::open().await.check_lists(&cases).await;
}

#[tokio::test]
async fn f38_a_list_of_one_entry_too_many_is_refused_by_its_length() {
    let net = devnet().await;
    let payee = stranger(net.network()).payee(net.network().id()).unwrap();
    let address = |number: u64| {
        let owner = paxpay_protocol::Owner::from_field(number.into());
        net.network()
            .address_of(paxpay_protocol::Payee { owner, ..payee })
    };
    let list: Vec<_> = (0..=1 << 20).map(address).collect();
    let refusal = net.regulator().unwrap().replace_sanctions(&list).await;
    assert!(
        failure(refusal, paxpay_sdk::ErrorKind::InvalidInput)
            .contains("would have 1048577 entries")
    );
}
