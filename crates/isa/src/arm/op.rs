//! The operations of the ARM architecture, and their names.

use crate::bits::Text;

macro_rules! operations {
    ($($op:ident $name:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Op {
            $($op),*
        }

        static NAMES: &[Text<7>] = &texts!($($name)*);
    };
}

// The float operations come last: `is_float` relies on it.
operations! {
    Unknown ""

    And "and"  Eor "eor"  Sub "sub"  Rsb "rsb"  Add "add"  Adc "adc"  Sbc "sbc"  Rsc "rsc"
    Tst "tst"  Teq "teq"  Cmp "cmp"  Cmn "cmn"  Orr "orr"  Mov "mov"  Bic "bic"  Mvn "mvn"  Orn "orn"
    Addw "addw"  Subw "subw"  Movw "movw"  Movt "movt"

    Mul "mul"  Mla "mla"  Mls "mls"  Umull "umull"  Umlal "umlal"  Smull "smull"  Smlal "smlal"
    Sdiv "sdiv"  Udiv "udiv"

    Clz "clz"  Rbit "rbit"  Rev "rev"  Rev16 "rev16"  Revsh "revsh"  Bfc "bfc"  Bfi "bfi"  Sbfx "sbfx"  Ubfx "ubfx"
    Sxtb "sxtb"  Sxth "sxth"  Uxtb "uxtb"  Uxth "uxth"  Ssat "ssat"  Usat "usat"

    Qadd "qadd"  Qsub "qsub"  Qdadd "qdadd"  Qdsub "qdsub"
    SmulHalves "smul"  SmlaHalves "smla"  SmlalHalves "smlal"  Smulw "smulw"  Smlaw "smlaw"

    Smuad "smuad"  Smusd "smusd"  Smlad "smlad"  Smlsd "smlsd"  Smlald "smlald"  Smlsld "smlsld"
    Smmul "smmul"  Smmla "smmla"  Smmls "smmls"  Umaal "umaal"  Usad8 "usad8"  Usada8 "usada8"
    Add16 "add16"  Asx "asx"  Sax "sax"  Sub16 "sub16"  Add8 "add8"  Sub8 "sub8"  Sel "sel"
    Sxtb16 "sxtb16"  Uxtb16 "uxtb16"  Ssat16 "ssat16"  Usat16 "usat16"  Pkhbt "pkhbt"  Pkhtb "pkhtb"

    Ldr "ldr"  Ldrb "ldrb"  Ldrh "ldrh"  Ldrsb "ldrsb"  Ldrsh "ldrsh"  Ldrd "ldrd"
    Str "str"  Strb "strb"  Strh "strh"  Strd "strd"
    Ldm "ldm"  Stm "stm"  Pld "pld"  Pldw "pldw"  Pli "pli"
    Ldrex "ldrex"  Strex "strex"  Lda "lda"  Stl "stl"  Ldaex "ldaex"  Stlex "stlex"  Swp "swp"  Clrex "clrex"

    B "b"  Bl "bl"  BlxImmediate "blx"  Bx "bx"  Blx "blx"  Cbz "cbz"  Cbnz "cbnz"  Tbb "tbb"  Tbh "tbh"  It "it"

    Nop "nop"  Yield "yield"  Wfe "wfe"  Wfi "wfi"  Sev "sev"  Dsb "dsb"  Dmb "dmb"  Isb "isb"
    Svc "svc"  Bkpt "bkpt"  Udf "udf"  Smc "smc"  Cps "cps"  Mrs "mrs"  Msr "msr"  Srs "srs"  Rfe "rfe"
    Mcr "mcr"  Mrc "mrc"  Mcrr "mcrr"  Mrrc "mrrc"
    Sg "sg"  Tt "tt"  Bxns "bxns"  Blxns "blxns"  Vlstm "vlstm"  Vlldm "vlldm"

    Vldr "vldr"  Vstr "vstr"  Vldm "vldm"  Vstm "vstm"  Vmrs "vmrs"  Vmsr "vmsr"
    VmovToCore "vmov"  VmovFromCore "vmov"  VmovPairToCore "vmov"  VmovPairFromCore "vmov"
    Vmov "vmov"  Vabs "vabs"  Vneg "vneg"  Vsqrt "vsqrt"  Vcmp "vcmp"  Vcmpe "vcmpe"
    Vadd "vadd"  Vsub "vsub"  Vmul "vmul"  Vnmul "vnmul"  Vdiv "vdiv"
    Vmla "vmla"  Vmls "vmls"  Vnmla "vnmla"  Vnmls "vnmls"  Vfma "vfma"  Vfms "vfms"  Vfnma "vfnma"  Vfnms "vfnms"
    VcvtPrecision "vcvt"  VcvtFromInteger "vcvt"  VcvtToInteger "vcvt"  VcvtFromFixed "vcvt"  VcvtToFixed "vcvt"
    VcvtFromHalf "vcvt"  VcvtToHalf "vcvt"  Vrint "vrint"  Vsel "vsel"  Vmaxnm "vmaxnm"  Vminnm "vminnm"
}

impl Op {
    pub fn name(self) -> &'static str {
        NAMES[self as usize].as_str()
    }

    /// Whether it needs the FPU to be present and switched on.
    pub fn is_float(self) -> bool {
        self >= Self::Vldr
    }

    /// Whether it only sets the flags.
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Tst | Self::Teq | Self::Cmp | Self::Cmn)
    }
}
