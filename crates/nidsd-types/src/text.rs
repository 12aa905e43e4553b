//! Numbers in messages.

/// A number with its thousands set apart, as in `12,345`.
pub fn grouped(number: impl TryInto<u64>) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// A count with its noun, as in `1 rule` and `2 rules`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_are_set_apart_and_only_one_is_singular() {
        let counts = [0, 1, 999, 1000, 12_003_040].map(|count| counted(count, "rule"));
        assert_eq!(counts, ["0 rules", "1 rule", "999 rules", "1,000 rules", "12,003,040 rules"]);
    }
}
