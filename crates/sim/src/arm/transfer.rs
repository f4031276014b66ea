//! ARM's loads and stores, and each core's rules for alignment.
//!
//! An instruction changes its base register last, so that it can start again after the bus has stopped it.

use barelink_isa::arm::variant::USER;
use barelink_isa::arm::{Instruction, NONE, Op::*, Operand, PC, SP};
use barelink_isa::sign_extend;

use super::classic::USER_MODE;
use super::{Arm, system_space};
use crate::engine::{Port, listed};
use crate::value::Word;
use crate::{AccessKind, Decides, Fault, Stop};

impl Arm {
    /// The address to use. Before ARMv6 the low bits are dropped; later cores fault, or allow single transfers.
    #[inline(always)]
    pub(super) fn aligned(&self, address: u32, size: u8, required: bool, kind: AccessKind) -> Result<u32, Stop> {
        let excess = address & u32::from(size - 1);
        if excess == 0 {
            Ok(address)
        } else if self.aligned_only || self.system.traps_unaligned() || required && self.version >= 6 {
            Err(Fault::Unaligned { address: address.into(), kind }.into())
        } else {
            Ok(if self.version < 6 { address - excess } else { address })
        }
    }

    #[inline(always)]
    pub(super) fn load(&mut self, port: &mut Port, address: u32, size: u8) -> Result<Word, Stop> {
        let used = self.aligned(address, size, false, AccessKind::Load)?;
        if system_space::contains(used) && self.microcontroller {
            return self.load_system(port, used, size).map(Word::from);
        }
        let word = port.load(used.into(), size)?.low();
        // An ARM7 rotates the word so that the byte asked for comes first.
        Ok(if used == address { word } else { word.moved(|bits| bits.rotate_right(8 * (address - used))) })
    }

    #[inline(always)]
    pub(super) fn store(&mut self, port: &mut Port, address: u32, size: u8, value: Word) -> Result<(), Stop> {
        let used = self.aligned(address, size, false, AccessKind::Store)?;
        if system_space::contains(used) && self.microcontroller {
            return self.store_system(port, used, size, value.bits);
        }
        port.store(used.into(), size, value.wide())
    }

    /// The address of a single transfer, and the base with its offset applied.
    #[inline(always)]
    pub(super) fn addresses(&self, it: &Instruction, port: &mut Port) -> Result<(u32, Word), Stop> {
        let base = if it.rn == PC { (self.get(PC).bits & !3).into() } else { self.get(it.rn) };
        let offset = if it.operand == Operand::Immediate { it.imm.into() } else { self.operand(it).0 };
        let indexed = if it.subtract { base.minus(offset) } else { base.plus(offset) };
        Ok((port.decide(Decides::Address, if it.pre_index { indexed } else { base }.wide())? as u32, indexed))
    }

    #[inline(always)]
    pub(super) fn write_back(&mut self, it: &Instruction, base: Word) -> Result<(), Stop> {
        match it.rn {
            _ if !it.writeback => {}
            SP => self.move_stack(base)?,
            _ => self.set(it.rn, base),
        }
        Ok(())
    }

    /// Tells the bus of an undefined jump target while the instruction can still start again.
    fn checked_target(port: &mut Port, target: Word) -> Result<Word, Stop> {
        Ok((port.decide(Decides::JumpTarget, target.wide())? as u32).into())
    }

