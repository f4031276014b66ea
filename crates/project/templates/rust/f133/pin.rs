const CFG: usize = 0x00;
const DATA: usize = 0x10;
const DRV: usize = 0x14;
const PULL: usize = 0x24;

const FUNCTION_OUTPUT: u32 = 1;
/// From 0, the weakest, to 3.
const DRIVE_LEVEL: u32 = 1;

impl Pin {
    /// `Pin::new('E', 2)` is PE2.
    pub const fn new(port: char, number: usize) -> Self {
        assert!(matches!(port, 'B'..='G') && number < 32);
        Self { port: port as usize - 'A' as usize, number }
    }

    /// Starts low.
    pub fn into_output(self) -> Output {
        self.write(false);
        self.set_function(FUNCTION_OUTPUT, Pull::None);
        Output(self)
    }

    /// Hands the pin to a peripheral. The data sheet numbers the functions.
    pub fn set_function(&self, function: u32, pull: Pull) {
        self.set(PULL, 2, pull as u32);
        self.set(DRV, 4, DRIVE_LEVEL);
        self.set(CFG, 4, function);
    }

    fn write(&self, level: bool) {
        self.set(DATA, 1, level.into());
    }

    fn is_set_high(&self) -> bool {
        self.register(DATA).read() >> self.number & 1 == 1
    }

    /// Sets this pin's field in a row of registers that give each pin `width` bits.
    fn set(&self, row: usize, width: usize, value: u32) {
        let bit = self.number * width;
        self.register(row + bit / 32 * 4).set_field(bit % 32, width, value);
    }

    fn register(&self, offset: usize) -> Register {
        // SAFETY: `new` checked the port, and the offsets are the pin controller's.
        unsafe { Register::at(0x0200_0000 + self.port * 0x30 + offset) }
    }
}
