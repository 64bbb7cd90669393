//! A program's commands: each usage line, with its flags beneath it.

use crate::sections;

/// A usage line, such as `paxpay wallet --dir <DIR> refund [OPTIONS] <ID> [AMOUNT]`.
#[derive(Default)]
struct Usage<'a> {
    command: Vec<&'a str>,
    required_flags: Vec<&'a str>,
    /// A required one is in angle brackets.
    positionals: Vec<&'a str>,
}

impl<'a> Usage<'a> {
    fn parse(line: &'a str) -> Self {
        let mut usage = Self::default();
        let mut words = line.split(' ').filter(|word| *word != "[OPTIONS]");
        while let Some(word) = words.next() {
            if word.starts_with("--") {
                usage.required_flags.push(word);
                // The flag's value.
                words.next();
            } else if word.starts_with(['<', '[']) {
                usage.positionals.push(word);
            } else {
                usage.command.push(word);
            }
        }
        usage
    }

    fn required_positionals(&self) -> usize {
        self.positionals
            .iter()
            .filter(|word| word.starts_with('<'))
            .count()
    }

    /// Whether every command line that fits `released` fits this too.
    fn accepts_all_of(&self, released: &Self) -> bool {
        let names = |usage: &Self| -> Vec<String> {
            usage
                .positionals
                .iter()
                .map(|word| word.replace(['<', '>', '[', ']'], ""))
                .collect()
        };
        self.required_flags
            .iter()
            .all(|flag| released.required_flags.contains(flag))
            && self.required_positionals() <= released.required_positionals()
            && names(self).starts_with(&names(released))
    }
}

pub(crate) fn breaks(released: &str, today: &str) -> Vec<String> {
    let today: Vec<_> = sections(today)
        .into_iter()
        .map(|(line, flags)| (Usage::parse(line), flags))
        .collect();
    let mut breaks = Vec::new();
    for (line, released_flags) in sections(released) {
        let released = Usage::parse(line);
        match today
            .iter()
            .find(|(usage, _)| usage.command == released.command)
        {
            Some((usage, flags)) if usage.accepts_all_of(&released) => {
                let lost = released_flags.iter().filter(|flag| !flags.contains(flag));
                breaks.extend(lost.map(|flag| format!("{} {flag}", released.command.join(" "))));
            }
            _ => breaks.push(line.to_owned()),
        }
    }
    breaks
}

#[cfg(test)]
mod tests {
    use super::breaks;

    #[test]
    fn a_command_may_ask_for_less_and_take_more_but_not_the_reverse() {
        let released =
            "p --dir <DIR> refund [OPTIONS] <ID> [AMOUNT]\n    --json\np sync\n    --json\n";
        let after = |from, to| breaks(released, &released.replacen(from, to, 1));
        let harmless = [
            ("--dir <DIR> ", ""),
            ("<ID>", "[ID]"),
            ("[AMOUNT]", "[AMOUNT] [MEMO]"),
            ("\np", "\n    --new\np"),
        ];
        for (from, to) in harmless {
            assert_eq!(after(from, to), [""; 0], "{to}");
        }
        for (from, to) in [
            ("[AMOUNT]", "<AMOUNT>"),
            (" [AMOUNT]", ""),
            ("<ID>", "--key <KEY> <ID>"),
            ("sync", "scan"),
        ] {
            assert_eq!(after(from, to).len(), 1, "{to}");
        }
        assert_eq!(after("    --json\n", ""), ["p refund --json"]);
    }
}
