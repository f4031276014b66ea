//! A core with RAM everywhere, loaded with an ELF as a flasher would.

use std::path::{Path, PathBuf};

use barelink_image::Firmware;
use barelink_isa::arm::Features;
use barelink_isa::attributes::{Attributes, Vendor};
use barelink_isa::riscv;
use barelink_sim::{Access, Bus, BusError, Call, Core, Cpu, Kind, Memory, Semihost, Stop, UndefinedUse, Value};
use barelink_testkit::{Arch, Run, Target};

pub struct Ram {
    pub memory: Memory,
    pub undefined_uses: Vec<UndefinedUse>,
    pub last_call: Option<Call>,
}

impl Bus for Ram {
    fn fetch(&mut self, address: u64) -> Result<u16, BusError> {
        self.memory.fetch(address)
    }

    fn load(&mut self, access: Access) -> Result<Value, BusError> {
        self.memory.load(access)
    }

    fn store(&mut self, access: Access, value: Value) -> Result<(), BusError> {
        self.memory.store(access, value)
    }

    fn call(&mut self, call: Call) {
        self.last_call = Some(call);
    }

    fn undefined_use(&mut self, undefined: UndefinedUse) -> Result<(), BusError> {
        self.undefined_uses.push(undefined);
        Ok(())
    }
}

pub struct Board {
    pub cpu: Cpu,
    pub ram: Ram,
    pub host: Semihost,
}

impl Board {
    /// The core is the least that the ELF's attributes ask for.
    pub fn load(elf: &Path) -> Self {
        let bytes = barelink_testkit::read(elf);
        let firmware = Firmware::parse("test", &bytes).unwrap();
        let attributes =
            |vendor, name| firmware.section(name).map(|it| Attributes::parse(vendor, it.data, false).unwrap());
        let core = match attributes(Vendor::RiscV, ".riscv.attributes") {
            Some(attributes) => Core::RiscV(attributes.text(riscv::tag::ARCH).unwrap().parse().unwrap()),
            None => Core::Arm(Features::from_attributes(&attributes(Vendor::Arm, ".ARM.attributes").unwrap()).unwrap()),
        };
        Self::load_for(elf, &core)
    }

    /// A program of one source file, with no library, linked at the address where the target's QEMU board starts.
    pub fn build(target: Target, source: &Path, flags: &[&str], folder: &Path) -> PathBuf {
        let (elf, origin) = (folder.join("a.out"), if target.arch == Arch::Arm { 0 } else { 0x8000_0000u32 });
        let ram = if target.name.starts_with('m') { 0x2000_0000 } else { origin };
        let placement = format!("-Wl,-N,--no-relax,--sort-section=name,-Ttext={origin:#x},-Tbss={:#x}", ram + 0x1000);
        target.gcc().args(["-O1", "-nostdlib", &placement]).args(flags).arg(source).arg("-o").arg(&elf).run();
        elf
    }

    pub fn load_for(elf: &Path, core: &Core) -> Self {
        let bytes = barelink_testkit::read(elf);
        let firmware = Firmware::parse("test", &bytes).unwrap();
        let mut ram = Ram { memory: Memory::default(), undefined_uses: Vec::new(), last_call: None };
        (0..12).for_each(|block| ram.memory.map(block << 28..(block + 1) << 28, Kind::Ram));
        let image = firmware.load_image();
        assert!(image.chunks().iter().all(|chunk| ram.memory.write_bytes(chunk.address.0, &chunk.bytes)));

        let mut cpu = Cpu::new(core);
        match core {
            Core::Arm(features) if features.is_microcontroller() => {
                cpu.reset_from_vectors(&mut ram, image.chunks()[0].address.0).unwrap();
            }
            _ => cpu.jump(firmware.entry().0),
        }
        Self { cpu, ram, host: Semihost::default() }
    }

    /// Runs to the program's exit status, or to any other stop.
    pub fn run(&mut self) -> Result<i32, Stop> {
        loop {
            match self.cpu.run(&mut self.ram, 500_000_000) {
                Stop::Semihosting => {
                    if let Some(status) = self.host.serve(&mut self.cpu, &mut self.ram)? {
                        return Ok(status);
                    }
                }
                stop => return Err(stop),
            }
        }
    }

    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.host.output).into_owned()
    }
}
