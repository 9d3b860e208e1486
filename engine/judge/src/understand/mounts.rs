//! Folders that a container shares with this machine, where a path inside it is a path here.

use tg_base::paths;

use super::Shell;
use crate::action::Target;

impl Shell {
    /// The folder that an option such as `./src:/app/src` shares, as it is called there and here.
    pub fn mount(&self, cwd: &str, option: &str) -> Option<(String, String)> {
        let setting = |keys: &[&str]| {
            let mut settings = option.split(',').filter_map(|setting| setting.split_once('='));
            settings.find(|(key, _)| keys.contains(key)).map(|(_, value)| value)
        };
        let named = setting(&["source", "src"]).zip(setting(&["target", "dst", "destination"]));
        let (here, there) = named.or_else(|| {
            let (here, rest) = option.split_at(option.rfind(":/")?);
            Some((here, rest.split(':').nth(1)?))
        })?;
        // Anything else is the name of a volume.
        let is_folder = here.starts_with('.') || paths::is_absolute(here);
        let here = self.target(cwd, here);
        (is_folder && !here.remote).then(|| (paths::join("/", there), here.written))
    }

    /// Makes this the shell of a container with those folders, which starts in `start`.
    pub fn share(&mut self, (mounts, start): &(Vec<(String, String)>, Option<String>)) {
        self.context_mut().mounts.clone_from(mounts);
        let start = start.as_deref().and_then(|start| self.shared(&Target::new("/", start)));
        if let Some(start) = start {
            self.cwd = start.written;
        }
    }

    /// The path here that `target` is, if it is in such a folder. A working directory there goes by
    /// its name here.
    pub fn shared(&self, target: &Target) -> Option<Target> {
        let names =
            self.context.mounts.iter().flat_map(|(there, here)| [(there, here), (here, here)]);
        let inside =
            names.filter_map(|(name, here)| Some((paths::below(&target.written, name)?, here)));
        let (rest, here) = inside.min_by_key(|(rest, _)| rest.len())?;
        Some(Target::new(here, &format!("./{rest}")))
    }
}
