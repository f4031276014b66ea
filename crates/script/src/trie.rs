//! Values under byte strings, found by the names that contain those strings.

/// Nodes and values are linked lists in two vectors, so building one costs two growing allocations.
pub(crate) struct Trie<T> {
    nodes: Vec<Node>,
    values: Vec<(T, u32)>,
}

#[derive(Clone, Copy)]
struct Node {
    byte: u8,
    first_child: u32,
    next_sibling: u32,
    first_value: u32,
}

const END: u32 = u32::MAX;

impl<T> Default for Trie<T> {
    fn default() -> Self {
        Self {
            nodes: vec![Node { byte: 0, first_child: END, next_sibling: END, first_value: END }],
            values: Vec::new(),
        }
    }
}

impl<T: Copy> Trie<T> {
    fn child(&self, parent: usize, byte: u8) -> Option<usize> {
        let mut at = self.nodes[parent].first_child as usize;
        loop {
            let node = self.nodes.get(at)?;
            if node.byte == byte {
                return Some(at);
            }
            at = node.next_sibling as usize;
        }
    }

    pub fn insert(&mut self, key: &[u8], value: T) {
        let mut at = 0;
        for &byte in key {
            at = self.child(at, byte).unwrap_or_else(|| {
                let new = self.nodes.len();
                let next_sibling = std::mem::replace(&mut self.nodes[at].first_child, new as u32);
                self.nodes.push(Node { byte, first_child: END, next_sibling, first_value: END });
                new
            });
        }
        let next = std::mem::replace(&mut self.nodes[at].first_value, self.values.len() as u32);
        self.values.push((value, next));
    }

    /// Gives each value whose key is a prefix of `name`, with the length of that key.
    pub fn visit_prefixes(&self, name: &[u8], mut found: impl FnMut(usize, T)) {
        let (mut node, mut depth) = (Some(0), 0);
        while let Some(at) = node {
            let mut entry = self.nodes[at].first_value;
            while let Some(&(value, next)) = self.values.get(entry as usize) {
                found(depth, value);
                entry = next;
            }
            node = name.get(depth).and_then(|&byte| self.child(at, byte));
            depth += 1;
        }
    }

    /// Gives each value whose key is somewhere in `name`, once for each place.
    pub fn visit_parts(&self, name: &[u8], mut found: impl FnMut(T)) {
        for start in (0..=name.len()).take_while(|_| !self.values.is_empty()) {
            self.visit_prefixes(&name[start..], |_, value| found(value));
        }
    }
}
