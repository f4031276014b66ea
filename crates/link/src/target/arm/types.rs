//! ARM's relocation types: what each computes, and which field takes the result.

use super::field::{Field, Group};
use crate::tables::Entry;

crate::target::relocation_types! { "R_ARM_"
    NONE = 0 PC24 = 1 ABS32 = 2 REL32 = 3 LDR_PC_G0 = 4 ABS16 = 5 ABS12 = 6 THM_ABS5 = 7 ABS8 = 8 SBREL32 = 9
    THM_CALL = 10 THM_PC8 = 11 XPC25 = 15 THM_XPC22 = 16 RELATIVE = 23
    GOTOFF32 = 24 BASE_PREL = 25 GOT_BREL = 26 PLT32 = 27
    CALL = 28 JUMP24 = 29 THM_JUMP24 = 30 BASE_ABS = 31 TARGET1 = 38 V4BX = 40 TARGET2 = 41 PREL31 = 42
    MOVW_ABS_NC = 43 MOVT_ABS = 44 MOVW_PREL_NC = 45 MOVT_PREL = 46 THM_MOVW_ABS_NC = 47 THM_MOVT_ABS = 48
    THM_MOVW_PREL_NC = 49 THM_MOVT_PREL = 50 THM_JUMP19 = 51 THM_JUMP6 = 52 THM_ALU_PREL_11_0 = 53 THM_PC12 = 54
    ABS32_NOI = 55 REL32_NOI = 56
    ALU_PC_G0_NC = 57 ALU_PC_G0 = 58 ALU_PC_G1_NC = 59 ALU_PC_G1 = 60 ALU_PC_G2 = 61 LDR_PC_G1 = 62 LDR_PC_G2 = 63
    LDRS_PC_G0 = 64 LDRS_PC_G1 = 65 LDRS_PC_G2 = 66 LDC_PC_G0 = 67 LDC_PC_G1 = 68 LDC_PC_G2 = 69
    ALU_SB_G0_NC = 70 ALU_SB_G0 = 71 ALU_SB_G1_NC = 72 ALU_SB_G1 = 73 ALU_SB_G2 = 74 LDR_SB_G0 = 75 LDR_SB_G1 = 76
    LDR_SB_G2 = 77 LDRS_SB_G0 = 78 LDRS_SB_G1 = 79 LDRS_SB_G2 = 80 LDC_SB_G0 = 81 LDC_SB_G1 = 82 LDC_SB_G2 = 83
    MOVW_BREL_NC = 84 MOVT_BREL = 85 MOVW_BREL = 86 THM_MOVW_BREL_NC = 87 THM_MOVT_BREL = 88 THM_MOVW_BREL = 89
    GOT_ABS = 95 GOT_PREL = 96 GNU_VTENTRY = 100 GNU_VTINHERIT = 101 THM_JUMP11 = 102 THM_JUMP8 = 103
    TLS_GD32 = 104 TLS_LDM32 = 105 TLS_LDO32 = 106 TLS_IE32 = 107 TLS_LE32 = 108
    THM_ALU_ABS_G0_NC = 132 THM_ALU_ABS_G1_NC = 133 THM_ALU_ABS_G2_NC = 134 THM_ALU_ABS_G3_NC = 135
    THM_BF16 = 136 THM_BF12 = 137 THM_BF18 = 138
}

/// The quantity that a relocation starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Address,
    /// The address with the Thumb bit of a Thumb function.
    Pointer,
    GotEntry(Entry),
    GotOrigin,
    ThreadOffset,
    ModuleOffset,
}

/// What is subtracted from it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    Zero,
    Place,
    /// The place rounded down to a word, as Thumb's loads see it.
    PlaceWord,
    /// The start of the symbol's output section.
    Section,
    GotOrigin,
}

#[derive(Clone, Copy)]
pub struct Recipe {
    pub source: Source,
    pub base: Base,
    pub field: Field,
}

