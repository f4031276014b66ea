//! A report for the terminal: a bar for each region, then the largest contributors.

use super::text::{capacity, grouped, percent, printable, saved};
use super::{Grouping, Report, Size};
use crate::memory::Memory;

const BAR_WIDTH: usize = 30;

impl Report<'_> {
    /// Lists the `top` largest groups of each grouping, and sums up the rest.
    pub fn to_text(&self, groupings: &[Grouping], top: usize) -> String {
        let total = self.total();
        let (file, flash, ram) = (printable(self.file), grouped(total.flash), grouped(total.ram));
        let mut text = format!("{file}: {flash} bytes of flash, {ram} bytes of RAM\n\n");
        let width = self.memories.iter().map(|memory| memory.name.len()).max().unwrap_or(0);
        for memory in &self.memories {
            text += &format!("{:width$}  {:#010x}  {}\n", printable(&memory.name), memory.origin, self.usage(memory));
        }
        if self.memories.iter().all(|memory| memory.length.is_none()) {
            text += "The file does not say how large its memories are; `--chip` or `--map` can.\n";
        }
        for &grouping in groupings {
            text += &format!("\n{:>11} {:>6} {:>11} {:>6}  {}\n", "flash", "", "RAM", "", grouping.name());
            let groups = self.groups(grouping);
            let (shown, hidden) =
                groups.split_at(if groups.len() <= top.saturating_add(1) { groups.len() } else { top });
            for group in shown {
                text += &row(group.size, total, &printable(group.name));
            }
            if !hidden.is_empty() {
                let mut rest = Size::default();
                hidden.iter().for_each(|group| rest += group.size);
                text += &row(rest, total, &format!("({} others)", grouped(hidden.len() as u64)));
            }
        }
        let savings = self.savings(top);
        if !savings.is_empty() {
            text += &format!("\n{:>11}  by --shrink\n", "saved");
        }
        text.extend(savings.iter().map(|(bytes, how)| format!("{:>11}  {}\n", saved(*bytes), printable(how))));
        text
    }

    /// A region of unknown size is drawn against all the bytes in use.
    fn usage(&self, memory: &Memory) -> String {
        let used = memory.used();
        let share = percent(used, memory.length.unwrap_or(self.total().both()));
        let filled = ((share / 100.0 * BAR_WIDTH as f64).ceil() as usize).min(BAR_WIDTH);
        let bar = "█".repeat(filled) + &if memory.length.is_some() { "░" } else { " " }.repeat(BAR_WIDTH - filled);
        let of_capacity = memory.length.map(|length| format!(" of {}, {share:.1}%", capacity(length)));
        format!("{bar} {:>11} bytes{}", grouped(used), of_capacity.unwrap_or_default())
    }
}

fn row(size: Size, total: Size, name: &str) -> String {
    let cell = |bytes: u64, whole: u64| match bytes {
        0 => " ".repeat(18),
        _ => format!("{:>11} {:>5.1}%", grouped(bytes), percent(bytes, whole)),
    };
    format!("{} {}  {name}\n", cell(size.flash, total.flash), cell(size.ram, total.ram))
}
