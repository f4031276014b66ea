//! The order of the sections that one rule takes: `SORT_BY_NAME` and its kin.

use std::cmp::Ordering;

use barelink_script::ast::{Order, SectionPattern, SortKey};

use crate::assign::Assignments;
use crate::ids::{RuleId, SectionId};
use crate::input::InputSection;
use crate::load::Loaded;
use crate::options::Options;
use crate::script::Script;

/// A section pattern's order once `--sort-section` has had its say.
pub fn imposed_order(options: &Options, script: &Script, rule: RuleId, order: Order) -> Order {
    // `.init` and `.fini` are pieces of one function.
    let is_exempt = matches!(script.sections[script.rules[rule].section].syntax.name, b".init" | b".fini");
    if is_exempt || order.first == Some(SortKey::Never) { order } else { effective(order, options.sort_section) }
}

pub fn sort(
    options: &Options,
    loaded: &Loaded,
    assignments: &Assignments,
    rule: RuleId,
    sections: &mut Vec<SectionId>,
) {
    let order = |pattern: &SectionPattern| effective(imposed_order(options, &loaded.script, rule, pattern.order), None);
    let (inputs, rule) = (&loaded.inputs, &loaded.script.rules[rule]);
    let orders: Vec<_> = rule.syntax.patterns.iter().map(order).collect();
    let file_order = effective(rule.syntax.file_order, None);
    if file_order.first.is_none() && orders.iter().all(|order| order.first.is_none()) {
        return;
    }
    let order_of = |id: SectionId| orders[usize::from(assignments.sections[id].pattern)];
    let compare = |a: SectionId, b: SectionId| {
        let file_key = |id| (inputs.file_of(id).name.path, inputs.file_of(id).name.member);
        let by_file = if file_order.first.is_some() {
            directed(file_key(a).cmp(&file_key(b)), file_order)
        } else {
            Ordering::Equal
        };
        by_file.then_with(|| compare(order_of(a), &inputs.sections[a], &inputs.sections[b]))
    };
    // Names without a priority compare by name with all others.
    let uses_priority = |order: Order| [order.first, order.second].contains(&Some(SortKey::InitPriority));
    let manner = |id| (order_of(id), uses_priority(order_of(id)) && priority(inputs.sections[id].name).is_some());
    if sections.windows(2).all(|pair| manner(pair[0]) == manner(pair[1])) {
        return sections.sort_by(|&a, &b| compare(a, b));
    }
    // Patterns of one rule that sort differently define no total order. GNU ld's result is that of a search tree,
    // which each section descends by its own pattern's order; an unsorted one goes to the end.
    let mut children: Vec<[Option<usize>; 2]> = vec![[None; 2]; sections.len()];
    let mut last = 0;
    for new in 1..sections.len() {
        let is_unsorted = file_order.first.is_none() && order_of(sections[new]).first.is_none();
        let mut node = if is_unsorted { last } else { 0 };
        let side = loop {
            let side = usize::from(compare(sections[new], sections[node]).is_ge());
            match children[node][side] {
                Some(child) => node = child,
                None => break side,
            }
        };
        children[node][side] = Some(new);
        if (node, side) == (last, 1) {
            last = new;
        }
    }
    let (mut sorted, mut ancestors, mut next) = (Vec::with_capacity(sections.len()), Vec::new(), Some(0));
    loop {
        ancestors.extend(std::iter::successors(next, |&node| children[node][0]));
        let Some(node) = ancestors.pop() else { break };
        sorted.push(sections[node]);
        next = children[node][1];
    }
    *sections = sorted;
}

/// A pattern's order under `--sort-section`.
fn effective(order: Order, imposed: Option<SortKey>) -> Order {
    match order.first {
        Some(SortKey::Never) => Order::default(),
        None => Order { first: imposed, ..order },
        Some(SortKey::Name | SortKey::Alignment) => {
            Order { second: order.second.or(imposed.filter(|_| imposed != order.first)), ..order }
        }
        Some(SortKey::InitPriority) => order,
    }
}

fn directed(ordering: Ordering, order: Order) -> Ordering {
    if order.reversed { ordering.reverse() } else { ordering }
}

fn compare(order: Order, a: &InputSection, b: &InputSection) -> Ordering {
    let by = |key| match key {
        Some(SortKey::Name) => a.name.cmp(b.name),
        Some(SortKey::Alignment) => b.alignment_log2.cmp(&a.alignment_log2),
        Some(SortKey::InitPriority) => {
            priority(a.name).zip(priority(b.name)).map_or(Ordering::Equal, |(a, b)| a.cmp(&b)).then(a.name.cmp(b.name))
        }
        Some(SortKey::Never) | None => Ordering::Equal,
    };
    directed(by(order.first).then_with(|| by(order.second)), order)
}

/// The number that ends `.init_array.N`. `.ctors.N` and `.dtors.N` count down from 65535.
fn priority(name: &[u8]) -> Option<u64> {
    let (stem, digits) = name.split_at(memchr::memrchr(b'.', name)?);
    let number: u64 = std::str::from_utf8(&digits[1..]).ok()?.parse().ok()?;
    if matches!(stem, b".ctors" | b".dtors") { 65535_u64.checked_sub(number) } else { Some(number) }
}
