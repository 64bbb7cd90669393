//! What a heading means. Each list of words is in lower case and without accents.

use paxpay_client::{Result, invalid, quoted};
use paxpay_common::pasted::{is_foreign_unit, names_asset, trim, words_of};

use crate::columns::Role;
use crate::table::Row;

const ADDRESS: &str = "address addresses addr adresse adressen adres direccion indirizzo endereco \
    wallet wallets recipient receiver payee beneficiary destination to empfanger beneficiaire \
    destinataire destinatario";
const AMOUNT: &str = "amount amt value sum betrag summe montant importe monto importo bedrag valor \
    kwota belopp";
const MEMO: &str = "memo message note notes comment description reference ref purpose remark \
    verwendungszweck zweck betreff libelle motif concepto causale omschrijving";
/// Numbers under these headings are not amounts to pay, or not what the recipient is due.
const NOT_AMOUNT: &str = "id no nr num number index row line key hours days quantity qty count year \
    month date phone zip fee fees tax rate balance limit decimals share shares weight invoice order \
    ref reference from";
/// Words that may stand in brackets after `amount` without changing its unit.
const HARMLESS: &str = "in net netto gross brutto due total to be pay paid payable payment payout \
    required incl excl vat tax after before salary wages bonus monthly weekly for decimal q1 q2 q3 \
    q4 january february march april may june july august september october november december";

/// Whether any of `words` is in `list`, whose words are separated by spaces.
pub(super) fn has_any(words: &[String], list: &str) -> bool {
    words
        .iter()
        .any(|word| list.split(' ').any(|listed| listed == word))
}

/// The role that a heading names outright, as `Amount (EUR)` does.
pub(super) fn plain_role(heading: &str) -> Option<Role> {
    let name = trim(heading)
        .trim_matches(['"', '#'])
        .split(['(', '['])
        .next()?
        .trim();
    Role::PARTS
        .into_iter()
        .find(|role| name.eq_ignore_ascii_case(role.name()))
}

/// Whether a heading such as `walletAddress` or `Betrag` suggests the role.
pub(super) fn suggests(heading: &str, role: Role) -> bool {
    let words = words_of(heading);
    match role {
        Role::Address => has_any(&words, ADDRESS) && !is_of_another_party(heading),
        Role::Amount => has_any(&words, AMOUNT) && !rules_out_amount(heading),
        Role::Memo => has_any(&words, MEMO) && !has_any(&words, "internal private intern"),
        _ => false,
    }
}

/// Whether a heading has no word but those for the role, so that it settles which of several columns
/// is meant. `Wallet address` does, and `Return address` does not.
pub(super) fn names_only(heading: &str, role: Role) -> bool {
    let own = if role == Role::Address {
        ADDRESS
    } else {
        AMOUNT
    };
    let name = heading.split(['(', '[']).next().unwrap_or_default();
    let is_own = |word| {
        let word = std::slice::from_ref(word);
        has_any(word, own) || has_any(word, "pay payment payout paxpay sanctioned listed blocked")
    };
    suggests(heading, role) && words_of(name).iter().all(is_own)
}

pub(super) fn mentions_amount(heading: &str) -> bool {
    has_any(&words_of(heading), AMOUNT)
}

/// The words of a heading, with compounds such as `usdamount` taken apart.
fn unglued_words(heading: &str) -> Vec<String> {
    let mut words = Vec::new();
    for word in words_of(heading) {
        let rest = AMOUNT
            .split(' ')
            .filter(|name| name.len() > 3)
            .find_map(|name| word.strip_prefix(name).or(word.strip_suffix(name)));
        match rest.filter(|rest| rest.len() > 2) {
            Some(rest) => words.extend(["amount".into(), rest.into()]),
            None => words.push(word),
        }
    }
    words
}

/// Whether the addresses under this heading belong to someone other than the row's subject, such as
/// the sender.
pub(super) fn is_of_another_party(heading: &str) -> bool {
    let others = "from sender payer source token contract refund return funding change old previous former victim \
                  reporter reported counterparty related note notes absender";
    has_any(&words_of(heading), others)
}

pub(super) fn rules_out_amount(heading: &str) -> bool {
    heading.trim() == "#" || has_any(&words_of(heading), NOT_AMOUNT)
}

/// Refuses a heading of the amount column that gives the amounts in anything but whole units of the
/// asset. An unknown word in brackets may be a unit, so it is refused too, unless the user has
/// `named` this column.
pub(super) fn check_unit(heading: &str, asset: &str, named: bool) -> Result<()> {
    let words = unglued_words(heading);
    let after_in = words
        .iter()
        .skip_while(|word| *word != "in")
        .skip(1)
        .cloned();
    let in_brackets = words_of(heading.split_once(['(', '[']).unwrap_or_default().1);
    let is_year = |word: &str| {
        word.parse()
            .is_ok_and(|year: u16| (1990..2200).contains(&year))
    };
    let is_unknown = |word: &String| {
        !names_asset(word, asset)
            && !is_year(word)
            && !has_any(std::slice::from_ref(word), HARMLESS)
    };
    let heading = quoted(heading);
    if words.iter().any(|word| is_foreign_unit(word, asset)) {
        return Err(invalid(format!(
            "the heading {heading} gives the amounts in another unit than {asset}; convert them, and \
             mend the heading"
        )));
    }
    if !named && after_in.chain(in_brackets).any(|word| is_unknown(&word)) {
        return Err(invalid(format!(
            "the heading {heading} may give the amounts in another unit than {asset}. If they are in \
             {asset}, name that column (--columns amount=NUMBER)"
        )));
    }
    Ok(())
}

/// Refuses a title or a footnote such as `All amounts in USD`, or a heading such as `Amount (USD)`
/// that was not taken for the header.
pub(super) fn check_title(row: &Row, asset: &str) -> Result<()> {
    let words: Vec<_> = row
        .filled()
        .flat_map(|(_, text)| unglued_words(text))
        .collect();
    let names_unit = |pair: &&[String]| {
        let is_lead = has_any(&pair[..1], "in en currency unit units wahrung devise")
            || has_any(&pair[..1], AMOUNT);
        // A number after `Amount` is a figure in a title, and not a multiplier.
        is_lead && !pair[1].starts_with(char::is_numeric) && is_foreign_unit(&pair[1], asset)
    };
    match words.windows(2).find(names_unit) {
        None => Ok(()),
        Some(pair) => Err(invalid(format!(
            "it says {}, and the amounts must be in {asset}",
            quoted(&pair.join(" "))
        ))),
    }
}

/// Whether a cell labels a row as the sum of others.
pub(super) fn is_total(cell: &str) -> bool {
    let labels = "total totals subtotal sum summe gesamt gesamtsumme gesamtbetrag zwischensumme \
                  totale totaal suma somme razem";
    has_any(&words_of(cell), labels)
}
