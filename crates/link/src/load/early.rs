//! Evaluates the script's assignments before there is a layout, to learn which symbols they define and use.
//!
//! Each is tried at its place among the inputs: a symbol that it defines there pulls no archive member, and one that
//! it uses may. When all inputs are in, the script is run until no further `PROVIDE` is needed.

use barelink_script::ast::{Expr, Query, Word};
use barelink_script::eval::{Kind, Outcome, Problem, Scope, Settings, Value, evaluate};

use super::{Loaded, Loader};
use crate::bytes::{Hashed, Set, is_c_identifier};
use crate::ids::{AssignId, Id, SectionId, SlotId, SymbolId};
use crate::symbols::{Site, SlotSource};

/// An input section, or `None` for whichever output section is being defined.
type Section = Option<SectionId>;

#[derive(Default)]
pub struct EarlyValues {
    slots: Vec<Option<Early>>,
    round: u32,
}

#[derive(Clone, Copy)]
struct Early {
    value: Value<Section>,
    /// It does not depend on any address.
    is_constant: bool,
    round: u32,
}

impl EarlyValues {
    fn get(&self, slot: SlotId) -> Option<Early> {
        *self.slots.get(slot.index())?
    }

    pub fn defines(&self, slot: SlotId) -> bool {
        self.get(slot).is_some()
    }
}

struct EarlyScope<'s> {
    loaded: &'s mut Loaded,
    values: &'s EarlyValues,
    settings: Settings,
    in_section: bool,
    used_address: bool,
    in_region: bool,
    /// A `?:` depends on an address, so the layout may take the other branch.
    undecided: bool,
}

impl EarlyScope<'_> {
    fn refer(&mut self, name: Word<'static>) -> SymbolId {
        let id = self.loaded.symbols.intern(Hashed::new(name.text));
        let id = self.loaded.redirected(id);
        // A weak reference stays weak.
        let is_weak = self.loaded.symbols[id].is_referenced;
        self.loaded.symbols.refer(id, None, is_weak);
        id
    }
}

impl Scope<'static> for EarlyScope<'_> {
    type Section = Section;

    fn current_section(&self) -> Option<Section> {
        self.in_section.then_some(None)
    }

    fn section_address(&self, _: Section) -> u64 {
        0
    }

