//! Interrupt handlers that were written but never replaced their weak default.

use std::borrow::Cow;

use barelink_diag::catalog::boot::HANDLER_NOT_USED;
use barelink_diag::{Diagnostic, demangle};
use barelink_image::record::Global;

use crate::program::{Program, text};
use crate::{Finding, code, names};

pub fn check(program: &Program, findings: &mut Vec<Finding>) {
    let mut vectors: Vec<u64> = program.start().table().iter().flat_map(|it| it.handlers()).map(|it| it.1).collect();
    vectors.sort_unstable();
    vectors.dedup();
    let is_vector = |global: &Global| global.value.is_some_and(|value| vectors.binary_search(&(value | 1)).is_ok());
    // Other cores dispatch in code or through tables of their own design, so there the name must tell.
    let is_handler = |global: &Global| match program.is_cortex_m() {
        true => is_vector(global),
        false => global.value.is_some() && is_handler_name(global.name),
    };

    let (optimised_defaults, mut strays): (Vec<_>, Vec<_>) =
        program.optimised_functions(|it| is_handler_name(it.name)).into_iter().partition(|it| it.is_weak);
    let defaults: Vec<&[u8]> =
        program.weak_functions(is_handler).iter().chain(&optimised_defaults).map(|it| it.name).collect();
    // Without a table or a record, nothing tells a handler that is in use from one that is not.
    if defaults.is_empty() || program.record.is_none() && !program.is_cortex_m() {
        return;
    }
    findings.extend(left_in_archives(program, &defaults).map(Finding::suspect));
    let mut spellings = None;
    strays.extend(program.unreferenced_functions(|it| !it.is_weak && is_handler_name(it.name) && !is_vector(it)));
    for stray in &strays {
        let spellings = spellings.get_or_insert_with(|| defaults.iter().map(|it| Spelling::of(it)).collect::<Vec<_>>());
        let is_scoped = stray.name.starts_with(b"_ZN");
        let has_default_name =
            || stray.name.strip_suffix(b"Ev").is_some_and(|path| defaults.iter().any(|it| path.ends_with(it)));
        // Unless it is plain that no vector leads to the function, only a sure likeness counts.
        let loosest = match (program.record, stray.value) {
            // A driver's member function is often named after the handler that is to call it, in its own style.
            (Some(_), None) if is_scoped && has_default_name() => Likeness::Letters,
            _ if is_scoped => continue,
            (Some(_), None) => Likeness::Relative,
            (Some(_), _) if program.is_cortex_m() => Likeness::Part,
            _ => Likeness::Letters,
        };
        let spelling = Spelling::of(stray.name);
        let alike = spellings.iter().zip(&defaults).filter_map(|(it, name)| Some((spelling.likeness(it)?, name)));
        let is_toolchain = || {
            program.record.zip(stray.file).is_some_and(|(record, file)| names::is_start_file(&record.file_name(file)))
        };
        // A driver may install its handler at run time, or call it from another. LTO leaves it only a local symbol.
        let is_used = || {
            let value = stray.value.or_else(|| Some(program.firmware.symbol(&text(stray.name))?.value));
            let is_local_handler = stray.value.is_none() && is_handler(&Global { value, ..*stray });
            is_local_handler || value.is_some_and(|value| code::is_referenced(program, value))
        };
        if let Some((_, default)) = alike.min().filter(|it| it.0 <= loosest && !is_toolchain() && !is_used()) {
            findings.push(Finding::suspect(misnamed(program, stray, &text(default))));
        }
    }
}

fn is_handler_name(name: &[u8]) -> bool {
    // One pass, since every function's name comes through here.
    name.windows(3)
        .any(|part| matches!(&[part[0] | 0x20, part[1] | 0x20, part[2] | 0x20], b"han" | b"ler" | b"isr" | b"irq"))
}

fn left_in_archives(program: &Program, defaults: &[&[u8]]) -> impl Iterator<Item = Diagnostic> {
    let members = program.record.map(|record| record.unused_members(defaults)).unwrap_or_default();
    members.into_iter().filter_map(|member| {
        let handlers: Vec<&Vec<u8>> = member.functions.iter().filter(|name| defaults.contains(&&name[..])).collect();
        // A driver that the program does not call is rightly left out, with its handler.
        let name = text(handlers.first().filter(|_| handlers.len() * 2 > member.functions.len())?);
        let message = format!("`{name}` stays the weak default, because its definition is left in an archive");
        Some(
            Diagnostic::warning(&HANDLER_NOT_USED, message)
                .note(format!("{} defines it, but a weak definition does not make the linker look there", member.name))
                .help(
                    "link that object directly, or put its archive between `--whole-archive` and `--no-whole-archive`",
                ),
        )
    })
}

