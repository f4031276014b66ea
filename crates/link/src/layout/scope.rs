//! What a script's expressions see during a pass.

use barelink_script::ast::{Expr, Query, Word};
use barelink_script::eval::{Kind, Outcome, Problem, Scope, Settings, Value, align_up, evaluate};

use super::pass::{Named, Pass};
use crate::bytes::Bytes;
use crate::ids::OutputId;
use crate::options::Unresolved;
use crate::script::Statement;
use crate::symbols::Site;

impl Scope<'static> for Pass<'_> {
    type Section = OutputId;

    fn current_section(&self) -> Option<OutputId> {
        self.current
    }

    fn section_address(&self, section: OutputId) -> u64 {
        self.layout.outputs[section].address.0
    }

    fn dot(&mut self) -> Result<u64, Problem<'static>> {
        self.used_location = true;
        Ok(self.dot)
    }

    fn symbol(&mut self, name: Word<'static>) -> Outcome<'static, OutputId> {
        let loaded = self.context.loaded;
        let symbol = &loaded.symbols[loaded.script_symbol(name.text).ok_or(Problem::UndefinedSymbol(name))?];
        // `x = x + 1` starts from the object's value on each pass, not from its own last result.
        let slot = symbol.slot.filter(|&slot| self.is_assigned[slot] || self.assigning != Some(slot));
        let (value, kind, thumb) = match (slot.and_then(|slot| self.layout.slots[slot]), symbol.own) {
            (Some(assigned), _) => (assigned.value, assigned.kind, assigned.thumb),
            (None, own) => {
                let value = match own.site {
                    Site::Absolute => Value::absolute(own.value),
                    Site::Section(id) => match self.context.plan.output_of[id] {
                        Some(output) => {
                            let (home, offset) = self.shapes.locate(id, own.value);
                            Value::relative(
                                output,
                                self.layout.addresses[home]
                                    .wrapping_add(offset)
                                    .wrapping_sub(self.section_address(output)),
                            )
                        }
                        // GNU ld gives the offset in the section that is gone, and scripts with unused aliases rely on it.
                        None => Value::absolute(own.value),
                    },
                    _ if symbol.slot.is_none() && self.context.options.unresolved != Unresolved::Error => {
                        Value::absolute(0)
                    }
                    _ => return Err(Problem::UndefinedSymbol(name)),
                };
                (value, own.kind, own.thumb)
            }
        };
        self.used_section |= matches!(value.kind, Kind::Relative(_));
        self.named = if let Named::None = self.named { Named::One(kind, thumb) } else { Named::Several };
        Ok(value)
    }

    fn query(&mut self, query: Query, name: Word<'static>) -> Outcome<'static, OutputId> {
        self.used_location |= query == Query::Origin;
        self.used_section |= query == Query::Addr;
        let loaded = self.context.loaded;
        let region =
            || loaded.script.region(name.text).map(|id| self.layout.regions[id]).ok_or(Problem::UnknownRegion(name));
        let mut id = self.names.get(name.text).copied();
        if matches!(query, Query::AlignOf | Query::SizeOf) && name.text == b"NEXT_SECTION" {
            id = self.ahead.iter().find_map(|statement| match *statement {
                Statement::Section(id) if self.context.plan.outputs[id].is_used() => Some(id),
                _ => None,
            });
            if id.is_none() {
                return Ok(Value::number(0));
            }
        }
        let id = || id.ok_or(Problem::UnknownSection(name));
        let section = || id().map(|id| &self.layout.outputs[id]);
        Ok(match query {
            Query::Defined => {
                let is_assigned = |slot| self.in_memory_block || self.is_assigned[slot];
                let symbol = loaded.script_symbol(name.text).map(|id| &loaded.symbols[id]);
                Value::number(
                    symbol
                        .is_some_and(|symbol| {
                            symbol.own.site != Site::Undefined || symbol.slot.is_some_and(is_assigned)
                        })
                        .into(),
                )
            }
            Query::Origin => Value::absolute(region()?.origin),
            Query::Length => Value::number(region()?.length),
            Query::Addr => Value::relative(id()?, 0),
            Query::LoadAddr => Value::absolute(section()?.load_address.0),
            Query::SizeOf => Value::number(section()?.size),
            Query::AlignOf if !self.context.plan.outputs[id()?].is_used() => Value::number(0),
            Query::AlignOf => Value::number(section()?.alignment),
        })
    }

    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn size_of_headers(&mut self) -> Result<u64, Problem<'static>> {
        Ok(*self.layout.header_size.get_or_insert(self.context.loaded.format.encoding().header_size().into()))
    }

    fn segment_start(&mut self, name: Bytes) -> Option<u64> {
        self.used_location = true;
        self.context.options.segment_starts.iter().rfind(|start| start.0 == name).map(|start| start.1)
    }

    fn data_segment_start(&mut self, dot: u64, max_page: u64, common_page: u64) -> u64 {
        let offset = match self.layout.saves_data_page {
            true => dot.wrapping_add(common_page).wrapping_sub(1) & max_page.wrapping_sub(common_page),
            false => dot & max_page.wrapping_sub(1),
        };
        let start = align_up(dot, max_page).wrapping_add(offset);
        self.layout.data_segment = [start, start, common_page];
        start
    }

    fn data_segment_ends(&mut self, address: u64) {
        self.layout.data_segment[1] = address;
    }

    fn condition(&mut self, condition: &Expr<'static>) -> Outcome<'static, OutputId> {
        let named = self.named;
        let value = evaluate(condition, self);
        self.named = named;
        value
    }
}
