//! Flashing and debugging through a probe, by running probe-rs or OpenOCD.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use barelink_chips::{Chip, MemoryKind};
use barelink_diag::catalog::project::{NO_DEVICE, NOT_LOADED};
use barelink_diag::{Diagnostic, Result};
use barelink_image::{Chunk, Firmware};

use crate::{ProbeSettings, ProbeTool, Toolchain, tool};

/// OpenOCD would otherwise take commands from anyone on this machine.
const NO_SERVERS: &str = "tcl_port disabled; telnet_port disabled";
/// OpenOCD's commands are Tcl, and gdb's pipe is a shell. A path reaches both through the environment, unparsed.
const ELF_VARIABLE: &str = "BARELINK_ELF";

pub struct Probe {
    pub program: PathBuf,
    tool: ProbeTool,
    chip: &'static str,
    config: Vec<String>,
    /// The entry point of an image that lies in RAM, which a reset would not start.
    ram_entry: Option<u64>,
}

pub fn loads_by_fel(chip: &Chip) -> bool {
    chip.name == "F133"
}

/// OpenOCD's files for the board that the chip's template is written for.
pub(crate) fn usual_config(chip: &Chip) -> &'static [&'static str] {
    match chip.name {
        name if name.starts_with("STM32F4") => &["interface/stlink.cfg", "target/stm32f4x.cfg"],
        "LPC2148" => &["interface/jlink.cfg", "target/lpc2148.cfg"],
        _ => &[],
    }
}

impl Probe {
    /// The tool that the settings name, or else probe-rs where it is installed and knows the chip.
    pub fn choose(chip: &Chip, settings: &ProbeSettings) -> Result<Self> {
        let config = match &settings.config[..] {
            [] => usual_config(chip).iter().map(|&file| file.into()).collect(),
            files => files.to_vec(),
        };
        let (probe_rs, openocd) = (tool::find("probe-rs"), tool::find("openocd"));
        let needs_openocd = matches!(chip.name, "F133" | "LPC2148") || !settings.config.is_empty();
        let only_openocd = probe_rs.is_none() && openocd.is_some() && !config.is_empty();
        let unasked = if needs_openocd || only_openocd { ProbeTool::Openocd } else { ProbeTool::ProbeRs };
        let tool = settings.tool.unwrap_or(unasked);
        let how_to_configure = "list OpenOCD's files for the probe and the chip as `config` under `[probe]` in \
                                barelink.toml, or with `--config`";
        let program = match tool {
            ProbeTool::ProbeRs => probe_rs.ok_or_else(|| {
                tool::missing("`probe-rs`", "cargo install probe-rs-tools --locked")
                    .help(format!("or install openocd, and {how_to_configure}"))
            })?,
            ProbeTool::Openocd if config.is_empty() => {
                let message = format!("OpenOCD has no configuration for the {}", chip.name);
                return Err(Diagnostic::error(&NO_DEVICE, message)
                    .help(how_to_configure)
                    .help("`--sim` needs no probe"));
            }
            ProbeTool::Openocd => {
                openocd.ok_or_else(|| tool::missing("`openocd`", "on Debian or Ubuntu: apt install openocd"))?
            }
        };
        Ok(Self { program, tool, chip: chip.name, config, ram_entry: None })
    }

    #[must_use]
    pub fn for_image(self, chip: &Chip, firmware: &Firmware) -> Self {
        let image = firmware.load_image();
        let in_ram = |chunk: &Chunk| {
            chip.memory.iter().any(|it| it.kind == MemoryKind::Ram && it.range.contains(&chunk.address.0))
        };
        Self { ram_entry: image.chunks().iter().all(in_ram).then_some(image.entry.0), ..self }
    }

    /// Whether gdb loads the image itself, so that it need not be put on the board first.
    pub fn debugger_loads(&self) -> bool {
        self.ram_entry.is_some()
    }

    /// Writes the image, verifies it and resets the chip.
    pub fn flash(&self, elf: &Path) -> Result<()> {
        if self.ram_entry.is_some() {
            return Err(Diagnostic::error(
                &NOT_LOADED,
                format!("`{}` is linked for RAM, so it cannot be flashed", elf.display()),
            )
            .help("`barelink debug`, or `barelink run` without a serial port, starts it through the probe"));
        }
        match self.tool {
            ProbeTool::ProbeRs => {
                run(self.probe_rs("download").arg("--verify").arg(elf))?;
                run(&mut self.probe_rs("reset"))
            }
            ProbeTool::Openocd => {
                run(&mut self.openocd(elf, &format!("program $::env({ELF_VARIABLE}) verify reset exit")))
            }
        }
    }

