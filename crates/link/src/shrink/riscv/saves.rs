//! Shares the saving and restoring of registers between functions, much as `-msave-restore` does.
//!
//! Compilers put the same registers at the same distances from the top of a frame. But frames differ in size, and the
//! scheduler mixes the saves with other work, so they seldom repeat as they stand. Here a free register is pointed at
//! the top of the frame, and one chain of stores or loads serves every function, each entering it at its lowest slot:
//!
//! ```text
//! addi sp, sp, -160        addi sp, sp, -160       sd s1, -24(a5)
//! sd   s0, 144(sp)         addi a5, sp, 160        sd s0, -16(a5)
//! mv   s0, a0              jal  t0, chain          sd ra, -8(a5)
//! sd   ra, 152(sp)         mv   s0, a0             jr t0
//! sd   s1, 136(sp)
//! ```
//!
//! The frame is the same as before, and nothing is ever stored below `sp`.

use std::cmp::Reverse;
use std::ops::Range;

use barelink_isa::riscv::{SP, T0};

use super::NEARBY;
use super::anchors::Anchor;
use super::districts::District;
use super::encode::short_add;
use super::step::{Flow, Framing, Step};
use super::tokens::Token;
use super::ways::Way;
use crate::bytes::Map;
use crate::grouping;

/// The registers that may point at the frame: `a2` to `a5` can be set in 16 bits, and `t1` is more often free.
const BASES: [u8; 5] = [15, 14, 13, 12, 6];

/// A register, and its offset from the top of the frame.
pub type Slot = (u8, i32);

/// The steps of a function from its first save to its last, or from its first restore to its return.
pub struct Site {
    pub steps: Range<usize>,
    /// The steps in between that do something else. They stay.
    pub others: Vec<usize>,
    /// Saves beyond a step that cannot make room. They just go.
    pub later: Vec<usize>,
    pub frame_size: i32,
    /// From the top down.
    pub slots: Vec<Slot>,
    /// The registers that are not free where it would jump.
    busy: u32,
    /// The bytes of `steps` that the jump can have.
    room: i32,
    /// The bytes that it is expected to take if it does not.
    cost: i32,
}

pub struct Chain {
    /// [`Way::ThroughOther`] for saves, and [`Way::Tail`] for restores.
    pub way: Way,
    pub base: u8,
    pub anchor: Anchor,
    /// The slots of each are the top ones of the first.
    pub sites: Vec<Site>,
}

impl Site {
    /// The bytes that a chain through `base` would save here.
    fn gain(&self, way: Way, base: u8, is_compressed: bool) -> i32 {
        let size = if is_compressed && short_add(base, SP, self.frame_size).is_some() { 6 } else { 8 };
        let needs = 1 << base | u32::from(way != Way::Tail) << T0;
        if self.busy & needs == 0 && size <= self.room { (self.cost - size).max(0) } else { 0 }
    }
}

/// Takes the steps of its chains out of `tokens`.
pub fn find(district: District, tokens: &mut [Token]) -> Vec<Chain> {
    let District { program, facts, base, .. } = district;
    let kinds = sites(district, tokens).into_iter().map(|(way, site)| {
        let code = program.code_of(base + site.steps.start);
        ((way as u8, facts[code.id].zone, code.is_compressed), (way, site))
    });
    let mut chains = Vec::new();
    for group in grouping::by_key(kinds) {
        let (way, mut sites): (_, Vec<_>) = (group[0].0, group.into_iter().map(|entry| entry.1).collect());
        sites.sort_by_key(|site| Reverse(site.slots.len()));
        let is_compressed = program.code_of(base + sites[0].steps.start).is_compressed;
        let mut bases = BASES;
        bases.sort_by_cached_key(|&base| -sites.iter().map(|site| site.gain(way, base, is_compressed)).sum::<i32>());
        for register in bases {
            link(district, way, register, &mut sites, &mut chains);
        }
    }
    for site in chains.iter_mut().flat_map(|chain| &mut chain.sites) {
        site.steps.clone().chain(site.later.iter().copied()).for_each(|step| tokens[step].ways = 0);
        site.steps = site.steps.start + base..site.steps.end + base;
        site.others.iter_mut().chain(&mut site.later).for_each(|step| *step += base);
    }
    chains
}

