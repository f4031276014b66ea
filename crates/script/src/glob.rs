//! Shell wildcards, in which `/` and a leading dot are ordinary characters.

pub fn has_wildcard(pattern: &[u8]) -> bool {
    memchr::memchr3(b'*', b'?', b'[', pattern).is_some()
}

pub fn glob_matches(pattern: &[u8], name: &[u8]) -> bool {
    // Without a wildcard, a backslash is part of the name.
    if has_wildcard(pattern) { wildcard_matches(pattern, name) } else { pattern == name }
}

/// Stretches that a name must contain to match. In `archive:member`, either name may hold each.
pub(crate) fn literal_parts(pattern: &[u8]) -> impl Iterator<Item = &[u8]> {
    let before_sets = memchr::memchr(b'[', pattern).unwrap_or(pattern.len());
    let after_sets = memchr::memrchr(b']', &pattern[before_sets..]).map_or(pattern.len(), |at| before_sets + at + 1);
    let outside = [&pattern[..before_sets], &pattern[after_sets..]];
    outside.into_iter().flat_map(|text| text.split(|byte| b"*?\\:".contains(byte))).filter(|part| !part.is_empty())
}

/// Only the latest `*` is ever retried, which bounds the work by the product of the two lengths.
pub(crate) fn wildcard_matches(mut pattern: &[u8], mut name: &[u8]) -> bool {
    let mut retry: Option<(&[u8], &[u8])> = None;
    loop {
        let step = match (pattern, name) {
            ([b'*'], _) | ([], []) => return true,
            ([b'*', rest @ ..], _) => {
                (pattern, retry) = (rest, Some((rest, name)));
                continue;
            }
            (_, []) => return false,
            (_, [byte, ..]) => match_one(pattern, *byte),
        };
        match (step, retry) {
            (Some(rest), _) => (pattern, name) = (rest, &name[1..]),
            (None, Some((after_star, [_, later @ ..]))) => {
                (pattern, name, retry) = (after_star, later, Some((after_star, later)));
            }
            (None, _) => return false,
        }
    }
}

/// The rest of `pattern`, if its first element matches `byte`.
fn match_one(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    match pattern {
        [b'?', rest @ ..] => Some(rest),
        [b'[', set @ ..] if let Some((found, rest)) = match_set(set, byte) => found.then_some(rest),
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => (*literal == byte).then_some(rest),
        [] => None,
    }
}

/// Whether `byte` is in the set, and what follows the `]`. `None` when the set is never closed.
fn match_set(set: &[u8], byte: u8) -> Option<(bool, &[u8])> {
    let negated = matches!(set, [b'!' | b'^', ..]);
    let set = &set[usize::from(negated)..];
    // A `]` that comes first is a member.
    let end = 1 + memchr::memchr(b']', set.get(1..)?)?;
    let (mut members, mut found) = (&set[..end], false);
    while let [low, b'-', high, rest @ ..] | [low @ high, rest @ ..] = members {
        found |= (*low..=*high).contains(&byte);
        members = rest;
    }
    Some((found != negated, &set[end + 1..]))
}
