//! `barelink debug`.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::process::ExitCode;

use barelink_board::Board;
use barelink_diag::{Result, say};
use barelink_project::load::Image;
use barelink_project::probe;
use barelink_project::simulate::Observer;

use super::image::{Choice, Loading};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Use a simulated board
    #[arg(long)]
    sim: bool,
    /// Be the simulated board's gdb server on standard input and output, for `target remote | …`
    #[arg(long)]
    serve: bool,
    /// The simulated board's crystal
    #[arg(long, value_name = "HERTZ")]
    crystal: Option<NonZeroU32>,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    loading: Loading,
    /// Arguments for gdb, such as `-ex 'break main'`
    #[arg(last = true, help_heading = None::<&str>)]
    gdb: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let image = self.choice.prepare()?;
        if self.serve {
            return self.serve(&image);
        }
        let mut command = if self.sim {
            // Whatever keeps the image from loading is reported here, not through gdb.
            image.simulated(None, self.crystal)?;
            let crystal = self.crystal.map(|hertz| format!("--crystal={hertz}"));
            let options: Vec<String> =
                ["--force".into(), format!("--chip={}", image.chip.name)].into_iter().chain(crystal).collect();
            probe::simulator_debugger(&image.chip, &image.path, &options, &self.gdb)?
        } else {
            let probe = self.loading.loader().probe(&image)?;
            let command = probe.debugger(&probe::gdb(&image.chip)?, &image.path, &self.gdb);
            if probe.debugger_loads() { command } else { self.loading.loader().load(&image, || Ok(command))? }
        };
        Err(probe::hand_over(&mut command))
    }

    fn serve(&self, image: &Image) -> Result<ExitCode> {
        let firmware = image.firmware()?;
        let mut observer = Observer::new(&firmware, false);
        // gdb passes standard error on to its user.
        let mut show = |board: &mut Board| {
            say(board.take_output());
            observer.observe(board);
        };
        barelink_board::gdb::serve(
            image.simulated(None, self.crystal)?,
            std::io::stdin(),
            std::io::stdout(),
            &mut show,
        )?;
        Ok(ExitCode::SUCCESS)
    }
}
