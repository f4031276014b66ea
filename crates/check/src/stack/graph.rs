//! The call graph, and the depths along it.
//!
//! Depths are added up in one depth-first search (Tarjan's, with a stack of its own, since call chains can be
//! long). A cycle of plain jumps needs no more stack than its deepest member. Any other cycle is recursion.

use std::collections::VecDeque;

use barelink_diag::Result;
use barelink_image::parallel;
use foldhash::HashMap;

use super::Hints;
use super::blocks::Blocks;
use super::image::Image;
use super::report::{Cause, Function, Root, Step, Unknown};
use super::roots::Start;
use super::routine::Routine;
use super::walk;

/// Real code needs about two looks at each instruction.
const FUEL_FOR_A_BYTE: u64 = 32;
/// Added to the size of each routine, which may be a label without one.
const SPARE_BYTES: u64 = 64;
/// So many routines are walked on one thread, with one share of the fuel.
const BATCH: usize = 2048;

#[derive(Clone, Copy)]
struct Edge {
    depth: i64,
    callee: usize,
    site: u64,
}

pub struct Node {
    pub entry: u64,
    pub routine: Routine,
    pub is_called: bool,
    edges: Vec<Edge>,
    depth: u64,
    is_complete: bool,
    /// The call on the deepest path.
    deepest: Option<Edge>,
}

pub struct Graph<'g, 'a> {
    pub image: &'g Image<'a>,
    pub nodes: Vec<Node>,
    by_entry: HashMap<u64, usize>,
    hinted_calls: HashMap<u64, Vec<u64>>,
    hinted_depths: HashMap<u64, u64>,
    fuel: u64,
}

impl<'g, 'a> Graph<'g, 'a> {
    /// Walks every function of the image, and whatever else they and `entries` lead to.
    pub fn build(image: &'g Image<'a>, hints: &Hints, entries: impl Iterator<Item = u64>) -> Result<Self> {
        let (nodes, by_entry, hinted_calls, hinted_depths) = Default::default();
        let fuel = FUEL_FOR_A_BYTE * (image.size() + 0x1_0000);
        let mut graph = Self { image, nodes, by_entry, hinted_calls, hinted_depths, fuel };
        for (caller, callees) in &hints.calls {
            let callees = callees.iter().map(|name| image.named(name)).collect::<Result<Vec<_>>>()?.concat();
            image
                .named(caller)?
                .into_iter()
                .for_each(|it| graph.hinted_calls.entry(it & !1).or_default().extend(&callees));
        }
        for (name, depth) in &hints.depths {
            graph.hinted_depths.extend(image.named(name)?.into_iter().map(|place| (place & !1, *depth)));
        }
        graph.explore(entries.chain(image.functions.iter().map(|function| image.place_of(function))));
        Ok(graph)
    }

    pub fn explore(&mut self, entries: impl Iterator<Item = u64>) {
        let mut next = self.nodes.len();
        entries.for_each(|entry| _ = self.node_at(entry));
        while next < self.nodes.len() {
            for routine in self.walk_from(next) {
                self.fill(next, routine);
                next += 1;
            }
        }
    }

    /// Walks the routines from node number `first` on. Each batch has fuel in proportion to its code, so that the
    /// result does not depend on the threads.
    fn walk_from(&mut self, first: usize) -> Vec<Routine> {
        let (image, nodes) = (self.image, &self.nodes[first..]);
        let most = image.size();
        let size = |node: &Node| image.function_at(node.entry).map_or(0, |it| it.size.min(most)) + SPARE_BYTES;
        let whole: u64 = nodes.iter().map(size).sum();
        let walk_batch = |batch: &[Node]| {
            let share =
                (u128::from(self.fuel) * u128::from(batch.iter().map(size).sum::<u64>()) / u128::from(whole)) as u64;
            let (mut fuel, mut blocks) = (share, Blocks::default());
            let walk = |node: &Node| match self.hinted_depths.get(&(node.entry & !1)) {
                Some(&frame) => Routine { frame, ..Routine::default() },
                None => walk::walk(image, node.entry, &mut fuel, &mut blocks),
            };
            (batch.iter().map(walk).collect::<Vec<_>>(), share - fuel)
        };
        let batches =
            parallel::map(&Vec::from_iter(nodes.chunks(BATCH)), nodes.len() > BATCH, |batch| walk_batch(batch));
        self.fuel -= batches.iter().map(|batch| batch.1).sum::<u64>();
        batches.into_iter().flat_map(|batch| batch.0).collect()
    }