    fn dot(&mut self) -> Result<u64, Problem<'static>> {
        self.used_address = true;
        Ok(0)
    }

    fn symbol(&mut self, name: Word<'static>) -> Outcome<'static, Section> {
        let id = self.refer(name);
        let symbol = &self.loaded.symbols[id];
        let (value, is_constant) = match (symbol.slot.and_then(|slot| self.values.get(slot)), symbol.own.site) {
            (Some(early), _) => (Ok(early.value), early.is_constant),
            (None, Site::Absolute) => (Ok(Value::absolute(symbol.own.value)), true),
            (None, Site::Section(section)) => (Ok(Value::relative(Some(section), symbol.own.value)), false),
            _ => (Err(Problem::TooEarly), false),
        };
        self.used_address |= !is_constant;
        value
    }

    fn query(&mut self, query: Query, name: Word<'static>) -> Outcome<'static, Section> {
        // Once all inputs are in, a region that is made of constants is known.
        if let (Query::Origin | Query::Length, Some(id)) = (query, self.loaded.script.region(name.text))
            && self.values.round > 0
            && !std::mem::replace(&mut self.in_region, true)
        {
            let region = self.loaded.script.regions[id];
            let value = evaluate(if query == Query::Origin { &region.origin } else { &region.length }, self);
            self.in_region = false;
            return value.map(|value| Value::number(value.amount));
        }
        if query != Query::Defined {
            self.used_address = true;
            return Err(Problem::TooEarly);
        }
        let symbol = self.loaded.script_symbol(name.text).map(|id| &self.loaded.symbols[id]);
        let is_assigned = |slot| self.values.get(slot).is_some_and(|early| early.round == self.values.round);
        Ok(Value::number(
            symbol
                .is_some_and(|symbol| symbol.own.site != Site::Undefined || symbol.slot.is_some_and(is_assigned))
                .into(),
        ))
    }

    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn condition(&mut self, condition: &Expr<'static>) -> Outcome<'static, Section> {
        let before = std::mem::take(&mut self.used_address);
        let value = evaluate(condition, self);
        self.undecided |= self.used_address;
        self.used_address |= before;
        value
    }
}

impl Loader<'_> {
    /// The value if it is known, and whether it is a constant.
    fn evaluate_early(&mut self, expr: &Expr<'static>, in_section: bool) -> (Option<Value<Section>>, bool) {
        let settings = Settings { sane_expressions: self.loaded.script.sane_expressions, ..Settings::default() };
        let mut scope = EarlyScope {
            loaded: &mut self.loaded,
            values: &self.early,
            settings,
            in_section,
            used_address: false,
            in_region: false,
            undecided: false,
        };
        let value = evaluate(expr, &mut scope).ok();
        if scope.undecided && self.early.round > 0 {
            expr.walk(&mut |part| {
                if let Expr::Symbol(name) = part {
                    scope.refer(*name);
                }
            });
        }
        (value, !scope.used_address)
    }

    pub(super) fn assign_early(&mut self, id: AssignId) {
        let assignment = &self.loaded.script.assignments[id];
        let (syntax, in_section) = (assignment.syntax, assignment.section.is_some());
        let known = self.loaded.symbols.find(syntax.target).map(|id| &self.loaded.symbols[id]);
        let is_new = known.is_none_or(|symbol| !symbol.is_referenced && !symbol.is_defined());
        // Once needed, a PROVIDE holds even against a later object, as in GNU ld.
        if syntax.provide && assignment.slot.is_none() && (is_new || known.is_some_and(|symbol| symbol.is_defined())) {
            return;
        }
        let (value, is_constant) = self.evaluate_early(&syntax.value, in_section);
        if syntax.moves_dot() {
            return;
        }
        let symbols = &mut self.loaded.symbols;
        let symbol = symbols.intern(Hashed::new(syntax.target));
        let slot = symbols.slot_for(symbol, SlotSource::Assignment);
        symbols.slots[slot].hidden |= syntax.hidden;
        self.loaded.script.assignments[id].slot = Some(slot);
        if value.is_some() || is_new || self.early.round > 0 {
            self.early.slots.resize(symbols.slots.len(), None);
            let early = Early {
                value: value.unwrap_or(Value::number(0)),
                is_constant: is_constant && value.is_some(),
                round: self.early.round,
            };
            self.early.slots[slot.index()] = Some(early);
            symbols.slots[slot].alias = if let Kind::Relative(section) = early.value.kind { section } else { None };
        }
    }

    pub(super) fn settle_script(&mut self) {
        let others = self.loaded.script.other_expressions();
        let aliases = |loaded: &Loaded| loaded.symbols.slots.iter().map(|slot| slot.alias).collect::<Vec<_>>();
        // Aliases that chase each other in a circle never settle; the layout reports that.
        for _ in 0..=(2 * self.loaded.script.assignments.len()).min(crate::script::MAX_CHAIN) + 1 {
            let before = (aliases(&self.loaded), self.loaded.symbols.wanted.len());
            self.early.round += 1;
            self.loaded.script.assignments.ids().for_each(|id| self.assign_early(id));
            for expr in &others {
                self.evaluate_early(expr, false);
            }
            if before == (aliases(&self.loaded), self.loaded.symbols.wanted.len()) {
                break;
            }
        }
        if !self.options.is_relocatable() || self.options.bounds_in_partial_link {
            self.supply_bounds();
        }
    }

    /// Gives slots to `__start_NAME` and its like, where such a section exists.
    fn supply_bounds(&mut self) {
        let (Loaded { symbols, inputs, script, .. }, is_final) = (&mut self.loaded, !self.options.is_relocatable());
        let mut names = None;
        for id in symbols.all.ids() {
            if symbols[id].is_defined() || !symbols[id].is_referenced {
                continue;
            }
            let named = |prefix: &[u8]| symbols[id].name.strip_prefix(prefix).filter(|_| is_final || prefix[0] != b'.');
            let in_c = |prefix| named(prefix).filter(|name| is_c_identifier(name));
            let (section, source) = if let Some(name) = in_c(b"__start_").or(named(b".startof.")) {
                (name, SlotSource::Start(name))
            } else if let Some(name) = in_c(b"__stop_") {
                (name, SlotSource::Stop(name))
            } else if let Some(name) = named(b".sizeof.") {
                (name, SlotSource::Size(name))
            } else {
                continue;
            };
            let names: &Set<_> = names.get_or_insert_with(|| {
                let inputs =
                    inputs.sections.iter().filter(|section| section.is_candidate()).map(|section| section.name);
                inputs.filter(|name| !name.starts_with(b".")).collect()
            });
            let is_output = || script.sections.iter().any(|output| output.syntax.name == section);
            if names.contains(section) || (symbols[id].name.starts_with(b".") && is_output()) {
                symbols.slot_for(id, source);
            }
        }
    }
}
