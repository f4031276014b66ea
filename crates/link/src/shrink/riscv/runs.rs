//! Lists every run of steps that occurs more than once.
//!
//! Steps are grouped by their token, each group is split by the token before, and so on backwards while two members
//! are left.

use std::ops::Range;

use super::step::{Flow, Index, Step};
use super::tokens::Token;
use super::ways::Way;

/// In steps. Longer runs are stored in parts, which costs little and bounds the search.
pub const LONGEST: usize = 48;

pub struct Run {
    /// The last step of each place, as a range of [`Runs::ends`].
    ends: Range<u32>,
    /// The same run without its first step.
    pub shorter: Index,
    pub count: u8,
    pub ways: u8,
}

#[derive(Default)]
pub struct Runs {
    /// The shorter ones first.
    pub all: Vec<Run>,
    ends: Vec<u32>,
}

impl Runs {
    /// `allowed` is a set of [`Way`]s.
    pub fn of(steps: &[Step], tokens: &[Token], allowed: u8) -> Self {
        const NOWHERE: u32 = u32::MAX;
        // The token before each place, and the place's end.
        let movable = tokens.iter().zip(0..).filter(|entry| entry.0.ways != 0);
        let mut members: Vec<(u32, u32)> = movable.map(|(token, end)| (token.number, end)).collect();
        // By token: how many members have it, and then where the next of them goes.
        let mut slots = vec![0; tokens.len()];
        let (mut runs, mut parent, mut firsts) = (Self::default(), None::<usize>, Vec::new());
        loop {
            for &(token, end) in &members {
                if slots[token as usize] == 0 {
                    firsts.push((token as usize, end as usize));
                }
                slots[token as usize] += 1;
            }
            for &(token, last) in &firsts {
                let size = std::mem::replace(&mut slots[token], NOWHERE);
                let (count, ways, same) = match parent.map(|parent| &runs.all[parent]) {
                    _ if size == 1 => continue,
                    Some(parent) => (parent.count + 1, parent.ways, parent.ends.clone()),
                    None if steps[last].flow == Flow::Next => (1, allowed & Way::LINKED, 0..0),
                    None => (1, allowed, 0..0),
                };
                let ways = ways & tokens[last + 1 - usize::from(count)].ways;
                let ends = match runs.ends.len() as u32 {
                    _ if ways == 0 => continue,
                    _ if same.len() == size as usize => same,
                    start => {
                        runs.ends.resize((start + size) as usize, 0);
                        slots[token] = start;
                        start..start + size
                    }
                };
                runs.all.push(Run { ends, shorter: Index::new(parent), count, ways });
            }
            for (token, end) in members.drain(..) {
                if let Some(place) = runs.ends.get_mut(slots[token as usize] as usize) {
                    *place = end;
                    slots[token as usize] += 1;
                }
            }
            firsts.drain(..).for_each(|(token, _)| slots[token] = 0);

            parent = Some(parent.map_or(0, |parent| parent + 1));
            let Some(run) = parent.and_then(|parent| runs.all.get(parent)) else { return runs };
            for &end in runs.ends_of(run).iter().filter(|_| usize::from(run.count) < LONGEST) {
                if let Some(token) = token_before(tokens, end as usize + 1 - usize::from(run.count)) {
                    members.push((token.number, end));
                }
            }
        }
    }

    /// In order.
    pub fn ends_of(&self, run: &Run) -> &[u32] {
        &self.ends[run.ends.start as usize..run.ends.end as usize]
    }
}

/// The token by which a run that starts at a step could be longer.
pub fn token_before(tokens: &[Token], start: usize) -> Option<Token> {
    Some(tokens[start.checked_sub(1)?]).filter(|token| token.ways != 0 && !tokens[start].is_first)
}
