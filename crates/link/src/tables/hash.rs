//! The two hash tables over `.dynsym`, with the sizes that GNU ld gives them.

use barelink_image::Encoding;
use barelink_image::elf::abi;
use barelink_image::elf::write::Encoder;

fn bucket_count(symbols: usize) -> usize {
    const PRIMES: [usize; 15] = [3, 17, 37, 67, 97, 131, 197, 263, 521, 1031, 2053, 4099, 8209, 16411, 32771];
    PRIMES.into_iter().rfind(|&prime| prime <= symbols).unwrap_or(1)
}

/// `names` are the symbols from index `first` on.
pub fn system_v(names: &[&[u8]], first: usize, out: &mut Encoder) {
    let (mut buckets, mut chains) = (vec![0; bucket_count(names.len())], vec![0; first + names.len()]);
    for (index, name) in (first..).zip(names) {
        let bucket = abi::hash(name) as usize % buckets.len();
        chains[index] = std::mem::replace(&mut buckets[bucket], index);
    }
    [buckets.len(), chains.len()].into_iter().chain(buckets).chain(chains).for_each(|word| out.number(4, word as u64));
}

fn gnu_bucket_count(symbols: usize) -> usize {
    bucket_count(symbols).max(if symbols == 0 { 1 } else { 2 })
}

pub fn gnu_bucket(name: &[u8], symbols: usize) -> usize {
    abi::gnu_hash(name) as usize % gnu_bucket_count(symbols)
}

/// `names` are in the order of [`gnu_bucket`].
pub fn gnu(names: &[&[u8]], first: usize, encoding: Encoding, out: &mut Encoder) {
    let (count, word_bits) = (names.len(), 8 * encoding.word_size() as u32);
    // The Bloom filter gets 8 to 24 bits a symbol, and at least one word.
    let scale = count.next_power_of_two().ilog2() + 1;
    let shift =
        if scale < 3 { 0 } else { scale + if count >> (scale - 2) & 1 == 1 { 3 } else { 2 } }.max(word_bits.ilog2());
    let (mut filter, mut buckets) = (vec![0_u64; 1 << (shift - word_bits.ilog2())], vec![0; gnu_bucket_count(count)]);
    let mut chains = Vec::new();
    for (index, name) in names.iter().enumerate().rev() {
        let (hash, bucket) = (abi::gnu_hash(name), gnu_bucket(name, count));
        let word = (hash / word_bits) as usize % filter.len();
        filter[word] |= 1 << (hash % word_bits) | 1 << (hash.wrapping_shr(shift) % word_bits);
        let ends_bucket = std::mem::replace(&mut buckets[bucket], first + index) == 0;
        chains.push((hash & !1 | u32::from(ends_bucket)) as usize);
    }
    let header = if count == 0 { [1, 1, 1, 0] } else { [buckets.len(), first, filter.len(), shift as usize] };
    header.into_iter().for_each(|word| out.number(4, word as u64));
    filter.into_iter().for_each(|word| out.word(word));
    buckets.into_iter().chain(chains.into_iter().rev()).for_each(|word| out.number(4, word as u64));
}
