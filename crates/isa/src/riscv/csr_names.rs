//! The names of the standard control and status registers, from the RISC-V privileged specification.

/// Each line is a first number, then the names from there on; `-` marks a gap.
const NAMES: &str = "\
001 fflags frm fcsr - - - - vstart vxsat vxrm - - - - vcsr
015 seed
100 sstatus - - - sie stvec scounteren - - - senvcfg
140 sscratch sepc scause stval sip
14d stimecmp
180 satp
300 mstatus misa medeleg mideleg mie mtvec mcounteren - - - menvcfg
310 mstatush
31a menvcfgh
320 mcountinhibit
340 mscratch mepc mcause mtval mip - - - - - mtinst mtval2
747 mseccfg
7a0 tselect tdata1 tdata2 tdata3 tinfo tcontrol - - mcontext
7b0 dcsr dpc dscratch0 dscratch1
b00 mcycle - minstret
b80 mcycleh - minstreth
c00 cycle time instret
c20 vl vtype vlenb
c80 cycleh timeh instreth
f11 mvendorid marchid mimpid mhartid mconfigptr";

pub(super) fn write(number: u32, out: &mut String) {
    let listed = NAMES.lines().find_map(|line| {
        let (first, names) = line.split_once(' ')?;
        names.split(' ').nth(number.checked_sub(u32::from_str_radix(first, 16).ok()?)? as usize)
    });
    let counter = number & 31;
    match (listed, number) {
        (Some(name), _) if name != "-" => out.push_str(name),
        (_, 0x323..=0x33f) => put!(out, "mhpmevent{counter}"),
        (_, 0x3a0..=0x3af) => put!(out, "pmpcfg{}", number - 0x3a0),
        (_, 0x3b0..=0x3ef) => put!(out, "pmpaddr{}", number - 0x3b0),
        (_, 0xb03..=0xb1f) => put!(out, "mhpmcounter{counter}"),
        (_, 0xb83..=0xb9f) => put!(out, "mhpmcounter{counter}h"),
        (_, 0xc03..=0xc1f) => put!(out, "hpmcounter{counter}"),
        (_, 0xc83..=0xc9f) => put!(out, "hpmcounter{counter}h"),
        _ => put!(out, "{number:#x}"),
    }
}
