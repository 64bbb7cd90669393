//! What each fuzz target does with its input; `./x fuzz` runs them. Every parser of a target gets
//! every input. Besides not panicking, what is accepted must be written back as an equal value.
#![allow(clippy::unwrap_used)]

use std::fmt::Display;
use std::hint::black_box;
use std::io::{Cursor, Write};
use std::str::FromStr;
use std::sync::LazyLock;

use paxpay_blindsig::{BlindSignature, BlindedMessage, Commitment, PublicKey, Signature};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{
    Answer, Attestation, AuditProof, CheckedNetwork as NetworkFile, CircuitKeys, Id, IssuerKey,
    LogPage, Policy, PolicyDifference, ProofStatement, RegulatorKey, Search, StampedEntry,
    Submission, Token, ValidatorKey, ViewingKey, Voucher, Waiver, WaiverRequest, decode, encode,
};
use paxpay_rpc::{Advice, Content, Listing, Reservation, SelfReport, TlsKey, v2};
use paxpay_sdk::founding::{Card, Roster};
use paxpay_sdk::{
    Address, Amount, Auditor, Date, Month, Network, PaymentRequest, Phrase, Proposal, Settings,
    Sheet, pasted,
};
use paxpay_snark::ceremony::{DeltaPoints, FixedPoints, Link, Powers};
use paxpay_snark::{Proof, ProvingKey, VerifyingKey};
use prost::Message;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

macro_rules! fixture {
    ($($name:literal),*) => {
        include_str!(concat!("../../tests/fixtures/v1/", $($name),*))
    };
}

mod founding;
mod pool;
mod shop;
pub use founding::founding;
pub use pool::pool;
pub use shop::shop;

static NETWORK: LazyLock<Network> = LazyLock::new(|| {
    // It needs a runtime to be made, though no target calls a validator.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    runtime
        .block_on(Network::from_text(
            fixture!("net/network.toml"),
            Settings::default(),
        ))
        .unwrap()
});

fn from_wire<M, T>(input: &[u8]) -> Option<T>
where
    M: Message + Default + PartialEq + From<T>,
    T: TryFrom<M> + Clone,
{
    let value = T::try_from(M::decode(input).ok()?).ok()?;
    let again = T::try_from(value.clone().into()).ok().unwrap();
    assert!(M::from(again) == M::from(value.clone()));
    Some(value)
}

/// Requests, answers, log pages, listings, searches, reservations, policies and statuses, as gRPC
/// carries them.
pub fn wire(input: &[u8]) {
    if let Some(Submission {
        request,
        certificate,
    }) = from_wire::<v2::Submission, _>(input)
    {
        let id = request.body.id(NETWORK.id());
        certificate
            .iter()
            .for_each(|certificate| drop(certificate.verify(NETWORK.file(), &id)));
        if let Ok(relation) = NETWORK.file().relation(request.body.relation)
            && [true, false]
                .iter()
                .any(|regulated| relation.check_form(&request, *regulated).is_ok())
        {
            drop(
                ProofStatement::of(&request, &id)
                    .map(|statement| relation.public_inputs(&statement)),
            );
        }
    }
    drop(from_wire::<v2::PolicyDifference, PolicyDifference>(input));
    drop(from_wire::<v2::PolicyPage, Policy>(input).map(|policy| policy.verify(NETWORK.file())));
    drop(from_wire::<v2::Answer, Answer>(input));
    drop(from_wire::<v2::LogPage, LogPage>(input));
    drop(from_wire::<v2::Status, SelfReport>(input));
    if let Ok(Ok(listing)) = v2::Listing::decode(input).map(Listing::try_from) {
        assert!(Listing::try_from(v2::Listing::from(&listing)).is_ok_and(|again| again == listing));
    }
    from_wire::<v2::FindEntriesRequest, Search>(input);
    drop(from_wire::<v2::FoundEntries, Vec<StampedEntry>>(input));
    drop(from_wire::<v2::LogContents, Vec<Content>>(input));
    drop(from_wire::<v2::Advice, Advice>(input));
    drop(from_wire::<v2::Handover, paxpay_protocol::HandoverReport>(
        input,
    ));
    from_wire::<v2::CloseHandoverRequest, paxpay_protocol::Closing>(input);
    drop(from_wire::<v2::ReserveRequest, Reservation>(input));
}

fn survives_printing<T: FromStr + Display + PartialEq>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert!(
            value
                .to_string()
                .parse::<T>()
                .is_ok_and(|again| again == value)
        );
    }
}

