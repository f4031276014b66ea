//! The memory map of the HTML report, as SVG.
//!
//! Each region is a row: a thin gauge of its whole length, and under it the used part, enlarged and to scale. A ribbon
//! joins each load image to the place where it runs.

use super::Report;
use super::text::{capacity, grouped, html, percent};
use crate::memory::{Memory, Span};

const WIDTH: f64 = 1160.0;
const ROW_HEIGHT: f64 = 122.0;
const GAUGE_TOP: f64 = 24.0;
const BAR_TOP: f64 = 38.0;
const BAR_HEIGHT: f64 = 38.0;
/// About that of a label's letter.
const LETTER_WIDTH: f64 = 7.6;
/// As many as the style sheet defines.
const COLOURS: usize = 8;
const MAX_LEGEND: usize = 64;

/// A section's rectangle.
struct Block<'r> {
    span: &'r Span,
    left: f64,
    width: f64,
    top: f64,
}

pub fn draw(report: &Report) -> String {
    let in_use = report.memories.iter().filter(|memory| memory.used() > 0);
    let (mut rows, mut blocks, mut top) = (String::new(), Vec::new(), 0.0);
    for memory in in_use {
        rows += &heading(memory, top);
        let scale = WIDTH / memory.used() as f64;
        for span in &memory.spans {
            // A sliver stays visible.
            let width = ((span.addresses.end - span.addresses.start) as f64 * scale).max(2.0);
            let left = ((span.addresses.start - memory.origin) as f64 * scale).min(WIDTH - width);
            blocks.push(Block { span, left, width, top: top + BAR_TOP });
        }
        top += ROW_HEIGHT;
    }
    let mut svg =
        format!(r#"<svg viewBox="0 0 {WIDTH} {}" role="img" aria-label="Memory map">"#, (top - 26.0).max(0.0));
    let running: foldhash::HashMap<usize, &Block> =
        blocks.iter().filter(|block| !block.span.is_load_image).map(|block| (block.span.section, block)).collect();
    for stored in blocks.iter().filter(|block| block.span.is_load_image) {
        svg.extend(running.get(&stored.span.section).map(|running| ribbon(stored, running)));
    }
    svg += &rows;
    svg.extend(blocks.iter().map(|block| rectangle(block, &report.section_names[block.span.section])));
    // Slivers have no room for a label.
    let key = |block: &Block| {
        let (name, size) =
            (html(&report.section_names[block.span.section]), block.span.addresses.end - block.span.addresses.start);
        format!(r#"<li class="c{}">{name} <span>{}</span>"#, block.span.section % COLOURS, grouped(size))
    };
    let legend: String = blocks.iter().filter(|block| !block.span.is_load_image).take(MAX_LEGEND).map(key).collect();
    format!(r#"{svg}</svg><ul class="legend">{legend}</ul>"#)
}

fn heading(memory: &Memory, top: f64) -> String {
    let (name, used) = (html(&memory.name), memory.used());
    let mut usage = format!("{} bytes", grouped(used));
    let mut gauge = String::new();
    if let Some(length) = memory.length {
        let (share, y) = (percent(used, length), top + GAUGE_TOP);
        usage += &format!(" of {} · {share:.1}%", capacity(length));
        let (width, class) = ((share / 100.0 * WIDTH).clamp(2.0, WIDTH), if share > 90.0 { "full" } else { "used" });
        gauge = format!(
            r#"<rect class="free" y="{y}" width="{WIDTH}" height="7" rx="3"/>
<rect class="{class}" y="{y}" width="{width:.1}" height="7" rx="3"/>"#
        );
    }
    let (title, bar, foot) = (top + 16.0, top + BAR_TOP, top + BAR_TOP + BAR_HEIGHT + 15.0);
    format!(
        r#"<text y="{title}"><tspan class="name">{name}</tspan><tspan dx="12">{usage}</tspan></text>{gauge}
<rect class="free" y="{bar}" width="{WIDTH}" height="{BAR_HEIGHT}"/>
<text class="address" y="{foot}">{:#010x}</text>
<text class="address" x="{WIDTH}" y="{foot}" text-anchor="end">{:#010x}</text>"#,
        memory.origin,
        memory.origin + used
    )
}

fn rectangle(&Block { span, left, width, top }: &Block, name: &str) -> String {
    let (size, colour) = (grouped(span.addresses.end - span.addresses.start), span.section % COLOURS);
    let role = if span.is_load_image { "is stored" } else { "runs" };
    let fits = |text: &&str| text.chars().count() as f64 * LETTER_WIDTH + 12.0 < width;
    let line =
        |text: &str, y: f64| format!(r#"<text class="label" x="{:.1}" y="{y}">{}</text>"#, left + 6.0, html(text));
    let labels: String = [name, &size]
        .into_iter()
        .take_while(fits)
        .zip([top + 16.0, top + 31.0])
        .map(|(text, y)| line(text, y))
        .collect();
    format!(
        r#"<g><title>{} {role} at {:#010x}..{:#010x}, {size} bytes</title>
<rect class="block c{colour}" x="{left:.1}" y="{top}" width="{width:.1}" height="{BAR_HEIGHT}"/>{labels}</g>"#,
        html(name),
        span.addresses.start,
        span.addresses.end
    )
}

fn ribbon(stored: &Block, running: &Block) -> String {
    let (from, to) = (stored.top + BAR_HEIGHT, running.top + if running.top > stored.top { 0.0 } else { BAR_HEIGHT });
    let middle = if from == to { from + 36.0 } else { f64::midpoint(from, to) };
    let [a, b, c, d] = [stored.left, running.left, running.left + running.width, stored.left + stored.width];
    format!(
        r#"<path class="ribbon c{}" d="M{a:.1} {from}C{a:.1} {middle} {b:.1} {middle} {b:.1} {to}
H{c:.1}C{c:.1} {middle} {d:.1} {middle} {d:.1} {from}Z"/>"#,
        stored.span.section % COLOURS
    )
}
