//! The peripherals inside a Cortex-M: the NVIC, SysTick, the system control block and the cycle counter.
//!
//! A register that has no rule here reads back what was written, and zero before that. The MPU is not enforced.

use std::collections::BTreeMap;

use barelink_isa::arm::Thumb;

use super::Arm;
use crate::engine::Port;
use crate::{Fault, Stop};

pub(super) const NMI: u32 = 2;
pub(super) const HARD_FAULT: u32 = 3;
pub(super) const BUS_FAULT: u32 = 5;
pub(super) const USAGE_FAULT: u32 = 6;
pub(super) const SUPERVISOR_CALL: u32 = 11;
const PEND_SV: u32 = 14;
pub(super) const SYSTICK: u32 = 15;
const FIRST_INTERRUPT: u32 = 16;
const EXCEPTIONS: u32 = 512;

// Registers, as offsets from 0xE0000000.
const ITM_PORTS_END: u32 = 0x400;
const DWT_CYCCNT: u32 = 0x1004;
const ICTR: u32 = 0xe004;
const SYST_CSR: u32 = 0xe010;
const SYST_RVR: u32 = 0xe014;
const SYST_CVR: u32 = 0xe018;
const NVIC_ISER: u32 = 0xe100;
const NVIC_ICER: u32 = 0xe180;
const NVIC_ISPR: u32 = 0xe200;
const NVIC_ICPR: u32 = 0xe280;
const NVIC_IABR: u32 = 0xe300;
const NVIC_IABR_END: u32 = 0xe380;
const NVIC_IPR: u32 = 0xe400;
const NVIC_IPR_END: u32 = NVIC_IPR + EXCEPTIONS - FIRST_INTERRUPT;
const CPUID: u32 = 0xed00;
const ICSR: u32 = 0xed04;
const VTOR: u32 = 0xed08;
const AIRCR: u32 = 0xed0c;
const CCR: u32 = 0xed14;
const SHPR: u32 = 0xed18;
const SHCSR: u32 = 0xed24;
const CFSR: u32 = 0xed28;
const HFSR: u32 = 0xed2c;
const BFAR: u32 = 0xed38;
const CPACR: u32 = 0xed88;
const MPU_TYPE: u32 = 0xed90;
const STIR: u32 = 0xef00;
const FPCCR: u32 = 0xef34;
const FPDSCR: u32 = 0xef3c;
const MVFR0: u32 = 0xef40;
const MVFR1: u32 = 0xef44;

// Bits of SYST_CSR.
const COUNTING: u32 = 1;
const INTERRUPTING: u32 = 2;
const REACHED_ZERO: u32 = 1 << 16;

#[inline]
pub(super) fn contains(address: u32) -> bool {
    address >> 20 == 0xe00
}

/// A set of exceptions.
#[derive(Clone, Copy, Default)]
struct Set([u64; EXCEPTIONS as usize / 64]);

impl Set {
    fn has(&self, exception: u32) -> bool {
        self.0.get(exception as usize / 64).is_some_and(|word| word >> (exception % 64) & 1 != 0)
    }

    fn put(&mut self, exception: u32, present: bool) {
        if let Some(word) = self.0.get_mut(exception as usize / 64) {
            *word = *word & !(1 << (exception % 64)) | u64::from(present) << (exception % 64);
        }
    }

    fn members(&self) -> impl Iterator<Item = u32> {
        let occupied = (0..).zip(&self.0).filter(|(_, word)| **word != 0);
        occupied
            .flat_map(|(index, word)| (0..64).filter(move |bit| word >> bit & 1 != 0).map(move |bit| 64 * index + bit))
    }
}

/// The exceptions that a word of an NVIC bit array stands for, with their bits.
fn interrupts_of(offset: u32) -> impl Iterator<Item = (u32, u32)> {
    (0..32).map(move |bit| (FIRST_INTERRUPT + offset % 0x80 * 8 + bit, 1 << bit))
}

/// The exception whose priority is the byte at this offset.
fn prioritised(offset: u32) -> usize {
    (if offset >= SHPR { offset - SHPR + 4 } else { offset - NVIC_IPR + FIRST_INTERRUPT }) as usize
}

#[derive(Clone, Default)]
struct SysTick {
    control: u32,
    reload: u32,
    /// The count at cycle `since`.
    count: u32,
    since: u64,
}

#[derive(Clone)]
pub(crate) struct SystemSpace {
    pub priority_mask: u8,
    pub(super) reset_requested: bool,
    enabled: Set,
    pending: Set,
    active: Set,
    lines: Set,
    priorities: [u8; EXCEPTIONS as usize],
    priority_group: u32,
    configuration: u32,
    systick: SysTick,
    cycle_count_offset: u32,
    plain: BTreeMap<u32, u32>,
}

