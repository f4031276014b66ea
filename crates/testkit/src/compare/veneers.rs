//! Allows ARM veneers to change places, and nothing else with them.
//!
//! Veneers are paired by name. A byte may then differ only inside a veneer, whose body is compared with its
//! partner's, or in a branch that reaches the two members of one pair.

use std::collections::BTreeMap;

use super::contrast;
use crate::elf::{Elf, Symbol};

pub fn is_veneer(symbol: &Symbol) -> bool {
    let has_suffix = ["_veneer", "_from_arm", "_from_thumb"].iter().any(|suffix| symbol.name.ends_with(suffix));
    let is_secure_gateway = symbol.section == ".gnu.sgstubs" && symbol.size == 8;
    symbol.name.starts_with("__") && has_suffix || is_secure_gateway
}

pub struct Veneers<'a> {
    elfs: [&'a Elf; 2],
    /// GNU ld's, then barelink's.
    pairs: Vec<[&'a Symbol; 2]>,
}

fn start(veneer: &Symbol) -> u64 {
    veneer.value & !1
}

impl<'a> Veneers<'a> {
    pub fn pair(gnu: &'a Elf, ours: &'a Elf) -> Veneers<'a> {
        let mut by_name: BTreeMap<&str, [Vec<&Symbol>; 2]> = BTreeMap::new();
        for (side, elf) in [gnu, ours].into_iter().enumerate() {
            for veneer in elf.symbols.iter().filter(|symbol| is_veneer(symbol)) {
                by_name.entry(&veneer.name).or_default()[side].push(veneer);
            }
        }
        // One target can have a veneer in several places, and both an ARM and a Thumb one in each.
        by_name.values_mut().flatten().for_each(|list| list.sort_by_key(|it| (it.value & 1, it.size, it.value)));
        let pairs = by_name.values().flat_map(|[theirs, mine]| theirs.iter().zip(mine).map(|(&a, &b)| [a, b]));
        Veneers { elfs: [gnu, ours], pairs: pairs.collect() }
    }

    pub fn moved(&self) -> bool {
        self.pairs.iter().any(|[theirs, mine]| theirs.value != mine.value)
    }

    /// Whether the veneers' order explains a byte that differs.
    pub fn excuses(&self, address: u64) -> bool {
        let is_inside = |veneer: &&Symbol| address.wrapping_sub(start(veneer)) < veneer.size;
        let in_veneer = self.pairs.iter().flatten().any(is_inside);
        let calls_one = |place: u64| {
            let [theirs, mine] = self.elfs.map(|elf| branches(elf, place));
            let reach_pair = |(theirs, mine): (Option<Branch>, Option<Branch>)| {
                theirs.zip(mine).is_some_and(|(theirs, mine)| {
                    theirs.opcode == mine.opcode
                        && self.pairs.iter().any(|pair| pair.map(start) == [theirs.target, mine.target])
                })
            };
            theirs.into_iter().zip(mine).any(reach_pair)
        };
        self.moved() && (in_veneer || calls_one(address & !1) || calls_one((address & !1).wrapping_sub(2)))
    }

    /// The first veneer that does something else than its partner.
    pub fn first_difference(&self) -> Option<String> {
        self.pairs.iter().filter(|_| self.moved()).find_map(|[theirs, mine]| {
            let same_word = |offset: u64| {
                let places = [start(theirs) + offset, start(mine) + offset];
                let [left, right] = [0, 1].map(|side| word(self.elfs[side], places[side]));
                let [from_left, from_right] = [0, 1].map(|side| branches(self.elfs[side], places[side]));
                let absolute = |word: Option<u32>, place: u64| word.map(|word| word.wrapping_add(place as u32));
                left == right
                    || from_left.iter().zip(&from_right).any(|(left, right)| left.is_some() && left == right)
                    || absolute(left, places[0]) == absolute(right, places[1])
            };
            let same = theirs.size == mine.size && (0..theirs.size / 4).all(|index| same_word(index * 4));
            let show = |veneer: &Symbol| format!("{} bytes at {:#x}", veneer.size, veneer.value);
            (!same).then(|| contrast(format!("the code of `{}`", theirs.name), show(theirs), show(mine)))
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Branch {
    /// The instruction without its offset.
    opcode: u32,
    target: u64,
}

/// Four bytes as code is stored: little-endian, in BE8 images too.
fn word(elf: &Elf, address: u64) -> Option<u32> {
    let section = elf.sections.iter().find(|section| section.is_loaded() && section.contains(address))?;
    section.data.get((address - section.address) as usize..)?.first_chunk().map(|bytes| u32::from_le_bytes(*bytes))
}

/// The branch at `address`, read as ARM and as Thumb code.
fn branches(elf: &Elf, address: u64) -> [Option<Branch>; 2] {
    let word = word(elf, address);
    [arm_branch, thumb_branch].map(|decode| {
        let (opcode, target) = decode(word?, address as u32)?;
        Some(Branch { opcode, target: target.into() })
    })
}

fn sign_extend(value: u32, bits: u32) -> u32 {
    ((value << (32 - bits)) as i32 >> (32 - bits)) as u32
}

/// B, BL and BLX.
fn arm_branch(word: u32, address: u32) -> Option<(u32, u32)> {
    let half = if word >> 28 == 0xf { (word >> 24 & 1) << 1 } else { 0 };
    let target = address.wrapping_add(8).wrapping_add(sign_extend(word << 2 & 0x3ff_ffff, 26) + half);
    (word >> 25 & 7 == 5).then_some((word & 0xff00_0000 & !(half << 23), target))
}

/// B.W with or without a condition, BL and BLX.
fn thumb_branch(word: u32, address: u32) -> Option<(u32, u32)> {
    let (first, second) = (word & 0xffff, word >> 16);
    let (sign, j1, j2, low) = (first >> 10 & 1, second >> 13 & 1, second >> 11 & 1, (second & 0x7ff) << 1);
    let kind = second & 0xd000;
    let (opcode, offset) = if kind == 0x8000 {
        (kind | first & 0x3c0, sign_extend(sign << 20 | j2 << 19 | j1 << 18 | (first & 0x3f) << 12 | low, 21))
    } else {
        let high = sign << 24 | (j1 ^ sign ^ 1) << 23 | (j2 ^ sign ^ 1) << 22;
        (kind, sign_extend(high | (first & 0x3ff) << 12 | low, 25))
    };
    let base = address.wrapping_add(4) & if kind == 0xc000 { !3 } else { !0 };
    (first >> 11 == 0x1e && second >> 15 == 1).then_some((opcode, base.wrapping_add(offset)))
}
