//! The Python package: each class, with its fields and methods beneath it.

use crate::sections;

/// Whether `today` is the method `released`, perhaps with more parameters that all have defaults.
fn keeps_method(released: &str, today: &str) -> bool {
    let (Some((old_call, old_result)), Some((new_call, new_result))) =
        (released.rsplit_once(") -> "), today.rsplit_once(") -> "))
    else {
        return false;
    };
    let Some(added) = new_call.strip_prefix(old_call) else {
        return false;
    };
    // A comma inside a type's brackets starts no parameter, and the text after it has no colon.
    let mut parameters = added.split(": ").skip(1);
    old_result == new_result
        && added.starts_with(", ")
        && parameters.all(|rest| rest.contains(" = "))
}

/// A field that is new must have a default, or code that makes the record would break.
fn is_required_field(member: &str) -> bool {
    !member.contains("def ") && !member.contains(" = ")
}

/// Whether `today` is the field `released`, which has gained a default.
fn keeps_field(released: &str, today: &str) -> bool {
    let added = today.strip_prefix(released);
    is_required_field(released) && added.is_some_and(|added| added.starts_with(" = "))
}

pub(crate) fn breaks(released: &str, today: &str) -> Vec<String> {
    let today = sections(today);
    let mut breaks = Vec::new();
    for (heading, released_members) in sections(released) {
        let Some((_, members)) = today.iter().find(|(other, _)| *other == heading) else {
            breaks.push(heading.to_owned());
            continue;
        };
        let is_kept = |old: &str| {
            members
                .iter()
                .any(|new| *new == old || keeps_method(old, new) || keeps_field(old, new))
        };
        let lost = released_members.iter().filter(|old| !is_kept(old));
        let demanded = members
            .iter()
            .filter(|new| is_required_field(new) && !released_members.contains(new));
        breaks.extend(
            lost.chain(demanded)
                .map(|member| format!("{heading}: {member}")),
        );
    }
    breaks
}

#[cfg(test)]
mod tests {
    use super::breaks;

    #[test]
    fn a_class_may_gain_only_what_has_a_default() {
        let released = "class A\n    size: int\n    def pay(self, to: str) -> Sent\n";
        let after = |from, to| breaks(released, &released.replacen(from, to, 1)).len();
        assert_eq!(
            after("to: str", "to: str, *, rows: dict[str, int] = None"),
            0
        );
        assert_eq!(
            after(
                "int\n",
                "int\n    more: bool = False\n    def new(self) -> None\n"
            ),
            0
        );
        assert_eq!(after("size: int", "size: int = 0"), 0);
        for (from, to) in [
            ("size: int", "size: int | None = None"),
            ("to: str", "to: str, memo: str"),
            ("to: str", "payee: str"),
            ("Sent", "str"),
            ("int\n", "int\n    more: bool\n"),
            ("    size: int\n", ""),
            ("A", "B"),
        ] {
            assert_eq!(after(from, to), 1, "{to}");
        }
    }
}
