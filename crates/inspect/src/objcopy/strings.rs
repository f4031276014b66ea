//! Builds a string table in which a string that ends another is not stored again.

/// The table, and the offset of each name in it. Strings stand in the order of their first use.
pub fn pack(names: &[&[u8]]) -> (Vec<u8>, Vec<u32>) {
    // Most symbols are mapping symbols with the same few names, which need not all be sorted.
    let (mut order, mut firsts) = (Vec::new(), Vec::with_capacity(names.len()));
    let mut first_of_kind = [None; 256];
    for (index, name) in (0..).zip(names) {
        let first =
            if let [b'$', kind, ..] = **name { *first_of_kind[usize::from(kind)].get_or_insert(index) } else { index };
        firsts.push(if first != index && names[first as usize] == *name { first } else { index });
        if firsts[index as usize] == index {
            order.push((ending(name), index));
        }
    }
    let mut hosts = vec![usize::MAX; names.len()];
    // Sorted by their reversed text, the strings that end with a given one follow it directly.
    sort_from(&mut order, names, 0);
    let mut host = None;
    for &(_, index) in order.iter().rev() {
        let index = index as usize;
        hosts[index] = *host.insert(host.filter(|&host: &usize| names[host].ends_with(names[index])).unwrap_or(index));
    }

    let (mut table, mut offsets) = (vec![0], vec![0; names.len()]);
    for (index, name) in names.iter().enumerate().filter(|&(index, name)| hosts[index] == index && !name.is_empty()) {
        offsets[index] = table.len() as u32;
        table.extend_from_slice(name);
        table.push(0);
    }
    for (index, name) in names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        let host = hosts[firsts[index] as usize];
        offsets[index] = offsets[host] + (names[host].len() - name.len()) as u32;
    }
    (table, offsets)
}

/// Sorts names whose last `skipped` bytes agree, eight bytes at a time. Of equal names, the first used comes last.
fn sort_from(order: &mut [(u64, u32)], names: &[&[u8]], skipped: usize) {
    const MAX_KEYED: usize = 256;
    if skipped >= MAX_KEYED {
        let reversed = |index: u32| names[index as usize].iter().rev();
        return order.sort_by(|one, other| reversed(one.1).cmp(reversed(other.1)));
    }
    order.sort_unstable_by_key(|&(key, index)| (key, !index));
    for tied in order.chunk_by_mut(|one, other| one.0 == other.0).filter(|tied| tied.len() > 1 && tied[0].0 as u8 != 0)
    {
        for (key, index) in tied.iter_mut() {
            let name = names[*index as usize];
            *key = ending(&name[..name.len() - skipped - 8]);
        }
        sort_from(tied, names, skipped + 8);
    }
}

/// Orders like the name's last eight bytes, reversed.
fn ending(name: &[u8]) -> u64 {
    name.last_chunk().map_or_else(
        || name.iter().fold(0, |key, &byte| key >> 8 | u64::from(byte) << 56),
        |&end| u64::from_le_bytes(end),
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn endings_and_repeats_are_stored_once() {
        let (table, offsets) = super::pack(&[b".text.long", b"a", b".rel.text.long", b"", b"a"]);
        assert_eq!((&table[..], &offsets[..]), (&b"\0a\0.rel.text.long\0"[..], &[7, 1, 3, 0, 1][..]));
    }
}
