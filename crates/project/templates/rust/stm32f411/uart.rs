// SAFETY: the addresses are from the reference manual: the clock unit, then USART2.
const RCC_APB1RSTR: Register = unsafe { Register::at(0x4002_3820) };
const RCC_APB1ENR: Register = unsafe { Register::at(0x4002_3840) };
const STATUS: Register = unsafe { Register::at(0x4000_4400) };
const DATA: Register = unsafe { Register::at(0x4000_4404) };
const BRR: Register = unsafe { Register::at(0x4000_4408) };
const CR1: Register = unsafe { Register::at(0x4000_440c) };

const RCC_USART2_BIT: usize = 17;
const RECEIVED: u32 = 1 << 5;
const ROOM: u32 = 1 << 7;
const CR1_RECEIVER: u32 = 1 << 2;
const CR1_TRANSMITTER: u32 = 1 << 3;
const CR1_ENABLE: u32 = 1 << 13;

fn set_up() {
    RCC_APB1ENR.set_field(RCC_USART2_BIT, 1, 1);

    // A reset first, so that nothing is left of an earlier program.
    RCC_APB1RSTR.set_field(RCC_USART2_BIT, 1, 1);
    RCC_APB1RSTR.set_field(RCC_USART2_BIT, 1, 0);

    BRR.write((board::CLOCK_HZ + board::BAUD / 2) / board::BAUD);
    CR1.write(CR1_ENABLE | CR1_TRANSMITTER | CR1_RECEIVER);
}
