//! Reads sunxi-fel's chained commands, and the files that they name.

use std::ffi::OsString;
use std::path::Path;

use barelink_diag::catalog::general::USAGE;
use barelink_diag::{Diagnostic, Result};
use barelink_image::{Firmware, InputFile};

use crate::{Command, Rules};

pub const COMMAND_HELP: &str = "\
Commands, which can be chained:
  run FILE.elf                   Write a program at its addresses, read it back and start it
  ver[sion]                      Show the boot ROM's version
  read ADDRESS LENGTH FILE       Copy memory into a file
  write ADDRESS FILE             Copy a file into memory
  multi[write] N ADDRESS FILE... Copy N files into memory
  exe[cute] ADDRESS              Call the code at an address
  hex[dump] ADDRESS LENGTH       Show memory in hexadecimal
  dump ADDRESS LENGTH            Copy memory to standard output
  clear ADDRESS LENGTH           Fill memory with zeros
  fill ADDRESS LENGTH VALUE      Fill memory with a byte
  readl ADDRESS                  Read a 32-bit register
  writel ADDRESS VALUE           Write a 32-bit register
  sid                            Show the chip's serial number
  wdreset                        Reset the board";

/// `admit` sees each program that `run` names and the rules allow, and may refuse it.
pub fn parse_commands(
    words: &[OsString],
    rules: Rules,
    admit: &dyn Fn(&Firmware) -> Result<()>,
) -> Result<Vec<Command>> {
    let mut words = words.iter();
    let mut commands = Vec::new();
    while let Some(name) = words.next() {
        let name = &*name.to_string_lossy();
        let mut rest = Arguments { name, words: &mut words };
        let abbreviates = |full: &str| name.len() >= 3 && full.starts_with(name);
        commands.push(match name {
            _ if abbreviates("version") => Command::Version,
            _ if abbreviates("execute") => Command::Execute { address: rest.address()? },
            _ if abbreviates("hexdump") => Command::Hexdump { address: rest.address()?, length: rest.length()? },
            "dump" => Command::Dump { address: rest.address()?, length: rest.length()? },
            "read" => Command::Read { address: rest.address()?, length: rest.length()?, file: rest.file()?.into() },
            "write" | "write-with-progress" => rest.write()?,
            "multi" | "multiwrite" => {
                for _ in 0..rest.number("a count")? {
                    commands.push(rest.write()?);
                }
                continue;
            }
            "clear" => Command::Fill { address: rest.address()?, length: rest.length()?, value: 0 },
            "fill" => Command::Fill { address: rest.address()?, length: rest.length()?, value: rest.number("a byte")? },
            "readl" => Command::ReadWord { address: rest.address()? },
            "writel" => Command::WriteWord { address: rest.address()?, value: rest.number("a 32-bit value")? },
            "sid" => Command::Sid,
            "wdreset" => Command::Reset,
            "run" => {
                let path = rest.file()?;
                let file = InputFile::open(path)?;
                let firmware = Firmware::parse(path.display().to_string(), &file)?;
                let command = Command::run(&firmware)?;
                command.check(rules, &[])?;
                admit(&firmware)?;
                command
            }
            _ => {
                let message = format!("`{name}` is not a command of `barelink fel`");
                return Err(Diagnostic::error(&USAGE, message).help("`barelink fel --help` lists them"));
            }
        });
    }
    Ok(commands)
}

struct Arguments<'r, 'w> {
    name: &'r str,
    words: &'r mut std::slice::Iter<'w, OsString>,
}

impl<'w> Arguments<'_, 'w> {
    fn word(&mut self, what: &str) -> Result<&'w OsString> {
        self.words.next().ok_or_else(|| Diagnostic::error(&USAGE, format!("`{}` lacks {what}", self.name)))
    }

    fn file(&mut self) -> Result<&'w Path> {
        self.word("a file").map(Path::new)
    }

    fn address(&mut self) -> Result<u32> {
        self.number("an address")
    }

    fn length(&mut self) -> Result<u32> {
        self.number("a length")
    }

    fn number<T: TryFrom<u64>>(&mut self, what: &str) -> Result<T> {
        let word = self.word(what)?.to_string_lossy();
        parse_number(&word).and_then(|number| number.try_into().ok()).ok_or_else(|| {
            Diagnostic::error(&USAGE, format!("`{}` needs {what}, and `{word}` is not one", self.name))
                .note("nothing was sent to the board")
                .help("write a number in hexadecimal with `0x`, or in decimal without leading zeros")
        })
    }

    fn write(&mut self) -> Result<Command> {
        let (address, path) = (self.address()?, self.file()?);
        Ok(Command::Write { address, name: path.display().to_string(), bytes: InputFile::open(path)?.to_vec() })
    }
}

/// sunxi-fel reads `00024000` as octal, which nobody who types it means. So it is no number here.
fn parse_number(word: &str) -> Option<u64> {
    let (digits, radix) = match word.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&word[2..], 16),
        [b'0', _, ..] if word.bytes().any(|digit| digit != b'0') => return None,
        _ => (word, 10),
    };
    u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))
}
