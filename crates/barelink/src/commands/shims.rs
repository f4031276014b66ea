//! `barelink shims`.

use std::path::PathBuf;
use std::process::ExitCode;

use barelink_diag::Result;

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
        let program = barelink_project::this_program()?;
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
            let quote = if dir.contains(' ') { "\"" } else { "" };
            let [folder, linker] =
                [self.dir.clone(), self.dir.join("ld")].map(|it| format!("{quote}{}{quote}", it.display()));
            let count = shims.names.len();
            format!("{count} shims in {dir}\n{matched}use them with `gcc -B {folder}` or `rustc -C linker={linker}`\n")
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
