//! `tg completions`.

use clap_complete::Shell;

use super::Exit;
use crate::render::output;

const EXAMPLES: &str = "\
Examples:
  tg completions bash > ~/.local/share/bash-completion/completions/tg
  tg completions zsh > ~/.zfunc/_tg
  tg completions fish > ~/.config/fish/completions/tg.fish
  tg completions powershell >> $PROFILE";

/// Print a script that completes commands and flags in your shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The shell
    shell: Shell,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut super::command(), "tg", &mut script);
    output::print(String::from_utf8(script)?);
    Ok(Exit::Done)
}
