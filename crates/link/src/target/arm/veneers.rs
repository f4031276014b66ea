//! Veneers: short sequences through which a branch reaches a target that is too far away, or in the other state.
//!
//! Code is divided into groups of about 4 MB, each with one pool of veneers behind one of its sections. A veneer is
//! never taken back, so the layout settles. They are in order of first need; GNU ld's order is that of a hash table.

use barelink_image::elf::abi;

use super::needs::{Callee, Need, Search};
use super::stubs::Stub;
use super::{Arm, erratum};
use crate::bytes::{Map, join};
use crate::ids::{IdVec, SectionId};
use crate::pieces::{Edit, Trailer};
use crate::plan::Traits;
use crate::symbols::Reference;
use crate::target::Label;
use crate::view::View;

/// A little under the reach of the oldest Thumb `bl`, which leaves room for the pool itself.
const GROUP_SIZE: u64 = 4_170_000;
const POOL_ALIGNMENT: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    /// The section that the pool follows.
    pool: SectionId,
    callee: Callee,
    addend: i64,
    stub: Stub,
}

struct Veneer {
    key: Key,
    offset: u64,
    to_thumb: bool,
    suffix: &'static [u8],
}

#[derive(Default)]
pub struct Veneers {
    /// For each code section, the section that its pool follows. Empty until a veneer is needed.
    pool_of: IdVec<SectionId, Option<SectionId>>,
    pools: Map<SectionId, Vec<Veneer>>,
    offsets: Map<Key, u64>,
    /// The sections with branches that go through a veneer because of an erratum.
    redirected: Map<SectionId, Vec<Key>>,
    search: Search,
}

impl Veneers {
    fn key(&self, id: SectionId, callee: Callee, addend: i64, stub: Stub) -> Option<Key> {
        Some(Key { pool: Some(&self.pool_of).filter(|pools| !pools.is_empty())?[id]?, callee, addend, stub })
    }

    fn address_of(&self, view: &View, key: &Key) -> Option<u64> {
        Some(self.offsets.get(key)?.wrapping_add(view.layout.trailers[&key.pool]))
    }

    pub fn address(&self, view: &View, id: SectionId, symbol: u32, addend: i64, stub: Stub) -> Option<u64> {
        self.address_of(view, &self.key(id, Callee::of(view, id, symbol), addend, stub)?)
    }

    /// Adds the veneers that these addresses call for, and returns the pools that grew.
    pub fn extend(&mut self, arm: &Arm, view: &View) -> Vec<(SectionId, Edit)> {
        let (mut errata, ordinary): (Vec<_>, Vec<_>) =
            self.search.run(arm, view).into_iter().partition(|need| need.stub.is_for_erratum());
        let mut grown = self.add(view, ordinary);
        // New veneers move code, and with it the places where the erratum strikes.
        if grown.is_empty() {
            errata.sort_by_key(|need| std::cmp::Reverse(need.stub.alignment()));
            grown = self.add(view, errata);
        }
        grown.sort_unstable();
        grown.dedup();
        let edit = |id: SectionId| {
            // GNU ld packs the veneers, but reserves a multiple of eight bytes for each ordinary one.
            let reserved =
                |stub: Stub| stub.size().next_multiple_of(if stub.is_for_erratum() { 1 } else { POOL_ALIGNMENT });
            let pool = &self.pools[&id];
            let size = pool.iter().map(|veneer| reserved(veneer.key.stub)).sum::<u64>().max(end_of(pool));
            let unchanged = view.shapes.edit(id).cloned().unwrap_or_else(|| Edit::resized(view.size(id)));
            (id, Edit { trailer: Some(Trailer { alignment: POOL_ALIGNMENT, size }), ..unchanged })
        };
        grown.into_iter().map(edit).collect()
    }

    fn add(&mut self, view: &View, needs: Vec<Need>) -> Vec<SectionId> {
        if self.pool_of.is_empty() && !needs.is_empty() {
            self.pool_of = form_groups(view);
        }
        let mut grown = Vec::new();
        for Need { section, callee, addend, stub, to_thumb, suffix } in needs {
            let Some(key) = self.key(section, callee, addend, stub) else { continue };
            let pool = self.pools.entry(key.pool).or_default();
            let offset = end_of(pool).next_multiple_of(stub.alignment());
            if self.offsets.try_insert(key, offset).is_ok() {
                pool.push(Veneer { key, offset, to_thumb, suffix });
                grown.push(key.pool);
                if stub.is_for_erratum() {
                    self.redirected.entry(section).or_default().push(key);
                }
            }
        }
        grown
    }