/// What people type: addresses, payment requests, amounts, ids, dates, phrases and statements.
pub fn typed(input: &[u8]) {
    static PROOF: LazyLock<AuditProof> = LazyLock::new(|| {
        AuditProof::from_text(fixture!("exchanged/audit-proof.txt"), NETWORK.id()).unwrap()
    });
    let text = String::from_utf8_lossy(input);
    survives_printing::<Address>(&text);
    survives_printing::<PaymentRequest>(&text);
    survives_printing::<Amount>(&text);
    survives_printing::<Id>(&text);
    survives_printing::<Date>(&text);
    survives_printing::<Month>(&text);
    survives_printing::<paxpay_sdk::Helper>(&text);
    drop(text.parse::<Phrase>());
    drop(pasted::address(&text));
    drop(pasted::amount(&text, &NETWORK));
    drop(
        text.parse::<PaymentRequest>()
            .map(|request| (request.invoice(), request.again())),
    );
    drop(pasted::request(&text, &NETWORK).map(|request| request.payment(None)));
    // The statement is compiled before its missing evidence is noticed.
    let mut claim = AuditProof {
        statement: text.into(),
        ..PROOF.clone()
    };
    claim.last.chains.clear();
    assert!(
        Auditor::new(&NETWORK)
            .verify(&claim.to_text(NETWORK.id()), "fixture")
            .is_err()
    );
}

fn read_sheet(bytes: Vec<u8>, choose: impl FnOnce(Sheet) -> paxpay_sdk::Result<Sheet>) {
    if let Ok(sheet) = Sheet::from_bytes(bytes).and_then(choose) {
        drop(sheet.payments(&NETWORK));
        drop(sheet.addresses(&NETWORK));
        drop(sheet.admissions(&NETWORK));
    }
}

/// Payout sheets and lists of addresses, in any encoding. The first line is also taken for the names
/// of the columns.
pub fn sheets(input: &[u8]) {
    read_sheet(input.into(), Ok);
    if let Some((columns, rest)) = String::from_utf8_lossy(input).split_once('\n') {
        read_sheet(rest.into(), |sheet| sheet.columns(columns));
    }
}

/// Workbooks. No mutated archive would pass its checksums, so the input is also packed as each part of
/// a real one that its first element names.
pub fn workbooks(input: &[u8]) {
    const BOOKS: [&[u8]; 2] = [
        include_bytes!("../../tests/fixtures/sheets/book.xlsx"),
        include_bytes!("../../tests/fixtures/sheets/book.ods"),
    ];
    const PARTS: [(&str, usize, &str); 5] = [
        ("<worksheet", 0, "xl/worksheets/sheet1.xml"),
        ("<styleSheet", 0, "xl/styles.xml"),
        ("<sst", 0, "xl/sharedStrings.xml"),
        ("<workbook", 0, "xl/workbook.xml"),
        ("<office:", 1, "content.xml"),
    ];
    let start = String::from_utf8_lossy(&input[..input.len().min(100)]);
    let Some((_, book, name)) = PARTS.iter().find(|(tag, ..)| start.contains(tag)) else {
        return read_sheet(input.into(), |sheet| Ok(sheet.tab("payout")));
    };
    let mut archive = ZipArchive::new(Cursor::new(BOOKS[*book])).unwrap();
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    let replaced = archive.index_for_name(name);
    for index in (0..archive.len()).filter(|index| Some(*index) != replaced) {
        writer
            .raw_copy_file(archive.by_index_raw(index).unwrap())
            .unwrap();
    }
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    writer.start_file(name, stored).unwrap();
    writer.write_all(input).unwrap();
    read_sheet(writer.finish().unwrap().into_inner(), |sheet| {
        Ok(sheet.tab("payout"))
    });
}

/// The input is also read as the bare payload, since no mutated text would pass its checksum.
fn unarmored<T: Armored>(input: &[u8]) -> Option<T> {
    let payload = decode::<T>(input, T::KIND)
        .ok()
        .inspect(|value| assert!(encode(value) == input));
    payload.or_else(|| T::from_text(str::from_utf8(input).ok()?, NETWORK.id()).ok())
}

/// Tokens, proofs of payment, audit proofs, attestations, waivers and key files.
pub fn armored(input: &[u8]) {
    static KEY: LazyLock<ViewingKey> = LazyLock::new(|| {
        ViewingKey::from_text(fixture!("exchanged/viewing-key.txt"), NETWORK.id()).unwrap()
    });
    let (file, id) = (NETWORK.file(), NETWORK.id());
    pasted::is_cut_short(&String::from_utf8_lossy(input), &NETWORK);
    drop(unarmored::<Token>(input).map(|token| token.open(&KEY.note_key(), id)));
    drop(unarmored::<Voucher>(input).map(|voucher| voucher.verify(file)));
    drop(
        unarmored::<AuditProof>(input)
            .map(|proof| Auditor::new(&NETWORK).verify(&proof.to_text(id), "fixture")),
    );
    drop(unarmored::<Attestation>(input).map(|signed| signed.verify(id, file.regulator_keys())));
    drop(unarmored::<Waiver>(input).map(|waiver| waiver.0.verify(file, file.regulator_keys())));
    if let Some(request) = unarmored::<WaiverRequest>(input) {
        drop(request.verify(&paxpay_protocol::FirstRelation, id));
        drop(request.verify(&paxpay_protocol::SecondRelation, id));
    }
    if let Some(reopening) = unarmored::<paxpay_protocol::ReopeningRequest>(input) {
        drop(
            reopening
                .opening
                .verify(&paxpay_protocol::ThirdRelation, id),
        );
        drop(
            NETWORK
                .verifiers()
                .verify_request(file, &reopening.request, id),
        );
    }
    if let Some(copy) = unarmored::<paxpay_protocol::ContractCopy>(input) {
        drop(copy.funding(&KEY.note_key(), file));
        assert!(
            copy.contract.coin(Default::default(), id).is_err()
                || copy.contract.terms.arbiter_key.point().is_ok()
        );
    }
    black_box(
        unarmored::<paxpay_protocol::Verdict>(input).map(|verdict| verdict.signature.parts()),
    );
    black_box(unarmored::<paxpay_protocol::ArbiterKey>(input).map(|key| key.signer().public()));
    if let Ok(note) = decode::<paxpay_protocol::Note>(input, "note") {
        assert!(encode(&note) == input);
        drop(paxpay_protocol::NewCoin::described_by(
            &note,
            KEY.public_keys(),
            id,
        ));
    }
    if let Ok(plan) = decode::<paxpay_protocol::TransferPlan>(input, "plan") {
        assert!(encode(&plan) == input);
    }
    drop(unarmored::<ViewingKey>(input).map(|key| key.address(id).to_string()));
    drop(unarmored::<IssuerKey>(input).map(|key| key.signer()));
    drop(unarmored::<RegulatorKey>(input).map(|key| key.signer()));
    drop(unarmored::<ValidatorKey>(input).map(|key| key.share()));
}

