//! Whether one handler's name is a slip for another's.

use std::borrow::Cow;

use barelink_diag::demangle;

use crate::names;

/// From the closest to the loosest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// The same but for case, underscores, mangling or the kind of ending.
    Letters,
    /// A letter or two is wrong, missing or swapped.
    Typo,
    /// The name on a related chip, as `TIM1_UP` is to `TIM1_UP_TIM10`.
    Part,
    /// The same unit and numbers in other words, as `DMA1_Channel0` is to `DMA1_Stream0`.
    Relative,
}

pub struct Spelling {
    /// Lower case, without underscores.
    letters: Vec<u8>,
    /// The words before an ending such as `_IRQHandler`; empty without such an ending.
    words: Vec<String>,
}

impl Spelling {
    pub fn of(symbol: &[u8]) -> Self {
        let name = plain_name(symbol).to_ascii_lowercase();
        // ARM's manuals and some vendors say SVCall where CMSIS says SVC.
        let name = name.replace("svcall", "svc");
        let stem = ["irqhandler", "irq_handler", "handler", "isr", "irq"]
            .iter()
            .find_map(|it| name.strip_suffix(it).filter(|stem| !stem.is_empty()));
        let words = stem.unwrap_or_default().split('_').filter(|word| !word.is_empty()).map(String::from).collect();
        Self { letters: name.bytes().filter(|&letter| letter != b'_').collect(), words }
    }

    pub fn likeness(&self, default: &Self) -> Option<Likeness> {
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