impl SystemSpace {
    pub(super) fn new(baseline: bool) -> Self {
        let mut enabled = Set::default();
        [NMI, HARD_FAULT, SUPERVISOR_CALL, PEND_SV, SYSTICK]
            .into_iter()
            .for_each(|exception| enabled.put(exception, true));
        Self {
            priority_mask: if baseline { 0xc0 } else { 0xff },
            reset_requested: false,
            enabled,
            pending: Set::default(),
            active: Set::default(),
            lines: Set::default(),
            priorities: [0; _],
            priority_group: 0,
            configuration: 1 << 9,
            systick: SysTick::default(),
            cycle_count_offset: 0,
            plain: BTreeMap::from([(FPCCR, 0xc000_0000), (MPU_TYPE, 8 << 8), (ICTR, 7)]),
        }
    }

    fn plain(&self, offset: u32) -> u32 {
        self.plain.get(&offset).copied().unwrap_or(0)
    }

    pub(super) fn traps_unaligned(&self) -> bool {
        self.configuration & 1 << 3 != 0
    }

    pub(super) fn traps_division(&self) -> bool {
        self.configuration & 1 << 4 != 0
    }

    /// The FPSCR of a new float context. `None` if the firmware manages contexts itself.
    pub(super) fn float_defaults(&self) -> Option<u32> {
        (self.plain(FPCCR) >> 31 != 0).then(|| self.plain(FPDSCR) & 0x07c0_0000)
    }

    pub(super) fn enabled_interrupts(&self) -> impl Iterator<Item = u32> {
        self.enabled.members().filter(|&exception| exception >= FIRST_INTERRUPT)
    }

    pub(super) fn is_enabled(&self, exception: u32) -> bool {
        self.enabled.has(exception)
    }

    pub(super) fn priority(&self, exception: u32) -> i32 {
        match exception {
            NMI => -2,
            HARD_FAULT => -1,
            _ => self.priorities[exception as usize].into(),
        }
    }

    /// The part of a priority that decides preemption.
    pub(super) fn group(&self, priority: i32) -> i32 {
        if priority < 0 { priority } else { priority & -2 << self.priority_group }
    }

    pub(super) fn active_priority(&self) -> Option<i32> {
        self.active.members().map(|exception| self.group(self.priority(exception))).min()
    }

    pub(super) fn most_urgent(&self) -> Option<u32> {
        self.pending.members().filter(|&exception| self.enabled.has(exception)).min_by_key(|&it| self.priority(it))
    }

    pub(super) fn pend(&mut self, exception: u32) {
        self.pending.put(exception, true);
    }

    pub(super) fn activate(&mut self, exception: u32) {
        self.pending.put(exception, false);
        self.active.put(exception, true);
    }

    pub(super) fn deactivate(&mut self, exception: u32) {
        self.active.put(exception, false);
        if self.lines.has(exception) {
            self.pend(exception);
        }
    }

    pub(super) fn set_line(&mut self, line: u32, level: bool) {
        let exception = line.saturating_add(FIRST_INTERRUPT);
        if level && !(self.lines.has(exception) && self.active.has(exception)) {
            self.pend(exception);
        }
        self.lines.put(exception, level);
    }

    pub(super) fn record_fault(&mut self, status: u32, address: Option<u32>, escalated: bool) {
        *self.plain.entry(CFSR).or_default() |= status;
        *self.plain.entry(HFSR).or_default() |= u32::from(escalated) << 30;
        self.plain.extend(address.map(|address| (BFAR, address)));
    }

    pub(super) fn tick_interrupts(&self) -> bool {
        self.systick.control & INTERRUPTING != 0
    }

    /// Brings SysTick up to cycle `now`. Returns the cycles until it next reaches zero, if it will.
    pub fn tick(&mut self, now: u64) -> Option<u64> {
        let timer = &mut self.systick;
        let elapsed = now.wrapping_sub(std::mem::replace(&mut timer.since, now));
        let period = u64::from(timer.reload) + 1;
        // At zero, the next cycle reloads.
        let distance = if timer.count == 0 { period } else { timer.count.into() };
        if timer.control & COUNTING == 0 || timer.count == 0 && timer.reload == 0 {
            return None;
        }
        let wait = if elapsed < distance { distance - elapsed } else { period - (elapsed - distance) % period };
        if elapsed != 0 {
            timer.count = if elapsed >= distance && wait == period { 0 } else { wait as u32 };
        }
        if elapsed >= distance {
            timer.control |= REACHED_ZERO;
            if self.tick_interrupts() {
                self.pend(SYSTICK);
            }
        }
        Some(wait)
    }
}

impl Arm {
    /// Unprivileged code may use only the trace ports.
    fn system_offset(&mut self, port: &Port, address: u32) -> Result<u32, Stop> {
        let offset = address & 0xf_fffc;
        self.system.tick(port.clock.cycles());
        if self.is_privileged() || offset < 0x1000 || offset == STIR {
            Ok(offset)
        } else {
            Err(Fault::Privilege.into())
        }
    }

    /// ARM's identity for the commonest core with these features.
    fn cpuid(&self) -> u32 {
        match (self.version, self.features.thumb) {
            (6, _) => 0x410c_c601,
            (8, Thumb::Two) => 0x410f_d214,
            (8, _) => 0x411c_d200,
            _ if self.features.fpu.is_some_and(|fpu| fpu.version == 5) => 0x411f_c272,
            _ if self.features.dsp => 0x410f_c241,
            _ => 0x412f_c231,
        }
    }

