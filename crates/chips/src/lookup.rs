//! Finds chips by the names that people type.

use barelink_diag::catalog::boot::UNKNOWN_CHIP;
use barelink_diag::{Diagnostic, Result};

use crate::Chip;
use crate::table::{Row, rows};

const MOST_SUGGESTIONS: usize = 8;

/// The chip called `name`, in any case, with or without a package suffix. A part of a name is enough when every chip
/// that it fits has the same core and memory.
pub fn find(name: &str) -> Result<Chip> {
    let exact = rows().find(|row| row.names().any(|known| known.eq_ignore_ascii_case(name)));
    if let Some(row) = exact.or_else(|| rows().find(|row| row.names().any(|known| fits(known, name)))) {
        return Ok(row.parse());
    }
    let candidates: Vec<Row> = rows_with(name).collect();
    let error = match candidates.as_slice() {
        [] => {
            let error = Diagnostic::error(&UNKNOWN_CHIP, format!("no chip is called `{name}`"));
            let starts = name.char_indices().rev().take_while(|&(at, _)| at >= 4).map(|(at, _)| &name[..at]);
            let mut near = starts.map(|start| rows_with(start).collect::<Vec<_>>());
            match near.find(|rows| !rows.is_empty()) {
                Some(rows) => error.note(format!("similar names: {}", list(&rows))),
                None => error,
            }
        }
        [first, others @ ..] if others.iter().all(|other| other.map == first.map) => return Ok(first.parse()),
        several => Diagnostic::error(&UNKNOWN_CHIP, format!("`{name}` fits {} different chips", several.len()))
            .note(format!("it could be {}", list(several))),
    };
    Err(error.help("`barelink chips WORD` lists the chips whose names hold WORD"))
}

/// Every chip whose name, alias or family holds `word`, sorted by name. The empty word gives all.
pub fn search(word: &str) -> Vec<Chip> {
    let wanted = |row: &Row| holds(row.family, word) || row.names().any(|name| holds(name, word) || fits(name, word));
    let mut chips: Vec<Chip> = rows().filter(wanted).map(Row::parse).collect();
    chips.sort_by_key(|chip| chip.name);
    chips
}

fn rows_with(word: &str) -> impl Iterator<Item = Row> {
    rows().filter(move |row| row.names().any(|name| holds(name, word)))
}

fn holds(name: &str, word: &str) -> bool {
    word.is_empty() || name.as_bytes().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
}

/// Vendors write `x` for a character that varies, such as the temperature range.
fn fits(pattern: &str, name: &str) -> bool {
    pattern.len() == name.len()
        && pattern.bytes().zip(name.bytes()).all(|(known, typed)| known == b'x' || known.eq_ignore_ascii_case(&typed))
}

fn list(rows: &[Row]) -> String {
    let names: Vec<&str> = rows.iter().take(MOST_SUGGESTIONS).map(|row| row.name()).collect();
    names.join(", ") + if rows.len() > MOST_SUGGESTIONS { ", ..." } else { "" }
}

#[cfg(test)]
mod tests {
    use super::{find, search};
    use crate::Core;

    #[test]
    fn names_may_be_typed_loosely() {
        for (typed, name) in [
            ("stm32f411re", "STM32F411RE"),
            ("STM32F411RET6", "STM32F411RE"),
            ("nrf52840", "nRF52840_xxAA"),
            ("samd21g18a", "ATSAMD21G18A"),
            ("rp2350", "RP235x"),
            ("d1s", "F133"),
        ] {
            assert_eq!(find(typed).unwrap().name, name);
        }
    }

    #[test]
    fn a_vague_or_wrong_name_gets_suggestions() {
        assert!(find("stm32f411").unwrap_err().to_string().contains("STM32F411CE"));
        assert!(find("stm32f411zé").unwrap_err().to_string().contains("STM32F411CE"));
        assert!(find("").is_err());
    }

    #[test]
    fn the_three_boards_have_their_facts() {
        let stm32 = find("stm32f411re").unwrap();
        assert_eq!(stm32.flash().unwrap().range, 0x0800_0000..0x0808_0000);
        assert_eq!(stm32.ram().unwrap().range, 0x2000_0000..0x2002_0000);
        assert_eq!(stm32.flags().join(" "), "-mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard");
        assert_eq!(stm32.rust_target(), "thumbv7em-none-eabihf");

        let lpc = find("lpc2148").unwrap();
        assert_eq!((lpc.core, lpc.has_fpu()), (Core::ArmV4T, Some(false)));
        assert_eq!((lpc.boot.checksum_offset, lpc.boot.read_protection), (Some(0x14), Some(0x1fc)));
        assert_eq!(lpc.ram().unwrap().range, 0x4000_0000..0x4000_8000);

        let f133 = find("f133").unwrap();
        assert_eq!((f133.core, f133.has_fpu(), f133.flash()), (Core::RiscV64, Some(true), None));
        assert_eq!(f133.ram().unwrap().range.start, 0x2_0000);
        assert_eq!(f133.boot.rom_ram, [0x4_3000..0x4_5000, 0x4_7d00..0x4_8000]);
    }

    #[test]
    fn every_chip_parses_and_its_facts_agree_with_its_core() {
        let chips = search("");
        assert!(chips.len() > 4000);
        for chip in chips {
            let cores: &[Core] = match chip.cpu {
                Some("cortex-m0" | "cortex-m0plus") => &[Core::ArmV6M],
                Some("cortex-m4" | "cortex-m7") => &[Core::ArmV7EM],
                Some("cortex-m23" | "cortex-m33") => &[Core::ArmV8M],
                _ if chip.march.is_some() => &[Core::RiscV32, Core::RiscV64],
                _ => continue,
            };
            assert!(cores.contains(&chip.core), "{} is {:?}", chip.name, chip.core);
        }
    }
}
