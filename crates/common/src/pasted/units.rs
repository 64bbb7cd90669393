//! The names of currencies, and of their parts and multiples.

/// A currency's code, and what else it is called.
const ALIASES: [(&str, &[&str]); 6] = [
    ("EUR", &["€", "euro", "euros"]),
    ("USD", &["$", "dollar", "dollars"]),
    ("GBP", &["£", "pound", "pounds"]),
    ("JPY", &["¥", "yen"]),
    ("INR", &["₹", "rupee", "rupees"]),
    ("CHF", &["franc", "francs", "franken"]),
];

/// The codes of well-known currencies. Codes that are also common words or names, such as ALL, BOB
/// and RON, are left out.
const CODES: &str = "aed ars aud bdt bgn brl cad chf clp cny cop czk dkk egp eur gbp ghs hkd huf \
    idr ils inr isk jpy kes krw kwd kzt lkr mxn myr ngn nok nzd php pkr pln qar rsd rub sar sek \
    sgd thb twd tzs uah ugx usd vnd xaf xof zar avax bnb btc busd dai doge eth eurc ltc matic trx \
    usdc usdt wbtc weth xlm xmr xrp zec";

/// Words and signs which show that a number is not in whole units of the asset: fractions,
/// multiples, percentages and a few other currencies.
const SCALES: &str = "cent cents ct cts centime centimes centavo centavos centimos centesimi \
    eurocent eurocents pence pennies rappen paise minor smallest atomic atoms raw sat sats satoshi \
    satoshis wei gwei lamports micro micros milli thousand thousands tausend tsd teur keur kusd k \
    million millions mio mn lakh lakhs crore 000 000s 1000 1000s x100 x1000 percent bps % ¢ ₿ ₽ ₩ ₺";

fn aliases_of(asset: &str) -> &'static [&'static str] {
    let entry = ALIASES
        .iter()
        .find(|(code, _)| code.eq_ignore_ascii_case(asset));
    entry.map_or(&[], |(_, aliases)| aliases)
}

/// The asset's code, and its other names.
pub(super) fn names_of(asset: &str) -> impl Iterator<Item = &str> {
    [asset].into_iter().chain(aliases_of(asset).iter().copied())
}

/// Whether the word is a name of the asset, in any case.
pub fn names_asset(word: &str, asset: &str) -> bool {
    names_of(asset).any(|name| name.eq_ignore_ascii_case(word))
}

/// Whether the word is the code or the sign of a well-known currency, in any case.
pub fn is_currency_code(word: &str) -> bool {
    let signs = ["€", "$", "£", "¥", "₹"];
    CODES
        .split(' ')
        .chain(signs)
        .any(|code| code.eq_ignore_ascii_case(word))
}

/// Whether the word, in lower case, says that amounts are not in whole units of the asset.
pub fn is_foreign_unit(word: &str, asset: &str) -> bool {
    let is_unit = is_currency_code(word)
        || SCALES.split(' ').any(|scale| scale == word)
        || ALIASES.iter().any(|(_, aliases)| aliases.contains(&word));
    is_unit && !names_asset(word, asset)
}
