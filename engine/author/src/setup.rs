//! What the program around this crate tells it: the machine, the built-in packs and the harnesses.

use serde_json::Value;
use tg_base::Machine;
use tg_judge::{Call, Request};
use tg_policy::{Builtin, Library};
use tg_repo::Repo;

type ReadPayload = fn(&Value, &str, &Machine) -> Result<Call, Box<dyn std::error::Error>>;

/// What checking needs from the program that it runs in.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    /// The built-in packs.
    pub builtin: Builtin,
    /// The machine whose policies are checked.
    pub machine: &'a Machine,
    /// The absolute working directory.
    pub directory: &'a str,
    /// Reads a harness's payload, given the directory to use if it names none.
    pub read_payload: ReadPayload,
    /// The name of the tool that makes a request for which no payload names one.
    pub tool_for: fn(&Request) -> String,
}

impl Setup<'_> {
    /// The machine's policies, with nothing read yet.
    pub fn library(&self) -> Library {
        Library::new(self.builtin, self.machine.clone())
    }

    /// The git repository that holds `path`.
    pub fn repository(&self, path: &str) -> Option<Repo> {
        let config_home = self.machine.variable("XDG_CONFIG_HOME");
        Repo::discover(path, self.machine.home().as_deref(), config_home)
    }

    /// The root of the repository that holds the working directory, or else that directory.
    pub fn project(&self) -> String {
        let repository = self.repository(self.directory);
        repository.as_ref().map_or(self.directory, Repo::root).to_owned()
    }
}
