//! `barelink completions` and `barelink man`, both made from the command table.

use std::io::Write;
use std::process::ExitCode;

use barelink_diag::{Diagnostic, Result};
use clap::CommandFactory;
use clap_mangen::Man;

use super::Cli;

pub fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "barelink", &mut script);
    super::print(script).map(|()| ExitCode::SUCCESS)
}

pub fn man_page() -> Result<ExitCode> {
    let page = render_page().map_err(|error| Diagnostic::io("write", "the man page".as_ref(), &error))?;
    super::print(page).map(|()| ExitCode::SUCCESS)
}

/// One page, with a section for each command in place of a reference to a page of its own.
fn render_page() -> std::io::Result<Vec<u8>> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let (mut page, whole) = (Vec::new(), Man::new(cli.clone()));
    for section in
        [Man::render_title, Man::render_name_section, Man::render_synopsis_section, Man::render_options_section]
    {
        section(&whole, &mut page)?;
    }
    for command in cli.get_subcommands() {
        let (mut text, part) = (Vec::new(), Man::new(command.clone()));
        for section in [Man::render_description_section, Man::render_synopsis_section, Man::render_options_section] {
            section(&part, &mut text)?;
        }
        let text = String::from_utf8_lossy(&text).replace(".SH DESCRIPTION\n", "").replace(".SH ", ".SS ");
        write!(page, ".SH \"barelink {}\"\n{text}", command.get_name())?;
        if let Some(more) = command.get_after_help() {
            writeln!(page, ".PP\n.nf\n{more}\n.fi")?;
        }
    }
    Ok(page)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_man_page_has_each_commands_options() {
        let page = String::from_utf8(super::render_page().unwrap()).unwrap();
        assert!([".SH \"barelink image\"", r"per\-region", "wdreset"].iter().all(|text| page.contains(text)), "{page}");
        assert!(!page.contains("(1)"));
    }
}