    /// Sends the branches that the erratum affects to their veneers.
    pub fn redirect_branches(&self, view: &View, id: SectionId, out: &mut [u8]) {
        for key in self.redirected.get(&id).into_iter().flatten() {
            if let (Callee::Of(_, offset), Some(veneer)) = (key.callee, self.address_of(view, key)) {
                erratum::redirect(
                    &mut out[offset as usize..],
                    view.loaded.format.big_endian,
                    view.address_in(id, offset),
                    veneer,
                    key.stub,
                );
            }
        }
    }

    pub fn write(&self, arm: &Arm, view: &View, id: SectionId, out: &mut [u8]) {
        let big_endian = view.loaded.format.big_endian;
        for Veneer { key, offset, to_thumb, .. } in self.pools.get(&id).into_iter().flatten() {
            let (target, resume) = match key.callee {
                Callee::Symbol(symbol) => {
                    let symbol = symbol.definition(view.loaded).map(|symbol| view.completed(symbol));
                    (symbol.and_then(|symbol| view.address(&symbol, key.addend).ok()).unwrap_or(0) as u32, 0)
                }
                Callee::Of(section, at) => (
                    erratum::destination(arm, view, section, at).map_or(0, |found| found.0),
                    view.address_in(section, at + 4) as u32,
                ),
            };
            let address = view.layout.trailers[&id].wrapping_add(*offset) as u32;
            let byte_orders = [big_endian && !view.options.arm.be8, big_endian];
            key.stub.write(&mut out[*offset as usize..], address, [target | u32::from(*to_thumb), resume], byte_orders);
        }
    }

    pub fn labels(&self, view: &View) -> Vec<Label> {
        let mut hosts: Vec<_> = self.pools.keys().copied().collect();
        hosts.sort_unstable();
        let mut labels = Vec::new();
        for Veneer { key, offset, suffix, .. } in hosts.iter().flat_map(|host| &self.pools[host]) {
            let callee = match key.callee {
                Callee::Of(..) => b"",
                Callee::Symbol(Reference::Global(symbol)) => view.loaded.symbols[symbol].name,
                Callee::Symbol(Reference::Local(file, index)) => {
                    let file = &view.loaded.inputs.files[file];
                    file.symbol(index).map_or(&[][..], |symbol| file.symbol_name(&symbol))
                }
            };
            let (section, address) = (key.pool, view.layout.trailers[&key.pool].wrapping_add(*offset));
            let value = address | u64::from(key.stub.starts_in_thumb());
            labels.push(Label {
                name: if key.stub.is_for_erratum() { b"" } else { join(&[b"__", callee, suffix]) },
                section,
                value,
                size: key.stub.size(),
                kind: abi::STT_FUNC,
            });
            labels.extend(key.stub.mapping_symbols().map(|(at, name)| Label {
                name,
                section,
                value: address.wrapping_add(at),
                size: 0,
                kind: abi::STT_NOTYPE,
            }));
        }
        labels
    }
}

fn end_of(pool: &[Veneer]) -> u64 {
    pool.last().map_or(0, |last| last.offset + last.key.stub.size())
}

/// A group is the code that ends within the group size of its start, then the code within that size after its pool.
fn form_groups(view: &View) -> IdVec<SectionId, Option<SectionId>> {
    let (sections, option) = (&view.loaded.inputs.sections, view.options.arm.stub_group_size.unwrap_or(1));
    let size = Some(option.unsigned_abs()).filter(|&size| size > 1).unwrap_or(GROUP_SIZE);
    let mut pool_of = IdVec::filled(None, sections.len());
    let end = |id: SectionId| view.layout.addresses[id].wrapping_add(view.size(id));
    for output in view.plan.ordered().filter(|&output| view.plan.outputs[output].traits.has(Traits::CODE)) {
        let code: Vec<_> = view
            .inputs_of(output)
            .filter(|&id| sections[id].is_code() && !view.shapes.is_absent(id, &sections[id]))
            .collect();
        let within =
            |rest: &[SectionId], start: u64| rest.iter().take_while(|&&id| end(id).wrapping_sub(start) < size).count();
        let mut rest = &code[..];
        while let Some(&first) = rest.first() {
            let before = 1 + within(&rest[1..], view.layout.addresses[first]);
            let host = rest[before - 1];
            let members = before + if option < 0 { 0 } else { within(&rest[before..], end(host)) };
            rest[..members].iter().for_each(|&id| pool_of[id] = Some(host));
            rest = &rest[members..];
        }
    }
    pool_of
}