    #[cold]
    pub(super) fn load_system(&mut self, port: &mut Port, address: u32, size: u8) -> Result<u32, Stop> {
        let offset = self.system_offset(port, address)?;
        let word = self.read_system(offset, port.clock.cycles());
        if offset == SYST_CSR {
            self.system.systick.control &= !REACHED_ZERO;
        }
        Ok(word >> (address % 4 * 8) & u32::MAX >> (32 - 8 * size))
    }

    fn read_system(&self, offset: u32, now: u64) -> u32 {
        let system = &self.system;
        let bits_of = |set: &Set| interrupts_of(offset).filter(|it| set.has(it.0)).map(|it| it.1).sum();
        let pending = |exception, place: u32| u32::from(system.pending.has(exception)) << place;
        match offset {
            // Always ready for the next byte.
            ..ITM_PORTS_END => 1,
            DWT_CYCCNT => (now as u32).wrapping_add(system.cycle_count_offset),
            SYST_CSR => system.systick.control,
            SYST_RVR => system.systick.reload,
            SYST_CVR => system.systick.count,
            NVIC_ISER..NVIC_ISPR => bits_of(&system.enabled),
            NVIC_ISPR..NVIC_IABR => bits_of(&system.pending),
            NVIC_IABR..NVIC_IABR_END => bits_of(&system.active),
            NVIC_IPR..NVIC_IPR_END | SHPR..SHCSR => {
                u32::from_le_bytes([0, 1, 2, 3].map(|at| system.priorities[prioritised(offset + at)]))
            }
            CPUID => self.cpuid(),
            ICSR => {
                let is_outermost = u32::from(system.active.members().count() <= 1) << 11;
                let requests = pending(NMI, 31) | pending(PEND_SV, 28) | pending(SYSTICK, 26);
                requests | system.most_urgent().unwrap_or(0) << 12 | is_outermost | self.special.exception
            }
            VTOR => self.vector_table(),
            AIRCR => 0xfa05_0000 | system.priority_group << 8,
            CCR => system.configuration,
            CPACR => self.cpacr,
            MVFR0 | MVFR1 => self.float_features()[(offset - MVFR0) as usize / 4],
            _ => system.plain(offset),
        }
    }

    #[cold]
    pub(super) fn store_system(&mut self, port: &mut Port, address: u32, size: u8, bits: u32) -> Result<(), Stop> {
        let offset = self.system_offset(port, address)?;
        let now = port.clock.cycles();
        let place = address % 4 * 8;
        // The bits that this store sets, and the whole word as it leaves it.
        let mask = u32::MAX >> (32 - 8 * size) << place;
        let ones = bits << place & mask;
        let word = self.read_system(offset, now) & !mask | ones;
        let system = &mut self.system;
        let apply = |set: &mut Set, present| {
            interrupts_of(offset).filter(|it| ones & it.1 != 0).for_each(|it| set.put(it.0, present))
        };
        match offset {
            ..ITM_PORTS_END | MPU_TYPE | ICTR => {}
            DWT_CYCCNT => system.cycle_count_offset = word.wrapping_sub(now as u32),
            SYST_CSR => system.systick.control = system.systick.control & REACHED_ZERO | word & 7,
            SYST_RVR => system.systick.reload = word & 0xff_ffff,
            SYST_CVR => (system.systick.count, system.systick.control) = (0, system.systick.control & !REACHED_ZERO),
            NVIC_ISER..NVIC_ISPR => apply(&mut system.enabled, offset < NVIC_ICER),
            NVIC_ISPR..NVIC_IABR => apply(&mut system.pending, offset < NVIC_ICPR),
            NVIC_IPR..NVIC_IPR_END | SHPR..SHCSR => {
                for (at, byte) in (0..).zip(word.to_le_bytes()) {
                    system.priorities[prioritised(offset + at)] = byte & system.priority_mask;
                }
            }
            ICSR => {
                for (place, exception, present) in [
                    (31, NMI, true),
                    (28, PEND_SV, true),
                    (27, PEND_SV, false),
                    (26, SYSTICK, true),
                    (25, SYSTICK, false),
                ] {
                    if ones >> place & 1 != 0 {
                        system.pending.put(exception, present);
                    }
                }
            }
            VTOR => self.vector_base = word,
            AIRCR if word >> 16 == 0x05fa => {
                (system.priority_group, system.reset_requested) = (word >> 8 & 7, word & 4 != 0)
            }
            AIRCR => {}
            CCR => system.configuration = word,
            SHCSR => {
                (0..3).for_each(|fault| system.enabled.put(4 + fault, word >> (16 + fault) & 1 != 0));
                system.plain.insert(offset, word);
            }
            CFSR | HFSR => _ = system.plain.insert(offset, word & !ones),
            CPACR => self.cpacr = if self.features.fpu.is_some() { word } else { word & !(0xf << 20) },
            STIR => system.pend(FIRST_INTERRUPT + (word & 0x1ff)),
            _ => _ = system.plain.insert(offset, word),
        }
        port.poll_soon();
        Ok(())
    }
}
