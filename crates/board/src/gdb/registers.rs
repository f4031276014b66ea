//! The registers that gdb sees, and their description in its XML format.

use barelink_sim::{Core, Register};

pub struct Entry {
    name: String,
    pub register: Register,
    pub bytes: usize,
    /// gdb's name for the type.
    kind: &'static str,
}

/// A group of registers that gdb recognises by name.
pub struct Feature {
    name: &'static str,
    pub entries: Vec<Entry>,
}

fn entry(name: impl Into<String>, register: Register, bytes: usize) -> Entry {
    let kind = match register {
        Register::Pc => "code_ptr",
        Register::Sp => "data_ptr",
        Register::Float(_) if bytes == 8 => "ieee_double",
        _ => "int",
    };
    Entry { name: name.into(), register, bytes, kind }
}

pub fn features(core: &Core) -> Vec<Feature> {
    let feature = |name, entries| Feature { name, entries };
    match core {
        Core::Arm(arm) => {
            let (name, status) =
                if arm.is_microcontroller() { ("arm.m-profile", "xpsr") } else { ("arm.core", "cpsr") };
            let special = [
                ("sp", Register::Sp),
                ("lr", Register::ReturnAddress),
                ("pc", Register::Pc),
                (status, Register::Status),
            ];
            let general = (0..13).map(|number| entry(format!("r{number}"), Register::General(number), 4));
            let mut features =
                vec![feature(name, general.chain(special.map(|(name, it)| entry(name, it, 4))).collect())];
            if arm.fpu.is_some() {
                let doubles = (0..16).map(|number| entry(format!("d{number}"), Register::Float(2 * number), 8));
                features.push(feature("arm.vfp", doubles.chain([entry("fpscr", Register::FloatStatus, 4)]).collect()));
            }
            if arm.is_microcontroller() {
                features.push(feature(
                    "arm.m-system",
                    vec![entry("msp", Register::MainSp, 4), entry("psp", Register::ProcessSp, 4)],
                ));
            }
            features
        }
        Core::RiscV(isa) => {
            let bytes = isa.xlen() as usize / 8;
            let general = (0..32).map(|number| entry(format!("x{number}"), Register::General(number), bytes));
            let floats = (0..32).map(|number| entry(format!("f{number}"), Register::Float(number), 8));
            let csrs = [
                ("mstatus", 0x300),
                ("mie", 0x304),
                ("mtvec", 0x305),
                ("mepc", 0x341),
                ("mcause", 0x342),
                ("mtval", 0x343),
            ];
            vec![
                feature("riscv.cpu", general.chain([entry("pc", Register::Pc, bytes)]).collect()),
                feature("riscv.fpu", floats.chain([entry("fcsr", Register::FloatStatus, 4)]).collect()),
                feature("riscv.csr", csrs.map(|(name, number)| entry(name, Register::Csr(number), bytes)).into()),
            ]
        }
    }
}

pub fn describe(core: &Core, features: &[Feature]) -> String {
    let architecture = match core {
        Core::Arm(_) => "arm".into(),
        Core::RiscV(isa) => format!("riscv:rv{}", isa.xlen()),
    };
    let mut xml = format!(r#"<target version="1.0"><architecture>{architecture}</architecture><osabi>none</osabi>"#);
    for feature in features {
        xml += &format!(r#"<feature name="org.gnu.gdb.{}">"#, feature.name);
        for Entry { name, bytes, kind, .. } in &feature.entries {
            xml += &format!(r#"<reg name="{name}" bitsize="{}" type="{kind}"/>"#, 8 * bytes);
        }
        xml += "</feature>";
    }
    xml + "</target>"
}
