//! The compressed form of initialised data, chosen for the size of its decoder.
//!
//! It is a list of tokens that ends with a zero. A token's upper three bits count the literal bytes that follow it. Its
//! lower five count the bytes to repeat after those; if there are any, one more byte says how far back they start,
//! less one.

const MOST_LITERALS: usize = 7;
const LONGEST_MATCH: usize = 31;
const WINDOW: usize = 256;

pub fn pack(data: &[u8]) -> Vec<u8> {
    // For each position, the latest one before it that starts with the same byte.
    let mut latest = [usize::MAX; 256];
    let previous: Vec<_> =
        (0..data.len()).map(|at| std::mem::replace(&mut latest[usize::from(data[at])], at)).collect();
    let longest_match = |at: usize| {
        let earlier = std::iter::successors(Some(previous[at]), |&from| previous.get(from).copied());
        let mut best = (0, 0);
        for from in earlier.take_while(|&from| from < at && at - from <= WINDOW) {
            let length = data[from..].iter().zip(&data[at..]).take(LONGEST_MATCH).take_while(|(a, b)| a == b).count();
            best = best.max((length, from));
            if length == LONGEST_MATCH {
                break;
            }
        }
        best
    };
    let (mut packed, mut start, mut at) = (Vec::new(), 0, 0);
    while start < data.len() {
        let (length, from) =
            Some(at).filter(|&at| at < data.len()).map(longest_match).filter(|it| it.0 > 1).unwrap_or((0, 0));
        if length == 0 && at - start < MOST_LITERALS && at < data.len() {
            at += 1;
            continue;
        }
        packed.push(((at - start) << 5 | length) as u8);
        packed.extend_from_slice(&data[start..at]);
        packed.extend((length > 0).then(|| (at - from - 1) as u8));
        at += length;
        start = at;
    }
    packed.push(0);
    packed
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn unpack(packed: &[u8]) -> Vec<u8> {
        let (mut bytes, mut data) = (packed.iter().copied(), Vec::new());
        while let token @ 1.. = bytes.next().unwrap() {
            data.extend(bytes.by_ref().take(usize::from(token >> 5)));
            let back = if token & 31 == 0 { 0 } else { usize::from(bytes.next().unwrap()) + 1 };
            (0..token & 31).for_each(|_| data.push(data[data.len() - back]));
        }
        assert_eq!(bytes.next(), None);
        data
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn packed_data_unpacks_to_itself(runs in prop::collection::vec((any::<u8>(), 0..4_u32, 1..50_usize), 0..200)) {
            let run = |(byte, rarity, length): (u8, u32, usize)| vec![byte >> (2 * rarity); if rarity == 3 { length } else { 1 }];
            let data: Vec<u8> = runs.into_iter().flat_map(run).collect();
            prop_assert_eq!(unpack(&pack(&data)), data);
        }
    }
}
