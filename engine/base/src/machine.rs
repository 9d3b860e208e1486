//! What `tg` knows of the machine that it runs on: the environment, and where its files live.

/// The environment that policies are found in. Tests and examples make their own.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    variables: Vec<(String, String)>,
    /// In a rehearsal, the folder that takes all that is written.
    scratch: Option<String>,
}

impl Machine {
    /// This process's environment, less any variable that is not UTF-8.
    pub fn from_process() -> Self {
        Self::new(std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        }))
    }

    /// A machine with exactly these variables.
    pub fn new(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        Self { variables: variables.into_iter().collect(), scratch: None }
    }

    /// The same machine for a rehearsal, whose state and cache are in the folder `scratch`.
    pub fn rehearsing(&self, scratch: &str) -> Self {
        Self { scratch: Some(scratch.to_owned()), ..self.clone() }
    }

    /// Whether events are only played through. No call then runs, and nothing may be written to a
    /// project or a repository.
    pub fn is_rehearsal(&self) -> bool {
        self.scratch.is_some()
    }

    /// A variable's value, unless it is unset or empty. On Windows, `PATH` is also `Path`.
    pub fn variable(&self, name: &str) -> Option<&str> {
        let is_named = |key: &str| key == name || cfg!(windows) && key.eq_ignore_ascii_case(name);
        self.variables().find(|(key, _)| is_named(key)).map(|(_, value)| value)
    }

    /// Every variable that is not empty.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.variables.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        all.filter(|(_, value)| !value.is_empty())
    }

    /// The user's home directory. On Windows, harnesses go by `USERPROFILE` whatever `HOME` says.
    pub fn home(&self) -> Option<String> {
        let names = if cfg!(windows) { ["USERPROFILE", "HOME"] } else { ["HOME", "USERPROFILE"] };
        names.into_iter().find_map(|name| self.directory(name))
    }

    /// `path` as a person writes it in `directory`, where `~/` is their home.
    pub fn resolve(&self, directory: &str, path: &str) -> String {
        let path = crate::paths::portable(path);
        match path.strip_prefix("~/").zip(self.home()) {
            Some((rest, home)) => crate::paths::join(&home, rest),
            None => crate::paths::join(directory, &path),
        }
    }

    /// Where the user's own policy lives.
    pub fn config_dir(&self) -> Option<String> {
        self.user_dir("XDG_CONFIG_HOME", "APPDATA", ".config")
    }

    /// Where approvals, the log and session state live.
    pub fn state_dir(&self) -> Option<String> {
        self.scratch_dir("state").or_else(|| self.lasting_state_dir())
    }

    /// Where trust records and pinned policies live. It differs only in a rehearsal, which reads them.
    pub fn lasting_state_dir(&self) -> Option<String> {
        self.user_dir("XDG_STATE_HOME", "LOCALAPPDATA", ".local/state")
    }

    /// Where compiled policies live. Deleting it loses nothing.
    pub fn cache_dir(&self) -> Option<String> {
        self.scratch_dir("cache")
            .or_else(|| self.user_dir("XDG_CACHE_HOME", "LOCALAPPDATA", ".cache"))
    }

    fn scratch_dir(&self, name: &str) -> Option<String> {
        Some(crate::paths::child(self.scratch.as_ref()?, name))
    }

    fn user_dir(&self, xdg: &str, windows: &str, below_home: &str) -> Option<String> {
        let base = self
            .directory(xdg)
            .or_else(|| self.directory(windows).filter(|_| cfg!(windows)))
            .or_else(|| Some(crate::paths::child(&self.home()?, below_home)))?;
        // To any other system, `C:/` is a folder in the working directory.
        (cfg!(windows) || base.starts_with('/')).then(|| crate::paths::child(&base, "token-guard"))
    }

    /// A relative directory would move with the agent, so it counts as unset.
    fn directory(&self, variable: &str) -> Option<String> {
        let path = crate::paths::portable(self.variable(variable)?);
        crate::paths::is_absolute(&path).then(|| crate::paths::join("/", &path))
    }
}
