//! The names of relocation types, from the ARM and RISC-V ELF specifications.

use barelink_image::elf::abi;

/// Names in order of their numbers, without the prefix. `N:` skips ahead to number N.
const ARM: &str = "NONE PC24 ABS32 REL32 LDR_PC_G0 ABS16 ABS12 THM_ABS5 ABS8 SBREL32 THM_CALL THM_PC8 BREL_ADJ \
    TLS_DESC THM_SWI8 XPC25 THM_XPC22 TLS_DTPMOD32 TLS_DTPOFF32 TLS_TPOFF32 COPY GLOB_DAT JUMP_SLOT RELATIVE \
    GOTOFF32 BASE_PREL GOT_BREL PLT32 CALL JUMP24 THM_JUMP24 BASE_ABS ALU_PCREL7_0 ALU_PCREL15_8 ALU_PCREL23_15 \
    LDR_SBREL_11_0 ALU_SBREL_19_12 ALU_SBREL_27_20 TARGET1 SBREL31 V4BX TARGET2 PREL31 MOVW_ABS_NC MOVT_ABS \
    MOVW_PREL_NC MOVT_PREL THM_MOVW_ABS_NC THM_MOVT_ABS THM_MOVW_PREL_NC THM_MOVT_PREL THM_JUMP19 THM_JUMP6 \
    THM_ALU_PREL_11_0 THM_PC12 ABS32_NOI REL32_NOI ALU_PC_G0_NC ALU_PC_G0 ALU_PC_G1_NC ALU_PC_G1 ALU_PC_G2 \
    LDR_PC_G1 LDR_PC_G2 LDRS_PC_G0 LDRS_PC_G1 LDRS_PC_G2 LDC_PC_G0 LDC_PC_G1 LDC_PC_G2 ALU_SB_G0_NC ALU_SB_G0 \
    ALU_SB_G1_NC ALU_SB_G1 ALU_SB_G2 LDR_SB_G0 LDR_SB_G1 LDR_SB_G2 LDRS_SB_G0 LDRS_SB_G1 LDRS_SB_G2 LDC_SB_G0 \
    LDC_SB_G1 LDC_SB_G2 MOVW_BREL_NC MOVT_BREL MOVW_BREL THM_MOVW_BREL_NC THM_MOVT_BREL THM_MOVW_BREL TLS_GOTDESC \
    TLS_CALL TLS_DESCSEQ THM_TLS_CALL PLT32_ABS GOT_ABS GOT_PREL GOT_BREL12 GOTOFF12 GOTRELAX GNU_VTENTRY \
    GNU_VTINHERIT THM_JUMP11 THM_JUMP8 TLS_GD32 TLS_LDM32 TLS_LDO32 TLS_IE32 TLS_LE32 TLS_LDO12 TLS_LE12 \
    TLS_IE12GP 128:ME_TOO THM_TLS_DESCSEQ 132:THM_ALU_ABS_G0_NC THM_ALU_ABS_G1_NC THM_ALU_ABS_G2_NC \
    THM_ALU_ABS_G3_NC THM_BF16 THM_BF12 THM_BF18 160:IRELATIVE";

const RISCV: &str = "NONE 32 64 RELATIVE COPY JUMP_SLOT TLS_DTPMOD32 TLS_DTPMOD64 TLS_DTPREL32 TLS_DTPREL64 \
    TLS_TPREL32 TLS_TPREL64 TLSDESC 16:BRANCH JAL CALL CALL_PLT GOT_HI20 TLS_GOT_HI20 TLS_GD_HI20 PCREL_HI20 \
    PCREL_LO12_I PCREL_LO12_S HI20 LO12_I LO12_S TPREL_HI20 TPREL_LO12_I TPREL_LO12_S TPREL_ADD ADD8 ADD16 ADD32 \
    ADD64 SUB8 SUB16 SUB32 SUB64 GOT32_PCREL 43:ALIGN RVC_BRANCH RVC_JUMP RVC_LUI GPREL_I GPREL_S TPREL_I TPREL_S \
    RELAX SUB6 SET6 SET8 SET16 SET32 32_PCREL IRELATIVE PLT32 SET_ULEB128 SUB_ULEB128 TLSDESC_HI20 \
    TLSDESC_LOAD_LO12 TLSDESC_ADD_LO12 TLSDESC_CALL";

pub struct RelocationNames {
    prefix: &'static str,
    names: Vec<&'static str>,
}

impl RelocationNames {
    pub fn new(machine: abi::Machine) -> Self {
        let (prefix, list) = match machine {
            abi::EM_ARM => ("R_ARM_", ARM),
            abi::EM_RISCV => ("R_RISCV_", RISCV),
            _ => ("", ""),
        };
        let mut names = Vec::with_capacity(161);
        for word in list.split_ascii_whitespace() {
            let (number, name) = word.split_once(':').unwrap_or(("", word));
            names.resize(number.parse().unwrap_or(names.len()), "");
            names.push(name);
        }
        Self { prefix, names }
    }

    /// With the two older names that `objdump` keeps.
    pub fn for_objdump(machine: abi::Machine) -> Self {
        let mut names = Self::new(machine);
        if machine == abi::EM_ARM {
            names.names[25..27].copy_from_slice(&["GOTPC", "GOT32"]);
        }
        names
    }

    /// The prefix and the rest.
    pub fn get(&self, kind: u32) -> Option<[&'static str; 2]> {
        self.names.get(kind as usize).filter(|name| !name.is_empty()).map(|name| [self.prefix, name])
    }
}