fn misnamed(program: &Program, stray: &Global, default: &str) -> Diagnostic {
    let name = demangle(stray.name);
    let is_mangled = stray.name.starts_with(b"_Z");
    let cause = if is_mangled { "is a C++ function" } else { "is spelled differently" };
    let diagnostic =
        Diagnostic::warning(&HANDLER_NOT_USED, format!("`{default}` stays the weak default: `{name}` {cause}"));
    let file = program.record.zip(stray.file).map_or("the program".into(), |(record, file)| record.file_name(file));
    diagnostic.note(format!("{file} defines `{}`, and no vector points at it", text(stray.name))).help(match is_mangled
    {
        true => format!("declare it `extern \"C\" void {default}(void)`"),
        false => format!("rename it to `{default}`"),
    })
}

/// From the closest to the loosest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// The same but for case, underscores, mangling or the kind of ending.
    Letters,
    /// A letter or two is wrong, missing or swapped.
    Typo,
    /// The name on a related chip, as `TIM1_UP` is to `TIM1_UP_TIM10`.
    Part,
    /// The same unit and numbers in other words, as `DMA1_Channel0` is to `DMA1_Stream0`.
    Relative,
}

struct Spelling {
    /// Lower case, without underscores.
    letters: Vec<u8>,
    /// The words before an ending such as `_IRQHandler`; empty without such an ending.
    words: Vec<String>,
}

impl Spelling {
    fn of(symbol: &[u8]) -> Self {
        let name = plain_name(symbol).to_ascii_lowercase();
        // ARM's manuals and some vendors say SVCall where CMSIS says SVC.
        let name = name.replace("svcall", "svc");
        let stem = ["irqhandler", "irq_handler", "handler", "isr", "irq"]
            .iter()
            .find_map(|it| name.strip_suffix(it).filter(|stem| !stem.is_empty()));
        let words = stem.unwrap_or_default().split('_').filter(|word| !word.is_empty()).map(String::from).collect();
        Self { letters: name.bytes().filter(|&letter| letter != b'_').collect(), words }
    }

    fn likeness(&self, default: &Self) -> Option<Likeness> {
        fn digits(letters: &[u8]) -> impl Iterator<Item = &u8> {
            letters.iter().filter(|letter| letter.is_ascii_digit())
        }
        fn stem(words: &[String]) -> impl Iterator<Item = u8> {
            words.iter().flat_map(|word| word.bytes())
        }
        let has_stem = !self.words.is_empty();
        if self.letters == default.letters || has_stem && stem(&self.words).eq(stem(&default.words)) {
            return Some(Likeness::Letters);
        }
        // Another number is another peripheral, and so is another letter in a short name such as `SPI` or `GPIOA`.
        let is_sibling = has_stem && !default.words.is_empty() && self.letters.len() == default.letters.len();
        let is_typo = match is_sibling {
            true => is_swap(&self.letters, &default.letters),
            false => {
                within_edits(&self.letters, &default.letters, if has_stem || self.letters.len() < 10 { 1 } else { 2 })
            }
        };
        if is_typo && digits(&self.letters).eq(digits(&default.letters)) {
            return Some(Likeness::Typo);
        }
        let is_numbered = self.words.first().is_some_and(|word| digits(word.as_bytes()).next().is_some());
        if is_numbered && self.words.iter().all(|word| default.words.contains(word)) {
            return Some(Likeness::Part);
        }
        let is_same_unit = is_numbered && self.words.first() == default.words.first();
        let is_reworded = is_same_unit && self.words[1..].iter().any(|word| digits(word.as_bytes()).next().is_some());
        let is_reordered = self.words.last().is_some_and(|it| it.parse::<u32>().is_ok())
            && self.without_digits().eq(default.without_digits());
        ((is_reworded || is_reordered) && self.numbers() == default.numbers()).then_some(Likeness::Relative)
    }

