//! Stable sorts by texts that have long stretches in common, as symbol names and messages do.
//!
//! Comparing two such texts means two cache misses and a long scan. Instead the items are sorted by seven bytes at a
//! time, held beside them as one number, and only those that still tie go on to their next seven.

const STEP: usize = 7;

pub fn by_text<'t, T: Copy>(items: &mut [T], text: impl Fn(T) -> &'t [u8]) {
    by_steps(items, |item, depth| {
        let rest = &text(item)[depth..];
        let padded = || std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0));
        key(u64::from_be_bytes(rest.first_chunk().copied().unwrap_or_else(padded)), rest)
    });
}

/// As if each text were read from its end.
pub fn by_reversed_text<'t, T: Copy>(items: &mut [T], text: impl Fn(T) -> &'t [u8]) {
    by_steps(items, |item, depth| {
        let rest = &text(item)[..text(item).len() - depth];
        let padded = || std::array::from_fn(|at| (rest.len() + at).checked_sub(8).map_or(0, |at| rest[at]));
        key(u64::from_le_bytes(rest.last_chunk().copied().unwrap_or_else(padded)), rest)
    });
}

/// The last byte gives the length, so that a text comes before those that only add zeros to it.
#[inline]
fn key(next_bytes: u64, rest: &[u8]) -> u64 {
    next_bytes & !0xff | rest.len().min(STEP + 1) as u64
}

fn by_steps<T: Copy>(items: &mut [T], key_at: impl Fn(T, usize) -> u64) {
    // The key, then the item's position, which keeps equal ones in order.
    let mut order: Vec<u128> = (0..items.len() as u128).collect();
    let mut pending = vec![(0..items.len(), 0)];
    while let Some((range, depth)) = pending.pop() {
        let (mut start, tied) = (range.start, &mut order[range]);
        for entry in tied.iter_mut() {
            let position = *entry as usize;
            *entry = u128::from(key_at(items[position], depth)) << 64 | position as u128;
        }
        tied.sort_unstable();
        for equal in tied.chunk_by(|a, b| a >> 64 == b >> 64) {
            let goes_on = equal.len() > 1 && (equal[0] >> 64) as u8 > STEP as u8;
            pending.extend(goes_on.then_some((start..start + equal.len(), depth + STEP)));
            start += equal.len();
        }
    }
    let sorted: Vec<_> = order.into_iter().map(|entry| items[entry as usize]).collect();
    items.copy_from_slice(&sorted);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn agrees_with_the_standard_sort(texts in prop::collection::vec("a{0,16}[ab\0]{0,3}a{0,16}", 0..40)) {
            let texts: Vec<_> = texts.into_iter().map(|text| text.leak().as_bytes()).enumerate().collect();
            let (mut ours, mut standard) = (texts.clone(), texts);
            super::by_text(&mut ours, |item| item.1);
            standard.sort_by_key(|item| item.1);
            prop_assert_eq!(&ours, &standard);
            super::by_reversed_text(&mut ours, |item| item.1);
            standard.sort_by(|a, b| a.1.iter().rev().cmp(b.1.iter().rev()));
            prop_assert_eq!(ours, standard);
        }
    }
}
