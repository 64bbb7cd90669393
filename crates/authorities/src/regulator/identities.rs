//! Decides which spellings of an identity are the same person, and which only look alike.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{ErrorKind, Result, invalid, quoted};
use paxpay_common::check_text;
use paxpay_protocol::Bytes;
use paxpay_vault::{Transaction, record};
use unicode_normalization::UnicodeNormalization;

use super::Regulator;
use super::person::Person;

/// The tag of an identity as [`in_plain_letters`] spells it, and the first identity that had this
/// tag. It is how look-alikes are found.
#[derive(BorshSerialize, BorshDeserialize)]
struct Look(Bytes<32>, String);
record!(Look, "look of identity", 1, |this| -> Bytes<32> { this.0 });

/// A marker that is stored once every stored person has a [`Look`].
#[derive(BorshSerialize, BorshDeserialize)]
struct LooksIndexed;
record!(LooksIndexed, "looks indexed", 1, |_| -> () {});

/// Reduces the spellings of one identity to a single form: letters and digits alone, in lower case,
/// without accents. Validators hold locks on a hash of that form, so this function must never
/// change.
fn normalise(identity: &str) -> String {
    let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    let counts =
        |c: &char| c.is_alphanumeric() || unicode_normalization::char::is_combining_mark(*c);
    // The detour through upper case makes ß equal to ss, and final sigma equal to sigma.
    identity
        .nfkd()
        .flat_map(char::to_lowercase)
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .filter(|c| !is_accent(c) && counts(c))
        .collect()
}

/// Like [`normalise`], but also writes Latin letters such as ł, ø and æ as a plain keyboard would.
/// Other scripts are kept, since many different names would become the same in Latin letters.
fn in_plain_letters(identity: &str) -> String {
    let plain = |c: char| match deunicode::deunicode_char(c) {
        Some(plain) if c < '\u{300}' => plain.to_owned(),
        _ => c.to_string(),
    };
    normalise(&String::from_iter(normalise(identity).chars().map(plain)))
}

impl Regulator {
    /// The keyed hash of an identity, which stands for the person in the register and at the
    /// validators.
    pub(super) fn identity_tag(&self, identity: &str) -> Result<Bytes<32>> {
        check_text("identity", identity, 1024)?;
        let normalised = normalise(identity);
        if normalised.is_empty() {
            return Err(invalid("the identity has no letter or digit"));
        }
        Ok(self.key.0.first().tag("identity", &normalised))
    }

    fn look_of(&self, person: &Person) -> Bytes<32> {
        self.key
            .0
            .first()
            .tag("look of identity", &in_plain_letters(&person.identity))
    }

    pub(super) fn note_look(&self, store: &Transaction, person: &Person) -> Result<()> {
        store
            .put_new(&Look(self.look_of(person), person.identity.clone()))
            .map(drop)
    }

    /// Gives a [`Look`] to each person who was stored without one. This blocks.
    pub(super) fn index_older_looks(&self) -> Result<()> {
        let note_all = |store: &Transaction| {
            store.for_each(0, |person: Person| self.note_look(store, &person))
        };
        self.register.index_once_as(&LooksIndexed, note_all)
    }

    /// Refuses a new person whose identity looks like that of someone who has an account.
    pub(super) fn expect_no_look_alike(&self, store: &Transaction, person: &Person) -> Result<()> {
        store.get(&self.look_of(person))?.map_or(Ok(()), |Look(_, known)| {
            Err(ErrorKind::AlreadyExists.because(format!(
                "{} is likely a duplicate of {}, who has an account. If they are two people, say so (--another-person)",
                quoted(&person.identity),
                quoted(&known)
            )))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{in_plain_letters, normalise};

    #[test]
    fn spelling_variants_are_one_person_and_other_people_are_not() {
        for variant in [
            "DE: José Weiß, C01X-00T47",
            " de jose\u{301} WEISS c01x00t47\n",
            "ＤＥ\u{200b}JOSE\u{a0}WEIẞ C01X 00T47",
        ] {
            assert_eq!(normalise(variant), "dejoseweissc01x00t47");
        }
        assert_ne!(normalise("か"), normalise("が"));
        assert_eq!(normalise("Łukasz"), "łukasz");
    }

    #[test]
    fn f32_only_latin_letters_have_plain_ones() {
        assert_eq!(
            in_plain_letters("Łukasz Søren Đorđe Ħæ"),
            "lukaszsorendordehae"
        );
        assert_ne!(in_plain_letters("王伟"), in_plain_letters("王薇"));
    }
}