    /// In sorted order.
    fn numbers(&self) -> Vec<&str> {
        let runs = self.words.iter().flat_map(|word| word.split(|letter: char| !letter.is_ascii_digit()));
        let mut numbers: Vec<&str> = runs.filter(|run| !run.is_empty()).collect();
        numbers.sort_unstable();
        numbers
    }

    fn without_digits(&self) -> impl Iterator<Item = &u8> {
        self.letters.iter().filter(|letter| !letter.is_ascii_digit())
    }
}

/// `SysTick_Handler` for a C++ function of that name without parameters, in whatever namespace.
fn plain_name(symbol: &[u8]) -> Cow<'_, str> {
    let name = demangle(symbol);
    match name.strip_suffix("()").and_then(|path| path.rsplit("::").next()) {
        Some(last) => last.to_owned().into(),
        None => name,
    }
}

/// Whether two neighbouring letters changed places, or one letter inside a long word is wrong.
fn is_swap(a: &[u8], b: &[u8]) -> bool {
    let Some(at) = a.iter().zip(b).position(|(a, b)| a != b) else { return false };
    let swapped = a.get(at + 1) == b.get(at) && b.get(at + 1) == a.get(at) && a.get(at + 2..) == b.get(at + 2..);
    let rest = &a[at + 1..];
    let ends_word = rest.first().is_none_or(u8::is_ascii_digit)
        || names::mentions(&rest[..rest.len().min(3)], &["irq", "han", "isr"]);
    swapped || at >= 3 && !ends_word && *rest == b[at + 1..]
}

fn within_edits(a: &[u8], b: &[u8], edits: usize) -> bool {
    if a.len().abs_diff(b.len()) > edits {
        return false;
    }
    let same = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    match (&a[same..], &b[same..]) {
        ([], _) | (_, []) => true,
        (a, b) => edits > 0 && [(1, 0), (0, 1), (1, 1)].iter().any(|&(i, j)| within_edits(&a[i..], &b[j..], edits - 1)),
    }
}

#[cfg(test)]
mod tests {
    use super::{Likeness, Spelling};

    #[test]
    fn tells_a_slip_from_another_handler() {
        for (written, default, likeness) in [
            ("Systick_Handler", "SysTick_Handler", Some(Likeness::Letters)),
            ("_Z15SysTick_Handlerv", "SysTick_Handler", Some(Likeness::Letters)),
            ("TIM2_Handler", "TIM2_IRQHandler", Some(Likeness::Letters)),
            ("UART2_IRQHandler", "USART2_IRQHandler", Some(Likeness::Typo)),
            ("SysTick_Hanlder", "SysTick_Handler", Some(Likeness::Typo)),
            ("SysTikc_Handler", "SysTick_Handler", Some(Likeness::Typo)),
            ("SysTock_Handler", "SysTick_Handler", Some(Likeness::Typo)),
            ("TIM1_UP_IRQHandler", "TIM1_UP_TIM10_IRQHandler", Some(Likeness::Part)),
            ("SVCall_Handler", "SVC_Handler", Some(Likeness::Letters)),
            ("_ZN3app15SysTick_HandlerEv", "SysTick_Handler", Some(Likeness::Letters)),
            ("DMA1_Channel0_IRQHandler", "DMA1_Stream0_IRQHandler", Some(Likeness::Relative)),
            ("EXTI10_15_IRQHandler", "EXTI15_10_IRQHandler", Some(Likeness::Relative)),
            ("I2C1_EV_IRQHandler", "I2C2_EV_IRQHandler", None),
            ("TIM1_CC_IRQHandler", "TIM1_UP_IRQHandler", None),
            ("TIM3_IRQHandler", "TIM2_IRQHandler", None),
            ("GPIOF_Handler", "GPIOE_Handler", None),
            ("Irq_Handler", "Fiq_Handler", None),
            ("DAC_IRQHandler", "RTC_IRQHandler", None),
            ("HAL_RTC_IRQHandler", "RTC_IRQHandler", None),
            ("xPortSysTickHandler", "SysTick_Handler", None),
        ] {
            let spelling = |name: &str| Spelling::of(name.as_bytes());
            assert_eq!(spelling(written).likeness(&spelling(default)), likeness, "{written}");
        }
    }
}
