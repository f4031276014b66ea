//! The debugger's side of semihosting, as ARM specifies it and RISC-V borrows it.
//!
//! The program gets a console, a clock and a way to exit. It never reaches the host's files.

use std::collections::VecDeque;
use std::ops::Range;

use crate::engine::Port;
use crate::{Bus, Cpu, Stop, Value};

const OPEN: u64 = 0x01;
const CLOSE: u64 = 0x02;
const WRITE_CHARACTER: u64 = 0x03;
const WRITE_STRING: u64 = 0x04;
const WRITE: u64 = 0x05;
const READ: u64 = 0x06;
const READ_CHARACTER: u64 = 0x07;
const IS_ERROR: u64 = 0x08;
const IS_TERMINAL: u64 = 0x09;
const SEEK: u64 = 0x0a;
const FILE_LENGTH: u64 = 0x0c;
const CLOCK: u64 = 0x10;
const TIME: u64 = 0x11;
const ERRNO: u64 = 0x13;
const COMMAND_LINE: u64 = 0x15;
const HEAP_INFO: u64 = 0x16;
const EXIT: u64 = 0x18;
const EXIT_EXTENDED: u64 = 0x20;
const ELAPSED: u64 = 0x30;
const TICK_FREQUENCY: u64 = 0x31;

const APPLICATION_EXIT: u64 = 0x2_0026;
const NO_SUCH_FILE: u64 = 2;
const FAILURE: u64 = u64::MAX;

/// The console's handles are 1 to 3, for its three ways of being opened.
const CONSOLE: Range<u64> = 1..4;
const FEATURES_HANDLE: u64 = 4;
/// The magic number, then: extended exit, and separate standard output and error.
const FEATURES: &[u8] = b"SHFB\x03";

/// The rate at which cycles count as time.
const CYCLES_PER_SECOND: u64 = 16_000_000;
/// A longer transfer is cut short, which the protocol allows.
const LONGEST_TRANSFER: u64 = 1 << 22;

#[derive(Clone, Default)]
pub struct Semihost {
    /// What the program wrote to its console. The caller may drain it.
    pub output: Vec<u8>,
    /// What the program will read. When it is empty, a read finds the end of the file.
    pub input: VecDeque<u8>,
    features_position: usize,
}

/// One call: its argument, which mostly points to a block of words.
struct Request<'a, 'p> {
    port: &'a mut Port<'p>,
    argument: u64,
    word_size: u8,
}

impl Request<'_, '_> {
    fn word(&mut self, index: u64) -> Result<u64, Stop> {
        Ok(self.port.load(self.argument.wrapping_add(index * u64::from(self.word_size)), self.word_size)?.bits)
    }

    fn put(&mut self, address: u64, size: u8, values: impl IntoIterator<Item = u64>) -> Result<u64, Stop> {
        for (index, value) in (0..).zip(values) {
            self.port.store(address.wrapping_add(index * u64::from(size)), size, Value::known(value))?;
        }
        Ok(0)
    }

    fn bytes(&mut self, address: u64, length: u64) -> impl Iterator<Item = Result<u8, Stop>> {
        (0..length.min(LONGEST_TRANSFER)).map(move |at| Ok(self.port.load(address.wrapping_add(at), 1)?.bits as u8))
    }
}

impl Semihost {
    /// Answers the call at which the core stopped, and moves past it. Gives the status if the program exits.
    pub fn serve(&mut self, cpu: &mut Cpu, bus: &mut dyn Bus) -> Result<Option<i32>, Stop> {
        let word_size = cpu.word_size();
        let [operation, argument] = [0, 1].map(|index| cpu.register(cpu.argument(index)).map_or(0, |it| it.bits));
        if let EXIT | EXIT_EXTENDED = operation {
            let (reason, status) = cpu.with_port(bus, |port| {
                let mut request = Request { port, argument, word_size };
                let in_block = operation == EXIT_EXTENDED || word_size == 8;
                Ok::<_, Stop>(if in_block { (request.word(0)?, request.word(1)?) } else { (argument, 0) })
            })?;
            return Ok(Some(if reason == APPLICATION_EXIT { status as i32 } else { 1 }));
        }
        let result = cpu.with_port(bus, |port| self.answer(operation, &mut Request { port, argument, word_size }))?;
        cpu.set_register(cpu.argument(0), Value::known(result));
        cpu.finish_semihosting();
        Ok(None)
    }

