//! The options of an IPv4 or TCP header, which have one format.

/// Each option's kind, with its value if that is whole. The walk ends at the end-of-list option or a bad length.
pub fn options(bytes: &[u8]) -> impl Iterator<Item = (u8, Option<&[u8]>)> {
    let mut rest = bytes;
    std::iter::from_fn(move || {
        let (kind, value, next) = match *rest {
            [] => return None,
            [1, ref next @ ..] => (1, None, next),
            [kind @ 2..=255, length @ 2..=255, ..] => {
                (kind, rest.get(2..length.into()), rest.get(length.into()..).unwrap_or_default())
            }
            [kind, ..] => (kind, None, &rest[..0]),
        };
        rest = next;
        Some((kind, value))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_is_passed_over_and_a_bad_length_ends_the_walk() {
        let found = |bytes| Vec::from_iter(options(bytes));
        assert_eq!(found(&[1, 2, 4, 5, 180, 0, 3, 3, 7]), [(1, None), (2, Some(&[5, 180][..])), (0, None)]);
        assert_eq!(found(&[7, 0, 3, 3, 7]), [(7, None)]);
        assert_eq!(found(&[2, 9, 5]), [(2, None)]);
    }
}
