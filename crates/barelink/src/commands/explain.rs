//! `barelink explain`.

use std::process::ExitCode;

use barelink_diag::{Code, Diagnostic, Result, catalog};

#[derive(clap::Args)]
pub struct Args {
    /// A code such as L001; without it, every code is listed
    code: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let as_json =
            |code: &Code| serde_json::json!({ "code": code.id, "title": code.title, "explanation": code.explanation });
        let text = match (self.code.as_deref().map(find).transpose()?, self.json) {
            (Some(code), false) => format!("{}: {}\n\n{}\n", code.id, code.title, code.explanation),
            (Some(code), true) => format!("{:#}\n", as_json(code)),
            (None, false) => catalog::all().map(|code| format!("{}  {}\n", code.id, code.title)).collect(),
            (None, true) => format!("{:#}\n", catalog::all().map(as_json).collect::<serde_json::Value>()),
        };
        super::print(text)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn find(id: &str) -> Result<&'static Code> {
    catalog::find(id).ok_or_else(|| {
        Diagnostic::error(&catalog::general::USAGE, format!("there is no diagnostic `{id}`"))
            .help("`barelink explain` lists every code")
    })
}