    fn answer(&mut self, operation: u64, request: &mut Request) -> Result<u64, Stop> {
        let (argument, word_size, cycles) = (request.argument, request.word_size, request.port.clock.cycles());
        Ok(match operation {
            OPEN => {
                let (name, mode, length) = (request.word(0)?, request.word(1)?, request.word(2)?);
                match &request.bytes(name, length).collect::<Result<Vec<u8>, _>>()?[..] {
                    b":tt" => CONSOLE.start + (mode / 4).min(2),
                    b":semihosting-features" => {
                        self.features_position = 0;
                        FEATURES_HANDLE
                    }
                    _ => FAILURE,
                }
            }
            CLOSE => 0,
            WRITE_CHARACTER => self.print(request.bytes(argument, 1)).and(Ok(0))?,
            WRITE_STRING => {
                self.print(request.bytes(argument, u64::MAX).take_while(|byte| *byte != Ok(0))).and(Ok(0))?
            }
            WRITE => {
                let (address, length) = (request.word(1)?, request.word(2)?);
                length - self.print(request.bytes(address, length))?
            }
            READ => {
                let (handle, address, length) = (request.word(0)?, request.word(1)?, request.word(2)?);
                let bytes = self.read(handle, length.min(LONGEST_TRANSFER) as usize);
                request.put(address, 1, bytes.iter().map(|&byte| byte.into()))?;
                length - bytes.len() as u64
            }
            READ_CHARACTER => self.input.pop_front().map_or(FAILURE, u64::from),
            IS_ERROR => request.word(0)? >> (8 * word_size - 1),
            IS_TERMINAL => CONSOLE.contains(&request.word(0)?).into(),
            SEEK if request.word(0)? == FEATURES_HANDLE => {
                self.features_position = request.word(1)? as usize;
                0
            }
            FILE_LENGTH if request.word(0)? == FEATURES_HANDLE => FEATURES.len() as u64,
            FILE_LENGTH => 0,
            CLOCK => cycles / (CYCLES_PER_SECOND / 100),
            TIME => cycles / CYCLES_PER_SECOND,
            ERRNO => NO_SUCH_FILE,
            COMMAND_LINE => {
                let buffer = request.word(0)?;
                request.put(buffer, 1, [0])?;
                request.put(argument.wrapping_add(word_size.into()), word_size, [0])?
            }
            HEAP_INFO => {
                let block = request.word(0)?;
                // Zeros make the C library use its own symbols.
                request.put(block, word_size, [0; 4])?
            }
            ELAPSED => request.put(argument, 4, [cycles, cycles >> 32])?,
            TICK_FREQUENCY => CYCLES_PER_SECOND,
            _ => FAILURE,
        })
    }

    /// Prints all of the bytes or, if the bus stops the reading, none. Returns how many.
    fn print(&mut self, bytes: impl Iterator<Item = Result<u8, Stop>>) -> Result<u64, Stop> {
        let bytes: Vec<u8> = bytes.collect::<Result<_, _>>()?;
        self.output.extend(&bytes);
        Ok(bytes.len() as u64)
    }

    fn read(&mut self, handle: u64, length: usize) -> Vec<u8> {
        if handle != FEATURES_HANDLE {
            return self.input.drain(..length.min(self.input.len())).collect();
        }
        let bytes: Vec<u8> = FEATURES.iter().copied().skip(self.features_position).take(length).collect();
        self.features_position += bytes.len();
        bytes
    }
}
