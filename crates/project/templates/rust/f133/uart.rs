// SAFETY: the addresses are from the user manual: the clock unit, then UART0.
const APB1_CLK: Register = unsafe { Register::at(0x0200_1524) };
const UART_BGR: Register = unsafe { Register::at(0x0200_190c) };
/// The divisor's low byte while `LCR_DIVISOR` is set.
const DATA: Register = unsafe { Register::at(0x0250_0000) };
const DLH: Register = unsafe { Register::at(0x0250_0004) };
const FCR: Register = unsafe { Register::at(0x0250_0008) };
const LCR: Register = unsafe { Register::at(0x0250_000c) };
const STATUS: Register = unsafe { Register::at(0x0250_0014) };

const GATE_BIT: usize = 0;
const OUT_OF_RESET_BIT: usize = 16;
const FCR_FRESH_FIFOS: u32 = 0x07;
const LCR_8N1: u32 = 0x03;
const LCR_DIVISOR: u32 = 0x80;
const RECEIVED: u32 = 1 << 0;
const ROOM: u32 = 1 << 5;

fn set_up() {
    // The crystal, undivided.
    APB1_CLK.write(0);

    // A reset first, so that nothing is left of an earlier program.
    UART_BGR.set_field(OUT_OF_RESET_BIT, 1, 0);
    UART_BGR.set_field(OUT_OF_RESET_BIT, 1, 1);
    UART_BGR.set_field(GATE_BIT, 1, 1);

    let divisor = (board::CRYSTAL_HZ + 8 * board::BAUD) / (16 * board::BAUD);
    LCR.write(LCR_DIVISOR);
    DATA.write(divisor & 0xff);
    DLH.write(divisor >> 8);
    LCR.write(LCR_8N1);
    FCR.write(FCR_FRESH_FIFOS);
}