    fn node_at(&mut self, entry: u64) -> usize {
        *self.by_entry.entry(entry).or_insert_with(|| {
            let (routine, edges) = Default::default();
            self.nodes.push(Node {
                entry,
                routine,
                is_called: false,
                edges,
                depth: 0,
                is_complete: false,
                deepest: None,
            });
            self.nodes.len() - 1
        })
    }

    fn fill(&mut self, index: usize, mut routine: Routine) {
        let entry = self.nodes[index].entry;
        let function = self.image.extent(entry & !1).filter(|it| it.is_sized).map_or(entry & !1, |it| it.range.start);
        let mut hinted =
            self.hinted_calls.get(&function).cloned().or_else(|| self.image.constructors_called_by(function));
        // The deepest call comes first, so later calls of the same target add nothing.
        let mut seen = foldhash::HashSet::default();
        for call in std::mem::take(&mut routine.calls) {
            let targets = match (call.target, &mut hinted) {
                (Some(target), _) => vec![target],
                (None, Some(hinted)) => std::mem::take(hinted),
                (None, None) => {
                    routine.problems.push((call.site, Cause::IndirectCall));
                    continue;
                }
            };
            for target in targets {
                let callee = self.node_at(target);
                self.nodes[callee].is_called |= call.returns_here;
                if seen.insert(callee) {
                    self.nodes[index].edges.push(Edge { depth: call.depth, callee, site: call.site });
                }
            }
        }
        self.nodes[index].routine = routine;
    }

    pub fn add_up(&mut self) {
        const DONE: usize = usize::MAX;
        // For each node: 0 before the search reaches it, then the lowest place in `open` that it leads back to.
        let mut lowest = vec![0; self.nodes.len()];
        let mut is_summed = vec![false; self.nodes.len()];
        let (mut open, mut path) = (Vec::new(), Vec::new());
        for first in 0..self.nodes.len() {
            let mut arriving = Some(first).filter(|&it| lowest[it] == 0);
            loop {
                if let Some(node) = arriving.take() {
                    open.push(node);
                    lowest[node] = open.len();
                    path.push((node, open.len(), 0));
                }
                let Some((node, place, next_edge)) = path.last_mut() else { break };
                let node = *node;
                match self.nodes[node].edges.get(*next_edge) {
                    Some(edge) if lowest[edge.callee] == 0 => arriving = Some(edge.callee),
                    Some(edge) => (lowest[node], *next_edge) = (lowest[node].min(lowest[edge.callee]), *next_edge + 1),
                    None => {
                        self.sum(node, &is_summed);
                        is_summed[node] = true;
                        if lowest[node] == *place {
                            let cycle = open.split_off(*place - 1);
                            self.close(&cycle, |it| lowest[it] != DONE);
                            cycle.into_iter().for_each(|it| lowest[it] = DONE);
                        }
                        path.pop();
                    }
                }
            }
        }
    }

    /// Calls back into the search's own path are left out, which makes the depth of recursion a lower bound.
    fn sum(&mut self, index: usize, is_summed: &[bool]) {
        let node = &self.nodes[index];
        let total = |edge: &Edge| self.nodes[edge.callee].depth.saturating_add_signed(edge.depth);
        let deepest = node.edges.iter().filter(|edge| is_summed[edge.callee]).max_by_key(|edge| total(edge));
        let deepest = deepest.copied().filter(|edge| total(edge) > node.routine.frame);
        let depth = deepest.as_ref().map_or(node.routine.frame, total);
        (self.nodes[index].depth, self.nodes[index].deepest) = (depth, deepest);
    }

