//! Groups items by a key, in an order that does not depend on hashing.

use std::hash::Hash;

use crate::bytes::Map;

/// The items of each distinct key, in order of appearance.
pub fn by_key<K: Eq + Hash, T>(items: impl Iterator<Item = (K, T)>) -> Vec<Vec<T>> {
    let (mut positions, mut groups) = (Map::default(), Vec::<Vec<T>>::new());
    for (key, item) in items {
        let position = *positions.entry(key).or_insert(groups.len());
        groups.resize_with(positions.len(), Vec::new);
        groups[position].push(item);
    }
    groups
}
