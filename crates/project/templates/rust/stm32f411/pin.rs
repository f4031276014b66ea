// SAFETY: the addresses are from the reference manual.
const RCC_AHB1RSTR: Register = unsafe { Register::at(0x4002_3810) };
const RCC_AHB1ENR: Register = unsafe { Register::at(0x4002_3830) };

const MODER: usize = 0x00;
const OTYPER: usize = 0x04;
const OSPEEDR: usize = 0x08;
const PUPDR: usize = 0x0c;
const ODR: usize = 0x14;
const BSRR: usize = 0x18;
const AFR: usize = 0x20;

const MODE_OUTPUT: u32 = 1;
const MODE_FUNCTION: u32 = 2;
const PUSH_PULL: u32 = 0;
const MEDIUM_SPEED: u32 = 1;

impl Pin {
    /// `Pin::new('A', 5)` is PA5.
    pub const fn new(port: char, number: usize) -> Self {
        assert!(matches!(port, 'A'..='E' | 'H') && number < 16);
        Self { port: port as usize - 'A' as usize, number }
    }

    /// Starts low.
    pub fn into_output(self) -> Output {
        self.prepare(Pull::None);
        self.write(false);
        self.set(MODER, 2, MODE_OUTPUT);
        Output(self)
    }

    /// Hands the pin to a peripheral. The data sheet numbers the functions.
    pub fn set_function(&self, function: u32, pull: Pull) {
        self.prepare(pull);
        self.set(AFR, 4, function);
        self.set(MODER, 2, MODE_FUNCTION);
    }

    fn prepare(&self, pull: Pull) {
        RCC_AHB1ENR.set_field(self.port, 1, 1);
        // This access also gives the clock time to arrive.
        RCC_AHB1RSTR.set_field(self.port, 1, 0);
        self.set(OTYPER, 1, PUSH_PULL);
        self.set(OSPEEDR, 2, MEDIUM_SPEED);
        self.set(PUPDR, 2, pull as u32);
    }

    fn write(&self, level: bool) {
        self.register(BSRR).write(1 << (self.number + if level { 0 } else { 16 }));
    }

    fn is_set_high(&self) -> bool {
        self.register(ODR).read() >> self.number & 1 == 1
    }

    /// Sets this pin's field in a row of registers that give each pin `width` bits.
    fn set(&self, row: usize, width: usize, value: u32) {
        let bit = self.number * width;
        self.register(row + bit / 32 * 4).set_field(bit % 32, width, value);
    }

    fn register(&self, offset: usize) -> Register {
        // SAFETY: `new` checked the port, and the offsets are a port's.
        unsafe { Register::at(0x4002_0000 + self.port * 0x400 + offset) }
    }
}