    /// Finishes a set of routines that all lead to one another, or a single one.
    fn close(&mut self, cycle: &[usize], is_member: impl Fn(usize) -> bool) {
        let (mut recurses, mut is_complete) = (false, true);
        for &index in cycle {
            let node = &self.nodes[index];
            let recursive =
                node.edges.iter().find(|edge| is_member(edge.callee) && edge.depth > 0).map(|edge| edge.site);
            is_complete &= node.routine.problems.is_empty();
            is_complete &= node.edges.iter().all(|edge| is_member(edge.callee) || self.nodes[edge.callee].is_complete);
            recurses |= recursive.is_some();
            self.nodes[index].routine.problems.extend(recursive.map(|site| (site, Cause::Recursion)));
        }
        // Of equally deep members, the one whose own frame or call makes it so.
        let is_source = |index: usize| self.nodes[index].deepest.is_none_or(|edge| !is_member(edge.callee));
        let Some(&deepest) = cycle.iter().max_by_key(|&&it| (self.nodes[it].depth, is_source(it))) else { return };
        let depth = self.nodes[deepest].depth;
        for &index in cycle {
            let node = &mut self.nodes[index];
            node.is_complete = is_complete && !recurses;
            if !recurses && node.depth < depth {
                (node.depth, node.deepest) = (depth, Some(Edge { depth: 0, callee: deepest, site: node.entry }));
            }
        }
    }

    pub fn node(&self, entry: u64) -> &Node {
        &self.nodes[self.by_entry[&entry]]
    }

    pub fn root(&self, start: &Start) -> Root {
        let first = self.node(start.entry);
        let chain = std::iter::successors(Some(first), |node| Some(&self.nodes[node.deepest?.callee]));
        let step = |node: &Node| Step {
            function: self.image.name(node.entry),
            frame: node.deepest.map_or(node.routine.frame, |edge| edge.depth.max(0) as u64),
        };
        Root {
            name: self.image.name(start.entry),
            address: start.entry & !1,
            role: start.role,
            vectors: start.vectors.clone(),
            depth: first.depth,
            complete: first.is_complete,
            path: chain.map(step).collect(),
        }
    }

    /// Every routine that `entries` lead to, nearest first, with the bytes in use on the shortest way there.
    pub fn reachable(&self, entries: impl Iterator<Item = u64>) -> impl Iterator<Item = (&Node, u64)> {
        let mut queue: VecDeque<_> = entries.map(|entry| (self.by_entry[&entry], 0u64)).collect();
        let mut seen = vec![false; self.nodes.len()];
        std::iter::from_fn(move || {
            loop {
                let (index, depth) = queue.pop_front()?;
                if !std::mem::replace(&mut seen[index], true) {
                    queue.extend(
                        self.nodes[index].edges.iter().map(|it| (it.callee, depth.saturating_add_signed(it.depth))),
                    );
                    return Some((&self.nodes[index], depth));
                }
            }
        })
    }

    pub fn unknowns(&self, starts: &[Start]) -> Vec<Unknown> {
        let nodes = self.reachable(starts.iter().map(|start| start.entry));
        let mut problems: Vec<_> = nodes.flat_map(|(node, _)| &node.routine.problems).collect();
        problems.sort_unstable();
        problems.dedup();
        let describe = |&(address, cause): &(u64, Cause)| {
            let symbol = self.image.symbol_at(address).filter(|_| cause != Cause::OutsideImage);
            Unknown { cause, function: self.image.name(symbol.map_or(address, |it| it.address().0)), address }
        };
        problems.into_iter().map(describe).collect()
    }

    pub fn functions(&self) -> Vec<Function> {
        let describe = |entry: u64| {
            let node = self.node(entry);
            let is_variable = node.routine.problems.iter().any(|it| it.1 == Cause::VariableFrame);
            let (name, frame) = (self.image.name(entry), node.routine.frame);
            Function {
                name,
                address: entry & !1,
                frame,
                variable: is_variable,
                depth: node.depth,
                complete: node.is_complete,
            }
        };
        self.image.functions.iter().map(|function| describe(self.image.place_of(function))).collect()
    }
}
