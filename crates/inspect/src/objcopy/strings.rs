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
            order.push(index);
        }
    }
    let mut hosts = vec![usize::MAX; names.len()];
    // Sorted by their reversed text, the strings that end with a given one follow it directly.
    // Of equal ones, the first used comes last.
    order.reverse();
    barelink_image::sorting::by_reversed_text(&mut order, |index| names[index as usize]);
    let mut host = None;
    for &index in order.iter().rev() {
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

#[cfg(test)]
mod tests {
    #[test]
    fn endings_and_repeats_are_stored_once() {
        let (table, offsets) = super::pack(&[b".text.long", b"a", b".rel.text.long", b"", b"a"]);
        assert_eq!((&table[..], &offsets[..]), (&b"\0a\0.rel.text.long\0"[..], &[7, 1, 3, 0, 1][..]));
    }
}
