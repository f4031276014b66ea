//! Sorts the nodes of a graph into classes whose members have equal keys, and edges into equal classes.
//!
//! Only a node with an edge to one that has just changed class is looked at again. So a long chain of like nodes, which
//! splits one node at a time, takes time in step with its length.

use std::hash::Hash;

use crate::grouping;

/// The classes with more than one member, in order of their first. `edges` has a list for each key.
pub fn equal_nodes<K: Eq + Hash>(keys: Vec<K>, edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut users = vec![Vec::new(); edges.len()];
    for (node, edges) in edges.iter().enumerate() {
        edges.iter().for_each(|&to| users[to].push(node));
    }
    let (mut class_of, mut sizes) = (vec![0; edges.len()], Vec::new());
    for class in grouping::by_key(keys.into_iter().zip(0..)) {
        class.iter().for_each(|&node| class_of[node] = sizes.len());
        sizes.push(class.len());
    }
    let mut suspects: Vec<_> = (0..edges.len()).collect();
    while !suspects.is_empty() {
        suspects.retain(|&node| sizes[class_of[node]] > 1);
        let signature = |node: usize| [node].iter().chain(&edges[node]).map(|&it| class_of[it]).collect::<Vec<_>>();
        let mut parts = grouping::by_key(suspects.drain(..).map(|node| (signature(node), node)));
        // If all of a class is suspect, its largest part is the one that stays.
        parts.sort_by_key(Vec::len);
        for part in parts {
            let old = class_of[part[0]];
            if part.len() < sizes[old] {
                sizes[old] -= part.len();
                part.iter().for_each(|&node| class_of[node] = sizes.len());
                sizes.push(part.len());
                suspects.extend(part.iter().flat_map(|&node| &users[node]));
            }
        }
        suspects.sort_unstable();
        suspects.dedup();
    }
    grouping::by_key(class_of.into_iter().zip(0..).filter(|&(class, _)| sizes[class] > 1))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Two nodes differ if some walk from both meets different keys, and the shortest such walk is shorter than the graph.
    fn are_equal(keys: &[usize], edges: &[Vec<usize>]) -> Vec<Vec<bool>> {
        let table = |is_equal: &dyn Fn(usize, usize) -> bool| -> Vec<Vec<bool>> {
            (0..keys.len()).map(|a| (0..keys.len()).map(|b| is_equal(a, b)).collect()).collect()
        };
        keys.iter().fold(table(&|a, b| keys[a] == keys[b]), |known, _| {
            table(&|a, b| known[a][b] && edges[a].iter().zip(&edges[b]).all(|(&x, &y)| known[x][y]))
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn nodes_share_a_class_exactly_if_no_walk_tells_them_apart(edges in prop::collection::vec(prop::collection::vec(0..12_usize, 0..3), 12)) {
            let keys: Vec<_> = edges.iter().map(Vec::len).collect();
            let classes = equal_nodes(keys.clone(), &edges);
            for (a, row) in are_equal(&keys, &edges).into_iter().enumerate() {
                for (b, is_equal) in row.into_iter().enumerate() {
                    prop_assert_eq!(a == b || classes.iter().any(|class| class.contains(&a) && class.contains(&b)), is_equal);
                }
            }
        }
    }
}
