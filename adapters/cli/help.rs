//! The list of commands in `tg --help`, grouped by job. Clap itself can give them only one heading.

use std::fmt::Write;

use clap::Command;

use crate::render::style::HELP;

/// The commands that everyone needs come first.
const GROUPS: [(&str, &[&str]); 6] = [
    ("Start here", &["init", "cost", "undo", "policy", "doctor"]),
    ("Follow and answer the guard", &["status", "log", "report", "approve", "breaker"]),
    ("Measure a project", &["audit", "context", "mcp-cost", "scan"]),
    ("Shorten what an agent reads", &["run", "distill", "prune", "contract"]),
    (
        "Look after the installation",
        &["test", "uninstall", "version", "link", "completions", "man"],
    ),
    ("Called by harnesses", &["hook", "mcp"]),
];

/// `root`, with its commands listed under their headings.
pub fn grouped(root: Command) -> Command {
    let (heading, literal) = (HELP.get_header(), HELP.get_literal());
    let width = root.get_subcommands().map(|it| it.get_name().len()).max().unwrap_or_default();
    let mut list = String::new();
    for (title, names) in GROUPS {
        _ = writeln!(list, "{heading}{title}:{heading:#}");
        for command in names.iter().filter_map(|name| root.find_subcommand(name)) {
            let (name, about) =
                (command.get_name(), command.get_about().cloned().unwrap_or_default());
            _ = writeln!(list, "  {literal}{name:width$}{literal:#}  {about}");
        }
        list.push('\n');
    }
    root.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{list}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    ))
}
