//! `barelink shims`.

use std::path::PathBuf;
use std::process::ExitCode;

use barelink_diag::{Diagnostic, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to fill; it is created if need be
    dir: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let program = std::env::current_exe().map_err(|error| Diagnostic::io("find", "barelink".as_ref(), &error))?;
        let tools: Vec<_> = super::inspect::TOOLS.iter().map(|tool| tool.name).collect();
        let shims = barelink_link::create_shims(&self.dir, &program, &tools)?;
        let (dir, releases) = (self.dir.display().to_string(), shims.releases.entries());
        super::print(if self.json {
            let like_ld: serde_json::Map<_, _> =
                releases.map(|(family, release)| (family.into(), release.to_string().into())).collect();
            format!("{:#}\n", serde_json::json!({ "version": 1, "dir": dir, "names": shims.names, "like_ld": like_ld }))
        } else {
            let matched: String =
                releases.map(|(family, release)| format!("{family} links match GNU ld {release}\n")).collect();
            format!(
                "{} shims in {dir}\n{matched}use them with `gcc -B {dir}` or `rustc -C linker={dir}/ld`\n",
                shims.names.len()
            )
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