/// Makes the chains through `register` that pay, from `sites`, which come longest first.
fn link(district: District, way: Way, register: u8, sites: &mut Vec<Site>, chains: &mut Vec<Chain>) {
    let Some(code) = sites.first().map(|site| district.program.code_of(district.base + site.steps.start)) else {
        return;
    };
    let unit = if code.is_compressed { 2 } else { 4 };
    let gain = |site: &Site| site.gain(way, register, code.is_compressed);
    let address = |site: &Site| district.steps[site.steps.start].address;
    let suitable = sites.iter().enumerate().filter(|entry| gain(entry.1) > 0);
    let kinds = grouping::by_key(suitable.map(|(index, site)| (&site.slots[..], index)));
    let mut unserved: Map<_, _> = kinds.iter().map(|kind| (&sites[kind[0]].slots[..], kind)).collect();
    let mut found = Vec::new();
    for slots in kinds.iter().map(|kind| &sites[kind[0]].slots) {
        if !unserved.contains_key(&slots[..]) {
            continue;
        }
        let tops = || (1..=slots.len()).rev().map(|count| &slots[..count]);
        let mut members: Vec<usize> = tops().filter_map(|top| unserved.get(top)).flat_map(|&it| it).copied().collect();
        let mut addresses: Vec<_> = members.iter().map(|&member| address(&sites[member])).collect();
        addresses.sort_unstable();
        let zone = district.facts[code.id].zone.unwrap_or(0);
        let Some((anchor, _)) = district.anchors.busiest(zone, &addresses, NEARBY) else { continue };
        members.retain(|&member| address(&sites[member]).abs_diff(anchor.0) < NEARBY);
        let body = 4 * slots.len() as i32 + if way == Way::Tail { 2 * unit } else { unit };
        if members.iter().map(|&member| gain(&sites[member])).sum::<i32>() > body {
            tops().for_each(|top| _ = unserved.remove(top));
            found.push((anchor, members));
        }
    }
    drop(unserved);
    let mut left: Vec<_> = sites.drain(..).map(Some).collect();
    for (anchor, members) in found {
        let sites = members.into_iter().filter_map(|member| left[member].take()).collect();
        chains.push(Chain { way, base: register, anchor, sites });
    }
    sites.extend(left.into_iter().flatten());
}

fn sites(district: District, tokens: &[Token]) -> Vec<(Way, Site)> {
    let (mut sites, allows) = (Vec::new(), |way: Way| district.allowed & way as u8 != 0);
    for function in district.functions {
        let steps = function.steps.start - district.base..function.steps.end - district.base;
        let opening = steps.clone().find(|&it| matches!(district.steps[it].framing(), Framing::Adjusts(..0)));
        let Some(opening) = opening else { continue };
        let written = district.steps[steps.start..opening].iter().fold(0, |all, step| all | step.writes);
        let saving =
            allows(Way::ThroughOther).then(|| site(district, tokens, opening, written, opening + 1..steps.end));
        sites.extend(saving.flatten().map(|site| (Way::ThroughOther, site)));
        for end in (opening + 1..steps.end).filter(|&it| district.steps[it].flow == Flow::Return && allows(Way::Tail)) {
            let restoring = site(district, tokens, end - 1, 0, (opening + 1..end - 1).rev());
            sites.extend(restoring.filter(|_| !district.steps[end].is_entered).map(|site| (Way::Tail, site)));
        }
    }
    // Where the very same steps recur, plain outlining does better.
    let numbers = |site: &Site| tokens[site.steps.clone()].iter().map(|token| token.number).collect::<Vec<_>>();
    for equals in grouping::by_key(sites.iter().map(|entry| numbers(&entry.1)).zip(0_usize..)) {
        for &index in &equals {
            let site: &mut Site = &mut sites[index].1;
            let others: i32 = site.others.iter().map(|&it| i32::from(district.steps[it].length)).sum();
            site.cost -= site.room - site.room.min(4 + (site.room + others) / equals.len() as i32 - others);
        }
    }
    sites
}

/// Walks away from the step that opens or closes a frame, for as long as its saves or restores can move towards it.
/// `crossed` are the registers that have been used in a way that forbids it.
fn site(
    district: District,
    tokens: &[Token],
    adjusting: usize,
    mut crossed: u32,
    walk: impl Iterator<Item = usize>,
) -> Option<Site> {
    let steps = district.steps;
    let Framing::Adjusts(by) = steps[adjusting].framing() else { return None };
    let (is_saving, frame_size) = (by < 0, by.abs());
    let is_plain = |step: &Step| step.relocation.get().is_none() && !step.sets_frame_pointer();
    let (mut slots, mut moved, mut later, mut is_cut) = (Vec::new(), Vec::new(), Vec::new(), false);
    for index in walk {
        let step = &steps[index];
        let is_joined = (index > adjusting) == is_saving && !steps[index + usize::from(!is_saving)].is_entered;
        if !is_joined || step.flow != Flow::Next || step.writes >> SP & 1 != 0 || tokens[index].ways == 0 {
            break;
        }
        match (step.framing(), is_saving) {
            (Framing::Saves(register @ ..32, offset), true) | (Framing::Restores(register @ ..32, offset), false)
                if crossed >> register & 1 == 0 && (0..frame_size).contains(&offset) =>
            {
                crossed |= 1 << register;
                slots.push((register, offset - frame_size));
                if is_cut { &mut later } else { &mut moved }.push(index);
            }
            (Framing::Saves(..), false) => break,
            _ if is_saving => {
                crossed |= step.writes;
                is_cut |= !is_plain(step) && !moved.is_empty();
            }
            _ if is_plain(step) => crossed |= step.reads | step.writes,
            _ => break,
        }
    }
    let (&near, &far) = moved.first().zip(moved.last()).filter(|_| frame_size < 2048)?;
    let (range, jump) = if is_saving { (near..far + 1, near) } else { (far..adjusting + 2, adjusting) };
    let others: Vec<_> = (range.start..far.max(adjusting)).filter(|index| !moved.contains(index)).collect();
    let length = |&index: &usize| i32::from(steps[index].length);
    let room = range.clone().filter(|index| !others.contains(index)).map(|index| length(&index)).sum::<i32>();
    let cost = room + later.iter().map(length).sum::<i32>();
    slots.sort_by_key(|slot| Reverse(slot.1));
    Some(Site { steps: range, others, later, room, frame_size, slots, busy: district.busy[jump], cost })
}
