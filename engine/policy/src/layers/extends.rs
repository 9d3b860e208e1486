//! Following `extends` to built-in packs, files and folders.

use std::path::Path;

use tg_base::{Machine, paths};

use super::{Owner, Stack, unavailable};
use crate::problem::{Code, Origin, Problem, suggest};
use crate::written::TextOr;

const MAX_DEPTH: usize = 32;
const MAX_LAYERS: usize = 1000;

impl Stack {
    pub(super) fn follow_extends(&mut self, index: usize, owner: &Owner, machine: &Machine) {
        let Some(layer) = self.layers.get(index) else { return };
        let (path, sources) = (layer.name.clone(), layer.file.extends.clone());
        let mut owner = owner.clone();
        owner.chain.push(path.clone());
        let mut includes = Vec::new();
        for (position, source) in sources.iter().enumerate() {
            let at = Origin::top(index).child("extends").child(position);
            let layers = match source {
                _ if owner.chain.len() > MAX_DEPTH || self.layers.len() > MAX_LAYERS => {
                    let message =
                        format!("`extends` goes past {MAX_DEPTH} levels or {MAX_LAYERS} files");
                    Err(at.problem(Code::BadExtends, message, "extend fewer files"))
                }
                TextOr::Table(source) => {
                    self.extend_git(source, &at, &owner, machine).inspect_err(|problem| {
                        self.unavailable.push(unavailable(&problem.help, &problem.message))
                    })
                }
                TextOr::Text(source) => match source.strip_prefix("builtin:") {
                    Some(pack) => self.extend_pack(pack, &at, &owner),
                    None => {
                        let files = match &owner.inside {
                            Some(inside) => {
                                inside.files(paths::parent(&path).unwrap_or("/"), source, &at)
                            }
                            None => self.files_at(&locate(source, &path, machine), &at),
                        };
                        files.and_then(|files| self.add_extended(&files, &at, &owner, machine))
                    }
                },
            };
            match layers {
                Ok(layers) => includes.extend(layers),
                Err(problem) => self.problems.push(problem),
            }
        }
        if let Some(layer) = self.layers.get_mut(index) {
            layer.includes = includes;
        }
    }

    /// Optional packs are always loaded, so extending one is a layer that switches it on.
    fn extend_pack(
        &mut self,
        pack: &str,
        at: &Origin,
        owner: &Owner,
    ) -> Result<Vec<usize>, Problem> {
        let packs = self.builtin().flat_map(|layer| layer.file.packs.keys());
        let packs: Vec<_> = packs.map(String::as_str).collect();
        if !packs.contains(&pack) {
            let help = suggest(pack, packs, "`tg policy show` lists the packs");
            let message = format!("there is no built-in pack `{pack}`");
            return Err(at.problem(Code::BadExtends, message, help));
        }
        let text = format!("[packs.{pack}]\noptional = false\n");
        Ok(vec![self.add_text(format!("builtin:{pack}"), text, owner)])
    }

    fn files_at(&mut self, path: &str, at: &Origin) -> Result<Vec<String>, Problem> {
        let files = if Path::new(path).is_dir() {
            policy_files(path, self.consult_folder(path).unwrap_or_default())
        } else {
            vec![path.to_owned()]
        };
        if files.iter().any(|file| Path::new(file).exists()) {
            return Ok(files);
        }
        // The cache must notice when either a file or a folder appears here.
        let _ = (self.consult_file(path), self.consult_folder(path));
        let help = "name a policy file or a folder of them, relative to this file";
        Err(at.problem(Code::BadExtends, format!("there is no policy at `{path}`"), help))
    }

    pub(super) fn add_extended(
        &mut self,
        files: &[String],
        at: &Origin,
        owner: &Owner,
        machine: &Machine,
    ) -> Result<Vec<usize>, Problem> {
        if let Some(file) = files.iter().find(|file| owner.chain.contains(file)) {
            let message = format!("`{}` ends up extending itself", paths::name(file));
            return Err(at.problem(Code::BadExtends, message, "take one link out of the cycle"));
        }
        if files.len() > MAX_LAYERS {
            let message = format!("the folder has more than {MAX_LAYERS} policy files");
            return Err(at.problem(Code::BadExtends, message, "extend fewer files"));
        }
        Ok(files.iter().map(|file| self.add_file(file, owner, machine)).collect())
    }
}

/// A folder stands for its `policy` file, or else for every policy file among its `names`.
pub(super) fn policy_files(folder: &str, mut names: Vec<String>) -> Vec<String> {
    let [main, _] = super::POLICY_FILES;
    if names.iter().any(|name| main.contains(&name.as_str())) {
        names.retain(|name| main.contains(&name.as_str()));
    }
    names.iter().filter(|name| is_policy_name(name)).map(|name| paths::join(folder, name)).collect()
}

/// Whether the file at `path` is one of those that a folder of policies stands for.
pub fn is_policy_name(path: &str) -> bool {
    !paths::name(path).starts_with('.')
        && [".toml", ".yaml", ".yml"].iter().any(|ending| path.ends_with(ending))
}

pub(super) fn locate(source: &str, from_file: &str, machine: &Machine) -> String {
    let source = paths::portable(source);
    match (source.strip_prefix("~/"), machine.home()) {
        (Some(rest), Some(home)) => paths::join(&home, rest),
        _ => paths::join(paths::parent(from_file).unwrap_or("/"), &source),
    }
}