    #[inline(always)]
    pub(super) fn load_register(
        &mut self,
        it: &Instruction,
        port: &mut Port,
        size: u8,
        signed: bool,
    ) -> Result<(), Stop> {
        let (address, base) = self.addresses(it, port)?;
        let mut value = self.load(port, address, size)?;
        if signed {
            value = value.moved(|bits| sign_extend(bits, 8 * u32::from(size)) as u32);
        }
        if it.rd == PC {
            value = Self::checked_target(port, value)?;
        }
        self.write_back(it, base)?;
        match it.rd {
            PC => return self.branch(port, value, self.version >= 5),
            SP => self.move_stack(value)?,
            _ => self.set(it.rd, value),
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn store_register(&mut self, it: &Instruction, port: &mut Port, size: u8) -> Result<(), Stop> {
        let (address, base) = self.addresses(it, port)?;
        self.store(port, address, size, self.get(it.rd))?;
        self.write_back(it, base)
    }

    /// Loads `rd` and `ra` from two words.
    fn load_pair(&mut self, it: &Instruction, port: &mut Port, address: u32) -> Result<(), Stop> {
        let (first, second) = (self.load(port, address, 4)?, self.load(port, address.wrapping_add(4), 4)?);
        self.set(it.rd, first);
        self.set(it.ra, second);
        Ok(())
    }

    fn store_pair(&mut self, it: &Instruction, port: &mut Port, address: u32) -> Result<(), Stop> {
        self.store(port, address, 4, self.get(it.rd))?;
        self.store(port, address.wrapping_add(4), 4, self.get(it.ra))
    }

    pub(super) fn transfer_pair(&mut self, it: &Instruction, port: &mut Port) -> Result<(), Stop> {
        let (address, base) = self.addresses(it, port)?;
        if it.op == Ldrd {
            self.load_pair(it, port, self.aligned(address, 4, true, AccessKind::Load)?)?;
        } else {
            self.store_pair(it, port, self.aligned(address, 4, true, AccessKind::Store)?)?;
        }
        self.write_back(it, base)
    }

    /// The lowest address of a block of `size` bytes next to `base`, and the base moved past it.
    #[inline]
    pub(super) fn block(
        &self,
        it: &Instruction,
        port: &mut Port,
        base: Word,
        size: u32,
        kind: AccessKind,
    ) -> Result<(u32, Word), Stop> {
        let address = port.decide(Decides::Address, base.wide())? as u32;
        let (lowest, moved) =
            if it.subtract { (address.wrapping_sub(size), base.minus(size)) } else { (address, base.plus(size)) };
        let lowest = lowest.wrapping_add(if it.pre_index == it.subtract { 0 } else { 4 });
        Ok((self.aligned(lowest, 4, true, kind)?, moved))
    }

    pub(super) fn load_multiple(&mut self, it: &Instruction, port: &mut Port) -> Result<(), Stop> {
        let (mut address, base) = self.block(it, port, self.get(it.rn), it.block_size(), AccessKind::Load)?;
        let to_user_bank = it.variant == USER && it.imm >> PC == 0;
        let (mut loaded_base, mut target) = (None, None);
        for register in listed(it.imm) {
            let value = self.load(port, address, 4)?;
            address = address.wrapping_add(4);
            match register {
                PC => target = Some(Self::checked_target(port, value)?),
                _ if to_user_bank => self.set_banked(USER_MODE, register, value),
                _ if register == it.rn => loaded_base = Some(value),
                _ => self.set(register, value),
            }
        }
        self.write_back(it, base)?;
        if let Some(value) = loaded_base {
            self.set(it.rn, value);
        }
        match target {
            Some(target) if it.variant == USER => self.return_from_mode(port, target, None),
            Some(target) => self.branch(port, target, self.version >= 5),
            None => Ok(()),
        }
    }

    pub(super) fn store_multiple(&mut self, it: &Instruction, port: &mut Port) -> Result<(), Stop> {
        let (mut address, base) = self.block(it, port, self.get(it.rn), it.block_size(), AccessKind::Store)?;
        for register in listed(it.imm) {
            let value = if it.variant == USER { self.banked(USER_MODE, register) } else { self.get(register) };
            self.store(port, address, 4, value)?;
            address = address.wrapping_add(4);
        }
        self.write_back(it, base)
    }

    /// Exclusive, ordered and swapping accesses.
    pub(super) fn synchronise(&mut self, it: &Instruction, port: &mut Port) -> Result<(), Stop> {
        let size = it.variant;
        let loads = matches!(it.op, Ldrex | Ldaex | Lda);
        let address = port.decide(Decides::Address, self.get(it.rn).plus(it.imm).wide())? as u32;
        let address = self.aligned(address, size, true, if loads { AccessKind::Load } else { AccessKind::Store })?;
        let succeeds = it.op == Stl || self.exclusive == Some(address);
        match (loads, size) {
            (true, 8) => self.load_pair(it, port, address)?,
            (false, 8) if succeeds => self.store_pair(it, port, address)?,
            _ if loads || it.op == Swp => {
                let old = self.load(port, address, size)?;
                if it.op == Swp {
                    self.store(port, address, size, self.get(it.rm))?;
                }
                self.set(it.rd, old);
            }
            _ if succeeds => self.store(port, address, size, self.get(it.rd))?,
            _ => {}
        }
        if matches!(it.op, Ldrex | Ldaex) {
            self.exclusive = Some(address);
        } else if it.op != Swp && it.rm != NONE {
            self.exclusive = None;
            self.set(it.rm, u32::from(!succeeds).into());
        }
        Ok(())
    }
}