/// Network files, proposals to change them, circuit lists, TLS keys, and founders' cards and
/// rosters.
pub fn network(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if let Ok(file) = NetworkFile::parse(&text) {
        assert!(NetworkFile::parse(file.text()).unwrap().id() == file.id());
    }
    drop(
        Proposal::from_text(&NETWORK, &text)
            .map(|proposal| (proposal.changes(), proposal.to_text())),
    );
    drop(CircuitKeys::list_from_text(&text));
    drop(TlsKey::from_pem(&text));
    drop(Card::from_text(&text));
    drop(Roster::from_text(&text).map(|roster| roster.fingerprint()));
}

fn has_one_encoding<T, E, const N: usize>(
    input: &[u8],
    read: fn(&[u8; N]) -> Result<T, E>,
    write: fn(&T) -> [u8; N],
) {
    if let Ok(bytes) = input.try_into()
        && let Ok(value) = read(bytes)
    {
        assert!(write(&value) == *bytes);
    }
}

/// Proofs, signatures, Groth16 keys, a ceremony's points and commitments, and backups.
pub fn binary(input: &[u8]) {
    static KEY: LazyLock<ProvingKey> = LazyLock::new(|| {
        ProvingKey::from_trusted_bytes(include_bytes!("../../tests/fixtures/v1/points/key.pk"))
            .unwrap()
    });
    let circuit = KEY.matrices();
    has_one_encoding(input, Proof::from_bytes, Proof::to_bytes);
    has_one_encoding(input, Signature::from_bytes, Signature::to_bytes);
    has_one_encoding(input, BlindSignature::from_bytes, BlindSignature::to_bytes);
    has_one_encoding(input, BlindedMessage::from_bytes, BlindedMessage::to_bytes);
    has_one_encoding(input, PublicKey::from_bytes, PublicKey::to_bytes);
    if let Ok(key) = VerifyingKey::from_bytes(input) {
        assert!(key.to_bytes() == input);
    }
    drop(ProvingKey::from_trusted_bytes(input));
    drop(paxpay_snark::shared::Part::from_bytes(input));
    let size = Powers::size_for(circuit).unwrap();
    drop(Powers::from_bytes(input, size).map(|powers| assert!(powers.to_bytes() == input)));
    drop(FixedPoints::from_bytes(input, circuit).map(|points| assert!(points.to_bytes() == input)));
    drop(DeltaPoints::from_bytes(input, circuit).map(|points| assert!(points.to_bytes() == input)));
    drop(Link::from_bytes(input).map(|link| link.check(None, &[0; 32], 0)));
    drop(Commitment::from_bytes(input, 1, &[0; 32]));
    drop(paxpay_validator::read_backup(
        &mut &input[..],
        &mut |_, _| Ok(()),
    ));
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::{Path, PathBuf};

    use super::*;

    fn files_in(folder: &Path) -> Vec<PathBuf> {
        let paths = fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path());
        paths
            .flat_map(|path| {
                if path.is_dir() {
                    files_in(&path)
                } else {
                    vec![path]
                }
            })
            .collect()
    }

    /// Keeps the targets in working order between runs of the fuzzer.
    #[test]
    fn no_target_panics_on_any_fixture_of_any_release() {
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures");
        let mut submissions = 0;
        for file in files_in(&fixtures) {
            let input = fs::read(&file).unwrap();
            for target in [
                wire, typed, sheets, workbooks, armored, network, binary, founding, pool,
            ] {
                target(&input);
            }
            let page = from_wire::<v2::LogPage, LogPage>(&input);
            let entries = page.iter().flat_map(|page| &page.entries);
            submissions += entries
                .filter(|entry| entry.submission.request.body.relation.number() > 1)
                .count();
        }
        assert!(
            submissions > 0,
            "no fixture reaches past the first relation"
        );
    }
}