#[inline]
pub fn recipe(kind: u32) -> Option<Recipe> {
    use Base::{Place, PlaceWord, Section, Zero};
    use Source::{Address, GotEntry, Pointer};
    let alu =
        |first: u32| Field::Group(Group::Alu { checked: !matches!(kind - first, 0 | 2) }, (kind - first) as u8 / 2);
    let group = |group, first: u32| Field::Group(group, (kind - first) as u8);
    let (source, base, field) = match kind {
        ABS32 => (Pointer, Zero, Field::Word),
        REL32 => (Pointer, Place, Field::Word),
        ABS32_NOI => (Address, Zero, Field::Word),
        REL32_NOI => (Address, Place, Field::Word),
        SBREL32 => (Pointer, Section, Field::Word),
        PREL31 => (Pointer, Place, Field::Prel31),
        ABS16 => (Address, Zero, Field::Half),
        ABS8 => (Address, Zero, Field::Byte),
        ABS12 => (Address, Zero, Field::Group(Group::Ldr, 0)),
        THM_ABS5 => (Address, Zero, Field::ThumbWordOffset),
        PC24 | XPC25 | PLT32 | CALL | JUMP24 => (Address, Place, Field::ArmBranch),
        THM_CALL | THM_XPC22 | THM_JUMP24 => (Address, Place, Field::ThumbBranch),
        THM_JUMP19 => (Address, Place, Field::ThumbConditional),
        THM_JUMP11 => (Address, Place, Field::ShortBranch(12)),
        THM_JUMP8 => (Address, Place, Field::ShortBranch(9)),
        THM_JUMP6 => (Address, Place, Field::CompareAndBranch),
        THM_BF12 => (Address, Place, Field::FutureBranch(13)),
        THM_BF16 => (Address, Place, Field::FutureBranch(17)),
        THM_BF18 => (Address, Place, Field::FutureBranch(19)),
        THM_PC8 => (Address, PlaceWord, Field::ThumbShortLiteral),
        THM_PC12 => (Address, PlaceWord, Field::ThumbLiteral),
        THM_ALU_PREL_11_0 => (Pointer, PlaceWord, Field::ThumbAdr),
        MOVW_ABS_NC => (Pointer, Zero, Field::ArmMove(0)),
        MOVT_ABS => (Address, Zero, Field::ArmMove(16)),
        MOVW_PREL_NC => (Pointer, Place, Field::ArmMove(0)),
        MOVT_PREL => (Address, Place, Field::ArmMove(16)),
        THM_MOVW_ABS_NC => (Pointer, Zero, Field::ThumbMove(0)),
        THM_MOVT_ABS => (Address, Zero, Field::ThumbMove(16)),
        THM_MOVW_PREL_NC => (Pointer, Place, Field::ThumbMove(0)),
        THM_MOVT_PREL => (Address, Place, Field::ThumbMove(16)),
        // As in GNU ld, the static base of these is zero.
        MOVW_BREL_NC | MOVW_BREL => (Pointer, Zero, Field::ArmMove(0)),
        MOVT_BREL => (Address, Zero, Field::ArmMove(16)),
        THM_MOVW_BREL_NC | THM_MOVW_BREL => (Pointer, Zero, Field::ThumbMove(0)),
        THM_MOVT_BREL => (Address, Zero, Field::ThumbMove(16)),
        THM_ALU_ABS_G0_NC..=THM_ALU_ABS_G3_NC => {
            (Pointer, Zero, Field::ThumbByte(8 * (kind - THM_ALU_ABS_G0_NC) as u8))
        }
        ALU_PC_G0_NC..=ALU_PC_G2 => (Pointer, Place, alu(ALU_PC_G0_NC)),
        ALU_SB_G0_NC..=ALU_SB_G2 => (Pointer, Section, alu(ALU_SB_G0_NC)),
        LDR_PC_G0 => (Address, Place, Field::Group(Group::Ldr, 0)),
        LDR_PC_G1 | LDR_PC_G2 => (Address, Place, group(Group::Ldr, LDR_PC_G1 - 1)),
        LDR_SB_G0..=LDR_SB_G2 => (Address, Section, group(Group::Ldr, LDR_SB_G0)),
        LDRS_PC_G0..=LDRS_PC_G2 => (Address, Place, group(Group::Ldrs, LDRS_PC_G0)),
        LDRS_SB_G0..=LDRS_SB_G2 => (Address, Section, group(Group::Ldrs, LDRS_SB_G0)),
        LDC_PC_G0..=LDC_PC_G2 => (Address, Place, group(Group::Ldc, LDC_PC_G0)),
        LDC_SB_G0..=LDC_SB_G2 => (Address, Section, group(Group::Ldc, LDC_SB_G0)),
        GOTOFF32 => (Pointer, Base::GotOrigin, Field::Word),
        BASE_PREL => (Source::GotOrigin, Place, Field::Word),
        BASE_ABS => (Source::GotOrigin, Zero, Field::Word),
        GOT_BREL => (GotEntry(Entry::Address), Base::GotOrigin, Field::Word),
        GOT_PREL => (GotEntry(Entry::Address), Place, Field::Word),
        GOT_ABS => (GotEntry(Entry::Address), Zero, Field::Word),
        TLS_GD32 => (GotEntry(Entry::ModuleAndOffset), Place, Field::Word),
        TLS_LDM32 => (GotEntry(Entry::Module), Place, Field::Word),
        TLS_IE32 => (GotEntry(Entry::ThreadOffset), Place, Field::Word),
        TLS_LDO32 => (Source::ModuleOffset, Zero, Field::Word),
        TLS_LE32 => (Source::ThreadOffset, Zero, Field::Word),
        _ => return None,
    };
    Some(Recipe { source, base, field })
}