    /// The command that loads the image, starts it, and stays attached to show its semihosted output.
    pub fn attached_run(&self, elf: &Path) -> Command {
        match self.tool {
            ProbeTool::ProbeRs => {
                let mut command = self.probe_rs("run");
                command.arg(elf);
                command
            }
            ProbeTool::Openocd => {
                let file = format!("$::env({ELF_VARIABLE})");
                let (load, start) = match self.ram_entry {
                    Some(entry) => (format!("init; reset halt; load_image {file}"), format!("resume {entry:#x}")),
                    None => (format!("program {file} verify"), "reset run".into()),
                };
                self.openocd(elf, &format!("{load}; arm semihosting enable; {start}"))
            }
        }
    }

    /// The command that starts gdb on the halted chip.
    pub fn debugger(&self, gdb: &Path, elf: &Path, extra: &[OsString]) -> Command {
        let mut command;
        match self.tool {
            ProbeTool::ProbeRs => {
                command = self.probe_rs("gdb");
                command.args(["--reset-halt", "--gdb-connection-string", "127.0.0.1:1337", "--gdb"]);
                command.arg(gdb).arg(elf).arg("--");
            }
            ProbeTool::Openocd => {
                let server = self.openocd_arguments("pipe").into_iter().map(OsString::from);
                command = piped_gdb(gdb, elf, [self.program.clone().into()].into_iter().chain(server));
                // The F133's JTAG pins are set up by its boot ROM, which a reset would undo.
                command.args(["-ex", if self.chip == "F133" { "monitor halt" } else { "monitor reset halt" }]);
            }
        }
        if self.debugger_loads() {
            // probe-rs gives gdb only the file's symbols.
            command.arg("--exec").arg(elf).args(["-ex", "load"]);
        }
        command.args(extra);
        command
    }

    fn probe_rs(&self, verb: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.args([verb, "--chip", self.chip]);
        command
    }

    fn openocd(&self, elf: &Path, script: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.args(self.openocd_arguments("disabled")).args(["-c", script]).env(ELF_VARIABLE, elf);
        command
    }

    fn openocd_arguments(&self, gdb_port: &str) -> Vec<String> {
        let files = self.config.iter().flat_map(|file| ["-f".into(), file.clone()]);
        ["-c".into(), format!("gdb_port {gdb_port}; {NO_SERVERS}")].into_iter().chain(files).collect()
    }
}

/// Standard output is for the board's console, so the tool's messages go to standard error.
fn run(command: &mut Command) -> Result<()> {
    let status = command.stdout(std::io::stderr()).status().map_err(|error| tool::cannot_run(command, &error))?;
    if status.success() {
        Ok(())
    } else {
        Err(tool::failed(command).help("check the probe's cable and the board's power"))
    }
}

pub fn gdb(chip: &Chip) -> Result<PathBuf> {
    let own = || Toolchain::prefixes(chip).iter().find_map(|prefix| tool::find(&format!("{prefix}gdb")));
    (tool::find("gdb-multiarch").or_else(own))
        .ok_or_else(|| tool::missing("`gdb-multiarch`", "on Debian or Ubuntu: apt install gdb-multiarch"))
}

/// The command that starts gdb on the simulator, which it runs as `barelink debug --serve` with `options`.
pub fn simulator_debugger(chip: &Chip, elf: &Path, options: &[String], extra: &[OsString]) -> Result<Command> {
    let start = [tool::this_program()?.into(), "debug".into(), "--serve".into(), OsString::from(elf)];
    let mut command = piped_gdb(&gdb(chip)?, elf, start.into_iter().chain(options.iter().map(OsString::from)));
    // gdb then watches by stepping.
    command.args(["-ex", "set can-use-hw-watchpoints 0"]).args(extra);
    Ok(command)
}

/// gdb, talking to `server` over a pipe, so that nothing listens on a port.
fn piped_gdb(gdb: &Path, elf: &Path, server: impl Iterator<Item = OsString>) -> Command {
    let mut command = Command::new(gdb);
    let server = if cfg!(windows) {
        // There gdb splits the words itself. It takes a shell's quotes, but a backslash always escapes.
        tool::shell_words(server.map(|word| word.to_string_lossy().replace('\\', "/")))
    } else {
        // A word may hold what gdb's command line cannot, such as a line break.
        let variable = |(index, word)| {
            command.env(format!("BARELINK_SERVER_{index}"), word);
            format!(" \"$BARELINK_SERVER_{index}\"")
        };
        format!("exec{}", server.enumerate().map(variable).collect::<String>())
    };
    command.arg("-q").arg(elf).args(["-ex", "set remotetimeout 30", "-ex", &format!("target remote | {server}")]);
    command
}

/// Gives the terminal to `command` for good, so that Ctrl-C is its business alone.
pub fn hand_over(command: &mut Command) -> Diagnostic {
    #[cfg(unix)]
    let error = std::os::unix::process::CommandExt::exec(command);
    #[cfg(not(unix))]
    let error = match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    };
    tool::cannot_run(command, &error)
}
